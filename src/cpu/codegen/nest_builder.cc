#include "cpu/codegen/nest_builder.h"

#include "cpu/codegen/accumulation.h"
#include "cpu/machine/cost.h"
#include "hlo/match.h"

namespace canter::cpu {

using hlo::Op;
using hlo::Value;

namespace {

// The index into `source` of a reshape that only adds or drops dimensions of size 1. Otherwise it is empty.
Index reshaped(const Index& index, DimsView sizes, DimsView source) {
  if (index.empty()) return {};
  Index same(source.size());
  size_t to = 0;
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] == 1 && index[d] == Affine()) continue;
    while (to < source.size() && source[to] == 1) ++to;
    if (to == source.size() || source[to] != sizes[d]) return {};
    same[to++] = index[d];
  }
  return same;
}

// Takes views and negations off `x`, and notes each change of sign.
Value without_views_and_signs(Value x, bool& is_negated) {
  for (int i = 0; i < hlo::kSearchDepth && (family(x->op) == hlo::Family::kView || x.is(Op::kNegate));
       ++i, x = x.operand(0))
    is_negated ^= x.is(Op::kNegate);
  return x;
}

// Whether a sum has the form a * b - c * d, as in a determinant or a cross product. Equal terms must give zero,
// which they do only if both are rounded.
bool products_may_cancel(Value sum) {
  bool is_difference = sum.is(Op::kSubtract), has_negated_factor = false;
  for (const Value term : sum.operands()) {
    const Value product = without_views_and_signs(term, is_difference);
    if (!product.is(Op::kMultiply)) return false;
    for (const Value factor : product.operands()) {
      bool is_negated = false;
      without_views_and_signs(factor, is_negated);
      has_negated_factor |= is_negated;
    }
  }
  return is_difference || has_negated_factor;
}

}  // namespace

NestBuilder::NestBuilder(Nest& nest, const NestContext& context, Splits& splits, int outputs)
    : LoopBuilder(nest, context.machine, splits), elements(vir), context_(context), outputs_(outputs) {
  nest.buffers = outputs;
}

NestBuilder::Place NestBuilder::flat_place(Affine flat, vir::Value guard) {
  const uint32_t key = place_keys_.try_emplace({flat, guard.id}, place_keys_.size()).first->second;
  return {std::move(flat), {}, guard, key};
}

NestBuilder::Place NestBuilder::place(DimsView sizes, Index index, vir::Value guard) {
  Affine flat;
  int64_t stride = 1;
  for (size_t d = sizes.size(); d-- > 0; stride *= sizes[d]) flat.plus(index[d], stride);
  Place at = flat_place(std::move(flat), guard);
  at.index = std::move(index);
  return at;
}

Index NestBuilder::index_of(const Place& at, DimsView sizes) {
  if (!at.index.empty()) return at.index;
  Index index(sizes.size());
  Affine rest = at.flat;
  const size_t first = std::ranges::find_if(sizes, [](int64_t size) { return size != 1; }) - sizes.begin();
  for (size_t d = sizes.size(); d-- > first + 1;) {
    if (sizes[d] != 1) std::tie(rest, index[d]) = divide(rest, sizes[d]);
  }
  if (first < sizes.size()) index[first] = std::move(rest);
  return index;
}

int NestBuilder::buffer_of(Value x) {
  const int position = std::ranges::find(inputs, x) - inputs.begin();
  if (position == inputs.size()) inputs.push_back(x);
  nest.buffers = outputs_ + inputs.size();
  return outputs_ + position;
}

vir::Inst NestBuilder::access(vir::Op op, ElementType type, Nest::Access access) {
  const vir::Memory memory = memory_of(type);
  const int64_t position = std::ranges::find(nest.accesses, access) - nest.accesses.begin();
  if (position == nest.accesses.size()) nest.accesses.push_back(std::move(access));
  const vir::Type lanes = memory == vir::Memory::k64 ? vir::Type::kI64 : vir::Type::kI32;
  const bool gives_floats = real_type(type) == ElementType::kF32 || real_type(type) == ElementType::kF64;
  return {.op = op,
          .type = op == vir::Op::kWrite ? vir::Type::kNone
                  : gives_floats        ? lane_type(type)
                                        : lanes,
          .operand = lanes,
          .memory = memory,
          .imm = position};
}

