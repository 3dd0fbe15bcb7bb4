#pragma once

#include "cpu/plan/buffers.h"
#include "cpu/plan/fusion.h"

namespace canter::cpu {

// Works out the details of the steps of one graph, which only `canter explain` asks for.
class Describer {
 public:
  Describer(const hlo::Graph& graph, const TaskList& list, const BufferPlan& buffers, const Machine& machine)
      : graph_(graph), list_(list), buffers_(buffers), fusions_(choose_fusions(graph, machine)) {}

  // Of the group that the buffer plan has come to.
  Details describe(const Group& group) const;

 private:
  void add_task(const Task& task, const Group& group, Details& details) const;
  double bytes_read(std::span<const hlo::NodeId> members, const Group& group) const;
  std::string why_unfused(hlo::Value x) const;

  const hlo::Graph& graph_;
  const TaskList& list_;
  const BufferPlan& buffers_;
  const Fusions fusions_;
};

}  // namespace canter::cpu
