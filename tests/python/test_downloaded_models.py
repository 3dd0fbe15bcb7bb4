"""Weights as people download them: in several files, in a cache, and of any shape."""

import json
import struct

import gguf
import numpy as np
import onnx
import onnx.parser
import pytest
import safetensors.numpy
from huggingface_hub.utils import _shared_blobs

import canter
import harness
from canter import graph
from weights import Q, random_blocks, returning, save_gguf, tensor, type_of

ARRAYS = {k: np.arange(6, dtype="f4").reshape(2, 3) + i for i, k in enumerate("abc")}
PROGRAM = returning({key: type_of(x) for key, x in ARRAYS.items()})


def assert_whole(path):
    results = canter.compile(PROGRAM, parameters=path)()
    np.testing.assert_array_equal(results, list(ARRAYS.values()))


def refusal(*command):
    return harness.canter("parameters", *command, status=1).stderr


@pytest.mark.parametrize(
    ("stored", "wanted", "ending"),
    [
        (np.ones((2, 3), "f4"), "tensor<3x2xf32>", "a transpose of it would fit"),
        (np.ones((2, 3), "f2"), "tensor<3x1x2xf32>", "a transpose of it would fit"),
        (np.ones((2, 3), "u1"), "tensor<3x2xui8>", "a transpose of it would fit"),
        (np.ones((2, 6), "f4"), "tensor<3x4xf32>", "its global is tensor<3x4xf32>"),
        (np.ones(6, "f4"), "tensor<2x3xf32>", "its global is tensor<2x3xf32>"),
        (np.ones((2, 3), "u1"), "tensor<2x3xi8>", "tensor<2x3xi8> takes 6 bytes"),
        (np.ones(2, "u2"), "tensor<2xi16>", "tensor<2xi16> takes 4 bytes"),
        (np.ones((2, 12), "u1"), "tensor<2x3xf32>", "takes 24 bytes"),
    ],
)
def test_a_known_shape_and_type_must_match(tmp_path, stored, wanted, ending):
    safetensors.numpy.save_file({"w": stored}, tmp_path / "w.safetensors")
    canter.parameters.save(tmp_path / "w.irpa", {"w": stored})
    for given in tmp_path / "w.safetensors", tmp_path / "w.irpa", {"w": stored}:
        with pytest.raises(canter.Error) as caught:
            canter.compile(returning({"w": wanted}), parameters={"model": given})
        assert type_of(stored) in str(caught.value)
        assert str(caught.value).splitlines()[0].endswith(ending)


def test_sizes_of_one_do_not_count():
    given = {"model": {"w": ARRAYS["a"][:, None]}}
    run = canter.compile(returning({"w": tensor([1, 2, 3, 1])}), parameters=given)
    np.testing.assert_array_equal(run(), ARRAYS["a"][None, ..., None], strict=True)


def test_encoded_weights_have_a_shape_too(tmp_path):
    blocks, _ = random_blocks(np.random.default_rng(0), (32, 64), Q.Q8_0)
    save_gguf(tmp_path / "w.gguf", {"w": (blocks, Q.Q8_0)})
    with pytest.raises(canter.Error, match="a transpose of it would fit"):
        program = returning({"w": tensor([64, 32])})
        canter.compile(program, parameters=tmp_path / "w.gguf")


@pytest.fixture
def shards(tmp_path):
    places = {
        k: f"model-0000{i}-of-00003.safetensors" for i, k in enumerate(ARRAYS, start=1)
    }
    for key, name in places.items():
        safetensors.numpy.save_file({key: ARRAYS[key]}, tmp_path / name)
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"metadata": {}, "weight_map": places}))
    return index


def test_shards_open_by_their_index_or_their_folder(shards):
    folder = shards.parent
    (folder / "._model-00001-of-00003.safetensors").write_text("from macOS")
    # Some models come twice, and the index tells which files belong together.
    other = folder / "consolidated.safetensors"
    safetensors.numpy.save_file({"a": np.zeros((2, 3), "f4")}, other)
    assert_whole(shards)
    assert_whole(folder)
    shards.unlink()
    assert 'both hold "a"' in refusal("list", folder)
    other.unlink()
    assert_whole(folder)


def test_a_shard_that_is_missing_is_named(shards):
    (shards.parent / "model-00002-of-00003.safetensors").unlink()
    missing = "model-00002-of-00003.safetensors is missing"
    assert missing in refusal("list", shards)
    shards.unlink()
    assert missing in refusal("list", shards.parent)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"weight_map": {"a": "../w.safetensors"}}', "must be a file in its folder"),
        ('{"weight_map": {"a": 3}}', "must be a file in its folder"),
        ('{"weight_map": {"b": "model-00001-of-00003.safetensors"}}', '"b" is not in'),
        ('{"weight_map": {"a": "model.safetensors.index.json"}}', "not the start of"),
        ('{"hidden_size": 384}', "no index of shards"),
        ('{"weight_map": {', "not valid JSON"),
        ('```json\n{"weight_map": {}}\n```', "not valid JSON"),
    ],
)
def test_a_wrong_index_is_refused(shards, text, message):
    shards.write_text(text)
    assert message in refusal("list", shards)


