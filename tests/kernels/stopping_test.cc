// A kernel whose run is stopped gives up early, and touches nothing outside its arrays while it does.
#include <algorithm>

#include "cpu/kernels/fft.h"
#include "cpu/kernels/linalg.h"
#include "cpu/kernels/matmul.h"
#include "cpu/kernels/sort.h"
#include "kernels/support.h"

namespace canter::cpu {
namespace {

using enum ElementType;

// As an index it is far out of bounds.
constexpr std::byte kUnwritten{0x7A};

Tensor unwritten(int64_t bytes) {
  Tensor memory = guarded_bytes(bytes);
  std::fill_n(memory.data(), bytes, kUnwritten);
  return memory;
}

void expect_cut_short(const Shape& result, const ScratchSize& scratch,
                      const std::function<void(void* result, const Workspace&)>& run) {
  const Poll poll = [] { return error("stop"); };
  const Watch watch(poll);
  while (!run_is_stopped()) {
  }
  for (const int threads : {1, 3}) {
    Tensor output = unwritten(result.bytes()), memory = unwritten(scratch.total(threads));
    run(output.data(), {&runtime::ThreadPool::shared(threads), memory.data()});
    EXPECT_GT(std::ranges::count(output.bytes(), kUnwritten), result.bytes() / 2) << threads << " threads";
  }
}

Tensor ones(const Shape& shape) { return Tensor::filled(shape.dims, Scalar::from_int(shape.type, 1)); }

const Shape kSquare{kF32, {3000, 3000}};

TEST(Stopping, Matmul) {
  const int64_t n = kSquare.dims[0];
  const MatmulKernel kernel(
      supported_isas().back(),
      {.m = n, .n = n, .k = n, .a_row_stride = n, .a_k_stride = 1, .b_k_stride = n, .b_column_stride = 1});
  const Tensor a = ones(kSquare);
  expect_cut_short(kSquare, kernel.scratch(),
                   [&](void* c, const Workspace& w) { kernel.run(a.data(), a.data(), c, w); });
}

TEST(Stopping, Factorizations) {
  const Tensor a = ones(kSquare);
  const CholeskyKernel cholesky(supported_isas().back(), kSquare, true);
  expect_cut_short(kSquare, cholesky.scratch(), [&](void* x, const Workspace& w) { cholesky.run(a.data(), x, w); });
  const TriangularSolveKernel solve(supported_isas().back(), {}, kSquare);
  expect_cut_short(kSquare, solve.scratch(), [&](void* x, const Workspace& w) { solve.run(a.data(), a.data(), x, w); });
}

TEST(Stopping, Fft) {
  for (const Shape& shape : {Shape{kC64, {1 << 20}}, Shape{kC64, {1000, 1024}}, Shape{kC64, {100'003}}}) {
    const FftKernel kernel(supported_isas().back(), FftType::kFft, shape, Dims{shape.dims.back()});
    const Tensor x = ones(shape);
    expect_cut_short(shape, kernel.scratch(), [&](void* y, const Workspace& w) { kernel.run(x.data(), y, w); });
  }
}

TEST(Stopping, Sorts) {
  Random random(1);
  for (const Shape& shape : {Shape{kF32, {1 << 20}}, Shape{kF32, {30, 20'000}}, Shape{kF32, {5000, 100}}}) {
    const Tensor keys = random_floats(shape, random), other = ones(shape);
    const KeySortKernel by_key(supported_isas().back(), shape.dims, shape.rank() - 1, {{{kF32, false}}});
    expect_cut_short(shape, by_key.scratch(), [&](void* sorted, const Workspace& w) {
      by_key.run(std::array{keys.data()}, std::array{SortPayload{other.data(), sorted, 4}}, w);
    });
    const PredicateSortKernel by_predicate(shape.dims, shape.rank() - 1);
    const auto less = [](void* context, int, int64_t i, int64_t j) {
      return static_cast<const float*>(context)[i] < static_cast<const float*>(context)[j];
    };
    Tensor compared = keys;
    expect_cut_short(shape, by_predicate.scratch(), [&](void* sorted, const Workspace& w) {
      by_predicate.run(less, compared.data(), std::array{SortPayload{other.data(), sorted, 4}}, w);
    });
  }
}

// So that it can be stopped, such a row is partitioned before VQSort sees it.
TEST(Stopping, AVeryLongRowIsStillSorted) {
  constexpr int64_t kLength = 9'000'000;
  const KeySortKernel kernel(supported_isas().back(), Dims{kLength}, 0, {{{kU64, false}}});
  Tensor scratch = guarded_bytes(kernel.scratch().total(1));
  // The first makes nearly all keys equal to the least.
  for (const uint64_t period : {1000, 1}) {
    std::vector<uint64_t> keys(kLength), sorted(kLength);
    for (uint64_t i = 0; i < kLength; i += period) keys[i] = i * 7 % kLength;
    kernel.run(std::array{reinterpret_cast<const std::byte*>(keys.data())},
               std::array{SortPayload{keys.data(), sorted.data(), 8}}, {nullptr, scratch.data()});
    const int64_t zeros = kLength - kLength / period;
    for (int64_t i = 0; i < kLength; ++i) keys[i] = std::max<int64_t>(i - zeros, 0) * period;
    EXPECT_TRUE(sorted == keys);
  }
}

}  // namespace
}  // namespace canter::cpu
