"""A build that lacks libraries says so at once, and names them all."""

import re
import subprocess
import sys
from pathlib import Path

from harness import ROOT, run


def packages_named_by(*command: object) -> set[str]:
    done = subprocess.run(
        [str(word) for word in command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode != 0 and done.stdout.count("CMake Error") == 1, done.stdout
    assert "Building CXX" not in done.stdout
    (names,) = re.findall(r"sudo apt install (.*)", done.stdout)
    return set(names.split())


def test_pip_names_every_library_that_the_demo_installs(tmp_path: Path) -> None:
    # CMake looks for libraries only in an empty folder.
    kinds = "INCLUDE", "LIBRARY", "PACKAGE"
    defines = [f"CMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in kinds]
    defines.append(f"CMAKE_FIND_ROOT_PATH={tmp_path}/empty")
    named = packages_named_by(
        *(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation"),
        *(ROOT, "--wheel-dir", tmp_path, f"--config-settings=build-dir={tmp_path}"),
        *(f"--config-settings=cmake.define.{define}" for define in defines),
    )
    rule = "--eval=show: ; @echo $(LIBRARY_PACKAGES)"
    assert named == set(run("make", "--silent", "-C", ROOT, rule, "show").split())


def test_cmake_names_only_what_is_missing(tmp_path: Path) -> None:
    defines = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CLI11", "hwy")]
    named = packages_named_by("cmake", "-S", ROOT, "-B", tmp_path, *defines)
    assert named == {"libcli11-dev", "libhwy-dev"}
