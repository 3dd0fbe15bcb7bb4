#include <bit>

#include "cpu/lowering/rules.h"
#include "cpu/lowering/serial_work.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;
using hlo::Values;

// The kernel goes through the whole table, which may have this many rows for each update.
constexpr int64_t kMaxRowsPerUpdate = 4;

// A scatter's result as a batch of tables. The windows span the dimensions before and after those that are indexed.
struct Tables {
  int64_t first_indexed;
  Dims sizes;
  int64_t updates;  // For each.
};

// Whether a scatter adds into one array, with no bound on how many updates meet.
bool is_unbounded_sum(Value x) {
  return !x->is_tuple && hlo::commutative_op(x->bodies[0]) == Op::kAdd && !x->as<hlo::Scatter>().most_collisions;
}

std::optional<Tables> summed_tables(Value x) {
  if (!is_unbounded_sum(x)) return std::nullopt;
  const IndexingDims& dims = x->indexing();
  if (dims.index_map.empty() || !dims.operand_batching_dims.empty()) return std::nullopt;

  const Dims& update_sizes = x.operand(2).sizes();
  Dims window(x.rank(), 1);
  for (size_t i = 0; const int64_t d : complement(x.rank(), dims.collapsed_dims))
    window[d] = update_sizes[dims.window_dims[i++]];
  const int64_t first = std::ranges::min(dims.index_map), end = std::ranges::max(dims.index_map) + 1;
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (window[d] != (d >= first && d < end ? 1 : x.sizes()[d])) return std::nullopt;
  }
  const DimsView sizes = x.sizes();
  const int64_t rows = product(sizes.subspan(first, end - first)), updates = product(update_sizes) / product(window);
  if (updates <= kMaxShortAccumulation || std::max(rows, updates) > INT32_MAX || rows > kMaxRowsPerUpdate * updates)
    return std::nullopt;
  return Tables{first, {product(sizes.first(first)), rows, product(sizes.subspan(end))}, updates};
}

bool has_kernel(Value x) { return is_float(real_type(x.type())); }

IndexingDims kernel_dims() {
  return {.window_dims = {0, 2}, .collapsed_dims = {1}, .index_map = {1}, .index_vector_dim = 1};
}

// The row for each window, as an i32. It is out of range if any part of the index is.
Value row_numbers(hlo::Builder& b, Value x, const Tables& tables) {
  const IndexingDims& dims = x->indexing();
  const Value indices = x.operand(1);
  const Dims flat{tables.updates};
  if (dims.index_map.size() == 1 && indices.type() == ElementType::kI32) return b.reshape(indices, flat);
  Value row = b.splat(Scalar{ElementType::kI32}, flat), fits = b.splat(Scalar::from_bool(true), flat);
  for (int64_t i = 0; const int64_t d : dims.index_map) {
    Value part = dims.index_vector_dim < indices.rank() ? b.slice(indices, dims.index_vector_dim, i, i + 1) : indices;
    part = b.reshape(part, flat);
    // As an unsigned number, a negative one is too large.
    const ElementType wide = bit_width(part.type()) > 32 ? ElementType::kU64 : ElementType::kU32;
    const Value size = b.splat(Scalar::from_int(wide, x.sizes()[d]), flat);
    fits = b.binary(Op::kAnd, b.compare(Direction::kLt, b.convert(part, wide), size), fits);
    const Value stride = b.splat(
        Scalar::from_int(ElementType::kI32, product(DimsView(x.sizes()).subspan(d + 1)) / tables.sizes[2]), flat);
    row = b.binary(Op::kAdd, b.binary(Op::kMultiply, b.convert(part, ElementType::kI32), stride), row);
    ++i;
  }
  return b.select(fits, row, b.splat_like(row, -1));
}

// The updates, as [table][update][column].
Value update_rows(hlo::Builder& b, Value x, const Tables& tables) {
  const Dims& window = x->indexing().window_dims;
  const auto is_leading = [&](int64_t d) { return d < tables.first_indexed; };
  const size_t leading = std::ranges::count_if(complement(x.rank(), x->indexing().collapsed_dims), is_leading);
  const Dims order = concat(concat(DimsView(window).first(leading), complement(x.operand(2).rank(), window)),
                            DimsView(window).subspan(leading));
  return b.reshape(b.transpose(x.operand(2), order), Dims{tables.sizes[0], tables.updates, tables.sizes[2]});
}

Values scatter_as_row_sums(hlo::Rewriter& rw, Value x) {
  const std::optional<Tables> tables = has_kernel(x) ? summed_tables(x) : std::nullopt;
  if (!tables || is_row_sums(x)) return {};
  const ElementType type = at_least_f32(x.type());
  const Value terms = rw.convert(update_rows(rw, x, *tables), type);
  const Value before = rw.convert(rw.reshape(x.operand(0), tables->sizes), type);
  const Value sums = rw.scatter(Values{before}, row_numbers(rw, x, *tables), Values{terms}, kernel_dims(),
                                hlo::binary_body(Op::kAdd, type))[0];
  return {rw.convert(rw.reshape(sums, x.sizes()), x.type())};
}

