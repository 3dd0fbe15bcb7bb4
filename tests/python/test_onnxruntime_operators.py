"""The operators that onnxruntime's tools write, with onnxruntime itself as the oracle."""

import ml_dtypes
import numpy as np
import pytest

import canter
from canter import graph
from onnx_models import RNG, agree, f, ints, model_of, oracle, read


def codes(*shape, of="u1"):
    """Small enough that no kernel of onnxruntime saturates."""
    return RNG.integers(-50 if of == "i1" else 0, 50, shape).astype(of)


def scales(*shape):
    return RNG.uniform(0.01, 0.03, shape).astype("f4")


def holes(*shape):
    mask = RNG.integers(2, size=shape, dtype="i4")
    mask[..., 0] = 1
    return mask


def name(body):
    return " ".join(body.replace("ms.", "").split())[:70]


def in_domain(body, inputs, **weights):
    return model_of(body.replace("ms.", "com.microsoft."), inputs, 21, **weights)


W, B = f(8, 24) / 3, f(24)
QUANTIZED = {
    "q": codes(8, 24, of="i1"),
    "s": scales(24),
    "z": np.zeros(24, "i1"),
    "b": B,
}
LSTM = {"w": codes(2, 8, 12, of="i1"), "r": codes(2, 3, 12, of="i1"), "b": f(2, 24)}
# On x of [2, 5, 8].
LAYERS = [
    ("y = ms.Attention<num_heads=2>(x, w, b)", {"w": W, "b": B}),
    *(
        (
            "y = ms.Attention<num_heads=2, mask_filter_value=-5.0>(x, w, b, m)",
            {"w": W, "b": B, "m": mask},
        )
        for mask in [
            np.int32([3, 5]),
            np.int32([4, 5, 1, 2]),
            holes(2, 5),
            holes(2, 5, 5),
        ]
    ),
    (
        "y = ms.Attention<num_heads=2, qkv_hidden_sizes=[6, 6, 12], scale=0.2>(x, w, b, , , a)",
        {"w": W, "b": B, "a": f(1, 2, 5, 5)},
    ),
    (
        "y, y1 = ms.Attention<num_heads=2, unidirectional=1>(x, w, b, m, p)",
        {"w": W, "b": B, "m": holes(2, 8), "p": f(2, 2, 2, 3, 4)},
    ),
    (
        "q0, s0, z0 = DynamicQuantizeLinear(x) y = ms.QAttention<num_heads=2>(q0, q, b, s0, s, m, z0, z)",
        QUANTIZED | {"m": holes(2, 5)},
    ),
    (
        "y = ms.MultiHeadAttention<num_heads=2>(x, k, v, b, m, a)",
        {
            "k": f(2, 7, 8),
            "v": f(2, 7, 6),
            "b": f(22),
            "m": holes(2, 7),
            "a": f(2, 1, 5, 7),
        },
    ),
    (
        "y = ms.MultiHeadAttention<num_heads=2>(x, k, v, b, m)",
        {"k": f(2, 2, 7, 4), "v": f(2, 2, 7, 4), "b": B, "m": np.int32([7, 2])},
    ),
    (
        "y, y1, y2 = ms.MultiHeadAttention<num_heads=2, unidirectional=1>(x, x, x, b, , , k, v)",
        {"k": f(2, 2, 3, 4), "v": f(2, 2, 3, 4), "b": B},
    ),
    *(
        (
            f"y = ms.MatMulBnb4<K=8, N=7, block_size=16, quant_type={kind}>(x, w, s)",
            {"w": np.arange(28, dtype="u1") * 9, "s": f(4)},
        )
        for kind in (0, 1)
    ),
    ("y = ms.FusedMatMul<transA=1, transBatchB=1, alpha=0.5>(x, w)", {"w": f(5, 2, 3)}),
    (
        "y = ms.FusedMatMul<transBatchA=1, transB=1>(x, w) y1 = ms.FusedMatMul<transB=1>(x, v)",
        {"w": f(5, 3, 8), "v": f(8)},
    ),
    (
        'm = Flatten<axis=2>(x) y = ms.FusedGemm<alpha=2.0, activation="LeakyRelu", activation_alpha=0.3>(m, w, b)',
        {"w": W, "b": B},
    ),
    (
        """y = ms.FusedConv<activation="Clip", activation_params=[-0.5, 1.0], pads=[1, 1]>(x, w, b, x)
           y1 = ms.FusedConv<activation="HardSigmoid", activation_params=[0.3, 0.4], strides=[2]>(x, w)
           y2 = ms.FusedConv<activation="Relu">(x, w, b)""",
        {"w": f(5, 5, 3), "b": f(5)},
    ),
    (
        "y = ms.DynamicQuantizeMatMul(x, q, s, z, b) y1 = ms.DynamicQuantizeMatMul(x, q, s)",
        QUANTIZED,
    ),
    (
        "q0, s0, z0 = DynamicQuantizeLinear(x) y = ms.MatMulIntegerToFloat(q0, q, s0, s, z0, z, b)",
        QUANTIZED,
    ),
    *(
        (
            'y, y1, y2 = ms.DynamicQuantizeLSTM<hidden_size=3, direction="bidirectional">(x, w, r, b, , , , , s, z, s, z)',
            LSTM | {"s": scales(*shape), "z": np.zeros(shape, "i1")},
        )
        for shape in [(2,), (2, 12)]
    ),
]


