"""Files that change under Canter, and files that Canter changes."""

import os
import re
import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest

import canter
import harness
from canter import graph, hlo
from weights import returning, type_of

W = np.arange(4096, dtype="f4")
LOADS = returning({"w": type_of(W)})


def from_archive(folder, **options):
    canter.parameters.save(path := folder / "w.safetensors", {"w": W})
    return path, canter.compile(LOADS, parameters=path, **options)


def from_entries(folder, **options):
    canter.parameters.save(path := folder / "w.irpa", {"w": W})
    given = {"model": {"w": canter.parameters.load(path)["w"].array()}}
    return path, canter.compile(LOADS, parameters=given, **options)


def from_argument(folder, **options):
    canter.parameters.save(path := folder / "w.irpa", {"w": W})
    array = canter.parameters.load(path)["w"].array()
    hlo.func("main")
    run = canter.compile(
        hlo.return_(hlo.abs(hlo.input("x", "f32", W.shape))), **options
    )
    return path, lambda: run(array)


def from_artifact(folder, **options):
    hlo.func("main")
    canter.save(hlo.return_(hlo.constant(W)), path := folder / "m.mlirbc")
    return path, canter.compile(path, **options)


def from_onnx(folder, name="m.onnx", **options):
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 17]> g () => (float[4096] y) { y = Abs(w) }'
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(W, "w"))
    how = {"save_as_external_data": name != "m.onnx", "location": name}
    onnx.save(model, folder / "m.onnx", **how)
    module = graph.convert(graph.read_onnx(folder / "m.onnx"), graph.ExternalAlways())
    return folder / name, canter.compile(module, **options)


def from_external_data(folder, **options):
    return from_onnx(folder, "m.data", **options)


def shorten(path):
    os.truncate(path, 0)


def overwrite(path):
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))


def overwrite_and_keep_time(path):
    before = path.stat()
    overwrite(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


SOURCES = [from_archive, from_entries, from_argument, from_artifact, from_external_data]


@pytest.mark.parametrize("engine", ["fast", "reference"])
@pytest.mark.parametrize("source", [*SOURCES, from_onnx])
@pytest.mark.parametrize(
    ("change", "word"),
    [
        (overwrite, "overwritten"),
        (overwrite_and_keep_time, "overwritten"),
        (shorten, "shortened"),
    ],
)
def test_a_run_notices_that_its_file_has_changed(
    tmp_path, engine, source, change, word
):
    path, run = source(tmp_path, engine=engine)
    np.testing.assert_array_equal(run(), W)
    change(path)
    with pytest.raises(canter.Error, match=re.escape(f"{path} has been {word}")):
        run()


@pytest.mark.parametrize("source", SOURCES)
def test_a_file_may_be_replaced_or_removed(tmp_path, source):
    path, run = source(tmp_path)
    (tmp_path / "new").write_text("something else")
    (tmp_path / "new").replace(path)
    np.testing.assert_array_equal(run(), W)
    path.unlink()
    np.testing.assert_array_equal(run(), W)


def test_whatever_reads_a_changed_file_fails(tmp_path):
    archive, _ = from_archive(tmp_path)
    artifact, _ = from_artifact(tmp_path)
    entries, module = canter.parameters.load(archive), canter.load(artifact)
    shorten(archive)
    shorten(artifact)
    for use in (
        entries["w"].array,
        lambda: canter.parameters.save(tmp_path / "copy.irpa", entries),
        lambda: canter.compile(LOADS, parameters=entries),
        lambda: str(module),
        lambda: canter.serialize(module),
        lambda: canter.compile(module),
    ):
        with pytest.raises(canter.Error, match="has been shortened"):
            use()


def test_a_text_is_not_needed_once_it_is_read(tmp_path):
    path = tmp_path / "m.mlir"
    path.write_text("""func.func @main(%x: tensor<i32>) {
      check.expect_eq_const %x, dense<1> : tensor<i32>
      return
    }""")
    run = canter.compile(path)
    shorten(path)
    assert run(1) == ()
    with pytest.raises(canter.Error, match="got 2, expected 1"):
        run(2)


def test_more_files_than_may_be_open(tmp_path):
    entries = []
    for i in range(300):
        canter.parameters.save(tmp_path / f"{i}.irpa", {"w": W})
        entries.append(canter.parameters.load(tmp_path / f"{i}.irpa")["w"])
    held = [os.path.realpath(x.path) for x in os.scandir("/proc/self/fd")]
    assert sum(x.startswith(str(tmp_path)) for x in held) <= 128
    shorten(tmp_path / "299.irpa")
    with pytest.raises(canter.Error, match=r"299\.irpa has been shortened"):
        entries[-1].array()


def giving(count):
    types = ", ".join(["tensor<i32>"] * count)
    return f"""func.func @main() -> ({types}) {{
      %c = stablehlo.constant dense<{count}> : tensor<i32>
      return {", ".join(["%c"] * count)} : {types}
    }}"""


def test_the_outputs_of_two_runs_never_mix(tmp_path):
    kept = ["output_01.npy", "output_2.npy.old", "output_x.npy"]
    for name in kept:
        (tmp_path / name).touch()
    harness.canter("run", "-", "--output", tmp_path, input=giving(12))
    harness.canter("run", "-", "--output", tmp_path, input=giving(1))
    assert sorted(os.listdir(tmp_path)) == sorted([*kept, "output_0.npy"])
    assert np.load(tmp_path / "output_0.npy") == 1

    (tmp_path / "output_5.npy").mkdir()
    harness.canter("run", "-", "--output", tmp_path, input=giving(2), status=1)
    assert harness.load_outputs(tmp_path) == [1]


def traced(folder, *command, flags=(), **options):
    """The names of the calls that sync and rename files, and how the command ends."""
    log = folder / "calls"
    tracer = ["strace", "-o", log, "-e", "trace=/^(fsync|rename)", *flags]
    done = subprocess.run([*tracer, harness.CANTER, *command], text=True, **options)
    return re.findall(r"^(fsync|rename)", log.read_text(), re.M), done.returncode


def test_a_file_is_synced_before_it_replaces_another(tmp_path):
    (path := tmp_path / "m.mlir").write_text(giving(1))
    calls = ["fsync", "rename", "fsync"]
    assert traced(tmp_path, "convert", path, "-o", path) == (calls, 0)


@pytest.mark.parametrize("fault", ["error=EIO", "signal=KILL"])
@pytest.mark.parametrize("when", range(1, 6))
def test_a_fault_at_any_rename_leaves_no_mix(tmp_path, fault, when):
    command = ["run", "-", "--output", tmp_path]
    harness.canter(*command, input=giving(3))
    flags = ["-e", f"inject=/^rename:{fault}:when={when}"]
    assert traced(tmp_path, *command, flags=flags, input=giving(2))[1] != 0
    left = [np.load(path).item() for path in tmp_path.glob("output_*")]
    assert left == [3, 3, 3] if fault == "error=EIO" else len(set(left)) <= 1
