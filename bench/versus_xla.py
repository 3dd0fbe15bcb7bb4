"""Time `canter bench` beside XLA's CPU backend on the workloads, in one run.

Prints Markdown tables. A ratio is Canter's figure over XLA's, so below 1 is better.
Exits with 1 if a workload fails or its outputs disagree.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import jax.numpy as jnp
import numpy as np

import compare
import registry

Figures = dict[str, float]
Pair = tuple[Figures, Figures]  # Canter's, then XLA's

HERE = Path(__file__).parent
COLUMNS = {
    "run_ms": "Run, ms",
    "compile_ms": "Compile, ms",
    "temp_mib": "Temporary, MiB",
}
# Canter's figures that are shown over its own run time.
OWN_COLUMNS = {"first_run_ms": "First run over warm", "least_ms": "Share of limit"}
TABLES = [("run_ms", "compile_ms"), ("temp_mib", "first_run_ms", "least_ms")]


def execute(command: list[object], timeout: float) -> str:
    """A command's output; raise RuntimeError with its messages if it fails."""
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(done.stderr.strip() or f"exit status {done.returncode}")
    return done.stdout


def load_arrays(folder: Path, prefix: str) -> list[np.ndarray]:
    """PREFIX_0.npy, PREFIX_1.npy and so on. Raw 2-byte elements are bfloat16."""
    paths = (folder / f"{prefix}_{i}.npy" for i in itertools.count())
    arrays = [np.load(path) for path in itertools.takewhile(Path.exists, paths)]
    return [x.view(jnp.bfloat16) if x.dtype == "V2" else x for x in arrays]


def check_outputs(folder: Path, options: argparse.Namespace) -> None:
    """Raise RuntimeError unless Canter agrees with the outputs that XLA left."""
    with tempfile.TemporaryDirectory() as output:
        command = [options.canter, "run", folder / "program.mlir", "--input", folder]
        execute([*command, "--output", output], options.timeout)
        got = load_arrays(Path(output), "output")
    compare.check(got, load_arrays(folder, "expected"))


def report(command: list[object], folder: Path, options: argparse.Namespace) -> Any:
    """What a command says of a workload's artifact, in a fresh process."""
    flags = ["--input", folder, "--json", "--seconds", options.seconds]
    words = [options.canter, *command, folder / "program.mlirbc", *flags]
    return json.loads(execute(words, options.timeout))


def least_ms(folder: Path, options: argparse.Namespace) -> float:
    """The time of the kernels if each ran at the machine's limit."""
    kernels = report(["explain", "--profile"], folder, options)["kernels"]
    return sum(kernel["limit_ms"] for kernel in kernels)


def time_canter(folder: Path, options: argparse.Namespace) -> Figures:
    """Compile time includes reading the artifact."""
    figures = report(["bench"], folder, options)
    return {
        "first_run_ms": figures["first_run_ms"],
        "run_ms": figures["run_ms"],
        "compile_ms": figures["parse_ms"] + figures["compile_ms"],
        "temp_mib": figures["temp_bytes"] / compare.MIB,
    }


def time_xla(folder: Path, options: argparse.Namespace) -> Figures:
    """Figures from a fresh process."""
    row = compare.spawn(folder.name, "cpu", options)
    return {key: row[key] for key in COLUMNS}


def measure(folder: Path, options: argparse.Namespace) -> Pair:
    """Medians over rounds that alternate which side goes first."""
    check_outputs(folder, options)
    sides: list[tuple[Callable[[Path, argparse.Namespace], Figures], list[Figures]]]
    sides = [(time_canter, []), (time_xla, [])]
    for turn in range(options.rounds):
        for timer, rounds in sides[:: -1 if turn % 2 else 1]:
            rounds.append(timer(folder, options))
    ours, theirs = (
        {key: median(figures[key] for figures in rounds) for key in rounds[0]}
        for _, rounds in sides
    )
    return ours | {"least_ms": least_ms(folder, options)}, theirs


def export_and_measure(name: str, options: argparse.Namespace) -> Pair:
    """Measure one workload, whose files last no longer than that takes."""
    if options.exported:
        return measure(options.exported / name, options)
    with tempfile.TemporaryDirectory() as out:
        command: list[object] = [sys.executable, HERE / "export.py", out, name]
        execute([*command, f"--module={options.module}"], options.timeout)
        return measure(Path(out, name), options)


def number(value: float) -> str:
    """Three significant digits, with no exponent."""
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def ratios(pairs: list[Pair], key: str) -> list[float]:
    """The ratios of the pairs in which neither figure is zero."""
    return [a[key] / b[key] for a, b in pairs if a[key] and b[key]]


def print_line(cells: list[str]) -> None:
    """Print one line of the table."""
    print(f"| {' | '.join(cells)} |", flush=True)


def print_row(
    label: str, keys: tuple[str, ...], pairs: list[Pair], with_figures: bool
) -> None:
    """Print the geometric means of the pairs' ratios, after the first's figures."""
    cells = [label]
    for key in keys:
        if key in OWN_COLUMNS:
            defined = [ours[key] / ours["run_ms"] for ours, _ in pairs]
        else:
            cells += [number(side[key]) if with_figures else "" for side in pairs[0]]
            defined = ratios(pairs, key)
        cells.append(number(geometric_mean(defined)) if defined else "-")
    print_line(cells)


def print_table(keys: tuple[str, ...], pairs: dict[str, Pair]) -> None:
    """Print a row for each workload, and one of geometric means."""
    titles: list[str] = []
    for key in keys:
        titles += (
            [COLUMNS[key], "XLA", "Ratio"] if key in COLUMNS else [OWN_COLUMNS[key]]
        )
    print_line(["Workload", *titles])
    print_line(["---", *["---:"] * len(titles)])
    for name, pair in pairs.items():
        print_row(name, keys, [pair], with_figures=True)
    means = f"**Geometric mean of {len(pairs)}**"
    print_row(means, keys, list(pairs.values()), with_figures=False)
    print()


def main() -> int:
    """Print the tables; return 1 if a workload fails or disagrees."""
    parser = argparse.ArgumentParser(description=__doc__)
    beside_python = Path(sys.executable).with_name("canter")
    parser.add_argument("--canter", default=beside_python, help="the program to time")
    parser.add_argument("--exported", type=Path, help="reuse export.py's OUT")
    parser.add_argument("--rounds", type=int, default=3, help="processes per side")
    parser.add_argument("--seconds", type=float, default=0.3, help="timed per process")
    parser.add_argument("--timeout", type=float, default=300, help="limit per process")
    options, chosen = registry.parse_args(parser)
    if options.rounds < 1:
        parser.error("need at least one round")

    pairs: dict[str, Pair] = {}
    failures: list[str] = []
    for name in chosen:
        try:
            pairs[name] = export_and_measure(name, options)
        except (OSError, RuntimeError, subprocess.TimeoutExpired) as problem:
            failures.append(f"{name} FAILED: {problem}")
    for keys in TABLES if pairs else ():
        print_table(keys, pairs)
    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
