"""From nodes of an ATen graph to a module of StableHLO."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

import canter
from canter import graph, hlo
from canter.hlo import Value
from canter.torch._call import LOWERINGS, TAKE_COMPLEX, Call, Unsupported, cast
from canter.torch._sizes import SYMBOLIC, Sizes, traced
from canter.torch._tensors import NAMES, Spec, inverse

# These copy all the storage of their first operand, where Canter copies its elements.
COPY_STORAGE = (
    torch.ops.aten.as_strided_scatter.default,
    torch.ops.aten.copy.default,
    torch.ops.aten.diagonal_scatter.default,
    torch.ops.aten.select_scatter.default,
    torch.ops.aten.slice_scatter.default,
)


def is_view(node: Node) -> bool:
    if node.target is operator.getitem:
        return is_view(node.args[0])
    return isinstance(node.target, torch._ops.OpOverload) and node.target.is_view


def is_number(node: Node) -> bool:
    return isinstance(traced(node), (int, float, *SYMBOLIC))


def _is_read_by_address(node: Node) -> bool:
    """Whether `as_strided` or its kin get the storage of this node, or a copy of it."""
    pending = [node]
    while pending:
        source = pending.pop()
        for user in source.users:
            if user.args and user.args[0] is source:
                if str(user.target).startswith("aten.as_strided"):
                    return True
                if is_view(user) or user.target in COPY_STORAGE:
                    pending.append(user)
    return False


def _has_more_storage(node: Node, sizes: Sizes) -> bool:
    """Whether PyTorch may copy more than the elements, which tracing does not record."""
    if node.target not in COPY_STORAGE:
        return False
    while node.target in COPY_STORAGE or is_view(node):
        node = node.args[0]
        if isinstance(tensor := traced(node), torch.Tensor):
            held = sizes.number(tensor.untyped_storage().nbytes())
            if held != sizes.spec(node).count * tensor.dtype.itemsize:
                return True
    # No guard keeps a later call from passing a part of a larger tensor.
    return node.op == "placeholder"


def refusal(node: Node, sizes: Sizes) -> str | None:
    """Why a node cannot be lowered, as far as its types tell."""
    if node.target not in LOWERINGS:
        return "it has no lowering"
    try:
        specs = list(sizes.specs(node))
        for source in node.all_input_nodes:
            if is_number(source):
                sizes.number(traced(source))
            else:
                specs.append(sizes.spec(source))
        is_addressed = node.target in COPY_STORAGE and _is_read_by_address(node)
        if is_addressed and _has_more_storage(node, sizes):
            return "as_strided may read the storage around its result"
    except Unsupported as reason:
        return str(reason)
    if node.target not in TAKE_COMPLEX and any(s and s.dtype.is_complex for s in specs):
        return "a tensor is complex"
    return None


def _arguments(node: Node) -> list[Any]:
    rest = node.target._schema.arguments[len(node.args) :]
    return [*node.args, *(node.kwargs.get(x.name, x.default_value) for x in rest)]


class Conversion:
    """Lowers some nodes, as one layer of a ComputeGraph.

    A node that its lowering refuses is put in `refused`, and zeros stand in for it so
    that one pass finds them all. The module is then of no use.
    """

    def __init__(self, nodes: Sequence[Node], sizes: Sizes) -> None:
        self.graph = graph.ComputeGraph()
        self.refused: dict[Node, str] = {}
        self._nodes, self._sizes = nodes, sizes
        self._ports: dict[Node, graph.Port] = {}

    def add_input(self, node: Node, name: str, permutation: list[int] | None) -> None:
        """The next argument is the tensor of `node`, permuted like this."""
        spec = self._sizes.spec(node)
        shape = [spec.shape[d] for d in permutation or range(len(spec.shape))]
        port = self.graph.input(name, NAMES[spec.dtype], shape)
        if permutation:
            port = self.graph.op("transpose", port, permutation=inverse(permutation))
        self._ports[node] = port

    def add_weight(self, node: Node, name: str, array: Any) -> None:
        self._ports[node] = self.graph.constant(name, array)

    def finish(
        self,
        outputs: Sequence[tuple[Node, list[int] | None]],
        policy: graph.MaterializationPolicy | None = None,
    ) -> graph.ConvertedModule:
        """The results are the tensors of these nodes, each permuted like that."""

        def lower_all(
            _: graph.Node, operands: list[str], context: graph.ConversionContext
        ) -> list[Value]:
            inputs = dict(zip(self._ports, map(context.value, operands), strict=True))
            values = self._lower_all(context, inputs)
            return [hlo.transpose(values[x], p) if p else values[x] for x, p in outputs]

        registry = graph.ConverterRegistry()
        registry.add("torch.aten", lower_all)
        layer = self.graph.op("torch.aten", *self._ports.values(), outputs=len(outputs))
        self.graph.output(*(layer[i] for i in range(len(outputs))))
        return graph.convert(self.graph, policy, registry)

    def _lower_all(
        self, context: graph.ConversionContext, inputs: Mapping[Node, Value]
    ) -> dict[Node, Any]:
        func = context.value(context.emit_op("zeros", shape=[], dtype="f32")).func
        values: dict[Node, Any] = dict(inputs)
        for node in self._nodes:
            if node.target is operator.getitem:
                values[node] = values[node.args[0]][node.args[1]]
                continue
            try:
                results = self._lower(node, context, func, values)
            except (Unsupported, canter.Error) as reason:
                self.refused[node] = str(reason).partition("\n")[0]
                results = [_zeros(spec, func) for spec in self._sizes.specs(node)]
            is_list = isinstance(traced(node), list | tuple)
            values[node] = results if is_list else results[0]
        return values

    def _lower(
        self,
        node: Node,
        context: graph.ConversionContext,
        func: hlo.Function,
        values: Mapping[Node, Any],
    ) -> list[Value | None]:
        sizes, arguments = self._sizes, _arguments(node)
        specs = sizes.specs(node)
        if all(spec is None or spec.count == 0 for spec in specs):
            return [_zeros(spec, func) for spec in specs]

        def storage(position: int) -> tuple[Spec, bool] | None:
            source = arguments[position]
            if is_view(source) or _has_more_storage(source, sizes):
                return None
            return sizes.spec(source), source.op == "call_function"

        def operand(x: Node) -> Any:
            return sizes.number(traced(x)) if is_number(x) else values[x]

        picks = (x for x in node.users if x.target is operator.getitem and x.users)
        used = {x.args[1] for x in picks}
        call = Call(context, func, str(node.target), specs, used, storage)
        made = LOWERINGS[node.target](call, *map_arg(arguments, operand))
        results = [made] if isinstance(made, Value) else made
        return [
            _conform(x, spec, func, i in used)
            for i, (x, spec) in enumerate(zip(results, specs, strict=True))
        ]


def _zeros(spec: Spec | None, func: hlo.Function) -> Value | None:
    if spec is None:
        return None
    return hlo.constant(0, NAMES[spec.dtype], spec.shape, func=func)


def _conform(
    x: Value | None, spec: Spec | None, func: hlo.Function, is_used: bool
) -> Value | None:
    if spec is None or spec.count == 0:
        return _zeros(spec, func)
    if x is None:
        if is_used:
            raise Unsupported("one of its results has no lowering")
        return None
    if x.shape != spec.shape:
        raise Unsupported(f"its lowering has the shape {x.shape}, not {spec.shape}")
    return cast(x, spec.dtype)
