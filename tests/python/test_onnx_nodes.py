"""The onnx package's node tests, for every operator that Canter lists.

docs/graph.md has the operators, and the tests that fail with the reason for each. Both
lists are checked here, so a test that starts to pass must leave the page.
"""

import fnmatch
import re
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

import canter
from canter import graph
from harness import ROOT

PAGE = (ROOT / "docs/graph.md").read_text()
OPERATORS = {op for op in graph.ConverterRegistry().ops if "." in op}

# The onnx package has no test for these. test_onnx_signals.py and test_onnx_sizes_from_data.py do.
WITHOUT_NODE_TESTS = [
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "Multinomial",
    "ConcatFromSequence",
    "SequenceErase",
]


def section(title):
    return re.split(r"\n#+ ", PAGE.split(f"# {title}\n")[1])[0]


EXCUSED = [
    f"test_{pattern}"
    for row in section("Node tests that fail").splitlines()
    if row.startswith("| `")
    for pattern in re.findall(r"`([^`]+)`", row.split("|")[1])
]


def operators_of(proto):
    for node in proto.node:
        yield f"{node.domain or 'onnx'}.{node.op_type}"
        for attribute in node.attribute:
            yield from operators_of(attribute.g)


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        everything = collect_testcases(None)
    return [c for c in everything if set(operators_of(c.model.graph)) <= OPERATORS]


def to_array(value):
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


def flatten(outputs):
    """A sequence among a model's outputs becomes a result for each of its tensors."""
    return [x for one in outputs for x in (one if isinstance(one, list) else [one])]


def check(case, path):
    path.write_bytes(case.model.SerializeToString())
    run = canter.compile(str(graph.convert(graph.read_onnx(path))))
    for inputs, outputs in case.data_sets:
        results = run(*map(to_array, inputs))
        results = results if isinstance(results, tuple) else [results]
        for result, expected in zip(
            results, map(to_array, flatten(outputs)), strict=True
        ):
            assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
            if expected.dtype.kind in "biu":
                np.testing.assert_array_equal(result, expected)
                continue
            # The tolerances of onnx's own runner, which allows bfloat16 two units.
            rtol = max(case.rtol, 2**-6 * (expected.dtype.name == "bfloat16"))
            wide = "c16" if expected.dtype.kind == "c" else "f8"
            np.testing.assert_allclose(
                result.astype(wide), expected.astype(wide), rtol=rtol, atol=case.atol
            )


def test_node_tests_pass_or_are_listed(cases, tmp_path):
    failed = {}
    for case in cases:
        try:
            check(case, tmp_path / "model.onnx")
        except (canter.Error, AssertionError) as failure:
            failed[case.name] = " ".join(str(failure).split())[:300]
    names = [case.name for case in cases]
    listed = {name for pattern in EXCUSED for name in fnmatch.filter(names, pattern)}
    print(f"{len(cases) - len(failed)} of {len(cases)} node tests pass")
    unlisted = [f"{name}: {why}" for name, why in failed.items() if name not in listed]
    assert not unlisted, "\n".join(unlisted)
    assert listed == set(failed)
    assert all(fnmatch.filter(names, pattern) for pattern in EXCUSED)


def test_each_standard_operator_has_a_node_test(cases):
    tested = {op for case in cases for op in operators_of(case.model.graph)}
    standard = {op for op in OPERATORS if onnx.defs.has(op.removeprefix("onnx."))}
    assert len(standard) >= 100
    assert standard - tested == {f"onnx.{op}" for op in WITHOUT_NODE_TESTS}


def test_the_page_lists_the_operators():
    standard, others = section("Operators").split("`com.microsoft`")
    listed = {f"onnx.{op}" for op in re.findall(r"`(\w+)`", standard)}
    listed |= {f"com.microsoft.{op}" for op in re.findall(r"`(\w+)`", others)}
    assert listed == OPERATORS
