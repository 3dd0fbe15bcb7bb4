#include <map>

#include "cpu/program/program.h"

namespace canter::cpu {
namespace {

bool may_overwrite_operands(const Step& step) {
  const auto* library = step.as<RunLibrary>();
  return step.as<RunKernel>() || (library && std::holds_alternative<RowSumsKernel>(library->kernel));
}

// Which arrays hold their values at one point of a run.
class Memory {
 public:
  explicit Memory(const Program& program) : program_(&program), fates_(program.buffers.size()) {}

  bool holds(BufferId buffer) const { return program_->buffers[buffer].bytes == 0 || fates_[buffer].is_there; }

  // Why a buffer is not there.
  std::string what_became_of(BufferId buffer) const {
    const BufferId other = fates_[buffer].overwritten_by;
    return other == kNoBuffer ? "has not been written"
                              : fmt::format("was still live when %{} was written over it", other);
  }

  void write(BufferId buffer) {
    const int64_t bytes = program_->buffers[buffer].bytes;
    if (bytes == 0) return;
    const auto [root, begin] = program_->root_of(buffer);
    for (auto next = held_.lower_bound({root, begin + bytes}); next != held_.begin();) {
      const auto [start, other] = *--next;
      if (start.first != root || start.second + program_->buffers[other].bytes <= begin) break;
      fates_[other] = {.overwritten_by = buffer};
      next = held_.erase(next);
    }
    held_[{root, begin}] = buffer;
    fates_[buffer] = {.is_there = true};
  }

  // Keeps what is there whichever of two ways the run has taken.
  void meet(const Memory& other) {
    std::erase_if(held_, [&](const auto& entry) {
      fates_[entry.second] = other.fates_[entry.second];
      return !fates_[entry.second].is_there;
    });
  }

 private:
  struct Fate {
    bool is_there = false;
    BufferId overwritten_by = kNoBuffer;
  };

  const Program* program_;
  std::vector<Fate> fates_;
  std::map<std::pair<BufferId, int64_t>, BufferId> held_;  // By root and offset. No two overlap.
};

class Verifier {
 public:
  explicit Verifier(const Program& program) : program_(program), memory_(program), is_fixed_(program.buffers.size()) {}

  Status run() && {
    for (BufferId id = 0; id < program_.buffers.size(); ++id) {
      const Buffer& buffer = program_.buffers[id];
      const auto [outer, offset] = buffer.within;
      if (outer != kNoBuffer && (offset < 0 || offset + buffer.bytes > program_.buffers[outer].bytes))
        return error("%{} does not fit in %{}", id, outer);
      is_fixed_[id] = buffer.kind == Buffer::Kind::kInput || buffer.kind == Buffer::Kind::kConstant;
      if (buffer.kind == Buffer::Kind::kConstant) memory_.write(id);
    }
    if (!program_.prelude.kept.empty()) CANTER_TRY(check_prelude());
    for (const BufferId input : program_.inputs) memory_.write(input);
    for (const int64_t i : program_.donated) is_fixed_[program_.inputs[i]] = false;
    CANTER_TRY(check(program_.main));
    for (const BufferId result : program_.results) CANTER_TRY(read(result).prefixed("the caller"));
    return {};
  }

 private:
  // It sees no input. Nothing of its work outlives it but what is kept, which no later step may write.
  Status check_prelude() {
    Memory afterwards = memory_;
    const auto& [steps, handovers] = program_.prelude.block;
    const std::span packs = std::span(steps).last(program_.prelude.packs);
    CANTER_TRY(check(std::span(steps).first(steps.size() - packs.size())));
    CANTER_TRY(hand_over(handovers));
    CANTER_TRY(check(packs));
    for (const BufferId kept : program_.prelude.kept) {
      CANTER_TRY(read(kept).prefixed("the end of the prelude"));
      if (program_.root_of(kept).buffer != kept) return error("%{} is kept, but lies in another buffer", kept);
      is_fixed_[kept] = true;
      afterwards.write(kept);
    }
    memory_ = std::move(afterwards);
    return {};
  }

  Status read(BufferId buffer) const {
    return memory_.holds(buffer) ? Status() : error("reads %{}, which {}", buffer, memory_.what_became_of(buffer));
  }

  Status write(BufferId buffer) {
    const BufferId root = program_.root_of(buffer).buffer;
    if (is_fixed_[root]) return error("writes %{}, which lies in the input or constant %{}", buffer, root);
    memory_.write(buffer);
    return {};
  }

  bool have_one_place(BufferId a, BufferId b) const {
    const Ref first = program_.root_of(a), second = program_.root_of(b);
    return first.buffer == second.buffer && first.offset == second.offset &&
           program_.buffers[a].bytes == program_.buffers[b].bytes;
  }

  Status check(std::span<const Step> steps) {
    for (const Step& step : steps) CANTER_TRY(check(step));
    return {};
  }

