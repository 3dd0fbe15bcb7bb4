// The steps that call the kernel library.
#include "cpu/kernels/convolution.h"
#include "cpu/kernels/fft.h"
#include "cpu/kernels/linalg.h"
#include "cpu/kernels/sort.h"
#include "cpu/kernels/transpose.h"
#include "cpu/lowering/rules.h"
#include "cpu/tiled_step.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;

// A step for a kernel whose `run` takes these arrays and a workspace.
template <typename LibraryKernel, typename... Buffers>
Step step_for(LibraryKernel kernel, Buffers... buffers) {
  const ScratchSize scratch = kernel.scratch();
  return {[=, kernel = std::move(kernel)](const Frame& frame) {
            kernel.run(frame[buffers]..., frame.workspace);
            return Status();
          },
          scratch};
}

// A sort's buffers are its results, its operands, and the comparator's own inputs.
struct SortBuffers {
  SmallVector<SortPayload, 4> payloads(const Frame& frame) const {
    SmallVector<SortPayload, 4> list;
    for (size_t i = 0; i < widths.size(); ++i) {
      if (wanted[i]) list.push_back({frame[operand(i)], frame[all[i]], widths[i]});
    }
    return list;
  }
  Ref operand(size_t i) const { return all[widths.size() + i]; }

  Refs all;
  std::vector<bool> wanted;
  std::vector<int> widths;
};

struct Comparison {
  const Frame& frame;
  const Kernel& kernel;
  const SortBuffers& buffers;

  static bool less(void* context, int, int64_t i, int64_t j) {
    const auto& [frame, kernel, buffers] = *static_cast<Comparison*>(context);
    const auto address = [](const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); };
    bool verdict = false;
    SmallVector<uintptr_t, 16> arguments{0, 1, address(&verdict)};
    const size_t count = buffers.widths.size();
    for (size_t k = 0; k < count; ++k) {
      for (const int64_t position : {i, j})
        arguments.push_back(address(frame[buffers.operand(k)] + position * buffers.widths[k]));
    }
    for (size_t k = 2 * count; k < buffers.all.size(); ++k) arguments.push_back(address(frame[buffers.all[k]]));
    frame.code.run(kernel, arguments.data());
    return verdict;
  }
};

std::byte* buffer(const uintptr_t* arguments, int i, int64_t offset = 0) {
  return reinterpret_cast<std::byte*>(arguments[kFirstBufferArgument + i] + offset);
}

// Calls `run` with the epilogue for one run of a step.
template <typename Run>
Step step_with_epilogue(std::optional<EpilogueKernel> then, ScratchSize scratch, Run run) {
  return {[then = std::move(then), run = std::move(run)](const Frame& frame) {
            const auto finish = [&](Range rows, Range columns) {
              Arguments arguments{static_cast<uintptr_t>(rows.begin), static_cast<uintptr_t>(rows.end)};
              for (const Ref ref : then->buffers) arguments.push_back(reinterpret_cast<uintptr_t>(frame[ref]));
              arguments.push_back(columns.begin);
              arguments.push_back(columns.end);
              frame.code.run(then->kernel, arguments.data());
            };
            run(frame, then ? Epilogue(finish) : Epilogue());
            return Status();
          },
          scratch};
}

Range range_at(const uintptr_t* arguments, int first) {
  return {static_cast<int64_t>(arguments[first]), static_cast<int64_t>(arguments[first + 1])};
}

}  // namespace

RowKernel matmul_rows(const MatmulKernel& kernel, Narrows narrows) {
  return {[=](const Code&, const uintptr_t* arguments, std::byte* scratch) {
            MatmulKernel::Part part{range_at(arguments, kBeginArgument)};
            if (narrows != Narrows::kNothing)
              (narrows == Narrows::kDepth ? part.depth : part.columns) = range_at(arguments, kFirstBufferArgument + 3);
            kernel.run_rows(buffer(arguments, 1), buffer(arguments, 2), buffer(arguments, 0), part, scratch);
          },
          kernel.rows_scratch_bytes()};
}

RowKernel fft_rows(Value x, Isa isa, int64_t rows, int64_t block_rows) {
  const Shape& input = x.operand(0).shape();
  const auto plan = [&](int64_t count) {
    return FftKernel(isa, x->as<FftType>(),
                     {input.type, concat(Dims{count}, DimsView(input.dims).last(x->dims.size()))}, x->dims);
  };
  const FftKernel whole = plan(block_rows);
  const FftKernel last = rows % block_rows ? plan(rows % block_rows) : whole;
  return {[=, in_bytes = input.bytes() / rows, out_bytes = x.shape().bytes() / rows](
              const Code&, const uintptr_t* arguments, std::byte* scratch) {
            const int64_t begin = arguments[kBeginArgument];
            (arguments[kEndArgument] - begin == block_rows ? whole : last)
                .run(buffer(arguments, 1, begin * in_bytes), buffer(arguments, 0, begin * out_bytes),
                     {nullptr, scratch});
          },
          std::max(whole.scratch().total(1), last.scratch().total(1))};
}

