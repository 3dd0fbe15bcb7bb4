#pragma once

#include "cpu/plan/arena.h"
#include "cpu/plan/tiling.h"
#include "cpu/program/program.h"

namespace canter::cpu {

inline Origin origin_of(hlo::Value x) { return {name(x->op), x.id(), x->span}; }
BufferId add_buffer(Program& program, Buffer buffer);
Step copy_step(Ref to, Ref from, int64_t bytes);

// How a graph meets its caller.
struct Interface {
  SmallVector<Ref, 4> parameters;
  // Where each root must end up, if anywhere.
  std::vector<std::optional<BufferId>> results;
  bool is_loop_step = false;
  // By result, the parameter that lies in the same place, if one does. That is state: the graph may overwrite it.
  std::vector<std::optional<int>> replaces;
  // The parameters whose memory the graph may use as its own, and in which it may put results.
  Dims donated;
  // About how often the graph runs in one run of the program.
  double runs = 1;

  std::optional<int> replaced_by(size_t result) const {
    return result < replaces.size() ? replaces[result] : std::nullopt;
  }
};

// Gives memory to the arrays of one graph, group by group. An array takes over that of an input that it is allowed to
// overwrite, a root is computed straight into its destination where nothing there is still needed, and the rest share
// one arena.
class BufferPlan {
 public:
  BufferPlan(const TaskList& list, const std::vector<Group>& groups, const Interface& interface, Program& program);

  // Time counts the groups.
  void set_time(int time) { now_ = time; }
  // Whether anything reads an array, and whether anything does after the present group.
  bool is_read(ArrayId array) const { return last_use_[array] >= 0; }
  bool is_read_later(ArrayId array) const { return last_use_[array] > now_; }
  Ref ref(Location at);
  // Whether an array holds the same at every step of the loop whose step this graph is.
  bool is_loop_invariant(ArrayId array) const;

  // Whether it lies where a donated parameter did.
  bool is_donated(ArrayId array) const {
    return slot_of_[array] >= 0 && slots_[slot_of_[array]].kind == Slot::Kind::kDonated;
  }
  bool dies_now(ArrayId array) const { return last_use_[array] == now_; }

  void allocate(ArrayId array);
  // Puts `array` where `dying` is, if that is not needed after the present group. An update must, or else be copied;
  // other tasks merely like to.
  bool try_take_over(ArrayId array, Location dying, bool is_update);
  // For an array that exists only as a tile of a tiled run.
  void put_in_tile(ArrayId array, BufferId tile) { refs_[array] = {tile}; }
  // Memory for the present group alone, or for all of the graph's runs.
  BufferId temporary(int64_t bytes) { return add_slot({Buffer::Kind::kTemporary, bytes}, now_, now_); }
  BufferId permanent(int64_t bytes) { return add_slot({Buffer::Kind::kTemporary, bytes}, 0, end_); }

  // Ends `block` with what brings the roots to their destinations.
  void deliver_roots(Block& block);
  // Call this last. It puts temporaries into results that are still idle, or else into a new arena, which it returns.
  BufferId pack_temporaries(bool keeps_apart);

 private:
  // Memory that one array after another may take.
  struct Slot {
    enum class Kind : uint8_t { kBorrowed, kState, kDonated, kLocal, kMerged };
    Kind kind;
    Ref ref;
    LiveRange range;
    int state = -1;  // For state, the result that replaces it.
  };

  Buffer buffer_for(ArrayId array, Buffer::Kind kind, Ref within = {}) const;
  BufferId add_slot(Buffer buffer, int first, int last);
  // By result, the donated parameter in whose memory it has been placed, if any.
  std::vector<std::optional<int>> find_donors();

  const TaskList& list_;
  const Interface& interface_;
  Program& program_;
  const int end_;
  int now_ = 0;
  std::vector<int> last_use_;  // By array; -1 if nothing reads it.
  std::vector<Ref> refs_;      // By array.
  std::vector<int> slot_of_;   // By array; -1 until it has one.
  std::vector<Slot> slots_;    // The parameters come first.
  std::vector<Host> hosts_;    // By result.
};

}  // namespace canter::cpu
