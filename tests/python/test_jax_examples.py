"""The programs of examples/jax, as they are, on Canter and on `cpu`."""

import json

import numpy as np

from harness import ROOT
from jax_support import run_script

SCRIPT = """
import json, runpy, peer
results = runpy.run_path({path!r})["main"]()
assert {{peer.is_canter(x.device) for x in results.values()}} == {{{platform!r} == "canter"}}
print(json.dumps({{name: x.tolist() for name, x in results.items()}}))
"""


def assert_agrees(name, **tolerances):
    def run(platform):
        script = SCRIPT.format(path=f"{ROOT}/examples/jax/{name}", platform=platform)
        out, err = run_script(script, JAX_PLATFORMS=platform)
        return json.loads(out), err

    (got, warnings), (want, warnings_on_cpu) = run("canter"), run("cpu")
    assert warnings == warnings_on_cpu
    assert got.keys() == want.keys()
    for key in want:
        np.testing.assert_allclose(got[key], want[key], err_msg=key, **tolerances)
    return got


def test_flax_and_optax():
    assert assert_agrees("train_flax.py", rtol=1e-3)["accuracy"] > 0.9


def test_diffrax():
    assert_agrees("solve_diffrax.py", rtol=1e-3)


def test_numpyro():
    # Rounding soon parts the two chains. The mean of 4,000 draws with a spread of 0.04
    # has a standard error of 0.0007, so this is four of those of a difference.
    assert_agrees("sample_numpyro.py", rtol=0, atol=0.004)
