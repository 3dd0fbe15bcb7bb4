#include "cpu/kernels/blocks.h"

#include "cpu/kernels/targets.h"
#include "cpu/machine/machine.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/blocks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

#if CANTER_IS_TUNED

template <typename Format>
struct Unpacker {
  HWY_INLINE void operator()(int64_t first, const Step& step) {
    store(hn::Sub(step.codes, bias), to->codes + first);
    store(step.scale, to->scales + (first >> 2));
    if constexpr (Format::kHasOffsets) store(step.offset, to->offsets + (first >> 2));
  }

  Bytes bias;
  UnpackedRow* to;
};

template <typename Format, bool kSigned>
void unpack(const EncodedRows& rows, UnpackedRow* to) {
  RowReader<Format> reader(rows);
  Unpacker<Format> take{all_bytes(kSigned ? Format::kBias : 0), to};
  for (int64_t row = 0, count = rows.count; row < count; ++row, ++take.to) reader.read(row, take);
}

template <bool kHasOffsets>
HWY_NOINLINE void widen(const UnpackedRow& row, int64_t depth, float* to) {
  const Tag<float> d;
  const auto* codes = reinterpret_cast<const int8_t*>(row.codes);
  for (int64_t word = 0; word < depth / 4; word += kLanes<float>, codes += kStep, to += kStep) {
    CANTER_UNROLL
    for (int v = 0; v < 4; ++v) {
      const int64_t at = word + v * kLanes<float> / kRun * 4;
      const Vec<float> code = load(codes + v * kLanes<float>), scale = hn::Set(d, row.scales[at]);
      store(kHasOffsets ? hn::MulAdd(scale, code, hn::Set(d, row.offsets[at])) : hn::Mul(scale, code),
            to + v * kLanes<float>);
    }
  }
}

// Going through memory widens the codes and broadcasts the scales with fewer shuffles.
template <typename Format>
void decode(const EncodedRows& rows, float* to, int64_t row_stride) {
  RowReader<Format> reader(rows);
  alignas(kCacheLine) UnpackedRow unpacked;
  Unpacker<Format> take{all_bytes(Format::kBias), &unpacked};
  for (int64_t row = 0; row < rows.count; ++row) {
    reader.read(row, take);
    widen<Format::kHasOffsets>(unpacked, rows.depth, to + row * row_stride);
  }
}

// A step of a vector, where part[j] has the number for byte j of each lane.
struct Parts {
  Vec<float> part[4];

  HWY_INLINE Parts(const float* vector, int64_t count) {
    Vec<float> in_order[4], even[2], odd[2];
    CANTER_UNROLL
    for (int v = 0; v < 4; ++v)
      in_order[v] =
          load_up_to(vector + v * kLanes<float>, std::clamp<int64_t>(count - v * kLanes<float>, 0, kLanes<float>));
    deal<float>(in_order[0], in_order[1], even[0], odd[0]);
    deal<float>(in_order[2], in_order[3], even[1], odd[1]);
    deal<float>(even[0], even[1], part[0], part[2]);
    deal<float>(odd[0], odd[1], part[1], part[3]);
  }

  HWY_INLINE Vec<float> sum() const { return hn::Add(hn::Add(part[0], part[1]), hn::Add(part[2], part[3])); }
};

// A prepared step has its four parts and their sum.
constexpr int kPreparedVectors = 5;

void prepare(const float* vector, int64_t depth, std::byte* prepared) {
  auto* to = reinterpret_cast<float*>(prepared);
  for (int64_t first = 0; first < depth; first += kStep, to += kPreparedVectors * kLanes<float>) {
    const Parts parts(vector + first, depth - first);
    CANTER_UNROLL
    for (int j = 0; j < 4; ++j) store(parts.part[j], to + j * kLanes<float>);
    store(hn::Mul(parts.sum(), hn::Set(Tag<float>(), kTopByte)), to + 4 * kLanes<float>);
  }
}

template <typename Format, int kVectors>
struct FloatSums {
  HWY_INLINE void operator()(int64_t first, const Step& step) {
    Vec<float> codes[4];
    widen_by_place(signed_codes<Format>(step), codes);
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const float* x = prepared + v * vector_stride + (first >> 2) * kPreparedVectors;
      Vec<float> sum = hn::Mul(codes[0], load(x));
      CANTER_UNROLL
      for (int j = 1; j < 4; ++j) sum = hn::MulAdd(codes[j], load(x + j * kLanes<float>), sum);
      if constexpr (Format::kHasOffsets) {
        totals[v] = hn::Add(totals[v], hn::MulAdd(step.scale, sum, hn::Mul(step.offset, load(x + 4 * kLanes<float>))));
      } else {
        totals[v] = hn::MulAdd(step.scale, sum, totals[v]);
      }
    }
  }

  const float* prepared;
  int64_t vector_stride;
  Vec<float> totals[kVectors];
};

HWY_INLINE float sum_of_lanes(Vec<float> vector) { return hn::GetLane(hn::SumOfLanes(Tag<float>(), vector)); }

