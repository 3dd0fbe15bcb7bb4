import warnings

import pytest
import torch

from canter.torch import FallbackWarning


@pytest.fixture(autouse=True)
def fresh():
    """Each test compiles anew, and fails if an op is left to PyTorch unawares."""
    torch.compiler.reset()
    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("error", FallbackWarning)
        yield
