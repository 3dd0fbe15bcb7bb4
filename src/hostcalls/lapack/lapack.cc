#include "hostcalls/lapack/lapack.h"

#include <algorithm>
#include <cctype>

#include "base/watch.h"
#include "hostcalls/ffi/services.h"
#include "hostcalls/lapack/routines.h"
#include "translate/custom_call.h"

namespace canter::lapack {
namespace {

using enum ElementType;

constexpr std::pair<char, ElementType> kTypes[] = {{'s', kF32}, {'d', kF64}, {'c', kC64}, {'z', kC128}};
// Other names for two routines, which take row-major matrices of any float type.
constexpr std::pair<std::string_view, std::string_view> kPortableTargets[] = {
    {"Qr", "geqrf"}, {"ProductOfElementaryHouseholderReflectors", "orgqr"}};

struct Choice {
  const Routine* routine;
  ElementType type;
  std::string name;  // LAPACK's.
};

template <typename Predicate>
std::optional<Choice> choose(const Predicate& is_wanted) {
  for (const Routine& routine : routines()) {
    for (const auto& [letter, type] : kTypes) {
      const std::string_view name = is_complex(type) ? routine.complex_name : routine.real_name;
      Choice choice{&routine, type, letter + std::string(name)};
      if (!name.empty() && is_wanted(choice)) return choice;
    }
  }
  return std::nullopt;
}

std::optional<Choice> choose_by_target(std::string_view target) {
  return choose([&](const Choice& choice) { return target == "lapack_" + choice.name + "_ffi"; });
}

std::string_view portable_routine(std::string_view target) {
  const auto* found = std::ranges::find(kPortableTargets, target, [](const auto& names) { return names.first; });
  return found == std::end(kPortableTargets) ? "" : found->second;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (; !text.empty(); text.remove_prefix(std::min(words.back().size() + 1, text.size()))) {
    words.push_back(text.substr(0, text.find(' ')));
  }
  return words;
}

// A call that has been checked against its routine.
class BoundCall {
 public:
  Status bind(const Choice& choice, std::span<const Shape> operands, std::span<const Shape> results,
              stablehlo::Attr attributes) {
    routine_ = choice.routine;
    problem_ = {choice.type, -1, -1, -1, -1, -1};
    CANTER_TRY(read_attributes(attributes));
    const auto operand_words = words_of(routine_->operands), result_words = words_of(routine_->results);
    if (operands.size() != operand_words.size() || results.size() != result_words.size()) {
      return error("it takes {} operands and gives {} results", operand_words.size(), result_words.size());
    }
    const int own_rank = std::ssize(operand_words[0]) - 1;
    batch_ = Dims(DimsView(operands[0].dims).first(std::max(operands[0].rank() - own_rank, 0)));
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!match(operand_words[i], operands[i])) return error("operand {} cannot be {}", i, to_string(operands[i]));
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const int source = starts_as_.emplace_back(std::isdigit(result_words[i][0]) ? result_words[i][0] - '0' : -1);
      if (!match(source < 0 ? result_words[i] : operand_words[source], results[i])) {
        return error("result {} cannot be {}", i, to_string(results[i]));
      }
    }
    if (!routine_->fits(problem_)) return error("its sizes and attributes do not go together");
    CANTER_ASSIGN(address_, find_routine(choice.name));
    return {};
  }

  Status operator()(std::span<const Tensor> operands, std::span<Tensor> results, int64_t /*device*/ = 0) const {
    for (size_t i = 0; i < results.size(); ++i) {
      if (starts_as_[i] < 0) {
        std::fill_n(results[i].data(), results[i].shape().bytes(), std::byte{0});
      } else {
        std::ranges::copy(operands[starts_as_[i]].bytes(), results[i].data());
      }
    }
    if (std::ranges::all_of(results, [](const Tensor& x) { return x.count() == 0; })) return {};
    // A task has about this many elements. With more in one matrix, the library has threads of its own.
    constexpr int64_t kElementsPerTask = 4096, kMaxSharedElements = 96 * 96;
    const int64_t count = product(batch_), each = 1 + results[0].count() / count;
    const ffi::RunScope* const run = ffi::RunScope::current();
    const int64_t share = run && each <= kMaxSharedElements ? ceil_div(kElementsPerTask, each) : count;
    if (share >= count) return run_some(operands, results, 0, count);
    std::vector<Status> outcomes(ceil_div(count, share));
    run->pool.parallel_for(std::ssize(outcomes), [&](int64_t task, int) {
      outcomes[task] = run_some(operands, results, task * share, std::min(count, (task + 1) * share));
    });
    for (const Status& outcome : outcomes) CANTER_TRY(outcome);
    return {};
  }

 private:
  Status run_some(std::span<const Tensor> operands, std::span<Tensor> results, int64_t begin, int64_t end) const {
    Job job{problem_, {}, {}, Caller(address_)};
    const int64_t count = product(batch_);
    for (int64_t i = begin; i < end && !run_is_stopped(); ++i) {
      job.in.clear();
      job.out.clear();
      for (const Tensor& x : operands) job.in.push_back(x.data() + x.shape().bytes() / count * i);
      for (Tensor& x : results) job.out.push_back(x.data() + x.shape().bytes() / count * i);
      CANTER_TRY(routine_->run(job));
    }
    return {};
  }

