#include "translate/hlo_text.h"

#include <algorithm>

#include "base/float_mode.h"
#include "base/wording.h"
#include "hlo/print.h"
#include "hlo/text/write.h"
#include "stablehlo/input_names.h"
#include "stablehlo/made_by_jax.h"
#include "stablehlo/verify.h"
#include "translate/accuracy.h"
#include "translate/hlo_attributes.h"

namespace canter::translate {
namespace {

using hlo::text::Computation;
using hlo::text::Instruction;
using hlo::text::Scanner;
using hlo::text::WrittenShape;
using stablehlo::Attr;
using stablehlo::OpDef;
using stablehlo::OpKind;
using stablehlo::Type;
using stablehlo::Types;
using stablehlo::Value;
using stablehlo::Values;
using stablehlo::ValuesView;

// As deep as a portable artifact may be.
constexpr int kMaxDepth = 80;
// A computation is copied into each op that applies it, which could double the program at every level.
constexpr int64_t kSpareCopies = 1 << 20, kCopiesPerByte = 2;

// The ops of XLA that Canter's HLO lacks, or has in a narrower form, and that are the op of that name in StableHLO.
constexpr OpKind kNamesakes[] = {OpKind::kAllGather,
                                 OpKind::kAllReduce,
                                 OpKind::kAllToAll,
                                 OpKind::kBatchNormGrad,
                                 OpKind::kBatchNormInference,
                                 OpKind::kBatchNormTraining,
                                 OpKind::kChloRaggedDot,
                                 OpKind::kClamp,
                                 OpKind::kCollectiveBroadcast,
                                 OpKind::kCollectivePermute,
                                 OpKind::kCollectiveReduce,
                                 OpKind::kGetDimensionSize,
                                 OpKind::kInfeed,
                                 OpKind::kOutfeed,
                                 OpKind::kPartitionId,
                                 OpKind::kRecv,
                                 OpKind::kReduceScatter,
                                 OpKind::kReplicaId,
                                 OpKind::kRng,
                                 OpKind::kRngBitGenerator,
                                 OpKind::kSend,
                                 OpKind::kSetDimensionSize};

// The op of StableHLO that takes the same operands. Null if there is none.
const OpDef* counterpart(std::string_view opcode) {
  const std::optional<hlo::Op> own = hlo::find_op(opcode == "dot-general" ? "dot" : opcode);
  if (own == hlo::Op::kConstant) return nullptr;  // Its literal may be a tuple.
  if (own && !op_def(*own).stablehlo.name.empty()) return stablehlo::find_op(op_def(*own).stablehlo.name);
  if (opcode.find('_') != std::string_view::npos) return nullptr;
  std::string name(opcode);
  std::ranges::replace(name, '-', '_');
  for (const char* dialect : {"stablehlo.", "chlo."}) {
    const OpDef* def = stablehlo::find_op(dialect + name);
    if (def && (def->has(stablehlo::kElementwise) || std::ranges::count(kNamesakes, def->kind) > 0)) return def;
  }
  return nullptr;
}

// The attribute that names the computation for region `i`.
std::string_view region_attribute(const OpDef& def, size_t i) {
  if (def.regions.size() == 1) return "to_apply";
  return def.regions[i].name == "cond" ? "condition" : def.regions[i].name;
}

// The dimensions from the outermost in memory to the innermost.
Dims memory_order(const WrittenShape& shape) {
  Dims order = shape.layout;
  std::ranges::reverse(order);
  return order;
}

// One instruction, on its way to StableHLO.
struct Site {
  OpWriter& out;
  const Computation& computation;
  const Instruction& instruction;
  HloAttributes attributes;
  std::vector<ValuesView> operands;  // The arrays of each.
  Types types;                       // Of its arrays.
  int depth;

  const WrittenShape& operand_shape(size_t i) const { return computation.instructions[instruction.operands[i]].shape; }
  Values arrays() const {
    Values all;
    for (const ValuesView operand : operands) all.append(operand);
    return all;
  }
};

// Failures are as in Scanner. After one, the lists that these methods return mean nothing.
class Reader {
 public:
  Reader(const Scanner& in, const hlo::text::File& file, stablehlo::Module& module, int64_t budget)
      : in_(in),
        file_(file),
        module_(module),
        context_(module.context()),
        budget_(budget),
        functions_(file.computations.size()) {}

