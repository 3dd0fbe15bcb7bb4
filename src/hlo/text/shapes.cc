#include <algorithm>

#include "base/limits.h"
#include "hlo/text/syntax.h"

namespace canter::hlo::text {
namespace {

constexpr int kMaxTupleDepth = 100;  // Bounds the recursion.
constexpr int64_t kUnknown = WrittenShape::kUnknown;

void append_arrays(const WrittenShape& shape, std::vector<const WrittenShape*>& arrays) {
  if (!shape.is_tuple) arrays.push_back(&shape);
  for (const WrittenShape& member : shape.members) append_arrays(member, arrays);
}

ElementType read_element_type(Scanner& in) {
  const Scanner before = in;
  const std::string_view name = in.word();
  const auto types = all_element_types();
  const auto found = std::ranges::find(types, name, &ElementInfo::hlo_name);
  if (found != types.end()) return found->type;
  if (name.empty() || in.peek() != '[') before.expected("a shape, such as f32[2,3]");
  in.fail(error("unknown element type '{}'", name.substr(0, 40)).at(in.span_of(name)));
  return ElementType::kToken;
}

int64_t read_size(Scanner& in) {
  if (!is_digit(in.peek())) in.expected("a size");
  return in.integer();
}

// `{1,0}` or `{1,0:T(8,128)S(1)}`. The brace that opens a computation may stand in the same place.
void read_layout(Scanner& in, WrittenShape& shape) {
  const int rank = shape.array.rank();
  Scanner ahead = in;
  if (!ahead.accept("{") || !(is_digit(ahead.peek()) || ahead.peek() == ':' || (ahead.peek() == '}' && rank == 0))) {
    for (int d = rank; d-- > 0;) shape.layout.push_back(d);
    return;
  }
  const Span span = in.group();
  Scanner order = in.within(span);
  order.expect("{");
  while (is_digit(order.peek())) {
    shape.layout.push_back(order.integer());
    order.accept(",");
  }
  if (!order.accept(":")) order.expect("}");
  Dims sorted = shape.layout;
  std::ranges::sort(sorted);
  if (sorted != iota_dims(rank)) in.fail(error("a layout must name each of {} dimensions once", rank).at(span));
}

WrittenShape read_shape(Scanner& in, int depth) {
  WrittenShape shape;
  const uint32_t begin = in.position();
  if (in.peek() == '(') {
    if (depth == kMaxTupleDepth) in.fail(error("tuples nest more than {} deep", kMaxTupleDepth).at({begin, 1}));
    shape.is_tuple = true;
    shape.array_count = 0;
    in.list("(", ")", [&] {
      WrittenShape& member = shape.members.emplace_back(read_shape(in, depth + 1));
      member.first_array = shape.array_count;
      shape.array_count += member.array_count;
    });
    return shape;
  }
  Shape largest{shape.array.type = read_element_type(in)};
  in.list("[", "]", [&] {
    const int64_t bound = in.accept("<=") ? read_size(in) : kUnknown;
    const int64_t size = bound != kUnknown || in.accept("?") ? kUnknown : read_size(in);
    shape.array.dims.push_back(size);
    shape.bounds.push_back(bound);
    largest.dims.push_back(std::max<int64_t>({size, bound, 0}));
  });
  const Span span = in.span_from(begin);
  if (largest.type == ElementType::kToken && largest.rank() > 0) in.fail(error("a token has no sizes").at(span));
  if (!checked_bytes(largest)) in.fail(error("this shape is {}", kTooLarge).at(span));
  read_layout(in, shape);
  return shape;
}

}  // namespace

std::vector<const WrittenShape*> WrittenShape::arrays() const {
  std::vector<const WrittenShape*> all;
  append_arrays(*this, all);
  return all;
}

bool same_shape(const WrittenShape& a, const WrittenShape& b) {
  return a.is_tuple == b.is_tuple && a.array == b.array && a.bounds == b.bounds &&
         std::ranges::equal(a.members, b.members, same_shape);
}

std::string to_string(const WrittenShape& shape) {
  std::string text;
  if (shape.is_tuple) {
    for (const WrittenShape& member : shape.members) text.append(text.empty() ? "" : ", ").append(to_string(member));
    return "(" + text + ")";
  }
  for (int d = 0; d < shape.array.rank(); ++d) {
    const int64_t size = shape.array.dims[d], bound = shape.bounds[d];
    text += d == 0 ? "" : ",";
    text += size != kUnknown ? std::to_string(size) : bound != kUnknown ? fmt::format("<={}", bound) : "?";
  }
  return fmt::format("{}[{}]", info(shape.array.type).hlo_name, text);
}

WrittenShape read_shape(Scanner& in) { return read_shape(in, 0); }

}  // namespace canter::hlo::text
