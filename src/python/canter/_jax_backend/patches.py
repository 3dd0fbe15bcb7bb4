"""The changes to JAX for which it has no hook. They are made when Canter is first asked for.

JAX works without each of them, so one that does not fit a release is left out. What it was
for is then slower, or fails with JAX's own error.
"""

import ctypes
import dataclasses
import functools
import logging
import os
from typing import Any

import jax
import numpy as np

_log = logging.getLogger("canter")


def _is_canter(client: Any) -> bool:
    return "canter" in getattr(client, "platform_version", "")


@functools.cache
def _xla() -> Any:
    """A client of XLA's that JAX does not know of."""
    from jax._src.lib import xla_client

    return xla_client.make_cpu_client()


def skip_unused_cache_keys() -> None:
    """JAX makes a key even if there is no cache, which takes longer than most compilations."""
    from jax._src import compilation_cache

    original = compilation_cache.is_cache_used

    def is_cache_used(backend: Any, *args: Any, **kwargs: Any) -> bool:
        is_used = original(backend, *args, **kwargs)
        if not _is_canter(backend):
            return is_used
        has_folder = jax.config.values.get("jax_compilation_cache_dir", True)
        has_cache = getattr(compilation_cache, "_cache", True) is not None
        return is_used and bool(has_folder or has_cache)

    compilation_cache.is_cache_used = is_cache_used


def estimate_lowered_costs() -> None:
    """jaxlib estimates a program that is not compiled yet only with a client of its own."""
    from jax._src.interpreters import pxla
    from jax._src.lib import _jax

    original, estimate = (
        pxla.MeshComputation.cost_analysis,
        _jax.hlo_module_cost_analysis,
    )

    def cost_analysis(self: Any) -> dict[str, float]:
        try:
            return original(self)
        except NotImplementedError:
            if not _is_canter(self.compile_args["backend"]):
                raise
        return estimate(_xla(), self.hlo().as_hlo_module())

    pxla.MeshComputation.cost_analysis = cost_analysis  # type: ignore[method-assign]


def copy_from_dlpack() -> None:
    """Where it must copy, jaxlib asks a plugin in a way that its own side of the C API refuses."""
    from jax._src.lib import _jax

    original = _jax.dlpack_managed_tensor_to_buffer

    def to_buffer(capsule: Any, device: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return original(capsule, device, *args, **kwargs)
        except jax.errors.JaxRuntimeError:
            if not _is_canter(device.client):
                raise
        copy = original(capsule, _xla().local_devices()[0], *args, **kwargs)
        with jax.ensure_compile_time_eval():
            return jax.device_put(np.asarray(copy), device)

    _jax.dlpack_managed_tensor_to_buffer = to_buffer


def call_exports_for_canter() -> None:
    """Stored files of `jax.export` may name the platform `canter`. They hold portable code."""
    original = jax.export.Exported.call

    @functools.wraps(original)
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        if "canter" in self.platforms and "cpu" not in self.platforms:
            names = tuple("cpu" if x == "canter" else x for x in self.platforms)
            self = dataclasses.replace(self, platforms=names)
        return original(self, *args, **kwargs)

    jax.export.Exported.call = call  # type: ignore[method-assign]


def guard_forks() -> None:
    """jaxlib compiles on threads of its own, and a forked child would wait for them for ever."""
    from jax._src import compiler, xla_bridge
    from jax._src.interpreters import mlir

    original = compiler.compile_or_get_cached

    def forbid_compiling() -> None:
        inherited = xla_bridge._backends.get("canter")
        # Lowering comes first, and verifies on a pool. Freeing that would wait too.
        if (pool := getattr(mlir, "global_thread_pool", None)) is not None:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(pool))
            vars(mlir).update(global_thread_pool=type(pool)())

        def checked(backend: Any, *args: Any, **kwargs: Any) -> Any:
            if backend is inherited:
                raise RuntimeError(
                    "JAX cannot compile in a process that was forked after it had started."
                    " Call the function once before the fork, or start the process with"
                    " multiprocessing's 'spawn' or 'forkserver'."
                )
            return original(backend, *args, **kwargs)

        compiler.compile_or_get_cached = checked

    os.register_at_fork(after_in_child=forbid_compiling)


PATCHES = (
    skip_unused_cache_keys,
    estimate_lowered_costs,
    copy_from_dlpack,
    call_exports_for_canter,
    guard_forks,
)


@functools.cache
def apply() -> None:
    for patch in PATCHES:
        try:
            patch()
        except (AttributeError, ImportError):
            _log.info("%s does not fit this JAX", patch.__name__, exc_info=True)
