#pragma once

#include <cmath>
#include <functional>
#include <unordered_map>

#include "cpu/plan/tasks.h"

namespace canter::cpu {

// Whether a value is a broadcast along the last dimension, and whether it takes each column from that of its operands.
bool is_same_along_row(hlo::Value x);
bool keeps_columns(hlo::Value x);

// Works out what the arrays of a tiled run hold in the columns that a mask hides. Some answers hold only under two
// conditions, which the run must check: that the matmuls which it names stay small, and that the row's maximum is not
// too low.
class HiddenValues {
 public:
  // `extreme` is the reduction that has the mask. `is_in_run` says whether the run computes a dot.
  HiddenValues(const ColumnMask& mask, hlo::Value extreme, std::function<bool(hlo::Value)> is_in_run)
      : mask_(mask), extreme_(extreme), is_in_run_(std::move(is_in_run)) {}

  // Whether all the hidden columns of a row hold one value, the sign of a zero aside.
  bool is_same(hlo::Value x) { return of(x).is_same; }
  // Whether that is zero, or else NaN.
  bool is_zero(hlo::Value x) { return of(x).kind == Kind::kZero; }
  // Whether they cannot change the row's maximum.
  bool is_below_maximum(hlo::Value x);

  // The conditions, for the answers so far. A dot that is not named may be of any size.
  const std::unordered_map<hlo::NodeId, double>& dot_limits() const { return dot_limits_; }
  double least_maximum() const { return least_maximum_; }

 private:
  enum class Kind : uint8_t {
    kAny,
    kFinite,    // Made by simple arithmetic from dots that stay small, and from what is the same along the row.
    kLow,       // At most `ceiling`.
    kVanishes,  // So low that its exponential is zero.
    kZero,
  };
  struct Facts {
    Kind kind = Kind::kAny;
    bool is_same = false;
    double ceiling = 0;
    // If `dot` is set, the magnitude is at most `gain` times that of the dot, or else at most `gain`.
    double gain = INFINITY;
    hlo::Value dot;

    bool is_tame() const { return is_same || kind == Kind::kFinite; }
  };

  Facts of(hlo::Value x);
  Facts work_out(hlo::Value x);
  Facts of_select(hlo::Value x);
  Facts of_sum(hlo::Value x, const Facts& a, const Facts& b);
  Facts of_product(hlo::Value x, const Facts& a, const Facts& b);
  bool is_at_least_maximum(hlo::Value x, int depth = 0) const;
  void limit(hlo::Value dot, double most);

  const ColumnMask& mask_;
  hlo::Value extreme_;
  std::function<bool(hlo::Value)> is_in_run_;
  std::unordered_map<hlo::NodeId, Facts> known_;
  std::unordered_map<hlo::NodeId, double> dot_limits_;
  double least_maximum_ = -INFINITY;
  int visits_ = 0;
};

}  // namespace canter::cpu
