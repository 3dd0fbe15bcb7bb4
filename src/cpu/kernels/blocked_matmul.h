#pragma once

#include <cstdint>

#include "cpu/kernels/microkernel.h"
#include "cpu/kernels/partial_sums.h"
#include "cpu/kernels/workspace.h"

// The loops around the microkernel, and their division among threads, for anything that can be seen as a batch of
// matmuls. A worker packs a block of B that fits in its own L2 cache and runs blocks of rows of A past it, so
// workers share nothing that is written and never wait for each other.
namespace canter::cpu {

// One block of one batch's B.
struct Piece {
  int64_t batch, depth_block, column, columns;
};

// Where the blocks come from. Each call is given the worker's scratch for that operand.
class BlockedOperands {
 public:
  virtual Panels load_b(const Piece& piece, std::byte* scratch) const = 0;
  // Whether load_b costs nothing.
  virtual bool has_packed_b() const = 0;
  // What load_b will read.
  virtual Upcoming locate_b(const Piece& piece) const = 0;
  // Multiplies one block of rows by the piece. `matmul` has its columns, b, update and upcoming set, and its c is the
  // start of the whole result.
  virtual void multiply(const Piece& piece, int64_t row_block, BlockMatmul matmul, std::byte* scratch) const = 0;
  // Follows the last multiply of a block, if the matmul finishes_blocks().
  virtual void finish(const Piece& piece, int64_t row_block) const = 0;

 protected:
  ~BlockedOperands() = default;
};

class BlockedMatmul {
 public:
  // No count is zero. Depths count words.
  struct Sizes {
    int64_t batches, rows, columns, depth;
    int64_t row_blocks, depth_blocks;
    int64_t block_depth;       // Of the deepest block.
    bool dense_result = true;  // Whether the result is one stretch of memory, so that copies of it can be added up.
  };

  // A block takes under a millisecond.
  static constexpr int64_t kBlocksPerStopCheck = 8;

  // The depth that blocks should not exceed.
  static int64_t max_block_depth(const Microkernel& microkernel);

  BlockedMatmul() = default;
  BlockedMatmul(const Microkernel& microkernel, const Sizes& sizes);

  // The most columns that a piece has.
  int64_t block_columns() const { return block_panels_ * microkernel_->panel_columns; }
  // Sets aside the scratch that BlockedOperands::multiply and load_b are given.
  void reserve(int64_t multiply_bytes, int64_t b_bytes);

  // Not if the depth is cut into parts, which are added up at the end.
  bool finishes_blocks() const { return sums_.parts() == 1; }
  const ScratchSize& scratch() const { return scratch_; }
  void run(const BlockedOperands& operands, std::byte* result, const Workspace& workspace) const;

 private:
  struct Split;
  struct Task;

  Split split_for(int threads, bool has_packed_b) const;
  Task task_at(const Split& split, int64_t index) const;
  void run_task(const BlockedOperands& operands, const Task& task, const Piece* following, std::byte* result,
                std::byte* scratch) const;

  const Microkernel* microkernel_ = nullptr;
  Sizes sizes_{};
  int64_t panels_ = 0, block_panels_ = 0;
  double vector_steps_ = 0;  // Multiply-adds of whole vectors, in all.
  PartialSums sums_;
  int64_t b_scratch_offset_ = 0;
  ScratchSize scratch_;
};

}  // namespace canter::cpu
