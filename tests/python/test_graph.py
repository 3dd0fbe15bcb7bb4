"""ComputeGraph, the policies, converters and their context, and the errors."""

import re

import numpy as np
import pytest

import canter
from canter import graph, hlo
from canter.graph import Node, TensorSpec
from harness import run_xla

X = np.arange(-3, 3, dtype="f4").reshape(2, 3)
AWKWARD = [
    'a"b',
    "a/b",
    "a\nb",
    "a\\",
    "// -----",
    "main",
    "é\r",
    "} %v0 = @x",
    "0",
    "a\0b",
]


def start(shape=(2, 3)):
    g = graph.ComputeGraph()
    return g, g.input("x", "f32", shape)


def compiled(module, folder, scope="model"):
    canter.parameters.save(folder / "w.irpa", module.external_parameters)
    return canter.compile(str(module), parameters={scope: folder / "w.irpa"})


def failures(g, registry=None):
    with pytest.raises(canter.Error) as caught:
        graph.convert(g, registry=registry)
    return [d.message for d in caught.value.diagnostics]


def test_a_layer_with_its_weight_in_an_archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    g = graph.ComputeGraph()
    x = g.input("x", "f32", shape=(4, 64))
    w = g.constant("w", np.eye(64, 32, dtype="f4"))
    b = g.constant("b", np.ones(32, "f4"))
    g.output(g.op("relu", g.op("add", g.op("matmul", x, w), b)))
    module = graph.convert(g, policy=graph.SizeThreshold(1024, scope="model"))
    assert [p.key for p in module.external_parameters] == ["w"]
    canter.parameters.save("w.irpa", module.external_parameters)
    run = canter.compile(str(module), parameters={"model": "w.irpa"})
    assert (run(np.ones((4, 64), "f4")) == 2).all()


@pytest.mark.parametrize(
    ("policy", "keys"),
    [
        (None, []),
        (graph.InlineAlways(), []),
        (graph.ExternalAlways("s"), ["ones", "wide"]),
        (graph.SizeThreshold(12, "s"), ["ones", "wide"]),
        (graph.SizeThreshold(13, "s"), ["wide"]),
        (graph.SizeThreshold(25, "s"), []),
    ],
)
def test_policies(policy, keys, tmp_path):
    g, x = start()
    g.constant("unused", X)
    y = g.op("add", x, g.constant("ones", np.ones(3, "f4")))
    y = g.op("mul", g.op("mul", y, g.constant("wide", X)), g.constant("scalar", 2.0))
    g.output(g.op("concat", y, g.constant("empty", np.zeros((0, 3), "f4"))))
    module = graph.convert(g, policy)
    assert [(p.scope, p.key) for p in module.external_parameters] == [
        ("s", k) for k in keys
    ]
    text = str(module)
    assert text.startswith("module {")
    assert (
        text.count("util.global private") == text.count("util.global.load") == len(keys)
    )
    assert ("dense<1.0" in text) == ("ones" not in keys)
    np.testing.assert_array_equal(compiled(module, tmp_path, "s")(X), (X + 1) * X * 2)


def test_xla_runs_an_inline_module():
    g, x = start()
    g.output(g.op("softmax", g.op("matmul", x, g.constant("w", X.T / 9))))
    scores = np.exp(X @ X.T / 9)
    module = graph.convert(g)
    np.testing.assert_allclose(
        run_xla(str(module), [X])[0], scores / scores.sum(1, keepdims=True), rtol=1e-6
    )
    np.testing.assert_array_equal(
        canter.compile(module)(X), canter.compile(str(module))(X)
    )


def test_a_parameter_without_data(tmp_path):
    g, x = start()
    g.output(g.op("add", x, g.parameter("bias", "f32", (3,), scope="other")))
    module = graph.convert(g)
    assert not module.external_parameters
    canter.parameters.save(tmp_path / "w.irpa", {"bias": X[0]})
    run = canter.compile(module, parameters={"other": tmp_path / "w.irpa"})
    np.testing.assert_array_equal(run(X), X + X[0])


def test_names_stay_names(tmp_path):
    g = graph.ComputeGraph()
    y = g.input('in"\n}', "f32", (3,), encoding="odd\nkind")
    for i, name in enumerate(AWKWARD):
        y = g.op(
            "add", y, g.constant(name, X[0] + i, encoding="Dense(4B)"), name=f"{name}!"
        )
    g.output(y)
    module = graph.convert(g, graph.ExternalAlways('s"\n'))
    assert [p.key for p in module.external_parameters] == AWKWARD
    lines = [line.strip() for line in str(module).splitlines()]
    assert sum(line.startswith("// tensor_encoding") for line in lines) == 1 + len(
        AWKWARD
    )
    assert 'role=input index=0 name="in\\22\\0A}" encoding="odd\\0Akind"' in str(module)
    expected = X[1] + sum(X[0] + i for i in range(len(AWKWARD)))
    np.testing.assert_array_equal(compiled(module, tmp_path, 's"\n')(X[1]), expected)


