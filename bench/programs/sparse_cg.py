"""50 conjugate gradient steps with the BCOO Poisson matrix of a 300x300 grid, in f64."""

import jax
import numpy as np
import scipy.sparse
from jax.experimental import sparse

from layers import Array, Workload


def solve(a: sparse.BCOO, b: Array) -> Array:
    return jax.scipy.sparse.linalg.cg(lambda x: a @ x, b, maxiter=50)[0]


def build() -> Workload:
    jax.config.update("jax_enable_x64", True)
    line = scipy.sparse.diags([-1.0, 2, -1], [-1, 0, 1], (300, 300))
    poisson = sparse.BCOO.from_scipy_sparse(scipy.sparse.kronsum(line, line).tocsr())
    return solve, (poisson, np.random.default_rng(0).normal(size=90_000))