template <typename Format, int kVectors>
void dot(const EncodedRows& rows, const std::byte* prepared, float* sums, int64_t sum_stride) {
  RowReader<Format> reader(rows);
  const int64_t vector_stride = BlockRoutines::prepared_bytes(rows.depth) / int64_t{sizeof(float)};
  for (int64_t row = 0, count = rows.count; row < count; ++row) {
    FloatSums<Format, kVectors> take{reinterpret_cast<const float*>(prepared), vector_stride};
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) take.totals[v] = hn::Zero(Tag<float>());
    reader.read(row, take);
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[v * sum_stride + row] = sum_of_lanes(take.totals[v]) * (1 / kTopByte);
  }
}

// A quantized step has its codes, their scales, and the sum of what the codes of each lane stand for.
constexpr int kQuantizedVectors = 3;

void quantize(const float* vector, int64_t depth, std::byte* prepared) {
  const Tag<float> d;
  auto* to = reinterpret_cast<float*>(prepared);
  for (int64_t first = 0; first < depth; first += kStep, to += kQuantizedVectors * kLanes<float>) {
    const Parts parts(vector + first, depth - first);
    Vec<float> largest = hn::Zero(d);
#if CANTER_IS_NEON
    // A group is two steps. A depth is whole steps.
    const int64_t group = first & -BlockRoutines::kQuantizedGroup;
    for (int64_t p = group; p < std::min(depth, group + BlockRoutines::kQuantizedGroup); p += kLanes<float>)
      largest = hn::Max(largest, hn::Abs(load(vector + p)));
    largest = hn::MaxOfLanes(d, largest);
#else
    CANTER_UNROLL
    for (const Vec<float> part : parts.part) largest = hn::Max(largest, hn::Abs(part));
    largest = hn::Max(largest, hn::Reverse2(d, largest));
    largest = hn::Max(largest, hn::Reverse4(d, largest));
    largest = hn::Max(largest, hn::Reverse8(d, largest));
#endif
    const Rounding rounding(largest, parts.sum());
    Vec<int32_t> sum = hn::Zero(Tag<int32_t>());
    store(as<float>(rounding.codes(parts.part, sum)), to);
    store(rounding.scale(), to + kLanes<float>);
    store(hn::Mul(rounding.scale(), hn::ConvertTo(d, sum)), to + 2 * kLanes<float>);
  }
}

template <typename Format, ByteProducts kHow>
struct ByteSums {
  static constexpr bool kIsSigned = takes_signed_codes(kHow);
  static constexpr int kBias = kIsSigned ? 0 : Format::kBias;

  HWY_INLINE void operator()(int64_t first, const Step& step) {
    const float* x = prepared + (first >> 2) * kQuantizedVectors;
    const Vec<int32_t> zero = hn::Zero(Tag<int32_t>()),
                       codes = as<int32_t>(kIsSigned ? signed_codes<Format>(step) : step.codes);
    const Vec<int32_t> sums = add_products < kHow == ByteProducts::kInShorts
                                  ? ByteProducts::kByPairs
                                  : kHow > (codes, as<int32_t>(load(x)), zero);
    const Vec<float> vector_sums = load(x + 2 * kLanes<float>);
    total = hn::MulAdd(hn::Mul(step.scale, load(x + kLanes<float>)), hn::ConvertTo(Tag<float>(), sums), total);
    if constexpr (kBias != 0) biases = hn::MulAdd(step.scale, vector_sums, biases);
    if constexpr (Format::kHasOffsets) offsets = hn::MulAdd(step.offset, vector_sums, offsets);
  }

  const float* prepared;
  Vec<float> total, biases, offsets;
};

