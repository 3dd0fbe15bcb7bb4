#include "cpu/kernels/row_sums.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/accumulation.h"

namespace canter::cpu {
namespace {

// About 10 us of work.
constexpr int64_t kTermsPerTask = 8192;
// A part has totals of its own for the whole table. It pays for starting and merging them with so many terms for each.
constexpr int64_t kMinTermsPerRow = 4, kMaxParts = 8;
constexpr int64_t kTermsPerStopCheck = 1 << 18;
// With up to so many sorted updates for a row, mispredicting where its run ends costs more than adding in memory.
constexpr int64_t kMaxShortRun = 4;
// Random indices, so many for each counter on average, never bring one to kMaxShortAccumulation.
constexpr int64_t kUpdatesPerCounter = 16;
// With this many tables, each is one thread's work.
constexpr int64_t kEnoughBatches = 8;
// So many totals fill a cache line, and those of two parts must not share one.
constexpr int64_t kTotalsPerLine = kCacheLine / sizeof(double);

template <typename T>
struct Total;

template <>
struct Total<float> {
  double sum;
  void add(double term) { sum += term; }
  void add(Total other) { sum += other.sum; }
  float rounded() const { return static_cast<float>(sum); }
};

template <>
struct Total<double> {
  double sum, error = 0;
  void add(double term) {
    const double next = sum + term, from_term = next - sum;
    error += (sum - (next - from_term)) + (term - from_term);
    sum = next;
  }
  void add(Total other) {
    add(other.sum);
    error += other.error;
  }
  double rounded() const { return std::isfinite(error) && error != 0 ? sum + error : sum; }
};

template <typename T>
struct PlainTotal {
  T sum;
  void add(T term) { sum += term; }
};

// As unsigned numbers, so that negative indices come last with the others that are out of range.
bool is_sorted(const uint32_t* indices, int64_t count) {
  constexpr int64_t kStretch = 256;
  for (int64_t begin = 1; begin < count; begin += kStretch) {
    uint32_t descents = 0;
    for (int64_t i = begin, end = std::min(count, begin + kStretch); i < end; ++i)
      descents |= indices[i] < indices[i - 1];
    if (descents) return false;
  }
  return true;
}

template <typename T, int kWidth>
struct ShortRows {
  using Row = std::array<T, kWidth>;
  template <typename Kind>
  using Totals = std::array<Kind, kWidth>;

  const Row *table, *updates;
  const uint32_t* indices;
  Row* result;
  int64_t rows, count;
  bool exact;

  static Totals<Total<T>> start(const Row& row) {
    Totals<Total<T>> totals;
    for (int k = 0; k < kWidth; ++k) totals[k] = {row[k]};
    return totals;
  }
  template <typename Kind, typename Terms>
  static void add(Totals<Kind>& totals, const Terms& terms) {
    for (int k = 0; k < kWidth; ++k) totals[k].add(terms[k]);
  }
  void finish(int64_t row, const Totals<Total<T>>& totals) const {
    for (int k = 0; k < kWidth; ++k) result[row][k] = totals[k].rounded();
  }

  bool has_no_long_run(Range sorted) const {
    uint32_t repeats = 0;
    for (int64_t i = sorted.begin + kMaxShortAccumulation; i < sorted.end; ++i)
      repeats |= indices[i] == indices[i - kMaxShortAccumulation];
    return !repeats;
  }

  // The updates of a row lie together, so its totals stay in registers.
  void add_sorted(Range part) const {
    const int64_t last = std::lower_bound(indices, indices + count, part.end) - indices;
    int64_t i = std::lower_bound(indices, indices + last, part.begin) - indices;
    if (!exact && last - i <= kMaxShortRun * (part.end - part.begin) && has_no_long_run({i, last}))
      return add_directly(part, {i, last});
    for (int64_t row = part.begin; row < part.end; ++row) {
      const int64_t beyond_few = i + (exact ? 0 : kMaxShortAccumulation);
      if (beyond_few < last && indices[beyond_few] != row) {
        Row sums = table[row];
        for (; indices[i] == row; ++i) {
          for (int k = 0; k < kWidth; ++k) sums[k] += updates[i][k];
        }
        result[row] = sums;
        continue;
      }
      Totals<Total<T>> totals = start(table[row]);
      for (; i < last && indices[i] == row; ++i) add(totals, updates[i]);
      finish(row, totals);
    }
  }

  // Some CPUs hold a load back until the addresses of all earlier stores are known. So indices are read a few ahead.
  template <typename Kind>
  void add_unsorted(Range part, Totals<Kind>* totals) const {
    constexpr int kAhead = 8;
    const auto take = [totals, terms = updates, limit = static_cast<uint32_t>(rows)](uint32_t row, int64_t i) {
      if (row < limit) add(totals[row], terms[i]);
    };
    StopCheck is_stopped(kTermsPerStopCheck / kAhead);
    int64_t i = part.begin;
    for (const uint32_t* const where = indices; i + kAhead <= part.end; i += kAhead) {
      if (is_stopped()) return;
      [&]<size_t... k>(std::index_sequence<k...>) {
        const uint32_t next[] = {where[i + k]...};
        (take(next[k], i + k), ...);
      }(std::make_index_sequence<kAhead>());
    }
    for (; i < part.end; ++i) take(indices[i], i);
  }

