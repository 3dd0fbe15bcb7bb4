#include "cpu/execute/packed_weights.h"

#include <pthread.h>

#include <map>
#include <mutex>

namespace canter::cpu {
namespace {

struct Entry;

struct Registry {
  std::mutex mutex;
  std::multimap<const std::byte*, Entry*> by_source;
};

Registry& registry() {
  static Registry& all = *[] {
    const auto unlock = [] { registry().mutex.unlock(); };
    pthread_atfork([] { registry().mutex.lock(); }, unlock, unlock);
    return new Registry;
  }();
  return all;
}

// It keeps its source alive, so no other array can come to have that address and that owner.
struct Entry : std::enable_shared_from_this<Entry> {
  Entry(PackedWeightKey given, std::shared_ptr<std::byte> bytes) : key(std::move(given)), packed(std::move(bytes)) {}
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() {
    const std::scoped_lock lock(registry().mutex);
    registry().by_source.erase(place);
  }

  const PackedWeightKey key;
  const std::shared_ptr<std::byte> packed;
  decltype(Registry::by_source)::iterator place;
};

}  // namespace

std::shared_ptr<std::byte> find_packed_weight(const PackedWeightKey& key) {
  // An array that is handed over anew has another owner, and may have changed. Without an owner, nothing tells.
  if (key.source.has_owner_of(Tensor())) return nullptr;
  const std::scoped_lock lock(registry().mutex);
  for (auto [it, end] = registry().by_source.equal_range(key.source.data() + key.offset); it != end; ++it) {
    Entry& entry = *it->second;
    if (!entry.key.source.has_owner_of(key.source) || entry.key.description != key.description) continue;
    if (std::shared_ptr<Entry> holder = entry.weak_from_this().lock()) return {std::move(holder), entry.packed.get()};
  }
  return nullptr;
}

std::shared_ptr<std::byte> share_packed_weight(PackedWeightKey key, std::shared_ptr<std::byte> packed) {
  const auto entry = std::make_shared<Entry>(std::move(key), std::move(packed));
  const std::scoped_lock lock(registry().mutex);
  entry->place = registry().by_source.emplace(entry->key.source.data() + entry->key.offset, entry.get());
  return {entry, entry->packed.get()};
}

}  // namespace canter::cpu
