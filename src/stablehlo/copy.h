#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "stablehlo/module.h"

namespace canter::stablehlo {

// Copies ops into a module, from the same one or from any other. The elements of constants are shared.
class Copier {
 public:
  Copier(Module& target, bool same_module) : target_(target), same_module_(same_module) {}

  // If set, gives the name in the target of a symbol that an attribute refers to.
  std::function<std::string_view(std::string_view)> rename;
  // If set, gives the span of an op's copy, which otherwise is that of the op.
  std::function<Span(const Op& copy)> place;

  Type type(Type from);
  Attr attr(Attr from);
  // A copy for `region`, not yet inserted there. Operands that were not copied stay as they are.
  Op& op(const Op& from, Region& region);
  // A copy for an op that will lie in `outer`, which is null for a function or a module.
  Region& region(const Region& from, Region* outer);

  // Makes later copies use `to` in place of `from`.
  void bind(ValuesView from, ValuesView to);
  // What stands for a value in copies; null if it has been neither copied nor bound.
  Value value(Value from) const;

  // Whether a copy uses a value that was not copied, and how deep the copied regions nest.
  bool uses_outer_values() const { return uses_outer_values_; }
  int depth() const { return deepest_; }

 private:
  Types types(TypesView from);
  Attr remake(Attr from);

  Module& target_;
  bool same_module_;
  bool uses_outer_values_ = false;
  int depth_ = 0, deepest_ = 0;
  std::unordered_map<const TypeStorage*, Type> types_;
  std::unordered_map<const AttrStorage*, Attr> attrs_;
  HashTable<std::pair<Value, Value>> values_;
};

// Calls `visit` with the name of each symbol that the attributes of `op`, or of an op within it, refer to.
void for_each_symbol(const Op& op, const std::function<void(std::string_view)>& visit);

}  // namespace canter::stablehlo
