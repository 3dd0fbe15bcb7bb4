#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/formula.h"

namespace canter::graph {

class Attribute;
class ComputeGraph;
class Conversion;
class Call;
struct Node;

// What a converter gives: one tensor or several.
struct Outputs : Exprs {
  Outputs(Expr only) : Exprs{only} {}
  Outputs(Exprs all) : Exprs(std::move(all)) {}
};

// One built-in converter, and the ops that it serves.
struct Builtin {
  // Separated by spaces. Those with a dot are ONNX's.
  std::string_view names;
  // Its parameters in the order of a node's inputs: `x weight bias? axis|dim? rest*`. Any may be given as an input, as
  // a named input or as an attribute, which is how an ONNX operator is the same in the opsets before and after an
  // attribute became an input. Some synonyms, such as `dim` for `axis`, hold for all ops. Those after a lone `*` go by
  // name only, so that the second number of `mean(x, 0, 1)` is not taken for `keepdims`.
  std::string_view signature;
  Outputs (*convert)(Call&);
};

// The files of this folder, by family.
std::span<const Builtin> activation_ops(), attention_ops(), constant_ops(), control_ops(), elementwise_ops(),
    indexing_ops(), normalization_ops(), product_ops(), quantization_ops(), recurrent_ops(), reduction_ops(),
    sampling_ops(), shape_ops(), window_ops();
std::span<const Builtin> detection_ops(), fused_attention_ops(), fused_layer_ops(), quantized_layer_ops(), random_ops(),
    selection_ops(), sequence_ops(), signal_ops();

// In lower case and without underscores, so that `maxPool2d` is `max_pool2d`.
std::string fold_name(std::string_view name);
std::vector<std::string_view> split_at(std::string_view text, char separator);

// A node's inputs and attributes, matched to the parameters of its converter. Each accessor refuses what is missing or
// of the wrong kind.
class Call {
 public:
  // `operands` has an Expr for each input of the node.
  Call(Conversion& conversion, const Node& node, std::string_view signature, const Exprs& operands);

  Emitter& emitter() const;
  Conversion& conversion() const { return conversion_; }
  const Node& node() const { return node_; }
  std::string_view op() const;
  // Where an ONNX operator and a graph op have different defaults, this tells them apart.
  bool is_onnx() const;
  // The version of the operator's domain.
  int64_t opset() const;
  // How many outputs the node declares; 0 if it does not say.
  int64_t output_count() const;
  // That of its first output, unless the node is ONNX's, whose declarations are often out of date.
  std::optional<Form> declared_form() const;

  bool has(std::string_view name) const;
  Expr operator[](std::string_view name) const;
  // Null if it is not given.
  Expr find(std::string_view name) const { return has(name) ? (*this)[name] : Expr(); }
  // What the parameter with a `*` took, which must be one tensor or more.
  const Exprs& rest() const;
  // These also take the sequences of sequence.h. The last may be empty, or have null members.
  Expr tensor_or_sequence(std::string_view name) const;
  const Exprs& rest_or_sequences() const;
  const Exprs& rest_or_absent() const { return rest_; }

  // Integers that may follow from sizes or arguments. One number is a list of one; a name is the size of an input.
  Sizes sizes(std::string_view name) const;
  Size size(std::string_view name) const;
  // The same, as distinct indices below `rank`.
  Sizes axes(std::string_view name, int64_t rank) const;

