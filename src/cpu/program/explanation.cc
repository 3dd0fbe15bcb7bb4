#include "cpu/program/explanation.h"

#include <map>

#include "base/wording.h"

namespace canter::cpu {
namespace {

constexpr int kNone = Explanation::kNone;
// A smaller array is copied in about the time that it takes to start a step.
constexpr double kLeastNotedBytes = 1 << 10;

void add_note(Explanation::Entry& entry, Explanation::Note note) {
  if (std::ranges::count(entry.notes, note) == 0) entry.notes.push_back(std::move(note));
}

bool is_fused_loop(const Step& step) { return step.as<RunKernel>() && step.origin.op == "while"; }

std::string kind_of(const Step& step) {
  if (is_fused_loop(step)) return "fused loop";
  if (step.as<RunKernel>()) return "fusion";
  if (step.as<Pack>()) return "pack";
  if (step.as<TiledRun>()) return "tiled";
  const bool has_epilogue = (step.as<Matmul>() || step.as<Convolve>()) && !step.inner()[0]->empty();
  return std::string(step.origin.op) + (has_epilogue ? "+fusion" : "");
}

class Explainer {
 public:
  Explainer(const Program& program, const Timings& timings)
      : program_(program),
        timings_(timings),
        entry_of_(program.step_count, kNone),
        writers_(program.buffers.size(), kNone) {}

  Explanation run() && {
    add(program_.main.steps, kNone);
    for (auto& [buffer, block] : blocks_) out_.blocks.push_back(std::move(block));
    if (!program_.prelude.kept.empty()) add_prelude();
    for (const auto& [step, begin, end] : timings_.events) {
      if (entry_of_[step] != kNone) out_.events.push_back({entry_of_[step], begin, end});
    }
    out_.entry_of_step = std::move(entry_of_);
    return std::move(out_);
  }

 private:
  // It comes last, since it is no part of the runs that are timed, nor of their memory.
  void add_prelude() {
    int64_t bytes = 0;
    for (const BufferId kept : program_.prelude.kept) bytes += program_.buffers[kept].bytes;
    outermost_ = static_cast<int>(out_.entries.size());
    Explanation::Entry& entry = out_.entries.emplace_back();
    entry.kind = "prelude";
    entry.title = fmt::format("once, at the first run; keeps {} in {}", size_text(static_cast<double>(bytes)),
                              counted(program_.prelude.kept.size(), "array"));
    add(program_.prelude.block.steps, outermost_);
  }

  void add(const Steps& steps, int parent) {
    for (const Step& step : steps) {
      if (const auto* chain = step.as<Chain>()) {
        add(chain->steps, parent);
        entry_of_[step.number] = entry_of_[chain->steps[0].number];
      } else {
        add(step, parent);
      }
    }
  }

  void add(const Step& step, int parent) {
    const bool is_control = step.as<Branch>() || step.as<Loop>();
    const bool goes_on = step.details && step.details.get() == last_details_;
    if (!goes_on) open_entry(step, parent, is_control);
    last_details_ = step.details.get();
    const int number = entry_of_[step.number] = static_cast<int>(out_.entries.size()) - 1;
    if (parent == kNone) outermost_ = number;
    if (step.number < timings_.totals.size()) {
      out_.entries[number].calls = timings_.totals[step.number].calls;
      out_.entries[number].seconds += timings_.totals[step.number].seconds;
    }
    if (!is_control) {
      note_slowness(step, out_.entries[number]);
      return for_each_step({&step, 1}, [&](const Step& part) { note_operands(part, number); });
    }
    if (const auto* branch = step.as<Branch>()) note_read(branch->index.buffer, number);
    note_operands(step, number);
    for (const Steps* steps : step.inner()) add(*steps, number);
    note_operands(step, number);
  }

  void open_entry(const Step& step, int parent, bool is_control) {
    Explanation::Entry& entry = out_.entries.emplace_back();
    if (step.details) static_cast<Details&>(entry) = *step.details;
    if (const auto* copy = step.as<Copy>()) entry.bytes = 2 * static_cast<double>(copy->bytes);
    if (!step.details) entry.ops = {{step.as<Copy>() ? cause_of_copy(step) : step.origin, cost::kSimple}};
    entry.kind = kind_of(step);
    entry.parent = parent;
    const Step* last = &step;
    const auto name = [&](const Step& part) {
      if (part.operands.empty() && !part.inner().empty()) return;
      entry.title += (entry.title.empty() ? "" : ", ") + to_string(part.origin);
      last = &part;
    };
    is_control ? name(step) : for_each_step({&step, 1}, name);
    if (step.as<Copy>()) entry.title = to_string(program_.buffers[step.operands[1].at.buffer].origin);
    entry.title += results_of(*last);
  }

  // The op whose result a copy fills, or else the one whose result it saves.
  const Origin& cause_of_copy(const Step& copy) const {
    const Origin& target = program_.buffers[copy.operands[0].at.buffer].origin;
    return target.op.empty() ? program_.buffers[copy.operands[1].at.buffer].origin : target;
  }

