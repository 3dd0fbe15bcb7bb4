"""Inputs that are given by name: in .npz files, and as Python's keywords."""

import numpy as np
import onnx.parser
import pytest

import canter
import harness
from canter import graph, hlo

A, B, C = np.float32([100, 200]), np.float32([10, 20]), np.float32([1, 2])
EXPECTED = (A - B) / C
# ONNX allows any name.
NAMES = ["input_ids", "/mask/in:0", "input_1"]
GIVEN = dict(zip(NAMES, (A, B, C), strict=True))
BACKWARD = dict(reversed(GIVEN.items()))


def built():
    hlo.func("main")
    a, b, c = (hlo.input(name, "f32", (2,)) for name in "abc")
    return hlo.return_((a - b) / c)


@pytest.fixture
def imported(tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 17]> g (float[2] a, float[2] b, float[2] c)'
        " => (float[2] y) { d = Sub(a, b) y = Div(d, c) }"
    )
    for value, name in zip(model.graph.input, NAMES, strict=True):
        value.name = name
    model.graph.node[0].input[:] = NAMES[:2]
    model.graph.node[1].input[1] = NAMES[2]
    onnx.save(model, tmp_path / "m.onnx")
    harness.canter("import", tmp_path / "m.onnx", "-o", tmp_path / "m.mlir")
    return tmp_path / "m.mlir"


def run(program, *inputs, status=0):
    """Each input is an array for a .npy file, or a dictionary for an .npz file."""
    flags = ["--output", program.parent]
    for i, given in enumerate(inputs):
        is_named = isinstance(given, dict)
        path = program.parent / f"{i}.{'npz' if is_named else 'npy'}"
        np.savez(path, **given) if is_named else np.save(path, given)
        flags += ["--input", path]
    done = harness.canter("run", program, *flags, status=status)
    return done.stderr if status else harness.load_outputs(program.parent)[0].tolist()


@pytest.mark.parametrize(
    "command",
    [
        "convert n.mlir --generic",
        "convert n.mlirbc --strip-locations --target minimum",
        "convert n.hlo",
        "opt n.mlir",
        "opt n.hlo",
    ],
)
def test_the_names_of_a_model_last_through_every_form(imported, command):
    verb, name, *flags = command.split()
    harness.canter(verb, imported, "-o", imported.with_name(name), *flags)
    for program in imported, imported.with_name(name):
        assert run(program, BACKWARD) == EXPECTED.tolist()
        assert canter.compile(program)(**BACKWARD).tolist() == EXPECTED.tolist()


def test_arrays_without_names_fill_the_other_places(imported):
    middle = {NAMES[1]: B}
    assert run(imported, middle, A, C) == EXPECTED.tolist()
    assert run(imported, middle | {"arr_0": A, "arr_1": C}) == EXPECTED.tolist()
    assert run(imported, {"z": A, "y": B, "x": C}) == EXPECTED.tolist()


def test_names_must_match_all_or_none(imported):
    said = run(imported, {"input_ids": A, "mask": B, "input_1": C}, status=1)
    assert '"mask.npy" in' in said
    assert '"input_ids", "/mask/in:0", "input_1"' in said
    said = run(imported, {"input_ids": A, "input_1": C}, {"mask": B}, status=1)
    assert '"mask.npy" in' in said
    said = run(imported, {"input_ids": A, "input_1": C}, status=1)
    assert 'no --input for "/mask/in:0"' in said
    said = run(imported, {"input_ids": A, "input_1": C}, {"input_1": C}, status=1)
    assert "are both for one input" in said


def test_the_builder_keeps_names(tmp_path):
    f = built()
    for program in f, str(f), canter.serialize(f):
        call = canter.compile(program)
        assert call.parameter_names == ["a", "b", "c"]
        assert call(c=C, b=B, a=A).tolist() == EXPECTED.tolist()
        assert call.run_until(bool, A, c=C, b=B).tolist() == EXPECTED.tolist()
    canter.save(f, tmp_path / "f.mlirbc")
    assert run(tmp_path / "f.mlirbc", {"c": C, "a": A, "b": B}) == EXPECTED.tolist()


def test_a_graph_keeps_names():
    g = graph.ComputeGraph()
    g.output(g.op("sub", g.input("a", "f32", (2,)), g.input("b", "f32", (2,))))
    assert canter.compile(graph.convert(g))(b=B, a=A).tolist() == (A - B).tolist()


def test_wrong_keywords_are_named():
    call = canter.compile(built())
    with pytest.raises(TypeError, match='no input called "d"; it has "a", "b", "c"'):
        call(A, B, d=C)
    with pytest.raises(TypeError, match='"a" of @main is given twice'):
        call(A, B, a=C)
    with pytest.raises(TypeError, match='"b" of @main is missing'):
        call(A, c=C)
    unnamed = "func.func @main(%x: tensor<f32>) { return }"
    with pytest.raises(TypeError, match="its inputs have no names"):
        canter.compile(unnamed)(x=1)
