"""Times pretrained models under torch.compile, with Canter beside Inductor.

    python pytorch.py [--backends canter inductor] [--seconds S] [names...]

Each model and backend gets a process of its own, with empty caches. The script fails if
a result differs from eager mode's, or if Canter leaves an op to PyTorch.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from typing import Any

TOKENS = 128
# The most that a result may differ from eager mode's, over its largest magnitude.
TOLERANCE = 1e-4
MODELS = {
    "resnet50": ("timm", "resnet50.a1_in1k"),
    "mobilenetv3": ("timm", "mobilenetv3_large_100.ra_in1k"),
    "vit": ("AutoModelForImageClassification", "google/vit-base-patch16-224"),
    "bert": ("AutoModel", "google-bert/bert-base-uncased"),
    "gpt2": ("AutoModelForCausalLM", "openai-community/gpt2"),
    "smollm2": ("AutoModelForCausalLM", "HuggingFaceTB/SmolLM2-135M-Instruct"),
    "whisper-encoder": ("WhisperModel", "openai/whisper-tiny"),
}


def load(name: str) -> tuple[Any, Any]:
    """A model in f32, and a batch of one for it."""
    import torch

    torch.manual_seed(0)
    loader, source = MODELS[name]
    image = torch.randn(1, 3, 224, 224)
    if loader == "timm":
        import timm

        return timm.create_model(source, pretrained=True).eval(), image
    import transformers

    model = getattr(transformers, loader).from_pretrained(source, dtype=torch.float32)
    model.eval().config.use_cache = False
    if model.main_input_name == "input_features":
        return model.encoder, torch.randn(1, model.config.num_mel_bins, 3000)
    if model.main_input_name == "input_ids":
        return model, torch.randint(model.config.vocab_size, (1, TOKENS))
    return model, image


def measure(name: str, backend: str, seconds: float) -> dict[str, float]:
    import torch

    warnings.filterwarnings("error", "Canter leaves")
    model, x = load(name)
    fast = torch.compile(model, backend=backend)

    def timed() -> tuple[float, Any]:
        start = time.perf_counter()
        result = fast(x)
        return time.perf_counter() - start, result

    with torch.no_grad():
        expected = model(x)[0]
        first, result = timed()
        times: list[float] = []
        while len(times) < 5 or sum(times) < seconds:
            times.append(timed()[0])
    error = (result[0] - expected).abs().max() / expected.abs().max()
    return {"first": first, "call": statistics.median(times), "error": error.item()}


def measure_apart(name: str, backend: str, seconds: float) -> dict[str, float]:
    command = [sys.executable, __file__, "--child", name, "--seconds", str(seconds)]
    with tempfile.TemporaryDirectory() as caches:
        # Inductor keeps its precompiled headers under TMPDIR.
        empty = {"TORCHINDUCTOR_CACHE_DIR": caches, "TMPDIR": caches}
        printed = subprocess.check_output(
            [*command, "--backends", backend], env=os.environ | empty
        )
    return json.loads(printed.splitlines()[-1])


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--backends", nargs="+", default=["canter", "inductor"])
    parser.add_argument("--seconds", type=float, default=1.5, help="of timed calls")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", default=list(MODELS))
    args = parser.parse_args()
    if args.child:
        print(json.dumps(measure(args.child, args.backends[0], args.seconds)))
        return False

    print(f"Each cell lists {' / '.join(args.backends)}.\n")
    print("| Model | Call, ms | First call, s | Error |\n| --- | ---: | ---: | ---: |")
    rows = []
    for name in args.names:
        row = [measure_apart(name, x, args.seconds) for x in args.backends]
        cells = (
            " / ".join(format(side[key] * unit, form) for side in row)
            for key, unit, form in (
                ("call", 1e3, ".1f"),
                ("first", 1, ".1f"),
                ("error", 1, ".0e"),
            )
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        rows.append(row)
    if len(args.backends) > 1:
        for key in "call", "first":
            mean = statistics.geometric_mean(r[0][key] / r[-1][key] for r in rows)
            print(f"Geometric mean of the ratios, {key}: {mean:.2f}")
    return not all(side["error"] <= TOLERANCE for row in rows for side in row)


if __name__ == "__main__":
    sys.exit(main())
