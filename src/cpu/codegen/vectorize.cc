#include "cpu/codegen/vectorize.h"

#include <bit>
#include <functional>

#include "cpu/codegen/accumulation.h"
#include "cpu/vir/lanes.h"
#include "cpu/vir/pair.h"
#include "cpu/vir/scalars.h"

namespace canter::cpu {
namespace {

using vir::Id;
using vir::Inst;
using vir::kBeginArgument;
using vir::kEndArgument;
using vir::kFirstBufferArgument;
using vir::kNoId;
using vir::Op;
using vir::Table;
using vir::Type;
using vir::Value;

// Elements this close to a buffer are seldom on a page of their own.
constexpr int64_t kMaxStray = 256;

// Where addresses are not free, the constant of an instruction has about this reach.
constexpr int64_t kNearBytes = 256;

class Vectorizer {
 public:
  Vectorizer(const Nest& nest, const Schedule& schedule, const Machine& machine)
      : nest_(nest),
        s_(schedule),
        b_(out_, machine),
        values_(nest.body.insts.size() * schedule.unroll),
        levels_(nest.loops.size() + 1),
        pointers_((nest.loops.size() + 1) * nest.accesses.size()) {
    out_.lanes = s_.lanes / s_.packing;
    out_.is_scalar = nest.body.is_scalar;
    out_.calls = nest.body.calls;
    out_.insts.reserve(values_.size() + 32);
    for (Id id = 0; id < nest.body.insts.size(); ++id) {
      const Op op = inst(id).op;
      if (!s_.live[id] || op == Op::kLoopIndex || op == Op::kTotal) continue;
      if (op == Op::kRead || op == Op::kWrite) accesses_.push_back(id);
      if (op == Op::kAccumulator) {
        accumulators_.push_back(id);
      } else if (op == Op::kAssign && inst(inst(id).in[0]).op == Op::kAccumulator) {
        assignments_.push_back(id);
      } else {
        (s_.depends_on[id] & Schedule::kAfterReduction ? epilogue_ : levels_[level_of(id)]).push_back(id);
      }
    }
    const Id guard = s_.writes.empty() || !accumulators_.empty() ? kNoId : inst(s_.writes[0]).in[2];
    const auto has_it = [&](Id write) { return inst(write).in[2] == guard; };
    if (guard != kNoId && !s_.varies(guard) && !nest_.loops.empty() && std::ranges::all_of(s_.writes, has_it))
      shared_guard_ = guard;
  }

  vir::Function run() && {
    emit_level(0);
    b_.remove_dead_code();
    return std::move(out_);
  }

 private:
  const Inst& inst(Id id) const { return nest_.body.insts[id]; }
  // How many loops are around an instruction.
  int level_of(Id id) const { return std::bit_width(s_.depends_on[id] & ~Schedule::kAfterReduction); }
  Id lane_index() const { return s_.vector_loop == Schedule::kScalar ? kNoId : nest_.loops[s_.vector_loop].index; }
  // The vector loop's index counts as its value in the first lane of the first copy.
  bool varies(Id id) const { return s_.varies(id) && id != lane_index(); }
  Value& at(Id id, int copy = 0) { return values_[id * s_.unroll + (varies(id) ? copy : 0)]; }
  Value operand(const Inst& of, int i, int copy) { return of.in[i] == kNoId ? Value{} : at(of.in[i], copy); }
  Value guard(Id access, int copy) {
    return inst(access).in[2] == shared_guard_ ? Value{} : operand(inst(access), 2, copy);
  }
  Value tail(int copy) const { return copy == copies_ - 1 ? tail_ : Value{}; }

  template <typename Fn>
  Table table(Fn lane_value) const {
    return vir::make_table(s_.lanes, lane_value);
  }
  template <typename Fn>
  Value fixed_mask(Fn is_on) {
    return make_mask(b_, s_.lanes, is_on);
  }

  void emit_level(int level) {
    bool is_in_block = false;
    for (const Id id : levels_[level]) {
      emit(id);
      if (id != shared_guard_) continue;
      b_.begin_block();
      b_.break_unless(std::exchange(at(id), b_.mask(true)));
      is_in_block = true;
    }
    level == nest_.loops.size() ? assign_accumulators() : emit_inner_loops(level);
    if (is_in_block) b_.end_loop();
  }

