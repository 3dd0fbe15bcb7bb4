"""MJX: a humanoid on the floor, as 10 steps of one (`single`) or one step of 64 (`batch`)."""

from pathlib import Path

import jax
import mujoco
import numpy as np
from mujoco import mjx

from layers import Array, Tree, Workload


def build(kind: str) -> Workload:
    path = Path(mjx.__file__).parent / "test_data/humanoid/humanoid.xml"
    model = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 30)
    # Without `impl`, MJX picks one by the device's platform.
    device_model = mjx.put_model(model, impl="jax")
    device_data = mjx.put_data(model, data, impl="jax")

    def step(qpos: Array, qvel: Array, ctrl: Array) -> Tree:
        after = mjx.step(
            device_model, device_data.replace(qpos=qpos, qvel=qvel, ctrl=ctrl)
        )
        return after.qpos, after.qvel

    def roll_out(qpos: Array, qvel: Array, controls: Array) -> Tree:
        def advance(state: Tree, ctrl: Array) -> Tree:
            return step(state[0], state[1], ctrl), None

        return jax.lax.scan(advance, (qpos, qvel), controls)[0]

    qpos, qvel = data.qpos.astype(np.float32), data.qvel.astype(np.float32)
    rng = np.random.default_rng(0)
    controls = rng.uniform(-0.3, 0.3, (64, model.nu)).astype(np.float32)
    if kind == "single":
        return roll_out, (qpos, qvel, controls[:10])
    return jax.vmap(step), (np.tile(qpos, (64, 1)), np.tile(qvel, (64, 1)), controls)
