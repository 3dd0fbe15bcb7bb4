#include "reference/formula.h"

#include <unordered_map>

#include "stablehlo/defined.h"

namespace canter::reference {

using enum stablehlo::OpKind;
using stablehlo::Op;
using stablehlo::Region;
using stablehlo::Value;

namespace {

constexpr uint32_t kUnknown = UINT32_MAX;
// Calls may be recursive, or double at each level.
constexpr int kMaxCallDepth = 32, kMaxOps = 100'000;

bool is_scalar(Value value) { return value.type().is_tensor() && value.type().rank() == 0; }

// It sees the bits of the types as written, however wide the numbers are held.
stablehlo::ElementFunction bit_cast(ElementType from, ElementType to) {
  if (is_complex(from)) return {};
  return [from, to](std::span<const Scalar> in, ElementType held) {
    const Tensor bits = Tensor::filled({}, convert(in[0], from));
    Tensor cast(Shape{to});
    std::ranges::copy(bits.bytes(), cast.data());
    return convert(cast.get(0), held);
  };
}

}  // namespace

class Formula::Reader {
 public:
  Reader(const stablehlo::Module& module, const Captured& captured) : module_(module), captured_(captured) {}

  uint32_t add(Step step) {
    formula.steps_.push_back(std::move(step));
    return formula.steps_.size() - 1;
  }

  // Gives the slots of the results, or nothing if an op may have a side effect.
  std::optional<Slots> read(const Region& region, const Slots& arguments, int depth) {
    std::unordered_map<uint32_t, uint32_t> slots;  // By value id.
    for (size_t i = 0; i < arguments.size(); ++i) slots[region.argument(i).id()] = arguments[i];
    for (const Op& op : region) {
      Slots operands;
      for (const Value value : op.operands()) {
        const auto [slot, is_captured] = slots.try_emplace(value.id(), kUnknown);
        if (is_captured && is_scalar(value)) slot->second = add({.value = captured_(value)});
        operands.push_back(slot->second);
      }
      if (op.def().has(stablehlo::kTerminator)) return operands;
      const std::optional<Slots> results = ++ops_ > kMaxOps ? std::nullopt : read(op, operands, depth);
      if (!results) break;
      for (size_t i = 0; i < results->size(); ++i) slots[op.results()[i].id()] = (*results)[i];
    }
    return std::nullopt;
  }

  Formula formula;

 private:
  std::optional<Slots> read(const Op& op, const Slots& operands, int depth) {
    if (op.kind() == kCall) {
      const stablehlo::Function callee = module_.find_function(op.attr("callee").text());
      return callee && depth < kMaxCallDepth ? read(callee.body(), operands, depth + 1) : std::nullopt;
    }
    Slots unknown(op.results().size(), kUnknown);
    if (!stablehlo::can_evaluate(op.kind()) || !check_defined(op).ok())
      return op.kind() == kOptimizationBarrier ? std::optional(unknown) : std::nullopt;
    if (!is_scalar(op.result()) || operands.contains(kUnknown)) return unknown;
    if (op.kind() == kBroadcastInDim || op.kind() == kReshape) return operands;
    if (op.kind() == kConstant) {
      const Result<Tensor> value = stablehlo::evaluate(op, {});
      return value.ok() ? Slots{add({.value = value->get(0)})} : unknown;
    }
    const ElementType type = op.result().type().element_type();
    stablehlo::ElementFunction function =
        op.kind() == kBitcastConvert ? bit_cast(op.operands()[0].type().element_type(), type) : element_function(op);
    if (!function) return unknown;
    const std::optional<ScalarOp> arithmetic = op.def().scalar_op;
    formula.rounds_ |=
        (arithmetic ? can_round(*arithmetic) : op.kind() == kFma) && (is_float(type) || is_complex(type));
    return Slots{add({std::move(function), arithmetic, operands, Scalar{type}})};
  }

  const stablehlo::Module& module_;
  const Captured& captured_;
  int ops_ = 0;
};

std::optional<Formula> Formula::of(const stablehlo::Module& module, const Region& region, const Captured& captured) {
  Reader reader(module, captured);
  Slots arguments;
  for (const Value argument : region.arguments()) {
    if (!is_scalar(argument)) return std::nullopt;
    arguments.push_back(reader.add({.value = {argument.type().element_type()}}));
  }
  const std::optional<Slots> results = reader.read(region, arguments, 0);
  if (!results || results->contains(kUnknown)) return std::nullopt;
  reader.formula.results_ = *results;
  return std::move(reader.formula);
}

std::optional<ScalarOp> Formula::op_of(size_t i) const {
  const Step& step = steps_[results_[i]];
  const bool is_direct =
      step.operands.size() == 2 && step.operands.contains(i) && step.operands.contains(i + results_.size());
  return is_direct ? step.op : std::nullopt;
}

void Formula::widen(const Widening& wide) {
  for (Step& step : steps_) step.value = convert(step.value, wide(step.value.type));
}

Scalars Formula::operator()(const Scalars& arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) steps_[i].value = arguments[i];
  for (Step& step : steps_) {
    if (!step.function) continue;
    Scalars operands;
    for (const uint32_t slot : step.operands) operands.push_back(steps_[slot].value);
    step.value = step.function(operands, step.value.type);
  }
  Scalars results;
  for (const uint32_t slot : results_) results.push_back(steps_[slot].value);
  return results;
}

}  // namespace canter::reference
