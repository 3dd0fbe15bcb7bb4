"""Single kernels, simulations and statistics."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from layers import Array, Inputs, Tree, Workload, attend, layer_norm


def attend_64() -> Workload:
    """softmax(q k^T / sqrt(64)) v on 64x64 matrices."""
    r = Inputs(20)
    return attend, tuple(r.noise(64, 64) for _ in "qkv")


def attention_long(heads: int = 8, tokens: int = 4096) -> Workload:
    """Naive causal attention: 8 heads, 4096 tokens, dimension 64."""
    r = Inputs(21)

    def fn(q: Array, k: Array, v: Array) -> Array:
        return attend(q, k, v, jnp.tri(tokens, dtype=bool))

    return fn, tuple(r.noise(heads, tokens, 64) for _ in "qkv")


def matmul_1024(n: int = 1024) -> Workload:
    """The product of two 1024x1024 matrices."""
    r = Inputs(22)
    return jnp.matmul, (r.noise(n, n), r.noise(n, n))


def layernorm_gelu(rows: int = 8192) -> Workload:
    """Residual add, layer norm and GELU on 8192x1024: bound by memory."""
    r = Inputs(23)

    def fn(p: Tree, x: Array, residual: Array) -> Array:
        return jax.nn.gelu(layer_norm(p, x + residual))

    return fn, (r.norm(1024), r.noise(rows, 1024), r.noise(rows, 1024))


def stencil(side: int = 512) -> Workload:
    """200 explicit steps of the heat equation on a 512x512 plate."""

    def step(_: Array, u: Array) -> Array:
        mid = u[1:-1, 1:-1]
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return u.at[1:-1, 1:-1].set(mid + 0.2 * (around - 4 * mid))

    def fn(u: Array) -> Array:
        return lax.fori_loop(0, 200, step, u)

    return fn, (Inputs(24).noise(side, side),)


def nbody(bodies: int = 2048) -> Workload:
    """Softened gravitational accelerations of 2048 bodies, by broadcasting."""
    r = Inputs(25)

    def fn(pos: Array, mass: Array) -> Array:
        gap = pos[None] - pos[:, None]
        inverse = lax.rsqrt((gap * gap).sum(-1) + 0.01)
        return (gap * (mass * inverse**3)[..., None]).sum(1)

    return fn, (r.noise(bodies, 3), 1 + r.noise(bodies, std=0.2))


def ode_scan() -> Workload:
    """10,000 RK4 steps of the Lorenz system, below the onset of chaos."""

    def fn(start: Array, coef: Array) -> Array:
        def slope(s: Array) -> Array:
            x, y, z = s
            sigma, rho, beta = coef
            return jnp.stack([sigma * (y - x), x * (rho - z) - y, x * y - beta * z])

        def step(s: Array, _: None) -> Tree:
            dt = 0.005
            a = slope(s)
            b = slope(s + dt / 2 * a)
            c = slope(s + dt / 2 * b)
            d = slope(s + dt * c)
            s += dt / 6 * (a + 2 * b + 2 * c + d)
            return s, s

        return lax.scan(step, start, length=10_000)[1]

    return fn, (np.array([5, 3, 9], np.float32), np.array([10, 16, 8 / 3], np.float32))


def hmc_logreg(transitions: int = 50) -> Workload:
    """50 HMC transitions of 16 leapfrog steps: logistic regression, 1000x25."""
    r = Inputs(26)
    x = r.noise(1000, 25)
    y = (x @ r.noise(25, std=0.3) + r.noise(1000, std=2) > 0).astype(np.float32)

    def fn(seed: Array, start: Array, x: Array, y: Array) -> Tree:
        def energy(w: Array) -> Array:
            z = x @ w
            return (jax.nn.softplus(z) - y * z).sum() + w @ w / 2

        def leapfrog(state: Tree, _: None) -> Tree:
            w, p = state
            w += 0.0025 * p
            p -= 0.005 * jax.grad(energy)(w)
            return (w + 0.0025 * p, p), None

        def transition(w: Array, key: Array) -> Tree:
            kick, coin = jax.random.split(key)
            p = jax.random.normal(kick, w.shape, jnp.float32).astype(w.dtype)
            (w2, p2), _ = lax.scan(leapfrog, (w, p), length=16)
            gain = energy(w) - energy(w2) + (p @ p - p2 @ p2) / 2
            accept = jnp.log(jax.random.uniform(coin, dtype=jnp.float32)) < gain
            w = jnp.where(accept, w2, w)
            return w, (w, accept)

        keys = jax.random.split(jax.random.key(seed), transitions)
        return lax.scan(transition, start, keys)[1]

    return fn, (np.uint32(1), r.noise(25, std=0.1), x, y)


def kmeans(count: int = 50_000) -> Workload:
    """Ten Lloyd iterations: 50,000 points, 32 dimensions, 64 separate clusters."""
    r = Inputs(27)
    truth = r.noise(64, 32, std=3)
    points = truth[r.ints(64, count)] + r.noise(count, 32)

    def fn(points: Array, centers: Array) -> Array:
        def step(_: Array, c: Array) -> Array:
            nearest = ((c * c).sum(1) - 2 * points @ c.T).argmin(1)
            sums = jax.ops.segment_sum(points, nearest, len(c))
            counts = jax.ops.segment_sum(jnp.ones_like(points[:, 0]), nearest, len(c))
            return sums / jnp.maximum(counts, 1)[:, None]

        return lax.fori_loop(0, 10, step, centers)

    return fn, (points, truth + r.noise(64, 32))


def sort_topk(count: int = 100_000, rows: int = 32) -> Workload:
    """Sort and argsort 100,000 values; the top 40 of 32 rows of 32,000 logits."""
    r = Inputs(28)

    def fn(x: Array, logits: Array) -> Tree:
        return jnp.sort(x), jnp.argsort(x), lax.top_k(logits, 40)

    return fn, (r.noise(count), r.noise(rows, 32_000))


def random_normal(side: int = 2048) -> Workload:
    """Four million threefry normal deviates."""

    def fn(seed: Array) -> Array:
        return jax.random.normal(jax.random.key(seed), (side, side), jnp.float32)

    return fn, (np.uint32(2),)


def fft_conv(signals: int = 128) -> Workload:
    """Causal convolution of 128 signals of 8192 samples by real FFT."""
    r = Inputs(29)

    def fn(x: Array, h: Array) -> Array:
        n = x.shape[-1]
        return jnp.fft.irfft(jnp.fft.rfft(x, 2 * n) * jnp.fft.rfft(h, 2 * n))[:, :n]

    return fn, (r.noise(signals, 8192), r.noise(signals, 8192))
