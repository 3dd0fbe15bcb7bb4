"""Archives and globals from the command line, beside IREE, safetensors and gguf."""

import json
import re
import struct

import gguf
import iree.compiler
import iree.runtime as rt
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from harness import canter, corpus, run_canter, run_xla
from weights import (
    HALVES,
    Q,
    declare,
    random_blocks,
    returning,
    save_gguf,
    tensor,
    type_of,
)

RNG = np.random.default_rng(7)
ARRAYS = {
    "bytes": np.arange(3, dtype=np.int8) - 1,
    "blk.0/w": RNG.normal(size=(3, 5)).astype(np.float32),
    'say "hi"\n// é\\': np.arange(6).reshape(1, 2, 3),
    "flags": np.array([True, False, True]),
    "half": np.array([1.5, -np.inf], np.float16),
    "scalar": np.array(2.5),
    "empty": np.zeros((0, 4), np.float32),
}
TYPES = {key: type_of(array) for key, array in ARRAYS.items()}

SKAINET = """
module attributes {skainet.tensor_layouts = {proj = {kind = "Q8_0", block_elems = 32, block_bytes = 34}}} {
  util.global private @gain = #flow.parameter.named<"model"::"gain"> : tensor<64xf32>
  func.func @main(%arg0: tensor<64xf32>, %arg1: tensor<8x64xf32>) -> (tensor<64xf32>) {
    // tensor_encoding: role=input index=0 name=proj encoding=Q8_0
    %v0 = util.global.load @gain : tensor<64xf32>
    %v1 = stablehlo.multiply %arg0, %v0 : tensor<64xf32>
    return %v1 : tensor<64xf32>
  }
}"""


