#include "graph/ops/call.h"

#include <algorithm>
#include <cmath>

#include "base/wording.h"
#include "graph/conversion.h"
#include "graph/ops/sequence.h"

namespace canter::graph {
namespace {

// What NumPy, PyTorch, ONNX and SKaiNET call the same thing. The first of each is the one in signatures.
constexpr std::string_view kSynonyms[] = {
    "x|input",
    "axis|axes|dim|dims|dimension|dimensions",
    "keepdims|keepdim",
    "dtype|to|type|to_dtype|target_type",
    "epsilon|eps",
    "strides|stride",
    "padding|pads|pad",
    "dilations|dilation",
    "groups|group|num_groups",
    "kernel_size|kernel_shape|kernel|window_shape|pool_size",
};

bool is_spelt(std::string_view spellings, const std::string& folded) {
  return std::ranges::any_of(split_at(spellings, '|'), [&](std::string_view one) { return fold_name(one) == folded; });
}

Tensor list_tensor(ElementType type, const std::vector<double>& numbers) {
  Tensor list(Shape{type, {std::ssize(numbers)}});
  for (int64_t i = 0; i < list.count(); ++i) list.set(i, Scalar::from_double(type, numbers[i]));
  return list;
}

}  // namespace

std::string fold_name(std::string_view name) {
  std::string folded;
  for (const char c : name) {
    if (c != '_') folded += c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  }
  return folded;
}

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find(separator, begin), text.size());
    parts.push_back(text.substr(begin, end - begin));
  }
  return parts;
}

Call::Call(Conversion& conversion, const Node& node, std::string_view signature, const Exprs& operands)
    : conversion_(conversion), node_(node) {
  size_t positional = SIZE_MAX;
  for (const std::string_view word : split_at(signature, ' ')) {
    if (word == "*") {
      positional = parameters_.size();
      continue;
    }
    const bool is_variadic = word.ends_with('*'), is_optional = is_variadic || word.ends_with('?');
    parameters_.push_back({word.substr(0, word.size() - is_optional), is_optional, is_variadic});
  }
  size_t next = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!node.inputs[i].keyword.empty()) continue;
    if (next == std::min(positional, parameters_.size())) {
      if (operands[i]) refuse("it takes at most {}", counted(next, "input"));
    } else if (parameters_[next].is_variadic) {
      rest_.push_back(operands[i]);
    } else {
      parameters_[next++].operand = operands[i];
    }
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!node.inputs[i].keyword.empty() && operands[i]) claim(node.inputs[i].keyword).operand = operands[i];
  }
  for (const auto& [name, value] : node.attributes) {
    // A hint for memory in ONNX's first opset.
    if (name != "consumed_inputs") claim(name).attribute = &value;
  }
  for (const Parameter& parameter : parameters_) {
    if (!parameter.is_optional) given(parameter.name());
  }
}

Call::Parameter& Call::claim(std::string_view name) {
  const std::string folded = fold_name(name);
  auto found = std::ranges::find_if(parameters_, [&](const Parameter& p) { return is_spelt(p.spellings, folded); });
  for (const std::string_view synonyms : kSynonyms) {
    if (found != parameters_.end() || !is_spelt(synonyms, folded)) continue;
    found = std::ranges::find(parameters_, synonyms.substr(0, synonyms.find('|')), &Parameter::name);
  }
  if (found == parameters_.end() || found->is_variadic) {
    std::string known;
    for (const Parameter& parameter : parameters_) known.append(known.empty() ? "" : ", ").append(parameter.name());
    refuse("it has no attribute {}; it takes {}", in_quotes(name), known);
  }
  if (found->operand || found->attribute) refuse("{} is given twice", in_quotes(found->name()));
  return *found;
}

const Call::Parameter* Call::lookup(std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  return found != parameters_.end() && (found->operand || found->attribute) ? &*found : nullptr;
}

const Call::Parameter& Call::given(std::string_view name) const {
  const Parameter* parameter = lookup(name);
  if (!parameter) refuse("it needs {}", in_quotes(name));
  return *parameter;
}

