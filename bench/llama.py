"""Time SmolLM2-135M in examples/llama.py beside llama.cpp, on the same GGUF files and threads.

Prints Markdown tables of speeds and memory, or of perplexities. Files that FOLDER lacks are made first.
"""

import argparse
import ctypes
import json
import os
import re
import runpy
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryFile

import numpy as np

ROOT = Path(__file__).parent.parent
KINDS = ["Q8_0", "Q4_0", "Q4_K_M"]
PEER, DEFAULT, QUANTIZED, LONG = (
    "llama.cpp",
    "Canter",
    "Canter, quantized activations",
    "Canter, 2,048 rows",
)
THREADS = len(os.sched_getaffinity(0))
# As llama-bench's pp128 and tg32.
ROWS, PREFILLED, DECODED = 256, 128, 32
# Long enough for the idle threads of the side before to stop spinning.
PAUSE_SECONDS = 0.03

# Reads tokens from a position on, and gives the logits of the next.
Step = Callable[[Sequence[int], int], np.ndarray]


def on_canter(path: Path, side: str) -> Step:
    example = runpy.run_path(str(ROOT / "examples/llama.py"))
    rows = 2048 if side == LONG else ROWS
    model: Step = example["Model"](
        path, example["read_settings"](path), rows, side == QUANTIZED
    )
    return model


def on_llama_cpp(path: Path) -> Step:
    import llama_cpp as peer

    peer.llama_backend_init()
    model = peer.llama_model_load_from_file(
        bytes(path), peer.llama_model_default_params()
    )
    how = peer.llama_context_default_params()
    how.n_ctx, how.n_batch, how.n_ubatch = ROWS, PREFILLED, PREFILLED
    how.n_threads = how.n_threads_batch = THREADS
    context = peer.llama_init_from_model(model, how)
    words = peer.llama_vocab_n_tokens(peer.llama_model_get_vocab(model))

    def step(tokens: Sequence[int], start: int) -> np.ndarray:
        if start == 0:
            peer.llama_memory_clear(peer.llama_get_memory(context), False)
        array = (ctypes.c_int32 * len(tokens))(*tokens)
        if peer.llama_decode(context, peer.llama_batch_get_one(array, len(tokens))):
            raise RuntimeError("llama.cpp could not decode")
        return np.ctypeslib.as_array(peer.llama_get_logits_ith(context, -1), (words,))

    return step


def tokens_a_second(step: Step, length: int, steps: int) -> float:
    begin = time.perf_counter()
    for i in range(steps):
        step(range(1000 + i, 1000 + i + length), i)
    return length * steps / (time.perf_counter() - begin)


def perplexity(step: Step, tokens: list[int]) -> float:
    """A token at a time, as in decoding, and in windows of as many as the cache has rows."""
    losses = []
    for i in range(len(tokens) - 1):
        logits = step(tokens[i : i + 1], i % ROWS).astype("f8")
        losses.append(np.log(np.exp(logits - logits[tokens[i + 1]]).sum()))
    return float(np.exp(np.mean(losses)))


def peak_megabytes() -> float:
    return (
        int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
        * 1024
        / 1e6
    )


def serve(side: str, path: Path) -> None:
    """Answers each line of tokens with their perplexity, or if there are none with the speeds and the memory."""
    step = on_llama_cpp(path) if side == PEER else on_canter(path, side)
    for line in sys.stdin:
        if tokens := json.loads(line):
            figures = [perplexity(step, tokens)]
        else:
            figures = [
                tokens_a_second(step, PREFILLED, 1),
                tokens_a_second(step, 1, DECODED),
                peak_megabytes(),
            ]
        print(json.dumps(figures), flush=True)


@contextmanager
def started(side: str, path: Path) -> Iterator[Callable[[list[int]], list[float]]]:
    """Each side has a process of its own, so that its memory and its threads are its own."""
    command = [sys.executable, __file__, "--serve", side, str(path)]
    with (
        TemporaryFile("w+") as log,
        Popen(command, stdin=PIPE, stdout=PIPE, stderr=log, text=True) as process,
    ):

        def ask(tokens: list[int]) -> list[float]:
            assert process.stdin and process.stdout
            time.sleep(PAUSE_SECONDS)
            print(json.dumps(tokens), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                log.seek(0)
                sys.exit(f"{side} failed on {path}:\n{log.read()[-2000:]}")
            return list(json.loads(answer))

        yield ask


def print_speeds(paths: dict[str, Path], rounds: int) -> None:
    """Medians over rounds in which the sides take turns. The first round compiles, and does not count."""
    sides = [PEER, DEFAULT, QUANTIZED, LONG]
    print(
        "| File | Side | Prefill, tokens/s | Over llama.cpp | Decoding, tokens/s | Over llama.cpp | Peak, MB |"
    )
    print("| --- | --- |" + " ---: |" * 5)
    for kind, path in paths.items():
        with ExitStack() as stack:
            servers = [stack.enter_context(started(side, path)) for side in sides]
            figures = np.median(
                [[ask([]) for ask in servers] for _ in range(rounds + 1)][1:], axis=0
            )
        for side, (prefill, decode, memory) in zip(sides, figures, strict=True):
            cells = f"{prefill:.0f} | {prefill / figures[0, 0]:.2f} | {decode:.0f} | {decode / figures[0, 1]:.2f}"
            print(
                f"| {kind}, {path.stat().st_size / 1e6:.0f} MB | {side} | {cells} | {memory:.0f} |",
                flush=True,
            )


def print_perplexities(paths: dict[str, Path], text: Path, count: int) -> None:
    example = runpy.run_path(str(ROOT / "examples/llama.py"))
    sides = [PEER, DEFAULT, QUANTIZED]
    print(f"| File | {' | '.join(sides)} |\n| --- |" + " ---: |" * len(sides))
    for kind, path in paths.items():
        tokenizer = example["Tokenizer"](example["read_settings"](path))
        tokens = tokenizer.encode(" ".join(text.read_text().split()))[: count + 1]
        cells = []
        for side in sides:
            with started(side, path) as ask:
                cells.append(f"{ask(tokens)[0]:.3f}")
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "kinds", nargs="*", default=KINDS, help="of llama.cpp's quantizations"
    )
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument(
        "--perplexity",
        type=Path,
        metavar="TEXT",
        help="give that of this file, and no speeds",
    )
    parser.add_argument("--tokens", type=int, default=1024, help="of that text")
    options = parser.parse_args()
    # These would count in the memory of each side.
    from smollm2 import quantized_files

    paths = quantized_files(options.folder, options.kinds)
    print(f"llama-cpp-python {version('llama-cpp-python')}, {THREADS} threads\n")
    if options.perplexity:
        print_perplexities(paths, options.perplexity, options.tokens)
    else:
        print_speeds(paths, options.rounds)


if __name__ == "__main__":
    serve(sys.argv[2], Path(sys.argv[3])) if sys.argv[1:2] == ["--serve"] else main()
