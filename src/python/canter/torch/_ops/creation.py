"""Ops that make a tensor from numbers."""

from typing import Any

import torch

from canter.hlo import Value
from canter.torch._call import Call, cast, expand, lowers


@lowers("scalar_tensor")
def scalar_tensor(c: Call, number: float, *_: Any) -> Value:
    return expand(c.tensor(number, c.dtype), c.shape)


@lowers("full full_like fill.Scalar fill.Tensor")
def full(c: Call, like: Any, number: Any, *_: Any) -> Value:
    return scalar_tensor(c, number)


@lowers("empty.memory_format empty_strided empty_permuted empty_like")
def empty(c: Call, *_: Any) -> Value:
    return scalar_tensor(c, 0)


@lowers("arange.start_step")
def arange(c: Call, start: float, stop: float, step: float, *_: Any) -> Value:
    wide = torch.float64 if c.dtype.is_floating_point else torch.int64
    return cast(c.iota(c.shape), wide) * c.tensor(step, wide) + c.tensor(start, wide)


@lowers("prims::iota")
def iota(c: Call, length: int, start: int, step: int, *_: Any) -> Value:
    return c.iota(c.shape) * step + start
