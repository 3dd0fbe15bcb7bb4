#include "pjrt/plugin/partitioners.h"

#include <cstring>

#include "api/devices.h"
#include "api/source.h"
#include "hlo/builder.h"
#include "hostcalls/ffi/registry.h"
#include "pjrt/plugin/hlo_messages.h"
#include "pjrt/plugin/protobuf.h"
#include "pjrt/plugin/serve.h"

namespace canter::pjrt {
namespace {

using Partitioners = ffi::Registry<std::string, CustomCallPartitioner_Callbacks*>;
using protozero::pbf_writer;

// The fields of the answers: a list of questions, each with its answer.
constexpr int kEntries = 1;
constexpr int kQuestion = 1, kModule = 2, kOperandShardings = 3, kResultSharding = 4;

CustomCallPartitioner_string lent(std::string_view text) { return {text.data(), text.size()}; }
std::string_view view(CustomCallPartitioner_string text) { return {text.data, text.size}; }

// What the host is told: a shape and a sharding for each operand, and then for the results together.
struct Question {
  Question(hlo::Value call, const hlo::Distribution& proposed, int64_t devices)
      : config(call->as<hlo::CustomCall>().config) {
    for (size_t i = 0; i < proposed.parameters.size(); ++i) {
      arrays.emplace_back(write_shapes({&call.operand(i).shape(), 1}),
                          write_shardings({&proposed.parameters[i], 1}, devices));
    }
    arrays.emplace_back(write_shapes(call->results()), write_shardings(proposed.results, devices));
  }

  std::string bytes() const {
    std::string all;
    pbf_writer out(all);
    add_bytes(out, 1, config);
    for (const auto& [shape, sharding] : arrays) add_bytes(out, 1, shape + sharding);
    return all;
  }

  std::string_view config;
  std::vector<std::pair<std::string, std::string>> arrays;
};

// Gives an entry of the answers.
Result<std::string> ask(CustomCallPartitioner_Callbacks& host, const Question& question) {
  std::vector<CustomCallPartitioner_aval> arrays;
  for (const auto& [shape, sharding] : question.arrays) arrays.push_back({lent(shape), true, lent(sharding)});
  CustomCallPartitioner_Partition_Args a{{}, arrays.size() - 1, arrays.data(), arrays.back(), lent(question.config)};
  host.partition(&host, &a);
  const std::unique_ptr<void, Deleter> owner(a.header.data, a.header.cleanup_fn);
  if (a.header.has_error) return error("{}", view(a.header.error_msg)).coded(static_cast<StatusCode>(a.header.code));
  std::string entry;
  pbf_writer out(entry);
  add_bytes(out, kQuestion, question.bytes());
  add_bytes(out, kModule, view(a.mlir_module));
  for (size_t i = 0; i < a.num_args; ++i) add_bytes(out, kOperandShardings, view(a.args_sharding[i]));
  add_bytes(out, kResultSharding, view(a.result_sharding));
  return entry;
}

Result<hlo::PartitionedCall> follow(std::string_view entry, hlo::Value call, hlo::DeviceGrid grid) {
  hlo::PartitionedCall made;
  const std::vector<std::string_view> shardings = find_all_bytes(entry, kOperandShardings);
  if (shardings.size() != call->operands.size()) return error("the partitioner must shard each operand");
  for (size_t i = 0; i < shardings.size(); ++i) {
    CANTER_ASSIGN(const auto one, read_shardings(shardings[i], {&call.operand(i).shape(), 1}, grid));
    made.blocks.parameters.push_back(one[0]);
  }
  CANTER_ASSIGN(made.blocks.results,
                read_shardings(find_bytes(entry, kResultSharding).value_or(""), call->results(), grid));
  const api::Source source = api::Source::copy_of("<partitioned call>", find_bytes(entry, kModule).value_or(""));
  const Result<stablehlo::Module> module = source.load();
  Result<hlo::Graph> body = module.ok() ? api::graph_of_blocks(*module, call, made.blocks, grid) : module.status();
  if (!body.ok()) return error("{}", source.describe(body.status())).coded(body.status().code());
  made.body = *std::move(body);
  return made;
}

// The config of the call holds a function of the host's.
Status show_sharding(hlo::Value call, const hlo::Sharding& sharding, int64_t devices) {
  const std::string& config = call->as<hlo::CustomCall>().config;
  InspectSharding_Callback callback{};
  if (config.size() != sizeof callback) return error("the backend_config of @InspectSharding must be a callback");
  std::memcpy(&callback, config.data(), sizeof callback);
  std::string message = write_shardings({&sharding, 1}, devices);
  InspectSharding_Callback_Args a{message.data(), message.size()};
  callback.call(callback.data, &a);
  if (!a.error_txt) return {};
  const Status failure = error("the callback of inspect_array_sharding has failed: {}", a.error_txt);
  a.free_error(&a);
  return Status(failure).coded(StatusCode::kInternal);
}

hlo::PartitionedCall pass_on(hlo::Value x, const hlo::Sharding& sharding) {
  hlo::PartitionedCall made{{}, {{sharding}, {sharding}}};
  hlo::Builder b(made.body, x->span);
  b.finish(hlo::Values{b.parameter(sharding.block(x.shape()))});
  return made;
}

}  // namespace

Result<std::optional<hlo::PartitionedCall>> HostPartitioner::partition(hlo::Value call,
                                                                       const hlo::Distribution& proposed) try {
  const std::string& target = call->as<hlo::CustomCall>().target;
  if (target == "InspectSharding" && call->operands.size() == 1 &&
      std::ranges::equal(call->results(), std::span(&call.operand(0).shape(), 1))) {
    if (may_ask_) CANTER_TRY(show_sharding(call, proposed.parameters[0], grid_.partitions));
    return pass_on(call.operand(0), proposed.parameters[0]);
  }
  const std::optional<CustomCallPartitioner_Callbacks*> host = Partitioners::instance().find(target);
  if (!host && answers_.empty()) return std::optional<hlo::PartitionedCall>();
  const Question question(call, proposed, grid_.partitions);
  const std::string key = question.bytes();
  std::optional<std::string> entry;
  for (const std::string_view known : find_all_bytes(answers_, kEntries)) {
    if (find_bytes(known, kQuestion) == key) entry = known;
  }
  if (!entry && host && may_ask_) {
    CANTER_ASSIGN(entry, ask(**host, question));
    pbf_writer out(answers_);
    add_bytes(out, kEntries, *entry);
  }
  if (!entry) return std::optional<hlo::PartitionedCall>();
  CANTER_ASSIGN(hlo::PartitionedCall made, follow(*entry, call, grid_));
  return made;
} catch (const protozero::exception& exception) {
  return error("the serialized executable is damaged: {}", exception.what());
}

void serve_partitioners(Custom_Partitioner_Extension& extension) {
  serve(extension.register_custom_partitioner,
        [](auto& a) { Partitioners::instance().set({a.name, a.name_size}, a.callbacks); });
  // The attribute num_batch_dims of a call says all that is needed.
  serve(extension.register_batch_partitionable, [](auto&) {});
}

}  // namespace canter::pjrt
