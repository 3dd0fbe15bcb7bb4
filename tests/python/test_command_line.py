"""The commands as a user meets them, on good input and bad."""

import io
import json
import os
import platform
import re
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import ENGINES, ROOT, canter, load_outputs, run_canter, save_inputs

ADD = """\
func.func @main(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %r = stablehlo.add %x, %y : tensor<2x3xf32>
  return %r : tensor<2x3xf32>
}
"""
CHECKED = """\
func.func @main() {
  %x = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
  %r = stablehlo.add %x, %x : tensor<2xi32>
  check.expect_eq_const %r, dense<[2, 4]> : tensor<2xi32>
  return
}
"""
MISSES = CHECKED.replace("[2, 4]", "[2, 5]")
X = np.arange(6, dtype=np.float32).reshape(2, 3)
COMMANDS = ["run", "bench", "check", "test", "convert"]


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The working directory, with add.mlir and its inputs."""
    monkeypatch.chdir(tmp_path)
    Path("add.mlir").write_text(ADD)
    save_inputs(tmp_path, [X, 10 * X])
    return tmp_path


def identity(*types: str) -> str:
    names = [f"%a{i}" for i in range(len(types))]
    arguments = ", ".join(f"{n}: {t}" for n, t in zip(names, types, strict=True))
    listed = ", ".join(types)
    return f"func.func @main({arguments}) -> ({listed}) {{ return {', '.join(names)} : {listed} }}"


def test_version():
    assert re.fullmatch(r"canter \d+\.\d+\.\d+\n", canter("--version").stdout)


@pytest.mark.parametrize(
    ("args", "word"),
    [
        ([], "command"),
        (["walk", "add.mlir"], "'walk' is not a command"),
        (["run"], "PROGRAM"),
        (["run", "add.mlir", "other.mlir"], "other.mlir"),
        (["run", "add.mlir", "--fast"], "--fast"),
        (["run", "add.mlir", "--input"], "--input"),
        (["run", "add.mlir", "--output", ""], "empty"),
        (["run", "add.mlir", "--engine", "slow"], "reference"),
        *[
            (["run", "add.mlir", f"--threads={n}"], f"'{n}'")
            for n in (0, -1, 1.5, "x", 10**20)
        ],
        (["bench", "add.mlir", "--seconds", "nan"], "'nan'"),
        (["check"], "FILE"),
        (["convert", "add.mlir"], "--output"),
        (["convert", "add.mlir", "-o", "add.txt"], ".mlir"),
    ],
)
def test_bad_usage(args, word):
    assert word in canter(*args, status=2).stderr


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("flags", [[], ["--exact"], ["--threads", 3]])
def test_run_writes_results(engine, flags):
    done = canter(
        "run", "add.mlir", "--input", ".", "--output", "a/b", *flags, engine=engine
    )
    assert done.stdout == ""
    assert os.listdir("a/b") == ["output_0.npy"]
    np.testing.assert_array_equal(np.load("a/b/output_0.npy"), 11 * X, strict=True)


def test_run_shows_results(folder):
    arrays = [
        np.int32(-7),
        np.arange(9) > 3,
        X,
        np.arange(180).reshape(2, 9, 10),
        X[:0],
    ]
    types = ["i32", "9xi1", "2x3xf32", "2x9x10xi64", "0x3xf32"]
    save_inputs(folder, arrays)
    program = identity(*[f"tensor<{t}>" for t in types])
    assert canter("run", "--input", ".", "-", input=program).stdout.splitlines() == [
        "output_0: tensor<i32> = -7",
        "output_1: tensor<9xi1> = [false, false, false, ..., true, true, true]",
        "output_2: tensor<2x3xf32>",
        "  [0] = [0, 1, 2]",
        "  [1] = [3, 4, 5]",
        "output_3: tensor<2x9x10xi64>",
        "  [0, 0] = [0, 1, 2, ..., 7, 8, 9]",
        "  [0, 1] = [10, 11, 12, ..., 17, 18, 19]",
        "  [0, 2] = [20, 21, 22, ..., 27, 28, 29]",
        "  ...",
        "  [1, 6] = [150, 151, 152, ..., 157, 158, 159]",
        "  [1, 7] = [160, 161, 162, ..., 167, 168, 169]",
        "  [1, 8] = [170, 171, 172, ..., 177, 178, 179]",
        "output_4: tensor<0x3xf32> = []",
    ]


def test_arrays_pass_through_pipes():
    args = [
        "run",
        "add.mlir",
        "--input",
        "-",
        "--input",
        "input_0.npy",
        "--output",
        "-",
    ]
    done = canter(*args, input=Path("input_1.npy").read_bytes(), text=False)
    np.testing.assert_array_equal(np.load(io.BytesIO(done.stdout)), 11 * X)


def test_output_may_replace_an_input():
    np.save("output_0.npy", X)
    canter("run", "add.mlir", *["--input", "output_0.npy"] * 2, "--output", ".")
    np.testing.assert_array_equal(np.load("output_0.npy"), 2 * X)


@pytest.mark.parametrize("engine", ENGINES)
def test_tuples_are_flattened_and_tokens_take_no_file(folder, engine):
    nest = "tuple<tensor<2x3xf32>, tuple<!stablehlo.token, tensor<i8>>>"
    got = run_canter(
        folder, identity("!stablehlo.token", nest), [X, np.int8(5)], engine=engine
    )
    assert [x.tolist() for x in got] == [X.tolist(), 5]


@pytest.mark.parametrize("engine", ENGINES)
def test_the_example_is_attention(folder, engine):
    program = (ROOT / "examples/attention.mlir").read_text()
    i, j = np.indices((64, 64))
    q, v = np.sin(i * j), np.cos(i + j)
    weights = np.exp(q @ q.T / 8)
    want = weights / weights.sum(1, keepdims=True) @ v
    (got,) = run_canter(
        folder, program, np.float32([q, q, v]), "--function", "attention", engine=engine
    )
    np.testing.assert_allclose(got, want, atol=1e-5)
    canter("run", "-", "--output", folder, input=program, engine=engine)
    np.testing.assert_allclose(load_outputs(folder)[0], want, atol=1e-5)


def test_choice_of_function():
    both = ADD.replace("main", "sum") + ADD.replace("main", "less").replace(
        ".add", ".subtract"
    )
    run = ["run", "-", "--input", "."]
    assert "[0, 11, 22]" in canter(*run, input=ADD.replace("main", "only")).stdout
    assert "[0, -9, -18]" in canter(*run, "--function", "@less", input=both).stdout
    assert (
        "no function @main; it has @sum, @less"
        in canter(*run, input=both, status=1).stderr
    )
    assert (
        "no function @f;" in canter(*run, "--function", "f", input=ADD, status=1).stderr
    )
    assert "no function" in canter(*run, input="module {}", status=1).stderr


def test_dump_isa_shows_the_code_for_any_cpu():
    flags = ["run", "add.mlir", "--input", ".", "--dump-ir", "ir", "--dump-isa"]
    plain = canter("run", "add.mlir", "--input", ".").stdout
    returns = {"neon": "c0035fd6"}
    if platform.machine() == "x86_64":  # Elsewhere a build may lack Xbyak.
        returns["avx512"] = "c5f877c3"
    for isa, ending in returns.items():
        assert canter(*flags, isa).stdout == plain
        assert bytes.fromhex(ending) in Path("ir/13-code.bin").read_bytes()
    assert "unknown instruction set 'sve'" in canter(*flags, "sve", status=1).stderr


def test_dump_ir():
    canter("run", "add.mlir", "--input", ".", "--dump-ir", "ir")
    stages = sorted(Path("ir").glob("*.hlo"))
    assert len(stages) > 2
    assert all("HloModule" in stage.read_text() for stage in stages)


ELIDED = "%r = stablehlo.constant dense_resource<__elided__> : tensor<2x3xf32>"
SIGNATURE = "(%x, %y) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>"


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("%r = stablehlo.add %x %y : tensor<2x3xf32>", "expected"),
        ("%r = stablehlo.add %x, %z : tensor<2x3xf32>", "%z"),
        ("%r = stablehlo.addd %x, %y : tensor<2x3xf32>", "stablehlo.addd"),
        (
            "%r = stablehlo.transpose %x, dims = [0, 0] : (tensor<2x3xf32>) -> tensor<2x3xf32>",
            "[transpose C2]",
        ),
        (f"%r = stablehlo.custom_call @nowhere{SIGNATURE}", "nowhere"),
        (f"%r = call @main{SIGNATURE}", "recursi"),
        (ELIDED, "elid"),
    ],
)
@pytest.mark.parametrize("command", ["run", "bench"])
def test_bad_program(command, line, word):
    lines = ADD.splitlines()
    Path("bad.mlir").write_text("\n".join([lines[0], f"  {line}", *lines[2:]]))
    output = ["--output", "out"] * (command == "run")
    done = canter(command, "bad.mlir", "--input", ".", *output, status=1)
    headline, shown, caret = done.stderr.splitlines()[:3]
    column = int(re.match(r"bad\.mlir:2:(\d+): error: ", headline)[1])
    assert shown == f"    2 |   {line}"
    assert caret.index("^") == len("    2 | ") + column - 1
    assert word in done.stderr
    assert not Path("out").exists()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("path", "word"),
    [
        ("none.mlir", "No such file"),
        ("input_0.npy", "error"),
        ("cut.mlir", "error"),
        ("a.mlirbc", "a.mlirbc"),
    ],
)
def test_not_a_program(command, path, word):
    Path("cut.mlir").write_text(ADD[:100])
    Path("a.mlirbc").write_bytes(b"ML\xefR\x0d")
    output = ["-o", "out.mlir"] * (command == "convert")
    message = canter(command, path, *output, status=1).stderr
    assert path in message
    assert word in message
    assert not Path("out.mlir").exists()


@pytest.mark.parametrize(
    ("spoil", "came"),
    [
        (Path.unlink, "cannot read ./input_1.npy: No such file"),
        (lambda p: os.truncate(p, 0), "input_1.npy is empty"),
        (lambda p: os.truncate(p, 40), "input_1.npy is cut short"),
        (lambda p: os.truncate(p, 140), "takes 24 bytes, and 12 follow"),
        (lambda p: p.write_text("1,2,3\n4,5,6\n"), "input_1.npy is not a .npy file"),
        (lambda p: np.save(p, X.T), "input_1.npy holds tensor<3x2xf32>"),
        (lambda p: np.save(p, X.ravel()), "input_1.npy holds tensor<6xf32>"),
        (lambda p: np.save(p, np.float64(X)), "input_1.npy holds tensor<2x3xf64>"),
    ],
)
def test_bad_input_names_the_argument(spoil, came):
    spoil(Path("input_1.npy"))
    message = canter(
        "run", "add.mlir", "--input", ".", "--output", "out", status=1
    ).stderr
    assert "argument 1 of @main expects tensor<2x3xf32>" in message
    assert came in message
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("count", "words"), [(0, "argument 0"), (1, "argument 1"), (3, "too many")]
)
def test_wrong_number_of_inputs(count, words):
    message = canter(
        "run", "add.mlir", *["--input", "input_0.npy"] * count, status=1
    ).stderr
    assert words in message
    assert f"takes 2 inputs, and got {count}" in message


def test_unknown_instruction_set():
    assert (
        "sse9"
        in canter("run", "add.mlir", "--input", ".", engine="sse9", status=1).stderr
    )


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("size", ["1000000x1000000x100", "4000000000x4000000000"])
def test_result_larger_than_memory(engine, size):
    t = f"tensor<{size}xf32>"
    program = f"func.func @main() -> {t} {{ %r = stablehlo.iota dim = 0 : {t} return %r : {t} }}"
    done = canter("run", "-", input=program, engine=engine, status=1)
    assert re.search("memory|limit for an array", done.stderr)


def test_outputs_appear_together_or_not_at_all(folder):
    save_inputs(folder, [X, np.zeros(5000, np.float32)])
    Path("out").mkdir()
    Path("out/output_0.npy").write_text("earlier")
    done = canter(
        *["run", "-", "--input", ".", "--output", "out"],
        input=identity("tensor<2x3xf32>", "tensor<5000xf32>"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        status=1,
    )
    assert "cannot write out/output_1.npy" in done.stderr
    assert os.listdir("out") == ["output_0.npy"]
    assert Path("out/output_0.npy").read_text() == "earlier"


def test_output_that_cannot_be_written():
    run = ["run", "add.mlir", "--input", "."]
    assert "directory add.mlir" in canter(*run, "--output", "add.mlir", status=1).stderr
    with open("add.mlir") as read_only:
        assert "standard output" in canter(*run, stdout=read_only, status=1).stderr


@pytest.mark.parametrize("inputs", [[], ["--input", "."]])
def test_bench(inputs):
    bench = ["bench", "add.mlir", *inputs, "--seconds", 0]
    figures = json.loads(canter(*bench, "--json").stdout)
    assert list(figures) == [
        "parse_ms",
        "compile_ms",
        "first_run_ms",
        "run_ms",
        "temp_bytes",
    ]
    assert figures.pop("temp_bytes") >= 0
    assert min(figures.values()) > 0
    assert (
        json.loads(canter(*bench, "--json", engine="reference").stdout)["temp_bytes"]
        is None
    )
    assert re.search(r"^run +[\d.]+ ms$", canter(*bench).stdout, re.MULTILINE)


def test_bench_makes_up_small_inputs():
    program = """func.func @main(%x: tensor<70000xf32>, %i: tensor<9xi32>) {
      check.expect_almost_eq_const %x, dense<0.0> : tensor<70000xf32> {tolerance = 0.5 : f64}
      %a = stablehlo.abs %i : tensor<9xi32>
      check.expect_eq %a, %i : tensor<9xi32>
      return
    }"""
    bench = ["bench", "-", "--seconds", 0]
    canter(*bench, input=program)
    tighter = program.replace("0.5", "0.4")
    assert len({canter(*bench, input=tighter, status=1).stderr for _ in range(2)}) == 1
    assert "--input" in canter(*bench, input=identity("tensor<?xf32>"), status=1).stderr


def test_check_counts_files_and_reports_every_part():
    broken = ADD.replace("%y :", "%z :")
    Path("parts.mlir").write_text("// -----\n".join([broken, ADD, broken]))
    done = canter(
        "check", "add.mlir", "parts.mlir", "none.mlir", "-", input=ADD, status=1
    )
    assert done.stdout == "2 passed, 2 failed\n"
    assert re.findall(r"parts\.mlir:(\d+):", done.stderr) == ["2", "12"]


def test_check_searches_directories():
    Path("a/b").mkdir(parents=True)
    assert "no .mlir, .mlirbc or .hlo file" in canter("check", "a", status=1).stderr
    Path("a/b/c.mlir").write_text(ADD)
    canter("convert", "add.mlir", "-o", "a/d.mlirbc")
    assert canter("check", ".").stdout == "3 passed, 0 failed\n"


@pytest.mark.parametrize("engine", ENGINES)
def test_test_runs_every_part(engine):
    Path("good.mlir").write_text(f"// -----\n{CHECKED}// -----\n{CHECKED}// -----\n")
    Path("bad.mlir").write_text(f"{CHECKED}// -----\n{MISSES}")
    Path("empty.mlir").write_text("// Nothing.\n// -----\n")
    assert canter("test", "good.mlir", engine=engine).stdout == "1 passed, 0 failed\n"
    done = canter("test", ".", engine=engine, status=1)
    assert done.stdout == "1 passed, 3 failed\n"
    assert re.search(
        r"bad\.mlir:11:3: error: .* at \[1\] got 4, expected 5", done.stderr
    )
    assert "add.mlir: error: @main takes arguments" in done.stderr
    assert "empty.mlir: error: the program has no function" in done.stderr


def test_convert():
    located = ADD.replace(
        "%y : tensor<2x3xf32>\n", '%y : tensor<2x3xf32> loc("f.py":7:9)\n'
    )
    Path("add.mlir").write_text(located)
    assert canter("convert", "add.mlir", "-o", "add.mlir", "--generic").stdout == ""
    assert '"stablehlo.add"(' in Path("add.mlir").read_text()
    custom = canter("convert", "add.mlir", "-o", "-").stdout
    assert "= stablehlo.add %" in custom
    assert '"f.py":7:9' in custom
    assert (
        "loc("
        not in canter(
            "convert", "-", "-o", "-", "--strip-locations", input=custom
        ).stdout
    )
    assert "[0, 11, 22]" in canter("run", "add.mlir", "--input", ".").stdout
    assert (
        "no/x.mlir" in canter("convert", "add.mlir", "-o", "no/x.mlir", status=1).stderr
    )


def test_program_from_a_named_pipe():
    os.mkfifo("pipe")
    Path("long.mlir").write_text("// padding\n" * 20000 + ADD)
    with subprocess.Popen(["cp", "long.mlir", "pipe"]):
        assert "[0, 11, 22]" in canter("run", "pipe", "--input", ".").stdout
