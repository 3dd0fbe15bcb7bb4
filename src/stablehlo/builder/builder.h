#pragma once

#include <initializer_list>
#include <span>

#include "stablehlo/module.h"

namespace canter::stablehlo {

// Adds checked ops to a region, inferring their result types.
class Builder {
 public:
  // Ops go before `before`, or else at the end.
  Builder(Module& module, Region& region, Op* before = nullptr) : module_(module), region_(region), before_(before) {}

  Module& module() { return module_; }
  Context& context() { return module_.context(); }
  // Later ops take the span and location of `op`.
  void set_origin(const Op& op);
  // A region for an op that this builder will make. Fill it with a builder of its own.
  Region& make_region(TypesView arguments) { return module_.make_region(&region_, arguments); }

  // Null attributes are skipped. `result_types` may be empty unless the record has kWrittenType. A failure leaves the
  // region as it was.
  Result<Op*> create(OpKind kind, ValuesView operands, std::span<const NamedAttr> attrs = {},
                     TypesView result_types = {}, std::span<Region* const> regions = {});
  // An unchecked op with the attributes and origin of `op`, which may be in a module whose context this one extends.
  Op& copy(const Op& op, ValuesView operands, TypesView result_types, std::span<Region* const> regions = {});

  // A shorthand that makes an op and gives its first result. On a failure, which `status` keeps, or with a null
  // operand, it gives a null value.
  Value operator()(OpKind kind, std::initializer_list<Value> operands, std::initializer_list<NamedAttr> attrs = {},
                   Type result_type = {});
  Value constant(Attr elements) { return (*this)(OpKind::kConstant, {}, {{"value", elements}}); }
  const Status& status() const { return status_; }

 private:
  Module& module_;
  Region& region_;
  Op* before_;
  Span span_;
  Attr location_;
  Status status_;
};

}  // namespace canter::stablehlo
