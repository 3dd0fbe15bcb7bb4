// Ops that rearrange whole tensors.
#include <algorithm>

#include "graph/ops/call.h"

namespace canter::graph {
namespace {

// More pieces than this are a mistake in a size.
constexpr int64_t kMaxPieces = 1 << 16;

Outputs shape(Call& c) {
  const Expr x = c["x"];
  const auto place = [&](int64_t at) { return at < 0 ? std::max(at, -x.rank()) + x.rank() : at; };
  return c.emitter().vector(part(x.sizes(), place(c.integer("start", 0)), place(c.integer("end", x.rank()))));
}

Outputs element_count(Call& c) { return c.emitter().scalar(product(c["x"].sizes())); }

Outputs reshape(Call& c) {
  const Expr x = c["x"];
  Sizes dims = c.sizes("shape");
  // In ONNX a 0 copies the operand's size. The size of another tensor is taken as it is, which keeps it known.
  for (int64_t d = 0; d < std::min(std::ssize(dims), x.rank()) && !c.flag("allowzero", !c.is_onnx()); ++d) {
    if (dims[d].is_static() || !dims[d].never_negative()) dims[d] = choose(is_equal(dims[d], 0), x.size(d), dims[d]);
  }
  return x.reshape(fill_in_size(dims, product(x.sizes())));
}

Outputs flatten(Call& c) {
  const Expr x = c["x"].rank() == 0 ? c["x"].unsqueeze(0) : c["x"];
  const int64_t first = x.axis(c.integer("start_dim", 0)), last = x.axis(c.integer("end_dim", -1));
  if (first > last) refuse("start_dim {} lies after end_dim {}", first, last);
  const Sizes& dims = x.sizes();
  return x.reshape(join(part(dims, 0, first), Sizes{product(part(dims, first, last + 1))}, part(dims, last + 1)));
}

Outputs flatten_to_matrix(Call& c) {
  const Expr x = c["x"];
  const int64_t axis = c.integer("axis", 1), cut = axis == x.rank() ? axis : x.axis(axis);
  return x.reshape({product(part(x.sizes(), 0, cut)), product(part(x.sizes(), cut))});
}

Outputs squeeze(Call& c) {
  const Expr x = c["x"];
  Sizes axes = c.has("axis") ? c.axes("axis", x.rank()) : Sizes();
  const bool all = !c.has("axis") || (c.is_onnx() && axes.empty());
  for (int64_t d = 0; d < x.rank(); ++d) {
    // The rank cannot differ between calls.
    if (all && !x.size(d).is_static()) {
      c.require_size(x.size(d), Direction::kNe, 1,
                     fmt::format("it names no axes, and so would drop dimension {} of {}, which is {{0}} in this call; "
                                 "fix that size when the model is imported, or name the axes",
                                 d, to_string(x.sizes())));
    }
    if (all && x.size(d) == 1) axes.push_back(d);
    if (axes.contains(d) && is_equal(x.size(d), 1) == 0) refuse("dimension {} of {} is not 1", d, to_string(x.sizes()));
  }
  return x.reshape(without_axes(x.sizes(), axes));
}

Outputs unsqueeze(Call& c) {
  const Expr x = c["x"];
  const int64_t rank = x.rank() + std::ssize(c.sizes("axis"));
  const Sizes axes = c.axes("axis", rank);
  Sizes dims(rank, 1);
  Size source = 0;
  for (int64_t d = 0; d < rank; ++d) {
    const Size is_new = is_among(d, axes);
    for (int64_t i = 0; i < x.rank(); ++i) dims[d] = choose((1 - is_new) * is_equal(source, i), x.size(i), dims[d]);
    source = source + 1 - is_new;
  }
  return x.reshape(dims);
}

Outputs transpose(Call& c) {
  const Expr x = c["x"];
  Dims order = iota_dims(x.rank());
  if (c.has("dim0") || c.has("dim1")) {
    // PyTorch's two dimensions, given in order, land on the first two parameters.
    const bool by_position = c.has("permutation");
    const int64_t a = c.integer(by_position ? "permutation" : "dim0"), b = c.integer(by_position ? "dim0" : "dim1");
    std::swap(order[x.axis(a)], order[x.axis(b)]);
  } else if (c.has("permutation")) {
    order = c.integers("permutation");
  } else {
    std::ranges::reverse(order);
  }
  return x.transpose(order);
}

Outputs concat(Call& c) { return concatenate(c.rest(), c.integer("axis", c.is_onnx() ? 1 : 0)); }

Outputs stack_all(Call& c) {
  Exprs parts;
  for (const Expr part : c.rest()) parts.push_back(part.unsqueeze(c.integer("axis", 0)));
  return concatenate(parts, c.integer("axis", 0));
}

// Pieces of `size`, and a last that takes what is left.
Sizes pieces_of(Size total, Size size, Size count) {
  if (!count.is_static()) refuse("a symbolic size does not say how many pieces there are; give their number");
  if (count.value() > kMaxPieces) refuse("{} pieces are above the limit of {}", count.value(), kMaxPieces);
  Sizes sizes(std::max<int64_t>(count.value(), 1), size);
  sizes.back() = total - size * (std::ssize(sizes) - 1);
  return sizes;
}

Sizes split_sizes(const Call& c, Size total) {
  if (c.has("indices")) {
    Sizes sizes;
    Size start = 0;
    for (const Size end : join(c.sizes("indices"), Sizes{total})) sizes.push_back(end - std::exchange(start, end));
    return sizes;
  }
  if (c.has("sizes") && c["sizes"].rank() > 0 && c["sizes"].size(0) != 0) return c.sizes("sizes");
  if (c.has("sizes") && c["sizes"].rank() == 0) {
    const Size size = c.count("sizes");
    return pieces_of(total, size, c.output_count() > 0 ? c.output_count() : divide_up(total, size));
  }
  if (!c.has("sections") && c.output_count() == 0) refuse("give the size of a piece, their sizes or their number");
  const Size count = c.count("sections", c.output_count()), size = divide_up(total, count);
  // PyTorch's chunk gives fewer pieces rather than empty ones.
  const bool may_shrink = !c.is_onnx() && total.is_static() && total != 0;
  return pieces_of(total, size, may_shrink ? divide_up(total, size) : count);
}

Outputs split(Call& c) {
  const Expr x = c["x"];
  const int64_t d = x.axis(c.integer("axis", 0));
  const Sizes sizes = split_sizes(c, x.size(d));
  Size start = 0;
  for (const Size size : sizes) start = start + size;
  if (is_equal(start, x.size(d)) == 0 || std::ranges::any_of(sizes, [](Size size) { return is_less(size, 0) == 1; })) {
    refuse("dimension {} of {} cannot be split into {}", d, to_string(x.sizes()), to_string(sizes));
  }
  c.require_size(start, Direction::kEq, x.size(d), "the pieces add up to {0}, but the size is {1}");
  Exprs pieces;
  start = 0;
  for (const Size size : sizes) {
    pieces.push_back(x.slice(d, start, start + size));
    start = start + size;
  }
  return pieces;
}

Outputs expand(Call& c) {
  const Expr x = c["x"];
  Sizes dims = c.sizes("shape");
  if (c.is_onnx()) return x.broadcast(broadcast(x.sizes(), dims));
  for (int64_t back = 1; back <= std::min(x.rank(), std::ssize(dims)); ++back) {
    if (dims[dims.size() - back] == -1) dims[dims.size() - back] = x.size(-back);
  }
  return x.broadcast(dims);
}

Outputs tile(Call& c) {
  const Sizes given = c.sizes("repeats");
  const size_t rank = std::max<size_t>(given.size(), c["x"].rank());
  const Sizes repeats = join(Sizes(rank - given.size(), 1), given);
  const Sizes dims = join(Sizes(rank - c["x"].rank(), 1), c["x"].sizes());
  Sizes spaced, spread, tiled;
  for (size_t d = 0; d < rank; ++d) {
    spaced.append(Sizes{1, dims[d]});
    spread.append(Sizes{repeats[d], dims[d]});
    tiled.push_back(repeats[d] * dims[d]);
  }
  return c["x"].reshape(spaced).broadcast(spread).reshape(tiled);
}

Outputs flip(Call& c) { return c["x"].reverse(c.has("axis") ? c.integers("axis") : iota_dims(c["x"].rank())); }

Outputs pad(Call& c) {
  Expr x = c["x"];
  const Sizes pads = c.sizes("pads"), axes = c.has("axis") ? c.axes("axis", x.rank()) : to_sizes(iota_dims(x.rank()));
  if (pads.size() != 2 * axes.size()) refuse("{} axes need twice as many pads, not {}", axes.size(), pads.size());
  Sizes low(x.rank(), 0), high(x.rank(), 0);
  for (int64_t d = 0; d < x.rank(); ++d) {
    for (size_t i = 0; i < axes.size(); ++i) {
      low[d] = choose(is_equal(axes[i], d), pads[i], low[d]);
      high[d] = choose(is_equal(axes[i], d), pads[axes.size() + i], high[d]);
    }
  }
  const std::string_view mode = c.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode == "constant") return x.pad(c.has("value") ? c["value"] : c.emitter().number(x.type(), 0), low, high);
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (low[d] == 0 && high[d] == 0) continue;
    // A negative amount cuts before the rest is filled.
    x = x.slice(d, max(-low[d], 0), x.size(d) + min(high[d], 0));
    const Size size = x.size(d), before = max(low[d], 0);
    const Expr i = c.emitter().iota({ElementType::kI64, {before + size + max(high[d], 0)}}, 0) - before;
    x = x.take(d, mode == "reflect" ? reflect(i, size - 1) : mode == "wrap" ? floor_mod(i, size) : i);
  }
  return x;
}

