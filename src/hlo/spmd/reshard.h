#pragma once

#include "hlo/builder.h"

namespace canter::hlo {

// A device's block of an array.
struct Block {
  Value value;
  Sharding sharding;
};

// Moves the blocks of arrays between devices, with the collectives that send the fewest bytes.
class Resharder {
 public:
  // Devices in different parts of `context` have arrays of their own, and every sharding is independent of it.
  Resharder(Builder& b, int64_t devices, Split context) : b_(b), devices_(devices), context_(std::move(context)) {}

  // Any all-gather is given the `reason`.
  Value reshard(Block x, const Sharding& to, std::string_view reason = {});

  // The index at which this device's part begins, if parts have `size` elements.
  Value start(const Split& split, int64_t size);
  // `x` on the first part of `split`, and elsewhere the identity of `combiner`.
  Value keep_once(Value x, const Split& split, Op combiner);
  // The groups that differ only along one of the splits that a sharding uses.
  std::vector<Dims> groups(const Split& along, const Sharding& sharding) const;

 private:
  void reduce(Block& x, const Sharding& to);
  void spread(Block& x, const Sharding& to);
  void slice(Block& x, const Sharding& to);
  bool try_permute(Block& x, const Sharding& to);
  bool try_all_to_all(Block& x, const Sharding& to);
  Split taken(const Sharding& sharding) const { return join(context_, sharding.used()); }

  Builder& b_;
  int64_t devices_;
  Split context_;
};

}  // namespace canter::hlo
