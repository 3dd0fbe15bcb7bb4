#include "graph/registry.h"

#include <set>

#include "canter/graph.h"

namespace canter::graph {
namespace {

struct Entry {
  std::string_view name;
  const Builtin* builtin;
};

const std::map<std::string, Entry>& builtins() {
  static const std::map<std::string, Entry> table = [] {
    std::map<std::string, Entry> all;
    for (const auto family :
         {activation_ops,    attention_ops, constant_ops,     control_ops,         elementwise_ops, indexing_ops,
          normalization_ops, product_ops,   quantization_ops, recurrent_ops,       reduction_ops,   sampling_ops,
          shape_ops,         window_ops,    detection_ops,    fused_attention_ops, fused_layer_ops, quantized_layer_ops,
          random_ops,        selection_ops, sequence_ops,     signal_ops}) {
      for (const Builtin& builtin : family()) {
        for (const std::string_view name : split_at(builtin.names, ' ')) {
          if (!all.emplace(key_of_op(name), Entry{name, &builtin}).second) unreachable("two converters share a name");
        }
      }
    }
    return all;
  }();
  return table;
}

}  // namespace

std::string key_of_op(std::string_view op) {
  return op.find('.') == std::string_view::npos ? fold_name(op) : std::string(op);
}

const Builtin* find_builtin(std::string_view op) {
  const auto found = builtins().find(key_of_op(op));
  return found == builtins().end() ? nullptr : found->second.builtin;
}

void ConverterRegistry::add(std::string_view op, Converter converter) {
  if (!converter) refuse("the converter for {} is empty", in_quotes(op));
  if (key_of_op(op) == "input") refuse("an input is an argument of the function, and has no converter");
  added_.insert_or_assign(key_of_op(op), std::pair(std::string(op), std::move(converter)));
}

bool ConverterRegistry::contains(std::string_view op) const {
  return added_.contains(key_of_op(op)) || find_builtin(op);
}

std::vector<std::string> ConverterRegistry::ops() const {
  std::set<std::string> names;
  for (const auto& [key, entry] : builtins()) {
    if (!added_.contains(key)) names.emplace(entry.name);
  }
  for (const auto& [key, entry] : added_) names.insert(entry.first);
  return {names.begin(), names.end()};
}

}  // namespace canter::graph
