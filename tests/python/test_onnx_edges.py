"""Where ONNX differs from StableHLO and from Python, with onnxruntime as the oracle."""

import itertools
import subprocess

import numpy as np
import onnx
import pytest

import canter
import harness
from canter import graph
from onnx_models import agree, f, ints, model_of, oracle, read

X = f(3, 4)
WEIGHTS = {"u": f(1, 4), "q": f(1, 1, 1, 8), "r": f(1, 2, 2), "w": f(1, 2, 4)}
CACHE = "a = Constant<value_ints=[0]>() c = Unsqueeze(x, a)"
STEPS = "a = Constant<value_ints=[1]>() c = Unsqueeze(x, a)"


def compiled(model, folder, **options):
    return canter.compile(str(graph.convert(read(model, folder))), **options)


@pytest.mark.parametrize("engine", ["fast", "reference"])
@pytest.mark.parametrize(
    ("body", "shape", "least", "most"),
    [
        ("y = Gather(x, i)", (2,), -3, 2),
        ("y = Gather<axis=1>(x, i)", (), -4, 3),
        ("y = GatherElements(x, i)", (1, 4), -3, 2),
        ("y = GatherND(x, i)", (2, 1), -3, 2),
        ("y = GatherND<batch_dims=1>(x, i)", (3, 1), -4, 3),
        ("y = ScatterElements(x, i, u)", (1, 4), -3, 2),
        ('y = ScatterND<reduction="add">(x, i, u)', (1, 1), -3, 2),
        ("y = ReverseSequence(x, i)", (4,), 0, 3),
        (f"{CACHE} v = Unsqueeze(u, a) y = TensorScatter(c, v, i)", (1,), 0, 2),
        ("y = RotaryEmbedding(q, x, x, i)", (1, 1), 0, 2),
        (
            f"{STEPS} n = Cast<to=6>(i) y = RNN<hidden_size=2>(c, w, r, , n)",
            (1,),
            0,
            3,
        ),
    ],
)
def test_an_index_out_of_range_is_an_error(tmp_path, engine, body, shape, least, most):
    sizes = str(list(shape)) if shape else ""
    model = model_of(body, f"float[N, 4] x, int64{sizes} i", 24, **WEIGHTS)
    run = compiled(model, tmp_path, engine=engine)
    for index in least, most, least - 1, most + 1:
        i = np.zeros(shape, "i8")
        i.flat[-1] = index
        if least <= index <= most:
            np.testing.assert_allclose(run(X, i), oracle(model, [X, i])[0], atol=1e-5)
            continue
        with pytest.raises(Exception, match="ONNXRuntimeError"):
            oracle(model, [X, i])
        bound = least if index < least else most
        message = rf'node "y" .* {index} is out of range: the \w+ is {bound}'
        with pytest.raises(canter.Error, match=message):
            run(X, i)


def test_the_check_of_indices_is_plain_stablehlo_and_is_kept(tmp_path):
    read(model_of("y = Gather(x, i)", "float[3, 4] x, int32[2] i"), tmp_path)
    text = tmp_path / "m.mlir"
    harness.canter("import", tmp_path / "m.onnx", "-o", text)
    harness.canter("convert", text, "-o", tmp_path / "m.mlirbc", "--target", "minimum")
    harness.canter("convert", text, "-o", tmp_path / "m.hlo")
    harness.canter("opt", text, "-o", tmp_path / "small.mlir")
    good = np.int32([-1, 0])
    for name in "m.mlir", "m.mlirbc", "m.hlo", "small.mlir":
        run = canter.compile(tmp_path / name)
        np.testing.assert_array_equal(run(X, good), X[good])
        with pytest.raises(canter.Error, match="the index 3 is out of range"):
            run(X, np.int32([0, 3]))
    for name in "m.mlir", "small.mlir":
        (on_xla,) = harness.run_xla((tmp_path / name).read_text(), [X, good])
        np.testing.assert_array_equal(on_xla, X[good])


