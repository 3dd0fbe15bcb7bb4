"""The kernel for quantized weights, beside NumPy on the gguf package's numbers, and beside onnxruntime."""

import gguf
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import canter
from canter import graph
from harness import CPU_FLAGS, ISAS, temporary_bytes
from onnx_models import agree, f, model_of, read
from weights import Q, random_blocks

RNG = np.random.default_rng(19)
KINDS = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "IQ4_NL", "MXFP4"]
KINDS += ["Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_XS"]
WITH_DOTS = {"avx2-vnni": "avx_vnni", "avx512-vnni": "avx512_vnni"}
ALL_ISAS = ISAS + [isa for isa, flag in WITH_DOTS.items() if flag in CPU_FLAGS]


@pytest.fixture(params=ALL_ISAS)
def isa(request, monkeypatch):
    monkeypatch.setenv("CANTER_ISA", request.param)
    return request.param


def linear(*matrices, **options):
    """Any number of vectors times each of the matrices, given as (kind, bytes, numbers)."""
    g = graph.ComputeGraph()
    x = g.input("x", "f32", ("count", matrices[0][2].shape[1]))
    given = []
    for i, (kind, stored, w) in enumerate(matrices):
        g.output(g.op("linear", x, g.parameter(f"w{i}", "f32", w.shape)))
        how = {"shape": w.shape, "encoding": kind}
        given.append(
            canter.parameters.ExternalParameter(f"w{i}", stored.ravel(), **how)
        )
    return canter.compile(graph.convert(g), parameters=given, **options)


def matrix(kind, rows, blocks):
    depth = blocks * gguf.GGML_QUANT_SIZES[Q[kind]][0]
    return kind, *random_blocks(RNG, (rows, depth), Q[kind])


def assert_product(got, x, w):
    """The roundings of a sum add up like a random walk."""
    error = abs(got - np.float64(x) @ w.T) / (abs(x) @ abs(w).T)
    assert error.max() <= 2**-24 * x.shape[1] ** 0.5


def as_bytes(x):
    """What llama.cpp's Q8_0 makes of the numbers, but with scales of f32."""
    blocks = x.reshape(-1, 32)
    largest = abs(blocks).max(axis=1, keepdims=True)
    codes = np.rint(blocks * (np.float32(127) / largest))
    return (codes * (largest / np.float32(127))).reshape(x.shape)


@pytest.mark.parametrize("kind", KINDS)
def test_any_number_of_vectors(isa, kind):
    large_blocks = kind.endswith(("_K", "_XS"))
    for rows, blocks in [
        (53, 1 if large_blocks else 3),
        (101, 4 if large_blocks else 27),
    ]:
        weights = matrix(kind, rows, blocks)
        w, run = weights[2], linear(weights)
        for count in 1, 3, 7, 9, 50, 163:
            x = f(count, w.shape[1])
            assert_product(run(x), x, w)
    ones = np.eye(w.shape[1], dtype="f4")
    np.testing.assert_array_equal(run(ones), w.T)


@pytest.mark.parametrize("kind", KINDS)
def test_quantized_activations(isa, kind):
    weights = matrix(kind, 53, 4 if kind.endswith(("_K", "_XS")) else 27)
    w, run = weights[2], linear(weights, quantize_activations=True)
    for count in 1, 3, 13, 50, 163:
        x = f(count, w.shape[1])
        assert_product(run(x), x if isa == "portable" else as_bytes(x), w)


@pytest.mark.parametrize("kind", KINDS)
def test_blocks_along_the_result_and_in_batches(isa, kind):
    _, stored, w = matrix(kind, 3 * 37, 5 if kind.endswith(("_K", "_XS")) else 35)
    given = canter.parameters.ExternalParameter(
        "w", stored.ravel(), shape=w.shape, encoding=kind
    )
    g = graph.ComputeGraph()
    weights = g.parameter("w", "f32", w.shape)
    g.output(g.op("matmul", g.input("x", "f32", ("count", len(w))), weights))
    turned = g.op(
        "permute", g.op("reshape", weights, shape=(3, 37, -1)), dims=(0, 2, 1)
    )
    g.output(g.op("matmul", g.input("y", "f32", (3, "count", w.shape[1])), turned))
    run = canter.compile(graph.convert(g), parameters=[given])
    for count in 1, 3, 4, 11:
        x, y = f(count, len(w)), f(3, count, w.shape[1])
        along, batches = run(x, y)
        assert_product(along, x, w.T)
        for got, vectors, rows in zip(batches, y, np.split(w, 3), strict=True):
            assert_product(got, vectors, rows)


def test_quantizing_is_not_exact():
    with pytest.raises(canter.Error, match="cannot be combined with exact"):
        linear(matrix("Q4_0", 53, 4), quantize_activations=True, exact=True)


