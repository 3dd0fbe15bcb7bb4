"""For each op: a call of its function, arguments, and the result by NumPy or SciPy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.signal
import scipy.special as special

from canter import chlo, hlo


class Case(NamedTuple):
    build: Callable
    arguments: list
    expected: object  # An array, or a tuple of them.


def f32(values):
    return np.array(values, np.float32)


def i32(values):
    return np.array(values, np.int32)


X = f32([[0.5, -1.5, 2.5], [3.25, -0.75, 1.0]])
Y = f32([[1.5, 2.0, -0.5], [-2.0, 0.25, 4.0]])
POSITIVE, UNIT = np.abs(X), X / 4
INTS, OTHER = i32([[5, -7, 12], [0, 33, -1]]), i32([[1, 2, 3], [4, 0, 7]])
EDGES = f32([np.inf, -np.inf, np.nan, 1])
Z = (X + 1j * Y).astype(np.complex64)
CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
SQUARE = f32([[4, 2], [2, 5]])
QUANTIZED = "!quant.uniform<i8:f32, 0.5:1>"
BITS = INTS.view(np.uint32)

UNARY = {
    "abs": (X, np.abs),
    "cbrt": (X, np.cbrt),
    "ceil": (X, np.ceil),
    "exp2": (X, np.exp2),
    "log2": (POSITIVE, np.log2),
    "cosine": (X, np.cos),
    "count_leading_zeros": (INTS, lambda _: i32([[29, 0, 28], [32, 26, 0]])),
    "exponential": (X, np.exp),
    "exponential_minus_one": (X, np.expm1),
    "floor": (X, np.floor),
    "imag": (Z, np.imag),
    "is_finite": (EDGES, np.isfinite),
    "log": (POSITIVE, np.log),
    "log_plus_one": (POSITIVE, np.log1p),
    "logistic": (X, special.expit),
    "negate": (X, np.negative),
    "not_": (INTS, np.invert),
    "popcnt": (INTS, lambda _: np.bitwise_count(BITS).astype(np.int32)),
    "real": (Z, np.real),
    "round_nearest_afz": (X, lambda _: f32([[1, -2, 3], [3, -1, 1]])),
    "round_nearest_even": (X, np.rint),
    "rsqrt": (POSITIVE, lambda x: 1 / np.sqrt(x)),
    "sign": (X, np.sign),
    "sine": (X, np.sin),
    "sqrt": (POSITIVE, np.sqrt),
    "tan": (X, np.tan),
    "tanh": (X, np.tanh),
    "optimization_barrier": (X, lambda x: x),
    "acos": (UNIT, np.arccos),
    "acosh": (POSITIVE + 1, np.arccosh),
    "asin": (UNIT, np.arcsin),
    "asinh": (X, np.arcsinh),
    "atan": (X, np.arctan),
    "atanh": (UNIT, np.arctanh),
    "bessel_i1e": (X, special.i1e),
    "conj": (Z, np.conj),
    "cosh": (X, np.cosh),
    "digamma": (POSITIVE, special.digamma),
    "erf": (X, special.erf),
    "erf_inv": (UNIT, special.erfinv),
    "erfc": (X, special.erfc),
    "is_inf": (EDGES, np.isinf),
    "is_neg_inf": (EDGES, np.isneginf),
    "is_pos_inf": (EDGES, np.isposinf),
    "lgamma": (POSITIVE, special.gammaln),
    "sinh": (X, np.sinh),
    "square": (X, np.square),
}
# Each of these has a twin in CHLO that broadcasts.
BINARY = {
    "add": (X, Y, np.add),
    "and_": (INTS, OTHER, np.bitwise_and),
    "atan2": (X, Y, np.arctan2),
    "complex": (X, Y, lambda x, y: (x + 1j * y).astype(np.complex64)),
    "divide": (X, Y, np.divide),
    "maximum": (X, Y, np.maximum),
    "minimum": (X, Y, np.minimum),
    "multiply": (X, Y, np.multiply),
    "or_": (INTS, OTHER, np.bitwise_or),
    "power": (POSITIVE, Y, np.power),
    "remainder": (X, Y, np.fmod),
    "shift_left": (INTS, OTHER, np.left_shift),
    "shift_right_arithmetic": (INTS, OTHER, np.right_shift),
    "shift_right_logical": (INTS, OTHER, lambda _, n: (BITS >> n).astype(np.int32)),
    "subtract": (X, Y, np.subtract),
    "xor": (INTS, OTHER, np.bitwise_xor),
    "next_after": (X, Y, np.nextafter),
    "polygamma": (f32(OTHER), POSITIVE, lambda n, x: f32(special.polygamma(i32(n), x))),
    "zeta": (POSITIVE + 1, np.abs(Y), special.zeta),
}

CASES = {name: Case(getattr(hlo, name), [x], f(x)) for name, (x, f) in UNARY.items()}
for name, (x, y, f) in BINARY.items():
    twin = "broadcast_" + name.rstrip("_")
    CASES[name] = Case(getattr(hlo, name), [x, y], f(x, y))
    CASES[twin] = Case(getattr(hlo, twin), [x, y[0]], f(x, y[0]))


def case(name, arguments, expected, build=None, **keywords):
    def call(*values):
        return getattr(hlo, name)(*values, **keywords)

    CASES[name] = Case(build or call, arguments, expected)


def doubling(shape):
    hlo.func("double")
    return hlo.return_(hlo.input("x", "f32", shape) * 2)


# Types and constants.
case("constant", [], f32([[1, 2], [3, 4]]), value=[[1, 2], [3, 4]], dtype="f32")
case("chlo.constant", [], i32([7, 7]), lambda: chlo.constant(7, shape=[2]))
case("constant_like", [X], np.full_like(X, 3), value=3)
case("chlo.tan", [X], np.tan(X), chlo.tan)
case("iota", [], i32([[0, 1, 2]] * 2), iota_dimension=1, dtype="i32", shape=(2, 3))
case("convert", [X], X.astype(np.int8), dtype=np.int8)
case("bitcast_convert", [X], X.view(np.uint16).reshape(2, 3, 2), dtype="ui16")
case(
    "reduce_precision",
    [X / 3],
    f32((X / 3).astype(np.float16)),
    exponent_bits=5,
    mantissa_bits=10,
)
case("uniform_quantize", [X], (np.rint(X * 2 + 1)).astype(np.int8), dtype=QUANTIZED)
case(
    "uniform_dequantize",
    [],
    f32([1, -2]),
    lambda: hlo.uniform_dequantize(hlo.constant([3, -3], QUANTIZED)),
)

# Other elementwise ops.
case("compare", [X, Y], X < Y, comparison_direction="LT")
case("broadcast_compare", [X, Y[0]], Y[0] <= X, comparison_direction="GE")
case("select", [X > 0, X, Y], np.where(X > 0, X, Y))
case("broadcast_select", [X[0] > 0, X, Y[1]], np.where(X[0] > 0, X, Y[1]))
case("fma", [X, Y, UNIT], X * Y + UNIT)
case("clamp", [X], np.clip(X, -1, 2), lambda x: hlo.clamp(-1, x, 2))
case("mulhi", [INTS << 20, OTHER << 20], i32((np.int64(INTS) * OTHER << 40) >> 32))
case(
    "_asin_acos_kernel",
    [Z],
    np.arcsin(Z).real,
    lambda z: hlo.atan2(hlo.real(z), hlo.real(hlo._asin_acos_kernel(z))),
)

# Shapes.
case("reshape", [X], X.reshape(3, 2), shape=(3, -1))
case("transpose", [CUBE], CUBE.transpose(1, 2, 0), permutation=(1, 2, 0))
case("broadcast", [X], np.stack([X] * 4), broadcast_sizes=[4])
case(
    "broadcast_in_dim",
    [X],
    np.stack([X] * 4, 1),
    broadcast_dimensions=[0, 2],
    shape=[2, 4, 3],
)
case("concatenate", [X, Y], np.hstack([X, Y]), dimension=1)
case("reverse", [X], X[:, ::-1], dimensions=[1])
case(
    "slice",
    [CUBE],
    CUBE[1:, :2, ::2],
    start_indices=[1, 0, 0],
    limit_indices=[2, 2, 4],
    strides=[1, 1, 2],
)
PADDED = np.pad(X, [(1, 0), (0, 2)], constant_values=9)
case(
    "pad",
    [X],
    PADDED,
    padding_value=9,
    edge_padding_low=[1, 0],
    edge_padding_high=[0, 2],
)
case(
    "dynamic_slice",
    [X, i32(1)],
    X[1:, 1:],
    lambda x, i: hlo.dynamic_slice(x, [i, 1], [1, 2]),
)
case(
    "dynamic_update_slice",
    [X, Y[:1], i32(1)],
    np.stack([X[0], Y[0]]),
    lambda x, y, i: hlo.dynamic_update_slice(x, y, i, 0),
)

# Shapes as operands.
case("dynamic_reshape", [X, i32([3, 2])], X.reshape(3, 2))
case("dynamic_iota", [i32([2, 3])], f32([[0, 1, 2]] * 2), iota_dimension=1, dtype="f32")
case("dynamic_broadcast_in_dim", [X[0], i32([2, 3])], np.stack([X[0]] * 2))
case("dynamic_pad", [X, f32(9), i32([1, 0]), i32([0, 2]), i32([0, 0])], PADDED)
case("real_dynamic_slice", [X, i32([0, 1]), i32([2, 3]), i32([1, 1])], X[:, 1:])
case("get_dimension_size", [X], i32(3), dimension=1)
case("set_dimension_size", [X, i32(2)], X[:, :2], dimension=1)

# Indexing.
ROWS = {"offset_dims": [1], "collapsed_slice_dims": [0], "start_index_map": [0]}
PICKS = i32([[1], [0], [1]])
case("gather", [X, PICKS], X[[1, 0, 1]], slice_sizes=[1, 3], **ROWS)
case("dynamic_gather", [X, PICKS], X[[1, 0, 1]], slice_sizes=[1, 3], **ROWS)
case("torch_index_select", [X, i32([2, 0])], X[:, [2, 0]], dim=1)
case(
    "scatter",
    [X, PICKS, CUBE[0, :, :3]],
    X + np.stack([CUBE[0, 1, :3], CUBE[0, 0, :3] + CUBE[0, 2, :3]]),
    update_window_dims=[1],
    inserted_window_dims=[0],
    scatter_dims_to_operand_dims=[0],
    update_computation=hlo.add,
)

# Regions over elements.
case("reduce", [CUBE, f32(0)], CUBE.sum((0, 2)), dimensions=[0, 2], body=hlo.add)
case(
    "reduce_window",
    [X, f32(-np.inf)],
    np.maximum(X, X[:, [1, 2, 2]]),
    window_dimensions=[1, 2],
    padding=[[0, 0], [0, 1]],
    body=hlo.maximum,
)
case(
    "select_and_scatter",
    [X, f32([[10], [20]]), f32(0)],
    f32([[0, 0, 10], [20, 0, 0]]),
    window_dimensions=[1, 3],
    select=lambda a, b: a >= b,
    scatter=hlo.add,
)
case("map", [X, Y], X * 2 - Y, computation=lambda a, b: a * 2 - b)
DOWN = np.argsort(-X, axis=0)
case(
    "sort",
    [X, INTS],
    tuple(np.take_along_axis(v, DOWN, 0) for v in (X, INTS)),
    dimension=0,
    comparator=lambda a, b, _i, _j: a > b,
)
case("top_k", [X], (f32([[2.5, 0.5], [3.25, 1]]), i32([[2, 0], [0, 2]])), k=2)
case(
    "scan",
    [X, np.zeros(2, np.float32)],
    (X.cumsum(1), X.sum(1)),
    dimension=1,
    body=lambda x, total: (x + total, x + total),
)

# Linear algebra.
case("dot", [X, Y.T], X @ Y.T)
case(
    "dot_general",
    [CUBE, X],
    np.einsum("bij,bi->bj", CUBE, X),
    lhs_batching_dimensions=[0],
    rhs_batching_dimensions=[0],
    lhs_contracting_dimensions=[1],
    rhs_contracting_dimensions=[1],
)
case("einsum", [X, CUBE], np.einsum("bi,bij->jb", X, CUBE), einsum_config="bi,bij->jb")
case("unary_einsum", [CUBE], CUBE.sum(1).T, einsum_config="abc->ca")
case(
    "ragged_dot",
    [X, CUBE, i32([1, 1])],
    np.stack([X[0] @ CUBE[0], X[1] @ CUBE[1]]),
    contracting_dims=([1], [1]),
    lhs_ragged_dimensions=[0],
    rhs_group_dimensions=[0],
)
IMAGE = CUBE[0]
CORRELATED = scipy.signal.correlate2d(np.pad(IMAGE, [(1, 0), (0, 0)]), SQUARE, "valid")
case(
    "convolution",
    [IMAGE[None, :, :, None], SQUARE[:, :, None, None]],
    CORRELATED[None, :, ::2, None],
    window_strides=[1, 2],
    padding=[(1, 0), (0, 0)],
    dimension_numbers="[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]",
)
case(
    "dynamic_conv",
    [IMAGE[None, None], SQUARE[None, None], i32([[1, 0], [0, 0]])],
    CORRELATED[None, None],
)
case("cholesky", [SQUARE], np.linalg.cholesky(SQUARE), lower=True)
case(
    "triangular_solve",
    [SQUARE, X],
    scipy.linalg.solve_triangular(SQUARE, X, lower=True),
)
case("fft", [X], np.fft.rfft(X), fft_type="RFFT")

MEAN, VARIANCE, SCALE, OFFSET = X.mean(0), X.var(0), Y[0], Y[1]
SPREAD = np.sqrt(VARIANCE + f32(0.5))
NORMAL = (X - MEAN) / SPREAD
NORM = {"epsilon": 0.5, "feature_index": 1}
case(
    "batch_norm_inference",
    [X, SCALE, OFFSET, MEAN, VARIANCE],
    NORMAL * SCALE + OFFSET,
    **NORM,
)
case(
    "batch_norm_training",
    [X, SCALE, OFFSET],
    (NORMAL * SCALE + OFFSET, MEAN, VARIANCE),
    **NORM,
)
case(
    "batch_norm_grad",
    [X, SCALE, MEAN, VARIANCE, Y],
    (
        SCALE / SPREAD * (Y - Y.mean(0) - NORMAL * (Y * NORMAL).mean(0)),
        (Y * NORMAL).sum(0),
        Y.sum(0),
    ),
    **NORM,
)

# A range of one number; and the first known answer of Random123 for Threefry 2x32.
case("rng", [], i32([[4, 4]]), lambda: hlo.rng(4, 5, [1, 2]))
case(
    "rng_bit_generator",
    [np.zeros(2, np.uint64)],
    (np.array([0, 1], np.uint64), np.array([0x6B200159, 0x99BA4EFE], np.uint32)),
    rng_algorithm="THREE_FRY",
    dtype="ui32",
    shape=[2],
)

# Control flow, tuples and calls.
case(
    "if_", [np.array(False), X, Y], Y, lambda p, x, y: hlo.if_(p, lambda: x, lambda: y)
)
case(
    "case",
    [i32(1), X],
    -X,
    lambda i, x: hlo.case(i, [lambda: x, lambda: -x, lambda: x * x]),
)
case(
    "while_",
    [X],
    (i32(3), X * 8),
    lambda x: hlo.while_([0, x], lambda i, _: i < 3, lambda i, v: (i + 1, v + v)),
)
case("tuple", [X, INTS], (X, INTS))
case(
    "get_tuple_element",
    [X, INTS],
    INTS,
    lambda x, n: hlo.get_tuple_element(hlo.tuple(x, n), 1),
)
case("call", [X], 2 * X, lambda x: hlo.call(doubling(X.shape), x))
case(
    "composite",
    [X],
    2 * X,
    lambda x: hlo.composite([x], "my.double", {"by": 2}, doubling(X.shape)),
)
case("return_", [X], X, lambda x: x)
case(
    "custom_call",
    [X],
    X,
    lambda x: hlo.custom_call([x], "Sharding", result_types=[x.type]),
)

# One process is its own group.
case("replica_id", [], np.array(0, np.uint32))
case("partition_id", [], np.array(0, np.uint32))
ALONE = {"replica_groups": [[0]]}
case("all_gather", [X], X, all_gather_dim=0, **ALONE)
case("all_reduce", [X], X, computation=hlo.add, **ALONE)
case(
    "all_to_all", [X], X, split_dimension=0, concat_dimension=1, split_count=1, **ALONE
)
case("collective_broadcast", [X], X, **ALONE)
case("collective_reduce", [X], X, computation=hlo.add, **ALONE)
case("collective_permute", [X], X, source_target_pairs=[[0, 0]])
case("cross_replica_sum", [X], X, **ALONE)
case("reduce_scatter", [X], X, scatter_dimension=1, computation=hlo.add, **ALONE)
for name in ("async_start", "async_done"):
    case(
        name,
        [X],
        X[:1],
        lambda x: hlo.async_done(
            hlo.async_start([x], lambda v: hlo.slice(v, [0, 0], [1, 3]))
        ),
    )

# A token comes back as None.
case("create_token", [], None)
case("after_all", [], None, lambda: hlo.after_all(hlo.create_token(), hlo.after_all()))