  void emit_inner_loops(int level) {
    for (const Id id : accesses_) {
      if (level_of(id) > level) pointer(id, level) = advance(id, level, nullptr);
    }
    const bool starts_reduction = nest_.loops[level].reduces() && (level == 0 || !nest_.loops[level - 1].reduces());
    if (starts_reduction) start_accumulators(level);
    emit_loop(level);
    if (starts_reduction) finish_accumulators(level);
  }

  void leave_if_stopped(Value index) { b_.break_unless(b_.is_running(index)); }

  // Calls `body(from, to)` inside a loop over stretches of `span` indices. If they are `aligned`, they start at
  // multiples of that, so that a sum is grouped alike whichever part of its range is skipped.
  void in_stretches(Value begin, Value end, int64_t span, bool aligned, const std::function<void(Value, Value)>& body) {
    const Value start = b_.variable(aligned ? b_.offset(b_.index(0), b_.quotient(begin, span), span) : begin);
    // `limit` if it lies in the stretch, or else so far from its start.
    const auto within = [&](Value limit, int64_t otherwise) {
      return b_.offset(start, b_.emit(Op::kBound, b_.offset(limit, start, -1), b_.index(otherwise), {}, span), 1);
    };
    b_.begin_loop(start, end, span);
    body(aligned && !b_.constant_of(begin) ? within(begin, 0) : start, within(end, span));
    b_.end_loop();
  }

  // Loop `i` of the nest, with its pauses. `index` names the counter while `body` is written.
  void emit_steps(int i, Value& index, Value begin, Value end, int64_t step, const std::function<void()>& body) {
    const auto plain = [&](Value from, Value to) {
      const Value counter = index = b_.variable(from);
      b_.begin_loop(counter, to, step);
      body();
      if (i < s_.stop_check.loop) leave_if_stopped(counter);
      b_.end_loop();
    };
    const auto flushed = [&](Value first, Value last) {
      if (i != s_.flush.loop) return plain(first, last);
      in_stretches(first, last, step * s_.flush.steps, true, [&](Value from, Value to) {
        plain(from, to);
        flush_sums();
      });
    };
    if (i != s_.stop_check.loop) return flushed(begin, end);
    in_stretches(begin, end, step * s_.stop_check.steps, nest_.loops[i].reduces(), [&](Value from, Value to) {
      flushed(from, to);
      leave_if_stopped(from);
    });
  }

  void counted_loop(int i, int64_t end, int64_t step, const std::function<void()>& body) {
    Value& index = at(nest_.loops[i].index) = b_.index(0);
    if (end > step || i == s_.flush.loop) return emit_steps(i, index, index, b_.index(end), step, body);
    body();
  }

  void emit_loop(int i) {
    const Nest::Loop& loop = nest_.loops[i];
    if (s_.takes_columns && i + 1 == nest_.loops.size()) return emit_columns(i);
    if (i == s_.vector_loop && s_.range_is_on_vector_loop) {
      const int64_t step = s_.lanes * s_.unroll;
      return emit_vector_range(i, kBeginArgument, s_.partition.granule % step != 0 || s_.partition.units % step != 0);
    }
    if (i == s_.vector_loop) return emit_vector_loop(i);
    if (i == 0 && s_.row_loops > 0) return emit_rows();
    if (i < s_.row_loops) return emit_level(i + 1);
    counted_loop(i, loop.extent, 1, [&] { emit_level(i + 1); });
  }

  void emit_rows() {
    Value row;
    emit_steps(s_.row_loops - 1, row, b_.argument(kBeginArgument), b_.argument(kEndArgument), 1, [&] {
      Value rest = row;
      for (int i = s_.row_loops - 1; i > 0; --i) {
        const Value outer = b_.quotient(rest, nest_.loops[i].extent);
        at(nest_.loops[i].index) = b_.offset(rest, outer, -nest_.loops[i].extent);
        rest = outer;
      }
      at(nest_.loops[0].index) = rest;
      emit_level(1);
    });
  }

  void emit_columns(int i) {
    const int bounds = kFirstBufferArgument + nest_.buffers;
    if (i == s_.vector_loop) return emit_vector_range(i, bounds, true);
    emit_steps(i, at(nest_.loops[i].index), b_.argument(bounds), b_.argument(bounds + 1), 1,
               [&] { emit_level(i + 1); });
  }

