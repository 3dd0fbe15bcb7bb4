#include <algorithm>

#include "stablehlo/accessors.h"
#include "stablehlo/defined.h"
#include "stablehlo/devices.h"
#include "stablehlo/made_by_jax.h"
#include "stablehlo/transforms/expansions.h"
#include "stablehlo/transforms/passes.h"

namespace canter::stablehlo {
namespace {

using enum OpKind;

bool is_core(Type type) {
  return !type.quantization() && type.kind() != TypeKind::kFuture && std::ranges::all_of(type.members(), is_core);
}

bool is_core(OpKind kind) {
  switch (kind) {
    case kAsyncDone:
    case kAsyncStart:
    case kBatchNormGrad:
    case kBatchNormInference:
    case kBatchNormTraining:
    case kBroadcast:
    case kComposite:
    case kCreateToken:
    case kCrossReplicaSum:
    case kDot:
    case kEinsum:
    case kExpectAlmostEqConst:
    case kExpectEqConst:
    case kRngBitGenerator:
    case kSdyConstant:
    case kTorchIndexSelect:
    case kUnaryEinsum:
    case kUniformDequantize:
    case kUniformQuantize: return false;
    default:
      return !op_def(kind).has(kPlacement) && (kind < kChloAcos || kind > kChloBroadcastZeta || kind == kChloTopK);
  }
}

// Whether a quantized op works on the numbers that its integers stand for, rather than just moving them.
bool computes(const Op& op) {
  switch (op.kind()) {
    case kBitcastConvert:
    case kMap: return false;
    case kBatchNormGrad:
    case kBatchNormInference:
    case kBatchNormTraining:
    case kConvolution:
    case kDot:
    case kDotGeneral:
    case kEinsum:
    case kIota:
    case kUnaryEinsum: return true;
    default:
      return op.def().has(kElementwise | kOnMatrices) || (op.def().dialect() == "chlo" && op.kind() != kChloScan);
  }
}

// Whether the op computes with complex numbers of 16-bit parts, which the core only moves, converts, joins and splits.
bool computes_narrow_complex(const Op& op) {
  const auto is_narrow = [](Value value) {
    const ElementType type = value.type().element_type();
    return (type == ElementType::kC32 || type == ElementType::kBC32) && value.type().is_tensor();
  };
  if (std::ranges::none_of(op.operands(), is_narrow) && std::ranges::none_of(op.results(), is_narrow)) return false;
  if (op.kind() == kConvert || op.kind() == kComplex || op.kind() == kReal || op.kind() == kImag) return false;
  return computes(op) || op.kind() == kFft || (!op.results().empty() && promoted_to(op, 1));
}

ElementType widened(ElementType type) {
  if (real_type(type) != ElementType::kF16 && real_type(type) != ElementType::kBF16) return type;
  return is_complex(type) ? ElementType::kC64 : ElementType::kF32;
}

bool skips_whole_windows(const Op& op, bool is_made_by_jax) {
  if (op.kind() != kScatter) return false;
  return (op.attr(kWholeWindows) ? op.attr(kWholeWindows).integer() != 0 : is_made_by_jax) && may_split_windows(op);
}

class Decomposer {
 public:
  Decomposer(const Module& source, Function entry, Devices devices)
      : copy_(source, entry, devices), context_(copy_.context()), is_made_by_jax_(is_made_by_jax(source)) {}

  Result<Lowered> run() && {
    while (const Function from = copy_.next()) {
      const Function to = copy_.module().add_function(from.name(), core_types(from.type().inputs()), from.is_public());
      values_.assign(from.value_count(), Value());
      CANTER_TRY(copy_region(from.body(), to.body()));
      copy_.module().update_type(to);
      for (const char* name : {"arg_attrs", "res_attrs"}) to.op().set_attr(name, from.op().attr(name));
    }
    return std::move(copy_).finish();
  }

 private:
  Type core_type(Type type) {
    if (widens_ && type.is_tensor() && !type.quantization())
      return context_.with_element(type, widened(type.element_type()));
    if (is_core(type)) return type;
    return type.quantization() ? context_.with_element(type, type.element_type())
                               : context_.tuple_type(core_types(type.members()));
  }

  Types core_types(TypesView types) {
    Types core;
    for (const Type type : types) core.push_back(core_type(type));
    return core;
  }

  Values mapped(ValuesView values) const {
    Values result;
    for (const Value value : values) result.push_back(values_[value.id()]);
    return result;
  }

