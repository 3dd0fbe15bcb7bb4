"""Long sliding windows, against NumPy."""

import jax
import numpy as np
import pytest
from jax import lax
from numpy.lib.stride_tricks import sliding_window_view

from harness import run_canter

RNG = np.random.default_rng(0)
OPS = {
    "add": (lax.add, np.add, 0),
    "max": (lax.max, np.maximum, -np.inf),
    "min below 1": (lax.min, np.minimum, 1),
}


def slide(folder, x, op, start, axis, size, stride=1, padding=(0, 0), dilation=1):
    def along(value, other=1):
        return [value if d == axis else other for d in range(x.ndim)]

    def function(x):
        window = along(size), along(stride), along(padding, (0, 0))
        init = np.array(start, x.dtype)
        return lax.reduce_window(x, init, op, *window, None, along(dilation))

    (got,) = run_canter(folder, jax.jit(function).lower(x).as_text(), [x])
    padded = np.pad(x, along(padding, (0, 0)), constant_values=start)
    windows = sliding_window_view(padded, (size - 1) * dilation + 1, axis)
    return got, windows[tuple(along(slice(None, None, stride), slice(None)))][
        ..., ::dilation
    ]


@pytest.mark.parametrize("name", OPS)
@pytest.mark.parametrize(
    ("shape", "axis", "window"),
    [
        ((3, 700), 1, (50, 1, (24, 25))),
        ((700, 17), 0, (131, 3, (140, 0))),
        ((9000,), 0, (2047, 1, (0, 5))),
        ((2, 900, 3), 1, (70, 2, (9, 80), 6)),
    ],
)
def test_a_nan_or_an_infinity_reaches_only_its_windows(
    tmp_path, name, shape, axis, window
):
    op, ufunc, start = OPS[name]
    x = RNG.integers(-9, 9, shape).astype(np.float32)
    x.flat[[5, x.size // 3, x.size - 9]] = np.inf, np.nan, -np.inf
    got, windows = slide(tmp_path, x, op, start, axis, *window)
    np.testing.assert_array_equal(got, ufunc.reduce(windows, -1, initial=start))


def test_a_large_term_leaves_no_error_behind(tmp_path):
    x = RNG.random(20_000, np.float32)
    x[100] = 1e30
    got, windows = slide(tmp_path, x, lax.add, 0, 0, 3000)
    np.testing.assert_allclose(got, windows.sum(-1, np.float64), rtol=4e-7)


def test_narrow_floats_are_summed_in_f32(tmp_path):
    x = RNG.integers(0, 100, 2000).astype(np.float16)
    got, windows = slide(tmp_path, x, lax.add, 0, 0, 333)
    np.testing.assert_array_equal(got, windows.sum(-1, np.float64).astype(np.float16))


def test_booleans(tmp_path):
    x = RNG.random((500, 20)) < 0.01
    got, windows = slide(tmp_path, x, lax.bitwise_or, False, 0, 77)
    np.testing.assert_array_equal(got, windows.any(-1))