  // These must be constant.
  Dims integers(std::string_view name) const;
  // `count` of them: one stands for all, and `otherwise` for none.
  Dims integers(std::string_view name, int64_t count, int64_t otherwise) const;
  int64_t integer(std::string_view name, std::optional<int64_t> otherwise = {}) const;
  // An integer above zero.
  int64_t count(std::string_view name, std::optional<int64_t> otherwise = {}) const;
  bool flag(std::string_view name, bool otherwise = false) const { return integer(name, otherwise) != 0; }
  std::vector<double> reals(std::string_view name) const;
  double real(std::string_view name, std::optional<double> otherwise = {}) const;
  bool is_text(std::string_view name) const;
  std::string text(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  // One of `choices`, in either case of letters. The first is the default.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  // A name, or ONNX's number for a type, of which 0 is `otherwise`.
  ElementType element_type(std::string_view name, std::optional<ElementType> otherwise = {}) const;
  // Null if the parameter is an input, or is not given.
  const Attribute* attribute(std::string_view name) const;

  // What must hold of the operands. A breach that is certain is refused now. Any other fails the call of the program in
  // which it occurs, with the node's name. In `message`, {0} and {1} stand for `a` and `b`.
  void require_size(Size a, Direction direction, Size b, std::string_view message) const;
  // Each element must be an integer from `least` to `most`. The message calls one `what`.
  void require_within(Expr values, Size least, Size most, std::string_view what) const;
  // Indices into so many elements, as ones that do not count from the end.
  Expr checked_indices(Expr indices, Size size) const;

  // Converts another built-in op as a part of this one. Null operands are left out. That op also gets those of this
  // node's parameters that `passed` names, with spaces between.
  Outputs apply(std::string_view op, const Exprs& operands,
                std::initializer_list<std::pair<std::string_view, Expr>> named = {},
                std::string_view passed = {}) const;
  // Converts the graph that an attribute holds, in place.
  Exprs inline_graph(std::string_view name, const Exprs& arguments) const;
  int64_t graph_input_count(std::string_view name) const;

 private:
  struct Parameter {
    std::string_view spellings;  // a|b
    bool is_optional = false, is_variadic = false;
    Expr operand;
    const Attribute* attribute = nullptr;

    std::string_view name() const { return spellings.substr(0, spellings.find('|')); }
  };
  Parameter& claim(std::string_view name);
  const Parameter* lookup(std::string_view name) const;
  const Parameter& given(std::string_view name) const;
  const ComputeGraph& graph(std::string_view name) const;

  Conversion& conversion_;
  const Node& node_;
  std::vector<Parameter> parameters_;
  Exprs rest_;
};

// Shared between families.

// 1 if `d` is among `axes`.
Size is_among(int64_t d, SizesView axes);
Sizes without_axes(SizesView dims, SizesView axes);
// How many elements lie before a dimension, along it and after it.
Sizes around_axis(SizesView dims, Size axis);
// The size for the one -1 among `dims`, so that they hold `count` elements.
Sizes fill_in_size(Sizes dims, Size count);
// With `masked`, a row of nothing but -inf gives zeros.
Expr softmax(Expr x, DimsView axes, bool masked = false);
Expr gelu(Expr x, bool approximate);
Expr softplus(Expr x);
// The position of the first greatest or least element along `d`, or of the last.
Expr position_of_extreme(Expr x, OpKind kind, int64_t d, bool last);
// Stable sorts along the last dimension, in which NaN is the greatest. The second also gives where each element was.
Expr sort_values(Expr x);
Exprs sort_with_positions(Expr x, bool descending);
// A scalar that is not negative, as a size that is known only when the program has run up to here.
Size size_from_data(Expr size);
// The positions at which a vector of booleans is true.
Expr positions_where(Expr mask);
// [batch, length, heads * size] to [batch, heads, length, size], and back.
Expr split_heads(Expr x, Size heads);
Expr merge_heads(Expr x);
// Codes of `bits` bits that lie low bits first in the bytes along the last dimension.
Expr unpack(Expr bytes, int64_t bits);
// As ONNX's Cast, whose `saturate` concerns 8-bit floats.
Expr cast(Expr x, ElementType to, bool saturate);
// `x` is [batch, channels, spatial...] and `weight` [features, channels / groups, spatial...].
Expr convolve(const Call& call, Expr x, Expr weight);
// `i` folded back into [0, last] by reflection at both ends.
Expr reflect(Expr i, const Term& last);

}  // namespace canter::graph
