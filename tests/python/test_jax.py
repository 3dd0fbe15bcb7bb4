"""JAX on the installed plugin. NumPy or JAX's own `cpu` gives the expected values."""

import gc
import gzip
import inspect
import itertools
import json
import os
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.errors import JaxRuntimeError
from jax.experimental import checkify, io_callback, serialize_executable
from jax.experimental.buffer_callback import buffer_callback
from jax.experimental.layout import Format, Layout

from jax_support import assert_like_cpu, run_script
from peer import is_canter

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
MATRICES = np.random.default_rng(0).normal(size=(2, 5, 5)).astype(np.float32)


pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.parametrize(
    "dtype",
    [
        "bool",
        "int2",
        "int4",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint2",
        "uint4",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "float4_e2m1fn",
        "float8_e3m4",
        "float8_e4m3",
        "float8_e4m3fn",
        "float8_e4m3fnuz",
        "float8_e4m3b11fnuz",
        "float8_e5m2",
        "float8_e5m2fnuz",
        "float8_e8m0fnu",
        "bfloat16",
        "float16",
        "float32",
        "float64",
        "complex64",
        "complex128",
    ],
)
def test_each_type_goes_in_and_out(dtype):
    x = np.array([[1, -2, 0], [4, 3, -1]]).astype(dtype)
    with jax.enable_x64():
        y = np.asarray(jax.jit(jnp.transpose)(x))
    assert y.dtype == x.dtype
    np.testing.assert_array_equal(y.astype(complex), x.T.astype(complex))


@pytest.mark.parametrize(
    "x",
    [
        X.T,
        X[::-1, :, ::-2],
        X[:, 1:],
        X[:, :0],
        X[1, 2, 3],
        np.broadcast_to(X[0, 0], (3, 4)),
    ],
)
def test_strided_input(x):
    np.testing.assert_array_equal(jax.device_put(x), x, strict=True)


def test_transfers_make_no_copy(device):
    memory = np.arange(1040, dtype=np.float32)
    start = -memory.ctypes.data % 64 // 4
    aligned, unaligned = memory[start:], memory[start + 1 :]
    assert (
        jax.device_put(aligned, device).unsafe_buffer_pointer() == aligned.ctypes.data
    )
    assert not np.shares_memory(np.asarray(jax.device_put(unaligned, device)), memory)
    y = jnp.asarray(aligned) + 1
    assert np.asarray(y).ctypes.data == y.unsafe_buffer_pointer()
    assert np.from_dlpack(y).ctypes.data == y.unsafe_buffer_pointer()
    np.testing.assert_array_equal(jnp.from_dlpack(y), aligned + 1)


def test_from_dlpack_copies_where_cpu_does():
    script = """
import jax, jax.numpy as jnp, numpy as np
memory = np.zeros(40, np.float32)
start = -memory.ctypes.data % 64 // 4
memory[start:][:7] = range(7)
aligned, unaligned = (memory[start + i :][:6].reshape(2, 3) for i in (0, 1))
for x in aligned, unaligned:
    for copy in None, True, False:
        try:
            y = jnp.from_dlpack(x, copy=copy)
            print((y + 0).tolist(), y.unsafe_buffer_pointer() == x.ctypes.data, y.devices() == {jax.devices()[0]})
        except ValueError as error:
            print("requires a copy" in str(error))
print(jnp.from_dlpack(aligned.T), jax.jit(lambda: jnp.from_dlpack(unaligned) + 1)())"""
    got, want = (run_script(script, JAX_PLATFORMS=x) for x in ("canter", "cpu"))
    assert got == want


def test_control_dependencies_change_no_result():
    def function(x):
        a, b = x + 1, x * 2
        jax.ffi.ffi_call("control_dep", (), has_side_effect=True)(a, b)
        return a - b

    np.testing.assert_array_equal(jax.jit(function)(X), 1 - X)


@pytest.mark.parametrize("kind", ["device", "pinned_host", "unpinned_host"])
def test_memory_kinds(device, kind):
    place = jax.sharding.SingleDeviceSharding(device, memory_kind=kind)
    for y in (
        jax.device_put(-jnp.asarray(X), place),
        jax.jit(jnp.negative, out_shardings=place)(X),
    ):
        assert y.sharding.memory_kind == kind
        np.testing.assert_array_equal(y, -X)


