"""Each rewrite rule has a file in tests/rules, with a graph before and after it.

The second half of a file is what the rule alone makes of the first. CANTER_BLESS=1
rewrites it. The results of the second half are compared with XLA's for the first.
"""

import os
import re

import numpy as np
import pytest

from harness import ROOT, canter, run_canter, run_xla

FOLDER = ROOT / "tests/rules"
DIVIDER = "\n// After the rule:\n"
TYPES = {"pred": bool, "s8": np.int8, "u8": np.uint8, "s32": np.int32, "u32": np.uint32}
TYPES |= {"f16": np.float16, "f32": np.float32, "f64": np.float64, "c64": np.complex64}


@pytest.fixture(scope="module")
def rules():
    """The names of all rules."""
    listing = canter("opt", "--list-passes").stdout
    return set(re.findall(r"^ +rule (\S+)$", listing, re.M))


def arguments(graph):
    """Small whole numbers, whose sums are exact in any order."""
    entry = graph[graph.index("ENTRY") :]
    found = re.findall(r"(\w+)\[([\d,]*)\] parameter\((\d+)\)", entry)
    rng = np.random.default_rng(0)
    arrays = []
    for name, sizes, _ in sorted(found, key=lambda x: int(x[2])):
        shape = [int(size) for size in sizes.split(",") if size]
        real, imaginary = rng.integers(-3, 4, (2, *shape))
        values = real + 1j * imaginary if name == "c64" else real
        arrays.append(np.asarray(values).astype(TYPES[name]))
    return arrays


def test_every_rule_has_a_file(rules):
    assert rules == {path.stem for path in FOLDER.glob("*.hlo")}


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.hlo")), ids=lambda x: x.stem)
def test_a_rule_rewrites_its_graph(tmp_path, rules, path):
    before, _, expected = path.read_text().partition(DIVIDER)

    def without(names):
        flags = ["--passes", "lower", "--disable", ",".join(sorted(names))]
        canter("opt", "-", *flags, "-o", tmp_path / "out.hlo", input=before)
        return (tmp_path / "out.hlo").read_text()

    after = without(rules - {path.stem})
    assert after != without(rules), "the rule does not apply"
    if os.environ.get("CANTER_BLESS"):
        path.write_text(before + DIVIDER + after)
    else:
        assert after == expected

    inputs = arguments(before)
    if "while(" in before:  # XLA crashes on a loop in the body of another op.
        wanted = run_canter(tmp_path, before, inputs, engine="reference")
    else:
        wanted = run_xla(canter("convert", "-", "-o", "-", input=before).stdout, inputs)
    got = run_canter(tmp_path, after, inputs, engine="reference")
    for ours, theirs in zip(got, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5, strict=True)
