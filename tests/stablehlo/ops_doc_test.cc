// Writes docs/ops.md from the op records. With CANTER_BLESS set, the test replaces the file instead of comparing.
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>

#include "stablehlo/support.h"

namespace canter::stablehlo {
namespace {

constexpr std::string_view kIntroduction = R"(# Ops
<!-- Generated from the op records. To refresh it: CANTER_BLESS=1 build/dev/bin/stablehlo_test --gtest_filter='OpsDoc.*' -->

Canter reads every op of StableHLO 1.27.0 and of CHLO, and the `func`, `sdy`, `util`, `check` and `interpreter` ops that programs use with them.
Their meaning is in `docs/spec.md` of openxla/stablehlo. An error ends with the spec's label for the broken rule: `[transpose C2]` is
a constraint, and `[floor I1]` the type of an input.

Every op has the generic form, `"NAME"(operands) <{attributes}> (regions) : (types) -> types`. Most also have a custom form.
A name that ends in `...` stands for any number of values or regions. "A tensor" is ranked, and may be dynamic, bounded or quantized.

## Where the verifier is more lenient than the spec
Exporters write what upstream's verifier accepts, so Canter accepts it too.

| Constraint | What is accepted |
| --- | --- |
| `compare` C3 | Any `compare_type`. Only `TOTALORDER` and `WEAKORDER` change the result. |
| `dot_general` C13, `convolution` C27 | A result of another element type; for `dot_general`, operands of two types. |
| `reduce` C2, `reduce_window` C3, `scatter` C6, `select_and_scatter` C3 | Types that differ but all promote to the region's. A float may also narrow. |
| `precision_config` | Fewer than two entries. |
| Window attributes | An empty list, for the default. |
| `rng_bit_generator` C2 | A state of any size. |
| Collectives | Any number of replicas and partitions, which only a run can know. |

## Types and limits
| | |
| --- | --- |
| Elements | ELEMENTS |
| Other types | `!quant.uniform` per tensor and per axis, `index`, `!stablehlo.token`, `!stablehlo.future`, `tuple`, `memref` |
| Older spellings | `dense<>` for lists of dimensions, strings for enums, `#stablehlo.type_extensions` and -1 for bounds, booleans packed in hex |
| Other dialects | Their attributes and types are kept as written. Their ops are errors. |
| Limits | Rank 255; nesting 200 deep; text below 4 GiB |
)";

template <typename Items, typename Describe>
void add_row(std::string& out, std::string_view title, const Items& items, Describe describe) {
  if (items.empty()) return;
  std::string cells;
  for (const auto& item : items) cells += (cells.empty() ? "" : "; ") + describe(item);
  out += fmt::format("- **{}:** {}\n", title, cells);
}

std::string describe_value(const ValueDef& def) {
  return fmt::format("`{}{}`, {}", def.name, def.variadic ? "..." : "", describe(def.types));
}

std::string describe_attr(const AttrDef& def) {
  const std::string text = fmt::format("`{}`, `{}`", def.name, describe(def));
  if (def.presence != Presence::kDefaulted) return text + (def.presence == Presence::kOptional ? ", optional" : "");
  if (def.form == AttrForm::kBool) return fmt::format("{}, default {}", text, def.fallback != 0);
  const bool is_number = def.form >= AttrForm::kI32 && def.form <= AttrForm::kNumber;
  return fmt::format("{}, default {}", text, is_number ? fmt::format("{}", def.fallback) : "empty");
}

std::string describe_op(const OpDef& def) {
  std::string out = fmt::format("\n### `{}`\n", def.name);
  add_row(out, "Operands", def.operands, describe_value);
  add_row(out, "Attributes", def.attrs, describe_attr);
  add_row(out, "Regions", def.regions,
          [](const RegionDef& r) { return fmt::format("`{}{}`", r.name, r.variadic ? "..." : ""); });
  add_row(out, "Results", def.results, describe_value);
  add_row(out, "VHLO", def.vhlo, [](const VhloForm& form) {
    std::string text = "from " + to_string(form.since);
    for (const auto& added : form.adds)
      text += fmt::format("{} `{}`", &added == form.adds.begin() ? " with" : " and", added);
    return form.drops.empty() ? text : fmt::format("{} without `{}`", text, form.drops);
  });
  std::vector<std::string> notes;
  if (def.syntax.empty()) notes.emplace_back("generic form only");
  if (def.has(kWrittenType)) notes.emplace_back("result types are not inferred");
  if (def.has(kSideEffects)) notes.emplace_back("has side effects");
  if (def.has(kDeprecated)) notes.emplace_back("not in the spec any more");
  if (def.without_broadcast)
    notes.push_back(fmt::format("`{}` after broadcasting", op_def(*def.without_broadcast).name));
  add_row(out, "Notes", notes, std::identity());
  return out;
}

std::string document() {
  std::string out(kIntroduction), elements;
  for (const ElementInfo& element : all_element_types()) {
    if (element.type != ElementType::kToken)
      elements += fmt::format("{}`{}`", elements.empty() ? "" : ", ", element.name);
  }
  out.replace(out.find("ELEMENTS"), 8, elements);
  std::vector<const OpDef*> ops(all_ops().begin(), all_ops().end());
  std::ranges::sort(ops, {}, &OpDef::name);
  for (const char* dialect : {"stablehlo", "chlo", "sdy", "builtin", "func", "util", "check", "interpreter"}) {
    out += fmt::format("\n## {}\n", dialect);
    for (const OpDef* def : ops) out += def->dialect() == dialect ? describe_op(*def) : "";
  }
  return out;
}

TEST(OpsDoc, IsCurrent) {
  const std::string text = document();
  if (std::getenv("CANTER_BLESS")) std::ofstream("docs/ops.md") << text;
  EXPECT_EQ(contents_of("docs/ops.md"), text) << "run this test with CANTER_BLESS=1";
  for (const OpDef* def : all_ops())
    EXPECT_NE(text.find(fmt::format("### `{}`", def->name)), std::string::npos) << def->name;
}

}  // namespace
}  // namespace canter::stablehlo