def test_errors_name_the_op_and_the_line():
    call = jax.ffi.ffi_call("nowhere", jax.ShapeDtypeStruct((), np.float32))
    function, line = lambda x: call(x), inspect.currentframe().f_lineno
    message = rf"(?s)UNIMPLEMENTED.*@nowhere.*custom_call.*test_jax.py:{line}\b"
    with pytest.raises(JaxRuntimeError, match=message):
        jax.jit(function)(X)


def test_out_of_memory():
    with pytest.raises(JaxRuntimeError, match="RESOURCE_EXHAUSTED"):
        jnp.ones((2**30, 2**20))


def test_compiler_options():
    options = {"canter_exact": True, "xla_cpu_enable_fast_math": False}
    np.testing.assert_array_equal(
        jax.jit(lambda x: x + 1, compiler_options=options)(X), X + 1
    )
    for wrong in {"canter_exact": "yes"}, {"canter_exat": True}:
        with pytest.raises(JaxRuntimeError, match="compile option"):
            jax.jit(jnp.negative, compiler_options=wrong)(X)


def test_memory_analysis_and_serialization(device):
    x = np.ones((256, 256), np.float32)
    compiled = jax.jit(lambda x: ((x @ x).T @ (x @ x))[0]).lower(x).compile()
    memory = compiled.memory_analysis()
    assert (memory.argument_size_in_bytes, memory.output_size_in_bytes) == (
        x.nbytes,
        1024,
    )
    assert memory.temp_size_in_bytes > 0
    parts = serialize_executable.serialize(compiled)
    loaded = serialize_executable.deserialize_and_load(
        *parts, backend="canter", execution_devices=[device]
    )
    np.testing.assert_array_equal(loaded(x), np.full(256, 256.0**3))


def test_text_costs_and_layouts():
    def f(x, w):
        return jnp.exp(x @ w)

    args = np.ones((40, 50), np.float32), np.ones((50, 60), np.float32)
    lowered = jax.jit(f).lower(*args)
    assert lowered.cost_analysis()["flops"] == 2 * 40 * 50 * 60
    compiled = lowered.compile()
    assert re.search(r"(?s)HloModule jit_f.*f32\[40,60\].* dot\(", compiled.as_text())
    assert " fusion(" in compiled.as_text()
    costs = compiled.cost_analysis()
    assert (costs["flops"], costs["transcendentals"]) == (2 * 40 * 50 * 60, 40 * 60)
    assert costs["bytes accessed"] >= 4 * (40 * 50 + 50 * 60 + 40 * 60)
    assert compiled.memory_analysis().generated_code_size_in_bytes > 0
    assert compiled.output_formats.layout.major_to_minor == (0, 1)
    assert compiled.input_formats[0][1].layout.major_to_minor == (0, 1)


CACHED = """
import jax, numpy as np
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
hits = []
jax.monitoring.register_event_listener(lambda name: hits.append(name.endswith("cache_hits")))
print(jax.jit(lambda x: x @ x + 1)(np.arange(3.0)), sum(hits))
"""


def test_persistent_cache_serves_another_instruction_set(tmp_path):
    env = {"JAX_PLATFORMS": "canter", "JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    assert run_script(CACHED, **env) == ("6.0 0\n", "")
    assert run_script(CACHED, **env, CANTER_ISA="portable") == ("6.0 1\n", "")


def test_lapack_in_a_process_that_lowered_nothing(tmp_path):
    compiled = jax.jit(jnp.linalg.eigvalsh).lower(np.eye(2)).compile()
    (tmp_path / "saved").write_bytes(
        pickle.dumps(serialize_executable.serialize(compiled))
    )
    script = f"""
import pickle, numpy as np
from jax.experimental.serialize_executable import deserialize_and_load
parts = pickle.load(open({str(tmp_path / "saved")!r}, "rb"))
print(deserialize_and_load(*parts)(np.diag([3.0, 2.0])))
"""
    assert run_script(script, JAX_PLATFORMS="canter") == ("[2. 3.]\n", "")


def test_takes_the_branch_for_cpu():
    def pick(**branches):
        return jax.jit(lambda x: lax.platform_dependent(x, **branches))(2.0)

    assert pick(tpu=jnp.sin, cpu=jnp.negative, default=jnp.cos) == -2
    assert pick(tpu=jnp.sin, default=jnp.square) == 4


@pytest.mark.parametrize("platforms", [["cpu"], ["tpu", "cpu"], ["canter"]])
def test_calls_an_export(platforms):
    x = np.diag([3, 2]).astype(np.float32)
    function = jax.jit(
        lambda x: lax.platform_dependent(
            x, tpu=jnp.diag, cpu=jnp.linalg.eigvalsh, default=lambda x: x.sum(0).sort()
        )
    )
    result = jax.export.export(function, platforms=platforms)(x).call(x)
    assert result.tolist() == [2, 3] and is_canter(result.device)


def test_many_threads(device):
    product = jax.jit(lambda x: x @ x)

    def work(n):
        x = jax.device_put(np.full((128, 128), n, np.float32), device)
        return {float(product(x)[n, 1]) for _ in range(20)}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(16))) == [{128.0 * n * n} for n in range(16)]


