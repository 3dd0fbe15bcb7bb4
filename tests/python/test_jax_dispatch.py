"""Asynchronous dispatch, and Ctrl-C. A gate holds a run back, so that no test is timed."""

import ctypes

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.errors import JaxRuntimeError

from jax_support import build_handlers, run_script

pytestmark = pytest.mark.usefixtures("device")

GATE = """
#include <atomic>
#include <thread>
#include "xla/ffi/api/ffi.h"
using namespace xla::ffi;

extern "C" { std::atomic<int> is_open = 1, fails = 0, arrivals = 0; }
extern "C" void open_later() {
  std::thread([] {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    is_open = 1;
  }).detach();
}
// It always takes long enough for the next call to be queued.
Error Wait(Buffer<F32> x, ResultBuffer<F32> y) {
  ++arrivals;
  do std::this_thread::sleep_for(std::chrono::milliseconds(3));
  while (!is_open);
  std::copy_n(x.typed_data(), x.element_count(), y->typed_data());
  return fails ? Error::Internal("the gate is broken") : Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(wait_at_gate, Wait, Ffi::Bind().Arg<Buffer<F32>>().Ret<Buffer<F32>>());
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = build_handlers(GATE, tmp_path_factory.mktemp("gate"))
    jax.ffi.register_ffi_target(
        "gate", jax.ffi.pycapsule(ctypes.CDLL(path).wait_at_gate)
    )
    return path


@pytest.fixture
def gate(library):
    """Its switches, by name. The gate is open before and after a test."""
    switches = {
        x: ctypes.c_int.in_dll(ctypes.CDLL(library), x) for x in ("is_open", "fails")
    }
    yield switches
    switches["is_open"].value, switches["fails"].value = 1, 0


def gated_step(**options):
    """A function that adds one behind the gate, and has run once."""
    step = jax.jit(lambda x: jax.ffi.ffi_call("gate", x)(x) + 1, **options)
    step(jnp.zeros(16))
    return step


def test_a_long_call_returns_before_its_results(gate):
    step, double, x = gated_step(), jax.jit(lambda x: 2 * x), jnp.ones(16)
    other = jax.device_put(x, x.device).sharding.with_memory_kind("pinned_host")
    double(x)
    gate["is_open"].value = 0
    first = step(x)
    later = [double(first), step(first), jax.device_put(first, other)]
    assert not any(y.is_ready() for y in [first, *later])
    gate["is_open"].value = 1
    assert [y.tolist() for y in later] == [[4] * 16, [3] * 16, [2] * 16]


def test_donated_memory_is_reused_along_a_queue(gate):
    step = jax.jit(lambda x, y: x + jax.ffi.ffi_call("gate", y)(y), donate_argnums=0)
    ones = jnp.ones(16)
    x = step(jnp.zeros(16), ones)
    place = x.unsafe_buffer_pointer()
    gate["is_open"].value = 0
    for _ in range(5):
        before, x = x, step(x, ones)
        assert before.is_deleted()
    gate["is_open"].value = 1
    assert (x.tolist(), x.unsafe_buffer_pointer()) == ([6] * 16, place)


def test_a_queued_reader_is_not_overtaken_by_a_donation(gate):
    step, clear = gated_step(), jax.jit(lambda x: x.at[0].set(0), donate_argnums=0)
    x = clear(jnp.ones(16)) + 5
    gate["is_open"].value = 0
    read, cleared = step(x), clear(x)
    gate["is_open"].value = 1
    assert (read[0], cleared[0]) == (6, 0)


def test_a_loader_may_fill_its_array_again(gate):
    step, memory = gated_step(), np.zeros(32, np.float32)
    batch = memory[-memory.ctypes.data % 64 // 4 :][:16]
    step(batch).block_until_ready()
    gate["is_open"].value = 0
    results = []
    for i in range(3):
        batch[:] = i
        results.append(step(batch))
    gate["is_open"].value = 1
    assert [y[0] for y in results] == [1, 2, 3]


def test_a_failure_reaches_all_that_depends_on_it(gate):
    step, x = gated_step(), jnp.ones(16)
    gate["is_open"].value, gate["fails"].value = 0, 1
    failed = step(x)
    later = step(failed)
    gate["is_open"].value = 1
    for y in failed, later:
        with pytest.raises(JaxRuntimeError, match="the gate is broken"):
            np.asarray(y)
    gate["fails"].value = 0
    assert step(x)[0] == 2


PRELUDE = """
import ctypes, os, signal, threading, time
import jax, jax.numpy as jnp, numpy as np

library = ctypes.CDLL({library!r})
jax.ffi.register_ffi_target("gate", jax.ffi.pycapsule(library.wait_at_gate))
is_open, arrivals = (ctypes.c_int.in_dll(library, x) for x in ("is_open", "arrivals"))
signal.signal(signal.SIGINT, signal.default_int_handler)

def press():
    os.kill(os.getpid(), signal.SIGINT)

def meanwhile(*actions):
    def act():
        for action in actions:
            time.sleep(0.3)
            action()
    threading.Thread(target=act).start()

def open_gate():
    is_open.value = 1

def gated(x):
    return jax.ffi.ffi_call("gate", x)(x) + 1
"""


def run_gated(library, script, **env):
    script = PRELUDE.format(library=str(library)) + script
    out, err = run_script(script, JAX_PLATFORMS="canter", **env)
    assert not err
    return out.split()


def test_dispatch_can_be_switched_off(library):
    script = """
