// Puts the features last in the arrays of a convolutional network, whatever layout its author chose.
//
// The convolution kernels want that, and so do their epilogues. Each convolution is rebuilt so, and the change spreads
// to the ops that read it for as long as they can take it. Transposes remain only where it enters and leaves.
#include "cpu/lowering/rules.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Builder;
using hlo::Graph;
using hlo::NodeId;
using hlo::Op;
using hlo::Value;
using hlo::Values;

// Fewer features would not fill a vector, and are better left where they are.
constexpr int64_t kMinFeatures = 8;

// That of a 16 x 16 patch. A larger window with a smaller result is taken for a gradient.
constexpr int64_t kMaxFilterTaps = 256;

// The permutation that moves dimension `d` to the end.
Dims moving_last(int rank, int64_t d) { return concat(complement(rank, Dims{d}), Dims{d}); }

void renumber(const Dims& order, int64_t& first, int64_t& second, Dims& spatial) {
  const Dims moved_to = inverse_permutation(order);
  first = moved_to[first];
  second = moved_to[second];
  spatial = pick(moved_to, spatial);
}

class Mover {
 public:
  explicit Mover(Graph& graph) : graph_(graph), b_(graph), copies_(graph.size()) {}

  void run() {
    const NodeId size = graph_.size();
    for (NodeId id = 0; id < size; ++id) {
      const Value x = graph_.value(id);
      b_.span = x->span;
      if (x->is_tuple || x->operands.empty() || x.shape().count() == 0) continue;
      const Moved moved = x.is(Op::kConvolution) ? move_convolution(x) : move(x);
      if (!moved.value) continue;
      const bool is_as_before = moved.feature < 0 || moved.feature == x.rank() - 1;
      if (!is_as_before) copies_[id] = {moved, true};
      graph_.replace(
          id, (is_as_before ? moved.value
                            : b_.transpose(moved.value, inverse_permutation(moving_last(x.rank(), moved.feature))))
                  .id());
    }
    if (graph_.size() > size) graph_.sweep();
  }

 private:
  // An array with dimension `feature` moved to the end, or as it was if that is negative.
  struct Moved {
    Value value;
    int64_t feature = -1;
  };
  struct Copy {
    Moved moved;
    bool is_original = false;  // Whether the array is computed so, and not merely transposed for a reader.
  };

  // That of the first of these operands that is computed with its features last, or -1.
  int64_t moved_feature(Value x, size_t first, size_t end) const {
    for (size_t i = first; i < end; ++i) {
      if (const Copy& copy = copies_[x->operands[i]]; copy.is_original) return copy.moved.feature;
    }
    return -1;
  }

  Value operand(Value x, size_t i, int64_t feature) {
    Copy& copy = copies_[x->operands[i]];
    if (copy.moved.feature == feature) return copy.moved.value;
    const Value transposed = b_.transpose(x.operand(i), moving_last(x.operand(i).rank(), feature));
    if (!copy.is_original) copy.moved = {transposed, feature};
    return transposed;
  }

  Moved move_convolution(Value x) {
    Convolution config = x->as<Convolution>();
    ConvDims& dims = config.dims;
    const int64_t features = x.sizes()[dims.output_feature], groups = config.feature_groups * config.batch_groups;
    // The gradient of a filter has a large window and a small result, which nothing gains from moving.
    const int64_t taps = product(config.window.sizes);
    const bool slides =
        taps <= std::max(kMaxFilterTaps, product(pick(x.sizes(), dims.output_spatial))) && moved_feature(x, 1, 2) < 0;
    int64_t moved[] = {moved_feature(x, 0, 1), moved_feature(x, 1, 2), -1};
    if (slides && (features / groups >= kMinFeatures || (groups >= kMinFeatures && moved[0] == dims.input_feature))) {
      moved[2] = dims.output_feature;
      if (x.operand(0).sizes()[dims.input_feature] >= kMinFeatures) moved[0] = dims.input_feature;
    }
    if (std::ranges::all_of(moved, [&](int64_t d) { return d < 0 || d == x.rank() - 1; })) return {};
    const auto order = [&](int i) { return moved[i] < 0 ? iota_dims(x.rank()) : moving_last(x.rank(), moved[i]); };
    const auto side = [&](int i) { return moved[i] < 0 ? x.operand(i) : operand(x, i, moved[i]); };
    renumber(order(0), dims.input_batch, dims.input_feature, dims.input_spatial);
    renumber(order(1), dims.kernel_input_feature, dims.kernel_output_feature, dims.kernel_spatial);
    renumber(order(2), dims.output_batch, dims.output_feature, dims.output_spatial);
    const Value input = side(0);
    return {b_.convolution(input, side(1), std::move(config), x.type()), moved[2]};
  }

