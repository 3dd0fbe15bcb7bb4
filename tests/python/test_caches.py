"""Attention over a cache, beside NumPy and onnxruntime, and what it may not copy or read."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import canter
from canter import graph
from harness import temporary_bytes
from onnx_models import agree, f, ints, model_of, oracle, read


def attention(q, k, v, shown):
    k, v = (np.float64(x).repeat(q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    weights = np.where(shown, np.exp(q @ k.swapaxes(-1, -2) / q.shape[-1] ** 0.5), 0)
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1e-300) @ v


def decoder(batch, length, rows, mask_type="bool"):
    g = graph.ComputeGraph()
    q = g.input("q", "f32", (batch, 6, length, 16))
    new = g.input("new", "f32", (batch, 2, length, 16))
    starts, mask = (
        g.input("starts", "i64", (batch,)),
        g.input("mask", mask_type, (batch, 1, length, rows)),
    )
    caches = [g.input(name, "f32", (batch, 2, rows, 16)) for name in "kv"]
    caches = [
        g.add(graph.Node("", "onnx.TensorScatter", [x, new, starts], opset=24))
        for x in caches
    ]
    g.output(g.op("sdpa", q, *caches, mask, enable_gqa=True), *caches)
    return graph.convert(g)


@pytest.mark.parametrize("mask_type", ["bool", "f32"])
@pytest.mark.parametrize(
    ("batch", "length", "rows"), [(1, 1, 600), (2, 3, 600), (1, 2, "rows")]
)
def test_a_decoder_at_each_length_of_its_cache(batch, length, rows, mask_type):
    run = canter.compile(decoder(batch, length, rows, mask_type), donate=[4, 5])
    for count in 3, 63, 64, 65, 128, 129, 256, 257, 513, 600:
        q, new, starts = (
            f(batch, 6, length, 16),
            f(batch, 2, length, 16),
            ints(count - length, 0)[:batch],
        )
        shown = (
            np.arange(600) <= starts[:, None, None, None] + np.arange(length)[:, None]
        )
        caches = [f(batch, 2, 600, 16) for _ in "kv"]
        expected = [x.copy() for x in caches]
        for x in expected:
            for member, start in enumerate(starts):
                x[member, :, start : start + length] = new[member]
        mask = (
            shown if mask_type == "bool" else np.where(shown, 0, -np.inf).astype("f4")
        )
        y, *updated = run(q, new, starts, mask, *caches)
        np.testing.assert_allclose(y, attention(q, *expected, shown), atol=1e-5)
        np.testing.assert_array_equal(updated, expected)
        assert all(map(np.shares_memory, updated, caches))


def test_the_unused_part_of_a_cache_is_not_read():
    q, new, cache = f(1, 6, 1, 16), f(1, 2, 1, 16), f(1, 2, 2048, 16)
    cache[:, :, 40:41] = new
    shown = np.arange(2048).reshape(1, 1, 1, -1) <= 40
    expected = attention(q, cache, cache, shown)
    cache[:, :, 64:] = np.nan
    run = canter.compile(decoder(1, 1, 2048))
    np.testing.assert_allclose(
        run(q, new, ints(40), shown, cache, cache)[0], expected, atol=1e-5
    )
    assert not run(q, new, ints(40), shown & False, cache, cache)[0].any()


@pytest.mark.parametrize("batch", [1, 2])
def test_a_cache_is_neither_repeated_nor_transposed(tmp_path, batch):
    inputs = f(batch, 6, 1, 16), f(batch, 2, 1, 16), np.zeros(batch, "i8")
    cache = f(batch, 2, 8192, 16)
    np.savez(
        tmp_path / "x.npz", *inputs, np.ones((batch, 1, 1, 8192), bool), cache, cache
    )
    program = str(decoder(batch, 1, 8192))
    assert temporary_bytes(program, "--input", tmp_path / "x.npz") < cache.nbytes


@pytest.mark.parametrize("length", [1, 3])
@pytest.mark.parametrize("heads_first", [False, True])
def test_a_program_that_repeats_its_keys_and_values(heads_first, length):
    def attend(q, k, v):
        cache, axis = ("bhsd", 1) if heads_first else ("bshd", 2)
        k, v = (jnp.repeat(x, 3, axis) for x in (k, v))
        weights = jax.nn.softmax(jnp.einsum(f"bhtd,{cache}->bhts", q, k) / 8)
        return jnp.einsum(f"bhts,{cache}->bhtd", weights, v)

    q, k, v = f(1, 6, length, 64), f(1, 2, 2048, 64), f(1, 2, 2048, 64)
    inputs = [q, *(x if heads_first else x.swapaxes(1, 2) for x in (k, v))]
    program = jax.jit(attend).lower(*inputs).as_text()
    np.testing.assert_allclose(
        canter.compile(program)(*inputs), attention(q, k, v, True), atol=1e-5
    )
    assert temporary_bytes(program) < k.nbytes


def test_attention_with_lengths(tmp_path):
    inputs = "float[2, 4, n, 8] q, float[2, 2, 300, 8] k, float[2, 2, 300, 8] v, int64[2] lengths"
    model = model_of("y = Attention(q, k, v, , , , lengths)", inputs, 24)
    cases = [(1, 5, 64), (2, 65, 9), (1, 300, 129)]
    agree(
        model,
        tmp_path,
        *(
            [f(2, 4, n, 8), f(2, 2, 300, 8), f(2, 2, 300, 8), ints(*lengths)]
            for n, *lengths in cases
        ),
    )


ANGLES = f(700, 8)
ROTARY = {"cos": np.cos(ANGLES), "sin": np.sin(ANGLES)}


def grouped(attributes="", inputs="q, k, v", extra="", **weights):
    shapes = {"q": 96, "k": 32, "v": 32, "qkv": 160}
    declared = [f"float[b, n, {shapes[x]}] {x}" for x in inputs.split(", ") if x]
    declared += [f"float[b, 2, past, 16] past_{x}" for x in "kv"]
    body = f"""y, y1, y2 = com.microsoft.GroupQueryAttention<num_heads=6, kv_num_heads=2{attributes}>(
        {inputs}, past_k, past_v, last, total{extra})"""
    return model_of(
        body, ", ".join([*declared, "int32[b] last", "int32 total"]), **weights
    )


@pytest.mark.parametrize(
    "model",
    [
        grouped(),
        grouped(", scale=0.4, softcap=2.0", "qkv, , "),
        grouped(", local_window_size=3"),
        grouped(", smooth_softmax=1"),
        grouped("", extra=", , , , , sink", sink=f(6)),
        grouped(", do_rotary=1", extra=", cos, sin", **ROTARY),
        grouped(
            ", do_rotary=1, rotary_interleaved=1", "qkv, , ", ", cos, sin", **ROTARY
        ),
    ],
    ids=["plain", "packed", "window", "smooth", "sink", "rotary", "interleaved"],
)
def test_group_query_attention(tmp_path, model):
    run = canter.compile(graph.convert(read(model, tmp_path)))
    # A padded prompt, a cache that grows by one token and by several, and one of a fixed size.
    for length, past, counts in [
        (5, 0, [5, 3]),
        (1, 7, [8, 4]),
        (3, 6, [9]),
        (1, 600, [2, 130]),
        (4, 600, [4]),
        (1, 600, [600]),
    ]:
        widths = [
            x.type.tensor_type.shape.dim[2].dim_value for x in model.graph.input[:-4]
        ]
        inputs = [f(len(counts), length, width) for width in widths]
        inputs += [f(len(counts), 2, past, 16) for _ in "kv"]
        inputs += [np.int32(counts) - 1, np.array(max(counts), "i4")]
        (y, *caches), (expected, *expected_caches) = run(*inputs), oracle(model, inputs)
        # What lies after a member's own tokens is not specified.
        for member, count in enumerate(counts):
            np.testing.assert_allclose(
                y[member, :count], expected[member, :count], atol=1e-5
            )
            for got, wanted in zip(caches, expected_caches, strict=True):
                assert got.shape == wanted.shape
                np.testing.assert_allclose(
                    got[member, :, :count], wanted[member, :, :count], atol=1e-5
                )


def test_group_query_attention_checks_its_lengths(tmp_path):
    run = canter.compile(graph.convert(read(grouped(), tmp_path)))
    inputs = f(1, 1, 96), f(1, 1, 32), f(1, 1, 32), f(1, 2, 8, 16), f(1, 2, 8, 16)
    with pytest.raises(canter.Error, match="the number of keys 10 is out of range"):
        run(*inputs, [9], 9)
    with pytest.raises(canter.Error, match="are not supported"):
        graph.convert(read(grouped(", sliding_window_cache=1"), tmp_path))
