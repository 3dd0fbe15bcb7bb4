// The steps by which devices exchange arrays.
#include <cstring>

#include "base/accumulation.h"
#include "cpu/execute/frame.h"

namespace canter::cpu {
namespace {

using enum Collective::Kind;
using runtime::Transfer;

// An all-reduce that would send each member no more than this in all is sent whole, which saves it one of two rounds.
constexpr int64_t kOneRoundBytes = 128 << 10;
// Larger arrays are reduced in rounds that bring a device about this much, so that it is still in the cache.
constexpr int64_t kRoundBytes = 4 << 20;
// With many members a round would otherwise be all latency.
constexpr int64_t kMinMessageBytes = 256 << 10;
// A thread combines this much of every member before it goes on.
constexpr int64_t kBlockBytes = 16 << 10;
// More members are combined in halves, so that the error of a sum grows only like the logarithm of their number.
constexpr int64_t kMaxMembersInOrder = kMaxShortAccumulation;

// Where the devices of a run are.
class Roster {
 public:
  Roster(const Run& run, const Team& team) : run_(run), pool_(*team[0]->workspace.pool), frames_(run.is_here.size()) {
    for (const Frame* frame : team) frames_[frame->device] = frame;
  }

  // Null for a device in another process.
  const Frame* operator[](int64_t device) const { return frames_[device]; }
  std::byte* address(int64_t device, Ref ref, int64_t offset) const {
    return frames_[device] ? (*frames_[device])[ref] + offset : nullptr;
  }

  // Control flow may have led some devices past the collective.
  Status check(const std::vector<Dims>& groups) const {
    for (const Dims& group : groups) {
      const int64_t* present = std::ranges::find_if(group, [&](int64_t d) { return frames_[d] != nullptr; });
      const int64_t* absent = std::ranges::find_if(group, [&](int64_t d) { return run_.is_here[d] && !frames_[d]; });
      if (present == group.end() || absent == group.end()) continue;
      return error("device {} waits for device {} in a collective that the other does not reach", *present, *absent);
    }
    return {};
  }

  // Calls `visit(from, to)` with places in the group, for each pair of members of which one is here.
  template <typename Visit>
  void for_each_pair(const Dims& group, const Visit& visit) const {
    for (int64_t own = 0; own < group.size(); ++own) {
      for (int64_t other = 0; frames_[group[own]] && other < group.size(); ++other) {
        visit(own, other);
        if (!frames_[group[other]]) visit(other, own);
      }
    }
  }

  Status exchange(std::vector<Transfer>& transfers) const {
    Status status = run_.collectives.exchange(transfers, pool_, run_.watch);
    transfers.clear();
    return status;
  }

 private:
  const Run& run_;
  runtime::ThreadPool& pool_;
  std::vector<const Frame*> frames_;
};

// Each member combines one piece of what all have, in the order of the group. An all-reduce then hands the pieces
// round. So a device sends 2 (n - 1) / n of the array, as in a ring, in two rounds instead of 2 (n - 1).
class Reduction {
 public:
  explicit Reduction(const Collective& collective, Ref result = {}, Ref operand = {})
      : groups_(collective.groups),
        result_(result),
        operand_(operand),
        combine_(*collective.combine),
        width_(byte_width(collective.operand.type)),
        bytes_(collective.operand.bytes()),
        scatters_(collective.kind == kReduceScatter) {
    for (const Dims& group : groups_) members_ = std::max(members_, std::ssize(group));
    is_whole_ = !scatters_ && bytes_ * members_ <= kOneRoundBytes;
    for (const Dims& group : groups_) longest_ = std::max(longest_, piece_bytes(group));
    round_ = round_up(std::min(longest_, std::max(kMinMessageBytes, kRoundBytes / members_)), kCacheLine);
  }

  ScratchSize scratch() const { return {members_ * round_}; }

  Status run(const Roster& roster, const Workspace& workspace) const {
    std::vector<Transfer> transfers;
    for (int64_t done = 0; done < longest_; done += round_) {
      for (const Dims& group : groups_) {
        roster.for_each_pair(group, [&](int64_t from, int64_t to) {
          const Range part = stretch(group, to, done);
          const Frame* owner = roster[group[to]];
          if (part.size() <= 0 || (owner && roster[group[from]])) return;
          transfers.push_back({group[from], group[to], roster.address(group[from], operand_, part.begin),
                               owner ? owner->workspace.scratch + from * round_ : nullptr, part.size()});
        });
      }
      CANTER_TRY(roster.exchange(transfers));
      combine_all(roster, workspace, done);
      if (scatters_ || is_whole_) continue;
      for (const Dims& group : groups_) {
        roster.for_each_pair(group, [&](int64_t from, int64_t to) {
          const Range part = stretch(group, from, done);
          if (part.size() <= 0 || (roster[group[from]] && roster[group[to]])) return;
          transfers.push_back({group[from], group[to], roster.address(group[from], result_, part.begin),
                               roster.address(group[to], result_, part.begin), part.size()});
        });
      }
      CANTER_TRY(roster.exchange(transfers));
    }
    return {};
  }

 private:
  int64_t piece_bytes(const Dims& group) const {
    const int64_t even = ceil_div(bytes_, std::ssize(group));
    return is_whole_ ? bytes_ : scatters_ ? even : round_up(even, kCacheLine);
  }

