"""Canter answers to the platform name `cpu` too, so a comparison must check who it has."""

import os
from typing import Any

import jax


def is_canter(device: Any) -> bool:
    return bool(device.device_kind == "Canter")


def xla_device() -> Any:
    """The first device of XLA's CPU backend in this process."""
    device = jax.local_devices(backend="cpu")[0]
    assert not is_canter(device), "JAX_PLATFORMS has put Canter in the place of XLA"
    return device


def check_default_backend() -> None:
    """Fail unless it is Canter exactly if JAX_PLATFORMS begins with it."""
    wanted = os.environ.get("JAX_PLATFORMS", "")
    assert is_canter(jax.local_devices()[0]) == wanted.startswith("canter"), wanted
