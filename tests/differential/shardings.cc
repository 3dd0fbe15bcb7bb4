#include "differential/shardings.h"

#include "hlo/builder.h"

namespace canter::differential {
namespace {

using namespace hlo;

class Sharder {
 public:
  // An axis for each prime factor, over the devices in any order.
  Sharder(int64_t devices, Random& random) : random_(random) {
    const Dims places = random.one_in(2) ? iota_dims(devices) : random.permutation(devices);
    for (int64_t count = 2, stride = 1; stride < devices;) {
      if (devices / stride % count != 0) {
        ++count;
        continue;
      }
      std::vector<int32_t> parts;
      for (const int64_t place : places) parts.push_back(place / stride % count);
      axes.emplace_back(count, std::move(parts));
      stride *= count;
    }
  }

  Annotation annotation(const Shape& shape) {
    Annotation made{Sharding::replicated(shape.rank())};
    for (const int64_t axis : random_.permutation(axes.size())) {
      if (random_.one_in(6)) continue;
      for (const int64_t d : random_.permutation(shape.rank())) {
        const Split longer = join(made.sharding.dims[d], axes[axis]);
        if (shape.dims[d] % longer.count() != 0) continue;
        made.sharding.dims[d] = longer;
        break;
      }
    }
    if (random_.one_in(3)) made.open = iota_dims(shape.rank());
    return made;
  }

  Graph constrained(const Graph& from) {
    Graph graph;
    Builder b(graph);
    std::vector<Value> copies(from.size());
    for (const NodeId id : from.parameters()) copies[id] = b.parameter(from[id].shape);
    const auto copies_of = [&](const NodeIds& ids) {
      Values values;
      for (const NodeId id : ids) values.push_back(copies[id]);
      return values;
    };
    for (NodeId id = 0; id < from.size(); ++id) {
      Node node = from[id];
      if (node.op == Op::kWhile || node.op == Op::kConditional) {
        for (Graph& body : node.bodies) body = constrained(body);
      }
      if (node.op != Op::kParameter) copies[id] = b.add(node, copies_of(node.operands));
      if (node.is_tuple || node.shape.rank() == 0 || !random_.one_in(4)) continue;
      copies[id] =
          b.add({.op = Op::kSharding, .shape = node.shape, .attributes = ShardingConstraint{annotation(node.shape)}},
                Values{copies[id]});
    }
    b.finish(copies_of(from.roots));
    return graph;
  }

  std::vector<Split> axes;

 private:
  Random& random_;
};

}  // namespace

ShardedSignature shard_at_random(Module& module, int64_t devices, Random& random) {
  Sharder sharder(devices, random);
  Graph& entry = module.entry();
  entry = sharder.constrained(entry);
  ShardedSignature signature{.axes = sharder.axes};
  for (const NodeId id : entry.parameters()) signature.parameters.push_back(sharder.annotation(entry[id].shape));
  for (const NodeId id : entry.roots) {
    const Shape& shape = entry[id].shape;
    signature.results.push_back(random.one_in(2) ? sharder.annotation(shape) : Annotation::unknown(shape.rank()));
  }
  return signature;
}

}  // namespace canter::differential
