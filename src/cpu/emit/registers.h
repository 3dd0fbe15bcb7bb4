#pragma once

#include <array>
#include <vector>

#include "cpu/vir/function.h"

namespace canter::cpu::emit {

enum class Bank : uint8_t { kGeneral, kVector, kMask };
inline constexpr int kBanks = 3;

// Assigns registers in the same pass that emits the code. When registers run out, the value whose next use is furthest
// away goes to its home: a stack slot, or where it came from for a constant or argument. Each loop keeps its most used
// outer values in registers, as far as its own needs allow.
class RegisterAllocator {
 public:
  // Writes the moves that the allocator decides on.
  class Mover {
   public:
    virtual void load(Bank bank, int reg, vir::Id value) = 0;   // From its home.
    virtual void store(Bank bank, int reg, vir::Id value) = 0;  // To its slot.
    virtual void move(Bank bank, int to, int from) = 0;

   protected:
    ~Mover() = default;
  };

  static constexpr int kNone = -1;

  // `usable` has a bit for each register that may be handed out. Without mask registers, masks are vectors.
  RegisterAllocator(const vir::Function& function, std::array<uint32_t, kBanks> usable, Mover& mover);

  Bank bank(vir::Id value) const;
  int slot(vir::Id value) const { return values_[value].slot; }
  int slots_used() const { return slots_used_; }
  // A bit for each register that has ever held a value.
  uint32_t touched(Bank bank) const { return touched_[static_cast<int>(bank)]; }

  // Each instruction is `begin`, its operands, its result and `end`, in that order.
  void begin(vir::Id inst) { now_ = inst; }
  // The register that holds an operand, after loading it if need be.
  int use(vir::Id value);
  // The register that holds an operand, or kNone if it is to be read from its home.
  int find(vir::Id value);
  // Whether an operand is in a register that the result may take. That holds for one that dies here, and for a variable
  // that the result is about to be assigned to.
  bool is_spare(vir::Id value) const {
    return values_[value].reg != kNone && (dies_here(value) || value == replaced_variable());
  }
  // A register for the result. It may be that of a spare operand, so it must be written last.
  int define();
  // A register for the result that holds no operand.
  int define_apart();
  // A register for the result that starts as a copy of `operand`, and holds no other operand.
  int define_over(vir::Id operand);
  void end();

  void assign(vir::Id variable, vir::Id value);
  // Sends every value home, before a call.
  void flush();
  // A bit for each register that holds a value.
  uint32_t busy(Bank bank) const { return usable_[static_cast<int>(bank)] & ~free_[static_cast<int>(bank)]; }
  // Slots that no value has. They are free again once the instruction has been written.
  std::vector<int> spare_slots(int count);

  // A loop's body starts, ends and is left with the registers as `enter_loop` arranges them.
  void enter_loop();
  void restore_loop_registers();
  void leave_loop();

 private:
  struct ValueState {
    vir::Id last = 0;        // The last instruction that needs it, counting loops that may come back to it.
    vir::Id assignment = 0;  // A kAssign of it, if nothing needs that variable's old value from here on.
    uint32_t next_use = 0;   // Its uses that may lie ahead, in `uses_`.
    uint32_t uses_end = 0;
    int32_t slot = kNone;
    int16_t reg = kNone;
    bool at_home = false;
  };
  struct Holder {
    vir::Id value = vir::kNoId;
    bool at_home = false;  // Kept only in the snapshots of loops.
  };
  using Registers = std::array<std::array<Holder, 32>, kBanks>;

  void find_lifetimes();
  bool dies_here(vir::Id value) const { return values_[value].last == now_; }
  bool ends_in_variable(vir::Id value) const {
    return values_[value].assignment == values_[value].last && values_[value].last != 0;
  }
  vir::Id replaced_variable() const {
    return ends_in_variable(now_) ? function_.insts[values_[now_].last].in[0] : vir::kNoId;
  }
  int take_over(vir::Id value);
  bool is_given(vir::Id value) const { return vir::is_given(function_.insts[value].op); }
  bool is_variable(vir::Id value) const { return function_.insts[value].op == vir::Op::kVariable; }
  vir::Id next_use(vir::Id value);
  std::array<int, kBanks> pressure(vir::Id loop) const;
  std::vector<vir::Id> rank_outer_values(vir::Id loop);
  int take(Bank bank);
  void bind(vir::Id value, int reg);
  void unbind(vir::Id value);
  void evict(vir::Id value);
  void save(vir::Id value, int from);
  void retire(vir::Id value);

  const vir::Function& function_;
  const std::array<uint32_t, kBanks> usable_;
  Mover& mover_;
  std::vector<ValueState> values_;
  std::vector<vir::Id> uses_;
  std::vector<vir::Id> loop_end_;  // By the id of the loop.
  std::vector<uint32_t> weights_;  // Zero between calls of rank_outer_values.
  Registers registers_;
  std::array<uint32_t, kBanks> free_;
  std::array<uint32_t, kBanks> touched_{};
  std::array<uint32_t, kBanks> locked_{};  // In use by the current instruction.
  struct OpenLoop {
    Registers registers;
    std::vector<vir::Id> outer_values;
  };
  std::vector<OpenLoop> loops_;
  std::vector<int> free_slots_;
  int slots_used_ = 0;
  vir::Id now_ = 0;
};

}  // namespace canter::cpu::emit