def save_split(path, arrays):
    writer = gguf.GGUFWriter(path, "test", split_max_tensors=1, small_first_shard=True)
    for key, array in arrays.items():
        writer.add_tensor(key, array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return sorted(path.parent.glob(f"{path.stem}-*"))


def test_any_part_of_a_split_gguf_opens_the_whole(tmp_path):
    parts = save_split(tmp_path / "m.gguf", ARRAYS)
    for path in *parts, tmp_path:
        assert_whole(path)
    for given in parts[:1], parts:
        harness.canter("parameters", "convert", *given, "-o", tmp_path / "all.irpa")
        assert_whole(tmp_path / "all.irpa")


def test_a_part_is_never_taken_for_the_whole(tmp_path):
    parts = save_split(tmp_path / "m.gguf", ARRAYS)
    output = ["-o", tmp_path / "all.irpa"]
    alone = parts[2].rename(tmp_path / "renamed.gguf")
    assert "is part 3 of 4" in refusal("convert", alone, *output)
    assert f"{parts[2]} is missing" in refusal("convert", parts[0], *output)
    parts[2].write_bytes(parts[1].read_bytes())
    assert "is not part 3 of the same model" in refusal("convert", parts[0], *output)
    assert not output[1].exists()


def with_an_unknown_type(folder, kind):
    arrays, path = {"odd": np.ones(8, "f4")} | ARRAYS, folder / f"w.{kind}"
    if kind == "gguf":
        save_gguf(path, arrays)
        record = b"odd" + struct.pack("<IQ", 1, 8)
        old, new = record + struct.pack("<I", 0), record + struct.pack("<I", 250)
    else:
        safetensors.numpy.save_file(arrays, path)
        old, new = b'"odd":{"dtype":"F32"', b'"odd":{"dtype":"F99"'
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))
    return path


@pytest.mark.parametrize("kind", ["gguf", "safetensors"])
def test_an_unknown_type_is_an_error_only_where_it_is_used(tmp_path, kind):
    path = with_an_unknown_type(tmp_path, kind)
    assert_whole(path)
    assert "of the unknown type" in harness.canter("parameters", "list", path).stdout
    with pytest.raises(canter.Error, match=r'"odd".* of the unknown type'):
        canter.compile(returning({"odd": tensor([8])}), parameters=path)
    with pytest.raises(canter.Error, match="of the unknown type"):
        canter.parameters.load(path)["odd"].array()
    assert "of the unknown type" in refusal("convert", path, "-o", tmp_path / "w.irpa")


@pytest.mark.parametrize("shared", [["m.onnx"], ["data"], ["m.onnx", "data"]], ids=str)
def test_external_data_in_the_shared_store_of_a_cache(tmp_path, shared):
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 17]> g () => (float[2, 3] y) { y = Neg(w) }'
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(ARRAYS["a"], "w"))
    repository = tmp_path / "hub/models--owner--name"
    blobs, snapshot = repository / "blobs", repository / "snapshots/0123/onnx"
    blobs.mkdir(parents=True)
    snapshot.mkdir(parents=True)
    how = {"save_as_external_data": True, "location": "data", "size_threshold": 0}
    onnx.save(model, snapshot / "m.onnx", **how)
    for digit, name in ("a", "m.onnx"), ("b", "data"):
        blob = (snapshot / name).rename(blobs / (digit * 40))
        (snapshot / name).symlink_to(f"../../../blobs/{blob.name}")
        if name in shared:
            stored = _shared_blobs.shared_blob_path(tmp_path / "hub", digit * 64)
            stored.parent.mkdir(parents=True)
            blob.rename(stored)
            blob.symlink_to(f"../../blobs/{digit * 2}/{stored.name}")
    run = canter.compile(graph.convert(graph.read_onnx(snapshot / "m.onnx")))
    np.testing.assert_array_equal(run(), -ARRAYS["a"])

    # The rest of the cache's surroundings stays out of reach.
    (snapshot / "data").resolve().rename(tmp_path / "hub/private")
    (snapshot / "data").unlink()
    (snapshot / "data").symlink_to(tmp_path / "hub/private")
    with pytest.raises(canter.Error, match="leads outside the folder"):
        graph.read_onnx(snapshot / "m.onnx")