@pytest.mark.parametrize("count", [1, 4, 20])
def test_matrices_that_share_their_vectors(isa, count):
    kinds = [("Q5_0", 8), ("Q4_K", 1), ("Q8_0", 8), ("Q6_K", 1), ("Q4_1", 8)]
    matrices = [
        matrix(kind, 70 + 41 * i, blocks) for i, (kind, blocks) in enumerate(kinds)
    ]
    x = f(count, 256)
    results = linear(*matrices)(x)
    for got, (_, _, w) in zip(results, matrices, strict=True):
        assert_product(got, x, w)
    for got, alone in zip(results, linear(*matrices, threads=1)(x), strict=True):
        np.testing.assert_array_equal(got, alone)


@pytest.mark.parametrize("quantizes", [False, True])
@pytest.mark.parametrize("kind", ["Q4_0", "Q4_1"])
@pytest.mark.parametrize("count", [5, 20])
def test_numbers_that_are_not_finite_or_nearly_so(isa, kind, count, quantizes):
    weights = matrix(kind, 53, 4)
    x, w = f(count, 128), weights[2]
    x[0, 5], x[1, 77], x[2], x[3] = np.inf, np.nan, x[2] * 1e35, 0
    got = linear(weights, quantize_activations=quantizes)(x)
    with np.errstate(invalid="ignore"):
        expected = (np.float64(x)[:, None] * w).sum(2)
    np.testing.assert_array_equal(got[:2], expected[:2])
    np.testing.assert_allclose(got[2], expected[2], atol=2e34 if quantizes else 1e30)
    assert not got[3].any()


def n_bits(bits, block, depth, zeros, rows=70, dtype="f4"):
    blocks = -(-depth // block)
    weights = {
        "w": RNG.integers(256, size=(rows, blocks, block * bits // 8), dtype="u1"),
        "s": (f(rows * blocks) / 2**bits / 9).astype(dtype),
    }
    if zeros == "packed":
        weights["z"] = RNG.integers(256, size=rows * -(-blocks * bits // 8), dtype="u1")
    elif zeros == "floats":
        weights["z"] = f(rows * blocks) + 2 ** (bits - 1)
    how = f"K={depth}, N={rows}, bits={bits}, block_size={block}"
    body = f"y = com.microsoft.MatMulNBits<{how}>(x, {', '.join(weights)})"
    element = "float" if dtype == "f4" else "float16"
    return model_of(body, f"{element}[1, n, {depth}] x", **weights)


@pytest.mark.parametrize(
    "how",
    [
        (4, 32, 384, None),
        (4, 16, 80, "packed"),
        (4, 128, 1000, "packed"),
        (4, 64, 192, "floats"),
        (4, 256, 256, None),
        (8, 32, 96, None),
        (8, 32, 800, "packed"),
        (2, 32, 160, None),
        (2, 64, 256, "packed"),
    ],
    ids=str,
)
def test_matmul_n_bits(tmp_path, isa, how):
    agree(n_bits(*how), tmp_path, *([f(1, count, how[2])] for count in (1, 4, 16, 61)))


@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize("zeros", [None, "packed"])
@pytest.mark.parametrize("depth", [1024, 1000])
def test_matmul_n_bits_is_never_decoded_whole(tmp_path, depth, zeros, dtype):
    model = n_bits(4, 32, depth, zeros, 1024, dtype)
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 16
    program = str(graph.convert(read(model, tmp_path)))
    assert temporary_bytes(program) < 1024 * depth // 2


def stacked(codes):
    return jnp.stack([codes & 15, codes >> 4], axis=-1)


def shifted(codes):
    return (codes[..., None] >> jnp.uint8([0, 4])) & 15


@pytest.mark.parametrize(
    ("dtype", "unpack"),
    [
        ("u1", lambda codes: stacked(codes).astype("f4") - 8),
        ("u1", lambda codes: (shifted(codes.astype("i4")) - 7).astype("f4")),
        ("u1", lambda codes: codes.astype("f4")),
        ("i1", lambda codes: codes.astype("f4")),
    ],
)
@pytest.mark.parametrize("side", ["left", "right"])
def test_a_program_that_dequantizes_by_itself(dtype, unpack, side):
    def product(x, codes, scales):
        w = (scales[..., None] * unpack(codes).reshape(*scales.shape, -1)).reshape(
            512, -1
        )
        return w @ x.T if side == "left" else x @ w.T

    codes = RNG.integers(256, size=(512, 512), dtype="u1").view(dtype)
    inputs = f(3, unpack(codes).size // 512), codes, f(512, 16)
    program, expected = jax.jit(product).lower(*inputs).as_text(), product(*inputs)
    got = canter.compile(program)(*inputs)
    np.testing.assert_allclose(got, expected, atol=1e-5 * abs(expected).max())
    assert temporary_bytes(program) < codes.size / 2
