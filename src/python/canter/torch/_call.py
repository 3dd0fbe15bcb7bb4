"""The table of lowerings, and what a lowering is given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch

from canter import hlo
from canter.graph import ConversionContext
from canter.hlo import Value
from canter.torch._tensors import DTYPES, NAMES, Spec

Lowering = TypeVar("Lowering", bound=Callable[..., Any])

LOWERINGS: dict[Any, Callable[..., Any]] = {}
# The ops whose lowerings are right for complex numbers.
TAKE_COMPLEX: set[Any] = set()


class Unsupported(Exception):
    """Says why this use of an op is left to PyTorch."""


def lowers(names: str, *, complex: bool = False) -> Callable[[Lowering], Lowering]:
    """Register a lowering for overloads of ATen, such as "relu add.Tensor".

    It gets a Call, and then every argument of the schema in order, with a builder's
    value for each tensor. Its results are converted to the types that PyTorch gives.
    """

    def register(lowering: Lowering) -> Lowering:
        for name in names.split():
            space, _, rest = name.rpartition("::")
            packet, _, overload = rest.partition(".")
            op = getattr(getattr(torch.ops, space or "aten"), packet)
            op = getattr(op, overload or "default")
            LOWERINGS[op] = lowering
            if complex:
                TAKE_COMPLEX.add(op)
        return lowering

    return register


def dtype_of(x: Value) -> torch.dtype:
    return DTYPES[str(x.dtype)]


def widened(dtype: torch.dtype) -> torch.dtype:
    """The type in which PyTorch computes."""
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


def cast(x: Value, dtype: torch.dtype) -> Value:
    given = dtype_of(x)
    if given == dtype:
        return x
    if given.is_floating_point and dtype in (torch.uint8, torch.int8, torch.int16):
        x = hlo.convert(x, "i64")  # PyTorch wraps these, where StableHLO saturates.
    return hlo.convert(x, NAMES[dtype])


def widen(x: Value) -> Value:
    return cast(x, widened(dtype_of(x)))


def reshape(x: Value, shape: Sequence[int]) -> Value:
    return x if x.shape == tuple(shape) else hlo.reshape(x, list(shape))


def spread(x: Value, dims: Sequence[int], shape: Sequence[int]) -> Value:
    """Broadcast `x`, whose dimensions become `dims`."""
    if x.shape == tuple(shape):
        return x
    return hlo.broadcast_in_dim(x, list(dims), list(shape))


def expand(x: Value, shape: Sequence[int]) -> Value:
    """Broadcast as NumPy does."""
    return spread(x, range(len(shape) - x.ndim, len(shape)), shape)


def axis(dim: int, x: Value) -> int:
    return dim % max(x.ndim, 1)


def at_least_1d(x: Value) -> Value:
    return reshape(x, x.shape or (1,))


def replaced(values: Sequence[int], d: int, value: int) -> list[int]:
    return [value if i == d else old for i, old in enumerate(values)]


def narrow(x: Value, d: int, start: int, stop: int, step: int = 1) -> Value:
    starts, steps = replaced([0] * x.ndim, d, start), replaced([1] * x.ndim, d, step)
    return hlo.slice(x, starts, replaced(x.shape, d, stop), steps)


def full_like(x: Value, number: float) -> Value:
    return hlo.constant(number, x.dtype, x.shape, func=x.func)


def where(condition: Value, a: Any, b: Any) -> Value:
    """Either of `a` and `b` may be a number."""
    like = a if isinstance(a, Value) else b
    a, b = (x if isinstance(x, Value) else full_like(like, x) for x in (a, b))
    return hlo.select(expand(condition, like.shape), a, b)


def extreme(dtype: torch.dtype, *, greatest: bool) -> Any:
    if dtype == torch.bool:
        return greatest
    if dtype.is_floating_point:
        return np.inf if greatest else -np.inf
    return torch.iinfo(dtype).max if greatest else torch.iinfo(dtype).min


def fold(x: Value, dims: Sequence[int], body: Any = hlo.add) -> Value:
    """Reduce by add, multiply, maximum or minimum."""
    if body in (hlo.maximum, hlo.minimum):
        start = extreme(dtype_of(x), greatest=body is hlo.minimum)
    else:
        start = int(body is hlo.multiply)
    initial = hlo.constant(start, x.dtype, func=x.func)
    return hlo.reduce([x], [initial], list(dims), body)


def unfold(x: Value, dims: Sequence[int], shape: Sequence[int]) -> Value:
    """Broadcast the result of `fold` back."""
    return spread(x, [d for d in range(len(shape)) if d not in dims], shape)


def require(a: Value, direction: str, bound: int, message: str) -> None:
    """Make the run fail unless the comparison of this scalar holds."""
    limit = full_like(a, bound)
    hlo.compare(a, limit, direction, attributes={"canter.required": message})


@dataclass
class Call:
    """One use of an op, with the results that PyTorch expects of it."""

    context: ConversionContext
    func: hlo.Function
    name: str
    results: Sequence[Spec | None]
    # The positions of the results that the graph reads. The others may be None.
    used: set[int]
    # The layout of an argument that is no view, and whether it starts its storage.
    storage: Callable[[int], tuple[Spec, bool] | None]

    @property
    def result(self) -> Spec:
        return next(spec for spec in self.results if spec is not None)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.result.shape

    @property
    def dtype(self) -> torch.dtype:
        return self.result.dtype

    def tensor(self, x: Any, dtype: torch.dtype) -> Value:
        """A value, an array or a number, in that type."""
        if isinstance(x, Value):
            return cast(x, dtype)
        if isinstance(x, np.ndarray):
            return cast(hlo.constant(x, func=self.func), dtype)
        if dtype.is_complex or isinstance(x, complex):
            raise Unsupported("a number is complex")
        if dtype.is_floating_point:
            x = torch.tensor(x, dtype=torch.float64, device="cpu").to(dtype).item()
        elif dtype == torch.bool:
            x = bool(x)
        elif torch.iinfo(dtype).min <= x <= torch.iinfo(dtype).max:
            x = int(x)
        else:
            raise Unsupported(f"a number does not fit {dtype}")
        return hlo.constant(x, NAMES[dtype], func=self.func)

    def operand(self, x: Any) -> Value:
        """In the shape of the result, and the type in which that is computed."""
        return expand(self.tensor(x, widened(self.dtype)), self.shape)

    def iota(self, shape: Sequence[int], d: int = 0) -> Value:
        return hlo.iota(d, "i64", list(shape), func=self.func)

    def layer(self, op: str, *operands: Any, **attributes: Any) -> Value:
        """Emit one of the ops of ComputeGraph."""
        return self.context.value(self.context.emit_op(op, *operands, **attributes))
