#include "translate/placement.h"

#include "stablehlo/devices.h"
#include "stablehlo/sdy_attrs.h"
#include "translate/custom_call.h"
#include "translate/lower.h"

namespace canter::translate {
namespace {

using hlo::Annotation;
using hlo::Split;
using hlo::Value;
using hlo::Values;
using stablehlo::Attr;
using stablehlo::Op;
using stablehlo::OpKind;

Value add_constraint(hlo::Builder& b, Value x, Annotation annotation, int64_t group = 0) {
  if (x.type() == ElementType::kToken) return x;
  return b.make(hlo::Op::kSharding, {x}, hlo::ShardingConstraint{std::move(annotation), group});
}

bool is(Attr attr, const stablehlo::StructDef& def) {
  return attr.is(stablehlo::AttrKind::kStruct) && &attr.struct_def() == &def;
}

std::span<const Attr> shardings_of(const Op& op, std::string_view attr) {
  return is(op.attr(attr), stablehlo::kSdyShardings) ? op.attr(attr).get("shardings").items() : std::span<const Attr>();
}

}  // namespace

Result<const Placement::Mesh*> Placement::mesh(const Op& op, Attr sharding) {
  const Attr given = stablehlo::mesh_of(op, sharding);
  if (!is(given, stablehlo::kSdyMesh)) return error("this module has no mesh @{}", sharding.get("mesh").text());
  if (const auto known = meshes_.find(given.storage()); known != meshes_.end()) return &known->second;

  const auto axes = given.get("axes").items();
  double size = 1;
  for (const Attr axis : axes) size *= static_cast<double>(std::max<int64_t>(axis.get("size").integer(), 0));
  Dims order(given.get("device_ids").dims());
  // A mesh without axes has one device that holds everything, or is a mere placeholder.
  if (axes.empty() && (order.empty() || (order[0] >= 0 && order[0] < grid_.partitions)))
    return &meshes_[given.storage()];
  if (axes.empty()) return error("a mesh names device {}, but the program runs on {}", order[0], grid_.partitions);
  if (size != static_cast<double>(grid_.partitions)) {
    return error("a mesh of {} devices does not fit a program that runs on {}", size, grid_.partitions);
  }
  if (order.empty()) order = iota_dims(grid_.partitions);
  if (!std::ranges::is_permutation(order, iota_dims(grid_.partitions))) {
    return error("the device_ids of a mesh must name each of its {} devices once", grid_.partitions);
  }

  const Dims places = inverse_permutation(order);
  Mesh made;
  int64_t stride = grid_.partitions;
  for (const Attr axis : axes) {
    const int64_t count = axis.get("size").integer();
    stride /= count;
    std::vector<int32_t> parts;
    for (int64_t device = 0; device < grid_.size(); ++device)
      parts.push_back(static_cast<int32_t>(places[device % grid_.partitions] / stride % count));
    const std::string_view name = axis.get("name").text();
    if (!made.try_emplace(name, count, std::move(parts)).second) return error("a mesh has the axis \"{}\" twice", name);
  }
  return &(meshes_[given.storage()] = std::move(made));
}

Result<Annotation> Placement::annotation(const Op& op, Attr sharding, int rank, Axes axes) {
  CANTER_ASSIGN(const Mesh* const known, mesh(op, sharding));
  const auto manual = op.attr("manual_axes").get("axes").items();
  Split taken;
  const auto read = [&](Attr list, Split& split, bool keeps_order = false) -> Status {
    bool follows_free_axis = false;
    for (const Attr axis : known->empty() ? std::span<const Attr>() : list.items()) {
      const Attr name = axis.get("name");
      const bool is_manual = std::ranges::count(manual, name) > 0;
      if (is_manual && follows_free_axis)
        return error("the manual axis \"{}\" must come before the others", name.text());
      follows_free_axis |= !is_manual && keeps_order;
      if (axes != Axes::kAll && is_manual != (axes == Axes::kManual)) continue;
      const auto found = known->find(name.text());
      if (found == known->end()) return error("the mesh has no axis \"{}\"", name.text());
      Split part = found->second;
      if (const Attr sub = axis.get("sub_axis_info")) {
        const int64_t before = sub.get("pre_size").integer(), size = sub.get("size").integer();
        if (before < 1 || size < 1 || part.count() % before != 0 || part.count() / before % size != 0) {
          return error("({}){} is no part of the axis \"{}\"", before, size, name.text());
        }
        part = part.major(before * size).minor(size);
      }
      if (!independent(taken, part)) return error("a sharding uses the axis \"{}\" twice", name.text());
      taken = join(taken, part);
      split = join(split, part);
    }
    return {};
  };

  Annotation made{hlo::Sharding::replicated(rank)};
  const auto dims = sharding.get("dims").items();
  if (dims.size() != rank && !(dims.empty() && known->empty())) {
    return error("a sharding of {} dimensions does not fit an array of {}", dims.size(), rank);
  }
  for (int64_t d = 0; d < std::ssize(dims); ++d) {
    CANTER_TRY(read(dims[d].get("axes"), made.sharding.dims[d], true));
    if (!dims[d].get("is_closed").integer()) made.open.push_back(d);
  }
  CANTER_TRY(read(sharding.get("unreduced"), made.sharding.unreduced));
  constexpr hlo::Op kCombiners[] = {hlo::Op::kAdd, hlo::Op::kMaximum, hlo::Op::kMinimum};
  if (made.sharding.unreduced) made.sharding.combiner = kCombiners[sharding.get("reduction_op").integer()];
  CANTER_TRY(read(sharding.get("replicated"), made.replicated));
  return made;
}

Result<Annotation> Placement::of_boundary(stablehlo::Function function, Attr attrs, const Shape& shape) {
  if (const std::string_view old = attrs.get("mhlo.sharding").text(); old.find("devices=") != old.npos) {
    return error("Canter reads Shardy's shardings, but @{} has one of GSPMD: {}", function.name(), old)
        .hint("leave jax_use_shardy_partitioner on");
  }
  const Attr sharding = attrs.get("sdy.sharding");
  if (!sharding) return Annotation::unknown(shape.rank());
  if (!is(sharding, stablehlo::kSdySharding))
    return error("an sdy.sharding of @{} must be a #sdy.sharding", function.name());
  CANTER_ASSIGN(Annotation made, annotation(function.op(), sharding, shape.rank()));
  for (int d = 0; d < shape.rank(); ++d) {
    if (const int64_t count = made.sharding.dims[d].count(); shape.dims[d] % count != 0) {
      return error("dimension {} of a {} of @{} cannot be cut into {} equal parts", d, to_string(shape),
                   function.name(), count);
    }
  }
  return made;
}

Result<hlo::ShardedSignature> Placement::signature(stablehlo::Function function, const hlo::Graph& graph) {
  hlo::ShardedSignature made;
  const auto read = [&](stablehlo::TypesView types, const hlo::NodeIds& nodes, const auto& attrs_of,
                        std::vector<Annotation>& annotations) -> Status {
    const bool is_flat = std::ranges::none_of(types, &stablehlo::Type::is_tuple);
    for (size_t i = 0; i < nodes.size(); ++i) {
      const Attr attrs = is_flat && i < types.size() ? (function.*attrs_of)(i) : Attr();
      CANTER_ASSIGN(annotations.emplace_back(), of_boundary(function, attrs, graph[nodes[i]].shape));
    }
    return {};
  };
  using stablehlo::Function;
  const Span span = function.op().span();
  CANTER_TRY(read(function.type().inputs(), graph.parameters(), &Function::argument_attrs, made.parameters).at(span));
  CANTER_TRY(read(function.type().results(), graph.roots, &Function::result_attrs, made.results).at(span));
  for (const auto& [key, axes] : meshes_) {
    for (const auto& [name, axis] : axes) {
      if (axis && std::ranges::count(made.axes, axis) == 0) made.axes.push_back(axis);
    }
  }
  return made;
}

Result<Value> Placement::constrain(hlo::Builder& b, const Op& op, Value x) {
  if (op.kind() == OpKind::kSdyShardingGroup)
    return add_constraint(b, x, Annotation::unknown(x.rank()), op.integer("group_id") | INT64_MIN);
  const Attr sharding = op.attr("sharding") ? op.attr("sharding") : op.attr("out_sharding");
  if (!sharding) return x;
  CANTER_ASSIGN(Annotation wanted, annotation(op, sharding, x.rank()));
  return add_constraint(b, x, std::move(wanted));
}

Status Placement::annotate(hlo::Builder& b, const Op& op, hlo::NodeId first_node, Values& results) {
  for (hlo::NodeId id = first_node; op.kind() == OpKind::kCustomCall && id < b.graph().size(); ++id) {
    if (b.graph()[id].op != hlo::Op::kCustomCall) continue;
    hlo::CustomCall call = b.graph()[id].as<hlo::CustomCall>();
    CANTER_ASSIGN(hlo::Factors factors, factors_of_call(op, b.graph().value(id)));
    call.factors = std::make_shared<const hlo::Factors>(std::move(factors));
    b.graph()[id].attributes = std::move(call);
  }
  const auto shardings = shardings_of(op, "sdy.sharding");
  for (size_t i = 0; i < shardings.size(); ++i) {
    CANTER_ASSIGN(const Mesh* const axes, mesh(op, shardings[i]));
    const DimsView only = stablehlo::mesh_of(op, shardings[i]).get("device_ids").dims();
    for (hlo::NodeId id = first_node; axes->empty() && !only.empty() && id < b.graph().size(); ++id) {
      if (b.graph()[id].op != hlo::Op::kCustomCall) continue;
      hlo::CustomCall call = b.graph()[id].as<hlo::CustomCall>();
      call.partition = only[0];
      b.graph()[id].attributes = std::move(call);
    }
    if (axes->empty()) continue;
    if (shardings.size() != results.size()) {
      return error("sdy.sharding must have a sharding for each result, but has {} for {}", shardings.size(),
                   results.size());
    }
    CANTER_ASSIGN(Annotation wanted, annotation(op, shardings[i], results[i].rank()));
    results[i] = add_constraint(b, results[i], std::move(wanted));
  }
  return {};
}

Result<hlo::ManualRegion> Placement::open_manual(const Op& op) {
  hlo::ManualRegion region;
  const Mesh* axes = nullptr;
  const auto read = [&](std::string_view attr, stablehlo::ValuesView whole, stablehlo::ValuesView blocks,
                        std::vector<hlo::Sharding>& shardings) -> Status {
    for (const Attr sharding : shardings_of(op, attr)) {
      const stablehlo::Type outer = whole[shardings.size()].type(), inner = blocks[shardings.size()].type();
      CANTER_TRY(check_static(inner));
      CANTER_ASSIGN(const Mesh* const own, mesh(op, sharding));
      if (axes && *axes != *own) return error("the shardings of a manual computation must have one mesh");
      axes = own;
      CANTER_ASSIGN(Annotation read, annotation(op, sharding, outer.rank(), Axes::kManual));
      for (int d = 0; d < outer.rank(); ++d) {
        if (const int64_t count = read.sharding.dims[d].count();
            outer.dim(d) % count || outer.dim(d) / count != inner.dim(d))
          return error("a device's block of this {} is not a {}", outer.text(), inner.text());
      }
      shardings.push_back(std::move(read.sharding));
    }
    return {};
  };
  CANTER_TRY(read("in_shardings", op.operands(), op.region().arguments(), region.operands));
  CANTER_TRY(read("out_shardings", op.results(), op.region().returned(), region.results));
  // With neither operands nor results, it names no mesh.
  if (!axes) region.axes = Split::regular(grid_.size(), grid_.partitions);
  for (const Attr name :
       axes && !axes->empty() ? op.attr("manual_axes").get("axes").items() : std::span<const Attr>()) {
    const auto found = axes->find(name.text());
    if (found == axes->end()) return error("the mesh has no axis \"{}\"", name.text());
    if (!independent(found->second, region.axes)) return error("the axis \"{}\" is manual twice", name.text());
    region.axes = join(region.axes, found->second);
  }
  return region;
}

Result<Values> Placement::manual(hlo::Builder& b, const Op& op, hlo::ManualRegion region, const hlo::Graph& body,
                                 hlo::ValuesView operands) {
  // What the shardings say of the other axes becomes constraints inside.
  hlo::Graph wrapped;
  hlo::Builder inner(wrapped, b.span);
  const auto constrain_all = [&](std::string_view attr, Values& values) -> Status {
    for (size_t i = 0; i < values.size(); ++i) {
      CANTER_ASSIGN(Annotation free, annotation(op, shardings_of(op, attr)[i], values[i].rank(), Axes::kFree));
      values[i] = add_constraint(inner, values[i], std::move(free));
    }
    return {};
  };
  Values values;
  for (const hlo::NodeId id : body.parameters()) values.push_back(inner.parameter(body[id].shape));
  CANTER_TRY(constrain_all("in_shardings", values));
  values = inner.inline_graph(body, values);
  CANTER_TRY(constrain_all("out_shardings", values));
  inner.finish(values);

  hlo::Node node{.op = hlo::Op::kManual,
                 .shape = {ElementType::kToken},
                 .attributes = std::move(region),
                 .is_tuple = true,
                 .tuple = shapes_of(op.results())};
  node.bodies.push_back(std::move(wrapped));
  return b.results(b.add(std::move(node), operands));
}

}  // namespace canter::translate