// Under `vmap`, each table has indices of its own. The tables are then one, with each member's rows in turn.
Values stack_summed_tables(hlo::Rewriter& rw, Value x) {
  constexpr int64_t kMinColumns = 8;  // Threads share shorter rows better by their tables.
  if (!is_unbounded_sum(x) || !has_kernel(x)) return {};
  const IndexingDims& dims = x->indexing();
  const Value updates = x.operand(2);
  const auto first = static_cast<int64_t>(dims.operand_batching_dims.size());
  const Dims leading = iota_dims(first);
  if (first == 0 || dims.operand_batching_dims != leading || dims.indices_batching_dims != leading ||
      dims.index_map != Dims{first} || dims.collapsed_dims != dims.index_map)
    return {};
  const DimsView row = DimsView(x.sizes()).subspan(first + 1);
  const int64_t tables = product(pick(x.sizes(), leading)), rows = x.sizes()[first], columns = product(row);
  const int64_t each = scatter_terms(dims, updates.sizes());
  if (columns < kMinColumns || dims.window_dims[0] + std::ssize(row) != updates.rank() ||
      pick(updates.sizes(), dims.window_dims) != Dims(row) || each <= kMaxShortAccumulation ||
      rows > kMaxRowsPerUpdate * each || tables * std::max(rows, each) > INT32_MAX)
    return {};
  const Value own = rw.reshape(row_numbers(rw, x, {first, {1, rows, columns}, tables * each}), Dims{tables, each});
  const Value fits = rw.compare(Direction::kLt, rw.convert(own, ElementType::kU32),
                                rw.splat(Scalar::from_int(ElementType::kU32, rows), own.sizes()));
  const Value starts = rw.binary(Op::kMultiply, rw.iota(own.shape(), 0), rw.splat_like(own, static_cast<double>(rows)));
  const Value places = rw.select(fits, rw.binary(Op::kAdd, starts, own), rw.splat_like(own, -1));
  const Values sums = rw.scatter(
      Values{rw.reshape(x.operand(0), Dims{1, tables * rows, columns})}, rw.reshape(places, Dims{tables * each}),
      Values{rw.reshape(updates, Dims{1, tables * each, columns})}, kernel_dims(), x->bodies[0]);
  return {rw.reshape(sums[0], x.sizes())};
}

// The dimension along which `x` counts from zero, if it does.
std::optional<int64_t> counted_dimension(Value x, int depth = hlo::kSearchDepth) {
  if (x.is(Op::kIota)) return x->dimension();
  const std::optional<int64_t> inner = depth > 0 && (x.is(Op::kBroadcast) || x.is(Op::kReshape))
                                           ? counted_dimension(x.operand(0), depth - 1)
                                           : std::nullopt;
  if (!inner) return std::nullopt;
  if (x.is(Op::kBroadcast)) return x->dimensions()[*inner];
  const Dims &from = x.operand(0).sizes(), strides = row_major_strides(x.sizes());
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (x.sizes()[d] == from[*inner] && strides[d] == row_major_strides(from)[*inner]) return d;
  }
  return std::nullopt;
}

// x[arange(n), labels] takes one element of each row. With the rows as a batching dimension, it can go by rows.
Values index_by_row(hlo::Rewriter& rw, Value x) {
  if (x->is_tuple) return {};
  const Value array = x.operand(0), indices = x.operand(1);
  IndexingDims dims = x->indexing();
  if (!indices.is(Op::kConcatenate) || indices->dimension() != dims.index_vector_dim ||
      indices->operands.size() != dims.index_map.size() || dims.index_map.size() < 2 || bit_width(indices.type()) < 32)
    return {};
  const int64_t d = dims.index_map[0];
  const std::optional<int64_t> along = counted_dimension(indices.operand(0));
  if (!along || *along == dims.index_vector_dim || indices.sizes()[*along] != array.sizes()[d] ||
      array.sizes()[d] > INT32_MAX || !dims.collapsed_dims.contains(d) || dims.indices_batching_dims.contains(*along) ||
      (!dims.operand_batching_dims.empty() && dims.operand_batching_dims.back() > d))
    return {};
  dims.index_map.erase(dims.index_map.begin());
  dims.collapsed_dims.erase(std::ranges::find(dims.collapsed_dims, d));
  dims.operand_batching_dims.push_back(d);
  dims.indices_batching_dims.push_back(*along);
  const Value rest = rw.concatenate(hlo::ValuesView(indices.operands()).subspan(1), indices->dimension());
  if (x.is(Op::kGather)) return {rw.gather(array, rest, std::move(dims), x->as<hlo::Gather>().slice_sizes)};
  return rw.scatter(Values{array}, rest, Values{x.operand(2)}, std::move(dims), x->bodies[0],
                    x->as<hlo::Scatter>().most_collisions);
}

