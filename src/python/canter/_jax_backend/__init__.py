"""Registers the plugin with JAX.

The client says that its platform is `cpu`, so JAX and libraries do for it all that they do
for XLA's CPU client. JAX files it under the name `canter`.
"""

import os
import re
from typing import Any

import jax
from jax._src import distributed, xla_bridge

import canter
from canter._jax_backend import host, patches

NAME = "canter"


class _WatchedName(str):
    """The key of the backend in JAX's tables, which notices when a program asks for it.

    While JAX_PLATFORMS is unset, JAX makes a client of every plugin. So only such a
    look-up tells that Canter is used, and not just installed.
    """

    def __eq__(self, other: object) -> bool:
        if is_equal := str.__eq__(self, other) is True:
            patches.apply()
        return is_equal

    __hash__ = str.__hash__


def _chosen_platforms() -> list[str]:
    """Empty if JAX_PLATFORMS is unset."""
    return [x for x in (jax.config.values["jax_platforms"] or "").split(",") if x]


def _count_devices() -> int:
    """As many as `cpu` would have."""
    devices = jax.config.values["jax_num_cpu_devices"]
    if devices < 0:
        flag = r"--xla_force_host_platform_device_count=(\d+)"
        devices = int([1, *re.findall(flag, os.environ.get("XLA_FLAGS", ""))][-1])
    return max(devices, 1)


def _make_client() -> Any:
    platforms = _chosen_platforms()
    replaces_cpu = NAME in platforms and "cpu" not in platforms
    options = {
        "platform": "cpu",
        # Orbax finds the devices of a checkpoint again by their names.
        "device_prefix": "cpu" if replaces_cpu else NAME,
        "devices": _count_devices(),
        "asynchronous": jax.config.values.get("jax_cpu_enable_async_dispatch", True),
        "coordinator": distributed.global_state.coordinator_address or "",
        # JAX makes every client, also in a job where some machines lack Canter.
        "asks_peers": NAME in platforms,
    }
    host.connect()
    client = xla_bridge.make_pjrt_c_api_client(NAME, options)
    if replaces_cpu:
        xla_bridge._backends["cpu"] = client
    return client


def initialize() -> None:
    """Called by JAX when it first needs a backend."""
    name = _WatchedName(NAME)
    c_api = xla_bridge.register_plugin(name, library_path=canter.plugin_path())
    # Below zero, `cpu` stays the default. If this client fails, that hurts only those who use it.
    xla_bridge.register_backend_factory(
        name, _make_client, priority=-100, fail_quietly=True, c_api=c_api
    )
    # The targets for `cpu` go to whoever asks first, and XLA's client is made before ours.
    if NAME in (_chosen_platforms() or [NAME]):
        host.connect()
