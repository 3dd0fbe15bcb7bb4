"""The examples, built outside the tree against an installed Canter, with the system's compiler."""

import os
import shutil

import numpy as np
import pytest
import safetensors.numpy

from harness import ROOT, assert_has_notices, pkg_config, run, run_canter


@pytest.fixture(scope="module")
def built(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(ROOT / "examples/cpp", folder / "source")
    run(
        "cmake",
        "-GNinja",
        "-S",
        folder / "source",
        "-B",
        folder,
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    run("cmake", "--build", folder)
    return folder


def test_the_notices_are_installed(prefix):
    assert_has_notices(prefix / "share/doc/canter/licenses")


def test_attention_is_built_saved_loaded_and_run(built, tmp_path):
    assert "differ from a plain loop's by at most" in run(
        built / "attention", cwd=tmp_path
    )


def test_a_program_without_the_back_end_is_small(built, tmp_path):
    assert "stablehlo.maximum" in run(built / "emit", cwd=tmp_path)
    assert run(built / "embed", cwd=tmp_path) == "0 0 1 2\n"
    run("strip", built / "emit", "-o", tmp_path / "stripped")
    assert (tmp_path / "stripped").stat().st_size < 2_000_000
    assert "hwy" not in run("ldd", built / "emit")


def test_pkg_config_links_the_back_end(prefix, built, tmp_path):
    run(built / "emit", cwd=tmp_path)
    source = ROOT / "examples/cpp/embed.cc"
    run(
        "c++",
        "-std=c++20",
        source,
        *pkg_config(prefix, "--cflags", "--libs", "canter"),
        cwd=tmp_path,
    )
    assert run(tmp_path / "a.out", cwd=tmp_path) == "0 0 1 2\n"


def test_a_rule_from_outside_the_tree(built, tmp_path):
    program = """func.func @main(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
      %x = stablehlo.exponential %a : tensor<3xf32>
      %y = stablehlo.exponential %b : tensor<3xf32>
      %z = stablehlo.multiply %x, %y : tensor<3xf32>
      return %z : tensor<3xf32>
    }"""
    text = run(built / "my_opt", "-", "-o", "-", "--bisect", input=program)
    assert text.count("stablehlo.exponential") == 1
    x = np.float32([1, 2, -3])
    np.testing.assert_allclose(
        run_canter(tmp_path, text, [x, x / 2])[0], np.exp(1.5 * x), rtol=1e-6
    )
    assert (
        run(built / "my_opt", "-", "-o", "-", "--exact", input=program).count(
            "stablehlo.exponential"
        )
        == 2
    )
    assert "rule merge-exponentials" in run(built / "my_opt", "--list-passes")


def compile_c(name, prefix, tmp_path):
    options = [
        "-std=c11",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-Wno-missing-field-initializers",
    ]
    run(
        "cc",
        *options,
        ROOT / "examples/c" / name,
        *pkg_config(prefix, "--cflags", "--libs", "canter-c"),
        cwd=tmp_path,
    )
    return tmp_path / "a.out"


def test_state_and_parameters_in_c(prefix, tmp_path):
    program = compile_c("state.c", prefix, tmp_path)
    assert run(program) == "3 30\n"
    safetensors.numpy.save_file(
        {"gain": np.float32([2, 5])}, tmp_path / "w.safetensors"
    )
    assert run(program, tmp_path / "w.safetensors") == "6 15\n"


def test_the_c_example(prefix, tmp_path):
    output = run(compile_c("sum.c", prefix, tmp_path))
    assert "stablehlo.reduce" in output
    assert output.endswith("33 77\n")


def test_the_r_example(prefix, tmp_path):
    shutil.copytree(ROOT / "examples/r", tmp_path, dirs_exist_ok=True)
    env = os.environ | {
        "PKG_CPPFLAGS": " ".join(pkg_config(prefix, "--cflags", "canter-c")),
        "PKG_LIBS": " ".join(pkg_config(prefix, "--libs", "canter-c")),
    }
    run("R", "CMD", "SHLIB", "glue.c", cwd=tmp_path, env=env)
    assert run("Rscript", "sum.R", cwd=tmp_path).split()[-6:] == [
        "[1,]",
        "11",
        "33",
        "[2,]",
        "22",
        "44",
    ]
