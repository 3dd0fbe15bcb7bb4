// Most attributes have one name and one form in HLO and in StableHLO, so the op records say how to read them.
#include "translate/hlo_attributes.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "stablehlo/accessors.h"
#include "translate/accuracy.h"

namespace canter::translate {
namespace {

using hlo::text::Scanner;
using stablehlo::Attr;
using stablehlo::AttrDef;
using stablehlo::AttrForm;
using stablehlo::Context;
using stablehlo::OpDef;
using stablehlo::OpKind;

constexpr int64_t kMaxProcesses = 1 << 20;
// The types of a channel.
constexpr int64_t kBetweenDevices = 1, kToHost = 2, kFromHost = 3;

// StableHLO's name, and HLO's.
constexpr std::pair<std::string_view, std::string_view> kRenamed[] = {
    {"all_gather_dim", "dimensions"},
    {"broadcast_dimensions", "dimensions"},
    {"compare_type", "type"},
    {"comparison_direction", "direction"},
    {"concat_dimension", "dimensions"},
    {"dimension", "dimensions"},
    {"lhs_batching_dimensions", "lhs_batch_dims"},
    {"lhs_contracting_dimensions", "lhs_contracting_dims"},
    {"lhs_ragged_dimensions", "lhs_ragged_dims"},
    {"permutation", "dimensions"},
    {"precision_config", "operand_precision"},
    {"rhs_batching_dimensions", "rhs_batch_dims"},
    {"rhs_contracting_dimensions", "rhs_contracting_dims"},
    {"rhs_group_dimensions", "rhs_group_dims"},
    {"rng_algorithm", "algorithm"},
    {"rng_distribution", "distribution"},
    {"scatter_dimension", "dimensions"},
    {"split_dimension", "dimensions"},
};

// What XLA's parser takes for an attribute that a record requires.
constexpr std::pair<std::string_view, std::string_view> kDefaults[] = {
    {"batch_group_count", "1"}, {"feature_group_count", "1"},    {"fft_length", "{}"},       {"left_side", "false"},
    {"lower", "false"},         {"transpose_a", "NO_TRANSPOSE"}, {"unit_diagonal", "false"},
};

// Hints to a compiler, and records of where an op came from.
constexpr std::string_view kHarmless[] = {
    "backend_config", "constrain_layout", "control-predecessors",  "frontend_attributes", "metadata",
    "mode",           "origin",           "parameter_replication", "result_accuracy",     "sharding",
    "statistics"};

std::string_view looked_up(std::span<const std::pair<std::string_view, std::string_view>> table, std::string_view key,
                           std::string_view fallback) {
  const auto found = std::ranges::find_if(table, [&](const auto& row) { return row.first == key; });
  return found == table.end() ? fallback : found->second;
}

// HLO writes some in lower case, and puts rng_ before some.
Attr read_enum(Scanner& in, Context& context, const stablehlo::EnumDef& def) {
  const Scanner before = in;
  std::string word(in.word());
  std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::toupper(c); });
  const std::optional<int64_t> value = def.find(word.starts_with("RNG_") ? word.substr(4) : word);
  if (value) return context.enum_case(def, *value);
  std::string cases;
  for (const std::string_view name : def.cases) cases.append(cases.empty() ? "" : ", ").append(name);
  before.expected(fmt::format("a {}, one of {}", def.name, cases));
  return {};
}

Attr read_value(Scanner& in, Context& context, const AttrDef& def) {
  if (def.array_depth > 0) {
    SmallVector<Attr, 4> items;
    in.list("{", "}", [&] { items.push_back(read_value(in, context, def.array(0))); });
    return in.ok() ? context.array(items) : Attr();
  }
  switch (def.form) {
    case AttrForm::kUnit: return in.boolean() ? context.unit() : Attr();
    case AttrForm::kBool: return context.boolean(in.boolean());
    case AttrForm::kF32: return context.number(Scalar::from_double(ElementType::kF32, in.real()));
    case AttrForm::kString: return context.string(in.string());
    case AttrForm::kDims: return context.dims(in.integers());
    case AttrForm::kEnum: return read_enum(in, context, *def.enum_def);
    case AttrForm::kI32:
      return context.integer(std::clamp<int64_t>(in.integer(), INT32_MIN, INT32_MAX), ElementType::kI32);
    default: break;
  }
  const bool is_listed = in.accept("{");  // As in dimensions={0}.
  const Attr number = context.integer(in.integer());
  if (is_listed) in.expect("}");
  return number;
}

