#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "cpu/codegen/vectorize.h"
#include "cpu/emit/assembler.h"
#include "cpu/program/program.h"

namespace canter::cpu {

// Collects the generated kernels of one program.
class CodeBuilder {
 public:
  // There is no assembler for a machine that is interpreted.
  CodeBuilder(const Machine& machine, std::unique_ptr<emit::Assembler> assembler, bool keep_listing)
      : machine_(machine), assembler_(std::move(assembler)), keep_listing_(keep_listing) {}

  const Machine& machine() const { return machine_; }
  // A nest that equals an earlier one gets the same kernel.
  Kernel add(Nest nest, Cut cut = {});
  // Gives the number of the chain's function. The machine must not be interpreted.
  int add(std::span<const emit::ChainPart> chain);
  // The vector IR of every kernel, if it was to be kept.
  const std::string& listing() const { return listing_; }
  // Moves the code into the program.
  void finish(Program& program);

 private:
  const Machine machine_;
  std::unique_ptr<emit::Assembler> assembler_;
  const bool keep_listing_;
  int count_ = 0;
  std::vector<vir::Function> functions_;
  std::vector<KernelTraits> traits_;
  std::unordered_map<std::string, Kernel> kernels_;
  std::string listing_;
};

}  // namespace canter::cpu
