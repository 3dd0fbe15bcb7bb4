"""Results do not depend on any thread's floating-point mode, which Canter leaves alone."""

import platform

import pytest

from jax_support import run_script

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="sets the mode in glibc's fenv_t for x86-64"
)

MODES = """
import contextlib, ctypes, numpy as np

libm = ctypes.CDLL("libm.so.6")
X87, MXCSR, FLAGS = 0, 7, 0x3F

def environment():
    words = (ctypes.c_uint32 * 8)()
    libm.fegetenv(words)
    return words

def mode():
    return environment()[X87] & 0xFFFF, environment()[MXCSR] & ~FLAGS

@contextlib.contextmanager
def odd_mode():
    '''Flushes subnormal operands and results, and rounds upward.'''
    before, words = environment(), environment()
    words[MXCSR] |= 0x8040
    libm.fesetenv(words)
    libm.fesetround(0x800)
    odd = mode()
    yield odd
    assert mode() == odd
    libm.fesetenv(before)

tiny = np.arange(1, 1 << 18, dtype="u4").view("f4")
"""

LIBRARY = """
import canter

TEXT = '''func.func @main(%x: tensor<262143xf32>) -> (tensor<262143xf32>, tensor<3xf32>) {
  %three = stablehlo.constant dense<3.0> : tensor<262143xf32>
  %y = stablehlo.divide %x, %three : tensor<262143xf32>
  %c = stablehlo.constant dense<[1.0e-40, 0.7, 0.3]> : tensor<3xf32>
  %d = stablehlo.constant dense<[0.5, 0.7, 1.0e-40]> : tensor<3xf32>
  %folded = stablehlo.multiply %c, %d : tensor<3xf32>
  return %y, %folded : tensor<262143xf32>, tensor<3xf32>
}'''
with np.errstate(all="ignore"):
    want = tiny / np.float32(3), np.float32([1e-40, 0.7, 0.3]) * np.float32([0.5, 0.7, 1e-40])
numbers = [1e-40, 0.7]

def texts():
    canter.hlo.func("main")
    f = canter.hlo.return_(canter.hlo.constant(numbers, "f32"))
    return str(canter.parse(TEXT)), str(f)

usual = texts()
with odd_mode():
    results = [canter.compile(TEXT, **options)(tiny) for options in ({"threads": 3}, {"engine": "reference"})]
    assert texts() == usual
# The helper threads were started in the odd mode.
results.append(canter.compile(TEXT, threads=3)(tiny))
print([all(a.tobytes() == b.tobytes() for a, b in zip(got, want)) for got in results])

FOREVER = '''func.func @main(%on: tensor<i1>) -> tensor<i1> {
  %r = stablehlo.while(%x = %on) : tensor<i1> cond { stablehlo.return %on : tensor<i1> } do {
    %y = stablehlo.not %x : tensor<i1>
    stablehlo.return %y : tensor<i1>
  }
  return %r : tensor<i1>
}'''
forever = canter.compile(FOREVER)
seen = []
with odd_mode() as odd, contextlib.suppress(canter.Error):
    forever.run_until(lambda: not seen.append(mode()), True)
print(seen == [odd])
"""


def test_the_library():
    assert run_script(MODES + LIBRARY) == ("[True, True, True]\nTrue\n", "")


PLUGIN = """
import jax, jax.numpy as jnp

want = tiny * np.float32(3), np.float32(1e-30) * np.float32(1e-10)
seen = []

def meddle(x):
    seen.append(mode())
    libm.fesetround(0xC00)
    return x

def f(x):
    x = jax.pure_callback(meddle, x, x)
    return x * 3, jax.lax.mul(jnp.float32(1e-30), jnp.float32(1e-10))

with odd_mode() as odd:
    got = jax.block_until_ready(jax.jit(f)(tiny))
print([np.asarray(a).tobytes() == b.tobytes() for a, b in zip(got, want)], seen == [odd])
"""


def test_the_plugin():
    output = run_script(MODES + PLUGIN, JAX_PLATFORMS="canter", CANTER_THREADS="3")
    assert output == ("[True, True] True\n", "")
