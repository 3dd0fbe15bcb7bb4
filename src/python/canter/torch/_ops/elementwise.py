"""Arithmetic, comparisons, conversions and activations."""

import math
from collections.abc import Callable
from typing import Any

import torch

from canter import chlo, hlo
from canter.hlo import Value
from canter.torch._call import (
    Call,
    Unsupported,
    cast,
    dtype_of,
    expand,
    fold,
    full_like,
    lowers,
    require,
    where,
)


def _is_float(x: Value) -> bool:
    return dtype_of(x).is_floating_point


def _whole(rounding: Callable[[Value], Value]) -> Callable[[Value], Value]:
    return lambda x: rounding(x) if _is_float(x) else x


def _trunc(x: Value) -> Value:
    return where(x < 0, hlo.ceil(x), hlo.floor(x))


def _sign(x: Value) -> Value:
    if dtype_of(x) == torch.bool:
        return x
    return cast(x > 0, dtype_of(x)) - cast(x < 0, dtype_of(x))


def _divisor(x: Value) -> Value:
    if not _is_float(x):
        least = fold(cast(x != 0, torch.int32), range(x.ndim), hlo.minimum)
        require(least, "GT", 0, "an integer is divided by zero")
    return x


def _signs_differ(rest: Value, y: Value) -> Value:
    return (rest != 0) & ((rest < 0) != (y < 0))


def _remainder(x: Value, y: Value) -> Value:
    rest = x % _divisor(y)
    return where(_signs_differ(rest, y), rest + y, rest)


def _floor_divide(x: Value, y: Value) -> Value:
    rest = x % _divisor(y)
    quotient = (x - rest) / y
    quotient = where(_signs_differ(rest, y), quotient - 1, quotient)
    if not _is_float(x):
        return quotient
    # As in Python: the quotient is whole but for rounding, and a zero keeps its sign.
    whole = hlo.floor(quotient)
    whole = where(quotient - whole > 0.5, whole + 1, whole)
    return where(y == 0, x / y, where(quotient == 0, x / y * 0, whole))


def _clamp(x: Value, low: Value | None, high: Value | None) -> Value:
    x = x if low is None else hlo.maximum(x, low)
    return x if high is None else hlo.minimum(x, high)


def _gate(x: Value) -> Value:
    return _clamp(x + 3, full_like(x, 0), full_like(x, 6))


# All operands of these take the type and the shape of the result.
UNIFORM: dict[str, Callable[..., Value]] = {
    "abs": lambda x: hlo.abs(x) if dtype_of(x).is_signed else x,
    "acos": chlo.acos,
    "acosh": chlo.acosh,
    "asin": chlo.asin,
    "asinh": chlo.asinh,
    "atan": chlo.atan,
    "atan2": hlo.atan2,
    "atanh": chlo.atanh,
    "bitwise_and.Scalar bitwise_and.Tensor logical_and": hlo.and_,
    "bitwise_not logical_not": hlo.not_,
    "bitwise_or.Scalar bitwise_or.Tensor logical_or": hlo.or_,
    "bitwise_xor.Scalar bitwise_xor.Tensor logical_xor": hlo.xor,
    "ceil": _whole(hlo.ceil),
    "clamp clamp.Tensor hardtanh": _clamp,
    "cos": hlo.cosine,
    "cosh": chlo.cosh,
    "div.Scalar div.Tensor": hlo.divide,
    "erf": chlo.erf,
    "erfc": chlo.erfc,
    "erfinv": chlo.erf_inv,
    "exp": hlo.exponential,
    "exp2": lambda x: 2**x,
    "expm1": hlo.exponential_minus_one,
    "floor": _whole(hlo.floor),
    "floor_divide": _floor_divide,
    "fmod.Scalar fmod.Tensor": lambda x, y: x % _divisor(y),
    "hardsigmoid": lambda x: _gate(x) / 6,
    "hardswish": lambda x: x * _gate(x) / 6,
    "leaky_relu": lambda x, slope: where(x > 0, x, x * slope),
    "lgamma": chlo.lgamma,
    "log": hlo.log,
    "log10": lambda x: hlo.log(x) * math.log10(math.e),
    "log1p": hlo.log_plus_one,
    "log2": hlo.log2,
    "maximum": hlo.maximum,
    "minimum": hlo.minimum,
    "mul.Scalar mul.Tensor": hlo.multiply,
    "neg": hlo.negate,
    "pow.Scalar pow.Tensor_Tensor": hlo.power,
    "prims::fma": lambda x, y, z: x * y + z,
    "reciprocal": lambda x: 1 / x,
    "relu": lambda x: hlo.maximum(x, full_like(x, 0)),
    "remainder.Scalar remainder.Tensor remainder.Scalar_Tensor": _remainder,
    "round": _whole(hlo.round_nearest_even),
    "rsqrt": hlo.rsqrt,
    "sigmoid": hlo.logistic,
    "sign": _sign,
    "silu": lambda x: x * hlo.logistic(x),
    "sin": hlo.sine,
    "sinh": chlo.sinh,
    "sqrt": hlo.sqrt,
    "tan": hlo.tan,
    "tanh": hlo.tanh,
    "trunc": _whole(_trunc),
}


