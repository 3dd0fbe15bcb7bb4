#include "graph/draft.h"

#include <algorithm>

#include "graph/formula.h"
#include "stablehlo/builder/text.h"
#include "stablehlo/check.h"
#include "stablehlo/globals.h"
#include "stablehlo/input_names.h"
#include "stablehlo/mapped_files.h"
#include "stablehlo/seed.h"
#include "stablehlo/text/parse.h"
#include "stablehlo/verify.h"

namespace canter::graph {
namespace {

using builder::Access;
using stablehlo::Op;
using stablehlo::Region;
using stablehlo::Value;

constexpr builder::Location kNowhere("", 0);

// What a comment that is emitted now follows.
const void* end_of(const Region& region) { return region.empty() ? static_cast<const void*>(&region) : &region.back(); }

// How many more brackets a line opens than it closes, strings and comments aside.
int bracket_balance(std::string_view line) {
  int balance = 0;
  bool in_string = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (in_string || c == '"') {
      i += in_string && c == '\\';
      in_string = in_string != (c == '"');
    } else if (line.substr(i).starts_with("//")) {
      i = std::min(line.find('\n', i), line.size());
    } else {
      balance += (c == '{' || c == '(') - (c == '}' || c == ')');
    }
  }
  return balance;
}

}  // namespace

Draft::Draft() : function_(module_.add_function("main", true, kNowhere)), emitter_(*state().module, *main()->region) {}

Value Draft::add_argument(stablehlo::Type type, std::string name) {
  input_names_.push_back(std::move(name));
  const Value argument = state().module->add_argument(*main()->region, type);
  bind(fmt::format("%arg{}", argument.index()), argument);
  return argument;
}

Value Draft::find(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? Value() : found->second;
}

Value Draft::at(const std::string& name) const {
  if (!find(name)) refuse("{} is not the name of a value here", in_quotes(name));
  return find(name);
}

void Draft::bind(const std::string& name, Value value) {
  values_[name] = value;
  names_[value.id()] = name;
  named_.push_back(name);
}

Draft::NameScope::~NameScope() {
  for (; draft_.named_.size() > count_; draft_.named_.pop_back()) {
    draft_.names_.erase(draft_.find(draft_.named_.back()).id());
    draft_.values_.erase(draft_.named_.back());
  }
}

std::string Draft::name_of(Value value) {
  if (names_.contains(value.id())) return names_[value.id()];
  const std::string name = next_temporary();
  const stablehlo::ValuesView group = value.producer() ? value.producer()->results() : stablehlo::ValuesView(&value, 1);
  group[0].set_name(state().context().string(name.substr(1)));
  for (const Value member : group) bind(group.size() == 1 ? name : fmt::format("{}#{}", name, member.index()), member);
  return names_[value.id()];
}

std::string Draft::next_temporary() {
  std::string name;
  do name = fmt::format("%v{}", temporaries_++);
  while (find(name) || find(name + "#0"));
  return name;
}

std::optional<std::string> Draft::type_of(const std::string& name) const {
  if (find(name)) return std::string(find(name).type().text());
  return expected_types_.contains(name) ? std::optional(expected_types_.at(name)) : std::nullopt;
}

void Draft::expect_type(const std::string& name, std::string type) {
  type = builder::Type(type).text();
  if (find(name) && type != type_of(name)) refuse("{} is a {}, not a {}", in_quotes(name), *type_of(name), type);
  expected_types_[name] = std::move(type);
}

builder::SharedFunction Draft::current_region() {
  if (&emitter_.region() == main()->region) return main();
  if (!region_ || region_->region != &emitter_.region()) {
    region_ = std::make_shared<builder::FunctionState>(
        builder::FunctionState{.module = main()->module, .region = &emitter_.region(), .outer = main(), .depth = 1});
  }
  return region_;
}

builder::Value Draft::to_handle(Value value) { return Access::handle(current_region(), value); }

Value Draft::from_handle(const builder::Value& value) const {
  if (!value || (Access::state(value)->region != main()->region && Access::state(value) != region_)) {
    refuse("the value does not belong to the function that is being converted");
  }
  return Access::value(value);
}

