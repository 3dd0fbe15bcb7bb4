#include "stablehlo/text/module_parser.h"

#include <algorithm>
#include <numeric>

#include "base/wording.h"
#include "stablehlo/mhlo/dialect.h"

namespace canter::stablehlo {
namespace {

constexpr size_t kMaxErrors = 20;

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c != b[j - 1])}));
    }
  }
  return row.back();
}

// Whether a line that begins with `text` looks like the start of an op or an alias.
bool starts_statement(std::string_view text) {
  const auto name_end = std::ranges::find_if_not(text.substr(1), continues_word);
  const std::string_view name(text.begin(), name_end);
  if (text[0] == '%' || text[0] == '#' || text[0] == '!') {
    const size_t next = text.find_first_not_of("%abcdefghijklmnopqrstuvwxyz_0123456789:, ", name.size());
    return next != std::string_view::npos && text[next] == '=';
  }
  return name == "return" || name == "call" || name == "module" ||
         ((text[0] == '"' || starts_word(text[0])) && name.find('.') != std::string_view::npos);
}

}  // namespace

const OpDef* nearest_op(std::string_view name) {
  const size_t dot = name.find('.');
  const std::string_view dialect = name.substr(0, dot), stem = name.substr(dot + 1).substr(0, 64);
  const OpDef* best = nullptr;
  size_t best_cost = 0;
  for (const OpDef* def : all_ops()) {
    size_t distance = edit_distance(stem, def->short_name());
    if (stem.size() >= 3 && def->short_name().starts_with(stem)) distance = std::min<size_t>(distance, 1);
    if (distance > std::max<size_t>(2, stem.size() / 3)) continue;
    const size_t cost = 4 * distance + 2 * (def->dialect() != dialect) + !def->short_name().starts_with(stem);
    if (!best || cost < best_cost) std::tie(best, best_cost) = std::pair(def, cost);
  }
  return best;
}

ModuleParser::ModuleParser(Module& module, std::string_view text, Span part)
    : module_(module), in_(module.context(), text, part), max_numbered_(part.size / 8), bindings_(1) {
  // Growing by doubling would touch twice the memory. Printers spend more than this on each value that they name.
  constexpr size_t kBytesPerName = 64, kMaxReserved = 1 << 20;
  const size_t names = std::min(part.size / kBytesPerName, kMaxReserved);
  bindings_.reserve(names);
  undo_.reserve(names);
}

uint32_t ModuleParser::slot_of(std::string_view name) {
  const auto add = [&] {
    bindings_.emplace_back();
    return static_cast<uint32_t>(bindings_.size() - 1);
  };
  // Most names are small numbers, which index a table that stays in the cache far better than a hash table does.
  size_t number = 0;
  const bool numbered = is_digit(name[1]) && (name[1] != '0' || name.size() == 2) && name.size() <= 10;
  for (size_t i = 1; numbered && i < name.size(); ++i) number = 10 * number + (name[i] - '0');
  if (numbered && number < max_numbered_) {
    if (number >= numbered_slots_.size()) numbered_slots_.resize(number + number / 2 + 64);
    if (numbered_slots_[number] == 0) numbered_slots_[number] = add();
    return numbered_slots_[number];
  }
  if (const uint32_t* slot = named_slots_.find(name)) return *slot;
  const uint32_t slot = add();
  named_slots_.insert(name, slot);
  return slot;
}

bool ModuleParser::bind(std::string_view name, const Value* values, uint32_t count) {
  const uint32_t slot = slot_of(name);
  Binding& binding = bindings_[slot];
  const bool taken = binding.count > 0 && binding.isolation == isolation_;
  undo_.push_back({slot, binding});
  binding = {values, count, isolation_};
  return !taken || !values || in_.fail(in_.span_of(name), "{} is defined twice", name);
}

bool ModuleParser::use(ParsedUse& out) {
  const char* begin = in_.position();
  const std::string_view name = in_.peek() == '%' ? in_.sigil_name() : "";
  if (name.empty()) return in_.expected("a value, such as %0");
  int64_t index = 0;
  if (in_.peek() == '#' && is_digit(in_.peek(1)) && !(in_.accept('#') && in_.integer(index))) return false;
  out = {.text = in_.text_from(begin)};
  const Binding binding = bindings_[slot_of(name)];
  // None of these faults hides the rest of the op, whose text gives the operand's type.
  if (binding.count == 0) {
    if (outer_ && isolation_ == 0) out.value = outer_(out.text);
    if (out.value) return true;
    in_.fail(in_.span_of(name), "{} is not defined here", name);
    bind(name, nullptr, 1);
  } else if (!binding.values) {
    return true;
  } else if (binding.isolation != isolation_) {
    in_.fail(in_.span_of(name), "this region cannot use {}, which is defined outside it", name);
  } else if (index >= binding.count) {
    in_.fail(in_.span_of(out.text), "{} has no result {}, as it names only {}", name, index, binding.count);
  } else {
    out.value = binding.values[index];
  }
  return true;
}

