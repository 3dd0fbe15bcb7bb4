#include <sys/time.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <filesystem>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "parameters/npy.h"

namespace canter::cli {
namespace {

// A view of a result shows this many rows, and elements of a row, at each end of a long one.
constexpr int64_t kEdge = 3;
constexpr int64_t kShownWhole = 8;

// Joins item(0), item(1) and so on, with `gap` in place of the middle of a long list.
std::string abridged(int64_t count, std::string_view separator, std::string_view gap,
                     const std::function<std::string(int64_t)>& item) {
  std::string text;
  for (int64_t i = 0; i < count; ++i) {
    if (i > 0) text += separator;
    if (i == kEdge && count > kShownWhole) {
      text += gap;
      i = count - kEdge - 1;
    } else {
      text += item(i);
    }
  }
  return text;
}

// Vectors and scalars share the line of their type. Other arrays take a line for each row, after its index.
std::string view(const Tensor& tensor) {
  if (tensor.shape().rank() == 0) return " = " + to_string(tensor.get(0));
  if (tensor.count() == 0) return " = []";
  const int64_t length = tensor.dims().back();
  const auto row = [&](int64_t r) {
    return " = [" + abridged(length, ", ", "...", [&](int64_t i) { return to_string(tensor.get(r * length + i)); }) +
           "]";
  };
  if (tensor.shape().rank() == 1) return row(0);
  const DimsView outer = DimsView(tensor.dims()).first(tensor.shape().rank() - 1);
  return abridged(product(outer), "", "\n  ...", [&](int64_t r) {
    Dims index = row_major_strides(outer);
    for (size_t d = 0; d < index.size(); ++d) index[d] = r / index[d] % outer[d];
    return "\n  " + to_string(index) + row(r);
  });
}

Status show(std::span<const Tensor> results) {
  std::string text;
  for (size_t i = 0; i < results.size(); ++i) {
    text += fmt::format("output_{}: {}{}\n", i, to_string(results[i].shape()), view(results[i]));
  }
  return write_file("-", text);
}

std::string output_name(size_t position) { return fmt::format("output_{}.npy", position); }

// Those that an earlier run with more results has left.
Status remove_outputs_from(size_t first, const std::string& directory, FileSet& files) {
  std::error_code code;
  for (std::filesystem::directory_iterator entry(directory, code), end; !code && entry != end; entry.increment(code)) {
    const std::string name = entry->path().filename();
    size_t position = 0;
    std::from_chars(name.data() + (name.find('_') + 1), name.data() + name.size(), position);
    if (position >= first && name == output_name(position)) CANTER_TRY(files.remove(entry->path()));
  }
  return code ? error("cannot list {}: {}", directory, code.message()) : Status();
}

Status save(std::span<const Tensor> results, const std::string& directory) {
  const bool to_stdout = directory == "-";
  if (!to_stdout) CANTER_TRY(make_directories(directory));
  FileSet files;
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string path = to_stdout ? directory : join_path(directory, output_name(i));
    CANTER_TRY(parameters::write_npy(files, path, results[i]));
  }
  if (!to_stdout) CANTER_TRY(remove_outputs_from(results.size(), directory, files));
  return files.commit();
}

// While it lives, the process ends a little after the time limit. A run stops itself, but not while another library
// works for it, and LAPACK or a plugin may take hours.
class Backstop {
 public:
  explicit Backstop(double seconds) {
    constexpr double kGraceSeconds = 0.5, kForever = 1e9;
    if (!(seconds > 0 && seconds < kForever)) return;
    message = new std::string(render(time_limit_passed(seconds), "canter", {}));
    std::signal(SIGALRM, [](int) {
      [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message->data(), message->size());
      _exit(kFailure);
    });
    set_timer(static_cast<int64_t>((seconds + kGraceSeconds) * kMicroseconds));
  }
  ~Backstop() {
    if (message) set_timer(0);
  }

 private:
  static constexpr int64_t kMicroseconds = 1'000'000;

  static void set_timer(int64_t microseconds) {
    const itimerval timer{.it_value = {microseconds / kMicroseconds, microseconds % kMicroseconds}};
    setitimer(ITIMER_REAL, &timer, nullptr);
  }

  static inline const std::string* message = nullptr;
};

Result<std::vector<Tensor>> run_within(double seconds, const api::Callable& callable, std::span<const Tensor> arguments,
                                       int threads) {
  const Backstop backstop(seconds);
  return callable.run(arguments, runtime::ThreadPool::shared(threads), seconds > 0 ? time_limit(seconds) : Poll());
}

}  // namespace

int run(const CallFlags& flags, const std::string& output_directory, double timeout) {
  return with_source(flags.program, [&](const api::Source& source) {
    CANTER_ASSIGN(const auto module, flags.load(source));
    CANTER_ASSIGN(const api::Callable callable, flags.compile(module));
    CANTER_ASSIGN(const std::vector<Tensor> arguments, read_inputs(callable, flags.inputs));
    CANTER_ASSIGN(std::vector<Tensor> results, run_within(timeout, callable, arguments, flags.engine.threads));
    std::erase_if(results, [](const Tensor& result) { return result.type() == ElementType::kToken; });
    return output_directory.empty() ? show(results) : save(results, output_directory);
  });
}

}  // namespace canter::cli
