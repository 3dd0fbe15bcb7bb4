"""Pools, and their gradients."""

import functools
import itertools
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
    dtype_of,
    expand,
    extreme,
    fold,
    full_like,
    lowers,
    reshape,
    spread,
    where,
    widen,
)
from canter.torch._ops.convolutions import per_axis
from canter.torch._ops.indexing import scatter_along

# The positions of maxima take a few ops for each element of the window.
MOST_TAPS = 512


class _Windows:
    """The windows over the last dimensions of `image` that give the shape `result`."""

    def __init__(
        self, c: Call, image: Sequence[int], result: Sequence[int], *settings: Any
    ) -> None:
        self.c, self.rank = c, _rank(c)
        taps, strides, padding, dilations = settings
        self.taps, self.strides, self.low, self.dilations = (
            per_axis(x, self.rank) for x in (taps, strides or taps, padding, dilations)
        )
        self.sizes, self.counts = image[-self.rank :], result[-self.rank :]
        self.spans = [(self.counts[d] - 1) * self.strides[d] + 1 for d in self.axes]
        self.high = [
            max(self.spans[d] + (self.taps[d] - 1) * self.dilations[d] - size - low, 0)
            for d, size, low in zip(self.axes, self.sizes, self.low, strict=True)
        ]

    @property
    def axes(self) -> range:
        return range(self.rank)

    def reduce(self, x: Value, initial: Any, body: Any) -> Value:
        ones = [1] * (x.ndim - self.rank)
        pads = [[0, 0]] * len(ones) + [[self.low[d], self.high[d]] for d in self.axes]
        return hlo.reduce_window(
            [x],
            [self.c.tensor(initial, dtype_of(x))],
            window_dimensions=ones + self.taps,
            window_strides=ones + self.strides,
            window_dilations=ones + self.dilations,
            padding=pads,
            body=body,
        )

    def elements(self, x: Value, filler: Any) -> list[Value]:
        """For each place in a window, what all the windows have there."""
        batch = list(x.shape[: -self.rank])
        zeros, fill = [0] * len(batch), self.c.tensor(filler, dtype_of(x))
        x = hlo.pad(x, fill, zeros + self.low, zeros + self.high, [0] * x.ndim)
        steps, found = [1] * len(batch) + self.strides, []
        for tap in itertools.product(*map(range, self.taps)):
            starts = [tap[d] * self.dilations[d] for d in self.axes]
            stops = [starts[d] + self.spans[d] for d in self.axes]
            found.append(hlo.slice(x, zeros + starts, batch + stops, steps))
        return found

    def ranges(self, *, with_padding: bool = False) -> list[list[range]]:
        """For each axis, the positions in each window."""
        found = []
        for d in self.axes:
            margin = self.low[d] if with_padding else 0
            starts = (i * self.strides[d] - self.low[d] for i in range(self.counts[d]))
            end, taps = self.sizes[d] + margin, self.taps[d]
            found.append([range(max(i, -margin), min(i + taps, end)) for i in starts])
        return found


def _rank(c: Call) -> int:
    return 3 if "3d" in c.name else 2


@lowers("max_pool2d_with_indices max_pool3d_with_indices")
def max_pool(c: Call, x: Value, *settings: Any) -> list[Value | None]:
    windows = _Windows(c, x.shape, c.shape, *settings[:4])
    least = extreme(c.dtype, greatest=False)
    peaks = windows.reduce(x, least, hlo.maximum)
    if 1 not in c.used:
        return [peaks, None]
    if math.prod(windows.taps) > MOST_TAPS:
        raise Unsupported(f"it finds positions in windows of over {MOST_TAPS} elements")
    positions = reshape(c.iota([math.prod(windows.sizes)]), windows.sizes)
    places = [expand(place, c.shape) for place in windows.elements(positions, -1)]
    chosen = full_like(places[0], -1)
    # The first maximum wins, or else the last NaN.
    for value, place in zip(windows.elements(x, least), places, strict=True):
        chosen = where(
            (value == peaks) & (chosen < 0) | (value != value), place, chosen
        )
    return [peaks, chosen]


