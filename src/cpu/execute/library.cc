// The steps that call the kernel library.
#include "cpu/execute/frame.h"

namespace canter::cpu {
namespace {

// Empty if there is none.
Epilogue bind_epilogue(const Steps& epilogue, const Frame& frame) {
  if (epilogue.empty()) return {};
  return [&step = epilogue[0], &frame](Range rows, Range columns) {
    Arguments arguments = frame.arguments(step.operands, rows);
    arguments.push_back(columns.begin);
    arguments.push_back(columns.end);
    frame.code.run(step.as<RunKernel>()->kernel.number, arguments.data());
  };
}

// One run of a sort's generated comparator.
struct Comparison {
  const Sort& sort;
  const Operands& operands;
  const Frame& frame;
  int function;

  static bool less(void* context, int, int64_t i, int64_t j) {
    const auto& [sort, operands, frame, function] = *static_cast<Comparison*>(context);
    const auto address = [](const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); };
    bool verdict = false;
    SmallVector<uintptr_t, 16> arguments{0, 1, address(&verdict)};
    const size_t count = sort.arrays.size();
    for (size_t k = 0; k < count; ++k) {
      for (const int64_t position : {i, j})
        arguments.push_back(address(frame[operands[count + k]] + position * sort.arrays[k].element_bytes));
    }
    for (size_t k = 2 * count; k < operands.size(); ++k) arguments.push_back(address(frame[operands[k]]));
    frame.code.run(function, arguments.data());
    return verdict;
  }
};

// For a kernel that takes any number of arrays.
template <typename Kernel>
void run_on_lists(const Kernel& kernel, const Operands& operands, const Frame& frame) {
  SmallVector<const std::byte*, 8> read;
  SmallVector<std::byte*, 5> written;
  for (const Operand& operand : operands)
    operand.is_written ? written.push_back(frame[operand]) : read.push_back(frame[operand]);
  kernel.run(read, written, frame.workspace);
}

}  // namespace

void run_pack(const Pack& pack, const std::byte* from, std::byte* to, runtime::ThreadPool* pool) {
  std::visit([&](const auto& kernel) { kernel.pack_b(from, to, pool); }, pack.kernel);
}

void run_matmul(const Matmul& matmul, const Operands& x, const Frame& frame) {
  const Epilogue epilogue = bind_epilogue(matmul.epilogue, frame);
  matmul.right == Matmul::Right::kPacked
      ? matmul.kernel.run_packed(frame[x[1]], frame[x[2]], frame[x[0]], frame.workspace, epilogue)
      : matmul.kernel.run(frame[x[1]], frame[x[2]], frame[x[0]], frame.workspace, epilogue);
}

void run_convolution(const Convolve& convolve, const Operands& x, const Frame& frame) {
  const std::byte* const packed = x.size() > 3 ? frame[x[3]] : nullptr;
  convolve.kernel.run(frame[x[1]], frame[x[2]], packed, frame[x[0]], frame.workspace,
                      bind_epilogue(convolve.epilogue, frame));
}

void run_library(const RunLibrary& library, const Operands& x, const Frame& frame) {
  const Workspace& workspace = frame.workspace;
  const auto integers = [&](int i) { return reinterpret_cast<int32_t*>(frame[x[i]]); };
  std::visit(Overloaded{[&](const TopKKernel& kernel) { kernel.run(frame[x[2]], frame[x[0]], integers(1), workspace); },
                        [&](const LuKernel& kernel) {
                          kernel.run(frame[x[3]], frame[x[0]], integers(1), integers(2), workspace);
                        },
                        [&](const RowSumsKernel& kernel) {
                          kernel.run(frame[x[1]], frame[x[2]], frame[x[3]], frame[x[0]], workspace);
                        },
                        [&](const SmallMatrixKernel& kernel) { run_on_lists(kernel, x, frame); },
                        [&](const GroupedMatmulKernel& kernel) { run_on_lists(kernel, x, frame); },
                        [&](const EncodedMatmulKernel& kernel) { run_on_lists(kernel, x, frame); },
                        [&](const auto& kernel) {
                          if constexpr (requires { kernel.run(frame[x[1]], frame[x[0]], workspace); }) {
                            kernel.run(frame[x[1]], frame[x[0]], workspace);
                          } else {
                            kernel.run(frame[x[1]], frame[x[2]], frame[x[0]], workspace);
                          }
                        }},
             library.kernel);
}

void run_sort(const Sort& sort, const Operands& x, const Frame& frame) {
  const size_t count = sort.arrays.size();
  SmallVector<SortPayload, 4> payloads;
  for (size_t i = 0; i < count; ++i) {
    if (sort.arrays[i].is_wanted) payloads.push_back({frame[x[count + i]], frame[x[i]], sort.arrays[i].element_bytes});
  }
  if (const auto* by = std::get_if<Sort::ByKey>(&sort.order)) {
    SmallVector<const std::byte*, 4> keys;
    for (const int array : by->arrays) keys.push_back(frame[x[count + array]]);
    return by->kernel.run(keys, payloads, frame.workspace);
  }
  const auto& [kernel, comparator] = std::get<Sort::ByComparator>(sort.order);
  Comparison comparison{sort, x, frame, comparator.number};
  kernel.run(Comparison::less, &comparison, payloads, frame.workspace);
}

}  // namespace canter::cpu
