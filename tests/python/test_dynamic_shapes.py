"""Shapes that depend on data, against NumPy; and the corpus's dynamic programs, against XLA."""

import re

import jax
import numpy as np
import pytest
from jax import numpy as jnp
from jax.extend import mlir

from harness import ENGINES, canter, corpus, run_canter, run_xla, save_inputs
from programs import Program, element, tensor

pytestmark = pytest.mark.parametrize("engine", ENGINES)

X = np.random.default_rng(0).permutation(18).reshape(6, 3).astype(np.float32) - 9
F32, I32 = "tensor<f32>", "tensor<i32>"


def bounded(*dims, of="f32"):
    """A tensor type in which a negative size stands for a bound."""
    bounds = ", ".join(str(-d) if d < 0 else "?" for d in dims)
    plain = tensor(["?" if d < 0 else d for d in dims], of)
    return f"{plain[:-1]}, #stablehlo.bounds<{bounds}>>"


def body(op, result=F32):
    return f"({{^bb0(%a: {F32}, %b: {F32}): %c = stablehlo.{op} : ({F32}, {F32}) -> {result}\n stablehlo.return %c : {result}}})"


def constant(p, value, type_):
    return p.op("constant", to=type_, rest=f"{{value = dense<{value}> : {type_}}}")


def first_rows(n):
    """A program, and in it the first n rows of X, where n is data."""
    p = Program(X, np.int32(n))
    rows = p.op(
        "set_dimension_size",
        *p.arguments,
        to=bounded(-6, 3),
        rest="{dimension = 0 : i64}",
    )
    return p, rows


@pytest.mark.parametrize("n", [0, 1, 4, 6])
def test_padding_reaches_no_result(tmp_path, engine, n):
    p, x = first_rows(n)
    a, zero, low = X[:n], constant(p, 0.0, F32), constant(p, -99.0, F32)
    size = p.op("get_dimension_size", x, to=I32, rest="{dimension = 0 : i64}")
    length = p.op("reshape", size, to="tensor<1xi32>")

    def vector(*parts):
        parts = [
            x if isinstance(x, str) else constant(p, x, "tensor<1xi32>") for x in parts
        ]
        return p.op(
            "concatenate",
            *parts,
            to=tensor([len(parts)], "i32"),
            rest="{dimension = 0 : i64}",
        )

    turned = p.op(
        "transpose", x, to=bounded(3, -6), rest="{permutation = array<i64: 1, 0>}"
    )
    dot = "{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>}"
    flat = p.op(
        "dynamic_reshape",
        turned,
        vector(p.op("multiply", length, vector(3))),
        to=bounded(-18),
    )
    count = p.op(
        "dynamic_iota",
        length,
        to=bounded(-6, of="i32"),
        rest="{iota_dimension = 0 : i64}",
    )
    doubled = p.op("add", count, count)
    spread = np.full((max(2 * n - 1, 0) + 3, 3), -99.0)
    spread[1:-2:2] = a
    framed = np.pad(a, [(1, 1), (0, 0)], constant_values=-99)
    scattered = X.copy()
    scattered[:n] += a
    cases = [
        (size, n),
        (p.op("multiply", x, x), a * a),
        (turned, a.T),
        (flat, a.T.ravel()),
        (p.op("reverse", x, rest="{dimensions = array<i64: 0, 1>}"), a[::-1, ::-1]),
        (
            p.op(
                "reduce",
                x,
                zero,
                to="tensor<3xf32>",
                rest=body("add %a, %b") + " {dimensions = array<i64: 0>}",
            ),
            a.sum(0),
        ),
        (p.op("dot_general", turned, x, to="tensor<3x3xf32>", rest=dot), a.T @ a),
        (p.op("dot_general", x, turned, to=bounded(-6, -6), rest=dot), a @ a.T),
        (
            p.op(
                "concatenate",
                x,
                "%arg0",
                x,
                to=bounded(-18, 3),
                rest="{dimension = 0 : i64}",
            ),
            np.concatenate([a, X, a]),
        ),
        (
            p.op(
                "sort",
                x,
                rest=body("compare LT, %a, %b", "tensor<i1>")
                + " {dimension = 0 : i64}",
            ),
            np.sort(a, 0),
        ),
        (
            p.op(
                "pad",
                x,
                low,
                to=bounded(-14, 3),
                rest="{edge_padding_low = array<i64: 1, 0>, edge_padding_high = array<i64: 2, 0>, interior_padding = array<i64: 1, 0>}",
            ),
            spread,
        ),
        (
            p.op(
                "reduce_window",
                x,
                low,
                to=bounded(-4, 3),
                rest=body("maximum %a, %b")
                + " {window_dimensions = array<i64: 2, 1>, window_strides = array<i64: 2, 1>, padding = dense<[[1, 1], [0, 0]]> : tensor<2x2xi64>}",
            ),
            np.maximum(framed[:-1:2], framed[1::2]),
        ),
        (
            p.op(
                "dynamic_broadcast_in_dim",
                count,
                vector(2, length),
                to=bounded(2, -6, of="i32"),
                rest="{broadcast_dimensions = array<i64: 1>}",
            ),
            np.tile(np.arange(n), (2, 1)),
        ),
        (
            p.op(
                "real_dynamic_slice",
                "%arg0",
                vector(0, 1),
                vector(length, 3),
                vector(2, 1),
                to=bounded(-3, 2),
            ),
            X[:n:2, 1:],
        ),
        (
            p.op(
                "dynamic_pad",
                "%arg0",
                low,
                vector(length, 0),
                vector(0, 0),
                vector(0, 0),
                to=bounded(-12, 3),
            ),
            np.pad(X, [(n, 0), (0, 0)], constant_values=-99),
        ),
        (
            p.op(
                "gather",
                x,
                doubled,
                to=bounded(-6, 3),
                rest="{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 3>}",
            ),
            a[np.minimum(2 * np.arange(n), n - 1)],
        ),
        (
            p.op(
                "scatter",
                "%arg0",
                count,
                x,
                rest=body("add %a, %b")
                + " {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}",
            ),
            scattered,
        ),
    ]
    got = run_canter(
        tmp_path, p.text(*(value for value, _ in cases)), p.inputs, engine=engine
    )
    for result, (value, want) in zip(got, cases, strict=True):
        line = next(line for line in p.lines if line.startswith(value + " "))
        np.testing.assert_array_equal(
            result, np.asarray(want, result.dtype), line, strict=True
        )