  // Adds all ops of `from` but its terminator.
  Status inline_region(const Region& from, Builder& b, ValuesView arguments) {
    for (size_t i = 0; i < from.arguments().size(); ++i) values_[from.argument(i).id()] = arguments[i];
    for (const Op& op : from) {
      if (op.def().has(kTerminator)) break;
      b.set_origin(op);
      const Result<Exprs> results =
          catching_refusals([&] { return widen_and_rewrite(op, b, to_exprs(b, mapped(op.operands()))); });
      if (!results.ok()) return Status(results.status()).at(op.span());
      for (size_t i = 0; i < op.results().size(); ++i) {
        const Value result = (*results)[i].value();
        const Type written = core_type(op.result(i).type());
        if (!compatible(result.type(), written)) {
          return error("{} gives a {}, but is written to give a {}", op.name(), result.type().text(), written.text())
              .at(op.span());
        }
        values_[op.result(i).id()] = result;
      }
    }
    return {};
  }

  Status copy_region(const Region& from, Region& to) {
    Builder b(copy_.module(), to);
    CANTER_TRY(inline_region(from, b, to.arguments()));
    b.copy(from.back(), mapped(from.returned()), {});
    return {};
  }

  // Complex numbers of 16-bit parts are computed in f32. The body of a reduction stays wide, so that it rounds once.
  Result<Exprs> widen_and_rewrite(const Op& op, Builder& b, Exprs in) {
    const bool widens = computes_narrow_complex(op) || (widens_ && computes(op));
    if (!widens && !widens_) return rewrite(op, b, std::move(in));
    const auto fit = [&](Exprs& exprs, ValuesView values) {
      for (size_t i = 0; i < values.size(); ++i) {
        if (values[i].type().is_tensor()) exprs[i] = exprs[i].to(core_type(values[i].type()).element_type());
      }
    };
    const bool outer = std::exchange(widens_, widens);
    fit(in, op.operands());
    CANTER_ASSIGN(Exprs results, rewrite(op, b, std::move(in)));
    widens_ = outer;
    fit(results, op.results());
    return results;
  }

  // Quantized ops work as the spec says: dequantize, compute, quantize.
  Result<Exprs> rewrite(const Op& op, Builder& b, Exprs in) {
    Types types = core_types(types_of(op.results()));
    const auto quantized = [](Value value) { return value.type().quantization() != nullptr; };
    if (std::ranges::none_of(op.operands(), quantized) && std::ranges::none_of(op.results(), quantized)) {
      return expand(op, b, in, types);
    }
    const bool on_numbers = computes(op);
    for (size_t i = 0; i < in.size(); ++i) {
      const Quantization* from = op.operand(i).type().quantization();
      if (!from) continue;
      const Value result = promoted_to(op, i);
      const Quantization* to = result ? result.type().quantization() : nullptr;
      if (on_numbers) in[i] = dequantize(in[i], *from);
      if (to && *to != *from) in[i] = quantize(dequantize(in[i], *from), *to);
    }
    if (!on_numbers) return expand(op, b, in, types);
    for (size_t i = 0; i < types.size(); ++i) {
      if (const auto* to = op.result(i).type().quantization())
        types[i] = context_.with_element(types[i], to->expressed);
    }
    CANTER_ASSIGN(Exprs results, expand(op, b, in, types));
    for (size_t i = 0; i < types.size(); ++i) {
      if (const auto* to = op.result(i).type().quantization()) results[i] = quantize(results[i], *to);
    }
    return results;
  }

