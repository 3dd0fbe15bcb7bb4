"""Time and memory with ten times the ops, and ten times the weights, of llama_decode.

That workload has the most of both. Prints a Markdown table, and exits with 1 if a figure
grows more than 12 times. It needs about 7 GB of memory.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import jax
from jax import Array

from layers import Tree
from networks import llama_decode
from versus_xla import execute, number, print_line

FACTOR, MOST_GROWTH = 10, 12
FIGURES = {
    "parse_ms": "Read, ms",
    "compile_ms": "Compile, ms",
    "first_run_ms": "First run, ms",
    "total_ms": "All three, ms",
    "run_ms": "Warm run, ms",
    "peak_mib": "Peak MiB",
}
# A child's peak starts at its parent's, so a small Python stands between them.
USAGE = """import os, sys
usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2]
print(usage.ru_maxrss / 1024)"""


def count(tree: Tree) -> int:
    """The elements of all its arrays."""
    return sum(leaf.size for leaf in jax.tree.leaves(tree))


def widened(params: Tree, factor: float) -> Tree:
    """With a larger vocabulary and hidden layers, which leaves the ops as they are."""
    sizes = len(params["words"]), len(params["blocks"][0]["down"])

    def widen(x: Array) -> jax.ShapeDtypeStruct:
        shape = [round(n * factor / 64) * 64 if n in sizes else n for n in x.shape]
        return jax.ShapeDtypeStruct(shape, x.dtype)

    return jax.tree.map(widen, params)


def programs() -> dict[str, tuple[str, int]]:
    """The text of each, and the number of its weights."""
    step, (params, *rest) = llama_decode()

    def steps(params: Tree, cache: Tree, token: Array, pos: Array) -> Tree:
        for i in range(FACTOR):
            logits, cache = step(params, cache, token, pos + i)
            token = logits.argmax().reshape(token.shape)
        return logits, cache

    fixed = count(widened(params, 0))
    heavy = widened(params, (FACTOR * count(params) - fixed) / (count(params) - fixed))
    variants = {
        "llama_decode": (step, params),
        "Ten steps of it, written out": (steps, params),
        "Ten times its weights": (step, heavy),
    }
    return {
        name: (jax.jit(fn).lower(weights, *rest).as_text(), count(weights))
        for name, (fn, weights) in variants.items()
    }


def measure(program: Path, options: argparse.Namespace) -> dict[str, float]:
    """Of one process, which makes up its inputs. One thread makes its time steadier."""
    bench = [options.canter, "bench", program, "--json", "--seconds", 0, "--threads", 1]
    output = execute([sys.executable, "-S", "-c", USAGE, *bench], options.timeout)
    report, peak = output.strip().rsplit("\n", 1)
    figures = json.loads(report)
    total = figures["parse_ms"] + figures["compile_ms"] + figures["first_run_ms"]
    return dict(figures, total_ms=total, peak_mib=float(peak))


def main() -> int:
    """Print the least of each figure over the rounds, and its growth."""
    parser = argparse.ArgumentParser(description=__doc__)
    beside_python = Path(sys.executable).with_name("canter")
    parser.add_argument("--canter", default=beside_python, help="the program to time")
    parser.add_argument("--rounds", type=int, default=5, help="processes per program")
    parser.add_argument("--timeout", type=float, default=300, help="limit per process")
    options = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")

    print_line(["Program", "Ops", "Weights", *FIGURES.values()])
    print_line(["---", *["---:"] * (2 + len(FIGURES))])
    first: list[float] = []
    worst = 0.0
    made = programs()
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{i}.mlir") for i in range(len(made))]
        for path, (text, _) in zip(paths, made.values(), strict=True):
            path.write_text(text)
        # The programs take turns, since a shared machine's speed drifts.
        rounds = [[measure(x, options) for x in paths] for _ in range(options.rounds)]
    for turn, (name, (text, weights)) in enumerate(made.items()):
        least = [min(one[turn][key] for one in rounds) for key in FIGURES]
        cells = [number(figure) for figure in least]
        for i, base in enumerate(first):
            cells[i] += f" ({least[i] / base:.1f}x)"
            worst = max(worst, least[i] / base)
        ops = sum(line.lstrip().startswith("%") for line in text.splitlines())
        print_line([name, f"{ops:,}", f"{weights:,}", *cells])
        first = first or least
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
