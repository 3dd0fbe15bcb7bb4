#include "hlo/spmd/reshard.h"

#include "hlo/match.h"
#include "hlo/spmd/collectives.h"

namespace canter::hlo {
namespace {

// What `longer` has after `prefix`; nothing unless it begins with that.
Split after(const Split& prefix, const Split& longer) {
  return longer.begins_with(prefix) ? longer.minor(longer.count() / prefix.count()) : Split();
}

}  // namespace

Value Resharder::start(const Split& split, int64_t size) {
  Dims starts(devices_);
  for (int64_t device = 0; device < devices_; ++device) starts[device] = split.part(device) * size;
  // An index of 64 bits halves the lanes of the kernel that uses it.
  return per_device(b_, split.count() * size <= INT32_MAX ? ElementType::kI32 : ElementType::kI64, starts);
}

Value Resharder::keep_once(Value x, const Split& split, Op combiner) {
  const Scalar identity = identity_of(combiner, x.type()).value_or(Scalar{x.type()});
  const bool may_repeat = combiner != Op::kAdd && combiner != Op::kMultiply && combiner != Op::kXor;
  if (!split || may_repeat || splat_value(x) == identity || splat_value(x) == Scalar{x.type()}) return x;
  const Value part = start(split, 1);
  return b_.select(b_.compare(Direction::kEq, part, b_.splat_like(part, 0)), x, b_.splat(identity, x.sizes()));
}

std::vector<Dims> Resharder::groups(const Split& along, const Sharding& sharding) const {
  Split held = context_;
  const auto hold = [&](const Split& split) {
    held = join(held, split.determines(along) ? split.without(along) : split);
  };
  std::ranges::for_each(sharding.dims, hold);
  hold(sharding.unreduced);
  return groups_along(along, held, devices_);
}

// Leaves only unreduced parts that `to` has too. A reduce-scatter sends half of what an all-reduce does.
void Resharder::reduce(Block& x, const Sharding& to) {
  Sharding& from = x.sharding;
  if (from.combiner == to.combiner && to.unreduced.determines(from.unreduced)) return;
  const Split kept = from.combiner == to.combiner && from.unreduced.determines(to.unreduced) ? to.unreduced : Split();
  Split surplus = from.unreduced.without(kept);
  for (int d = 0; d < x.value.rank(); ++d) {
    const Split gained = after(from.dims[d], to.dims[d]);
    for (int64_t count = gained.count(); count > 1; --count) {
      if (gained.count() % count != 0 || !surplus.determines(gained.major(count))) continue;
      const Split along = gained.major(count);
      x.value = reduce_scatter(b_, x.value, d, groups(along, from), from.combiner);
      surplus = surplus.without(along);
      from.dims[d] = join(from.dims[d], along);
      from.unreduced = join(kept, surplus);
      break;
    }
  }
  slice(x, to);
  if (surplus) x.value = all_reduce(b_, x.value, groups(surplus, from), from.combiner);
  from.unreduced = kept;
}

// A block that is padded with zeros is a term of the sum, and takes no traffic.
void Resharder::spread(Block& x, const Sharding& to) {
  for (int d = 0; d < x.value.rank(); ++d) {
    const Split lost = after(to.dims[d], x.sharding.dims[d]);
    if (!lost || !to.unreduced.determines(lost)) continue;
    Dims sizes = x.value.sizes();
    const Values starts = only_along(b_, x.value.rank(), d, start(lost, sizes[d]));
    sizes[d] *= lost.count();
    x.value = b_.dynamic_update_slice(b_.splat(Scalar{x.value.type()}, sizes), x.value, starts);
    x.sharding.dims[d] = to.dims[d];
    x.sharding.unreduced = join(x.sharding.unreduced, lost);
  }
}

// Drops what the device holds but will not need.
void Resharder::slice(Block& x, const Sharding& to) {
  for (int d = 0; d < x.value.rank(); ++d) {
    const Split gained = after(x.sharding.dims[d], to.dims[d]);
    const Split along = usable_prefix(gained, gained.count(), taken(x.sharding));
    if (!along) continue;
    Dims sizes = x.value.sizes();
    sizes[d] /= along.count();
    x.sharding.dims[d] = join(x.sharding.dims[d], along);
    if (const std::optional<Scalar> everywhere = splat_value(x.value)) {
      x.value = b_.splat(*everywhere, sizes);
      continue;
    }
    x.value = b_.dynamic_slice(x.value, only_along(b_, x.value.rank(), d, start(along, sizes[d])), sizes);
  }
}

// If the blocks are the same and only their owners differ.
bool Resharder::try_permute(Block& x, const Sharding& to) {
  if (!std::ranges::equal(x.sharding.dims, to.dims, {}, &Split::count, &Split::count)) return false;
  const Split has = taken(x.sharding), wants = taken({to.dims, x.sharding.unreduced});
  std::vector<Dims> pairs, owners(has.count());
  for (int64_t device = devices_; device-- > 0;) {
    if (has.part(device) != wants.part(device)) owners[has.part(device)].push_back(device);
  }
  for (int64_t device = 0; device < devices_; ++device) {
    Dims& spare = owners[wants.part(device)];
    const bool keeps = has.part(device) == wants.part(device);
    pairs.push_back({keeps ? device : spare.back(), device});
    if (!keeps) spare.pop_back();
  }
  x.value = permute(b_, x.value, std::move(pairs));
  x.sharding.dims = to.dims;
  return true;
}

// If one dimension ends in a split that another is to go on with.
bool Resharder::try_all_to_all(Block& x, const Sharding& to) {
  std::vector<Split>& dims = x.sharding.dims;
  for (int from = 0; from < x.value.rank(); ++from) {
    const int64_t lost = dims[from].count() / common_prefix(dims[from], to.dims[from]).count();
    for (int64_t count = lost; count > 1; --count) {
      if (lost % count != 0) continue;
      const Split along = dims[from].minor(count);
      for (int d = 0; d < x.value.rank(); ++d) {
        if (!after(dims[d], to.dims[d]).begins_with(along)) continue;
        x.value = all_to_all(b_, x.value, d, from, groups(along, x.sharding));
        dims[from] = dims[from].major(dims[from].count() / count);
        dims[d] = join(dims[d], along);
        return true;
      }
    }
  }
  return false;
}

Value Resharder::reshard(Block x, const Sharding& to, std::string_view reason) {
  if (x.sharding == to) return x.value;
  reduce(x, to);
  if (to.combiner == Op::kAdd) spread(x, to);
  for (slice(x, to); x.sharding.dims != to.dims; slice(x, to)) {
    if (try_permute(x, to) || try_all_to_all(x, to)) continue;
    // Gathering one dimension may free the axis that another is waiting for. Some dimension does begin wrongly, or
    // slicing would have finished the work.
    int d = 0;
    while (to.dims[d].begins_with(x.sharding.dims[d])) ++d;
    Split kept = common_prefix(x.sharding.dims[d], to.dims[d]);
    x.value = all_gather(b_, x.value, d, {groups(after(kept, x.sharding.dims[d]), x.sharding), std::string(reason)});
    x.sharding.dims[d] = std::move(kept);
  }
  return keep_once(x.value, to.unreduced.without(x.sharding.unreduced), to.combiner);
}

}  // namespace canter::hlo
