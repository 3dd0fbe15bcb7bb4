#include "hlo/spmd/factors.h"

#include <numeric>

#include "hlo/match.h"

namespace canter::hlo {
namespace {

using enum Factors::Kind;

struct Place {
  int64_t array, dim;
};
using Places = SmallVector<Place, 4>;

class RuleWriter {
 public:
  explicit RuleWriter(Value x) : x_(x), result_(std::ssize(x->operands)) {
    for (const Value operand : x.operands()) sizes_.push_back(operand.sizes());
    for (const Shape& shape : x->results()) sizes_.push_back(shape.dims);
    for (const Dims& sizes : sizes_) rule_.arrays.emplace_back(sizes.size());
  }

  Factors write() && {
    const Node& node = *x_;
    const auto in_dims = [&](int64_t d) { return node.dims.contains(d); };
    const auto among_last = [&](int64_t count) { return [=, this](int64_t d) { return d >= rank() - count; }; };
    switch (node.op) {
      case Op::kBroadcast: broadcast(); break;
      case Op::kReshape: reshape(); break;
      case Op::kTranspose:
        for (int64_t d = 0; d < rank(); ++d) add(kParallel, {{0, node.dims[d]}, {result_, d}});
        break;
      case Op::kReverse: aligned(in_dims); break;
      case Op::kAllReduce:
      case Op::kCollectiveBroadcast:
      case Op::kCollectivePermute:
      case Op::kSlice:
      case Op::kDynamicSlice:
      case Op::kDynamicUpdateSlice: aligned([](int64_t) { return false; }); break;
      case Op::kPad: {
        const auto& by = node.as<Padding>();
        aligned([&](int64_t d) { return by.low[d] || by.high[d] || by.interior[d]; });
        break;
      }
      case Op::kConcatenate:
      case Op::kSort: aligned([&](int64_t d) { return d == node.index; }); break;
      case Op::kReduceWindow:
      case Op::kSelectAndScatter: {
        const auto& w = node.as<Window>();
        aligned([&](int64_t d) {
          return w.sizes[d] != 1 || w.strides[d] != 1 || w.pad_low[d] || w.pad_high[d] || w.base_dilations[d] != 1;
        });
        break;
      }
      case Op::kAllGather:
      case Op::kAllToAll:
      case Op::kReduceScatter: aligned([](int64_t d) { return d == 0; }); break;
      case Op::kTopK: aligned(among_last(1)); break;
      case Op::kFft: aligned(among_last(std::ssize(node.dims))); break;
      case Op::kCholesky:
      case Op::kTriangularSolve: aligned(among_last(2)); break;
      case Op::kCustomCall:
        if (const auto& given = node.as<CustomCall>().factors) return *given;
        break;
      case Op::kReduce: reduce(); break;
      case Op::kDot: dot(); break;
      case Op::kConvolution: convolution(); break;
      case Op::kGather: gather(); break;
      case Op::kScatter: scatter(); break;
      default:
        if (family(node.op) == Family::kElementwise) aligned([](int64_t) { return false; });
    }
    return std::move(rule_);
  }

 private:
  int64_t rank() const { return std::ssize(sizes_[result_]); }

  void add(Factors::Kind kind, const Places& places, int64_t size) {
    if (size <= 1) return;
    for (const auto [array, dim] : places) rule_.arrays[array][dim].push_back(static_cast<int>(rule_.factors.size()));
    rule_.factors.push_back({size, kind});
  }

  // For whole dimensions. If their sizes differ, the op moves elements along them.
  void add(Factors::Kind kind, const Places& places) {
    int64_t size = 0;
    for (const auto [array, dim] : places) {
      size = std::gcd(size, sizes_[array][dim]);
      if (sizes_[array][dim] != sizes_[places[0].array][places[0].dim]) kind = kWhole;
    }
    add(kind, places, size);
  }

  Places in_each(int64_t first, int64_t count, int64_t dim, Places places = {}) const {
    for (int64_t array = first; array < first + count; ++array) {
      if (!sizes_[array].empty()) places.push_back({array, dim});
    }
    return places;
  }

