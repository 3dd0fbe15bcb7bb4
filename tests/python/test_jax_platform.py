"""How Canter shows itself to JAX and to libraries: as a CPU, and only when it is asked for."""

import pytest

from harness import canter
from jax_support import run_script


def test_is_not_the_default():
    script = """
import canter, sys
assert "jax" not in sys.modules
import jax
print(jax.devices()[0].device_kind, jax.devices("canter")[0].device_kind)"""
    assert run_script(script) == ("cpu Canter\n", "")


NAMES = """
import jax
x = jax.numpy.ones(2) + 1
print(x, x.device, x.device.platform, jax.default_backend(), jax.config.jax_platforms)
print(*(jax.devices(name)[0].device_kind for name in (None, "canter", "cpu")))
"""


def test_takes_the_place_of_cpu_quietly(tmp_path):
    env = {"CANTER_DUMP": str(tmp_path), "CANTER_THREADS": "3"}
    output = run_script(NAMES, JAX_PLATFORMS="canter", **env)
    assert output == ("[2. 2.] cpu:0 cpu cpu canter\nCanter Canter Canter\n", "")
    (folder,) = tmp_path.glob("*-jit_add")
    assert list(folder.glob("*.hlo"))
    for name in "module.mlir", "module.mlirbc":
        canter("check", folder / name)


def test_cpu_is_xla_if_it_is_named():
    output = run_script(NAMES, JAX_PLATFORMS="canter,cpu")
    assert output == ("[2. 2.] canter:0 cpu cpu canter,cpu\nCanter Canter cpu\n", "")


def test_an_unknown_release_of_jax_is_no_news():
    script = "import jax; jax.__version__ = '9.9'; print(jax.numpy.ones(1))"
    assert run_script(script, JAX_PLATFORMS="canter") == ("[1.]\n", "")


@pytest.mark.parametrize("platforms", ["", "canter", "cpu,canter"])
def test_the_default_device_may_be_named(platforms):
    script = """
import jax
with jax.default_device("canter"):
    x = jax.jit(jax.numpy.negative)(jax.numpy.ones(1))
print(x, x.device.device_kind)"""
    assert run_script(script, JAX_PLATFORMS=platforms) == ("[-1.] Canter\n", "")


PATCHED = """
import sys, jax

def functions():
    modules = [x for name, x in sys.modules.items() if name.startswith(("jax.", "jaxlib"))]
    owners = modules + [x for module in modules for x in vars(module).values() if isinstance(x, type)]
    return [x for owner in owners for x in vars(owner).values() if type(x) is type(functions)]

def count():
    return len({x for x in functions() if "canter" in x.__code__.co_filename.split("/")[-3:]})

jax.jit(jax.numpy.linalg.eigvalsh)(jax.numpy.eye(2))
print(count())
jax.devices("canter")
print(count() > 0)
"""


def test_nothing_is_patched_until_canter_is_asked_for():
    assert run_script(PATCHED) == ("0\nTrue\n", "")


def test_a_bad_setting_hurts_only_those_who_use_canter():
    script = """
import jax
print(jax.numpy.ones(1))
try:
    jax.devices("canter")
except RuntimeError as error:
    print("CANTER_THREADS must be" in str(error))"""
    assert run_script(script, CANTER_THREADS="many") == ("[1.]\nTrue\n", "")


def test_a_feature_that_cannot_be_set_up_fails_by_name_when_it_is_used():
    script = """
import jax
from jaxlib import xla_client
del xla_client.custom_call_targets
print(jax.numpy.ones(1) + 1)
try:
    jax.pure_callback(abs, jax.numpy.ones(1), jax.numpy.ones(1))
except jax.errors.JaxRuntimeError as error:
    print(error)"""
    out, err = run_script(script, JAX_PLATFORMS="canter")
    assert out.startswith("[2.]\nUNIMPLEMENTED: Canter cannot set up") and not err
    assert "python_cpu_callback" in out


def test_a_plugin_in_another_folder_is_still_found(tmp_path):
    (tmp_path / "jax_plugins").mkdir()
    (tmp_path / "jax_plugins/other.py").write_text("def initialize(): print('here')")
    script = "import jax; jax.devices()"
    assert run_script(script, PYTHONPATH=str(tmp_path)) == ("here\n", "")
