#include "cpu/kernels/lane_transfers.h"
#include "cpu/kernels/lane_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/lane_transfers.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

// In both directions, the last square overlaps the one before it.
template <typename T>
void load_records(const std::byte* bytes, int64_t used, int64_t numbers, std::byte* vectors) {
  constexpr int64_t kSide = kLanes<T>;
  const T* from = reinterpret_cast<const T*>(bytes);
  T* to = reinterpret_cast<T*>(vectors);
  if (used == 1) {
    for (int64_t i = 0; i < numbers; ++i) store(hn::Set(Tag<T>(), from[i]), to + i * kSide);
    return;
  }
  const T* records[kSide];
  CANTER_UNROLL
  for (int64_t lane = 0; lane < kSide; ++lane) records[lane] = from + std::min(lane, used - 1) * numbers;
  if (numbers < kSide) {
    for (int64_t i = 0; i < numbers; ++i) {
      CANTER_UNROLL
      for (int64_t lane = 0; lane < kSide; ++lane) to[i * kSide + lane] = records[lane][i];
    }
    return;
  }
  for (int64_t next = 0; next < numbers; next += kSide) {
    const int64_t first = std::min(next, numbers - kSide);
    Vec<T> square[kSide];
    CANTER_UNROLL
    for (int64_t lane = 0; lane < kSide; ++lane) square[lane] = load(records[lane] + first);
    transpose<T>(square);
    CANTER_UNROLL
    for (int64_t i = 0; i < kSide; ++i) store(square[i], to + (first + i) * kSide);
  }
}

template <typename T, typename Stored>
void store_singly(const std::byte* vectors, int64_t used, int64_t numbers, std::byte* bytes) {
  const T* from = reinterpret_cast<const T*>(vectors);
  auto* to = reinterpret_cast<Stored*>(bytes);
  if (used < kLanes<T>) {
    for (int64_t lane = 0; lane < used; ++lane)
      for (int64_t i = 0; i < numbers; ++i) *to++ = static_cast<Stored>(from[i * kLanes<T> + lane]);
    return;
  }
  for (int64_t i = 0; i < numbers; ++i) {
    CANTER_UNROLL
    for (int lane = 0; lane < kLanes<T>; ++lane) to[lane * numbers + i] = static_cast<Stored>(*from++);
  }
}

template <typename T>
void store_records(const std::byte* vectors, int64_t used, int64_t numbers, std::byte* bytes) {
  constexpr int64_t kSide = kLanes<T>;
  if (used == 1 || numbers < kSide) return store_singly<T, T>(vectors, used, numbers, bytes);
  const T* from = reinterpret_cast<const T*>(vectors);
  T* to = reinterpret_cast<T*>(bytes);
  for (int64_t next = 0; next < numbers; next += kSide) {
    const int64_t first = std::min(next, numbers - kSide);
    Vec<T> square[kSide];
    CANTER_UNROLL
    for (int64_t i = 0; i < kSide; ++i) square[i] = load(from + (first + i) * kSide);
    transpose<T>(square);
    CANTER_UNROLL
    for (int64_t lane = 0; lane < kSide; ++lane) {
      if (lane < used) store(square[lane], to + lane * numbers + first);
    }
  }
}

template <typename T>
constexpr LaneTransfers kTransfers{.lanes = kLanes<T>,
                                   .vector_bytes = kLanes<T> * sizeof(T),
                                   .load = &load_records<T>,
                                   .store = &store_records<T>,
                                   .store_integers = &store_singly<T, int32_t>};

const LaneTransfers& transfers(ElementType type) {
  return type == ElementType::kF64 ? kTransfers<double> : kTransfers<float>;
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

const LaneTransfers& LaneTransfers::get(Isa isa, ElementType type) { return CANTER_FOR_ISA(isa, transfers)(type); }

}  // namespace canter::cpu
#endif
