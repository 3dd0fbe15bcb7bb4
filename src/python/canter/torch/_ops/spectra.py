"""Fourier transforms, and the parts of complex numbers."""

import math

from canter import hlo
from canter.hlo import Value
from canter.torch._call import Call, Unsupported, cast, lowers, narrow, reshape
from canter.torch._tensors import inverse


def _transform(x: Value, dims: list[int], kind: str, shape: tuple[int, ...]) -> Value:
    """`shape` is that of the signal."""
    if not 1 <= len(dims) <= 3:
        raise Unsupported("it does not transform one, two or three dimensions")
    order = [*(d for d in range(x.ndim) if d not in dims), *dims]
    y = hlo.fft(hlo.transpose(x, order), kind, [shape[d] for d in dims])
    return hlo.transpose(y, inverse(order))


def _scaled(x: Value, count: int, exponent: float) -> Value:
    if exponent == 0:
        return x
    factor = count**exponent
    if str(x.dtype).startswith("complex"):
        return hlo.complex(hlo.real(x) * factor, hlo.imag(x) * factor)
    return x * factor


# ATen's normalization, 0, 1 or 2, is how often it divides by the root of the length.


@lowers("_fft_r2c", complex=True)
def from_real(c: Call, x: Value, dims: list[int], roots: int, is_half: bool) -> Value:
    source, kind = (x, "RFFT") if is_half else (cast(x, c.dtype), "FFT")
    y = _transform(source, dims, kind, x.shape)
    return _scaled(y, math.prod(x.shape[d] for d in dims), -roots / 2)


@lowers("_fft_c2r", complex=True)
def to_real(c: Call, x: Value, dims: list[int], roots: int, length: int) -> Value:
    y = _transform(narrow(x, dims[-1], 0, length // 2 + 1), dims, "IRFFT", c.shape)
    return _scaled(y, math.prod(c.shape[d] for d in dims), 1 - roots / 2)


@lowers("_fft_c2c", complex=True)
def to_complex(c: Call, x: Value, dims: list[int], roots: int, forward: bool) -> Value:
    y = _transform(x, dims, "FFT" if forward else "IFFT", x.shape)
    return _scaled(y, math.prod(x.shape[d] for d in dims), (not forward) - roots / 2)


@lowers("view_as_real", complex=True)
def view_as_real(c: Call, x: Value) -> Value:
    parts = [reshape(part(x), [*x.shape, 1]) for part in (hlo.real, hlo.imag)]
    return hlo.concatenate(parts, x.ndim)
