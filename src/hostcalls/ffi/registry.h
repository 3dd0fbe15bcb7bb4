#pragma once

#include <pthread.h>

#include <map>
#include <mutex>
#include <optional>

namespace canter::ffi {

// The process's one table from Key to Value. It is thread-safe, is never destroyed, and is usable in a forked child.
template <typename Key, typename Value>
class Registry {
 public:
  static Registry& instance() {
    static Registry* const registry = [] {
      const auto unlock = [] { instance().mutex_.unlock(); };
      pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
      return new Registry;
    }();
    return *registry;
  }

  void set(const Key& key, Value value) {
    const std::lock_guard lock(mutex_);
    entries_[key] = std::move(value);
  }

  std::optional<Value> find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    return found == entries_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::mutex mutex_;
  std::map<Key, Value> entries_;
};

}  // namespace canter::ffi