  void emit_copies(int i, int copies, Value tail) {
    copies_ = copies;
    tail_ = tail;
    emit_level(i + 1);
    copies_ = 1;
    tail_ = {};
  }

  void emit_vector_loop(int i) {
    const int64_t step = s_.lanes * s_.unroll;
    const int64_t rest = nest_.loops[i].extent % step;
    const int64_t whole = nest_.loops[i].extent - rest;
    if (whole > 0) counted_loop(i, whole, step, [&] { emit_copies(i, s_.unroll, {}); });
    if (rest == 0) return;
    at(lane_index()) = b_.index(whole);
    if (s_.packing > 1) {
      for (int64_t start = whole; start < whole + rest; start += s_.lanes) {
        at(lane_index()) = b_.index(std::min(start, whole + rest - s_.lanes));
        emit_copies(i, 1, {});
      }
      return;
    }
    const int64_t ragged = rest % s_.lanes;
    emit_copies(i, ceil_div(rest, s_.lanes), ragged ? fixed_mask([&](int lane) { return lane < ragged; }) : Value{});
  }

  // The range is two arguments, from number `bounds` on.
  void emit_vector_range(int i, int bounds, bool may_be_ragged) {
    const int64_t step = s_.lanes * s_.unroll;
    const Value begin = b_.argument(bounds), end = b_.argument(bounds + 1);
    Value& index = at(lane_index());
    emit_steps(i, index, begin, b_.offset(end, b_.index(1 - step), 1), step, [&] { emit_copies(i, s_.unroll, {}); });
    if (!may_be_ragged) return;
    // A loop that pauses has a counter for each stretch.
    if (i == s_.flush.loop || i <= s_.stop_check.loop)
      index = b_.variable(b_.offset(begin, b_.quotient(b_.offset(end, begin, -1), step), step));
    b_.begin_loop(index, end, s_.lanes);
    if (s_.packing > 1) {
      const int64_t last = nest_.loops[i].extent - s_.lanes;
      index = b_.emit(Op::kBound, index, b_.index(last), {}, last);
      emit_copies(i, 1, {});
    } else {
      const Value left = b_.splat_index(b_.offset(end, index, -1), Type::kI32);
      emit_copies(i, 1, b_.less(b_.table(table(std::identity())), left));
    }
    b_.end_loop();
  }

  bool lanes_reduce(int first_reducing_loop) const { return s_.vector_loop >= first_reducing_loop; }

  void start_accumulators(int level) {
    for (const Id id : accumulators_) {
      for (int copy = 0; copy < (lanes_reduce(level) ? s_.unroll : copies_); ++copy) {
        at(id, copy) = b_.variable(operand(inst(id), 0, copy).as(inst(id).type));
        if (s_.flush.loop >= 0) sums_.push_back({&at(id, copy), b_.variable(b_.number(inst(id).type, -0.0))});
      }
    }
  }

  // Kahan's summation, of whole stretches: an accumulator starts the next one with what its total could not hold.
  void flush_sums() {
    for (const auto& [accumulator, total] : sums_) {
      const Value sum = b_.add(total, *accumulator);
      const Value lost = vir::error_of_sum(b_, total, *accumulator, sum);
      b_.assign(*accumulator, b_.select(is_worth_adding(b_, lost), lost, b_.number(sum.type, -0.0)));
      b_.assign(total, sum);
    }
  }

  void assign_accumulators() {
    const bool masks = s_.vector_loop != Schedule::kScalar && nest_.loops[s_.vector_loop].reduces();
    std::vector<std::pair<Value, Value>> moves;
    for (const Id id : assignments_) {
      for (int copy = 0; copy < copies_; ++copy) {
        const Value variable = operand(inst(id), 0, copy);
        Value next = operand(inst(id), 1, copy).as(variable.type);
        if (masks && tail(copy)) next = b_.select(tail(copy), next, variable);
        // All accumulators are assigned at once, so one that takes another's old value needs a copy of it.
        if (next.id != variable.id)
          moves.emplace_back(variable, b_[next].op == Op::kVariable ? b_.variable(next) : next);
      }
    }
    for (const auto& [variable, next] : moves) b_.assign(variable, next);
  }

