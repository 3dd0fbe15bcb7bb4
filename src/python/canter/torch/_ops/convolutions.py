"""Convolutions, transposed convolutions, and their gradients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from canter import hlo
from canter.hlo import Value
from canter.torch._call import Call, fold, lowers, reshape, spread, widen


def per_axis(given: int | Sequence[int], count: int) -> list[int]:
    """One number may stand for all."""
    numbers = [given] if isinstance(given, int) else list(given)
    return numbers * count if len(numbers) == 1 else numbers


def _convolve(
    x: Value, kernel: Value, *, swapped: bool = False, **window: Any
) -> Value:
    """In PyTorch's layouts, or with the first two dimensions of all three swapped."""
    first, second = (1, 0) if swapped else (0, 1)
    spatial = list(range(2, x.ndim))
    return hlo.convolution(
        x,
        kernel,
        input_batch_dimension=first,
        input_feature_dimension=second,
        input_spatial_dimensions=spatial,
        kernel_output_feature_dimension=first,
        kernel_input_feature_dimension=second,
        kernel_spatial_dimensions=spatial,
        output_batch_dimension=first,
        output_feature_dimension=second,
        output_spatial_dimensions=spatial,
        **window,
    )


@dataclass
class _Window:
    """Relates an image, a kernel and a result. Any two of them give the third's gradient."""

    strides: list[int]
    padding: list[int]
    dilations: list[int]
    groups: int

    def _pads(self, image: Any, kernel: Any, result: Any) -> list[list[int]]:
        """What makes the windows cover the image exactly."""
        axes = image[2:], kernel[2:], result[2:], self.strides, self.padding
        return [
            [low, (count - 1) * stride + (taps - 1) * dilation + 1 - size - low]
            for size, taps, count, stride, low, dilation in zip(
                *axes, self.dilations, strict=True
            )
        ]

    def result(self, image: Value, kernel: Value, shape: Sequence[int]) -> Value:
        pads = self._pads(image.shape, kernel.shape, shape)
        # The end of the image need not be cut off, if no further window fits there.
        for pad, stride in zip(pads, self.strides, strict=True):
            if 0 < pad[0] - pad[1] < stride:
                pad[1] = pad[0]
        return _convolve(
            image,
            kernel,
            window_strides=self.strides,
            padding=pads,
            rhs_dilation=self.dilations,
            feature_group_count=self.groups,
        )

    def image(self, result: Value, kernel: Value, shape: Sequence[int]) -> Value:
        outputs, inputs, *taps = kernel.shape
        pads = self._pads(shape, kernel.shape, result.shape)
        reaches = [(n - 1) * d for n, d in zip(taps, self.dilations, strict=True)]
        kernel = reshape(kernel, [self.groups, outputs // self.groups, inputs, *taps])
        kernel = hlo.transpose(kernel, [0, 2, 1, *range(3, kernel.ndim)])
        kernel = reshape(kernel, [self.groups * inputs, outputs // self.groups, *taps])
        return _convolve(
            result,
            hlo.reverse(kernel, list(range(2, kernel.ndim))),
            padding=[[r - a, r - b] for r, (a, b) in zip(reaches, pads, strict=True)],
            lhs_dilation=self.strides,
            rhs_dilation=self.dilations,
            feature_group_count=self.groups,
        )

    def kernel(self, image: Value, result: Value, shape: Sequence[int]) -> Value:
        return _convolve(
            image,
            result,
            swapped=True,
            window_strides=self.dilations,
            padding=self._pads(image.shape, shape, result.shape),
            rhs_dilation=self.strides,
            batch_group_count=self.groups,
        )


def _window(x: Value, *settings: Any) -> tuple[_Window, bool]:
    *steps, is_transposed, _, groups = settings
    strides, padding, dilations = (per_axis(given, x.ndim - 2) for given in steps)
    return _Window(strides, padding, dilations, groups), is_transposed


@lowers("convolution")
def convolution(c: Call, x: Value, kernel: Value, bias: Any, *settings: Any) -> Value:
    window, is_transposed = _window(x, *settings)
    apply = window.image if is_transposed else window.result
    y = apply(widen(x), widen(kernel), c.shape)
    return y if bias is None else y + spread(widen(bias), [1], y.shape)


@lowers("convolution_backward")
def convolution_backward(c: Call, *args: Any) -> list[Value | None]:
    grad, x, kernel = map(widen, args[:3])
    window, is_transposed = _window(x, *args[4:-1])
    back = window.result if is_transposed else window.image
    image, result = (grad, x) if is_transposed else (x, grad)
    return [
        back(grad, kernel, x.shape) if 0 in c.used else None,
        window.kernel(image, result, kernel.shape) if 1 in c.used else None,
        fold(grad, [0, *range(2, grad.ndim)]) if 2 in c.used else None,
    ]
