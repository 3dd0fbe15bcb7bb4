#include "cpu/lowering/encoded_matmuls.h"

#include <bit>
#include <map>
#include <sstream>

#include "cpu/lowering/grouped_codes.h"
#include "cpu/lowering/strided.h"
#include "hlo/builder.h"
#include "hlo/match.h"

// The call takes the vectors, [count, depth], and then for each matrix its bytes, [rows, bytes], and any scales and
// zeros, [rows, groups]. Its configuration has a word for each matrix: the name of an encoding, or the type of the
// codes, such as "ui4", with "-zeros" after it if there are some.
namespace canter::cpu {
namespace {

using enum ElementType;
using hlo::Builder;
using hlo::Op;
using hlo::Value;
using hlo::Values;

constexpr std::string_view kTarget = "canter.encoded_matmul", kWithZeros = "-zeros";
constexpr int64_t kMinGroup = 16;
// All the results of a call are live at once.
constexpr size_t kMaxMatrices = 4;

bool is_stored_scale(ElementType type) { return type == kF32 || type == kF16 || type == kBF16; }
bool is_group(int64_t size) { return size >= kMinGroup && std::has_single_bit<uint64_t>(size); }

// A dot, of which operand `side` is such weights.
struct Product {
  Value dot;
  int side;
  int64_t rows, depth;
  Strided blocks;
  std::optional<GroupedCodes> codes;

