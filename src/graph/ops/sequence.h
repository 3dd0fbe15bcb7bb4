#pragma once

#include <optional>

#include "graph/formula.h"

namespace canter::graph {

inline bool is_sequence(Expr x) { return x.value().type().is_tuple(); }

// One of ONNX's sequences of tensors. As long as its length is known it is only a list of its members, and costs
// nothing. Otherwise it is packed: one tensor has all the elements, and another the shape of each member.
//
// Between converters it travels as a tuple, which is taken apart again as the graph is converted.
struct Sequence {
  static Sequence list(Emitter& emitter, ElementType type, Exprs members);
  static Sequence packed(Expr elements, Expr shapes) { return {elements, shapes}; }
  // Refuses a tensor.
  static Sequence of(Expr tuple);
  Expr to_tuple() const;

  bool is_packed() const { return static_cast<bool>(shapes); }
  ElementType type() const { return elements.type(); }
  Size length() const { return is_packed() ? shapes.size(0) : std::ssize(members); }
  // That of the first member; nothing for an empty list.
  std::optional<int64_t> rank() const;
  // Refuses members of another rank.
  Sequence pack(int64_t rank) const;
  // The position must be in range.
  Expr at(Size position) const;
  Sequence insert(Size position, Expr member) const;
  Sequence erase(Size position) const;

  Expr elements;  // A vector. For a list it is a scalar that only has their type.
  Expr shapes;    // [length, rank]
  Exprs members;
};

}  // namespace canter::graph
