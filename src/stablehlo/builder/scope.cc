#include "stablehlo/builder/scope.h"

#include <algorithm>

#include "stablehlo/infer.h"
#include "stablehlo/made_by_jax.h"
#include "stablehlo/verify.h"

namespace canter::builder {
namespace {

// The latest last. Those that have ended are dropped when they are met.
thread_local std::vector<std::weak_ptr<FunctionState>> opened;

SharedFunction if_open(const std::weak_ptr<FunctionState>& weak) {
  SharedFunction function = weak.lock();
  return function && function->is_open() ? function : nullptr;
}

}  // namespace

void make_current(const SharedFunction& function) {
  if (opened.size() == opened.capacity()) std::erase_if(opened, [](const auto& weak) { return !if_open(weak); });
  opened.push_back(function);
}

Result<SharedFunction> current_function() {
  for (; !opened.empty(); opened.pop_back()) {
    if (SharedFunction function = if_open(opened.back())) return function;
  }
  return error("this thread has no open function").hint("open one first; return_ closes it").about("func");
}

Result<SharedFunction> open_region(const SharedFunction& outer, ir::TypesView arguments) {
  if (outer->depth >= kMaxNesting) return error("regions nest deeper than the limit of {}", kMaxNesting);
  auto region = std::make_shared<FunctionState>(
      FunctionState{.module = outer->module,
                    .region = &outer->module->module->make_region(outer->region, arguments),
                    .outer = outer,
                    .depth = outer->depth + 1});
  make_current(region);
  return region;
}

std::string describe(const FunctionState& function) {
  const FunctionState* top = &function;
  while (top->outer) top = top->outer.get();
  return fmt::format("{}@{}", function.op ? "" : "a region of ", top->op->text("sym_name"));
}

bool encloses(const FunctionState& outer, const FunctionState& inner) {
  const FunctionState* scope = &inner;
  while (scope && scope->region != outer.region) scope = scope->outer.get();
  return scope != nullptr;
}

Result<SharedFunction> destination(SharedFunction function) {
  for (const SharedFunction& region : function->module->running) {
    if (region->outer->region == function->region) function = region;
  }
  for (const FunctionState* scope = function.get(); scope; scope = scope->outer.get()) {
    if (!scope->is_open()) return error("{} has returned, so nothing can be added to it", describe(*scope));
  }
  return function;
}

Status check_visible(const Value& value, const FunctionState& function, std::string_view name) {
  if (!value) return error("{} is a Value that holds nothing", name);
  const FunctionState& home = *Access::state(value);
  if (!home.is_open()) return error("{} is a value of {}, which has returned", name, describe(home));
  for (const FunctionState* scope = &function; scope; scope = scope->outer.get()) {
    if (scope->region == home.region) return {};
    if (scope->isolated && encloses(home, *scope)) {
      return error("{} is defined outside this region, whose op does not allow that", name)
          .hint("pass it as an operand");
    }
  }
  return error("{} is a value of another function: it belongs to {}, and the op goes into {}{}", name, describe(home),
               describe(home) == describe(function) ? "a different " : "", describe(function));
}

Status verify_in(const ModuleState& module, const ir::Op& op) {
  ir::SymbolTable symbols;
  Status unfinished;
  ir::for_each_symbol(op, [&](std::string_view name) {
    const auto found = module.symbols.find(name);
    if (found == module.symbols.end() || symbols.find(name)) return;
    symbols.insert(name, found->second);
    unfinished.merge(check_finished(module, *found->second));
  });
  CANTER_TRY(unfinished);
  return ir::verify(module.context(), op, symbols);
}

Status check_finished(const ModuleState& module, const ir::Op& symbol) {
  if (!module.open.contains(&symbol)) return {};
  return error("@{} is still open", symbol.text("sym_name")).hint("end it with return_");
}

Importer::Importer(const ModuleState& from, ModuleState& to) : from_(from), to_(to), copier_(*to.module, &from == &to) {
  copier_.rename = [this](std::string_view name) { return request(name); };
}

std::string_view Importer::request(std::string_view name) {
  const auto source = from_.symbols.find(name);
  if (&from_ == &to_ || source == from_.symbols.end()) return name;
  const auto [entry, is_new] = to_.imported.try_emplace({from_.serial, std::string(name)}, name);
  if (!is_new) return entry->second;
  for (size_t n = to_.symbols.size(); to_.symbols.contains(entry->second); ++n) {
    entry->second = fmt::format("{}_{}", name, n);
  }
  to_.symbols.emplace(entry->second, nullptr);
  queue_.push_back(source->second);
  return entry->second;
}

void Importer::finish() {
  const bool is_jax = !queue_.empty() && is_made_by_jax(*from_.module);
  while (!queue_.empty()) {
    const ir::Op& source = *queue_.back();
    queue_.pop_back();
    const std::string_view name = request(source.text("sym_name"));
    ir::Op& copy = copier_.op(source, to_.module->body());
    copy.set_attr("sym_name", to_.context().string(name));
    if (copy.kind() == ir::OpKind::kFunc) copy.set_attr("sym_visibility", to_.context().string("private"));
    if (is_jax) mark_whole_windows(to_.context(), copy);
    to_.module->append(copy);
    to_.symbols[name] = &copy;
  }
}

}  // namespace canter::builder
