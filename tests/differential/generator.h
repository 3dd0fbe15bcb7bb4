#pragma once

#include "base/geometry.h"
#include "differential/writer.h"

namespace canter::differential {

enum class Scale : uint8_t {
  kSmall,  // Arrays of up to a few hundred elements, of any type, and any op.
  kLarge,  // Arrays of 128 KiB and more, which are tiled, updated in place and shared among threads.
};

inline Scale scale_of(uint64_t seed) { return seed % 16 == 0 ? Scale::kLarge : Scale::kSmall; }

// A valid program and its inputs. Each twist seeds one step anew, so changing it keeps the steps before that.
Program generate(uint64_t seed, std::span<const uint32_t> twists = {});
Program generate_attention(uint64_t seed, bool has_gradient = false);

// The state of `generate`, and what its steps share.
class Generator : public Writer {
 public:
  explicit Generator(uint64_t seed);

  Random random;
  const Scale scale;
  const bool rounds;                 // As in Program.
  std::span<const uint32_t> twists;  // Those that are left.
  Vars counters;                     // Of the loops around this point.

  bool one_in(int64_t count) { return random.one_in(count); }
  bool is_large() const { return scale == Scale::kLarge; }
  // Limits on an array's elements, and on the elements that one op goes through.
  int64_t max_count() const { return is_large() ? 300'000 : 1500; }
  int64_t max_work() const { return is_large() ? 600'000 : 12'000; }

  ElementType some_type();
  int64_t some_size(int64_t most);
  Dims some_sizes();
  // A sorted subset of the numbers below `count`.
  Dims some_of(int64_t count);

  // A value that exists already, most often one of the last.
  Var recent();
  // A value of this shape, old or new.
  Var any(const Shape& shape);
  Var new_value(const Shape& shape);
  // Integers, most of them from 0 to `last`.
  Var indices(const Shape& shape, int64_t last);
  ElementType index_type();

  Var convert(const Var& x, ElementType type);
  Var reshape(const Var& x, const Dims& sizes) { return move("reshape", {x}, 1, sizes); }
  Var broadcast(const Var& x, const Dims& sizes, DimsView dims = {});
  Var iota(const Shape& shape, int64_t dimension);
  Var pad(const Var& x, const Dims& low, const Dims& high, const Dims& interior);
  Var compare(std::string_view direction, const Var& a, const Var& b, bool total_order = false);
  Var select(const Var& condition, const Var& a, const Var& b);
  Var binary(std::string_view op, const Var& a, const Var& b) { return emit(op, {a, b}, a.shape); }

  // Each of these gives a value that is made from `x` and has a property. `fitted` has this shape.
  Var fitted(Var x, const Shape& shape);
  Var bounded(const Var& x, double bound);
  Var with_fixed_nans(const Var& x);
  Var without_nans(const Var& x);

  // Adds ops to the current region, and offers their results.
  void add_steps(int64_t count);
  void add_elementwise_steps(int64_t count);

 private:
  const bool has_empty_arrays_;
  std::vector<ElementType> palette_;  // Few types to a program, so that its ops find operands.
};

// A step adds an op or an idiom that starts from `x`, and returns its results: none if `x` does not suit it.
struct Step {
  Vars (*add)(Generator& g, const Var& x);
  int small_weight, large_weight;
};
std::span<const Step> elementwise_steps();
std::span<const Step> movement_steps();
std::span<const Step> reduction_steps();
std::span<const Step> product_steps();
std::span<const Step> control_steps();
std::span<const Step> update_steps();

// An elementwise op that takes no attribute.
struct ElementwiseOp {
  std::string_view name;
  int arity;
  std::string_view kinds;    // Of operand: boolean, signed, unsigned, float, complex, by first letter.
  std::string_view rounded;  // Those for which the result is not exactly defined.

  bool takes(ElementType type) const;
  Tolerance tolerance(ElementType type) const;
  ElementType result_type(ElementType type) const;
};
std::span<const ElementwiseOp> elementwise_ops();
std::string comparison_attrs(std::string_view direction, bool total_order);

// A result that is right only within a tolerance, so that nothing may be computed from it.
struct Approximation {
  Var value;
  Tolerance tolerance;
};
std::optional<Approximation> elementary_function(Generator& g, const Var& x);
std::optional<Approximation> fourier_transform(Generator& g, const Var& x);

// A body that combines the elements of one or more arrays, with one right result in whatever order `freedom` allows.
struct Combiner {
  enum class Freedom : uint8_t { kNone, kGrouping, kAnyOrder };
  Combiner(Generator& g, ElementType first, int64_t terms, Freedom freedom, size_t most_inputs = 3);

  // Fit to be combined: `x`, and other arrays of its sizes.
  Vars inputs(Generator& g, const Var& x) const;
  Vars initial_values(Generator& g, bool identities_only) const;
  Vars emit(Generator& g, std::string_view op, const Vars& operands, const Dims& sizes, std::string_view attrs) const;

  struct Part {
    ElementType type;
    Scalar identity;
    double bound = INFINITY;  // On its elements.
    std::string_view op;
  };
  std::vector<Part> parts;
  int64_t terms;
  std::string body;
};

// `x` with a part replaced, at times by something made from another part.
Var update_slice(Generator& g, const Var& x);

// A window that slides over these sizes, and its padding as an attribute.
Window some_window(Generator& g, const Dims& sizes, bool dilates);
Dims window_positions(const Window& window, const Dims& sizes);
std::string padding_attr(const Window& window);

}  // namespace canter::differential
