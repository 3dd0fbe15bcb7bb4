// A window that slides far over itself along one dimension, as a moving sum or maximum does.
//
// The work is done in levels. Each holds the totals of all short windows over the level before, so that a long window
// is a few terms from each. Once the terms lie far enough apart for vectors to fit between them, any number of them
// take two running totals (van Herk, and Gil and Werman). Nothing is subtracted, so a NaN or an infinity reaches only
// the windows that hold it, and the error of a sum does not grow with the length of the array.
#include "cpu/lowering/rules.h"
#include "hlo/evaluate.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Builder;
using hlo::Op;
using hlo::Value;
using hlo::Values;

// The figures are for f32 with AVX2, on arrays of 160 KB and 4 MB, along either axis, with strides of 1 to 32.
//
// Levels and the plain window take about as long where that reads each element 9 times. At 24, levels take a third.
constexpr double kMinOverlap = 10;
// Levels of 4 terms took up to a third less time than levels of 8. The last kernel reads at most so many of the top
// one.
constexpr int64_t kLevelTerms = 4, kMaxLastTerms = 8;
// Running totals tie with levels from 16 to 50 terms, and are a fifth faster or more at 128.
constexpr int64_t kMinTermsForBlocks = 64;
// They need so many consecutive elements between two terms, to fill their vectors.
constexpr int64_t kMinRunForBlocks = 16;
// A level holds the padding too. It may be so many times as long as the input and the result together.
constexpr double kMaxGrowth = 64;

// Totals of windows along one dimension. Windows may reach into padding, which no array holds.
class Levels {
 public:
  Levels(Builder& b, Value input, Value init, Op op, int d, const Window& window)
      : b_(b),
        init_(init),
        op_(op),
        d_(d),
        level_(input),
        low_(window.pad_low[d]),
        stride_(window.strides[d]),
        count_(window.positions(d, input.sizes()[d])),
        terms_(window.sizes[d]),
        step_(window.window_dilations[d]) {
    if (window.base_dilations[d] > 1) level_ = padded(input, 0, 0, window.base_dilations[d] - 1);
  }

  Value total() && {
    const int64_t inner = product(DimsView(level_.sizes()).subspan(d_ + 1));
    while (terms_ > kMaxLastTerms) {
      if (terms_ >= kMinTermsForBlocks && step_ * inner >= kMinRunForBlocks) return by_blocks(inner);
      climb();
    }
    take(terms_);
    return total_;
  }

 private:
  Value padded(Value x, int64_t low, int64_t high, int64_t interior = 0) {
    Padding padding{Dims(x.rank()), Dims(x.rank()), Dims(x.rank())};
    padding.low[d_] = low;
    padding.high[d_] = high;
    padding.interior[d_] = interior;
    return b_.pad(x, init_, std::move(padding));
  }

  // From the first term of the first window to that of the last.
  int64_t extent() const { return (count_ - 1) * stride_ + 1; }

  // So many elements of the level, from `offset` after the first term that is left.
  Value stretch(int64_t offset, int64_t length) {
    const int64_t begin = offset - low_, size = level_.sizes()[d_];
    const int64_t first = std::clamp<int64_t>(begin, 0, size), last = std::clamp(begin + length, first, size);
    const int64_t before = std::min(length, std::max<int64_t>(-begin, 0));
    return padded(b_.slice(level_, d_, first, last), before, length - before - (last - first));
  }

  // `x` has an element for each place in `extent()`.
  void add(Value x) {
    SliceBounds bounds{Dims(x.rank()), x.sizes(), Dims(x.rank(), 1)};
    bounds.strides[d_] = stride_;
    x = b_.slice(x, std::move(bounds));
    total_ = total_ ? b_.binary(op_, total_, x) : x;
  }

  // Adds the next terms of each window to its total.
  void take(int64_t terms) {
    for (int64_t i = 0; i < terms; ++i) add(stretch(i * step_, extent()));
    low_ -= terms * step_;
    terms_ -= terms;
  }

