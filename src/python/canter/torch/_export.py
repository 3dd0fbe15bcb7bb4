"""From a model to a module of StableHLO that needs no PyTorch."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node

from canter import Error, graph
from canter.torch._call import Unsupported
from canter.torch._convert import Conversion, is_number, refusal
from canter.torch._ops import decompositions
from canter.torch._sizes import Sizes, traced
from canter.torch._tensors import as_array


def export(
    model: torch.nn.Module,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    *,
    scope: str = "model",
) -> graph.ConvertedModule:
    """Convert a model, for arguments of these shapes, to a module with external weights.

    The inputs of @main are the tensors among the arguments, under the names that
    `forward` gives them, and its results are the tensors that the model returns. The
    module's `external_parameters` are copies of the weights, under the keys of the
    model's `state_dict`.

    Raises:
        canter.Error: if an op has no lowering, or the model changes a buffer or an input
    """
    with torch.no_grad():
        program = torch.export.export(model, tuple(args), dict(kwargs or {}))
        program = program.run_decompositions(dict(decompositions()))
    signature = program.graph_signature
    for output in signature.output_specs:
        if output.kind != OutputKind.USER_OUTPUT:
            raise Error(
                f"the model changes {output.target!r}, which an exported module cannot do; "
                "is it in training mode?"
            )

    sizes = Sizes([], [])
    nodes = [
        node
        for node in program.graph.nodes
        if node.op == "call_function"
        and node.target is not torch.ops.aten._assert_tensor_metadata.default
    ]
    ops = (node for node in nodes if node.target is not operator.getitem)
    _refuse({node: why for node in ops if (why := refusal(node, sizes))})

    conversion = Conversion(nodes, sizes)
    weights = {**program.state_dict, **program.constants}
    placeholders = program.graph.find_nodes(op="placeholder")
    for node, spec in zip(placeholders, signature.input_specs, strict=True):
        if spec.kind != InputKind.USER_INPUT:
            if node.users:
                weight = weights[spec.target].detach()
                copy = weight.clone(memory_format=torch.contiguous_format)
                conversion.add_weight(node, spec.target, as_array(copy))
        elif isinstance(traced(node), torch.Tensor):
            try:
                conversion.add_input(node, node.name, None)
            except Unsupported as reason:
                raise Error(f"cannot export the input {node.name}: {reason}") from None
    returned = program.graph.output_node().args[0]
    outputs = [x for x in returned if isinstance(x, Node) and not is_number(x)]
    if not outputs:
        raise Error("the model returns no tensor")
    policy = graph.ExternalAlways(scope)
    module = conversion.finish([(x, None) for x in outputs], policy)
    _refuse(conversion.refused)
    return module


def _refuse(refused: Mapping[Node, str]) -> None:
    if lines := sorted({f"{x.target}, because {why}" for x, why in refused.items()}):
        raise Error("cannot export " + "; ".join(lines))
