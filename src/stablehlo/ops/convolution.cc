#include <algorithm>

#include "stablehlo/ops/common.h"
#include "stablehlo/text/conv_layout.h"
#include "stablehlo/text/op_parser.h"
#include "stablehlo/text/op_printer.h"
#include "stablehlo/text/spell.h"

namespace canter::stablehlo {
namespace {

Status check_layout(Infer& op, const ConvDims& dims, int rank) {
  struct Layout {
    const char *tensor, *spatial_name, *name, *length_rule, *rule;
    Dims letters;
    const Dims& spatial;
  };
  const Layout layouts[] = {{"lhs",
                             "input_spatial_dimensions",
                             "the input's dimension numbers",
                             "C12",
                             "C13",
                             {dims.input_batch, dims.input_feature},
                             dims.input_spatial},
                            {"rhs",
                             "kernel_spatial_dimensions",
                             "the kernel's dimension numbers",
                             "C17",
                             "C18",
                             {dims.kernel_input_feature, dims.kernel_output_feature},
                             dims.kernel_spatial},
                            {"the result",
                             "output_spatial_dimensions",
                             "the output's dimension numbers",
                             "C19",
                             "C20",
                             {dims.output_batch, dims.output_feature},
                             dims.output_spatial}};
  for (const Layout& layout : layouts) {
    const Rule rule{layout.rule, "dimension_numbers"};
    const Dims all = concat(layout.letters, layout.spatial);
    CANTER_TRY(op.expect_length({layout.length_rule, rule.attr}, layout.spatial_name, layout.spatial, rank - 2));
    CANTER_TRY(op.expect_axes(rule, layout.name, all, rank, layout.tensor));
    CANTER_TRY(op.expect_unique(rule, layout.name, all));
  }
  return {};
}

Status check_groups(Infer& op, const ConvDims& dims) {
  constexpr const char *kFeatures = "feature_group_count", *kBatches = "batch_group_count";
  for (const auto& [label, attr] : {std::pair("C21", kFeatures), std::pair("C22", kBatches)}) {
    // Upstream's verifier points at the count in a convolution, and at the op in a dynamic one.
    const Rule rule = op.op().kind() == OpKind::kConvolution ? Rule::of_attr_alone(label, attr) : Rule(label, attr);
    CANTER_TRY(op.expect_at_least(rule, attr, op.integer(attr), 1));
  }
  if (op.integer(kFeatures) > 1 && op.integer(kBatches) > 1) {
    return op.fail("C23", "{} or {} must be 1, but they are {} and {}", kFeatures, kBatches, op.integer(kFeatures),
                   op.integer(kBatches));
  }
  const auto expect_multiple = [&](const char* rule, std::string_view name, int64_t size,
                                   const char* groups) -> Status {
    if (size == kDynamic || size % op.integer(groups) == 0) return {};
    return op.fail(rule, "{} is {}, which is not a multiple of {} {}", name, size, groups, op.integer(groups))
        .about(groups);
  };
  const int64_t features = op.operand(0).dim(dims.input_feature), taken = op.operand(1).dim(dims.kernel_input_feature);
  const int64_t made = op.operand(1).dim(dims.kernel_output_feature);
  CANTER_TRY(expect_multiple("C10", "the input's batch size", op.operand(0).dim(dims.input_batch), kBatches));
  CANTER_TRY(expect_multiple("C11", "the number of input features", features, kFeatures));
  if (features != kDynamic && taken != kDynamic && features / op.integer(kFeatures) != taken) {
    return op
        .fail("C14", "the kernel takes {} input features, but the input has {} with {} {}", taken, features, kFeatures,
              op.integer(kFeatures))
        .about("rhs")
        .on_axis(dims.kernel_input_feature);
  }
  CANTER_TRY(expect_multiple("C15", "the kernel's number of output features", made, kBatches));
  return expect_multiple("C16", "the kernel's number of output features", made, kFeatures);
}

bool mixes_byte_floats(const Op& op) {
  const Type lhs = op.operand(0).type().element(), rhs = op.operand(1).type().element();
  const auto is_byte_float = [](Type type) {
    return is_float(type.element_type()) && bit_width(type.element_type()) == 8;
  };
  return lhs != rhs && is_byte_float(lhs) && is_byte_float(rhs);
}

VhloNeed convolution_needs(const Op& op) {
  return mixes_byte_floats(op) ? VhloNeed{{1, 20}, "of two kinds of 8-bit float"} : VhloNeed();
}

Status check_elements(Infer& op, const ConvDims& dims) {
  const Quantization *kernel = op.operand(1).quantization(), *result = product_element(op).quantization();
  if (kernel && kernel->per_axis() && kernel->axis != dims.kernel_output_feature) {
    return op.fail("C29", "rhs must be quantized along its output feature dimension {}, not {}",
                   dims.kernel_output_feature, kernel->axis);
  }
  if (result && result->per_axis() && result->axis != dims.output_feature) {
    return op.fail("C30", "the result must be quantized along its feature dimension {}, not {}", dims.output_feature,
                   result->axis);
  }
  return check_quantized_product(op, {"C28", "C31", "C32", "C33", "C34"});
}

Status infer_convolution(Infer& op) {
  const Type lhs = op.operand(0), rhs = op.operand(1);
  const bool is_dynamic = op.op().kind() == OpKind::kDynamicConv;
  if (lhs.rank() != rhs.rank() || lhs.rank() < 2) {
    return op.fail("C1", "lhs and rhs must have the same rank, of 2 or more, but are {} and {}", lhs, rhs).about("rhs");
  }
  if (!lhs.quantization() && !rhs.quantization() && !mixes_byte_floats(op.op()))
    CANTER_TRY(op.expect_same_elements("C27", "lhs and rhs", lhs, rhs));
  const int spatial = lhs.rank() - 2;
  const ConvDims dims = conv_dims(op.attr("dimension_numbers"));
  CANTER_TRY(check_layout(op, dims, lhs.rank()));
  CANTER_TRY(check_groups(op, dims));
  CANTER_TRY(check_precision(op, "C24"));
  if (!is_dynamic) {
    CANTER_TRY(check_window_padding(op, "C4", spatial));
  } else if (op.operand(2).dim(0) != spatial || op.operand(2).dim(1) != 2) {
    return op.fail("C4", "padding must have the shape [{}, 2], not {}", spatial, show(op.operand(2).dims()))
        .about("padding");
  }
  const auto padding = is_dynamic ? constant_dims(op.op().operand(2)) : std::nullopt;
  const auto check_list = [&](const char* attr, const char* length_rule, const char* positive_rule) {
    // Old exports have surplus entries, which upstream overlooks while the padding is unknown.
    const int64_t count = is_dynamic && !padding ? std::max<int64_t>(spatial, std::ssize(op.dims(attr))) : spatial;
    return check_window_list(op, attr, count, length_rule, positive_rule);
  };
  CANTER_TRY(check_list("window_strides", "C2", "C3"));
  CANTER_TRY(check_list("lhs_dilation", "C5", "C6"));
  CANTER_TRY(check_list("rhs_dilation", "C7", "C8"));
  CANTER_TRY(check_list("window_reversal", "C9", nullptr));

  Convolution conv = convolution(op.op());
  Sizes sizes(lhs.rank());
  sizes[dims.output_batch] = map_size(lhs.size(dims.input_batch), [&](Wide size) { return size / conv.batch_groups; });
  sizes[dims.output_feature] = rhs.size(dims.kernel_output_feature);
  for (int d = 0; d < spatial; ++d) {
    if (conv.window.sizes[d] == 0) return op.fail("", "the kernel {} is empty in spatial dimension {}", rhs, d);
    if (padding)
      std::tie(conv.window.pad_low[d], conv.window.pad_high[d]) = std::pair((*padding)[2 * d], (*padding)[2 * d + 1]);
    if (is_dynamic && !padding) continue;
    CANTER_ASSIGN(sizes[dims.output_spatial[d]], window_positions(op, conv.window, d, lhs.size(dims.input_spatial[d])));
  }
  CANTER_TRY(op.result(product_element(op), sizes, op.written() && op.written().rank() != lhs.rank() ? "C26" : "C25"));
  return check_elements(op, dims);
}

// The entries of `window = {...}`, in the order in which they print.
constexpr std::pair<std::string_view, std::string_view> kWindowKeys[] = {{"stride", "window_strides"},
                                                                         {"pad", "padding"},
                                                                         {"lhs_dilate", "lhs_dilation"},
                                                                         {"rhs_dilate", "rhs_dilation"},
                                                                         {"reverse", "window_reversal"}};

bool parse_window_value(AttrParser& in, std::string_view key, Attr& out) {
  Dims values, high;
  const auto pair = [&] {
    const char* begin = in.position();
    Dims edges;
    if (!in.integer_list(edges)) return false;
    if (edges.size() != 2) {
      in.fail(in.span_from(begin), "padding is a pair [low, high], not {}", show(edges));
      return in.cite("convolution C4");
    }
    values.push_back(edges[0]);
    high.push_back(edges[1]);
    return true;
  };
  const auto flag = [&] {
    Literal literal;
    Scalar value;
    if (!in.literal(literal) || !in.to_scalar(literal, ElementType::kBool, value)) return false;
    values.push_back(value.to_int());
    return true;
  };
  if (!(key == "pad"       ? in.list('[', ']', pair)
        : key == "reverse" ? in.list('[', ']', flag)
                           : in.integer_list(values))) {
    return false;
  }
  out = key == "pad" ? padding_attr(in.context(), values, high)
                     : in.context().dims(values, key == "reverse" ? ElementType::kBool : ElementType::kI64);
  return true;
}

// [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2], pad = [[1, 1]]}
bool parse_convolution(OpParser& p) {
  AttrParser& in = p.in;
  const char* begin = in.position();
  Attr value;
  if (!parse_conv_layout(in, value)) return false;
  p.set_attr("dimension_numbers", value, begin);
  SmallVector<std::string_view, 5> seen;
  const auto entry = [&] {
    if (in.peek() == '}') return true;  // After a trailing comma.
    begin = in.position();
    const auto* found = std::ranges::find(kWindowKeys, in.word(), [](const auto& key) { return key.first; });
    if (found == std::end(kWindowKeys)) {
      in.seek(begin);
      return in.expected("stride, pad, lhs_dilate, rhs_dilate or reverse");
    }
    if (seen.contains(found->first)) return in.fail(in.span_from(begin), "{} is given twice", found->first);
    seen.push_back(found->first);
    if (!in.expect('=') || !parse_window_value(in, found->first, value)) return false;
    p.set_attr(found->second, value, begin);
    return true;
  };
  return in.expect(',') && in.expect("window") && in.expect('=') && in.list('{', '}', entry);
}

void print_convolution(OpPrinter& p) {
  spell_conv_layout(p.out, p.take("dimension_numbers"));
  p << ", window = {";
  const char* separator = "";
  for (const auto& [key, attr] : kWindowKeys) {
    const Attr value = p.take(attr);
    if (!value) continue;
    p << std::exchange(separator, ", ") << key << " = [";
    const int64_t count = key == "pad" ? value.type().dim(0) : std::ssize(value.dims());
    for (int64_t d = 0; d < count; ++d) {
      p << (d == 0 ? "" : ", ");
      if (key == "pad") {
        spell_list(p.out, Dims{value.element(2 * d).to_int(), value.element(2 * d + 1).to_int()});
      } else {
        p << to_string(Scalar::from_int(value.type().element_type(), value.dims()[d]));
      }
    }
    p << "]";
  }
  p << "}";
}

constexpr AttrDef kStrides = dims_attr("window_strides").optional();
constexpr AttrDef kLhsDilation = dims_attr("lhs_dilation").optional(),
                  kRhsDilation = dims_attr("rhs_dilation").optional();
constexpr AttrDef kReversal = AttrDef{"window_reversal", AttrForm::kFlags}.optional();
constexpr AttrDef kNumbers = struct_attr("dimension_numbers", kConvDimensions);
constexpr AttrDef kFeatureGroups = integer_attr("feature_group_count"),
                  kBatchGroups = integer_attr("batch_group_count");

constexpr OpDef kOps[] = {
    {.kind = OpKind::kConvolution,
     .name = "stablehlo.convolution",
     .vhlo_needs = convolution_needs,
     .operands = {{"lhs", kTensors}, {"rhs", kAllTensors}},
     .attrs = {kStrides, kPaddingAttr, kLhsDilation, kRhsDilation, kReversal, kNumbers, kFeatureGroups, kBatchGroups,
               kPrecisionAttr},
     .results = {{"result", kAllTensors}},
     .syntax = "({operands}) dim_numbers = {custom} {attrs} : {signature}",
     .infer = infer_convolution,
     .parse = parse_convolution,
     .print = print_convolution},
    {.kind = OpKind::kDynamicConv,
     .name = "stablehlo.dynamic_conv",
     .vhlo = {kFirstForm, {.since = {0, 20}, .drops = "padding"}},
     .vhlo_needs = convolution_needs,
     .operands = {{"lhs", kTensors}, {"rhs", kTensors}, {"padding", kIntegers | kRank2 | kStatic}},
     .attrs = {kStrides, kLhsDilation, kRhsDilation, kReversal, kNumbers, kFeatureGroups, kBatchGroups, kPrecisionAttr},
     .results = {{"result", kTensors}},
     .infer = infer_convolution},
};

}  // namespace

std::span<const OpDef> convolution_ops() { return kOps; }

}  // namespace canter::stablehlo
