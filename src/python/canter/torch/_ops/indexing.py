"""Ops that read or write at positions which a tensor holds."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from canter import hlo
from canter.hlo import Value
from canter.torch._call import (
    Call,
    Unsupported,
    at_least_1d,
    axis,
    cast,
    dtype_of,
    expand,
    extreme,
    fold,
    full_like,
    lowers,
    require,
    reshape,
    spread,
    where,
    widen,
)


def _checked(c: Call, index: Value, size: int, *, wraps: bool = False) -> Value:
    """StableHLO clamps or drops an index that is out of range, where PyTorch fails."""
    if dtype_of(index) not in (torch.int32, torch.int64):
        raise Unsupported("an index is a mask")
    index = cast(index, torch.int64)
    if 0 not in index.shape:
        message = f"{c.name}: the index {{0}} is out of range for the size {size}"
        least = fold(index, range(index.ndim), hlo.minimum)
        require(least, "GE", -size if wraps else 0, message)
        require(fold(index, range(index.ndim), hlo.maximum), "LT", size, message)
    return where(index < 0, index + size, index) if wraps else index


def _stack(coordinates: Sequence[Value]) -> Value:
    columns = [reshape(x, [*x.shape, 1]) for x in coordinates]
    return hlo.concatenate(columns, coordinates[0].ndim)


def _read(x: Value, dims: list[int], points: Value, first: int = 0) -> Value:
    """The dimensions of the points take the place `first` in the result."""
    batch = points.ndim - 1
    rank = batch + x.ndim - len(dims)
    return hlo.gather(
        x,
        points,
        offset_dims=[d for d in range(rank) if not first <= d < first + batch],
        collapsed_slice_dims=dims,
        start_index_map=dims,
        index_vector_dim=batch,
        slice_sizes=[1 if d in dims else size for d, size in enumerate(x.shape)],
    )


def _write(
    x: Value, dims: list[int], points: Value, new: Value, body: Any, first: int = 0
) -> Value:
    """The converse of `_read`."""
    batch = points.ndim - 1
    if 0 in new.shape:
        return x
    return hlo.scatter(
        [x],
        points,
        [new],
        update_window_dims=[
            d for d in range(new.ndim) if not first <= d < first + batch
        ],
        inserted_window_dims=dims,
        scatter_dims_to_operand_dims=dims,
        index_vector_dim=batch,
        update_computation=body,
    )


def _overwrite(old: Value, new: Value) -> Value:
    return new


@lowers("embedding")
def embedding(c: Call, table: Value, index: Value, *_: Any) -> Value:
    return _read(table, [0], _stack([_checked(c, index, table.shape[0])]))


@lowers("_embedding_bag _embedding_bag_forward_only")
def embedding_bag(
    c: Call, table: Value, index: Value, starts: Value, *rest: Any
) -> Any:
    _, mode, _, weights, has_end, padding = rest
    is_mean, is_max, bags = mode == 1, mode == 2, c.shape[0]
    rows = widen(embedding(c, table, index))
    if weights is not None:
        rows = rows * spread(widen(weights), [0], rows.shape)
    starts = _checked(c, starts, index.shape[0] + 1)
    if has_end:
        message = f"{c.name}: the last offset is {{0}}, but there are {{1}} indices"
        require(fold(starts, [0], hlo.maximum), "EQ", index.shape[0], message)
    # An index belongs to the last bag that starts at or before it.
    marks = hlo.constant(0, "i64", index.shape, func=c.func)
    marks = _write(marks, [0], _stack([starts]), full_like(starts, 1), hlo.add)
    bag = c.layer("cumsum", marks, axis=0) - 1
    # The scatters drop the padding, whose bag is out of range.
    points = _stack([where(index == padding, bags, bag)])
    empty = c.operand(-math.inf if is_max else 0)
    total = _write(empty, [0], points, rows, hlo.maximum if is_max else hlo.add)
    counts = _write(c.operand(0), [0], points, full_like(rows, 1), hlo.add)
    return [
        where(counts == 0, 0, total / counts if is_mean else total),
        None,
        None,
        None,
    ]


@lowers("index_select")
def index_select(c: Call, x: Value, dim: int, index: Value) -> Value:
    x, d = at_least_1d(x), axis(dim, x)
    points = _stack([_checked(c, at_least_1d(index), x.shape[d])])
    return reshape(_read(x, [d], points, d), c.shape)


def _advanced(
    c: Call, x: Value, indices: list[Value | None]
) -> tuple[list[int], Value, int]:
    """The indexed dimensions, the points, and their place, by NumPy's rules."""
    given = {d: index for d, index in enumerate(indices) if index is not None}
    checked = [_checked(c, i, x.shape[d], wraps=True) for d, i in given.items()]
    shape = np.broadcast_shapes(*(index.shape for index in checked))
    dims = list(given)
    are_adjacent = dims[-1] - dims[0] == len(dims) - 1
    points = _stack([expand(index, shape) for index in checked])
    return dims, points, dims[0] if are_adjacent else 0