  // The bytes of the operand that a member combines in the round after `done` of them.
  Range stretch(const Dims& group, int64_t member, int64_t done) const {
    const int64_t piece = piece_bytes(group), begin = is_whole_ ? 0 : member * piece;
    return {begin + done, std::min(bytes_, begin + std::min(piece, done + round_))};
  }

  void combine_all(const Roster& roster, const Workspace& workspace, int64_t done) const {
    std::vector<std::pair<const Dims*, int64_t>> owners;
    for (const Dims& group : groups_) {
      for (int64_t member = 0; member < group.size(); ++member) {
        if (roster[group[member]]) owners.emplace_back(&group, member);
      }
    }
    const int64_t blocks = ceil_div(round_, kBlockBytes);
    workspace.parallel_if(bytes_ > kBlockBytes).parallel_for(std::ssize(owners) * blocks, [&](int64_t task, int) {
      const auto [group, member] = owners[task / blocks];
      const Range part = stretch(*group, member, done);
      const int64_t begin = part.begin + task % blocks * kBlockBytes;
      if (begin < part.end)
        combine_block(roster, *group, member, part, {begin, std::min(part.end, begin + kBlockBytes)});
    });
  }

  template <typename Term, typename Pair>
  static void combine_members(Range members, std::byte* total, const Term& term, const Pair& combine) {
    if (members.size() <= kMaxMembersInOrder) {
      for (int64_t i = members.begin + 1; i < members.end; ++i)
        combine(total, i == members.begin + 1 ? term(members.begin) : total, term(i));
      return;
    }
    const int64_t middle = members.begin + members.size() / 2;
    alignas(kCacheLine) std::byte second_half[kBlockBytes];
    combine_members({members.begin, middle}, total, term, combine);
    combine_members({middle, members.end}, second_half, term, combine);
    combine(total, total, second_half);
  }

  // Members in this process are read where they are, and given the result at once.
  void combine_block(const Roster& roster, const Dims& group, int64_t member, Range part, Range block) const {
    const Frame& frame = *roster[group[member]];
    const int64_t at = block.begin - (scatters_ ? member * piece_bytes(group) : 0);
    std::byte* const total = frame[result_] + at;
    const auto term = [&](int64_t i) {
      const std::byte* here = roster.address(group[i], operand_, block.begin);
      return here ? here : frame.workspace.scratch + i * round_ + (block.begin - part.begin);
    };
    // The kernel takes the addresses that whole arrays would have.
    const auto whole = [&](const std::byte* address) { return reinterpret_cast<uintptr_t>(address) - at; };
    const auto unit_at = [&](int64_t offset) { return static_cast<uintptr_t>(offset / width_ * combine_.granule); };
    const auto combine = [&](std::byte* to, const std::byte* a, const std::byte* b) {
      const uintptr_t arguments[] = {unit_at(at), unit_at(at + block.size()), whole(to), whole(a), whole(b)};
      frame.code.run(combine_.number, arguments);
    };
    if (group.size() == 1) std::memcpy(total, term(0), block.size());
    combine_members({0, std::ssize(group)}, total, term, combine);
    for (int64_t i = 0; i < group.size() && !scatters_ && !is_whole_; ++i) {
      if (i != member && roster[group[i]]) std::memcpy(roster.address(group[i], result_, at), total, block.size());
    }
  }

  const std::vector<Dims>& groups_;
  Ref result_, operand_;
  Kernel combine_;
  int64_t width_, bytes_;
  bool scatters_, is_whole_ = false;
  int64_t members_ = 0, longest_ = 0;  // The most in a group, and in a piece.
  int64_t round_ = 0;                  // The bytes of a piece that a round takes.
};

// The collectives that only move bytes. A device that receives nothing gets zeros.
Status route(const Collective& collective, Ref result, Ref operand, const Roster& roster, const Run& run,
             const Team& team) {
  const Collective::Kind kind = collective.kind;
  const int64_t bytes = collective.operand.bytes() / (kind == kAllToAll ? std::ssize(collective.groups[0]) : 1);
  const bool all_send = kind == kAllGather || kind == kAllToAll;
  std::vector<Transfer> transfers;
  std::vector<bool> receives(run.is_here.size());
  for (const Dims& group : collective.groups) {
    roster.for_each_pair(group, [&](int64_t from, int64_t to) {
      if ((!all_send && from != 0) || (kind == kPermute && to != 1)) return;
      receives[group[to]] = true;
      transfers.push_back({group[from], group[to],
                           roster.address(group[from], operand, kind == kAllToAll ? to * bytes : 0),
                           roster.address(group[to], result, from * bytes), bytes});
    });
  }
  for (const Frame* frame : team) {
    if (!receives[frame->device]) std::memset((*frame)[result], 0, bytes);
  }
  return roster.exchange(transfers);
}

}  // namespace

ScratchSize scratch_for(const Collective& collective) {
  return collective.combine ? Reduction(collective).scratch() : ScratchSize();
}

Status run_collective(const Collective& collective, const Operands& operands, const Run& run, const Team& team) {
  const auto is_absent = [&](const Dims& group) { return std::ranges::max(group) >= std::ssize(run.is_here); };
  if (std::ranges::any_of(collective.groups, is_absent)) return error("a collective needs the other devices");
  const Roster roster(run, team);
  CANTER_TRY(roster.check(collective.groups));
  const Ref result = operands[0].at, operand = operands[1].at;
  return collective.combine ? Reduction(collective, result, operand).run(roster, team[0]->workspace)
                            : route(collective, result, operand, roster, run, team);
}

}  // namespace canter::cpu