  void run() && {
    header();
    function(file_.entry);
    while (!waiting_.empty() && in_.ok()) {
      const size_t number = waiting_.back();
      waiting_.pop_back();
      const Computation& computation = file_.computations[number];
      OpWriter out(module_, functions_[number].body());
      out.span = in_.span_of(computation.name);
      const Values results = body(out, computation, out.region().arguments(), 0);
      finish_function(out, functions_[number], results);
      if (number == file_.entry && in_.ok()) name_inputs(computation, functions_[number]);
    }
  }

 private:
  template <typename... Args>
  Values fail(Span span, fmt::format_string<Args...> format, Args&&... args) const {
    in_.fail(error(format, std::forward<Args>(args)...).at(span));
    return {};
  }

  void header() {
    if (!file_.name.empty()) module_.op().set_attr("sym_name", context_.string(file_.name));
    HloAttributes attributes(in_, file_.attributes, {}, context_);
    replica_count_ = attributes.integer("replica_count", 1);
    std::vector<stablehlo::NamedAttr> entries;
    for (const auto& [name, count] : {std::pair("mhlo.num_replicas", replica_count_),
                                      std::pair("mhlo.num_partitions", attributes.integer("num_partitions", 1))}) {
      if (count > 1 || (count == 1 && stablehlo::is_jax_name(file_.name)))
        entries.push_back({name, context_.integer(std::min<int64_t>(count, INT32_MAX), ElementType::kI32)});
    }
    for (const WrittenAttr& attr : attributes.annotations()) entries.push_back({attr.name, attr.value});
    if (!entries.empty()) module_.op().set_extra_attrs(context_.dictionary(entries));
  }

  void name_inputs(const Computation& computation, stablehlo::Function function) {
    std::vector<std::string> names;
    for (const size_t i : computation.parameters) {
      const Instruction& parameter = computation.instructions[i];
      const size_t first = names.size();
      names.resize(first + parameter.shape.array_count);
      if (parameter.shape.is_tuple) continue;
      for (const WrittenAttr& attr : HloAttributes(in_, parameter.attributes, {}, context_).annotations()) {
        if (attr.name == "mhlo.frontend_attributes") names[first] = attr.value.get(kInputName).text();
      }
    }
    set_input_names(context_, function, names);
  }

  void append_types(const WrittenShape& shape, Types& types) {
    for (const WrittenShape& member : shape.members) append_types(member, types);
    if (shape.is_tuple) return;
    const auto dynamic = [](Dims sizes) {
      std::ranges::replace(sizes, WrittenShape::kUnknown, stablehlo::kDynamic);
      return sizes;
    };
    types.push_back(shape.array.dims.contains(WrittenShape::kUnknown)
                        ? context_.tensor_type(context_.scalar_type(shape.array.type), dynamic(shape.array.dims),
                                               dynamic(shape.bounds))
                        : context_.tensor_type(shape.array));
  }

  Types parameter_types(const Computation& computation) {
    Types types;
    for (const size_t i : computation.parameters) append_types(computation.instructions[i].shape, types);
    return types;
  }

  Attr function(size_t number) {
    if (!functions_[number]) {
      const Computation& computation = file_.computations[number];
      const bool is_entry = number == file_.entry;
      functions_[number] =
          add_function(module_, is_entry ? "main" : computation.name, parameter_types(computation), is_entry);
      waiting_.push_back(number);
    }
    return context_.symbol(functions_[number].name());
  }

  Attr location(const hlo::text::Origin& origin) {
    using stablehlo::AttrKind;
    const Attr place = origin.file.empty()
                           ? Attr()
                           : context_.location(AttrKind::kFileLoc, origin.file, Dims{origin.line, origin.column});
    if (origin.op_name.empty()) return place;
    return context_.location(AttrKind::kNameLoc, origin.op_name, {}, {&place, place ? 1U : 0U});
  }

  // As in XLA, a computation stands before those that use it, so none can reach itself.
  size_t callee(const Site& s, Scanner& in) const {
    const std::string_view name = in.name("the name of a computation");
    const auto found = file_.numbers.find(name);
    if (found != file_.numbers.end() && &file_.computations[found->second] < &s.computation) return found->second;
    fail(in.span_of(name), "the computation %{} is not defined before this one", name);
    return 0;
  }

