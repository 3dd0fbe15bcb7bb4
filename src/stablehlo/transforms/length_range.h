#pragma once

#include <map>

#include "stablehlo/transforms/lower.h"
#include "stablehlo/transforms/site.h"

namespace canter::stablehlo {

// The part of shape refinement that makes one program serve a LengthRange.
//
// Each size is worked out for every length of the range, so no algebra is needed to tell whether two are equal. A
// tensor is as large as it gets for any of them, and its sizes are looked up at run time. Whatever would be wrong or
// slow for some length is refused, and the caller then compiles for each length by itself.
class RangeRefiner {
 public:
  // `top` adds to the body of the function, and `slack` is its last argument. `folder` is that of the function.
  RangeRefiner(const LengthRange& range, Builder& top, Value slack, Folder& folder);

  // Gives the arguments the sizes of the range.
  void pad_arguments(Leaves& arguments);
  // Replaces an operand by a constant if it has one value for all lengths.
  void settle_operand(Site& s, size_t operand);
  // The results of an op without control flow; nothing if it does not depend on the length.
  std::optional<Leaves> refine(Site& s);
  // Counts the work of an op that has been refined.
  void count(const Site& s, const Leaves& results);
  // The time of a run over that of a program for the shortest length alone, roughly.
  double slowdown(const Leaves& arguments, const Leaves& results) const;

 private:
  using Table = Dims;  // A number for each slack.
  using Tables = std::vector<Table>;

  Table constant(int64_t value) const { return Table(range_.count, value); }
  // A table for each element of some integers. Nothing if they depend on data.
  const std::optional<Tables>& fold(Value value);
  Tables integers(Value value);
  Table size_of(const Padded& x, int64_t d) const;
  Tables sizes_of(const Padded& x) const;
  // Null if the size is the same for all lengths. Equal tables give one value.
  Value look_up(const Table& size);
  Padded with_sizes(Expr data, const Tables& sizes);
  Type type_for(const Site& s, const Tables& sizes) const;
  void require_room(const Padded& x, DimsView extents) const;
  double elements(const Padded& x, bool is_padded) const;

  Padded broadcast(const Site& s);
  Padded reshape(const Site& s);
  Padded slice(const Site& s);
  Padded pad(const Site& s);
  Padded gather(Site& s);
  Padded refine_shape_op(Site& s);
  Leaves refine_padded(Site& s);

  const LengthRange& range_;
  Builder& top_;
  Value slack_;
  Folder& folder_;
  std::vector<Folder> folders_;                                 // By slack.
  std::unordered_map<uint32_t, std::optional<Tables>> folded_;  // By value id.
  std::map<std::vector<int64_t>, Value> values_;
  std::unordered_map<uint32_t, Table> tables_;  // Of those values, by id.
  double work_[2] = {};                         // For the shortest length, and padded.
};

}  // namespace canter::stablehlo
