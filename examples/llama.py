"""Generate text with a model of the Llama family, such as SmolLM2, from a GGUF file.

usage: python llama.py FILE.gguf "The capital of France is" [--tokens 64] [--quantize-activations]

The weights stay in the file, in their encodings, and the cache is updated in place.
"""

import argparse
import re
import struct
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

import canter
from canter import graph

# A prompt is read so many tokens at a time.
CHUNK = 128


def read_settings(path: Path) -> dict[str, Any]:
    """The keys and values at the start of a GGUF file."""
    numbers = dict(zip([*range(8), 10, 11, 12], "BbHhIif?Qqd", strict=True))
    string, array = 8, 9

    def number(file: BinaryIO, code: str) -> Any:
        return struct.unpack(f"<{code}", file.read(struct.calcsize(f"<{code}")))[0]

    def value(file: BinaryIO, kind: int) -> Any:
        if kind == string:
            return file.read(number(file, "Q")).decode(errors="replace")
        if kind == array:
            kind, count = number(file, "I"), number(file, "Q")
            return [value(file, kind) for _ in range(count)]
        return number(file, numbers[kind])

    with path.open("rb") as file:
        if file.read(16)[:4] != b"GGUF":
            raise ValueError(f"{path} is not a GGUF file")
        count = number(file, "Q")
        return {
            value(file, string): value(file, number(file, "I")) for _ in range(count)
        }


class Tokenizer:
    """GPT-2's merging of bytes, with each digit by itself as SmolLM2 has it."""

    WORDS = re.compile(
        r"'(?:[stmd]|re|ve|ll)| ?[^\W\d_]+|\d| ?(?:[^\s\w]|_)+|\s+(?=\d)|\s+(?!\S)|\s+"
    )

    def __init__(self, settings: dict[str, Any]) -> None:
        if settings.get("tokenizer.ggml.model") != "gpt2":
            raise ValueError("this example has only GPT-2's kind of tokenizer")
        self.tokens = settings["tokenizer.ggml.tokens"]
        self.numbers = {token: i for i, token in enumerate(self.tokens)}
        self.ranks = {
            pair: i for i, pair in enumerate(settings["tokenizer.ggml.merges"])
        }
        self.end = settings["tokenizer.ggml.eos_token_id"]
        starts = settings.get("tokenizer.ggml.add_bos_token")
        self.start = [settings["tokenizer.ggml.bos_token_id"]] if starts else []
        # A token spells each byte with a letter that can be seen.
        visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
        others = sorted(set(range(256)) - set(visible))
        self.letters = {byte: chr(byte) for byte in visible}
        self.letters |= {byte: chr(256 + i) for i, byte in enumerate(others)}
        self.bytes = {letter: byte for byte, letter in self.letters.items()}

    def encode(self, text: str) -> list[int]:
        numbers = list(self.start)
        for word in self.WORDS.findall(text):
            parts = [self.letters[byte] for byte in word.encode()]
            while len(parts) > 1:
                pairs = (f"{a} {b}" for a, b in pairwise(parts))
                rank, i = min(
                    (self.ranks.get(p, np.inf), i) for i, p in enumerate(pairs)
                )
                if rank == np.inf:
                    break
                parts[i : i + 2] = [parts[i] + parts[i + 1]]
            numbers += [self.numbers[part] for part in parts if part in self.numbers]
        return numbers

    def decode(self, number: int) -> bytes:
        return bytes(self.bytes[letter] for letter in self.tokens[number])


