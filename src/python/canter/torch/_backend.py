"""The function that Dynamo calls for each graph that it captures."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd

from canter.torch._ops import decompositions
from canter.torch._plan import CompiledGraph

OPTIONS = ("exact", "threads")


def backend(
    module: torch.fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Callable[..., Any]:
    """Compile a graph of Dynamo's, and its backward graph when that is first needed.

    Args:
        module: the graph
        example_inputs: its arguments
        mode: one of Inductor's modes, which means nothing here
        options: `exact` and `threads`, as for `canter.compile`
    """
    chosen = dict(options or {})
    if unknown := sorted(chosen.keys() - OPTIONS):
        raise ValueError(f"Canter's options are {OPTIONS}, but got {unknown}")

    def compile_aten(aten: torch.fx.GraphModule, _: Sequence[Any]) -> CompiledGraph:
        return CompiledGraph(aten, chosen)

    through_aten = aot_autograd(
        fw_compiler=compile_aten, decompositions=dict(decompositions())
    )
    return through_aten(module, example_inputs)