// 1x2x3
Dims read_crossed(Scanner& in) {
  Dims values;
  do {
    values.push_back(in.integer());
  } while (in.accept("x"));
  return values;
}

// 0_1x2_3_1: for each dimension, the low edge, the high one and maybe the interior.
Padding read_padding(Scanner& in) {
  Padding padding;
  do {
    padding.low.push_back(in.integer());
    in.expect("_");
    padding.high.push_back(in.integer());
    padding.interior.push_back(in.accept("_") ? in.integer() : 0);
  } while (in.accept("x"));
  return padding;
}

// {[0:4], [1:5:2]}
SliceBounds read_slice(Scanner& in) {
  SliceBounds bounds;
  in.list("{", "}", [&] {
    in.expect("[");
    bounds.starts.push_back(in.integer());
    in.expect(":");
    bounds.limits.push_back(in.integer());
    bounds.strides.push_back(in.accept(":") ? in.integer() : 1);
    in.expect("]");
  });
  return bounds;
}

// b01f_01io->b01f
ConvDims read_labels(Scanner& in) {
  ConvDims d;
  const auto part = [&](std::string_view letters, int64_t& first, int64_t& second, Dims& spatial) {
    const std::string_view labels = in.rest().substr(0, in.rest().find_first_of("_-"));
    const std::string wanted = std::string(letters).append("0123456789").substr(0, std::max<size_t>(labels.size(), 2));
    if (!std::ranges::is_permutation(labels, wanted)) {
      return in.fail(error("these labels must be each of '{}' once", wanted).at(in.span_of(labels)));
    }
    first = labels.find(letters[0]);
    second = labels.find(letters[1]);
    for (const char digit : wanted.substr(2)) spatial.push_back(labels.find(digit));
    in.advance(labels.size());
  };
  part("bf", d.input_batch, d.input_feature, d.input_spatial);
  in.expect("_");
  part("io", d.kernel_input_feature, d.kernel_output_feature, d.kernel_spatial);
  in.expect("->");
  part("bf", d.output_batch, d.output_feature, d.output_spatial);
  return d;
}

// {lhs={scale_idx=2 strides=0x4 steps=0x2} rhs={sparsity=1x4 dimension=1 stride=1 idx=3}}
Attr read_extension(Scanner& in, Context& context, const stablehlo::StructDef& def) {
  SmallVector<Attr, 5> fields(def.fields.size());
  in.expect("{");
  while (in.ok() && !in.accept("}")) {
    if (&def == &stablehlo::kTensorSparsity && in.accept("sparsity")) {
      in.expect("=");
      fields[0] = context.integer(in.integer());
      in.expect("x");
      fields[1] = context.integer(in.integer());
      continue;
    }
    const auto field = std::ranges::find_if(def.fields, [&](const AttrDef& each) { return in.accept(each.name); });
    if (field == def.fields.end()) {
      in.expected(fmt::format("a field of {}, or '}}'", def.name));
      break;
    }
    in.expect("=");
    fields[field - def.fields.begin()] = field->struct_def ? read_extension(in, context, *field->struct_def)
                                         : field->form == AttrForm::kDims ? context.dims(read_crossed(in))
                                                                          : context.integer(in.integer());
    in.accept(",");
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i] || def.fields[i].presence == stablehlo::Presence::kOptional) continue;
    fields[i] = def.fields[i].form == AttrForm::kDims ? context.dims({}) : context.integer(0);
  }
  return in.ok() ? context.structure(def, fields) : Attr();
}

// The `order` of a comparison, which took the place of its `type`.
Attr read_order(Scanner& in, Context& context) {
  if (in.accept("PARTIAL")) return {};
  const bool is_weak = in.accept("WEAK");
  if (!is_weak && !in.accept("TOTAL")) in.expected("PARTIAL, TOTAL or WEAK");
  return context.enum_case(stablehlo::kComparisonType,
                           *stablehlo::kComparisonType.find(is_weak ? "WEAKORDER" : "TOTALORDER"));
}

