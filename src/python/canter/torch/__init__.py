"""Canter as a backend of `torch.compile`, and a way from a model to StableHLO.

    fast = torch.compile(model, backend="canter")
    module = canter.torch.export(model, (x,))

PyTorch finds the backend through an entry point. docs/pytorch.md is the manual.
"""

from canter.torch._backend import backend
from canter.torch._export import export
from canter.torch._plan import FallbackWarning

__all__ = ["FallbackWarning", "backend", "export"]
