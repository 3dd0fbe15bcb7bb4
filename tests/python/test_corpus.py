"""Self-checking, valid and invalid programs: tests/cases and the public corpus."""

import re
from pathlib import Path

import numpy as np
import pytest

from harness import ENGINES, ROOT, canter, corpus

CASES = sorted((ROOT / "tests/cases").glob("*.mlir"))
REJECTED = [case for case in CASES if case.name.endswith(".reject.mlir")]
SELF_CHECKING = {"jax": 1860, "interpret": 81, "math": 37, "quantized": 102}
# Files that the fast engine misses by rounding alone, with the measured error of the one
# element that misses, in ULP. Their checks allow 3.
ROUNDING_MISSES = {"random_gamma_float64_3_chlo.mlir": 5}
# Files whose expected values are XLA's, and further from the truth than their checks allow.
WRONG_EXPECTATIONS = {
    "sinh_float32_20_20_chlo.mlir": np.sinh,
    "cosh_float32_20_20_chlo.mlir": np.cosh,
}


def errors(
    command: str, files: list[Path], engine: str | None = None
) -> dict[Path, list[str]]:
    """Each file that fails, with the first lines of its messages."""
    done = canter(command, *files, engine=engine, status=None)
    found: dict[Path, list[str]] = {}
    for path, rest in re.findall(
        r"^(/.*?\.mlir)(:.* error: .*)$", done.stderr, re.MULTILINE
    ):
        found.setdefault(Path(path), []).append(rest)
    assert done.stdout.endswith(
        f"{len(files) - len(found)} passed, {len(found)} failed\n"
    )
    return found


def programs(folder: str, count: int) -> list[Path]:
    files = sorted(corpus(folder).glob("*.mlir"))
    assert len(files) == count
    return files


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "case", [c for c in CASES if c not in REJECTED], ids=lambda c: c.stem
)
def test_case_holds(case, engine):
    assert canter("test", case, engine=engine).stdout == "1 passed, 0 failed\n"


@pytest.mark.parametrize("case", REJECTED, ids=lambda c: c.stem)
def test_case_is_rejected(case):
    assert re.match(
        rf"{re.escape(str(case))}:3:\d+: error: ",
        canter("check", case, status=1).stderr,
    )


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("folder", SELF_CHECKING)
def test_self_checking_programs_pass(folder, engine):
    assert_checks_hold(programs(folder, SELF_CHECKING[folder]), engine)


def assert_checks_hold(files: list[Path], engine: str | None) -> None:
    if engine != "reference":  # Only the reference engine has a grid of processes.
        files = [f for f in files if b"interpreter.run_parallel" not in f.read_bytes()]
    found = errors("test", files, engine)
    for file in [f for f in files if f.name in WRONG_EXPECTATIONS]:
        del found[file]
    for file in [
        f for f in found if f.name in ROUNDING_MISSES and engine != "reference"
    ]:
        (message,) = found.pop(file)
        distance = re.search(r"check failed: 1 of .*\((\d+) ULP apart\)", message)
        assert int(distance[1]) <= ROUNDING_MISSES[file.name]
        canter("test", "--exact", file, engine=engine)
    assert found == {}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", WRONG_EXPECTATIONS)
def test_canter_is_right_where_the_corpus_is_wrong(tmp_path, name, engine):
    text = (corpus("jax") / name).read_text()
    x, stored = (
        np.frombuffer(bytes.fromhex(digits), np.float32)
        for digits in re.findall(r'dense<"0x(\w+)">', text)
    )
    truth = WRONG_EXPECTATIONS[name](x.astype(np.float64))
    ulp = np.spacing(np.abs(truth).astype(np.float32))
    (tmp_path / name).write_text(re.sub(r".*@check\..*", "", text))
    canter("run", tmp_path / name, "--output", tmp_path, engine=engine)
    ours = np.load(tmp_path / "output_0.npy").ravel()
    assert np.max(np.abs(ours - truth) / ulp) < 2
    assert np.max(np.abs(stored - truth) / ulp) > 3


@pytest.mark.parametrize("engine", ENGINES)
def test_unchecked_programs_run(engine):
    found = errors("test", programs("unchecked", 24), engine)
    assert [
        m for messages in found.values() for m in messages if "check failed" not in m
    ] == []


@pytest.mark.parametrize(
    ("folder", "count"), [("valid", 183), ("dynamic", 305), ("models", 3)]
)
def test_valid_programs_are_accepted(folder, count):
    assert errors("check", programs(folder, count)) == {}


def test_invalid_programs_are_rejected_at_a_place():
    files = programs("invalid", 596)
    found = errors("check", files)
    assert [
        f.name for f in files if not re.match(r":\d+:\d+:", found.get(f, [""])[0])
    ] == []
