#pragma once

#include "cpu/kernels/sort_rows.h"

namespace canter::cpu {

// Sorts many short rows, one in each vector lane, by comparing every pair of elements. No branch depends on the keys,
// and the elements of neighbouring columns are read and written together.
class RankSort {
 public:
  // The codes of all keys together have `key_words` words of 32 bits.
  static bool suits(const SortRows& rows, int key_words);

  RankSort(Isa isa, const SortRows& rows);

  ScratchSize scratch() const;
  // The rows of the payloads' outputs have only the first `kept` places.
  void run(const SortJob& job, int64_t kept, const Workspace& workspace) const;

  // Gives the elements of `rows` rows their places. Element i of row r is at [i * pitch + r] in each array. `ties`
  // order equal codes, and if they are null, the indices do. Rows are taken in whole vectors.
  using Routine = void (*)(const uint32_t* codes, const uint32_t* ties, uint32_t* places, int64_t length, int64_t rows,
                           int64_t pitch);

 private:
  struct Block;

  const uint32_t* find_order(const SortJob& job, const Block& block, uint32_t* scratch) const;

  Routine rank_;
  int64_t length_, block_rows_;
};

}  // namespace canter::cpu
