"""Lengths that keep changing, for which one padded program serves a range. onnxruntime is the oracle."""

import numpy as np
import pytest

import canter
from canter import graph
from onnx_models import agree, f, ints, model_of, read

# Beside this product, padding costs so little that it is always chosen where it is correct.
BALLAST = "y3 = MatMul(row, heavy)"
HEAVY = {"heavy": f(512, 512) / 23}
ROW = f(1, 512)
LENGTH = "shape = Shape(x) n = Gather(shape, one) v = Unsqueeze(n, first)"
NUMBERS = {
    "one": np.int64(1),
    "zero": np.int64(0),
    "first": ints(0),
    "second": ints(1),
    "last": ints(-1),
}

# On x of [2, t, 4].
BODIES = [
    ("y = Softmax<axis=1>(x) y1 = ReduceMean<axes=[1]>(x) y2 = ArgMin<axis=1>(x)", {}),
    (
        "n = Neg(x) e = Exp(n) m = Neg(e) y = ReduceMax(m) y1 = ReduceProd<axes=[1]>(x) y2 = ReduceMin(e)",
        {},
    ),
    (
        "r = Reciprocal(x) t = Transpose<perm=[0, 2, 1]>(r) y = MatMul(t, x) y1 = MatMul(x, t)",
        {},
    ),
    ("y = Concat<axis=1>(x, c, x) y1 = Concat<axis=2>(x, x)", {"c": f(2, 3, 4)}),
    (
        "y = Reshape(x, a) y1 = Reshape(x, b)",
        {"a": ints(2, -1, 2, 2), "b": ints(2, 1, -1)},
    ),
    ("y = Reshape(x, a)", {"a": ints(-1, 4)}),
    (
        "y = Slice(x, last, far, second) y1 = Slice(x, second, last, second) y2 = Gather<axis=1>(x, last)",
        {"far": ints(2**63 - 1)},
    ),
    (
        "y = Slice(x, last, far, second, back) y1 = Slice(x, first, last, second, two)",
        {"far": ints(-(2**63)), "back": ints(-1), "two": ints(2)},
    ),
    (
        f"{LENGTH} p = Slice(table, first, v) y = Add(x, p) y1 = Gather(table, n) r = Range(zero, n, one) y2 = Gather(table, r)",
        {"table": f(40, 4)},
    ),
    (
        f"{LENGTH} p = Slice(table, first, v) y = Softmax<axis=0>(p)",
        {"table": f(12, 4)},
    ),
    (
        "y = Pad(x, p, k) y1 = Gather<axis=2>(x, i)",
        {"p": ints(0, 1, 0, 0, 2, 1), "k": np.float32(7), "i": ints(3, 0)},
    ),
    ('y = Pad<mode="edge">(x, p)', {"p": ints(0, 1, 0, 0, 2, 1)}),
    ("y = CumSum(x, one) y1 = CumSum<reverse=1>(x, one) y2 = Trilu(x)", {}),
    ("q, s, z = DynamicQuantizeLinear(x) y = DequantizeLinear(q, s, z)", {}),
    (
        "y = com.microsoft.Attention<num_heads=2, unidirectional=1>(x, w, b)",
        {"w": f(4, 12), "b": f(12)},
    ),
    (
        't = Transpose<perm=[1, 0, 2]>(x) y, y1 = GRU<hidden_size=2, direction="reverse">(t, w, r)',
        {"w": f(1, 6, 4), "r": f(1, 6, 2)},
    ),
    (
        f"""{LENGTH} c = Less(n, k) y = If<then_branch = a () => (float[?, ?, ?] p) {{ p = Neg(x) }},
            else_branch = b () => (float[?, ?, ?] q) {{ q = Concat<axis=1>(x, x) }}>(c)""",
        {"k": np.int64(12)},
    ),
    ("y, y1 = TopK<axis=1>(x, second) m = Relu(x) y2 = NonZero(m)", {}),
]


@pytest.mark.parametrize(
    ("body", "weights"), BODIES, ids=[b.removeprefix(LENGTH)[:50] for b, _ in BODIES]
)
def test_padding_reaches_no_result(body, weights, tmp_path):
    model = model_of(
        f"{body} {BALLAST}",
        "float[2, t, 4] x, float[1, 512] row",
        **NUMBERS,
        **HEAVY,
        **weights,
    )
    agree(
        model,
        tmp_path,
        *([abs(f(2, t, 4)) + 0.5, ROW] for t in [2, 3, 5, 8, 1, 9, 10, 14, 31, 4, 35]),
    )


def test_what_is_wrong_for_one_length_of_a_range_is_an_error_for_that_alone(tmp_path):
    inputs = "float[2, t, 4] x, int64[1] i, float[1, 512] row"
    body = f"{LENGTH} p = Slice(table, first, v) y = Add(x, p) y1 = Gather<axis=1>(x, i) {BALLAST}"
    table = f(12, 4)
    run = canter.compile(
        graph.convert(
            read(model_of(body, inputs, **NUMBERS, **HEAVY, table=table), tmp_path)
        )
    )
    for t in range(2, 13):
        x = f(2, t, 4)
        np.testing.assert_array_equal(run(x, ints(t - 1), ROW)[0], x + table[:t])
        with pytest.raises(
            canter.Error, match=f"index {t} is out of range: the greatest is {t - 1}"
        ):
            run(x, ints(t), ROW)
    with pytest.raises(canter.Error):
        run(f(2, 13, 4), ints(0), ROW)