@pytest.mark.parametrize(("body", "weights"), LAYERS, ids=[name(b) for b, _ in LAYERS])
@pytest.mark.parametrize("shape", ["2, 5, 8", "n, t, 8"])
def test_layers(body, weights, shape, tmp_path):
    agree(in_domain(body, f"float[{shape}] x", **weights), tmp_path, [f(2, 5, 8)])


def test_packed_attention_is_that_of_its_parts(tmp_path):
    """onnxruntime has no kernel for packed operands on the CPU."""
    x = f(2, 5, 2, 3, 4)
    apart = in_domain(
        "y = ms.MultiHeadAttention<num_heads=2>(q, k, v)",
        ", ".join(f"float[2, 5, 8] {n}" for n in "qkv"),
    )
    parts = [x[:, :, :, i].reshape(2, 5, 8) for i in range(3)]
    body = "y = ms.MultiHeadAttention<num_heads=2>(x) y1 = ms.MultiHeadAttention<num_heads=2>(q, kv)"
    packed = in_domain(body, "float[2, 5, 2, 3, 4] x", q=parts[0], kv=x[:, :, :, 1:])
    for result in canter.compile(graph.convert(read(packed, tmp_path)))(x):
        np.testing.assert_allclose(result, oracle(apart, parts)[0], atol=1e-5)


def test_a_cache_with_room_gives_what_one_that_grows_does(tmp_path):
    x, k, v = f(2, 2, 8), f(2, 2, 7, 4), f(2, 2, 7, 4)
    call = "y, y1, y2 = ms.MultiHeadAttention<num_heads=2, unidirectional=1>(x, x, x, , , , k, v{})"
    expected = oracle(
        in_domain(call.format(""), "float[2, 2, 8] x", k=k[:, :, :3], v=v[:, :, :3]),
        [x],
    )
    roomy = in_domain(call.format(", n"), "float[2, 2, 8] x, int32[1] n", k=k, v=v)
    y, keys, _ = canter.compile(graph.convert(read(roomy, tmp_path)))(x, np.int32([3]))
    np.testing.assert_allclose(y, expected[0], atol=1e-5)
    np.testing.assert_array_equal(keys, np.concatenate([expected[1], k[:, :, 5:]], 2))


@pytest.mark.parametrize(
    "body",
    [
        "y, y1, y2 = ms.EmbedLayerNormalization(ids, mask, w, p, s, g, b, mask)",
        "y, y1 = ms.EmbedLayerNormalization<epsilon=0.1>(ids, , w, p, , g, b, , ids)",
        "y, y1 = ms.QEmbedLayerNormalization(ids, mask, q, q, q, v, v, mask, k, k, k, k, k, z, z, z, z, z)",
    ],
)
def test_embeddings(body, tmp_path):
    tables = {"w": f(9, 8), "p": f(9, 8), "s": f(2, 8), "g": f(8), "b": f(8)}
    tables |= {"q": codes(9, 8), "v": codes(8), "k": np.float32(0.1), "z": np.uint8(20)}
    model = in_domain(body, "int32[n, t] ids, int32[n, t] mask", **tables)
    agree(
        model,
        tmp_path,
        [
            RNG.integers(9, size=(2, 5), dtype="i4"),
            np.int32([[1] * 5, [1, 1, 0, 0, 0]]),
        ],
    )


