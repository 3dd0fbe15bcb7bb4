"""Export pretrained PyTorch models to ONNX, as a user would, for pretrained.py.

The weights come from the Hugging Face Hub. A model that is in the folder already is left alone.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
import transformers

WHISPER = "openai/whisper-tiny"

# A module, the example inputs by name, and the dimensions of those that may change.
Export = tuple[torch.nn.Module, dict[str, torch.Tensor], dict[str, dict[int, str]]]


class Outputs(torch.nn.Module):
    """Gives some outputs of a transformers model as a tuple."""

    def __init__(self, model: torch.nn.Module, *names: str) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        outputs = self.model(x)
        return tuple(outputs[name] for name in self.names)


class WhisperStep(torch.nn.Module):
    """One token of Whisper's decoder. Each layer takes keys and values of the text so far, and of the audio."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.decoder, self.head = model.model.decoder, model.proj_out

    def forward(
        self, token: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        def heads(x: torch.Tensor) -> torch.Tensor:
            return x.view(1, 1, past[0].shape[1], -1).transpose(1, 2)

        def attend(
            block: Any, x: torch.Tensor, keys: torch.Tensor, values: torch.Tensor
        ) -> Any:
            mixed = torch.nn.functional.scaled_dot_product_attention(
                heads(block.q_proj(x)), keys, values
            )
            return block.out_proj(mixed.transpose(1, 2).reshape(1, 1, -1))

        x = (
            self.decoder.embed_tokens(token)
            + self.decoder.embed_positions.weight[past[0].shape[2]]
        )
        present = []
        for i, layer in enumerate(self.decoder.layers):
            normal, block = layer.self_attn_layer_norm(x), layer.self_attn
            keys = torch.cat([past[4 * i], heads(block.k_proj(normal))], 2)
            values = torch.cat([past[4 * i + 1], heads(block.v_proj(normal))], 2)
            present += [keys, values]
            x = x + attend(block, normal, keys, values)
            x = x + attend(
                layer.encoder_attn,
                layer.encoder_attn_layer_norm(x),
                *past[4 * i + 2 : 4 * i + 4],
            )
            x = x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))
        return self.head(self.decoder.layer_norm(x)), *present


def classifier(name: str) -> Export:
    return (
        timm.create_model(name, pretrained=True),
        {"image": torch.randn(1, 3, 224, 224)},
        {},
    )


def dinov2() -> Export:
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    return (
        Outputs(model, "last_hidden_state"),
        {"image": torch.randn(1, 3, 224, 224)},
        {},
    )


def detr() -> Export:
    model = transformers.DetrForObjectDetection.from_pretrained(
        "facebook/detr-resnet-50"
    )
    return (
        Outputs(model, "logits", "pred_boxes"),
        {"image": torch.randn(1, 3, 480, 640)},
        {},
    )


def whisper_encoder() -> Export:
    model = transformers.WhisperModel.from_pretrained(WHISPER).encoder
    return (
        Outputs(model, "last_hidden_state"),
        {"spectrogram": torch.randn(1, 80, 3000)},
        {},
    )


def whisper_decoder() -> Export:
    model = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    config = model.config
    heads = config.decoder_attention_heads
    inputs = {"token": torch.zeros(1, 1, dtype=torch.int64)}
    for layer in range(config.decoder_layers):
        for source, rows in ("text", 3), ("audio", config.max_source_positions):
            for part in "keys", "values":
                inputs[f"{source}_{part}_{layer}"] = torch.randn(
                    1, heads, rows, config.d_model // heads
                )
    return (
        WhisperStep(model),
        inputs,
        {name: {2: "length"} for name in inputs if name.startswith("text")},
    )


MODELS: dict[str, Callable[[], Export]] = {
    "resnet50": partial(classifier, "resnet50.a1_in1k"),
    "mobilenet_v3": partial(classifier, "mobilenetv3_large_100.ra_in1k"),
    "efficientnet_b0": partial(classifier, "efficientnet_b0.ra_in1k"),
    "dinov2_small": dinov2,
    "whisper_encoder": whisper_encoder,
    "whisper_decoder": whisper_decoder,
    "detr": detr,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in MODELS.items():
        path = folder / f"{name}.onnx"
        if path.exists():
            continue
        model, inputs, dynamic = make()
        partial_path = path.with_suffix(".part")
        with torch.no_grad():
            torch.onnx.export(
                model.eval(),
                tuple(inputs.values()),
                str(partial_path),
                input_names=list(inputs),
                dynamic_axes=dynamic,
                opset_version=18,
                dynamo=False,
            )
        partial_path.rename(path)


if __name__ == "__main__":
    main()