// [2,4]<=[4,2]T(1,0): the numbers from 0, shaped as the second list says, transposed, and cut into groups.
std::vector<Dims> read_counted_groups(Scanner& in) {
  const uint32_t begin = in.position();
  Dims shape, source, order;
  in.list("[", "]", [&] { shape.push_back(in.integer()); });
  in.expect("<=");
  in.list("[", "]", [&] { source.push_back(in.integer()); });
  if (in.accept("T")) in.list("(", ")", [&] { order.push_back(in.integer()); });
  if (order.empty()) order = iota_dims(source.size());
  const auto count = [](const Dims& dims) { return checked_bytes({ElementType::kI8, dims}).value_or(0); };
  Dims sorted = order;
  std::ranges::sort(sorted);
  if (shape.size() != 2 || count(shape) != count(source) || count(shape) == 0 || count(shape) > kMaxProcesses ||
      sorted != iota_dims(source.size())) {
    in.fail(error("these lists do not make groups of 1 to {} processes", kMaxProcesses).at(in.span_from(begin)));
  }
  if (!in.ok()) return {};
  const Dims sizes = pick(source, order), strides = pick(row_major_strides(source), order);
  std::vector<Dims> groups(shape[0]);
  for (int64_t i = 0; i < count(shape); ++i) {
    int64_t id = 0;
    for (int64_t d = std::ssize(sizes) - 1, rest = i; d >= 0 && rest > 0; rest /= sizes[d--])
      id += rest % sizes[d] * strides[d];
    groups[i / shape[1]].push_back(id);
  }
  return groups;
}

// As a matrix, with -1 after the members of a short group.
Attr read_groups(Scanner& in, Context& context, int64_t least_width) {
  const Span start{in.position(), 1};
  std::vector<Dims> groups;
  if (in.peek() == '[') {
    groups = read_counted_groups(in);
  } else {
    in.list("{", "}", [&] { groups.push_back(in.integers()); });
  }
  Dims sizes{std::ssize(groups), least_width}, ids;
  for (const Dims& group : groups) sizes[1] = std::max(sizes[1], std::ssize(group));
  if (product(sizes) > kMaxProcesses) in.fail(error("the groups hold more than {} processes", kMaxProcesses).at(start));
  if (!in.ok()) return {};
  for (Dims& group : groups) {
    group.resize(sizes[1], -1);
    ids.append(group);
  }
  return context.elements(list_tensor(ids).viewed_as({ElementType::kI64, sizes}));
}

Scanner scanner_over(std::string_view text, Status& status) {
  return {text, {0, static_cast<uint32_t>(text.size())}, status};
}

}  // namespace

Span HloAttributes::span(std::string_view name) const {
  const auto found = std::ranges::find(attributes_, name, &hlo::text::Attribute::name);
  return found == attributes_.end() ? Span() : found->value;
}

std::optional<Scanner> HloAttributes::take(std::string_view name) {
  const auto found = std::ranges::find(attributes_, name, &hlo::text::Attribute::name);
  if (found == attributes_.end()) return std::nullopt;
  taken_.set(found - attributes_.begin());
  return file_.within(found->value);
}

void HloAttributes::missing(std::string_view name) const {
  file_.fail(error("{} needs the attribute {}", file_.text_of(op_), name).at(op_));
}

int64_t HloAttributes::integer(std::string_view name, std::optional<int64_t> fallback) {
  if (!optional(name, [&](Scanner& in) { fallback = in.integer(); }) && !fallback) missing(name);
  return fallback.value_or(0);
}

bool HloAttributes::flag(std::string_view name, bool fallback) {
  optional(name, [&](Scanner& in) { fallback = in.boolean(); });
  return fallback;
}

