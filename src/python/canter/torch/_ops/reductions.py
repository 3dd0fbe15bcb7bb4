"""Reductions, scans and sorts."""

import math
from collections.abc import Callable
from typing import Any

import torch

from canter import hlo
from canter.hlo import Value
from canter.torch._call import (
    Call,
    at_least_1d,
    axis,
    cast,
    dtype_of,
    fold,
    lowers,
    narrow,
    reshape,
    unfold,
    where,
    widen,
    widened,
)


def _axes(x: Value, dims: Any) -> list[int]:
    """No dimensions mean all."""
    dims = [dims] if isinstance(dims, int) else dims
    return sorted(axis(d, x) for d in dims) if dims and x.ndim else list(range(x.ndim))


def _accumulated(c: Call, x: Value) -> Value:
    return widen(cast(x, c.dtype))


def _reduction(body: Any, takes_dims: bool) -> Callable[..., Value]:
    def reduce(c: Call, x: Value, dims: Any = None, *_: Any) -> Value:
        axes = _axes(x, dims if takes_dims else None)
        return reshape(fold(_accumulated(c, x), axes, body), c.shape)

    return reduce


for _whole, _along, _body in (
    ("sum", "sum.dim_IntList", hlo.add),
    ("prod", "prod.dim_int", hlo.multiply),
    ("max", "amax", hlo.maximum),
    ("min", "amin", hlo.minimum),
):
    lowers(_whole)(_reduction(_body, takes_dims=False))
    lowers(_along)(_reduction(_body, takes_dims=True))


@lowers("any any.dim any.dims")
def any_(c: Call, x: Value, dims: Any = None, *_: Any) -> Value:
    axes = [] if dims == [] else _axes(x, dims)
    return reshape(fold(cast(x, torch.bool), axes, hlo.maximum), c.shape)


def average(x: Value, axes: list[int], correction: float = 0) -> Value:
    count = math.prod(x.shape[d] for d in axes)
    return fold(x, axes) / max(count - correction, 0)


def moments(x: Value, axes: list[int], correction: float = 0) -> tuple[Value, Value]:
    """The mean and the variance."""
    mean = average(x, axes)
    centered = x - unfold(mean, axes, x.shape)
    return mean, average(centered * centered, axes, correction)


@lowers("mean.dim")
def mean(c: Call, x: Value, dims: Any, *_: Any) -> Value:
    return reshape(average(cast(x, widened(c.dtype)), _axes(x, dims)), c.shape)


@lowers("mean")
def mean_of_all(c: Call, x: Value, *_: Any) -> Value:
    return mean(c, x, None)


@lowers("var_mean.correction")
def var_mean(c: Call, x: Value, dims: Any, correction: Any, *_: Any) -> list[Value]:
    both = moments(widen(x), _axes(x, dims), 1 if correction is None else correction)
    return [reshape(moment, c.shape) for moment in reversed(both)]


@lowers("var.correction")
def var(c: Call, x: Value, *rest: Any) -> Value:
    return var_mean(c, x, *rest)[0]


def norm(x: Value, axes: list[int], order: float) -> Value:
    if order == 2:
        return hlo.sqrt(fold(x * x, axes))
    if order == 0:
        return fold(cast(x != 0, dtype_of(x)), axes)
    if math.isinf(order):
        return fold(hlo.abs(x), axes, hlo.maximum if order > 0 else hlo.minimum)
    if order == 1:
        return fold(hlo.abs(x), axes)
    return fold(hlo.abs(x) ** order, axes) ** (1 / order)


@lowers("linalg_vector_norm")
def vector_norm(c: Call, x: Value, order: float, dims: Any, *_: Any) -> Value:
    return reshape(norm(_accumulated(c, x), _axes(x, dims), order), c.shape)


def _search(body: Any) -> Callable[..., list[Value]]:
    def search(c: Call, x: Value, dim: int | None, *_: Any) -> list[Value]:
        """The extreme, and its first position. A NaN beats every number."""
        if dim is None or x.ndim == 0:
            x, dim = reshape(x, [math.prod(x.shape)]), 0
        d = axis(dim, x)
        best = fold(x, [d], body)
        is_best = (x == unfold(best, [d], x.shape)) | (x != x)
        first = fold(where(is_best, c.iota(x.shape, d), x.shape[d]), [d], hlo.minimum)
        return [reshape(best, c.shape), reshape(first, c.shape)]

    return search


for _name, _body in ("max", hlo.maximum), ("min", hlo.minimum):
    _both = lowers(f"{_name}.dim")(_search(_body))
    lowers(f"arg{_name}")(lambda *args, both=_both: both(*args)[1])


def _scan(name: str) -> Callable[..., Value]:
    def scan(c: Call, x: Value, dim: int, *_: Any) -> Value:
        x = _accumulated(c, x)
        return c.layer(name, x, axis=axis(dim, x)) if x.ndim else x

    return scan


for _name in "cumsum", "cumprod":
    lowers(_name)(_scan(_name))


@lowers("sort")
def sort(c: Call, x: Value, dim: int, descending: bool) -> list[Value]:
    """It is stable. NaNs are equal and greatest, and the two zeros are equal."""
    shape, d, x = x.shape, axis(dim, x), at_least_1d(x)
    key, order = x, None
    if dtype_of(x).is_floating_point:
        key, order = where(x != x, math.nan, where(x == 0, 0, x)), "TOTALORDER"

    def comes_first(a: Value, b: Value, *_: Value) -> Value:
        return hlo.compare(a, b, "GT" if descending else "LT", order)

    _, *results = hlo.sort([key, x, c.iota(x.shape, d)], d, True, comes_first)
    return [reshape(result, shape) for result in results]


@lowers("sort.stable")
def stable_sort(c: Call, x: Value, stable: Any, dim: int, descending: bool) -> Any:
    return sort(c, x, dim, descending)


@lowers("topk")
def topk(c: Call, x: Value, k: int, dim: int, largest: bool, *_: Any) -> list[Value]:
    results = sort(c, x, dim, largest)
    return [narrow(y, axis(dim, x), 0, k) for y in results] if x.ndim else results