  // Folds the copies and then the lanes of the accumulator, which leaves the total in every lane.
  void combine_lanes() {
    const auto [op, type] = *nest_.combiner;
    Elements elements(b_);
    std::vector<Element> partial;
    for (int copy = 0; copy < s_.unroll; ++copy) {
      partial.push_back({type, at(accumulators_[0], copy), is_complex(type) ? at(accumulators_[1], copy) : Value{}});
    }
    for (int half = s_.unroll / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) partial[i] = elements.apply(op, partial[i], partial[i + half]);
    }
    Element total = partial[0];
    for (int distance = s_.lanes / 2; distance > 0; distance /= 2) {
      const Table partner = table([&](int lane) { return lane ^ distance; });
      total = elements.apply(
          op, total, {type, b_.permute(total.value, partner), total.imag ? b_.permute(total.imag, partner) : Value{}});
    }
    at(accumulators_[0]) = total.value;
    if (total.imag) at(accumulators_[1]) = total.imag;
  }

  void finish_accumulators(int level) {
    for (const auto& [accumulator, total] : std::exchange(sums_, {})) *accumulator = b_.add(total, *accumulator);
    if (lanes_reduce(level)) combine_lanes();
    for (Id id = 0; id < nest_.body.insts.size(); ++id) {
      if (inst(id).op != Op::kTotal) continue;
      for (int copy = 0; copy < copies_; ++copy) at(id, copy) = operand(inst(id), 0, copy);
    }
    for (const Id id : epilogue_) emit(id);
  }

  void emit(Id id) {
    const Inst& original = inst(id);
    if (original.op == Op::kRead) return emit_read(id);
    if (original.op == Op::kWrite) return emit_write(id);
    for (int copy = 0; copy < (varies(id) ? copies_ : 1); ++copy) at(id, copy) = instance(id, copy);
  }

  // Each byte of a mask is then 0 or 1.
  Value on_packed_booleans(const Inst& original, int copy) {
    const Value ones = b_.bits(Type::kI32, 0x01010101), low_bits = b_.bits(Type::kI32, 0x7F7F7F7F);
    const auto bytes = [&](int i) {
      const Value x = operand(original, i, copy);
      return varies(original.in[i]) ? x : b_.select(x, ones, b_.bits(Type::kI32, 0));
    };
    if (original.op == Op::kSelect) return bytes(0);
    const Value second = bytes(1);
    if (original.op != Op::kCompare) return b_.emit(original.op, bytes(0), second);
    return b_.bit_and(b_.shr(b_.bit_or(b_.add(b_.bit_and(second, low_bits), low_bits), second), 7), ones);
  }

  // An index that differs between lanes is an i32 vector.
  Value instance(Id id, int copy) {
    if (s_.packing > 1 && varies(id)) return on_packed_booleans(inst(id), copy);
    Inst made = inst(id);
    const Value first = operand(made, 0, copy);
    switch (made.op) {
      case Op::kAffine: {
        const Affine& index = nest_.affines[made.imm];
        const Value uniform = uniform_part(index);
        return varies(id) ? b_.add(b_.splat_index(uniform, Type::kI32), varying_part(index, copy)) : uniform;
      }
      case Op::kQuotient: return b_.quotient(first, made.imm);
      case Op::kSplatIndex: return varies(id) ? b_.convert(first, made.type) : b_.splat_index(first, made.type);
      case Op::kFirstLane:
        if (varies(id)) return b_.convert(first.as(made.operand), Type::kI32);
        break;
      case Op::kLoop: b_.begin_loop(first, operand(made, 1, copy), made.imm); return {};
      case Op::kEnd: b_.end_loop(); return {};
      default: break;
    }
    for (Id& input : made.in) {
      if (input != kNoId) input = at(input, copy).id;
    }
    // The lanes beyond a row hold zeros, which are a rare argument for a division.
    if (made.is_rare_call() && varies(id)) made.in.back() = b_.both({made.in.back(), Type::kMask}, tail(copy)).id;
    return b_.emit(made);
  }

  Value uniform_part(const Affine& index) {
    Value sum = b_.index(0);
    for (const auto [atom, scale] : index.terms) {
      if (!varies(atom)) sum = b_.offset(sum, at(atom), scale);
    }
    return b_.offset(sum, b_.index(index.constant), 1);
  }

