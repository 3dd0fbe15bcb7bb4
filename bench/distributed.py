"""Time training steps and an all-reduce on processes that talk over loopback.

Prints Markdown tables: Canter beside `cpu` with Gloo, as medians of fresh jobs that take
turns; and the memory of a process beside that of an unsharded run.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import jax
import numpy as np
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

import peer
import training

ALL_REDUCE = "all-reduce of 64 MB"
WARM_UP, STEPS = 2, 8
# Large enough for the weights to dwarf the interpreter's own memory.
HELD = training.Sizes(batch=128, width=1024, hidden=4096, layers=8)
MB = 1e6


def counter(file: str, name: str) -> int:
    found = re.search(rf"{name}:\s*(\d+)", Path("/proc/self", file).read_text())
    assert found, name
    return int(found[1])


def measure(step: Callable[[], Any]) -> dict[str, float]:
    """Bytes are what this process wrote to its sockets, as the kernel counts them."""
    for _ in range(WARM_UP):
        jax.block_until_ready(step())
    times, written = [], counter("io", "wchar")
    for _ in range(STEPS):
        start = time.perf_counter()
        jax.block_until_ready(step())
        times.append(time.perf_counter() - start)
    sent = (counter("io", "wchar") - written) / STEPS
    return {"ms": 1e3 * median(times), "sent": sent}


def trainer(layout: str, sizes: training.Sizes) -> tuple[Callable[[], Any], int]:
    jitted, state, batch = training.prepare(layout, jax.devices(), sizes)

    def step() -> Any:
        nonlocal state
        state, value = jitted(state, *batch)
        return state, value

    return step, training.bytes_held(jitted, state, *batch)


def all_reduce() -> Callable[[], Any]:
    mesh = training.mesh_of(jax.devices())
    own = np.ones((1, 16_000_000), np.float32)
    x = jax.make_array_from_process_local_data(NamedSharding(mesh, P("all")), own)
    total = jax.shard_map(
        lambda x: jax.lax.psum(x, "all"), mesh=mesh, in_specs=P("all"), out_specs=P()
    )
    jitted = jax.jit(total)
    return lambda: jitted(x)


def work(task: str, address: str, count: int, index: int) -> dict[str, Any]:
    jax.distributed.initialize(address, count, index)
    peer.check_default_backend()
    if task == "time":
        steps = {x: trainer(x, training.Sizes())[0] for x in training.LAYOUTS}
        steps[ALL_REDUCE] = all_reduce()
        return {name: measure(step) for name, step in steps.items()}
    jax.devices()
    before = counter("status", "VmRSS")
    step, planned = trainer(task, HELD)
    for _ in range(WARM_UP):
        jax.block_until_ready(step())
    resident = 1024 * (counter("status", "VmHWM") - before)
    return {"planned": planned, "resident": resident}


def launch(platform: str, count: int, task: str) -> dict[str, Any]:
    """What the first process of a job has found."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    env = os.environ | {
        "JAX_PLATFORMS": platform,
        "JAX_COORDINATOR_BIND_ADDRESS": address,
    }
    command = [sys.executable, __file__, "--worker", task, address, str(count)]
    processes = [
        subprocess.Popen([*command, str(i)], env=env, stdout=subprocess.PIPE)
        for i in range(count)
    ]
    try:
        outputs = [process.communicate(timeout=600)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    if any(process.returncode for process in processes):
        sys.exit(f"a job of {count} processes on {platform} has failed")
    return json.loads(outputs[0].splitlines()[-1])


def report_times(counts: list[int], rounds: int) -> None:
    print(
        "| Work | Processes | Canter, ms | `cpu` | Ratio | Sent by each, MB | `cpu` |"
    )
    print("| --- |" + " ---: |" * 6)
    for count in counts:
        jobs = [launch(x, count, "time") for x in ("canter", "cpu") * rounds]
        for name in jobs[0]:
            ours, theirs = (median(x[name]["ms"] for x in jobs[i::2]) for i in (0, 1))
            sent = " | ".join(f"{x[name]['sent'] / MB:.1f}" for x in jobs[:2])
            print(
                f"| {name} | {count} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} | {sent} |",
                flush=True,
            )


def report_memory(count: int) -> None:
    print("\n| Layout | Processes | Planned, MB | Share | Peak resident, MB | Share |")
    print("| --- |" + " ---: |" * 5)
    whole = launch("canter", 1, "data-parallel")
    rows = [("unsharded", 1, whole)] + [
        (x, count, launch("canter", count, x))
        for x in ("tensor-parallel", "fully sharded")
    ]
    for name, processes, found in rows:
        cells = [f"{found[x] / MB:.0f} | {found[x] / whole[x]:.0%}" for x in found]
        print(f"| {name} | {processes} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Example: distributed.py --processes 2 --rounds 1"
    )
    parser.add_argument("--processes", type=int, nargs="+", default=[2, 4])
    parser.add_argument("--rounds", type=int, default=3, help="for each platform")
    parser.add_argument("--worker", nargs=4, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        task, address, count, index = options.worker
        print(json.dumps(work(task, address, int(count), int(index))))
        return
    report_times(options.processes, options.rounds)
    report_memory(options.processes[-1])


if __name__ == "__main__":
    main()