void Draft::add_text(std::string_view text) {
  end_lines();
  Region& region = emitter_.region();
  const void* const before = end_of(region);
  const auto lookup = [&](std::string_view name) {
    const Value value = find(fmt::format("%{}", name));
    return value ? to_handle(value) : builder::Value();
  };
  const auto defined = Access::handle(current_region()).add_text(text, lookup, kNowhere);
  Status status;
  for (const auto& [bare, value] : defined) {
    const std::string name = "%" + bare;
    const std::string_view type = Access::value(value).type().text();
    if (find(name)) {
      status.merge(error("{} is defined twice", name));
    } else if (type_of(name).value_or(std::string(type)) != type) {
      status.merge(error("{} is a {}, but its type was set to {}", name, type, *type_of(name)));
    }
  }
  while (!status.ok() && end_of(region) != before) region.remove(region.back());
  or_throw(status);
  for (const auto& [bare, value] : defined) bind("%" + bare, Access::value(value));
}

void Draft::add_line(std::string_view line) {
  const std::string_view text = line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
  if (lines_.empty() && text.starts_with("//") && text.find('\n') == std::string_view::npos) {
    return add_comment(text.substr(text.starts_with("// ") ? 3 : 2));
  }
  lines_.append(line) += '\n';
  open_brackets_ += bracket_balance(line);
  if (open_brackets_ > 0) return;
  open_brackets_ = 0;
  add_text(std::exchange(lines_, {}));
}

void Draft::end_lines() {
  open_brackets_ = 0;
  if (!lines_.empty()) refuse("these lines leave a bracket open: {}", in_quotes(std::exchange(lines_, {})));
}

void Draft::add_comment(std::string_view text) {
  std::string line = "// ";
  for (const unsigned char c : text) line += c < ' ' || c == 0x7F ? fmt::format("\\{:02X}", c) : std::string(1, c);
  // A line of dashes would split the file in two.
  if (stablehlo::split_parts(line).size() > 1) line.replace(line.find('-'), 1, "\\2D");
  comments_[end_of(emitter_.region())].push_back(std::move(line));
}

void Draft::keeping(const std::function<void()>& emit) {
  Region& region = emitter_.region();
  Op* const last = region.empty() ? nullptr : &region.back();
  lines_.clear();
  emit();
  end_lines();
  if (!region.empty() && region.back().def().has(stablehlo::kTerminator)) {
    region.remove(region.back());
    refuse("a converter may not return from the function");
  }
  for (const Op* op = last ? last->next() : region.begin().op; op; op = op->next()) kept_.insert(op);
}

Value Draft::load(const std::string& scope, std::string key, stablehlo::Type type, const parameters::Parameter* data) {
  const std::string wanted = key;
  for (int64_t serial = 1; data && keys_.contains({scope, key}); ++serial) key = fmt::format("{}#{}", wanted, serial);
  std::string symbol = key;
  for (int64_t serial = 1; state().symbols.contains(symbol); ++serial) symbol = fmt::format("{}#{}", key, serial);
  Op* const op = or_throw(add_global(*state().module, symbol, scope, key, type));
  state().symbols.emplace(op->text("sym_name"), op);
  globals_.push_back({op, data ? std::optional(parameters_.size()) : std::nullopt});
  if (data) {
    parameters::Parameter named = *data;
    std::tie(named.scope, named.key) = std::pair(scope, key);
    add_parameter(std::move(named));
  }
  return load_global(emitter_.builder(), symbol, type);
}

void Draft::add_parameter(parameters::Parameter parameter) {
  if (!keys_.emplace(parameter.scope, parameter.key).second) {
    refuse("the parameter {}::{} is registered twice", in_quotes(parameter.scope), in_quotes(parameter.key));
  }
  parameters_.push_back(std::move(parameter));
}

void Draft::note_layout(const std::string& name, const std::string& encoding) { layouts_[name] = encoding; }

