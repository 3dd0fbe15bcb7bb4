"""Build the sdist, and wheels for glibc 2.28 and later: two for each architecture.

One is for Python 3.11, and one for the stable ABI of 3.12 and later. The old glibc, a
libstdc++ that was built for it, and the Pythons come from conda-forge. The other
libraries are Debian 12's, whose binaries need no newer glibc. All are unpacked below
build/manylinux, and none is installed on the system.
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / "build/manylinux"
HOST = platform.machine()

# Each architecture's name at Debian and at conda-forge.
DEBIAN = {"x86_64": "amd64", "aarch64": "arm64"}
CONDA = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
GLIBC = "2.28"
GCC = "13"
PYTHONS = ("3.11", "3.12")
TOOLS = ("auditwheel", "build", "gguf", "nanobind", "patchelf", "scikit-build-core")
LIBRARIES = (
    "libasmjit-dev",
    "libcli11-dev",
    "libflatbuffers-dev",
    "libfmt-dev",
    "libgloo-dev",
    "libhwy-dev",
    "libprotozero-dev",
    "libsleef-dev",
    "libxbyak-dev:amd64",  # Only headers, which Debian does not offer for Arm.
    "nlohmann-json3-dev",
    "zlib1g-dev",
    # The shared libraries that those name.
    "libfmt9",
    "libgloo0",
    "libhwy1",
    "libsleef3",
    "zlib1g",
)


def run(*command: object, cwd: Path = ROOT, **variables: str) -> None:
    words = [str(word) for word in command]
    subprocess.run(words, check=True, cwd=cwd, env=os.environ | variables)


def is_filled(folder: Path, packages: tuple[str, ...]) -> bool:
    """Whether `note_filled` was called with the same packages. If not, it is removed."""
    note = folder / "packages.txt"
    if note.exists() and tuple(note.read_text().split()) == packages:
        return True
    shutil.rmtree(folder, ignore_errors=True)
    return False


def note_filled(folder: Path, packages: tuple[str, ...]) -> None:
    (folder / "packages.txt").write_text("\n".join(packages))


def conda_environment(name: str, arch: str, *packages: str) -> Path:
    folder = HOME / name
    if not is_filled(folder, packages):
        if not shutil.which("micromamba"):
            sys.exit("This needs micromamba: https://mamba.readthedocs.io")
        create = ["micromamba", "create", "--quiet", "--yes", "--no-pyc"]
        source = ["--override-channels", "--channel=conda-forge"]
        run(*create, *source, "--platform", CONDA[arch], "--prefix", folder, *packages)
        note_filled(folder, packages)
    return folder


def toolchain() -> Path:
    """The C and C++ libraries of both architectures, with no compiler."""
    parts = {"sysroot": GLIBC, "libgcc-devel": GCC, "libstdcxx-devel": GCC}
    packages = (f"{x}_{y}={parts[x]}" for x in parts for y in CONDA.values())
    return conda_environment("toolchain", HOST, *packages)


def sysroot(arch: str) -> Path:
    return toolchain() / f"{arch}-conda-linux-gnu/sysroot"


def python_home(arch: str, version: str) -> Path:
    name = f"python-{version}-{arch}"
    return conda_environment(name, arch, f"python={version}", "pip")


def libraries(arch: str) -> Path:
    """Debian's packages for that architecture, unpacked."""
    folder = HOME / f"libraries-{arch}"
    if is_filled(folder, LIBRARIES):
        return folder
    with tempfile.TemporaryDirectory() as name:
        # With lists of its own, apt needs neither root nor a new architecture in dpkg.
        scratch = Path(name)
        (scratch / "lists/partial").mkdir(parents=True)
        settings = {
            "APT::Architecture": DEBIAN[arch],
            "APT::Architectures": ",".join(sorted({DEBIAN[arch], "amd64"})),
            "APT::Sandbox::User": "root",
            "Dir::Cache": scratch,
            "Dir::State::lists": scratch / "lists",
            "Dir::State::status": os.devnull,
        }
        apt = ["apt-get", "-qq", *(f"-o{x}={y}" for x, y in settings.items())]
        # One source that cannot be reached need not stop the others.
        subprocess.run([*apt, "update"], check=False)
        run(*apt, "download", *LIBRARIES, cwd=scratch)
        folder.mkdir(parents=True)
        for package in scratch.glob("*.deb"):
            run("dpkg-deb", "--extract", package, folder)
    for link in list(folder.rglob("*")):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(f"{folder}{target}", link.parent))
    note_filled(folder, LIBRARIES)
    return folder


def builder(version: str) -> Path:
    """A Python of this machine, with the tools that make a wheel."""
    python = python_home(HOST, version) / "bin/python"
    pip = [python, "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
    run(*pip, "--no-warn-script-location", "--constraint=requirements.txt", *TOOLS)
    return python


def build_wheel(arch: str, version: str, dist: Path) -> None:
    toolchain()
    python = builder(version)
    libraries_folder = libraries(arch) / f"usr/lib/{arch}-linux-gnu"
    defines = {
        "CANTER_WERROR": "ON",
        "CMAKE_TOOLCHAIN_FILE": ROOT / "cmake/manylinux.cmake",
        "MANYLINUX_ARCH": arch,
        "MANYLINUX_ROOT": HOME,
        "Python_INCLUDE_DIR": python_home(arch, version) / f"include/python{version}",
    }
    # Both Pythons build in one folder, so the second compiles only the module.
    settings = [f"-Cbuild-dir={HOME}/build-{arch}", "-Cinstall.strip=false"]
    settings += [f"-Ccmake.define.{x}={y}" for x, y in defines.items()]
    abi = f"cpython-{version.replace('.', '')}-{arch}-linux-gnu"
    with tempfile.TemporaryDirectory() as scratch:
        run(
            *(python, "-m", "build", "--no-isolation", "--wheel", "--outdir", scratch),
            *settings,
            _PYTHON_HOST_PLATFORM=f"linux-{arch}",
            SETUPTOOLS_EXT_SUFFIX=f".{abi}.so",
        )
        # It copies Highway and SLEEF into the wheel, and gives it the oldest tag that fits.
        run(
            *(python, "-m", "auditwheel", "repair", *Path(scratch).glob("*.whl")),
            "--only-plat",
            f"--ldpaths={libraries_folder}:{sysroot(arch)}/lib64",
            f"--wheel-dir={scratch}/repaired",
            PATH=f"{python.parent}:{os.environ['PATH']}",
        )
        (wheel,) = Path(scratch).glob("repaired/*.whl")
        tag = re.search(r"manylinux_2_(\d+)", wheel.name)
        if not tag or int(tag[1]) > int(GLIBC.removeprefix("2.")):
            sys.exit(f"{wheel.name} needs a newer system than glibc {GLIBC}")
        # The same format, and 4% smaller than zlib makes it.
        run("advzip", "--quiet", "--recompress", "--shrink-normal", wheel)
        dist.mkdir(parents=True, exist_ok=True)
        shutil.copy(wheel, dist)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", nargs="+", choices=DEBIAN, default=list(DEBIAN))
    parser.add_argument("--dist", type=Path, default=ROOT / "dist")
    args = parser.parse_args()
    dist = args.dist.absolute()
    for arch in args.arch:
        for version in PYTHONS:
            build_wheel(arch, version, dist)
    sdist = ["-m", "build", "--no-isolation", "--sdist", "--outdir", dist]
    run(builder(PYTHONS[-1]), *sdist)


if __name__ == "__main__":
    main()
