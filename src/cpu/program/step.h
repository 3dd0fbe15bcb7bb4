#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "cpu/kernels/convolution.h"
#include "cpu/kernels/encoded_matmul.h"
#include "cpu/kernels/fft.h"
#include "cpu/kernels/grouped_matmul.h"
#include "cpu/kernels/linalg.h"
#include "cpu/kernels/matmul.h"
#include "cpu/kernels/row_sums.h"
#include "cpu/kernels/small_matrices.h"
#include "cpu/kernels/sort.h"
#include "cpu/kernels/total.h"
#include "cpu/kernels/transpose.h"
#include "cpu/machine/cost.h"
#include "cpu/program/buffer.h"
#include "runtime/host_function.h"

// What a program does: a list of steps, each an action on some buffers.
namespace canter::cpu {

struct Step;
using Steps = std::vector<Step>;

// A buffer that a step reads or writes.
struct Operand {
  Ref at;
  bool is_written = false;
  // For one that is updated in place: the buffer whose contents are there before.
  BufferId updates = kNoBuffer;
};
using Operands = SmallVector<Operand, 4>;

inline Operand reading(Ref at) { return {at}; }
inline Operand writing(Ref at) { return {at, true}; }

// Steps, and what they leave for their caller.
struct Block {
  // Says that an array lies where the caller expects a result, so that it needs no copy. It takes no time.
  struct Handover {
    BufferId from, to;
  };

  Steps steps;
  std::vector<Handover> handovers;
};

// A generated function. A call covers a range of its units, which must begin and end at multiples of `granule`, or end
// at `units`. Its arguments are as vir/function.h lists them.
struct Kernel {
  int number = 0;
  int64_t units = 1, granule = 1;
  Cost cost = 0;  // Of all its units.

  // Into how many ranges it is worth cutting.
  int64_t most_shares() const;
};

// The actions. Unless a comment says otherwise, a step's operands are its results and then what it reads.

struct RunKernel {
  Kernel kernel;
};

struct Copy {
  int64_t bytes;
};

// Rearranges the right operand of a matmul or a convolution.
struct Pack {
  std::variant<MatmulKernel, ConvolutionKernel> kernel;

  int64_t bytes() const;
  // Two with equal descriptions make the same bytes of one operand.
  Dims describe() const;
};

struct Matmul {
  enum class Right : uint8_t {
    kAsStored,
    kPacked,       // By an earlier step.
    kPackedInRun,  // By the tiled run around it, a few batches at a time.
  };

  MatmulKernel kernel;
  Right right = Right::kAsStored;
  // None, or a generated kernel that takes rows and columns. It runs on each block of the result.
  Steps epilogue;
};

// If its kernel has been packed, that is one more operand.
struct Convolve {
  ConvolutionKernel kernel;
  Steps epilogue;  // As for a matmul.
};

// A kernel whose `run` takes what it reads, its results and a workspace.
struct RunLibrary {
  std::variant<TransposeKernel, FftKernel, CholeskyKernel, LuKernel, TriangularSolveKernel, SmallMatrixKernel,
               TopKKernel, RowSumsKernel, EncodedMatmulKernel, GroupedMatmulKernel>
      kernel;
};

// It has a result for each array that it sorts. After those arrays come any that a comparator reads.
struct Sort {
  struct ByKey {
    KeySortKernel kernel;
    SmallVector<int, 2> arrays;  // By key.
  };
  struct ByComparator {
    PredicateSortKernel kernel;
    Kernel comparator;
  };
  struct Array {
    int element_bytes;
    bool is_wanted;  // Otherwise its result is not written.
  };

