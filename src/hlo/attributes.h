#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/geometry.h"
#include "base/tensor.h"
#include "hlo/sharding.h"

// The attributes of nodes. An op's record says which type it takes. The types of base/geometry.h serve too.
namespace canter::hlo {

struct Factors;

// Of a parameter among its graph's, or of an element in its tuple.
struct Position {
  int64_t index;
  friend bool operator==(const Position&, const Position&) = default;
};

// The dimension along which an op counts, joins or sorts.
struct Along {
  int64_t dimension;
  friend bool operator==(const Along&, const Along&) = default;
};

struct Dimensions {
  Dims list;
  friend bool operator==(const Dimensions&, const Dimensions&) = default;
};

struct Callee {
  int64_t function;  // Its number in the module.
  friend bool operator==(const Callee&, const Callee&) = default;
};

struct Comparison {
  Direction direction = Direction::kEq;
  bool total_order = false;
  friend bool operator==(const Comparison&, const Comparison&) = default;
};

struct FloatBits {
  int exponent, mantissa;
  friend bool operator==(const FloatBits&, const FloatBits&) = default;
};

struct TopK {
  int64_t k;
  friend bool operator==(const TopK&, const TopK&) = default;
};

// The half of each matrix that a factorization reads and writes.
struct Triangle {
  bool lower;
  friend bool operator==(const Triangle&, const Triangle&) = default;
};

struct Fft {
  FftType type;
  Dims lengths;
  friend bool operator==(const Fft&, const Fft&) = default;
};

struct Gather {
  IndexingDims dims;
  Dims slice_sizes;
  friend bool operator==(const Gather&, const Gather&) = default;
};

struct Scatter {
  IndexingDims dims;
  std::optional<int64_t> most_collisions;  // Of updates in one element, if that is known.
  friend bool operator==(const Scatter&, const Scatter&) = default;
};

struct CustomCall {
  static constexpr int kTypedFfi = 4;

  std::string target;
  std::string config;  // Opaque to the compiler. For the typed FFI, it is empty or a dictionary in MLIR's syntax.
  bool has_side_effect = false;
  int api_version = 1;
  // Pairs of a result and an operand of its shape, whose contents the callee expects to find in that result.
  std::vector<std::pair<int64_t, int64_t>> aliases;
  // The partition that must run it, if one must.
  std::optional<int64_t> partition;
  // How the dimensions of its arrays correspond, if a sharded program says so. It is no part of the call's meaning.
  std::shared_ptr<const Factors> factors;

  friend bool operator==(const CustomCall& a, const CustomCall& b) {
    return a.target == b.target && a.config == b.config && a.has_side_effect == b.has_side_effect &&
           a.api_version == b.api_version && a.aliases == b.aliases && a.partition == b.partition;
  }
};

// The devices that work together, by their numbers in the program. No device is in two groups.
struct Collective {
  std::vector<Dims> groups;  // For a collective-permute, pairs of a source and a target.
  std::string reason;        // Why the partitioner needed it, if that is worth telling.
  int64_t repeat = 0;        // Counts equal collectives that are run again to save memory, and so must not be merged.
  friend bool operator==(const Collective&, const Collective&) = default;
};

struct ShardingConstraint {
  Annotation annotation;
  int64_t group = 0;  // If it is not 0, the arrays of one group are sharded alike.
  friend bool operator==(const ShardingConstraint&, const ShardingConstraint&) = default;
};

// A value of one of those types, or none. The most frequent ones are held in place, and copies share the others.
class Attributes {
  using Shared =
      std::variant<Tensor, Callee, FloatBits, TopK, Triangle, Fft, Gather, Scatter, SliceBounds, Padding, Window,
                   DotDims, Convolution, TriangularSolve, CustomCall, Collective, ShardingConstraint, ManualRegion>;
  using Pointer = std::shared_ptr<const Shared>;
  template <typename T>
  static constexpr bool kIsInPlace = std::is_same_v<T, Position> || std::is_same_v<T, Along> ||
                                     std::is_same_v<T, Dimensions> || std::is_same_v<T, Comparison>;

 public:
  Attributes() = default;
  template <typename T>
    requires kIsInPlace<T>
  Attributes(T value) : held_(std::move(value)) {}
  template <typename T>
    requires(!std::is_same_v<T, Attributes> && !kIsInPlace<T> && std::is_constructible_v<Shared, T>)
  Attributes(T value) : held_(share(std::move(value))) {}

  bool empty() const { return std::holds_alternative<std::monostate>(held_); }

  // Null if it is of another type.
  template <typename T>
  const T* find() const {
    if constexpr (kIsInPlace<T>) {
      return std::get_if<T>(&held_);
    } else {
      return std::get_if<T>(shared());
    }
  }

  // Starts to fetch what is not held in place. In a large graph that is not in the cache.
  void prefetch() const;

  friend bool operator==(const Attributes& a, const Attributes& b);

 private:
  static Pointer share(Shared&& value);
  const Shared* shared() const {
    const Pointer* pointer = std::get_if<Pointer>(&held_);
    return pointer ? pointer->get() : nullptr;
  }

  std::variant<std::monostate, Position, Along, Dimensions, Comparison, Pointer> held_;
};

}  // namespace canter::hlo