void Draft::write_attributes() {
  stablehlo::Context& context = state().context();
  std::vector<stablehlo::NamedAttr> entries;
  for (const auto& [name, kind] : layouts_) {
    std::vector<stablehlo::NamedAttr> fields{{"kind", context.string(kind)}};
    if (const EncodingInfo& blocks = info(encoding_named(kind).value_or(Encoding::kDense)); blocks.block_elements > 1) {
      fields.push_back({"block_elems", context.integer(blocks.block_elements)});
      fields.push_back({"block_bytes", context.integer(blocks.block_bytes)});
    }
    entries.push_back({name, context.dictionary(fields)});
  }
  std::vector<stablehlo::NamedAttr> all;
  if (!entries.empty()) all.push_back({"skainet.tensor_layouts", context.dictionary(entries)});
  if (seed_) all.push_back({stablehlo::kSeedAttribute, context.integer(*seed_)});
  if (!all.empty()) state().module->op().set_extra_attrs(context.dictionary(all));
}

// The only effects that built-in converters emit are checks, so any other op that nothing uses can go.
void Draft::sweep(Region& region, bool is_kept, std::vector<bool>& used, std::set<std::string_view>& loaded) {
  std::vector<Op*> ops;
  for (Op& op : region) ops.push_back(&op);
  for (size_t i = ops.size(); i-- > 0;) {
    Op& op = *ops[i];
    const bool keeps = is_kept || kept_.contains(&op) || check_of(op);
    if (!keeps && !op.results().empty() && std::ranges::none_of(op.results(), [&](Value v) { return used[v.id()]; })) {
      if (auto orphans = comments_.extract(&op)) {
        std::vector<std::string>& earlier = comments_[i > 0 ? static_cast<const void*>(ops[i - 1]) : &region];
        earlier.insert(earlier.end(), orphans.mapped().begin(), orphans.mapped().end());
      }
      region.remove(op);
      continue;
    }
    if (op.kind() == OpKind::kGlobalLoad) loaded.insert(op.text("global"));
    for (const Value operand : op.operands()) used[operand.id()] = true;
    for (size_t r = 0; r < op.region_count(); ++r) sweep(op.region(r), keeps, used, loaded);
  }
}

void Draft::drop_unloaded(const std::set<std::string_view>& loaded) {
  std::vector<bool> is_dropped(parameters_.size());
  for (const Global& global : globals_) {
    if (loaded.contains(global.op->text("sym_name"))) continue;
    state().module->body().remove(*global.op);
    if (global.parameter) is_dropped[*global.parameter] = true;
  }
  std::vector<parameters::Parameter> all = std::exchange(parameters_, {});
  for (size_t i = 0; i < all.size(); ++i) {
    if (!is_dropped[i]) parameters_.push_back(std::move(all[i]));
  }
}

void Draft::finish(const Exprs& results) {
  std::vector<builder::Value> values;
  for (const Expr result : results) values.push_back(to_handle(result.value()));
  return_(function_, values, kNowhere);
  stablehlo::Module& module = *state().module;
  input_names_.resize(main()->region->arguments().size());
  set_input_names(module.context(), stablehlo::Function(main()->op), input_names_);
  module.body().remove(*main()->op);
  module.body().insert(*main()->op);
  std::set<std::string_view> loaded;
  for (const stablehlo::Function function : module.functions()) {
    std::vector<bool> used(function.value_count());
    sweep(function.body(), &function.op() != main()->op, used, loaded);
  }
  drop_unloaded(loaded);
  write_attributes();
  or_throw(verify(module));
  module_ = builder::seal(state().module, [](const Status& failure) { return to_error(failure); });
}

std::string Draft::text() const {
  or_throw(stablehlo::MappedFiles(*state().module).check());
  return print(*state().module, print_options());
}

std::string Draft::body_text() const {
  if (!is_finished()) builder::refresh_types(state());
  return print_body(*main()->op, print_options());
}

std::string Draft::declarations_text() const {
  stablehlo::Excerpt excerpt;
  for (const Op& op : state().module->body()) {
    if (&op != main()->op) excerpt.ops.push_back(&op);
  }
  return print(excerpt, print_options());
}

}  // namespace canter::graph