Expr image(const Call& c) {
  if (c["x"].rank() != 4) refuse("the operand must have the shape [batch, channels, height, width]");
  return c["x"];
}

Outputs depth_to_space(Call& c) {
  const Expr x = image(c);
  const Size block = c.count("blocksize"), channels = x.size(1) / (block * block);
  const Expr blocks =
      c.choice("mode", {"DCR", "CRD"}) == "DCR"
          ? x.reshape({x.size(0), block, block, channels, x.size(2), x.size(3)}).transpose({0, 3, 4, 1, 5, 2})
          : x.reshape({x.size(0), channels, block, block, x.size(2), x.size(3)}).transpose({0, 1, 4, 2, 5, 3});
  return blocks.reshape({x.size(0), channels, x.size(2) * block, x.size(3) * block});
}

Outputs space_to_depth(Call& c) {
  const Expr x = image(c);
  const Size block = c.count("blocksize"), height = x.size(2) / block, width = x.size(3) / block;
  const Dims order = c.choice("mode", {"DCR", "CRD"}) == "DCR" ? Dims{0, 3, 5, 1, 2, 4} : Dims{0, 1, 3, 5, 2, 4};
  return x.reshape({x.size(0), x.size(1), height, block, width, block})
      .transpose(order)
      .reshape({x.size(0), x.size(1) * block * block, height, width});
}