  size_t callee(Site& s, std::string_view attribute) const {
    size_t number = 0;
    s.attributes.required(attribute, [&](Scanner& in) { number = callee(s, in); });
    return number;
  }

  // Writes the instructions of a computation, and gives the arrays of its root.
  Values body(OpWriter out, const Computation& computation, ValuesView arguments, int depth) {
    if (!in_.ok()) return {};
    if (depth > kMaxDepth) return fail(out.span, "computations nest more than {} deep", kMaxDepth);
    if (const Types wanted = parameter_types(computation); !compatible(wanted, types_of(arguments))) {
      return fail(out.span, "%{} takes {}, but is given {}", computation.name, to_string(wanted),
                  to_string(types_of(arguments)));
    }
    std::vector<Values> arrays(computation.instructions.size());
    for (const size_t i : computation.parameters) {
      const size_t count = computation.instructions[i].shape.array_count;
      arrays[i] = Values(arguments.first(count));
      arguments = arguments.subspan(count);
    }
    for (size_t i = 0; i < arrays.size() && in_.ok(); ++i) {
      const Instruction& instruction = computation.instructions[i];
      out.span = in_.span_of(instruction.opcode);
      out.location = location(instruction.origin);
      Site s{out, computation, instruction, {in_, instruction.attributes, out.span, context_}, {}, {}, depth};
      append_types(instruction.shape, s.types);
      for (const size_t operand : instruction.operands) {
        s.operands.emplace_back(arrays[operand]);
        budget_ -= instruction.opcode == "get-tuple-element" ? 0 : arrays[operand].size();
      }
      budget_ -= 1 + s.types.size();
      if (budget_ < 0)
        return fail(out.span,
                    "with its computations inlined, the program is too large: the limit is {} values, and {} for each "
                    "byte of text",
                    kSpareCopies, kCopiesPerByte);
      if (instruction.parameter < 0) arrays[i] = translate(s);
      s.attributes.finish();
      if (in_.ok() && !compatible(types_of(arrays[i]), s.types)) {
        fail(instruction.shape_span, "the result must be {}, not {}", to_string(types_of(arrays[i])),
             to_string(s.types));
      }
    }
    return arrays[computation.root];
  }

  stablehlo::Region* region(Site& s, size_t number, std::optional<ValuesView> outer_arguments = {}) {
    const Computation& computation = file_.computations[number];
    OpWriter inner = s.out.nested(outer_arguments ? Types() : parameter_types(computation));
    return inner.finish(body(inner, computation, outer_arguments.value_or(inner.region().arguments()), s.depth + 1));
  }

  bool expect_operands(const Site& s, size_t count) const {
    if (s.operands.size() != count) {
      fail(s.out.span, "{} takes {}, not {}", s.instruction.opcode, counted(count, "operand"), s.operands.size());
    }
    return in_.ok();
  }

  bool expect_static_array(const Site& s, const WrittenShape& shape) const {
    if (shape.is_tuple || shape.array.dims.contains(WrittenShape::kUnknown) ||
        shape.array.type == ElementType::kToken) {
      fail(s.out.span, "{} needs an array of static shape, not {}", s.instruction.opcode, to_string(shape));
    }
    return in_.ok();
  }

  Values translate(Site& s) {
    const std::string_view opcode = s.instruction.opcode;
    if (const OpDef* def = counterpart(opcode)) return plain(s, *def);
    if (opcode == "constant") {
      Values constants;
      for (const Tensor& literal : s.instruction.literal) constants.push_back(s.out.constant(literal));
      return constants;
    }
    if (opcode == "get-tuple-element") return element(s);
    if (opcode == "tuple") return tuple(s);
    if (opcode == "conditional") return conditional(s);
    if (opcode == "custom-call") return custom_call(s);
    if (opcode == "topk") return top_k(s, s.attributes.integer("k"));
    if (opcode == "bitcast") return bitcast(s);
    if (opcode == "call") {
      s.attributes.ignore("is_composite");
      const size_t number = callee(s, "to_apply");
      return Values(
          s.out.add(OpKind::kCall, s.arrays(), s.types, {{"callee", function(number), s.attributes.span("to_apply")}}));
    }
    if (opcode == "fusion") {
      for (const char* hint : {"kind", "output_to_operand_aliasing"}) s.attributes.ignore(hint);
      return body(s.out, file_.computations[callee(s, "calls")], s.arrays(), s.depth + 1);
    }
    if (opcode == "copy" || opcode == "domain" || opcode == "add-dependency") {
      s.attributes.ignore("domain");
      return expect_operands(s, opcode == "add-dependency" ? 2 : 1) ? Values(s.operands[0]) : Values();
    }
    if (opcode == "send-done" || opcode == "recv-done") return transfer_done(s);
    return fail(s.out.span, "the op '{}' is unknown, or has no counterpart in StableHLO", opcode.substr(0, 80));
  }

