"""ONNX models as they are published, and as onnxruntime's tools rewrite them, against onnxruntime."""

import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper

import canter
from canter import graph

LEVELS = onnxruntime.GraphOptimizationLevel


def session(path, level=LEVELS.ORT_DISABLE_ALL, save_as=""):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(save_as)
    return onnxruntime.InferenceSession(path, options)


def imported(path):
    module = graph.convert(graph.read_onnx(path), graph.SizeThreshold(1024))
    return canter.compile(module, parameters=module.external_parameters)


def distance(ours, theirs):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def test_piper():
    path = hf_hub_download(
        "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    )
    run, oracle = imported(path), session(path)
    for length, slowness in (12, 1), (25, 1.3):
        inputs = {
            "input": np.random.default_rng(length).integers(1, 100, (1, length)),
            "input_lengths": np.array([length]),
            "scales": np.float32(
                [0, slowness, 0]
            ),  # The first and the last scale the noise.
        }
        assert distance(run(**inputs), oracle.run(None, inputs)[0]) < 1e-3
    inputs["scales"] = np.float32([0.667, 1, 0.8])
    assert not np.array_equal(run(**inputs), run(**inputs))


def test_kokoro(tmp_path):
    """Its vocoder takes the phase of every bin of a spectrum, even of those that hold only rounding errors.

    So no two implementations give the same waveform, and the model is compared before that point and after it.
    """
    model = onnx.load(
        hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
    )
    (stft,) = [node for node in model.graph.node if node.op_type == "STFT"]
    (upsampling,) = [node for node in model.graph.node if "f0_upsamp" in node.name]
    model.graph.node.append(
        helper.make_node("Where", ["own", "computed", "given"], [stft.output[0]])
    )
    stft.output[0] = "computed"
    model.graph.input.append(helper.make_tensor_value_info("own", TensorProto.BOOL, []))
    model.graph.input.append(
        helper.make_tensor_value_info("given", TensorProto.FLOAT, [1, None, 11, 2])
    )
    model.graph.output.extend(
        onnx.ValueInfoProto(name=name) for name in (upsampling.input[0], "computed")
    )
    onnx.save(model, tmp_path / "m.onnx")
    inputs = {
        "input_ids": np.array([[0, 50, 83, 54, 57, 0]]),
        "style": np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype("f4"),
        "speed": np.float32([2]),
        "own": np.array(True),
        "given": np.zeros((1, 1, 11, 2), "f4"),
    }
    waveform, pitch, spectrum = session(tmp_path / "m.onnx").run(None, inputs)
    run = imported(tmp_path / "m.onnx")
    ours = run(**inputs)
    assert ours[0].shape == waveform.shape and np.isfinite(ours[0]).all()
    print(
        distance(ours[0], waveform),
        distance(ours[1], pitch),
        distance(ours[2], spectrum),
    )
    assert distance(ours[1], pitch) < 1e-5
    # The source is a sine of the pitch's running total, which reaches 10^4 radians in f32.
    assert distance(ours[2], spectrum) < 1e-2
    assert (
        distance(
            run(**inputs | {"own": np.array(False), "given": spectrum})[0], waveform
        )
        < 1e-3
    )


def at_level(level):
    return lambda source, to: session(source, level, to)


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def for_transformers(*flags):
    # At a higher level the tool imports PyTorch.
    tool = [
        "-m",
        "onnxruntime.transformers.optimizer",
        "--opt_level",
        "0",
        "--num_heads",
        "12",
        "--hidden_size",
        "384",
        *flags,
    ]
    return lambda source, to: python(*tool, "--input", source, "--output", to)


def fused_and_quantized(source, to):
    for_transformers()(source, to)
    program = """import sys, onnxruntime.quantization as q
q.quantize_dynamic(sys.argv[1], sys.argv[1], extra_options={"DefaultTensorType": 1}, reduce_range=True)"""
    python("-c", program, to)


@pytest.mark.parametrize(
    ("file", "rewrite", "operator", "tolerance"),
    [
        ("model", at_level(LEVELS.ORT_ENABLE_BASIC), "MatMul", 1e-5),
        ("model", at_level(LEVELS.ORT_ENABLE_ALL), "BiasGelu", 1e-5),
        ("model", for_transformers(), "Attention", 1e-5),
        (
            "model",
            for_transformers("--use_multi_head_attention"),
            "MultiHeadAttention",
            1e-5,
        ),
        # An activation that rounds to the other side of a step changes all that follows.
        (
            "model_quantized",
            at_level(LEVELS.ORT_ENABLE_ALL),
            "DynamicQuantizeMatMul",
            1e-1,
        ),
        ("model", fused_and_quantized, "QAttention", 1e-1),
    ],
)
def test_minilm_after_an_optimizer(tmp_path, file, rewrite, operator, tolerance):
    path = tmp_path / "m.onnx"
    rewrite(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}.onnx"), path)
    assert operator in {node.op_type for node in onnx.load(path).graph.node}
    run, oracle = imported(path), session(path)
    of = "i4" if "int32" in oracle.get_inputs()[0].type else "i8"
    for shape in (1, 7), (2, 20):
        tokens, mask = (
            np.random.default_rng(0).integers(30_000, size=shape, dtype=of),
            np.ones(shape, of),
        )
        mask[-1, -3:] = 0
        inputs = {
            "input_ids": tokens,
            "attention_mask": mask,
            "token_type_ids": tokens % 2,
        }
        assert distance(run(**inputs), oracle.run(None, inputs)[0]) < tolerance