@lowers("max_pool2d_with_indices_backward max_pool3d_with_indices_backward")
def max_pool_backward(c: Call, grad: Value, x: Value, *settings: Any) -> Value:
    def rows(y: Value) -> Value:
        first = y.ndim - _rank(c)
        return reshape(y, [math.prod(y.shape[:first]), math.prod(y.shape[first:])])

    zeros, positions = rows(c.operand(0)), rows(settings[-1])
    return reshape(scatter_along(c, zeros, 1, positions, rows(grad), hlo.add), c.shape)


def _divided(
    c: Call, x: Value, ranges: list[list[range]], divisor: Any = None
) -> Value:
    """Divide each window's number by the size of that window."""
    if not c.dtype.is_floating_point:
        raise Unsupported("it averages integers")
    lengths = [np.array([len(window) for window in axis]) for axis in ranges]
    sizes = functools.reduce(np.multiply.outer, lengths)
    if divisor is None and sizes.min() == sizes.max():
        divisor = int(sizes.min())
    return x / expand(
        c.tensor(sizes if divisor is None else divisor, dtype_of(x)), x.shape
    )


def _sum_over(c: Call, x: Value, members: Sequence[Sequence[Sequence[int]]]) -> Value:
    """For each of the last axes, and each place in the result, add those positions."""
    for d, lists in enumerate(members, x.ndim - len(members)):
        table = np.full((len(lists), max(1, *map(len, lists))), -1)
        for row, positions in zip(table, lists, strict=True):
            row[: len(positions)] = positions
        taken = c.layer("gather", x, c.tensor(table, torch.int64), axis=d)
        mask = spread(c.tensor(table >= 0, torch.bool), [d, d + 1], taken.shape)
        x = fold(where(mask, taken, 0), [d + 1])
    return x


def _share_out(c: Call, shares: Value, ranges: list[list[range]]) -> Value:
    """Give each element the sum of the shares of the windows that hold it."""
    holders: list[list[list[int]]] = []
    for size, axis in zip(c.shape[-len(ranges) :], ranges, strict=True):
        holders.append([[] for _ in range(size)])
        for i, window in enumerate(axis):
            for position in window:
                holders[-1][position].append(i)
    return _sum_over(c, shares, holders)


@lowers("avg_pool2d avg_pool3d")
def avg_pool(c: Call, x: Value, *settings: Any) -> Value:
    *window, _, with_padding, divisor = settings
    windows = _Windows(c, x.shape, c.shape, *window, 1)
    sums = windows.reduce(widen(x), 0, hlo.add)
    return _divided(c, sums, windows.ranges(with_padding=with_padding), divisor)


@lowers("avg_pool2d_backward avg_pool3d_backward")
def avg_pool_backward(c: Call, grad: Value, x: Value, *settings: Any) -> Value:
    *window, _, with_padding, divisor = settings
    windows = _Windows(c, x.shape, grad.shape, *window, 1)
    shares = _divided(
        c, widen(grad), windows.ranges(with_padding=with_padding), divisor
    )
    return _share_out(c, shares, windows.ranges())


def _adaptive(
    c: Call, image: Sequence[int], result: Sequence[int]
) -> list[list[range]]:
    return [
        [range(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]
        for size, count in zip(image[-_rank(c) :], result[-_rank(c) :], strict=True)
    ]


@lowers("_adaptive_avg_pool2d _adaptive_avg_pool3d")
def adaptive_avg_pool(c: Call, x: Value, *_: Any) -> Value:
    ranges = _adaptive(c, x.shape, c.shape)
    return _divided(c, _sum_over(c, widen(x), ranges), ranges)


@lowers("_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward")
def adaptive_avg_pool_backward(c: Call, grad: Value, x: Value) -> Value:
    ranges = _adaptive(c, x.shape, grad.shape)
    return _share_out(c, _divided(c, widen(grad), ranges), ranges)
