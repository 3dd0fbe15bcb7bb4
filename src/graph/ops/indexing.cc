// Ops that pick or replace some of a tensor's elements.
#include <algorithm>

#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kI64 = ElementType::kI64;
// Models write the ends of the range of i64 or i32 for "to the end". No size comes near this, and no sum of it wraps.
constexpr int64_t kFar = int64_t{1} << 62;

Size near(Size bound) { return bound.is_static() ? std::clamp(bound.value(), -kFar, kFar) : bound; }

// Python's x[start:end:step] along `d`. But going backward from before the first element, ONNX starts at that one.
Expr slice_along(const Call& c, Expr x, int64_t d, Size start, Size end, Size step) {
  if (step == 0) refuse("a step cannot be zero");
  const Size size = x.size(d), backward = is_less(step, 0);
  const auto place = [&](Size bound, Size least) {
    // get_dimension_size gives an i32.
    if (bound.is_static() && !size.is_static() && std::abs(bound.value()) >= INT32_MAX) {
      return bound.value() < 0 ? min(least, size - backward) : size - backward;
    }
    return min(max(choose(is_less(bound, 0), bound + size, bound), least), size - backward);
  };
  start = place(start, c.is_onnx() ? 0 : -backward);
  end = place(end, -backward);
  if (backward == 0 && step.is_static()) return x.slice(d, start, max(start, end), step);
  if (step.is_static()) return x.reverse(Dims{d}).slice(d, size - 1 - start, size - 1 - min(start, end), -step);
  const Size count = divide_up(max(choose(backward, start - end, end - start), 0), max(step, -step));
  return x.take(d, x.emitter().iota({kI64, {count}}, 0) * step + start);
}

Outputs slice(Call& c) {
  Expr x = c["x"];
  if (!c.has("starts") && !c.has("ends") && !c.has("steps")) refuse("give starts, ends or steps");
  const size_t count = c.sizes(c.has("starts") ? "starts" : c.has("ends") ? "ends" : "steps").size();
  if (count > x.rank()) refuse("{} ranges are too many for rank {}", count, x.rank());
  const Sizes axes = c.has("axis") ? c.axes("axis", x.rank()) : to_sizes(iota_dims(static_cast<int64_t>(count)));
  const Sizes steps = c.has("steps") ? c.sizes("steps") : Sizes(count, 1);
  const auto bounds = [&](const char* name, int64_t forward) {
    if (c.has(name)) return c.sizes(name);
    Sizes open;
    for (const Size step : steps) open.push_back(choose(is_less(step, 0), -forward, forward));
    return open;
  };
  const Sizes starts = bounds("starts", -kFar), ends = bounds("ends", kFar);
  if (axes.size() != count || steps.size() != count || ends.size() != count) {
    refuse("starts, ends, axes and steps must have one length, but have {}, {}, {} and {} entries", starts.size(),
           ends.size(), axes.size(), steps.size());
  }
  for (int64_t d = 0; d < x.rank(); ++d) {
    Size start = 0, end = kFar, step = 1;
    for (size_t i = 0; i < count; ++i) {
      const Size here = is_equal(axes[i], d);
      start = choose(here, near(starts[i]), start);
      end = choose(here, near(ends[i]), end);
      step = choose(here, near(steps[i]), step);
    }
    x = slice_along(c, x, d, start, end, step.is_static() ? std::clamp(step.value(), -kFar / 4, kFar / 4) : step);
  }
  return x;
}

Outputs narrow(Call& c) {
  const Expr x = c["x"];
  const int64_t d = x.axis(c.integer("axis", 0));
  const Size given = c.has("start") ? near(c.size("start")) : 0;
  const Size start = choose(is_less(given, 0), given + x.size(d), given), length = near(c.size("length"));
  if (is_less(start, 0) == 1 || is_less(length, 0) == 1 || is_less(x.size(d), start + length) == 1) {
    refuse("the start and length {} do not fit dimension {} of {}", to_string(Sizes{given, length}), d,
           to_string(x.sizes()));
  }
  if (!start.is_static()) c.require_within(c.emitter().scalar(start), 0, x.size(d) - length, "start");
  return x.slice(d, start, start + length);
}

Outputs gather(Call& c) {
  const int64_t d = c.integer("axis", 0);
  return c["x"].take(d, c.checked_indices(c["indices"], c["x"].size(d)));
}

// PyTorch names the dimension before the indices.
Outputs index_select(Call& c) {
  const bool swapped = c.has("axis") && c["axis"].rank() > 0;
  const int64_t d = swapped ? c.integer("indices") : c.integer("axis", 0);
  return c["x"].take(d, c.checked_indices(c[swapped ? "axis" : "indices"], c["x"].size(d)));
}

// PyTorch names the indices before the table.
Outputs embedding(Call& c) {
  Expr table = c["weight"], indices = c["indices"];
  if (!is_integer(indices.type())) std::swap(table, indices);
  return table.take(0, c.checked_indices(indices, table.size(0)));
}

