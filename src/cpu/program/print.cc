#include "cpu/program/program.h"

namespace canter::cpu {
namespace {

std::string text_of(Ref at) {
  return at.offset ? fmt::format("%{}+{}", at.buffer, at.offset) : fmt::format("%{}", at.buffer);
}

// Such as [%3 <- %0 %1].
std::string text_of(const Operands& operands) {
  std::string written, read;
  for (const auto& [at, is_written, updates] : operands) {
    if (updates != kNoBuffer) read += " " + text_of(Ref{updates});
    if (is_written) {
      written += text_of(at) + " ";
    } else {
      read += " " + text_of(at);
    }
  }
  return operands.empty() ? "" : fmt::format(" [{}<-{}]", written, read);
}

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program) {}

  std::string print() && {
    if (!program_.prelude.kept.empty()) add_under("once, at the first run", program_.prelude.block.steps, 0);
    add(program_.main.steps, 0);
    text_ += '\n';
    for (BufferId id = 0; id < program_.buffers.size(); ++id) add_buffer(id);
    return std::move(text_);
  }

 private:
  void line(int depth, std::string_view text) { text_ += fmt::format("{:{}}{}\n", "", 2 * depth, text); }

  void add(const Steps& steps, int depth) {
    for (const Step& step : steps) add(step, depth);
  }

  // Its node, and the shape of its first result.
  void add_op(const Step& step, int depth, std::string_view how = "") {
    const bool has_result = !step.operands.empty() && (step.operands[0].is_written || step.as<Loop>());
    const std::string shape = has_result ? " " + to_string(program_.buffers[step.operands[0].at.buffer].shape) : "";
    line(depth, fmt::format("{}{}{}{}", to_string(step.origin), shape, how, text_of(step.operands)));
  }

  void add_under(std::string_view heading, const Steps& steps, int depth) {
    line(depth, heading);
    add(steps, depth + 1);
  }

  void add_with_epilogue(const Step& step, const Steps& epilogue, int depth) {
    if (!epilogue.empty()) line(depth++, "for each block");
    add_op(step, depth);
    add(epilogue, depth);
  }

  void add_tiled(const TiledRun& run, int depth) {
    line(depth,
         fmt::format("for each {} of {} rows, in {} bytes{}", run.block_rows, run.rows,
                     program_.buffers[run.tiles].bytes, run.mask ? ", without the columns that are masked" : ""));
    if (run.mask) add(run.mask->probe, depth + 1);
    add(run.steps, depth + 1);
  }

  void add_loop(const Step& step, const Loop& loop, int depth) {
    const std::string times = loop.count ? fmt::format(", {} times", *loop.count) : "";
    add_op(step, depth, loop.whole ? fmt::format("{}, as kernel {}", times, loop.whole->function) : times);
    add(loop.body.steps, depth + 1);
    if (!loop.count) add_under("condition " + text_of(loop.goes_on), loop.condition, depth);
  }

  void add(const Step& step, int depth) {
    std::visit(
        Overloaded{
            [&](const RunKernel& run) { add_op(step, depth, fmt::format(": kernel {}", run.kernel.number)); },
            [&](const Copy& copy) { line(depth, fmt::format("copy {} bytes{}", copy.bytes, text_of(step.operands))); },
            [&](const Pack&) { line(depth, "pack for " + to_string(step.origin) + text_of(step.operands)); },
            [&](const Matmul& matmul) { add_with_epilogue(step, matmul.epilogue, depth); },
            [&](const Convolve& convolve) { add_with_epilogue(step, convolve.epilogue, depth); },
            [&](const Total&) { add_op(step, depth, ", a stripe at a time"); },
            [&](const TiledRun& run) { add_tiled(run, depth); },
            [&](const Chain& chain) { add_under(fmt::format("as kernel {}", chain.function), chain.steps, depth); },
            [&](const Loop& loop) { add_loop(step, loop, depth); },
            [&](const Branch& branch) {
              add_op(step, depth, ", by " + text_of(branch.index));
              for (const Block& block : branch.blocks) add_under("case", block.steps, depth);
            },
            [&](const auto&) { add_op(step, depth); }},
        step.action);
  }

  void add_buffer(BufferId id) {
    // By Buffer::Kind.
    constexpr std::string_view kKinds[] = {"input",     "result", "constant", "kept", "arena",
                                           "temporary", "alias",  "tiles",    "tile"};
    const Buffer& buffer = program_.buffers[id];
    std::string text = fmt::format("%{}: {} of {} bytes", id, kKinds[static_cast<int>(buffer.kind)], buffer.bytes);
    if (buffer.within.buffer != kNoBuffer) text += " in " + text_of(buffer.within);
    if (!buffer.origin.op.empty()) text += ", for " + to_string(buffer.origin);
    line(0, text);
  }

  const Program& program_;
  std::string text_;
};

}  // namespace

std::string to_text(const Program& program) { return Printer(program).print(); }

}  // namespace canter::cpu