  Value slide(Value x, int d, int64_t size, int64_t dilation, int64_t low, int64_t high) {
    const Dims ones(x.rank(), 1), zeros(x.rank());
    Window window{ones, ones, zeros, zeros, ones, ones};
    window.sizes[d] = size;
    window.window_dilations[d] = dilation;
    window.pad_low[d] = low;
    window.pad_high[d] = high;
    return b_.reduce_window(Values{x}, Values{init_}, std::move(window), hlo::binary_body(op_, x.type()))[0];
  }

  // Moves to the next level, whose terms are each several of this one's.
  void climb() {
    // Where a term may count twice, those that are left over come from the next level too.
    const bool may_repeat = op_ == Op::kMaximum || op_ == Op::kMinimum || op_ == Op::kAnd || op_ == Op::kOr;
    const int64_t odd = terms_ % kLevelTerms;
    if (!may_repeat) take(odd);
    const int64_t length = extent() + (terms_ - 1) * step_;
    level_ = slide(level_, d_, kLevelTerms, step_, low_, length - low_ - level_.sizes()[d_]);
    low_ = 0;
    if (may_repeat && odd > 0) {
      add(stretch(0, extent()));
      low_ -= odd * step_;
    }
    terms_ /= kLevelTerms;
    step_ *= kLevelTerms;
  }

  // With blocks of one term fewer than a window has, each window is the end of one block and the start of the next.
  Value by_blocks(int64_t inner) {
    const int64_t terms = terms_ - 1, block = terms * step_, blocks = ceil_div(extent(), block);
    const Dims split{product(DimsView(level_.sizes()).first(d_)), blocks, terms, step_ * inner};
    const Value ends = slide(b_.reshape(stretch(0, blocks * block), split), 2, terms, 1, 0, terms - 1);
    const Value starts = slide(b_.reshape(stretch(block, blocks * block), split), 2, terms, 1, terms - 1, 0);
    Dims sizes = level_.sizes();
    sizes[d_] = blocks * block;
    for (const Value part : {ends, starts}) add(b_.slice(b_.reshape(part, sizes), d_, 0, extent()));
    return total_;
  }

  Builder& b_;
  const Value init_;
  const Op op_;
  const int d_;
  Value level_, total_;
  int64_t low_;  // How far before the level the first window's next term lies.
  const int64_t stride_, count_;
  int64_t terms_, step_;  // How many terms of the level each window still needs, and how far apart they are.
};

// The only dimension along which a window does anything.
std::optional<int> sliding_dimension(const Window& window) {
  std::optional<int> found;
  for (int d = 0; d < window.sizes.size(); ++d) {
    if (window.sizes[d] == 1 && window.strides[d] == 1 && window.pad_low[d] == 0 && window.pad_high[d] == 0 &&
        window.base_dilations[d] == 1)
      continue;
    if (found) return std::nullopt;
    found = d;
  }
  return found;
}

}  // namespace

Values shorten_window(hlo::Rewriter& rw, Value x) {
  const auto& window = x->as<Window>();
  const std::optional<int> d = sliding_dimension(window);
  const std::optional<Op> op = d ? hlo::commutative_op(x->bodies[0]) : std::nullopt;
  // Each rounding of a product adds to the error of the whole.
  if (!op || (*op == Op::kMultiply && (is_float(x.type()) || is_complex(x.type())))) return {};
  const auto terms = static_cast<double>(window.sizes[*d]), count = static_cast<double>(x.sizes()[*d]);
  const double length = (count - 1) * static_cast<double>(window.strides[*d]) +
                        (terms - 1) * static_cast<double>(window.window_dilations[*d]) + 1;
  if (terms * count < kMinOverlap * length || hlo::running_total_of(x)) return {};
  if (length > kMaxGrowth * (count + static_cast<double>(x.operand(0).sizes()[*d]))) return {};
  // Each level brings the initial value in again.
  const std::optional<Scalar> start = hlo::splat_value(x.operand(1));
  if (!start || hlo::evaluate_body(x->bodies[0], std::array{*start, *start}) != std::vector{*start}) return {};

  const ElementType type = *op == Op::kAdd ? at_least_f32(x.type()) : x.type();
  const Value init = rw.convert(x.operand(1), type);
  return {rw.convert(Levels(rw, rw.convert(x.operand(0), type), init, *op, *d, window).total(), x.type())};
}

}  // namespace canter::cpu
