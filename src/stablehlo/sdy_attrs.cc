#include "stablehlo/sdy_attrs.h"

#include <algorithm>
#include <charconv>

#include "stablehlo/text/attr_parser.h"
#include "stablehlo/text/spell.h"

namespace canter::stablehlo {
namespace {

using Attrs = SmallVector<Attr, 8>;

constexpr AttrDef list_of(std::string_view name, const StructDef& def) { return struct_attr(name, def).array(); }
constexpr AttrDef factors(std::string_view name) { return {name, AttrForm::kDims}; }

constexpr AttrDef kName{"name", AttrForm::kString}, kSize{"size", AttrForm::kI64};
constexpr AttrDef kMeshAxisFields[] = {kName, kSize};
constexpr AttrDef kMeshFields[] = {list_of("axes", kSdyMeshAxis), {"device_ids", AttrForm::kDims}};
constexpr AttrDef kSubAxisFields[] = {{"pre_size", AttrForm::kI64}, kSize};
constexpr AttrDef kAxisFields[] = {kName, struct_attr("sub_axis_info", kSdySubAxis).optional()};
constexpr AttrDef kDimFields[] = {
    list_of("axes", kSdyAxis), {"is_closed", AttrForm::kBool}, AttrDef{"priority", AttrForm::kI64}.optional()};
constexpr AttrDef kShardingFields[] = {{"mesh"},
                                       list_of("dims", kSdyDimSharding),
                                       list_of("replicated", kSdyAxis),
                                       list_of("unreduced", kSdyAxis),
                                       {"reduction_op", AttrForm::kI64}};
constexpr AttrDef kShardingsFields[] = {list_of("shardings", kSdySharding)};
constexpr AttrDef kManualAxesFields[] = {AttrDef{"axes", AttrForm::kString}.array()};
constexpr AttrDef kAxisListFields[] = {list_of("axes", kSdyAxis)};
constexpr AttrDef kAxisListsFields[] = {list_of("lists", kSdyAxisList)};
constexpr AttrDef kAllToAllFields[] = {list_of("axes", kSdyAxis), {"from", AttrForm::kI64}, {"to", AttrForm::kI64}};
constexpr AttrDef kAllToAllsFields[] = {list_of("params", kSdyAllToAll)};
constexpr AttrDef kDimMappingFields[] = {factors("factors")};
constexpr AttrDef kTensorMappingFields[] = {list_of("dims", kSdyDimMapping)};
constexpr AttrDef kRuleFields[] = {factors("sizes"),
                                   list_of("operands", kSdyTensorMapping),
                                   list_of("results", kSdyTensorMapping),
                                   factors("reduction"),
                                   factors("need_replication"),
                                   factors("permutation"),
                                   factors("blocked_propagation"),
                                   {"custom", AttrForm::kBool}};
// The fields of a rule that are sets of factors.
constexpr size_t kFirstFactorSet = 3, kLastFactorSet = 6;
// Factors are called i to z, and then z_1, z_2 and so on.
constexpr int64_t kLastLetter = 'z' - 'i';

bool make(AttrParser& in, const StructDef& def, const Attrs& fields, Attr& out) {
  out = in.context().structure(def, fields);
  return true;
}

bool parse_integer(AttrParser& in, Attr& out) {
  int64_t value = 0;
  if (!in.integer(value)) return false;
  out = in.context().integer(value);
  return true;
}

bool parse_string(AttrParser& in, Attr& out) {
  std::string_view text;
  if (!in.string(text)) return false;
  out = in.context().string(text);
  return true;
}

// `brackets` are the two that stand around the items.
bool parse_list(AttrParser& in, const char* brackets, const AttrDef& field, Attr& out) {
  Attrs items;
  const auto item = [&] {
    items.push_back({});
    return (field.struct_def ? field.struct_def->parse : parse_string)(in, items.back());
  };
  if (!in.list(brackets[0], brackets[1], item)) return false;
  out = in.context().array(items);
  return true;
}

void spell_items(std::string& out, const char* brackets, Attr list) {
  out += brackets[0];
  for (const Attr& item : list.items()) spell_short(out += &item == list.items().data() ? "" : ", ", item);
  out += brackets[1];
}

// A struct that is one list.
template <const StructDef& kDef, char kOpen, char kClose>
bool parse_bracketed(AttrParser& in, Attr& out) {
  constexpr char kBrackets[] = {kOpen, kClose};
  Attr items;
  return parse_list(in, kBrackets, kDef.fields[0], items) && make(in, kDef, {items}, out);
}

void spell_braced(std::string& out, Attr value) { spell_items(out, "{}", value.items()[0]); }
void spell_listed(std::string& out, Attr value) { spell_items(out, "[]", value.items()[0]); }

bool parse_mesh_axis(AttrParser& in, Attr& out) {
  Attr name, size;
  return parse_string(in, name) && in.expect('=') && parse_integer(in, size) &&
         make(in, kSdyMeshAxis, {name, size}, out);
}

void spell_mesh_axis(std::string& out, Attr axis) {
  spell_string(out, axis.get("name").text());
  spell_integer(out += '=', axis.get("size").integer());
}

bool parse_mesh(AttrParser& in, Attr& out) {
  Attr axes;
  Dims ids;
  return in.expect('<') && parse_list(in, "[]", kMeshFields[0], axes) &&
         (!in.accept(',') || (in.expect("device_ids") && in.expect('=') && in.integer_list(ids))) && in.expect('>') &&
         make(in, kSdyMesh, {axes, in.context().dims(ids)}, out);
}

void spell_mesh(std::string& out, Attr mesh) {
  spell_items(out += '<', "[]", mesh.get("axes"));
  if (const DimsView ids = mesh.get("device_ids").dims(); !ids.empty()) spell_list(out += ", device_ids=", ids);
  out += '>';
}

bool parse_sub_axis(AttrParser& in, Attr& out) {
  Attr before, size;
  return in.expect('(') && parse_integer(in, before) && in.expect(')') && parse_integer(in, size) &&
         make(in, kSdySubAxis, {before, size}, out);
}

void spell_sub_axis(std::string& out, Attr part) {
  out += fmt::format("({}){}", part.get("pre_size").integer(), part.get("size").integer());
}

bool parse_axis(AttrParser& in, Attr& out) {
  Attr name, part;
  return parse_string(in, name) && (!in.accept(':') || parse_sub_axis(in, part)) &&
         make(in, kSdyAxis, {name, part}, out);
}

void spell_axis(std::string& out, Attr axis) {
  spell_string(out, axis.get("name").text());
  if (const Attr part = axis.get("sub_axis_info")) spell_sub_axis(out += ':', part);
}

bool parse_dim_sharding(AttrParser& in, Attr& out) {
  Attrs axes;
  bool open = false;
  const auto item = [&] {
    if (open) return in.expected("'}' after '?'");
    open = in.accept('?');
    if (!open) axes.push_back({});
    return open || parse_axis(in, axes.back());
  };
  Attr priority;
  if (!in.list('{', '}', item)) return false;
  if (in.peek() == 'p' && is_digit(in.peek(1)) && !(in.accept('p') && parse_integer(in, priority))) return false;
  return make(in, kSdyDimSharding, {in.context().array(axes), in.context().boolean(!open), priority}, out);
}

void spell_dim_sharding(std::string& out, Attr dim) {
  spell_items(out, "{}", dim.get("axes"));
  if (!dim.get("is_closed").integer()) out.insert(out.size() - 1, dim.get("axes").items().empty() ? "?" : ", ?");
  if (const Attr priority = dim.get("priority")) spell_integer(out += 'p', priority.integer());
}

bool parse_sharding(AttrParser& in, Attr& out) {
  Attrs fields(std::size(kShardingFields), in.context().array({}));
  fields.back() = in.context().integer(0);
  const auto mesh = [&] {
    return in.accept("mesh") ? parse_mesh(in, fields[0]) : in.short_attr({"mesh", AttrForm::kSymbol}, fields[0]);
  };
  if (!in.expect('<') || !mesh() || !in.expect(',') || !parse_list(in, "[]", kShardingFields[1], fields[1]))
    return false;
  while (in.accept(',')) {
    const size_t i = in.accept("replicated") ? 2 : in.accept("unreduced") ? 3 : 0;
    if (i == 0) return in.expected("'replicated' or 'unreduced'");
    if (!in.expect('=')) return false;
    if (i == 3) fields.back() = in.context().integer(parse_reduction(in));
    if (!parse_list(in, "{}", kShardingFields[i], fields[i])) return false;
  }
  const char* end = in.position();
  if (!in.expect('>') || !make(in, kSdySharding, fields, out)) return false;
  return sdy_flaw(out).empty() || in.fail(in.span_from(end), "{}", sdy_flaw(out));
}

void spell_sharding(std::string& out, Attr sharding) {
  const Attr mesh = sharding.get("mesh");
  spell_short(out += mesh.is(AttrKind::kSymbol) ? "<" : "<mesh", mesh);
  spell_items(out += ", ", "[]", sharding.get("dims"));
  if (const Attr axes = sharding.get("replicated"); !axes.items().empty())
    spell_items(out += ", replicated=", "{}", axes);
  if (const Attr axes = sharding.get("unreduced"); !axes.items().empty()) {
    const int64_t reduction = sharding.get("reduction_op").integer();
    spell_items(out.append(", unreduced=").append(reduction ? kSdyReductions[reduction] : ""), "{}", axes);
  }
  out += '>';
}

bool parse_all_to_all(AttrParser& in, Attr& out) {
  Attr axes, from, to;
  return parse_list(in, "{}", kAllToAllFields[0], axes) && in.expect(':') && parse_integer(in, from) &&
         in.expect("->") && parse_integer(in, to) && make(in, kSdyAllToAll, {axes, from, to}, out);
}

void spell_all_to_all(std::string& out, Attr value) {
  spell_items(out, "{}", value.get("axes"));
  out += fmt::format(": {}->{}", value.get("from").integer(), value.get("to").integer());
}

// Appends those of one word, such as `ij` or `z_1z_2`.
bool parse_factors(AttrParser& in, Dims& out) {
  const char* begin = in.position();
  std::string_view word = in.word();
  bool valid = !word.empty();
  while (valid && !word.empty()) {
    uint32_t number = 0;
    size_t length = 1;
    if (word.starts_with("z_"))
      length = std::from_chars(word.data() + 2, word.data() + word.size(), number).ptr - word.data();
    valid = word[0] >= 'i' && word[0] <= 'z' && (length == 1 || number > 0);
    out.push_back(int64_t{word[0] - 'i'} + number);
    word.remove_prefix(length);
  }
  if (!valid) in.seek(begin);
  return valid || in.expected("factors, which are called i to z, z_1, z_2 and so on");
}

void spell_factor(std::string& out, int64_t factor) {
  out += factor <= kLastLetter ? std::string(1, static_cast<char>('i' + factor))
                               : fmt::format("z_{}", factor - kLastLetter);
}

bool parse_dim_mapping(AttrParser& in, Attr& out) {
  Dims all;
  return parse_factors(in, all) && make(in, kSdyDimMapping, {in.context().dims(all)}, out);
}

void spell_dim_mapping(std::string& out, Attr mapping) {
  for (const int64_t factor : mapping.get("factors").dims()) spell_factor(out, factor);
}

bool parse_rule(AttrParser& in, Attr& out) {
  Attrs fields(std::size(kRuleFields));
  Dims sizes;
  const auto size = [&] {
    const char* begin = in.position();
    Dims named;
    if (!parse_factors(in, named)) return false;
    if (named != Dims{std::ssize(sizes)}) return in.fail(in.span_from(begin), "the factors must be sized in order");
    sizes.push_back(0);
    return in.expect('=') && in.integer(sizes.back());
  };
  if (!in.expect('<') || !parse_list(in, "()", kRuleFields[1], fields[1]) || !in.expect("->") ||
      !parse_list(in, "()", kRuleFields[2], fields[2]) || (in.peek() == '{' && !in.list('{', '}', size))) {
    return false;
  }
  fields[0] = in.context().dims(sizes);
  for (size_t i = kFirstFactorSet; i <= kLastFactorSet; ++i) {
    Dims set;
    if (in.accept(kRuleFields[i].name) &&
        !(in.expect('=') && in.list('{', '}', [&] { return parse_factors(in, set); }))) {
      return false;
    }
    fields[i] = in.context().dims(set);
  }
  const bool custom = in.accept(',');
  fields.back() = in.context().boolean(custom);
  return (!custom || in.expect("custom")) && in.expect('>') && make(in, kSdyRule, fields, out);
}

void spell_rule(std::string& out, Attr rule) {
  spell_items(out += '<', "()", rule.get("operands"));
  spell_items(out += "->", "()", rule.get("results"));
  const DimsView sizes = rule.get("sizes").dims();
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    spell_factor(out += i == 0 ? " {" : ", ", i);
    out += fmt::format("={}{}", sizes[i], i + 1 == std::ssize(sizes) ? "}" : "");
  }
  for (size_t i = kFirstFactorSet; i <= kLastFactorSet; ++i) {
    const DimsView set = rule.items()[i].dims();
    for (size_t f = 0; f < set.size(); ++f) {
      spell_factor(out += f == 0 ? fmt::format(" {}={{", kRuleFields[i].name) : ", ", set[f]);
    }
    out += set.empty() ? "" : "}";
  }
  out += rule.get("custom").integer() ? ", custom>" : ">";
}

}  // namespace

