"""Time pretrained ONNX models beside onnxruntime and OpenVINO in one run.

Prints a Markdown table, and fails if a result differs from that of onnxruntime without its graph optimizations.
FOLDER holds the models of export_pretrained.py. The others are downloaded, or quantized into it.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download

import canter
from canter import graph

# Without this module, OpenVINO falls back on a stub that sends nothing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(3)

MINILM = "Xenova/all-MiniLM-L6-v2"
THREADS = len(os.sched_getaffinity(0))
# Long enough for any side's idle threads to stop spinning.
PAUSE_SECONDS = 0.1
# For the root mean square of the difference, over that of the result.
TOLERANCE = 1e-4
# Times the error of onnxruntime's own result. Two independent errors of one size differ by the square root of 2.
ROUNDED_TOLERANCE = 1.5

Inputs = dict[str, np.ndarray]
Run = Callable[[Inputs], Sequence[np.ndarray]]


@dataclass
class Model:
    path: Callable[[Path], Path]
    # The inputs of each call of one task. Most tasks are one call.
    calls: Callable[[Path], list[Inputs]]
    # The f32 model that this one rounds. Rounded activations amplify any difference, up to about their own error.
    original: Callable[[Path], Path] | None = None


def normal_inputs(path: Path, length: int = 0) -> Inputs:
    """Seeded inputs of the declared shapes, with `length` for each size that may change."""
    rng = np.random.default_rng(0)
    inputs = {}
    for value in onnx.load(path).graph.input:
        tensor = value.type.tensor_type
        shape = [size.dim_value or length for size in tensor.shape.dim]
        inputs[value.name] = rng.normal(size=shape).astype(
            onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        )
    return inputs


def one_call(path: Path) -> list[Inputs]:
    return [normal_inputs(path)]


def tokens(length: int) -> Callable[[Path], list[Inputs]]:
    ids = np.random.default_rng(0).integers(30_000, size=(1, length))
    return lambda _: [
        {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
    ]


def growing_cache(path: Path) -> list[Inputs]:
    """The steps of a text of 100 tokens. Each has other shapes than the one before."""
    whole = normal_inputs(path, 100)
    return [
        {
            name: x[:, :, :length].copy() if name.startswith("text") else x
            for name, x in whole.items()
        }
        for length in range(1, 101)
    ]


def exported(name: str) -> Callable[[Path], Path]:
    return lambda folder: folder / f"{name}.onnx"


def downloaded(repository: str, name: str) -> Callable[[Path], Path]:
    return lambda _: Path(hf_hub_download(repository, name))


def derived(
    name: str, source: Callable[[Path], Path], make: Callable[[Path, Path], None]
) -> Callable[[Path], Path]:
    def path(folder: Path) -> Path:
        made = folder / f"{name}.onnx"
        if not made.exists():
            make(source(folder), made.with_suffix(".part"))
            made.with_suffix(".part").rename(made)
        return made

    return path


def to_qdq(source: Path, to: Path) -> None:
    from onnxruntime import quantization

    samples = iter(one_call(source))
    reader = type("Reader", (), {"get_next": lambda _: next(samples, None)})()
    quantization.quantize_static(
        source,
        to,
        reader,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def to_four_bits(source: Path, to: Path) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(
        onnx.load(source), block_size=32, is_symmetric=True
    )
    quantizer.process()
    to.write_bytes(quantizer.model.model.SerializeToString())


def to_half(source: Path, to: Path) -> None:
    import onnx_ir
    from onnxruntime.transformers.float16 import convert_float_to_float16

    model = onnx_ir.from_proto(
        convert_float_to_float16(onnx.load(source), keep_io_types=True)
    )
    model.graph.sort()
    to.write_bytes(onnx_ir.to_proto(model).SerializeToString())


minilm = downloaded(MINILM, "onnx/model.onnx")
MODELS = {
    "resnet50": Model(exported("resnet50"), one_call),
    "mobilenet_v3": Model(exported("mobilenet_v3"), one_call),
    "efficientnet_b0": Model(exported("efficientnet_b0"), one_call),
    "resnet50_int8": Model(
        derived("resnet50_int8", exported("resnet50"), to_qdq),
        one_call,
        exported("resnet50"),
    ),
    "minilm": Model(minilm, tokens(128)),
    "minilm_int8": Model(
        downloaded(MINILM, "onnx/model_quantized.onnx"), tokens(128), minilm
    ),
    "minilm_4_bits": Model(derived("minilm_4_bits", minilm, to_four_bits), tokens(16)),
    "minilm_f16": Model(derived("minilm_f16", minilm, to_half), tokens(128), minilm),
    "whisper_decoder": Model(exported("whisper_decoder"), growing_cache),
    "whisper_encoder": Model(exported("whisper_encoder"), one_call),
    "dinov2_small": Model(exported("dinov2_small"), one_call),
    "detr": Model(exported("detr"), one_call),
}


def on_canter(path: Path) -> Run:
    module = graph.convert(graph.read_onnx(path), graph.SizeThreshold(1024))
    run = canter.compile(module, parameters=module.external_parameters)

    def call(inputs: Inputs) -> Sequence[np.ndarray]:
        results: Any = run(*inputs.values())
        return [results] if isinstance(results, np.ndarray) else results

    return call


def on_onnxruntime(path: Path, optimizes: bool = True) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    if not optimizes:
        options.graph_optimization_level = (
            onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        )
    session = onnxruntime.InferenceSession(path, options)
    return lambda inputs: session.run(None, inputs)


def on_openvino(path: Path) -> Run:
    # It would otherwise compute f32 models in bf16, and round to bytes the activations that meet 4-bit weights.
    settings = {
        "INFERENCE_NUM_THREADS": THREADS,
        "ENABLE_HYPER_THREADING": True,
        "INFERENCE_PRECISION_HINT": "f32",
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    }
    request = (
        openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    )
    return lambda inputs: request.infer(
        inputs, share_inputs=True, share_outputs=True
    ).to_tuple()


SIDES = {"Canter": on_canter, "onnxruntime": on_onnxruntime, "OpenVINO": on_openvino}


def milliseconds_per_call(run: Run, calls: list[Inputs], seconds: float) -> float:
    time.sleep(PAUSE_SECONDS)
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        for inputs in calls:
            run(inputs)
        times.append(time.perf_counter() - start)
    return median(times) / len(calls) * 1e3


def milliseconds_to_first_result(
    load: Callable[[Path], Run], path: Path, inputs: Inputs
) -> float:
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    run = load(path)
    run(inputs)
    return (time.perf_counter() - start) * 1e3


def difference(ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> float:
    return max(
        float(np.linalg.norm(a - b) / np.linalg.norm(b))
        for a, b in zip(ours, theirs, strict=True)
    )


def compare(name: str, options: argparse.Namespace) -> tuple[float, bool]:
    """Prints a row. Gives Canter's time over the faster peer's, and whether its results are right."""
    path = MODELS[name].path(options.folder)
    calls = MODELS[name].calls(path)
    loads = [
        [milliseconds_to_first_result(load, path, calls[0]) for load in SIDES.values()]
        for _ in range(options.rounds)
    ]
    firsts = [median(side) for side in zip(*loads, strict=True)]
    runs = [load(path) for load in SIDES.values()]
    for run in runs:
        run(calls[0])
    rounds = [
        [milliseconds_per_call(run, calls, options.seconds) for run in runs]
        for _ in range(options.rounds)
    ]
    times = [median(side) for side in zip(*rounds, strict=True)]
    expected = on_onnxruntime(path, optimizes=False)(calls[-1])
    error, tolerance = difference(runs[0](calls[-1]), expected), TOLERANCE
    if original := MODELS[name].original:
        tolerance = ROUNDED_TOLERANCE * difference(
            on_onnxruntime(original(options.folder))(calls[-1]), expected
        )
    ratio = times[0] / min(times[1:])
    cells = [
        *(f"{x:.2f}" for x in [*times, ratio]),
        f"{firsts[0]:.0f}",
        f"{min(firsts[1:]):.0f}",
        f"{error:.0e}",
    ]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return ratio, error <= tolerance


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(MODELS)}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--seconds", type=float, default=0.3, help="for each side in each round"
    )
    options = parser.parse_args()
    print(
        f"onnxruntime {onnxruntime.__version__}, OpenVINO {openvino.__version__}, {THREADS} threads\n"
    )
    print(
        f"| Model | {', ms | '.join(SIDES)}, ms | Ratio | First result, ms | The peers' soonest | Difference |"
    )
    print("| --- |" + " ---: |" * 7)
    ratios, verdicts = zip(
        *(compare(name, options) for name in options.names or MODELS), strict=True
    )
    print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.2f}")
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
