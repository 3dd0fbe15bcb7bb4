"""What the plugin needs from jaxlib: the handlers of custom calls, and its parser of HLO.

The plugin asks when it compiles a program that needs them, so a failure is that program's.
"""

import atexit
import functools
import sys
from typing import Any

from jax._src.lib import _jax, xla_client

import canter

from . import interrupts

_FFI_VERSION = 1
_CALLBACKS = ("xla_ffi_python_cpu_callback", "xla_ffi_partitioned_python_cpu_callback")

_plugin = canter._core.Plugin(canter.plugin_path())
# What has been registered for `cpu`. XLA's own table would not give back all of it.
_cpu_targets: dict[str, tuple[Any, int]] = {}
_new_cpu_types: dict[str, Any] = {}
_own_targets: set[str] = set()


def _register_target(name: str, handler: Any, api_version: int) -> None:
    stages = handler if isinstance(handler, dict) else {"execute": handler}
    _plugin.register_target(name, stages, api_version)


def _register_type(name: str, registration: Any) -> None:
    _plugin.register_type(name, registration["type_id"], registration.get("type_info"))


def _take_own_target(
    name: str, handler: Any, _: str, /, api_version: int = 0, traits: Any = None
) -> None:
    _register_target(name, handler, api_version)
    _own_targets.add(name)


def _note_cpu_target(
    name: str, handler: Any, platform: str, /, api_version: int = 0, traits: Any = 0
) -> None:
    _jax.register_custom_call_target(name, handler, platform, api_version, traits)
    _cpu_targets[name] = handler, api_version


def _note_cpu_type(name: str, registration: Any) -> None:
    _jax.register_custom_type(name, registration)
    _new_cpu_types[name] = registration


class _ShutsDown:
    """An argument of an exit handler. Python drops it after all the handlers, any of which may still want results."""

    def __del__(self) -> None:
        _plugin.shut_down()


@functools.cache
def connect() -> None:
    """Receive the registrations, through jaxlib's hooks. XLA still gets those for `cpu`."""
    xla_client.register_custom_call_handler("cpu", _note_cpu_target)
    xla_client.register_custom_type_handler("cpu", _note_cpu_type)
    xla_client.register_custom_call_handler("canter", _take_own_target)
    xla_client.register_custom_type_handler("canter", _register_type)
    _plugin.attach(sys.modules[__name__])
    atexit.register(id, _ShutsDown())


def _find_cpu_target(name: str) -> tuple[Any, int] | None:
    if name.startswith("lapack_"):
        # JAX does this when it lowers such a call, which another process may have done.
        from jaxlib import lapack

        lapack._lapack.initialize()
    if name in _cpu_targets:
        return _cpu_targets[name]
    built_in = xla_client.custom_call_targets("cpu")
    if name in _CALLBACKS:
        sibling = built_in["xla_buffer_python_cpu_callback"]["execute"]
        return _plugin.handler_for_callbacks(sibling), _FFI_VERSION
    if isinstance(stages := built_in.get(name), dict):
        return stages, _FFI_VERSION
    return None


def provide_target(name: str) -> None:
    """Give the plugin the handler that `cpu` would use, unless Canter has been given one."""
    try:
        while _new_cpu_types:
            _register_type(*_new_cpu_types.popitem())
        if name not in _own_targets and (found := _find_cpu_target(name)):
            _register_target(name, *found)
    except Exception as error:
        raise RuntimeError(
            f"Canter cannot set up the custom call @{name}: {error!r}"
        ) from error


def await_end_of_round(positions: interrupts.Positions) -> None:
    """Let a Ctrl-C that is held back through as soon as that is safe."""
    interrupts.release_at_end_of_round(_plugin, sys._getframe(1), positions)


def encode_hlo(text: str) -> bytes:
    """A serialized HloModuleProto."""
    # jaxlib has moved the parser once.
    home: Any = getattr(xla_client, "hlo", _jax)
    return home.hlo_module_from_text(text).as_serialized_hlo_module_proto()
