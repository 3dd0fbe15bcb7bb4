"""A layer of src/ can include only the layers that it names."""

import json
import shlex
import subprocess

import pytest

from harness import ROOT

BUILD = ROOT / "build/release"


def include_in(layer, header):
    """How the compiler ends for a file that is built as those of a layer are."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    folder = ROOT / "src" / layer
    model = next(x for x in commands if (BUILD / x["file"]).resolve().parent == folder)
    compiler, *flags = shlex.split(model["command"])
    flags = [flag for flag in flags if flag.startswith(("-I", "-D", "-std"))]
    return subprocess.run(
        [compiler, *flags, "-fsyntax-only", "-x", "c++", "-"],
        input=f'#include "{header}"\n',
        cwd=model["directory"],
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("layer", "allowed", "forbidden"),
    [
        ("hlo", "base/shape.h", "stablehlo/module.h"),
        ("cpu/execute", "cpu/program/buffer.h", "hlo/op.h"),
        ("cpu/execute", "cpu/machine/cost.h", "cpu/plan/arena.h"),
        ("cpu/lowering", "hlo/op.h", "cpu/plan/arena.h"),
        ("cpu/codegen", "cpu/emit/registers.h", "cpu/emit/x86/x86.h"),
        # The layers that a used layer uses, or holds, are not passed on.
        ("api", "cpu/machine/isa.h", "cpu/plan/arena.h"),
        ("capi", "stablehlo/version.h", "hlo/op.h"),
    ],
)
def test_an_include_across_a_wall_does_not_compile(layer, allowed, forbidden):
    assert (ROOT / "src" / forbidden).exists()
    fine = include_in(layer, allowed)
    assert fine.returncode == 0, fine.stderr
    refused = include_in(layer, forbidden)
    assert refused.returncode != 0
    assert forbidden in refused.stderr and "not found" in refused.stderr
