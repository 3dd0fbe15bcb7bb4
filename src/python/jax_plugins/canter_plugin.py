"""JAX imports each module of this namespace package, and calls its `initialize`."""

from canter._jax_backend import initialize

__all__ = ["initialize"]