# On x of [2, 4, 5, 4].
ROUNDED = [
    "y = ms.QLinearAdd(x, s, z, v, t, z, t, o) y1 = ms.QLinearMul(x, s, z, v, t, z, s, o)",
    "y = ms.QLinearSigmoid(x, t, z, u, o) y1 = ms.QLinearLeakyRelu<alpha=0.3>(x, t, z, s, o)",
    "y = ms.QLinearGlobalAveragePool(x, s, z, u, o) y1 = ms.QLinearGlobalAveragePool<channels_last=1>(x, s, z, u, o)",
    """y = ms.QLinearAveragePool<kernel_shape=[3, 2], pads=[1, 0, 1, 1], count_include_pad=1>(x, s, z, u, o)
       y1 = ms.QLinearAveragePool<kernel_shape=[2, 2], strides=[2, 2], channels_last=1>(x, s, z, u, o)""",
    "y = ms.QLinearSoftmax<opset=13, axis=1>(x, t, z, u, o) y1 = ms.QLinearSoftmax<opset=11, axis=2>(x, t, z, u, o)",
    "y = ms.QLinearConcat<axis=1>(s, o, x, t, z, x, s, o) y1 = ms.QLinearWhere(c, x, s, z, v, t, z, t, o)",
    "y = ms.NhwcMaxPool<kernel_shape=[2, 2]>(x) y1 = ms.QLinearConv<channels_last=1>(x, s, z, k, s, z, t, o, b)",
    "m = Flatten<axis=3>(x) y = ms.QGemm<transB=1, alpha=0.5>(m, s, z, w, r, n, b, s, o) y1 = ms.QGemm(m, s, z, w, s, z)",
    "d = ms.DequantizeLinear(x, s, z) y = ms.QuantizeLinear(d, t, o)",
]


@pytest.mark.parametrize("body", ROUNDED, ids=name)
@pytest.mark.parametrize("of", ["u1", "i1"])
def test_quantized_layers(body, of, tmp_path):
    """A result that lies near the middle of two steps may round to either."""
    weights = {
        "s": np.float32(0.031),
        "t": np.float32(0.073),
        "u": np.float32(1 / 256),
        "r": scales(4),
    }
    weights |= {
        "z": np.array(9, of),
        "o": np.array(3, of),
        "n": codes(4, of=of),
        "c": f(5, 4) > 0,
    }
    weights |= {
        "v": codes(4, of=of),
        "w": codes(4, 4, of=of),
        "k": codes(4, 4, 2, 2, of=of),
        "b": codes(4, of="i4"),
    }
    model = in_domain(body, f"{np.dtype(of).name}[n, 4, 5, 4] x", **weights)
    x = codes(2, 4, 5, 4, of=of)
    results = canter.compile(graph.convert(read(model, tmp_path)))(x)
    for result, expected in zip(
        results if isinstance(results, tuple) else [results],
        oracle(model, [x]),
        strict=True,
    ):
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        difference = np.abs(result.astype("f8") - expected)
        assert difference.max() <= 1 and np.mean(difference > 1e-5) < 0.05


@pytest.mark.parametrize(
    ("attributes", "data", "blocks", "zeros"),
    [
        ("bits=4", codes(6, 24) * 5, (6, 3), None),
        ("bits=4", codes(6, 24) * 5, (6, 3), codes(6, 2) * 5),
        ("bits=2", codes(6, 8) * 5, (6, 2), codes(6, 1) * 5),
        ("bits=8", codes(6, 32) * 5, (6, 2), codes(6, 2)),
        ("gather_axis=0", codes(6, 40).astype(ml_dtypes.int4), (6, 3), None),
        (
            "gather_axis=1",
            codes(3, 40).astype(ml_dtypes.uint4),
            (3, 3),
            codes(3, 3).astype(ml_dtypes.uint4),
        ),
        (
            "gather_axis=1, quantize_axis=0",
            codes(32, 6).astype(ml_dtypes.uint4),
            (2, 6),
            None,
        ),
    ],
)
def test_gather_block_quantized(attributes, data, blocks, zeros, tmp_path):
    weights = {"d": data, "s": scales(*blocks)} | (
        {} if zeros is None else {"z": zeros}
    )
    body = f"y = ms.GatherBlockQuantized<block_size=16, {attributes}>(d, i, s{'' if zeros is None else ', z'})"
    agree(
        in_domain(body, "int64[n, 2] i", **weights),
        tmp_path,
        [ints(0, 5, -1, 2, -6, 3).reshape(3, 2)],
    )
