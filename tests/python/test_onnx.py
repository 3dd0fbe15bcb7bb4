"""The ONNX reader and `canter import`, with onnxruntime as the oracle."""

import random

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper

import canter
import harness
from canter import graph
from onnx_models import RNG, agree, f, ints, model_of, oracle, read

W, C = f(6, 2, 3, 3), f(4)
# Each takes an image whose batch, height and width are symbolic.
IMAGES = [
    (7, "y = Slice<starts=[1, -4], ends=[1000, -1], axes=[2, 3]>(x)", {}),
    (7, "y = Pad<pads=[0, 0, 1, 2, 0, 0, 3, 0], value=2.0>(x)", {}),
    (7, "y = Clip<min=-0.5>(x)", {}),
    (7, 'y = Upsample<scales=[1.0, 1.0, 2.0, 1.5], mode="linear">(x)', {}),
    (7, "y, y1 = TopK<k=2, axis=2>(x)", {}),
    (7, "y, y1 = Split<split=[1, 3], axis=1>(x)", {}),
    (7, "y = Softmax(x) y1 = LogSoftmax<axis=2>(x) y2 = Hardmax<axis=-2>(x)", {}),
    (
        7,
        "u = Unsqueeze<axes=[0, 3]>(x) s = Squeeze<axes=[3]>(u) y = ReduceSum<axes=[1, 3], keepdims=0>(s)",
        {},
    ),
    (
        7,
        "y = BatchNormalization<spatial=1>(x, c, c, c, v) y1 = Dropout<ratio=0.3>(x)",
        {"c": C, "v": C * C},
    ),
    (9, "y = Upsample(x, s)", {"s": np.float32([1, 1, 2.5, 3])}),
    (
        10,
        'y = Resize(x, s) y1 = Resize<mode="linear">(x, s)',
        {"s": np.float32([1, 1, 2, 1.5])},
    ),
    (
        13,
        'y = Resize<mode="cubic">(x, , s) y1 = Resize(x, , s)',
        {"s": np.float32([1, 1, 0.75, 2])},
    ),
    (
        18,
        'y = Resize<mode="linear", antialias=1, axes=[2, 3]>(x, , , s)',
        {"s": ints(3, 4)},
    ),
    (
        17,
        's = Shape(x) a = Cast<to=1>(s) b = Mul(a, k) c = Floor(b) d = Cast<to=7>(c) y = Resize<mode="linear">(x, , , d)',
        {"k": np.float32([1, 1, 1.5, 0.5])},
    ),
    (17, 'y = Conv<group=2, strides=[2, 3], auto_pad="SAME_LOWER">(x, w)', {"w": W}),
    (
        17,
        "y = ConvTranspose<group=2, strides=[2, 3], pads=[1, 0, 0, 2], dilations=[1, 2]>(x, w)",
        {"w": W[:4]},
    ),
    (
        17,
        'y = ConvTranspose<strides=[2, 2], auto_pad="SAME_UPPER">(x, w)',
        {"w": W[:4]},
    ),
    (
        17,
        "y, y1 = MaxPool<kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1, pads=[1, 0, 1, 0]>(x)",
        {},
    ),
    (
        19,
        "y = AveragePool<kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1, count_include_pad=1, pads=[1, 1, 1, 1]>(x)",
        {},
    ),
    (
        17,
        'y = AveragePool<kernel_shape=[2, 3], strides=[2, 2], auto_pad="SAME_UPPER">(x)',
        {},
    ),
    (
        17,
        "y = GlobalAveragePool(x) y1 = LRN<size=3>(x) y2 = InstanceNormalization(x, c, c)",
        {"c": C},
    ),
    (21, "y = GroupNormalization<num_groups=2>(x, c, c)", {"c": C}),
    (
        19,
        'y = Pad<mode="reflect">(x, p) y1 = Pad<mode="edge">(x, p) y2 = Pad<mode="wrap">(x, p)',
        {"p": ints(0, 0, 2, 1, 0, 0, 0, 3)},
    ),
    (
        17,
        "y = Slice(x, a, b, d, s)",
        {
            "a": ints(-1, 1),
            "b": ints(-(2**63), 2**63 - 1),
            "d": ints(2, -1),
            "s": ints(-2, 3),
        },
    ),
    (
        17,
        "y = Reshape(x, s) y1 = Flatten<axis=3>(x) y2 = Tile(x, r)",
        {"s": ints(0, 2, -1), "r": ints(2, 1, 1, 3)},
    ),
    (17, "y = DepthToSpace<blocksize=2>(x) y1 = SpaceToDepth<blocksize=2>(y)", {}),
    (18, "y, y1 = Split<num_outputs=2, axis=3>(x)", {}),
    (
        17,
        "y = CumSum<reverse=1, exclusive=1>(x, a) y1 = Trilu(x) y2 = ArgMin<axis=2>(x)",
        {"a": np.int64(3)},
    ),
    (
        17,
        "i = ArgMax<axis=3>(x) y = GatherElements<axis=3>(x, i) n = Neg(y) y1 = ScatterElements<axis=3>(x, i, n)",
        {},
    ),
    (
        17,
        "y = GatherND(x, i) n = Neg(y) y1 = ScatterND(x, i, n) y2 = Gather<axis=3>(x, i)",
        {"i": np.int64([[0, -1], [0, 1]])},
    ),
    (17, 'y = Einsum<equation="bchw,bdhv->bwv">(x, x)', {}),
    (
        17,
        "g = Slice(x, a, b, d) t = Transpose<perm=[0, 2, 3, 1]>(g) y = GridSample(x, t)",
        {"a": ints(0), "b": ints(2), "d": ints(1)},
    ),
    (
        17,
        "s = Shape(x) m = Equal(s, k) w = Where(m, s, k) e = Abs(w) y = Expand(c, e) n = Size(x) y1 = Range(z, n, d)",
        {"k": ints(-1, 4, 1, 2), "c": C[:2], "z": np.int64(1), "d": np.int64(7)},
    ),
]


