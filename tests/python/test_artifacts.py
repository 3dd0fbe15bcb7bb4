"""Portable artifacts and plain bytecode, against frozen files and against jaxlib.

Every 20th program of the corpus is tried, or each with CANTER_WHOLE_CORPUS set.
CANTER_OLD_JAXLIBS lists folders in which older releases of jaxlib are installed.
"""

import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

import mlir_oracle as mlir
from harness import ROOT, canter, corpus, load_outputs, run_xla, save_inputs

FOLDERS = "dynamic interpret jax math models quantized unchecked valid versions"
OLD_JAXLIBS = os.environ.get("CANTER_OLD_JAXLIBS", "").split()
SDY = ROOT / "tests/stablehlo/roundtrip/sdy.mlir"
NEWER_OPS = ROOT / "tests/bytecode/newer_ops.mlir"


def convert(program: str | bytes, *flags: object) -> bytes:
    data = program.encode() if isinstance(program, str) else program
    done = canter("convert", "-", "-o", "-", *flags, input=data, text=False)
    return bytes(done.stdout)


def as_text(program: str | bytes) -> str:
    return convert(program, "--strip-locations", "--generic").decode()


def as_artifact(program: str | bytes, target: str = "current") -> bytes:
    return convert(program, "--strip-locations", "--target", target)


def info(program: str | bytes) -> dict:
    data = program.encode() if isinstance(program, str) else program
    return json.loads(canter("info", "-", "--json", input=data, text=False).stdout)


def seen_afresh(program: str | bytes) -> str:
    mlir.shared_context.cache_clear()
    data = program.encode() if isinstance(program, str) else program
    return mlir.spell(mlir.deserialize(data) if data[:2] == b"ML" else mlir.parse(data))


