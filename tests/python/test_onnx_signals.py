"""Fourier transforms against onnxruntime and NumPy, and random numbers against their distributions."""

import numpy as np
import pytest

import canter
from canter import graph
from onnx_models import agree, f, model_of, read

COUNT = 40_000
# No statistic below has a deviation over 1 / sqrt(COUNT), once it is scaled.
SLACK = 6 / COUNT**0.5


def compiled(model, folder, **options):
    return canter.compile(str(graph.convert(read(model, folder))), **options)


@pytest.mark.parametrize("length", [None, 4, 15])
@pytest.mark.parametrize(
    ("attributes", "parts", "transform"),
    [
        ("inverse=0", 1, np.fft.fft),
        ("inverse=0", 2, np.fft.fft),
        ("inverse=1", 2, np.fft.ifft),
        ("onesided=1", 1, np.fft.rfft),
        ("onesided=1, inverse=1", 2, np.fft.irfft),
    ],
)
def test_dft(tmp_path, attributes, parts, transform, length):
    body = f"y = DFT<{attributes}>(x, {'n' if length else ''}, axis)"
    model = model_of(
        body,
        f"float[2, t, 3, {parts}] x",
        20,
        axis=np.int64(1),
        n=np.int64(length or 0),
    )
    run = compiled(model, tmp_path)
    for x in f(2, 6, 3, parts), f(2, 11, 3, parts):
        y = transform(
            x[..., 0] + 1j * x[..., 1] if parts == 2 else x[..., 0], length, axis=1
        )
        expected = (
            np.stack([y.real, y.imag], -1) if np.iscomplexobj(y) else y[..., None]
        )
        np.testing.assert_allclose(
            run(x), expected.astype("f4"), atol=1e-5, strict=True
        )


@pytest.mark.parametrize(
    "body",
    [
        "y = STFT(x, step, w)",
        "y = STFT<onesided=0>(x, step, , n)",
        "h = HannWindow(n) y = STFT(x, step, h, n)",
    ],
)
def test_stft(tmp_path, body):
    model = model_of(body, "float[2, t, 1] x", step=np.int64(3), n=np.int64(8), w=f(8))
    agree(model, tmp_path, [f(2, 8, 1)], [f(2, 30, 1)])


def test_the_distributions(tmp_path):
    body = f"""y = RandomNormalLike<mean=3.0, scale=2.0>(x) y1 = RandomUniform<shape=[{COUNT}], low=-1.0, dtype=11>()
               y2 = Bernoulli<dtype=9>(x) y3 = Multinomial<sample_size={COUNT}>(w)"""
    weights = np.float32([[0.5, 0.25, 0, 0.25], [0, 0, 0.9, 0.1]])
    with np.errstate(divide="ignore"):
        run = compiled(
            model_of(body, "float[n] x", w=np.log(weights)), tmp_path, seed=1
        )
    p = np.full(COUNT, 0.3, "f4")
    normal, uniform, coin, classes = run(p)
    assert [x.dtype for x in (normal, uniform, coin, classes)] == [
        "f4",
        "f8",
        "?",
        "i4",
    ]
    below = [
        np.mean(normal < 3),
        np.mean(normal < 5),
        np.mean(uniform < 0.5),
        coin.mean(),
    ]
    np.testing.assert_allclose(below, [0.5, 0.8413, 0.75, 0.3], atol=SLACK / 2)
    assert uniform.min() >= -1 and uniform.max() < 1
    shares = np.array([np.bincount(row, minlength=4) for row in classes]) / COUNT
    np.testing.assert_allclose(shares, weights, atol=SLACK / 2)
    assert not shares[weights == 0].any()
    assert not np.array_equal(run(p)[0], normal)


def test_dropout_while_training(tmp_path):
    model = model_of(
        "y, y1 = Dropout(x, r, t)", "float[n] x, bool t", r=np.float32(0.75)
    )
    run, x = compiled(model, tmp_path, seed=1), f(COUNT)
    y, is_kept = run(x, True)
    np.testing.assert_array_equal(y, np.where(is_kept, x * 4, 0))
    assert abs(is_kept.mean() - 0.25) < SLACK / 2
    np.testing.assert_array_equal(run(x, False)[0], x)


def test_the_seed_of_a_node_starts_the_same_sequence_in_each_executable(tmp_path):
    model = model_of("y = RandomNormal<shape=[8], seed=5.0>()", "")
    first, second = compiled(model, tmp_path), compiled(model, tmp_path)
    calls = [first(), first()]
    np.testing.assert_array_equal(calls, [second(), second()])
    assert not np.array_equal(*calls)
    assert not np.array_equal(compiled(model, tmp_path, seed=1)(), calls[0])
