#include "stablehlo/fingerprint.h"

#include <functional>
#include <unordered_map>

#include "stablehlo/text/print.h"

namespace canter::stablehlo {
namespace {

class Hasher {
 public:
  void add(const Op& op) {
    mix(static_cast<uint64_t>(op.kind()));
    for (const Value operand : op.operands()) mix(operand.id());
    define(op.results());
    for (const AttrSlot& slot : op.slots()) add(slot.value);
    add(op.extra_attrs());
    for (size_t i = 0; i < op.region_count(); ++i) {
      define(op.region(i).arguments());
      for (const Op& inner : op.region(i)) add(inner);
    }
  }

  uint64_t hash() const { return hash_; }

 private:
  // The multiplier is 2^64 over the golden ratio.
  void mix(uint64_t word) { hash_ = ((hash_ ^ (hash_ >> 32)) + word) * 0x9E3779B97F4A7C15; }

  // Types and attributes are interned, so each is spelled once.
  template <typename Spell>
  void add(const void* storage, const Spell& spell) {
    const auto [known, is_new] = spelled_.try_emplace(storage);
    if (is_new) known->second = std::hash<std::string_view>()(spell());
    mix(known->second);
  }

  void add(Type type) {
    add(type.text().data(), [&] { return type.text(); });
  }

  void add(Attr attr) {
    if (!attr) return mix(0);
    if (!attr.is(AttrKind::kElements) || attr.is_elided()) return add(attr.storage(), [&] { return to_string(attr); });
    add(attr.type());
    const std::span<const std::byte> bytes = attr.stored().bytes();
    add(attr.storage(), [&] { return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()); });
  }

  void define(ValuesView values) {
    mix(values.size());
    for (const Value value : values) {
      mix(value.id());
      add(value.type());
    }
  }

  uint64_t hash_ = 0;
  std::unordered_map<const void*, uint64_t> spelled_;
};

}  // namespace

uint64_t fingerprint(const Module& module) {
  Hasher hasher;
  hasher.add(module.op());
  return hasher.hash();
}

}  // namespace canter::stablehlo
