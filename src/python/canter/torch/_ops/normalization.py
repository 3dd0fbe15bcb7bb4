"""Softmax, and the layers that normalize."""

import math
from typing import Any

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
    reshape,
    spread,
    unfold,
    widen,
)
from canter.torch._ops.reductions import moments


def shifted_powers(x: Value, d: int) -> tuple[Value, Value, Value]:
    """The maxima along `d`, the exponentials of the rest, and their sums."""
    peak = fold(x, [d], hlo.maximum)
    powers = hlo.exponential(x - unfold(peak, [d], x.shape))
    return peak, powers, fold(powers, [d])


@lowers("_softmax")
def softmax(c: Call, x: Value, dim: int, *_: Any) -> Value:
    y = c.layer("softmax", at_least_1d(widen(x)), axis=axis(dim, x))
    return reshape(y, c.shape)


@lowers("_log_softmax")
def log_softmax(c: Call, x: Value, dim: int, *_: Any) -> Value:
    y = c.layer("log_softmax", at_least_1d(widen(x)), axis=axis(dim, x))
    return reshape(y, c.shape)


def _affine(x: Value, dims: list[int], weight: Any, bias: Any) -> Value:
    if weight is not None:
        x = x * spread(cast(weight, dtype_of(x)), dims, x.shape)
    return x if bias is None else x + spread(cast(bias, dtype_of(x)), dims, x.shape)


def _standardize(x: Value, axes: list[int], epsilon: float) -> list[Value]:
    """The result, the mean, the reciprocal of the deviation, and the variance."""
    mean, variance = moments(x, axes)
    scale = hlo.rsqrt(variance + epsilon)
    y = (x - unfold(mean, axes, x.shape)) * unfold(scale, axes, x.shape)
    return [y, mean, scale, variance]


@lowers("native_layer_norm")
def layer_norm(
    c: Call, x: Value, shape: list[int], weight: Any, bias: Any, epsilon: float
) -> list[Value]:
    axes = list(range(x.ndim - len(shape), x.ndim))
    y, mean, scale, _ = _standardize(widen(x), axes, epsilon)
    kept = mean.shape + (1,) * len(axes)
    return [_affine(y, axes, weight, bias), reshape(mean, kept), reshape(scale, kept)]


@lowers("native_group_norm")
def group_norm(c: Call, x: Value, weight: Any, bias: Any, *rest: Any) -> list[Value]:
    batch, channels, area, groups, epsilon = rest
    grouped = reshape(widen(x), [batch, groups, channels // groups * area])
    y, mean, scale, _ = _standardize(grouped, [2], epsilon)
    return [_affine(reshape(y, x.shape), [1], weight, bias), mean, scale]


@lowers("_native_batch_norm_legit_no_training")
def batch_norm_inference(
    c: Call, x: Value, weight: Any, bias: Any, mean: Value, variance: Value, *rest: Any
) -> list[Value | None]:
    x, (_, epsilon) = widen(x), rest
    scale = _affine(hlo.rsqrt(cast(variance, dtype_of(x)) + epsilon), [0], weight, None)
    shift = _affine(-cast(mean, dtype_of(x)) * scale, [0], None, bias)
    return [_affine(x, [1], scale, shift), None, None]


def _batch_statistics(x: Value, weight: Any, bias: Any, epsilon: float) -> list[Value]:
    y, *rest = _standardize(widen(x), [0, *range(2, x.ndim)], epsilon)
    return [_affine(y, [1], weight, bias), *rest]


@lowers("_native_batch_norm_legit.no_stats")
def batch_norm_untracked(c: Call, x: Value, weight: Any, bias: Any, *rest: Any) -> Any:
    return _batch_statistics(x, weight, bias, epsilon=rest[-1])[:3]


@lowers("_native_batch_norm_legit_functional")
def batch_norm(c: Call, x: Value, weight: Any, bias: Any, *rest: Any) -> list[Any]:
    old_mean, old_variance, is_training, momentum, epsilon = rest
    old = [old_mean, old_variance]
    if not is_training:
        return [*batch_norm_inference(c, x, weight, bias, *old, 0, epsilon), *old]
    y, mean, scale, variance = _batch_statistics(x, weight, bias, epsilon)
    count = math.prod(x.shape) // x.shape[1]
    running = (
        cast(before, dtype_of(now)) * (1 - momentum) + now * momentum
        for before, now in zip(old, [mean, variance * count / (count - 1)], strict=True)
    )
    return [y, mean, scale, *running]
