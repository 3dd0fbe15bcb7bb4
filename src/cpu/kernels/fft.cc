#include "cpu/kernels/fft.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "cpu/kernels/fft_lines.h"
#include "cpu/kernels/fft_rows.h"

namespace canter::cpu {
namespace {

// A transform takes about a nanosecond for each point.
constexpr int64_t kPointsPerTask = 4096;
// Threads share each row if a worker's own temporary would be larger than this, or if there are few long rows.
constexpr int64_t kMaxPrivateBytes = 1 << 20, kLongRow = 16384, kEnoughRows = 4;
// Longer columns would overflow the L2 cache side by side.
constexpr int64_t kMaxColumnLength = 2048;
// Columns that are turned into rows are taken at least a cache line at a time.
constexpr int64_t kMinTurnedColumns = 8;

// The transform along one dimension of an array.
class AxisTransform {
 public:
  virtual ~AxisTransform() = default;
  const ScratchSize& scratch() const { return scratch_; }
  virtual void run(const void* input, void* output, const Workspace& workspace) const = 0;

 protected:
  // Calls fn(item, worker's scratch) for `count` items of `points` points each.
  template <typename Fn>
  void share_out(int64_t count, int64_t points, const Workspace& workspace, const Fn& fn) const {
    const int64_t bundle = ceil_div(kPointsPerTask, points);
    workspace.parallel_for(ceil_div(count, bundle), [&](int64_t task, int worker) {
      for (int64_t i = task * bundle; i < std::min(count, (task + 1) * bundle); ++i)
        fn(i, workspace.worker_scratch(scratch_, worker));
    });
  }

  ScratchSize scratch_;
};

template <typename T>
class LastAxis final : public AxisTransform {
 public:
  LastAxis(const FftProblem& problem, bool real)
      : problem_(problem), transform_(real ? plan_real_rows<T>(problem) : plan_complex_rows<T>(problem)) {
    const int64_t signal = real ? problem.length : 2 * problem.length;
    const int64_t spectrum = real ? 2 * (problem.length / 2 + 1) : signal;
    input_stride_ = problem.inverse ? spectrum : signal;
    output_stride_ = problem.inverse ? signal : spectrum;
    const auto& needs = transform_->needs();
    shares_rows_ = needs.temp_bytes > kMaxPrivateBytes || (problem.length >= kLongRow && problem.rows < kEnoughRows);
    scratch_.per_worker = round_up(needs.buffer_bytes, kCacheLine);
    (shares_rows_ ? scratch_.shared : scratch_.per_worker) += needs.temp_bytes;
  }

  void run(const void* input, void* output, const Workspace& workspace) const override {
    const auto& needs = transform_->needs();
    const auto run_group = [&](int64_t group, std::byte* temp, runtime::ThreadPool* pool) {
      const int64_t row = group * needs.rows;
      transform_->run({static_cast<const T*>(input) + row * input_stride_, input_stride_},
                      {static_cast<T*>(output) + row * output_stride_, output_stride_},
                      std::min(needs.rows, problem_.rows - row), temp,
                      {{pool, temp + needs.temp_bytes}, scratch_.per_worker});
    };
    const int64_t groups = ceil_div(problem_.rows, needs.rows);
    if (shares_rows_) {
      for (int64_t group = 0; group < groups && !run_is_stopped(); ++group)
        run_group(group, workspace.scratch, workspace.pool);
    } else {
      share_out(groups, needs.rows * problem_.length, workspace,
                [&](int64_t group, std::byte* scratch) { run_group(group, scratch, nullptr); });
    }
  }

 private:
  FftProblem problem_;
  std::unique_ptr<RowTransform<T>> transform_;
  int64_t input_stride_, output_stride_;
  bool shares_rows_;
};

// The middle dimension of a complex array [slabs, length, columns], a group of neighbouring columns at a time.
template <typename T>
class InnerAxis final : public AxisTransform {
 public:
  InnerAxis(const FftProblem& problem, int64_t columns)
      : routines_(FftRoutines<T>::get(problem.isa)),
        length_(problem.length),
        columns_(columns),
        slabs_(problem.rows / columns) {
    if (has_small_factors(length_) && length_ <= kMaxColumnLength) {
      lines_.emplace(length_, problem.inverse);
      group_ = routines_.lanes;
      scratch_.per_worker = round_up(routines_.buffer_bytes(length_), kCacheLine);
      return;
    }
    rows_ = plan_complex_rows<T>({problem.isa, length_, columns, problem.inverse});
    group_ = std::min(columns, std::max(rows_->needs().rows, kMinTurnedColumns));
    turned_offset_ = rows_->needs().temp_bytes + round_up(rows_->needs().buffer_bytes, kCacheLine);
    scratch_.per_worker = turned_offset_ + round_up(group_ * length_ * sizeof(Complex), kCacheLine);
  }

