"""The lowerings of ATen's ops, with a file for each family."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions

from canter.torch._call import LOWERINGS
from canter.torch._ops import (  # noqa: F401
    attention,
    convolutions,
    creation,
    elementwise,
    indexing,
    normalization,
    pools,
    products,
    reductions,
    shapes,
    spectra,
)


@functools.cache
def decompositions() -> Mapping[Any, Callable[..., Any]]:
    """PyTorch's own ways to write other ops with those that have lowerings."""
    aten = torch.ops.aten
    samplers = [
        aten.grid_sampler_2d,
        aten.upsample_bicubic2d,
        aten.upsample_bilinear2d,
        aten.upsample_trilinear3d,
    ]
    table = {**core_aten_decompositions(), **get_decompositions(samplers)}
    # A random op stays whole, so that it draws the numbers that eager mode does.
    return {
        op: rule
        for op, rule in table.items()
        if op not in LOWERINGS
        and (op._can_decompose() or torch.Tag.nondeterministic_seeded not in op.tags)
    }