  Values plain(Site& s, const OpDef& def) {
    Regions regions;
    for (size_t i = 0; i < def.regions.size(); ++i) regions.push_back(region(s, callee(s, region_attribute(def, i))));
    Values operands = s.arrays();
    if (def.kind == OpKind::kMap && s.types.size() == 1) {  // Its dimensions are all of them, whatever the text says.
      s.attributes.ignore("dimensions");
      return Values(s.out.add(def.kind, operands, s.types,
                              {{"dimensions", context_.dims(iota_dims(s.types[0].rank()))}}, regions));
    }
    if (def.kind == OpKind::kBroadcastInDim && !s.attributes.has("dimensions") && operands.size() == 1 &&
        operands[0].type().rank() == 0) {
      WrittenAttrs attrs = s.attributes.annotations();
      attrs.push_back({"broadcast_dimensions", context_.dims({})});
      return Values(s.out.add(def.kind, operands, s.types, attrs));
    }
    const WrittenAttrs attrs = s.attributes.for_record(def, replica_count_);
    if (def.kind == OpKind::kOutfeed) s.attributes.ignore("outfeed_shape");
    if (def.kind == OpKind::kRng && expect_static_array(s, s.instruction.shape)) {
      operands.push_back(s.out.constant(list_tensor(s.types[0].dims())));
    }
    if (def.kind == OpKind::kSend || def.kind == OpKind::kRecv) return transfer(s, def.kind, operands, attrs);
    return Values(s.out.add(def.kind, operands, s.types, attrs, regions));
  }

  // XLA's send and recv give the data, a u32 that stands for the transfer, and a token. Here they finish at once.
  Values transfer(Site& s, OpKind kind, const Values& operands, const WrittenAttrs& attrs) {
    if (s.types.size() < 2 || operands.empty())
      return fail(s.out.span, "a transfer takes a token, and gives (data, u32[], token[])");
    Types types(kind == OpKind::kRecv ? stablehlo::TypesView(s.types).first(s.types.size() - 2)
                                      : stablehlo::TypesView());
    types.push_back(s.types.back());
    const ValuesView results = s.out.add(kind, operands, types, attrs);
    Values arrays(kind == OpKind::kRecv ? results : ValuesView(operands));
    arrays.back() = s.out.constant(Tensor::filled({}, {ElementType::kU32}));
    arrays.push_back(results.back());
    return arrays;
  }

  Values transfer_done(Site& s) {
    for (const char* repeated : {"channel_id", "is_host_transfer"}) s.attributes.ignore(repeated);
    Values arrays = s.arrays();
    if (arrays.size() < 2) return fail(s.out.span, "{} takes the result of a transfer", s.instruction.opcode);
    arrays.erase(arrays.end() - 2);
    return s.instruction.opcode == "send-done" ? Values{arrays.back()} : arrays;
  }

  Values tuple(Site& s) {
    const WrittenShape& shape = s.instruction.shape;
    if (!shape.is_tuple || shape.members.size() != s.operands.size()) {
      return fail(s.instruction.shape_span, "the result must be a tuple of {}, not {}", s.operands.size(),
                  to_string(shape));
    }
    return s.arrays();
  }

