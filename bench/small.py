"""The workloads of models.py at sizes that an emulator runs in a second or two."""

from collections.abc import Callable
from functools import partial

import models
from layers import Workload

SIZES: dict[str, dict[str, int]] = {
    "attention_long": {"heads": 2, "tokens": 515},
    "matmul_1024": {"n": 259},
    "mlp_train": {"width": 96, "batch": 33},
    "gpt2_prefill": {"words": 1001, "width": 96, "layers": 2, "length": 37},
    "llama_decode": {"words": 1001, "layers": 2},
    "bert_encoder": {"words": 1001, "width": 48, "layers": 2, "batch": 3},
    "resnet18": {"width": 16, "side": 64},
    "cnn_train": {"batch": 3},
    "layernorm_gelu": {"rows": 131},
    "stencil": {"side": 67},
    "nbody": {"bodies": 301},
    "hmc_logreg": {"transitions": 5},
    "lstm_scan": {"steps": 5},
    "kmeans": {"count": 1501},
    "sort_topk": {"count": 20_001, "rows": 3},
    "random_normal": {"side": 301},
    "fft_conv": {"signals": 5},
}

WORKLOADS: dict[str, Callable[[], Workload]] = {
    name: partial(build, **SIZES.get(name, {}))
    for name, build in models.WORKLOADS.items()
}