  Value varying_part(const Affine& index, int copy, bool from_first_copy = true) {
    const int64_t stride = index.scale_of(lane_index());
    const int first = from_first_copy ? copy * s_.lanes : 0;
    Value sum = stride ? b_.table(table([&](int lane) { return (first + lane) * stride; })) : b_.bits(Type::kI32, 0);
    for (const auto [atom, scale] : index.terms) {
      if (varies(atom)) sum = b_.add(sum, b_.mul(at(atom, copy), b_.bits(Type::kI32, scale)));
    }
    return sum;
  }

  const Nest::Access& access_of(Id id) const { return nest_.accesses[inst(id).imm]; }
  Value& pointer(Id id, int level) { return pointers_[level * nest_.accesses.size() + inst(id).imm]; }

  // The part of an access's constant offset that is added before the loops, in bytes. Neighbours share it.
  int64_t far_offset(Id id) const {
    const Affine& offset = access_of(id).offset;
    const auto differs_by_lane = [&](Affine::Term term) { return s_.varies(term.atom); };
    if (b_.machine().has(kIndexedVectors) || std::ranges::none_of(offset.terms, differs_by_lane)) return 0;
    return offset.constant * size_of(inst(id).memory) / kNearBytes * kNearBytes;
  }

  // The address from the loops outside, plus the uniform terms that are new at `level`. If `element` is given, one term
  // that counts in elements may be left there for the addressing mode.
  Value advance(Id id, int level, Value* element) {
    const Nest::Access& access = access_of(id);
    Value address = level == 0 ? b_.argument(kFirstBufferArgument + access.buffer) : pointer(id, level - 1);
    if (const int64_t far = level == 0 ? far_offset(id) : 0) address = b_.offset(address, b_.index(far), 1);
    for (const auto [atom, scale] : access.offset.terms) {
      if (varies(atom) || level_of(atom) != level) continue;
      if (element && !*element && scale == 1) {
        *element = at(atom);
      } else {
        address = b_.offset(address, at(atom), scale * size_of(inst(id).memory));
      }
    }
    return address;
  }

  // The parts of an access that its copies share.
  struct Address {
    Inst first;  // For the first lane of the first copy, but for its op, mask and value.
    int64_t stride;
    bool is_irregular;
    int size;

    Inst moved(Op op, int64_t elements, Value mask, Value value = {}) const {
      Inst inst = first;
      inst.op = op;
      inst.imm += elements * size;
      inst.in[2] = mask.id;
      inst.in[3] = value.id;
      return inst;
    }
  };

  Address address_of(Id id) {
    const Affine& offset = access_of(id).offset;
    Address address{inst(id), offset.scale_of(lane_index()),
                    std::ranges::any_of(offset.terms, [&](Affine::Term term) { return varies(term.atom); }),
                    size_of(inst(id).memory)};
    Value element;
    const bool is_packed = s_.packing > 1 && varies(id);
    const bool takes_index = !varies(id) || (!is_packed && b_.machine().has(kIndexedVectors));
    const Value base = advance(id, level_of(id), takes_index ? &element : nullptr);
    if (is_packed) address.first.memory = vir::Memory::k32;
    address.first.in = {base.id, element.id};
    address.first.imm = offset.constant * address.size - far_offset(id);
    return address;
  }

  Value emit_indexed(Op op, Id id, const Address& address, int copy, int part, Value mask, Value value = {}) {
    Inst made = address.moved(op, copy * s_.lanes * address.stride + part, mask, value);
    if (made.in[1] != kNoId)
      made.in[0] = b_.offset({made.in[0], Type::kIndex}, {made.in[1], Type::kIndex}, address.size).id;
    made.in[1] = varying_part(access_of(id).offset, copy, false).id;
    return op == Op::kGather && address.size < 4 && !b_.machine().has(kByteGathers) ? gather_narrow(b_, made)
                                                                                    : b_.emit(made);
  }

  // How many lanes an access has, if that is known and permutes can do it. Otherwise zero.
  int permuted_lanes(Id id, const Address& address, int copy) const {
    if (address.is_irregular || !is_done_by_permutes(access_of(id), address.stride, s_.lanes, b_.machine())) return 0;
    return tail(copy) ? std::popcount(b_.constant_of(tail(copy)).value_or(0)) : s_.lanes;
  }

