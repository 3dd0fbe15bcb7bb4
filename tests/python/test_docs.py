"""Runs the snippets of the manual, and the example of each command's --help.

The blocks of a page run in order, in a folder that has the files which they name.

    sh        Runs in bash. `make` only says what it would do, and nothing may download.
    console   The same for the line after `$ `, which must print the rest.
    python    All those of a page run as one script, in the place of the first.
    cpp       Runs as the body of `main`, against an installed Canter.
    mlir      Is verified. A first line `// NAME.mlir` saves it under that name.
    text      Is output or a synopsis.

After a line `<!-- from PATH -->`, a block must be lines of that file. After any other
comment, such as `<!-- not run: REASON -->`, it is left alone.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np
import onnx
import pytest
import safetensors.numpy

from harness import CANTER, ROOT, canter, pkg_config, run

PAGES = sorted(
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/*.md", "bench/*.md")
    for path in ROOT.glob(pattern)
)
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)

MODEL = """func.func @main(%x: tensor<64xf32>) -> tensor<64xf32> {
  %y = stablehlo.tanh %x : tensor<64xf32>
  return %y : tensor<64xf32>
}"""
TRAINING = "import jax\nassert jax.numpy.ones(3).device.device_kind == 'Canter'\n"
CXX_HEADERS = '#include "canter/canter.h"\n#include "canter/passes.h"\n'


def write_onnx(path: Path, weights: np.ndarray) -> None:
    x, y = (onnx.helper.make_tensor_value_info(name, 1, [64]) for name in "xy")
    product = onnx.helper.make_node("MatMul", ["x", "w"], ["y"])
    stored = [onnx.numpy_helper.from_array(weights, "w")]
    graph = onnx.helper.make_graph([product], "model", [x], [y], stored)
    onnx.save(onnx.helper.make_model(graph), path)


def write_gguf(path: Path, weights: np.ndarray) -> None:
    writer = gguf.GGUFWriter(path, "model")
    writer.add_tensor("w", weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, with a user's files and the folders of the checkout."""
    monkeypatch.chdir(tmp_path)
    for name in "bench", "build", "examples", "scripts", "tests":
        Path(name).symlink_to(ROOT / name)
    Path(".venv").symlink_to(sys.prefix)
    Path("model.mlir").write_text(MODEL)
    Path("train.py").write_text(TRAINING)
    shutil.copy(ROOT / "tests/cases/dot_of_i4.mlir", "checks.mlir")
    Path("inputs").mkdir()
    square = np.eye(64, dtype="f4")
    for name in "x", "inputs/input_0":
        np.save(name, square[0])
    for name in "qkv":
        np.save(name, square)
    write_onnx(Path("model.onnx"), square)
    write_gguf(Path("model.gguf"), square)
    safetensors.numpy.save_file({"w": square}, "model.safetensors")
    path = [CANTER.parent, Path(sys.executable).parent, os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, path)))
    return tmp_path


def run_shell(script: str) -> None:
    assert not re.search(r"://|\b(pip|apt|apt-get|ssh) ", script), "mark it as not run"
    make = f'make() {{ command make --dry-run -C "{ROOT}" "$@"; }}\n'
    run("bash", "-e", "-o", "pipefail", "-c", make + script)


def run_console(session: str) -> None:
    command, expected = session.removeprefix("$ ").split("\n", 1)
    done = subprocess.run(
        command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.stdout == expected


def run_cxx(body: str, prefix: Path) -> None:
    Path("snippet.cc").write_text(f"{CXX_HEADERS}int main() {{\n{body}}}\n")
    flags = pkg_config(prefix, "--cflags", "--libs", "canter")
    run("c++", "-std=c++20", "snippet.cc", *flags)
    run("./a.out")


def check_program(text: str) -> None:
    canter("check", "-", input=text)
    if name := re.match(r"// (\w+\.mlir)\n", text):
        Path(name[1]).write_text(text)


@pytest.mark.parametrize("page", PAGES)
def test_the_snippets_run(page, folder, request):
    text = (ROOT / page).read_text()
    blocks = BLOCK.findall(text)
    assert 2 * len(blocks) == text.count("```")
    python = [code for note, kind, code in blocks if kind == "python" and not note]
    for note, kind, code in blocks:
        if note.startswith("from "):
            source = (ROOT / note.removeprefix("from ")).read_text()
            assert all(part in source for part in code.split("\n\n")), code
        elif note or kind == "text":
            continue
        elif kind == "python":
            if code is python[0]:
                Path("snippets.py").write_text("\n".join(python))
                run(sys.executable, "snippets.py")
        elif kind == "cpp":
            run_cxx(code, request.getfixturevalue("prefix"))
        else:
            {"sh": run_shell, "console": run_console, "mlir": check_program}[kind](code)


def commands(*parent: str) -> list[tuple[str, ...]]:
    """That command, and all that its --help lists below it."""
    listed = canter(*parent, "--help").stdout.partition("Subcommands:\n")[2]
    names = re.findall(r"^  (\w+)  ", listed.partition("Example:")[0], re.M)
    return [parent, *(below for name in names for below in commands(*parent, name))]


def test_the_example_of_each_command_runs(folder):
    every = commands()
    assert len(every) >= 13
    for command in every:
        example = canter(*command, "--help").stdout.split("Example:\n  ")[1]
        assert example.startswith(" ".join(["canter", *command]))
        run_shell(example.splitlines()[0])


def anchors(page: Path) -> set[str]:
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in titles}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    path = ROOT / page
    for link in re.findall(r"\]\((?!https:)(.*?)\)", BLOCK.sub("", path.read_text())):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [x for x in PAGES if x.startswith("docs/") and f"({x})" not in readme] == []
