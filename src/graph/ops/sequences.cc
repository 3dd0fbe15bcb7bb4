// ONNX's operators on sequences of tensors.
#include <algorithm>

#include "graph/ops/call.h"
#include "graph/ops/flow.h"
#include "graph/ops/sequence.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kI64 = ElementType::kI64;
// A split into more pieces than this is packed, so that the program stays small.
constexpr int64_t kMaxListed = 1024;

Sequence given(const Call& c) { return Sequence::of(c.tensor_or_sequence("sequence")); }

// A position that does not count from the end. `beyond` is 1 if the one after the last member is allowed.
Size position_in(const Call& c, const Sequence& sequence, int64_t beyond) {
  const Size length = sequence.length(), last = length - 1 + beyond;
  const Size position = c.has("position") ? c.size("position") : last;
  if (beyond == 0 || position != length) c.require_within(c.emitter().scalar(position), -length, last, "position");
  return c.has("position") ? choose(is_less(position, 0), position + length, position) : position;
}

Outputs empty(Call& c) {
  return Sequence::list(c.emitter(), c.element_type("dtype", ElementType::kF32), {}).to_tuple();
}

Outputs construct(Call& c) { return Sequence::list(c.emitter(), c.rest()[0].type(), c.rest()).to_tuple(); }
Outputs length(Call& c) { return c.emitter().scalar(given(c).length()); }
Outputs member(Call& c) { return given(c).at(position_in(c, given(c), 0)); }
Outputs insert(Call& c) { return given(c).insert(position_in(c, given(c), 1), c["x"]).to_tuple(); }
Outputs erase(Call& c) { return given(c).erase(position_in(c, given(c), 0)).to_tuple(); }

// For each element of members that are joined along `d`, its place among their packed elements. `lengths` are their
// sizes along `d`.
Expr packed_places(const Call& c, const Sizes& joined, int64_t d, Expr lengths) {
  const Size outer = product(part(joined, 0, d)), inner = product(part(joined, d + 1));
  const auto indices = [&](Size size, int64_t axis) { return c.emitter().iota({kI64, {size}}, 0).along(axis, 3); };
  const Expr ends = c.apply("cumsum", {lengths})[0], j = c.emitter().iota({kI64, {joined[d]}}, 0);
  const Expr owner = (ends <= j.unsqueeze(1)).to(kI64).sum({1});
  const Expr length = lengths.take(0, owner).along(1, 3), start = ends.take(0, owner).along(1, 3) - length;
  const Expr places = (start * outer + indices(outer, 0) * length + j.along(1, 3) - start) * inner + indices(inner, 2);
  return places.reshape(joined);
}

Sequence split_to_list(const Call& c, Expr x, int64_t d, const Sizes& sizes, bool squeezes) {
  Exprs pieces = sizes.empty()
                     ? Exprs()
                     : c.apply("split", {x}, {{"sizes", c.emitter().vector(sizes)}, {"axis", c.emitter().scalar(d)}});
  for (Expr& piece : pieces) piece = squeezes ? piece.squeeze(d) : piece;
  return Sequence::list(c.emitter(), x.type(), pieces);
}

Sequence split_to_packed(const Call& c, Expr x, int64_t d, Expr lengths, bool squeezes) {
  Exprs columns;
  for (int64_t i = 0; i < x.rank(); ++i) columns.push_back(i == d ? lengths : c.emitter().scalar(x.size(i)));
  const Expr shapes = stack(columns, 1);
  const Size count = product(x.sizes());
  if (squeezes) {
    const Expr others = concatenate({shapes.slice(1, 0, d), shapes.slice(1, d + 1, x.rank())}, 1);
    return Sequence::packed(x.move_axis(d, 0).reshape({count}), others);
  }
  const Expr flat = x.reshape({count});
  return Sequence::packed(flat.update_points(packed_places(c, x.sizes(), d, lengths).reshape({count, 1}), flat, {}),
                          shapes);
}

Outputs split(Call& c) {
  Emitter& emitter = c.emitter();
  const Expr x = c["x"], wanted = c.find("split");
  const int64_t d = x.axis(c.integer("axis", 0));
  const Size total = x.size(d);
  if (wanted && wanted.rank() > 0) {
    if (wanted.rank() != 1) refuse("the split must be a number or a list");
    if (wanted.contents() || (wanted.size(0).is_static() && wanted.dim(0) <= Expr::kMaxItems))
      return split_to_list(c, x, d, wanted.items(), false).to_tuple();
    const Expr lengths = wanted.to(kI64);
    c.require_within(lengths, 0, total, "length");
    c.require_within(lengths.sum({0}), total, total, "sum of the lengths");
    return split_to_packed(c, x, d, lengths, false).to_tuple();
  }
  const bool squeezes = !wanted && !c.flag("keepdims", true);
  const Size size = wanted ? c.size("split") : 1;
  c.require_size(size, Direction::kGe, 1, "the pieces cannot have the size {0}");
  const Size count = size.is_static() && size.value() > INT32_MAX ? min(total, 1) : divide_up(total, size);
  if (count.is_static() && count.value() <= kMaxListed) {
    Sizes sizes(count.value(), size);
    if (!sizes.empty()) sizes.back() = total - size * (count - 1);
    return split_to_list(c, x, d, sizes, squeezes).to_tuple();
  }
  return split_to_packed(c, x, d, minimum(total - emitter.iota({kI64, {count}}, 0) * size, size), squeezes).to_tuple();
}

