"""Stopping a long run, from JAX and from the command line, and forking during one."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from canter import Error, compile
from harness import ENGINES, canter, run_canter
from jax_support import run_script

INTERRUPTED = """
import os, signal, threading, time
import jax, jax.numpy as jnp
from jax import lax
from jax.experimental import io_callback

def call_now_and_then(x):
    io_callback(lambda: None, None, ordered=True)
    return lax.fori_loop(0, 100_000, lambda i, x: jnp.sin(x), x)

def forever(step):
    return lambda x, on: lax.while_loop(lambda x: on, step, x)

loops = {
    "one kernel": (forever(jnp.sin), ()),
    "chain": (forever(lambda x: jnp.sin(x) / (1 + x.sum())), (150,)),
    "steps": (forever(lambda x: jnp.sin(x @ x)), (100, 100)),
    "counted": (lambda x, on: lax.cond(on, lambda: lax.fori_loop(0, 2**31 - 1, lambda i, x: jnp.sin(x @ x), x), lambda: x), (100, 100)),
    "callbacks": (forever(call_now_and_then), ()),
}
def press_soon():
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()

signal.signal(signal.SIGINT, signal.default_int_handler)
for name, (loop, shape) in loops.items():
    f, x = jax.jit(loop), jnp.ones(shape)
    f(x, False)
    try:
        press_soon()
        f(x, True).block_until_ready()
    except KeyboardInterrupt:
        print(name, (f(x, False) == 1).all())
jax.effects_barrier()

# A handler that only takes note must not cost the run. Here it ends the loop.
noted = []
signal.signal(signal.SIGINT, lambda *_: noted.append(1))
goes_on = lambda x: io_callback(lambda: not noted, jax.ShapeDtypeStruct((), bool))
f = jax.jit(lambda x: lax.while_loop(goes_on, call_now_and_then, x) * 0 + 7)
press_soon()
print(f(1.0))
"""


def test_ctrl_c_stops_a_loop_and_leaves_jax_usable():
    lines = (
        "one kernel True\nchain True\nsteps True\ncounted True\ncallbacks True\n7.0\n"
    )
    assert run_script(INTERRUPTED, JAX_PLATFORMS="canter") == (lines, "")


FORKED = """
import os, signal, threading, warnings
import jax, jax.numpy as jnp, numpy as np

warnings.simplefilter("ignore")  # JAX warns of every fork.
product, x, done = jax.jit(lambda x: x @ x), jnp.ones((400, 400)), threading.Event()
product(x)
def work():
    while not done.is_set():
        product(x)
threading.Thread(target=work).start()
for i in range(3):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            jnp.tanh(x)
        except RuntimeError as error:
            os._exit(int("forked" not in str(error) or (np.asarray(product(x)) != 400).any()))
        os._exit(2)
    print(os.waitpid(child, 0)[1], end="")
