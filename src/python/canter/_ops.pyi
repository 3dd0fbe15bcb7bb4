# Written by scripts/write_bindings.py from the op records.
# ruff: noqa
# fmt: off

from collections.abc import Mapping, Sequence
from typing import Any, SupportsIndex, Tuple

from canter._core import Function, Value
from canter._typing import DTypeLike, Integers, Literal, Matrix, Number, Operand, Operands, Region, Shape, Struct

from canter.chlo import _asin_acos_kernel
from canter.chlo import acos
from canter.chlo import acosh
from canter.chlo import asin
from canter.chlo import asinh
from canter.chlo import atan
from canter.chlo import atanh
from canter.chlo import bessel_i1e
from canter.chlo import broadcast_add
from canter.chlo import broadcast_and
from canter.chlo import broadcast_atan2
from canter.chlo import broadcast_compare
from canter.chlo import broadcast_complex
from canter.chlo import broadcast_divide
from canter.chlo import broadcast_maximum
from canter.chlo import broadcast_minimum
from canter.chlo import broadcast_multiply
from canter.chlo import broadcast_next_after
from canter.chlo import broadcast_or
from canter.chlo import broadcast_polygamma
from canter.chlo import broadcast_power
from canter.chlo import broadcast_remainder
from canter.chlo import broadcast_select
from canter.chlo import broadcast_shift_left
from canter.chlo import broadcast_shift_right_arithmetic
from canter.chlo import broadcast_shift_right_logical
from canter.chlo import broadcast_subtract
from canter.chlo import broadcast_xor
from canter.chlo import broadcast_zeta
from canter.chlo import conj
from canter.chlo import constant_like
from canter.chlo import cosh
from canter.chlo import digamma
from canter.chlo import erf
from canter.chlo import erf_inv
from canter.chlo import erfc
from canter.chlo import is_inf
from canter.chlo import is_neg_inf
from canter.chlo import is_pos_inf
from canter.chlo import lgamma
from canter.chlo import mulhi
from canter.chlo import next_after
from canter.chlo import polygamma
from canter.chlo import ragged_dot
from canter.chlo import scan
from canter.chlo import sinh
from canter.chlo import square
from canter.chlo import top_k
from canter.chlo import zeta

__all__ = ["_asin_acos_kernel", "abs", "acos", "acosh", "add", "after_all", "all_gather", "all_reduce", "all_to_all",
    "and_", "asin", "asinh", "async_done", "async_start", "atan", "atan2", "atanh", "batch_norm_grad",
    "batch_norm_inference", "batch_norm_training", "bessel_i1e", "bitcast_convert", "broadcast", "broadcast_add",
    "broadcast_and", "broadcast_atan2", "broadcast_compare", "broadcast_complex", "broadcast_divide",
    "broadcast_in_dim", "broadcast_maximum", "broadcast_minimum", "broadcast_multiply", "broadcast_next_after",
    "broadcast_or", "broadcast_polygamma", "broadcast_power", "broadcast_remainder", "broadcast_select",
    "broadcast_shift_left", "broadcast_shift_right_arithmetic", "broadcast_shift_right_logical", "broadcast_subtract",
    "broadcast_xor", "broadcast_zeta", "call", "case", "cbrt", "ceil", "cholesky", "clamp", "collective_broadcast",
    "collective_permute", "collective_reduce", "compare", "complex", "composite", "concatenate", "conj",
    "constant_like", "convert", "convolution", "cosh", "cosine", "count_leading_zeros", "create_token",
    "cross_replica_sum", "custom_call", "digamma", "divide", "dot", "dot_general", "dynamic_broadcast_in_dim",
    "dynamic_conv", "dynamic_gather", "dynamic_iota", "dynamic_pad", "dynamic_reshape", "dynamic_slice",
    "dynamic_update_slice", "einsum", "erf", "erf_inv", "erfc", "exp2", "exponential", "exponential_minus_one", "fft",
    "floor", "fma", "gather", "get_dimension_size", "get_tuple_element", "if_", "imag", "infeed", "iota", "is_finite",
    "is_inf", "is_neg_inf", "is_pos_inf", "lgamma", "log", "log2", "log_plus_one", "logistic", "map", "maximum",
    "minimum", "mulhi", "multiply", "negate", "next_after", "not_", "optimization_barrier", "or_", "outfeed", "pad",
    "partition_id", "polygamma", "popcnt", "power", "ragged_dot", "real", "real_dynamic_slice", "recv", "reduce",
    "reduce_precision", "reduce_scatter", "reduce_window", "remainder", "replica_id", "reshape", "reverse", "rng",
    "rng_bit_generator", "round_nearest_afz", "round_nearest_even", "rsqrt", "scan", "scatter", "select",
    "select_and_scatter", "send", "set_dimension_size", "shift_left", "shift_right_arithmetic", "shift_right_logical",
    "sign", "sine", "sinh", "slice", "sort", "sqrt", "square", "subtract", "tan", "tanh", "top_k", "torch_index_select",
    "transpose", "triangular_solve", "tuple", "unary_einsum", "uniform_dequantize", "uniform_quantize", "while_", "xor",
    "zeta"]

