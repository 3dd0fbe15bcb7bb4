#include "hlo/sharding.h"

#include <fmt/format.h>

#include <numeric>
#include <utility>

namespace canter::hlo {

Split::Split(int64_t count, std::vector<int32_t> parts) : count_(count) {
  if (count > 1) parts_ = std::make_shared<const std::vector<int32_t>>(std::move(parts));
}

template <typename Part>
Split Split::tabulate(int64_t devices, int64_t count, const Part& part) {
  if (count == 1) return {};
  std::vector<int32_t> parts(devices);
  for (int64_t device = 0; device < devices; ++device) parts[device] = static_cast<int32_t>(part(device));
  return {count, std::move(parts)};
}

Split Split::regular(int64_t devices, int64_t count, int64_t stride) {
  return tabulate(devices, count, [&](int64_t device) { return device / stride % count; });
}

Split Split::major(int64_t count) const {
  if (count == count_) return *this;
  return tabulate(devices(), count, [&](int64_t device) { return part(device) / (count_ / count); });
}

Split Split::minor(int64_t count) const {
  if (count == count_) return *this;
  return tabulate(devices(), count, [&](int64_t device) { return part(device) % count; });
}

bool Split::begins_with(const Split& other) const {
  if (!other || parts_ == other.parts_) return true;
  if (count_ % other.count_ != 0) return false;
  for (int64_t device = 0; device < devices(); ++device) {
    if (part(device) / (count_ / other.count_) != other.part(device)) return false;
  }
  return true;
}

bool Split::determines(const Split& other) const {
  std::vector<int64_t> image(count_, -1);
  for (int64_t device = 0; device < other.devices(); ++device) {
    const int64_t before = std::exchange(image[part(device)], other.part(device));
    if (before >= 0 && before != other.part(device)) return false;
  }
  return true;
}

Split Split::without(const Split& other) const {
  if (!other) return *this;
  std::vector<int64_t> image(count_), seen(other.count_);
  for (int64_t device = 0; device < devices(); ++device) image[part(device)] = other.part(device);
  for (int64_t& place : image) place = seen[place]++;
  return tabulate(devices(), count_ / other.count_, [&](int64_t device) { return image[part(device)]; });
}

bool independent(const Split& a, const Split& b) {
  if (!a || !b) return true;
  const int64_t pairs = a.count_ * b.count_;
  if (a.devices() % pairs != 0) return false;
  std::vector<int64_t> room(pairs, a.devices() / pairs);
  for (int64_t device = 0; device < a.devices(); ++device) {
    if (--room[a.part(device) * b.count_ + b.part(device)] < 0) return false;
  }
  return true;
}

Split join(const Split& major, const Split& minor) {
  if (!major || !minor) return major ? major : minor;
  return Split::tabulate(major.devices(), major.count_ * minor.count_,
                         [&](int64_t device) { return major.part(device) * minor.count_ + minor.part(device); });
}

namespace {

// The longest prefix with a count that divides `size` for which `holds` does.
template <typename Test>
Split longest_prefix(const Split& split, int64_t size, const Test& holds) {
  const int64_t most = std::gcd(split.count(), size);
  for (int64_t count = most; count > 1; --count) {
    if (most % count != 0) continue;
    if (Split prefix = split.major(count); holds(prefix)) return prefix;
  }
  return {};
}

}  // namespace

Split common_prefix(const Split& a, const Split& b) {
  return longest_prefix(a, b.count(), [&](const Split& prefix) { return b.begins_with(prefix); });
}

Split usable_prefix(const Split& split, int64_t size, const Split& taken) {
  return longest_prefix(split, size, [&](const Split& prefix) { return independent(prefix, taken); });
}

std::vector<Dims> groups_along(const Split& along, const Split& held, int64_t devices) {
  const Split key = join(held, Split::regular(devices, devices).without(join(held, along)));
  std::vector<Dims> groups(key.count(), Dims(along.count()));
  for (int64_t device = 0; device < devices; ++device) groups[key.part(device)][along.part(device)] = device;
  return groups;
}

Split Sharding::used() const {
  Split all;
  for (const Split& dim : dims) all = join(all, dim);
  return join(all, unreduced);
}

Shape Sharding::block(Shape whole) const {
  for (size_t d = 0; d < dims.size(); ++d) whole.dims[d] /= dims[d].count();
  return whole;
}

Dims Sharding::corner(const Shape& whole, int64_t device) const {
  Dims index = block(whole).dims;
  for (size_t d = 0; d < dims.size(); ++d) index[d] *= dims[d].part(device);
  return index;
}

Split ManualRegion::within(const Split& context) const {
  if (independent(context, axes)) return join(context, axes);
  return Split::regular(axes.devices(), axes.devices());
}

Tiling tiling_of(const Sharding& sharding, int64_t devices) {
  const Split used = sharding.used();
  Tiling tiling{{}, Dims(devices), devices > used.count(), static_cast<bool>(sharding.unreduced)};
  for (const Split& dim : sharding.dims) tiling.sizes.push_back(dim.count());
  if (tiling.has_copies) tiling.sizes.push_back(devices / used.count());
  if (tiling.is_unreduced) tiling.sizes.push_back(sharding.unreduced.count());

  const Split blocks = Sharding{sharding.dims}.used();
  const Split place = join(join(blocks, Split::regular(devices, devices).without(used)), sharding.unreduced);
  for (int64_t device = 0; device < devices; ++device) tiling.devices[place.part(device)] = device;
  return tiling;
}

std::string to_string(const Sharding& sharding, int64_t devices) {
  if (!sharding.used()) return "{replicated}";
  const auto [tiles, order, has_copies, is_unreduced] = tiling_of(sharding, devices);
  const char* last = !is_unreduced ? (has_copies ? " last_tile_dim_replicate" : "")
                     : has_copies  ? " last_tile_dims={replicated, unreduced}"
                                   : " last_tile_dims={unreduced}";
  return fmt::format("{{devices=[{}]{}{}}}", fmt::join(tiles, ","), fmt::join(order, ","), last);
}

}  // namespace canter::hlo
