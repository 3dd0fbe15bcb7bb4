#include <algorithm>

#include "cpu/lowering/rules.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;
using hlo::Values;

// Generated code interleaves so many vectors in its registers.
constexpr int64_t kMaxStep = 4;
// With fewer elements, one more kernel costs more than a gather.
constexpr int64_t kMinElements = 1024;

// Padding between the elements of a row, as in the gradient of a strided slice, makes each lane look for its element.
// This gives every element its padding as a short row, so that whole vectors are interleaved.
Values dilate_by_rows(hlo::Rewriter& rw, Value x) {
  Padding padding = x->as<Padding>();
  if (x.rank() == 0 || x.shape().count() < kMinElements) return {};
  const Value input = x.operand(0);
  const int64_t step = std::exchange(padding.interior.back(), 0) + 1;
  if (step == 1 || step > kMaxStep || padding.low.back() < 0 || input.shape().count() > x.shape().count()) return {};

  const int64_t phase = padding.low.back() % step;
  Padding around{Dims(x.rank() + 1), Dims(x.rank() + 1), Dims(x.rank() + 1)};
  around.low.back() = phase;
  around.high.back() = step - 1 - phase;
  Dims sizes = input.sizes();
  sizes.back() *= step;
  Value rows = rw.pad(rw.reshape(input, concat(input.sizes(), Dims{1})), x.operand(1), std::move(around));
  padding.low.back() -= phase;
  padding.high.back() = x.sizes().back() - sizes.back() - padding.low.back();
  // Unless its readers can go through whole rows, they would divide their index again.
  if (padding.high.back() % step != 0) rows = rw.barrier(Values{rows})[0];
  return {rw.pad(rw.reshape(rows, sizes), x.operand(1), std::move(padding))};
}

constexpr hlo::Rule kRules[] = {{"dilate-by-rows", {Op::kPad}, hlo::Numerics::kExact, dilate_by_rows}};

}  // namespace

std::span<const hlo::Rule> padding_rules() { return kRules; }

}  // namespace canter::cpu
