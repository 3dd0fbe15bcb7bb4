"""The types and layouts of tensors, and their way to and from Canter."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
import torch
from torch.utils.dlpack import to_dlpack

NAMES = {
    torch.bool: "bool",
    torch.uint8: "ui8",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
    torch.complex64: "complex<f32>",
    torch.complex128: "complex<f64>",
}
DTYPES = {name: dtype for dtype, name in NAMES.items()}


@dataclass(frozen=True)
class Spec:
    """What PyTorch says of a tensor, with a number for each symbolic size."""

    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def order(self) -> list[int] | None:
        """The dimensions from outermost to innermost, unless there are gaps or overlaps."""
        plain = list(range(len(self.shape)))
        for order in plain, sorted(plain, key=lambda d: -self.strides[d]):
            step, is_dense = 1, True
            for d in reversed(order):
                is_dense &= self.shape[d] == 1 or self.strides[d] == step
                step *= self.shape[d]
            if is_dense or self.count == 0:
                return order
        return None

    @property
    def permutation(self) -> list[int] | None:
        """What makes the tensor row-major without a copy, if it needs and has that."""
        order = self.order
        return None if order is None or order == sorted(order) else order


def inverse(permutation: list[int]) -> list[int]:
    return sorted(range(len(permutation)), key=permutation.__getitem__)


class Lent:
    """A tensor for DLPack. `Tensor.__dlpack__` is slower, and refuses parameters."""

    __slots__ = ("tensor",)

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor

    def __dlpack__(self, **_: Any) -> Any:
        return to_dlpack(self.tensor)


class _Bytes:
    """The memory of a row-major tensor, which this keeps alive."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor
        self.__array_interface__ = {
            "data": (tensor.data_ptr(), False),
            "shape": (tensor.nbytes,),
            "typestr": "|u1",
            "version": 3,
        }


@functools.cache
def _numpy_dtype(dtype: torch.dtype) -> np.dtype:
    name = str(dtype).removeprefix("torch.")
    return np.dtype(getattr(ml_dtypes, name, name))


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """A row-major tensor's memory. After `Tensor.numpy`, it could never be resized."""
    assert tensor.is_contiguous()
    memory = np.asarray(_Bytes(tensor)) if tensor.numel() else None
    return np.ndarray(tensor.shape, _numpy_dtype(tensor.dtype), memory)