def test_only_the_indices_that_are_used_count(tmp_path):
    branches = """y = If<then_branch = t () => (float[4] a) { a = Gather(x, i) },
        else_branch = e () => (float[4] b) { b = Identity(zeros) }>(c)"""
    inputs = "float[3, 4] x, int64 i, bool c"
    model = model_of(branches, inputs, zeros=np.zeros(4, "f4"))
    agree(model, tmp_path, [X, np.array(7), np.array(False)])
    with pytest.raises(canter.Error, match="the index 7"):
        compiled(model, tmp_path)(X, 7, True)

    steps = """y = Loop<body = b (int64 t, bool c, float[4] s) => (bool d, float[4] n) {
        d = Identity(c) row = Gather(x, t) n = Add(s, row) }>(count, , zeros)"""
    model = model_of(steps, "float[3, 4] x, int64 count", zeros=np.zeros(4, "f4"))
    agree(model, tmp_path, [X, np.array(3)])
    with pytest.raises(canter.Error, match="the index 3"):
        compiled(model, tmp_path)(X, 4)

    model = model_of("y = Gather(x, i)", "float[3, 4] x, int64[N] i")
    agree(model, tmp_path, [X, ints()])


def test_constant_indices_are_checked_too(tmp_path):
    many = np.arange(100)
    with pytest.raises(canter.Error, match="the index 99 is out of range"):
        compiled(model_of("y = Gather(x, i)", "float[99] x", i=many), tmp_path)
    run = compiled(model_of("y = Gather(x, i)", "float[N] x", i=many), tmp_path)
    assert run(np.ones(100, "f4")).sum() == 100
    with pytest.raises(canter.Error, match="the index 99 is out of range"):
        run(np.ones(99, "f4"))


@pytest.mark.parametrize(
    ("op", "indices"),
    [("embedding", np.int32([3])), ("take", np.uint64([2**63])), ("take", ints(-4))],
)
def test_a_graph_checks_its_indices(op, indices):
    g = graph.ComputeGraph()
    g.output(g.op(op, g.constant("x", X), g.input("i", indices.dtype.name, (1,))))
    with pytest.raises(canter.Error, match="is out of range"):
        canter.compile(graph.convert(g))(indices)


@pytest.mark.parametrize(
    ("body", "other", "message"),
    [
        ("y = GatherElements(x, z)", np.zeros((1, 5), "i8"), "is 5, but that of the"),
        ("y = GatherND<batch_dims=1>(x, z)", np.zeros((4, 1), "i8"), "is 4, but that"),
        ("y, y1 = Split(x, z)", ints(1, 1), "add up to 2, but the size is 3"),
        (
            "y = Scan<num_scan_inputs=2, body = b (float[4] p, float[4] q) => (float[4] s) { s = Add(p, q) }>(z, x)",
            f(5, 4),
            "the lengths 5 and 3",
        ),
    ],
)
def test_sizes_that_do_not_fit_are_errors(tmp_path, body, other, message):
    model = model_of(body, "float[N, M] x", z=other)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        oracle(model, [X])
    with pytest.raises(canter.Error, match=message):
        compiled(model, tmp_path)(X)


@pytest.mark.parametrize("scales", [(1, 0.6), (0.8, 1.6), (0.3, 0.5), (2.5, 0.75)])
def test_nearest_resize_of_opset_10(tmp_path, scales):
    model = model_of("y = Resize(x, s)", "float[N, M] x", 10, s=np.float32(scales))
    agree(model, tmp_path, [f(4, 4)], [f(7, 11)])


@pytest.mark.parametrize("size", ["4", "N"])
def test_slices_from_and_to_anywhere(tmp_path, size):
    places = [-(2**63), -(2**31), -100, -5, -4, -1, 0, 3, 4, 100]
    x = f(4)
    for start, end, step in itertools.product(places, places, [-3, -1, 2]):
        bounds = {"a": ints(start), "b": ints(end), "d": ints(0), "s": ints(step)}
        model = model_of("y = Slice(x, a, b, d, s)", f"float[{size}] x", **bounds)
        result = compiled(model, tmp_path)(x)
        assert result.tolist() == oracle(model, [x])[0].tolist(), (start, end, step)


