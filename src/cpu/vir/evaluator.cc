#include "cpu/vir/evaluator.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/narrow_float.h"

namespace canter::cpu::vir {
namespace {

// A mask has i32 lanes of 0 or -1, and an index is the first i64 lane.
struct alignas(64) Register {
  template <typename T>
  T get(int lane) const {
    T value;
    std::memcpy(&value, bytes.data() + lane * sizeof(T), sizeof(T));
    return value;
  }
  template <typename T>
  void set(int lane, T value) {
    std::memcpy(bytes.data() + lane * sizeof(T), &value, sizeof(T));
  }
  int64_t index() const { return get<int64_t>(0); }

  CallSlots::value_type bytes;
};

// Calls `fn` with a zero of the C++ type that holds one lane. Integers are unsigned, so that they wrap.
template <typename Fn>
void with_lane_type(Type type, Fn fn) {
  switch (type) {
    case Type::kF32: return fn(float{});
    case Type::kF64: return fn(double{});
    case Type::kI64: return fn(uint64_t{});
    default: return fn(uint32_t{});
  }
}

template <typename Fn>
void with_lane_bits(Type type, Fn fn) {
  is_wide(type) ? fn(uint64_t{}) : fn(uint32_t{});
}

template <typename T>
auto as_number(T lane) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_signed_t<T>>(lane);
  } else {
    return lane;
  }
}

template <typename To, typename From>
To convert_lane(From lane) {
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr auto kLeast = std::numeric_limits<std::make_signed_t<To>>::min();
    return std::fabs(lane) < -static_cast<From>(kLeast) ? static_cast<std::make_signed_t<To>>(lane) : kLeast;
  } else {
    return static_cast<To>(as_number(lane));
  }
}

template <typename T>
T round_lane(T x, Rounding mode) {
  switch (mode) {
    case Rounding::kEven: return std::nearbyint(x);
    case Rounding::kDown: return std::floor(x);
    case Rounding::kUp: return std::ceil(x);
    case Rounding::kZero: break;
  }
  return std::trunc(x);
}

class Evaluator {
 public:
  Evaluator(const Function& function, const uintptr_t* arguments, Register* registers)
      : function_(function), arguments_(arguments), registers_(registers), lanes_(function.lanes) {}

  void run() {
    const std::vector<Inst>& insts = function_.insts;
    for (id_ = 0; id_ < insts.size(); ++id_) {
      if (is_given(insts[id_].op)) set_given(insts[id_]);
    }
    SmallVector<Id, 8> loops;
    for (id_ = 0; id_ < insts.size(); ++id_) {
      const Inst& inst = insts[id_];
      if (inst.op == Op::kLoop) {
        inst.in[0] == kNoId || goes_on() ? loops.push_back(id_) : skip_to_end();
      } else if (inst.op == Op::kEnd) {
        if (inst.in[0] != kNoId) registers_[inst.in[0]].set(0, in(0).index() + inst.imm);
        if (inst.in[0] == kNoId ? inst.imm != 0 : goes_on()) {
          id_ = loops.back();
        } else {
          loops.pop_back();
        }
      } else if (inst.op == Op::kBreakUnless) {
        if (in(0).get<int32_t>(0)) continue;
        skip_to_end();
        loops.pop_back();
      } else if (inst.op != Op::kNop && !is_given(inst.op)) {
        execute(inst);
      }
    }
  }

 private:
  const Register& in(int i) const { return registers_[function_.insts[id_].in[i]]; }
  Register& out() const { return registers_[id_]; }
  bool goes_on() const { return in(0).index() < in(1).index(); }

  void skip_to_end() {
    for (int depth = 1; depth > 0;) {
      const Op op = function_.insts[++id_].op;
      depth += (op == Op::kLoop) - (op == Op::kEnd);
    }
  }

  template <typename Fn>
  void fill(Fn lane_value) const {
    Register& result = out();
    for (int i = 0, lanes = lanes_; i < lanes; ++i) result.set(i, lane_value(i));
  }

  template <typename T, typename Fn>
  void zip(Fn fn) const {
    fill([&, &a = in(0), &b = in(1)](int i) { return fn(a.get<T>(i), b.get<T>(i)); });
  }

  void splat(Type type, uint64_t bits) const {
    with_lane_bits(type, [&]<typename T>(T) { fill([&](int) { return static_cast<T>(bits); }); });
  }

