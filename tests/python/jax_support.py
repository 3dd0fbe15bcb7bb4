"""What the suites of the JAX plugin share."""

import os
import re
import subprocess
import sys

import jax
import jaxlib
import numpy as np

from harness import ROOT
from peer import is_canter, xla_device


def assert_like_cpu(function, *args, tolerance=0.0):
    got = jax.jit(function)(*args)
    assert all(is_canter(x.device) for x in jax.tree.leaves(got))
    with jax.default_device(xla_device()):
        want = jax.jit(function)(*args)
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, atol=tolerance, rtol=tolerance),
        got,
        want,
    )


def build_handlers(source, folder):
    """The path of a library of FFI handlers, built against the headers in jaxlib."""
    path = folder / "handlers.so"
    include = f"-I{jaxlib.__path__[0]}/include"
    command = ["clang++-19", "-shared", "-fPIC", "-w", include, "-xc++", "-"]
    subprocess.run([*command, "-o", path], input=source, text=True, check=True)
    return path


def run_script(script, **env):
    """The output and the errors of a Python program, which must succeed."""
    inherited = {k: v for k, v in os.environ.items() if k != "JAX_PLATFORMS"}
    inherited["PYTHONPATH"] = str(ROOT / "bench")
    command = [sys.executable, "-c", script]
    done = subprocess.run(
        command, env=inherited | env, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    # jaxlib 0.9 logs this whenever it loads an executable, on `cpu` too.
    return done.stdout, re.sub(
        r".*\] Assume version compatibility.*\n", "", done.stderr
    )
