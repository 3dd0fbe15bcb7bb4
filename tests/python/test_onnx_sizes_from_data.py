"""ONNX models in which data decides a size, with onnxruntime as the oracle."""

import numpy as np
import pytest

import canter
import harness
from canter import graph
from onnx_models import RNG, agree, f, ints, model_of, oracle, read

ZERO, ONE = np.float32(0), np.int64(1)
MATRICES = [
    ("m = Relu(x) y = NonZero(m) t = Transpose(y) y1 = GatherND(x, t)", {}),
    ("m = Greater(x, k) y = NonZero(m)", {"k": np.float32(99)}),
    ("y = NonZero(k) y1 = Gather<axis=1>(x, y)", {"k": ints(0, 5, 0, 2)}),
    (
        "r = ReduceSum<keepdims=0>(x, a) m = Less(r, k) y = Compress<axis=0>(x, m) y1 = Compress(x, m) "
        "y2 = Compress<axis=-1>(x, m)",
        {"a": ints(1), "k": ZERO},
    ),
    ("r = Round(x) y, y1, y2, y3 = Unique(r)", {}),
    ("r = Round(x) y, y1, y2, y3 = Unique<sorted=0>(r)", {}),
    ("r = Sign(x) y, y1, y2, y3 = Unique<axis=0>(r)", {}),
    ("r = Sign(x) y, y1, y2, y3 = Unique<axis=-1, sorted=0>(r)", {}),
    (
        "a = Abs(x) m = ReduceMax<keepdims=0>(a) y = Range(k, m, d) n = Size(y) s = Unsqueeze(n, z) "
        "e = Concat<axis=0>(s, o) y1 = Tile(x, e) y2, y3 = TopK(y, s)",
        {"k": ZERO, "d": np.float32(0.4), "z": ints(0), "o": ints(1)},
    ),
    (
        'a = Abs(x) m = ReduceMax<axes=[0, 1], keepdims=0>(a) s = Mul(m, k) y = Resize<mode="linear">(x, , s)',
        {"k": np.float32([1, 0.75])},
    ),
    # A loop whose state grows, and one that collects until a condition fails.
    (
        """y = Loop<body = step (int64 i, bool go, float[?, 4] a) => (bool on, float[?, 4] b) {
            t = Tanh(a) m = ReduceMean<axes=[0]>(t) b = Concat<axis=0>(a, m) on = Identity(go) }>(n, , x)""",
        {"n": np.int64(3)},
    ),
    (
        """y, y1 = Loop<body = step (int64 i, bool go, float[?] a) => (bool on, float[?] b, int64 n) {
            m = ReduceMin(a) c = Greater(a, m) b = Compress(a, c) n = Size(b) on = Greater(n, o) }>( , t, v)
           y2 = Neg(x)""",
        {"t": True, "v": f(6), "o": ONE},
    ),
    (
        """y, y1 = Loop<body = step (int64 i, bool go, float[?, 4] a) => (bool on, float[?, 4] b, float[?] c) {
            b = Add(a, d) c = Reshape(b, s) m = ReduceMin<keepdims=0>(b) on = Less(m, k) }>(n, t, x)""",
        {
            "t": True,
            "n": np.int64(2**63 - 1),
            "d": np.float32(2**-6),
            "k": ONE.astype("f4"),
            "s": ints(-1),
        },
    ),
    # A branch that does not suit the shapes is not taken.
    (
        """m = Greater(x, k) w = NonZero(m) n = Size(w) c = Greater(n, o) y = If<
            then_branch = a () => (int64[?] p) { p = Gather<axis=1>(w, i) },
            else_branch = b () => (int64[?] q) { q = Reshape(w, s) }>(c)""",
        {"k": np.float32(1.7), "o": np.int64(2), "i": ONE, "s": ints(-1)},
    ),
    # Sequences of a known length, of a symbolic one, and through control flow.
    (
        """s = SplitToSequence<axis=1>(x, k) t = SequenceInsert(s, x, o) u = SequenceErase(t) y = SequenceAt(u, m)
           y1 = ConcatFromSequence<axis=1>(u) y2 = SequenceLength(t)""",
        {"k": ints(1, 3), "o": ONE, "m": np.int32(-2)},
    ),
    (
        """s = SplitToSequence<keepdims=0>(x) y = SequenceAt(s, m) t = SequenceErase(s, o)
           u = SequenceInsert(t, v, m) y1 = ConcatFromSequence<axis=1, new_axis=1>(u) y2 = ConcatFromSequence<axis=0>(u)""",
        {"o": ONE, "m": np.int64(-1), "v": f(4)},
    ),
    (
        """r = Transpose(x) s = SplitToSequence<axis=1>(r, k) y = SequenceAt(s, m) t = SequenceInsert(s, r, o)
           y1 = ConcatFromSequence<axis=-1>(t) y2 = SequenceLength(s)""",
        {"k": np.int64(2), "o": ONE, "m": np.int64(-1)},
    ),
    (
        """r = ReduceMax<axes=[0], keepdims=0>(x) i = ArgMax<keepdims=0>(r) a = Neg(x) b = Concat<axis=0>(x, a)
           s = SequenceConstruct(x, a, b, a) y = SequenceAt(s, i) t = SequenceConstruct(x, a, a, x) y1 = SequenceAt(t, i)""",
        {},
    ),
    (
        """e = SequenceEmpty() d = Shape<end=1>(x) n = Squeeze(d)
           s = Loop<body = step (int64 i, bool go, seq(float[?, 4]) a) => (bool on, seq(float[?, 4]) b) {
             j = Add(i, o) u = Unsqueeze(j, z) r = Slice(x, z, u) b = SequenceInsert(a, r) on = Identity(go) }>(n, , e)
           y = ConcatFromSequence<axis=0>(s) y1 = SequenceAt(s, o)""",
        {"o": ONE, "z": ints(0)},
    ),
    (
        """e = SequenceEmpty() m = ReduceMean<keepdims=0>(x) c = Less(m, k) s = If<
            then_branch = a () => (seq(float[?, 4]) p) { p = Identity(e) },
            else_branch = b () => (seq(float[?, 4]) q) { n = Neg(x) q = SequenceConstruct(n, x) }>(c)
           t = SequenceInsert(s, x) y = ConcatFromSequence<axis=1>(t)""",
        {"k": ZERO},
    ),
    (
        """s = SplitToSequence(x) t, u = SequenceMap<body = g (float[1, 4] a, float[4] b) => (float[1, 4] p, float[] q) {
            p = Mul(a, b) q = ReduceMax<keepdims=0>(p) }>(s, v)
           y = ConcatFromSequence<axis=0>(t) y1 = ConcatFromSequence<axis=0, new_axis=1>(u)""",
        {"v": f(4)},
    ),
]