def test_an_encoded_input_is_annotated():
    g = graph.ComputeGraph()
    g.input("x", "f32", (64,))
    g.output(g.input("proj", "FP32", (8, 64), encoding="Q8_0"))
    text = str(graph.convert(g))
    assert "// tensor_encoding: role=input index=1 name=proj encoding=Q8_0\n" in text
    layout = (
        r'proj = {block_bytes = 34( : i64)?, block_elems = 32( : i64)?, kind = "Q8_0"}'
    )
    assert re.match(
        rf"module attributes {{skainet.tensor_layouts = {{{layout}}}}}", text
    )


@pytest.mark.parametrize("encoding", ["Q8_0", "Q4_0"])
def test_block_quant_matmul(encoding, tmp_path):
    gguf = pytest.importorskip("gguf")
    rng, kind = np.random.default_rng(0), gguf.GGMLQuantizationType[encoding]
    blocks = gguf.quants.quantize(rng.normal(size=(8, 64)).astype("f4"), kind)
    weight = canter.parameters.ExternalParameter(
        "w", blocks, shape=(8, 64), encoding=encoding
    )
    g, x = start((3, 64))
    g.output(g.op("block_quant_matmul", x, g.constant("w", weight)))
    given = rng.normal(size=(3, 64)).astype("f4")
    expected = given @ gguf.quants.dequantize(blocks, kind).T
    for threshold, count in [(blocks.nbytes, 1), (blocks.nbytes + 1, 0)]:
        module = graph.convert(g, graph.SizeThreshold(threshold))
        assert [p.encoding for p in module.external_parameters] == [encoding] * count
        assert f"role=result index=0 name=w encoding={encoding}" in str(module)
        np.testing.assert_allclose(
            compiled(module, tmp_path)(given), expected, atol=1e-5
        )


def test_symbolic_sizes():
    g, x = start(("batch", "length", 6))
    heads = g.op("reshape", x, shape=("batch", "length", -1, 2))
    assert heads.shape == ("batch", "length", 3, 2)
    assert heads.dtype == "f32"
    first, rest = g.op("split", heads, sizes=[1, 2], axis=2)
    g.output(
        g.op("mean", g.op("add", first, rest), axis=1), g.op("arange", stop="length")
    )
    run = canter.compile(graph.convert(g))
    for batch, length in [(1, 1), (2, 5), (0, 3)]:
        given = np.arange(batch * length * 6, dtype="f4").reshape(batch, length, 3, 2)
        mean, positions = run(given.reshape(batch, length, 6))
        np.testing.assert_allclose(
            mean, (given[:, :, :1] + given[:, :, 1:]).mean(1), rtol=1e-6
        )
        assert positions.tolist() == list(range(length))


def test_sizes_with_different_names_are_not_confused():
    g, x = start(("n",))
    y = g.input("y", "f32", ("m",))
    g.output(g.op("mean", y), g.op("add", x, y))
    run = canter.compile(graph.convert(g))
    mean, total = run(X[0, :1], X[1])
    assert (mean, total.tolist()) == (1, [-3, -2, -1])
    with pytest.raises(canter.Error):
        run(X[0, :2], X[1])


def test_nodes_in_any_order_and_inputs_by_keyword():
    g = graph.ComputeGraph()
    g.output("y")
    g.add(
        Node(
            "y",
            "clamp",
            ["x", None, graph.Port("top")],
            outputs=[TensorSpec("y", "f32", (2, None))],
        )
    )
    x = g.input("x", np.float32, (2, 3))
    g.op("layer_norm", x, bias=g.constant("b", [1.0, 1.0, 1.0]), eps=1e9, name="top")
    assert [node.id for node in g.input_nodes("y")] == ["x", "top"]
    assert g.find("top").attributes == {"eps": 1e9}
    np.testing.assert_allclose(
        canter.compile(graph.convert(g))(X), X.clip(max=1), atol=1e-4
    )


def test_a_long_chain():
    g, y = start(("n",))
    for _ in range(20_000):
        y = g.op("negate", y)
    g.output(y)
    assert str(graph.convert(g)).count("stablehlo.negate") == 20_000


