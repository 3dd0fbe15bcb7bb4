"""Time an imported ONNX model, all-MiniLM-L6-v2, beside onnxruntime in one run.

Prints Markdown tables, of which the second has what a new length costs. The model comes from the Hugging Face Hub.
"""

import argparse
import time
from functools import partial
from statistics import mean, median

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

import canter
from canter import graph
from compare import time_calls

# Long enough for either side's idle threads to stop spinning.
PAUSE_SECONDS = 0.3


def inputs_of(length: int) -> dict[str, np.ndarray]:
    tokens = np.random.default_rng(0).integers(30_000, size=(1, length))
    return {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": np.zeros_like(tokens),
    }


def cost_of_new_length(run: canter.Executable, length: int) -> float:
    """The milliseconds that a first call takes beyond the median of the next three."""
    inputs, times = inputs_of(length), []
    for _ in range(4):
        start = time.perf_counter()
        run(**inputs)
        times.append((time.perf_counter() - start) * 1e3)
    return times[0] - median(times[1:])


def time_new_lengths(module: graph.ConvertedModule) -> None:
    shuffled = np.random.default_rng(0).permutation(range(5, 101)).tolist()
    print("\n| New lengths | Mean cost, ms | Median | Greatest |")
    print("| --- | ---: | ---: | ---: |")
    for title, lengths in [
        ("5 to 100 in order", sorted(shuffled)),
        ("5 to 100 shuffled", shuffled),
        ("Every eighth of them", range(5, 101, 8)),
    ]:
        run = canter.compile(module, parameters=module.external_parameters)
        run(**inputs_of(104))  # The first call of all packs the weights.
        costs = [cost_of_new_length(run, length) for length in lengths]
        print(
            f"| {title} | {mean(costs):.2f} | {median(costs):.2f} | {max(costs):.2f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lengths", type=int, nargs="+", default=[16, 128, 384])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    module = graph.convert(graph.read_onnx(path), graph.SizeThreshold(1024))
    run = canter.compile(module, parameters=module.external_parameters)
    session = onnxruntime.InferenceSession(path)

    print("| Tokens | Canter, ms | onnxruntime, ms | Ratio | Largest difference |")
    print("| ---: | ---: | ---: | ---: | ---: |")
    for length in options.lengths:
        inputs = inputs_of(length)
        calls = partial(run, *inputs.values()), partial(session.run, None, inputs)
        difference = np.abs(calls[0]() - calls[1]()[0]).max()
        times: tuple[list[float], ...] = [], []
        for _ in range(options.rounds):
            for call, rounds in zip(calls, times, strict=True):
                time.sleep(PAUSE_SECONDS)
                rounds.append(time_calls(call, 0.3, 5))
        ours, theirs = map(median, times)
        cells = f"{ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} | {difference:.0e}"
        print(f"| {length} | {cells} |")
    time_new_lengths(module)


if __name__ == "__main__":
    main()
