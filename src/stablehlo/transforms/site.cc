#include "stablehlo/transforms/site.h"

#include <algorithm>

#include "stablehlo/accessors.h"
#include "stablehlo/check.h"
#include "stablehlo/verify.h"

namespace canter::stablehlo {
namespace {

constexpr auto kArguments = Folder::Reach::kArguments;

// The types of the arguments of region `index`, where the operands decide them.
Types argument_types(const Site& site, size_t index, ValuesView operands) {
  Types types = types_of(site.op.region(index).arguments());
  if (site.op.kind() != OpKind::kChloScan) return types;
  for (size_t i = 0; i < types.size(); ++i) {
    Dims dims(operands[i].type().dims());
    if (i < site.op.operands("inputs").size()) dims.erase(dims.begin() + site.op.integer("dimension"));
    types[i] = site.b.context().tensor_type(types[i].element(), dims);
  }
  return types;
}

Result<Values> infer_results(const Site& site, const Op& made) {
  CANTER_ASSIGN(const Types types, refined_types(site.b.context(), made));
  Values results(made.results());
  for (size_t i = 0; i < results.size(); ++i) {
    if (!types[i].is_static()) {
      return error("the shape of this result of {} is not decided by its operands: {}", site.op.name(),
                   types[i].text());
    }
    results[i].set_type(types[i]);
  }
  return results;
}

}  // namespace

void Padded::set_size(int64_t d, Value size) {
  if (d >= std::ssize(sizes)) sizes.resize(d + 1);
  sizes[d] = size;
}

bool Padded::is_static() const {
  return std::ranges::all_of(sizes, [](Value size) { return !size; });
}

Expr Site::size(const Padded& x, int64_t d) const {
  return x.size(d) ? Expr(b, x.size(d)) : integer(Expr(b, x.data).dim(d));
}

Value Site::within(Expr size, int64_t bound) const {
  const Expr wide = size.to(ElementType::kI64), limit = wide.like(Scalar::from_int(ElementType::kI64, bound));
  const auto require = [&](Direction direction, Expr other, std::string_view message) {
    wide.make(
        OpKind::kCompare, {other},
        {{"comparison_direction", to_attr(b.context(), direction)}, {kRequiredAttribute, b.context().string(message)}});
  };
  require(Direction::kGe, wide.like(0), "the size {0} is negative");
  require(Direction::kLe, limit, "the size {0} is beyond its bound {1}");
  // Ops that use the size need not wait for the check.
  return clamp(0, wide, limit).to(ElementType::kI32).value();
}

Expr Site::mask(const Padded& x, DimsView dims, Expr filler) const {
  Expr data(b, x.data);
  for (const int64_t d : dims) {
    if (x.size(d)) data = select(data.positions(d) < size(x, d), data, filler);
  }
  return data;
}

Padded Site::resize(const Padded& x, int64_t d, int64_t capacity) const {
  const Expr data(b, x.data);
  if (capacity <= data.dim(d)) return {data.slice(d, 0, capacity), x.sizes};
  Padding padding{Dims(data.rank(), 0), Dims(data.rank(), 0), Dims(data.rank(), 0)};
  padding.high[d] = capacity - data.dim(d);
  const Type scalar = b.context().tensor_type(x.data.type().element(), {});
  const Expr zero = Expr::constant(b, b.context().elements(scalar, Tensor::filled({}, Scalar{data.type()})));
  return {data.pad(zero, padding), x.sizes};
}

Result<Dims> Site::known(size_t i) const {
  std::optional<Dims> list = folder.integers(in[i].data, kArguments);
  if (list) return *std::move(list);
  return error("operand {} of {} decides a shape, but depends on data, and the result has no bound", i, op.name())
      .coded(kNeedsData);
}

Result<Padded> Site::settle(Padded x) const {
  for (size_t d = 0; d < x.sizes.size(); ++d) {
    if (!x.sizes[d]) continue;
    const std::optional<Dims> known = folder.integers(x.sizes[d], kArguments);
    if (!known)
      return error("{} cannot take a tensor whose size along dimension {} depends on data", op.name(), d)
          .coded(kNeedsData);
    x.sizes[d] = Value();
    x = resize(x, static_cast<int64_t>(d), (*known)[0]);
  }
  return x;
}

Result<Padded> Site::conform(Padded x, Type written) const {
  for (int64_t d = 0; d < written.rank(); ++d) {
    if (!x.size(d)) continue;
    if (has_distinct_sizes && written.size(d).limit() != kDynamic &&
        (written.dim(d) != kDynamic || written.bound(d) < x.data.type().dim(d)))
      return error("the size of dimension {} does not fit {} for every length", d, written.text());
    if (written.dim(d) != kDynamic) {
      if (written.dim(d) < Expr(b, x.data).dim(d)) within(size(x, d), written.dim(d));
      x.set_size(d, Value());
      x = resize(x, d, written.dim(d));
    } else if (written.bound(d) != kDynamic && written.bound(d) < Expr(b, x.data).dim(d)) {
      x = resize(x, d, written.bound(d));
      x.set_size(d, within(size(x, d), written.bound(d)));
    }
  }
  if (shapes_compatible(x.data.type(), written)) return x;
  return error("with these shapes {} gives a {}, but is written to give a {}", op.name(), x.data.type().text(),
               written.text());
}

Result<Region*> Site::region(size_t index, TypesView arguments) const {
  if (!std::ranges::all_of(arguments, &Type::is_static)) return error("the body of {} takes dynamic shapes", op.name());
  Region& made = b.make_region(arguments);
  Builder inner(b.module(), made);
  CANTER_ASSIGN(const Leaves returned,
                inline_region(index, inner, Leaves(made.arguments().begin(), made.arguments().end())));
  Exprs values;
  for (const Padded& leaf : returned) {
    CANTER_ASSIGN(const Padded settled, (Site{op, inner, folder}.settle(leaf)));
    values.emplace_back(inner, settled.data);
  }
  make_op(inner, OpKind::kReturn, values);
  return &made;
}

Result<Values> Site::copy(ValuesView operands, bool loose) const {
  SmallVector<Region*, 2> regions;
  for (size_t i = 0; i < op.region_count(); ++i) {
    CANTER_ASSIGN(Region* const made, region(i, argument_types(*this, i, operands)));
    regions.push_back(made);
  }
  Types types = types_of(op.results());
  const bool unchanged = types_of(operands) == types_of(op.operands()) && std::ranges::all_of(types, &Type::is_static);
  for (Type& type : types) {
    if (loose && type.is_tensor()) type = b.context().tensor_type(type.element(), Dims(type.rank(), kDynamic));
  }
  const Op& made = b.copy(op, operands, types, regions);
  if (unchanged && !loose) return Values(made.results());
  return infer_results(*this, made);
}

Result<Values> Site::copy_as(OpKind kind, ValuesView operands, std::initializer_list<NamedAttr> attrs,
                             std::span<Region* const> regions) const {
  std::vector<NamedAttr> all(attrs);
  for (const AttrDef& attr : op_def(kind).attrs) {
    if (std::ranges::count(attrs, attr.name, &NamedAttr::name) == 0) all.push_back({attr.name, op.attr(attr.name)});
  }
  CANTER_ASSIGN(const Op* made, b.create(kind, operands, all, types_of(op.results()), regions));
  return infer_results(*this, *made);
}

}  // namespace canter::stablehlo