def test_every_failure_is_listed():
    g, x = start()
    unknown = g.op("frobnicate", x, g.constant("i", np.int8([1])), name="first\n")
    g.op("relu", unknown, name="innocent")
    g.op(
        "twiddle", unknown, name="second", outputs=[TensorSpec(dtype="i1", shape=(5,))]
    )
    g.op("add", x, "second", name="after")
    g.op("matmul", x, x, name="square")
    g.op("relu", "b", name="a")
    g.op("relu", "a", name="b")
    g.op("relu", "self", name="self")
    g.op("add", x, "ghost", name="haunted")
    g.op("relu", x[1], name="port")
    g.input("bad", "f33")
    g.output("nowhere")
    expected = [
        'cycle: "a" -> "b" -> "a"',
        'cycle: "self" -> "self"',
        'node "haunted" (add) has a dangling input: its input 1 is "ghost"',
        '"first\\n" (frobnicate) with inputs (tensor<2x3xf32>, tensor<1xi8>): there is no converter',
        '"second" (twiddle) with inputs (unknown): there is no converter',
        '"after" (add) with inputs (tensor<2x3xf32>, tensor<5xi1>): the shapes [2, 3] and [5] cannot',
        '"square" (matmul) with inputs (tensor<2x3xf32>, tensor<2x3xf32>): the inner sizes',
        '"x" has no output 1',
        '"f33" is not an element type',
        'output 0 of the graph dangles: it is "nowhere"',
    ]
    for message, part in zip(failures(g), expected, strict=True):
        assert part in message


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "reason"),
    [
        ("softmax", [], {"axsi": 1}, 'no attribute "axsi"; it takes x, axis'),
        ("softmax", [], {"axis": 2}, "the axis 2 is out of range for rank 2"),
        ("softmax", [], {"axis": 0, "dim": 0}, '"axis" is given twice'),
        ("softmax", [], {"axis": 0.5}, "must be whole"),
        ("relu", [1], {}, "at most 1 input"),
        ("add", [], {}, 'it needs "other"'),
        ("reshape", [], {"shape": (4, -1)}, "6 elements cannot have the shape [4, -1]"),
        ("reshape", [], {"shape": (-2, -3)}, "not a valid shape"),
        ("reshape", [], {"shape": ("n", 6)}, '"n" is neither a number nor'),
        ("broadcast_to", [], {"shape": (2**62, 2, 3)}, "not a valid shape"),
        ("squeeze", [], {"axis": 0}, "dimension 0 of [2, 3] is not 1"),
        ("permute", [], {"dims": (0, 0)}, "repeat a dimension"),
        ("split", [], {"sizes": (1, 3), "axis": 1}, "cannot be split"),
        ("split", [], {"sections": 0}, "must be a positive number"),
        ("narrow", [1, 2, 2], {}, "do not fit"),
        ("slice", [], {"start": 0, "step": 0}, "cannot be zero"),
        ("gather", [[2]], {}, "the index 2 is out of range"),
        ("gather", [[0.5]], {}, "indices must be integers"),
        ("conv2d", [X], {}, "2 spatial dimensions"),
        ("gelu", [], {"approximate": "fast"}, 'cannot be "fast"'),
        ("einsum", [], {"equation": "ij->k"}, "no operand has"),
        (
            "relu",
            [],
            {"outputs": [TensorSpec("y", "f32", (3, 2))]},
            "declared a tensor<3x2xf32>",
        ),
    ],
)
def test_a_faulty_node(op, operands, attributes, reason):
    g, x = start()
    g.output(g.op(op, x, *operands, **attributes))
    (message,) = failures(g)
    assert f"({op}) with inputs (tensor<2x3xf32>" in message
    assert reason in message


def test_misuse_of_a_graph():
    g, x = start()
    assert failures(g) == ["the graph has no outputs"]
    with pytest.raises(canter.Error, match='already has a node "x"'):
        g.constant("x", X)
    with pytest.raises(canter.Error, match="another graph"):
        graph.ComputeGraph().op("relu", x)
    with pytest.raises(TypeError, match="axis must be a number"):
        g.op("softmax", x, axis=object())
    with pytest.raises(canter.Error, match="threshold"):
        graph.convert(g, graph.SizeThreshold(-1))


