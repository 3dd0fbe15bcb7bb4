"""SmolLM2-135M as GGUF files: converted with the gguf package, and quantized by llama.cpp."""

import ctypes
import json
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np
from huggingface_hub import hf_hub_download

import canter

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def with_pairs_adjacent(weight: np.ndarray, head_size: int) -> np.ndarray:
    """Transformers rotates the two halves of a head, and llama.cpp its pairs."""
    halves = weight.reshape(-1, 2, head_size // 2, weight.shape[1])
    return halves.swapaxes(1, 2).reshape(weight.shape)


def add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    tokenizer = json.loads(Path(hf_hub_download(MODEL, "tokenizer.json")).read_text())
    numbers, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(numbers, key=numbers.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [kinds.CONTROL if token in special else kinds.NORMAL for token in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def convert(path: Path) -> None:
    """Write the model in f32."""
    config = json.loads(Path(hf_hub_download(MODEL, "config.json")).read_text())
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    add_tokenizer(writer, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    entries = canter.parameters.load(hf_hub_download(MODEL, "model.safetensors"))
    for key, entry in entries.items():
        weight = entry.array().astype(np.float32)
        if key.endswith(("q_proj.weight", "k_proj.weight")):
            weight = with_pairs_adjacent(weight, head_size)
        writer.add_tensor(str(names.get_name(key, try_suffixes=[".weight"])), weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantized_files(folder: Path, kinds: list[str]) -> dict[str, Path]:
    """The file of each kind, such as Q4_K_M. Those that are missing are made."""
    paths = {kind: folder / f"smollm2-135m-{kind}.gguf" for kind in kinds}
    missing = [kind for kind in kinds if not paths[kind].exists()]
    whole, part = folder / "smollm2-135m-F32.gguf", folder / "smollm2-135m.part"
    if missing:
        folder.mkdir(parents=True, exist_ok=True)
        convert(whole)
    for kind in missing:
        how = llama_cpp.llama_model_quantize_default_params()
        how.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
        if llama_cpp.llama_model_quantize(bytes(whole), bytes(part), ctypes.byref(how)):
            raise RuntimeError(f"llama.cpp could not quantize {whole} to {kind}")
        part.rename(paths[kind])
    whole.unlink(missing_ok=True)
    return paths