Element NestBuilder::read(int buffer, const Shape& shape, const Place& at, bool reads_own_writes) {
  const int parts = is_complex(shape.type) ? 2 : 1;
  const bool may_stray = !range(at.flat).within(shape.count());
  const auto part = [&](int which) {
    vir::Inst load = access(vir::Op::kRead, shape.type,
                            {buffer, at.flat * parts + which, shape.count() * parts, false, reads_own_writes});
    if (may_stray) load.in[2] = at.guard.id;
    return elements.from_memory(real_type(shape.type), vir.emit(load));
  };
  return {shape.type, part(0), parts == 2 ? part(1) : vir::Value{}};
}

void NestBuilder::write(int buffer, const Shape& shape, const Place& at, Element value) {
  const int parts = is_complex(shape.type) ? 2 : 1;
  vir::Inst store = access(vir::Op::kWrite, shape.type, {buffer, at.flat * parts, shape.count() * parts, true});
  const auto stored = [&](vir::Value part) { return part ? elements.to_memory(real_type(shape.type), part) : part; };
  store.in = {vir::kNoId, stored(value.imag).id, at.guard.id, stored(value.value).id};
  vir.emit(store);
}

std::vector<Element> NestBuilder::get_extra_outputs(const Place& at) {
  std::vector<Element> values;
  for (const hlo::NodeId id : extra_outputs) {
    const Value x = context_.graph.value(id);
    values.push_back(x.shape().count() == 1 ? get_scalar(x) : get(x, at));
  }
  return values;
}

void NestBuilder::write_extra_outputs(const Place& at, std::span<const Element> values) {
  for (size_t i = 0; i < extra_outputs.size(); ++i)
    write(outputs_ - extra_outputs.size() + i, context_.graph[extra_outputs[i]].shape, at, values[i]);
}

Element NestBuilder::get(Value x, const Place& at) {
  const uint64_t key = uint64_t{at.key} << 32 | x.id();
  if (const auto found = scope_->known.find(key); found != scope_->known.end()) return found->second;
  const bool is_stored =
      x.is(Op::kConstant) || (in_body() ? scope_->binding_of(x) != nullptr
                                        : context_.in_memory[x.id()] && !std::ranges::count(extra_outputs, x.id()));
  if (is_stored) return scope_->known[key] = stored(x, at);
  // A body has no memory for a value that it shares. Computing it again for each run-time index that asks for it would
  // take exponential time in a chain of such values.
  const bool is_shared = in_body() && scope_->uses[x.id()] > 1 && x.shape().count() <= kMaxScalarElements;
  if (!is_shared || at.flat.is_constant()) return scope_->known[key] = compute(x, at);
  std::vector<Element> all;
  for (int64_t i = 0; i < x.shape().count(); ++i) all.push_back(get(x, flat_place(i)));
  return scope_->known[key] = choose(all, at.flat);
}

Element NestBuilder::choose(std::span<const Element> choices, const Affine& position) {
  const vir::Value wanted = to_integer(position);
  Element picked = choices[0];
  for (size_t i = 1; i < choices.size(); ++i) {
    picked = elements.select(vir.equal(wanted, vir.bits(wanted.type, i)), choices[i], picked);
  }
  return picked;
}

Element NestBuilder::stored(Value x, const Place& at) {
  const int64_t count = x.shape().count();
  const bool is_fixed = count == 1 || at.flat.is_constant();
  const int64_t position = std::clamp<int64_t>(at.flat.constant, 0, count - 1);
  if (x.is(Op::kConstant) && is_fixed) return elements.constant(x->as<Tensor>().get(position));
  if (x.is(Op::kConstant) || !in_body()) return read(buffer_of(x), x.shape(), at);

  const Scope::Binding& binding = *scope_->binding_of(x);
  if (binding.buffer >= 0) return read(binding.buffer, x.shape(), at, binding.is_written);
  return is_fixed ? binding.elements[position] : choose(binding.elements, at.flat);
}