def growing_loop(type_, grow):
    return f"""func.func @main(%x: tensor<2xf32>, %n: {I32}) -> {type_} {{
      %start = stablehlo.convert %x : (tensor<2xf32>) -> {type_}
      %all = stablehlo.while(%v = %start) : {type_} cond {{
        %size = stablehlo.get_dimension_size %v, dim = 0 : ({type_}) -> {I32}
        %more = stablehlo.compare LT, %size, %n : ({I32}, {I32}) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      }} do {{
        %next = stablehlo.concatenate %x, %v, dim = 0 : (tensor<2xf32>, {type_}) -> tensor<?xf32>
        %fitted = stablehlo.{grow} %next : (tensor<?xf32>) -> {type_}
        stablehlo.return %fitted : {type_}
      }}
      return %all : {type_}
    }}"""


@pytest.mark.parametrize("type_", [bounded(-8), "tensor<?xf32>"])
def test_a_loop_grows_a_tensor(tmp_path, engine, type_):
    inputs = [np.float32([1, 2]), np.int32(5)]
    (got,) = run_canter(tmp_path, growing_loop(type_, "negate"), inputs, engine=engine)
    assert got.tolist() == [-1, -2, 1, 2, 1, 2]


def test_a_loop_that_grows_for_ever_can_be_stopped(tmp_path, engine):
    save_inputs(tmp_path, [np.float32([1, 2]), np.int32(2**31 - 1)])
    program = growing_loop("tensor<?xf32>", "negate")
    flags = ["--input", tmp_path, "--timeout", 0.1]
    assert (
        "longer than its limit"
        in canter("run", "-", *flags, input=program, engine=engine, status=1).stderr
    )