Attr HloAttributes::value(const OpDef& op, const AttrDef& def, Span& where) {
  if (def.form == AttrForm::kStruct) return structure(op, *def.struct_def);
  const std::string_view name =
      op.kind == OpKind::kDynamicSlice ? "dynamic_slice_sizes" : looked_up(kRenamed, def.name, def.name);
  Attr made;
  where = span(name);
  if (optional(name, [&](Scanner& in) { made = read_value(in, context_, def); })) return made;
  if (const std::string_view fallback = looked_up(kDefaults, name, ""); !fallback.empty()) {
    Status status;
    Scanner in = scanner_over(fallback, status);
    return read_value(in, context_, def);
  }
  if (def.presence == stablehlo::Presence::kRequired || name == "dimensions" || name == "index_vector_dim")
    missing(name);
  return {};
}

// HLO spreads the fields of a struct among the op's other attributes.
Attr HloAttributes::structure(const OpDef& op, const stablehlo::StructDef& def) {
  SmallVector<Attr, 6> fields;
  for (const AttrDef& field : def.fields) {
    Span where;
    const Attr given = value(op, field, where);
    fields.push_back(given ? given : context_.dims({}));
  }
  return context_.structure(def, fields);
}

// {size=3x3 stride=2x2 pad=1_1x1_1 lhs_dilate=1x1 rhs_dilate=1x1 rhs_reversal=0x0}
WrittenAttrs HloAttributes::window(OpKind kind) {
  Window w;
  Dims reversed;
  const std::pair<std::string_view, Dims*> lists[] = {{"size", &w.sizes},
                                                      {"stride", &w.strides},
                                                      {"lhs_dilate", &w.base_dilations},
                                                      {"rhs_dilate", &w.window_dilations},
                                                      {"rhs_reversal", &reversed}};
  optional("window", [&](Scanner& in) {
    in.expect("{");
    while (in.ok() && !in.accept("}")) {
      const auto* list = std::ranges::find_if(lists, [&](const auto& row) { return in.accept(row.first); });
      if (list == std::end(lists) && !in.accept("pad")) in.expected("a field of a window, or '}'");
      in.expect("=");
      if (list != std::end(lists)) {
        *list->second = read_crossed(in);
      } else {
        const Padding edges = read_padding(in);
        w.pad_low = edges.low;
        w.pad_high = edges.high;
      }
    }
  });
  const Span where = span("window");
  const size_t rank = w.sizes.size();
  for (Dims* list : {&w.strides, &w.base_dilations, &w.window_dilations, &w.pad_low, &w.pad_high, &reversed}) {
    if (list->empty()) list->resize(rank, list != &w.pad_low && list != &w.pad_high && list != &reversed);
    if (list->size() != rank)
      file_.fail(error("each list of the window must have {} entries, as its size has", rank).at(where));
  }
  const Dims ones(rank, 1);
  const bool reverses = reversed != Dims(rank, 0), dilates = w.base_dilations != ones || w.window_dilations != ones;
  if ((reverses && kind != OpKind::kConvolution) || (dilates && kind == OpKind::kSelectAndScatter)) {
    file_.fail(error("this window of a {} has no counterpart in StableHLO", file_.text_of(op_)).at(where));
  }
  if (!file_.ok()) return {};
  WrittenAttrs attrs = window_attrs(context_, kind, w, where);
  for (int64_t& flag : reversed) flag = flag != 0;
  attrs.push_back({"window_reversal", reverses ? context_.dims(reversed, ElementType::kBool) : Attr(), where});
  return attrs;
}

WrittenAttrs HloAttributes::communication(const OpDef& def, int64_t replica_count) {
  const bool is_transfer = def.kind == OpKind::kSend || def.kind == OpKind::kRecv;
  const int64_t type = !is_transfer || !flag("is_host_transfer") ? kBetweenDevices
                       : def.kind == OpKind::kSend               ? kToHost
                                                                 : kFromHost;
  const Attr handle[] = {context_.integer(integer("channel_id", 0)), context_.integer(type)};
  const bool has_channel = is_transfer || has("channel_id");
  WrittenAttrs attrs{{"channel_handle", has_channel ? context_.structure(stablehlo::kChannelHandle, handle) : Attr(),
                      span("channel_id")}};

  const bool has_pairs = def.attr_index("source_target_pairs") >= 0;
  const std::string_view name = has_pairs ? "source_target_pairs" : "replica_groups";
  Attr groups = has_pairs ? Attr() : context_.elements(Tensor(Shape{ElementType::kI64, {0, 0}}));
  optional(name, [&](Scanner& in) { groups = read_groups(in, context_, has_pairs ? 2 : 0); });
  attrs.push_back({name, groups, span(name)});
  if (def.kind == OpKind::kAllToAll && groups) {
    attrs.push_back({"split_count", context_.integer(groups.type().dim(1) ? groups.type().dim(1) : replica_count)});
  }
  return attrs;
}