  Moved move_reduce(Value x, int64_t feature) {
    if (x->dimensions().size() > 1 && !hlo::commutative_op(x->bodies[0])) return {};
    Dims reduced = pick(inverse_permutation(moving_last(x.operand(0).rank(), feature)), x->dimensions());
    std::ranges::sort(reduced);
    const Value result = b_.reduce(Values{operand(x, 0, feature)}, Values{x.operand(1)}, reduced, x->bodies[0])[0];
    const Dims kept = complement(x.operand(0).rank(), x->dimensions());
    return {result, kept.contains(feature) ? std::ranges::find(kept, feature) - kept.begin() : -1};
  }

  // The features must stay one dimension.
  Moved move_reshape(Value x, int64_t feature) {
    const Dims &from = x.operand(0).sizes(), strides = row_major_strides(x.sizes());
    for (int64_t d = 0; d < x.rank(); ++d) {
      if (x.sizes()[d] == from[feature] && strides[d] == row_major_strides(from)[feature])
        return {b_.reshape(operand(x, 0, feature), pick(x.sizes(), moving_last(x.rank(), d))), d};
    }
    return {};
  }

  // For the views that add or reorder dimensions. The features are at `to` in the result.
  Moved move_view(Value x, int64_t feature, const Dims& places) {
    const int64_t to = places[feature];
    const Dims order = moving_last(x.rank(), to);
    const Dims dims = pick(inverse_permutation(order), pick(places, moving_last(places.size(), feature)));
    const Value input = operand(x, 0, feature);
    return {x.is(Op::kTranspose) ? b_.transpose(input, inverse_permutation(dims))
                                 : b_.broadcast(input, pick(x.sizes(), order), dims),
            to};
  }

  Moved move(Value x) {
    const int64_t feature = moved_feature(x, 0, x->operands.size());
    if (feature < 0) return {};
    switch (x->op) {
      case Op::kReduce: return move_reduce(x, feature);
      case Op::kReshape: return move_reshape(x, feature);
      case Op::kTranspose: return move_view(x, feature, inverse_permutation(x->dimensions()));
      case Op::kBroadcast: return move_view(x, feature, x->dimensions());
      default: break;
    }
    if (feature >= x.rank()) return {};
    std::optional<hlo::Node> node = with_moved_attributes(x, feature);
    if (!node) return {};
    Values operands = x.operands();
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].rank() == x.rank()) operands[i] = operand(x, i, feature);
    }
    node->shape.dims = pick(x.sizes(), moving_last(x.rank(), feature));
    return {b_.add(*std::move(node), operands), feature};
  }

  // For the ops whose operands are scalars, or have the dimensions of the result.
  static std::optional<hlo::Node> with_moved_attributes(Value x, int64_t feature) {
    const Dims order = moving_last(x.rank(), feature), moved_to = inverse_permutation(order);
    const auto moved = [&](const Dims& list) { return pick(list, order); };
    const auto with = [&](auto attributes) {
      hlo::Node node = *x;
      node.attributes = std::move(attributes);
      return node;
    };
    switch (x->op) {
      case Op::kConcatenate: return with(hlo::Along{moved_to[x->dimension()]});
      case Op::kReverse: {
        Dims reversed = pick(moved_to, x->dimensions());
        std::ranges::sort(reversed);
        return with(hlo::Dimensions{reversed});
      }
      case Op::kSlice: {
        const auto& [starts, limits, strides] = x->as<SliceBounds>();
        return with(SliceBounds{moved(starts), moved(limits), moved(strides)});
      }
      case Op::kPad: {
        const auto& [low, high, interior] = x->as<Padding>();
        return with(Padding{moved(low), moved(high), moved(interior)});
      }
      case Op::kReduceWindow:
      case Op::kSelectAndScatter: {
        const auto& w = x->as<Window>();
        if (w.sizes[feature] > 1) return std::nullopt;  // The order within a window must stay.
        return with(Window{moved(w.sizes), moved(w.strides), moved(w.pad_low), moved(w.pad_high),
                           moved(w.base_dilations), moved(w.window_dilations)});
      }
      default: return family(x->op) == hlo::Family::kElementwise ? std::optional(*x) : std::nullopt;
    }
  }

  Graph& graph_;
  Builder b_;
  std::vector<Copy> copies_;  // By node of the graph as it was.
};

void move_features(Graph& graph) {
  bool has_convolution = false;
  for (const NodeId id : graph.ids()) {
    if (family(graph[id].op) == hlo::Family::kControl) std::ranges::for_each(graph[id].bodies, move_features);
    has_convolution |= graph[id].op == Op::kConvolution;
  }
  if (has_convolution) Mover(graph).run();
}

}  // namespace

Value with_input_features_last(Builder& b, Value input, ConvDims& dims) {
  const Dims order = moving_last(input.rank(), dims.input_feature);
  renumber(order, dims.input_batch, dims.input_feature, dims.input_spatial);
  return b.transpose(input, order);
}

Status assign_layouts(hlo::Module& module, const hlo::PassOptions& options) {
  if (!options.exact) move_features(module.entry());
  return {};
}

}  // namespace canter::cpu
