#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "stablehlo/formula/operators.h"

namespace canter::formula {

// Adds checked ops to one function, and remembers what is known of each value: its sizes, and its elements if they are
// few and follow from constants and sizes. That knowledge picks axes and shapes; it never replaces an op.
class Emitter {
 public:
  struct Facts {
    Sizes dims;
    std::optional<Tensor> contents;
    Sizes items;  // The elements of a small tensor of integers or booleans, if some are not static.
    // A number as the user wrote it, which takes the type of the tensor that it meets.
    std::optional<Scalar> literal;
  };
  using Body = std::function<Exprs(const Exprs& arguments)>;

  explicit Emitter(stablehlo::Module& module, stablehlo::Region& body);
  Emitter(const Emitter&) = delete;

  stablehlo::Context& context() { return builder_->context(); }
  stablehlo::Builder& builder() { return *builder_; }
  // Where ops now go.
  stablehlo::Region& region() { return *region_; }
  SizeTable& size_table() { return sizes_; }
  Facts& facts(stablehlo::Value value);
  stablehlo::Type type_of(const Form& form);

  // A tensor from elsewhere, whose sizes are read from it. `names` may name them.
  Expr adopt(stablehlo::Value value, std::span<const std::string> names = {});
  // Any op. A result's size is taken from `results`, unless inference finds a number for it.
  Exprs make(OpKind kind, std::span<const Expr> operands, std::span<const Form> results, Attrs attrs = {},
             Regions regions = {});
  Expr make(OpKind kind, std::initializer_list<Expr> operands, const Form& result, Attrs attrs = {});

  Expr constant(Tensor value);
  Expr literal(Scalar value);
  Expr full(SizesView dims, Scalar value);
  Expr number(ElementType type, double value) { return full({}, Scalar::from_double(type, value)); }
  // The index of each element along `d`.
  Expr iota(const Form& form, int64_t d);
  Expr scalar(Size size);        // tensor<i64>
  Expr vector(SizesView sizes);  // tensor<Nxi64>

  // These make a call of the program fail with a message, in which {0}, {1} and so on stand for the values. The first
  // is for what follows from shapes, and is checked when they are known. The second compares scalars in each run.
  void require_of_shapes(Size holds, std::string_view message, SizesView values);
  void require(Expr a, Direction direction, Expr b, std::string_view message);

  // A region that returns what `body` gives. It may use the values around it.
  stablehlo::Region& make_region(std::span<const Form> arguments, const Body& body);
  // Adds to such a region, which then returns what `body` gives instead.
  void extend_region(stablehlo::Region& region, const std::function<Exprs()>& body);
  // Repeats `step` while `proceed` gives true. The state keeps its forms.
  Exprs loop(const Exprs& state, const std::function<Expr(const Exprs&)>& proceed, const Body& step);
  // Calls `step` with 0, 1, ..., count - 1, as a tensor<i64>.
  Exprs repeat(Size count, Exprs state, const std::function<Exprs(Expr index, const Exprs&)>& step);

 private:
  Expr record(stablehlo::Value value, SizesView dims);
  void learn_contents(const stablehlo::Op& op, std::span<const Expr> operands, Expr result);

  stablehlo::Builder outermost_;
  stablehlo::Builder* builder_ = &outermost_;
  stablehlo::Region* region_;
  SizeTable sizes_{builder_};
  std::deque<Facts> facts_;  // By value id.
};

}  // namespace canter::formula
