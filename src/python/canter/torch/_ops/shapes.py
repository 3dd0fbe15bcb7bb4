"""Views, and other ops that move elements by their position alone."""

import itertools
from typing import Any

import numpy as np
import torch

from canter import hlo
from canter.hlo import Value
from canter.torch._call import (
    Call,
    Unsupported,
    axis,
    cast,
    expand,
    lowers,
    narrow,
    replaced,
    reshape,
    spread,
    where,
)


@lowers(
    "alias detach clone lift_fresh_copy view _unsafe_view unsqueeze"
    " squeeze squeeze.dim squeeze.dims",
    complex=True,
)
def same_elements(c: Call, x: Value, *_: Any) -> Value:
    return reshape(x, c.shape)


@lowers("expand", complex=True)
def broadcast(c: Call, x: Value, *_: Any) -> Value:
    return expand(x, c.shape)


@lowers("copy")
def copy(c: Call, target: Value, source: Any, *_: Any) -> Value:
    return expand(c.tensor(source, c.dtype), c.shape)


@lowers("permute", complex=True)
def permute(c: Call, x: Value, dims: list[int]) -> Value:
    return hlo.transpose(x, [axis(d, x) for d in dims])


@lowers("transpose.int", complex=True)
def transpose(c: Call, x: Value, a: int, b: int) -> Value:
    swap = {axis(a, x): axis(b, x), axis(b, x): axis(a, x)}
    return hlo.transpose(x, [swap.get(d, d) for d in range(x.ndim)])


@lowers("t", complex=True)
def t(c: Call, x: Value) -> Value:
    return transpose(c, x, 0, -1)


@lowers("flip")
def flip(c: Call, x: Value, dims: list[int]) -> Value:
    return hlo.reverse(x, [axis(d, x) for d in dims]) if x.ndim else x


@lowers("slice.Tensor", complex=True)
def slice_(c: Call, x: Value, dim: int, start: Any, stop: Any, step: int) -> Value:
    taken = range(x.shape[dim])[start:stop:step]
    return narrow(x, axis(dim, x), taken[0], taken[-1] + 1, step)


@lowers("select.int", complex=True)
def select(c: Call, x: Value, dim: int, index: int) -> Value:
    start = _position(x, dim, index)
    return reshape(narrow(x, axis(dim, x), start, start + 1), c.shape)


def _position(x: Value, dim: int, index: int) -> int:
    if not -x.shape[dim] <= index < x.shape[dim]:
        raise Unsupported("its index is out of range")
    return index % x.shape[dim]


@lowers("split_with_sizes split.Tensor")
def split(c: Call, x: Value, sizes: Any, dim: int) -> list[Value]:
    ends = itertools.accumulate((s.shape[dim] for s in c.results if s), initial=0)
    return [narrow(x, axis(dim, x), a, b) for a, b in itertools.pairwise(ends)]


@lowers("cat")
def cat(c: Call, parts: list[Value], dim: int) -> Value:
    filled = [cast(x, c.dtype) for x in parts if 0 not in x.shape]
    return hlo.concatenate(filled, dim % len(c.shape))


@lowers("repeat")
def repeat(c: Call, x: Value, counts: list[int]) -> Value:
    x = reshape(x, (1,) * (len(counts) - x.ndim) + x.shape)
    pairs = [size for pair in zip(counts, x.shape, strict=True) for size in pair]
    return reshape(spread(x, range(1, len(pairs), 2), pairs), c.shape)


@lowers("constant_pad_nd")
def pad(c: Call, x: Value, widths: list[int], number: float) -> Value:
    widths = [*widths, *[0] * (2 * x.ndim - len(widths))]
    low, high = widths[::2][::-1], widths[1::2][::-1]
    return hlo.pad(x, c.tensor(number, c.dtype), low, high, [0] * x.ndim)


@lowers("slice_scatter")
def slice_scatter(
    c: Call, x: Value, part: Value, dim: int, start: Any, stop: Any, step: int
) -> Value:
    d, taken = axis(dim, x), range(x.shape[dim])[start:stop:step]
    if not taken:
        return x
    part = expand(cast(part, c.dtype), replaced(x.shape, d, len(taken)))
    if step == 1:
        before, after = narrow(x, d, 0, taken[0]), narrow(x, d, taken.stop, x.shape[d])
        return cat(c, [before, part, after], d)
    widths = taken[0], x.shape[d] - 1 - taken[-1], step - 1
    low, high, gaps = (replaced([0] * x.ndim, d, width) for width in widths)
    is_taken = np.isin(np.arange(x.shape[d]), taken)
    mask = spread(c.tensor(is_taken, torch.bool), [d], x.shape)
    return where(mask, hlo.pad(part, c.tensor(0, c.dtype), low, high, gaps), x)


@lowers("select_scatter")
def select_scatter(c: Call, x: Value, part: Value, dim: int, index: int) -> Value:
    start = _position(x, dim, index)
    part = reshape(part, replaced(x.shape, axis(dim, x), 1))
    return slice_scatter(c, x, part, dim, start, start + 1, 1)


def _strided(c: Call, flat: Value, strides: list[int], offset: int) -> Value:
    """The elements of the last dimension of `flat`, as the result's last ones."""
    shape = c.shape[flat.ndim - 1 :]
    steps = (c.iota(shape, d) * stride for d, stride in enumerate(strides))
    first = expand(c.tensor(offset, torch.int64), shape)
    return c.layer("gather", flat, sum(steps, first), axis=flat.ndim - 1)


@lowers("diagonal")
def diagonal(c: Call, x: Value, offset: int, a: int, b: int) -> Value:
    a, b = axis(a, x), axis(b, x)
    x = hlo.transpose(x, [*(d for d in range(x.ndim) if d not in (a, b)), a, b])
    *batch, rows, columns = x.shape
    first = offset if offset >= 0 else -offset * columns
    return _strided(c, reshape(x, [*batch, rows * columns]), [columns + 1], first)


@lowers("as_strided")
def as_strided(
    c: Call, x: Value, shape: list[int], strides: list[int], offset: int | None
) -> Value:
    spec, starts_storage = c.storage(0) or (None, False)
    last = (offset or 0) + sum((n - 1) * s for n, s in zip(shape, strides, strict=True))
    is_placed = offset is None or starts_storage
    if spec is None or spec.order is None or not is_placed or last >= spec.count:
        raise Unsupported("it may read storage that lies outside its operand")
    flat = reshape(hlo.transpose(x, spec.order), [spec.count])
    return _strided(c, flat, strides, offset or 0)


@lowers("unfold")
def windows(c: Call, x: Value, dim: int, size: int, step: int) -> Value:
    if x.ndim == 0:
        return reshape(x, c.shape)
    d = axis(dim, x)
    shape = c.shape[d], size
    taken = c.layer("gather", x, c.iota(shape, 0) * step + c.iota(shape, 1), axis=d)
    return hlo.transpose(taken, [*(i for i in range(taken.ndim) if i != d + 1), d + 1])
