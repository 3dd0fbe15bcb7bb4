"""The wheels of `make manylinux`, each in fresh environments. `make test-manylinux` runs this.

CANTER_DIST names their folder, by default dist/.
"""

import ctypes.util
import os
import re
import socket
import subprocess
import sys
import zipfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pytest

from manylinux_wheels import (
    DEBIAN,
    HOST,
    PYTHONS,
    ROOT,
    python_home,
    sysroot,
    toolchain,
)

DIST = Path(os.environ.get("CANTER_DIST", ROOT / "dist")).absolute()
TIMEOUT_SECONDS = 1200
WHEELS = [(arch, version) for arch in DEBIAN for version in PYTHONS]
Installer = Callable[..., Path]

TRAINING = """
import jax
import jax.numpy as jnp

x = jax.random.normal(jax.random.key(0), (256, 8))
wanted = jnp.sin(jnp.arange(8.0))
y = jnp.tanh(x @ wanted)

@jax.jit
def step(w):
    return w - jax.grad(lambda w: jnp.mean((jnp.tanh(x @ w) - y) ** 2))(w)

w = jnp.zeros(8)
for _ in range(1000):
    w = step(w)
assert w.device.device_kind == "Canter"
assert jnp.abs(w - wanted).max() < 1e-3, w
"""

SUM_OF_PROCESSES = """
import sys
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

process = int(sys.argv[2])
jax.distributed.initialize(sys.argv[1], 2, process, coordinator_bind_address=sys.argv[1])
rows = NamedSharding(Mesh(jax.devices(), ("all",)), PartitionSpec("all"))
x = jax.make_array_from_process_local_data(rows, np.full(4, process + 1, "f4"))
assert jax.devices()[0].device_kind == "Canter"
assert float(jax.jit(lambda x: x.sum())(x)) == 12
"""

BUILDER_ERROR = """
import canter
from canter import hlo

hlo.func("main")
x = hlo.input("x", "f32", shape=(3,))
try:
    hlo.transpose(x, permutation=[1])
except canter.Error as error:
    assert (error.diagnostics[0].file, error.diagnostics[0].line) == ("<string>", 8)
else:
    raise AssertionError
"""


def run(*command: object, cwd: Path = ROOT, **variables: str) -> str:
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | variables,
        timeout=TIMEOUT_SECONDS,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(arch: str, version: str) -> Path:
    tag = "cp311-cp311" if version == "3.11" else "cp312-abi3"
    (found,) = DIST.glob(f"canter-*-{tag}-manylinux_*_{arch}.whl")
    return found


def readme_block(heading: str) -> str:
    """The first block of code below that heading."""
    below = (ROOT / "README.md").read_text().split(f"## {heading}\n")[1]
    return below.split("```")[1].split("\n", 1)[1]


@pytest.fixture(scope="module")
def with_jax(tmp_path_factory: pytest.TempPathFactory) -> Installer:
    """Gives a folder whose .venv has that Python, the wheel for it, and JAX."""

    @cache
    def install(version: str) -> Path:
        folder = tmp_path_factory.mktemp(f"python-{version}")
        run(python_home(HOST, version) / "bin/python", "-m", "venv", folder / ".venv")
        package = f"{wheel(HOST, version)}[jax]"
        run(folder / ".venv/bin/pip", "install", "--no-compile", package)
        return folder

    return install


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory: pytest.TempPathFactory) -> Installer:
    """Gives a folder into which pip has installed a wheel of any architecture."""

    @cache
    def install(arch: str, version: str, extras: str = "") -> Path:
        folder = tmp_path_factory.mktemp(f"{arch}-{version}")
        platforms = [
            f"--platform=manylinux_2_{minor}_{arch}" for minor in range(17, 29)
        ]
        run(
            *(
                sys.executable,
                "-m",
                "pip",
                "install",
                f"{wheel(arch, version)}{extras}",
            ),
            *("--target", folder, "--no-compile", "--only-binary=:all:"),
            *("--python-version", version, *platforms),
        )
        return folder

    return install


