#include "api/callers_memory.h"

#include <algorithm>

#include "base/mapping.h"
#include "runtime/allocator.h"

namespace canter::api {
namespace {

// For each of `some`, whether it has a byte in common with another of them, or with one of `others`.
std::vector<bool> find_overlaps(std::span<const Tensor> some, std::span<const Tensor> others = {}) {
  struct Extent {
    uintptr_t begin, end;
    size_t index;
  };
  std::vector<Extent> extents;
  for (size_t i = 0; i < some.size() + others.size(); ++i) {
    const std::span<const std::byte> bytes = (i < some.size() ? some[i] : others[i - some.size()]).bytes();
    const auto begin = reinterpret_cast<uintptr_t>(bytes.data());
    if (!bytes.empty()) extents.push_back({begin, begin + bytes.size(), i});
  }
  std::ranges::sort(extents, {}, &Extent::begin);
  std::vector<bool> overlaps(some.size() + others.size());
  uintptr_t reached = 0;
  for (size_t i = 0; i < extents.size(); ++i) {
    const Extent& own = extents[i];
    overlaps[own.index] = own.begin < reached || (i + 1 < extents.size() && extents[i + 1].begin < own.end);
    reached = std::max(reached, own.end);
  }
  return overlaps;
}

}  // namespace

Status protect_donated(std::span<Tensor> arguments, DimsView donated) {
  if (donated.empty()) return {};
  const std::vector<bool> overlaps = find_overlaps(arguments);
  for (const int64_t i : donated) {
    // The run reports a call with too few.
    if (i >= std::ssize(arguments) || arguments[i].bytes().empty()) continue;
    const std::shared_ptr<const Mapping> file = Mapping::holding(arguments[i].data());
    if (file) CANTER_TRY(file->check());
    if (!overlaps[i] && !file) continue;
    CANTER_ASSIGN(arguments[i], runtime::copy_of(arguments[i]));
  }
  return {};
}

std::vector<Tensor> separate_places(std::span<const Tensor> places, std::span<const Tensor> arguments) {
  if (places.empty()) return {};
  const std::vector<bool> overlaps = find_overlaps(places, arguments);
  std::vector<Tensor> separate(places.size());
  for (size_t i = 0; i < places.size(); ++i) {
    if (!overlaps[i]) separate[i] = places[i];
  }
  return separate;
}

Status deliver(std::vector<Tensor> results, std::span<Tensor> places) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].data() == places[i].data()) results[i] = {};
  }
  // A result may lie in an argument that is the place of another.
  const std::vector<bool> overlaps = find_overlaps(results, places);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!overlaps[i]) continue;
    CANTER_ASSIGN(results[i], runtime::copy_of(results[i]));
  }
  for (size_t i = 0; i < results.size(); ++i) std::ranges::copy(results[i].bytes(), places[i].data());
  return {};
}

}  // namespace canter::api