// The gradient of picking one element from each row, as cross-entropy does, adds one update to each row of a splat. As
// a select it fuses with its readers, and needs no memory.
Values scatter_as_select(hlo::Rewriter& rw, Value x) {
  constexpr int64_t kMinColumns = 16;
  if (x->is_tuple || x.rank() < 2 || x.sizes().back() < kMinColumns || !hlo::splat_value(x.operand(0)) ||
      hlo::commutative_op(x->bodies[0]) != Op::kAdd)
    return {};
  const IndexingDims& dims = x->indexing();
  const Dims leading = iota_dims(x.rank() - 1), rows = pick(x.sizes(), leading);
  const auto is_batched = [&](int64_t d) { return dims.operand_batching_dims.contains(d) || x.sizes()[d] == 1; };
  if (dims.index_map != Dims{x.rank() - 1} || !std::ranges::all_of(leading, is_batched) ||
      !std::ranges::is_sorted(dims.operand_batching_dims) || !std::ranges::is_sorted(dims.indices_batching_dims) ||
      x.operand(2).shape().count() != product(rows) || x.operand(1).shape().count() != product(rows) ||
      bit_width(x.operand(1).type()) < 32 || x.sizes().back() > INT32_MAX)
    return {};
  const auto along_rows = [&](Value each) { return rw.broadcast(rw.reshape(each, rows), x.sizes(), leading); };
  const Value places = along_rows(x.operand(1));
  const Value sums = rw.binary(Op::kAdd, x.operand(0), along_rows(x.operand(2)));
  return {rw.select(rw.compare(Direction::kEq, rw.iota(places.shape(), x.rank() - 1), places), sums, x.operand(0))};
}

constexpr hlo::Rule kRules[] = {
    {"index-by-row", {Op::kGather, Op::kScatter}, hlo::Numerics::kExact, index_by_row},
    {"scatter-as-select", {Op::kScatter}, hlo::Numerics::kExact, scatter_as_select},
    {"stack-summed-tables", {Op::kScatter}, hlo::Numerics::kExact, stack_summed_tables},
    {"scatter-as-row-sums", {Op::kScatter}, hlo::Numerics::kExact, scatter_as_row_sums},
};

}  // namespace

std::span<const hlo::Rule> scatter_rules() { return kRules; }

bool is_row_sums(Value x) {
  return x.is(Op::kScatter) && !x->is_tuple && x->indexing() == kernel_dims() && x.operand(1).rank() == 1 &&
         x.operand(1).type() == ElementType::kI32 && x.type() == at_least_f32(x.type()) && has_kernel(x) &&
         summed_tables(x);
}

// Each part of the updates goes into a table of its own, and the tables are then added up.
Values scatter_into_copies(hlo::Builder& b, Value x) {
  // Fewer updates take under 50 microseconds. Each copy must get several for each of its rows.
  constexpr int64_t kMinElements = 1 << 16, kMinUpdatesPerRow = 8, kMaxParts = 16;
  const std::optional<Tables> tables = is_integer(x.type()) ? summed_tables(x) : std::nullopt;
  if (!tables || x.operand(2).shape().count() < kMinElements) return {};
  const int64_t batches = tables->sizes[0], rows = tables->sizes[1], columns = tables->sizes[2];
  const int64_t parts = std::bit_floor<uint64_t>(std::min(kMaxParts, tables->updates / (kMinUpdatesPerRow * rows)));
  if (parts < 2) return {};
  const int64_t each = tables->updates / parts, shared = parts * each;
  const Scalar zero{x.type()};
  const Value places = row_numbers(b, x, *tables), terms = update_rows(b, x, *tables);
  const IndexingDims dims{.window_dims = {0, 3},
                          .collapsed_dims = {2},
                          .operand_batching_dims = {0},
                          .indices_batching_dims = {0},
                          .index_map = {2},
                          .index_vector_dim = 2};
  const Value copies = b.scatter(Values{b.splat(zero, Dims{parts, batches, rows, columns})},
                                 b.reshape(b.slice(places, 0, 0, shared), Dims{parts, each}),
                                 Values{b.reshape(b.slice(terms, 1, 0, shared), Dims{batches, parts, each, columns})},
                                 dims, x->bodies[0])[0];
  Value sums = b.binary(Op::kAdd, b.reshape(x.operand(0), tables->sizes), b.reduce(copies, zero, {0}, Op::kAdd));
  if (shared < tables->updates) {
    sums = b.scatter(Values{sums}, b.slice(places, 0, shared, tables->updates),
                     Values{b.slice(terms, 1, shared, tables->updates)}, kernel_dims(), x->bodies[0])[0];
  }
  return {b.reshape(sums, x.sizes())};
}

}  // namespace canter::cpu
