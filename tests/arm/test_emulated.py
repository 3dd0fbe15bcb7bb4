"""The build for AArch64, on emulated CPUs. `make test-aarch64` builds it and runs this.

CANTER_SAMPLE=N takes about every Nth program, and leaves out the slowest C++ tests.
"""

import os
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import compare
import harness
from harness import ROOT, canter, load_outputs, run
from models import WORKLOADS
from test_corpus import CASES, REJECTED, SELF_CHECKING, assert_checks_hold, programs
from versus_xla import load_arrays

BUILD = ROOT / "build/aarch64"
NATIVE = harness.CANTER
SAMPLE = int(os.environ.get("CANTER_SAMPLE") or 1)
# The first has every feature. The quicker way to sign pointers changes nothing that a program sees.
CPUS = {"max": "max,pauth-impdef=on", "armv8.0": "cortex-a53"}


@pytest.fixture(params=CPUS)
def emulator(request) -> list[str]:
    return ["qemu-aarch64", "-cpu", CPUS[request.param]]


@pytest.fixture
def arm(emulator, tmp_path, monkeypatch) -> Path:
    """Makes the emulated command the program under test."""
    script = tmp_path / "canter"
    command = shlex.join([*emulator, str(BUILD / "bin/canter")])
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
    monkeypatch.setattr(harness, "CANTER", script)
    return script


def test_kernels_are_neon_code(arm, tmp_path):
    canter("run", ROOT / "examples/attention.mlir", "--dump-ir", tmp_path / "dump")
    (code,) = (tmp_path / "dump").glob("*-code.bin")
    ret = bytes.fromhex("c0035fd6")
    assert ret in code.read_bytes()


def test_cases_hold(arm):
    assert_checks_hold([case for case in CASES if case not in REJECTED], None)


@pytest.mark.parametrize("folder", SELF_CHECKING)
def test_self_checking_programs_pass(arm, folder):
    assert_checks_hold(programs(folder, SELF_CHECKING[folder])[::SAMPLE], None)


def gives_only_integers(program: Path) -> bool:
    results = re.search(r"@main\(\) -> (.*)", program.read_text())
    types = re.findall(r"tensor<(?:\d+x)*([^>]+)>", results[1] if results else "")
    return bool(types) and all(re.fullmatch(r"u?i(1|8|16|32|64)", t) for t in types)


def test_integer_results_equal_those_of_this_cpu(arm, tmp_path):
    files = list(filter(gives_only_integers, programs("jax", SELF_CHECKING["jax"])))
    assert len(files) > 500
    for file in files[::SAMPLE]:
        results = []
        for command in (arm, NATIVE):
            run(command, "run", file, "--output", tmp_path)
            results.append(load_outputs(tmp_path))
        assert results[0]
        for ours, theirs in zip(*results, strict=True):
            np.testing.assert_array_equal(ours, theirs, file.name, strict=True)


@pytest.fixture(scope="session")
def workloads(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("workloads")
    run(
        sys.executable,
        ROOT / "bench/export.py",
        folder,
        "--module",
        ROOT / "bench/small.py",
    )
    return folder


def test_small_workloads_agree_with_xla(arm, workloads, tmp_path):
    for name in WORKLOADS:
        folder = workloads / name
        canter(
            "run",
            folder / "program.mlir",
            "--input",
            folder,
            "--output",
            tmp_path / name,
        )
        print(name)
        compare.check(
            load_arrays(tmp_path / name, "output"), load_arrays(folder, "expected")
        )


def run_suite(emulator: list[str], suite: str, tests: str, **env: str) -> None:
    command = [
        *emulator,
        BUILD / f"bin/{suite}_test",
        "--gtest_brief=1",
        f"--gtest_filter={tests}",
    ]
    assert re.search(r"PASSED +\] [1-9]", run(*command, cwd=ROOT, env=os.environ | env))


@pytest.mark.parametrize(
    "tests",
    ["Elementwise.Unary*:Elementwise.Converts*"]
    if SAMPLE > 1
    else ["Elementwise.*", "ElementaryFunctions.*"],
)
def test_every_op_is_right(emulator, tests):
    run_suite(emulator, "differential", tests)


def test_generated_programs_agree_with_the_reference(emulator):
    if SAMPLE == 1:
        run_suite(emulator, "differential", "GeneratedPrograms.*")
    else:
        seeds = {"CANTER_SEEDS": f"0-{1400 // SAMPLE}", "CANTER_SCALE": "small"}
        run_suite(emulator, "differential", "*EveryRewrite:*InsideEachBuffer", **seeds)


def test_kernels_are_right(emulator):
    run_suite(emulator, "kernels", "Assembler.*" if SAMPLE > 1 else "*")