bool ModuleParser::location(ParsedLocation& out) {
  if (in_.peek() != 'l' || !in_.accept("loc")) return true;
  if (!in_.expect('(')) return false;
  const char* begin = in_.position();
  if (const std::string_view name = in_.peek() == '#' ? in_.sigil_name() : ""; !name.empty()) {
    out.pending_alias = name;
    return in_.expect(')');
  }
  in_.seek(begin);
  return in_.location(out.value) && in_.expect(')');
}

void ModuleParser::locate(const ParsedLocation& location, Op* op, Region* region, size_t argument) {
  if (!location.pending_alias.empty()) {
    pending_.push_back({location.pending_alias, op, region, argument});
  } else if (op) {
    op->set_location(location.value);
  } else {
    region->set_argument_location(argument, location.value);
  }
}

bool ModuleParser::resolve_locations() {
  for (const PendingLocation& pending : pending_) {
    const Attr value = in_.find_alias(pending.alias);
    if (!value.is_location()) {
      return in_.fail(in_.span_of(pending.alias), "{} is not {}", pending.alias, value ? "a location" : "defined");
    }
    locate({value}, pending.op, pending.region, pending.argument);
  }
  return true;
}

bool ModuleParser::argument(ParsedArguments& list, Attr* attrs) {
  ParsedArgument argument{in_.peek() == '%' ? in_.sigil_name() : ""};
  if (argument.name.empty()) return in_.expected("an argument, such as %x: tensor<f32>");
  if (!in_.expect(':') || !in_.type(argument.type)) return false;
  if ((attrs && in_.peek() == '{' && !in_.dictionary(*attrs)) || !location(argument.location)) return false;
  list.push_back(argument);
  return true;
}

bool ModuleParser::region(const OpDef& parent, Region& outer, const ParsedArguments* arguments, Region*& out) {
  const AttrParser::Nested nested(in_);
  if (!nested || !in_.expect('{')) return false;
  ParsedArguments labelled;
  if (in_.peek() == '^' && (!arguments || arguments->empty())) {
    if (in_.sigil_name().empty()) return in_.expected("the name of a block");
    if (in_.accept('(') && !in_.list_until(')', [&] { return argument(labelled, nullptr); })) return false;
    if (!in_.expect(':')) return false;
    arguments = nullptr;
  }
  const ParsedArguments& named = arguments ? *arguments : labelled;
  Types types;
  for (const ParsedArgument& argument : named) types.push_back(argument.type);
  out = &module_.make_region(parent.has(kDefinesSymbol) ? nullptr : &outer, types);

  const size_t mark = undo_.size();
  isolation_ += parent.has(kIsolated);
  for (size_t i = 0; i < named.size(); ++i) {
    bind(named[i].name, &out->arguments()[i], 1);
    locate(named[i].location, nullptr, out, i);
  }
  bool ok = true;
  while (ok && !in_.accept('}')) {
    if (in_.peek() == '^') {
      ok = in_.fail(in_.span_of(in_.rest().substr(0, 1)), "a region of StableHLO has only one block");
    } else {
      ok = in_.at_end() ? in_.expected("'}'") : statement(*out);
    }
  }
  isolation_ -= parent.has(kIsolated);
  for (; undo_.size() > mark; undo_.pop_back()) bindings_[undo_.back().slot] = undo_.back().binding;
  return ok;
}

bool ModuleParser::result_names(ResultNames& names) {
  if (in_.peek() != '%') return true;
  do {
    const char* begin = in_.position();
    ResultName result{in_.peek() == '%' ? in_.sigil_name() : "", 1};
    if (result.name.empty()) return in_.expected("the name of a result");
    if (in_.accept(':') && !in_.integer(result.count)) return false;
    if (result.count < 1 || result.count > UINT32_MAX) {
      return in_.fail(in_.span_from(begin), "a name cannot stand for {} results", result.count);
    }
    names.push_back(result);
  } while (in_.accept(','));
  return in_.expect('=');
}