done.set()
"""


def test_a_forked_child_runs_and_is_told_that_jax_cannot_compile():
    output = run_script(FORKED, JAX_PLATFORMS="canter", CANTER_THREADS="3")
    assert output == ("000", "")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("size", [1, 1000])
def test_timeout(engine, size):
    def forever():
        return lax.while_loop(lambda x: x[0] < 2, jnp.sin, jnp.ones(size))

    program = jax.jit(forever).lower().as_text()
    flags = {"engine": engine, "input": program, "status": 1}
    done = canter("run", "-", "--timeout", 0.05, **flags)
    assert "took longer than its limit of 0.05 s" in done.stderr


@pytest.mark.parametrize("known", [False, True])
def test_a_loop_in_one_kernel_goes_on_where_it_paused(tmp_path, known):
    steps = 3_000_001

    def count(n, table):
        def step(i, state):
            total, table = state
            return total + i, table.at[i % 100].set(i)

        return lax.fori_loop(0, steps if known else n, step, (0, table))

    args = np.int32(steps), np.zeros(100, np.int32)
    program = jax.jit(count, keep_unused=True).lower(*args).as_text()
    total, table = run_canter(tmp_path, program, args)
    assert total == np.arange(steps, dtype=np.int32).sum(dtype=np.int32)
    np.testing.assert_array_equal(table, np.roll(np.arange(steps - 100, steps), 1))


FOREVER = """func.func @forever() -> tensor<f32> {
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %r = stablehlo.while(%x = %one) : tensor<f32> cond {
    %on = stablehlo.compare LE, %x, %one : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %on : tensor<i1>
  } do {
    %y = stablehlo.sine %x : tensor<f32>
    stablehlo.return %y : tensor<f32>
  }
  return %r : tensor<f32>
}"""
ON_A_GRID = """func.func @main() {
  %r:2 = "interpreter.run_parallel"() {programs = [[@forever], [@forever]]} : () -> (tensor<f32>, tensor<f32>)
  return
}"""


@pytest.mark.parametrize(
    ("engine", "program"),
    [("fast", FOREVER), ("reference", FOREVER), ("reference", FOREVER + ON_A_GRID)],
    ids=["fast", "reference", "grid"],
)
def test_the_library_cancels_a_run(engine, program):
    run = compile(program, engine=engine)
    answers = [True, False]
    with pytest.raises(Error, match="the run was cancelled"):
        run.run_until(answers.pop)
    assert not answers
    with pytest.raises(IndexError):
        run.run_until(answers.pop)


def test_a_run_that_is_not_cancelled_gives_its_results():
    run = compile(jax.jit(jnp.subtract).lower(1.0, 1.0).as_text())
    assert run.run_until(lambda: False, 5.0, 2.0) == 3
    with pytest.raises(Error, match="stop must be a function"):
        run.run_until(None, 5.0, 2.0)


def test_ctrl_c_stops_a_call_of_the_library():
    script = f"""
import signal, canter
run = canter.compile({FOREVER!r})
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    run()
except KeyboardInterrupt:
    print("stopped")
"""
    assert run_script(script) == ("stopped\n", "")


def distances(x):
    return jnp.sin(x[:, None] - x)


def attention(x):
    x = x.reshape(-1, 8)
    return jax.nn.softmax(x @ x.T) @ x


def sum_and_maximum(x):
    def both(p, q):
        return p[0] + q[0], jnp.maximum(p[1], q[1])

    return lax.reduce((distances(x),) * 2, (0.0, 0.0), both, (0, 1))


# Each is one step, of at least 10^12 operations.
ONE_LONG_STEP = {
    "rows": lambda x: distances(x).sum(1),
    "one total": sum_and_maximum,
    "attention": attention,
    "window": lambda x: lax.reduce_window(  # A moving sum would take linear time.
        x, 1.0, lax.mul, (len(x) // 2,), (1,), "SAME"
    ),
    "convolution": lambda x: lax.conv(x[None, None], x.reshape(4, 1, -1), (1,), "SAME"),
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", ONE_LONG_STEP)
def test_one_long_step_is_stopped(name, threads):
    x = np.ones(1 << 23, "f4")
    run = compile(jax.jit(ONE_LONG_STEP[name]).lower(x).as_text(), threads=threads)
    answers = [True, False]
    with pytest.raises(Error, match="the run was cancelled"):
        run.run_until(answers.pop, x)
    assert not answers


@pytest.mark.parametrize("name", ["window", "convolution"])
def test_one_long_op_of_the_reference_is_stopped(name):
    x = np.ones(1 << 18, "f4")
    run = compile(jax.jit(ONE_LONG_STEP[name]).lower(x).as_text(), engine="reference")
    with pytest.raises(Error, match="the run was cancelled"):
        run.run_until([True, False].pop, x)


def test_a_poll_may_run_a_program_in_the_middle_of_a_kernel():
    x = np.ones(1 << 23, "f4")
    long = compile(jax.jit(ONE_LONG_STEP["rows"]).lower(x).as_text())
    short = compile(jax.jit(jnp.sum).lower(x).as_text())
    sums = []
    with pytest.raises(Error, match="the run was cancelled"):
        long.run_until(lambda: sums.append(short(x)) or len(sums) == 3, x)
    assert sums == [x.size] * 3