@lowers("index.Tensor _unsafe_index.Tensor")
def index(c: Call, x: Value, indices: list[Value | None]) -> Value:
    return _read(x, *_advanced(c, x, indices))


def _ranks(c: Call, mask: Value, direction: str, count: int) -> Value:
    """Points that number the true elements, whose count must compare so with `count`."""
    taken = cast(reshape(mask, [math.prod(mask.shape)]), torch.int64)
    message = f"{c.name}: the mask takes {{0}} values, but there are {{1}}"
    require(fold(taken, [0]), direction, count, message)
    return _stack([c.layer("cumsum", taken, axis=0) - 1])


def _placed(c: Call, mask: Value, new: Value, part: tuple[int, ...]) -> Value:
    """The parts in `new`, where the mask is true. A single one serves for all."""
    split = max(new.ndim - len(part), 0)
    count, each = math.prod(new.shape[:split]), new.shape[split:]
    if count == 1:
        return expand(reshape(new, each), c.shape)
    each = (1,) * (len(part) - len(each)) + each
    taken = _read(reshape(new, [count, *each]), [0], _ranks(c, mask, "EQ", count))
    return expand(reshape(taken, mask.shape + each), c.shape)


@lowers("index_put _unsafe_index_put")
def index_put(c: Call, x: Value, indices: list[Any], new: Value, adds: bool) -> Value:
    new, mask = cast(new, c.dtype), indices[0]
    if len(indices) == 1 and dtype_of(mask) == torch.bool:
        new = _placed(c, mask, new, x.shape[mask.ndim :])
        mask = reshape(mask, mask.shape + (1,) * (x.ndim - mask.ndim))
        return where(mask, hlo.add(x, new) if adds else new, x)
    dims, points, first = _advanced(c, x, indices)
    shape = [size for d, size in enumerate(x.shape) if d not in dims]
    shape[first:first] = points.shape[:-1]
    new = expand(reshape(new, new.shape[max(new.ndim - len(shape), 0) :]), shape)
    return _write(x, dims, points, new, hlo.add if adds else _overwrite, first)


def _points_along(c: Call, x: Value, dim: int, index: Value) -> Value:
    """For each element of `index`, its own coordinates, but its value along `dim`."""
    d, index = axis(dim, x), at_least_1d(index)
    given = _checked(c, index, x.shape[d])
    return _stack([given if i == d else c.iota(index.shape, i) for i in range(x.ndim)])


@lowers("gather")
def gather(c: Call, x: Value, dim: int, index: Value, *_: Any) -> Value:
    x = at_least_1d(x)
    points = _points_along(c, x, dim, index)
    return reshape(_read(x, list(range(x.ndim)), points), c.shape)


def scatter_along(
    c: Call, x: Value, dim: int, index: Value, new: Any, body: Any
) -> Value:
    if 0 in index.shape:
        return x
    target, shape = at_least_1d(x), index.shape or (1,)
    new = c.tensor(new, dtype_of(x))
    new = hlo.slice(new, [0] * new.ndim, shape) if new.ndim else expand(new, shape)
    points = _points_along(c, target, dim, index)
    return reshape(_write(target, list(range(target.ndim)), points, new, body), x.shape)


@lowers("scatter.src scatter.value")
def scatter(c: Call, x: Value, dim: int, index: Value, new: Any) -> Value:
    return scatter_along(c, x, dim, index, new, _overwrite)


@lowers("scatter_add")
def scatter_add(c: Call, x: Value, dim: int, index: Value, new: Value) -> Value:
    return scatter_along(c, widen(x), dim, index, new, hlo.add)


@lowers("scatter_reduce.two")
def scatter_reduce(
    c: Call, x: Value, dim: int, index: Value, new: Value, how: str, with_old: bool
) -> Value:
    x = widen(x)
    body, neutral = {
        "sum": (hlo.add, 0),
        "mean": (hlo.add, 0),
        "prod": (hlo.multiply, 1),
        "amax": (hlo.maximum, extreme(dtype_of(x), greatest=False)),
        "amin": (hlo.minimum, extreme(dtype_of(x), greatest=True)),
    }[how]
    if not with_old:
        x = scatter_along(c, x, dim, index, neutral, _overwrite)
    total = scatter_along(c, x, dim, index, new, body)
    if how != "mean":
        return total
    if not c.dtype.is_floating_point:
        raise Unsupported("it takes a mean of integers")
    counts = scatter_along(c, full_like(x, int(with_old)), dim, index, 1, hlo.add)
    return total / hlo.maximum(counts, full_like(counts, 1))


@lowers("masked_scatter")
def masked_scatter(c: Call, x: Value, mask: Value, source: Value) -> Value:
    mask, available = expand(mask, c.shape), math.prod(source.shape)
    points = _ranks(c, mask, "LE", available)
    new = reshape(_read(reshape(source, [available]), [0], points), c.shape)
    return where(mask, new, expand(x, c.shape))