Expr triangle(const Call& c, bool upper) {
  const Expr x = c["x"];
  const Expr diagonal = x.indices(-1) - x.indices(-2);
  const Term k = c.has("k") ? Term(c["k"].reshape({})) : Term(0.0);
  return select(upper ? diagonal >= k : diagonal <= k, x, 0.0);
}

Outputs upper_triangle(Call& c) { return triangle(c, c.flag("upper", true)); }
Outputs lower_triangle(Call& c) { return triangle(c, false); }

constexpr Builtin kOps[] = {
    {"shape onnx.Shape", "x start? end?", shape},
    {"onnx.Size", "x", element_count},
    {"reshape view onnx.Reshape", "x shape|new_shape|size * allowzero?", reshape},
    {"flatten", "x start_dim|start_axis|start? end_dim|end_axis|end?", flatten},
    {"onnx.Flatten", "x axis?", flatten_to_matrix},
    {"squeeze onnx.Squeeze", "x axis?", squeeze},
    {"unsqueeze expand_dims onnx.Unsqueeze", "x axis", unsqueeze},
    {"transpose permute swapaxes onnx.Transpose", "x permutation|perm|axes|dims? dim0|axis1? * dim1|axis2?", transpose},
    {"concat concatenate cat onnx.Concat", "inputs* axis?", concat},
    {"stack", "inputs* axis?", stack_all},
    {"split onnx.Split",
     "x sizes|split|split_size|split_sizes|split_size_or_sections|size? axis? "
     "sections|chunks|num_outputs|num_splits? indices?",
     split},
    {"chunk", "x sections|chunks? axis? sizes|split_size?", split},
    {"broadcast_to expand onnx.Expand", "x shape|size|sizes", expand},
    {"tile onnx.Tile", "x repeats|reps", tile},
    {"flip", "x axis?", flip},
    {"onnx.Pad", "x pads|paddings value? axis? mode?", pad},
    {"onnx.DepthToSpace", "x blocksize mode?", depth_to_space},
    {"onnx.SpaceToDepth", "x blocksize mode?", space_to_depth},
    {"triu onnx.Trilu", "x k|diagonal? upper?", upper_triangle},
    {"tril", "x k|diagonal?", lower_triangle},
};

}  // namespace

