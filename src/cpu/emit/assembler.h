#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>

#include "cpu/emit/registers.h"
#include "cpu/vir/machine_code.h"

namespace canter::cpu::emit {

// One step of a chain. A chain is a function of two arguments: a table of addresses, and the address of a positive
// count. It runs its parts in order and lowers the count, until that is zero or a part stops it.
struct ChainPart {
  enum class Kind : uint8_t {
    kKernel,      // Runs `size` units of a function.
    kCopy,        // Copies `size` bytes to the first address from the second.
    kStopUnless,  // Tests the boolean at its address.
  };
  struct Address {
    uint32_t entry;  // Of the table.
    int64_t offset;
  };

  Kind kind;
  SmallVector<Address, 4> addresses;
  int64_t size = 0;
  int function = 0;
};

// Turns the functions of one program into machine code. This class drives the work: it walks the vector IR, allocates
// registers, lays out loops and chains, and pools constants. A subclass for each architecture, in a folder beside this
// file, writes the instructions.
class Assembler : protected RegisterAllocator::Mover {
 public:
  virtual ~Assembler() = default;

  // Functions and chains are numbered in the order in which they are added.
  void add_function(const vir::Function& function);
  void add_chain(std::span<const ChainPart> chain);
  vir::MachineCode finish();

 protected:
  // A jump whose target is not known yet.
  using Jump = size_t;

  // The registers that the allocator may hand out, a bit for each, and the size of a slot that holds any of them.
  Assembler(std::array<uint32_t, kBanks> usable, int slot_bytes) : usable_(usable), slot_bytes_(slot_bytes) {}

  // All that has been written.
  virtual std::span<const std::byte> instructions() const = 0;
  // Copies some of that to the end.
  virtual void repeat_instructions(size_t begin, size_t end) = 0;

  // A function's body comes first and its entry after it, when the size of its frame is known. The frame has room for
  // `slots` spilled values. A body jumps only within itself, so that a chain can copy it.
  virtual void begin_body() = 0;
  // Writes the return and the entry, and gives the offset of that.
  virtual size_t end_body(size_t body, int slots) = 0;

  // Any instruction but those of the class kControl. It gets its registers from `registers_`.
  virtual void emit(const vir::Inst& inst) = 0;

  // Jumps unless the counter of a kLoop is below its end.
  virtual Jump skip_loop_if_done(const vir::Inst& loop) = 0;
  // Steps the counter of a kEnd, and jumps to `head` if it is still below its end, or if it has none.
  virtual void repeat_loop(const vir::Inst& end, size_t head) = 0;
  // The allocator may move registers between these two. The second jumps if the kBreakUnless leaves.
  virtual void hold_condition(const vir::Inst& exit) = 0;
  virtual Jump jump_unless_it_held(const vir::Inst& exit) = 0;
  // To `target`, or else to where it is landed.
  virtual Jump jump_always(std::optional<size_t> target) = 0;
  // Makes the end of the instructions the target.
  virtual void land(Jump jump) = 0;

  // A chain keeps the arguments of its current kernel in its frame, after the first `slots`.
  virtual void begin_chain(int slots) = 0;
  virtual void pass_arguments(const ChainPart& kernel) = 0;
  virtual void copy_bytes(const ChainPart& copy) = 0;
  virtual Jump jump_if_false(ChainPart::Address flag) = 0;
  // Lowers the count, and jumps to `head` unless it is zero.
  virtual void repeat_chain(size_t head) = 0;

  // These give offsets in the constants. Equal bytes are kept once.
  size_t pool(const void* data, size_t size);
  // That of a word which will hold the address of a function.
  size_t import(std::string_view symbol);
  // That of a kConstant or kTable, as a register holds it.
  size_t pooled_value(vir::Id constant);

  int lanes() const { return function_->lanes; }
  // Of a vector.
  int bytes_of(vir::Type type) const {
    return lanes() * (type == vir::Type::kMask ? mask_lane_bytes_ : lane_bytes(type));
  }
  int bytes_of(vir::Id value) const { return bytes_of(function_->insts[value].type); }
  bool is_scalar(vir::Id value) const { return function_->insts[value].type == vir::Type::kIndex; }
  // The value of a constant that fits in 32 bits, as an integer of that width.
  std::optional<int32_t> immediate(vir::Id value, vir::Type width = vir::Type::kI64) const;
  // The lanes of an access that are on, if that is known now.
  std::optional<uint32_t> fixed_lanes(const vir::Inst& access) const;

  // Lands a jump in code that is out of the way, and that comes back here. It is written later, and so cannot ask the
  // allocator.
  void resume_after(Jump from, std::function<void()> write) {
    rare_paths_.push_back({from, instructions().size(), std::move(write)});
  }
  // The registers that such code must save around a call, each with a slot for it. A call keeps only the general
  // registers that are not in `clobbered`.
  struct SavedRegister {
    Bank bank;
    int reg, slot;
  };
  std::vector<SavedRegister> registers_to_save(uint32_t clobbered);

  // Of the function that is being written.
  const vir::Function* function_ = nullptr;
  std::optional<RegisterAllocator> registers_;
  int mask_lane_bytes_ = 4;  // Where masks are vectors: their lanes are as wide as the function's widest.

 private:
  struct OpenLoop {
    size_t head;
    SmallVector<Jump, 2> exits;
  };
  struct Body {
    size_t begin, end;
    int slots;
  };
  struct RarePath {
    Jump from;
    size_t back;
    std::function<void()> write;
  };

  void emit_control(const vir::Inst& inst);
  void write_rare_paths();
  size_t pool_anew(const vir::Inst& constant);
  void close(size_t body, int slots);
  size_t append_constant(std::string_view bytes);

  const std::array<uint32_t, kBanks> usable_;
  const int slot_bytes_;
  vir::MachineCode code_;
  std::unordered_map<std::string, size_t> pooled_;
  std::vector<int32_t> homes_;  // Of this function's constants, once pooled.
  std::vector<OpenLoop> loops_;
  std::vector<RarePath> rare_paths_;
  std::vector<Body> bodies_;  // By function.
};

}  // namespace canter::cpu::emit
