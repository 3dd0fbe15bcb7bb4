"""Matmuls, and distances between rows."""

from typing import Any

import numpy as np
import torch

from canter import hlo
from canter.hlo import Value
from canter.torch._call import Call, dtype_of, lowers, spread, widen, widened
from canter.torch._ops.reductions import norm
from canter.torch._tensors import NAMES


def contract(a: Value, b: Value, a_dim: int = -1, b_dim: int = -2) -> Value:
    """A product of batches of matrices, which sums narrow floats in f32."""
    batch = list(range(a.ndim - 2))
    sums = [a_dim % a.ndim], [b_dim % b.ndim]
    return hlo.dot_general(a, b, batch, batch, *sums, dtype=NAMES[widened(dtype_of(a))])


@lowers("mm bmm")
def matmul(c: Call, a: Value, b: Value) -> Value:
    return contract(a, b)


@lowers("addmm")
def addmm(c: Call, x: Value, a: Value, b: Value, beta: float, alpha: float) -> Value:
    # A factor of zero hides NaNs, as in BLAS.
    product = contract(a, b) if alpha != 0 else c.operand(0)
    if alpha not in (0, 1):
        product = product * c.operand(alpha)
    if beta == 0:
        return product
    return product + (c.operand(x) if beta == 1 else c.operand(x) * c.operand(beta))


@lowers("_cdist_forward")
def cdist(c: Call, a: Value, b: Value, order: float, *_: Any) -> Value:
    shape, last = [*c.shape, a.shape[-1]], len(c.shape)
    a = spread(widen(a), [*range(last - a.ndim, last - 1), last], shape)
    b = spread(widen(b), [*range(last - b.ndim, last - 2), last - 1, last], shape)
    return norm(a - b, [last], order)


@lowers("_pdist_forward")
def pdist(c: Call, x: Value, order: float) -> Value:
    a, b = (
        c.layer("gather", widen(x), c.tensor(rows, torch.int64), axis=0)
        for rows in np.triu_indices(x.shape[0], 1)
    )
    return norm(a - b, [1], order)