  std::variant<ByKey, ByComparator> order;
  std::vector<Array> arrays;
};

// An FFT in a tiled run, planned for a whole block of rows and for the last one.
struct TiledFft {
  FftKernel whole, last;
  int64_t input_row_bytes, result_row_bytes;
};

// A sum over the rows of a tiled run. It reads those rows, and for a matmul the right operand.
struct Total {
  TotalKernel kernel;
};

// Takes a block of rows through all its steps before the next block, on as many threads as there are. The steps are
// generated kernels, matmuls and FFTs, and after those any totals.
struct TiledRun {
  // Within a row, every column that the mask hides holds the same values. So a block runs on just the range of columns
  // that it needs, and on one hidden column to stand for the rest. It runs again on all of them if that one adds
  // anything to a sum. No column is skipped if the right operand of such a sum is not finite.
  struct Mask {
    // How one step takes part.
    struct Part {
      bool takes_columns = false;
      // If it sums over the columns: the tile of its terms, and their type.
      BufferId terms = kNoBuffer;
      ElementType type = ElementType::kF32;
      // Columns are skipped only if the results of this reduction are at least `least`, and if none of this matmul
      // could pass `most` in magnitude.
      double least = -INFINITY, most = INFINITY;
    };

    int64_t columns;
    Steps probe;              // One kernel, which writes whether each column is visible.
    std::vector<Part> parts;  // By step.
  };

  // Totals take a stripe of several blocks at a time, in order, so that no sum depends on the threads.
  struct Stripes {
    int64_t batch_rows, rows;  // Each batch has totals of its own, and starts a stripe.
    BufferId tiles;            // Those that hold a whole stripe.
    bool are_private;          // Whether each worker takes whole batches. Otherwise all share each stripe.
  };

  Steps steps;
  int64_t rows = 0, block_rows = 0;
  BufferId tiles = kNoBuffer;
  std::optional<Stripes> stripes;
  std::optional<Mask> mask;
};

// Small kernels and copies, and a generated function that does them all. See emit/assembler.h.
struct Chain {
  Steps steps;
  int function;
};

// Its operands are the state.
struct Loop {
  // A chain that runs the condition and the body, and how often it may before it must look for a stop.
  struct WholeChain {
    int function;
    int64_t times_per_call;
  };

  // With a count there is no condition. Otherwise the condition leaves a boolean at `goes_on`.
  std::optional<int64_t> count;
  Steps condition;
  Ref goes_on;
  Block body;
  std::optional<WholeChain> whole;
};

// Runs the block that the i32 at `index` picks, or the last one if that is out of range. Its operands are the results.
struct Branch {
  Ref index;
  std::vector<Block> blocks;
};

// Writes the device's number as a u32.
struct DeviceNumber {};

// Devices run it together, in groups. The array is split or joined along its first dimension.
struct Collective {
  enum class Kind : uint8_t { kAllReduce, kReduceScatter, kAllGather, kAllToAll, kPermute, kBroadcast };

  Kind kind;
  std::vector<Dims> groups;  // For a permute, pairs of a source and a target.
  Shape operand;
  // For the first two kinds. It combines two flat arrays like the result, by rows of one element, and may write over
  // the first.
  std::optional<Kernel> combine;
};

struct HostCall {
  runtime::HostFunction function;
  std::vector<Shape> shapes;  // By operand.
  bool has_side_effect = false;
};

// What only the compiler knows of a step, for `canter explain`. Steps that do one op's work in parts share it.
struct Details {
  struct Part {
    Origin origin;
    Cost cost;                               // A rough figure, by which the step's time is shared out among its ops.
    ElementType type = ElementType::kToken;  // Of its first operand.
  };

  std::vector<Part> ops;  // All that is fused into it.
  double flops = 0, bytes = 0;
  bool only_rearranges = false;  // It computes nothing, as a transpose or a concatenation of stored arrays does.
  // For each result that goes to memory, why it is not computed inside its readers.
  std::vector<std::string> unfused;
};

struct Step {
  std::variant<RunKernel, Copy, Pack, Matmul, Convolve, RunLibrary, Sort, TiledFft, Total, TiledRun, Chain, Loop,
               Branch, DeviceNumber, Collective, HostCall>
      action;
  // A step that holds others also reads and writes what they do.
  Operands operands;
  Origin origin;
  std::shared_ptr<const Details> details;  // Only if the compiler was asked for them.
  int number = 0;                          // In the program, counting each step before those that it holds.

  template <typename Action>
  const Action* as() const {
    return std::get_if<Action>(&action);
  }
  // The lists of steps that it holds, in order.
  SmallVector<const Steps*, 2> inner() const;
};

// Lets `std::visit` take a lambda for each action.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace canter::cpu
