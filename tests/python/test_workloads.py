"""The benchmark's workloads and real exported models, against XLA.

CANTER_WORKLOADS may name a folder that bench/export.py has filled, to save the time.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from jaxlib import _hlo, _jax

import compare
import mlir_oracle
from canter import compile as compile_program
from harness import (
    CANTER,
    ISAS,
    PLUGINS,
    ROOT,
    canter,
    corpus,
    open_in_chromium,
    run_xla,
    save_inputs,
)
from models import WORKLOADS
from versus_xla import load_arrays


@pytest.fixture(scope="module", params=WORKLOADS)
def workload(request, tmp_path_factory) -> Iterator[Path]:
    if exported := os.environ.get("CANTER_WORKLOADS"):
        yield Path(exported, request.param)
        return
    out = tmp_path_factory.mktemp("workload")
    subprocess.run(
        [sys.executable, ROOT / "bench/export.py", out, request.param], check=True
    )
    yield out / request.param
    shutil.rmtree(out)


@pytest.fixture(scope="module", params=["pt_bert", "searchless_chess_9m"])
def model(request, tmp_path_factory) -> Iterator[Path]:
    """A model of the corpus with seeded inputs, laid out as a workload is."""
    program = corpus(f"models/{request.param}.mlir").read_text()
    signature = re.search(r"@main\(.*\) ->", program)[0]
    rng = np.random.default_rng(0)
    inputs = []
    for sizes, element in re.findall(r"tensor<((?:\d+x)*)(f32|i32)>", signature):
        shape = [int(n) for n in sizes.split("x")[:-1]]
        if element == "i32":  # Two is the size of the smallest table that is indexed.
            inputs.append(rng.integers(2, size=shape, dtype=np.int32))
        else:  # Weights that keep activations near 1, so that every layer counts.
            scale = shape[-1] ** -0.5 if len(shape) > 1 else 1
            inputs.append(rng.standard_normal(shape, np.float32) * np.float32(scale))
    folder = tmp_path_factory.mktemp("model")
    (folder / "program.mlir").write_text(program)
    save_inputs(folder, inputs)
    for i, result in enumerate(run_xla(program, inputs)):
        np.save(folder / f"expected_{i}.npy", result)
    yield folder
    shutil.rmtree(folder)


def assert_agrees(folder: Path, isa: str, output: Path, name="program.mlir") -> None:
    canter(
        "run",
        folder / name,
        "--input",
        folder,
        "--output",
        output,
        engine=isa,
    )
    want = load_arrays(folder, "expected")
    assert want
    compare.check(load_arrays(output, "output"), want)


@pytest.mark.parametrize("isa", ISAS)
def test_workload_agrees_with_xla(workload, isa, tmp_path):
    assert_agrees(workload, isa, tmp_path)


def test_workload_runs_from_its_artifact(workload, tmp_path):
    assert_agrees(workload, ISAS[-1], tmp_path, "program.mlirbc")


@pytest.mark.parametrize("plugin", PLUGINS.values(), ids=PLUGINS)
def test_workload_runs_on_a_plugin(workload, plugin):
    run = compile_program(workload / "program.mlir", plugin=plugin)
    results = run(*load_arrays(workload, "input"))
    results = list(results) if isinstance(results, tuple) else [results]
    compare.check(results, load_arrays(workload, "expected"))


def test_workload_is_explained(workload, tmp_path):
    flags = [workload / "program.mlir", "--input", workload]
    kernels = json.loads(canter("explain", *flags, "--json").stdout)["kernels"]
    assert sum(k["flops"] for k in kernels) > 0
    if workload.name == "gpt2_prefill":
        canter("explain", *flags, "--profile", "-o", tmp_path / "a.html")
        page = open_in_chromium(tmp_path / "a.html")
        assert page.count('<div class="row') == len(kernels)
        assert ">Hot kernels</h2>" in page


def test_workload_crosses_to_xla_and_back_as_hlo(workload, tmp_path):
    ours, back, theirs = tmp_path / "a.hlo", tmp_path / "a.mlir", tmp_path / "b.hlo"
    canter("opt", workload / "program.mlir", "-o", ours)
    _hlo.hlo_module_from_text(ours.read_text())
    canter("convert", ours, "-o", back)
    assert_agrees(workload, ISAS[-1], tmp_path, back)
    results = run_xla(back.read_text(), load_arrays(workload, "input"))
    compare.check(results, load_arrays(workload, "expected"))

    # This is what lowered.as_text("hlo") does.
    program = (workload / "program.mlir").read_text()
    module = _jax.mlir.mlir_module_to_xla_computation(program).as_hlo_module()
    theirs.write_text(module.to_string(_hlo.HloPrintOptions.short_parsable()))
    assert_agrees(workload, ISAS[-1], tmp_path, theirs)


def test_workload_crosses_to_jaxlib_and_back_as_mhlo(workload, tmp_path):
    program = workload / "program.mlir"
    ours = canter("convert", program, "-o", "-", "--dialect", "mhlo").stdout
    assert "stablehlo" not in ours
    assert mlir_oracle.parse(ours).operation.verify()
    back = canter("convert", "-", "-o", "-", input=ours).stdout
    assert back == canter("convert", program, "-o", "-").stdout
    (tmp_path / "theirs.mlir").write_text(str(mlir_oracle.to_mhlo(program.read_text())))
    assert_agrees(workload, ISAS[-1], tmp_path, tmp_path / "theirs.mlir")


@pytest.mark.parametrize("isa", ISAS)
def test_model_agrees_with_xla(model, isa, tmp_path):
    assert_agrees(model, isa, tmp_path)


def test_benchmark_prints_its_table():
    command = [sys.executable, ROOT / "bench/versus_xla.py", f"--canter={CANTER}"]
    command += ["--rounds=1", "--seconds=0", "attend_64"]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    times, memory = out.strip().split("\n\n")
    for table in (memory, times):
        titles, _, row, mean = (x[2:-2].split(" | ") for x in table.splitlines())
        assert len(titles) == len(row) == len(mean)
        assert row[0] == "attend_64"
        assert float(row[3]) == pytest.approx(float(row[1]) / float(row[2]), rel=0.02)
        assert mean[3] == row[3]