  Values element(Site& s) {
    const int64_t index = s.attributes.integer("index");
    if (!expect_operands(s, 1)) return {};
    const WrittenShape& tuple = s.operand_shape(0);
    if (index < 0 || index >= std::ssize(tuple.members)) {
      return fail(s.attributes.span("index"), "{} has no element {}", to_string(tuple), index);
    }
    return Values(s.operands[0].subspan(tuple.members[index].first_array, tuple.members[index].array_count));
  }

  Values conditional(Site& s) {
    std::vector<size_t> branches;
    if (s.attributes.has("true_computation")) {
      branches = {callee(s, "true_computation"), callee(s, "false_computation")};
    } else {
      s.attributes.required("branch_computations",
                            [&](Scanner& in) { in.list("{", "}", [&] { branches.push_back(callee(s, in)); }); });
    }
    if (!expect_operands(s, 1 + branches.size()) || !expect_static_array(s, s.operand_shape(0))) return {};
    Regions regions;
    for (size_t i = 0; i < branches.size(); ++i) regions.push_back(region(s, branches[i], s.operands[1 + i]));
    const OpKind kind = is_bool(s.operand_shape(0).array.type) ? OpKind::kIf : OpKind::kCase;
    return Values(s.out.add(kind, s.operands[0], s.types, {}, regions));
  }

  // The smallest are the largest in the opposite order.
  Values top_k(Site& s, int64_t k) {
    const bool largest = s.attributes.flag("largest", true);
    s.attributes.ignore("is_stable");
    if (!expect_operands(s, 1) || !expect_static_array(s, s.operand_shape(0))) return {};
    if (s.types.size() != 2 || s.operand_shape(0).array.rank() == 0) {
      return fail(s.out.span, "a top-k takes an array that is no scalar, and gives values and indices");
    }
    const auto ordered = [&](Value x) {
      return largest ? x : s.out(is_float(x.type().element_type()) ? OpKind::kNegate : OpKind::kNot, {x}, x.type());
    };
    const ValuesView top = s.out.top_k(ordered(s.operands[0][0]), k, s.types);
    return {ordered(top[0]), top[1]};
  }

  // The same bytes under another shape and layout.
  Values bitcast(Site& s) {
    if (!expect_operands(s, 1) || !expect_static_array(s, s.operand_shape(0)) ||
        !expect_static_array(s, s.instruction.shape))
      return {};
    const auto transposed = [&](Value x, const Dims& order) {
      const Type type = context_.tensor_type({x.type().element_type(), pick(x.type().dims(), order)});
      return is_iota(order) ? x : s.out(OpKind::kTranspose, {x}, type, {{"permutation", context_.dims(order)}});
    };
    const Shape& result = s.instruction.shape.array;
    const Dims order = memory_order(s.instruction.shape);
    Value x = transposed(s.operands[0][0], memory_order(s.operand_shape(0)));
    x = s.out(OpKind::kReshape, {x}, context_.tensor_type({x.type().element_type(), pick(result.dims, order)}));
    if (x.type().element_type() != result.type)
      x = s.out(OpKind::kBitcastConvert, {x}, context_.with_element(x.type(), result.type));
    return {transposed(x, inverse_permutation(order))};
  }

  // The position among the arrays of `shape` of the one at a path such as {1, 0}.
  int64_t array_at(Scanner& in, const WrittenShape* shape) const {
    const uint32_t begin = in.position();
    int64_t position = 0;
    for (const int64_t i : in.integers()) {
      shape = shape && i >= 0 && i < std::ssize(shape->members) ? &shape->members[i] : nullptr;
      position += shape ? shape->first_array : 0;
    }
    if (!shape || shape->is_tuple) fail(in.span_from(begin), "this alias names no array of the call");
    return position;
  }

