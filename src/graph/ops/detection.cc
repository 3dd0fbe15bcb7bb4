// The ops of object detectors: choosing among boxes, and pooling features inside them.
#include <cmath>

#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kI32 = ElementType::kI32, kI64 = ElementType::kI64;

// The extent of boxes along their two axes.
struct Boxes {
  Expr low[2], high[2];

  Expr area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
};

// From four numbers in the last dimension: two opposite corners, or the centre and the sizes.
Boxes read_boxes(Expr numbers, bool are_centred) {
  Boxes boxes;
  for (const int i : {0, 1}) {
    const Expr a = numbers.at(-1, i), b = numbers.at(-1, i + 2);
    boxes.low[i] = are_centred ? a - b / 2 : minimum(a, b);
    boxes.high[i] = are_centred ? a + b / 2 : maximum(a, b);
  }
  return boxes;
}

Expr overlap_by_more_than(const Boxes& a, const Boxes& b, Expr threshold) {
  const auto extent = [&](int i) { return maximum(minimum(a.high[i], b.high[i]) - maximum(a.low[i], b.low[i]), 0.0); };
  const Expr shared = extent(0) * extent(1);
  return (shared > 0.0) & (shared / (a.area() + b.area() - shared) > threshold);
}

// The least power of two that is not below a count.
Expr round_up_to_power(Expr count) { return count.like(1) << (32 - (maximum(count, 1) - 1).map(kClz)); }

// Each step of a loop chooses the best box that is left, for all images and classes at once.
Outputs non_max_suppression(Call& c) {
  Emitter& emitter = c.emitter();
  const Expr boxes = widen(c["boxes"]), scores = widen(c["scores"]);
  if (boxes.rank() != 3 || scores.rank() != 3)
    refuse("the boxes must be [batch, count, 4], and the scores [batch, classes, count]");
  c.require_size(boxes.size(2), Direction::kEq, 4, "a box has {0} numbers, and not {1}");
  c.require_size(boxes.size(0), Direction::kEq, scores.size(0), "there are boxes for {0} images, but scores for {1}");
  c.require_size(boxes.size(1), Direction::kEq, scores.size(2), "there are {0} boxes, but {1} scores");
  const auto number = [&](const char* name, ElementType type) {
    return c.has(name) && product(c[name].sizes()) != 0 ? c[name].reshape({}).to(type) : Expr();
  };
  const Expr most = number("most", kI64), least_score = number("score_threshold", scores.type());
  const Expr given_overlap = number("iou_threshold", boxes.type());
  const Expr overlap = given_overlap ? given_overlap : emitter.number(boxes.type(), 0);
  if (!most) return emitter.full(Sizes{0, 3}, Scalar{kI64});

  Exprs ranked = sort_with_positions(least_score ? select(scores > least_score, scores, -INFINITY) : scores, true);
  Expr is_left = emitter.full(scores.sizes(), Scalar::from_bool(true));
  if (least_score) {
    // Most boxes fall short. The number of the others is rounded, so that few versions of the loop are compiled.
    const Expr count = (scores > least_score).to(kI32).sum({2}).reduce(kMaximum, Dims{0, 1});
    const Size kept = size_from_data(minimum(round_up_to_power(count), scores.size(2)));
    for (Expr& x : ranked) x = x.slice(2, 0, kept);
    is_left = ranked[0] > least_score;
  }
  const Expr order = ranked[1], candidates = boxes.at_points(stack({order.indices(0), order}, -1));
  const bool are_centred = c.flag("center_point_box");
  const Boxes all = read_boxes(candidates, are_centred);
  const auto proceed = [&](const Exprs& now) { return (now[0] < most) & now[1].reduce(kMaximum, Dims{0, 1, 2}); };
  const Exprs start{emitter.scalar(0), is_left, is_left.like(Scalar::from_bool(false))};
  const Expr is_chosen = emitter.loop(start, proceed, [&](const Exprs& now) {
    const Expr i = order.indices(2).to(kI32), best = select(now[1], i, order.size(2)).reduce(kMinimum, Dims{2}, true);
    const Expr box = candidates.at_points(stack({best.indices(0), best.indices(1), best.to(kI64)}, -1));
    const Expr is_hidden = overlap_by_more_than(all, read_boxes(box, are_centred), overlap);
    return Exprs{now[0] + 1, now[1] & (i > best) & ~is_hidden, now[2] | equal(i, best)};
  })[2];
  const Size total = product(order.sizes());
  const Expr places = positions_where(is_chosen.reshape({total})), group = places / order.size(2);
  return stack({group / order.size(1), group % order.size(1), order.reshape({total}).take(0, places)}, 1);
}

