#pragma once

#include <array>

#include "cpu/kernels/sort_rows.h"

namespace canter::cpu {

// Sorts one row by any number of keys. Only the bits in which the row's codes differ count. Those of all keys are
// strung together and cut into digits of 32 bits, so several keys of small range make one digit. The row is sorted by
// the first digit, and each run of ties by the next.
class RadixSort {
 public:
  // Reads the keys of the row at flat position `start`. `routines` are used on digits.
  RadixSort(const SortJob& job, int64_t start, const KeyCodes<uint32_t>& routines);

  static uint64_t word(uint32_t digit, int64_t index) { return uint64_t{digit} << 32 | index; }
  static int64_t index(uint64_t word) { return static_cast<uint32_t>(word); }

  // Of at most KeyCodes::kChunk elements, at indices `step` apart from `first` on.
  void first_digits(int64_t first, int64_t step, int64_t count, uint32_t* digits) const;
  // Takes words of first digits, in the order of their indices. `spare` has room for as many.
  void sort(uint64_t* words, uint64_t* spare, int64_t count) const { sort_from(0, words, spare, count); }

 private:
  struct Field : CodeField {
    int key;
  };
  struct Digit {
    int first_field, end_field, bits;
  };

  void sort_from(int digit, uint64_t* words, uint64_t* spare, int64_t count) const;
  void replace_digits(const Digit& digit, uint64_t* words, int64_t count) const;

  const SortJob& job_;
  int64_t start_;
  const KeyCodes<uint32_t>& routines_;
  // The code of a key reaches into at most three digits.
  std::array<Field, 3 * KeySortKernel::kMaxKeys> fields_;
  std::array<Digit, 2 * KeySortKernel::kMaxKeys> digits_;
  int digit_count_ = 1;
};

}  // namespace canter::cpu