def test_compiling_again_and_again_takes_no_more_memory(device):
    text, x = jax.jit(lambda x: jnp.tanh(x).sum(0)).lower(X).as_text(), jnp.asarray(X)

    def resident_after(rounds):
        for _ in range(rounds):
            device.client.compile_and_load(text, [device]).execute([x])
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf(
            "SC_PAGESIZE"
        )

    # The first burst of this length raises the heap once, by about 1 MiB.
    before = resident_after(1000)
    assert resident_after(1000) - before < 2**20


@pytest.mark.parametrize("dtype", [np.int32, np.int8])
def test_scatter_drops_a_window_that_does_not_fit(dtype):
    dims = lax.ScatterDimensionNumbers((1, 2), (), (1, 0))
    starts = np.array([[-1, 0], [0, 0], [4, 1], [3, 3], [1, 4], [9, 9]], dtype)
    updates = np.arange(36, dtype=np.float32).reshape(6, 2, 3)
    assert_like_cpu(
        lambda i, u: lax.scatter_add(jnp.zeros((5, 6)), i, u, dims, mode="drop"),
        starts,
        updates,
    )


@pytest.mark.parametrize(
    "function",
    [
        jnp.linalg.qr,
        jnp.linalg.svd,
        jnp.linalg.eigh,
        jnp.linalg.eig,
        jnp.linalg.inv,
        jnp.linalg.slogdet,
        jax.scipy.linalg.schur,
        jax.scipy.linalg.hessenberg,
        lambda x: jnp.linalg.lstsq(x[0, :, :3], x[1]),
        lambda x: jax.scipy.linalg.qr(x[:, :3], pivoting=True),
        lambda x: lax.approx_max_k(x, 2),
    ],
)
def test_custom_calls_of_jax(function):
    assert_like_cpu(function, MATRICES, tolerance=1e-4)


def test_pure_callback_may_call_jax(device):
    def host(x, empty):
        return np.asarray(jax.device_put(x, device) * 2), empty

    f = jax.jit(lambda *args: jax.pure_callback(host, args, *args)[0] + 1)
    for _ in range(2):
        np.testing.assert_array_equal(f(X, X[:0]), 2 * X + 1)
        gc.collect()


def test_effects_keep_their_order(capsys):
    seen = []

    def step(i, total):
        io_callback(seen.append, None, total, ordered=True)
        jax.debug.print("step {}", i, ordered=True)
        return total + i

    f = jax.jit(lambda x: lax.fori_loop(0, 3, step, x))
    assert (f(10), f(20)) == (13, 23)
    jax.effects_barrier()
    assert seen == [10, 10, 11, 20, 20, 21]
    assert capsys.readouterr().out == "step 0\nstep 1\nstep 2\n" * 2


