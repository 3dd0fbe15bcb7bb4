"""Files as people save them, and files that people give by mistake."""

import gzip
import io
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.numpy

from harness import canter, load_outputs
from weights import returning

T = "tensor<2xf32>"
X, Y = np.float32([5, 7]), np.float32([1, 2])
PROGRAMS = {
    "mlir": f"""// Größe, 差
func.func @"差"(%x: {T}, %y: {T}) -> {T} {{
  %r = stablehlo.subtract %x, %y : {T}
  return %r : {T}
}}
// The end.
""",
    "hlo": """// Größe, 差
HloModule m

ENTRY main {
  x = f32[2] parameter(0)
  y = f32[2] parameter(1)
  ROOT r = f32[2] subtract(x, y)
}
// The end.
""",
}
SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace("  ", "\t").replace(" = ", "\t=\t"),
    "no final newline": str.rstrip,
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    home = tmp_path / "Meine Entwürfe 模型"
    home.mkdir()
    monkeypatch.chdir(home)
    np.save("ä.npy", X)
    np.save("ö.npy", Y)
    Path("p.mlir").write_text(PROGRAMS["mlir"])
    return home


def difference(program, *inputs, **options):
    flags = [word for path in inputs for word in ("--input", path)]
    canter("run", program, *flags, "--output", "résultats", **options)
    return load_outputs(Path("résultats"))[0].tolist()


@pytest.mark.parametrize("form", PROGRAMS)
@pytest.mark.parametrize("how", SAVED)
def test_text(form, how, folder):
    path = folder / f"différence.{form}"
    path.write_bytes(SAVED[how](PROGRAMS[form]).encode())
    assert difference(path, "ä.npy", "ö.npy") == [4, 5]
    piped = {"input": path.read_bytes(), "text": False}
    assert difference("-", "ä.npy", "ö.npy", **piped) == [4, 5]


@pytest.mark.parametrize("how", SAVED)
def test_parts_and_line_numbers(how):
    text = (
        PROGRAMS["mlir"] + "// -----\n" + PROGRAMS["mlir"].replace("%x, %y", "%x, %z")
    )
    Path("p.mlir").write_bytes(SAVED[how](text).encode())
    message = canter("check", "p.mlir", status=1).stderr
    assert message.startswith("p.mlir:10:") and message.count("error") == 1


def test_a_path_that_is_not_utf8():
    path = os.fsdecode(b"caf\xe9.mlir")
    Path("p.mlir").rename(path)
    assert difference(path, "ä.npy", "ö.npy") == [4, 5]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(save):
    save("by place.npz", X, Y)
    save("by name.npz", z=X, é=Y)
    save("by number.npz", input_10=Y, input_9=X)
    save("one.npz", Y)
    save("by both.npz", X, a=Y)
    for path in "by place.npz", "by name.npz", "by number.npz", "by both.npz":
        assert difference("p.mlir", path) == [4, 5]
    assert difference("p.mlir", "ä.npy", "one.npz") == [4, 5]
    piped = {"input": Path("by name.npz").read_bytes(), "text": False}
    assert difference("p.mlir", "-", **piped) == [4, 5]


