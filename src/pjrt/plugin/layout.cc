#include "pjrt/plugin/layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/strided.h"
#include "pjrt/plugin/buffer.h"
#include "pjrt/plugin/serve.h"

namespace canter::pjrt {
namespace {

Dims row_major(size_t rank) {
  Dims order = iota_dims(static_cast<int64_t>(rank));
  std::ranges::reverse(order);
  return order;
}

Status not_an_order(const Shape& shape) {
  return error("a layout of {} must be an order of its dimensions, without tiles", to_string(shape));
}

Result<Dims> checked(const Shape& shape, DimsView order) {
  const Dims usual = row_major(shape.dims.size());
  if (!std::ranges::is_permutation(order, usual)) return not_an_order(shape);
  return std::ranges::equal(order, usual) ? Dims() : Dims(order);
}

}  // namespace

Result<Dims> read_layout(const Shape& shape, const Buffer_MemoryLayout* layout) {
  if (!layout) return Dims();
  if (layout->type != Buffer_MemoryLayout_Type::kTiled || layout->tiled.num_tiles != 0) return not_an_order(shape);
  return checked(shape, {layout->tiled.minor_to_major, layout->tiled.minor_to_major_size});
}

// The other modes are "default" and "auto". Tiles come after a colon, and the host learns that it did not get them.
Result<Dims> parse_layout(const Shape& shape, std::string_view mode) {
  if (!mode.starts_with('{')) return Dims();
  Dims order;
  for (const char* next = mode.begin(); next != mode.end() && (*next == '{' || *next == ',');) {
    int64_t d = 0;
    const auto [end, failure] = std::from_chars(next + 1, mode.end(), d);
    if (failure == std::errc()) order.push_back(d);
    next = end;
  }
  return checked(shape, order);
}

Dims strides_of(const Shape& shape, DimsView layout) {
  if (layout.empty()) return dense_strides(shape);
  Dims strides(shape.rank());
  int64_t stride = byte_width(shape.type);
  for (const int64_t d : layout) strides[d] = std::exchange(stride, stride * shape.dims[d]);
  return strides;
}

Layouts_MemoryLayout::Layouts_MemoryLayout(size_t rank, DimsView layout)
    : text(fmt::format("{{{}}}", fmt::join(layout.empty() ? row_major(rank) : Dims(layout), ","))) {}

void serve_layouts(Layouts_Extension& extension) {
  const auto by_default = [](auto& a) { a.layout = new Layouts_MemoryLayout(a.num_dims, {}); };
  serve(extension.Layouts_Client_GetDefaultLayout, by_default);
  serve(extension.Layouts_Topology_GetDefaultLayout, by_default);
  serve(extension.Layouts_Buffer_MemoryLayout,
        [](auto& a) { a.layout = new Layouts_MemoryLayout(a.buffer->shape().dims.size(), a.buffer->layout()); });
  serve(extension.Layouts_MemoryLayout_Destroy, [](auto& a) { delete a.layout; });
  serve(extension.Layouts_MemoryLayout_Serialize, [](auto& a) {
    give(a.layout->text, a.serialized_bytes, a.serialized_bytes_size, a.serialized_layout, a.serialized_layout_deleter);
  });
}

}  // namespace canter::pjrt
