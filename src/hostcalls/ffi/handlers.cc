#include "hostcalls/ffi/handlers.h"

#include <algorithm>
#include <atomic>

#include "hostcalls/ffi/buffers.h"
#include "hostcalls/ffi/registry.h"
#include "hostcalls/ffi/services.h"
#include "translate/custom_call.h"

namespace canter::ffi {
namespace {

using stablehlo::Attr;
using stablehlo::AttrKind;

// A dictionary as handlers read it. It owns all that it points to, but for strings, which are their Context's.
class Attributes {
 public:
  Result<Attrs> encode(Attr dictionary) {
    std::vector<AttrType> types;
    std::vector<const ByteSpan*> names;
    std::vector<const void*> values;
    for (size_t i = 0; i < dictionary.size(); ++i) {
      const auto [name, value] = dictionary.entry(i);
      const Result<Encoded> encoded = encode_value(value);
      if (!encoded.ok()) return encoded.status().prefixed(fmt::format("attribute {}", name));
      types.push_back(encoded->first);
      names.push_back(keep(ByteSpan{name.data(), name.size()}));
      values.push_back(encoded->second);
    }
    return Attrs{{sizeof(Attrs)}, std::ssize(types), keep(types)->data(), keep(names)->data(), keep(values)->data()};
  }

 private:
  using Encoded = std::pair<AttrType, const void*>;

  template <typename T>
  const T* keep(T value) {
    return static_cast<const T*>(kept_.emplace_back(std::make_shared<const T>(std::move(value))).get());
  }

  Encoded array(const Tensor& elements) {
    return {AttrType::kArray,
            keep(Array{data_type(elements.type()), static_cast<size_t>(elements.count()), keep(elements)->data()})};
  }

  Result<Encoded> encode_value(Attr value) {
    switch (value.kind()) {
      case AttrKind::kString:
        return Encoded{AttrType::kString, keep(ByteSpan{value.text().data(), value.text().size()})};
      case AttrKind::kInteger:
      case AttrKind::kFloat:
      case AttrKind::kComplex: {
        const Tensor* element = keep(Tensor::filled({}, value.scalar()));
        return Encoded{AttrType::kScalar, keep(Scalar{data_type(element->type()), element->data()})};
      }
      case AttrKind::kDenseArray: {
        Tensor elements(Shape{value.type().element_type(), {std::ssize(value.dims())}});
        for (size_t i = 0; i < value.dims().size(); ++i)
          elements.set(i, {elements.type(), static_cast<uint64_t>(value.dims()[i])});
        return array(elements);
      }
      case AttrKind::kElements: {
        CANTER_ASSIGN(const Tensor elements, value.expanded());
        return array(elements);
      }
      case AttrKind::kDictionary: {
        CANTER_ASSIGN(const Attrs nested, encode(value));
        return Encoded{AttrType::kDictionary, keep(nested)};
      }
      default: return error("a handler takes only numbers, strings, dense arrays and dictionaries");
    }
  }

  std::vector<std::shared_ptr<const void>> kept_;
};

struct BoundCall {
  Status run(std::span<const Tensor> operands, std::span<Tensor> results, int64_t device) const {
    Buffers in(operands), out(results);
    CANTER_TRY(in.place());
    CANTER_TRY(out.place());
    in.load();
    for (const auto& [result, operand] : config.aliases) {
      if (result >= results.size() || operand >= operands.size() ||
          results[result].shape() != operands[operand].shape()) {
        return error("@{} cannot alias result {} with operand {}", target, result, operand);
      }
      out.fill(result, operands[operand]);
      // The two are one buffer to the handler, which may write through either.
      in.share(operand, out, result);
    }
    InvokeContext of_this_run{instance.states, RunScope::current(), device};
    for (const auto& [handler, stage] : {std::pair(handlers.prepare, ExecutionStage::kPrepare),
                                         std::pair(handlers.initialize, ExecutionStage::kInitialize),
                                         std::pair(handlers.execute, ExecutionStage::kExecute)}) {
      if (handler) CANTER_TRY(invoke(handler, stage, of_this_run, in.list(), out.list(), attrs));
    }
    out.store(results);
    return {};
  }

  // The handler sees the types of the arrays, which have no memory yet.
  Status instantiate(hlo::Value call) {
    std::vector<Tensor> operands, results;
    for (const hlo::Value operand : call.operands()) operands.emplace_back(operand.shape(), nullptr);
    for (const Shape& shape : call->results()) results.emplace_back(shape, nullptr);
    return invoke(handlers.instantiate, ExecutionStage::kInstantiate, instance, Buffers(operands).list(),
                  Buffers(results).list(), attrs);
  }

  Handler_Bundle handlers{};
  std::string target;
  stablehlo::Context context;
  translate::CallConfig config;
  Attributes storage;
  Attrs attrs{};
  InvokeContext instance;  // Last, since its state may point into the attributes.
};

std::atomic<Provider> current_provider = nullptr;

}  // namespace

void register_target(const std::string& target, const Handler_Bundle& handlers) {
  Registry<std::string, Handler_Bundle>::instance().set(target, handlers);
}

void set_provider(Provider provider) { current_provider = provider; }

Result<std::optional<Handler_Bundle>> find_target(const std::string& target) {
  if (const Provider provider = current_provider) CANTER_TRY(provider(target));
  return Registry<std::string, Handler_Bundle>::instance().find(target);
}

Result<runtime::HostFunction> bind(const Handler_Bundle& handlers, hlo::Value call) {
  const auto bound = std::make_shared<BoundCall>();
  bound->handlers = handlers;
  bound->target = call->as<hlo::CustomCall>().target;
  CANTER_ASSIGN(bound->config, translate::read_call_config(*call, bound->context));
  CANTER_ASSIGN(bound->attrs, bound->storage.encode(bound->config.attributes));
  if (handlers.instantiate) CANTER_TRY(bound->instantiate(call));
  return [bound](std::span<const Tensor> operands, std::span<Tensor> results, int64_t device) {
    return bound->run(operands, results, device);
  };
}

}  // namespace canter::ffi
