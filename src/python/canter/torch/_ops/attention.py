"""Attention and its gradient, in plain ops. The compiler tiles them by itself."""

import math
from typing import Any

from canter import hlo
from canter.hlo import Value
from canter.torch._call import (
    Call,
    Unsupported,
    cast,
    dtype_of,
    expand,
    fold,
    lowers,
    reshape,
    unfold,
    where,
    widen,
)
from canter.torch._ops.normalization import shifted_powers
from canter.torch._ops.products import contract


def _for_each_head(x: Value, query: Value) -> Value:
    """Repeat the keys or values that a group of heads shares."""
    batch, heads, *rest = x.shape
    if heads == query.shape[1]:
        return x
    grouped = unfold(x, [2], [batch, heads, query.shape[1] // heads, *rest])
    return reshape(grouped, [batch, query.shape[1], *rest])


def _for_each_group(x: Value, shared: Value) -> Value:
    """The converse, for a gradient."""
    batch, heads, *rest = shared.shape
    if heads == x.shape[1]:
        return x
    return fold(reshape(x, [batch, heads, x.shape[1] // heads, *rest]), [2])


def _hide_future(c: Call, x: Value) -> Value:
    rows, columns = (c.iota(x.shape[-2:], d) for d in (0, 1))
    return where(columns <= rows, x, -math.inf)


def _scores(
    c: Call,
    query: Value,
    key: Value,
    dropout: float,
    causal: bool,
    mask: Any,
    scale: Any,
) -> tuple[Value, float]:
    if dropout != 0:
        raise Unsupported("it has dropout")
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    scores = contract(query, key, -1, -1) * scale
    if mask is not None:
        if not dtype_of(mask).is_floating_point:
            raise Unsupported("its mask is not one of floats")
        scores = scores + expand(cast(mask, dtype_of(scores)), scores.shape)
    return _hide_future(c, scores) if causal else scores, scale


@lowers("_scaled_dot_product_flash_attention_for_cpu")
def attention(c: Call, query: Value, key: Value, value: Value, *rest: Any) -> Any:
    _, causal, mask, _ = rest
    scores, _ = _scores(c, query, _for_each_head(key, query), *rest)
    peak, powers, total = shifted_powers(scores, 3)
    weights = cast(powers / unfold(total, [3], scores.shape), dtype_of(value))
    out = contract(weights, _for_each_head(value, query))
    log_sum = peak + hlo.log(total)
    if mask is None:
        return out, log_sum
    # A row that may see nothing gives zeros.
    if causal:
        mask = _hide_future(c, expand(mask, mask.shape[:-2] + scores.shape[-2:]))
    is_blind = expand(fold(mask, [mask.ndim - 1], hlo.maximum) == -math.inf, peak.shape)
    return where(unfold(is_blind, [3], out.shape), 0, out), where(is_blind, 0, log_sum)


@lowers("_scaled_dot_product_flash_attention_for_cpu_backward")
def attention_backward(c: Call, *args: Any) -> list[Value]:
    grad, query, key, value, out, log_sum = map(widen, args[:6])
    keys, values = _for_each_head(key, query), _for_each_head(value, query)
    scores, scale = _scores(c, query, keys, *args[6:])
    weights = hlo.exponential(scores - unfold(log_sum, [3], scores.shape))
    mean = unfold(fold(grad * out, [3]), [3], scores.shape)
    slopes = weights * (contract(grad, values, -1, -1) - mean) * scale
    return [
        contract(slopes, keys),
        _for_each_group(contract(slopes, query, -2, -2), key),
        _for_each_group(contract(weights, grad, -2, -2), value),
    ]
