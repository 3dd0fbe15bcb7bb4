#include "translate/lower.h"

#include <algorithm>

#include "base/limits.h"
#include "hlo/counterpart.h"
#include "hlo/random_key.h"
#include "stablehlo/accessors.h"
#include "stablehlo/defined.h"
#include "stablehlo/tuples.h"
#include "translate/check_call.h"
#include "translate/custom_call.h"

namespace canter::translate {
namespace {

using hlo::Builder;
using hlo::Value;
using hlo::Values;
using hlo::ValuesView;
using stablehlo::Op;
using stablehlo::OpKind;
using stablehlo::Type;

Result<Value> lower_constant(Builder& b, stablehlo::Attr value) {
  if (value.is_elided()) {
    return error("the file leaves out the elements of this {} constant", value.type().text())
        .hint("export the program again without eliding large constants");
  }
  if (value.is_splat()) return b.splat(value.element(0), value.type().dims());
  const Tensor& stored = value.stored();
  if (reinterpret_cast<uintptr_t>(stored.data()) % byte_width(stored.type()) == 0) return b.constant(stored);
  CANTER_ASSIGN(Tensor aligned, Tensor::allocate(stored.shape()));
  std::ranges::copy(stored.bytes(), aligned.data());
  return b.constant(std::move(aligned));
}

class AttributeReader final : public hlo::FieldReader {
 public:
  explicit AttributeReader(const Op& op) : op_(op) {}

  bool flag(std::string_view name) const override { return op_.flag(name); }
  int64_t integer(std::string_view name) const override { return op_.integer(name); }
  Dims dims(std::string_view name) const override { return Dims(op_.dims(name)); }
  size_t choice(std::string_view name, std::span<const std::string_view> cases) const override {
    return std::ranges::find(cases, op_.text(name)) - cases.begin();
  }

