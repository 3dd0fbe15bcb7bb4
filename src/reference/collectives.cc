#include <algorithm>

#include "reference/accumulation.h"
#include "reference/process_grid.h"
#include "stablehlo/devices.h"

namespace canter::reference {
namespace {

using enum stablehlo::OpKind;
using Route = ProcessGrid::Route;

Tensors zeros(std::span<const Shape> shapes) {
  Tensors tensors;
  for (const Shape& shape : shapes) tensors.push_back(Tensor::filled(shape.dims, Scalar{shape.type}));
  return tensors;
}

Tensor part(const Tensor& whole, int64_t d, int64_t index, int64_t parts) {
  Dims starts(whole.dims().size(), 0), sizes = whole.dims();
  sizes[d] /= parts;
  starts[d] = index * sizes[d];
  return stablehlo::slice(whole, starts, sizes);
}

class Participant {
 public:
  Participant(const Op& op, ProcessGrid& grid, int64_t self) : op_(op), grid_(grid), self_(self) {}

  // send, recv and collective_permute.
  Result<Tensors> transfer(Operands operands, std::span<const Shape> results) {
    const Route::Kind kind = op_.kind() == kCollectivePermute ? Route::Kind::kCollective : Route::Kind::kTransfer;
    std::vector<Dims> pairs{{ProcessGrid::kHost, ProcessGrid::kHost}};
    const bool paired = static_cast<bool>(op_.attr("source_target_pairs"));
    if (paired) {
      CANTER_ASSIGN(pairs, groups("source_target_pairs"));
    }
    for (const Dims& pair : pairs) {
      if (pair.size() != 2) return error("source_target_pairs must hold pairs of ids");
      if (op_.kind() == kRecv || (paired && pair[0] != self_)) continue;
      grid_.send({kind, channel_id(op_), pair[0], pair[1]}, {operands.begin(), operands.end()});
    }
    for (const Dims& pair : pairs) {
      if (op_.kind() == kSend || (paired && pair[1] != self_)) continue;
      return grid_.receive(self_, {kind, channel_id(op_), pair[0], pair[1]});
    }
    return zeros(results);
  }

  Result<Tensors> collective(Operands operands, std::span<const Shape> shapes, const Body& body) {
    CANTER_ASSIGN(const std::vector<Dims> all, groups("replica_groups"));
    const auto group = std::ranges::find_if(all, [&](const Dims& members) { return members.contains(self_); });
    if (group == all.end()) {
      if (op_.kind() == kCollectiveBroadcast || op_.kind() == kCollectiveReduce) return zeros(shapes);
      return error("process {} is in none of the replica groups", self_);
    }
    const int64_t rank = std::ranges::find(*group, self_) - group->begin(), size = std::ssize(*group);
    CANTER_ASSIGN(const std::vector<Tensors> gathered, exchange(*group, operands));

    Tensors results;
    for (size_t k = 0; k < shapes.size(); ++k) {
      Tensors copies = gathered[k];
      const int64_t root = op_.attr("has_dynamic_root") ? operands.back().get(static_cast<int64_t>(k)).to_int() : 0;
      if (root < 0 || root >= size) return error("the root {} is not in a group of {} processes", root, size);
      switch (op_.kind()) {
        case kAllGather: results.push_back(stablehlo::concatenate(copies, op_.integer("all_gather_dim"))); break;
        case kAllToAll:
          for (Tensor& copy : copies) copy = part(copy, op_.integer("split_dimension"), rank, size);
          results.push_back(stablehlo::concatenate(copies, op_.integer("concat_dimension")));
          break;
        case kCollectiveBroadcast: results.push_back(copies[root]); break;
        case kCollectiveReduce:
          results.push_back(rank == root ? combine(copies, shapes[k].type, body) : zeros(shapes.subspan(k, 1))[0]);
          break;
        case kReduceScatter:
          results.push_back(part(combine(copies, shapes[k].type, body), op_.integer("scatter_dimension"), rank, size));
          break;
        default: results.push_back(combine(copies, shapes[k].type, body));
      }
    }
    return results;
  }

 private:
  Result<std::vector<Dims>> groups(std::string_view attr) const {
    return process_groups(op_, attr, grid_.replicas(), grid_.partitions());
  }

  // For each operand, what every member of the group has for it.
  Result<std::vector<Tensors>> exchange(const Dims& group, Operands operands) {
    const auto route = [&](int64_t from, int64_t to) {
      return Route{Route::Kind::kCollective, channel_id(op_), from, to};
    };
    for (const int64_t member : group) grid_.send(route(self_, member), {operands.begin(), operands.end()});
    std::vector<Tensors> gathered(operands.size());
    for (const int64_t member : group) {
      CANTER_ASSIGN(const Tensors message, grid_.receive(self_, route(member, self_)));
      if (!std::ranges::equal(message, operands, {}, &Tensor::shape, &Tensor::shape)) {
        return error("processes {} and {} give {} operands of different types", self_, member, op_.name());
      }
      for (size_t k = 0; k < message.size(); ++k) gathered[k].push_back(message[k]);
    }
    return gathered;
  }

  Tensor combine(const Tensors& copies, ElementType type, const Body& body) const {
    Totals totals(Accumulation(op_, body, 0, std::ssize(copies) - 1), std::span(copies).first(1));
    for (const Tensor& copy : std::span(copies).subspan(1)) {
      for (int64_t i = 0, count = copy.count(); i < count; ++i) totals.add(i, {copy.get(i)});
    }
    return totals.finish({Tensor(copies[0].shape().with_type(type))})[0];
  }

  const Op& op_;
  ProcessGrid& grid_;
  int64_t self_;
};

}  // namespace

Result<Tensors> communicate(const Op& op, ProcessGrid& grid, int64_t process, Operands operands,
                            std::span<const Shape> results, const Body& body) {
  const auto id = [](int64_t value) { return Tensors{Tensor::filled({}, Scalar::from_int(ElementType::kU32, value))}; };
  switch (op.kind()) {
    case kPartitionId: return id(process % grid.partitions());
    case kReplicaId: return id(process / grid.partitions());
    case kInfeed: return grid.receive(process, {Route::Kind::kInfeed});
    case kOutfeed: return Tensors();  // The simulated host reads nothing.
    case kCollectivePermute:
    case kRecv:
    case kSend: return Participant(op, grid, process).transfer(operands, results);
    default: return Participant(op, grid, process).collective(operands, results, body);
  }
}

}  // namespace canter::reference
