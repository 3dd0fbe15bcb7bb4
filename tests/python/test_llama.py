"""examples/llama.py on a small model with seeded weights, beside NumPy."""

import runpy
import sys

import gguf
import numpy as np
import pytest

from harness import ROOT, run
from weights import Q

EXAMPLE = ROOT / "examples/llama.py"
WIDTH, HEAD, HIDDEN, LAYERS = 128, 32, 256, 2
LETTERS = [chr(byte) for byte in range(33, 127)] + ["\u0120"]  # The last is a space.
TOKENS = [*LETTERS, "ab", "\u0120ab", "<end>"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The file, and the numbers that its weights stand for."""
    path, rng = (
        tmp_path_factory.mktemp("llama") / "small.gguf",
        np.random.default_rng(0),
    )
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(LAYERS)
    writer.add_embedding_length(WIDTH)
    writer.add_head_count(WIDTH // HEAD)
    writer.add_head_count_kv(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(TOKENS)
    writer.add_token_merges(["a b", "\u0120 ab"])
    writer.add_eos_token_id(len(TOKENS) - 1)
    shapes = {
        "token_embd": (len(TOKENS), WIDTH),
        "output": (len(TOKENS), WIDTH),
        "output_norm": (WIDTH,),
    }
    for i in range(LAYERS):
        rows = {
            "attn_q": WIDTH,
            "attn_k": 2 * HEAD,
            "attn_v": 2 * HEAD,
            "attn_output": WIDTH,
            "ffn_gate": HIDDEN,
            "ffn_up": HIDDEN,
        }
        shapes |= {f"blk.{i}.{name}": (count, WIDTH) for name, count in rows.items()}
        shapes |= {f"blk.{i}.{name}": (WIDTH,) for name in ("attn_norm", "ffn_norm")}
        shapes[f"blk.{i}.ffn_down"] = (WIDTH, HIDDEN)
    weights = {}
    for i, (name, shape) in enumerate(shapes.items()):
        kind = Q.F32 if len(shape) == 1 else [Q.Q4_0, Q.Q5_0, Q.Q8_0][i % 3]
        stored = gguf.quantize(
            np.float32(rng.normal(size=shape) / np.prod(shape[1:]) ** 0.5), kind
        )
        writer.add_tensor(f"{name}.weight", stored, raw_dtype=kind)
        weights[name] = np.float64(gguf.dequantize(stored, kind))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path, weights


def logits(w, tokens):
    """After each of the tokens, with no cache."""
    count = len(tokens)
    turns = np.exp(
        1j * np.arange(count)[:, None, None] * 1e4 ** (-np.arange(0, HEAD, 2) / HEAD)
    )

    def normalized(x, name):
        return x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5) * w[name]

    x = w["token_embd"][tokens]
    for block in (f"blk.{i}." for i in range(LAYERS)):
        h = normalized(x, block + "attn_norm")
        q, k, v = (
            (h @ w[f"{block}attn_{name}"].T).reshape(count, -1, HEAD) for name in "qkv"
        )
        q, k = ((t.view("c16") * turns).view("f8") for t in (q, k))
        weights = np.tril(
            np.exp(np.einsum("thd,shd->hts", q, k.repeat(2, 1)) / HEAD**0.5)
        )
        mixed = np.einsum(
            "hts,shd->thd", weights / weights.sum(2, keepdims=True), v.repeat(2, 1)
        )
        x = x + mixed.reshape(count, -1) @ w[block + "attn_output"].T
        gate, up = (
            normalized(x, block + "ffn_norm") @ w[block + name].T
            for name in ("ffn_gate", "ffn_up")
        )
        x = x + (gate / (1 + np.exp(-gate)) * up) @ w[block + "ffn_down"].T
    return normalized(x, "output_norm") @ w["output"].T


def test_a_long_prompt_and_then_single_tokens(model):
    path, weights = model
    example = runpy.run_path(str(EXAMPLE))
    step = example["Model"](path, example["read_settings"](path), 512)
    tokens = np.random.default_rng(1).integers(len(TOKENS), size=260).tolist()
    got = [
        step(tokens[:250], 0),
        *(step(tokens[i : i + 1], i) for i in range(250, 260)),
    ]
    np.testing.assert_allclose(got, logits(weights, tokens)[249:], atol=1e-4)


def test_the_command_continues_a_text(model):
    path, weights = model
    tokens = [TOKENS.index(token) for token in ["ab", "c", "\u0120ab", "!"]]
    for _ in range(5):
        tokens.append(logits(weights, tokens)[-1].argmax())
    text = "".join(TOKENS[token] for token in tokens).replace("\u0120", " ")
    assert run(sys.executable, EXAMPLE, path, "abc ab!", "--tokens", 5) == text + "\n"