template <typename Format, ByteProducts kHow>
void dot_quantized(const EncodedRows& rows, const std::byte* prepared, float* sums, int64_t /*sum_stride*/) {
  const Tag<float> d;
  RowReader<Format> reader(rows);
  for (int64_t row = 0, count = rows.count; row < count; ++row) {
    ByteSums<Format, kHow> take{reinterpret_cast<const float*>(prepared), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
    reader.read(row, take);
    if constexpr (Format::kHasOffsets) take.total = hn::Add(take.total, take.offsets);
    sums[row] = sum_of_lanes(hn::NegMulAdd(hn::Set(d, take.kBias), take.biases, take.total));
  }
}

template <typename Format, ByteProducts kHow>
BlockRoutines routines_with() {
  return {.decode = &decode<Format>,
          .prepare = &prepare,
          .dot = &dot<Format, 1>,
          .dot_many = &dot<Format, BlockRoutines::kManyVectors>,
          .quantize = &quantize,
          .dot_quantized = &dot_quantized<Format, kHow>,
          .unpack = &unpack<Format, takes_signed_codes(kHow)>,
          .byte_products = kHow,
          .bias = Format::kBias,
          .has_offsets = Format::kHasOffsets};
}

template <typename Format>
BlockRoutines routines_for(bool has_dots) {
  using enum ByteProducts;
#if CANTER_IS_NEON
  return has_dots ? routines_with<Format, kBySignedDots>() : routines_with<Format, kByWidening>();
#else
  constexpr ByteProducts kWithout = Format::kLargestCode < 16    ? kInShorts
                                    : Format::kLargestCode < 128 ? kByPairs
                                                                 : kBySigns;
  return has_dots ? routines_with<Format, kByDots>() : routines_with<Format, kWithout>();
#endif
}

template <int... kIndex>
BlockRoutines routines_for_blocks(int index, bool has_dots, std::integer_sequence<int, kIndex...>) {
  return std::array{&routines_for<Blocks<kIndex>>...}[index](has_dots);
}

template <int kBits>
BlockRoutines routines_for_codes(bool has_offsets, bool has_dots) {
  return has_offsets ? routines_for<Codes<kBits, true>>(has_dots) : routines_for<Codes<kBits, false>>(has_dots);
}

BlockRoutines block_routines(const WeightFormat& format, bool has_dots) {
  if (format.has_blocks())
    return routines_for_blocks(layout_index(format.encoding), has_dots,
                               std::make_integer_sequence<int, std::size(kBlockLayouts)>());
  const auto choose = format.bits == 2   ? routines_for_codes<2>
                      : format.bits == 4 ? routines_for_codes<4>
                                         : routines_for_codes<8>;
  return choose(format.has_offsets, has_dots);
}

#else

template <int kBits>
void decode_codes(const EncodedRows& rows, int64_t row, float* HWY_RESTRICT to) {
  constexpr int kRun = 16, kPerByte = 8 / kBits, kBias = 1 << (kBits - 1);
  const int sign = rows.format.is_signed ? kBias : 0;
  const auto* codes = reinterpret_cast<const uint8_t*>(rows.codes) + row * rows.stride_bytes;
  for (int64_t first = 0; first < rows.depth; first += kRun, codes += kRun / kPerByte) {
    const int64_t at = row * rows.scale_stride + ((rows.first + first) >> rows.format.group_bits);
    const float scale = rows.scales[at], offset = rows.format.has_offsets ? rows.offsets[at] : 0;
    for (int i = 0; i < kRun; ++i) {
      const int code = codes[i / kPerByte] >> (i % kPerByte * kBits) & ((1 << kBits) - 1);
      to[first + i] = scale * ((code ^ sign) - kBias) + offset;
    }
  }
}

void decode(const EncodedRows& rows, float* to, int64_t row_stride) {
  const WeightFormat& format = rows.format;
  for (int64_t row = 0; row < rows.count; ++row, to += row_stride) {
    if (format.has_blocks()) {
      decode_plainly(format.encoding, rows.codes + row * rows.stride_bytes, rows.depth, to);
    } else {
      (format.bits == 2 ? decode_codes<2> : format.bits == 4 ? decode_codes<4> : decode_codes<8>)(rows, row, to);
    }
  }
}

BlockRoutines block_routines(const WeightFormat&, bool) { return {&decode}; }

#endif

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

BlockRoutines BlockRoutines::get(Isa isa, const WeightFormat& format) {
  return CANTER_FOR_ISA(isa, block_routines)(format, has_byte_dots(isa));
}

RunDecoder::RunDecoder(Isa isa, Encoding encoding)
    : encoding_(encoding), decode_(BlockRoutines::get(isa, {encoding}).decode) {}

void RunDecoder::operator()(const std::byte* blocks, int64_t first, int64_t count, int64_t runs, int64_t stride,
                            float* to, int64_t to_stride) const {
  const bool are_whole = (first | count | stride) % info(encoding_).block_elements == 0;
  if (are_whole && count % BlockRoutines::kDepthMultiple == 0 && count <= UnpackedRow::kDepth) {
    decode_({{encoding_}, blocks + bytes_before(encoding_, first), runs, count, bytes_before(encoding_, stride)}, to,
            to_stride);
    return;
  }
  for (int64_t i = 0; i < runs; ++i) (*this)(blocks, first + i * stride, count, to + i * to_stride);
}

void RunDecoder::operator()(const std::byte* blocks, int64_t first, int64_t count, float* to) const {
  constexpr int64_t kLargestBlock = 256;
  const int64_t block = info(encoding_).block_elements, unit = std::max(block, BlockRoutines::kDepthMultiple);
  for (int64_t done = 0; count > 0; first += done, count -= done, to += done) {
    const int64_t skip = first & (block - 1);
    EncodedRows row{
        {encoding_}, blocks + bytes_before(encoding_, first), 1, std::min(count & -unit, UnpackedRow::kDepth)};
    if (skip == 0 && row.depth > 0) {
      decode_(row, to, 0);
      done = row.depth;
      continue;
    }
    alignas(kCacheLine) float part[kLargestBlock];
    done = std::min(count, unit - skip);
    row.depth = round_up(skip + done, block);
    decode_(row, part, 0);
    std::copy_n(part + skip, done, to);
  }
}

}  // namespace canter::cpu
#endif