@pytest.mark.parametrize("taken", [False, True])
def test_branches_give_different_sizes(tmp_path, engine, taken):
    p = Program(np.bool_(taken), X[0], X[:, 0].copy())
    arms = [
        f"{{%r = stablehlo.negate {x} : ({p.types[x]}) -> tensor<?xf32>\n stablehlo.return %r : tensor<?xf32>}}"
        for x in p.arguments[1:]
    ]
    chosen = p.op("if", "%arg0", to="tensor<?xf32>", rest=f"({', '.join(arms)})")
    (got,) = run_canter(tmp_path, p.text(chosen), p.inputs, engine=engine)
    np.testing.assert_array_equal(got, -p.inputs[2 - taken])


# The size is decided in a callee, in a branch.
STAGED = """
func.func private @first(%count: tensor<1xf32>) -> tensor<?xf32> {
  %size = stablehlo.convert %count : (tensor<1xf32>) -> tensor<1xi32>
  %r = stablehlo.dynamic_iota %size, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
func.func @main(%count: tensor<1xf32>, %which: tensor<i32>) -> (tensor<?xf32>, tensor<1xf32>, tensor<1xf32>) {
  %weight = stablehlo.constant dense<[10.0]> : tensor<1xf32>
  %more = stablehlo.add %count, %weight : tensor<1xf32>
  %pair = stablehlo.tuple %more, %count : tuple<tensor<1xf32>, tensor<1xf32>>
  %r = "stablehlo.case"(%which) ({
    %a = func.call @first(%count) : (tensor<1xf32>) -> tensor<?xf32>
    stablehlo.return %a : tensor<?xf32>
  }, {
    %b = func.call @first(%weight) : (tensor<1xf32>) -> tensor<?xf32>
    stablehlo.return %b : tensor<?xf32>
  }) : (tensor<i32>) -> tensor<?xf32>
  %kept = stablehlo.get_tuple_element %pair[0] : (tuple<tensor<1xf32>, tensor<1xf32>>) -> tensor<1xf32>
  %all = stablehlo.concatenate %r, %weight, %kept, dim = 0 : (tensor<?xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<?xf32>
  return %all, %count, %weight : tensor<?xf32>, tensor<1xf32>, tensor<1xf32>
}"""


@pytest.mark.parametrize(("count", "which"), [(3, 0), (0, 0), (-1, 5)])
def test_a_size_from_data_without_a_bound(tmp_path, engine, count, which):
    inputs = [np.float32([count]), np.int32(which)]
    results = run_canter(tmp_path, STAGED, inputs, engine=engine)
    assert [x.tolist() for x in results] == [
        [*range(10 if which else count), 10, count + 10],
        [count],
        [10],
    ]


def test_a_size_from_data_that_is_negative_names_its_op(tmp_path, engine):
    save_inputs(tmp_path, [np.float32([-1]), np.int32(0)])
    message = canter(
        "run", "-", "--input", tmp_path, input=STAGED, engine=engine, status=1
    ).stderr
    assert re.search(r":4:\d+: error: \[-1\] is not a valid shape", message)


