"""What `make wheel` writes, in an environment of its own outside the checkout."""

import signal
import subprocess
import sys
import sysconfig
import tarfile
import venv
from pathlib import Path

import pytest

from harness import ROOT, assert_has_notices, canter, has_gloo, run

ATTENTION = ROOT / "examples/attention.mlir"


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run("make", "-C", ROOT, "wheel", f"DIST={folder}")
    return folder


@pytest.fixture(scope="module")
def home(dist, tmp_path_factory):
    """An environment with the wheel, which borrows NumPy and JAX from this one."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    run(*pip, "install", "--no-deps", "--no-index", *dist.glob("*.whl"))
    (packages(folder) / "borrowed.pth").write_text(sysconfig.get_path("platlib"))
    return folder


def packages(home: Path) -> Path:
    (folder,) = home.glob("lib/python*/site-packages")
    return folder


def test_the_wheel_is_small(dist):
    (wheel,) = dist.glob("*manylinux*.whl")
    assert wheel.stat().st_size < 10_000_000


def test_the_notices_are_there(home):
    assert_has_notices(packages(home) / "canter/licenses")


def test_the_adapter_for_gloo_is_there_and_gloo_is_not(home):
    folders = [path.parent.name for path in packages(home).glob("*/*gloo*.so*")]
    assert folders == ["canter"] * has_gloo()


def test_the_sdist_has_the_sources_and_no_build(dist):
    (sdist,) = dist.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        names = {name.split("/", 1)[1] for name in archive.getnames()}
    sources = [
        *ROOT.glob("src/**/*"),
        *ROOT.glob("include/**/*"),
        *ROOT.glob("cmake/*"),
    ]
    wanted = {
        str(path.relative_to(ROOT))
        for path in sources
        if path.is_file() and path.suffix != ".pyc"
    }
    assert wanted | {"CMakeLists.txt", "LICENSE", "THIRD_PARTY.md"} <= names
    assert not [name for name in names if name.startswith(("build/", ".venv"))]


def test_the_command_is_the_same(home):
    command = home / "bin/canter"
    assert run(command, "run", ATTENTION, cwd=home) == canter("run", ATTENTION).stdout
    assert subprocess.run([command, "walk"], capture_output=True).returncode == 2


def test_ctrl_c_stops_the_command(home):
    command = ["env", "--default-signal=INT", home / "bin/canter", "check", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        # More than a pipe holds, so the command has begun to read.
        process.stdin.write(b" " * (4 << 20))
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


SCRIPT = """
import os, sys
os.environ["JAX_PLATFORMS"] = "canter"
import jax, numpy as np, canter

q, k, v = np.random.default_rng(0).standard_normal((3, 64, 64), np.float32)
powers = np.exp(q.astype(float) @ k.T / 8)
expected = powers / powers.sum(1, keepdims=True) @ v
by_jax = jax.jit(lambda q, k, v: jax.nn.softmax(q @ k.T / 8) @ v)(q, k, v)
assert by_jax.device.device_kind == "Canter"
for result in by_jax, canter.compile(sys.argv[1], function="attention")(q, k, v):
    np.testing.assert_allclose(result, expected, atol=1e-5)
print(open("/proc/self/maps").read())
"""


def test_python_and_jax_use_only_the_libraries_of_the_wheel(home):
    mapped = run(home / "bin/python", "-c", SCRIPT, ATTENTION, cwd=home).split()
    for library in "libhwy", "libsleef", "pjrt_plugin_canter", "canter/_core":
        paths = {Path(word) for word in mapped if library in word}
        assert paths and all(path.is_relative_to(home) for path in paths)
