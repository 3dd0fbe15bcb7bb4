# Written by scripts/write_bindings.py from the op records.
# ruff: noqa
# fmt: off

from collections.abc import Mapping, Sequence
from typing import Any, SupportsIndex, Tuple

from canter._core import Function, Value
from canter._typing import DTypeLike, Integers, Literal, Matrix, Number, Operand, Operands, Region, Shape, Struct


__all__ = ["_asin_acos_kernel", "acos", "acosh", "asin", "asinh", "atan", "atanh", "bessel_i1e", "broadcast_add",
    "broadcast_and", "broadcast_atan2", "broadcast_compare", "broadcast_complex", "broadcast_divide",
    "broadcast_maximum", "broadcast_minimum", "broadcast_multiply", "broadcast_next_after", "broadcast_or",
    "broadcast_polygamma", "broadcast_power", "broadcast_remainder", "broadcast_select", "broadcast_shift_left",
    "broadcast_shift_right_arithmetic", "broadcast_shift_right_logical", "broadcast_subtract", "broadcast_xor",
    "broadcast_zeta", "conj", "constant", "constant_like", "cosh", "digamma", "erf", "erf_inv", "erfc", "is_inf",
    "is_neg_inf", "is_pos_inf", "lgamma", "mulhi", "next_after", "polygamma", "ragged_dot", "scan", "sinh", "square",
    "tan", "top_k", "zeta"]

def _asin_acos_kernel(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo._asin_acos_kernel` op.

    Args:
        operand: a tensor of complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def acos(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.acos` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def acosh(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.acosh` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def asin(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.asin` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def asinh(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.asinh` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def atan(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.atan` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def atanh(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.atanh` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def bessel_i1e(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.bessel_i1e` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_add(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_add` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_and(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_and` op.

    Args:
        lhs: a tensor of booleans or integers
        rhs: a tensor of booleans or integers
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_atan2(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_atan2` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_compare(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None,
        comparison_direction: str = ..., compare_type: str | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_compare` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        comparison_direction: one of EQ, NE, GE, GT, LE, LT
        compare_type: one of NOTYPE, FLOAT, TOTALORDER, SIGNED, UNSIGNED, WEAKORDER; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_complex(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_complex` op.

    Args:
        lhs: a tensor of floats
        rhs: a tensor of floats
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_divide(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_divide` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_maximum(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_maximum` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_minimum(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_minimum` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_multiply(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_multiply` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_next_after(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_next_after` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_or(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_or` op.

    Args:
        lhs: a tensor of booleans or integers
        rhs: a tensor of booleans or integers
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_polygamma(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_polygamma` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_power(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_power` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_remainder(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_remainder` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_select(pred: Operand, on_true: Operand, on_false: Operand, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_select` op.

    Args:
        pred: a tensor of booleans
        on_true: a tensor
        on_false: a tensor
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_shift_left(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_shift_left` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_shift_right_arithmetic(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_shift_right_arithmetic` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_shift_right_logical(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_shift_right_logical` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_subtract(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_subtract` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_xor(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_xor` op.

    Args:
        lhs: a tensor of booleans or integers
        rhs: a tensor of booleans or integers
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_zeta(lhs: Operand, rhs: Operand, broadcast_dimensions: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.broadcast_zeta` op.

    Args:
        lhs: a tensor of floats
        rhs: a tensor of floats
        broadcast_dimensions: a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def conj(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.conj` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def constant(value: Literal, dtype: DTypeLike | None = None, shape: Shape | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.constant` op.

    Args:
        value: a number, nested lists or an array
        dtype: the element type of the result; optional
        shape: the shape of the result; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def constant_like(operand: Operand, value: Number, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.constant_like` op.

    Args:
        operand: a tensor
        value: a number
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def cosh(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.cosh` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def digamma(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.digamma` op.

    Args:
        operand: a tensor of floats
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def erf(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.erf` op.

    Args:
        operand: a tensor of floats
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def erf_inv(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.erf_inv` op.

    Args:
        operand: a tensor of floats
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def erfc(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.erfc` op.

    Args:
        operand: a tensor of floats
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def is_inf(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.is_inf` op.

    Args:
        operand: a tensor of floats
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def is_neg_inf(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.is_neg_inf` op.

    Args:
        operand: a tensor of floats
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def is_pos_inf(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.is_pos_inf` op.

    Args:
        operand: a tensor of floats
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def lgamma(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.lgamma` op.

    Args:
        operand: a tensor of floats
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def mulhi(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.mulhi` op.

    Args:
        lhs: a tensor of integers
        rhs: a tensor of integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def next_after(x: Operand, y: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.next_after` op.

    Args:
        x: a tensor of floats
        y: a tensor of floats
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def polygamma(n: Operand, x: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.polygamma` op.

    Args:
        n: a tensor of floats
        x: a tensor of floats
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def ragged_dot(lhs: Operand, rhs: Operand, group_sizes: Operand, lhs_batching_dimensions: Integers | None = None,
        rhs_batching_dimensions: Integers | None = None, lhs_contracting_dimensions: Integers | None = None,
        rhs_contracting_dimensions: Integers | None = None, lhs_ragged_dimensions: Integers | None = None,
        rhs_group_dimensions: Integers | None = None, precision_config: Sequence[str] | None = None,
        dtype: DTypeLike | None = None, *, ragged_dot_dimension_numbers: Struct | None = None,
        batching_dims: Matrix | None = None, contracting_dims: Matrix | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `chlo.ragged_dot` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        group_sizes: a tensor of integers
        lhs_batching_dimensions: a list of integers; optional
        rhs_batching_dimensions: a list of integers; optional
        lhs_contracting_dimensions: a list of integers; optional
        rhs_contracting_dimensions: a list of integers; optional
        lhs_ragged_dimensions: a list of integers; optional
        rhs_group_dimensions: a list of integers; optional
        precision_config: a list, each one of DEFAULT, HIGH, HIGHEST; optional
        dtype: the element type of the result; optional
        ragged_dot_dimension_numbers: a dictionary of lhs_batching_dimensions, rhs_batching_dimensions, lhs_contracting_dimensions, rhs_contracting_dimensions, lhs_ragged_dimensions, rhs_group_dimensions; optional
        batching_dims: two lists of dimensions, of lhs and of rhs; optional
        contracting_dims: two lists of dimensions, of lhs and of rhs; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def scan(inputs: Operands | None = None, inits: Operands | None = None, dimension: SupportsIndex | None = None,
        scan_dim_size: SupportsIndex | None = None, is_reverse: bool | None = None, is_associative: bool | None = None,
        body: Region = ..., *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Any:
    """Add a `chlo.scan` op.

    Args:
        inputs: a list, each a tensor; optional
        inits: a list, each a tensor; optional
        dimension: an integer; by default 0
        scan_dim_size: an integer; optional
        is_reverse: true or false; by default false
        is_associative: true or false; optional
        body: a region
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns (outputs..., carries...).
    """

def sinh(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.sinh` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def square(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.square` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def tan(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.tan` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def top_k(operand: Operand, k: SupportsIndex, is_stable: bool | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Tuple[Value, Value]:
    """Add a `chlo.top_k` op.

    Args:
        operand: a tensor
        k: an integer
        is_stable: true or false; by default true
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns (values, indices).
    """

def zeta(x: Operand, q: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `chlo.zeta` op.

    Args:
        x: a tensor of floats
        q: a tensor of floats
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """
