// Shardy's ops. They say where the parts of a tensor lie, and change no value.
#include <algorithm>

#include "stablehlo/ops/common.h"
#include "stablehlo/sdy_attrs.h"
#include "stablehlo/text/op_parser.h"
#include "stablehlo/text/op_printer.h"
#include "stablehlo/text/spell.h"

namespace canter::stablehlo {
namespace {

constexpr TypeSet kSharded = kAllTensors | kTokens;
constexpr AttrDef kSharding = struct_attr("sharding", kSdySharding);
constexpr AttrDef kOutSharding = struct_attr("out_sharding", kSdySharding);
constexpr AttrDef kInShardings = struct_attr("in_shardings", kSdyShardings);
constexpr AttrDef kOutShardings = struct_attr("out_shardings", kSdyShardings);
constexpr std::string_view kDirections[] = {"NONE", "FORWARD", "BACKWARD"};

// The sharding must name a mesh and its axes, and have an entry for each dimension.
Status check_sharding(Infer& op, const SymbolTable& symbols, std::string_view attr, Attr sharding, Type type) {
  Attr mesh = sharding.get("mesh");
  if (mesh.is(AttrKind::kSymbol)) {
    const Op* const* found = symbols.find(mesh.text());
    if (!found || (*found)->kind() != OpKind::kSdyMesh) {
      return op.fail({"", attr}, "this module has no mesh @{}", mesh.text());
    }
    mesh = (*found)->attr("mesh");
  }
  const auto dims = sharding.get("dims").items(), axes = mesh.get("axes").items();
  // A mesh of one device and no axes holds the whole tensor.
  if (std::ssize(dims) != type.rank() && !(dims.empty() && axes.empty())) {
    return op.fail({"", attr}, "{} has {} dimensions, but {} has {}", attr, dims.size(), type, type.rank());
  }
  for (const Attr dim : dims) {
    for (const Attr axis : dim.get("axes").items()) {
      const Attr name = axis.get("name");
      if (axes.empty() || std::ranges::any_of(axes, [&](Attr known) { return known.get("name") == name; })) continue;
      return op.fail({"", attr}, "the mesh has no axis \"{}\"", name.text());
    }
  }
  return {};
}

Status check_shardings(Infer& op, const SymbolTable& symbols) {
  for (const AttrDef& def : op.op().def().attrs) {
    const Attr value = op.attr(def.name);
    if (!value || (def.struct_def != &kSdySharding && def.struct_def != &kSdyShardings)) continue;
    const auto shardings = def.struct_def == &kSdySharding ? std::span(&value, 1) : value.items()[0].items();
    const ValuesView values = def.name == kInShardings.name ? op.op().operands() : op.op().results();
    if (shardings.size() != values.size()) {
      return op.fail({"", def.name}, "{} must have {} entries, not {}", def.name, values.size(), shardings.size());
    }
    for (size_t i = 0; i < values.size(); ++i) {
      CANTER_TRY(check_sharding(op, symbols, def.name, shardings[i], values[i].type()));
    }
  }
  return {};
}

Status infer_mesh(Infer& op) {
  for (const Attr axis : op.attr("mesh").get("axes").items()) {
    CANTER_TRY(op.expect_at_least({"", "mesh"}, "the size of an axis", axis.get("size").integer(), 1));
  }
  return {};
}

bool parse_mesh(OpParser& p) {
  std::string_view name;
  if (!p.in.symbol(name)) return false;
  p.set_attr("sym_name", p.context().string(name));
  return true;
}

void print_mesh(OpPrinter& p) { spell_name(p.out += '@', p.take("sym_name").text()); }

Status infer_identity(Infer& op) { return op.result(op.op().operand(0).type(), ""); }

Status infer_barrier(Infer& op) {
  const int64_t direction = op.op().integer("allowed_direction");
  if (direction >= 0 && direction < std::ssize(kDirections)) return infer_identity(op);
  return op.fail({"", "allowed_direction"}, "allowed_direction must be NONE, FORWARD or BACKWARD");
}

bool parse_direction(OpParser& p) {
  const auto* found = std::ranges::find_if(kDirections, [&](std::string_view word) { return p.in.accept(word); });
  if (found == std::end(kDirections)) return p.in.expected("NONE, FORWARD or BACKWARD");
  p.set_attr("allowed_direction", p.context().integer(found - kDirections, ElementType::kI32));
  return true;
}

void print_direction(OpPrinter& p) { p << kDirections[p.take("allowed_direction").integer()]; }

// The body of a manual computation sees one device's part of each tensor.
Status infer_computation(Infer& op) {
  const auto matches = [&](Type whole, Type part) {
    if (op.op().kind() == OpKind::kSdyNamedComputation) return whole == part;
    return whole.kind() == part.kind() && whole.rank() == part.rank() && whole.element() == part.element();
  };
  if (const Types given = op.operands(), taken = op.arguments(0); !std::ranges::equal(given, taken, matches)) {
    return op.fail("", "the body takes {}, but the operands are {}", to_string(taken), to_string(given));
  }
  if (const Types returned = op.returned(0); !std::ranges::equal(op.all_written(), returned, matches)) {
    return op.fail("", "the body returns {}, but the results are {}", to_string(returned), to_string(op.all_written()));
  }
  return op.results(op.all_written(), "");
}

bool parse_computation(OpParser& p) {
  AttrParser& in = p.in;
  Attr value;
  for (const std::string_view name : {kInShardings.name, kOutShardings.name}) {
    if (!in.accept(name)) continue;
    if (!in.expect('=') || !parse_shardings(in, value)) return false;
    p.set_attr(name, value);
  }
  if (in.accept("manual_axes")) {
    if (!in.expect('=') || !kSdyManualAxes.parse(in, value)) return false;
    p.set_attr("manual_axes", value);
  }
  ParsedArguments arguments;
  return in.list('(', ')', [&] { return p.argument(arguments); }) && p.region(&arguments);
}

void print_computation(OpPrinter& p) {
  for (const std::string_view name : {kInShardings.name, kOutShardings.name}) {
    if (!p.op.attr(name)) continue;
    spell_shardings((p << name << "=").out, p.take(name));
    p << " ";
  }
  if (p.op.kind() == OpKind::kSdyManualComputation) {
    spell_short(p.out += "manual_axes=", p.take("manual_axes"));
    p << " ";
  }
  const Region& body = p.op.region();
  p.name_arguments(body);
  p << "(";
  for (size_t i = 0; i < body.arguments().size(); ++i) (p << (i == 0 ? "" : ", ")).argument(body, i);
  (p << ") ").body(body);
}

Status check_return(Infer& op, const SymbolTable&) {
  const Op& parent = *op.op().parent()->parent();
  return parent.def().has(kPlacement) ? Status() : op.fail("", "sdy.return cannot end a region of {}", parent.name());
}

constexpr OpDef identity(OpKind kind, std::string_view name, FixedList<AttrDef, 10> attrs, std::string_view syntax) {
  return {.kind = kind,
          .name = name,
          .operands = {{"input", kSharded}},
          .attrs = attrs,
          .results = {{"result", kSharded}},
          .syntax = syntax,
          .traits = kPlacement,
          .infer = infer_identity,
          .check_symbols = check_shardings};
}

bool parse_axes(OpParser& p) {
  const AttrDef& first = p.def().attrs[0];
  Attr value;
  if (!p.in.short_attr(first, value)) return false;
  p.set_attr(first.name, value);
  return true;
}

void print_axes(OpPrinter& p) { spell_short(p.out, p.take(p.op.def().attrs[0].name)); }

// It moves parts between devices, and its operand and result are the whole tensor.
constexpr OpDef collective(OpKind kind, std::string_view name, AttrDef axes) {
  OpDef def = identity(kind, name, {axes, kOutSharding},
                       "{custom} {operands} out_sharding={out_sharding} {attrs} : {same_type}");
  def.parse = parse_axes;
  def.print = print_axes;
  return def;
}

constexpr OpDef reduction(OpKind kind, std::string_view name, AttrDef axes) {
  OpDef def = collective(kind, name, axes);
  def.attrs = {axes, kOutSharding, AttrDef{"reduction_op", AttrForm::kI32}.defaulted()};
  def.infer = [](Infer& op) {
    const int64_t how = op.integer("reduction_op");
    if (how >= 0 && how < std::ssize(kSdyReductions)) return infer_identity(op);
    return op.fail({"", "reduction_op"}, "reduction_op must be sum, max or min");
  };
  def.parse = [](OpParser& p) {
    if (const int64_t how = parse_reduction(p.in))
      p.set_attr("reduction_op", p.context().integer(how, ElementType::kI32));
    return parse_axes(p);
  };
  def.print = [](OpPrinter& p) {
    if (const int64_t how = p.take("reduction_op").integer()) p << kSdyReductions[how] << " ";
    print_axes(p);
  };
  return def;
}

constexpr OpDef computation(OpKind kind, std::string_view name, FixedList<AttrDef, 10> attrs, std::string_view syntax) {
  return {.kind = kind,
          .name = name,
          .operands = {{"operands", kSharded, kVariadic}},
          .attrs = attrs,
          .regions = {{"body"}},
          .results = {{"results", kSharded, kVariadic}},
          .syntax = syntax,
          .traits = kPlacement | kIsolated | kWrittenType,
          .infer = infer_computation,
          .check_symbols = check_shardings,
          .parse = parse_computation,
          .print = print_computation};
}

constexpr OpDef barrier() {
  OpDef def =
      identity(OpKind::kSdyPropagationBarrier, "sdy.propagation_barrier", {{"allowed_direction", AttrForm::kI32}},
               "{operands} allowed_direction={custom} {attrs} : {same_type}");
  def.infer = infer_barrier;
  def.parse = parse_direction;
  def.print = print_direction;
  return def;
}

constexpr std::string_view kShardingSyntax = "{operands} {sharding} {attrs} : {same_type}";

constexpr OpDef kOps[] = {
    {.kind = OpKind::kSdyMesh,
     .name = "sdy.mesh",
     .attrs = {{"sym_name", AttrForm::kString}, struct_attr("mesh", kSdyMesh)},
     .syntax = "{custom} = {mesh} {attrs}",
     .traits = kDefinesSymbol,
     .infer = infer_mesh,
     .parse = parse_mesh,
     .print = print_mesh},
    identity(OpKind::kSdyShardingConstraint, "sdy.sharding_constraint", {kSharding}, kShardingSyntax),
    identity(OpKind::kSdyReshard, "sdy.reshard", {kSharding}, kShardingSyntax),
    identity(OpKind::kSdyDataFlowEdge, "sdy.data_flow_edge", {kSharding.optional()},
             "{operands}{? sharding={sharding}?} {attrs} : {same_type}"),
    identity(OpKind::kSdyCollectivePermute, "sdy.collective_permute", {kOutSharding},
             "{operands} out_sharding={out_sharding} {attrs} : {same_type}"),
    barrier(),
    {.kind = OpKind::kSdyShardingGroup,
     .name = "sdy.sharding_group",
     .operands = {{"input", kAllTensors}},
     .attrs = {integer_attr("group_id")},
     .syntax = "{operands} group_id={group_id} {attrs} : {operand_types}",
     .traits = kPlacement},
    collective(OpKind::kSdyAllGather, "sdy.all_gather", struct_attr("gathering_axes", kSdyAxisLists)),
    reduction(OpKind::kSdyAllReduce, "sdy.all_reduce", struct_attr("reduction_axes", kSdyAxisList)),
    collective(OpKind::kSdyAllSlice, "sdy.all_slice", struct_attr("slicing_axes", kSdyAxisLists)),
    collective(OpKind::kSdyAllToAll, "sdy.all_to_all", struct_attr("params", kSdyAllToAlls)),
    reduction(OpKind::kSdyReduceScatter, "sdy.reduce_scatter", struct_attr("reduce_scatter_axes", kSdyAxisLists)),
    collective(OpKind::kSdyReplicatedToUnreduced, "sdy.replicated_to_unreduced", struct_attr("axes", kSdyAxisList)),
    collective(OpKind::kSdyShardedToUnreduced, "sdy.sharded_to_unreduced", struct_attr("axes", kSdyAxisLists)),
    computation(OpKind::kSdyManualComputation, "sdy.manual_computation",
                {kInShardings, kOutShardings, struct_attr("manual_axes", kSdyManualAxes)},
                "({operands}) {custom} {attrs} : {signature}"),
    computation(OpKind::kSdyNamedComputation, "sdy.named_computation",
                {{"name", AttrForm::kString}, kInShardings.optional(), kOutShardings.optional()},
                "<{name}>({operands}) {custom} {attrs} : {signature}"),
    {.kind = OpKind::kSdyConstant,
     .name = "sdy.constant",
     .attrs = {{"value", AttrForm::kElements}},
     .results = {{"output", kUnquantized | kStatic}},
     .syntax = "{custom} {attrs}",
     .infer = [](Infer& op) { return op.result(op.attr("value").type(), ""); },
     .parse =
         [](OpParser& p) {
           Attr value;
           if (!p.in.attr(value)) return false;
           if (!value.is(AttrKind::kElements)) return p.in.fail(p.span(), "the value must be a dense tensor");
           p.set_attr("value", value);
           p.result_types = {value.type()};
           return true;
         },
     .print = [](OpPrinter& p) { p << p.take("value"); }},
    {.kind = OpKind::kSdyReturn,
     .name = "sdy.return",
     .operands = {{"results", kSharded, kVariadic}},
     .syntax = "{attrs} {operands}{? : {operand_types}?}",
     .traits = kTerminator,
     .check_symbols = check_return},
};

}  // namespace

std::span<const OpDef> sdy_ops() { return kOps; }

}  // namespace canter::stablehlo