  Status read_attributes(stablehlo::Attr attributes) {
    auto value = problem_.attributes.begin();
    for (const std::string_view word : words_of(routine_->attributes)) {
      const std::string_view name = word.substr(0, word.find('='));
      const std::string_view letters = word.substr(std::min(name.size() + 1, word.size()));
      const stablehlo::Attr given = attributes.get(name);
      if (!given.is(stablehlo::AttrKind::kInteger)) return error("it needs the integer attribute {}", name);
      if (!letters.empty() && std::ranges::count(letters, given.integer()) == 0) {
        return error("{} must be the code of one of the letters {}, but is {}", name, letters, given.integer());
      }
      *value++ = given.integer();
    }
    return {};
  }

  // A size is learnt from the first array that has it.
  bool match(std::string_view word, const Shape& shape) {
    const ElementType real = real_type(problem_.type);
    const ElementType types[] = {problem_.type, real, complex_type(real), kI32};
    int64_t* const sizes[] = {&problem_.m, &problem_.n, &problem_.k, &problem_.p, &problem_.q};
    Shape wanted{types[std::string_view("TRCI").find(word[0])], batch_};
    if (shape.dims.size() != batch_.size() + word.size() - 1) return false;
    for (const char letter : word.substr(1)) {
      int64_t& size = *sizes[std::string_view("mnkpq").find(letter)];
      if (size < 0) size = shape.dims[wanted.rank()];
      wanted.dims.push_back(size);
    }
    return shape == wanted;
  }

  const Routine* routine_ = nullptr;
  void* address_ = nullptr;
  Problem problem_{};
  Dims batch_;
  std::vector<int> starts_as_;  // By result: an operand, or -1.
};

// Converts each element. If these are `matrices`, one of the two is column-major: `to` if the copy goes `inward`.
void copy_across(const Tensor& from, Tensor& to, bool matrices, bool inward) {
  const int64_t rows = matrices ? from.dims()[from.shape().rank() - 2] : 1, columns = from.dims().back();
  for (int64_t i = 0; i < from.count(); ++i) {
    const int64_t within = i % (rows * columns), turned = i - within + within % columns * rows + within / columns;
    to.set(inward ? turned : i, convert(from.get(inward ? i : turned), to.type()));
  }
}

// The first operand and the first result are the matrices.
Result<runtime::HostFunction> bind_portable(std::string_view name, std::vector<Shape> operands,
                                            std::vector<Shape> results) {
  const ElementType given = operands.empty() ? kF32 : operands[0].type;
  const ElementType type = is_float(given) && given != kF64 ? kF32 : given;
  const auto choice = choose([&](const Choice& c) { return c.routine->real_name == name && c.type == type; });
  if (!choice) return error("it takes floats or complex numbers, not {}", canter::name(given));
  for (std::vector<Shape>* shapes : {&operands, &results}) {
    for (Shape& shape : *shapes) shape.type = shape.type == given ? type : shape.type;
  }
  BoundCall call;
  CANTER_TRY(call.bind(*choice, operands, results, {}));
  return [=](std::span<const Tensor> outer_operands, std::span<Tensor> outer_results, int64_t) -> Status {
    std::vector<Tensor> in(operands.size()), out(results.size());
    for (size_t i = 0; i < in.size(); ++i) {
      CANTER_ASSIGN(in[i], Tensor::allocate(operands[i]));
      copy_across(outer_operands[i], in[i], i == 0, true);
    }
    for (size_t i = 0; i < out.size(); ++i) {
      CANTER_ASSIGN(out[i], Tensor::allocate(results[i]));
    }
    CANTER_TRY(call(in, out));
    for (size_t i = 0; i < out.size(); ++i) copy_across(out[i], outer_results[i], i == 0, false);
    return {};
  };
}

Result<runtime::HostFunction> bind_target(const std::string& target, hlo::Value call) {
  std::vector<Shape> operands;
  for (const hlo::Value operand : call.operands()) operands.push_back(operand.shape());
  const std::optional<Choice> choice = choose_by_target(target);
  if (!choice) return bind_portable(portable_routine(target), std::move(operands), call->tuple);
  stablehlo::Context context;
  CANTER_ASSIGN(const translate::CallConfig config, translate::read_call_config(*call, context));
  BoundCall bound;
  CANTER_TRY(bound.bind(*choice, operands, call->tuple, config.attributes));
  return bound;
}

}  // namespace

bool has_target(std::string_view target) { return choose_by_target(target) || !portable_routine(target).empty(); }

Result<runtime::HostFunction> bind(hlo::Value call) {
  const std::string& target = call->as<hlo::CustomCall>().target;
  Result<runtime::HostFunction> handler = bind_target(target, call);
  if (!handler.ok()) return handler.status().prefixed("@" + target);
  return handler;
}

}  // namespace canter::lapack
