#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/shape.h"
#include "hlo/op.h"

// How arrays are spread over the devices of a program, which are numbered from zero. Nothing here names a mesh or an
// axis: an axis, a part of one and a list of several are all just ways to deal the devices into numbered parts.
namespace canter::hlo {

// A division of the devices into parts of equal size. Copies are cheap, and the rest is linear in the devices.
class Split {
 public:
  // All the devices in one part.
  Split() = default;
  // `parts` has the part of each device.
  Split(int64_t count, std::vector<int32_t> parts);
  // Device d is in part d / stride % count.
  static Split regular(int64_t devices, int64_t count, int64_t stride = 1);

  int64_t count() const { return count_; }
  int64_t part(int64_t device) const { return parts_ ? (*parts_)[device] : 0; }
  // Zero if it divides nothing.
  int64_t devices() const { return parts_ ? std::ssize(*parts_) : 0; }
  // Whether it divides anything.
  explicit operator bool() const { return count_ > 1; }

  // The high and the low digit of the part's number. `count` divides count().
  Split major(int64_t count) const;
  Split minor(int64_t count) const;
  // Whether `other` is its high digit.
  bool begins_with(const Split& other) const;
  // Whether the devices of each of its parts are all in one part of `other`.
  bool determines(const Split& other) const;
  // Numbers its parts within each part of `other`, which it determines.
  Split without(const Split& other) const;

  // Whether every pair of parts has equally many devices, so that the two can be joined.
  friend bool independent(const Split& a, const Split& b);
  friend Split join(const Split& major, const Split& minor);
  friend bool operator==(const Split& a, const Split& b) { return a.count_ == b.count_ && a.begins_with(b); }

 private:
  template <typename Part>
  static Split tabulate(int64_t devices, int64_t count, const Part& part);

  int64_t count_ = 1;
  std::shared_ptr<const std::vector<int32_t>> parts_;
};

// The longest split that both begin with.
Split common_prefix(const Split& a, const Split& b);
// The longest split that `split` begins with, whose count divides `size`, and that is independent of `taken`.
Split usable_prefix(const Split& split, int64_t size, const Split& taken);
// Groups that have a device from each part of `along`, in order, and lie within one part of `held`.
std::vector<Dims> groups_along(const Split& along, const Split& held, int64_t devices);

// Each device holds one block of the array. The splits are independent, and their counts divide the sizes.
struct Sharding {
  std::vector<Split> dims;
  // The array is what the parts of this split hold, combined.
  Split unreduced;
  Op combiner = Op::kAdd;

  static Sharding replicated(int rank) { return {std::vector<Split>(rank)}; }
  // All its splits, joined. Devices in the same part of that hold the same elements.
  Split used() const;
  Shape block(Shape whole) const;
  // The index of the first element of a device's block.
  Dims corner(const Shape& whole, int64_t device) const;
  friend bool operator==(const Sharding& a, const Sharding& b) {
    return a.dims == b.dims && a.unreduced == b.unreduced && (!a.unreduced || a.combiner == b.combiner);
  }
};

// XLA's form of a sharding: an array of devices, with a dimension for each of the sharded array's, then one for the
// copies of a block if there are several, and then one for its unreduced parts.
struct Tiling {
  Dims sizes, devices;
  bool has_copies = false, is_unreduced = false;
};
Tiling tiling_of(const Sharding& sharding, int64_t devices);
// As XLA writes it, such as {devices=[2,1,2]0,2,1,3 last_tile_dim_replicate}.
std::string to_string(const Sharding& sharding, int64_t devices);

// What a program says of an array's sharding.
struct Annotation {
  Sharding sharding;
  Dims open;               // The dimensions that may be split further.
  Split replicated;        // Along which they may not.
  bool is_absent = false;  // Then the array may be unreduced too.

  static Annotation unknown(int rank) { return {Sharding::replicated(rank), iota_dims(rank), {}, true}; }
  friend bool operator==(const Annotation&, const Annotation&) = default;
};

// A region that each part of `axes` runs on its own blocks of the operands.
struct ManualRegion {
  Split axes;
  std::vector<Sharding> operands, results;  // Along those axes alone.

  // The axes that are manual inside. Only a region without arrays, which takes all there are, may repeat one.
  Split within(const Split& context) const;
  friend bool operator==(const ManualRegion&, const ManualRegion&) = default;
};

}  // namespace canter::hlo
