"""Sharded programs against XLA on one device. test_devices.py runs this with eight."""

import threading
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import io_callback, serialize_executable
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from harness import canter, load_outputs, save_inputs
from peer import xla_device

MESH = Mesh(np.array(jax.devices())[[3, 1, 0, 2, 7, 6, 4, 5]].reshape(4, 2), ("a", "b"))
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.standard_normal((2, 16, 24), np.float32)
IMAGES = RANDOM.standard_normal((8, 8, 6, 6), np.float32)
FILTERS = RANDOM.standard_normal((16, 8, 3, 3), np.float32)
ROWS = RANDOM.integers(16, size=16)
SPECS = [P("a", "b"), P("b", "a"), P(("b", "a")), P(None, ("a", "b")), P()]


def put(x, spec):
    return jax.device_put(x, NamedSharding(MESH, spec))


def on_xla(function, *args):
    with jax.default_device(xla_device()):
        return jax.jit(function)(*args)


def assert_close(got, want):
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        np.testing.assert_allclose(a, b, 0, 1e-5 * max(np.abs(b).max(), 1))


def convolved(x, w):
    return lax.conv(x, w, (1, 1), "SAME")


def attention(q, k):
    q, k = q.reshape(16, 4, 6), k.reshape(16, 4, 6)
    return jax.nn.dot_product_attention(q, k, k, is_causal=True)


