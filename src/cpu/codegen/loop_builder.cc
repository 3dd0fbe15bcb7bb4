#include <numeric>

#include "base/floor_div.h"
#include "cpu/codegen/nest_builder.h"

namespace canter::cpu {

void LoopBuilder::add_loop(Nest::Loop::Kind kind, int64_t extent) {
  const vir::Value index =
      vir.emit({.op = vir::Op::kLoopIndex, .type = vir::Type::kIndex, .imm = static_cast<int64_t>(nest.loops.size())});
  as_atom(index, {0, extent - 1});
  nest.loops.push_back({kind, extent, index.id});
  origins_.push_back({-1, 0});
}

Index LoopBuilder::loops(Nest::Loop::Kind kind, DimsView sizes) {
  Index index(sizes.size());
  for (size_t d = 0; d < sizes.size(); ++d, ++dimensions_) {
    if (splits_.size() <= dimensions_) splits_.push_back(sizes[d] == 1 ? Dims{} : Dims{sizes[d]});
    for (int part = 0; part < splits_[dimensions_].size(); ++part) {
      add_loop(kind, splits_[dimensions_][part]);
      origins_.back() = {dimensions_, part};
      index[d] = index[d] * nest.loops.back().extent + Affine::of(nest.loops.back().index);
    }
  }
  return index;
}

Affine LoopBuilder::as_atom(vir::Value value, Interval range) {
  if (nest.ranges.size() <= value.id) nest.ranges.resize(value.id + 1);
  nest.ranges[value.id] = range;
  return Affine::of(value.id);
}

vir::Value LoopBuilder::value_of(const Affine& index) {
  if (index.is_constant()) return vir.index(index.constant);
  const int64_t position = std::ranges::find(nest.affines, index) - nest.affines.begin();
  if (position == nest.affines.size()) nest.affines.push_back(index);
  return vir.emit({.op = vir::Op::kAffine, .type = vir::Type::kIndex, .imm = position});
}

void LoopBuilder::ask_for_split(const Affine& index, int64_t divisor) {
  for (size_t i = 0; i < nest.loops.size() && !wants_split_; ++i) {
    const int64_t scale = index.scale_of(nest.loops[i].index);
    const auto [dimension, part] = origins_[i];
    if (scale == 0 || dimension < 0) continue;
    const int64_t inner = divisor / std::gcd(divisor, scale);
    const int64_t extent = nest.loops[i].extent;
    if (extent <= inner || extent % inner != 0) continue;
    Dims& parts = splits_[dimension];
    parts[part] = inner;
    parts.insert(parts.begin() + part, extent / inner);
    wants_split_ = true;
  }
}

std::pair<Affine, Affine> LoopBuilder::divide(const Affine& index, int64_t divisor) {
  Affine quotient;
  Affine rest = index.constant;
  for (const auto [atom, scale] : index.terms) {
    scale % divisor == 0 ? quotient.plus(atom, scale / divisor) : rest.plus(atom, scale);
  }
  quotient.constant = floor_div(range(rest).low, divisor);
  rest.constant -= quotient.constant * divisor;
  const Interval bounds = range(rest);
  if (bounds.high < divisor) return {quotient, rest};

  ask_for_split(rest, divisor);
  const Affine more = as_atom(vir.quotient(value_of(rest), divisor), {0, bounds.high / divisor});
  return {quotient + more, as_atom(value_of(rest - more * divisor), {0, divisor - 1})};
}

vir::Value LoopBuilder::to_integer(const Affine& index, bool wide) {
  const Interval bounds = range(index);
  wide |= bounds.low < INT32_MIN || bounds.high > INT32_MAX;
  return vir.splat_index(value_of(index), wide ? vir::Type::kI64 : vir::Type::kI32);
}

Affine LoopBuilder::to_index(vir::Value integer, Interval bounds) {
  return as_atom(vir.emit({.op = vir::Op::kFirstLane,
                           .type = vir::Type::kIndex,
                           .operand = integer.type,
                           .in = {integer.id},
                           .imm = bounds.low >= 0}),
                 bounds);
}

vir::Value LoopBuilder::is_within(const Affine& index, int64_t size) {
  const Interval bounds = range(index);
  if (bounds.within(size)) return {};
  if (bounds.high < 0 || bounds.low >= size) return vir.mask(false);
  const vir::Value integer = to_integer(index);
  vir::Value inside;
  if (bounds.low < 0) inside = vir.less(vir.bits(integer.type, -1), integer);
  if (bounds.high >= size) inside = vir.both(inside, vir.less(integer, vir.bits(integer.type, size)));
  return inside;
}

}  // namespace canter::cpu