  Result<Exprs> expand(const Op& op, Builder& b, const Exprs& in, const Types& types) {
    if (const std::optional<OpKind> function = disguised_function(op)) {
      const Expr value = expand_elementwise(*function, in);
      // JAX's digamma is infinite at its pole at zero, where CHLO's is NaN.
      const bool has_pole = op.kind() == kCustomCall && function == kChloDigamma;
      return Exprs{has_pole ? select(equal(in[0], 0), -1 / in[0], value) : value};
    }
    CANTER_TRY(copy_.queue_callees(op));
    const auto result = [&] { return types[0].shape(); };
    switch (op.kind()) {
      case kConstant:
      case kSdyConstant:
      case kChloConstant: return Exprs{constant(b, op.attr("value"))};
      case kChloConstantLike: return Exprs{in[0].like(convert(op.attr("value").scalar(), result().type))};
      case kChloRaggedDot: return Exprs{expand_ragged_dot(op, in[0], in[1], in[2], result().type)};
      case kChloScan: return scan(op, b, in, types);
      case kUniformDequantize:
      case kUniformQuantize: return in;
      case kBatchNormGrad:
      case kBatchNormInference:
      case kBatchNormTraining: return expand_batch_norm(op, in);
      case kBroadcast: {
        Dims places = complement(result().rank(), iota_dims(result().rank() - in[0].rank()));
        return Exprs{in[0].broadcast(result().dims, places)};
      }
      case kDot: return Exprs{in[0].dot(in[1], {{}, {}, {in[0].rank() - 1}, {0}}, result().type)};
      case kDotGeneral: {
        if (in.size() == 2) break;
        CANTER_ASSIGN(const Expr product, expand_extended_dot(op, in, result().type));
        return Exprs{product};
      }
      case kCompare:
        if (is_weak_order(op)) return Exprs{compare_weakly(comparison(op).direction, in[0], in[1])};
        break;
      case kEinsum:
      case kUnaryEinsum: {
        CANTER_ASSIGN(const Expr product, expand_einsum(op, in, result()));
        return Exprs{product};
      }
      case kTorchIndexSelect: return Exprs{expand_index_select(op, in[0], in[1])};
      case kRng:
        if (!draws_key(op)) return Exprs{expand_rng(op, in[0], in[1], result().dims)};
        break;
      case kRngBitGenerator: return expand_rng_bit_generator(op, in[0], types[1].shape());
      case kCreateToken: return make_op(b, kAfterAll, {});
      case kCrossReplicaSum:
        return make_op(b, kAllReduce, in, {{"replica_groups", op.attr("replica_groups")}}, types,
                       {&combiner(b, kAdd, types[0].element_type())});
      case kComposite:
        if (const Op* top_k = restore(op, b, to_values(in))) return to_exprs(b, top_k->results());
        return make_op(b, kCall, in, {{"callee", op.attr("decomposition")}}, types);
      case kAsyncStart:
        CANTER_TRY(inline_region(op.region(), b, to_values(in)));
        return make_op(b, kTuple, to_exprs(b, mapped(op.region().returned())));
      case kAsyncDone: return members_of(in[0]);
      case kExpectEqConst: return make_op(b, kExpectEq, Exprs{in[0], constant(b, op.attr("value"))});
      case kExpectAlmostEqConst:
        return make_op(b, kExpectAlmostEq, Exprs{in[0], constant(b, op.attr("value"))},
                       {{"tolerance", op.attr("tolerance")}});
      default: break;
    }
    if (op.def().has(kPlacement) && !copy_.keeps(op)) {
      CANTER_TRY(check_one_device(op));
      if (op.region_count() == 0) return in;
      CANTER_TRY(inline_region(op.region(), b, to_values(in)));
      return to_exprs(b, mapped(op.region().returned()));
    }
    if (op.def().without_broadcast) return Exprs{expand_implicit_broadcast(op, in, result().dims)};
    if (!is_core(op.kind()) && !copy_.keeps(op)) {
      CANTER_TRY(check_defined(op));
      return Exprs{expand_elementwise(op.kind(), in)};
    }

    SmallVector<Region*, 2> regions;
    for (size_t i = 0; i < op.region_count(); ++i) {
      regions.push_back(&b.make_region(core_types(types_of(op.region(i).arguments()))));
      CANTER_TRY(copy_region(op.region(i), *regions.back()));
    }
    Values operands = to_values(in);
    const bool moves_windows = skips_whole_windows(op, is_made_by_jax_);
    if (moves_windows) operands[types.size()] = indices_of_whole_windows(op, in).value();
    Op& copied = b.copy(op, operands, types, regions);
    if (moves_windows) {
      for (const char* promise : {"indices_are_sorted", "unique_indices"}) copied.set_attr(promise, Attr());
      set_whole_windows(context_, copied, false);
    }
    if (op.kind() == kCompare && op.operand(0).type().quantization()) copied.set_attr("compare_type", Attr());
    return to_exprs(b, copied.results());
  }

  Expr constant(Builder& b, Attr value) {
    if (!is_core(value.type())) value = context_.elements(core_type(value.type()), value.stored(), value.text());
    return Expr::constant(b, value);
  }

