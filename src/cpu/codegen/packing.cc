#include "cpu/codegen/packing.h"

#include <algorithm>

namespace canter::cpu {
namespace {

using vir::Id;
using vir::Inst;
using vir::kNoId;
using vir::Op;

// Whether an access has no guard, and goes through consecutive elements of so many parts in the last loop.
bool is_run(const Nest& nest, const Schedule& s, const Inst& access, int parts) {
  if ((access.op != Op::kRead && access.op != Op::kWrite) || access.in[2] != kNoId) return false;
  const size_t last = nest.loops.size() - 1;
  const Affine& offset = nest.accesses[access.imm].offset;
  return offset.scale_of(nest.loops[last].index) == parts && std::ranges::all_of(offset.terms, [&](Affine::Term term) {
           return term.atom == nest.loops[last].index || !(s.depends_on[term.atom] >> last & 1);
         });
}

// The write of a nest that does nothing but copy runs of elements of so many parts. Null for any other.
const Inst* copying_write(const Nest& nest, const Schedule& s, int parts) {
  if (s.writes.size() != 1 || nest.loops.empty() || nest.loops.back().kind != Nest::Loop::Kind::kParallel)
    return nullptr;
  const Inst &write = nest.body.insts[s.writes[0]], &read = nest.body.insts[write.in[3]];
  const bool copies = is_run(nest, s, write, parts) && is_run(nest, s, read, parts) && read.memory == write.memory;
  return copies && (write.in[1] != kNoId) == (parts == 2) ? &write : nullptr;
}

bool combines_booleans(const Nest& nest, const Schedule& s, const Inst& inst) {
  const auto is_constant = [&](int operand, int64_t value) {
    const Inst& source = nest.body.insts[inst.in[operand]];
    return source.op == Op::kConstant && source.imm == value;
  };
  const auto is_read = [&](int operand) { return nest.body.insts[inst.in[operand]].op == Op::kRead; };
  switch (inst.op) {
    case Op::kLoopIndex: return true;
    case Op::kRead: return inst.memory == vir::Memory::kU8 && is_run(nest, s, inst, 1);
    case Op::kWrite: return inst.memory == vir::Memory::kU8 && is_run(nest, s, inst, 1) && s.varies(inst.in[3]);
    case Op::kCompare: return inst.imm == static_cast<int64_t>(vir::Predicate::kLt) && is_constant(0, 0) && is_read(1);
    case Op::kSelect: return is_constant(1, 1) && is_constant(2, 0);
    case Op::kAnd:
    case Op::kOr:
    case Op::kXor: return inst.type == vir::Type::kMask;
    default: return false;
  }
}

}  // namespace

bool copy_parts_alike(Nest& nest, const Schedule& s) {
  const Inst* const write = copying_write(nest, s, 2);
  if (!write) return false;
  const Inst& imag = nest.body.insts[write->in[1]];
  const Nest::Access& real = nest.accesses[nest.body.insts[write->in[3]].imm];
  if (imag.op != Op::kRead || nest.accesses[imag.imm].buffer != real.buffer ||
      nest.accesses[imag.imm].offset != real.offset + 1)
    return false;
  Nest::Loop& last = nest.loops.back();
  for (Nest::Access& access : nest.accesses) access.offset.plus(last.index, -access.offset.scale_of(last.index) / 2);
  last.extent *= 2;
  nest.ranges[last.index].high = last.extent - 1;
  nest.body.insts[s.writes[0]].in[1] = kNoId;
  return true;
}

int elements_per_lane(const Nest& nest, const Schedule& s, const Machine& machine) {
  const int64_t extent = nest.loops.back().extent;
  if (s.vector_loop + 1 != nest.loops.size() || s.lanes != machine.lanes(4) || extent < machine.vector_bytes ||
      extent > INT32_MAX)
    return 1;
  if (const Inst* write = copying_write(nest, s, 1)) return std::max(1, 4 / size_of(write->memory));
  // A last vector that overlaps could read what has just been written over its input.
  if (extent % machine.vector_bytes != 0) return 1;
  for (Id id = 0; id < nest.body.insts.size(); ++id) {
    if (s.live[id] && s.varies(id) && !combines_booleans(nest, s, nest.body.insts[id])) return 1;
  }
  return 4;
}

}  // namespace canter::cpu
