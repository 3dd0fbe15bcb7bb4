"""Libraries that ask which platform they are on, unchanged, on Canter and on `cpu`."""

import json

import numpy as np

from jax_support import run_script

CHECK = "import peer; peer.check_default_backend()\n"


def on_both(script):
    return (
        json.loads(run_script(CHECK + script, JAX_PLATFORMS=x)[0].splitlines()[-1])
        for x in ("canter", "cpu")
    )


MJX = '''
import jax, mujoco
from mujoco import mjx

model = mujoco.MjModel.from_xml_string("""
<mujoco><worldbody>
  <geom type="plane" size="5 5 0.1"/>
  <body pos="0 0 0.12"><freejoint/><geom size="0.1"/></body>
  <body pos="1 0 1"><joint axis="0 1 0"/><geom type="capsule" size="0.05" fromto="0 0 0 0.5 0 0"/></body>
</worldbody></mujoco>""")
model = mjx.put_model(model)
data, step = mjx.make_data(model), jax.jit(mjx.step)
for _ in range(100):
    data = step(model, data)
print(data.qpos.tolist())
'''


def test_mjx():
    got, want = on_both(MJX)
    assert want[2] < 0.11 and want[7] > 0.1, "the ball has landed, and the arm swung"
    np.testing.assert_allclose(got, want, atol=1e-4)


SUBSAMPLING = """
import numpyro

with numpyro.handlers.seed(rng_seed=3), numpyro.plate("data", 100_000, subsample_size=20) as rows:
    print(rows.tolist())
"""


def test_numpyro_draws_the_same_subsample():
    got, want = on_both(SUBSAMPLING)
    assert got == want and len(set(want)) == 20


ORBAX = """
import jax, orbax.checkpoint as ocp

with ocp.StandardCheckpointer() as checkpointer:
    if {saves}:
        checkpointer.save({path!r}, {{"w": jax.numpy.arange(6.0).reshape(2, 3)}})
    else:
        w = checkpointer.restore({path!r})["w"]
        print(w.tolist(), w.device == jax.devices()[0])
"""


def test_orbax_restores_what_the_other_has_saved(tmp_path):
    for writer, reader in ("cpu", "canter"), ("canter", "cpu"):
        path = str(tmp_path / writer)
        run_script(CHECK + ORBAX.format(saves=True, path=path), JAX_PLATFORMS=writer)
        script = CHECK + ORBAX.format(saves=False, path=path)
        restored, _ = run_script(script, JAX_PLATFORMS=reader)
        assert restored == "[[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]] True\n"