  template <typename Fn>
  void share_rows(int64_t terms, const Workspace& workspace, const Fn& fn) const {
    const int64_t share = ceil_div(rows, ceil_div(terms, kTermsPerTask));
    workspace.parallel_for(ceil_div(rows, share),
                           [&](int64_t task, int) { fn(Range{task * share, std::min(rows, (task + 1) * share)}); });
  }

  // For indices of which none comes often.
  void add_directly(Range some_rows, Range their_updates) const {
    if (result != table) std::copy(table + some_rows.begin, table + some_rows.end, result + some_rows.begin);
    add_unsorted(their_updates, reinterpret_cast<Totals<PlainTotal<T>>*>(result));
  }

  void run(bool sorted, int64_t parts, const Workspace& workspace) const {
    if (sorted) return share_rows(count + rows, workspace, [&](Range part) { add_sorted(part); });
    auto* const totals = reinterpret_cast<Totals<Total<T>>*>(workspace.scratch);
    const int64_t apart = round_up(rows, kTotalsPerLine);
    Row nothing;
    nothing.fill(-0.0);
    workspace.parallel_for(parts, [&](int64_t part, int) {
      for (int64_t row = 0; row < rows; ++row) totals[part * apart + row] = start(part == 0 ? table[row] : nothing);
      add_unsorted({count * part / parts, count * (part + 1) / parts}, totals + part * apart);
    });
    share_rows(rows * parts, workspace, [&](Range some) {
      for (int64_t row = some.begin; row < some.end; ++row) {
        Totals<Total<T>> all = totals[row];
        for (int64_t part = 1; part < parts; ++part) add(all, totals[part * apart + row]);
        finish(row, all);
      }
    });
  }
};

template <typename T>
struct Job : RowSumsKernel::Plan {
  const T *tables, *terms;
  const uint32_t* indices;
  T* result;

  // True only if no row has so many updates that it needs wider totals. The rows of a large table share counters, so
  // that those stay in the cache. `counts` has room for one for each row.
  bool are_all_rare(uint32_t* counts) const {
    if (updates > rows * kMaxShortAccumulation / 2) return false;
    const auto counters = static_cast<uint32_t>(std::bit_ceil<uint64_t>(updates / kUpdatesPerCounter + 1));
    const int64_t used = std::min<int64_t>(counters, rows);
    std::fill_n(counts, used, 0);
    return std::all_of(indices, indices + updates, [counts, mask = counters - 1, limit = rows](uint32_t row) {
      return row >= limit || ++counts[row & mask] <= kMaxShortAccumulation;
    });
  }

  template <int kWidth>
  void add_short_rows(const ScratchSize& scratch, const Workspace& workspace) const {
    using Row = std::array<T, kWidth>;
    // A few rows with many terms would leave threads idle.
    const bool sorted = updates / rows < kTermsPerTask && is_sorted(indices, updates);
    const bool is_plain = !exact && (batches >= kEnoughBatches || (!sorted && parts == 1)) &&
                          are_all_rare(reinterpret_cast<uint32_t*>(workspace.scratch));
    const auto add = [&](int64_t batch, const Workspace& own) {
      const ShortRows<T, kWidth> one{reinterpret_cast<const Row*>(tables) + batch * rows,
                                     reinterpret_cast<const Row*>(terms) + batch * updates,
                                     indices,
                                     reinterpret_cast<Row*>(result) + batch * rows,
                                     rows,
                                     updates,
                                     exact};
      is_plain ? one.add_directly({0, rows}, {0, updates}) : one.run(sorted, parts, own);
    };
    if (batches < kEnoughBatches) {
      for (int64_t batch = 0; batch < batches; ++batch) add(batch, workspace);
      return;
    }
    const int64_t share = ceil_div(kTermsPerTask, updates);
    workspace.parallel_for(ceil_div(batches, share), [&](int64_t task, int worker) {
      for (int64_t batch = task * share; batch < std::min(batches, (task + 1) * share); ++batch)
        add(batch, {nullptr, workspace.worker_scratch(scratch, worker)});
    });
  }

