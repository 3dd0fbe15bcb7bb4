"""Weights that stay encoded: results beside NumPy on the gguf package's numbers, and memory."""

import gguf
import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax

from harness import ISAS, run_canter, temporary_bytes
from weights import Q, declare, random_blocks, save_gguf, tensor

RNG = np.random.default_rng(8)
ROWS, COLUMNS = 2048, 1024
KINDS = ["Q4_0", "Q8_0", "Q5_0", "Q4_K", "IQ4_XS", "BF16", "F16", "I8"]


def noise(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def encoded(kind, shape):
    """The tensors of a GGUF file for weights `w`, and their numbers."""
    if kind == "I8":
        codes = RNG.integers(-128, 128, shape, dtype=np.int8)
        scales = noise(shape[0]) / 100
        return {"codes": codes, "scales": scales}, codes * scales[:, None]
    if kind.endswith("F16"):
        narrow = noise(*shape).astype(
            np.float16 if kind == "F16" else ml_dtypes.bfloat16
        )
        return {"w": (narrow.view(np.uint8), Q[kind])}, np.float32(narrow)
    stored, values = random_blocks(RNG, shape, Q[kind])
    return {"w": (stored, Q[kind])}, values


def with_external_weights(fn, kind, w, x):
    """The program of fn(w, x), with `w` from globals."""
    lowered = jax.jit(fn, keep_unused=True).lower(w, x)
    inner = (
        lowered.as_text().replace("public @main", "private @inner").split("\n", 1)[1]
    )
    w_type, x_type = (
        tensor(w.shape),
        tensor(x.shape, "f32" if x.dtype == "f4" else "i32"),
    )
    result = tensor(lowered.out_info.shape)
    if kind == "I8":
        codes, scales = tensor(w.shape, "i8"), tensor(w.shape[:1])
        declared = declare("codes", codes) + declare("scales", scales)
        load = f"""%codes = util.global.load @codes : {codes}
          %scales = util.global.load @scales : {scales}
          %wide = stablehlo.convert %codes : ({codes}) -> {w_type}
          %all = stablehlo.broadcast_in_dim %scales, dims = [0] : ({scales}) -> {w_type}
          %w = stablehlo.multiply %wide, %all : {w_type}"""
    else:
        declared, load = declare("w", w_type), f"%w = util.global.load @w : {w_type}"
    return f"""module {{ {declared}
      func.func @main(%x: {x_type}) -> {result} {{ {load}
        %y = call @inner(%w, %x) : ({w_type}, {x_type}) -> {result}
        return %y : {result}
      }} {inner}"""


def check(folder, archive, kind, w, fn, x, engine=None):
    program = with_external_weights(fn, kind, w, x)
    (got,) = run_canter(folder, program, [x], "--parameters", archive, engine=engine)
    expected = np.asarray(jax.jit(fn)(w, x))
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5 * abs(expected).max())
    return program


@pytest.fixture(scope="module", params=KINDS)
def large(request, tmp_path_factory):
    tensors, w = encoded(request.param, (ROWS, COLUMNS))
    path = tmp_path_factory.mktemp("weights") / "w.gguf"
    return save_gguf(path, tensors), request.param, w


def steps(w, x):
    return lax.fori_loop(0, 3, lambda _, x: (x @ w.T) @ w / 1000, x)


def branches(w, x):
    return lax.cond(
        x[0, 0] > 9, lambda: (x @ w.T)[:, :COLUMNS], lambda: x @ w[:COLUMNS]
    )


IDS = np.int32([[5, 2047, 0], [77, 5, 1000]])
USES = {
    "vector times transpose": (lambda w, x: x @ w.T, noise(1, COLUMNS)),
    "vectors times matrix": (lambda w, x: x @ w, noise(3, ROWS)),
    "matrix times vector": (lambda w, x: w @ x, noise(COLUMNS)),
    "rows times transpose": (lambda w, x: x @ w.T, noise(2, 9, COLUMNS)),
    "rows times matrix": (lambda w, x: x @ w, noise(17, ROWS)),
    "matrix times columns": (lambda w, x: w @ x, noise(COLUMNS, 9)),
    "slice": (lambda w, x: x @ w[100:1700, 256:].T, noise(2, COLUMNS - 256)),
    "heads": (
        lambda w, x: jnp.einsum("hk,hnk->hn", x, w.reshape(4, -1, COLUMNS)),
        noise(4, COLUMNS),
    ),
    "embedding": (lambda w, ids: w[ids], IDS),
    "columns": (lambda w, ids: w[:, ids % COLUMNS], IDS),
    "tied embedding": (lambda w, ids: w[ids] @ w.T, IDS),
    "loop": (steps, noise(6, COLUMNS)),
    "branches": (branches, noise(1, COLUMNS)),
}


@pytest.mark.parametrize("use", USES)
def test_weights_are_never_decoded_whole(tmp_path, large, use):
    archive, kind, w = large
    program = check(tmp_path, archive, kind, w, *USES[use])
    assert temporary_bytes(program, "--parameters", archive) < w.nbytes / 8


@pytest.mark.parametrize("engine", ISAS)
@pytest.mark.parametrize("kind", ["Q4_0", "Q8_0", "Q5_1", "Q6_K"])
def test_uses_that_no_kernel_reads_in_place(tmp_path, kind, engine):
    def uses(w, x):
        shifted = x[:, 3:] @ w[:, 3:].T + x[:, ::2] @ w[:, ::2].T + x @ w[::-1].T
        return shifted + (x * w[0]).sum() + w.max(axis=1) + x[0] @ w[0]

    block = gguf.GGML_QUANT_SIZES[Q[kind]][0]
    for shape in (1, block), (40, 3 * block):
        tensors, w = encoded(kind, shape)
        archive = save_gguf(tmp_path / "w.gguf", tensors)
        check(tmp_path, archive, kind, w, uses, noise(7, shape[1]), engine)