@pytest.mark.parametrize(
    ("body", "weights"), MATRICES, ids=[" ".join(b.split())[:60] for b, _ in MATRICES]
)
def test_matrices_of_symbolic_height(body, weights, tmp_path):
    model = model_of(body, "float[n, 4] x", **weights)
    agree(model, tmp_path, [f(3, 4) / 2 + 0.3], [f(9, 4) - 0.5], [f(9, 4) + 1])


@pytest.mark.parametrize("centred", [0, 1])
@pytest.mark.parametrize("operands", ["most, overlap, least", "few, overlap", "most"])
def test_non_max_suppression(tmp_path, centred, operands):
    model = model_of(
        f"y = NonMaxSuppression<center_point_box={centred}>(boxes, scores, {operands})",
        "float[b, n, 4] boxes, float[b, 3, n] scores",
        most=ints(2**63 - 1),
        few=ints(4),
        overlap=np.float32([0.2]),
        least=np.float32([0.5]),
    )
    calls = [
        [abs(f(b, n, 4)), f(b, 3, n).round(1) + shift]
        for b, n, shift in [(1, 5, 0), (2, 70, 0), (1, 9, -9)]
    ]
    agree(model, tmp_path, *calls)


@pytest.mark.parametrize(
    ("opset", "attributes"),
    [
        (16, "sampling_ratio=0"),
        (
            16,
            'sampling_ratio=2, spatial_scale=0.5, coordinate_transformation_mode="output_half_pixel"',
        ),
        (16, 'mode="max"'),
        (10, "sampling_ratio=0"),
    ],
)
def test_roi_align(tmp_path, opset, attributes):
    model = model_of(
        f"y = RoiAlign<output_height=2, output_width=3, {attributes}>(x, rois, images)",
        "float[2, 5, h, w] x, float[n, 4] rois, int64[n] images",
        opset,
    )

    def call(count):
        corners = np.sort(RNG.uniform(-3, 14, (count, 2, 2)), axis=1).astype("f4")
        return [f(2, 5, 9, 11), corners.reshape(count, 4), RNG.integers(2, size=count)]

    agree(model, tmp_path, call(7), call(0))


