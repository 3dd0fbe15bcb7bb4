"""Bodies that hold loops and sorts, or use arrays from outside, against NumPy."""

import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from harness import run_canter

X = 6 * np.random.default_rng(0).integers(1, 9, size=(5, 4, 3), dtype=np.int32)
ZERO = np.int32(0)


def run(folder, fn, *args):
    return run_canter(
        folder, jax.jit(fn, keep_unused=True).lower(*args).as_text(), args
    )


@pytest.mark.parametrize("axes", [(1,), (0, 2), (0, 1, 2)])
def test_a_reducer_with_a_loop(tmp_path, axes):
    (got,) = run(tmp_path, lambda x: lax.reduce(x, ZERO, jnp.gcd, axes), X)
    np.testing.assert_array_equal(got, np.gcd.reduce(X, axes))


def test_a_reducer_of_pairs_with_a_sort(tmp_path):
    def combine(a, b):
        return jnp.sort(jnp.stack([a[0], b[0]]))[1], a[1] + b[1]

    largest, total = run(
        tmp_path, lambda x: lax.reduce((x, x), (ZERO, ZERO), combine, (1,)), X
    )
    np.testing.assert_array_equal(largest, X.max(1))
    np.testing.assert_array_equal(total, X.sum(1))


def test_a_window_with_a_loop(tmp_path):
    def pool(x):
        padding = ((1, 0), (0, 1), (0, 0))
        return lax.reduce_window(
            x, ZERO, jnp.gcd, (2, 2, 1), (2, 1, 1), padding, None, (1, 2, 1)
        )

    (got,) = run(tmp_path, pool, X)
    padded = np.pad(X, ((1, 0), (0, 1), (0, 0)))
    taps = [padded[i::2, j : j + 3] for i in (0, 1) for j in (0, 2)]
    np.testing.assert_array_equal(got, np.gcd.reduce(taps))


@pytest.mark.parametrize("rows", [[1, 3, 1, 7, 0], []])
def test_a_scatter_with_a_loop(tmp_path, rows):
    def update(x, at):
        return x.at[at, 1:3].apply(lambda v: v + jnp.gcd(v, 20), mode="drop")

    (got,) = run(tmp_path, update, X, np.array(rows, np.int32))
    want = X.copy()
    for row in rows:
        want[row : row + 1, 1:3] += np.gcd(want[row : row + 1, 1:3], 20)
    np.testing.assert_array_equal(got, want)


def test_a_batched_scatter_with_a_loop(tmp_path):
    at = np.array([3, 0, 2, 2, 1], np.int32)
    (got,) = run(
        tmp_path, jax.vmap(lambda x, i: x.at[i].apply(lambda v: jnp.gcd(v, 20))), X, at
    )
    want = X.copy()
    want[np.arange(5), at] = np.gcd(X[np.arange(5), at], 20)
    np.testing.assert_array_equal(got, want)