Element NestBuilder::compute(Value x, const Place& at) {
  switch (family(x->op)) {
    case hlo::Family::kElementwise: return elementwise(x, at);
    case hlo::Family::kView: return view(x, at);
    default: break;
  }
  switch (x->op) {
    case Op::kIota: {
      const vir::Value count = to_integer(index_of(at, x.sizes())[x->dimension()]);
      return elements.convert({is_wide(count.type) ? ElementType::kI64 : ElementType::kI32, count}, x.type());
    }
    case Op::kDynamicSlice: {
      Index index = slice_start(x, 1, x.sizes());
      const Index within = index_of(at, x.sizes());
      for (int d = 0; d < x.rank(); ++d) index[d].plus(within[d], 1);
      return get_at(x.operand(0), std::move(index), at.guard);
    }
    case Op::kPad: return padded(x, at);
    case Op::kConcatenate: return concatenated(x, at);
    case Op::kDynamicUpdateSlice: return updated(x, at);
    case Op::kGather: return gathered(x, at);
    case Op::kReduce: return reduced(x, at);
    default: {
      const Op op = x.is(Op::kElement) ? x.operand(0)->op : x->op;
      if (status.ok()) {
        status = error("the fast engine does not support {} in a comparator", name(op)).at(x->span);
      }
      return elements.constant(Scalar{x.type()});
    }
  }
}

// A multiply with other uses is not fused into the add: rounding it for one user and not for another would make x -
// max(x) positive.
bool NestBuilder::is_fusible_product(Value x) const {
  if (exact() || !x.is(Op::kMultiply) || (x.type() != ElementType::kF32 && x.type() != ElementType::kF64)) return false;
  return in_body() ? scope_->uses[x.id()] == 1 : context_.uses[x.id()] == 1 && !context_.in_memory[x.id()];
}

Element NestBuilder::fused_multiply_add(Value product, Element addend, vir::Signs signs, const Place& at) {
  const vir::Value factor = get(product.operand(0), at).value;
  return {addend.type, vir.fma(factor, get(product.operand(1), at).value, addend.value, signs)};
}

Element NestBuilder::add_to(Element sum, Value x, const Place& at) {
  if (is_fusible_product(x)) return fused_multiply_add(x, sum, vir::Signs::kPlain, at);
  return elements.apply(Op::kAdd, sum, elements.convert(get(x, at), sum.type));
}

Element NestBuilder::elementwise(Value x, const Place& at) {
  if ((x.is(Op::kAdd) || x.is(Op::kSubtract)) && !products_may_cancel(x)) {
    for (const int side : {1, 0}) {
      if (!is_fusible_product(x.operand(side))) continue;
      const vir::Signs negated = side == 1 ? vir::Signs::kNegateProduct : vir::Signs::kNegateAddend;
      return fused_multiply_add(x.operand(side), get(x.operand(1 - side), at),
                                x.is(Op::kAdd) ? vir::Signs::kPlain : negated, at);
    }
  }
  SmallVector<Element, 3> operands;
  for (size_t i = 0; i < x->operands.size(); ++i) operands.push_back(get(x.operand(i), at));
  if (x.is(Op::kMap)) return call(x->bodies[0], operands)[0];
  // Padding reads as zeros, which are a rare argument for a division.
  elements.wanted = at.guard;
  const Element result = elements.evaluate(*x, operands);
  elements.wanted = {};
  return result;
}

std::vector<Element> NestBuilder::call(const hlo::Graph& body, std::span<const Element> arguments) {
  Scope scope{.uses = count_uses(body)};
  for (const Element& argument : arguments) scope.parameters.push_back({{argument}});
  Scope* const outer = enter(&scope);
  // In order, so that a long body does not recurse deeply.
  for (hlo::NodeId id = 0; id < body.size(); ++id) {
    if (body[id].shape.rank() == 0 && !body[id].is_tuple) get_scalar(body.value(id));
  }
  std::vector<Element> results;
  for (size_t i = 0; i < body.roots.size(); ++i) results.push_back(get_scalar(body.root(i)));
  enter(outer);
  return results;
}

Element NestBuilder::view(Value x, const Place& at) {
  const Value source = x.operand(0);
  if (source.shape().count() == 1) return get_scalar(source);
  if (x.is(Op::kReshape))
    return get(source, {at.flat, reshaped(at.index, x.sizes(), source.sizes()), at.guard, at.key});

  Index index = index_of(at, x.sizes());
  if (x.is(Op::kBroadcast) || x.is(Op::kTranspose)) {
    Index picked;
    for (const int64_t d : x.is(Op::kBroadcast) ? x->dimensions() : inverse_permutation(x->dimensions()))
      picked.push_back(index[d]);
    index = std::move(picked);
  } else if (x.is(Op::kReverse)) {
    for (const int64_t d : x->dimensions()) index[d] = x.sizes()[d] - 1 - index[d];
  } else {
    const auto& bounds = x->as<SliceBounds>();
    for (int d = 0; d < x.rank(); ++d) index[d] = index[d] * bounds.strides[d] + bounds.starts[d];
  }
  return get_at(source, std::move(index), at.guard);
}