@pytest.mark.parametrize(
    ("host", "message"),
    [
        (lambda x: 1 // 0, "ZeroDivisionError"),
        (lambda x: x[0], "output shape"),
        (lambda x: x > 0, "output dtype"),
    ],
)
def test_callback_failure_is_an_exception(host, message):
    with pytest.raises(JaxRuntimeError, match=message):
        jax.jit(lambda x: jax.pure_callback(host, x, x))(X)


def test_checkify():
    def f(x):
        checkify.check(x > 0, "{x} is not positive", x=x)

    error, _ = jax.jit(checkify.checkify(f))(-1)
    assert "-1 is not positive" in error.get()


@pytest.mark.skipif(
    "prevent_mlir_dce" not in inspect.signature(lax.dce_sink).parameters,
    reason="this JAX never writes the sink into a program",
)
def test_a_dce_sink_keeps_its_operand():
    def keep(x):
        lax.dce_sink(jnp.sin(x), prevent_mlir_dce=True)
        return x

    compiled = jax.jit(keep).lower(X).compile()
    np.testing.assert_array_equal(compiled(X), X)
    assert "sine" in compiled.as_text()


def test_buffer_callback():
    def negate(context, out, x):
        np.negative(np.asarray(x), out=np.asarray(out))

    assert_like_cpu(lambda x: buffer_callback(negate, x)(x + 1), X)


def test_a_buffer_callback_has_no_stream():
    def ask(context, out, x):
        with pytest.raises(JaxRuntimeError):
            _ = context.stream
        np.asarray(out)[...] = 1

    assert buffer_callback(ask, X)(X).sum() == X.size


@pytest.mark.parametrize(
    "dtype", [jnp.int4, jnp.uint2, jnp.float4_e2m1fn, jnp.bfloat16]
)
def test_a_callback_takes_and_gives_any_type_in_any_order(dtype):
    x = np.array([[1, 2, 3], [0, 3, 1], [2, 2, 0]]).astype(dtype)
    y = jax.jit(lambda x: jax.pure_callback(lambda x: np.asarray(x).T, x, x))(x)
    np.testing.assert_array_equal(np.asarray(y).astype(float), x.T.astype(float))


def test_fingerprints_and_hlo_modules():
    def executable(function):
        return jax.jit(function).lower(X).compile().runtime_executable()

    first = executable(lambda x: jnp.sin(x) + 1)
    second = executable(lambda x: jnp.sin(x) + 1)
    assert first.fingerprint == second.fingerprint
    assert first.fingerprint != executable(lambda x: jnp.sin(x) + 2).fingerprint
    (module,) = first.hlo_modules()
    assert " sine(" in module.to_string()


def test_a_layout_that_is_asked_for(device):
    columns = Format(Layout((2, 0, 1)), jax.sharding.SingleDeviceSharding(device))
    y = jax.jit(jnp.negative, out_shardings=columns)(X)
    assert y.format.layout.major_to_minor == (2, 0, 1)
    np.testing.assert_array_equal(y, -X)
    np.testing.assert_array_equal(np.from_dlpack(y), -X)
    np.testing.assert_array_equal(jnp.sum(y, 0), -X.sum(0))


def test_kernels_are_in_a_profile(tmp_path):
    def step(x):
        return jnp.sort(x @ x)

    x = jnp.ones((200, 200))
    with jax.profiler.trace(tmp_path, create_perfetto_trace=True):
        jax.jit(step)(x).block_until_ready()
    (path,) = tmp_path.rglob("perfetto_trace.json.gz")
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    ours = [x for x in events if x.get("args", {}).get("hlo_module") == "jit_step"]
    assert {"dot", "sort"} <= {x["name"].split(".")[0] for x in ours}
    (call,) = (x for x in events if x.get("name") == "jit_step")
    assert all(call["ts"] <= x["ts"] <= call["ts"] + call["dur"] for x in ours)
    assert 0 <= call["ts"] < 600e6


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_cholesky_and_triangular_solves_use_canters_kernels(dtype):
    x = (MATRICES + 1j * MATRICES[::-1] if dtype == np.complex64 else MATRICES) / 4
    definite = x @ x.conj().swapaxes(1, 2) + np.eye(5, dtype=dtype)

    def function(a, x):
        factor = jnp.linalg.cholesky(a)
        flags = "left_side", "lower", "transpose_a", "conjugate_a", "unit_diagonal"
        solves = [
            lax.linalg.triangular_solve(a, x, **dict(zip(flags, values, strict=True)))
            for values in itertools.product([False, True], repeat=len(flags))
        ]
        return factor, jnp.linalg.cholesky(a.at[1, 2, 2].set(-1)), solves

    assert_like_cpu(function, definite, x, tolerance=1e-5)
    assert "custom-call" not in jax.jit(function).lower(definite, x).compile().as_text()
