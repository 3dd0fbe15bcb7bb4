"""One process of a job that test_processes.py starts: job.py TASK ADDRESS COUNT INDEX.

Each task checks its own results, and prints what the test wants to see.
"""

import os
import signal
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import multihost_utils
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

import training
from peer import is_canter, xla_device

SMALL = training.Sizes(batch=24, width=36, hidden=200, layers=2)


def assert_blocks(array, whole, tolerance=0.0):
    assert array.shape == whole.shape
    for shard in array.addressable_shards:
        assert is_canter(shard.device)
        np.testing.assert_allclose(shard.data, whole[shard.index], 0, tolerance)


def train():
    """Three steps in each layout agree with XLA on one device."""

    def after_steps(layout, devices):
        step, state, batch = training.prepare(layout, devices, SMALL)
        for _ in range(3):
            state, value = step(state, *batch)
        return jax.tree.leaves((state, value))

    expected = after_steps("data-parallel", [xla_device()])
    for layout in training.LAYOUTS:
        for got, want in zip(after_steps(layout, jax.devices()), expected, strict=True):
            assert_blocks(got, np.asarray(want), 2e-6)


def hold():
    """Prints the most that a device needs, as a share of all weights, momenta and gradients."""
    sizes = training.Sizes(batch=64, width=512, hidden=2048, layers=4)

    def held(layout, devices):
        step, state, batch = training.prepare(layout, devices, sizes)
        return training.bytes_held(step, state, *batch)

    whole = 3 * sizes.layers * 2 * sizes.width * sizes.hidden * np.float32().itemsize
    sharded = ("tensor-parallel", "fully sharded")
    print("share", max(held(x, jax.devices()) for x in sharded) / whole)


def sharded(whole, devices=None):
    sharding = NamedSharding(training.mesh_of(devices or jax.devices()), P("all"))
    blocks = whole.__getitem__
    return jax.make_array_from_callback(whole.shape, sharding, blocks, whole.dtype)


def for_each_device(function):
    mesh = training.mesh_of(jax.devices())
    specs = {"in_specs": P("all"), "out_specs": P("all")}
    return jax.jit(jax.shard_map(function, mesh=mesh, check_vma=False, **specs))


def on_each_device(function, whole):
    return for_each_device(function)(sharded(whole))


def communicate():
    """Each collective, on arrays that take one message and several rounds."""
    n = jax.device_count()
    for length in (n, n * 700_001):
        x = np.random.default_rng(0).integers(1000, size=(n, length), dtype=np.int32)
        ring = [(i, (i + 1) % n) for i in range(n)]
        cases = [
            (lambda x: lax.psum(x, "all"), np.tile(x.sum(0), (n, 1))),
            (lambda x: lax.pmax(x, "all"), np.tile(x.max(0), (n, 1))),
            (lambda x: lax.all_gather(x, "all", tiled=True), np.tile(x, (n, 1))),
            (lambda x: lax.psum_scatter(x[0], "all", tiled=True), x.sum(0)),
            (lambda x, ring=ring: lax.ppermute(x, "all", ring), np.roll(x, 1, 0)),
            (
                lambda x: lax.all_to_all(x.reshape(n, -1), "all", 0, 0),
                x.reshape(n, n, -1).swapaxes(0, 1).reshape(n * n, -1),
            ),
        ]
        for function, expected in cases:
            assert_blocks(on_each_device(function, x), expected)
    # All call a function that runs on the devices of one.
    x = np.arange(12, dtype=np.int32)
    assert_blocks(jax.jit(jnp.negative)(sharded(x, jax.local_devices(0))), -x)
    # JAX's helper wants equally many devices in each process.
    if n == jax.process_count() * jax.local_device_count():
        everyone = multihost_utils.process_allgather(np.int32(jax.process_index()))
        assert everyone.tolist() == list(range(jax.process_count()))
    print("devices", [x.process_index for x in jax.devices()])


def add():
    numbers = np.arange(1, jax.device_count() + 1, dtype=np.int32)
    total = on_each_device(lambda x: lax.psum(x, "all"), numbers)
    print("total", total.addressable_data(0).item())


def move():
    """`device_put` to each next process in turn."""
    x = np.arange(600_000, dtype=np.float32)
    here = sharded(x, jax.local_devices(0)) + 1
    for process in range(1, jax.process_count()):
        mesh = training.mesh_of(jax.local_devices(process))
        here = jax.device_put(here, NamedSharding(mesh, P("all")))
        assert len(here.addressable_shards) == (jax.process_index() == process)
        assert_blocks(here, x + 1)
    print("moved")


def leave():
    """The last process ends while its part of a sum is still queued behind other work."""
    work = for_each_device(
        lambda x: lax.fori_loop(0, 3_000_000, lambda _, y: y + jnp.sin(y * 0), x)
    )
    total = for_each_device(lambda x: lax.psum(x, "all"))
    ones = sharded(np.ones(jax.device_count(), "f4"))
    total(work(ones)).block_until_ready()
    result = total(work(work(work(ones))))
    if jax.process_index() == 0:
        print("total", result.addressable_data(0).item())


def connect():
    """Prints the addresses at the ends of the connections that a collective makes."""

    def connections():
        own = {
            os.path.realpath(x.path).split("/")[-1] for x in os.scandir("/proc/self/fd")
        }
        with open("/proc/net/tcp") as file:
            rows = [line.split() for line in file]
        return {(x[1], x[2]) for x in rows if f"socket:[{x[9]}]" in own}

    jax.devices()
    before = connections()
    add()
    ends = {end.split(":")[0] for pair in connections() - before for end in pair}
    print("joins", *(".".join(map(str, bytes.fromhex(x)[::-1])) for x in ends))


def fail(how):
    """The last process dies, stalls or raises between two collectives of a step."""

    def strike(x):
        if is_due and jax.process_index() == jax.process_count() - 1:
            if how == "raise":
                raise ValueError("on purpose")
            os.kill(os.getpid(), signal.SIGKILL if how == "kill" else signal.SIGSTOP)
        return x

    def step(x):
        x = lax.psum(x, "all")
        x = jax.pure_callback(strike, x, x)
        # Each process hears of the last only by way of the next.
        for i in reversed(range(1, jax.device_count())):
            x = x + lax.ppermute(x, "all", [(i, i - 1)])
        return x

    jitted, ones = for_each_device(step), sharded(np.ones(jax.device_count(), "f4"))
    for is_due in (False, False, True, False):  # noqa: B007
        start = time.monotonic()
        try:
            jitted(ones).block_until_ready()
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            print(f"raised {time.monotonic() - start} {error!r}", flush=True)
    # Other work goes on.
    assert jnp.arange(4).sum() == 6
    print("done", flush=True)
    # JAX's own shutdown would wait for the lost process, and the first is the coordinator.
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    task, address, count, index = sys.argv[1:]
    if count != "1":
        jax.distributed.initialize(address, int(count), int(index))
    for name in task.split():
        fail(name) if name in ("kill", "stall", "raise") else globals()[name]()
