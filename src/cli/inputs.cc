#include "cli/inputs.h"

#include <algorithm>
#include <random>
#include <unordered_map>

#include "base/wording.h"
#include "parameters/npy.h"
#include "parameters/parameter.h"
#include "runtime/allocator.h"

namespace canter::cli {
namespace {

// A model has hundreds of arguments, and one slip can put them all out of step.
constexpr size_t kReportedArguments = 5;
// Made-up elements repeat after this many, which keeps large weights quick to make. A prime, so that rows differ.
constexpr int64_t kPeriod = 65521;

// An array, or why its file cannot be read.
using Input = Result<parameters::SavedArray>;

// A directory at the end stands for all the files still needed, so that an error can name the one that is missing.
Result<std::vector<Input>> list_inputs(std::span<const std::string> paths, size_t needed) {
  std::vector<Input> inputs;
  const auto add = [&](const std::string& path) {
    const Result<FileBytes> file = FileBytes::read(path);
    if (!file.ok() && inputs.size() >= needed) return file.status();
    if (!file.ok()) {
      inputs.emplace_back(file.status());
      return Status();
    }
    CANTER_ASSIGN(const auto arrays, parameters::list_arrays(path == "-" ? "standard input" : path, *file));
    inputs.insert(inputs.end(), arrays.begin(), arrays.end());
    return Status();
  };
  for (const std::string& path : paths) {
    if (!is_directory(path)) {
      CANTER_TRY(add(path));
      continue;
    }
    for (size_t i = 0;; ++i) {
      const std::string file = join_path(path, fmt::format("input_{}.npy", i));
      if (!path_exists(file) && (&path != &paths.back() || inputs.size() >= needed)) break;
      CANTER_TRY(add(file));
    }
  }
  return inputs;
}

// The array of each parameter, or null. Those whose keys name parameters go there, and the others fill the remaining
// places in order.
Result<std::vector<const Input*>> place_inputs(const api::Callable& callable, std::span<const Input> inputs) {
  const api::Executable& executable = callable.code();
  const std::vector<std::string>& names = callable.parameter_names();
  std::unordered_map<std::string_view, size_t> positions;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty() && !executable.parameters()[i].is_token()) positions.emplace(names[i], i);
  }
  std::vector<const Input*> placed(names.size()), others;
  const Input *named = nullptr, *misnamed = nullptr;
  for (const Input& input : inputs) {
    const std::string_view key = input.ok() ? input->key() : "";
    auto found = positions.find(key);
    // An archiver puts the name of a folder first.
    if (found == positions.end()) found = positions.find(key.substr(key.rfind('/') + 1));
    if (found == positions.end()) {
      others.push_back(&input);
      // np.savez gives arr_0 to an array that has no keyword. An input_0 may be a slip for the input_1 of a model.
      if (!misnamed && !key.empty() && !(input->is_numbered() && key.starts_with("arr_"))) misnamed = &input;
    } else if (const Input* earlier = std::exchange(placed[found->second], named = &input)) {
      return error("{} and {} are both for one input", (*earlier)->name, input->name);
    }
  }
  if (named && misnamed) {
    return error("{} has the name of an input of @{}, but {} does not; the inputs are {}", (*named)->name,
                 executable.name(), (*misnamed)->name, parameters::quoted_names(names));
  }
  auto next = others.begin();
  for (size_t i = 0; i < placed.size() && next != others.end(); ++i) {
    if (!placed[i] && !executable.parameters()[i].is_token()) placed[i] = *next++;
  }
  return placed;
}

Result<Tensor> read_argument(const api::Executable& executable, size_t i, const Input& input) {
  Result<Tensor> tensor = input.ok() ? input->read(executable.parameters()[i].element_type()) : input.status();
  if (!tensor.ok()) return tensor.status().prefixed(executable.expectation(i));
  if (executable.accepts(i, tensor->shape())) return tensor;
  return error("{}, but {} holds {}", executable.expectation(i), input->name, to_string(tensor->shape()));
}

