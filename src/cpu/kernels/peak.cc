#include "cpu/kernels/peak.h"

#include <chrono>
#include <cstring>

#include "base/shape.h"
#include "cpu/kernels/targets.h"
#include "cpu/machine/machine.h"
#include "runtime/allocator.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/peak.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

// Enough independent chains to fill two pipelines of five stages, or the four pipelines of a large Arm core.
constexpr int kChains = CANTER_IS_NEON ? 24 : 12;

// Both leave a number in `data`, so that the work cannot be dropped, and give how much they did.
double multiply_and_add(float* data, int64_t /*count*/) {
  constexpr int64_t kRounds = 100'000;
  const Tag<float> tag;
  const auto factor = hn::LoadU(tag, data);
  hn::Vec<Tag<float>> sums[kChains];
  CANTER_UNROLL
  for (int c = 0; c < kChains; ++c) sums[c] = hn::LoadU(tag, data + c);
  for (int64_t round = 0; round < kRounds; ++round) {
    CANTER_UNROLL
    for (auto& sum : sums) sum = hn::MulAdd(factor, factor, sum);
  }
  CANTER_UNROLL
  for (int c = 0; c < kChains; ++c) hn::StoreU(sums[c], tag, data + c);
  return 2.0 * kRounds * kChains * kLanes<float>;
}

// Several streams keep more lines in flight than one does.
double read_array(float* data, int64_t count) {
  constexpr int kStreams = 8;
  constexpr int64_t kLeastCount = 4 << 20;
  const Tag<float> tag;
  const int64_t length = count / kStreams / kLanes<float> * kLanes<float>, rounds = ceil_div(kLeastCount, count);
  hn::Vec<Tag<float>> sums[kStreams];
  for (auto& sum : sums) sum = hn::Zero(tag);
  for (int64_t round = 0; round < rounds; ++round) {
    for (int64_t i = 0; i < length; i += kLanes<float>) {
      CANTER_UNROLL
      for (int s = 0; s < kStreams; ++s) sums[s] = hn::Add(sums[s], hn::LoadU(tag, data + s * length + i));
    }
  }
  for (const auto& sum : sums) hn::StoreU(hn::Add(sum, hn::LoadU(tag, data)), tag, data);
  return static_cast<double>(sizeof(float) * kStreams * length * rounds);
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {
namespace {

constexpr int64_t kMemoryBytes = 256 << 20;
constexpr double kSecondsPerFigure = 0.08;

// The best rate of several tries, with each thread on its own part of `bytes`.
double best_rate(double (*work)(float*, int64_t), std::byte* memory, int64_t bytes, runtime::ThreadPool& pool) {
  using Clock = std::chrono::steady_clock;
  const int64_t count = bytes / pool.threads() / 64 * 16;
  std::vector<double> done(pool.threads());
  double best = 0;
  for (double total = 0; total < kSecondsPerFigure;) {
    const auto start = Clock::now();
    pool.parallel_for(pool.threads(),
                      [&](int64_t i, int) { done[i] = work(reinterpret_cast<float*>(memory) + i * count, count); });
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    best = std::max(best, done[0] * pool.threads() / seconds);
    total += seconds;
  }
  return best;
}

}  // namespace

double MachineLimits::least_seconds(double flops, double bytes) const {
  // The sizes that were measured are half of each cache.
  const auto level = std::find_if(levels.begin(), levels.end() - 1,
                                  [&](const Level& l) { return bytes <= 2 * static_cast<double>(l.bytes); });
  return std::max(flops / f32_flops_per_second, bytes / level->bytes_per_second);
}

Result<MachineLimits> measure_machine(Isa isa, runtime::ThreadPool& pool) {
  CANTER_ASSIGN(const std::shared_ptr<std::byte> memory, runtime::allocate(kMemoryBytes));
  std::memset(memory.get(), 0, kMemoryBytes);
  MachineLimits limits{best_rate(CANTER_FOR_ISA(isa, multiply_and_add), memory.get(), kMemoryBytes, pool)};
  const auto [l1, l2, l3] = cache_sizes();
  const int64_t all_l2 = l2 * pool.threads();
  for (int64_t bytes : {l1 * pool.threads() / 2, all_l2 / 2, std::max(l3 / 2, all_l2), kMemoryBytes}) {
    bytes = std::min(bytes, kMemoryBytes);
    limits.levels.push_back({bytes, best_rate(CANTER_FOR_ISA(isa, read_array), memory.get(), bytes, pool)});
  }
  return limits;
}

}  // namespace canter::cpu
#endif