Outputs concat(Call& c) {
  const Sequence sequence = given(c);
  const bool stacks = c.flag("new_axis");
  if (!sequence.rank()) refuse("the sequence is empty");
  if (!sequence.is_packed()) return c.apply(stacks ? "stack" : "concat", sequence.members, {}, "axis");
  const int64_t d = normalize_axis(c.integer("axis"), *sequence.rank() + stacks);
  c.require_size(sequence.length(), Direction::kGe, 1, "the sequence is empty");
  const Expr shapes = sequence.shapes, first = shapes.take(0, c.emitter().scalar(0));
  Sizes sizes = first.items();
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    c.emitter().size_table().note_dimension(sizes[i]);
    if (stacks || i != d) c.require_within(shapes.at(1, i), sizes[i], sizes[i], "size of a member");
  }
  if (stacks) return sequence.elements.reshape(join(Sizes{sequence.length()}, sizes)).move_axis(0, d);
  sizes[d] = size_from_data(shapes.at(1, d).sum({0}));
  if (d == 0) return sequence.elements.reshape(sizes);
  return sequence.elements.take(0, packed_places(c, sizes, d, shapes.at(1, d)));
}

// The graph takes a member of each sequence, and each tensor as it is.
Outputs map(Call& c) {
  Emitter& emitter = c.emitter();
  const Exprs& inputs = c.rest_or_sequences();
  const int64_t mapped = c.count("carried");
  const Size count = Sequence::of(inputs[0]).length();
  const auto apply_at = [&](Size position) {
    Exprs arguments = inputs;
    for (int64_t i = 0; i < std::min(mapped, std::ssize(inputs)); ++i) {
      if (!is_sequence(inputs[i])) continue;
      const Sequence sequence = Sequence::of(inputs[i]);
      c.require_size(sequence.length(), Direction::kEq, count, "the sequences have the lengths {0} and {1}");
      arguments[i] = sequence.at(position);
    }
    return c.inline_graph("body", arguments);
  };
  const auto append = [&](Exprs lists, const Exprs& members) {
    for (size_t i = 0; i < members.size(); ++i) {
      if (is_sequence(members[i])) refuse("a sequence cannot hold sequences");
      if (i == lists.size()) lists.push_back(Sequence::list(emitter, members[i].type(), {}).to_tuple());
      const Sequence list = Sequence::of(lists[i]);
      lists[i] = list.insert(list.length(), members[i]).to_tuple();
    }
    return lists;
  };
  Exprs results;
  if (count.is_static() && count != 0 && count.value() <= kMaxListed) {
    for (int64_t i = 0; i < count.value(); ++i) results = append(results, apply_at(i));
    return results;
  }
  // The types of the results are known only once the graph has been converted.
  Exprs trial;
  emitter.make_region(std::vector<Form>{{kI64}}, [&](const Exprs& x) {
    trial = append({}, apply_at(x[0].items()[0]));
    return Exprs();
  });
  for (const Expr list : trial) results.push_back(Sequence::list(emitter, Sequence::of(list).type(), {}).to_tuple());
  results.push_back(emitter.scalar(0));
  results = changing_loop(
      results, [&](const Exprs& now) { return now.back() < count; },
      [&](const Exprs& now) {
        Exprs next = append(now, apply_at(now.back().items()[0]));
        next.back() = now.back() + 1;
        return next;
      });
  results.pop_back();
  return results;
}

constexpr Builtin kOps[] = {
    {"onnx.SequenceEmpty", "dtype?", empty},
    {"onnx.SequenceConstruct", "inputs*", construct},
    {"onnx.SequenceLength", "sequence", length},
    {"onnx.SequenceAt", "sequence position", member},
    {"onnx.SequenceInsert", "sequence x position?", insert},
    {"onnx.SequenceErase", "sequence position?", erase},
    {"onnx.SplitToSequence", "x split? axis? keepdims?", split},
    {"onnx.ConcatFromSequence", "sequence axis new_axis?", concat},
    {"onnx.SequenceMap", "inputs* body carried", map},
};

}  // namespace

std::span<const Builtin> sequence_ops() { return kOps; }

}  // namespace canter::graph