  void set_given(const Inst& inst) const {
    if (inst.op == Op::kArgument) return out().set(0, arguments_[inst.imm]);
    if (inst.op == Op::kTable) return fill([&](int i) { return function_.tables[inst.imm][i]; });
    if (inst.type == Type::kIndex) return out().set(0, inst.imm);
    if (inst.type == Type::kMask) return fill([&](int i) { return -static_cast<int32_t>(inst.imm >> i & 1); });
    splat(inst.type, inst.imm);
  }

  void execute(const Inst& inst) const {
    switch (inst.op) {
      case Op::kOffset: return out().set(0, in(0).get<uint64_t>(0) + in(1).get<uint64_t>(0) * inst.imm);
      case Op::kQuotient: return out().set(0, in(0).index() / inst.imm);
      case Op::kBound: return out().set(0, in(in(0).get<uint64_t>(0) > inst.imm).index());
      case Op::kFirstLane: return out().set<int64_t>(0, is_wide(inst.operand) ? in(0).index() : in(0).get<int32_t>(0));
      case Op::kSplatIndex: return splat(inst.type, in(0).index());
      case Op::kVariable: out() = in(0); return;
      case Op::kAssign: registers_[inst.in[0]] = in(1); return;
      case Op::kCompare: return with_lane_type(inst.operand, [&]<typename T>(T) { compare<T>(inst); });
      case Op::kConvert:
        return with_lane_type(inst.operand, [&]<typename From>(From) {
          with_lane_type(inst.type, [&]<typename To>(To) {
            fill([&a = in(0)](int i) { return convert_lane<To>(a.get<From>(i)); });
          });
        });
      case Op::kFromHalf:
        return fill([&](int i) {
          return static_cast<float>(decode_narrow_float(ElementType::kF16, in(0).get<uint32_t>(i) & 0xFFFF));
        });
      case Op::kToHalf: return fill([&](int i) { return encode_narrow_float(ElementType::kF16, in(0).get<float>(i)); });
      case Op::kCall: return call(inst);
      case Op::kLoad:
      case Op::kLoadSplat:
      case Op::kGather:
      case Op::kStore:
      case Op::kStoreFirst:
      case Op::kScatter: return access(inst);
      default: break;
    }
    if (class_of(inst.op) == OpClass::kArithmetic)
      return with_lane_type(inst.type, [&]<typename T>(T) { arithmetic<T>(inst); });
    with_lane_bits(inst.type, [&]<typename T>(T) { bitwise<T>(inst); });
  }

  template <typename T>
  void arithmetic(const Inst& inst) const {
    switch (inst.op) {
      case Op::kAdd: return zip<T>(std::plus<T>());
      case Op::kSub: return zip<T>(std::minus<T>());
      case Op::kMul: return zip<T>(std::multiplies<T>());
      case Op::kMin: return zip<T>([](T a, T b) { return as_number(a) < as_number(b) ? a : b; });
      case Op::kMax: return zip<T>([](T a, T b) { return as_number(a) > as_number(b) ? a : b; });
      default: break;
    }
    if constexpr (std::is_floating_point_v<T>) {
      const Register& a = in(0);
      if (inst.op == Op::kDiv) return zip<T>(std::divides<T>());
      if (inst.op == Op::kSqrt) return fill([&](int i) { return std::sqrt(a.get<T>(i)); });
      if (inst.op == Op::kRound)
        return fill([&](int i) { return round_lane(a.get<T>(i), static_cast<Rounding>(inst.imm)); });
      const T product_sign = static_cast<Signs>(inst.imm) == Signs::kNegateProduct ? -1 : 1;
      const T addend_sign = static_cast<Signs>(inst.imm) == Signs::kNegateAddend ? -1 : 1;
      fill([&, &b = in(1), &c = in(2)](int i) {
        return std::fma(product_sign * a.get<T>(i), b.get<T>(i), addend_sign * c.get<T>(i));
      });
    }
  }