step = jax.jit(gated)
print(*(step(jnp.ones(4)).is_ready() for _ in range(3)))"""
    script = "jax.config.update('jax_cpu_enable_async_dispatch', False)" + script
    assert run_gated(library, script) == ["True"] * 3


@pytest.mark.parametrize("has_run", [False, True])
@pytest.mark.parametrize(
    "statement",
    ["params = step(params)", "params = jax.block_until_ready(step(params))"],
)
def test_the_first_ctrl_c_spares_donated_arguments(library, statement, has_run):
    script = f"""
params = jnp.zeros(4)
step = jax.jit(gated, donate_argnums=0).lower(params).compile()
if {has_run}:
    params = step(params)
is_open.value = 0
def await_arrival():
    while arrivals.value == {has_run}:
        time.sleep(0.01)
meanwhile(await_arrival, press, open_gate)
try:
    while True:
        {statement}
except KeyboardInterrupt:
    print(np.asarray(params)[0] == arrivals.value)
"""
    assert run_gated(library, script) == ["True"]


def test_ctrl_c_spares_them_in_a_loop_of_tiny_steps(library):
    script = """
step, params = jax.jit(lambda x: jax.tree.map(jnp.negative, x), donate_argnums=0), [jnp.ones(4) for _ in range(20)]
params = step(params)
for i in range(30):
    try:
        threading.Timer(0.005, press).start()
        while True:
            params = step(params)
    except KeyboardInterrupt:
        print(all(abs(x[0]) == 1 for x in params))
"""
    assert run_gated(library, script) == ["True"] * 30


FOREVER = """
def loop(x, steps):
    return jax.lax.while_loop(lambda state: state[0] != steps, lambda state: (jnp.abs(state[0] + 1), jnp.sin(state[1])), (0, gated(x)))[1]
"""


@pytest.mark.parametrize("has_run", [False, True])
def test_the_second_ctrl_c_stops_a_run_with_donated_arguments(library, has_run):
    script = f"""{FOREVER}
step = jax.jit(loop, donate_argnums=0).lower(jnp.zeros(4), 1).compile()
if {has_run}:
    step(jnp.zeros(4), 1)
x, presses = jnp.zeros(4), []
try:
    meanwhile(*[lambda: (presses.append(1), press())] * 2)
    step(x, -1).block_until_ready()
except KeyboardInterrupt:
    print(len(presses), step(jnp.zeros(4), 0)[0])
"""
    assert run_gated(library, script) == ["2", "1.0"]


@pytest.mark.parametrize("wait", ["jax.block_until_ready", "np.asarray", "float"])
def test_ctrl_c_ends_the_wait_for_a_queued_run(library, wait):
    script = f"""{FOREVER}
step = jax.jit(loop)
step(0.0, 1)
kept = step(0.0, -1)
try:
    meanwhile(press)
    {wait}(kept)
except KeyboardInterrupt:
    print(kept.is_ready(), step(0.0, 0))
"""
    assert run_gated(library, script) == ["False", "1.0"]


@pytest.mark.parametrize("wait", ["np.asarray", "float"])
def test_results_that_are_held_outlive_ctrl_c(library, wait):
    script = f"""
step = jax.jit(gated)
step(1.0)
is_open.value = 0
params = step(1.0)
signal.signal(signal.SIGINT, lambda *_: None)
time.sleep(0.02)
params = step(params)
meanwhile(press, open_gate)
print({wait}(params))
"""
    assert run_gated(library, script) == ["3.0"]


@pytest.mark.parametrize("has_run", [False, True])
def test_ctrl_c_waits_for_an_inner_loop_that_stores_the_results(library, has_run):
    script = f"""
params = {{name: jnp.zeros(4) for name in "abcd"}}
step = jax.jit(lambda p: jax.tree.map(gated, p), donate_argnums=0).lower(params).compile()
if {has_run}:
    params = step(params)
is_open.value = 0
meanwhile(press, open_gate)
try:
    while True:
        for name, value in step(params).items():
            params[name] = value.block_until_ready()
except KeyboardInterrupt:
    print(len({{float(x[0]) for x in params.values()}}))
"""
    assert run_gated(library, script) == ["1"]


@pytest.mark.parametrize("ending", ["pass", "press(); time.sleep(5)"])
def test_an_early_exit_handler_gets_queued_results(library, ending):
    start = "import atexit\natexit.register(lambda: (open_gate(), print(np.asarray(x)[0])))\n"
    script = f"""
step = jax.jit(gated)
x = step(jnp.zeros(4))
is_open.value = 0
x = step(step(step(x)))
try:
    {ending}
except KeyboardInterrupt:
    pass
"""
    script = start + PRELUDE.format(library=str(library)) + script
    assert run_script(script, JAX_PLATFORMS="canter") == ("4.0\n", "")


def test_a_fork_waits_for_what_another_thread_has_queued(library):
    script = """
import warnings
warnings.simplefilter("ignore")
step, results = jax.jit(gated), []
x = step(jnp.zeros(4))
is_open.value = 0
other = threading.Thread(target=lambda: (results.append(step(x)), time.sleep(1)))
other.start()
while not results:
    time.sleep(0.01)
# Python's lock is held during the fork, so the gate needs a thread of C.
library.open_later()
if (child := os.fork()) == 0:
    signal.alarm(20)
    os._exit(int(np.asarray(results[0])[0]))
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert run_gated(library, script) == ["2"]