def abs(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.abs` op.

    Args:
        operand: a tensor of signed integers, floats, complex numbers or per-tensor quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def add(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.add` op.

    Args:
        lhs: a tensor
        rhs: a tensor
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def after_all(inputs: Operands | None = None, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.after_all` op.

    Args:
        inputs: a list, each a token; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def all_gather(operands: Operands | None = None, all_gather_dim: SupportsIndex = ...,
        replica_groups: Matrix | None = None, channel_id: SupportsIndex | None = None,
        use_global_device_ids: bool | None = None, *, channel_handle: Struct | None = None,
        channel_type: SupportsIndex | None = None, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Any:
    """Add a `stablehlo.all_gather` op.

    Args:
        operands: a list, each a tensor (not quantized per axis); optional
        all_gather_dim: an integer
        replica_groups: a list of lists of integers; by default one group of all
        channel_id: an integer; optional
        use_global_device_ids: true or false; by default false
        channel_handle: a dictionary of handle, type; optional
        channel_type: an integer; by default the one that the transfer needs
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def all_reduce(operands: Operands | None = None, replica_groups: Matrix | None = None,
        channel_id: SupportsIndex | None = None, use_global_device_ids: bool | None = None, computation: Region = ...,
        *, channel_handle: Struct | None = None, channel_type: SupportsIndex | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Any:
    """Add a `stablehlo.all_reduce` op.

    Args:
        operands: a list, each a tensor (not quantized per axis); optional
        replica_groups: a list of lists of integers; by default one group of all
        channel_id: an integer; optional
        use_global_device_ids: true or false; by default false
        computation: a region
        channel_handle: a dictionary of handle, type; optional
        channel_type: an integer; by default the one that the transfer needs
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def all_to_all(operands: Operands | None = None, split_dimension: SupportsIndex = ...,
        concat_dimension: SupportsIndex = ..., split_count: SupportsIndex = ..., replica_groups: Matrix | None = None,
        channel_id: SupportsIndex | None = None, *, channel_handle: Struct | None = None,
        channel_type: SupportsIndex | None = None, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Any:
    """Add a `stablehlo.all_to_all` op.

    Args:
        operands: a list, each a tensor (not quantized per axis); optional
        split_dimension: an integer
        concat_dimension: an integer
        split_count: an integer
        replica_groups: a list of lists of integers; by default one group of all
        channel_id: an integer; optional
        channel_handle: a dictionary of handle, type; optional
        channel_type: an integer; by default the one that the transfer needs
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def and_(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.and` op.

    Args:
        lhs: a tensor of booleans or integers
        rhs: a tensor of booleans or integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def async_done(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.async_done` op.

    Args:
        operand: a future
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def async_start(operands: Operands | None = None, body: Region = ..., *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.async_start` op.

    Args:
        operands: a list, each a tensor (not quantized per axis); optional
        body: a region
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def atan2(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.atan2` op.

    Args:
        lhs: a tensor of floats, complex numbers or per-tensor quantized values
        rhs: a tensor of floats, complex numbers or per-tensor quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def batch_norm_grad(operand: Operand, scale: Operand, mean: Operand, variance: Operand, grad_output: Operand,
        epsilon: float | None = None, feature_index: SupportsIndex = ..., *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Tuple[Value, Value, Value]:
    """Add a `stablehlo.batch_norm_grad` op.

    Args:
        operand: a tensor of floats or per-tensor quantized values
        scale: a rank-1 tensor of floats or per-tensor quantized values
        mean: a rank-1 tensor of floats or per-tensor quantized values
        variance: a rank-1 tensor of floats or per-tensor quantized values
        grad_output: a tensor of floats or per-tensor quantized values
        epsilon: a number; by default 1e-5
        feature_index: an integer
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns (grad_operand, grad_scale, grad_offset).
    """

def batch_norm_inference(operand: Operand, scale: Operand, offset: Operand, mean: Operand, variance: Operand,
        epsilon: float | None = None, feature_index: SupportsIndex = ..., *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.batch_norm_inference` op.

    Args:
        operand: a tensor of floats or per-tensor quantized values
        scale: a rank-1 tensor of floats or per-tensor quantized values
        offset: a rank-1 tensor of floats or per-tensor quantized values
        mean: a rank-1 tensor of floats or per-tensor quantized values
        variance: a rank-1 tensor of floats or per-tensor quantized values
        epsilon: a number; by default 1e-5
        feature_index: an integer
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def batch_norm_training(operand: Operand, scale: Operand, offset: Operand, epsilon: float | None = None,
        feature_index: SupportsIndex = ..., *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Tuple[Value, Value, Value]:
    """Add a `stablehlo.batch_norm_training` op.

    Args:
        operand: a tensor of floats or per-tensor quantized values
        scale: a rank-1 tensor of floats or per-tensor quantized values
        offset: a rank-1 tensor of floats or per-tensor quantized values
        epsilon: a number; by default 1e-5
        feature_index: an integer
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns (output, batch_mean, batch_var).
    """

def bitcast_convert(operand: Operand, dtype: DTypeLike, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.bitcast_convert` op.

    Args:
        operand: a tensor
        dtype: the element type of the result
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast(operand: Operand, broadcast_sizes: Integers, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.broadcast` op.

    Args:
        operand: a tensor (not quantized per axis)
        broadcast_sizes: a list of integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def broadcast_in_dim(operand: Operand, broadcast_dimensions: Integers | None = None, shape: Shape = ..., *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.broadcast_in_dim` op.

    Args:
        operand: a tensor
        broadcast_dimensions: a list of integers; by default the last dimensions
        shape: the shape of the result
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def call(callee: Function | str, operands: Operands | None = None, *,
        arg_attrs: Sequence[Mapping[str, Any]] | None = None, res_attrs: Sequence[Mapping[str, Any]] | None = None,
        no_inline: bool | None = None, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Any:
    """Add a `func.call` op.

    Args:
        callee: a function, or its name
        operands: a list, each any value; optional
        arg_attrs: a list, each a dictionary; optional
        res_attrs: a list, each a dictionary; optional
        no_inline: true or false; by default false
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def case(index: Operand, branches: Sequence[Region], *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Any:
    """Add a `stablehlo.case` op.

    Args:
        index: a rank-0 tensor of signed integers
        branches: a list of regions
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def cbrt(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.cbrt` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def ceil(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.ceil` op.

    Args:
        operand: a tensor of floats or per-tensor quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def cholesky(a: Operand, lower: bool | None = None, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.cholesky` op.

    Args:
        a: a tensor of floats, complex numbers or per-tensor quantized values
        lower: true or false; by default false
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def clamp(min: Operand, operand: Operand, max: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.clamp` op.

    Args:
        min: a tensor (not quantized per axis)
        operand: a tensor (not quantized per axis)
        max: a tensor (not quantized per axis)
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def collective_broadcast(operands: Operands | None = None, replica_groups: Matrix | None = None,
        channel_id: SupportsIndex | None = None, has_dynamic_root: bool | None = None, *,
        channel_handle: Struct | None = None, channel_type: SupportsIndex | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Any:
    """Add a `stablehlo.collective_broadcast` op.

    Args:
        operands: a list, each a tensor (not quantized per axis); optional
        replica_groups: a list of lists of integers; by default one group of all
        channel_id: an integer; optional
        has_dynamic_root: true or false; by default false
        channel_handle: a dictionary of handle, type; optional
        channel_type: an integer; by default the one that the transfer needs
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def collective_permute(operand: Operand, source_target_pairs: Matrix, channel_id: SupportsIndex | None = None, *,
        channel_handle: Struct | None = None, channel_type: SupportsIndex | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.collective_permute` op.

    Args:
        operand: a tensor (not quantized per axis)
        source_target_pairs: a list of lists of integers
        channel_id: an integer; optional
        channel_handle: a dictionary of handle, type; optional
        channel_type: an integer; by default the one that the transfer needs
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def collective_reduce(operands: Operands | None = None, replica_groups: Matrix | None = None,
        channel_id: SupportsIndex | None = None, use_global_device_ids: bool | None = None,
        has_dynamic_root: bool | None = None, computation: Region = ..., *, channel_handle: Struct | None = None,
        channel_type: SupportsIndex | None = None, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Any:
    """Add a `stablehlo.collective_reduce` op.

    Args:
        operands: a list, each a tensor (not quantized per axis); optional
        replica_groups: a list of lists of integers; by default one group of all
        channel_id: an integer; optional
        use_global_device_ids: true or false; by default false
        has_dynamic_root: true or false; by default false
        computation: a region
        channel_handle: a dictionary of handle, type; optional
        channel_type: an integer; by default the one that the transfer needs
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def compare(lhs: Operand, rhs: Operand, comparison_direction: str, compare_type: str | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.compare` op.

    Args:
        lhs: a tensor (not quantized per axis)
        rhs: a tensor (not quantized per axis)
        comparison_direction: one of EQ, NE, GE, GT, LE, LT
        compare_type: one of NOTYPE, FLOAT, TOTALORDER, SIGNED, UNSIGNED, WEAKORDER; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def complex(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.complex` op.

    Args:
        lhs: a tensor of floats
        rhs: a tensor of floats
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def composite(inputs: Operands | None = None, name: str = ..., composite_attributes: Mapping[str, Any] | None = None,
        decomposition: Function | str = ..., version: SupportsIndex | None = None,
        composite_regions: Sequence[Region] | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Any:
    """Add a `stablehlo.composite` op.

    Args:
        inputs: a list, each a tensor, a token or a tuple; optional
        name: a string
        composite_attributes: a dictionary; optional
        decomposition: a function, or its name
        version: an integer; by default 0
        composite_regions: a list of regions; by default none
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def concatenate(inputs: Operands | None = None, dimension: SupportsIndex | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.concatenate` op.

    Args:
        inputs: a list, each a tensor (not quantized per axis); optional
        dimension: an integer; by default 0
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def convert(operand: Operand, dtype: DTypeLike, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.convert` op.

    Args:
        operand: a tensor of booleans, integers, floats or complex numbers
        dtype: the element type of the result
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def convolution(lhs: Operand, rhs: Operand, window_strides: Integers | None = None, padding: Matrix | None = None,
        lhs_dilation: Integers | None = None, rhs_dilation: Integers | None = None,
        window_reversal: Sequence[bool] | None = None, input_batch_dimension: SupportsIndex | None = None,
        input_feature_dimension: SupportsIndex | None = None, input_spatial_dimensions: Integers | None = None,
        kernel_input_feature_dimension: SupportsIndex | None = None,
        kernel_output_feature_dimension: SupportsIndex | None = None, kernel_spatial_dimensions: Integers | None = None,
        output_batch_dimension: SupportsIndex | None = None, output_feature_dimension: SupportsIndex | None = None,
        output_spatial_dimensions: Integers | None = None, feature_group_count: SupportsIndex | None = None,
        batch_group_count: SupportsIndex | None = None, precision_config: Sequence[str] | None = None,
        dtype: DTypeLike | None = None, *, dimension_numbers: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.convolution` op.

    Args:
        lhs: a tensor (not quantized per axis)
        rhs: a tensor
        window_strides: a list of integers; optional
        padding: a list of lists of integers; optional
        lhs_dilation: a list of integers; optional
        rhs_dilation: a list of integers; optional
        window_reversal: a list of booleans; optional
        input_batch_dimension: an integer; optional
        input_feature_dimension: an integer; optional
        input_spatial_dimensions: a list of integers; optional
        kernel_input_feature_dimension: an integer; optional
        kernel_output_feature_dimension: an integer; optional
        kernel_spatial_dimensions: a list of integers; optional
        output_batch_dimension: an integer; optional
        output_feature_dimension: an integer; optional
        output_spatial_dimensions: a list of integers; optional
        feature_group_count: an integer; by default 1
        batch_group_count: an integer; by default 1
        precision_config: a list, each one of DEFAULT, HIGH, HIGHEST; optional
        dtype: the element type of the result; optional
        dimension_numbers: a dictionary of input_batch_dimension, input_feature_dimension, input_spatial_dimensions, kernel_input_feature_dimension, kernel_output_feature_dimension, kernel_spatial_dimensions, output_batch_dimension, output_feature_dimension, output_spatial_dimensions; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def cosine(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.cosine` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def count_leading_zeros(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.count_leading_zeros` op.

    Args:
        operand: a tensor of integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def create_token(*, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.create_token` op.

    Args:
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def cross_replica_sum(operand: Operand, replica_groups: Matrix | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.cross-replica-sum` op.

    Args:
        operand: a tensor (not quantized per axis)
        replica_groups: a list of lists of integers; by default one group of all
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def custom_call(inputs: Operands | None = None, call_target_name: str = ..., has_side_effect: bool | None = None,
        backend_config: Any | None = None, api_version: SupportsIndex | None = None,
        called_computations: Sequence[Function | str] | None = None, operand_layouts: Sequence[Integers] | None = None,
        result_layouts: Sequence[Integers] | None = None, output_operand_aliases: Sequence[Struct] | None = None,
        result_tilings: Sequence[Any] | None = None, result_types: DTypeLike | Sequence[DTypeLike] | None = None, *,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Any:
    """Add a `stablehlo.custom_call` op.

    Args:
        inputs: a list, each a tensor, a token, a tuple, a future or a buffer; optional
        call_target_name: a string
        has_side_effect: true or false; by default false
        backend_config: any attribute; optional
        api_version: an integer; by default 1
        called_computations: a list, each a function, or its name; optional
        operand_layouts: a list, each a list of integers; optional
        result_layouts: a list, each a list of integers; optional
        output_operand_aliases: a list, each a dictionary of output_tuple_indices, operand_index, operand_tuple_indices; optional
        result_tilings: a list, each a list, each a list of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def divide(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.divide` op.

    Args:
        lhs: a tensor of integers, floats, complex numbers or per-tensor quantized values
        rhs: a tensor of integers, floats, complex numbers or per-tensor quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def dot(lhs: Operand, rhs: Operand, precision_config: Sequence[str] | None = None, dtype: DTypeLike | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.dot` op.

    Args:
        lhs: a tensor (not quantized per axis)
        rhs: a tensor
        precision_config: a list, each one of DEFAULT, HIGH, HIGHEST; optional
        dtype: the element type of the result; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def dot_general(lhs: Operand, rhs: Operand, lhs_batching_dimensions: Integers | None = None,
        rhs_batching_dimensions: Integers | None = None, lhs_contracting_dimensions: Integers | None = None,
        rhs_contracting_dimensions: Integers | None = None, precision_config: Sequence[str] | None = None,
        lhs_precision_type: DTypeLike | None = None, rhs_precision_type: DTypeLike | None = None,
        accumulation_type: DTypeLike | None = None, lhs_component_count: SupportsIndex | None = None,
        rhs_component_count: SupportsIndex | None = None, num_primitive_operations: SupportsIndex | None = None,
        allow_imprecise_accumulation: bool | None = None, dtype: DTypeLike | None = None, *,
        ext_operands: Operands | None = None, dot_dimension_numbers: Struct | None = None,
        batching_dims: Matrix | None = None, contracting_dims: Matrix | None = None, algorithm: Struct | None = None,
        block_scaling_config: Struct | None = None, sparsity_config: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.dot_general` op.

    Args:
        lhs: a tensor (not quantized per axis)
        rhs: a tensor
        lhs_batching_dimensions: a list of integers; optional
        rhs_batching_dimensions: a list of integers; optional
        lhs_contracting_dimensions: a list of integers; optional
        rhs_contracting_dimensions: a list of integers; optional
        precision_config: a list, each one of DEFAULT, HIGH, HIGHEST; optional
        lhs_precision_type: an element type; optional
        rhs_precision_type: an element type; optional
        accumulation_type: an element type; optional
        lhs_component_count: an integer; by default 1
        rhs_component_count: an integer; by default 1
        num_primitive_operations: an integer; by default 1
        allow_imprecise_accumulation: true or false; by default false
        dtype: the element type of the result; optional
        ext_operands: a list, each a tensor (not quantized per axis); optional
        dot_dimension_numbers: a dictionary of lhs_batching_dimensions, rhs_batching_dimensions, lhs_contracting_dimensions, rhs_contracting_dimensions; optional
        batching_dims: two lists of dimensions, of lhs and of rhs; optional
        contracting_dims: two lists of dimensions, of lhs and of rhs; optional
        algorithm: a dictionary of lhs_precision_type, rhs_precision_type, accumulation_type, lhs_component_count, rhs_component_count, num_primitive_operations, allow_imprecise_accumulation; optional
        block_scaling_config: a dictionary of lhs, rhs; optional
        sparsity_config: a dictionary of lhs, rhs; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def dynamic_broadcast_in_dim(operand: Operand, output_dimensions: Operand, broadcast_dimensions: Integers | None = None,
        known_expanding_dimensions: Integers | None = None, known_nonexpanding_dimensions: Integers | None = None,
        shape: Shape | None = None, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.dynamic_broadcast_in_dim` op.

    Args:
        operand: a tensor
        output_dimensions: a static rank-1 tensor of integers or indexes
        broadcast_dimensions: a list of integers; by default the last dimensions
        known_expanding_dimensions: a list of integers; optional
        known_nonexpanding_dimensions: a list of integers; optional
        shape: the shape of the result; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def dynamic_conv(lhs: Operand, rhs: Operand, padding: Operand, window_strides: Integers | None = None,
        lhs_dilation: Integers | None = None, rhs_dilation: Integers | None = None,
        window_reversal: Sequence[bool] | None = None, input_batch_dimension: SupportsIndex | None = None,
        input_feature_dimension: SupportsIndex | None = None, input_spatial_dimensions: Integers | None = None,
        kernel_input_feature_dimension: SupportsIndex | None = None,
        kernel_output_feature_dimension: SupportsIndex | None = None, kernel_spatial_dimensions: Integers | None = None,
        output_batch_dimension: SupportsIndex | None = None, output_feature_dimension: SupportsIndex | None = None,
        output_spatial_dimensions: Integers | None = None, feature_group_count: SupportsIndex | None = None,
        batch_group_count: SupportsIndex | None = None, precision_config: Sequence[str] | None = None,
        dtype: DTypeLike | None = None, *, dimension_numbers: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.dynamic_conv` op.

    Args:
        lhs: a tensor (not quantized per axis)
        rhs: a tensor (not quantized per axis)
        padding: a static rank-2 tensor of integers
        window_strides: a list of integers; optional
        lhs_dilation: a list of integers; optional
        rhs_dilation: a list of integers; optional
        window_reversal: a list of booleans; optional
        input_batch_dimension: an integer; optional
        input_feature_dimension: an integer; optional
        input_spatial_dimensions: a list of integers; optional
        kernel_input_feature_dimension: an integer; optional
        kernel_output_feature_dimension: an integer; optional
        kernel_spatial_dimensions: a list of integers; optional
        output_batch_dimension: an integer; optional
        output_feature_dimension: an integer; optional
        output_spatial_dimensions: a list of integers; optional
        feature_group_count: an integer; by default 1
        batch_group_count: an integer; by default 1
        precision_config: a list, each one of DEFAULT, HIGH, HIGHEST; optional
        dtype: the element type of the result; optional
        dimension_numbers: a dictionary of input_batch_dimension, input_feature_dimension, input_spatial_dimensions, kernel_input_feature_dimension, kernel_output_feature_dimension, kernel_spatial_dimensions, output_batch_dimension, output_feature_dimension, output_spatial_dimensions; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def dynamic_gather(operand: Operand, start_indices: Operand, slice_sizes: Operand, offset_dims: Integers | None = None,
        collapsed_slice_dims: Integers | None = None, operand_batching_dims: Integers | None = None,
        start_indices_batching_dims: Integers | None = None, start_index_map: Integers | None = None,
        index_vector_dim: SupportsIndex | None = None, indices_are_sorted: bool | None = None, *,
        dimension_numbers: Struct | None = None, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.dynamic_gather` op.

    Args:
        operand: a tensor (not quantized per axis)
        start_indices: a tensor of integers
        slice_sizes: a static rank-1 tensor of integers
        offset_dims: a list of integers; optional
        collapsed_slice_dims: a list of integers; optional
        operand_batching_dims: a list of integers; optional
        start_indices_batching_dims: a list of integers; optional
        start_index_map: a list of integers; optional
        index_vector_dim: an integer; by default the last dimension of the indices
        indices_are_sorted: true or false; by default false
        dimension_numbers: a dictionary of offset_dims, collapsed_slice_dims, operand_batching_dims, start_indices_batching_dims, start_index_map, index_vector_dim; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def dynamic_iota(output_shape: Operand, iota_dimension: SupportsIndex | None = None, dtype: DTypeLike = ...,
        shape: Shape | None = None, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.dynamic_iota` op.

    Args:
        output_shape: a static rank-1 tensor of integers or indexes
        iota_dimension: an integer; by default 0
        dtype: the element type of the result
        shape: the shape of the result; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def dynamic_pad(operand: Operand, padding_value: Operand, edge_padding_low: Operand, edge_padding_high: Operand,
        interior_padding: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.dynamic_pad` op.

    Args:
        operand: a tensor (not quantized per axis)
        padding_value: a rank-0 tensor (not quantized per axis)
        edge_padding_low: a static rank-1 tensor of integers or indexes
        edge_padding_high: a static rank-1 tensor of integers or indexes
        interior_padding: a static rank-1 tensor of integers or indexes
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def dynamic_reshape(operand: Operand, output_shape: Operand, shape: Shape | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.dynamic_reshape` op.

    Args:
        operand: a tensor
        output_shape: a static rank-1 tensor of integers or indexes
        shape: the shape of the result; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def dynamic_slice(operand: Operand, start_indices: Operands | None = None, slice_sizes: Integers = ..., *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.dynamic_slice` op.

    Args:
        operand: a tensor (not quantized per axis)
        start_indices: a list, each a rank-0 tensor of integers; optional
        slice_sizes: a list of integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def dynamic_update_slice(operand: Operand, update: Operand, start_indices: Operands | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.dynamic_update_slice` op.

    Args:
        operand: a tensor (not quantized per axis)
        update: a tensor (not quantized per axis)
        start_indices: a list, each a rank-0 tensor of integers; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def einsum(lhs: Operand, rhs: Operand, einsum_config: str, shape: Shape | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.einsum` op.

    Args:
        lhs: a tensor (not quantized per axis)
        rhs: a tensor (not quantized per axis)
        einsum_config: a string
        shape: the shape of the result; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def exp2(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.exp2` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def exponential(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.exponential` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def exponential_minus_one(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.exponential_minus_one` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def fft(operand: Operand, fft_type: str, fft_length: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.fft` op.

    Args:
        operand: a tensor of floats or complex numbers
        fft_type: one of FFT, IFFT, RFFT, IRFFT
        fft_length: a list of integers; by default the size of the last dimension
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def floor(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.floor` op.

    Args:
        operand: a tensor of floats or per-tensor quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def fma(a: Operand, b: Operand, c: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.fma` op.

    Args:
        a: a tensor of floats
        b: a tensor of floats
        c: a tensor of floats
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def gather(operand: Operand, start_indices: Operand, offset_dims: Integers | None = None,
        collapsed_slice_dims: Integers | None = None, operand_batching_dims: Integers | None = None,
        start_indices_batching_dims: Integers | None = None, start_index_map: Integers | None = None,
        index_vector_dim: SupportsIndex | None = None, slice_sizes: Integers = ...,
        indices_are_sorted: bool | None = None, *, dimension_numbers: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.gather` op.

    Args:
        operand: a tensor (not quantized per axis)
        start_indices: a tensor of integers
        offset_dims: a list of integers; optional
        collapsed_slice_dims: a list of integers; optional
        operand_batching_dims: a list of integers; optional
        start_indices_batching_dims: a list of integers; optional
        start_index_map: a list of integers; optional
        index_vector_dim: an integer; by default the last dimension of the indices
        slice_sizes: a list of integers
        indices_are_sorted: true or false; by default false
        dimension_numbers: a dictionary of offset_dims, collapsed_slice_dims, operand_batching_dims, start_indices_batching_dims, start_index_map, index_vector_dim; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def get_dimension_size(operand: Operand, dimension: SupportsIndex | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.get_dimension_size` op.

    Args:
        operand: a tensor
        dimension: an integer; by default 0
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def get_tuple_element(operand: Operand, index: SupportsIndex, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.get_tuple_element` op.

    Args:
        operand: a tuple
        index: an integer
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def if_(pred: Operand, true_branch: Region, false_branch: Region, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Any:
    """Add a `stablehlo.if` op.

    Args:
        pred: a rank-0 tensor of booleans
        true_branch: a region
        false_branch: a region
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def imag(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.imag` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def infeed(token: Operand, infeed_config: str | None = None, layout: Sequence[Any] | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] = ..., *, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Any:
    """Add a `stablehlo.infeed` op.

    Args:
        token: a token
        infeed_config: a string; optional
        layout: a list, each any attribute; optional
        result_types: the types of the results
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def iota(iota_dimension: SupportsIndex | None = None, dtype: DTypeLike = ..., shape: Shape = ..., *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.iota` op.

    Args:
        iota_dimension: an integer; by default 0
        dtype: the element type of the result
        shape: the shape of the result
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def is_finite(x: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.is_finite` op.

    Args:
        x: a tensor of floats or per-tensor quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def log(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.log` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def log2(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.log2` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def log_plus_one(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.log_plus_one` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def logistic(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.logistic` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def map(inputs: Operands | None = None, dimensions: Integers | None = None, computation: Region = ..., *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.map` op.

    Args:
        inputs: a list, each a tensor (not quantized per axis); optional
        dimensions: a list of integers; by default all
        computation: a region
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def maximum(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.maximum` op.

    Args:
        lhs: a tensor (not quantized per axis)
        rhs: a tensor (not quantized per axis)
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def minimum(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.minimum` op.

    Args:
        lhs: a tensor (not quantized per axis)
        rhs: a tensor (not quantized per axis)
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def multiply(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.multiply` op.

    Args:
        lhs: a tensor (not quantized per axis)
        rhs: a tensor (not quantized per axis)
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def negate(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.negate` op.

    Args:
        operand: a tensor of integers, floats, complex numbers or per-tensor quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def not_(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.not` op.

    Args:
        operand: a tensor of booleans or integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def optimization_barrier(operand: Operands | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Any:
    """Add a `stablehlo.optimization_barrier` op.

    Args:
        operand: a list, each a tensor (not quantized per axis) or a token; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def or_(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.or` op.

    Args:
        lhs: a tensor of booleans or integers
        rhs: a tensor of booleans or integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def outfeed(inputs: Operands | None = None, token: Operand = ..., outfeed_config: str | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.outfeed` op.

    Args:
        inputs: a list, each a tensor; optional
        token: a token
        outfeed_config: a string; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def pad(operand: Operand, padding_value: Operand, edge_padding_low: Integers | None = None,
        edge_padding_high: Integers | None = None, interior_padding: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.pad` op.

    Args:
        operand: a tensor (not quantized per axis)
        padding_value: a rank-0 tensor (not quantized per axis)
        edge_padding_low: a list of integers; by default zeros
        edge_padding_high: a list of integers; by default zeros
        interior_padding: a list of integers; by default zeros
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def partition_id(*, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.partition_id` op.

    Args:
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def popcnt(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.popcnt` op.

    Args:
        operand: a tensor of integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def power(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.power` op.

    Args:
        lhs: a tensor of integers, floats, complex numbers or per-tensor quantized values
        rhs: a tensor of integers, floats, complex numbers or per-tensor quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def real(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.real` op.

    Args:
        operand: a tensor of floats or complex numbers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def real_dynamic_slice(operand: Operand, start_indices: Operand, limit_indices: Operand, strides: Operand, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.real_dynamic_slice` op.

    Args:
        operand: a tensor (not quantized per axis)
        start_indices: a static rank-1 tensor of integers or indexes
        limit_indices: a static rank-1 tensor of integers or indexes
        strides: a static rank-1 tensor of integers or indexes
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def recv(token: Operand, channel_id: SupportsIndex, channel_type: SupportsIndex | None = None,
        is_host_transfer: bool | None = None, source_target_pairs: Matrix | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] = ..., *, channel_handle: Struct | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Any:
    """Add a `stablehlo.recv` op.

    Args:
        token: a token
        channel_id: an integer
        channel_type: an integer; by default the one that the transfer needs
        is_host_transfer: true or false; by default false
        source_target_pairs: a list of lists of integers; optional
        result_types: the types of the results
        channel_handle: a dictionary of handle, type; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def reduce(inputs: Operands | None = None, init_values: Operands | None = None, dimensions: Integers = ...,
        body: Region = ..., *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Any:
    """Add a `stablehlo.reduce` op.

    Args:
        inputs: a list, each a tensor (not quantized per axis); optional
        init_values: a list, each a tensor (not quantized per axis); optional
        dimensions: a list of integers
        body: a region
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def reduce_precision(operand: Operand, exponent_bits: SupportsIndex, mantissa_bits: SupportsIndex, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.reduce_precision` op.

    Args:
        operand: a tensor of floats or per-tensor quantized values
        exponent_bits: an integer
        mantissa_bits: an integer
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def reduce_scatter(operand: Operand, scatter_dimension: SupportsIndex, replica_groups: Matrix | None = None,
        channel_id: SupportsIndex | None = None, use_global_device_ids: bool | None = None, computation: Region = ...,
        *, channel_handle: Struct | None = None, channel_type: SupportsIndex | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.reduce_scatter` op.

    Args:
        operand: a tensor (not quantized per axis)
        scatter_dimension: an integer
        replica_groups: a list of lists of integers; by default one group of all
        channel_id: an integer; optional
        use_global_device_ids: true or false; by default false
        computation: a region
        channel_handle: a dictionary of handle, type; optional
        channel_type: an integer; by default the one that the transfer needs
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def reduce_window(inputs: Operands | None = None, init_values: Operands | None = None,
        window_dimensions: Integers = ..., window_strides: Integers | None = None,
        base_dilations: Integers | None = None, window_dilations: Integers | None = None, padding: Matrix | None = None,
        body: Region = ..., *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Any:
    """Add a `stablehlo.reduce_window` op.

    Args:
        inputs: a list, each a tensor (not quantized per axis); optional
        init_values: a list, each a tensor (not quantized per axis); optional
        window_dimensions: a list of integers
        window_strides: a list of integers; optional
        base_dilations: a list of integers; optional
        window_dilations: a list of integers; optional
        padding: a list of lists of integers; optional
        body: a region
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def remainder(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.remainder` op.

    Args:
        lhs: a tensor of integers, floats, complex numbers or per-tensor quantized values
        rhs: a tensor of integers, floats, complex numbers or per-tensor quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def replica_id(*, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.replica_id` op.

    Args:
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def reshape(operand: Operand, shape: Shape, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.reshape` op.

    Args:
        operand: a tensor
        shape: the shape of the result
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def reverse(operand: Operand, dimensions: Integers, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.reverse` op.

    Args:
        operand: a tensor (not quantized per axis)
        dimensions: a list of integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def rng(a: Operand, b: Operand, shape: Operand, rng_distribution: str | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.rng` op.

    Args:
        a: a rank-0 tensor of booleans, integers or floats
        b: a rank-0 tensor of booleans, integers or floats
        shape: a static rank-1 tensor of integers or indexes
        rng_distribution: one of UNIFORM, NORMAL; by default UNIFORM
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def rng_bit_generator(initial_state: Operand, rng_algorithm: str | None = None, dtype: DTypeLike = ...,
        shape: Shape = ..., *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Tuple[Value, Value]:
    """Add a `stablehlo.rng_bit_generator` op.

    Args:
        initial_state: a tensor of integers or floats
        rng_algorithm: one of DEFAULT, THREE_FRY, PHILOX; by default DEFAULT
        dtype: the element type of the result
        shape: the shape of the result
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns (output_state, output).
    """

def round_nearest_afz(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.round_nearest_afz` op.

    Args:
        operand: a tensor of floats or per-tensor quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def round_nearest_even(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.round_nearest_even` op.

    Args:
        operand: a tensor of floats or per-tensor quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def rsqrt(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.rsqrt` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def scatter(inputs: Operands | None = None, scatter_indices: Operand = ..., updates: Operands | None = None,
        update_window_dims: Integers | None = None, inserted_window_dims: Integers | None = None,
        input_batching_dims: Integers | None = None, scatter_indices_batching_dims: Integers | None = None,
        scatter_dims_to_operand_dims: Integers | None = None, index_vector_dim: SupportsIndex | None = None,
        indices_are_sorted: bool | None = None, unique_indices: bool | None = None, update_computation: Region = ..., *,
        scatter_dimension_numbers: Struct | None = None, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Any:
    """Add a `stablehlo.scatter` op.

    Args:
        inputs: a list, each a tensor (not quantized per axis); optional
        scatter_indices: a tensor of integers or indexes
        updates: a list, each a tensor (not quantized per axis); optional
        update_window_dims: a list of integers; optional
        inserted_window_dims: a list of integers; optional
        input_batching_dims: a list of integers; optional
        scatter_indices_batching_dims: a list of integers; optional
        scatter_dims_to_operand_dims: a list of integers; optional
        index_vector_dim: an integer; by default the last dimension of the indices
        indices_are_sorted: true or false; by default false
        unique_indices: true or false; by default false
        update_computation: a region
        scatter_dimension_numbers: a dictionary of update_window_dims, inserted_window_dims, input_batching_dims, scatter_indices_batching_dims, scatter_dims_to_operand_dims, index_vector_dim; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def select(pred: Operand, on_true: Operand, on_false: Operand, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.select` op.

    Args:
        pred: a tensor of booleans
        on_true: a tensor (not quantized per axis)
        on_false: a tensor (not quantized per axis)
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def select_and_scatter(operand: Operand, source: Operand, init_value: Operand,
        window_dimensions: Integers | None = None, window_strides: Integers | None = None,
        padding: Matrix | None = None, select: Region = ..., scatter: Region = ..., *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.select_and_scatter` op.

    Args:
        operand: a tensor (not quantized per axis)
        source: a tensor (not quantized per axis)
        init_value: a tensor (not quantized per axis)
        window_dimensions: a list of integers; optional
        window_strides: a list of integers; optional
        padding: a list of lists of integers; optional
        select: a region
        scatter: a region
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def send(inputs: Operands | None = None, token: Operand = ..., channel_id: SupportsIndex = ...,
        channel_type: SupportsIndex | None = None, is_host_transfer: bool | None = None,
        source_target_pairs: Matrix | None = None, *, channel_handle: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.send` op.

    Args:
        inputs: a list, each a tensor; optional
        token: a token
        channel_id: an integer
        channel_type: an integer; by default the one that the transfer needs
        is_host_transfer: true or false; by default false
        source_target_pairs: a list of lists of integers; optional
        channel_handle: a dictionary of handle, type; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def set_dimension_size(operand: Operand, size: Operand, dimension: SupportsIndex | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.set_dimension_size` op.

    Args:
        operand: a tensor (not quantized per axis)
        size: a rank-0 tensor of signed integers
        dimension: an integer; by default 0
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def shift_left(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.shift_left` op.

    Args:
        lhs: a tensor of integers
        rhs: a tensor of integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def shift_right_arithmetic(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.shift_right_arithmetic` op.

    Args:
        lhs: a tensor of integers
        rhs: a tensor of integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def shift_right_logical(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.shift_right_logical` op.

    Args:
        lhs: a tensor of integers
        rhs: a tensor of integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def sign(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.sign` op.

    Args:
        operand: a tensor of signed integers, floats, complex numbers or per-tensor quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def sine(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.sine` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def slice(operand: Operand, start_indices: Integers, limit_indices: Integers, strides: Integers | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.slice` op.

    Args:
        operand: a tensor (not quantized per axis)
        start_indices: a list of integers
        limit_indices: a list of integers
        strides: a list of integers; by default ones
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def sort(inputs: Operands | None = None, dimension: SupportsIndex | None = None, is_stable: bool | None = None,
        comparator: Region | None = None, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Any:
    """Add a `stablehlo.sort` op.

    Args:
        inputs: a list, each a tensor (not quantized per axis); optional
        dimension: an integer; by default -1
        is_stable: true or false; by default false
        comparator: a region; by default ascending by the first input, in total order
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def sqrt(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.sqrt` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def subtract(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.subtract` op.

    Args:
        lhs: a tensor of integers, floats, complex numbers or per-tensor quantized values
        rhs: a tensor of integers, floats, complex numbers or per-tensor quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def tan(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.tan` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def tanh(operand: Operand, *, result_accuracy: Struct | None = None,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.tanh` op.

    Args:
        operand: a tensor of floats, complex numbers or per-tensor quantized values
        result_accuracy: a dictionary of atol, rtol, ulps, mode; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def torch_index_select(operand: Operand, index: Operand, dim: SupportsIndex, batch_dims: SupportsIndex | None = None,
        shape: Shape | None = None, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.torch_index_select` op.

    Args:
        operand: a tensor (not quantized per axis)
        index: a tensor (not quantized per axis)
        dim: an integer
        batch_dims: an integer; by default 0
        shape: the shape of the result; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def transpose(operand: Operand, permutation: Integers, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.transpose` op.

    Args:
        operand: a tensor
        permutation: a list of integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def triangular_solve(a: Operand, b: Operand, left_side: bool | None = None, lower: bool | None = None,
        unit_diagonal: bool | None = None, transpose_a: str | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.triangular_solve` op.

    Args:
        a: a tensor of floats or complex numbers
        b: a tensor of floats or complex numbers
        left_side: true or false; by default true
        lower: true or false; by default true
        unit_diagonal: true or false; by default false
        transpose_a: one of NO_TRANSPOSE, TRANSPOSE, ADJOINT; by default NO_TRANSPOSE
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def tuple(val: Operands | None = None, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.tuple` op.

    Args:
        val: a list, each a tensor, a token, a tuple or a buffer; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def unary_einsum(operand: Operand, einsum_config: str, shape: Shape | None = None, *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Value:
    """Add a `stablehlo.unary_einsum` op.

    Args:
        operand: a tensor (not quantized per axis)
        einsum_config: a string
        shape: the shape of the result; optional
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def uniform_dequantize(operand: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.uniform_dequantize` op.

    Args:
        operand: a tensor of quantized values
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def uniform_quantize(operand: Operand, dtype: DTypeLike, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.uniform_quantize` op.

    Args:
        operand: a tensor of floats or quantized values
        dtype: the element type of the result
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """

def while_(operand: Operands | None = None, cond: Region = ..., body: Region = ..., *,
        result_types: DTypeLike | Sequence[DTypeLike] | None = None, attributes: Mapping[str, Any] | None = None,
        func: Function | None = None) -> Any:
    """Add a `stablehlo.while` op.

    Args:
        operand: a list, each a tensor, a token or a buffer; optional
        cond: a region
        body: a region
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional

    Returns a value, or a tuple unless there is just one.
    """

def xor(lhs: Operand, rhs: Operand, *, result_types: DTypeLike | Sequence[DTypeLike] | None = None,
        attributes: Mapping[str, Any] | None = None, func: Function | None = None) -> Value:
    """Add a `stablehlo.xor` op.

    Args:
        lhs: a tensor of booleans or integers
        rhs: a tensor of booleans or integers
        result_types: the types of the results; optional
        attributes: a dictionary of further attributes; optional
        func: the function to add the op to; optional
    """