def test_npz_with_the_records_of_a_large_one(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    np.savez_compressed("wide.npz", X, Y)
    assert b"PK\6\6" in Path("wide.npz").read_bytes()
    assert difference("p.mlir", "wide.npz") == [4, 5]


def test_npz_written_to_a_pipe():
    reader, writer = os.pipe()
    with open(writer, "wb") as pipe:
        np.savez_compressed(pipe, X, Y)
    with open(reader, "rb") as pipe:
        Path("stream.npz").write_bytes(contents := pipe.read())
    assert b"PK\7\x08" in contents  # The sizes follow the data.
    assert difference("p.mlir", "stream.npz") == [4, 5]


@pytest.mark.parametrize("comment", [b"x" * 65535, b"PK\5\6 ends a zip"], ids=len)
def test_npz_with_a_comment(comment):
    np.savez("c.npz", X, Y)
    with zipfile.ZipFile("c.npz", "a") as archive:
        archive.comment = comment
    assert difference("p.mlir", "c.npz") == [4, 5]


def zipped(members, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return file.getvalue()


def test_faulty_npz():
    x = Path("ä.npy").read_bytes()
    two = {"a.npy": x, "b.npy": x}
    for words, contents in {
        "checksum": zipped(two).replace(X.tobytes(), Y.tobytes()),
        "cut short": zipped(two)[:-30],
        "reads only deflate": zipped(two, zipfile.ZIP_BZIP2),
        '"notes.txt", which is no .npy': zipped(two | {"notes.txt": ""}),
        '"c.npy" in bad.npz is one input too many': zipped(two | {"c.npy": x}),
        "takes 2 inputs, and got 0": zipped({}),
    }.items():
        Path("bad.npz").write_bytes(contents)
        assert words in canter("run", "p.mlir", "--input", "bad.npz", status=1).stderr


def test_weights_through_a_pipe():
    Path("w.mlir").write_text(returning({"wäre": T}))
    archive = safetensors.numpy.save({"wäre": X})
    done = canter("run", "w.mlir", "--parameters", "-", input=archive, text=False)
    assert b"[5" in done.stdout


MISTAKES = [
    ("UTF-16", PROGRAMS["mlir"].encode("utf-16")),
    ("UTF-16", PROGRAMS["hlo"].encode("utf-16-be")),
    ("UTF-32", PROGRAMS["mlir"].encode("utf-32")),
    ("Git LFS pointer", b"version https://git-lfs.github.com/spec/v1\nsize 12\n"),
    ("is empty", b""),
    ("pickle", pickle.dumps({"w": X})),
    ("pickle", pickle.dumps([1.0], protocol=2)),
    ("pickle", pickle.dumps(X, protocol=0)),
    ("pickle", pickle.dumps({"w": X}, protocol=0)),
    ("pickle", zipped({"model/data.pkl": pickle.dumps(X), "model/data/0": b"1234"})),
    ("gzip", gzip.compress(b"module {}", mtime=0)),
    ("web page", b"\n<!DOCTYPE html>\n<html></html>"),
]
READERS = {
    "f.mlir": ["check", "f.mlir"],
    "f.npy": ["run", "p.mlir", "--input", "f.npy", "--input", "ö.npy"],
    "f.safetensors": ["run", "p.mlir", "--parameters", "f.safetensors"],
    "f.gguf": ["run", "p.mlir", "--parameters", "f.gguf"],
    "f.onnx": ["import", "f.onnx", "-o", "out.mlir"],
}


@pytest.mark.parametrize("name", READERS)
def test_a_mistaken_file_is_named(name):
    for cause, contents in MISTAKES:
        Path(name).write_bytes(contents)
        message = canter(*READERS[name], status=1).stderr
        assert cause in message and name in message


def test_other_files_in_place_of_a_program():
    safetensors.numpy.save_file({"w": X}, "w.safetensors")
    canter("parameters", "convert", "w.safetensors", "-o", "w.irpa")
    onnx.save(onnx.helper.make_model(onnx.GraphProto()), "m.onnx")
    for path, words in {
        "ä.npy": "NumPy array",
        "w.safetensors": "archive of weights",
        "w.irpa": "archive of weights",
        "m.onnx": "the graph has no outputs",
    }.items():
        assert words in canter("run", path, status=1).stderr


@pytest.mark.parametrize("engine", ["fast", "reference"])
@pytest.mark.parametrize(
    "program",
    [
        f"func.func @main() -> {T} {{ %r = stablehlo.constant dense_resource<__elided__> : {T} return %r : {T} }}",
        "HloModule m\nENTRY e { ROOT c = f32[2] constant({...}) }",
    ],
)
def test_elided_constants_are_named(program, engine):
    done = canter("run", "-", "--engine", engine, input=program, status=1)
    assert "elid" in done.stderr