@pytest.mark.parametrize(
    ("opset", "body", "weights"), IMAGES, ids=[f"{o} {b[:32]}" for o, b, _ in IMAGES]
)
def test_images_of_symbolic_size(opset, body, weights, tmp_path):
    model = model_of(body, "float[n, 4, h, w] x", opset, **weights)
    agree(model, tmp_path, [f(1, 4, 5, 8)], [f(2, 4, 6, 7)])


V, ANGLES = f(32), f(9, 4)
RECURRENT = {"w": f(2, 12, 32) / 4, "r": f(2, 12, 3), "b": f(2, 24)}
SEQUENCES = [
    (
        'y, y1, y2 = LSTM<hidden_size=3, direction="bidirectional">(x, w, r, b)',
        RECURRENT,
    ),
    (
        'y, y1 = GRU<hidden_size=4, direction="reverse", linear_before_reset=1, clip=1.5>(x, w, r, b, n)',
        {
            "w": f(1, 12, 32) / 4,
            "r": f(1, 12, 4),
            "b": f(1, 24),
            "n": np.int32([1, 2, 1]),
        },
    ),
    (
        """y = LSTM<hidden_size=3, direction="bidirectional", activation_alpha=[0.3, 0.5, 0.9, 0.2, 0.7],
            activation_beta=[0.4, 0.1, 1.5], activations=["HardSigmoid", "Affine", "ScaledTanh", "Softsign", "LeakyRelu", "Elu"]>(x, w, r, b)""",
        RECURRENT,
    ),
    ("y = Attention<q_num_heads=4, kv_num_heads=4, is_causal=1>(x, x, x)", {}),
    (
        "q, s, z = DynamicQuantizeLinear(x) y = MatMulInteger(q, w, z, o)",
        {"w": RNG.integers(0, 99, (32, 5), "u1"), "o": np.uint8([1, 2, 3, 4, 5])},
    ),
    (
        "y = com.microsoft.Gelu(x) y1 = com.microsoft.BiasGelu(x, v) y2 = com.microsoft.FastGelu(x, v)",
        {"v": V},
    ),
    (
        "y = com.microsoft.QuickGelu(x) y1 = com.microsoft.FusedMatMul<transB=1, alpha=0.5>(x, x)",
        {},
    ),
    (
        "y, , , y1 = com.microsoft.SkipLayerNormalization<epsilon=0.1>(x, x, v, v, v)",
        {"v": V},
    ),
    (
        "y, , , y1 = com.microsoft.SkipSimplifiedLayerNormalization<epsilon=0.1>(x, x, v) y2 = SimplifiedLayerNormalization(x, v)",
        {"v": V},
    ),
    (
        "y = com.microsoft.RotaryEmbedding<interleaved=1>(x, p, c, s)",
        {"p": ints(2), "c": np.cos(ANGLES), "s": np.sin(ANGLES)},
    ),
    (
        "y = com.microsoft.MatMulNBits<K=32, N=5, bits=4, block_size=16>(x, w, s, z)",
        {
            "w": RNG.integers(0, 255, (5, 2, 8), "u1"),
            "s": f(10) / 9,
            "z": RNG.integers(0, 255, 5, "u1"),
        },
    ),
    (
        """s = Shape<end=1>(x) n = Squeeze(s) y, y1 = Loop<body = step (int64 i, bool go, float[32] a) => (bool on, float[32] b, float[3, 32] c) {
            on = Identity(go) r = Gather(x, i) c = Add(r, a) b = Tanh(a) }>(n, , v)""",
        {"v": V},
    ),
    (
        """y = Loop<body = step (int64 i, bool go, float[32] a) => (bool on, float[32] b) {
            b = Add(a, v) m = ReduceMax<keepdims=0>(b) on = Less(m, k) }>( , t, v)""",
        {"v": V, "k": np.float32(9), "t": True},
    ),
    (
        """m = ReduceMean<keepdims=0>(x) c = Less(m, k) y = If<
            then_branch = a () => (float[?, ?, ?] p) { p = Neg(x) },
            else_branch = b () => (float[?, ?, ?] q) { q = If<
                then_branch = c () => (float[?, ?, ?] r) { r = Add(x, k) },
                else_branch = d () => (float[?, ?, ?] s) { s = Mul(x, v) }>(c) }>(c)""",
        {"v": V, "k": np.float32(0)},
    ),
]