  hlo::CustomCall call_of(Site& s) const {
    hlo::CustomCall call{.has_side_effect = s.attributes.flag("custom_call_has_side_effect")};
    s.attributes.required("custom_call_target", [&](Scanner& in) { call.target = in.string(); });
    s.attributes.optional("backend_config",
                          [&](Scanner& in) { call.config = in.peek() == '{' ? in.text_of(in.value()) : in.string(); });
    s.attributes.optional("api_version", [&](Scanner& in) {
      const auto* found =
          std::ranges::find_if(hlo::text::kApiVersions, [&](std::string_view name) { return in.accept(name); });
      if (found == std::end(hlo::text::kApiVersions)) in.expected("a version, such as API_VERSION_TYPED_FFI");
      call.api_version = found - hlo::text::kApiVersions;
    });
    Dims firsts{0};  // Where the arrays of each operand begin.
    for (const ValuesView operand : s.operands) firsts.push_back(firsts.back() + operand.size());
    s.attributes.optional("output_to_operand_aliasing", [&](Scanner& in) {
      in.list("{", "}", [&] {  // {1}: (0, {})
        const int64_t result = array_at(in, &s.instruction.shape);
        in.expect(":");
        in.expect("(");
        const size_t operand = std::min<uint64_t>(in.integer(), s.operands.size());
        in.expect(",");
        call.aliases.emplace_back(
            result, firsts[operand] + array_at(in, operand < s.operands.size() ? &s.operand_shape(operand) : nullptr));
        in.expect(")");
      });
    });
    return call;
  }

  Values custom_call(Site& s) {
    const hlo::CustomCall call = call_of(s);
    s.attributes.ignore("schedule");
    if (call.target == "TopK" && s.types.size() == 2 && s.types[0].rank() > 0) {  // As XLA wrote topk at first.
      for (const char* comparison : {"called_computations", "to_apply"}) s.attributes.ignore(comparison);
      return top_k(s, s.types[0].dims().back());
    }
    WrittenAttrs more = s.attributes.annotations();
    s.attributes.optional("operand_layout_constraints", [&](Scanner& in) {
      SmallVector<Attr, 4> operands, results;
      const auto add = [&](const WrittenShape& shape, SmallVector<Attr, 4>& layouts) {
        for (const WrittenShape* array : shape.arrays()) layouts.push_back(layout_attr(context_, array->layout));
      };
      in.list("{", "}", [&] { add(read_shape(in), operands); });
      add(s.instruction.shape, results);
      more.push_back({"operand_layouts", context_.array(operands), s.attributes.span("operand_layout_constraints")});
      more.push_back({"result_layouts", context_.array(results), s.instruction.shape_span});
    });
    SmallVector<Attr, 2> symbols;
    const auto add_callee = [&](Scanner& in) { symbols.push_back(function(callee(s, in))); };
    if (s.attributes.optional("to_apply", add_callee) || s.attributes.optional("called_computations", [&](Scanner& in) {
          in.list("{", "}", [&] { add_callee(in); });
        })) {
      more.push_back({"called_computations", context_.array(symbols)});
    }
    if (!in_.ok()) return {};
    const Result<Values> results = s.out.custom_call(call, s.arrays(), s.types, std::move(more));
    if (results.ok()) return *results;
    in_.fail(results.status().at(s.attributes.span("backend_config")));
    return {};
  }

  const Scanner& in_;
  const hlo::text::File& file_;
  stablehlo::Module& module_;
  stablehlo::Context& context_;
  int64_t budget_;
  int64_t replica_count_ = 1;
  std::vector<stablehlo::Function> functions_;  // By computation; null unless something calls it.
  std::vector<size_t> waiting_;
};

// A fault in a computation shows once for each copy of it.
Status in_order_and_once(const Status& faults) {
  std::vector<Diagnostic> all(faults.diagnostics().begin(), faults.diagnostics().end());
  const auto key = [](const Diagnostic& d) { return std::tie(d.span.begin, d.message); };
  std::ranges::sort(all, {}, key);
  all.erase(std::ranges::unique(all, {}, key).begin(), all.end());
  Status status;
  for (Diagnostic& diagnostic : all) status.merge(std::move(diagnostic));
  return status;
}

}  // namespace

Result<stablehlo::Module> read_hlo_text(std::string_view text, Span part) {
  const DefaultFloatMode float_mode;
  if (text.size() >= Span::kNowhere) return error("the text is 4 GiB or more");
  if (!part.known()) part = {0, static_cast<uint32_t>(text.size())};
  Status status;
  Scanner in(text, part, status);
  const hlo::text::File file = read_file(in);
  stablehlo::Module module;
  if (status.ok()) Reader(in, file, module, kSpareCopies + kCopiesPerByte * part.size).run();
  CANTER_TRY(status);
  CANTER_TRY(in_order_and_once(stablehlo::verify(module)));
  return module;
}

}  // namespace canter::translate