def on_old_glibc(
    arch: str, version: str, packages: Path, *arguments: object, **variables: str
) -> str:
    """Run Python with glibc 2.28, under qemu if this CPU is another."""
    (gcc,) = toolchain().glob(f"lib/gcc/{arch}-*/*")
    (loader,) = sysroot(arch).glob("lib64/ld-linux-*")
    home = python_home(arch, version)
    folders = f"{sysroot(arch)}/lib64:{home}/lib:{gcc}"
    return run(
        *([] if arch == HOST else [f"qemu-{arch}"]),
        *(loader, "--inhibit-cache", "--library-path", folders),
        *(home / "bin/python", *arguments),
        cwd=packages,
        # A symbol that this glibc lacks is then missed at once, not only if it is called.
        LD_BIND_NOW="1",
        PYTHONPATH=str(packages),
        **variables,
    )


@pytest.mark.parametrize(("arch", "version"), WHEELS)
def test_auditwheel_confirms_the_tag(arch: str, version: str) -> None:
    report = run(sys.executable, "-m", "auditwheel", "show", wheel(arch, version))
    words = " ".join(report.split())
    found = re.search(rf'following platform tag: "manylinux_2_(\d+)_{arch}"', words)
    assert found and int(found[1]) <= 28, report
    assert f"manylinux_2_{found[1]}_{arch}" in wheel(arch, version).name


@pytest.mark.parametrize(("arch", "version"), WHEELS)
def test_the_wheel_is_small_and_has_the_notices(arch: str, version: str) -> None:
    assert wheel(arch, version).stat().st_size < 10_000_000
    with zipfile.ZipFile(wheel(arch, version)) as archive:
        names = [x for x in archive.namelist() if re.match(r"canter/licenses/.*txt", x)]
        notices = b"".join(map(archive.read, names)).decode()
    rows = re.findall(r"^\| \[.*", (ROOT / "THIRD_PARTY.md").read_text(), re.M)
    assert not [row for row in rows if row.split(" | ")[2].strip(".") not in notices]


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_the_examples_of_the_readme_run(version: str, with_jax: Installer) -> None:
    folder = with_jax(version)
    (folder / "train.py").write_text(TRAINING)
    run("bash", "-e", "-c", readme_block("If you use JAX"), cwd=folder)
    for script in readme_block("If you build programs yourself"), BUILDER_ERROR:
        run(folder / ".venv/bin/python", "-c", script, cwd=folder)


@pytest.mark.parametrize(("arch", "version"), WHEELS)
def test_the_command_and_the_module_run_on_the_oldest_glibc(
    arch: str, version: str, unpacked: Installer
) -> None:
    folder = unpacked(arch, version)
    place = arch, version, folder
    glibc = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"
    assert on_old_glibc(*place, "-c", glibc) == "glibc 2.28\n"
    attention = ROOT / "examples/attention.mlir"
    assert "tensor<64x64xf32>" in on_old_glibc(*place, "bin/canter", "run", attention)
    cases = [x for x in ROOT.glob("tests/cases/*.mlir") if ".reject" not in x.suffixes]
    on_old_glibc(*place, "bin/canter", "test", *cases)
    on_old_glibc(*place, "-c", readme_block("If you build programs yourself"))


@pytest.mark.parametrize("arch", DEBIAN)
def test_jax_runs_on_the_oldest_glibc(arch: str, unpacked: Installer) -> None:
    folder = unpacked(arch, "3.12", "[jax]")
    on_old_glibc(arch, "3.12", folder, "-c", TRAINING, JAX_PLATFORMS="canter")


@pytest.mark.skipif(not ctypes.util.find_library("gloo"), reason="needs Gloo")
def test_processes_meet_through_the_gloo_of_the_system(with_jax: Installer) -> None:
    folder = with_jax("3.13")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [str(folder / ".venv/bin/python"), "-c", SUM_OF_PROCESSES, address]
    env = os.environ | {"JAX_PLATFORMS": "canter"}
    both = [subprocess.Popen([*command, str(i)], cwd=folder, env=env) for i in range(2)]
    try:
        assert [process.wait(TIMEOUT_SECONDS) for process in both] == [0, 0]
    finally:
        for process in both:
            process.kill()