  template <typename T>
  void bitwise(const Inst& inst) const {
    constexpr T kWidth = 8 * sizeof(T);
    switch (inst.op) {
      case Op::kAnd: return zip<T>(std::bit_and<T>());
      case Op::kOr: return zip<T>(std::bit_or<T>());
      case Op::kXor: return zip<T>(std::bit_xor<T>());
      case Op::kShl: return zip<T>([](T a, T b) -> T { return b < kWidth ? a << b : 0; });
      case Op::kShr: return zip<T>([](T a, T b) -> T { return b < kWidth ? a >> b : 0; });
      case Op::kSar: return zip<T>([](T a, T b) -> T { return as_number(a) >> std::min<T>(b, kWidth - 1); });
      case Op::kMulHigh: return zip<T>([](uint64_t a, uint64_t b) -> T { return a * b >> 32; });
      case Op::kMulHalves: return zip<T>([](uint32_t a, uint32_t b) -> T { return uint64_t{a} * b; });
      case Op::kPermute:
        return fill([&](int i) {
          const int from = function_.tables[inst.imm][i];
          return in(from / lanes_).get<T>(from % lanes_);
        });
      case Op::kSelect:
        return fill([&a = in(0), &b = in(1), &c = in(2)](int i) {
          const T on = static_cast<T>(a.get<int32_t>(i));
          return (b.get<T>(i) & on) | (c.get<T>(i) & ~on);
        });
      default: unreachable("the portable target has no such op");
    }
  }

  template <typename T>
  void compare(const Inst& inst) const {
    const auto by = [&](auto holds) { zip<T>([&](T a, T b) { return -int32_t{holds(as_number(a), as_number(b))}; }); };
    switch (static_cast<Predicate>(inst.imm)) {
      case Predicate::kEq: return by(std::equal_to());
      case Predicate::kNe: return by(std::not_equal_to());
      case Predicate::kLt: return by(std::less());
      case Predicate::kLe: return by(std::less_equal());
    }
  }

  void call(const Inst& inst) const {
    uint32_t needed = 0;
    for (int i = 0; i < lanes_; ++i) needed |= uint32_t{!inst.is_rare_call() || in(4).get<int32_t>(i)} << i;
    if (needed == 0) return;
    CallSlots slots;
    for (int i = 0; i < 4 && inst.in[i] != kNoId; ++i) slots[i] = in(i).bytes;
    run_call(function_.calls[inst.imm], slots, needed);
    out().bytes = slots[0];
  }

  void access(const Inst& inst) const {
    switch (inst.memory) {
      case Memory::kI8: return access<int8_t, int32_t>(inst);
      case Memory::kU8: return access<uint8_t, int32_t>(inst);
      case Memory::kI16: return access<int16_t, int32_t>(inst);
      case Memory::kU16: return access<uint16_t, int32_t>(inst);
      case Memory::kF16: unreachable("the portable target has no such access");
      case Memory::k32: return access<int32_t, int32_t>(inst);
      case Memory::k64: return access<int64_t, int64_t>(inst);
    }
  }

  template <typename Stored, typename Lane>
  void access(const Inst& inst) const {
    const bool indexed = inst.is_indexed();
    const bool masked = inst.in[2] != kNoId;
    uintptr_t base = in(0).get<uint64_t>(0) + inst.imm;
    if (!indexed && inst.in[1] != kNoId) base += in(1).get<uint64_t>(0) * sizeof(Stored);
    const auto read = [](const void* from) {
      Stored element;
      std::memcpy(&element, from, sizeof element);
      return static_cast<Lane>(element);
    };
    if (inst.op == Op::kLoadSplat) return splat(inst.type, read(reinterpret_cast<void*>(base)));
    if (sizeof(Stored) == sizeof(Lane) && !masked && (inst.op == Op::kLoad || inst.op == Op::kStore)) {
      auto* const memory = reinterpret_cast<std::byte*>(base);
      const bool loads = inst.op == Op::kLoad;
      std::memcpy(loads ? out().bytes.data() : memory, loads ? memory : in(3).bytes.data(), lanes_ * sizeof(Lane));
      return;
    }
    for (int i = 0; i < (inst.op == Op::kStoreFirst ? 1 : lanes_); ++i) {
      const bool on = !masked || in(2).get<int32_t>(i);
      auto* const place = reinterpret_cast<void*>(base + (indexed ? in(1).get<int32_t>(i) : i) * sizeof(Stored));
      if (inst.in[3] == kNoId) {
        out().set(i, on ? read(place) : Lane{});
      } else if (on) {
        const auto element = static_cast<Stored>(in(3).get<Lane>(i));
        std::memcpy(place, &element, sizeof element);
      }
    }
  }

  const Function& function_;
  const uintptr_t* arguments_;
  Register* registers_;
  const int lanes_;
  Id id_ = 0;
};

}  // namespace

void evaluate(const Function& function, const uintptr_t* arguments) {
  thread_local std::vector<Register> registers;
  if (registers.size() < function.insts.size()) registers.resize(function.insts.size());
  Evaluator(function, arguments, registers.data()).run();
}

}  // namespace canter::cpu::vir