def test_a_map_with_a_loop(tmp_path):
    program = """
    func.func @main(%x: tensor<5x4x3xi32>) -> tensor<5x4x3xi32> {
      %r = "stablehlo.map"(%x) <{dimensions = array<i64: 0, 1, 2>}> ({
      ^bb0(%a: tensor<i32>):
        %limit = stablehlo.constant dense<100> : tensor<i32>
        %w = stablehlo.while(%v = %a) : tensor<i32> cond {
          %c = stablehlo.compare LT, %v, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
          stablehlo.return %c : tensor<i1>
        } do {
          %n = stablehlo.add %v, %a : tensor<i32>
          stablehlo.return %n : tensor<i32>
        }
        stablehlo.return %w : tensor<i32>
      }) : (tensor<5x4x3xi32>) -> tensor<5x4x3xi32>
      return %r : tensor<5x4x3xi32>
    }"""
    (got,) = run_canter(tmp_path, program, [X])
    np.testing.assert_array_equal(got, -(-100 // X) * X)


TABLE = np.random.default_rng(1).integers(0, 9, 50, dtype=np.int32)
SCALAR = "tensor<i32>"
LOOK_UP = f"""
  func.func private @look_up(%table: tensor<50xi32>, %i: {SCALAR}) -> {SCALAR} {{
    %one = stablehlo.dynamic_slice %table, %i, sizes = [1] : (tensor<50xi32>, {SCALAR}) -> tensor<1xi32>
    %r = stablehlo.reshape %one : (tensor<1xi32>) -> {SCALAR}
    return %r : {SCALAR}
  }}"""
START = f"""{{ ^bb0(%a: {SCALAR}, %b: {SCALAR}):
    %ta = func.call @look_up(%table, %a) : (tensor<50xi32>, {SCALAR}) -> {SCALAR}
    %tb = func.call @look_up(%table, %b) : (tensor<50xi32>, {SCALAR}) -> {SCALAR}"""
# a + table[b], and table[a] < table[b].
ADD = f"""{START}
    %sum = stablehlo.add %a, %tb : {SCALAR}
    stablehlo.return %sum : {SCALAR} }}"""
LESS = f"""{START}
    %less = stablehlo.compare LT, %ta, %tb : ({SCALAR}, {SCALAR}) -> tensor<i1>
    stablehlo.return %less : tensor<i1> }}"""
PAIRS = "window_dimensions = array<i64: 1, 2, 1>"


def run_with_table(folder, op, operands, bodies, attributes, shape):
    """The result of an op on arrays, whose bodies look into TABLE."""

    def type_of(sizes):
        return "tensor<" + "".join(f"{size}x" for size in sizes) + "i32>"

    types = [type_of(x.shape) for x in operands]
    names = [f"%x{i}" for i in range(len(operands))]
    parameters = ", ".join(f"{n}: {t}" for n, t in zip(names, types, strict=True))
    program = f"""{LOOK_UP}
    func.func @main(%table: tensor<50xi32>, {parameters}) -> {type_of(shape)} {{
      %r = "stablehlo.{op}"({", ".join(names)}) ({", ".join(bodies)}) {{{attributes}}}
        : ({", ".join(types)}) -> {type_of(shape)}
      return %r : {type_of(shape)}
    }}"""
    return run_canter(Path(tempfile.mkdtemp(dir=folder)), program, [TABLE, *operands])[
        0
    ]


@pytest.mark.parametrize("x", [X, X[:, :0]], ids=["full", "empty"])
def test_a_map_a_reduction_and_a_sort_with_a_table(tmp_path, x):
    every = "dimensions = array<i64: 0, 1, 2>"
    got = run_with_table(tmp_path, "map", [-x, x], [ADD], every, x.shape)
    np.testing.assert_array_equal(got, TABLE[x] - x)

    middle = "dimensions = array<i64: 1>"
    got = run_with_table(tmp_path, "reduce", [x, ZERO], [ADD], middle, (5, 3))
    np.testing.assert_array_equal(got, TABLE[x].sum(1))

    for axis in range(3):
        how = f"dimension = {axis} : i64, is_stable = true"
        got = run_with_table(tmp_path, "sort", [x], [LESS], how, x.shape)
        order = np.argsort(TABLE[x], axis, kind="stable")
        np.testing.assert_array_equal(got, np.take_along_axis(x, order, axis))


def test_windows_with_a_table(tmp_path):
    first, second = TABLE[X[:, :-1]], TABLE[X[:, 1:]]
    got = run_with_table(tmp_path, "reduce_window", [X, ZERO], [ADD], PAIRS, (5, 3, 3))
    np.testing.assert_array_equal(got, first + second)

    source = X[:, 1:] // 2
    got = run_with_table(
        tmp_path, "select_and_scatter", [X, source, ZERO], [LESS, ADD], PAIRS, X.shape
    )
    want = np.zeros_like(X)
    want[:, :-1] += np.where(first < second, TABLE[source], 0)
    want[:, 1:] += np.where(first < second, 0, TABLE[source])
    np.testing.assert_array_equal(got, want)


def test_a_scatter_with_a_table(tmp_path):
    rows = np.array([[1], [3], [1], [7], [-1]], np.int32)
    how = """scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1, 2],
      inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>"""
    got = run_with_table(tmp_path, "scatter", [X, rows, X], [ADD], how, X.shape)
    want = X.copy()
    np.add.at(want, rows[:3, 0], TABLE[X[:3]])
    np.testing.assert_array_equal(got, want)


# Counts down both numbers until one runs out, so that neither side is a key by itself.
SORT_BY_COUNTING = """
func.func @main(%x: tensor<5x4x3xi32>) -> tensor<5x4x3xi32> {
  %y = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %ten = stablehlo.constant dense<10> : tensor<i32>
    %left:2 = stablehlo.while(%p = %a, %q = %b) : tensor<i32>, tensor<i32>
    cond {
      %least = stablehlo.minimum %p, %q : tensor<i32>
      %goes_on = stablehlo.compare GE, %least, %ten : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %goes_on : tensor<i1>
    } do {
      %next_p = stablehlo.subtract %p, %ten : tensor<i32>
      %next_q = stablehlo.subtract %q, %ten : tensor<i32>
      stablehlo.return %next_p, %next_q : tensor<i32>, tensor<i32>
    }
    %less = stablehlo.compare GE, %left#1, %ten : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) {dimension = AXIS : i64, is_stable = true} : (tensor<5x4x3xi32>) -> tensor<5x4x3xi32>
  return %y : tensor<5x4x3xi32>
}"""


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_comparator_with_a_loop(tmp_path, axis):
    (got,) = run_canter(tmp_path, SORT_BY_COUNTING.replace("AXIS", str(axis)), [X])
    order = np.argsort(X // 10, axis, kind="stable")
    np.testing.assert_array_equal(got, np.take_along_axis(X, order, axis))
