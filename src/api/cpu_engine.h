#pragma once

#include "api/engine.h"

namespace canter::api {

// A function on the CPU back end, for one device or partitioned for several.
class CpuCode final : public Code {
 public:
  CpuCode(cpu::Executable executable, hlo::Distribution distribution, hlo::DeviceGrid grid)
      : executable(std::move(executable)), distribution(std::move(distribution)), grid_(grid) {}

  // Takes and gives whole arrays.
  Result<std::vector<Tensor>> run(std::span<const Tensor> arguments, const RunOptions& options) const override;
  // Takes and gives the blocks of each of `devices`.
  Result<DeviceArrays> run(const DeviceArrays& blocks, const cpu::LocalDevices& devices,
                           const RunOptions& options) const;
  const CpuCode* on_cpu() const override { return this; }

  const cpu::Executable executable;
  const hlo::Distribution distribution;  // Empty for one device.

 private:
  hlo::DeviceGrid grid_;
};

class CpuEngine final : public Engine {
 public:
  CpuEngine(const CompileOptions& options, std::shared_ptr<RandomKeys> keys)
      : options_(options), keys_(std::move(keys)) {}

  Blocks blocks() const override { return Blocks::kKeepEncoded; }
  Result<std::unique_ptr<const Code>> compile(const Request& request) const override;

 private:
  // The program of one device.
  Result<hlo::Module> ingest(const Request& request, hlo::Distribution& distribution) const;

  const CompileOptions& options_;
  std::shared_ptr<RandomKeys> keys_;
};

}  // namespace canter::api