  void run(const void* input, void* output, const Workspace& workspace) const override {
    const int64_t groups = ceil_div(columns_, group_);
    share_out(slabs_ * groups, group_ * length_, workspace, [&](int64_t item, std::byte* scratch) {
      const int64_t column = item % groups * group_, count = std::min(group_, columns_ - column);
      const int64_t start = item / groups * length_ * columns_ + column;
      const Complex* from = static_cast<const Complex*>(input) + start;
      Complex* to = static_cast<Complex*>(output) + start;
      if (!lines_) return run_as_rows(from, to, count, scratch);
      routines_.transform(lines_->group(count, from, {columns_, 1}, to, {columns_, 1}), scratch);
    });
  }

 private:
  using Complex = std::complex<T>;

  void run_as_rows(const Complex* from, Complex* to, int64_t count, std::byte* scratch) const {
    const auto& needs = rows_->needs();
    const Rows<T> turned{reinterpret_cast<T*>(scratch + turned_offset_), 2 * length_};
    for (int64_t j = 0; j < length_; ++j)
      for (int64_t c = 0; c < count; ++c) turned.complex(c)[j] = from[j * columns_ + c];
    for (int64_t c = 0; c < count; c += needs.rows) {
      const Rows<T> some{turned.real(c), turned.stride};
      rows_->run(some, some, std::min(needs.rows, count - c), scratch, {{nullptr, scratch + needs.temp_bytes}, 0});
    }
    for (int64_t j = 0; j < length_; ++j)
      for (int64_t c = 0; c < count; ++c) to[j * columns_ + c] = turned.complex(c)[j];
  }

  const FftRoutines<T>& routines_;
  int64_t length_, columns_, slabs_, group_, turned_offset_ = 0;
  // One of these two.
  std::optional<LinePlan<T>> lines_;
  std::unique_ptr<RowTransform<T>> rows_;
};

}  // namespace

struct FftKernel::Plan {
  template <typename T>
  void add_axes(Isa isa, FftType type, const Dims& spectrum, DimsView lengths) {
    const bool inverse = type == FftType::kIfft || type == FftType::kIrfft;
    const bool real = type == FftType::kRfft || type == FftType::kIrfft;
    const int64_t count = product(spectrum);
    int64_t columns = spectrum.back();
    axes.push_back(std::make_unique<LastAxis<T>>(FftProblem{isa, lengths.back(), count / columns, inverse}, real));
    for (size_t d = lengths.size() - 1; d-- > 0; columns *= lengths[d])
      axes.push_back(std::make_unique<InnerAxis<T>>(FftProblem{isa, lengths[d], count / lengths[d], inverse}, columns));
    if (type == FftType::kIrfft && axes.size() > 1) {
      std::reverse(axes.begin(), axes.end());
      staging_bytes = round_up(count * sizeof(std::complex<T>), kCacheLine);
    }
  }

  // In the order that they run. None if the result is empty.
  std::vector<std::unique_ptr<AxisTransform>> axes;
  // An inverse real transform does its last axis last, and until then the spectrum does not fit in the output.
  int64_t staging_bytes = 0;
};

FftKernel::FftKernel(Isa isa, FftType type, const Shape& input, DimsView lengths) {
  auto plan = std::make_shared<Plan>();
  if (input.count() > 0 && product(lengths) > 0) {
    Dims spectrum = input.dims;
    if (type == FftType::kRfft) spectrum.back() = lengths.back() / 2 + 1;
    real_type(input.type) == ElementType::kF64 ? plan->add_axes<double>(isa, type, spectrum, lengths)
                                               : plan->add_axes<float>(isa, type, spectrum, lengths);
  }
  plan_ = std::move(plan);
}

ScratchSize FftKernel::scratch() const {
  ScratchSize most;
  for (const auto& axis : plan_->axes) most = enough_for_either(most, axis->scratch());
  most.shared += plan_->staging_bytes;
  return most;
}

void FftKernel::run(const void* input, void* output, const Workspace& workspace) const {
  const Workspace rest{workspace.pool, workspace.scratch + plan_->staging_bytes};
  for (const auto& axis : plan_->axes) {
    void* to = plan_->staging_bytes > 0 && axis != plan_->axes.back() ? workspace.scratch : output;
    axis->run(input, to, rest);
    input = to;
  }
}

}  // namespace canter::cpu