constexpr bool kNameInside = true;

constexpr StructDef kSdyMeshAxis{"sdy.mesh_axis", kMeshAxisFields, parse_mesh_axis, spell_mesh_axis, kNameInside};
constexpr StructDef kSdyMesh{"sdy.mesh", kMeshFields, parse_mesh, spell_mesh};
constexpr StructDef kSdySubAxis{"sdy.sub_axis_info", kSubAxisFields, parse_sub_axis, spell_sub_axis, kNameInside};
constexpr StructDef kSdyAxis{"sdy.axis_ref", kAxisFields, parse_axis, spell_axis, kNameInside};
constexpr StructDef kSdyDimSharding{"sdy.dimension_sharding", kDimFields, parse_dim_sharding, spell_dim_sharding,
                                    kNameInside};
constexpr StructDef kSdySharding{"sdy.sharding", kShardingFields, parse_sharding, spell_sharding};
constexpr StructDef kSdyShardings{
    "sdy.sharding_per_value", kShardingsFields,
    [](AttrParser& in, Attr& out) { return in.expect('<') && parse_shardings(in, out) && in.expect('>'); },
    [](std::string& out, Attr value) {
      spell_shardings(out += '<', value);
      out += '>';
    }};
constexpr StructDef kSdyManualAxes{"sdy.manual_axes", kManualAxesFields, parse_bracketed<kSdyManualAxes, '{', '}'>,
                                   spell_braced, kNameInside};
