#include "cpu/plan/chains.h"

#include <algorithm>

namespace canter::cpu {
namespace {

using emit::ChainPart;
using Parts = std::vector<ChainPart>;

// A chain holds a copy of each kernel. More of them would not stay in the instruction caches.
constexpr ptrdiff_t kMaxParts = 128;
// A chain spells a copy out, a vector at a time, so this is at most 64 loads and stores.
constexpr int64_t kMaxCopyBytes = 2 << 10;

bool is_small(const Step& step) {
  if (const auto* copy = step.as<Copy>()) return copy->bytes <= kMaxCopyBytes;
  return step.as<RunKernel>() && step.as<RunKernel>()->kernel.most_shares() <= 1;
}

// Appends small steps, and gives their cost.
Cost append(std::span<const Step> steps, Parts& parts) {
  Cost total = 0;
  for (const Step& step : steps) {
    if (const auto* run = step.as<RunKernel>()) {
      parts.push_back({.kind = ChainPart::Kind::kKernel, .size = run->kernel.units, .function = run->kernel.number});
      total += run->kernel.cost;
    } else {
      parts.push_back({.kind = ChainPart::Kind::kCopy, .size = step.as<Copy>()->bytes});
      total += cost::kNanosecond;
    }
    for (const Operand& operand : step.operands)
      parts.back().addresses.push_back({operand.at.buffer, operand.at.offset});
  }
  return total;
}

// With one step for each stretch of several small ones.
Steps chained(Steps steps, CodeBuilder& code) {
  Steps fewer;
  for (auto first = steps.begin(); first != steps.end();) {
    const auto last = std::find_if_not(first, first + std::min(kMaxParts, steps.end() - first), is_small);
    if (last - first < 2) {
      fewer.push_back(std::move(*first++));
      continue;
    }
    Parts parts;
    append({first, last}, parts);
    Chain chain{{std::make_move_iterator(first), std::make_move_iterator(last)}, code.add(parts)};
    fewer.push_back({.action = std::move(chain), .origin = {"small kernels"}});
    first = last;
  }
  return fewer;
}

}  // namespace

void chain_small_steps(Block& block, CodeBuilder& code) {
  if (!code.machine().is_interpreted) block.steps = chained(std::move(block.steps), code);
}

void chain_small_steps(Loop& loop, CodeBuilder& code) {
  if (code.machine().is_interpreted) return;
  Steps& body = loop.body.steps;
  if (std::ssize(loop.condition) + !loop.count + std::ssize(body) > kMaxParts ||
      !std::ranges::all_of(loop.condition, is_small) || !std::ranges::all_of(body, is_small)) {
    loop.condition = chained(std::move(loop.condition), code);
    body = chained(std::move(body), code);
    return;
  }
  Parts parts;
  Cost round = cost::kNanosecond + append(loop.condition, parts);
  if (!loop.count) parts.push_back({ChainPart::Kind::kStopUnless, {{loop.goes_on.buffer, loop.goes_on.offset}}});
  round += append(body, parts);
  loop.whole = {code.add(parts), 1 + static_cast<int64_t>(cost::kBetweenStopChecks / round)};
}

}  // namespace canter::cpu
