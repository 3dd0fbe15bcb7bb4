"""Time single ops on Canter beside XLA, and print the cells where Canter does worst.

A cell is an op, a type, a size and a setting, and is named as in `sum_axis0/f32/large/grad`.
It exits with 1 if a cell of over 20 microseconds takes more than 1.25 of XLA's time, fails, or
gives other values.
"""

import argparse
import itertools
import json
import os
import random
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

os.environ["JAX_PLATFORMS"] = "canter,cpu"

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import peer
from sweep_idioms import all_idioms
from sweep_ops import INEXACT, Arrays, Op, all_ops

# The side of an op's main operand. Those of f32 take 0.6 KB, 160 KB and 4 MB.
SIDES = {"tiny": 12, "cached": 200, "large": 1000}
SETTINGS = ("alone", "loop", "vmap", "grad")
# A loop or a vmap takes so many operands of each size.
BATCHES = {"tiny": 200, "cached": 6, "large": 2}
LEAST_SECONDS = 20e-6
SLOWEST = 1.25

Call = Callable[[], Any]


@dataclass
class Timing:
    cell: str
    canter: float = 0
    xla: float = 0
    problem: str = ""

    @property
    def ratio(self) -> float:
        return self.canter / self.xla if self.xla else 0

    def is_slower_than(self, ratio: float) -> bool:
        return self.canter > LEAST_SECONDS and self.ratio > ratio

    def __str__(self) -> str:
        times = f"{self.canter * 1e6:11.1f}{self.xla * 1e6:11.1f}{self.ratio:8.2f}"
        return f"{self.cell:<50}{times}  {self.problem}"


@dataclass(frozen=True)
class Cell:
    op: Op
    type: str
    size: str
    setting: str

    def __str__(self) -> str:
        return f"{self.op.name}/{self.type}/{self.size}/{self.setting}"

    def program(self) -> tuple[Callable[..., Any], tuple[np.ndarray, ...]]:
        f = self.op.function
        args = self.op.operands(Arrays(self.type, SIDES[self.size]))
        if self.setting == "alone":
            return f, args
        if self.setting == "grad":
            return gradient_of(f), args
        stacked = tuple(np.stack([x] * BATCHES[self.size]) for x in args)
        if self.setting == "vmap":
            return jax.vmap(f), stacked
        return (lambda *xs: lax.map(lambda x: f(*x), xs)), stacked


def is_inexact(x: Any) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.inexact))


def gradient_of(f: Callable[..., Any]) -> Callable[..., Any]:
    def loss(*args: jax.Array) -> jax.Array:
        results = [y for y in jax.tree.leaves(f(*args)) if is_inexact(y)]
        if not results:
            raise NotImplementedError("there is nothing to differentiate")
        # Cubes, since the squares of an orthogonal matrix have a constant sum.
        return jnp.sum(jnp.stack([jnp.real(y * y * y).sum() for y in results]))

    return lambda *args: jax.grad(
        loss, [i for i, x in enumerate(args) if is_inexact(x)]
    )(*args)


def all_cells() -> Iterator[Cell]:
    for op in itertools.chain(all_ops(), all_idioms()):
        for cell in itertools.starmap(
            Cell, itertools.product([op], op.types, SIDES, SETTINGS)
        ):
            if cell.setting != "grad" or cell.type in INEXACT:
                yield cell


def compiled(device: Any, f: Callable[..., Any], args: tuple[np.ndarray, ...]) -> Call:
    with jax.default_device(device):
        placed = jax.device_put(args, device)
        executable = jax.jit(lambda *xs: f(*xs)).lower(*placed).compile()
    return lambda: jax.block_until_ready(executable(*placed))


def least_times(calls: tuple[Call, Call], seconds: float) -> list[float]:
    """The two take turns for about so long."""
    best, deadline = [np.inf, np.inf], time.perf_counter() + seconds
    while True:
        for side, call in enumerate(calls):
            time.sleep(0.001)  # The other side's threads stop spinning.
            turn_ends = time.perf_counter() + 0.001
            while (start := time.perf_counter()) < turn_ends or best[side] == np.inf:
                call()
                best[side] = min(best[side], time.perf_counter() - start)
        if time.perf_counter() > deadline:
            return best


