#pragma once

#include <unordered_map>

#include "cpu/codegen/elements.h"
#include "cpu/codegen/nest.h"

namespace canter::cpu {

// An index into each dimension of an array.
using Index = std::vector<Affine>;

// What is the same for every nest of one graph.
struct NestContext {
  const hlo::Graph& graph;
  const std::vector<bool>& in_memory;  // By node: whether it is read from a buffer rather than computed where needed.
  const std::vector<uint32_t>& uses;
  const Machine& machine;
  bool exact;
};

// The loops and the index arithmetic of a nest under construction.
class LoopBuilder {
 public:
  // For each dimension passed to `loops`, in order, the extents of the loops that it has been split into.
  using Splits = std::vector<Dims>;

  LoopBuilder(Nest& nest, const Machine& machine, Splits& splits)
      : nest(nest), vir(nest.body, machine), splits_(splits) {}

  Nest& nest;
  vir::Builder vir;

  // Adds loops over these sizes, inside those that there are, and returns their indices.
  Index loops(Nest::Loop::Kind kind, DimsView sizes);
  void add_loop(Nest::Loop::Kind kind, int64_t extent);
  // Whether a division would have been free had a loop been split, which `splits` now records. Build the nest again.
  bool wants_split() const { return wants_split_; }

  Interval range(const Affine& index) const { return range_of(index, nest.ranges); }
  // The quotient, rounded down, and the remainder.
  std::pair<Affine, Affine> divide(const Affine& index, int64_t divisor);
  // A mask that is on if 0 <= index < size, or none if that always holds.
  vir::Value is_within(const Affine& index, int64_t size);
  // An i32, or an i64 if that is asked for or needed.
  vir::Value to_integer(const Affine& index, bool wide = false);
  // An integer known to lie within `bounds`.
  Affine to_index(vir::Value integer, Interval bounds);

 private:
  vir::Value value_of(const Affine& index);
  Affine as_atom(vir::Value value, Interval range);
  void ask_for_split(const Affine& index, int64_t divisor);

  Splits& splits_;
  int dimensions_ = 0;
  SmallVector<std::array<int, 2>, 8> origins_;  // By loop: its dimension, and its place among that one's splits.
  bool wants_split_ = false;
};

// Fills the body of a nest with the computation of HLO values, an element at a time. A node that is not in memory is
// computed in place, at the index that its user asks for: this is what fusion comes down to.
class NestBuilder : public LoopBuilder {
 public:
  // An element of an array. Unless `guard` is absent or on, it may lie outside the array, and its value is arbitrary.
  struct Place {
    Affine flat;
    Index index;  // Empty if only `flat` is known.
    vir::Value guard;
    uint32_t key = 0;  // The same for equal `flat` and `guard`.
  };

  // The first `outputs` buffers are the nest's results.
  NestBuilder(Nest& nest, const NestContext& context, Splits& splits, int outputs);

  Elements elements;
  // The arrays behind the buffers that follow the outputs.
  std::vector<hlo::Value> inputs;
  // Nodes that are in memory for other nests, because this one computes them and writes them to its last outputs.
  std::span<const hlo::NodeId> extra_outputs;
  // Set if a body holds an op that cannot be computed an element at a time.
  Status status;

  bool exact() const { return context_.exact; }
  Place place(DimsView sizes, Index index, vir::Value guard = {});
  Place flat_place(Affine flat, vir::Value guard = {});

  Element get(hlo::Value x, const Place& at);
  Element get_scalar(hlo::Value x) { return get(x, flat_place(0)); }
  // Like `get`, but computes `x` even though it is in memory.
  Element compute(hlo::Value x, const Place& at);
  // sum + x at a place, as one fused multiply-add where that is allowed.
  Element add_to(Element sum, hlo::Value x, const Place& at);
  std::vector<Element> call(const hlo::Graph& body, std::span<const Element> arguments);

  Element choose(std::span<const Element> choices, const Affine& position);
  Element read(int buffer, const Shape& shape, const Place& at, bool reads_own_writes = false);
  void write(int buffer, const Shape& shape, const Place& at, Element value);
  // Every write must follow all reads, since an output may replace an input. The kernel's own value may not have needed
  // an extra output, so getting one can be such a read.
  std::vector<Element> get_extra_outputs(const Place& at);
  void write_extra_outputs(const Place& at, std::span<const Element> values);
  int buffer_of(hlo::Value x);

  // A run-time index, clamped to bounds that include 0. `unchanged`, if given, is narrowed to where it was within them.
  Affine clamped(Element index, Interval bounds, vir::Value* unchanged = nullptr);
  // The index of the first element that a dynamic slice or update of `sizes` touches.
  Index slice_start(hlo::Value slice, size_t first_start, DimsView sizes);
  // For a gather or scatter, given the index along the dimensions of `indices` other than the vector's: component `i`.
  Element index_component(hlo::Value indices, const IndexingDims& dims, Index batch, int i, vir::Value guard);
  // Where a scatter takes the element of its updates at `from`. The guard is on if that is inside the result.
  Place scatter_target(hlo::Value scatter, const Index& from);
  // From an index into a padded array to one into the array; `inside` is narrowed to where that holds.
  Affine unpad(const Affine& index, int64_t low, int64_t dilation, int64_t size, vir::Value& inside);

  // The parameters of a body, and what has been computed from them.
  struct Scope {
    // A value is held in registers, or is a buffer.
    struct Binding {
      std::vector<Element> elements;
      int buffer = -1;
      bool is_written = false;
    };
    std::vector<Binding> parameters;
    std::vector<uint32_t> uses;
    std::unordered_map<uint64_t, Element> known;
    std::vector<std::optional<Binding>> settled;  // By node, if any but the parameters have been given their values.

    const Binding* binding_of(hlo::Value x) const {
      if (x.is(hlo::Op::kParameter)) return &parameters[x->position()];
      return x.id() < settled.size() && settled[x.id()] ? &*settled[x.id()] : nullptr;
    }
  };
  // Until the next call, `get` takes values of the scope's body. Returns the scope that was in force.
  Scope* enter(Scope* scope) { return std::exchange(scope_, scope); }

 private:
  struct PlaceKey {
    Affine flat;
    vir::Id guard;
    friend bool operator==(const PlaceKey&, const PlaceKey&) = default;
    size_t operator()(const PlaceKey& key) const { return key.flat.hash() + key.guard; }
  };

  bool in_body() const { return scope_ != &top_; }
  bool is_fusible_product(hlo::Value x) const;
  Index index_of(const Place& at, DimsView sizes);
  Element get_at(hlo::Value x, Index index, vir::Value guard) {
    return get(x, place(x.sizes(), std::move(index), guard));
  }
  Element stored(hlo::Value x, const Place& at);
  Element elementwise(hlo::Value x, const Place& at);
  Element fused_multiply_add(hlo::Value product, Element addend, vir::Signs signs, const Place& at);
  Element view(hlo::Value x, const Place& at);
  Element padded(hlo::Value x, const Place& at);
  Element concatenated(hlo::Value x, const Place& at);
  Element updated(hlo::Value x, const Place& at);
  Element gathered(hlo::Value x, const Place& at);
  Element reduced(hlo::Value x, const Place& at);
  vir::Inst access(vir::Op op, ElementType type, Nest::Access access);

  const NestContext& context_;
  const int outputs_;
  Scope top_;
  Scope* scope_ = &top_;
  std::unordered_map<PlaceKey, uint32_t, PlaceKey> place_keys_;
};

}  // namespace canter::cpu