  // All arrays but the scalars have the same dimensions. `mixes` picks those along which the op is not elementwise.
  template <typename Mixes>
  void aligned(const Mixes& mixes) {
    for (int64_t d = 0; d < rank(); ++d) {
      const bool is_slice = x_.is(Op::kSlice) || x_.is(Op::kDynamicSlice);
      // The device that has a single element can give it to the others, or overwrite it.
      if (is_slice && sizes_[result_][d] == 1) add(combined(), {{0, d}});
      if ((x_.is(Op::kDynamicSlice) || x_.is(Op::kTopK)) && sizes_[0][d] != sizes_[result_][d]) continue;
      Places places = in_each(0, std::ssize(sizes_), d);
      const bool is_cut = x_.is(Op::kDynamicUpdateSlice) && sizes_[1][d] != sizes_[0][d];
      if (is_cut) places.erase(places.begin() + 1);
      add((is_cut && sizes_[1][d] != 1) || mixes(d) ? kWhole : kParallel, places);
    }
  }

  void broadcast() {
    for (int64_t d = 0; d < rank(); ++d) {
      const int64_t from = std::ranges::find(x_->dims, d) - x_->dims.begin();
      add(kParallel, from < x_->dims.size() ? Places{{0, from}, {result_, d}} : Places{{result_, d}});
    }
  }

  // Walks both shapes, and takes off what they have in common. Where they part, there is nothing until they meet again.
  void reshape() {
    if (x_.shape().count() == 0) return;
    Dims from = sizes_[0], to = sizes_[1];
    for (int64_t i = 0, j = 0; i < from.size() && j < to.size();) {
      if (from[i] == 1 || to[j] == 1) {
        ++(from[i] == 1 ? i : j);
      } else if (const int64_t shared = std::gcd(from[i], to[j]); shared > 1) {
        add(kParallel, {{0, i}, {1, j}}, shared);
        from[i] /= shared;
        to[j] /= shared;
      } else {
        for (int64_t left = from[i++], right = to[j++]; left != right;)
          left < right ? left *= from[i++] : right *= to[j++];
      }
    }
  }

  void reduce() {
    const int64_t count = result_ / 2;
    for (int64_t d = 0, kept = 0; d < sizes_[0].size(); ++d) {
      x_->dims.contains(d) ? add(combined(), in_each(0, count, d))
                           : add(kParallel, in_each(result_, count, kept++, in_each(0, count, d)));
    }
  }

  void dot() {
    const auto& dims = x_->as<DotDims>();
    int64_t d = 0;
    for (size_t i = 0; i < dims.lhs_batch.size(); ++i)
      add(kParallel, {{0, dims.lhs_batch[i]}, {1, dims.rhs_batch[i]}, {2, d++}});
    for (const int64_t free : complement(sizes_[0].size(), concat(dims.lhs_batch, dims.lhs_contracting)))
      add(kParallel, {{0, free}, {2, d++}});
    for (const int64_t free : complement(sizes_[1].size(), concat(dims.rhs_batch, dims.rhs_contracting)))
      add(kParallel, {{1, free}, {2, d++}});
    for (size_t i = 0; i < dims.lhs_contracting.size(); ++i)
      add(combined(), {{0, dims.lhs_contracting[i]}, {1, dims.rhs_contracting[i]}});
  }

  // The groups are the first factor, if there are any.
  void convolution() {
    const auto& [dims, window, feature_groups, batch_groups] = x_->as<Convolution>();
    const Place batch{0, dims.input_batch}, feature{0, dims.input_feature};
    const Places outputs{{1, dims.kernel_output_feature}, {2, dims.output_feature}};
    const int64_t groups = feature_groups * batch_groups;
    add(kParallel, {feature_groups > 1 ? feature : batch, outputs[0], outputs[1]}, groups);
    add(kParallel, {batch, {2, dims.output_batch}}, sizes_[2][dims.output_batch]);
    add(kParallel, outputs, sizes_[2][dims.output_feature] / groups);
    add(combined(), {feature, {1, dims.kernel_input_feature}}, sizes_[1][dims.kernel_input_feature]);
    for (size_t i = 0; i < dims.input_spatial.size(); ++i)
      add(kWhole, {{0, dims.input_spatial[i]}, {2, dims.output_spatial[i]}});
  }