def test_static_inputs_give_results_of_any_size(tmp_path):
    model = model_of("y = NonZero(x)", "int64[6] x")
    run = canter.compile(graph.convert(read(model, tmp_path)))
    for x in ints(0, 1, 0, 2, 0, 0), ints(3, 0, 0, 0, 0, 4), ints(0, 0, 0, 0, 0, 0):
        np.testing.assert_array_equal(run(x), oracle(model, [x])[0], strict=True)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("s = SplitToSequence(x) y = SequenceAt(s, k)", "position 7 is out of range"),
        (
            "s = SequenceConstruct(x) y = SequenceErase(s, k)",
            "position 7 is out of range",
        ),
        (
            "s = SequenceConstruct(x) n = SequenceLength(s) y = SequenceAt(s, n)",
            "position 1 is out of range",
        ),
        ("y = SplitToSequence(x)", "a sequence whose length is not constant"),
        ("s = SequenceConstruct(x) y = Relu(s)", "must be a tensor, not a sequence"),
        ("y = SequenceLength(x)", "expected a sequence"),
        ("s = SequenceConstruct(x, k) y = SequenceLength(s)", "cannot hold"),
        (
            "s = SplitToSequence(x) t = SequenceInsert(s, x) y = ConcatFromSequence<axis=1>(t)",
            "size of a member",
        ),
    ],
)
def test_a_misused_sequence_is_named(tmp_path, body, message):
    model = model_of(body, "float[n, 4] x", k=np.int64(7))
    with pytest.raises(canter.Error, match=message):
        canter.compile(graph.convert(read(model, tmp_path)))(f(3, 4))


def test_the_commands_take_a_model(tmp_path):
    model, x = (
        model_of(
            "p = MatMul(x, w) r = Relu(p) y = NonZero(r)", "float[n, 4] x", w=f(4, 8)
        ),
        f(3, 4),
    )
    read(model, tmp_path)
    path = tmp_path / "m.onnx"
    np.savez(tmp_path / "inputs.npz", x=x)
    for engine in harness.ENGINES:
        harness.canter(
            "run",
            path,
            "--input",
            tmp_path / "inputs.npz",
            "--output",
            tmp_path,
            engine=engine,
        )
        np.testing.assert_array_equal(
            np.load(tmp_path / "output_0.npy"), oracle(model, [x])[0]
        )
    assert (
        "first run"
        in harness.canter("bench", path, "--size", "n=2", "--seconds", 0).stdout
    )
    assert (
        "in stages" in harness.canter("explain", path, "--size", "n=2", status=1).stderr
    )
    path.write_bytes(path.read_bytes()[:40])
    assert "cut short or damaged" in harness.canter("run", path, status=1).stderr