WrittenAttrs HloAttributes::irregular(const OpDef& def, int64_t replica_count) {
  WrittenAttrs attrs;
  if (def.attr_index("channel_handle") >= 0) return communication(def, replica_count);
  if (def.attr_index("window_strides") >= 0) attrs = window(def.kind);
  if (def.attr_index("result_accuracy") >= 0) {
    attrs.push_back({"result_accuracy", {}, span("result_accuracy")});
    optional("result_accuracy", [&](Scanner& in) { attrs.back().value = read_result_accuracy(in, context_); });
  }
  if (def.kind == OpKind::kReshape) ignore("inferred_dimension");
  if (def.kind == OpKind::kSlice) {
    required("slice", [&](Scanner& in) { attrs = slice_attrs(context_, read_slice(in), span("slice")); });
  } else if (def.kind == OpKind::kPad) {
    required("padding", [&](Scanner& in) { attrs = padding_attrs(context_, read_padding(in), span("padding")); });
  } else if (def.kind == OpKind::kConvolution) {
    required("dim_labels", [&](Scanner& in) {
      attrs.push_back({"dimension_numbers", stablehlo::to_attr(context_, read_labels(in)), span("dim_labels")});
    });
    ignore("algorithm");
  } else if (def.kind == OpKind::kDotGeneral) {
    attrs.push_back({"algorithm", {}, span("algorithm")});
    optional("algorithm", [&](Scanner& in) { attrs.back().value = read_algorithm(in, context_); });
    for (const AttrDef& attr : def.attrs) {
      if (!attr.struct_def || !attr.struct_def->stays_whole) continue;
      attrs.push_back({attr.name, {}, span(attr.name)});
      optional(attr.name, [&](Scanner& in) { attrs.back().value = read_extension(in, context_, *attr.struct_def); });
    }
  } else if (def.kind == OpKind::kCompare) {
    optional("order", [&](Scanner& in) { attrs.push_back({"compare_type", read_order(in, context_), span("order")}); });
  }
  return attrs;
}

WrittenAttrs HloAttributes::for_record(const OpDef& def, int64_t replica_count) {
  WrittenAttrs attrs = irregular(def, replica_count);
  for (const AttrDef& attr : def.attrs) {
    if (!file_.ok() || std::ranges::count(attrs, attr.name, &WrittenAttr::name) > 0) continue;
    WrittenAttr made{attr.name};
    made.value = value(def, attr, made.span);
    attrs.push_back(made);
  }
  attrs.append(annotations());
  return attrs;
}

WrittenAttrs HloAttributes::annotations() {
  WrittenAttrs attrs;
  if (has("sharding")) attrs.push_back({"mhlo.sharding", context_.string(file_.text_of(span("sharding")))});
  optional("frontend_attributes", [&](Scanner& in) {
    std::map<std::string_view, Attr> values;
    in.list("{", "}", [&] {
      const std::string_view name = in.name("the name of an attribute");
      in.expect("=");
      values[name] = context_.string(in.peek() == '"' ? in.string() : in.text_of(in.value()));
    });
    std::vector<stablehlo::NamedAttr> entries;
    for (const auto& [name, text] : values) entries.push_back({name, text});
    attrs.push_back({"mhlo.frontend_attributes", context_.dictionary(entries)});
  });
  return attrs;
}

void HloAttributes::finish() {
  for (size_t i = 0; i < attributes_.size(); ++i) {
    const std::string_view name = attributes_[i].name;
    if (taken_[i] || std::ranges::count(kHarmless, name) > 0) continue;
    file_.fail(error("{} has no attribute {} that Canter knows", file_.text_of(op_), name).at(file_.span_of(name)));
  }
}

}  // namespace canter::translate