EXPORTS = {
    "top_k": lambda x: jax.lax.top_k(x.T, x.shape[0] - 1),
    "top_two": lambda x: jax.lax.top_k(x, 2),
    "approx_max_k": lambda x: jax.lax.approx_max_k(x.T, x.shape[0] - 1),
    "reduce_window": lambda x: jax.lax.reduce_window(
        x, 0.0, jax.lax.add, (x.shape[0] - 1, 1), (1, 1), "SAME"
    ),
    "random_bits": lambda x: jax.lax.rng_bit_generator(
        jnp.arange(4, dtype=jnp.uint32), x.shape
    ),
    "dynamic_slice": lambda x: jax.lax.dynamic_slice_in_dim(
        x, x.argmax() % 2, x.shape[0] // 2
    ),
    "scan": lambda x: jax.lax.scan(lambda c, row: (c + row, c * x.shape[0]), x[0], x),
    "cond": lambda x: jax.lax.cond(x[0, 0] > 0, lambda: x[1:], lambda: x[:-1] * 2),
    "pad_and_roll": lambda x: jnp.roll(jnp.pad(x, [(x.shape[0], 1), (0, 2)]), 2, 0)[
        ::2
    ],
    "convolve": lambda x: jax.lax.conv(
        x[None, None], x[None, None, :2, :2], (2, 1), "SAME"
    ),
    "erf": lambda x: jax.scipy.special.erf(x).mean(0) + jnp.cumsum(x, 0),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_polymorphic_exports_agree_with_jax(tmp_path, engine, name):
    shape = jax.export.symbolic_shape("n, 3", constraints=["n >= 3"])
    function = jax.jit(EXPORTS[name])
    text = jax.export.export(function)(
        jax.ShapeDtypeStruct(shape, X.dtype)
    ).mlir_module()
    for x in (X, X[1:4]):
        got = run_canter(tmp_path, text, [x], engine=engine)
        for a, b in zip(got, jax.tree.leaves(function(x)), strict=True):
            np.testing.assert_allclose(a, b, 1e-6, 1e-6)


def made_up_call(text, size):
    """Arguments, and their types, for a program whose first arguments are its dimension variables."""
    signature = re.search(r"func.func public @main\((.*?)\) ->", text)[1]
    random = np.random.default_rng(0)
    dtypes = {element(t): np.dtype(t) for t in "?bhilBHILefdFD"} | {
        "bf16": jnp.bfloat16
    }
    leading, inputs, types = True, [], []
    for dims, name in re.findall(
        r"%arg\d+: tensor<((?:[\d?]+x)*)(complex<\w+>|\w+)>", signature
    ):
        shape = [size if d == "?" else int(d) for d in dims.split("x")[:-1]]
        leading = leading and not dims and name == "i64"
        values = random.uniform(0.1, 2.9, shape) if not leading else size
        inputs.append(np.asarray(values).astype(dtypes[name]))
        types.append(tensor(shape, name))
    return inputs, types


def specialised_for_xla(text, inputs, types):
    """Wraps the program in a static function, and has XLA's own pass refine it."""
    written, results = re.search(
        r"func.func public @main\((.*?)\) -> (.*) \{", text
    ).groups()
    written = re.findall(r"tensor<(?:complex<\w+>|[^<>])*>", written)
    results = re.findall(r"tensor<(?:complex<\w+>|[^<>])*>", results)
    lines = [
        f"%a{i} = stablehlo.constant dense<{x}> : {type_}"
        if type_ == "tensor<i64>"
        else f"%a{i} = stablehlo.convert %x{i} : ({type_}) -> {written[i]}"
        for i, (x, type_) in enumerate(zip(inputs, types, strict=True))
    ]
    names = ", ".join(f"%r{i}" for i in range(len(results)))
    wrapper = f"""func.func public @main({", ".join(f"%x{i}: {t}" for i, t in enumerate(types))}) -> ({", ".join(results)}) {{
      {chr(10).join(lines)}
      {names} = call @inner({", ".join(f"%a{i}" for i in range(len(types)))}) : ({", ".join(written)}) -> ({", ".join(results)})
      return {names} : {", ".join(results)}
    }}
    func.func private @inner"""
    text = text.replace("func.func public @main", wrapper).replace(
        'mhlo.sharding = ""', ""
    )
    return mlir.refine_polymorphic_shapes(text.encode(), validate_static_shapes=True)


@pytest.fixture(scope="module")
def dynamic_corpus():
    """Each program with made-up inputs, and XLA's results."""
    calls = {}
    for path in sorted(corpus("dynamic").glob("*.mlir")):
        text = path.read_text()
        if re.search(r"\[b, 0, f\].*window_strides = array<i64: 2, 2>", text):
            continue  # Two strides for one dimension, which XLA refuses too.
        inputs, types = made_up_call(text, 7)
        calls[path.name] = (
            text,
            inputs,
            run_xla(specialised_for_xla(text, inputs, types), inputs),
        )
    return calls


def test_dynamic_corpus_agrees_with_xla(tmp_path, engine, dynamic_corpus):
    assert len(dynamic_corpus) == 303
    for name, (text, inputs, wanted) in dynamic_corpus.items():
        folder = tmp_path / name
        folder.mkdir()
        for got, want in zip(
            run_canter(folder, text, inputs, engine=engine), wanted, strict=True
        ):
            tolerance = 2e-2 if want.dtype in (np.float16, jnp.bfloat16) else 1e-4
            np.testing.assert_allclose(
                got.view(want.dtype).astype(complex),
                want.astype(complex),
                tolerance,
                tolerance,
                err_msg=name,
            )


def test_other_platforms_are_dropped(tmp_path, engine):
    def function(x):
        foreign = jax.ffi.ffi_call(
            "only_on_a_gpu", jax.ShapeDtypeStruct(x.shape, x.dtype)
        )
        return jax.lax.platform_dependent(x, cpu=jnp.negative, cuda=foreign)

    allowed = [jax.export.DisabledSafetyCheck.custom_call("only_on_a_gpu")]
    export = jax.export.export(
        jax.jit(function), platforms=["cuda", "cpu"], disabled_checks=allowed
    )
    (got,) = run_canter(
        tmp_path, export(X).mlir_module(), [np.int32(1), X], engine=engine
    )
    np.testing.assert_array_equal(got, -X)


def test_more_ops_keep_out_of_the_padding(tmp_path, engine):
    p, x = first_rows(4)
    a, far, zero = X[:4], constant(p, 9, I32), constant(p, 0, I32)
    column = p.op("reshape", x, to=bounded(1, -6, 3))
    kernel = p.op("reshape", "%arg0", to="tensor<3x3x2xf32>")
    layout = "dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, padding = dense<1> : tensor<1x2xi64>"
    ones = p.op(
        "broadcast_in_dim",
        constant(p, 1.0, F32),
        to=bounded(-6, 3),
        rest="{broadcast_dimensions = array<i64>}",
    )
    turned = p.op(
        "transpose",
        p.op("subtract", ones, x),
        to=bounded(3, -6),
        rest="{permutation = array<i64: 1, 0>}",
    )
    pair = p.op("tuple", x, far, to=f"tuple<{p.types[x]}, {I32}>")
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(a, [(1, 1), (0, 0)]), 3, 0
    )
    cases = [
        (
            p.op(
                "convolution",
                column,
                kernel,
                to=bounded(1, -6, 2),
                rest=f"{{{layout}, feature_group_count = 1 : i64, batch_group_count = 1 : i64}}",
            ),
            np.einsum("nik,kio->no", windows, X.reshape(3, 3, 2))[None],
        ),
        (
            p.multi(
                "chlo.top_k",
                [turned],
                ["tensor<3x2xf32>", "tensor<3x2xi32>"],
                "{k = 2 : i64}",
            )[1],
            np.argsort(a.T)[:, :2],
        ),
        (
            p.op(
                "dynamic_slice",
                x,
                far,
                zero,
                to="tensor<2x3xf32>",
                rest="{slice_sizes = array<i64: 2, 3>}",
            ),
            a[2:],
        ),
        (
            p.op(
                "chlo.broadcast_add", x, constant(p, [1.0, 2.0, 3.0], "tensor<3xf32>")
            ),
            a + np.arange(1, 4),
        ),
        (
            p.op(
                "chlo.square",
                p.op(
                    "get_tuple_element", pair, to=p.types[x], rest="{index = 0 : i32}"
                ),
            ),
            a * a,
        ),
        (
            p.op(
                "fft",
                x,
                to=bounded(-6, 2, of="complex<f32>"),
                rest="{fft_type = #stablehlo<fft_type RFFT>, fft_length = array<i64: 3>}",
            ),
            np.fft.rfft(a),
        ),
    ]
    got = run_canter(
        tmp_path, p.text(*(value for value, _ in cases)), p.inputs, engine=engine
    )
    for result, (_, want) in zip(got, cases, strict=True):
        np.testing.assert_allclose(
            result, want.astype(result.dtype), 1e-6, 1e-6, strict=True
        )