Affine NestBuilder::unpad(const Affine& index, int64_t low, int64_t dilation, int64_t size, vir::Value& inside) {
  Affine inner = index - low;
  if (dilation > 1) {
    const auto [quotient, remainder] = divide(inner, dilation);
    inside = vir.both(inside, is_within(remainder, 1));
    inner = quotient;
  }
  inside = vir.both(inside, is_within(inner, size));
  return inner;
}

Element NestBuilder::padded(Value x, const Place& at) {
  const auto& padding = x->as<Padding>();
  const Value source = x.operand(0);
  Index index = index_of(at, x.sizes());
  vir::Value inside;
  for (int d = 0; d < x.rank(); ++d) {
    index[d] = unpad(index[d], padding.low[d], padding.interior[d] + 1, source.sizes()[d], inside);
  }
  if (inside && vir.constant_of(inside) == 0) return get_scalar(x.operand(1));
  const Element inner = get_at(source, std::move(index), vir.both(at.guard, inside));
  return inside ? elements.select(inside, inner, get_scalar(x.operand(1))) : inner;
}

Element NestBuilder::concatenated(Value x, const Place& at) {
  Index index = index_of(at, x.sizes());
  Affine& along = index[x->dimension()];
  std::optional<Element> result;
  for (const Value part : x.operands()) {
    const vir::Value inside = is_within(along, part.sizes()[x->dimension()]);
    if (!inside) return get_at(part, std::move(index), at.guard);
    if (vir.constant_of(inside) != 0) {
      const Element value = get_at(part, index, vir.both(at.guard, inside));
      result = result ? elements.select(inside, value, *result) : value;
    }
    along.constant -= part.sizes()[x->dimension()];
  }
  return result ? *result : elements.constant(Scalar{x.type()});
}

Affine NestBuilder::clamped(Element index, Interval bounds, vir::Value* unchanged) {
  const vir::Value original = index.value;
  if (const auto bits = vir.constant_of(original)) {
    const Scalar known = Scalar::load(index.type, &*bits);
    const int64_t nearest = is_signed(known.type) && known.to_int() < 0 ? std::max(known.to_int(), bounds.low)
                                                                        : hlo::clamp_index(known, bounds.high);
    if (unchanged && nearest != known.to_int()) *unchanged = vir.mask(false);
    return nearest;
  }
  const auto limit = [&](Op op, int64_t bound) {
    index = elements.apply(op, index, elements.constant(Scalar::from_int(index.type, bound)));
  };
  limit(Op::kMinimum, std::min<uint64_t>(bounds.high, Scalar::highest(index.type).bits));
  if (is_signed(index.type)) limit(Op::kMaximum, std::max(bounds.low, Scalar::lowest(index.type).to_int()));
  if (unchanged) *unchanged = vir.both(*unchanged, vir.equal(index.value, original));
  if (bounds.low == bounds.high) return bounds.low;
  if (bounds.high > INT32_MAX) index = elements.convert(index, ElementType::kI64);
  return to_index(index.value, bounds);
}

Index NestBuilder::slice_start(Value slice, size_t first_start, DimsView sizes) {
  Index start(sizes.size());
  for (size_t d = 0; d < sizes.size(); ++d) {
    const int64_t last = slice.operand(0).sizes()[d] - sizes[d];
    if (last > 0) start[d] = clamped(get_scalar(slice.operand(first_start + d)), {0, last});
  }
  return start;
}

Element NestBuilder::updated(Value x, const Place& at) {
  const Value update = x.operand(1);
  const Index start = slice_start(x, 2, update.sizes());
  Index index = index_of(at, x.sizes());
  vir::Value inside;
  for (int d = 0; d < x.rank(); ++d) index[d] = unpad(index[d] - start[d], 0, 1, update.sizes()[d], inside);
  if (inside && vir.constant_of(inside) == 0) return get(x.operand(0), at);
  const Element inner = get_at(update, std::move(index), vir.both(at.guard, inside));
  return inside ? elements.select(inside, inner, get(x.operand(0), at)) : inner;
}

