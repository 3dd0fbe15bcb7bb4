// The devices of a process have no threads of their own. They go through the steps together, so a collective never
// waits for one of them, and any number share the pool. Where control flow parts them, each way is taken in turn by the
// devices that chose it.
#include "cpu/steps.h"

namespace canter::cpu {
namespace {

// With this many devices for each thread, it does not matter that they cannot be dealt out evenly.
constexpr int64_t kManyDevicesPerThread = 4;

// Either each device has a thread, or each in turn has them all.
void run_apart(std::span<const Step> steps, const Team& team) {
  const Workspace& all = team.frames[0]->workspace;
  const int64_t devices = std::ssize(team.frames);
  const bool by_device = devices % all.threads() == 0 || devices >= kManyDevicesPerThread * all.threads();
  all.parallel_if(by_device).parallel_for(devices, [&](int64_t i, int) {
    Frame frame = *team.frames[i];
    frame.workspace = frame.workspace.parallel_if(!by_device);
    for (const Step& step : steps) {
      if (!step(frame).ok()) unreachable("a step that can fail must say how devices run it together");
      if (run_is_stopped()) return;
    }
  });
}

template <typename Test>
Team those_where(const Team& team, const Test& holds) {
  Team part{{}, team.is_here, team.collectives};
  std::ranges::copy_if(team.frames, std::back_inserter(part.frames), [&](const Frame* frame) { return holds(*frame); });
  return part;
}

}  // namespace

Status run_together(const Steps& steps, const Team& team) {
  for (auto step = steps.begin(); step != steps.end() && !team.frames.empty();) {
    CANTER_TRY(team.frames[0]->watch.check());
    const auto next = std::find_if(step, steps.end(), [](const Step& later) { return later.together != nullptr; });
    if (next == step) {
      const runtime::TraceSpan span(step->op, step->node);
      CANTER_TRY(step++->together(team));
    } else {
      run_apart({std::exchange(step, next), next}, team);
    }
  }
  return {};
}

Status loop_together(const Steps& condition, Ref goes_on, const Steps& body, const Team& team) {
  for (Team going = team; !going.frames.empty();) {
    CANTER_TRY(going.frames[0]->watch.check());
    CANTER_TRY(run_together(condition, going));
    going.frames = those_where(going, [&](const Frame& frame) { return *frame[goes_on] != std::byte{0}; }).frames;
    CANTER_TRY(run_together(body, going));
  }
  return {};
}

Status branch_together(Ref index, const std::vector<Steps>& branches, const Team& team) {
  // A branch may write over the index.
  std::vector<Team> teams;
  for (size_t i = 0; i < branches.size(); ++i) {
    teams.push_back(
        those_where(team, [&](const Frame& frame) { return chosen_branch(frame[index], branches.size()) == i; }));
  }
  for (size_t i = 0; i < branches.size(); ++i) CANTER_TRY(run_together(branches[i], teams[i]));
  return {};
}

}  // namespace canter::cpu
