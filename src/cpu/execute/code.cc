#include "cpu/execute/code.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/os.h"
#include "cpu/vir/evaluator.h"

namespace canter::cpu {
namespace {

// By function: the first node that uses it.
std::vector<std::string> kernel_names(const Program& program) {
  std::vector<std::string> names(program.machine_code.entries.size());
  for_each_step(program, [&](const Step& step) {
    const auto name = [&](const Kernel& kernel) {
      if (names[kernel.number].empty()) names[kernel.number] = to_string(step.origin);
    };
    const auto* sort = step.as<Sort>();
    const auto* collective = step.as<Collective>();
    if (const auto* run = step.as<RunKernel>()) name(run->kernel);
    if (const auto* by = sort ? std::get_if<Sort::ByComparator>(&sort->order) : nullptr) name(by->comparator);
    if (collective && collective->combine) name(*collective->combine);
  });
  std::ranges::replace(names, "", "chain");
  return names;
}

}  // namespace

Result<Code> Code::load(const Program& program) {
  const auto& [instructions, constants, entries, imports] = program.machine_code;
  Code code;
  code.functions_ = program.functions;
  if (entries.empty()) return code;
  const size_t start = round_up(std::ssize(constants), kCacheLine), size = start + instructions.size();
  void* const memory = os::map_for_writing(size);
  if (memory == MAP_FAILED) {
    return error("cannot map {} bytes for generated code: {}", size, std::strerror(errno))
        .coded(StatusCode::kResourceExhausted);
  }
  std::byte* const base = static_cast<std::byte*>(memory);
  code.mapping_ = {base, [size](std::byte* mapped) { munmap(mapped, size); }};
  code.bytes_ = static_cast<int64_t>(size);
  std::memcpy(base, constants.data(), constants.size());
  std::memcpy(base + start, instructions.data(), instructions.size());
  for (const auto& [offset, symbol] : imports) {
    const auto address = reinterpret_cast<uintptr_t>(vir::find_symbol(symbol));
    std::memcpy(base + offset, &address, sizeof address);
  }
  if (mprotect(memory, size, PROT_READ | PROT_EXEC) != 0) {
    const int reason = errno;
    return error("cannot make generated code executable: {}", std::strerror(reason))
        .coded(reason == ENOMEM ? StatusCode::kResourceExhausted : StatusCode::kFailedPrecondition);
  }
  __builtin___clear_cache(reinterpret_cast<char*>(base + start), reinterpret_cast<char*>(base + size));
  for (const size_t offset : entries)
    code.entries_.push_back(reinterpret_cast<vir::MachineCode::Entry>(base + start + offset));
  return code;
}

void Code::evaluate(int function, const uintptr_t* arguments) const { vir::evaluate(functions_[function], arguments); }

Status Code::write_perf_map(const Program& program) const {
  if (entries_.empty()) return {};
  const std::vector<size_t>& offsets = program.machine_code.entries;
  const std::vector<std::string> names = kernel_names(program);
  std::string prefix = program.name, lines;
  std::ranges::replace_if(prefix, [](unsigned char c) { return c <= ' '; }, '_');
  // A function's entry follows its body.
  const uintptr_t base = reinterpret_cast<uintptr_t>(entries_[0]) - offsets[0];
  for (size_t i = 0, begin = 0; i < offsets.size(); begin = offsets[i++])
    lines += fmt::format("{:x} {:x} canter:{}:{}\n", base + begin, offsets[i] - begin, prefix, names[i]);
  // The folder is shared, so a link in it is not to be trusted. One write keeps other threads' lines apart.
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
  const bool written = file >= 0 && write(file, lines.data(), lines.size()) == lines.size();
  const Status status = written ? Status() : error("cannot write {}: {}", path, std::strerror(errno));
  if (file >= 0) close(file);
  return status;
}

}  // namespace canter::cpu