  // A loop over a counter, the outputs so far and the carries.
  Result<Exprs> scan(const Op& op, Builder& b, const Exprs& in, const Types& types) {
    const size_t inputs = op.operands("inputs").size(), outputs = types.size() - (in.size() - inputs);
    const int64_t d = op.integer("dimension");
    const int64_t length = inputs > 0 ? in[0].dim(d) : outputs > 0 ? types[0].dim(d) : op.integer("scan_dim_size");
    Exprs state{Expr::splat(b, {}, Scalar{ElementType::kI64})};
    for (size_t i = 0; i < outputs; ++i) state.push_back(Expr::splat(b, types[i].dims(), {types[i].element_type()}));
    state.insert(state.end(), in.begin() + inputs, in.end());
    if (length == 0) return Exprs(state.begin() + 1, state.end());

    const Types state_types = types_of(to_values(state));
    Region &condition = b.make_region(state_types), &body = b.make_region(state_types);
    Builder test(copy_.module(), condition), step(copy_.module(), body);
    make_op(test, kReturn, Exprs{Expr(test, condition.argument(0)) < static_cast<double>(length)});

    Exprs next = to_exprs(step, body.arguments());
    const Expr zero = next[0].like(0), position = op.flag("is_reverse") ? length - 1.0 - next[0] : next[0];
    const auto corner = [&](Expr whole) {
      Exprs starts;
      for (int64_t i = 0; i < whole.rank(); ++i) starts.push_back(i == d ? position : zero);
      return starts;
    };
    Exprs arguments;
    for (const Expr whole : to_exprs(step, ValuesView(to_values(in)).first(inputs))) {
      const Dims row = pick(whole.dims(), complement(whole.rank(), Dims{d}));
      arguments.push_back(whole.dynamic_slice(corner(whole), whole.dims_with(d, 1)).reshape(row));
    }
    arguments.insert(arguments.end(), next.begin() + 1 + outputs, next.end());
    CANTER_TRY(inline_region(op.region(), step, to_values(arguments)));
    const Exprs returned = to_exprs(step, mapped(op.region().returned()));
    for (size_t i = 0; i < returned.size(); ++i) {
      Expr& slot = next[i + 1];
      slot = i < outputs ? slot.dynamic_update(returned[i].reshape(slot.dims_with(d, 1)), corner(slot)) : returned[i];
    }
    next[0] = next[0] + 1;
    make_op(step, kReturn, next);
    state = make_op(b, kWhile, state, {}, state_types, {&condition, &body});
    return Exprs(state.begin() + 1, state.end());
  }

  ModuleCopy copy_;
  Context& context_;
  const bool is_made_by_jax_;
  std::vector<Value> values_;  // By the ids of the function being copied.
  bool widens_ = false;        // Whether 16-bit floats, and pairs of them, are held in f32 here.
};

}  // namespace

Value promoted_to(const Op& op, size_t i) {
  const size_t count = op.results().size();
  switch (op.kind()) {
    case kAllReduce:
    case kReduce:
    case kReduceScatter:
    case kReduceWindow: return op.result(i % count);
    case kScatter: return i == count ? Value() : op.result(i < count ? i : i - count - 1);
    case kSelectAndScatter: return i == 0 ? Value() : op.result();
    default: return {};
  }
}

Status check_one_device(const Op& op) {
  if (op.kind() != kSdyManualComputation) return {};
  const auto manual = op.attr("manual_axes").get("axes").items();
  for (const char* side : {"in_shardings", "out_shardings"}) {
    for (const Attr sharding : op.attr(side).get("shardings").items()) {
      for (const Attr axis : mesh_of(op, sharding).get("axes").items()) {
        if (axis.get("size").integer() == 1 || std::ranges::count(manual, axis.get("name")) == 0) continue;
        return error("this computation runs on each of the {} devices along \"{}\", but the program has one",
                     axis.get("size").integer(), axis.get("name").text())
            .hint("`canter run --devices N` gives it more");
      }
    }
  }
  const Region& body = op.region();
  if (types_of(op.operands()) == types_of(body.arguments()) && types_of(op.results()) == types_of(body.returned())) {
    return {};
  }
  return error("this computation has one device, but its body does not take and return whole tensors");
}

bool needs_decomposition(const Op& op, bool is_made_by_jax) {
  if (skips_whole_windows(op, is_made_by_jax) || (op.kind() == kRng && !draws_key(op))) return true;
  if (op.kind() == kFunc) return !is_core(op.attr("function_type").type());
  if (op.kind() == kCustomCall && disguised_function(op)) return true;
  if (op.kind() == kDotGeneral ? op.operands().size() > 2 : op.kind() == kCompare && is_weak_order(op)) return true;
  return !is_core(op.kind()) || computes_narrow_complex(op) ||
         std::ranges::any_of(op.results(), [](Value value) { return !is_core(value.type()); });
}

Result<Lowered> decompose(const Module& module, Function entry, Devices devices) {
  return Decomposer(module, entry, devices).run();
}

}  // namespace canter::stablehlo