 private:
  const Op& op_;
};

// For an op that the record of its counterpart in HLO can read.
Result<Value> lower_by_record(Builder& b, const Op& op, ValuesView x) {
  for (size_t i = 0; i < hlo::kOpCount; ++i) {
    const auto own = static_cast<hlo::Op>(i);
    if (const hlo::Counterpart& counterpart = op_def(own).stablehlo; counterpart.read && counterpart.name == op.name())
      return b.make({.op = own, .attributes = counterpart.read(AttributeReader(op))}, x);
  }
  return error("the fast engine does not support {}", op.name()).hint("try the reference engine");
}

// The ops with one array for a result.
Result<Value> lower_array_op(Builder& b, const Op& op, ValuesView x) {
  if (const std::optional<ScalarOp> arithmetic = op.def().scalar_op) {
    CANTER_TRY(stablehlo::check_defined(op));
    return x.size() == 1 ? b.unary(hlo::op_of(*arithmetic), x[0]) : b.binary(hlo::op_of(*arithmetic), x[0], x[1]);
  }
  const Type result = op.results().empty() ? Type() : op.result().type();
  switch (op.kind()) {
    case OpKind::kConstant: return lower_constant(b, op.attr("value"));
    case OpKind::kIota: return b.iota(result.shape(), op.integer("iota_dimension"));

    case OpKind::kBitcastConvert: return b.bitcast(x[0], result.element_type());
    case OpKind::kClamp: return b.clamp(x[0], x[1], x[2]);
    case OpKind::kCompare: {
      const stablehlo::Comparison how = stablehlo::comparison(op);
      return b.compare(how.direction, x[0], x[1], how.total_order);
    }
    case OpKind::kConvert: return b.convert(x[0], result.element_type());
    case OpKind::kFma: return b.fma(x[0], x[1], x[2]);
    case OpKind::kSelect: return b.select(x[0], x[1], x[2]);

    case OpKind::kBroadcastInDim: return b.broadcast(x[0], result.dims(), op.dims("broadcast_dimensions"));
    case OpKind::kConcatenate: return b.concatenate(x, op.integer("dimension"));
    case OpKind::kDynamicSlice: return b.dynamic_slice(x[0], x.subspan(1), op.dims("slice_sizes"));
    case OpKind::kDynamicUpdateSlice: return b.dynamic_update_slice(x[0], x[1], x.subspan(2));
    case OpKind::kGather: return b.gather(x[0], x[1], stablehlo::indexing_dims(op), op.dims("slice_sizes"));
    case OpKind::kPad: return b.pad(x[0], x[1], stablehlo::padding(op));
    case OpKind::kReshape: return b.reshape(x[0], result.dims());
    case OpKind::kReverse: return b.reverse(x[0], op.dims("dimensions"));
    case OpKind::kSlice: return b.slice(x[0], stablehlo::slice_bounds(op));
    case OpKind::kTranspose: return b.transpose(x[0], op.dims("permutation"));

    case OpKind::kConvolution:
      return b.convolution(x[0], b.reverse(x[1], stablehlo::reversed_kernel_dims(op)), stablehlo::convolution(op),
                           result.element_type());
    case OpKind::kDotGeneral: return b.dot(x[0], x[1], stablehlo::dot_dims(op), result.element_type());

    case OpKind::kAfterAll: return b.after_all(x);
    default: return lower_by_record(b, op, x);
  }
}

Values call_host(Builder& b, const Op& op, ValuesView operands) {
  return b.custom_call({.target = std::string(op.name()), .has_side_effect = true}, operands, shapes_of(op.results()));
}

ValuesView tuple_element(const Op& op, ValuesView arrays) {
  size_t begin = 0;
  for (const Type member : op.operand(0).type().members().first(op.integer("index"))) begin += count_arrays(member);
  return arrays.subspan(begin, count_arrays(op.result().type()));
}

}  // namespace

Status lower_plain_op(Builder& b, const Op& op, ValuesView operands, Values& results) {
  if (const std::optional<stablehlo::Check> check = stablehlo::check_of(op)) {
    results.append(b.custom_call(to_custom_call(*check), operands, shapes_of(op.results())));
    return {};
  }
  switch (op.kind()) {
    case OpKind::kTuple: results.append(operands); break;
    case OpKind::kGetTupleElement: results.append(tuple_element(op, operands)); break;
    case OpKind::kOptimizationBarrier: results.append(b.barrier(operands)); break;
    case OpKind::kChloTopK: results.append(b.top_k(operands[0], op.integer("k"))); break;
    case OpKind::kRng:
      results.append(b.custom_call({.target = std::string(hlo::kRandomKey), .has_side_effect = true}, {},
                                   shapes_of(op.results())));
      break;
    case OpKind::kCustomCall: results.append(lower_custom_call(b, op, operands)); break;

    case OpKind::kInfeed:
    case OpKind::kOutfeed:
    case OpKind::kRecv:
    case OpKind::kSend:
    case OpKind::kPrint: results.append(call_host(b, op, operands)); break;

    default: {
      CANTER_ASSIGN(const Value value, lower_array_op(b, op, operands));
      results.push_back(value);
    }
  }
  return {};
}

std::vector<Shape> shapes_of(stablehlo::ValuesView values) { return leaf_shapes(types_of(values)); }

size_t count_arrays(Type type) {
  if (!type.is_tuple()) return 1;
  size_t count = 0;
  for (const Type member : type.members()) count += count_arrays(member);
  return count;
}

Status check_static(Type type) {
  if (type.is_tuple()) {
    for (const Type member : type.members()) CANTER_TRY(check_static(member));
    return {};
  }
  if (!type.is_static()) return error("the shape of this {} depends on data", type.text());
  if (!type.is_tensor() && !type.is_token()) return error("the fast engine does not support the type {}", type.text());
  return checked_bytes(type.shape()) ? Status() : error("{} is {}", type.text(), kTooLarge);
}

}  // namespace canter::translate