def test_converters_by_text_by_builder_and_by_op(tmp_path):
    registry = graph.ConverterRegistry()

    @registry.add("scaled_square")
    def by_text(node, operands, context):
        (x,), y, z = operands, context.next_temp_value(), context.next_temp_value()
        kind = context.value_type(x)
        assert [n.id for n in context.input_nodes(node)] == ["x"]
        assert context.value_name("x") == x == "%arg0"
        context.emit_comment(f"for {node.id}")
        context.emit_module_declaration(
            f'util.global private @gain = #flow.parameter.named<"model"::"gain"> : {kind}'
        )
        gain = np.full((2, 3), node.attributes["gain"], "f4")
        context.register_external_parameter(
            canter.parameters.ExternalParameter("gain", gain, scope="model")
        )
        context.emit_operation(f"%g = util.global.load @gain : {kind}")
        context.emit_operation(
            f"{y} = stablehlo.multiply {x}, {x} : {kind}\n{z} = stablehlo.multiply {y}, %g : {kind}"
        )
        context.set_value_name(node.id, z)

    def by_builder(node, operands, context):
        x = context.value(operands[0])
        return hlo.negate(x), x + 1

    registry.add("both", by_builder)
    registry.add(
        "relu",
        lambda node, operands, context: context.emit_op("maximum", operands[0], 5),
    )
    g, x = start()
    both = g.op("both", g.op("scaledSquare", x, gain=2.0, name="a\nb"))
    g.output(both[0], g.op("relu", both[1]))
    module = graph.convert(g, registry=registry)
    assert "// for a\\0Ab\n" in str(module)
    negated, raised = compiled(module, tmp_path)(X)
    np.testing.assert_array_equal(negated, -2 * X * X)
    np.testing.assert_array_equal(raised, np.maximum(2 * X * X + 1, 5))
    assert "both" in registry and "both" in registry.ops
    assert "both" not in graph.ConverterRegistry()


@pytest.mark.parametrize(
    ("converter", "reason"),
    [
        (
            lambda n, x, c: c.emit_operation(
                "%y = stablehlo.add %arg0, %nope : tensor<2x3xf32>"
            ),
            "%nope is not defined",
        ),
        (
            lambda n, x, c: c.emit_operation(
                "%y = stablehlo.not %arg0 : tensor<2x3xf32>"
            ),
            "stablehlo.not",
        ),
        (
            lambda n, x, c: c.emit_line('%y = "stablehlo.sort"(%arg0) ({'),
            "leave a bracket open",
        ),
        (lambda n, x, c: 1 / 0, "ZeroDivisionError"),
        (lambda n, x, c: "%nope", '"%nope" is not the name of a value'),
        (lambda n, x, c: None, "gives no value"),
        (lambda n, x, c: 3, "must be a string"),
        (lambda n, x, c: c.clear(), "cannot be cleared"),
        (lambda n, x, c: hlo.return_(c.value(x[0])) and None, "may not return"),
    ],
)
def test_a_faulty_converter(converter, reason):
    registry = graph.ConverterRegistry()
    registry.add("mine", converter)
    g, x = start()
    g.output(g.op("mine", x), g.op("mine", g.op("relu", x)))
    first, second = failures(g, registry)
    assert reason in first and reason in second


def test_a_context_by_itself():
    g, _ = start()
    context = graph.ConversionContext(g, graph.ExternalAlways("s"))
    assert (context.content, context.module_declarations) == ("", "")
    assert context.policy == graph.ExternalAlways("s")
    assert [node.id for node in context.graph.nodes] == ["x"]
    assert [context.next_temp_value() for _ in range(2)] == ["%v0", "%v1"]
    context.set_value_name("n", "%v1")
    context.set_value_type("%v1", "tensor<2xf32>")
    assert (context.value_name("n"), context.value_name("m")) == ("%v1", None)

    context.emit_module_declaration(
        "func.func private @id(%a: tensor<f32>) -> tensor<f32> { return %a : tensor<f32> }"
    )
    context.emit_encoding_annotation("input", 0, TensorSpec("plain", "f32"))
    context.emit_encoding_annotation(
        "input", 0, TensorSpec("w", "f32", encoding="Q4_0")
    )
    context.emit_operation("%z = stablehlo.constant dense<0.0> : tensor<f32>")
    before = context.content
    for text in [
        "%z = stablehlo.negate %arg0 : tensor<2x3xf32>",
        "%v1 = stablehlo.negate %arg0 : tensor<2x3xf32>",
        "%a = stablehlo.negate %z : tensor<f32>\n%b = func.call @absent(%a) : (tensor<f32>) -> tensor<f32>",
        "return %z : tensor<f32>",
    ]:
        with pytest.raises(canter.Error):
            context.emit_operation(text)
    assert context.content == before
    for line in [
        "// sum",
        "",
        "%v0 = func.call @id(%z) : (tensor<f32>) -> tensor<f32>",
        '%v1 = "stablehlo.reduce"(%arg0, %v0) ({',
        "^bb0(%a: tensor<f32>, %b: tensor<f32>):  // }",
        "  %c = stablehlo.add %a, %b : tensor<f32>",
        "  stablehlo.return %c : tensor<f32>",
        "}) {dimensions = array<i64: 1>} : (tensor<2x3xf32>, tensor<f32>) -> tensor<2xf32>",
    ]:
        context.emit_line(line)
    context.emit_comment("-----")
    starts = [
        "// tensor_encoding: role=input index=0 name=w encoding=Q4_0",
        "%z = ",
        "// sum",
        "%v0 = ",
        "%v1 = ",
        "// \\2D",
    ]
    for line, beginning in zip(context.content.splitlines(), starts, strict=True):
        assert line.strip().startswith(beginning)
    assert context.value_spec("%v1") == TensorSpec("%v1", "f32", (2,))
    assert context.module_declarations.startswith("func.func private @id")

    parameter = canter.parameters.ExternalParameter("w", X, scope="s")
    context.register_external_parameter(parameter)
    with pytest.raises(canter.Error, match="registered twice"):
        context.register_external_parameter(parameter)
    assert [p.key for p in context.external_parameters] == ["w"]

    context.clear()
    assert (
        context.content,
        context.module_declarations,
        context.external_parameters,
    ) == ("", "", [])
    assert (
        context.value_name("n"),
        context.value_type("%z"),
        context.next_temp_value(),
    ) == (None, None, "%v0")