PROGRAMS = {
    "attention": (jax.grad(lambda q, k: attention(q, k).var(), (0, 1)), X, Y),
    "convolution": (jax.grad(lambda *a: convolved(*a).var(), (0, 1)), IMAGES, FILTERS),
    "embedding": (jax.value_and_grad(lambda x, y: (x[ROWS] * y).sum()), X, Y),
    "reductions": (lambda x, y: (x.argmax(0), (x + y).max(), x.cumsum(1)), X, Y),
    "scan": (lambda x, y: lax.scan(lambda c, r: (jnp.tanh(c * r), c[0]), x, y), X, Y),
    "branch": (lambda x, y: lax.cond(x.sum() > 0, jnp.add, jnp.subtract, x, y), X, Y),
    "whole": (lambda x, y: (jnp.sort(x, 0), jnp.linalg.det(y[:, :16] / 3)), X, Y),
    "random": (lambda x, y: x + jax.random.normal(jax.random.key(1), y.shape), X, Y),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_sharded_jit(name):
    function, x, y = PROGRAMS[name]
    expected = on_xla(function, x, y)
    for first, second in zip(SPECS * 2, SPECS + SPECS[1:] + SPECS[:1], strict=True):
        assert_close(jax.jit(function)(put(x, first), put(y, second)), expected)


def test_results_keep_the_sharding_of_their_operands():
    x = put(X, P("b", "a"))
    assert (2 * x).sharding.is_equivalent_to(x.sharding, 2)
    assert x.sum(0).sharding.is_equivalent_to(NamedSharding(MESH, P("a")), 1)


def test_one_row_is_read_and_written_without_a_gather():
    def function(x, i):
        return lax.dynamic_update_index_in_dim(x, x[3] + x[i], i + 1, 0)

    x = put(X, P("a", "b"))
    assert "all-gather" not in jax.jit(function).lower(x, 0).compile().as_text()
    for i in (0, 7, 15):
        assert_close(jax.jit(function)(x, i), on_xla(function, X, i))


def test_independent_all_reduces_are_merged():
    def function(x, y):
        first = x.sum(0), (x * y).sum(), y.max(0)
        return first, ((y * first[0]).sum(0), (x * first[2]).sum())

    args = put(X, P(("a", "b"))), put(Y, P(("a", "b")))
    text = jax.jit(function).lower(*args).compile().as_text()
    # The first two sums, the maximum, and the two sums that need those.
    assert text.count(" all-reduce(") == 3
    assert_close(jax.jit(function)(*args), on_xla(function, X, Y))


def test_narrow_floats_are_summed_in_f32():
    terms = np.array([256, 1, 1, 1, 1, 1, 1, 2], jnp.bfloat16)
    assert jax.pmap(lambda x: lax.psum(x, "i"), "i")(terms).tolist() == [264] * 8
    assert put(terms, P(("a", "b"))) @ np.ones_like(terms) == 264


def test_a_manual_axis_beside_an_automatic_one():
    def block(x, y):
        return lax.psum(x.T @ y, "a") + lax.axis_index("a")

    specs = {"in_specs": P("a"), "out_specs": P("a"), "axis_names": {"a"}}
    got = jax.jit(jax.shard_map(block, mesh=MESH, **specs))(put(X, P("a", "b")), Y)
    assert_close(got, np.concatenate([X.T @ Y + i for i in range(4)]))


def test_each_device_reuses_its_donated_block():
    x = put(X, P("a", "b")) + 0
    before = [x.data.unsafe_buffer_pointer() for x in x.addressable_shards]
    y = jax.jit(lambda x: 2 * x, donate_argnums=0)(x)
    assert x.is_deleted()
    assert [x.data.unsafe_buffer_pointer() for x in y.addressable_shards] == before
    np.testing.assert_array_equal(y, 2 * X)


def test_a_donor_that_fits_no_result_is_kept():
    x = put(X, P("a"))
    product = jax.jit(lambda x: x @ x.T, donate_argnums=0)
    assert_close(product(x), X @ X.T)
    # From 0.12 on, JAX deletes it whatever the backend does.
    if jax.__version_info__ < (0, 12):
        np.testing.assert_array_equal(x, X)


def test_an_effect_happens_once_unless_it_is_manual():
    seen = []

    def note(x):
        io_callback(lambda x: seen.append(x.shape), None, x)
        return x

    jax.jit(note)(put(X, P("a")))
    jax.shard_map(note, mesh=MESH, in_specs=P("a"), out_specs=P("a"))(X)
    assert seen == [(16, 24)] + [(4, 24)] * 8


def test_a_callback_is_outside_the_callers_mesh():
    specs = {"in_specs": P("a"), "out_specs": P("a")}
    with jax.set_mesh(MESH):
        block = jax.shard_map(lambda x: jax.pure_callback(jnp.negative, x, x), **specs)
        np.testing.assert_array_equal(block(put(X, P("a"))), -X)


def test_threads_run_collectives_at_once():
    gram = jax.jit(lambda x: x.T @ x)
    inputs = [put(X + i, P(("a", "b"))) for i in range(40)]
    with ThreadPoolExecutor(4) as pool:
        for i, got in enumerate(pool.map(gram, inputs)):
            assert_close(got, (X + i).T @ (X + i))


def test_a_serialized_executable_keeps_its_devices():
    x = put(X, P("a"))
    stored = serialize_executable.serialize(jax.jit(jnp.sum).lower(x).compile())
    devices = list(MESH.devices.flat)
    loaded = serialize_executable.deserialize_and_load(
        *stored, execution_devices=devices
    )
    assert_close(loaded(x), X.sum())


def test_one_device_of_many():
    device = jax.devices()[5]
    assert (jax.device_put(X, device) + 1).devices() == {device}


def test_the_command_runs_an_export_on_whole_arrays(tmp_path):
    def function(x, y):
        specs = {"in_specs": P("a", "b"), "out_specs": P(None, "b")}
        total = jax.shard_map(lambda x: lax.psum(x, "a"), mesh=MESH, **specs)(x)
        return total @ y.T

    exported = jax.export.export(jax.jit(function))(put(X, P("a")), put(Y, P("b")))
    (program := tmp_path / "export.bin").write_bytes(exported.serialize())
    save_inputs(tmp_path, [X, Y])
    command = ["run", program, "--input", tmp_path, "--output", tmp_path]
    assert "--devices N" in canter(*command, status=1).stderr
    canter(*command, "--devices", 8)
    assert_close(load_outputs(tmp_path), X.reshape(4, 4, 24).sum(0) @ Y.T)


def partitioned_product(seen):
    """A product that each device does on its blocks, and that notes their shapes."""
    product = custom_partitioning(lambda x, y: (x @ y, -x))

    def partition(mesh, operands, results):
        rows, inner = (*operands[0].sharding.spec, None, None)[:2]

        def on_blocks(x, y):
            seen.append((x.shape, y.shape))
            return lax.psum(x @ y, inner), -x

        def over(*specs):
            return tuple(NamedSharding(mesh, x) for x in specs)

        results = over(P(rows), P(rows, inner))
        return mesh, on_blocks, results, over(P(rows, inner), P(inner))

    product.def_partition(partition, sharding_rule="i k, k j -> i j, i k")
    return jax.jit(lambda x, y: product(jnp.sin(x), y))


def test_custom_partitioning():
    seen = []
    with jax.set_mesh(MESH):
        compiled = partitioned_product(seen).lower(put(X, P("a", "b")), Y.T).compile()
        got = compiled(put(X, P("a", "b")), Y.T)
    assert_close(got, (np.sin(X) @ Y.T, -np.sin(X)))
    assert got[0].sharding.is_equivalent_to(NamedSharding(MESH, P("a")), 2)
    assert "all-gather" not in compiled.as_text()
    # Neither the text nor a stored executable needs the partitioner again.
    executable = compiled.runtime_executable()
    loaded = executable.client.deserialize_executable(
        executable.serialize(), executable.local_devices()
    )
    again = loaded.execute_sharded([put(X, P("a", "b")), put(Y.T, P("b"))])
    blocks = again.disassemble_into_single_device_arrays()[0]
    assert_close(blocks, [x.data for x in got[0].addressable_shards])
    assert seen == [((4, 12), (12, 16))]


def test_the_error_of_a_partitioner_is_the_callers():
    negative = custom_partitioning(lambda x: -x)
    negative.def_partition(lambda *_: 1 // 0, sharding_rule="i j -> i j")
    with pytest.raises(jax.errors.JaxRuntimeError, match="ZeroDivisionError"):
        jax.jit(lambda x: negative(x))(put(X, P("a")))


def test_inspect_array_sharding():
    seen = []

    def function(x):
        jax.debug.inspect_array_sharding(jnp.sin(x).T, callback=seen.append)
        return x + 1

    compiled = jax.jit(function).lower(put(X, P("a", "b"))).compile()
    assert compiled.as_text()
    (sharding,) = seen
    assert sharding.is_equivalent_to(NamedSharding(MESH, P("b", "a")), 2)
    assert_close(compiled(put(X, P("a", "b"))), X + 1)


def test_devices_share_out_the_batch_of_a_lapack_call():
    matrices = IMAGES[0] @ IMAGES[0].swapaxes(1, 2)
    compiled = (
        jax.jit(jnp.linalg.eigvalsh).lower(put(matrices, P(("a", "b")))).compile()
    )
    assert "all-gather" not in compiled.as_text()
    assert_close(compiled(put(matrices, P(("a", "b")))), np.linalg.eigvalsh(matrices))


def test_a_callback_may_wait_for_a_later_one_of_another_device():
    last_has_spoken = threading.Event()

    def listen(index):
        return np.bool_(index == 7 or last_has_spoken.wait(60))

    def speak(index, _heard):
        if index == 7:
            last_has_spoken.set()

    def block(index):
        heard = io_callback(listen, jax.ShapeDtypeStruct((), bool), index)
        io_callback(speak, None, index, heard)
        return lax.psum(heard.astype(int), "i")

    assert jax.pmap(block, "i")(np.arange(8)).tolist() == [8] * 8


def test_one_device_fails_in_a_callback():
    def fail_on_three(index):
        if index == 3:
            raise ValueError("three")

    run = jax.pmap(lambda index: (io_callback(fail_on_three, None, index), index)[1])
    with pytest.raises(jax.errors.JaxRuntimeError, match="three"):
        run(np.arange(8)).block_until_ready()