def release(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def programs(folder: str) -> list[tuple[str, str]]:
    step = 1 if os.environ.get("CANTER_WHOLE_CORPUS") else 20
    return [
        (f"{folder}-{path.stem}-{i}", part)
        for path in sorted(corpus(folder).glob("*.mlir"))[::step]
        for i, part in enumerate(path.read_text().split("// -----"))
        if "func.func" in part
    ]


def without_use_list_orders(file: bytes) -> bytes:
    """A file of container version 3 or later, cut by the format's rules alone."""
    at = 0

    def take(count: int) -> bytes:
        nonlocal at
        at += count
        return file[at - count : at]

    def number() -> tuple[int, bytes]:
        size = (file[at] & -file[at]).bit_length()
        raw = take(size)
        return int.from_bytes(raw, "little") >> size, raw

    def numbers(count: int) -> bytes:
        return b"".join(number()[1] for _ in range(count))

    def section(kind: bytes, data: bytes) -> bytes:
        size = max(1, (len(data).bit_length() + 6) // 7)
        return kind + ((2 * len(data) + 1) << size - 1).to_bytes(size, "little") + data

    def skip_orders(values: int) -> None:
        for _ in range(number()[0] if values > 1 else 1):
            numbers(values > 1)
            numbers(number()[0] >> 1)

    def block() -> bytes:
        header, out = number()
        if header & 1:
            count, raw = number()
            out += raw
            for _ in range(count):
                kind, raw = number()
                out += raw + numbers(kind & 1 if version >= 4 else 1)
            if take(1)[0]:
                skip_orders(count)
            out += b"\0"
        return out + b"".join(op() for _ in range(header >> 1))

    def op() -> bytes:
        out = numbers(1)
        mask = take(1)[0]
        out += bytes([mask & ~32]) + numbers(1 + (mask & 1) + (mask >> 6))
        results = 0
        for part in (2, 4):
            count, raw = number() if mask & part else (0, b"")
            out += raw + numbers(count)
            results = count if part == 2 else results
        if mask & 32:
            skip_orders(results)
        header, raw = number() if mask & 16 else (0, b"")
        kind = take(1) + numbers(1) if header & 1 else b""
        body = b""
        for _ in range(header >> 1):
            blocks, raw_blocks = number()
            body += raw_blocks + (numbers(1) + block() if blocks else b"")
        return out + raw + (section(kind[:1], body) if kind else body)

    version = file[4] >> 1
    out = take(file.index(0) + 1)
    while at < len(file):
        kind, size = take(1), number()[0]
        out += section(kind, block() if kind == b"\4" and version >= 3 else take(size))
    return out


def test_frozen_files_both_ways() -> None:
    paths = sorted(corpus("versions").glob("*.mlirbc"))
    assert len(paths) == 28
    for path in paths:
        text, frozen = path.with_suffix(".mlir").read_text(), path.read_bytes()
        version = path.stem.replace("_", ".")
        ours = as_artifact(text, version)
        assert ours == without_use_list_orders(frozen), version
        assert as_text(frozen) == as_text(ours), version
        assert as_artifact(as_text(frozen), version) == ours, version
        if release(version) <= release(mlir.VERSION):
            theirs = mlir.spell(mlir.deserialize(frozen))
            assert mlir.spell(mlir.parse(as_text(frozen))) == theirs, version


def read_by_jaxlib(artifact: bytes) -> str:
    if b"__elided__" in artifact:
        mlir.shared_context.cache_clear()
    return mlir.spell(mlir.deserialize(artifact))


@pytest.mark.parametrize("folder", FOLDERS.split())
def test_corpus_survives_and_jaxlib_agrees(folder: str) -> None:
    for name, text in programs(folder):
        if "dense_resource" in text:
            mlir.shared_context.cache_clear()
        ours = as_artifact(text)
        assert as_artifact(convert(ours)) == ours, name
        facts = info(text)
        oldest = facts["oldest_target"]
        known = all(op.startswith(("stablehlo.", "func.")) for op in facts["ops"])
        if not known or release(oldest) > release(mlir.VERSION):
            continue
        theirs = mlir.serialize(mlir.parse(as_text(text)))
        assert read_by_jaxlib(as_artifact(text, mlir.VERSION)) == read_by_jaxlib(
            theirs
        ), name
        assert as_text(theirs) == as_text(ours), name
        assert mlir.deserialize(as_artifact(text, oldest)).operation.verify(), name


@pytest.mark.parametrize("jaxlib", OLD_JAXLIBS)
def test_older_releases_read_ours(jaxlib: str, tmp_path: Path) -> None:
    def oracle(*arguments: Path) -> str:
        command = [sys.executable, mlir.__file__, *map(str, arguments)]
        env = os.environ | {"PYTHONPATH": jaxlib}
        done = subprocess.run(command, env=env, capture_output=True, check=False)
        assert done.returncode == 0, (done.stdout[-200:], done.stderr[-2000:])
        return done.stdout.decode().strip()

    version = oracle()
    assert release(version) < release(mlir.VERSION)
    found = [each for folder in FOLDERS.split() for each in programs(folder)]
    for name, text in [*found, ("newer-ops", NEWER_OPS.read_text())]:
        facts = info(text)
        known = all(op.startswith(("stablehlo.", "func.")) for op in facts["ops"])
        if known and release(facts["oldest_target"]) <= release(version):
            # 1.1 reads the batching dimensions of gather and scatter, but drops them
            # from the plain bytecode that it answers in. So it gets their expansion.
            lossy = release(version) < (1, 2) and "indices_batching_dims" in text
            (tmp_path / f"{name}.mlirbc").write_bytes(
                convert(text, "--target", "1.0.0" if lossy else version)
            )
    names = oracle(tmp_path).split()
    assert len(names) > 100
    for path in (tmp_path / name for name in names):
        read = path.with_suffix(".read").read_bytes()
        assert as_artifact(read, version) == as_artifact(path.read_bytes(), version)
    print(f"StableHLO {version} read {len(names)} programs")


@pytest.mark.parametrize("precision", ["", "DEFAULT", "DEFAULT, DEFAULT"])
def test_default_precisions_are_written_alike(precision: str) -> None:
    program = """func.func @main(%x: tensor<2xf32>) -> tensor<f32> {
      %0 = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0]MORE
          : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>
      return %0 : tensor<f32>
    }"""
    spelled = program.replace("MORE", f", precision = [{precision}]")
    assert as_artifact(spelled) == as_artifact(program.replace("MORE", ""))


METADATA = """module attributes {
  a.floats = [1.0 : tf32, 1.0 : f8E5M2, 1.0 : f8E4M3, 1.0 : f8E4M3FN, 1.0 : f8E5M2FNUZ,
              1.0 : f8E4M3FNUZ, 1.0 : f8E4M3B11FNUZ, 1.0 : f8E3M4, 1.0 : f4E2M1FN,
              1.0 : f6E2M3FN, 1.0 : f6E3M2FN, 1.0 : f8E8M0FNU, -2.5 : bf16],
  a.integers = [-3 : i4, -3 : si32, 200 : ui8, 7 : index, 5 : i128, true],
  a.dense = [dense<[1.0, 2.0]> : tensor<2xtf32>, dense<[1, -1]> : tensor<2xi4>,
             dense<[true, false, true]> : tensor<3xi1>, dense<true> : tensor<1xi1>,
             dense<[["a"], ["b"]]> : tensor<2x1x!a.text>, array<f32: 1.5>,
             array<i1: true>, dense<[1, -2]> : vector<2xi32>, dense<3> : tensor<2xsi8>,
             sparse<[[0], [2]], [5, 6]> : tensor<4xi32>,
             dense<[1, 0, 1]> : tensor<3xui1>, dense<[[true], [false]]> : vector<2x1xi1>,
             dense<[-1, 0]> : tensor<2xsi1>, dense<true> : vector<[4]xi1>,
             dense<1> : tensor<9xui1>, sparse<> : tensor<4xi32>,
             sparse<MANY, 5> : tensor<101xi32>, dense_resource<blob> : tensor<2xi32>],
  a.types = [memref<2xf32>, memref<2xf32, 1>, vector<[2]x3xi8>, tensor<*xf32>, none,
             tuple<i1, complex<f64>>, tensor<?xf32, #stablehlo.bounds<3>>,
             tensor<2x!quant.uniform<u8:f32:0, {0.5:1, 0.25}>>, !stablehlo.token],
  a.others = [@a::@b, "typed" : i32, #a.own<"text">, unit,
              affine_set<(d0) : (d0 - 1 >= 0)>]
} {}
{-# dialect_resources: {builtin: {blob: "0x040000000100000002000000"}} #-}
""".replace("MANY", str([[i] for i in range(101)]))


@pytest.mark.parametrize("version", range(7))
def test_plain_bytecode_of_every_version(version: int) -> None:
    frozen = corpus("versions/1_16_0.mlir").read_text()
    for text in (METADATA, SDY.read_text(), frozen):
        mlir.shared_context.cache_clear()
        read = as_text(mlir.plain_bytecode(mlir.parse(text), version))
        wanted = seen_afresh(text)
        assert seen_afresh(read) == wanted
        written = convert(text, "--bytecode-version", version)
        assert info(written)["bytecode_version"] == version
        mlir.shared_context.cache_clear()
        assert mlir.spell(mlir.parse(written)) == wanted


def test_two_resources_cannot_share_a_name() -> None:
    program = """module attributes {a.b = [dense_resource<first> : tensor<i8>,
                                           dense_resource<other> : tensor<i8>]} {}
      {-# dialect_resources: {builtin: {first: "0x0100000001", other: "0x0100000002"}} #-}"""
    twice = convert(program, "--bytecode-version", 6).replace(b"other", b"first")
    done = canter("check", "-", input=twice, text=False, status=1)
    assert b"the resource first is given twice" in done.stderr


def test_a_constant_keeps_the_encoding_of_its_type() -> None:
    program = 'func.func @f() { stablehlo.constant dense<[1, 2]> : tensor<2xi32, "e"> return }'
    read = mlir.spell(mlir.deserialize(convert(program, "--target", "1.13.0")))
    assert 'dense<[1, 2]> : tensor<2xi32, "e">' in read


def test_plain_bytecode_may_have_tensors_for_lists() -> None:
    """As StableHLO had until early 2024. A bare context does not know better."""
    generic = as_text("""func.func @f(%a: tensor<2x3xf32>) {
      stablehlo.transpose %a, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
      return
    }""")
    old = generic.replace("array<i64: 1, 0>", "dense<[1, 0]> : tensor<2xi64>")
    context = mlir.ir.Context()
    context.allow_unregistered_dialects = True
    assert as_text(mlir.plain_bytecode(mlir.ir.Module.parse(old, context))) == generic


@pytest.mark.parametrize("text", [METADATA, SDY.read_text()], ids=["metadata", "sdy"])
def test_other_dialects_both_ways(text: str) -> None:
    wanted = seen_afresh(text)
    assert seen_afresh(convert(text)) == wanted
    assert seen_afresh(as_artifact(text, mlir.VERSION)) == wanted
    mlir.shared_context.cache_clear()
    assert seen_afresh(as_text(mlir.serialize(mlir.parse(text)))) == wanted


def test_locations_reach_jaxlib_and_back() -> None:
    lowered = jax.jit(lambda x: jnp.sort(jnp.sin(x)).sum()).lower(np.ones(4))
    theirs = mlir.serialize(mlir.parse(lowered.as_text(debug_info=True)))
    wanted = mlir.spell(mlir.deserialize(theirs), locations=True)
    ours = convert(theirs, "--target", mlir.VERSION)
    assert "callsite" in wanted
    assert mlir.spell(mlir.deserialize(ours), locations=True) == wanted


def test_models_pass_check() -> None:
    done = canter("check", *corpus("models").glob("*.bc"))
    assert done.stdout.endswith("3 passed, 0 failed\n")


@pytest.mark.parametrize("target", ["current", "oldest"])
def test_cases_hold_after_a_trip(target: str, tmp_path: Path) -> None:
    for path in (ROOT / "tests/cases").glob("*.mlir"):
        if not path.name.endswith(".reject.mlir"):
            for i, part in enumerate(path.read_text().split("// -----")):
                output = tmp_path / f"{path.stem}-{i}.mlirbc"
                canter("convert", "-", "-o", output, "--target", target, input=part)
    canter("test", *tmp_path.iterdir())


def run_file(
    folder: Path, file: bytes, inputs: list[np.ndarray], *flags: str
) -> list[np.ndarray]:
    save_inputs(folder, inputs)
    places = ["--input", folder, "--output", folder]
    canter("run", "-", *places, *flags, input=file, text=False)
    return load_outputs(folder)


def test_jax_export_with_shardings_runs(tmp_path: Path) -> None:
    mesh = Mesh(np.array(jax.devices("cpu")[:1]), ("x",))
    rows = NamedSharding(mesh, P("x"))
    weights = np.arange(4096, dtype=np.float32).reshape(4, 1024)

    def function(x: jax.Array) -> jax.Array:
        x = jax.lax.with_sharding_constraint(x + 1, rows)
        spread = jax.shard_map(mesh=mesh, in_specs=P("x"), out_specs=P())
        return spread(lambda part: jax.lax.psum(part * 2, "x"))(x) @ weights

    x = np.arange(8, dtype=np.float32).reshape(2, 4)
    exported = jax.export.export(jax.jit(function, in_shardings=rows))(x)
    file = bytes(exported.serialize())
    facts = info(file)
    assert facts["format"] == "jax.export"
    assert facts["ops"]["sdy.sharding_constraint"] >= 1
    assert facts["constant_bytes"] >= weights.nbytes
    np.testing.assert_array_equal(run_file(tmp_path, file, [x])[0], function(x))
    (tmp_path / "cut").write_bytes(file[: len(file) // 2])
    assert "byte " in canter("check", tmp_path / "cut", status=1).stderr


def test_shardy_is_the_identity_on_one_device(tmp_path: Path) -> None:
    text = SDY.read_text().replace('"x"=2, "y"=4', '"x"=1, "y"=4')
    text = text.replace("tensor<4xf32>", "tensor<8xf32>")
    x = np.arange(-32, 32, dtype=np.float32).reshape(8, 8)
    file = as_artifact(text)
    moved = run_file(tmp_path, file, [x], "--function", "collectives")
    np.testing.assert_array_equal(moved[0], x)
    doubled = run_file(tmp_path, file, [x[0]], "--function", "computations")
    np.testing.assert_array_equal(doubled[0], 2 * abs(x[0]))


def test_a_computation_for_two_devices_is_refused() -> None:
    done = canter("bench", SDY, "--function", "computations", status=1)
    assert 'each of the 2 devices along "x"' in done.stderr


@pytest.mark.parametrize("index_type", [np.int8, np.int32])
def test_batching_and_composites_expand(index_type: type, tmp_path: Path) -> None:
    def row(x: jax.Array, i: jax.Array) -> tuple[jax.Array, jax.Array]:
        numbers = jax.lax.GatherDimensionNumbers((), (0,), (0,))
        picked = jax.lax.gather(x, i[:, None], numbers, (1,), mode="clip")
        return picked, x.at[i].add(picked)

    def function(x: jax.Array, i: jax.Array) -> tuple[jax.Array, jax.Array]:
        picked, added = jax.vmap(row)(x, i)
        return jax.lax.composite(jnp.square, "my.square")(picked) + 1, added

    random = np.random.default_rng(0)
    inputs = [
        random.integers(0, 99, (300, 7), dtype=np.int32),
        random.integers(0, 7, (300, 3)).astype(index_type),
    ]
    text = jax.jit(function).lower(*inputs).as_text()
    assert all(s in text for s in ("operand_batching", "input_batching", "composite"))
    assert info(text)["oldest_target"] == "0.9.0"
    old = as_artifact(text, "minimum")
    by_jaxlib = run_xla(str(mlir.deserialize(old)), inputs)
    for results in (by_jaxlib, run_file(tmp_path, old, inputs)):
        for result, wanted in zip(results, run_xla(text, inputs), strict=True):
            np.testing.assert_array_equal(result, wanted)


@pytest.mark.parametrize("index_type", [np.uint8, np.int32])
def test_batching_of_a_dynamic_size_expands(index_type: type, tmp_path: Path) -> None:
    def row(x: jax.Array, i: jax.Array) -> tuple[jax.Array, jax.Array]:
        return x[i], x.at[i].add(1)

    (batch,) = jax.export.symbolic_shape("batch")
    shapes = [((batch, 7), np.int32), ((batch, 3), index_type)]
    export = jax.export.export(jax.jit(jax.vmap(row)))
    exported = export(*(jax.ShapeDtypeStruct(*each) for each in shapes))
    assert "operand_batching" in exported.mlir_module()
    old = as_artifact(bytes(exported.serialize()), "minimum")
    random = np.random.default_rng(0)
    inputs = [
        random.integers(0, 99, (300, 7), dtype=np.int32),
        random.integers(0, 7, (300, 3)).astype(index_type),
    ]
    by_jaxlib = dataclasses.replace(exported, mlir_module_serialized=old).call(*inputs)
    for results in (by_jaxlib, run_file(tmp_path, old, inputs)):
        for result, wanted in zip(results, jax.vmap(row)(*inputs), strict=True):
            np.testing.assert_array_equal(result, wanted)


def test_what_a_release_lacks_is_said_with_older_ops(tmp_path: Path) -> None:
    text = NEWER_OPS.read_text()
    assert info(text)["oldest_target"] == "0.9.0"
    x = np.array([[100, 100, 100], [-7, 1, 2]], np.int8)
    wide, i = x.astype(np.int32), np.array([1, 1], np.int32)
    wanted = [wide.sum(1), wide[:, 1:] + wide[:, :-1], wide + [0, 1, 0] * wide[:, :1]]
    wanted += [wide, wide[:, 0], x, i, -i]
    for target in ("0.9.0", "0.17.0", "1.1.0", "1.5.0", "1.14.0"):
        old = as_artifact(text, target)
        assert mlir.deserialize(old).operation.verify()
        for result, each in zip(run_file(tmp_path, old, [x, i]), wanted, strict=True):
            np.testing.assert_array_equal(result, each)
    # Nothing is rewritten for a release that has it.
    assert info(old)["ops"] == info(text)["ops"]


@pytest.mark.parametrize(
    ("op", "kind", "named", "since"),
    [
        ("stablehlo.tan %a", "f32", "the op stablehlo.tan", "1.4.0"),
        ("stablehlo.abs %a", "f8E3M4", "the type f8E3M4", "1.7.0"),
        ("stablehlo.abs %a {my.flag}", "f32", "attribute unit", "1.11.0"),
        (
            "stablehlo.sine %a {result_accuracy = #stablehlo.result_accuracy<"
            "mode = #stablehlo.result_accuracy_mode<HIGHEST>>}",
            "f32",
            "stablehlo.sine with result_accuracy",
            "1.10.0",
        ),
    ],
)
def test_a_failed_downgrade_says_what_where_and_since(
    op: str, kind: str, named: str, since: str, tmp_path: Path
) -> None:
    tensor = f"tensor<{kind}>"
    text = f"func.func @f(%a: {tensor}) {{\n %b = {op} : {tensor}\n return\n}}"
    output = tmp_path / "out.mlirbc"
    flags = ["-o", output, "--target", "1.0.0"]
    message = canter("convert", "-", *flags, input=text, status=1).stderr
    assert f"{named} in @f needs StableHLO {since} or later" in message
    assert message.startswith("<stdin>:")
    assert not output.exists()
    assert info(as_artifact(text, "oldest"))["stablehlo_version"] == since


def test_a_bounded_reshape_needs_a_reader_that_takes_one() -> None:
    given = "tensor<1x?xf32, #stablehlo.bounds<?, 5>>"
    flat = "tensor<?xf32, #stablehlo.bounds<5>>"
    op = f"%b = stablehlo.reshape %a : ({given}) -> {flat}"
    text = f"func.func @f(%a: {given}) {{\n {op}\n return\n}}"
    assert info(text)["oldest_target"] == "1.9.0"


@pytest.mark.parametrize("target", ["0.8.0", "1.99.0", "1.2", "newest"])
def test_an_unknown_target_is_bad_usage(target: str) -> None:
    done = canter("convert", SDY, "-o", "-", "--target", target, status=2)
    assert target in done.stderr


def test_info_describes_a_file() -> None:
    text = """func.func @main(%a: tensor<2xf32>) -> tensor<2xf32> {
      %0 = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf32>
      %1 = stablehlo.add %a, %0 : tensor<2xf32>
      %2 = stablehlo.add %1, %0 : tensor<2xf32>
      return %2 : tensor<2xf32>
    }"""
    file = as_artifact(text, "0.14.0")
    types = ["tensor<2xf32>"]
    counts = {"stablehlo.add": 2, "stablehlo.constant": 1}
    assert info(file) == {
        "format": "portable artifact",
        "producer": "StableHLO_v0.14.0",
        "bytecode_version": 4,
        "stablehlo_version": "0.14.0",
        "oldest_target": "0.9.0",
        "functions": [
            {"name": "main", "public": True, "inputs": types, "results": types}
        ],
        "op_count": 5,
        "ops": {"func.func": 1, "func.return": 1} | counts,
        "constant_count": 1,
        "constant_bytes": 8,
        "parameters": [],
    }
    shown = canter("info", "-", input=file, text=False).stdout.decode()
    assert "@main(tensor<2xf32>) -> tensor<2xf32>" in shown
