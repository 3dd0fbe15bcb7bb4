"""Time the workloads on one thread and on two, and beside a busy loop on each core.

Prints a Markdown table, with the gains that `canter explain --profile` predicts. It
takes the workloads of models.py and fields.py that need over 5 ms on one thread, and
two loops of small steps. Naming workloads takes those, whatever their time.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean, median

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import canter
import export
import fields
import models
from layers import Array, Inputs, Tree, Workload, dense
from versus_xla import execute, load_arrays

Call = Callable[[], object]
Row = dict[str, float]

LEAST_MS = 5
# Reading its arguments alone takes this share of the memory's bandwidth.
AT_THE_LIMIT = 0.7
COLUMNS = {
    "one": "One thread, ms",
    "gain": "Gain of two",
    "predicted_2": "Predicted for 2",
    "predicted_16": "Predicted for 16",
    "busy": "Busy cores: default over one",
}


def rnn_gradient() -> Workload:
    """The gradient of a recurrent network: 64 units, 200 steps, batch 32."""
    r = Inputs(61)

    def loss(p: Tree, xs: Array) -> Array:
        def step(h: Array, x: Array) -> tuple[Array, Array]:
            h = jnp.tanh(dense(p[0], x) + dense(p[1], h))
            return h, h.sum()

        return lax.scan(step, jnp.zeros((32, 64)), xs)[1].mean()

    return jax.grad(loss), ((r.dense(32, 64), r.dense(64, 64)), r.noise(200, 32, 32))


WORKLOADS = models.WORKLOADS | fields.WORKLOADS | {"rnn_gradient": rnn_gradient}
SMALL_STEPS = ("hmc_logreg", "rnn_gradient")


def repeat(call: Call, seconds: float) -> list[float]:
    """The milliseconds of each call, for about so many seconds."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < 1e3 * seconds:
        start = time.perf_counter()
        call()
        times.append(1e3 * (time.perf_counter() - start))
    return times


def take_turns(
    calls: list[Call], rounds: int, seconds: float
) -> list[list[list[float]]]:
    """The times by call and by round."""
    turns = [[repeat(call, seconds) for call in calls] for _ in range(rounds)]
    return [list(times) for times in zip(*turns, strict=True)]


@contextlib.contextmanager
def busy_cores() -> Iterator[None]:
    """Keep a process spinning on each CPU that this one may use."""
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
    loops: list[subprocess.Popen[bytes]] = []
    try:
        for cpu in os.sched_getaffinity(0):
            loops.append(subprocess.Popen([sys.executable, "-S", "-c", spin]))
            os.sched_setaffinity(loops[-1].pid, {cpu})
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def predict(folder: Path, options: argparse.Namespace) -> Row:
    """The predicted gains, and the bytes that two threads read in a millisecond."""
    words = [options.canter, "explain", folder / "program.mlirbc", "--input", folder]
    flags = ["--profile", "--json", "--threads", 2, "--seconds", 4 * options.seconds]
    report = json.loads(execute(words + flags, timeout=600))
    gains = {f"predicted_{x['cores']}": x["gain"] for x in report["predictions"]}
    return gains | {"bandwidth": report["bandwidths"][-1]["bytes_per_second"] / 1e3}


def measure(folder: Path, options: argparse.Namespace) -> Row | None:
    """A workload's figures, or None if it is too short."""
    arguments = load_arrays(folder, "input")

    def on(threads: int) -> Call:
        program = canter.compile(folder / "program.mlirbc", threads=threads)
        program(*arguments)
        return lambda: program(*arguments)

    one = on(1)
    is_wanted = options.names or folder.name in SMALL_STEPS
    if not is_wanted and min(repeat(one, 0)) < LEAST_MS:
        return None
    row: Row = {}
    if "idle" in options.parts:
        sides = take_turns([one, on(2)], options.rounds, options.seconds)
        row["one"], row["two"] = (min(map(median, side)) for side in sides)
        row["gain"] = row["one"] / row["two"]
    if "prediction" in options.parts:
        row |= predict(folder, options)
    if "two" in row and "bandwidth" in row:
        rate = sum(x.nbytes for x in arguments) / row["two"]
        row["is_at_limit"] = rate >= AT_THE_LIMIT * row["bandwidth"]
    if "busy" in options.parts:
        calls = [one, on(0)]
        # The means count, since most short calls fit in a time slice.
        with busy_cores():
            sides = take_turns(calls, options.rounds, 2 * options.seconds)
        alone, default = (np.concatenate(side).mean() for side in sides)
        row["busy"] = default / alone
    return row


def print_row(name: str, row: Row) -> None:
    """One line of the table."""
    cells = (f"{row[key]:.2f}" if key in row else "" for key in COLUMNS)
    mark = " (memory-bound)" if row.get("is_at_limit") else ""
    print(f"| {name}{mark} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    """Measure the workloads, and end with the geometric means of the long ones."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads to use")
    parser.add_argument("--canter", default="canter", help="the command")
    parser.add_argument("--exported", type=Path, help="keeps the workloads' files")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.1, help="of one turn")
    parts = ["idle", "prediction", "busy"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"unknown: {' '.join(sorted(unknown))}")
    jax.config.update("jax_platforms", "cpu")

    print(f"| Workload | {' | '.join(COLUMNS.values())} |")
    print("| --- |" + " ---: |" * len(COLUMNS))
    long_ones = []
    for name in options.names or WORKLOADS:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.exported or Path(scratch)) / name
            if not folder.exists():
                export.export(WORKLOADS[name], folder)
            row = measure(folder, options)
        if row is None:
            continue
        print_row(name, row)
        if name not in SMALL_STEPS and not row.get("is_at_limit"):
            long_ones.append(row)
    if long_ones:
        means = {
            key: [row[key] for row in long_ones]
            for key in long_ones[0]
            if key in COLUMNS
        }
        print_row("Geometric mean", {k: geometric_mean(v) for k, v in means.items()})


if __name__ == "__main__":
    main()