@pytest.mark.parametrize(
    ("body", "weights"), SEQUENCES, ids=[b[:40] for b, _ in SEQUENCES]
)
def test_sequences_of_symbolic_length(body, weights, tmp_path):
    model = model_of(body, "float[t, 3, 32] x", 23, **weights)
    agree(model, tmp_path, [f(2, 3, 32) + 0.5], [f(5, 3, 32) - 0.5])


def test_functions_of_the_model(tmp_path):
    functions = """
        <domain: "local", opset_import: ["": 17]>
        Leak <slope: float = 0.5> (a, top) => (b) { c = LeakyRelu<alpha: float = @slope>(a) b = Clip(c, , top) }
        <domain: "local", opset_import: ["": 17, "local": 1]>
        Twice <k> (a) => (b) { c = local.Leak<slope: float = @k>(a) b = local.Leak(c) }"""
    model = model_of(
        "y = local.Twice<k=3.0>(x) y1 = local.Leak(x, t)",
        "float[n] x",
        functions=functions,
        t=np.float32(0.1),
    )
    x = f(9)
    twice, capped = canter.compile(graph.convert(read(model, tmp_path)))(x)
    np.testing.assert_allclose(twice, np.where(x < 0, x * 1.5, x), rtol=1e-6)
    np.testing.assert_allclose(
        capped, np.where(x < 0, x / 2, x).clip(max=0.1), rtol=1e-6
    )
    model.functions[0].node[0].domain, model.functions[0].node[0].op_type = (
        "local",
        "Twice",
    )
    with pytest.raises(canter.Error, match="recursive"):
        read(model, tmp_path)


def test_broadcasting_before_opset_7(tmp_path):
    model = model_of("y = Add<broadcast=1, axis=1>(x, c)", "float[2, 4, 4] x", 6, c=C)
    x = f(2, 4, 4)
    np.testing.assert_array_equal(
        canter.compile(graph.convert(read(model, tmp_path)))(x), x + C[:, None]
    )


@pytest.mark.parametrize(
    "kind",
    [
        "FLOAT",
        "DOUBLE",
        "FLOAT16",
        "BFLOAT16",
        "BOOL",
        "INT8",
        "UINT16",
        "INT32",
        "INT64",
        "UINT32",
        "UINT64",
        "INT4",
        "COMPLEX64",
        "FLOAT8E5M2",
    ],
)
def test_listed_and_raw_tensors(kind, tmp_path):
    number = getattr(onnx.TensorProto, kind)
    values = np.array([1, 0, -2, 7, 3]).astype(helper.tensor_dtype_to_np_dtype(number))
    model = model_of("y = Concat<axis=0>(raw, listed)", "", raw=values)
    model.graph.initializer.append(helper.make_tensor("listed", number, [5], values))
    result = canter.compile(graph.convert(read(model, tmp_path)))()
    assert result.dtype == values.dtype
    assert result.tolist() == values.tolist() * 2


def layer():
    return model_of(
        "p = MatMul(x, w) y = Add(p, b)", "float[batch, 32] x", w=f(32, 4), b=C
    )


def save_with_external_data(folder, **entries):
    model = layer()
    onnx.save(
        model,
        folder / "m.onnx",
        save_as_external_data=True,
        location="m.data",
        size_threshold=0,
    )
    for entry in model.graph.initializer[0].external_data:
        entry.value = entries.get(entry.key, entry.value)
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