  // `group` lists the rows of `from` to add. With few of them, their own type is enough.
  void add_long_row(const T* before, const T* from, std::span<const uint32_t> group, T* to) const {
    const int64_t length = width;
    if (group.empty() && to != before) std::copy_n(before, length, to);
    if (std::ssize(group) <= (exact ? 0 : kMaxShortAccumulation)) {
      for (const int64_t update : group) {
        const T* const row = from + update * length;
        for (int64_t k = 0; k < length; ++k) to[k] = before[k] + row[k];
        before = to;
      }
      return;
    }
    constexpr int64_t kColumns = 512;  // Their totals stay in the first cache.
    // The rows of a group lie anywhere, so the CPU cannot foresee where each starts.
    constexpr int64_t kRowsAhead = 12, kColumnsAhead = 64;
    std::array<Total<T>, kColumns> totals;
    StopCheck is_stopped(kTermsPerStopCheck / kColumns);
    for (int64_t first = 0; first < length; first += kColumns) {
      const int64_t columns = std::min(kColumns, length - first);
      for (int64_t k = 0; k < columns; ++k) totals[k] = {before[first + k]};
      for (size_t i = 0; i < group.size(); ++i) {
        if (is_stopped()) return;
        const T* const later = from + group[std::min(i + kRowsAhead, group.size() - 1)] * length + first;
        for (int64_t k = 0; k < std::min(columns, kColumnsAhead); k += kCacheLine / sizeof(T))
          __builtin_prefetch(later + k);
        const T* const row = from + group[i] * length + first;
        for (int64_t k = 0; k < columns; ++k) totals[k].add(row[k]);
      }
      for (int64_t k = 0; k < columns; ++k) to[first + k] = totals[k].rounded();
    }
  }

  // A counting sort gives each row its updates, in order. Then rows are independent.
  void add_long_rows(const Workspace& workspace) const {
    auto* const starts = reinterpret_cast<uint32_t*>(workspace.scratch);
    uint32_t* const order = starts + rows + 1;
    const auto row_of = [&](int64_t i) { return std::min<int64_t>(indices[i], rows); };
    std::fill_n(starts, rows + 1, 0);
    for (int64_t i = 0; i < updates; ++i) ++starts[row_of(i)];
    std::partial_sum(starts, starts + rows + 1, starts);
    for (int64_t i = updates; i-- > 0;) order[--starts[row_of(i)]] = i;

    // Tasks have about equal numbers of rows to read.
    const int64_t tasks = std::min(rows, ceil_div((rows + updates) * width, 2 * kTermsPerTask));
    const auto first_row = [&](int64_t task) {
      const double wanted =
          static_cast<double>(rows + starts[rows]) * static_cast<double>(task) / static_cast<double>(tasks);
      const auto is_before = [&](const uint32_t& start) {
        return static_cast<double>(&start - starts + start) < wanted;
      };
      return std::partition_point(starts, starts + rows, is_before) - starts;
    };
    workspace.parallel_for(batches * tasks, [&](int64_t item, int) {
      const int64_t batch = item / tasks, task = item % tasks;
      for (int64_t row = first_row(task), end = first_row(task + 1); row < end; ++row) {
        const int64_t at = (batch * rows + row) * width;
        add_long_row(tables + at, terms + batch * updates * width, {order + starts[row], order + starts[row + 1]},
                     result + at);
      }
    });
  }
};

}  // namespace

RowSumsKernel::RowSumsKernel(const Shape& tables, int64_t updates, bool exact)
    : is_f64_(real_type(tables.type) == ElementType::kF64),
      plan_{tables.dims[0], tables.dims[1], tables.dims[2] * (is_complex(tables.type) ? 2 : 1), updates, 1, exact} {
  const int64_t most = std::min({kMaxParts, updates / kTermsPerTask, updates / (kMinTermsPerRow * plan_.rows)});
  if (!exact && plan_.batches < kEnoughBatches && most > 1)
    plan_.parts = static_cast<int64_t>(std::bit_floor<uint64_t>(most));
}

ScratchSize RowSumsKernel::scratch() const {
  if (plan_.width > kMaxShortRow)
    return {.shared = round_up((plan_.rows + 1 + plan_.updates) * sizeof(uint32_t), kCacheLine)};
  const int64_t total_bytes = is_f64_ ? sizeof(Total<double>) : sizeof(Total<float>);
  const int64_t bytes = plan_.parts * round_up(plan_.rows, kTotalsPerLine) * plan_.width * total_bytes;
  return plan_.batches < kEnoughBatches ? ScratchSize{.shared = bytes} : ScratchSize{.per_worker = bytes};
}

void RowSumsKernel::run(const void* tables, const void* indices, const void* updates, void* result,
                        const Workspace& workspace) const {
  const auto run_as = [&]<typename T>(T) {
    const Job<T> job{plan_, static_cast<const T*>(tables), static_cast<const T*>(updates),
                     static_cast<const uint32_t*>(indices), static_cast<T*>(result)};
    switch (plan_.width) {
      case 1: return job.template add_short_rows<1>(scratch(), workspace);
      case 2: return job.template add_short_rows<2>(scratch(), workspace);
      case 3: return job.template add_short_rows<3>(scratch(), workspace);
      case kMaxShortRow: return job.template add_short_rows<kMaxShortRow>(scratch(), workspace);
      default: return job.add_long_rows(workspace);
    }
  };
  is_f64_ ? run_as(double{}) : run_as(float{});
}

}  // namespace canter::cpu
