"""Measure what the JAX plugin costs around a program, beside JAX's `cpu`.

Prints Markdown tables: first calls of eager ops, dispatch and a donated update, each the
median of fresh processes; and the resident size over many rounds of compile, run, delete.
"""

import argparse
import gc
import json
import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from statistics import median

import jax
import jax.numpy as jnp
import numpy as np

import peer

UNARY = """abs argmax argsort ceil cos cumsum diff exp expm1 flip floor isnan log log1p max mean
    min negative prod ravel sign sin sort sqrt square std sum tanh transpose tril"""
BINARY = """add append arctan2 divide dot equal floor_divide greater hypot kron less logaddexp
    maximum minimum multiply outer power remainder subtract vdot"""
CHECKPOINTS = 10


def first_calls_ms() -> float:
    """Tracing and lowering are included, and are the same work on both platforms."""
    x = jax.device_put(np.linspace(1, 2, 256, dtype=np.float32).reshape(16, 16))
    jnp.arctan(x).block_until_ready()  # JAX imports its compiler here.
    start = time.perf_counter()
    for arity, names in enumerate((UNARY, BINARY), 1):
        for name in names.split():
            getattr(jnp, name)(*[x] * arity).block_until_ready()
    return 1e3 * (time.perf_counter() - start)


def dispatch_us() -> float:
    f, x = jax.jit(lambda x: x + 1), jnp.ones(4)
    times = timeit.repeat(lambda: f(x).block_until_ready(), number=2000, repeat=20)
    return 1e6 * min(times) / 2000


def donated_update_us() -> float:
    f = jax.jit(lambda cache, i: cache.at[i].set(1), donate_argnums=0)
    cache, row, times = jnp.zeros((16384, 1024)), jnp.int32(5), []
    for _ in range(200):
        start = time.perf_counter()
        cache = f(cache, row).block_until_ready()
        times.append(time.perf_counter() - start)
    return 1e6 * median(times)


def overlap_ms() -> float:
    """A round of a loop that alternates 10 ms of NumPy with a step of 10 ms, on one thread each."""
    batch, x = np.linspace(0, 1, 10_000), jnp.ones((256, 256))

    @jax.jit
    def step(x: jax.Array, count: int) -> jax.Array:
        return jax.lax.fori_loop(0, count, lambda _, x: jnp.tanh(x), x)

    def load(count: int) -> None:
        for _ in range(count):
            np.sin(batch)

    def count_for_10_ms(work: Callable[[int], object]) -> int:
        work(100)
        return round(1 / min(timeit.repeat(lambda: work(100), number=1, repeat=20)))

    steps = count_for_10_ms(lambda count: step(x, count).block_until_ready())
    loads, rounds = count_for_10_ms(load), 100
    step(x, steps).block_until_ready()
    start = time.perf_counter()
    for _ in range(rounds):
        load(loads)
        x = step(x, steps)
    x.block_until_ready()
    return 1e3 * (time.perf_counter() - start) / rounds


TIMINGS = {
    "First calls of 50 eager ops, ms": first_calls_ms,
    "A tiny jitted function, µs": dispatch_us,
    "Setting one row of a donated 64 MiB array, µs": donated_update_us,
}


def resident_kib(rounds: int) -> list[int]:
    """The resident size after each tenth of the rounds. Every program is a new one."""
    (device,) = jax.devices()
    x = jnp.ones((160, 160))
    lowered = jax.jit(lambda x: jnp.tanh(x @ x + 12345.0).sum(0)).lower(x)
    before, after = lowered.as_text().split("1.234500e+04")
    sizes = []
    for i in range(1, rounds + 1):
        program = f"{before}{i}.0{after}"
        device.client.compile_and_load(program, [device]).execute([x])[0].delete()
        if i % (rounds // CHECKPOINTS) == 0:
            gc.collect()
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            sizes.append(pages * os.sysconf("SC_PAGESIZE") // 1024)
    return sizes


def measure(platform: str, what: str, rounds: int) -> list[float]:
    command = [sys.executable, __file__, f"--worker={what}", f"--rounds={rounds}"]
    env = os.environ | {"JAX_PLATFORMS": platform}
    if what == "overlap":
        env["CANTER_THREADS"] = "1"
    return json.loads(subprocess.check_output(command, env=env))


def report_timings(processes: int) -> None:
    rows = [
        [measure(x, "time", 0) for x in ("canter", "cpu")] for _ in range(processes)
    ]
    print("| Work | Canter | `cpu` | Gain |\n| --- | ---: | ---: | ---: |")
    for name, ours, theirs in zip(TIMINGS, *np.median(rows, axis=0), strict=True):
        print(f"| {name} | {ours:.4g} | {theirs:.4g} | {theirs / ours:.2f} |")
    overlapped = median(measure("canter", "overlap", 0)[0] for _ in range(processes))
    print(f"\n10 ms of NumPy and a step of 10 ms take {overlapped:.3g} ms a round.")


def report_memory(rounds: int) -> None:
    sizes, step = measure("canter", "memory", rounds), rounds // CHECKPOINTS
    print(
        "\n| Rounds |", " | ".join(str(step * (i + 1)) for i in range(len(sizes))), "|"
    )
    print("| --- |" + " ---: |" * len(sizes))
    print("| Resident, KiB |", " | ".join(map(str, sizes)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Example: plugin.py --processes 5 --rounds 0"
    )
    parser.add_argument("--processes", type=int, default=3, help="for each platform")
    parser.add_argument(
        "--rounds", type=int, default=10_000, help="for the resident size"
    )
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        peer.check_default_backend()
    if options.worker == "time":
        print(json.dumps([timing() for timing in TIMINGS.values()]))
    elif options.worker == "overlap":
        print(json.dumps([overlap_ms()]))
    elif options.worker == "memory":
        print(json.dumps(resident_kib(options.rounds)))
    else:
        if options.processes > 0:
            report_timings(options.processes)
        if options.rounds >= CHECKPOINTS:
            report_memory(options.rounds)


if __name__ == "__main__":
    main()