constexpr StructDef kSdyAxisList{"sdy.axis_ref_list", kAxisListFields, parse_bracketed<kSdyAxisList, '{', '}'>,
                                 spell_braced, kNameInside};
constexpr StructDef kSdyAxisLists{"sdy.list_of_axis_ref_lists", kAxisListsFields,
                                  parse_bracketed<kSdyAxisLists, '[', ']'>, spell_listed, kNameInside};
constexpr StructDef kSdyAllToAll{"sdy.all_to_all_param", kAllToAllFields, parse_all_to_all, spell_all_to_all,
                                 kNameInside};
constexpr StructDef kSdyAllToAlls{"sdy.all_to_all_param_list", kAllToAllsFields,
                                  parse_bracketed<kSdyAllToAlls, '[', ']'>, spell_listed, kNameInside};
constexpr StructDef kSdyDimMapping{"sdy.dim_mapping", kDimMappingFields, parse_dim_mapping, spell_dim_mapping,
                                   kNameInside};
constexpr StructDef kSdyTensorMapping{"sdy.tensor_mapping", kTensorMappingFields,
                                      parse_bracketed<kSdyTensorMapping, '[', ']'>, spell_listed, kNameInside};
constexpr StructDef kSdyRule{"sdy.op_sharding_rule", kRuleFields, parse_rule, spell_rule};