  // The elements all lie in different lanes of the vectors that hold them, so one permute is enough.
  Value read_at_odd_stride(const Address& address, int copy, int lanes) {
    const int64_t reach = address.stride * (lanes - 1);
    Value merged;
    for (int64_t start = 0; start <= reach; start += s_.lanes) {
      const Value mask =
          start + s_.lanes > reach + 1 ? fixed_mask([&](int lane) { return start + lane <= reach; }) : Value{};
      const Value loaded = b_.emit(address.moved(Op::kLoad, copy * s_.lanes * address.stride + start, mask));
      merged =
          merged ? b_.select(fixed_mask([&](int lane) { return (start + lane) % address.stride == 0; }), loaded, merged)
                 : loaded;
    }
    return b_.permute(merged, table([&](int lane) { return lane * address.stride % s_.lanes; }));
  }

  // Takes every other element of pairs of vectors, again and again. The reads of a row's other elements then share its
  // loads and most of its permutes. Gives nothing unless the stride is a power of two, and whole rows lie in the
  // buffer.
  Value read_by_halving(Id id, const Address& address, int copy) {
    const Nest::Access& access = access_of(id);
    const int64_t stride = address.stride;
    if (stride < 4 || !std::has_single_bit<uint64_t>(stride) || inst(id).in[2] != kNoId) return {};
    const int64_t place = access.offset.constant & (stride - 1);
    const Interval range = range_of(access.offset, nest_.ranges);
    if (range.low < place || range.high - place + stride > access.size) return {};
    SmallVector<Value, 8> vectors;
    for (int64_t i = 0; i < stride; ++i)
      vectors.push_back(b_.emit(address.moved(Op::kLoad, (copy * stride + i) * s_.lanes - place, {})));
    for (int64_t count = stride / 2, bits = place; count > 0; count /= 2, bits /= 2) {
      const Table picks = table([&](int lane) { return 2 * lane + bits % 2; });
      for (int64_t i = 0; i < count; ++i) vectors[i] = b_.permute(vectors[2 * i], vectors[2 * i + 1], picks);
    }
    return vectors[0];
  }

  // Covers the elements of the first `lanes` lanes with whole vectors, the last of which overlaps so as not to read
  // past them. If the read has a guard, those may lie outside the buffer, and each vector is masked to it.
  Value read_and_permute(Id id, const Address& address, int copy, int lanes) {
    if (address.stride % 2 == 1 && address.size >= 4 && inst(id).in[2] == kNoId)
      return read_at_odd_stride(address, copy, lanes);
    if (const Value halved = lanes == s_.lanes ? read_by_halving(id, address, copy) : Value{}) return halved;
    const int64_t reach = std::abs(address.stride) * (lanes - 1);
    const int64_t lowest = address.stride < 0 ? -reach : 0;
    Value result, first_vector;
    for (int64_t next = 0; next <= reach; next += s_.lanes) {
      const int64_t start = lowest + std::clamp<int64_t>(reach + 1 - s_.lanes, 0, next);
      const int64_t first = copy * s_.lanes * address.stride + start;
      Value mask = reach + 1 < s_.lanes ? fixed_mask([&](int lane) { return lane <= reach; }) : Value{};
      if (inst(id).in[2] != kNoId) {
        // An unsigned comparison with the size, by way of a signed one.
        const Value element = b_.add(b_.splat_index(uniform_part(access_of(id).offset), Type::kI32),
                                     b_.table(table([&](int lane) { return first + lane + INT32_MIN; })));
        mask = b_.both(mask, b_.less(element, b_.bits(Type::kI32, access_of(id).size + INT32_MIN)));
      }
      const auto position = [&](int lane) { return lane * address.stride - start; };
      const Value loaded = b_.emit(address.moved(Op::kLoad, first, mask));
      const auto picks = [&](int lane) { return position(lane) & (s_.lanes - 1); };
      if (next == 0) {
        first_vector = loaded;
        result = b_.permute(loaded, table(picks));
      } else if (next == s_.lanes && reach < 2 * s_.lanes) {
        const auto in_either = [&](int lane) {
          return lane * address.stride - lowest >= s_.lanes ? s_.lanes + picks(lane)
                                                            : (lane * address.stride - lowest) & (s_.lanes - 1);
        };
        result = b_.permute(first_vector, loaded, table(in_either));
      } else {
        const Value picked = b_.permute(loaded, table(picks));
        result = b_.select(fixed_mask([&](int lane) { return position(lane) >= 0; }), picked, result);
      }
    }
    return result;
  }