Step pack_step(const MatmulKernel& kernel, Ref packed, Ref b) {
  return {[=](const Frame& frame) {
    kernel.pack_b(frame[b], frame[packed], frame.workspace.pool);
    return Status();
  }};
}

Step matmul_step(const MatmulKernel& kernel, Ref c, Ref a, Ref b, bool b_is_packed,
                 std::optional<EpilogueKernel> then) {
  return step_with_epilogue(std::move(then), kernel.scratch(), [=](const Frame& frame, const Epilogue& epilogue) {
    b_is_packed ? kernel.run_packed(frame[a], frame[b], frame[c], frame.workspace, epilogue)
                : kernel.run(frame[a], frame[b], frame[c], frame.workspace, epilogue);
  });
}

Step convolution_step(Value x, Isa isa, const Refs& buffers, std::optional<EpilogueKernel> then) {
  const ConvolutionKernel kernel(isa, x->as<Convolution>(), x.operand(0).shape(), x.operand(1).shape(), x.shape());
  return step_with_epilogue(std::move(then), kernel.scratch(), [=](const Frame& frame, const Epilogue& epilogue) {
    kernel.run(frame[buffers[1]], frame[buffers[2]], frame[buffers[0]], frame.workspace, epilogue);
  });
}

Step library_step(Value x, Isa isa, const Refs& buffers) {
  const Shape& first = x.operand(0).shape();
  switch (x->op) {
    case Op::kTranspose: return step_for(TransposeKernel(isa, first, x->dims), buffers[1], buffers[0]);
    case Op::kFft: return step_for(FftKernel(isa, x->as<FftType>(), first, x->dims), buffers[1], buffers[0]);
    case Op::kCholesky: return step_for(CholeskyKernel(isa, first, x->index), buffers[1], buffers[0]);
    case Op::kTriangularSolve:
      return step_for(TriangularSolveKernel(isa, x->as<TriangularSolve>(), x.shape()), buffers[1], buffers[2],
                      buffers[0]);
    case Op::kTopK: {
      const TopKKernel kernel(isa, first, x->index);
      return {[=](const Frame& frame) {
                kernel.run(frame[buffers[2]], frame[buffers[0]], reinterpret_cast<int32_t*>(frame[buffers[1]]),
                           frame.workspace);
                return Status();
              },
              kernel.scratch()};
    }
    default: unreachable("the op has no kernel");
  }
}

Step sort_step(Value x, Isa isa, Refs buffers, const std::vector<bool>& wanted, std::optional<Kernel> comparator) {
  SortBuffers arrays{std::move(buffers), wanted};
  for (const Shape& shape : x->results()) arrays.widths.push_back(byte_width(shape.type));
  if (comparator) {
    const PredicateSortKernel kernel(x.operand(0).sizes(), x->index);
    return {[=](const Frame& frame) {
              Comparison comparison{frame, *comparator, arrays};
              kernel.run(Comparison::less, &comparison, arrays.payloads(frame), frame.workspace);
              return Status();
            },
            kernel.scratch()};
  }
  const SortKey key = *match_sort_key(x);
  const KeySortKernel kernel(isa, x.operand(key.operand).shape(), x->index, key.descending);
  return {[=](const Frame& frame) {
            kernel.run(frame[arrays.operand(key.operand)], arrays.payloads(frame), frame.workspace);
            return Status();
          },
          kernel.scratch()};
}

Step custom_call_step(Value x, CustomCallHandler handler, Refs buffers) {
  std::vector<Shape> shapes = x->tuple;
  for (const Value operand : x.operands()) shapes.push_back(operand.shape());
  const auto call = [results = x->tuple.size(), span = x->span, shapes = std::move(shapes),
                     handler = std::move(handler), buffers = std::move(buffers)](const Frame& frame) {
    std::vector<Tensor> views;
    for (size_t i = 0; i < shapes.size(); ++i) {
      views.emplace_back(shapes[i], std::shared_ptr<std::byte>(std::shared_ptr<void>(), frame[buffers[i]]));
    }
    return handler(std::span(views).subspan(results), std::span(views).first(results), frame.device).at(span);
  };
  // A handler may need the caller's thread, as one in Python does.
  return {call, {}, [call](const Team& team) -> Status {
            for (const Frame* frame : team.frames) CANTER_TRY(call(*frame));
            return {};
          }};
}

}  // namespace canter::cpu