def _uniform(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda c, *args: function(*(x if x is None else c.operand(x) for x in args))


def _stand_in(x: Any) -> Any:
    if not isinstance(x, Value):
        return x
    return torch.empty(x.shape and (0,), dtype=dtype_of(x), device="cpu")


def _comparison(direction: str) -> Callable[..., Value]:
    def compare(c: Call, x: Value, y: Any) -> Value:
        common = torch.result_type(_stand_in(x), _stand_in(y))
        x, y = (expand(c.tensor(side, common), c.shape) for side in (x, y))
        return hlo.compare(x, y, direction)

    return compare


for _names, _function in UNIFORM.items():
    lowers(_names)(_uniform(_function))
for _name in "eq", "ne", "lt", "le", "gt", "ge":
    lowers(f"{_name}.Scalar {_name}.Tensor")(_comparison(_name.upper()))


def _scaled(c: Call, x: Any, factor: float) -> Value:
    return c.operand(x) if factor == 1 else c.operand(x) * c.operand(factor)


@lowers("add.Scalar add.Tensor")
def add(c: Call, x: Value, y: Any, alpha: float) -> Value:
    return hlo.add(c.operand(x), _scaled(c, y, alpha))


@lowers("sub.Scalar sub.Tensor")
def subtract(c: Call, x: Value, y: Any, alpha: float) -> Value:
    return c.operand(x) - _scaled(c, y, alpha)


@lowers("div.Scalar_mode div.Tensor_mode")
def divide(c: Call, x: Value, y: Any, mode: str | None) -> Value:
    if mode and c.dtype in (torch.float16, torch.bfloat16):
        raise Unsupported("it rounds a quotient of narrow floats")
    x, y = c.operand(x), c.operand(y)
    if mode == "floor":
        return _floor_divide(x, y)
    return _whole(_trunc)(x / _divisor(y)) if mode else x / y


@lowers("pow.Tensor_Scalar")
def power(c: Call, x: Value, exponent: float) -> Value:
    x = c.operand(x)
    if exponent in (1, 2, 3):
        return math.prod([x] * (int(exponent) - 1), start=x)
    if exponent in (0.5, -0.5):
        return hlo.sqrt(x) if exponent > 0 else hlo.rsqrt(x)
    if exponent < 0 and not _is_float(x):
        raise Unsupported("an integer has a negative exponent")
    return hlo.power(x, c.operand(exponent))


@lowers("isnan")
def isnan(c: Call, x: Value) -> Value:
    return x != x


@lowers("isinf")
def isinf(c: Call, x: Value) -> Value:
    return hlo.abs(x) == math.inf if _is_float(x) else c.operand(False)


@lowers("where.self")
def choose(c: Call, condition: Value, x: Value, y: Value) -> Value:
    return where(cast(condition, torch.bool), c.operand(x), c.operand(y))


@lowers("_to_copy prims::convert_element_type", complex=True)
def convert(c: Call, x: Value, *_: Any) -> Value:
    if dtype_of(x).is_complex and not c.dtype.is_complex:
        raise Unsupported("it drops an imaginary part")
    return x


@lowers("round.decimals")
def round_to(c: Call, x: Value, decimals: int) -> Value:
    if not _is_float(x):
        raise Unsupported("it rounds integers")
    x, unit = c.operand(x), c.operand(10.0 ** abs(decimals))
    if decimals < 0:
        return hlo.round_nearest_even(x / unit) * unit
    return hlo.round_nearest_even(x * unit) / unit


@lowers("gelu")
def gelu(c: Call, x: Value, approximate: str) -> Value:
    return c.layer("gelu", c.operand(x), approximate=approximate)


@lowers("elu")
def elu(c: Call, x: Value, alpha: float, scale: float, input_scale: float) -> Value:
    x = c.operand(x)
    below = hlo.exponential_minus_one(x * input_scale) * (alpha * scale)
    return where(x > 0, x * scale, below)