const StructDef* find_sdy_struct(std::string_view name) {
  for (const StructDef* def : {&kSdyMeshAxis, &kSdyMesh, &kSdySubAxis, &kSdyAxis, &kSdyDimSharding, &kSdySharding,
                               &kSdyShardings, &kSdyManualAxes, &kSdyAxisList, &kSdyAxisLists, &kSdyAllToAll,
                               &kSdyAllToAlls, &kSdyDimMapping, &kSdyTensorMapping, &kSdyRule}) {
    if (def->name == name) return def;
  }
  return nullptr;
}

std::string sdy_flaw(Attr value) {
  const StructDef* def = &value.struct_def();
  if (def == &kSdySharding) {
    const Attr mesh = value.get("mesh");
    if (!mesh.is(AttrKind::kSymbol) && !conforms(mesh, struct_attr("mesh", kSdyMesh))) return "a sharding needs a mesh";
    const int64_t reduction = value.get("reduction_op").integer();
    if (reduction < 0 || reduction >= std::ssize(kSdyReductions))
      return "unreduced axes are reduced by sum, max or min";
    if (reduction != 0 && value.get("unreduced").items().empty()) return "only unreduced axes have a reduction";
  }
  const auto are_factors = [](Attr list) {
    return std::ranges::all_of(list.dims(), [](int64_t factor) { return factor >= 0 && factor <= INT32_MAX; });
  };
  const bool valid = def == &kSdyDimMapping ? are_factors(value.items()[0]) && !value.items()[0].dims().empty()
                     : def == &kSdyRule     ? std::ranges::all_of(value.items().subspan(kFirstFactorSet), are_factors)
                                            : true;
  return valid ? "" : "a sharding rule names a factor that cannot exist";
}

int64_t parse_reduction(AttrParser& in) {
  const auto* found = std::ranges::find_if(kSdyReductions, [&](std::string_view word) { return in.accept(word); });
  return found == std::end(kSdyReductions) ? 0 : found - kSdyReductions;
}

bool parse_shardings(AttrParser& in, Attr& out) { return parse_bracketed<kSdyShardings, '[', ']'>(in, out); }

void spell_shardings(std::string& out, Attr shardings) { spell_listed(out, shardings); }

}  // namespace canter::stablehlo