Size is_among(int64_t d, SizesView axes) {
  Size found = 0;
  for (const Size axis : axes) found = choose(is_equal(axis, d), 1, found);
  return found;
}

Sizes without_axes(SizesView dims, SizesView axes) {
  Sizes kept(dims.size() - axes.size(), 1);
  Size target = 0;
  for (int64_t d = 0; d < std::ssize(dims); ++d) {
    const Size stays = 1 - is_among(d, axes);
    for (int64_t i = 0; i < std::ssize(kept); ++i) kept[i] = choose(stays * is_equal(target, i), dims[d], kept[i]);
    target = target + stays;
  }
  return kept;
}

Sizes around_axis(SizesView dims, Size axis) {
  Sizes parts{1, 1, 1};
  for (int64_t d = 0; d < std::ssize(dims); ++d) {
    parts[0] = parts[0] * choose(is_less(d, axis), dims[d], 1);
    parts[1] = choose(is_equal(d, axis), dims[d], parts[1]);
    parts[2] = parts[2] * choose(is_less(axis, d), dims[d], 1);
  }
  return parts;
}

Sizes fill_in_size(Sizes dims, Size count) {
  if (std::ranges::count(dims, Size(-1)) > 1) refuse("the shape {} has more than one -1", to_string(dims));
  // If one size is certainly the open one, no other is.
  const bool is_found = dims.contains(-1);
  Sizes is_open;
  Size others = 1;
  for (const Size size : dims) {
    is_open.push_back(is_found ? Size(size == -1) : is_equal(size, -1));
    others = others * choose(is_open.back(), 1, size);
  }
  if (is_found && count.is_static() && others.is_static() && (others == 0 || count.value() % others.value() != 0)) {
    refuse("{} elements cannot have the shape {}", count.value(), to_string(dims));
  }
  for (size_t d = 0; d < dims.size(); ++d) {
    if (is_open[d] != 0 && others != 0) dims[d] = choose(is_open[d], count / others, dims[d]);
  }
  return dims;
}

Expr reflect(Expr i, const Term& last) {
  const Expr end = i.emitter().number(i.type(), 0) + last;
  const Expr folded = floor_mod(i, select(end > 0.0, end * 2, 1));
  return minimum(folded, maximum(end * 2 - folded, 0.0));
}

std::span<const Builtin> shape_ops() { return kOps; }

}  // namespace canter::graph