  // Whether a read and the next instruction take every other element each, as for the parts of complex numbers.
  bool starts_pair(Id id) const {
    const auto is_plain = [&](Id read) {
      return s_.live[read] && inst(read).op == Op::kRead && inst(read).in[2] == kNoId;
    };
    if (id + 1 >= s_.live.size() || !is_plain(id) || !is_plain(id + 1) || s_.depends_on[id] != s_.depends_on[id + 1])
      return false;
    const Nest::Access &first = access_of(id), &second = access_of(id + 1);
    return first.buffer == second.buffer && inst(id).memory == inst(id + 1).memory && second.offset == first.offset + 1;
  }

  void read_pair(Id id, const Address& address, int copy) {
    const Value low = b_.emit(address.moved(Op::kLoad, 2 * copy * s_.lanes, {}));
    const Value high = b_.emit(address.moved(Op::kLoad, (2 * copy + 1) * s_.lanes, {}));
    for (const int part : {0, 1})
      at(id + part, copy) = b_.permute(low, high, table([&](int lane) { return 2 * lane + part; }));
  }

  // Sends a guarded read to the start of its buffer where no lane is inside that. A splat has no mask to stop it, and a
  // masked load of a page that is not there takes a hundred times as long as any other.
  void keep_near_buffer(Id id, Address& address) {
    const Nest::Access& access = access_of(id);
    const Interval range = range_of(access.offset, nest_.ranges);
    const bool strays_far = std::max(-range.low, range.high - access.size) > kMaxStray;
    const bool loads_vectors =
        address.stride == 1 || is_done_by_permutes(access, address.stride, s_.lanes, b_.machine());
    if (address.stride != 0 && !(loads_vectors && strays_far)) return;
    // How far the first lane may lie before and after the buffer while another is inside it.
    const int64_t reach = address.stride * s_.lanes * s_.unroll;
    const int64_t before = std::max<int64_t>(reach, 0), after = std::max<int64_t>(-reach, 0);
    const Value element = b_.emit(Op::kBound, uniform_part(access.offset + before), b_.index(before + after), {},
                                  before + access.size - 1 + after);
    address.first.in = {b_.argument(kFirstBufferArgument + access.buffer).id, element.id};
    address.first.imm = -before * address.size;
  }

  void emit_read(Id id) {
    Address address = address_of(id);
    const bool is_alternate = address.stride == 2 && permuted_lanes(id, address, 0);
    const bool is_first = is_alternate && id != second_of_pair_ && starts_pair(id);
    const bool is_second = std::exchange(second_of_pair_, is_first ? id + 1 : kNoId) == id;
    const bool is_uniform = address.stride == 0 && !address.is_irregular;
    if (guard(id, 0) && !address.is_irregular) keep_near_buffer(id, address);
    for (int copy = 0; copy < (varies(id) ? copies_ : 1); ++copy) {
      const Value mask = b_.both(guard(id, copy), tail(copy));
      if ((is_first || is_second) && !mask) {
        if (is_first) read_pair(id, address, copy);
      } else if (is_uniform) {
        at(id, copy) = copy ? at(id) : b_.emit(address.moved(Op::kLoadSplat, 0, {}));
      } else if (!address.is_irregular && address.stride == 1) {
        at(id, copy) = b_.emit(address.moved(Op::kLoad, copy * s_.lanes, mask));
      } else if (const int lanes = permuted_lanes(id, address, copy)) {
        at(id, copy) = read_and_permute(id, address, copy, lanes);
      } else {
        at(id, copy) = emit_indexed(Op::kGather, id, address, copy, 0, mask);
      }
    }
  }

