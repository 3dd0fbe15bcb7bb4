#include "hlo/spmd/merge_all_reduces.h"

#include <algorithm>
#include <map>

#include "hlo/builder.h"

namespace canter::hlo {
namespace {

// Copying a larger array in and out takes about as long as a message's round trip between processes.
constexpr int64_t kMaxMemberBytes = 256 << 10;
// A full bucket travels while the operands of the next are still being computed.
constexpr int64_t kMaxBucketBytes = 1 << 20;

struct Bucket {
  Values members;
  int64_t bytes = 0;

  bool takes(Value x) const {
    const Value first = members[0];
    return bytes + x.shape().bytes() <= kMaxBucketBytes && x.type() == first.type() &&
           x->as<Collective>().groups == first->as<Collective>().groups && x->bodies == first->bodies;
  }
};

void merge(Graph& graph, ValuesView members) {
  Builder b(graph);
  b.span = members[0]->span;
  Values parts;
  for (const Value x : members) parts.push_back(b.reshape(x.operand(0), Dims{x.shape().count()}));
  const Value joined = b.concatenate(parts, 0);
  Node node = *members[0];
  node.shape = joined.shape();
  node.operands.clear();
  const Value reduced = b.add(std::move(node), Values{joined});
  for (int64_t end = 0; const Value x : members) {
    const int64_t begin = std::exchange(end, end + x.shape().count());
    graph.replace(x.id(), b.reshape(b.slice(reduced, 0, begin, end), x.sizes()).id());
  }
}

}  // namespace

void merge_all_reduces(Graph& graph) {
  // A node's depth is the most all-reduces on a path to it. No path joins two of one depth, so merging makes no cycle.
  std::vector<int> depths(graph.size());
  std::map<int, std::vector<Bucket>> buckets;
  bool has_effects = false;
  for (const NodeId id : graph.ids()) {
    Node& node = graph[id];
    if (node.op == Op::kWhile || node.op == Op::kConditional) std::ranges::for_each(node.bodies, merge_all_reduces);
    for (const NodeId operand : node.operands) depths[id] = std::max(depths[id], depths[operand]);
    if (node.op != Op::kAllReduce) {
      has_effects |= has_side_effect(node);
      continue;
    }
    std::vector<Bucket>& open = buckets[depths[id]++];
    if (node.shape.bytes() > kMaxMemberBytes || node.as<Collective>().repeat != 0) continue;
    const Value x = graph.value(id);
    const auto found = std::ranges::find_if(open, [&](const Bucket& bucket) { return bucket.takes(x); });
    Bucket& bucket = found == open.end() ? open.emplace_back() : *found;
    bucket.members.push_back(x);
    bucket.bytes += node.shape.bytes();
  }
  // Merging moves operands ahead, which could change the order of side effects.
  if (has_effects || buckets.empty()) return;
  for (const auto& [depth, level] : buckets) {
    for (const Bucket& bucket : level) {
      if (bucket.members.size() > 1) merge(graph, bucket.members);
    }
  }
  graph.sweep();
}

}  // namespace canter::hlo