Emitter& Call::emitter() const { return conversion_.emitter(); }
std::string_view Call::op() const { return node_.op; }
bool Call::is_onnx() const { return node_.op.find('.') != std::string::npos; }
int64_t Call::opset() const { return node_.opset > 0 || !is_onnx() ? node_.opset : INT64_MAX; }
int64_t Call::output_count() const { return std::ssize(node_.outputs); }
bool Call::has(std::string_view name) const { return lookup(name) != nullptr; }
const Attribute* Call::attribute(std::string_view name) const { return has(name) ? lookup(name)->attribute : nullptr; }

std::optional<Form> Call::declared_form() const {
  if (node_.opset > 0 || node_.outputs.empty() || node_.outputs[0].dtype.empty()) return {};
  Form form{element_type_called(node_.outputs[0].dtype), {}};
  for (const Dimension& size : node_.outputs[0].shape) {
    if (size == Dimension::kDynamic) return {};
    form.dims.push_back(conversion_.size_of(size));
  }
  return form;
}

Expr Call::operator[](std::string_view name) const {
  const Expr operand = tensor_or_sequence(name);
  if (is_sequence(operand)) refuse("{} must be a tensor, not a sequence", in_quotes(name));
  return operand;
}

Expr Call::tensor_or_sequence(std::string_view name) const {
  const Parameter& parameter = given(name);
  if (parameter.operand) return parameter.operand;
  const Attribute& value = *parameter.attribute;
  if (const auto* number = value.get<int64_t>()) return emitter().literal(Scalar::from_int(ElementType::kI64, *number));
  if (const auto* number = value.get<double>())
    return emitter().literal(Scalar::from_double(ElementType::kF64, *number));
  if (const auto* list = value.get<std::vector<double>>())
    return emitter().constant(list_tensor(ElementType::kF32, *list));
  if (const parameters::Parameter* data = data_of(value)) return emitter().constant(or_throw(decode(*data)));
  if (const auto* text = value.get<std::string>()) return emitter().scalar(conversion_.size_of(*text));
  Sizes sizes;
  if (const auto* list = value.get<std::vector<Dimension>>()) {
    for (const Dimension& size : *list) sizes.push_back(conversion_.size_of(size));
  } else {
    for (const std::string& size : texts(name)) sizes.push_back(conversion_.size_of(size));
  }
  return emitter().vector(sizes);
}

const Exprs& Call::rest() const {
  if (std::ranges::any_of(rest_or_sequences(), is_sequence)) refuse("it takes tensors, not sequences");
  return rest_;
}

const Exprs& Call::rest_or_sequences() const {
  if (rest_.empty() || !std::ranges::all_of(rest_, &Expr::operator bool))
    refuse("it needs at least one input, and none left out");
  return rest_;
}

Sizes Call::sizes(std::string_view name) const {
  const Expr list = (*this)[name];
  for (const double number :
       is_float(list.type()) && list.contents() && !is_onnx() ? reals(name) : std::vector<double>()) {
    if (number != std::floor(number)) refuse("{} must be whole, not {}", in_quotes(name), number);
  }
  return (is_float(list.type()) ? list.to(ElementType::kI64) : list).items();
}

Size Call::size(std::string_view name) const {
  const Sizes list = sizes(name);
  if (list.size() != 1) refuse("{} must be one number, not {}", in_quotes(name), to_string(list));
  return list[0];
}

Sizes Call::axes(std::string_view name, int64_t rank) const {
  Sizes list = sizes(name);
  if (rank > Expr::kMaxItems || (std::ssize(list) > rank && !is_static(list)))
    refuse("{} axes are too many", list.size());
  if (is_static(list)) return to_sizes(normalize_axes(to_dims(list), rank));
  for (Size& axis : list) axis = choose(is_less(axis, 0), axis + rank, axis);
  return list;
}

Dims Call::integers(std::string_view name) const {
  const Sizes list = sizes(name);
  if (!is_static(list)) refuse("{} must be constant", in_quotes(name));
  return to_dims(list);
}

Dims Call::integers(std::string_view name, int64_t count, int64_t otherwise) const {
  Dims list = has(name) ? integers(name) : Dims{otherwise};
  if (list.size() == 1) return Dims(count, list[0]);
  if (std::ssize(list) != count)
    refuse("{} must have {} entries, but is {}", in_quotes(name), count, canter::to_string(list));
  return list;
}

