// Loops. The small steps of a body are chained into one function, and so is the whole loop if it has no others.
#include <algorithm>

#include "cpu/steps.h"

namespace canter::cpu {
namespace {

// A chain holds a copy of each kernel. More of them would not stay in the instruction caches.
constexpr ptrdiff_t kMaxLinks = 128;
// A chain returns about this often, so that a run can be stopped.
constexpr double kNanosecondsPerCall = 1e6;

class Chain {
 public:
  // Nothing unless every step is a link, and there is machine code.
  static std::optional<Chain> of(std::span<const Step> steps, CodeBuilder& code) {
    if (steps.size() > kMaxLinks || std::ranges::count(steps, nullptr, &Step::link)) return std::nullopt;
    std::vector<Link> links;
    double nanoseconds = 1;
    for (const Step& step : steps) nanoseconds += links.emplace_back(*step.link).nanoseconds;
    const std::optional<Kernel> kernel = code.add(links);
    if (!kernel) return std::nullopt;
    return Chain(*kernel, 1 + static_cast<int64_t>(kNanosecondsPerCall / nanoseconds));
  }

  // Whether no link has stopped it.
  bool run(const Frame& frame, int64_t times) const {
    const uintptr_t arguments[] = {reinterpret_cast<uintptr_t>(frame.addresses), reinterpret_cast<uintptr_t>(&times)};
    frame.code.run(kernel_, arguments);
    return times == 0;
  }

  Status repeat(const Frame& frame, int64_t times) const {
    while (times > 0 && run(frame, std::min(times, times_per_call_))) {
      times -= times_per_call_;
      CANTER_TRY(frame.watch.check());
    }
    return {};
  }

 private:
  Chain(const Kernel& kernel, int64_t times_per_call) : kernel_(kernel), times_per_call_(times_per_call) {}

  Kernel kernel_;
  int64_t times_per_call_;
};

// With one step for each run of links.
Steps chained(Steps steps, CodeBuilder& code) {
  Steps fewer;
  for (auto first = steps.begin(); first != steps.end();) {
    const auto last = std::ranges::find(first, first + std::min(kMaxLinks, steps.end() - first), nullptr, &Step::link);
    if (const auto chain = last - first > 1 ? Chain::of({first, last}, code) : std::nullopt) {
      fewer.push_back({[chain = *chain](const Frame& frame) {
        chain.run(frame, 1);
        return Status();
      }});
      fewer.back().op = "small kernels";
      first = last;
    } else {
      do fewer.push_back(std::move(*first++));
      while (first < last);
    }
  }
  return fewer;
}

}  // namespace

Step loop_step(Steps condition, Ref goes_on, Steps body, CodeBuilder& code) {
  Steps links;
  for (const Step& step : condition) links.push_back({.link = step.link});
  links.push_back({.link = std::make_shared<Link>(Link{Link::Kind::kStopUnless, {goes_on}})});
  for (const Step& step : body) links.push_back({.link = step.link});
  const std::optional<Chain> whole = Chain::of(links, code);
  if (!whole) {
    condition = chained(std::move(condition), code);
    body = chained(std::move(body), code);
  }
  const auto parts = std::make_shared<const std::pair<Steps, Steps>>(std::move(condition), std::move(body));
  return {[=](const Frame& frame) -> Status {
            if (whole) return whole->repeat(frame, INT64_MAX);
            while (true) {
              CANTER_TRY(run_steps(parts->first, frame));
              if (*frame[goes_on] == std::byte{0}) return {};
              if (parts->first.empty()) CANTER_TRY(frame.watch.check());
              CANTER_TRY(run_steps(parts->second, frame));
            }
          },
          enough_for_either(scratch_for(parts->first), scratch_for(parts->second)),
          [=](const Team& team) { return loop_together(parts->first, goes_on, parts->second, team); }};
}

Step repeat_step(int64_t times, Steps steps, CodeBuilder& code) {
  const std::optional<Chain> whole = Chain::of(steps, code);
  const auto body = std::make_shared<const Steps>(whole ? std::move(steps) : chained(std::move(steps), code));
  const auto repeat = [=](const auto& run) -> Status {
    for (int64_t i = 0; i < times && !body->empty(); ++i) CANTER_TRY(run(*body));
    return {};
  };
  return {[=](const Frame& frame) {
            if (whole) return whole->repeat(frame, times);
            return repeat([&](const Steps& once) { return run_steps(once, frame); });
          },
          scratch_for(*body),
          [=](const Team& team) { return repeat([&](const Steps& once) { return run_together(once, team); }); }};
}

}  // namespace canter::cpu