// For each of `indices`, its own coordinates with that along `d` replaced by it.
Expr element_points(const Call& c, Expr x, Expr indices, int64_t d) {
  if (indices.rank() != x.rank()) refuse("the indices must have the rank of the operand");
  Exprs coordinates;
  for (int64_t i = 0; i < x.rank(); ++i) {
    if (i == x.axis(d)) {
      coordinates.push_back(c.checked_indices(indices, x.size(d)).to(kI64));
      continue;
    }
    c.require_size(indices.size(i), Direction::kLe, x.size(i),
                   fmt::format("dimension {} of the indices is {{0}}, but that of the operand only {{1}}", i));
    coordinates.push_back(indices.indices(i));
  }
  if (coordinates.empty()) refuse("a scalar has no elements to pick");
  return stack(coordinates, -1);
}

// `indices` name the dimensions after the first `batch`, which they share with `x`.
Expr slice_points(const Call& c, Expr x, Expr indices, int64_t batch) {
  const Size count = indices.size(-1);
  if (!count.is_static() || count == 0 || batch < 0 || batch >= indices.rank() || batch + count.value() > x.rank()) {
    refuse("indices of the shape {} cannot address {} after {} batch dimensions", to_string(indices.sizes()),
           to_string(x.sizes()), batch);
  }
  Exprs coordinates;
  for (int64_t d = 0; d < batch; ++d) {
    c.require_size(indices.size(d), Direction::kEq, x.size(d),
                   fmt::format("the batch dimension {} of the indices is {{0}}, but that of the operand {{1}}", d));
    coordinates.push_back(indices.at(-1, 0).indices(d));
  }
  for (int64_t i = 0; i < count.value(); ++i)
    coordinates.push_back(c.checked_indices(indices.at(-1, i), x.size(batch + i)).to(kI64));
  return stack(coordinates, -1);
}

// The mean counts the element that was there, and rounds an integer down.
Expr scatter_mean(Expr x, Expr points, Expr updates) {
  const ElementType wide = is_float(x.type()) ? widen(x).type() : kI64;
  const Expr sums = x.to(wide).update_points(points, updates.to(wide), kAdd);
  const Expr counts = sums.like(1).update_points(points, updates.to(wide).like(1), kAdd);
  return ((is_float(wide) ? sums : sums - floor_mod(sums, counts)) / counts).to(x.type());
}

Expr scatter(const Call& c, Expr points) {
  const std::string_view kind = c.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (kind == "mean") return scatter_mean(c["x"], points, c["updates"]);
  const OpKind op = kind == "add" ? kAdd : kind == "mul" ? kMultiply : kind == "max" ? kMaximum : kMinimum;
  return c["x"].update_points(points, c["updates"], kind == "none" ? std::nullopt : std::optional(op));
}

Outputs gather_elements(Call& c) {
  return c["x"].at_points(element_points(c, c["x"], c["indices"], c.integer("axis", 0)));
}

Outputs gather_slices(Call& c) {
  return c["x"].at_points(slice_points(c, c["x"], c["indices"], c.integer("batch_dims", 0)));
}

Outputs scatter_elements(Call& c) { return scatter(c, element_points(c, c["x"], c["indices"], c.integer("axis", 0))); }

Outputs scatter_slices(Call& c) { return scatter(c, slice_points(c, c["x"], c["indices"], 0)); }

// Writes new keys or values into a cache, at a place of its own for each row of the batch.
Outputs reverse_sequence(Call& c) {
  const Expr x = c["x"];
  const int64_t time = x.axis(c.integer("time_axis", 0));
  const Expr lengths = c["lengths"].along(c.integer("batch_axis", 1), x.rank()), t = x.indices(time);
  c.require_within(c["lengths"], 0, x.size(time), "length");
  Exprs coordinates;
  for (int64_t d = 0; d < x.rank(); ++d)
    coordinates.push_back(d == time ? select(t < lengths, lengths - 1 - t, t) : x.indices(d));
  return x.at_points(stack(coordinates, -1));
}

Outputs one_hot(Call& c) {
  const int64_t d = normalize_axis(c.integer("axis", -1), c["indices"].rank() + 1);
  const Size depth = c.size("depth");
  const Expr indices = c["indices"].to(kI64).unsqueeze(d);
  const Expr classes = c.emitter().iota({kI64, {depth}}, 0).along(d, indices.rank());
  const Expr hot = equal(select(indices < 0.0, indices + depth, indices), classes);
  return c.has("values") ? select(hot, c["values"].at(0, 1), c["values"].at(0, 0)) : hot.to(ElementType::kF32);
}

constexpr Builtin kOps[] = {
    {"slice onnx.Slice",
     "x starts|start|start_indices|begin? ends|end|stop|stops|limit|limits|limit_indices? axis? "
     "steps|step|stride|strides?",
     slice},
    {"narrow", "x axis? start? length", narrow},
    {"gather take onnx.Gather", "x indices|index axis?", gather},
    {"index_select", "x indices|index axis?", index_select},
    {"embedding", "weight|table indices|input|ids", embedding},
    {"take_along_axis gather_elements onnx.GatherElements", "x indices|index axis?", gather_elements},
    {"onnx.GatherND", "x indices batch_dims?", gather_slices},
    {"onnx.ScatterElements onnx.Scatter", "x indices updates axis? reduction?", scatter_elements},
    {"onnx.ScatterND", "x indices updates reduction?", scatter_slices},
    {"onnx.ReverseSequence", "x lengths batch_axis? time_axis?", reverse_sequence},
    {"one_hot onnx.OneHot", "indices depth|num_classes values? axis?", one_hot},
};

}  // namespace

std::span<const Builtin> indexing_ops() { return kOps; }

}  // namespace canter::graph