  Status check(const Block& block) {
    CANTER_TRY(check(block.steps));
    return hand_over(block.handovers);
  }

  Status hand_over(std::span<const Block::Handover> handovers) {
    for (const auto [from, to] : handovers) {
      CANTER_TRY(read(from).prefixed("the end of a block"));
      if (!have_one_place(from, to)) return error("%{} is handed over as %{}, which lies elsewhere", from, to);
    }
    for (const auto [from, to] : handovers) memory_.write(to);
    return {};
  }

  Status check_operands(const Step& step) {
    for (const auto& [at, is_written, updates] : step.operands) {
      if (!is_written) CANTER_TRY(read(at.buffer));
      if (updates == kNoBuffer) continue;
      CANTER_TRY(read(updates));
      if (!have_one_place(at.buffer, updates))
        return error("updates %{} as %{}, which lies elsewhere", updates, at.buffer);
    }
    for (const Operand& operand : step.operands) {
      if (operand.is_written) CANTER_TRY(write(operand.at.buffer));
    }
    // Only a generated kernel can write each element just after it has read it.
    for (const Operand& operand : step.operands) {
      if (!replaces(step, operand)) CANTER_TRY(still_there(operand.at.buffer));
    }
    return {};
  }

  // Whether a step writes a result over something that it reads, as it may.
  bool replaces(const Step& step, const Operand& operand) const {
    return !operand.is_written && may_overwrite_operands(step) &&
           std::ranges::any_of(step.operands, [&](const Operand& other) {
             return other.is_written && have_one_place(other.at.buffer, operand.at.buffer);
           });
  }

  Status still_there(BufferId buffer) const {
    return memory_.holds(buffer) ? Status() : error("needs %{}, which {}", buffer, memory_.what_became_of(buffer));
  }

  // For steps that overlap in time.
  Status check_side_by_side(const Step& step) {
    for (const Steps* steps : step.inner()) CANTER_TRY(check(*steps));
    Status status;
    for_each_step({&step, 1}, [&](const Step& part) {
      for (const Operand& operand : part.operands) {
        if (status.ok() && program_.buffers[operand.at.buffer].kind != Buffer::Kind::kTile && !replaces(part, operand))
          status = blame(part, still_there(operand.at.buffer));
      }
    });
    return status;
  }

  // An epilogue may overwrite the result, but not what the later blocks are computed from.
  Status check_epilogue(const Step& step, const Steps& epilogue) {
    CANTER_TRY(check(epilogue));
    for (const Operand& operand : step.operands) {
      if (!operand.is_written) CANTER_TRY(blame(step, still_there(operand.at.buffer)));
    }
    return {};
  }

  // A second round finds what the first has destroyed. Inner loops have had theirs by then.
  Status check_loop(const Step& step, const Loop& loop) {
    const bool was_repeating = is_repeating_;
    for (int round = was_repeating; round < 2; ++round) {
      is_repeating_ = round == 1;
      CANTER_TRY(check(loop.condition));
      if (!loop.count) CANTER_TRY(blame(step, read(loop.goes_on.buffer)));
      CANTER_TRY(check(loop.body));
    }
    is_repeating_ = was_repeating;
    return {};
  }

  Status check_branch(const Step& step, const Branch& branch) {
    CANTER_TRY(blame(step, read(branch.index.buffer)));
    const Memory before = memory_;
    std::optional<Memory> after;
    for (const Block& block : branch.blocks) {
      memory_ = before;
      CANTER_TRY(check(block));
      for (const Operand& result : step.operands) CANTER_TRY(blame(step, still_there(result.at.buffer)));
      after ? after->meet(memory_) : void(after = memory_);
    }
    memory_ = *std::move(after);
    return {};
  }

  Status check(const Step& step) {
    if (const auto* branch = step.as<Branch>()) return check_branch(step, *branch);
    CANTER_TRY(blame(step, check_operands(step)));
    return std::visit(
        Overloaded{[&](const Matmul& matmul) { return check_epilogue(step, matmul.epilogue); },
                   [&](const Convolve& convolve) { return check_epilogue(step, convolve.epilogue); },
                   [&](const TiledRun&) { return check_side_by_side(step); },
                   [&](const Chain& chain) { return check(chain.steps); },
                   [&](const Loop& loop) { return check_loop(step, loop); }, [](const auto&) { return Status(); }},
        step.action);
  }

  static Status blame(const Step& step, const Status& status) {
    if (status.ok()) return {};
    return error("step {}, {}, {}", step.number, to_string(step.origin), status.message()).at(step.origin.span);
  }

  const Program& program_;
  Memory memory_;
  std::vector<bool> is_fixed_;  // By buffer.
  bool is_repeating_ = false;
};

}  // namespace

Status verify(const Program& program) { return Verifier(program).run(); }

}  // namespace canter::cpu
