// CHLO: what clients write and StableHLO spells out. Its constant is in shape.cc, and ragged_dot in dot.cc.
#include <algorithm>

#include "stablehlo/ops/common.h"
#include "stablehlo/text/op_parser.h"
#include "stablehlo/text/op_printer.h"

namespace canter::stablehlo {
namespace {

constexpr TypeSet kAny = kAllTensors | kUnranked, kReal = kFloats | kUnranked, kInexact = kReal | kComplexes;
constexpr TypeSet kPredicates = kBools | kUnranked, kBits = kPredicates | kIntegers;

constexpr OpDef unary(OpKind kind, std::string_view name, TypeSet types, Status (*infer)(Infer&) = infer_same_type) {
  return {.kind = kind,
          .name = name,
          .operands = {{"operand", types}},
          .results = {{"result", infer == infer_same_type ? types : kPredicates}},
          .syntax = "{operands} {attrs} : {operand_types} -> {result_types}",
          .traits = kElementwise,
          .infer = infer};
}

constexpr OpDef binary(OpKind kind, std::string_view name, std::string_view lhs, std::string_view rhs, TypeSet types) {
  OpDef def = unary(kind, name, types);
  def.operands = {{lhs, types}, {rhs, types}};
  return def;
}

// A size of 1 stretches to the other. A dynamic size may turn out to be 1.
std::optional<Size> stretch(Size a, Size b) {
  if (a.size == 1 || b.size == 1) return a.size == 1 ? b : a;
  if (a.is_static() && b.is_static() && a.size != b.size) return std::nullopt;
  if (a.is_static() || b.is_static()) return a.is_static() ? a : b;
  return Size{kDynamic, a.bound == kDynamic || b.bound == kDynamic ? kDynamic : std::max(a.bound, b.bound)};
}

// As NumPy does, unless broadcast_dimensions places the operand of lower rank.
Status infer_broadcast_shape(Infer& op, Type element) {
  constexpr const char* kAttr = "broadcast_dimensions";
  const Types operands = op.operands();
  if (!std::ranges::all_of(operands, &Type::is_tensor)) return op.result(op.context().unranked_type(element), "");
  const Type* largest = &operands[0];
  for (const Type& operand : operands) largest = operand.rank() >= largest->rank() ? &operand : largest;
  Sizes sizes = sizes_of(*largest);
  for (const Type& operand : operands) {
    if (&operand == largest) continue;
    Dims places(op.dims(kAttr));
    if (op.attr(kAttr) && (!places.empty() || operand.rank() != largest->rank())) {
      CANTER_TRY(op.expect_length({"", kAttr}, kAttr, places, operand.rank()));
      CANTER_TRY(op.expect_axes({"", kAttr}, kAttr, places, largest->rank(), "the result"));
      CANTER_TRY(op.expect_unique({"", kAttr}, kAttr, places));
    } else {
      for (int d = 0; d < operand.rank(); ++d) places.push_back(largest->rank() - operand.rank() + d);
    }
    for (int d = 0; d < operand.rank(); ++d) {
      const auto size = stretch(sizes[places[d]], operand.size(d));
      if (!size)
        return op
            .mismatch(op.fail("", "the shapes of {} do not broadcast to one", to_string(operands)), operand, operand)
            .on_axis(d);
      sizes[places[d]] = *size;
    }
  }
  return op.result(element, sizes, "");
}

Status infer_broadcasting(Infer& op) {
  const Type lhs = op.operand(op.operand_count() - 2), rhs = op.operand(op.operand_count() - 1);
  CANTER_TRY(op.expect_like_elements("", "the operands", lhs, rhs));
  Type element = lhs.element();
  if (op.op().kind() == OpKind::kChloBroadcastCompare) {
    CANTER_TRY(check_compare_type(op, ""));
    element = op.context().scalar_type(ElementType::kBool);
  }
  if (op.op().kind() == OpKind::kChloBroadcastComplex) {
    if (!is_complex_part(lhs.element_type())) {
      return op.fail("", "the parts of a complex number must be f16, bf16, f32 or f64, not {}", element);
    }
    element = op.context().scalar_type(complex_type(lhs.element_type()));
  }
  return infer_broadcast_shape(op, element);
}

constexpr AttrDef kPlacement = dims_attr("broadcast_dimensions").optional();

constexpr OpDef broadcasting(OpKind kind, std::string_view name, OpKind plain, TypeSet types = kAny, TypeSet result = 0,
                             FixedList<AttrDef, 10> attrs = {kPlacement}) {
  return {.kind = kind,
          .name = name,
          .operands = {{"lhs", types}, {"rhs", types}},
          .attrs = attrs,
          .results = {{"result", result ? result : types}},
          .syntax = kPlainSyntax,
          .infer = infer_broadcasting,
          .without_broadcast = plain};
}

Status infer_constant_like(Infer& op) {
  return op.result(op.context().with_element(op.operand(0), op.attr("value").type()), "");
}

Status infer_top_k(Infer& op) {
  const Type operand = op.operand(0), index = op.context().scalar_type(ElementType::kI32);
  const int64_t k = op.integer("k");
  CANTER_TRY(op.expect_at_least({"", "k"}, "k", k, 0));
  if (!operand.is_tensor()) return op.results(Types{operand, op.context().unranked_type(index)}, "");
  Sizes sizes = sizes_of(operand);
  if (sizes.empty() || (sizes.back().is_static() && sizes.back().size < k)) {
    return op.fail({"", "k"}, "the operand's last dimension must have at least k = {} elements, but it is {}", k,
                   operand);
  }
  sizes.back() = {k};
  CANTER_TRY(op.result(operand.element(), sizes, ""));
  return op.result(index, sizes, "");
}

Status infer_scan(Infer& op) {
  const Types inputs = op.operands("inputs"), inits = op.operands("inits"), returned = op.returned(0);
  const int64_t axis = op.integer("dimension");
  Size steps{op.attr("scan_dim_size") ? op.integer("scan_dim_size") : kDynamic};
  CANTER_TRY(op.expect_at_least({"", "scan_dim_size"}, "scan_dim_size", op.integer("scan_dim_size"), 0));
  Types arguments;
  for (const Type input : inputs) {
    CANTER_TRY(op.expect_axis({"", "dimension"}, "dimension", axis, input.rank(), "an input"));
    if (!sizes_compatible(steps, input.size(axis))) {
      return op.fail("", "the scan has {} steps, but an input is {}", show(steps), input);
    }
    steps = meet(steps, input.size(axis));
    arguments.push_back(
        op.context().tensor_type(input.element(), pick(input.dims(), complement(input.rank(), {&axis, 1}))));
  }
  arguments.append(inits);
  if (returned.size() < inits.size() || !std::ranges::all_of(returned, &Type::is_tensor)) {
    return op.fail("", "the body must return tensors, the last {} of them carries, not {}", inits.size(),
                   to_string(returned));
  }
  const size_t outputs = returned.size() - inits.size();
  if (inputs.empty() && outputs == 0) return op.fail("", "there must be at least one input or output");
  CANTER_TRY(op.expect_region("", 0, arguments, returned));
  if (!compatible(TypesView(returned).subspan(outputs), inits)) {
    return op.fail("", "the body must end its results with the carries {}, but returns {}", to_string(inits),
                   to_string(returned));
  }
  if (Dims(op.dims(kResultSegments)) != Dims{static_cast<int64_t>(outputs), std::ssize(inits)}) {
    return op.fail({"", kResultSegments}, "the body gives {} outputs and {} carries, but the op has {}", outputs,
                   inits.size(), show(op.dims(kResultSegments)));
  }
  for (size_t i = 0; i < returned.size(); ++i) {
    Sizes sizes = sizes_of(returned[i]);
    if (i < outputs) {
      CANTER_TRY(op.expect_axis({"", "dimension"}, "dimension", axis, returned[i].rank() + 1, "an output"));
      sizes.insert(sizes.begin() + axis, steps);
    }
    CANTER_TRY(op.result(returned[i].element(), sizes, ""));
  }
  return {};
}

// (%x) inits (%a) dimension=0 { ... } : signature
bool parse_scan(OpParser& p) {
  AttrParser& in = p.in;
  if (!in.expect('(') || !p.operand_list() || !in.expect(')')) return false;
  const auto inputs = std::ssize(p.operands);
  int64_t axis = 0;
  if (!in.expect("inits") || !in.expect('(') || !p.operand_list() || !in.expect(')') || !in.expect("dimension") ||
      !in.expect('=') || !in.integer(axis)) {
    return false;
  }
  p.set_attr("dimension", p.context().integer(axis));
  if (!p.keyword_attrs() || !p.region() || !in.expect(':') || !p.signature()) return false;
  const int64_t carries = std::ssize(p.operands) - inputs;
  p.set_attr(kOperandSegments, p.context().dims(Dims{inputs, carries}, ElementType::kI32));
  p.set_attr(kResultSegments, p.context().dims(Dims{std::ssize(p.result_types) - carries, carries}, ElementType::kI32));
  return true;
}

void print_scan(OpPrinter& p) {
  p.take(kOperandSegments);
  p.take(kResultSegments);
  p.out.back() = '(';
  p << p.op.operands("inputs") << ") inits (" << p.op.operands("inits")
    << fmt::format(") dimension={}", p.take("dimension").integer());
  p.keyword_attrs();
  (p << " ").region(p.op.region());
  (p << " : ").signature();
}

#define OP(id, text) OpKind::kChlo##id, "chlo." text
#define BROADCAST(id, text) OpKind::kChloBroadcast##id, "chlo.broadcast_" text, OpKind::k##id
#define BROADCAST_CHLO(id, text) OpKind::kChloBroadcast##id, "chlo.broadcast_" text, OpKind::kChlo##id

constexpr OpDef kOps[] = {
    unary(OP(Acos, "acos"), kInexact),
    unary(OP(Acosh, "acosh"), kInexact),
    unary(OP(Asin, "asin"), kInexact),
    unary(OP(AsinAcosKernel, "_asin_acos_kernel"), kComplexes | kUnranked),
    unary(OP(Asinh, "asinh"), kInexact),
    unary(OP(Atan, "atan"), kInexact),
    unary(OP(Atanh, "atanh"), kInexact),
    unary(OP(BesselI1e, "bessel_i1e"), kInexact),
    unary(OP(Conj, "conj"), kInexact),
    unary(OP(Cosh, "cosh"), kInexact),
    unary(OP(Digamma, "digamma"), kReal),
    unary(OP(Erf, "erf"), kReal),
    unary(OP(ErfInv, "erf_inv"), kReal),
    unary(OP(Erfc, "erfc"), kReal),
    unary(OP(IsInf, "is_inf"), kReal, infer_predicate),
    unary(OP(IsNegInf, "is_neg_inf"), kReal, infer_predicate),
    unary(OP(IsPosInf, "is_pos_inf"), kReal, infer_predicate),
    unary(OP(Lgamma, "lgamma"), kReal),
    unary(OP(Sinh, "sinh"), kInexact),
    unary(OP(Square, "square"), kInexact),
    unary(OP(Tan, "tan"), kInexact),
    binary(OP(Mulhi, "mulhi"), "lhs", "rhs", kIntegers),
    binary(OP(NextAfter, "next_after"), "x", "y", kReal),
    binary(OP(Polygamma, "polygamma"), "n", "x", kReal),
    binary(OP(Zeta, "zeta"), "x", "q", kReal),
    broadcasting(BROADCAST(Add, "add")),
    broadcasting(BROADCAST(And, "and"), kBits),
    broadcasting(BROADCAST(Atan2, "atan2")),
    broadcasting(BROADCAST(Compare, "compare"), kAny, kPredicates,
                 {kPlacement, enum_attr("comparison_direction", kChloComparisonDirection),
                  enum_attr("compare_type", kChloComparisonType).optional()}),
    broadcasting(BROADCAST(Complex, "complex"), kReal, kComplexes | kUnranked),
    broadcasting(BROADCAST(Divide, "divide")),
    broadcasting(BROADCAST(Maximum, "maximum")),
    broadcasting(BROADCAST(Minimum, "minimum")),
    broadcasting(BROADCAST(Multiply, "multiply")),
    broadcasting(BROADCAST(Or, "or"), kBits),
    broadcasting(BROADCAST(Power, "power")),
    broadcasting(BROADCAST(Remainder, "remainder")),
    broadcasting(BROADCAST(ShiftLeft, "shift_left")),
    broadcasting(BROADCAST(ShiftRightArithmetic, "shift_right_arithmetic")),
    broadcasting(BROADCAST(ShiftRightLogical, "shift_right_logical")),
    broadcasting(BROADCAST(Subtract, "subtract")),
    broadcasting(BROADCAST(Xor, "xor"), kBits),
    broadcasting(BROADCAST_CHLO(NextAfter, "next_after")),
    broadcasting(BROADCAST_CHLO(Polygamma, "polygamma")),
    broadcasting(BROADCAST_CHLO(Zeta, "zeta"), kReal),
    {.kind = OpKind::kChloBroadcastSelect,
     .name = "chlo.broadcast_select",
     .operands = {{"pred", kBools}, {"on_true", kAny}, {"on_false", kAny}},
     .results = {{"result", kAny}},
     .syntax = kPlainSyntax,
     .infer = infer_broadcasting,
     .without_broadcast = OpKind::kSelect},
    {.kind = OpKind::kChloConstantLike,
     .name = "chlo.constant_like",
     .operands = {{"operand", kAny}},
     .attrs = {{"value", AttrForm::kNumber}},
     .results = {{"result", kAny}},
     .infer = infer_constant_like},
    {.kind = OpKind::kChloTopK,
     .name = "chlo.top_k",
     .operands = {{"operand", kAny}},
     .attrs = {integer_attr("k"), bool_attr("is_stable").defaulted(1)},
     .results = {{"values", kAny}, {"indices", kAny}},
     .syntax = "({operands}, k = {k}{?, is_stable = {is_stable}?}) {attrs} : {operand_types} -> ({result_types})",
     .infer = infer_top_k},
    {.kind = OpKind::kChloScan,
     .name = "chlo.scan",
     .operands = {{"inputs", kAllTensors, kVariadic}, {"inits", kAllTensors, kVariadic}},
     .attrs = {integer_attr("dimension"),
               integer_attr("scan_dim_size").optional(),
               bool_attr("is_reverse").defaulted(),
               bool_attr("is_associative").optional(),
               {kOperandSegments, AttrForm::kSegments},
               {kResultSegments, AttrForm::kSegments}},
     .regions = {{"body", Takes::kSteps}},
     .results = {{"outputs", kAllTensors, kVariadic}, {"carries", kAllTensors, kVariadic}},
     .syntax = "{custom}",
     .traits = kIsolated,
     .infer = infer_scan,
     .parse = parse_scan,
     .print = print_scan},
};

#undef OP
#undef BROADCAST
#undef BROADCAST_CHLO

}  // namespace

std::span<const OpDef> chlo_ops() { return kOps; }

}  // namespace canter::stablehlo
