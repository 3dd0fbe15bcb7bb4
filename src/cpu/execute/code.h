#pragma once

#include <memory>

#include "cpu/program/program.h"

namespace canter::cpu {

// The generated kernels of one program, ready to be called. Machine code is in one mapping, which is never writable and
// executable at once.
class Code {
 public:
  // The program must outlive the result. Fails with kFailedPrecondition where the system forbids executable memory.
  static Result<Code> load(const Program& program);

  // Thread-safe.
  void run(int function, const uintptr_t* arguments) const {
    entries_.empty() ? evaluate(function, arguments) : entries_[function](arguments, mapping_.get());
  }
  // Of the machine code and its constants.
  int64_t bytes() const { return bytes_; }

  // Appends the kernels to /tmp/perf-PID.map, where perf looks for the names of generated code.
  Status write_perf_map(const Program& program) const;

 private:
  void evaluate(int function, const uintptr_t* arguments) const;

  std::span<const vir::Function> functions_;  // For the evaluator, which is used if there are no entries.
  std::vector<vir::MachineCode::Entry> entries_;
  std::shared_ptr<std::byte> mapping_;  // The constants, then the instructions.
  int64_t bytes_ = 0;
};

}  // namespace canter::cpu
