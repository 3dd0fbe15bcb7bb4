#include "cli/commands.h"

#include <algorithm>
#include <new>

#include "cli/progress.h"

namespace canter::cli {
namespace {

int print_failure(const std::string& text) {
  print_message(text);
  return kFailure;
}

Result<std::vector<std::string>> programs_at(const std::string& path) {
  if (!is_directory(path)) return std::vector{path};
  std::vector<std::string> files;
  for (const char* extension : {".mlir", ".mlirbc", ".hlo"}) {
    CANTER_ASSIGN(const std::vector<std::string> found, find_files(path, extension));
    files.insert(files.end(), found.begin(), found.end());
  }
  if (files.empty()) return error("{} holds no .mlir, .mlirbc or .hlo file", path);
  return files;
}

}  // namespace

Result<api::CompileOptions> EngineFlags::options() const {
  api::CompileOptions all = compile;
  CANTER_ASSIGN(all.archives, open_archives(parameters));
  return all;
}

Result<api::Callable> CallFlags::compile(const std::shared_ptr<const stablehlo::Module>& module, bool describes) const {
  CANTER_ASSIGN(api::CompileOptions options, engine.options());
  options.describes = describes;
  if (devices > 1) {
    CANTER_ASSIGN(options.devices, api::grid_of(*module, devices));
  }
  return api::Callable::compile(module, function, options);
}

int report(const Status& failure) { return print_failure(render(failure, "canter", {})); }

int report_usage(const Status& failure) {
  report(failure);
  return kBadUsage;
}

int with_source(const std::string& path, const std::function<Status(const api::Source&)>& work) {
  try {
    const Result<api::Source> source = api::Source::open(path);
    if (!source.ok()) return report(source.status());
    const Status status = work(*source);
    return status.ok() ? kSuccess : print_failure(source->describe(status));
  } catch (const std::bad_alloc&) {
    return print_failure(render(error("out of memory"), path, {}));
  }
}

int with_each_source(const std::vector<std::string>& paths, const std::function<Status(const api::Source&)>& work) {
  int64_t passed = 0, failed = 0;
  std::vector<Result<std::vector<std::string>>> groups;
  double total = 0, done = 0;
  for (const std::string& path : paths) {
    groups.push_back(programs_at(path));
    if (groups.back().ok()) total += static_cast<double>(groups.back()->size());
  }
  // A program may be being typed.
  std::optional<Progress> progress;
  if (std::ranges::count(paths, "-") == 0) progress.emplace("checking");
  for (const Result<std::vector<std::string>>& files : groups) {
    if (!files.ok()) {
      report(files.status());
      ++failed;
      continue;
    }
    for (const std::string& file : *files) {
      ++(with_source(file, work) == kSuccess ? passed : failed);
      if (progress) progress->set(++done / total);
    }
  }
  progress.reset();
  const Status printed = write_file("-", fmt::format("{} passed, {} failed\n", passed, failed));
  if (!printed.ok()) return report(printed);
  return failed == 0 ? kSuccess : kFailure;
}

}  // namespace canter::cli