const OpDef* ModuleParser::op_name(bool& generic, std::string_view& name) {
  const char* begin = in_.position();
  generic = in_.peek() == '"';
  std::string_view text = in_.word();
  if (generic ? !in_.string(text) : text.empty() && !in_.expected("an op")) return nullptr;
  name = in_.text_from(begin);
  if (const OpDef* def = find_op(text)) return def;
  if (!generic && text.find('.') == std::string_view::npos) {
    if (const OpDef* def = find_op(fmt::format("{}.{}", text == "module" ? "builtin" : "func", text))) return def;
  }
  if (const OpDef* def = mhlo::find_op(text)) return def;
  in_.fail(in_.span_of(name), "unknown op '{}'", text.substr(0, 80));
  if (text.starts_with("mhlo.")) {
    in_.hint("it has no counterpart in StableHLO");
  } else if (const OpDef* nearest = nearest_op(text)) {
    in_.hint(fmt::format("did you mean '{}'?", nearest->name));
  }
  return nullptr;
}

bool ModuleParser::op(Region& region, const ResultNames& names) {
  bool generic = false;
  std::string_view name;
  const OpDef* def = op_name(generic, name);
  if (!def) return false;
  OpParser parser(*this, region, *def, name);
  if (!(generic ? parser.generic_form() : parser.custom_form())) return false;
  Op* made = parser.finish();
  if (!made) return false;
  int64_t named = 0;
  for (const ResultName& result : names) named += result.count;
  if (!names.empty() && named != std::ssize(made->results())) {
    return in_.fail(in_.span_of(names[0].name), "the op has {}, but the text names {}",
                    counted(made->results().size(), "result"), named);
  }
  region.insert(*made);
  const Value* values = made->results().data();
  for (const ResultName& result : names) {
    bind(result.name, values, result.count);
    if (&region == given_region_) defined_.emplace_back(result.name, ValuesView(values, result.count));
    values += result.count;
  }
  return true;
}

// Goes from the start of an op that failed to the start of the next, or to the end of the region.
bool ModuleParser::skip_statement(const char* begin) {
  const char* failure = in_.position();
  const std::string_view text(begin, failure + in_.rest().size());
  int braces = 0;
  bool fresh_line = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\n') fresh_line = true;
    if (c == '\n' || c == '\r' || c == ' ' || c == '\t') continue;
    const bool next_op = fresh_line && text.data() + i >= failure && starts_statement(text.substr(i));
    if (braces == 0 && (next_op || (c == '}' && i > 0))) {
      in_.seek(begin + i);
      return true;
    }
    fresh_line = false;
    braces += (c == '{') - (c == '}');
    if (c == '"') {
      for (++i; i < text.size() && text[i] != '"' && text[i] != '\n'; ++i) i += text[i] == '\\';
    } else if (text.substr(i).starts_with("//")) {
      i = std::min(text.find('\n', i), text.size()) - 1;
    }
  }
  return false;
}

// False if reading cannot go on.
bool ModuleParser::statement(Region& region) {
  const char* begin = in_.position();
  ResultNames names;
  const bool ok = result_names(names) && op(region, names);
  if (in_.errors().size() >= kMaxErrors) gave_up_ = true;
  if (ok || gave_up_) return !gave_up_;
  for (const ResultName& result : names) bind(result.name, nullptr, result.count);
  gave_up_ = !skip_statement(begin);
  return !gave_up_;
}

bool ModuleParser::top_level(Region& region) {
  while (!in_.at_end()) {
    // After an error, a stray brace is more likely our guess at where the op ended than a second fault.
    if (in_.peek() == '}' && !in_.errors().empty()) return false;
    const bool ok = in_.peek() == '#' || in_.peek() == '!' ? in_.alias_definition()
                    : in_.at("{-#")                        ? in_.file_metadata()
                                                           : statement(region);
    if (!ok) return false;
  }
  return true;
}

std::vector<Diagnostic> ModuleParser::run_in(Region& region, std::function<Value(std::string_view)> outer) {
  given_region_ = &region;
  outer_ = std::move(outer);
  if (top_level(region) && in_.errors().empty() && resolve_locations()) in_.resolve_resources();
  return std::move(in_.errors());
}

std::vector<Diagnostic> ModuleParser::run() {
  std::vector<Diagnostic> errors = run_in(module_.body());
  Region& body = module_.body();
  const bool is_wrapped = !body.empty() && &body.front() == &body.back() && body.back().kind() == OpKind::kModule &&
                          body.back().region_count() == 1;
  module_.set_root(is_wrapped ? body.back() : module_.op());
  return errors;
}

}  // namespace canter::stablehlo
