"""Work on constants alone: what is kept from the first call, and that it stays right."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from harness import canter, run_canter
from peer import xla_device

RNG = np.random.default_rng(0)
TABLE = RNG.standard_normal((64, 64)).astype(np.float32)
X = RNG.standard_normal((64, 64)).astype(np.float32)
MIB = 1 << 20


@pytest.fixture(autouse=True)
def embedded_constants():
    """Newer versions of JAX pass a large constant as an argument, unless told not to."""
    option = "jax_embedded_constants_max_bytes"
    if option not in jax.config.values:
        yield
        return
    before = jax.config.values[option]
    jax.config.update(option, -1)
    yield
    jax.config.update(option, before)


def table():
    return jnp.asarray(TABLE)


def waves(*shape):
    return jnp.cos(lax.iota(np.float32, np.prod(shape)).reshape(shape) / 64)


def steps(body, x):
    return lax.fori_loop(0, 20, body, x)


def explain(function, *args):
    program = jax.jit(function).lower(*args).as_text()
    return json.loads(canter("explain", "-", "--json", input=program).stdout)


def twice_a_product(x):
    product = table()[:, :1] * table()[:1]
    return jnp.sqrt(product.max() - product + jnp.round(x / 100))


# With the bytes that each keeps.
KEPT = {
    "the end of a chain": (lambda x: x @ (2 * jnp.cos(table()) + 1).T, TABLE.nbytes),
    "a reduction": (lambda x: x * table().sum(1), 4 * 64),
    "a part of a table": (lambda x: x + jnp.sort(table(), 0)[3], 4 * 64),
    "both results of an op": (lambda x: x[:, :8] + sum(lax.top_k(table(), 8)), 2048),
    "a factorization": (
        lambda x: x @ jnp.linalg.inv(table() + 30 * jnp.eye(64)),
        TABLE.nbytes,
    ),
    "an LU": (lambda x: x @ lax.linalg.lu(table() + 30 * jnp.eye(64))[0], TABLE.nbytes),
    # The status of the call is kept too.
    "eigenvalues": (lambda x: x[:, :16] + jnp.linalg.eigvalsh(table()[:16, :16]), 68),
    "a loop": (lambda x: x + steps(lambda _, y: jnp.tanh(y.T), table()), TABLE.nbytes),
    "in a loop": (
        lambda x: steps(lambda _, y: y.T / 2 + waves(64, 64), x),
        TABLE.nbytes,
    ),
    "in two loops": (
        lambda x: steps(
            lambda _, y: steps(lambda i, z: z / 2 + waves(64, 64)[i], y), x
        ),
        TABLE.nbytes,
    ),
    "a result": (lambda x: (x + 1, jnp.cos(table())), TABLE.nbytes),
    "an update": (lambda x: jnp.cos(table()).at[3].set(x[0]), TABLE.nbytes),
    "a loop's state": (
        lambda x: steps(lambda i, y: y.at[i].add(x[i]), jnp.cos(table())),
        TABLE.nbytes,
    ),
    "a product that both sides need": (twice_a_product, TABLE.nbytes + 4),
}
NOT_KEPT = {
    "a view": lambda x: x @ table().T + table()[::-1],
    "a mask": lambda x: jnp.where(jnp.tri(64, dtype=bool), x, 0),
    "an outer sum": lambda x: x * (table()[0] + table()[:, :1]),
    "wider weights": lambda x: x @ jnp.asarray(TABLE.astype("f2")).astype("f4"),
    "scaled codes": lambda x: x * (jnp.asarray(TABLE.astype("i1")) * table()[0]),
    "a table for one row": lambda x: (2 * table() + 1)[x[0, 0].astype(int)],
    "behind a barrier": lambda x: x + jnp.cos(lax.optimization_barrier(table())),
    "nothing but constants": lambda _: jnp.cos(table()),
}


@pytest.mark.usefixtures("device")
@pytest.mark.parametrize("name", KEPT)
def test_every_call_agrees_with_xla(name):
    function, kept_bytes = KEPT[name]
    assert explain(function, X)["kept_bytes"] == kept_bytes
    ours = jax.jit(function)
    overwrite = jax.jit(lambda y: y * 0 - 7, donate_argnums=0)
    for x in (X, 1 - X, X):
        with jax.default_device(xla_device()):
            wanted = jax.tree.leaves(jax.jit(function)(x))
        for got, want in zip(jax.tree.leaves(ours(x)), wanted, strict=True):
            np.testing.assert_allclose(jnp.copy(got), want, rtol=1e-4, atol=2e-3)
            overwrite(got).block_until_ready()


@pytest.mark.parametrize("name", NOT_KEPT)
def test_what_is_not_worth_its_memory(name):
    assert explain(NOT_KEPT[name], X)["kept_bytes"] == 0


@pytest.mark.usefixtures("device")
def test_the_host_is_called_every_time():
    calls = []

    def host(y):
        calls.append(y)
        return y

    function = jax.jit(lambda x: x + jax.pure_callback(host, x, table()))
    for _ in range(3):
        function(X).block_until_ready()
    assert len(calls) == 3


def test_the_bound_leaves_the_rest_to_each_call():
    count = 100 * MIB // 4

    def function(x):
        return [x * jnp.sin(lax.iota(np.float32, count) + i) for i in range(3)]

    found = explain(function, jax.ShapeDtypeStruct((count,), np.float32))
    assert found["kept_bytes"] == 200 * MIB <= found["temp_bytes"]
    kinds = [(k["kind"], k["depth"]) for k in found["kernels"]]
    assert ("fusion", 1) in kinds[kinds.index(("prelude", 0)) :]


def test_devices_share_what_is_kept(tmp_path):
    program = """
    module {
      sdy.mesh @mesh = <["a"=2]>
      func.func @main(%x: tensor<512xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"a"}]>}) -> tensor<512xf32> {
        %ramp = stablehlo.iota dim = 0 : tensor<3x512xf32>
        %waves = stablehlo.cosine %ramp : tensor<3x512xf32>
        %zero = stablehlo.constant dense<0.0> : tensor<f32>
        %sum = stablehlo.reduce(%waves init: %zero) applies stablehlo.add across dimensions = [0, 1]
          : (tensor<3x512xf32>, tensor<f32>) -> tensor<f32>
        %wide = stablehlo.broadcast_in_dim %sum, dims = [] : (tensor<f32>) -> tensor<512xf32>
        %r = stablehlo.add %x, %wide : tensor<512xf32>
        return %r : tensor<512xf32>
      }
    }"""
    x = X.ravel()[:512]
    (got,) = run_canter(tmp_path, program, [x], "--devices", 2)
    np.testing.assert_allclose(got, x + 512 * np.cos([0, 1, 2]).sum(), rtol=1e-5)
    assert "prelude" in canter("explain", "-", "--devices", 2, input=program).stdout