  void note_slowness(const Step& step, Explanation::Entry& entry) const {
    for_each_step({&step, 1}, [&](const Step& part) {
      if (const auto* run = part.as<RunKernel>()) note_traits(program_.traits[run->kernel.number], part, entry);
      if (const auto* sort = part.as<Sort>(); sort && std::holds_alternative<Sort::ByComparator>(sort->order))
        add_note(entry, {"scalar", "calls its comparator for one pair at a time"});
    });
    if (const auto* run = step.as<RunKernel>(); run && !is_fused_loop(step)) {
      entry.is_unshared = run->kernel.cost < cost::kLeastShared || run->kernel.most_shares() <= 1;
      if (run->kernel.cost >= cost::kLeastShared && run->kernel.most_shares() <= 1)
        add_note(entry, {"serial", "is long enough to share among threads, but its loops cannot be split"});
    }
    entry.is_unshared |= is_fused_loop(step);
    if ((step.as<Copy>() || entry.only_rearranges) && entry.bytes >= 2 * kLeastNotedBytes) {
      int loop = entry.parent;
      while (loop != kNone && out_.entries[loop].kind != "while") loop = out_.entries[loop].parent;
      const std::string size = size_text(entry.bytes / 2);
      std::string text = step.as<Copy>()
                             ? fmt::format("copies a whole array of {} for {}", size, to_string(cause_of_copy(step)))
                             : "only rearranges " + size;
      if (loop != kNone) text += fmt::format(", inside the loop #{}", loop);
      add_note(entry, {"copy", std::move(text)});
    }
  }

  // An op that calls the scalar library takes most of its kernel's time.
  static void note_traits(const KernelTraits& traits, const Step& kernel, Explanation::Entry& entry) {
    if (traits.lacks_lanes) add_note(entry, {"scalar", to_string(kernel.origin) + " runs without vector lanes"});
    for (const auto& [op, type] : traits.scalar_calls) {
      const size_t known = entry.notes.size();
      add_note(entry, {"scalar", fmt::format("{} of {} calls the scalar library for every lane", op, name(type))});
      for (Details::Part& part : entry.ops) {
        if (entry.notes.size() > known && part.origin.op == op && part.type == type) part.cost *= cost::kCall;
      }
    }
  }

  std::string results_of(const Step& step) const {
    constexpr int kShown = 4;  // A title should fit in a line.
    std::string text;
    for (int count = 0; const Operand& operand : step.operands) {
      if (!operand.is_written || program_.buffers[operand.at.buffer].origin.op.empty()) continue;
      if (++count > kShown) return text + " ...";
      text += ' ' + to_string(program_.buffers[operand.at.buffer].shape);
    }
    return text;
  }

  void note_operands(const Step& step, int entry) {
    for (const auto& [at, is_written, updates] : step.operands) {
      if (updates != kNoBuffer) note_read(updates, entry);
      if (!is_written) note_read(at.buffer, entry);
    }
    for (const Operand& operand : step.operands) {
      if (operand.is_written) writers_[operand.at.buffer] = entry;
      note_use(operand.at.buffer);
    }
  }

  void note_read(BufferId buffer, int entry) {
    note_use(buffer);
    const int writer = writers_[buffer];
    std::vector<int>& inputs = out_.entries[entry].inputs;
    const bool is_earlier_sibling =
        writer != kNone && writer < entry && out_.entries[writer].parent == out_.entries[entry].parent;
    if (is_earlier_sibling && !std::ranges::binary_search(inputs, writer))
      inputs.insert(std::ranges::lower_bound(inputs, writer), writer);
  }

  // Extends the life of the outermost temporary that the buffer lies in.
  void note_use(BufferId buffer) {
    BufferId temporary = kNoBuffer;
    for (; buffer != kNoBuffer; buffer = program_.buffers[buffer].within.buffer) {
      if (program_.buffers[buffer].kind == Buffer::Kind::kTemporary) temporary = buffer;
    }
    if (temporary == kNoBuffer || program_.buffers[temporary].bytes == 0) return;
    const auto [block, is_new] = blocks_.try_emplace(temporary);
    block->second.last = outermost_;
    if (!is_new) return;
    const Buffer& held = program_.buffers[temporary];
    block->second = {held.origin.op.empty() ? "working memory of " + out_.entries[outermost_].kind
                                            : to_string(held.origin) + ' ' + to_string(held.shape),
                     held.bytes, outermost_, outermost_};
  }

  const Program& program_;
  const Timings& timings_;
  Explanation out_;
  std::vector<int> entry_of_;  // By step.
  std::vector<int> writers_;   // By buffer.
  std::map<BufferId, Explanation::Block> blocks_;
  const Details* last_details_ = nullptr;
  int outermost_ = kNone;
};

}  // namespace

Explanation explain(const Program& program, const Timings& timings) { return Explainer(program, timings).run(); }

}  // namespace canter::cpu