  void write_interleaved(const Address& address, int copy, const SmallVector<Value, 8>& parts, Value mask) {
    const int count = static_cast<int>(parts.size());
    const std::optional<uint64_t> known = mask ? b_.constant_of(mask) : std::nullopt;
    for (int i = 0; const Value mixed : interleave(b_, s_.lanes, parts)) {
      const Table source = table([&](int lane) { return (i * s_.lanes + lane) / count; });
      const Value own = known  ? fixed_mask([&](int lane) { return (*known >> source[lane] & 1) != 0; })
                        : mask ? b_.permute(mask, source)
                               : mask;
      if (!own || b_.constant_of(own) != 0)
        b_.emit(address.moved(Op::kStore, (count * copy + i) * s_.lanes, own, mixed));
      ++i;
    }
  }

  // When the last of them has its value.
  void write_group(const SmallVector<Id, 8>& writes) {
    const Address address = address_of(writes[0]);
    for (int copy = 0; copy < copies_; ++copy) {
      SmallVector<Value, 8> parts;
      for (const Id id : writes) {
        for (const int part : {3, 1}) {
          if (const Value value = operand(inst(id), part, copy)) parts.push_back(value);
        }
      }
      write_interleaved(address, copy, parts, tail(copy));
    }
  }

  void permute_and_write(const Address& address, int copy, int lanes, Value value) {
    const int64_t stride = address.stride;
    for (int64_t start = 0; start <= stride * (lanes - 1); start += s_.lanes) {
      const Value mask =
          fixed_mask([&](int lane) { return (start + lane) % stride == 0 && start + lane < lanes * stride; });
      const Value spread = b_.permute(value, table([&](int lane) { return (start + lane) / stride; }));
      b_.emit(address.moved(Op::kStore, copy * s_.lanes * stride + start, mask, spread));
    }
  }

  void emit_write(Id id) {
    const Address address = address_of(id);
    if (const auto group =
            varies(id) && !address.is_irregular ? interleaved_writes(nest_, s_, id) : SmallVector<Id, 8>();
        !group.empty()) {
      if (id == std::ranges::max(group)) write_group(group);
      return;
    }
    for (int copy = 0; copy < (varies(id) ? copies_ : 1); ++copy) {
      const Value parts[] = {operand(inst(id), 3, copy), operand(inst(id), 1, copy)};
      const int count = parts[1] ? 2 : 1;
      const Value mask = b_.both(guard(id, copy), tail(copy));
      if (!varies(id)) {
        for (int i = 0; i < count; ++i) b_.emit(address.moved(Op::kStoreFirst, i, mask, parts[i]));
      } else if (const int lanes = permuted_lanes(id, address, copy);
                 lanes && count == 1 && address.stride > 1 && inst(id).in[2] == kNoId) {
        permute_and_write(address, copy, lanes, parts[0]);
      } else if (address.is_irregular || address.stride != count) {
        for (int i = 0; i < count; ++i) emit_indexed(Op::kScatter, id, address, copy, i, mask, parts[i]);
      } else if (count == 2) {
        write_interleaved(address, copy, {parts[0], parts[1]}, mask);
      } else {
        b_.emit(address.moved(Op::kStore, copy * s_.lanes, mask, parts[0]));
      }
    }
  }

  const Nest& nest_;
  const Schedule& s_;
  vir::Function out_;
  vir::Builder b_;
  std::vector<Value> values_;            // By instruction of the body and copy.
  std::vector<std::vector<Id>> levels_;  // The instructions inside 0, 1, ... loops.
  std::vector<Id> epilogue_, accumulators_, assignments_, accesses_;
  std::vector<std::pair<Value*, Value>>
      sums_;                     // If they are flushed: each accumulator, and the total of its stretches.
  std::vector<Value> pointers_;  // By level and access.
  Id shared_guard_ =
      kNoId;  // A mask of every write that is the same in all lanes. Where it is off, all else is skipped.
  Id second_of_pair_ = kNoId;  // A read that was done with the one before it.
  int copies_ = 1;             // Of what varies, in the part of the vector loop that is being written.
  Value tail_;                 // The lanes of the last copy that are within the loop, unless all are.
};

}  // namespace

vir::Function vectorize(const Nest& nest, const Schedule& schedule, const Machine& machine) {
  vir::Function function = Vectorizer(nest, schedule, machine).run();
  if (schedule.has_scalars)
    return move_integers_to_scalars(function, machine, schedule.vector_loop == Schedule::kScalar);
  return function;
}

}  // namespace canter::cpu
