#include "graph/ops/sequence.h"

#include <algorithm>

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kI64 = ElementType::kI64;

Expr flatten(Expr x) { return x.reshape({product(x.sizes())}); }

Expr shape_row(Expr x) { return x.emitter().vector(x.sizes()).unsqueeze(0); }

// Where the elements of a member begin.
Expr offset_of(Expr shapes, Size position) {
  const Expr counts = shapes.reduce(kMultiply, Dims{1});
  return select(counts.indices(0) < position, counts, 0.0).sum({0});
}

// These move rows by their indices, so that their code does not depend on the place.
Expr insert_rows(Expr x, Expr place, Expr rows) {
  const Expr all = concatenate({x, rows}, 0), i = x.emitter().iota({kI64, {all.size(0)}}, 0);
  return all.take(0, select(i < place, i, select(i < place + rows.size(0), i - place + x.size(0), i - rows.size(0))));
}

Expr erase_rows(Expr x, Expr place, Size count) {
  const Expr i = x.emitter().iota({kI64, {x.size(0) - count}}, 0);
  return x.take(0, select(i < place, i, i + count));
}

Sizes member_sizes(Expr shapes, Size position) {
  Emitter& emitter = shapes.emitter();
  const Sizes sizes = shapes.take(0, emitter.scalar(position)).items();
  for (const Size size : sizes) emitter.size_table().note_dimension(size);
  return sizes;
}

}  // namespace

Sequence Sequence::list(Emitter& emitter, ElementType type, Exprs members) {
  for (const Expr member : members) {
    if (member.type() != type) refuse("a sequence of {} cannot hold a {}", name(type), member.value().type().text());
  }
  return {.elements = emitter.full({}, Scalar{type}), .members = std::move(members)};
}

Sequence Sequence::of(Expr tuple) {
  if (!is_sequence(tuple)) refuse("expected a sequence, not a {}", tuple.value().type().text());
  Exprs parts;
  for (const stablehlo::Value part : tuple.value().producer()->operands()) parts.push_back(tuple.emitter().adopt(part));
  if (parts[0].rank() == 1) return packed(parts[0], parts[1]);
  return {.elements = parts[0], .members = {parts.begin() + 1, parts.end()}};
}

Expr Sequence::to_tuple() const {
  Exprs parts = is_packed() ? Exprs{shapes} : members;
  parts.insert(parts.begin(), elements);
  return {elements.emitter(), make_op(elements.builder(), kTuple, parts)[0].value()};
}

std::optional<int64_t> Sequence::rank() const {
  if (is_packed()) return shapes.dim(1);
  return members.empty() ? std::nullopt : std::optional(members[0].rank());
}

Sequence Sequence::pack(int64_t wanted) const {
  const auto check = [&](int64_t given) {
    if (given == wanted) return;
    refuse("a sequence whose length or positions are not constant must hold tensors of one rank, not of {} and {}",
           wanted, given);
  };
  if (is_packed()) {
    check(*rank());
    return *this;
  }
  Emitter& emitter = elements.emitter();
  Exprs parts{emitter.full(Sizes{Size(0)}, Scalar{type()})}, rows{emitter.full(Sizes{0, wanted}, Scalar{kI64})};
  for (const Expr member : members) {
    check(member.rank());
    parts.push_back(flatten(member));
    rows.push_back(shape_row(member));
  }
  return packed(concatenate(parts, 0), concatenate(rows, 0));
}

Expr Sequence::at(Size position) const {
  Emitter& emitter = elements.emitter();
  if (!is_packed()) {
    if (members.empty()) refuse("the sequence is empty");
    if (position.is_static()) return members[position.value()];
    const bool are_alike = std::ranges::all_of(members, [&](Expr x) { return x.sizes() == members[0].sizes(); });
    return are_alike ? stack(members, 0).take(0, emitter.scalar(position)) : pack(*rank()).at(position);
  }
  const Sizes sizes = member_sizes(shapes, position);
  return elements.take(0, emitter.iota({kI64, {product(sizes)}}, 0) + offset_of(shapes, position)).reshape(sizes);
}

Sequence Sequence::insert(Size position, Expr member) const {
  Emitter& emitter = elements.emitter();
  list(emitter, type(), {member});
  if (!is_packed() && position.is_static()) {
    Sequence longer = *this;
    longer.members.insert(longer.members.begin() + position.value(), member);
    return longer;
  }
  const Sequence all = pack(member.rank());
  if (position == length())
    return packed(concatenate({all.elements, flatten(member)}, 0), concatenate({all.shapes, shape_row(member)}, 0));
  return packed(insert_rows(all.elements, offset_of(all.shapes, position), flatten(member)),
                insert_rows(all.shapes, emitter.scalar(position), shape_row(member)));
}

Sequence Sequence::erase(Size position) const {
  if (!rank()) refuse("the sequence is empty");
  if (!is_packed() && position.is_static()) {
    Sequence shorter = *this;
    shorter.members.erase(shorter.members.begin() + position.value());
    return shorter;
  }
  const Sequence all = pack(*rank());
  return packed(erase_rows(all.elements, offset_of(all.shapes, position), product(member_sizes(all.shapes, position))),
                erase_rows(all.shapes, elements.emitter().scalar(position), 1));
}

}  // namespace canter::graph