def noise(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def save_irpa(path, entries):
    """Written by IREE, with no types."""
    flat = {k: v.reshape(-1) if hasattr(v, "shape") else v for k, v in entries.items()}
    rt.save_archive_file(flat, path)
    return path


def iree_index(path):
    index = rt.ParameterIndex()
    index.load(str(path))
    return index


def iree_bytes(path):
    """The entries of any archive, as IREE reads them."""
    return {
        key: bytes(entry.file_view)
        if entry.is_file
        else bytes(entry.splat_pattern) * (entry.length // len(entry.splat_pattern))
        for key, entry in iree_index(path).items()
    }


def listing(path):
    return json.loads(canter("parameters", "list", path, "--json").stdout)


def assert_same(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def failure(program, *flags):
    return canter("run", "-", *flags, input=program, status=1).stderr


@pytest.mark.parametrize("engine", ["reference", None])
def test_skainets_output_runs(tmp_path, engine):
    gain, x = noise(64), noise(64)
    flags = ["--parameters", f"model={save_irpa(tmp_path / 'w.irpa', {'gain': gain})}"]
    got = run_canter(tmp_path, SKAINET, [x, noise(8, 64)], *flags, engine=engine)
    assert_same(got, [x * gain])


@pytest.mark.parametrize("source", ["irpa", "safetensors"])
@pytest.mark.parametrize("target", ["irpa", "safetensors"])
def test_archives_keep_names_and_bytes(tmp_path, source, target):
    theirs, ours = tmp_path / f"theirs.{source}", tmp_path / f"ours.{target}"
    if source == "irpa":
        save_irpa(theirs, ARRAYS)
    else:
        safetensors.numpy.save_file(ARRAYS, theirs)
    canter("parameters", "convert", theirs, "-o", ours)
    for path in theirs, ours:
        got = run_canter(tmp_path, returning(TYPES), [], "--parameters", path)
        assert_same(got, ARRAYS.values())

    if target == "irpa":
        read = iree_bytes(ours)
    else:
        read = {k: v.tobytes() for k, v in safetensors.numpy.load_file(ours).items()}
    assert read == {key: array.tobytes() for key, array in ARRAYS.items()}
    table = canter("parameters", "list", ours).stdout
    assert len(table.splitlines()) == len(ARRAYS) + 1


def test_types_travel_through_both_formats(tmp_path):
    arrays = {"w": noise(2, 3), "i": np.arange(4, dtype=np.int16).reshape(4, 1)}
    index = rt.ParameterIndex()
    for key, array in arrays.items():
        rt.parameter_index_add_numpy_ndarray(index, key, array)
    index.create_archive_file(str(tmp_path / "a.irpa"))
    canter("parameters", "convert", "a.irpa", "-o", "b.safetensors", cwd=tmp_path)
    canter("parameters", "convert", "b.safetensors", "-o", "c.irpa", cwd=tmp_path)
    plain = safetensors.numpy.load_file(tmp_path / "b.safetensors")
    entries = dict(iree_index(tmp_path / "c.irpa").items())
    for key, array in arrays.items():
        again = rt.parameter_index_entry_as_numpy_ndarray(entries[key])
        assert_same([plain[key], again], [array, array])


def test_the_corpus_reads_as_it_does_in_iree(tmp_path):
    paths = sorted(corpus("parameters").iterdir())
    assert len(paths) >= 11
    for path in paths:
        expected = iree_bytes(path)
        sizes = {entry["key"]: entry["bytes"] for entry in listing(path)}
        assert sizes == {key: len(value) for key, value in expected.items()}
        for copy in tmp_path / "copy.irpa", tmp_path / "copy.safetensors":
            canter("parameters", "convert", path, "-o", copy)
            assert iree_bytes(copy) == expected


def test_iree_runs_our_module_with_our_archive(tmp_path):
    import jax

    w, b, x = noise(64, 32), noise(32), noise(4, 64)
    rows = np.array([3, 0, 1], np.int32)
    inline = jax.jit(lambda x: jax.nn.relu(x @ w + b)[rows]).lower(x).as_text()
    module, archive = tmp_path / "m.mlir", tmp_path / "w.irpa"
    canter("convert", "-", "-o", module, "--parameters-out", archive, input=inline)
    assert sorted(entry["bytes"] for entry in listing(archive)) == [12, 128, 8192]

    binary = iree.compiler.compile_str(
        module.read_text(),
        input_type="stablehlo",
        target_backends=["llvm-cpu"],
        extra_args=["--iree-llvmcpu-target-cpu=generic"],
    )
    config = rt.Config("local-sync")
    instance = config.vm_instance
    provider = iree_index(archive).create_provider(scope="model")
    *_, program = rt.load_vm_modules(
        rt.create_io_parameters_module(instance, provider),
        rt.create_hal_module(instance, config.device),
        rt.VmModule.copy_buffer(instance, binary),
        config=config,
    )
    (ours,) = run_canter(tmp_path, module.read_text(), [x], "--parameters", archive)
    np.testing.assert_allclose(ours, program.main(x).to_host(), rtol=1e-5, atol=1e-5)
    assert_same([ours], run_canter(tmp_path, inline, [x]))

    flags = ["--parameters", f"model={archive}", "--inline-parameters"]
    folded = canter("convert", module, "-o", "-", *flags).stdout
    np.testing.assert_allclose(ours, run_xla(folded, [x])[0], rtol=1e-5, atol=1e-5)
    canter("convert", module, "-o", tmp_path / "m.mlirbc", *flags)


@pytest.mark.parametrize("archive", ["w.irpa", "w.safetensors"])
def test_constants_of_every_kind_move_out_and_back(tmp_path, archive):
    constants = [
        "dense<[1, -2, 7]> : tensor<3xi4>",
        "dense<[0, 1, 2, 3, 1]> : tensor<5xui2>",
        "dense<[true, false]> : tensor<2xi1>",
        "dense<[1.5, -2.0]> : tensor<2xf8E3M4>",
        "dense<[1.5, -2.0]> : tensor<2xbf16>",
        "dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f64>>",
    ]
    body = "".join(f"%{i} = stablehlo.constant {c}\n" for i, c in enumerate(constants))
    program = f"""func.func @constant_0() {{ {body}
      %splat = stablehlo.constant dense<1.0> : tensor<100xf32>
      return
    }}"""
    path = tmp_path / archive
    lifted = canter("convert", "-", "-o", "-", "--parameters-out", path, input=program)
    assert lifted.stdout.count("util.global.load") == len(constants)
    flags = ["--parameters", path, "--inline-parameters"]
    back = canter("convert", "-", "-o", "-", *flags, input=lifted.stdout)
    assert back.stdout == canter("convert", "-", "-o", "-", input=program).stdout

    flags = ["--parameters-out", path, "--external-above", 4]
    canter("convert", "-", "-o", "-", *flags, input=program)
    assert sorted(entry["bytes"] for entry in listing(path)) == [4, 32]


def test_lifting_onto_an_archive_in_use_keeps_its_entries(tmp_path):
    path = save_irpa(tmp_path / "w.irpa", {"gain": noise(64)})
    before = iree_bytes(path)
    flags = ["--parameters", path, "--parameters-out", path]
    canter("convert", "-", "-o", "-", *flags, input=SKAINET)
    assert iree_bytes(path) == before


def test_a_failed_conversion_writes_nothing(tmp_path):
    flags = ["--parameters-out", tmp_path / "w.irpa"]
    canter(
        "convert", "-", "-o", tmp_path / "no/m.mlir", *flags, input=SKAINET, status=1
    )
    canter("convert", "-", "-o", tmp_path / "m.mlirbc", *flags, input=SKAINET, status=2)
    done = canter("convert", "-", "-o", tmp_path / "m.mlirbc", input=SKAINET, status=1)
    assert "--inline-parameters" in done.stderr
    assert not list(tmp_path.iterdir())


def test_info_lists_the_parameters():
    facts = json.loads(canter("info", "-", "--json", input=SKAINET).stdout)
    gain = {"scope": "model", "key": "gain", "type": "tensor<64xf32>", "bytes": 256}
    assert (facts["parameters"], facts["oldest_target"]) == ([gain], None)
    assert '"model"::"gain" tensor<64xf32>' in canter("info", "-", input=SKAINET).stdout


def test_scopes_pick_the_archive(tmp_path):
    a, b = (
        save_irpa(tmp_path / f"{name}.irpa", {"w": np.float32([value])})
        for name, value in [("x=a", 1), ("b", 2)]
    )
    for scope, flags, expected in [
        ("one", [f"two={b}", f"one={a}"], 1),
        ("one", [b, f"one={a}"], 1),
        ("three", [f"one={b}", a], 1),
        ("", [f"one={a}", b], 2),
    ]:
        given = [word for flag in flags for word in ("--parameters", flag)]
        program = returning({"w": "tensor<1xf32>"}, scope=scope)
        assert run_canter(tmp_path, program, [], *given) == [expected]


def test_splats_and_ranges(tmp_path):
    entries = {
        "all": np.arange(10, dtype=np.float32),
        "splat": rt.SplatValue(np.float32(1.5), 10),
        "pairs": rt.SplatValue(np.array([1, 2], np.float32).view(np.int64), 5),
    }
    flags = ["--parameters", save_irpa(tmp_path / "w.irpa", entries)]
    values = [np.arange(10), np.full(10, 1.5), np.tile([1, 2], 5)]
    for config, part in [
        ("", slice(10)),
        (", {offset = 4 : i64, length = 12 : i64}", slice(1, 4)),
        (", {offset = 28}", slice(7, 10)),
    ]:
        expected = [np.float32(v[part]) for v in values]
        program = returning(dict.fromkeys(entries, type_of(expected[0])), config=config)
        assert_same(run_canter(tmp_path, program, [], *flags), expected)
    program = returning({"all": "tensor<3xf32>"}, config=", {offset = 32}")
    assert "has 40 bytes, but the global takes 12" in failure(program, *flags)


def test_all_parameters_that_do_not_fit_are_named(tmp_path):
    path = tmp_path / "w.safetensors"
    safetensors.numpy.save_file({"short": noise(3), "half": np.float16([1, 2])}, path)
    types = {"short": "tensor<4xf32>", "a\nb": "tensor<2xi8>", "half": "tensor<2xbf16>"}
    errors = re.findall("error: (.*)", failure(returning(types), "--parameters", path))
    assert errors == [
        f'the parameter "model"::"short" in {path} is tensor<3xf32> and has 12 bytes, but tensor<4xf32> takes 16 bytes',
        f'the parameter "model"::"a\\nb" is not in {path}; tensor<2xi8> takes 2 bytes',
        f'the parameter "model"::"half" in {path} is tensor<2xf16> and has 4 bytes, but tensor<2xbf16> takes 4 bytes',
    ]
    assert f'{path} is for "other"' in failure(SKAINET, "--parameters", f"other={path}")


@pytest.mark.parametrize("engine", ["reference", None])
def test_ggml_decoding_agrees_with_the_gguf_package(tmp_path, engine):
    made = {kind.name: random_blocks(RNG, (3, 512), kind) for kind in HALVES}
    tensors = {name: (stored, Q[name]) for name, (stored, _) in made.items()}
    expected = {name: values for name, (_, values) in made.items()}
    for name, dtype in [("F16", np.float16), ("BF16", ml_dtypes.bfloat16)]:
        narrow = noise(3, 512).astype(dtype)
        tensors[name], expected[name] = (
            (narrow.view(np.uint8), Q[name]),
            np.float32(narrow),
        )
    save_gguf(tmp_path / "w.gguf", tensors)
    canter("parameters", "convert", "w.gguf", "-o", "w.irpa", cwd=tmp_path)
    canter("parameters", "convert", "w.irpa", "-o", "w.safetensors", cwd=tmp_path)
    program = returning(dict.fromkeys(tensors, "tensor<3x512xf32>"))
    for name in "w.gguf", "w.safetensors":
        flags = ["--parameters", tmp_path / name]
        got = run_canter(tmp_path, program, [], *flags, engine=engine)
        assert_same(got, expected.values())

    canter("parameters", "convert", "w.gguf", "--decode", "-o", "f.irpa", cwd=tmp_path)
    decoded = iree_bytes(tmp_path / "f.irpa")
    assert all(decoded[name] == expected[name].tobytes() for name in made)


@pytest.mark.parametrize("alignment", [4, 24, 256])
def test_a_gguf_file_may_have_its_own_alignment(tmp_path, alignment):
    arrays = {"a": noise(5), "b": noise(7)}
    path = save_gguf(tmp_path / "w.gguf", arrays, alignment)
    program = returning({"a": "tensor<5xf32>", "b": "tensor<7xf32>"})
    got = run_canter(tmp_path, program, [], "--parameters", path)
    assert_same(got, arrays.values())


def test_every_ggml_type_is_listed(tmp_path):
    kinds = [k for k, (n, _) in gguf.GGML_QUANT_SIZES.items() if n > 1 and k != Q.Q8_1]
    tensors = {
        k.name: (np.zeros(gguf.quant_shape_to_byte_shape((2, 256), k), np.uint8), k)
        for k in kinds
    }
    path = save_gguf(tmp_path / "w.gguf", tensors)
    got = [(e["encoding"], e["shape"], e["bytes"]) for e in listing(path)]
    assert got == [(name, [2, 256], v[0].size) for name, v in tensors.items()]


def test_encodings_that_the_gguf_package_does_not_decode(tmp_path):
    bits = RNG.integers(2, size=(2, 256), dtype=np.uint8)
    scale = np.float16([0.25]).view(np.uint8)
    signs = np.packbits(bits.reshape(4, 128), axis=1, bitorder="little")
    q1_0 = np.hstack([np.tile(scale, (4, 1)), signs]).reshape(2, -1)
    codes, scales = RNG.integers(-128, 128, (2, 256), dtype=np.int8), noise(2, 1)
    sums = codes.reshape(2, 16, 16).sum(2, dtype=np.int16)
    q8_k = np.hstack([x.view(np.uint8) for x in (scales, codes, sums)])
    tensors = {"a": (q1_0, Q.Q1_0), "b": (q8_k, Q.Q8_K)}
    path = save_gguf(tmp_path / "w.gguf", tensors)
    program = returning(dict.fromkeys(tensors, "tensor<2x256xf32>"))
    got = run_canter(tmp_path, program, [], "--parameters", path)
    assert_same(got, [np.float32(bits) / 2 - 0.25, codes * scales])


def test_skainets_annotations_say_what_untyped_bytes_are(tmp_path):
    stored, values = random_blocks(RNG, (3, 64), Q.Q8_0)
    by_block = stored.reshape(3, 2, 34).swapaxes(0, 1).copy()
    codes = np.uint8([0b10_01_00_10] * 48)
    signs = np.float32([1, -1, 0, 1] * 48).reshape(3, 64)
    scaled = np.concatenate([codes, np.float32([0.5]).view(np.uint8)])
    layout = (
        'skainet.tensor_layouts = {{w = {{kind = "{}", block_order = "{}"}}}}'.format
    )
    for attributes, entry, expected in [
        ('skainet.tensor_encodings = {w = "Q8_0"}', stored, values),
        (layout("Q8_0", "ROW_MAJOR"), stored, values),
        (layout("Q8_0", "INPUT_BLOCK_MAJOR"), by_block, values),
        (layout("Q8_0", "INPUT_BLOCK_MAJOR"), values, values),
        (layout("Ternary", "ROW_MAJOR"), codes, signs),
        (layout("BitNet-b1.58", "ROW_MAJOR"), scaled, signs / 2),
    ]:
        flags = ["--parameters", save_irpa(tmp_path / "w.irpa", {"w": entry})]
        program = returning({"w": tensor([3, 64])}, attributes)
        assert_same(run_canter(tmp_path, program, [], *flags), [expected])


def test_a_parameter_may_decide_a_shape(tmp_path):
    program = f"""{declare("shape", "tensor<2xi64>")}
    func.func @main(%x: tensor<?xf32>) -> tensor<?x?xf32> {{
      %shape = util.global.load @shape : tensor<2xi64>
      %y = stablehlo.dynamic_reshape %x, %shape : (tensor<?xf32>, tensor<2xi64>) -> tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    }}"""
    path, x = save_irpa(tmp_path / "w.irpa", {"shape": np.array([2, 3])}), noise(6)
    got = run_canter(tmp_path, program, [x], "--parameters", path)
    assert_same(got, [x.reshape(2, 3)])


def external_irpa(key, path, offset, length, next_header=0):
    """An archive of one entry that lies in another file, which IREE cannot write."""
    names = key + path
    ranges = 96, 92, 188, len(names), 0, 0
    header = struct.pack("<4s2H10Q", b"IRPA", 0, 0, 88, next_header, 0, 1, *ranges)
    fields = 0, 0, len(key), 0, 0, 0, len(key), len(path), offset, length
    return (header + bytes(8) + struct.pack("<QI10Q", 92, 3, *fields) + names).ljust(
        512
    )


def test_an_archive_reaches_only_its_own_folder(tmp_path):
    folder = tmp_path / "model"
    (folder / "data").mkdir(parents=True)
    for place in folder / "data/w.bin", tmp_path / "outside.bin":
        place.write_bytes(b"?" + np.float32([1, 2]).tobytes())
    (folder / "link.bin").symlink_to(tmp_path / "outside.bin")
    path = folder / "w.irpa"
    first = external_irpa(b"a", b"data/w.bin", 1, 8, next_header=512)
    path.write_bytes(first + external_irpa(b"b", b"./data/../data/w.bin", 5, 4))
    program = returning({"a": "tensor<2xf32>", "b": "tensor<f32>"})
    got = run_canter(tmp_path, program, [], "--parameters", path)
    assert_same(got, [np.float32([1, 2]), np.float32(2)])

    for name in "../outside.bin", str(tmp_path / "outside.bin"), "link.bin":
        path.write_bytes(external_irpa(b"a", name.encode(), 1, 8))
        said = canter("parameters", "list", path, status=1).stderr
        assert "at offset 156" in said
        assert "outside the folder" in said


def raw_safetensors(tensors, data):
    """From a dtype, a shape and two offsets for each key."""
    fields = "dtype", "shape", "data_offsets"
    header = {k: dict(zip(fields, v, strict=True)) for k, v in tensors.items()}
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


@pytest.mark.parametrize(
    ("begin", "size", "message"),
    [(1, 3, '"b" overlaps'), (3, 5, "the next 1 byte;"), (2, 6, "the next 2 bytes")],
)
def test_safetensors_must_cover_their_data_once(tmp_path, begin, size, message):
    tensors = {"a": ("U8", [2], [0, 2]), "b": ("U8", [2], [begin, begin + 2])}
    path = tmp_path / "w.safetensors"
    path.write_bytes(raw_safetensors(tensors, bytes(size)))
    with pytest.raises(safetensors.SafetensorError):
        safetensors.deserialize(path.read_bytes())
    assert message in canter("parameters", "list", path, status=1).stderr


@pytest.mark.parametrize(
    ("shape", "dtype"), [([3, 2], "F4"), ([2, 3], "U8"), ([1], "U8"), ([], "U8")]
)
def test_safetensors_reads_our_floats_of_four_bits(tmp_path, shape, dtype):
    data = b"\x21\x43\x65" if len(shape) == 2 else b"\x01"
    theirs, ours = tmp_path / "theirs.safetensors", tmp_path / "ours.safetensors"
    theirs.write_bytes(raw_safetensors({"w": ("F4", shape, [0, len(data)])}, data))
    canter("parameters", "convert", theirs, "-o", ours)
    [(_, read)] = safetensors.deserialize(ours.read_bytes())
    assert (read["dtype"], read["data"]) == (dtype, data)
    assert listing(ours) == listing(theirs)


@pytest.mark.parametrize("kind", ["irpa", "safetensors", "gguf"])
def test_damage_is_refused_with_an_offset(tmp_path, kind):
    arrays = {"a": noise(4, 8), "b": noise(32)}
    path = tmp_path / f"w.{kind}"
    if kind == "safetensors":
        safetensors.numpy.save_file(arrays, path)
    else:
        (save_irpa if kind == "irpa" else save_gguf)(path, arrays)
    whole = path.read_bytes()
    table, end = whole.index(arrays["a"].tobytes()), whole.index(arrays["b"].tobytes())
    for size in [*range(0, table, 11), end + 127]:
        path.write_bytes(whole[:size])
        said = canter("parameters", "list", path, status=1).stderr
        assert re.search(rf"{re.escape(str(path))} at offset \d+", said)
    for at in range(0, table, 3):
        path.write_bytes(whole[:at] + b"\xff" * 8 + whole[at + 8 :])
        copy = ["-o", tmp_path / "copy.irpa"]
        done = canter(
            "parameters", "convert", path, *copy, status=None, errors="replace"
        )
        assert done.returncode == 0 or "at offset" in done.stderr
