#include "cpu/codegen/code_builder.h"

#include "cpu/codegen/traits.h"

namespace canter::cpu {
namespace {

// Everything that a nest's code depends on.
std::string fingerprint(const Nest& nest, Cut cut) {
  std::string key;
  key.reserve(32 * nest.body.insts.size() + 256);
  const auto put = [&](const auto&... fields) {
    (key.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  };
  const auto put_affine = [&](const Affine& index) {
    put(index.constant, index.terms.size());
    for (const auto& [atom, scale] : index.terms) put(atom, scale, nest.ranges[atom]);
  };
  put(cut.rows, cut.columns, cut.is_repeated, nest.buffers, nest.loops.size(), nest.body.insts.size(),
      nest.affines.size(), nest.accesses.size(), nest.combiner.has_value());
  if (nest.combiner) put(*nest.combiner);
  if (nest.cost) put(*nest.cost);
  for (const Nest::Loop& loop : nest.loops) put(loop.kind, loop.extent, loop.index);
  for (const vir::Inst& inst : nest.body.insts) put(inst.op, inst.type, inst.operand, inst.memory, inst.in, inst.imm);
  std::ranges::for_each(nest.affines, put_affine);
  for (const Nest::Access& access : nest.accesses) {
    put(access.buffer, access.size, access.reads_own_writes);
    put_affine(access.offset);
  }
  for (const vir::Call& call : nest.body.calls) put(call);
  return key;
}

}  // namespace

Kernel CodeBuilder::add(Nest nest, Cut cut) {
  const auto [entry, is_new] = kernels_.try_emplace(fingerprint(nest, cut));
  if (!is_new) return entry->second;
  const Schedule plan = schedule(nest, machine_, cut);
  entry->second = {count_++, plan.partition.units, plan.partition.granule, plan.partition.cost};
  traits_.resize(count_);
  traits_.back() = traits_of(nest, plan);
  vir::Function function = vectorize(nest, plan, machine_);
  if (keep_listing_) {
    listing_ += fmt::format("kernel {}: {} lanes, unrolled {} times, {} units\n{}\n", entry->second.number, plan.lanes,
                            plan.unroll, plan.partition.units, to_text(function));
  }
  assembler_ ? assembler_->add_function(function) : functions_.push_back(std::move(function));
  return entry->second;
}

int CodeBuilder::add(std::span<const emit::ChainPart> chain) {
  using Kind = emit::ChainPart::Kind;
  assembler_->add_chain(chain);
  if (keep_listing_) {
    listing_ += fmt::format("kernel {}: a chain\n", count_);
    for (const emit::ChainPart& part : chain) {
      listing_ += part.kind == Kind::kKernel ? fmt::format("  kernel {}\n", part.function)
                  : part.kind == Kind::kCopy ? fmt::format("  copy {} bytes\n", part.size)
                                             : "  stop if false\n";
    }
    listing_ += '\n';
  }
  return count_++;
}

void CodeBuilder::finish(Program& program) {
  program.functions = std::move(functions_);
  program.traits = std::move(traits_);
  if (assembler_) program.machine_code = assembler_->finish();
}

}  // namespace canter::cpu
