#include "translate/accuracy.h"

#include <algorithm>
#include <cctype>

#include "hlo/print.h"
#include "hlo/text/write.h"
#include "stablehlo/input_names.h"
#include "translate/raise.h"

namespace canter::translate {
namespace {

using enum ElementType;
using hlo::text::Scanner;
using stablehlo::Attr;
using stablehlo::Context;
using stablehlo::OpKind;

struct Algorithm {
  std::string_view name;
  ElementType operands, sum;
  int64_t products = 1;
  bool is_imprecise = false;
};
// The first two stand for one product of any 8-bit floats.
constexpr Algorithm kAlgorithms[] = {
    {"dot_any_f8_any_f8_f32", kF8E5M2, kF32},
    {"dot_any_f8_any_f8_f32_fast_accum", kF8E5M2, kF32, 1, true},
    {"dot_f16_f16_f16", kF16, kF16},
    {"dot_f16_f16_f32", kF16, kF32},
    {"dot_bf16_bf16_bf16", kBF16, kBF16},
    {"dot_bf16_bf16_f32", kBF16, kF32},
    {"dot_bf16_bf16_f32_x3", kBF16, kF32, 3},
    {"dot_bf16_bf16_f32_x6", kBF16, kF32, 6},
    {"dot_bf16_bf16_f32_x9", kBF16, kF32, 9},
    {"dot_bf16_bf16_fp8x3", kF8E4M3FN, kF32, 3},
    {"dot_bf16_bf16_fp8x4", kF8E4M3FN, kF32, 4},
    {"dot_tf32_tf32_f32", kTF32, kF32},
    {"dot_tf32_tf32_f32_x3", kTF32, kF32, 3},
    {"dot_f32_f32_f32", kF32, kF32},
    {"dot_f64_f64_f64", kF64, kF64},
};

std::string algorithm_text(Attr given) {
  const auto type = [&](const char* field) { return given.get(field).type().element_type(); };
  const int64_t products = given.get("num_primitive_operations").integer();
  const ElementType lhs = type("lhs_precision_type"), operands = bit_width(lhs) == 8 && products == 1 ? kF8E5M2 : lhs;
  const Algorithm* found = std::ranges::find_if(kAlgorithms, [&](const Algorithm& known) {
    return known.operands == operands && known.sum == type("accumulation_type") && known.products == products &&
           known.is_imprecise == (given.get("allow_imprecise_accumulation").integer() != 0);
  });
  return found == std::end(kAlgorithms) ? "" : fmt::format(", algorithm={}", found->name);
}

// One precision serves both operands.
std::string precision_text(std::span<const Attr> given) {
  if (std::ranges::all_of(given, [](Attr precision) { return precision.text() == "DEFAULT"; })) return "";
  std::string text = fmt::format(", operand_precision={{{},{}}}", given.front().text(), given.back().text());
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

std::string accuracy_text(Attr given) {
  const std::string_view mode = given.get("mode").text();
  if (mode != "TOLERANCE") return mode == "HIGHEST" ? ", result_accuracy={mode=highest}" : "";
  return fmt::format(", result_accuracy={{tolerance={{atol={},rtol={},ulps={}}}}}", given.get("atol").real(),
                     given.get("rtol").real(), given.get("ulps").integer());
}

// Passes may have made any node from its origin.
std::string attributes_of(const hlo::Node& node, const stablehlo::Op& origin) {
  const OpKind kind = origin.kind();
  if (node.op == hlo::Op::kDot && (kind == OpKind::kDot || kind == OpKind::kDotGeneral) && origin.attr("algorithm")) {
    return algorithm_text(origin.attr("algorithm"));
  }
  if (node.op == hlo::Op::kDot || node.op == hlo::Op::kConvolution) {
    return origin.def().attr_index("precision_config") < 0 ? ""
                                                           : precision_text(origin.attr("precision_config").items());
  }
  const bool is_same = origin.def().attr_index("result_accuracy") >= 0 && origin.def().scalar_op == scalar_op(node.op);
  return is_same ? accuracy_text(origin.attr("result_accuracy")) : "";
}

}  // namespace

std::string write_hlo_text(const hlo::Module& module, const stablehlo::Module& source) {
  const Origins origins(source);
  const hlo::Graph& entry = module.entry();
  const stablehlo::Function function = source.find_function(module.functions[0].name);
  const std::vector<std::string> names = function ? input_names(function) : std::vector<std::string>();
  return to_text(module, [&](const hlo::Node& node) {
    if (node.op == hlo::Op::kParameter) {
      const bool is_named = names.size() == entry.parameters().size() && node.position() < names.size() &&
                            &node == &entry[entry.parameters()[node.position()]] && !names[node.position()].empty();
      return is_named ? fmt::format(", frontend_attributes={{{}={}}}", kInputName,
                                    hlo::text::as_string_literal(names[node.position()]))
                      : "";
    }
    const stablehlo::Op* origin = origins.find(node.span);
    return origin ? attributes_of(node, *origin) : "";
  });
}

// One that StableHLO cannot say only allows less precision than the types have.
Attr read_algorithm(Scanner& in, Context& context) {
  const Algorithm* found = std::ranges::find(kAlgorithms, in.word(), &Algorithm::name);
  if (found == std::end(kAlgorithms)) return {};
  const Attr operands = context.type_attr(context.scalar_type(found->operands)), one = context.integer(1);
  const Attr fields[] = {operands,
                         operands,
                         context.type_attr(context.scalar_type(found->sum)),
                         one,
                         one,
                         context.integer(found->products),
                         context.boolean(found->is_imprecise)};
  return context.structure(stablehlo::kDotAlgorithm, fields);
}

// {mode=highest}, or {tolerance={atol=0.001,rtol=0,ulps=2}}
Attr read_result_accuracy(Scanner& in, Context& context) {
  double atol = 0, rtol = 0;
  int64_t ulps = 0;
  std::string_view mode = "TOLERANCE";
  in.expect("{");
  if (in.accept("mode")) {
    in.expect("=");
    const std::string_view word = in.word();
    mode = word == "highest" || word == "HIGHEST" ? "HIGHEST" : "";
  } else {
    in.expect("tolerance");
    in.expect("=");
    in.list("{", "}", [&] {
      const bool is_ulps = in.accept("ulps"), is_relative = !is_ulps && in.accept("rtol");
      if (!is_ulps && !is_relative) in.expect("atol");
      in.expect("=");
      if (is_ulps) {
        ulps = in.integer();
      } else {
        (is_relative ? rtol : atol) = in.real();
      }
    });
  }
  in.expect("}");
  if (mode.empty()) return {};
  const auto real = [&](double value) { return context.number(Scalar::from_double(kF64, value)); };
  const Attr fields[] = {real(atol), real(rtol), context.integer(ulps),
                         context.enum_case(stablehlo::kResultAccuracyMode, *stablehlo::kResultAccuracyMode.find(mode))};
  return context.structure(stablehlo::kResultAccuracy, fields);
}

}  // namespace canter::translate