// The bins of each region along one axis of the image.
class Bins {
 public:
  Bins(const Call& c, Expr from, Expr to, int64_t count, Size size) : size_(size) {
    const std::string_view usual = c.opset() < 16 ? "output_half_pixel" : "half_pixel";
    const bool shifts =
        c.choice("coordinate_transformation_mode", {usual, "half_pixel", "output_half_pixel"}) == "half_pixel";
    const double scale = c.real("spatial_scale", 1), shift = shifts ? 0.5 : 0;
    const Expr start = from * scale - shift, extent = to * scale - shift - start;
    width_ = ((shifts ? extent : maximum(extent, 1)) / Size(count)).unsqueeze(1);
    starts_ = start.unsqueeze(1) + c.emitter().iota({from.type(), {count}}, 0) * width_;
    const int64_t ratio = c.integer("sampling_ratio", 0);
    if (ratio < 0 || ratio > INT16_MAX) refuse("the sampling ratio {} is out of range", ratio);
    samples = ratio > 0 ? width_.like(static_cast<double>(ratio)) : maximum(width_.map(kCeil), 0.0);
    most_samples = ratio > 0 ? ratio : max(samples.to(kI32).reduce(kMaximum, Dims{0, 1}).items()[0], 0);
  }

  // The two pixels around one sample of each bin, as [regions, bins]. A sample outside the image has no weight.
  struct Neighbours {
    Expr places[2], weights[2];
    Expr is_taken;  // [regions, 1]
  };
  Neighbours around(Expr sample) const {
    const Expr number = sample.to(samples.type()), exact = starts_ + (number + 0.5) * width_ / samples;
    const Expr at = clamp(0.0, exact, size_ - 1), low = floor(at), is_taken = number < samples;
    const Expr counts = (exact >= -1.0) & (exact <= size_) & is_taken;
    return {{low.to(kI32), low.to(kI32) + 1},
            {select(counts, 1 - (at - low), 0.0), select(counts, at - low, 0.0)},
            is_taken};
  }

  Expr samples;  // In each bin, as [regions, 1].
  Size most_samples;

 private:
  Size size_;
  Expr starts_, width_;
};

// Each step of a loop takes one sample in every bin. The maximum is over the weighted neighbours, as in ONNX's tests.
Outputs roi_align(Call& c) {
  if (c["x"].rank() != 4 || c["rois"].rank() != 2 || c["images"].rank() != 1)
    refuse("expected [batch, channels, height, width], [regions, 4] and [regions]");
  const Expr x = widen(c["x"]).move_axis(1, -1), rois = c["rois"].to(x.type());
  c.require_size(rois.size(1), Direction::kEq, 4, "a region has {0} numbers, and not {1}");
  c.require_size(rois.size(0), Direction::kEq, c["images"].size(0), "there are {0} regions, but {1} batch indices");
  c.require_within(c["images"], 0, x.size(0) - 1, "batch index");
  const int64_t height = c.count("output_height", 1), width = c.count("output_width", 1);
  const Bins rows(c, rois.at(1, 1), rois.at(1, 3), height, x.size(1));
  const Bins columns(c, rois.at(1, 0), rois.at(1, 2), width, x.size(2));
  const bool averages = c.choice("mode", {"avg", "max"}) == "avg";
  const Expr images = c["images"].to(kI32).along(0, 3);
  const auto take_sample = [&](Expr step, const Exprs& now) {
    const Bins::Neighbours y = rows.around(step / columns.most_samples),
                           z = columns.around(step % columns.most_samples);
    Expr total;
    for (const int corner : {0, 1, 2, 3}) {
      const int i = corner / 2, j = corner % 2;
      const Expr pixels = x.at_points(stack({images, y.places[i].unsqueeze(2), z.places[j].unsqueeze(1)}, -1));
      const Expr term = (y.weights[i].unsqueeze(2) * z.weights[j].unsqueeze(1)).unsqueeze(3) * pixels;
      total = total ? binary(averages ? kAdd : kMaximum, total, term) : term;
    }
    if (averages) return Exprs{now[0] + total};
    return Exprs{select((y.is_taken & z.is_taken).along(0, 4), maximum(now[0], total), now[0])};
  };
  const Expr start = c.emitter().number(x.type(), averages ? 0 : -INFINITY);
  const Expr total =
      c.emitter().repeat(rows.most_samples * columns.most_samples,
                         {start.broadcast(Sizes{rois.size(0), height, width, x.size(3)})}, take_sample)[0];
  const Expr count = (rows.samples * columns.samples).along(0, 4);
  return select(count > 0.0, averages ? total / count : total, 0.0).move_axis(-1, 1).to(c["x"].type());
}

constexpr Builtin kOps[] = {
    {"onnx.NonMaxSuppression", "boxes scores most? iou_threshold? score_threshold? center_point_box?",
     non_max_suppression},
    {"onnx.RoiAlign",
     "x rois images mode? output_height? output_width? sampling_ratio? spatial_scale? coordinate_transformation_mode?",
     roi_align},
};

}  // namespace

std::span<const Builtin> detection_ops() { return kOps; }

}  // namespace canter::graph