def test_import_command(tmp_path):
    path, x = save_with_external_data(tmp_path), f(3, 32)
    (expected,) = oracle(onnx.load(path), [x])
    text, archive = tmp_path / "m.mlir", tmp_path / "w.safetensors"
    harness.canter(
        "import", path, "-o", text, "--parameters-out", archive, "--external-above", 17
    )
    assert text.read_text().count("util.global private") == 1
    assert "tensor<?x32xf32>" in text.read_text()
    (result,) = harness.run_canter(
        tmp_path, text.read_text(), [x], "--parameters", archive
    )
    np.testing.assert_allclose(result, expected, atol=1e-5)

    fixed = harness.canter("import", path, "-o", "-", "--size", "batch=3").stdout
    np.testing.assert_allclose(harness.run_xla(fixed, [x])[0], expected, atol=1e-5)
    harness.canter("import", path, "-o", tmp_path / "m.mlirbc")
    np.testing.assert_allclose(
        canter.compile(tmp_path / "m.mlirbc")(x), expected, atol=1e-5
    )

    assert (
        '"size"'
        in harness.canter(
            "import", path, "-o", text, "--size", "size=3", status=1
        ).stderr
    )
    for flags in [
        ["--size", "batch"],
        ["--external-above", 1],
        ["--parameters-out", "w.zip"],
    ]:
        harness.canter("import", path, "-o", text, *flags, status=2)


def test_import_lists_every_failure_and_writes_nothing(tmp_path):
    read(
        model_of("a = Det(x) b = local.Odd(x) y = Add(a, ghost)", "float[2, 2] x"),
        tmp_path,
    )
    flags = ["-o", tmp_path / "m.mlir", "--parameters-out", tmp_path / "w.irpa"]
    lines = harness.canter(
        "import", tmp_path / "m.onnx", *flags, status=1
    ).stderr.splitlines()
    parts = [
        '"ghost"',
        '"a" (onnx.Det) with inputs (tensor<2x2xf32>)',
        '"b" (local.Odd)',
    ]
    assert all(part in line for part, line in zip(parts, lines, strict=True))
    assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]


def test_a_converter_for_an_operator_of_another_domain(tmp_path):
    registry = graph.ConverterRegistry()

    @registry.add("local.Scale")
    def scale(node, operands, context):
        name = context.next_temp_value()
        context.emit_operation(
            f"{name} = stablehlo.abs {operands[0]} : {context.value_type(operands[0])}"
        )
        return context.emit_op("mul", name, other=node.attributes["by"])

    body = """y = If<then_branch = a () => (float[?] p) { p = local.Scale<by=2.0>(x) },
                     else_branch = b () => (float[?] q) { q = local.Scale<by=3.0>(x) }>(c)"""
    run = canter.compile(
        graph.convert(
            read(model_of(body, "float[n] x, bool c"), tmp_path), registry=registry
        )
    )
    np.testing.assert_array_equal(run(C, True), abs(C) * 2)
    np.testing.assert_array_equal(run(C, False), abs(C) * 3)


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ({"location": "../outside.data"}, "outside the folder"),
        ({"location": "sub/../../outside.data"}, "outside the folder"),
        ({"location": "{tmp}/outside.data"}, "outside the folder"),
        ({"location": "link.data"}, "outside the folder"),
        ({"location": "absent.data"}, "absent.data"),
        ({"location": "."}, "not a regular file"),
        ({"offset": "100"}, "512 bytes from offset 100"),
        ({"offset": str(2**63 - 1)}, "do not lie in"),
        ({"offset": "-1"}, "no number of bytes"),
        ({"length": "8"}, "takes 512 bytes, but it has 8"),
    ],
)
def test_faulty_external_data(entries, reason, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (tmp_path / "outside.data").write_bytes(bytes(1024))
    (folder / "link.data").symlink_to(tmp_path / "outside.data")
    path = save_with_external_data(
        folder, **{k: v.format(tmp=tmp_path) for k, v in entries.items()}
    )
    with pytest.raises(canter.Error, match=f'initializer "w".*{reason}'):
        graph.read_onnx(path)


def test_a_model_and_its_data_that_are_links_into_one_store(tmp_path):
    """As the Hugging Face Hub's client lays them out."""
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir()
    snapshot.mkdir()
    save_with_external_data(blobs)
    for i, name in enumerate(["m.onnx", "m.data"]):
        (snapshot / name).symlink_to((blobs / name).rename(blobs / str(i)))
    assert [node.id for node in graph.read_onnx(snapshot / "m.onnx").nodes][:2] == [
        "w",
        "b",
    ]


@pytest.mark.filterwarnings("ignore:.*uses opset")
def test_damaged_files(tmp_path):
    path, rng = tmp_path / "m.onnx", random.Random(0)
    whole = layer().SerializeToString()
    for contents, reason in [
        (b"", "is empty"),
        (whole[:99], "offset 2"),
        (b"module {}", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(canter.Error, match=reason):
            graph.read_onnx(path)
    refused = 0
    for opset, body, weights in IMAGES * 20:
        contents = bytearray(
            model_of(body, "float[n, 4, 6, w] x", opset, **weights).SerializeToString()
        )
        contents[rng.randrange(len(contents))] = rng.choice(
            [0, 1, 2, 127, 255, rng.randrange(256)]
        )
        path.write_bytes(contents)
        try:
            graph.convert(graph.read_onnx(path))
        except canter.Error:
            refused += 1
    assert 0 < refused < 20 * len(IMAGES)