Element NestBuilder::index_component(Value indices, const IndexingDims& dims, Index batch, int i, vir::Value guard) {
  if (dims.index_vector_dim < indices.rank()) batch.insert(batch.begin() + dims.index_vector_dim, i);
  return get_at(indices, std::move(batch), guard);
}

Element NestBuilder::gathered(Value x, const Place& at) {
  const auto& dims = x->indexing();
  const Value source = x.operand(0);
  const Index result_index = index_of(at, x.sizes());
  Index batch;
  for (const int64_t d : complement(x.rank(), dims.window_dims)) batch.push_back(result_index[d]);

  Index index(source.rank());
  const Dims spanned = complement(source.rank(), concat(dims.collapsed_dims, dims.operand_batching_dims));
  for (size_t i = 0; i < spanned.size(); ++i) index[spanned[i]] = result_index[dims.window_dims[i]];
  for (size_t i = 0; i < dims.operand_batching_dims.size(); ++i) {
    const int64_t d = dims.indices_batching_dims[i];
    index[dims.operand_batching_dims[i]] = batch[d - (d > dims.index_vector_dim)];
  }
  for (int i = 0; i < dims.index_map.size(); ++i) {
    const int64_t d = dims.index_map[i];
    const int64_t last = source.sizes()[d] - std::max<int64_t>(x->as<hlo::Gather>().slice_sizes[d], 1);
    index[d].plus(clamped(index_component(x.operand(1), dims, batch, i, at.guard), {0, last}), 1);
  }
  return get_at(source, std::move(index), at.guard);
}

NestBuilder::Place NestBuilder::scatter_target(Value scatter, const Index& from) {
  const IndexingDims& dims = scatter->indexing();
  const Dims& sizes = scatter->results()[0].dims;
  const Dims& update_sizes = scatter.operands().back().sizes();
  Index batch, to(sizes.size());
  for (const int64_t d : complement(from.size(), dims.window_dims)) batch.push_back(from[d]);
  Dims window(sizes.size(), 1);
  for (size_t i = 0;
       const int64_t d : complement(sizes.size(), concat(dims.collapsed_dims, dims.operand_batching_dims))) {
    to[d] = from[dims.window_dims[i]];
    window[d] = update_sizes[dims.window_dims[i++]];
  }
  for (size_t i = 0; const int64_t d : dims.indices_batching_dims)
    to[dims.operand_batching_dims[i++]] = batch[d - (d > dims.index_vector_dim)];
  vir::Value fits;
  for (int i = 0; i < dims.index_map.size(); ++i) {
    const int64_t d = dims.index_map[i];
    const Element start = index_component(scatter.operand(scatter->results().size()), dims, batch, i, {});
    if (window[d] == 1) {
      to[d] = clamped(start, {0, sizes[d] - 1}, &fits);
      continue;
    }
    // Each element that falls outside is skipped. The start is clamped so that the index cannot overflow, but no
    // further than to where the whole window is still outside.
    to[d].plus(clamped(start, {-window[d], sizes[d]}), 1);
    fits = vir.both(fits, is_within(to[d], sizes[d]));
  }
  return place(sizes, std::move(to), fits);
}

// A short reduction, written out in order.
Element NestBuilder::reduced(Value x, const Place& at) {
  const Value input = x.operand(0);
  const Index kept = index_of(at, x.sizes());
  Index index(input.rank());
  for (size_t i = 0; const int64_t d : complement(input.rank(), x->dimensions())) index[d] = kept[i++];

  const bool sums = hlo::commutative_op(x->bodies[0]) == Op::kAdd;
  const Dims sizes = pick(input.sizes(), x->dimensions());
  const Accumulation accumulation(x->bodies[0], product(sizes));
  std::vector<Element> state = accumulation.start(*this, std::array{get_scalar(x.operand(1))});
  Dims step(sizes.size());
  do {
    for (size_t i = 0; i < step.size(); ++i) index[x->dimensions()[i]] = step[i];
    const Place from = place(input.sizes(), index, at.guard);
    if (sums && accumulation.is_plain()) {
      state[0] = add_to(state[0], input, from);
    } else {
      state = accumulation.step(*this, state, std::array{get(input, from)});
    }
  } while (next_index(step, sizes));
  return accumulation.finish(*this, state)[0];
}

}  // namespace canter::cpu