def test_slices_whose_bounds_are_inputs(tmp_path):
    inputs = "float[N] x, int64[1] a, int64[1] b, int64[1] s"
    model = model_of("y = Slice(x, a, b, d, s)", inputs, d=ints(0))
    bounds = itertools.product([-100, 2, 100], [-100, 1], [-2, 1])
    calls = [[f(n), *map(ints, three)] for three in bounds for n in (0, 4)]
    agree(model, tmp_path, *calls)


def test_squeeze_without_axes_never_keeps_a_size_of_one(tmp_path):
    model = model_of("y = Squeeze(x)", "float[N, 1, 4] x")
    agree(model, tmp_path, [f(3, 1, 4)])
    with pytest.raises(canter.Error, match=r"would drop dimension 0 .* fix that size"):
        compiled(model, tmp_path)(f(1, 1, 4))
    fixed = graph.convert(graph.read_onnx(tmp_path / "m.onnx", {"N": 1}))
    assert canter.compile(fixed)(f(1, 1, 4)).shape == (4,)


@pytest.mark.parametrize("size", ["1", "M"])
@pytest.mark.parametrize("mask", [f(2, 1), np.ones((2, 1), bool)], ids=["f32", "i1"])
def test_a_mask_of_one_key_broadcasts_in_opset_23(tmp_path, size, mask):
    """From opset 24 on it is padded. onnxruntime takes only whole masks."""
    q, k = f(1, 1, 2, 4), f(1, 1, 3, 4)
    kind = "bool" if mask.dtype == bool else "float"

    def model(opset, keys):
        return model_of(
            "y = Attention(q, k, k, m)", f"{kind}[2, {keys}] m", opset, q=q, k=k
        )

    (expected,) = oracle(model(23, 3), [np.repeat(mask, 3, 1)])
    result = compiled(model(23, size), tmp_path)(mask)
    np.testing.assert_allclose(result, expected, atol=1e-5)
    padded = compiled(model(24, size), tmp_path)(mask)
    np.testing.assert_allclose(padded, np.repeat(k[:, :, :1], 2, 2), atol=1e-5)
    for opset, keys in (23, 2), (24, 4):
        with pytest.raises(canter.Error):
            compiled(model(opset, "M"), tmp_path)(np.repeat(mask, keys, 1))


@pytest.mark.filterwarnings("error")
def test_a_newer_opset_gets_a_warning(tmp_path):
    known = onnx.defs.onnx_opset_version()
    read(model_of("y = Neg(x)", "float[2] x", known), tmp_path)
    message = f"opset {known + 1} of onnx, and Canter knows those up to {known}"
    with pytest.warns(UserWarning, match=message):
        read(model_of("y = Neg(x)", "float[2] x", known + 1), tmp_path)
    command = [harness.CANTER, "import", tmp_path / "m.onnx", "-o", "-"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "stablehlo.negate" in done.stdout
    (line,) = done.stderr.splitlines()
    assert line.startswith("canter: warning: ")
    assert message in line


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_inputs_must_agree_on_a_named_size(tmp_path, engine):
    model = model_of("y = Add(a, b)", "float[N, 4] a, float[N, 4] b")
    run = compiled(model, tmp_path, engine=engine)
    np.testing.assert_array_equal(run(X, X), X + X)
    message = 'size "N": dimension 0 of "a" is 3, but dimension 0 of "b" is 1'
    with pytest.raises(canter.Error, match=message):
        run(X, X[:1])

    g = graph.ComputeGraph()
    g.output(g.input("square", "f32", ("n", "n")))
    with pytest.raises(canter.Error, match='disagree on the size "n"'):
        canter.compile(graph.convert(g), engine=engine)(X)


def test_a_question_mark_names_no_size(tmp_path):
    model = model_of("y = Neg(x)", "float[N, M] x")
    for size in model.graph.input[0].type.tensor_type.shape.dim:
        size.dim_param = "?"
    agree(model, tmp_path, [X])