  // `big` has the places of a dimension of what is indexed, and `small` those of one of the slices or updates.
  template <typename Big, typename Small>
  void indexing(int64_t indices, const Big& big, const Small& small, Factors::Kind of_index, Factors::Kind of_batch) {
    const auto& dims = x_->as<IndexingDims>();
    const auto both = [](Places places, const Places& more) {
      places.append(more);
      return places;
    };
    const Dims index_dims = complement(sizes_[indices].size(), Dims{dims.index_vector_dim});
    const Dims batch_dims = complement(index_dims.size() + dims.window_dims.size(), dims.window_dims);
    for (size_t i = 0; i < index_dims.size(); ++i) {
      const Places places = both({{indices, index_dims[i]}}, small(batch_dims[i]));
      const size_t k =
          std::ranges::find(dims.indices_batching_dims, index_dims[i]) - dims.indices_batching_dims.begin();
      k < dims.indices_batching_dims.size() ? add(kParallel, both(places, big(dims.operand_batching_dims[k])))
                                            : add(of_batch, places);
    }
    const Dims spanned = complement(sizes_[0].size(), concat(dims.collapsed_dims, dims.operand_batching_dims));
    for (size_t i = 0; i < spanned.size(); ++i) {
      const Places window = small(dims.window_dims[i]);
      if (sizes_[window[0].array][window[0].dim] == sizes_[0][spanned[i]] && !dims.index_map.contains(spanned[i]))
        add(kParallel, both(window, big(spanned[i])));
    }
    for (const int64_t d : dims.collapsed_dims) {
      if (dims.index_map.contains(d)) add(of_index, big(d));
    }
  }

  void gather() {
    indexing(
        1, [](int64_t d) { return Places{{0, d}}; }, [](int64_t d) { return Places{{2, d}}; }, combined(), kParallel);
  }

  void scatter() {
    const int64_t count = result_ / 2;
    indexing(
        count, [&](int64_t d) { return in_each(result_, count, d, in_each(0, count, d)); },
        [&](int64_t d) { return in_each(count + 1, count, d); }, kParallel, combined());
  }

  Factors::Kind combined() const { return combiner_of(x_) ? kReduced : kWhole; }

  const Value x_;
  const int64_t result_;  // The number of the first result among the arrays.
  std::vector<Dims> sizes_;
  Factors rule_;
};

}  // namespace

std::vector<Split> Factors::project(size_t array, const Sharding& sharding) const {
  std::vector<Split> splits(factors.size());
  for (size_t d = 0; d < arrays[array].size(); ++d) {
    Split rest = sharding.dims[d];
    for (const int factor : arrays[array][d]) {
      const int64_t count = std::gcd(rest.count(), factors[factor].size);
      splits[factor] = rest.major(count);
      if (count != factors[factor].size) break;
      rest = rest.minor(rest.count() / count);
    }
  }
  return splits;
}

Sharding Factors::compose(size_t array, const std::vector<Split>& splits) const {
  Sharding sharding;
  for (const auto& dim : arrays[array]) {
    Split& split = sharding.dims.emplace_back();
    for (const int factor : dim) {
      split = join(split, splits[factor]);
      if (splits[factor].count() != factors[factor].size) break;
    }
  }
  return sharding;
}

void Factors::drop_unusable(std::vector<Split>& splits) const {
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Array& array : arrays) {
      for (const auto& dim : array) {
        for (size_t i = 1; i < dim.size(); ++i) {
          if (!splits[dim[i]] || splits[dim[i - 1]].count() == factors[dim[i - 1]].size) continue;
          splits[dim[i]] = {};
          changed = true;
        }
      }
    }
  }
}

bool Factors::has(size_t array, int factor) const {
  return std::ranges::any_of(arrays[array], [&](const auto& dim) { return dim.contains(factor); });
}

Factors factors_of(Value x) { return RuleWriter(x).write(); }

Factors elementwise_factors(DimsView sizes, size_t arrays) {
  Factors rule;
  Factors::Array array;
  for (const int64_t size : sizes) {
    array.push_back({static_cast<int>(rule.factors.size())});
    rule.factors.push_back({size, kParallel});
  }
  rule.arrays.assign(arrays, array);
  return rule;
}

std::optional<Op> combiner_of(Value x) {
  if (x->is_tuple) return std::nullopt;
  const std::optional<Op> op = x->bodies.empty() ? Op::kAdd : commutative_op(x->bodies[0]);
  return op && identity_of(*op, x.type()) ? op : std::nullopt;
}

}  // namespace canter::hlo