def agree(ours: Any, theirs: Any, passes_16_bits: bool) -> bool:
    """Loosely, since the tests have the exact bounds, and XLA is not always the closer."""
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        if not is_inexact(b):
            if not np.array_equal(a, b):
                return False
            continue
        wide = np.complex128 if np.iscomplexobj(b) else np.float32
        x, y = (np.asarray(z).ravel()[:50_000].astype(wide) for z in (a, b))
        is_narrow = passes_16_bits or b.dtype.itemsize == 2
        bound = (0.1 if is_narrow else 2e-3) * abs(y[np.isfinite(y)]).max(initial=1e-30)
        if not np.isclose(x, y, rtol=0, atol=bound, equal_nan=True).all():
            return False
    return True


def is_right(cell: Cell, result: Any, expected: Any) -> bool:
    # The gradient of a conversion to 16 bits is computed in those, though its type is wider.
    passes_16_bits = cell.setting == "grad" and cell.op.name in ("to_f16", "to_bf16")
    if agree(result, expected, passes_16_bits):
        return True
    # XLA adds some long sums in 16 bits, where they stall, and jaxlib 0.12.2 miscompiles the
    # gradient of a normalization along a leading axis. So it is asked again, op by op.
    f, args = cell.program()
    is_narrow = "f16" in cell.type
    wide = (x.astype(np.float32) if is_narrow and is_inexact(x) else x for x in args)
    with jax.default_device(peer.xla_device()):
        return agree(result, f(*map(jnp.asarray, wide)), passes_16_bits or is_narrow)


def measure(cell: Cell) -> Timing | None:
    """None if JAX or XLA has no such program."""
    f, args = cell.program()
    try:
        xla = compiled(peer.xla_device(), f, args)
        expected = xla()
    except (NotImplementedError, TypeError, ValueError, jax.errors.JaxRuntimeError):
        return None
    try:
        ours = compiled(jax.devices("canter")[0], f, args)
        result = ours()
    except jax.errors.JaxRuntimeError as error:
        return Timing(str(cell), problem=str(error).splitlines()[0])
    timing = Timing(str(cell))
    timing.canter, timing.xla = least_times((ours, xla), 0)
    if timing.is_slower_than(0.9):  # Noise must not decide a close race.
        timing.canter, timing.xla = least_times((ours, xla), 0.06)
    is_unstable = cell.setting == "grad" and cell.type in cell.op.unstable_gradients
    if (
        cell.op.is_comparable
        and not is_unstable
        and not is_right(cell, result, expected)
    ):
        timing.problem = "the values differ"
    return timing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", help="take the cells whose names match any of these"
    )
    parser.add_argument(
        "--sample", type=int, metavar="N", help="take N of them at random"
    )
    parser.add_argument("--seed", type=int, default=0, help="of that sample")
    parser.add_argument(
        "--json", type=Path, help="write each timing to this file, as a line"
    )
    parser.add_argument(
        "--again", type=Path, metavar="JSON", help="take those that did badly there"
    )
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)

    cells = [c for c in all_cells() if re.search("|".join(options.patterns), str(c))]
    if options.again:
        earlier = [
            Timing(**json.loads(line))
            for line in options.again.read_text().splitlines()
        ]
        names = {t.cell for t in earlier if t.problem or t.is_slower_than(1)}
        cells = [c for c in cells if str(c) in names]
    if options.sample and options.sample < len(cells):
        cells = random.Random(options.seed).sample(cells, options.sample)

    timings: list[Timing] = []
    with open(options.json or os.devnull, "w") as log:
        for timing in filter(None, map(measure, cells)):
            timings.append(timing)
            print(json.dumps(asdict(timing)), file=log, flush=True)

    worst = [t for t in timings if t.problem or t.is_slower_than(1)]
    print(f"{'cell':<50}{'Canter, µs':>11}{'XLA, µs':>11}{'ratio':>8}")
    print(*sorted(worst, key=lambda t: -t.ratio), sep="\n")
    timed = [t for t in timings if max(t.canter, t.xla) > LEAST_SECONDS]
    failed = [t for t in worst if t.problem or t.is_slower_than(SLOWEST)]
    mean = geometric_mean(t.ratio for t in timed) if timed else float("nan")
    print(
        f"{len(timings)} cells, of which {len(failed)} fail. Geometric mean over 20 µs: {mean:.3f}"
    )
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
