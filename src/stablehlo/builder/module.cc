// Modules: making, reading, copying, printing and serializing them.
#include <algorithm>
#include <atomic>
#include <unordered_set>

#include "base/file.h"
#include "stablehlo/artifact.h"
#include "stablehlo/builder/scope.h"
#include "stablehlo/builder/text.h"
#include "stablehlo/mapped_files.h"
#include "stablehlo/text/parse.h"
#include "stablehlo/text/print.h"

namespace canter::builder {
namespace {

std::shared_ptr<ModuleState> make_state(std::shared_ptr<ir::Module> module) {
  static std::atomic<uint64_t> serials = 0;
  auto state = std::make_shared<ModuleState>(ModuleState{.module = std::move(module), .serial = ++serials});
  for (ir::Op& op : state->module->body()) {
    if (op.attr("sym_name")) state->symbols.emplace(op.text("sym_name"), &op);
  }
  return state;
}

Module read(const FileBytes& bytes, std::string name) {
  const bool binary = ir::is_bytecode(bytes.text());
  const Explain explain = [=, name = std::move(name)](const Status& failure) {
    return to_error(failure, name, binary || !check_if_mapped(bytes.text().data()).ok() ? "" : bytes.text());
  };
  Result<ir::Module> module = binary ? ir::read_bytecode(bytes.text(), bytes.share(0)) : ir::parse(bytes.text());
  if (!module.ok()) throw explain(module.status());
  return seal(std::make_shared<ir::Module>(*std::move(module)), explain);
}

Location source_of(ir::Attr location) {
  const std::string_view name = location.is(ir::AttrKind::kNameLoc) ? location.text() : "";
  if (location.is(ir::AttrKind::kNameLoc) && !location.items().empty()) location = location.items()[0];
  if (!location.is(ir::AttrKind::kFileLoc)) return {"", 0, 0, name};
  return {location.text(), location.dims()[0], 0, name};
}

// Built ops have no text. In a copy, the span of each is its position in a list of their locations.
Module copy_of(const ModuleState& source, std::span<const ir::Op* const> ops) {
  for (const ir::Op* op : ops) or_throw(check_finished(source, *op));
  or_throw(ir::MappedFiles(*source.module).check());
  auto module = std::make_shared<ir::Module>();
  ir::Copier copier(*module, false);
  const auto places = std::make_shared<std::vector<ir::Attr>>();
  if (!source.explain) {
    copier.place = [&](const ir::Op& copy) {
      places->push_back(copy.location());
      return Span{static_cast<uint32_t>(places->size() - 1)};
    };
  }
  const ir::Op& root = source.module->op();
  for (const ir::AttrDef& def : root.def().attrs) module->op().set_attr(def.name, copier.attr(root.attr(def.name)));
  module->op().set_extra_attrs(copier.attr(root.extra_attrs()));
  module->op().set_location(copier.attr(root.location()));
  for (const ir::Op* op : ops) module->append(copier.op(*op, module->body()));
  if (source.explain) return seal(module, source.explain);
  return seal(module, [module, places](const Status& failure) {
    const uint32_t place = failure.diagnostics().front().span.begin;
    return error_at(source_of(place < places->size() ? (*places)[place] : ir::Attr()), failure);
  });
}

std::string write(const Module& copy, const SerializeOptions& options) {
  const std::optional<ir::Version> target = or_throw(ir::parse_target(options.target));
  ir::Module& module = module_of(copy);
  Result<std::string> bytes =
      ir::write_artifact(module, {target ? *target : ir::oldest_target(module), options.locations});
  if (!bytes.ok()) throw explain(copy, bytes.status());
  return *std::move(bytes);
}

void write(const Module& copy, const std::filesystem::path& path, const SerializeOptions& options) {
  const bool as_text = path.extension() == ".mlir";
  or_throw(write_file(path, as_text ? copy.text({.locations = options.locations}) : write(copy, options)));
}

Function handle_of(const std::shared_ptr<ModuleState>& module, ir::Op& op) {
  return Access::handle(std::make_shared<FunctionState>(
      FunctionState{.module = module, .region = &op.region(), .op = &op, .closed = !module->open.contains(&op)}));
}

Status check_writable(const ModuleState& module) {
  if (!module.explain) return {};
  return error("a module that was read cannot be added to").hint("functions in a new module may call its functions");
}

}  // namespace

Module seal(std::shared_ptr<ir::Module> module, Explain explain) {
  std::shared_ptr<ModuleState> state = make_state(std::move(module));
  state->explain = std::move(explain);
  return Access::handle(std::move(state));
}

std::vector<const ir::Op*> needed_by(const ModuleState& module, const ir::Op& function) {
  std::unordered_set<const ir::Op*> reached{&function};
  for (std::vector<const ir::Op*> pending{&function}; !pending.empty();) {
    const ir::Op& op = *pending.back();
    pending.pop_back();
    ir::for_each_symbol(op, [&](std::string_view name) {
      const auto found = module.symbols.find(name);
      if (found != module.symbols.end() && reached.insert(found->second).second) pending.push_back(found->second);
    });
  }
  std::vector<const ir::Op*> ops;
  for (const ir::Op& op : module.module->body()) {
    if (op.kind() != ir::OpKind::kFunc || reached.contains(&op)) ops.push_back(&op);
  }
  return ops;
}

Module snapshot(const Module& module) {
  std::vector<const ir::Op*> ops;
  for (const ir::Op& op : module_of(module).body()) ops.push_back(&op);
  return copy_of(*Access::state(module), ops);
}

Module snapshot(const Function& function) {
  const FunctionState& state = *Access::state(function);
  if (!state.op) throw Error(fmt::format("{} is not a program; only an op can take it", describe(state)));
  return copy_of(*state.module, needed_by(*state.module, *state.op));
}

Module::Module(std::string_view name) : state_(make_state(std::make_shared<ir::Module>())) {
  if (!name.empty()) state_->module->op().set_attr("sym_name", state_->context().string(name));
}

Module Module::parse(std::string_view contents, std::string_view file_name) {
  return read(FileBytes::copy_of(contents), std::string(file_name));
}

Module Module::load(const std::filesystem::path& path) { return read(or_throw(FileBytes::read(path)), path); }

Function Module::add_function(std::string_view name, bool is_public, Location at) const {
  if (const Status status = check_writable(*state_); !status.ok()) throw error_at(at, status);
  if (name.empty()) throw error_at(at, error("a function needs a name").about("name"));
  if (state_->symbols.contains(name)) throw error_at(at, error("the module already has @{}", name).about("name"));
  ir::Op& op = state_->module->add_function(name, {}, is_public).op();
  op.set_location(state_->location(at));
  state_->symbols.emplace(op.text("sym_name"), &op);
  state_->open.insert(&op);
  Function function = handle_of(state_, op);
  make_current(Access::state(function));
  return function;
}

void Module::add_text(std::string_view text, Location at) const {
  if (const Status status = check_writable(*state_); !status.ok()) throw error_at(at, status);
  add_declarations(*state_, text, at);
}

std::vector<Function> Module::functions() const {
  std::vector<Function> handles;
  for (const ir::Function function : state_->module->functions()) handles.push_back(handle_of(state_, function.op()));
  return handles;
}

std::optional<Function> Module::find(std::string_view name) const {
  const ir::Function function = state_->module->find_function(name);
  return function ? std::optional(handle_of(state_, function.op())) : std::nullopt;
}

std::string Module::text(const TextOptions& options) const {
  or_throw(ir::MappedFiles(*state_->module).check());
  refresh_types(*state_);
  return ir::print(*state_->module, {.generic = options.generic, .locations = options.locations});
}

std::string serialize(const Module& module, const SerializeOptions& options) {
  return write(snapshot(module), options);
}

std::string serialize(const Function& function, const SerializeOptions& options) {
  return write(snapshot(function), options);
}

void save(const Module& module, const std::filesystem::path& path, const SerializeOptions& options) {
  write(snapshot(module), path, options);
}

void save(const Function& function, const std::filesystem::path& path, const SerializeOptions& options) {
  write(snapshot(function), path, options);
}

}  // namespace canter::builder
