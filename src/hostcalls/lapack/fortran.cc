#include "hostcalls/lapack/fortran.h"

#include <dlfcn.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <tuple>

#include "base/scalar.h"
#include "runtime/allocator.h"

namespace canter::lapack {
namespace {

// OpenBLAS comes first, since liblapack.so.3 is whichever implementation the system has chosen, and Netlib's takes up
// to 18 times as long.
constexpr const char* kLibraries[] = {"libopenblas.so.0", "libflexiblas.so.3", "liblapack.so.3", "liblapack.so"};
// OpenBLAS can be built with only the few routines of LAPACK that it has tuned. This is not one of them.
constexpr const char* kSignOfWholeLapack = "dgesdd_";
// zgesvd has the most: 15, and the lengths of its two strings.
constexpr size_t kMaxArguments = 17;
// A length comes back as a float, and may have been rounded down.
constexpr double kLengthMargin = 1 + 0x1p-22;

// It is never closed, so opening it again is only a look-up.
Result<void*> open_library() {
  if (const char* path = std::getenv("CANTER_LAPACK"); path && *path) {
    if (void* library = dlopen(path, RTLD_NOW)) return library;
    return error("cannot load the LAPACK that CANTER_LAPACK names: {}", dlerror()).coded(StatusCode::kNotFound);
  }
  for (const char* name : kLibraries) {
    if (void* library = dlopen(name, RTLD_NOW); library && dlsym(library, kSignOfWholeLapack)) return library;
  }
  return error(
             "this program needs LAPACK, and there is no libopenblas.so.0 or liblapack.so.3. Install one, as with `apt "
             "install "
             "libopenblas0`, or set CANTER_LAPACK to its path")
      .coded(StatusCode::kNotFound);
}

Result<int32_t> narrowed(double size) {
  if (!(size <= INT32_MAX)) return error("the size {} is too large for LAPACK's 32-bit integers", size);
  return static_cast<int32_t>(size);
}

Result<std::shared_ptr<std::byte>> allocate(ElementType type, int64_t count) {
  return runtime::allocate(std::max<int64_t>(count, 1) * byte_width(type));
}

}  // namespace

Result<void*> find_routine(const std::string& name) {
  CANTER_ASSIGN(void* const library, open_library());
  if (void* routine = dlsym(library, (name + "_").c_str())) return routine;
  return error("the LAPACK library has no routine {}", name).coded(StatusCode::kNotFound);
}

Status Caller::operator()(std::initializer_list<Argument> arguments) {
  if (slots_.empty()) CANTER_TRY(prepare(arguments));
  invoke(arguments);
  return {};
}

Status Caller::prepare(std::initializer_list<Argument> arguments) {
  bool asks = false;
  for (const Argument& argument : arguments) {
    Slot& slot = slots_.emplace_back();
    if (const auto* size = std::get_if<int64_t>(&argument)) {
      CANTER_ASSIGN(slot.number, narrowed(static_cast<double>(*size)));
    } else if (const auto* letter = std::get_if<char>(&argument)) {
      slot.letter = *letter;
    } else if (const auto* scratch = std::get_if<Scratch>(&argument)) {
      CANTER_TRY(narrowed(static_cast<double>(scratch->count)).status());
      CANTER_ASSIGN(slot.memory, allocate(scratch->type, scratch->count));
    } else if (const auto* work = std::get_if<Work>(&argument)) {
      // Given this length, a routine only writes the one that it wants to the array.
      slot.number = -1;
      CANTER_ASSIGN(slot.memory, allocate(work->type, 1));
      Scalar::from_int(work->type, 1).store(slot.memory.get());
      asks = true;
    }
  }
  if (!asks) return {};
  invoke(arguments);
  for (size_t i = 0; i < slots_.size(); ++i) {
    const auto* work = std::get_if<Work>(&std::data(arguments)[i]);
    if (!work) continue;
    const double wanted = convert(Scalar::load(work->type, slots_[i].memory.get()), ElementType::kF64).to_double();
    // A length that is negative has overflowed.
    CANTER_ASSIGN(slots_[i].number, narrowed(wanted < 0 ? 0x1p32 + wanted : std::max(1.0, wanted * kLengthMargin)));
    CANTER_ASSIGN(slots_[i].memory, allocate(work->type, slots_[i].number));
  }
  return {};
}

void Caller::invoke(std::initializer_list<Argument> arguments) {
  // After its own arguments Fortran takes the length of each string, which is 1. A callee ignores any further words.
  std::array<uintptr_t, kMaxArguments> words{};
  words.fill(1);
  size_t count = 0;
  const auto pass = [&](const void* address) { words.at(count++) = reinterpret_cast<uintptr_t>(address); };
  const Slot* slot = slots_.data();
  for (const Argument& argument : arguments) {
    if (const auto* array = std::get_if<const void*>(&argument)) pass(*array);
    if (std::holds_alternative<char>(argument)) pass(&slot->letter);
    if (slot->memory) pass(slot->memory.get());
    if (std::holds_alternative<int64_t>(argument) || std::holds_alternative<Work>(argument)) pass(&slot->number);
    ++slot;
  }
  std::apply([&](auto... word) { reinterpret_cast<void (*)(decltype(word)...)>(routine_)(word...); }, words);
}

}  // namespace canter::lapack
