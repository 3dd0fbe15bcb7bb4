"""The symbolic sizes of a graph, as the arguments of one call fix them."""

from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch.fx import Node

from canter.torch._call import Unsupported
from canter.torch._tensors import NAMES, Spec

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def traced(node: Node) -> Any:
    """The fake tensor, the number or the list of those that tracing left on a node."""
    if node.op == "get_attr" and "val" not in node.meta:
        return getattr(node.graph.owning_module, node.target, None)
    return node.meta.get("val")


def numbers_of(value: Any) -> tuple[Any, ...]:
    """All that a compiled program may depend on, of an argument."""
    if isinstance(value, torch.Tensor):
        is_strided = value.layout == torch.strided
        return (*value.shape, *value.stride()) if is_strided else tuple(value.shape)
    return (value,) if isinstance(value, (int, float, *SYMBOLIC)) else ()


def is_symbolic(node: Node) -> bool:
    return any(isinstance(x, SYMBOLIC) for x in numbers_of(traced(node)))


class Sizes:
    """Evaluates what tracing left symbolic. A size that depends on data is refused."""

    def __init__(self, placeholders: Sequence[Node], args: Sequence[Any]) -> None:
        self._known: dict[Any, Any] = {}
        for node, arg in zip(placeholders, args, strict=True):
            if is_symbolic(node):
                pairs = zip(numbers_of(traced(node)), numbers_of(arg), strict=True)
                for symbol, number in pairs:
                    if isinstance(symbol, SYMBOLIC) and symbol.node.expr.free_symbols:
                        self._known[symbol.node.expr] = sympy.sympify(number)
        self._specs: dict[Node, list[Spec | None]] = {}

    def number(self, value: Any) -> Any:
        if not isinstance(value, SYMBOLIC):
            return value
        expression = value.node.expr
        if expression not in self._known:
            fixed = expression.xreplace(self._known)
            if fixed.free_symbols:
                raise Unsupported("a size or a number depends on data")
            self._known[expression] = fixed
        return value.node.pytype(self._known[expression])

    def specs(self, node: Node) -> list[Spec | None]:
        """One for each result."""
        if node not in self._specs:
            value = traced(node)
            values = value if isinstance(value, list | tuple) else [value]
            self._specs[node] = [x if x is None else self._spec(x) for x in values]
        return self._specs[node]

    def spec(self, node: Node) -> Spec:
        """That of a node which is one tensor."""
        return self.specs(node)[0] or self._spec(None)

    def _spec(self, x: Any) -> Spec:
        if not isinstance(x, torch.Tensor):
            raise Unsupported("an operand or a result is not a tensor")
        if x.device.type != "cpu" or x.layout != torch.strided:
            raise Unsupported("a tensor is not a dense one on the CPU")
        if x.dtype not in NAMES:
            raise Unsupported(f"a tensor has the type {x.dtype}")
        if x.is_conj() or x.is_neg():
            raise Unsupported("a tensor is a conjugated or negated view")
        shape, strides = (tuple(map(self.number, s)) for s in (x.shape, x.stride()))
        return Spec(x.dtype, shape, strides)