Scalar random_element(ElementType type, std::mt19937& random) {
  if (is_complex(type)) {
    const Scalar real = random_element(real_type(type), random);
    return Scalar::from_parts(real, random_element(real_type(type), random));
  }
  if (!is_float(type)) return Scalar::from_int(type, random() % (bit_width(type) > 2 ? 4 : 2));
  const double unit = (random() + 0.5) * 0x1p-32;
  return Scalar::from_double(type, is_unsigned_float(type) ? unit : unit - 0.5);
}

Result<Tensor> make_up(stablehlo::Type type, uint32_t seed) {
  if (type.is_token()) return Tensor();
  Shape shape = type.shape();
  for (int d = 0; d < shape.rank(); ++d) {
    if (shape.dims[d] == stablehlo::kDynamic) shape.dims[d] = type.bound(d);
  }
  if (!type.is_tensor() || shape.dims.contains(stablehlo::kDynamic)) {
    return error("a dynamic size cannot be made up; give the arguments with --input");
  }
  CANTER_ASSIGN(Tensor tensor, Tensor::allocate(shape));
  std::mt19937 random(seed);
  for (int64_t i = 0; i < std::min(tensor.count(), kPeriod); ++i) tensor.set(i, random_element(shape.type, random));
  const int64_t period = kPeriod * byte_width(shape.type), bytes = shape.bytes();
  for (int64_t at = period; at < bytes; at += period) {
    std::copy_n(tensor.data(), std::min(period, bytes - at), tensor.data() + at);
  }
  return tensor;
}

}  // namespace

Result<std::vector<Tensor>> read_inputs(const api::Callable& callable, std::span<const std::string> paths) {
  const api::Executable& executable = callable.code();
  const std::vector<stablehlo::Type>& types = executable.parameters();
  const size_t needed = types.size() - std::ranges::count_if(types, &stablehlo::Type::is_token);
  CANTER_ASSIGN(const std::vector<Input> files, list_inputs(paths, needed));
  const std::string counts =
      fmt::format("@{} takes {}, and got {}", executable.name(), counted(needed, "input"), files.size());
  CANTER_ASSIGN(const std::vector<const Input*> placed, place_inputs(callable, files));
  if (files.size() > needed) return error("{} is one input too many: {}", files[needed]->name, counts);

  std::vector<Tensor> arguments(types.size());
  Status status;
  for (size_t i = 0; i < types.size() && status.diagnostics().size() < kReportedArguments; ++i) {
    if (types[i].is_token()) continue;
    if (!placed[i]) {
      const std::string& name = callable.parameter_names()[i];
      status.merge(error("{}, but has no --input{}: {}", executable.expectation(i),
                         name.empty() ? "" : " for " + in_quotes(name), counts));
      break;
    }
    Result<Tensor> argument = read_argument(executable, i, *placed[i]);
    status.merge(argument.status());
    if (argument.ok()) arguments[i] = *std::move(argument);
  }
  CANTER_TRY(status);
  return arguments;
}

Result<std::vector<Tensor>> make_up_inputs(const api::Executable& executable) {
  std::vector<Tensor> arguments;
  for (const stablehlo::Type type : executable.parameters()) {
    Result<Tensor> argument = make_up(type, arguments.size());
    if (!argument.ok()) return argument.status().prefixed(executable.expectation(arguments.size()));
    arguments.push_back(*std::move(argument));
  }
  return arguments;
}

Result<std::vector<Tensor>> inputs_for_timing(const api::Callable& callable, std::span<const std::string> paths) {
  CANTER_ASSIGN(std::vector<Tensor> arguments,
                paths.empty() ? make_up_inputs(callable.code()) : read_inputs(callable, paths));
  for (Tensor& argument : arguments) {
    CANTER_ASSIGN(argument, runtime::copy_of(argument));
  }
  return arguments;
}

}  // namespace canter::cli