def test_a_context_that_outlives_its_conversion():
    kept = []
    registry = graph.ConverterRegistry()
    registry.add(
        "mine", lambda node, operands, context: kept.append(context) or operands
    )
    g, x = start()
    g.output(g.op("mine", x))
    graph.convert(g, registry=registry)
    with pytest.raises(canter.Error, match="is over"):
        kept[0].emit_comment("late")


def test_type_mapper():
    types = graph.TypeMapper()
    names = ["FP32", "float64", "Int8", "UINT16", "BFloat16", "Boolean", np.float16]
    assert [types.dtype(n) for n in names] == [
        "f32",
        "f64",
        "i8",
        "ui16",
        "bf16",
        "i1",
        "f16",
    ]
    a, b = TensorSpec("a", "i32", ("n", 1)), TensorSpec("b", "FP16", (3,))
    assert types.function_signature(
        [a, b], [types.broadcast(a, b), TensorSpec(dtype="f32")]
    ) == (
        "(%arg0: tensor<?x1xi32>, %arg1: tensor<3xf16>) -> (tensor<?x3xf16>, tensor<f32>)"
    )
    with pytest.raises(canter.Error, match="not an element type"):
        types.dtype("f33")
    with pytest.raises(canter.Error, match="cannot be broadcast"):
        types.broadcast(b, TensorSpec("c", "f32", (2,)))


@pytest.mark.parametrize(
    ("op", "numbers", "message"),
    [
        ("permute", (0, 2, 1), "at most 3 inputs"),
        ("reshape", (-1, 2), "at most 2 inputs"),
        ("mean", (0, 1), "at most 2 inputs"),
        ("sum", (0, 1, 2), "at most 2 inputs"),
        ("zeros_like", (3,), "must be the name of a type"),
    ],
)
def test_a_spread_out_list_is_not_taken_for_other_parameters(op, numbers, message):
    g, x = start((2, 3, 4))
    g.output(g.op(op, x, *numbers))
    with pytest.raises(canter.Error, match=message):
        graph.convert(g)


def test_a_converter_passes_a_list_of_operands():
    registry = graph.ConverterRegistry()
    registry.add("join", lambda _, xs, context: context.emit_op("concat", xs, axis=1))
    g, x = start()
    g.output(g.op("join", x, x))
    run = canter.compile(graph.convert(g, registry=registry))
    np.testing.assert_array_equal(run(X), np.concatenate([X, X], 1))


def test_external_weights_from_the_module_itself_or_a_loaded_archive(tmp_path):
    g, x = start()
    g.output(g.op("mul", x, g.constant("w", X + 5)))
    module = graph.convert(g, policy=graph.ExternalAlways("s"))
    np.testing.assert_array_equal(canter.compile(module)(X), X * (X + 5))
    canter.parameters.save(tmp_path / "w.irpa", {"w": X - 1})
    loaded = canter.parameters.load(tmp_path / "w.irpa", "s")
    run = canter.compile(module, parameters=loaded)
    np.testing.assert_array_equal(run(X), X * (X - 1))
