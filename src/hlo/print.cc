#include "hlo/print.h"

#include <cctype>

#include "hlo/random_key.h"
#include "hlo/text/literal.h"

namespace canter::hlo {
namespace {

template <typename Range, typename Show>
std::string joined(const Range& items, std::string_view separator, Show show) {
  std::string text;
  for (bool first = true; const auto& item : items) {
    text.append(first ? "" : separator).append(show(item));
    first = false;
  }
  return text;
}

std::string numbers(DimsView dims, std::string_view separator = ",") {
  return joined(dims, separator, [](int64_t d) { return std::to_string(d); });
}

std::string braced(DimsView dims) { return "{" + numbers(dims) + "}"; }

std::string text_of(const Shape& shape) {
  return fmt::format("{}[{}]", info(shape.type).hlo_name, numbers(shape.dims));
}

std::string text_of(std::span<const Shape> tuple) {
  return "(" + joined(tuple, ", ", [](const Shape& shape) { return text_of(shape); }) + ")";
}

std::string identifier(std::string_view name) {
  std::string text(name);
  std::ranges::replace_if(text, [](unsigned char c) { return !std::isalnum(c); }, '_');
  return text.empty() || std::isdigit(static_cast<unsigned char>(text[0])) ? "_" + text : text;
}

std::string text_of(const Window& window) {
  if (window.sizes.empty()) return "";
  const std::string pads = joined(iota_dims(window.sizes.size()), "x", [&](int64_t d) {
    return fmt::format("{}_{}", window.pad_low[d], window.pad_high[d]);
  });
  return fmt::format(", window={{size={} stride={} pad={} lhs_dilate={} rhs_dilate={}}}", numbers(window.sizes, "x"),
                     numbers(window.strides, "x"), pads, numbers(window.base_dilations, "x"),
                     numbers(window.window_dilations, "x"));
}

std::string text_of(const Convolution& config) {
  const auto labels = [](int64_t first, char first_label, int64_t second, char second_label, const Dims& spatial) {
    std::string text(spatial.size() + 2, first_label);
    text[first] = first_label;
    text[second] = second_label;
    for (size_t i = 0; i < spatial.size(); ++i) text[spatial[i]] = static_cast<char>('0' + i);
    return text;
  };
  const ConvDims& d = config.dims;
  return fmt::format("{}, dim_labels={}_{}->{}, feature_group_count={}, batch_group_count={}", text_of(config.window),
                     labels(d.input_batch, 'b', d.input_feature, 'f', d.input_spatial),
                     labels(d.kernel_input_feature, 'i', d.kernel_output_feature, 'o', d.kernel_spatial),
                     labels(d.output_batch, 'b', d.output_feature, 'f', d.output_spatial), config.feature_groups,
                     config.batch_groups);
}

std::string text_of(const IndexingDims& d, bool gather) {
  std::string text =
      gather ? fmt::format(", offset_dims={}, collapsed_slice_dims={}, start_index_map={}", braced(d.window_dims),
                           braced(d.collapsed_dims), braced(d.index_map))
             : fmt::format(", update_window_dims={}, inserted_window_dims={}, scatter_dims_to_operand_dims={}",
                           braced(d.window_dims), braced(d.collapsed_dims), braced(d.index_map));
  if (!d.operand_batching_dims.empty()) {
    text += fmt::format(", {}_batching_dims={}, {}_indices_batching_dims={}", gather ? "operand" : "input",
                        braced(d.operand_batching_dims), gather ? "start" : "scatter", braced(d.indices_batching_dims));
  }
  return text + fmt::format(", index_vector_dim={}", d.index_vector_dim);
}

std::string text_of(const CustomCall& call) {
  std::string text = fmt::format(", custom_call_target={}, custom_call_has_side_effect={}",
                                 as_string_literal(call.target), call.has_side_effect);
  if (!call.aliases.empty()) {
    const auto alias = [](const auto& pair) { return fmt::format("{{{}}}: ({}, {{}})", pair.first, pair.second); };
    text += ", output_to_operand_aliasing={" + joined(call.aliases, ", ", alias) + "}";
  }
  if (call.api_version != CustomCall().api_version)
    text += fmt::format(", api_version={}", kApiVersions[call.api_version]);
  return call.config.empty() ? text : text + ", backend_config=" + as_string_literal(call.config);
}

// A channel makes the numbers those of partitions, and not of replicas.
std::string text_of(Op op, const Collective& how) {
  std::string text =
      fmt::format(", channel_id=1, {}={{{}}}", op == Op::kCollectivePermute ? "source_target_pairs" : "replica_groups",
                  joined(how.groups, ",", [](const Dims& group) { return braced(group); }));
  if (op <= Op::kAllGather) text += ", use_global_device_ids=true";
  if (op >= Op::kReduceScatter && op <= Op::kAllToAll) text += ", dimensions={0}";
  return how.reason.empty() ? text : text + ", metadata={op_name=" + as_string_literal(how.reason) + "}";
}

std::string attributes(const Node& node) {
  const Dims all = iota_dims(node.shape.rank());
  switch (node.op) {
    case Op::kIota: return fmt::format(", iota_dimension={}", node.index);
    case Op::kCompare: {
      const auto& how = node.as<Comparison>();
      return fmt::format(", direction={}{}", kDirections[static_cast<int>(how.direction)],
                         how.total_order ? ", type=TOTALORDER" : "");
    }
    case Op::kReducePrecision: return fmt::format(", exponent_bits={}, mantissa_bits={}", node.dims[0], node.dims[1]);
    case Op::kMap: return ", dimensions=" + braced(all);
    case Op::kBroadcast:
    case Op::kTranspose:
    case Op::kReverse:
    case Op::kReduce: return ", dimensions=" + braced(node.dims);
    case Op::kConcatenate: return fmt::format(", dimensions={{{}}}", node.index);
    case Op::kSort: return fmt::format(", dimensions={{{}}}, is_stable=true", node.index);
    case Op::kSlice: {
      const auto& s = node.as<SliceBounds>();
      const auto range = [&](int64_t d) { return fmt::format("[{}:{}:{}]", s.starts[d], s.limits[d], s.strides[d]); };
      return ", slice={" + joined(all, ", ", range) + "}";
    }
    case Op::kPad: {
      const auto& p = node.as<Padding>();
      const auto edges = [&](int64_t d) { return fmt::format("{}_{}_{}", p.low[d], p.high[d], p.interior[d]); };
      return ", padding=" + joined(all, "x", edges);
    }
    case Op::kDynamicSlice: return ", dynamic_slice_sizes=" + braced(node.shape.dims);
    case Op::kGather: return text_of(node.as<IndexingDims>(), true) + ", slice_sizes=" + braced(node.dims);
    case Op::kScatter: return text_of(node.as<IndexingDims>(), false);
    case Op::kReduceWindow:
    case Op::kSelectAndScatter: return text_of(node.as<Window>());
    case Op::kTopK: return fmt::format(", k={}, largest=true", node.index);
    case Op::kDot: {
      const auto& d = node.as<DotDims>();
      return fmt::format(", lhs_batch_dims={}, lhs_contracting_dims={}, rhs_batch_dims={}, rhs_contracting_dims={}",
                         braced(d.lhs_batch), braced(d.lhs_contracting), braced(d.rhs_batch),
                         braced(d.rhs_contracting));
    }
    case Op::kConvolution: return text_of(node.as<Convolution>());
    case Op::kFft: {
      constexpr const char* kTypes[] = {"FFT", "IFFT", "RFFT", "IRFFT"};
      return fmt::format(", fft_type={}, fft_length={}", kTypes[static_cast<int>(node.as<FftType>())],
                         braced(node.dims));
    }
    case Op::kCholesky: return fmt::format(", lower={}", node.index != 0);
    case Op::kTriangularSolve: {
      constexpr const char* kTransposes[] = {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"};
      const auto& t = node.as<TriangularSolve>();
      return fmt::format(", left_side={}, lower={}, unit_diagonal={}, transpose_a={}", t.left_side, t.lower,
                         t.unit_diagonal, kTransposes[static_cast<int>(t.transpose_a)]);
    }
    case Op::kElement: return fmt::format(", index={}", node.index);
    case Op::kCustomCall: return text_of(node.as<CustomCall>());
    case Op::kFusion: return ", kind=kLoop";
    default: return is_collective(node.op) ? text_of(node.op, node.as<Collective>()) : "";
  }
}

// How a computation takes its parameters and gives its results.
struct Convention {
  bool tuple_in = false;
  bool tuple_out = false;
};

class Printer {
 public:
  Printer(const Module& module, const MoreAttributes& more)
      : module_(module), more_(more), function_names_(module.functions.size()) {}

  std::string print() && {
    text_ = fmt::format("HloModule {}\n", identifier(module_.name));
    computation(module_.entry(), module_.functions[0].name, {.tuple_out = module_.entry().roots.size() != 1}, "ENTRY ");
    return std::move(text_);
  }

 private:
  // Prints a computation after those that it calls, and returns its name.
  std::string computation(const Graph& graph, std::string_view stem, Convention convention, const char* prefix = "") {
    const std::string label = fmt::format("%{}.{}", identifier(stem), computations_++);
    const auto name_of = [&](NodeId id) { return fmt::format("%{}.{}", name(graph[id].op), id); };
    const auto tuple_shape = [&](std::span<const NodeId> ids) {
      return "(" + joined(ids, ", ", [&](NodeId id) { return text_of(graph[id].shape); }) + ")";
    };
    const auto tuple_of = [&](std::span<const NodeId> ids) {
      return fmt::format("{} tuple({})", tuple_shape(ids), joined(ids, ", ", name_of));
    };

    std::string lines;
    if (convention.tuple_in) lines = fmt::format("  %arguments = {} parameter(0)\n", tuple_shape(graph.parameters()));
    for (NodeId id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      std::string_view op = name(node.op);
      std::string operands = joined(node.operands, ", ", name_of);
      std::string tail = attributes(node) + (more_ ? more_(node) : "") + callees(node);
      if (node.op == Op::kParameter && convention.tuple_in) {
        op = name(Op::kElement);
        operands = "%arguments";
        tail = fmt::format(", index={}", node.index);
      } else if (node.op == Op::kParameter) {
        operands = std::to_string(node.index);
      } else if (node.op == Op::kConstant && node.shape.rank() > 1 && node.shape.count() == 0) {
        // The literal would have braces for each of any number of empty rows.
        operands = fmt::format("%empty.{}", id);
        lines += fmt::format("  {} = {} constant({{}})\n", operands, text_of(Shape{node.shape.type, {0}}));
        op = name(Op::kReshape);
      } else if (node.op == Op::kConstant) {
        text::append_literal(operands, node.as<Tensor>());
      } else if (is_random_key(node)) {
        lines += fmt::format(
            "  %low.{0} = u64[] constant(0)\n  %high.{0} = u64[] constant({1})\n"
            "  %key.{0} = u64[] rng(%low.{0}, %high.{0}), distribution=rng_uniform\n",
            id, UINT64_MAX);
        op = "tuple";
        operands = fmt::format("%key.{}", id);
        tail.clear();
      } else if (node.op == Op::kWhile || node.op == Op::kBarrier || node.op == Op::kConditional) {
        const bool branches = node.op == Op::kConditional;
        lines += fmt::format("  %tuple.{} = {}\n", id, tuple_of(std::span(node.operands).subspan(branches)));
        const auto packed = [&](const auto&) { return fmt::format("%tuple.{}", id); };
        operands = branches ? name_of(node.operands[0]) + ", " + joined(node.bodies, ", ", packed) : packed(0);
      }
      lines += fmt::format("  {}{} = {} {}({}){}\n", !convention.tuple_out && id == graph.roots[0] ? "ROOT " : "",
                           name_of(id), node.is_tuple ? text_of(node.tuple) : text_of(node.shape), op, operands, tail);
    }
    if (convention.tuple_out) lines += fmt::format("  ROOT %results = {}\n", tuple_of(graph.roots));
    text_ += fmt::format("\n{}{} {{\n{}}}\n", prefix, label, lines);
    return label;
  }

  std::string callees(const Node& node) {
    const auto body = [&](size_t i, const char* key, Convention convention = {}) {
      return fmt::format(", {}={}", key,
                         computation(node.bodies[i], fmt::format("{}_{}", name(node.op), key), convention));
    };
    const auto pair = [](std::string first, const auto& second) { return std::move(first) + second(); };
    switch (node.op) {
      case Op::kCall: {
        std::string& label = function_names_[node.index];
        const Function& function = module_.functions[node.index];
        if (label.empty()) label = computation(function.graph, function.name, {.tuple_out = true});
        return ", to_apply=" + label;
      }
      case Op::kWhile: return pair(body(0, "condition", {true, false}), [&] { return body(1, "body", {true, true}); });
      case Op::kSelectAndScatter: return pair(body(0, "select"), [&] { return body(1, "scatter"); });
      case Op::kConditional: {
        const auto branch = [&](const Graph& graph) { return computation(graph, "branch", {true, true}); };
        return ", branch_computations={" + joined(node.bodies, ", ", branch) + "}";
      }
      case Op::kFusion: return body(0, "calls", {.tuple_out = node.is_tuple});
      default: return node.bodies.empty() ? "" : body(0, "to_apply", {.tuple_out = node.bodies[0].roots.size() != 1});
    }
  }

  const Module& module_;
  const MoreAttributes& more_;
  std::vector<std::string> function_names_;
  std::string text_;
  int computations_ = 0;
};

}  // namespace

std::string as_string_literal(std::string_view bytes) {
  std::string text = "\"";
  for (const unsigned char c : bytes) {
    text += c < ' ' || c > '~' || c == '"' || c == '\\' ? fmt::format("\\{:03o}", c) : std::string(1, c);
  }
  return text + '"';
}

std::string to_text(const Module& module, const MoreAttributes& more) { return Printer(module, more).print(); }

}  // namespace canter::hlo
