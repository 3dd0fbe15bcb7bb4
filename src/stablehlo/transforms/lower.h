#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/tensor.h"
#include "stablehlo/module.h"

// From any verified module to the static core of StableHLO, which is all that an engine has to know.
//
// The core has static shapes only, and no quantized, future or unranked types: a quantized argument or result is a
// tensor of its storage type. Of CHLO it has top_k alone. It lacks these ops:
//   - those that take or give a shape: dynamic_broadcast_in_dim, dynamic_conv, dynamic_gather, dynamic_iota,
//     dynamic_pad, dynamic_reshape, real_dynamic_slice, get_dimension_size, set_dimension_size;
//   - the deprecated broadcast, create_token, cross_replica_sum, dot, einsum, unary_einsum, torch_index_select;
//   - batch_norm_*, rng_bit_generator, uniform_quantize, uniform_dequantize, composite, async_start, async_done;
//   - rng, but for one that draws a single ui64 from its whole range, which is the key of a generator;
//   - compare with WEAKORDER, dot_general with block scaling or sparsity, and arithmetic on complex<f16> and
//     complex<bf16>, which are only moved and converted;
//   - those of Shardy, which on one device are the identity. For several, only sdy.named_computation goes;
//   - check.expect_*_const, so that every check of stablehlo/check.h has two operands;
//   - the custom calls shape_assertion, ApproxTopK and stablehlo.dynamic_*.
// A scatter in it means what the spec says, whoever made the program (stablehlo/made_by_jax.h).
// New ops keep the span of the op that they came from.
namespace canter::stablehlo {

enum class Devices : uint8_t { kOne, kSeveral };

// Arguments and results are counted with tuples flattened. A token is a default Tensor.
struct Lowered {
  struct Dimension {
    int64_t array = 0, dim = 0;
    friend auto operator<=>(const Dimension&, const Dimension&) = default;
  };

  const Module* module = nullptr;  // The given module if that was in the core already, or else `storage`.
  Function entry;
  std::unique_ptr<Module> storage;
  // The arguments whose values decided a shape or a platform. `entry` still takes them, and is right for those values
  // alone, so they belong in the key of a cache.
  Dims fixed_arguments;
  // Dimensions whose size depends on data. Each is padded to its bound, and `entry` returns the sizes after its other
  // results, as one tensor<i32> each.
  std::vector<Dimension> padded;
  // For a range of lengths, an estimate of the time of a run over that of a program for the shortest length alone.
  double slowdown = 1;
};

// Dimensions of the arguments that may all be shorter by one amount, the slack, which is below `count`.
struct LengthRange {
  std::vector<Lowered::Dimension> dimensions;
  int64_t count = 1;
};

// Whether `lower` looks at its arguments: `entry` has dynamic shapes, or the module has and `entry` has an argument
// that may hold a size or a platform index. If not, one lowering serves every call.
bool depends_on_arguments(const Module& module, Function entry);

// `arguments` may be empty if those of `entry` are static, and a tensor may have null data if only its shape is known.
// Shapes are checked against the signature when it is dynamic. A module in the core costs one walk over its ops.
// If it fails for want of a value that only a run can give, `undecided` gets the op of the entry's body that needs the
// value, or that holds or calls the one that does. See stages.h.
Result<Lowered> lower(const Module& module, Function entry, std::span<const Tensor> arguments = {},
                      Devices devices = Devices::kOne, const Op** undecided = nullptr);

// The same for a range of lengths, of which `arguments` have the longest. `entry` takes arguments that are padded to
// those shapes, and then the slack as a tensor<i32>. It fails unless padding is harmless and cheap for every op.
Result<Lowered> lower(const Module& module, Function entry, std::span<const Tensor> arguments,
                      const LengthRange& range);

// The results of the original function from those of the lowered one: cuts off the padding and drops the sizes.
std::vector<Tensor> trim_results(std::span<const Lowered::Dimension> padded, std::vector<Tensor> results);

}  // namespace canter::stablehlo