  Value vectors() const { return dot.operand(1 - side); }
  const Dims& summed() const {
    return side == 0 ? dot->as<DotDims>().rhs_contracting : dot->as<DotDims>().lhs_contracting;
  }
};

std::optional<Product> match_product(Value dot, bool exact) {
  if (dot.type() != kF32 || !dot->as<DotDims>().lhs_batch.empty() || dot.shape().count() == 0 ||
      !has_grouped_dimensions(dot))
    return std::nullopt;
  const MatmulPlan plan = plan_matmul(dot);
  const MatmulShape& shape = plan.shape;
  if (shape.k == 0 || shape.k > EncodedMatmulKernel::kMaxDepth) return std::nullopt;
  for (const int side : {1, 0}) {
    const Strided& view = side == 1 ? plan.b : plan.a;
    const int64_t rows = side == 1 ? shape.n : shape.m;
    const bool is_dense =
        side == 1 ? shape.b_k_stride == 1 && (rows == 1 || shape.b_column_stride == shape.k)
                  : shape.a_k_stride == 1 && (rows == 1 || shape.a_row_stride == shape.k) && shape.batch.empty();
    if (!is_dense) continue;
    if (view.encoding != Encoding::kDense) {
      if (shape.k % info(view.encoding).block_elements == 0) return Product{dot, side, rows, shape.k, view};
    } else if (!exact && view.base.shape().count() == rows * shape.k) {
      const std::optional<GroupedCodes> codes = match_grouped_codes(view.base);
      if (codes && is_group(codes->group) && shape.k % codes->group == 0 && is_stored_scale(codes->scales.type()))
        return Product{dot, side, rows, shape.k, {}, codes};
    }
  }
  return std::nullopt;
}

// Appends the arrays of the weights, and gives their word.
std::string add_matrix(Builder& b, const Product& product, Values& operands) {
  const auto as_rows = [&](Value x) { return b.reshape(x, Dims{product.rows, x.shape().count() / product.rows}); };
  if (!product.codes) {
    const Strided& view = product.blocks;
    const int64_t end = view.offset + bytes_before(view.encoding, product.rows * product.depth);
    operands.push_back(as_rows(b.slice(view.base, 0, view.offset, end)));
    return std::string(name(view.encoding));
  }
  const GroupedCodes& codes = *product.codes;
  const bool has_sign = codes.bytes.type() == kI8;
  const double centre = has_sign ? 0 : 1 << (codes.bits - 1);
  operands.push_back(as_rows(codes.bytes));
  operands.push_back(as_rows(codes.scales));
  std::string word = fmt::format("{}{}", has_sign ? "i" : "ui", codes.bits);
  if (!codes.zeros && codes.zero == centre) return word;
  if (codes.zeros) {
    const bool is_byte = is_integer(codes.zeros.type()) && bit_width(codes.zeros.type()) <= 8;
    const Value zeros = b.convert(as_rows(codes.zeros), kF32);
    operands.push_back(b.convert(b.binary(Op::kSubtract, zeros, b.splat_like(zeros, centre)), is_byte ? kF16 : kF32));
  } else {
    operands.push_back(b.splat(Scalar::from_double(kF32, codes.zero - centre), operands.back().sizes()));
  }
  return word + std::string(kWithZeros);
}

void replace_by_call(hlo::Graph& graph, std::span<const Product> products) {
  const Product& first = products[0];
  Builder b(graph, first.dot->span);
  const Value given = first.vectors();
  const int64_t count = given.shape().count() / first.depth;
  Values operands{b.reshape(b.transpose(given, concat(complement(given.rank(), first.summed()), first.summed())),
                            Dims{count, first.depth})};
  hlo::CustomCall call{.target = std::string(kTarget)};
  std::vector<Shape> shapes;
  for (const Product& product : products) {
    call.config += (shapes.empty() ? "" : " ") + add_matrix(b, product, operands);
    shapes.push_back({kF32, {count, product.rows}});
  }
  const Values results = b.custom_call(std::move(call), operands, std::move(shapes));
  for (size_t i = 0; i < products.size(); ++i) {
    const Value result = products[i].side == 0 && count > 1 ? b.transpose(results[i], Dims{1, 0}) : results[i];
    graph.replace(products[i].dot.id(), b.reshape(result, products[i].dot.sizes()).id());
  }
}

// Whether no dot lies behind `x`, as far as a short search shows.
bool needs_no_dot(Value x, int& budget) {
  --budget;
  return budget > 0 && !x.is(Op::kDot) &&
         std::ranges::all_of(x.operands(), [&](Value operand) { return needs_no_dot(operand, budget); });
}

std::optional<WeightFormat> format_named(std::string_view word) {
  if (const std::optional<Encoding> encoding = encoding_named(word))
    return stays_encoded(*encoding) ? std::optional(WeightFormat{*encoding}) : std::nullopt;
  WeightFormat format{.is_signed = word.starts_with("i"), .has_offsets = word.ends_with(kWithZeros)};
  if (format.has_offsets) word.remove_suffix(kWithZeros.size());
  if (word != "i8" && word != "ui8" && word != "ui4" && word != "ui2") return std::nullopt;
  format.bits = word.back() - '0';
  return format;
}

// Fills in the rest of a matrix that has its format and its rows. Any program may hold such a call.
bool describe_arrays(EncodedMatrix& matrix, int64_t depth, hlo::ValuesView arrays) {
  WeightFormat& format = matrix.format;
  int64_t unit = info(format.encoding).block_elements;
  if (!format.has_blocks()) {
    const Shape& scales = arrays[1].shape();
    if (scales.rank() != 2 || scales.dims[0] != matrix.rows || scales.dims[1] == 0) return false;
    unit = depth / scales.dims[1];
    matrix.scale_type = scales.type;
    matrix.zero_type = arrays.back().type();
    format.group_bits = std::countr_zero<uint64_t>(unit);
    if (!is_group(unit) || unit * scales.dims[1] != depth || arrays.back().sizes() != scales.dims ||
        !is_stored_scale(matrix.scale_type) || !is_stored_scale(matrix.zero_type))
      return false;
  }
  return depth % unit == 0 &&
         arrays[0].shape() == Shape{format.is_signed ? kI8 : kU8, {matrix.rows, format.bytes_before(depth)}};
}

}  // namespace

void take_encoded_matmuls(hlo::Graph& graph, bool exact) {
  std::vector<std::vector<Product>> calls;
  std::map<hlo::NodeId, size_t> latest;  // By the vectors: a call that others may join.
  for (const hlo::NodeId id : graph.ids()) {
    for (hlo::Graph& body : graph[id].bodies) take_encoded_matmuls(body, exact);
    const std::optional<Product> product =
        graph[id].op == Op::kDot ? match_product(graph.value(id), exact) : std::nullopt;
    if (!product) continue;
    int budget = hlo::kSearchBudget;
    const auto found = latest.find(product->vectors().id());
    if (found == latest.end() || calls[found->second].size() == kMaxMatrices ||
        calls[found->second][0].summed() != product->summed() ||
        !needs_no_dot(product->dot.operand(product->side), budget)) {
      latest[product->vectors().id()] = calls.size();
      calls.emplace_back();
    }
    calls[latest[product->vectors().id()]].push_back(*product);
  }
  for (const std::vector<Product>& products : calls) replace_by_call(graph, products);
  if (!calls.empty()) graph.sweep();
}

std::optional<EncodedMatmul> encoded_matmul_of(Value x) {
  if (!x.is(Op::kCustomCall) || x->as<hlo::CustomCall>().target != kTarget) return std::nullopt;
  const Values operands = x.operands();
  if (operands.empty() || operands[0].type() != kF32 || operands[0].rank() != 2 || operands[0].shape().count() == 0)
    return std::nullopt;
  EncodedMatmul matmul{operands[0].sizes()[0], operands[0].sizes()[1]};
  hlo::ValuesView rest = hlo::ValuesView(operands).subspan(1);
  std::istringstream words(x->as<hlo::CustomCall>().config);
  for (const Shape& result : x->tuple) {
    std::string word;
    words >> word;
    const std::optional<WeightFormat> format = format_named(word);
    if (!format || result.type != kF32 || result.rank() != 2 || result.dims[0] != matmul.vectors || result.count() == 0)
      return std::nullopt;
    EncodedMatrix& matrix = matmul.matrices.emplace_back(EncodedMatrix{*format, result.dims[1]});
    const auto count = static_cast<size_t>(matrix.array_count());
    if (rest.size() < count || !describe_arrays(matrix, matmul.depth, rest.first(count))) return std::nullopt;
    rest = rest.subspan(count);
  }
  const bool fits = rest.empty() && !matmul.matrices.empty() && matmul.depth <= EncodedMatmulKernel::kMaxDepth;
  return fits ? std::optional(std::move(matmul)) : std::nullopt;
}

}  // namespace canter::cpu