int64_t Call::integer(std::string_view name, std::optional<int64_t> otherwise) const {
  if (!has(name) && otherwise) return *otherwise;
  if (const auto* number = attribute(name) ? attribute(name)->get<int64_t>() : nullptr) return *number;
  const Size number = size(name);
  if (!number.is_static()) refuse("{} must be constant", in_quotes(name));
  return number.value();
}

int64_t Call::count(std::string_view name, std::optional<int64_t> otherwise) const {
  const int64_t number = integer(name, otherwise);
  if (number < 1 || number > INT32_MAX)
    refuse("{} must be a positive number below 2^31, not {}", in_quotes(name), number);
  return number;
}

std::vector<double> Call::reals(std::string_view name) const {
  const Expr list = (*this)[name];
  if (const std::optional<Scalar>& literal = emitter().facts(list.value()).literal) return {literal->to_double()};
  if (!list.contents()) refuse("{} must be constant", in_quotes(name));
  std::vector<double> numbers;
  for (int64_t i = 0; i < list.contents()->count(); ++i) numbers.push_back(list.contents()->get(i).to_double());
  return numbers;
}

double Call::real(std::string_view name, std::optional<double> otherwise) const {
  if (!has(name) && otherwise) return *otherwise;
  const std::vector<double> list = reals(name);
  if (list.size() != 1) refuse("{} must be one number", in_quotes(name));
  return list[0];
}

bool Call::is_text(std::string_view name) const { return attribute(name) && attribute(name)->get<std::string>(); }

std::string Call::text(std::string_view name) const {
  given(name);
  if (!is_text(name)) refuse("{} must be a string", in_quotes(name));
  return *attribute(name)->get<std::string>();
}

std::vector<std::string> Call::texts(std::string_view name) const {
  const auto* list = attribute(name) ? attribute(name)->get<std::vector<std::string>>() : nullptr;
  if (!list) refuse("{} holds the wrong kind of value", in_quotes(name));
  return *list;
}

std::string_view Call::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  if (!has(name)) return *choices.begin();
  std::string known;
  for (const std::string_view one : choices) {
    if (fold_name(one) == fold_name(text(name))) return one;
    if (!one.empty()) known += (known.empty() ? "" : ", ") + in_quotes(one);
  }
  refuse("{} cannot be {}; it may be {}", in_quotes(name), in_quotes(text(name)), known);
}

ElementType Call::element_type(std::string_view name, std::optional<ElementType> otherwise) const {
  if (is_text(name)) return element_type_called(text(name));
  if (has(name) && !is_onnx()) refuse("{} must be the name of a type", in_quotes(name));
  return otherwise && integer(name, 0) == 0 ? *otherwise : element_type_of_onnx(integer(name));
}

const ComputeGraph& Call::graph(std::string_view name) const {
  const auto* graph = attribute(name) ? attribute(name)->get<std::shared_ptr<const ComputeGraph>>() : nullptr;
  if (!graph || !*graph) refuse("{} must be a graph", in_quotes(name));
  return **graph;
}

Outputs Call::apply(std::string_view op, const Exprs& operands,
                    std::initializer_list<std::pair<std::string_view, Expr>> named, std::string_view passed) const {
  Node part{node_.id, std::string(op), std::vector<Port>(operands.size())};
  Exprs all = operands;
  const auto add = [&](std::string_view name, Expr operand) {
    part.inputs.push_back({.keyword = std::string(name)});
    all.push_back(operand);
  };
  for (const auto& [name, operand] : named) add(name, operand);
  for (const std::string_view name : split_at(passed, ' ')) {
    if (attribute(name)) {
      part.attributes.emplace(name, *attribute(name));
    } else {
      add(name, find(name));
    }
  }
  return conversion_.run_builtin(part, all);
}

Exprs Call::inline_graph(std::string_view name, const Exprs& arguments) const {
  return conversion_.inline_graph(graph(name), arguments);
}

int64_t Call::graph_input_count(std::string_view name) const {
  return std::ranges::count_if(graph(name).nodes(), is_input);
}

}  // namespace canter::graph