class Model:
    """One program for any number of tokens, and its cache of `rows` keys and values."""

    def __init__(
        self,
        path: Path,
        settings: dict[str, Any],
        rows: int,
        quantize_activations: bool = False,
    ) -> None:
        if settings["general.architecture"] != "llama":
            raise ValueError(
                f"{path} is a {settings['general.architecture']}, not a llama"
            )
        self.layers = settings["llama.block_count"]
        self.head = (
            settings["llama.embedding_length"] // settings["llama.attention.head_count"]
        )
        self.base = settings.get("llama.rope.freq_base", 1e4)
        self.epsilon = settings["llama.attention.layer_norm_rms_epsilon"]
        self.rows = rows
        self.cache_shape = (
            1,
            settings["llama.attention.head_count_kv"],
            rows,
            self.head,
        )
        self.caches = [np.zeros(self.cache_shape, "f4") for _ in range(2 * self.layers)]
        self.run = canter.compile(
            self.build(path),
            parameters={"model": path},
            donate=range(2, 2 + len(self.caches)),
            quantize_activations=quantize_activations,
        )

    def build(self, path: Path) -> graph.ConvertedModule:
        g, entries = graph.ComputeGraph(), canter.parameters.load(path)
        op = g.op

        def weight(name: str) -> graph.Node:
            return g.parameter(f"{name}.weight", "f32", entries[f"{name}.weight"].shape)

        def normalized(x: graph.Node, name: str) -> graph.Node:
            return op("rms_norm", x, weight(name), eps=self.epsilon)

        def heads(x: graph.Node, name: str) -> graph.Node:
            count = entries[f"{name}.weight"].shape[0] // self.head
            y = op(
                "reshape",
                op("linear", x, weight(name)),
                shape=(1, -1, count, self.head),
            )
            return op("permute", y, dims=(0, 2, 1, 3))

        tokens = g.input("tokens", "i32", ("length",))
        positions = g.input("positions", "i64", ("length",))
        start = op("narrow", positions, axis=0, start=0, length=1)
        steps = self.base ** (-np.arange(0, self.head, 2) / self.head)
        if "rope_freqs.weight" in entries:
            steps /= entries["rope_freqs.weight"].array()
        angles = np.arange(self.rows)[:, None] * steps
        tables = (
            g.constant(f.__name__, f(angles).astype("f4")) for f in (np.cos, np.sin)
        )
        cos, sin = (op("unsqueeze", op("gather", t, positions), axis=0) for t in tables)
        mask = op("le", np.arange(self.rows), op("unsqueeze", positions, axis=1))

        embedding = weight("token_embd")
        x, caches = op("embedding", embedding, tokens), []
        for block in (f"blk.{i}." for i in range(self.layers)):
            h = normalized(x, block + "attn_norm")
            q, k, v = (heads(h, f"{block}attn_{name}") for name in "qkv")
            q, k = (op("rope", t, cos, sin, interleaved=True) for t in (q, k))
            for name, new in (("keys", k), ("values", v)):
                inputs = [g.input(block + name, "f32", self.cache_shape), new, start]
                caches.append(
                    g.add(graph.Node("", "onnx.TensorScatter", inputs, opset=24))
                )
            mixed = op("sdpa", q, *caches[-2:], mask, enable_gqa=True)
            mixed = op("permute", mixed, dims=(0, 2, 1, 3))
            width = entries[f"{block}attn_output.weight"].shape[1]
            mixed = op("reshape", mixed, shape=(-1, width))
            x = op("add", x, op("linear", mixed, weight(block + "attn_output")))
            h = normalized(x, block + "ffn_norm")
            gate, up = (
                op("linear", h, weight(block + name)) for name in ("ffn_gate", "ffn_up")
            )
            h = op("mul", op("silu", gate), up)
            x = op("add", x, op("linear", h, weight(block + "ffn_down")))
        last = normalized(op("gather", x, np.array([-1])), "output_norm")
        output = weight("output") if "output.weight" in entries else embedding
        g.output(op("linear", last, output), *caches)
        return graph.convert(g)

    def __call__(self, tokens: Sequence[int], start: int) -> np.ndarray:
        """Read tokens from the position `start` on, and give the logits of the next."""
        for first in range(0, len(tokens), CHUNK):
            chunk = np.array(tokens[first : first + CHUNK], "i4")
            positions = np.arange(start + first, start + first + len(chunk))
            logits, *self.caches = self.run(chunk, positions, *self.caches)
        return np.asarray(logits[0])


def generate(model: Model, prompt: list[int]) -> Iterator[int]:
    """The likeliest token each time, until the cache is full."""
    tokens, start = prompt, 0
    while start + len(tokens) <= model.rows:
        tokens, start = [int(model(tokens, start).argmax())], start + len(tokens)
        yield tokens[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("prompt", nargs="?", default="The capital of France is")
    parser.add_argument("--tokens", type=int, default=64, help="the most to generate")
    parser.add_argument("--rows", type=int, default=256, help="of the cache")
    parser.add_argument("--quantize-activations", action="store_true")
    options = parser.parse_args()
    try:
        settings = read_settings(options.file)
        tokenizer = Tokenizer(settings)
        prompt = tokenizer.encode(options.prompt)
        if not 0 < len(prompt) <= options.rows:
            raise ValueError(
                f"the prompt must have 1 to {options.rows} tokens, not {len(prompt)}"
            )
        model = Model(
            options.file, settings, options.rows, options.quantize_activations
        )
    except (OSError, ValueError, struct.error, canter.Error) as error:
        sys.exit(f"error: {error}")

    print(options.prompt, end="", flush=True)
    times = []
    for _, token in zip(range(options.tokens), generate(model, prompt), strict=False):
        if token == tokenizer.end:
            break
        sys.stdout.buffer.write(tokenizer.decode(token))
        sys.stdout.flush()
        times.append(time.perf_counter())
    print()
    if len(times) > 2:
        print(f"{1 / np.median(np.diff(times)):.0f} tokens a second", file=sys.stderr)


if __name__ == "__main__":
    main()
