// The ops of programs on several devices.
//
// A collective has one operand, which it splits or joins along the first dimension. If it has a body, that is one op of
// those that commutative_op knows.
#include "hlo/ops/record.h"

namespace canter::hlo {
namespace {

constexpr std::string_view kGlobalIds = ", use_global_device_ids=true", kFirstDimension = ", dimensions={0}";

// A channel makes the numbers those of partitions, and not of replicas.
std::string write_collective(const Node& node, std::string_view groups_name,
                             std::initializer_list<std::string_view> more) {
  const auto& how = node.as<Collective>();
  std::string text = fmt::format(", channel_id=1, {}={{{}}}", groups_name,
                                 text::joined(how.groups, ",", [](const Dims& group) { return text::braced(group); }));
  for (const std::string_view part : more) text += part;
  return how.reason.empty() ? text : text + ", metadata={op_name=" + text::as_string_literal(how.reason) + "}";
}

void share_all_but_the_first(FactorWriter& w, Value) {
  w.aligned([](int64_t d) { return d == 0; });
}

}  // namespace

constexpr OpDef kAllGatherDef{
    .name = "all-gather",
    .family = Family::kControl,
    .traits = kCollective,
    .takes = attributes<Collective>,
    .syntax = [](const Node& node) { return write_collective(node, "replica_groups", {kGlobalIds, kFirstDimension}); },
    .factors = share_all_but_the_first,
};

constexpr OpDef kAllReduceDef{
    .name = "all-reduce",
    .family = Family::kControl,
    .traits = kCollective,
    .takes = attributes<Collective>,
    .infer = like_first_operand,
    .bodies_fit = has_combiner,
    .syntax = [](const Node& node) { return write_collective(node, "replica_groups", {kGlobalIds}); },
    .factors = share_all_dimensions,
};

constexpr OpDef kAllToAllDef{
    .name = "all-to-all",
    .family = Family::kControl,
    .traits = kCollective,
    .takes = attributes<Collective>,
    .infer = like_first_operand,
    .syntax = [](const Node& node) { return write_collective(node, "replica_groups", {kFirstDimension}); },
    .factors = share_all_but_the_first,
};

constexpr OpDef kCollectiveBroadcastDef{
    .name = "collective-broadcast",
    .family = Family::kControl,
    .traits = kCollective,
    .takes = attributes<Collective>,
    .infer = like_first_operand,
    .syntax = [](const Node& node) { return write_collective(node, "replica_groups", {}); },
    .factors = share_all_dimensions,
};

constexpr OpDef kCollectivePermuteDef{
    .name = "collective-permute",
    .family = Family::kControl,
    .traits = kCollective,
    .takes = attributes<Collective>,
    .infer = like_first_operand,
    .syntax = [](const Node& node) { return write_collective(node, "source_target_pairs", {}); },
    .factors = share_all_dimensions,
};

// It stands only until the program is partitioned.
constexpr OpDef kManualDef{
    .name = "manual-computation",
    .family = Family::kControl,
    .takes = attributes<ManualRegion>,
    .bodies_fit = [](Value x) { return x->bodies.size() == 1; },
};

// The device's number, counted over the replicas too.
constexpr OpDef kPartitionIdDef{
    .name = "partition-id",
    .family = Family::kControl,
    .infer = [](Node& node, ValuesView) { node.shape = {ElementType::kU32}; },
};

constexpr OpDef kReduceScatterDef{
    .name = "reduce-scatter",
    .family = Family::kControl,
    .traits = kCollective,
    .takes = attributes<Collective>,
    .bodies_fit = has_combiner,
    .syntax = [](const Node& node) { return write_collective(node, "replica_groups", {kGlobalIds, kFirstDimension}); },
    .factors = share_all_but_the_first,
};

// It stands only until the program is partitioned.
constexpr OpDef kShardingDef{
    .name = "sharding-constraint",
    .family = Family::kControl,
    .takes = attributes<ShardingConstraint>,
    .infer = like_first_operand,
};

}  // namespace canter::hlo
