#include "hlo/spmd/factors.h"

#include <numeric>

#include "hlo/match.h"

namespace canter::hlo {

using enum Factors::Kind;

FactorWriter::FactorWriter(Value x) : x_(x) {
  for (const Value operand : x.operands()) sizes_.push_back(operand.sizes());
  for (const Shape& shape : x->results()) sizes_.push_back(shape.dims);
  for (const Dims& sizes : sizes_) rule.arrays.emplace_back(sizes.size());
}

void FactorWriter::add(Factors::Kind kind, const ArrayDims& places, int64_t size) {
  if (size <= 1) return;
  for (const auto [array, dim] : places) rule.arrays[array][dim].push_back(static_cast<int>(rule.factors.size()));
  rule.factors.push_back({size, kind});
}

void FactorWriter::add(Factors::Kind kind, const ArrayDims& places) {
  int64_t common = 0;
  for (const ArrayDim place : places) {
    common = std::gcd(common, size(place));
    if (size(place) != size(places[0])) kind = kWhole;
  }
  add(kind, places, common);
}

ArrayDims FactorWriter::in_each(int64_t first, int64_t count, int64_t dim, ArrayDims places) const {
  for (int64_t array = first; array < first + count; ++array) {
    if (!sizes_[array].empty()) places.push_back({array, dim});
  }
  return places;
}

void FactorWriter::aligned(const std::function<bool(int64_t)>& mixes) {
  for (int64_t d = 0; d < x_->results()[0].rank(); ++d) add(mixes(d) ? kWhole : kParallel, in_all(d));
}

Factors::Kind FactorWriter::combined() const { return combiner_of(x_) ? kReduced : kWhole; }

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

Factors factors_of(Value x) {
  FactorWriter writer(x);
  if (const auto write = op_def(x->op).factors) write(writer, x);
  return std::move(writer.rule);
}

Linearity linearity_of(Value x) {
  const auto linearity = op_def(x->op).linearity;
  return linearity ? linearity(x) : Linearity();
}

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
