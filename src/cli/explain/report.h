#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/explain/places.h"
#include "cpu/execute/forecast.h"
#include "cpu/kernels/peak.h"
#include "cpu/program/explanation.h"

// What `canter explain` shows, and the forms in which it does.
namespace canter::cli {

struct KernelReport : cpu::Explanation::Entry {
  int depth = 0;
  std::vector<SourceOp> sources;
  int64_t live_bytes = 0;
  // With a profile, for one run. The time is without that of the steps in it.
  double calls_per_run = 0, own_seconds = 0, least_seconds = 0;
};

struct Profile {
  int64_t runs = 0;
  double seconds = 0;  // Of one run.
  int threads = 0;
  cpu::MachineLimits limits;
  cpu::Forecast forecast;
};

// What is predicted for a number of cores.
struct Gain {
  struct Limit {
    int kernel;
    double lost_seconds;
  };

  int cores;
  double seconds, factor;
  std::vector<Limit> limits;  // The worst few.
};

// The time of one run that goes to a source line, or to a scope and those in it.
struct TimeShare {
  std::string name;
  double seconds = 0;
  std::vector<int> kernels;  // Those that it has a part in, the longest part first.
};

struct Report {
  std::string program, function;
  std::vector<KernelReport> kernels;
  int64_t temp_bytes = 0;  // The arena, the kernels' scratch and `kept_bytes`.
  int64_t kept_bytes = 0;  // The results of the prelude.
  int peak_kernel = cpu::Explanation::kNone;
  std::vector<cpu::Explanation::Block> live_at_peak;  // The largest first.
  std::optional<Profile> profile;
  // With a profile, the slowest first.
  std::vector<int> ranking;  // The kernels that ran.
  std::vector<TimeShare> lines, scopes;
  std::vector<Gain> gains;  // With a profile, the fewest cores first.

  // Fills in the rest. Set `profile` first.
  void describe(const cpu::Explanation& explanation, const Places& places);
};

std::string to_text(const Report& report);
std::string to_json(const Report& report);
// One page that needs no other file.
std::string to_html(const Report& report);
std::string to_dot(const Report& report);
// In Chrome's trace event format, which Perfetto opens.
std::string to_trace(const Report& report, std::span<const cpu::Timings::Event> events);

}  // namespace canter::cli
