#include "api/source.h"

#include "base/mapping.h"
#include "hlo/text/syntax.h"
#include "stablehlo/artifact.h"
#include "stablehlo/text/parse.h"
#include "translate/hlo_text.h"

namespace canter::api {
namespace {

constexpr size_t kListedFunctions = 8;

std::string list_names(std::span<const stablehlo::Function> functions) {
  std::string names;
  for (const stablehlo::Function function : functions.first(std::min(functions.size(), kListedFunctions))) {
    names += fmt::format("{}@{}", names.empty() ? "" : ", ", function.name());
  }
  return functions.size() > kListedFunctions ? names + ", ..." : names;
}

}  // namespace

Source Source::copy_of(std::string name, std::string_view bytes) {
  Source source;
  source.name_ = std::move(name);
  source.bytes_ = FileBytes::copy_of(bytes);
  return source;
}

Result<Source> Source::open(const std::string& path) {
  Source source;
  source.name_ = path == "-" ? "<stdin>" : path;
  CANTER_ASSIGN(source.bytes_, FileBytes::read(path));
  return source;
}

std::vector<Span> Source::parts() const {
  return stablehlo::is_bytecode(bytes()) ? std::vector{Span{}} : stablehlo::split_parts(bytes_.text());
}

Result<stablehlo::Module> Source::load(Span part) const {
  if (stablehlo::is_bytecode(bytes())) return stablehlo::read_bytecode(bytes(), bytes_.share(0));
  if (hlo::text::is_hlo_text(part.known() ? bytes().substr(part.begin, part.size) : bytes())) {
    return translate::read_hlo_text(bytes(), part);
  }
  return stablehlo::parse(bytes_.text(), part);
}

std::string Source::describe(const Status& failure) const {
  if (!check_if_mapped(bytes().data()).ok()) return render(failure, name_, {});
  if (!stablehlo::is_bytecode(bytes())) return render(failure, name_, bytes());
  Status placed;
  for (Diagnostic d : failure.diagnostics()) {
    if (const Span span = std::exchange(d.span, {}); span.known())
      d.message.insert(0, fmt::format("byte {}: ", span.begin));
    placed.merge(std::move(d));
  }
  return render(placed, name_, {});
}

Result<stablehlo::Function> find_entry(const stablehlo::Module& module, std::string_view name) {
  if (name.starts_with('@')) name.remove_prefix(1);
  stablehlo::Function entry = module.find_function(name.empty() ? "main" : name);
  if (!entry) {
    const std::vector<stablehlo::Function> functions = module.functions();
    if (functions.empty()) return error("the program has no function to run");
    std::vector<stablehlo::Function> candidates = functions;
    if (candidates.size() > 1) std::erase_if(candidates, [](stablehlo::Function f) { return !f.is_public(); });
    if (!name.empty() || candidates.size() != 1) {
      return error("the program has no function @{}; it has {}", name.empty() ? "main" : name, list_names(functions));
    }
    entry = candidates[0];
  }
  if (entry.body().empty()) return error("@{} is declared but has no body", entry.name()).at(entry.op().span());
  return entry;
}

}  // namespace canter::api
