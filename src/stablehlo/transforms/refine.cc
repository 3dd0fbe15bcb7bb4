#include <algorithm>
#include <deque>

#include "stablehlo/devices.h"
#include "stablehlo/transforms/length_range.h"
#include "stablehlo/transforms/passes.h"
#include "stablehlo/transforms/site.h"

// One walk over the program, in order: the operands of each op are static by the time it is reached.
namespace canter::stablehlo {
namespace {

using enum OpKind;

// Inlining stops here, so that recursion and calls that double at each level end in an error.
constexpr int kMaxDepth = 200;
constexpr int64_t kMaxOps = 4'000'000;

bool is_aggregate(Type type) { return type.is_tuple() || type.kind() == TypeKind::kFuture; }

void append_leaf_types(Type type, Types& leaves) {
  if (!is_aggregate(type)) return leaves.push_back(type);
  for (const Type member : type.members()) append_leaf_types(member, leaves);
}

Types leaf_types(TypesView types) {
  Types leaves;
  for (const Type type : types) append_leaf_types(type, leaves);
  return leaves;
}

size_t leaf_count(TypesView types) { return leaf_types(types).size(); }

// Builds values of the structure of `types` from the front of `leaves`.
Exprs pack(Builder& b, TypesView types, std::span<const Padded>& leaves) {
  Exprs values;
  for (const Type type : types) {
    if (is_aggregate(type)) {
      values.push_back(make_op(b, kTuple, pack(b, type.members(), leaves))[0]);
    } else {
      values.emplace_back(b, leaves.front().data);
      leaves = leaves.subspan(1);
    }
  }
  return values;
}

void unpack(const Exprs& values, Leaves& leaves) {
  for (const Expr& value : values) {
    if (value && value.value().type().is_tuple()) {
      unpack(members_of(value), leaves);
    } else {
      leaves.emplace_back(value);
    }
  }
}

// Control flow carries each tensor, followed by its sizes that depend on data.
Exprs carried(Builder& b, const Leaves& leaves) {
  Exprs values;
  for (const Padded& leaf : leaves) {
    values.emplace_back(b, leaf.data);
    for (const Value size : leaf.sizes) {
      if (size) values.emplace_back(b, size);
    }
  }
  return values;
}

// The inverse of `carried`, for values that are laid out as `layout` is.
Leaves uncarried(Leaves layout, ValuesView values) {
  const Value* next = values.data();
  for (Padded& leaf : layout) {
    leaf.data = *next++;
    for (Value& size : leaf.sizes) size = size ? *next++ : Value();
  }
  return layout;
}

// Makes the size of dimension `d` a value, and pads the data to `capacity`.
Padded loosen(const Site& s, Padded x, int64_t d, int64_t capacity) {
  x.set_size(d, s.size(x, d).value());
  return s.resize(x, d, capacity);
}

class Refiner {
 public:
  Refiner(const Module& source, Function entry, Devices devices, const LengthRange* lengths = nullptr)
      : copy_(source, entry, devices), lengths_(lengths) {}

  Result<Lowered> run(std::span<const Tensor> arguments, const Op** undecided) && {
    const Status status = refine_entry(copy_.next(), arguments);
    if (undecided && status.code() == kNeedsData) *undecided = outermost_;
    CANTER_TRY(status);
    Dims fixed = folder_.arguments_read();
    std::ranges::sort(fixed);
    while (const Function from = copy_.next()) {
      if (!std::ranges::all_of(from.type().inputs(), &Type::is_static)) {
        return error("@{} takes dynamic shapes that no call decides", from.name()).at(from.op().span());
      }
      folder_ = {};
      const Function to = copy_.module().add_function(from.name(), from.type().inputs(), false);
      CANTER_TRY(catching_refusals([&] { return refine_body(from, to, false); }));
    }
    Lowered lowered = std::move(copy_).finish();
    lowered.fixed_arguments = std::move(fixed);
    lowered.padded = std::move(padded_);
    lowered.slowdown = slowdown_;
    return lowered;
  }

 private:
  // The refined values of one call of a function, by the ids of the source.
  using Frame = std::vector<Leaves>;

  Status refine_entry(Function from, std::span<const Tensor> arguments) {
    Types types = leaf_types(from.type().inputs());
    const bool given = !arguments.empty() || !std::ranges::all_of(types, &Type::is_static);
    if (given && arguments.size() != types.size()) {
      return error("@{} takes {} arguments, whose shapes it needs, but got {}", from.name(), types.size(),
                   arguments.size());
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Type written = types[i];
      if (!written.is_static()) types[i] = copy_.context().tensor_type(written.element(), arguments[i].dims());
      if (types[i].shape() != arguments[i].shape() || !shapes_compatible(types[i], written)) {
        return error("argument {} of @{} must be a {}, but is a {}", i, from.name(), written.text(),
                     to_string(arguments[i].shape()));
      }
    }
    if (lengths_) types.push_back(copy_.context().tensor_type(Shape{ElementType::kI32, {}}));
    const Function to = copy_.module().add_function(from.name(), types);
    const bool flat = std::ranges::none_of(from.type().inputs(), is_aggregate);
    if (flat && !lengths_) to.op().set_attr("arg_attrs", from.op().attr("arg_attrs"));
    for (size_t i = 0; i < arguments.size(); ++i) {
      const bool is_condition = is_bool(types[i].element_type()) && arguments[i].count() == 1;
      if ((!may_hold_sizes(types[i]) && !is_condition) || !arguments[i].data()) continue;
      // A condition has only two values, so it pays to compile just the branch that it picks.
      const auto reach =
          is_condition || (flat && is_global_constant(from, i)) ? Folder::Reach::kConstants : Folder::Reach::kArguments;
      folder_.bind(to.body().argument(i), static_cast<int64_t>(i), arguments[i], reach);
    }
    return catching_refusals([&] { return refine_body(from, to, true); });
  }

  Status refine_body(Function from, Function to, bool is_entry) {
    Builder b(copy_.module(), to.body());
    Leaves arguments;
    unpack(to_exprs(b, to.body().arguments()), arguments);
    if (lengths_ && is_entry) {
      range_.emplace(*lengths_, b, arguments.back().data, folder_);
      arguments.pop_back();
      range_->pad_arguments(arguments);
    }
    CANTER_ASSIGN(Leaves results, inline_function(from, b, arguments));
    if (range_) slowdown_ = range_->slowdown(arguments, results);
    range_.reset();
    Exprs sizes;
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      if (!is_entry) {
        CANTER_ASSIGN(results[i], (Site{from.body().back(), b, folder_}.settle(results[i])));
      }
      for (int64_t d = 0; d < std::ssize(results[i].sizes); ++d) {
        if (!results[i].size(d)) continue;
        padded_.push_back({i, d});
        sizes.emplace_back(b, results[i].size(d));
      }
    }
    std::span<const Padded> rest = results;
    Exprs returned = pack(b, from.type().results(), rest);
    returned.insert(returned.end(), sizes.begin(), sizes.end());
    make_op(b, kFuncReturn, returned);
    copy_.module().update_type(to);
    return {};
  }

  Result<Leaves> inline_function(Function function, Builder& b, const Leaves& arguments) {
    Frame frame(function.value_count());
    return inline_region(function.body(), frame, b, arguments);
  }

  static void define(Frame& frame, ValuesView values, const Leaves& leaves) {
    auto next = leaves.begin();
    for (const Value value : values) {
      const auto end = next + static_cast<ptrdiff_t>(leaf_count(Types{value.type()}));
      frame[value.id()].assign(next, end);
      next = end;
    }
  }

  static Leaves look_up(const Frame& frame, ValuesView values) {
    Leaves leaves;
    for (const Value value : values) leaves.insert(leaves.end(), frame[value.id()].begin(), frame[value.id()].end());
    return leaves;
  }

  Result<Leaves> inline_region(const Region& from, Frame& frame, Builder& b, const Leaves& arguments) {
    if (depth_ == kMaxDepth)
      return error("calls and regions nest more than {} deep; is a function recursive?", kMaxDepth);
    ++depth_;
    define(frame, from.arguments(), arguments);
    for (const Op& op : from) {
      if (op.def().has(kTerminator)) break;
      if (depth_ == 1) outermost_ = &op;
      CANTER_TRY(catching_refusals([&] { return refine_op(op, frame, b); }).at(op.span()));
    }
    --depth_;
    return look_up(frame, from.returned());
  }

  Status refine_op(const Op& op, Frame& frame, Builder& b) {
    if (++ops_ > kMaxOps) return error("specialising the program to its shapes takes more than {} ops", kMaxOps);
    b.set_origin(op);
    Site site{op, b, folder_, look_up(frame, op.operands())};
    site.inline_region = [&](size_t region, Builder& inner, const Leaves& arguments) -> Result<Leaves> {
      if (!calls_as_region(op)) return inline_region(op.region(region), frame, inner, arguments);
      const std::span<const Attr> callees = op.attr("called_computations").items();
      if (callees.size() != 1) return error("this custom call needs one called computation");
      CANTER_ASSIGN(const Function callee, copy_.find(callees[0].text()));
      if (!std::ranges::equal(callee.type().inputs(), arguments, {}, {},
                              [](const Padded& x) { return x.data.type(); })) {
        return error("@{} does not take the elements of this custom call's operands", callee.name());
      }
      return inline_function(callee, inner, arguments);
    };
    site.has_distinct_sizes = range_.has_value();
    Result<Leaves> results = dispatch(site);
    CANTER_TRY(results.status());
    if (range_) range_->count(site, *results);
    const Types written = leaf_types(types_of(op.results()));
    if (results->size() != written.size()) return error("{} has the wrong number of results", op.name());
    for (size_t i = 0; i < written.size(); ++i) {
      CANTER_ASSIGN((*results)[i], site.conform((*results)[i], written[i]));
    }
    define(frame, op.results(), *results);
    return {};
  }

  Result<Leaves> dispatch(Site& s) {
    const Op& op = s.op;
    switch (op.kind()) {
      case kAsyncDone:
      case kTuple: return s.in;
      case kAsyncStart: return s.inline_region(0, s.b, s.in);
      case kGetTupleElement: {
        const auto first = s.in.begin() + static_cast<ptrdiff_t>(
                                              leaf_count(op.operand(0).type().members().first(op.integer("index"))));
        return Leaves(first, first + static_cast<ptrdiff_t>(leaf_count(types_of(op.results()))));
      }
      case kComposite:
        if (std::ranges::all_of(s.in, &Padded::is_static)) {
          const Op* whole = restore(op, s.b, to_values(carried(s.b, s.in)));
          if (whole) return Leaves(whole->results().begin(), whole->results().end());
        }
        [[fallthrough]];
      case kCall: {
        CANTER_ASSIGN(const Function callee, copy_.find(op.text(op.kind() == kCall ? "callee" : "decomposition")));
        return inline_function(callee, s.b, s.in);
      }
      case kOptimizationBarrier: return barrier(s);
      case kCase:
      case kIf: return conditional(s);
      case kWhile: return loop(s);
      default: break;
    }
    if (copy_.keeps(op)) return placement(s);
    if (op.def().has(kPlacement)) {
      CANTER_TRY(check_one_device(op));
      return op.region_count() > 0 ? s.inline_region(0, s.b, s.in) : op.results().empty() ? Leaves() : s.in;
    }
    // A hint for a partitioner, which says nothing of its result's shape.
    if (op.kind() == kCustomCall && op.text("call_target_name") == "Sharding") return s.in;
    if (!calls_as_region(op)) CANTER_TRY(copy_.queue_callees(op));
    if (std::optional<Leaves> results = range_ ? range_->refine(s) : std::nullopt) return *std::move(results);
    if (has_shape_rule(op)) return refine_shape_op(s);
    const Types operand_types = types_of(op.operands());
    if (!std::ranges::all_of(s.in, &Padded::is_static) && std::ranges::none_of(operand_types, is_aggregate)) {
      return refine_padded_op(s);
    }
    for (Padded& operand : s.in) {
      CANTER_ASSIGN(operand, s.settle(operand));
    }
    std::span<const Padded> rest = s.in;
    CANTER_ASSIGN(const Values made, s.copy(to_values(pack(s.b, operand_types, rest)), false));
    Leaves results;
    unpack(to_exprs(s.b, made), results);
    return results;
  }

  static Result<Leaves> placement(Site& s) {
    Values operands;
    for (const Padded& operand : s.in) {
      CANTER_ASSIGN(const Padded settled, s.settle(operand));
      operands.push_back(settled.data);
    }
    if (s.op.region_count() == 0) {
      // What may decide a shape stays plain to see, and is too small to be worth placing.
      if (!s.op.results().empty() && operands[0].type().rank() == 0 && is_integer(operands[0].type().element_type()))
        return s.in;
      const Op& made = s.b.copy(s.op, operands, s.op.results().empty() ? Types() : types_of(operands));
      return Leaves(made.results().begin(), made.results().end());
    }

    const auto resized = [&](ValuesView values, const char* attr, bool to_blocks) {
      Types types = types_of(values);
      for (size_t i = 0; i < types.size(); ++i) {
        Dims sizes = manual_counts(s.op, s.op.attr(attr).get("shardings").items()[i]);
        if (sizes.empty()) continue;
        for (int64_t d = 0; d < sizes.size(); ++d) {
          const int64_t size = types[i].dim(d);
          sizes[d] = to_blocks ? size / sizes[d] : std::min(size, INT64_MAX / sizes[d]) * sizes[d];
        }
        types[i] = s.b.context().tensor_type(types[i].element(), sizes);
      }
      return types;
    };
    Region& body = s.b.make_region(resized(operands, "in_shardings", true));
    Builder inner(s.b.module(), body);
    Leaves arguments(body.arguments().begin(), body.arguments().end());
    // The sizes that a polymorphic program passes in must stay known.
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].type().rank() != 0 || !is_integer(operands[i].type().element_type())) continue;
      if (const std::optional<Tensor> value = s.folder.fold(operands[i], Folder::Reach::kConstants))
        arguments[i] = Expr::splat(inner, {}, value->get(0)).value();
    }
    CANTER_ASSIGN(const Leaves returned, s.inline_region(0, inner, arguments));
    Exprs blocks;
    for (const Padded& leaf : returned) {
      CANTER_ASSIGN(const Padded settled, (Site{s.op, inner, s.folder}.settle(leaf)));
      blocks.emplace_back(inner, settled.data);
    }
    make_op(inner, kReturn, blocks);
    Region* const regions[] = {&body};
    const Op& made = s.b.copy(s.op, operands, resized(to_values(blocks), "out_shardings", false), regions);
    return Leaves(made.results().begin(), made.results().end());
  }

  static Leaves barrier(Site& s) {
    const Exprs operands = carried(s.b, s.in);
    return uncarried(s.in, to_values(make_op(s.b, kOptimizationBarrier, operands)));
  }

  // Only the branch that is taken needs to make sense, if a shape or the platform picks it.
  Result<Leaves> conditional(Site& s) {
    const size_t count = s.op.region_count();
    if (range_) range_->settle_operand(s, 0);
    if (const std::optional<Dims> index = folder_.integers(s.in[0].data, Folder::Reach::kConstants)) {
      const auto chosen = static_cast<size_t>(s.op.kind() == kIf ? !(*index)[0] : (*index)[0]);
      return s.inline_region(std::min(chosen, count - 1), s.b, {});
    }
    std::vector<Region*> regions;
    std::deque<Builder> builders;
    std::vector<Leaves> results(count);
    for (size_t k = 0; k < count; ++k) {
      regions.push_back(&s.b.make_region({}));
      Result<Leaves> given = s.inline_region(k, builders.emplace_back(copy_.module(), *regions[k]), {});
      // A branch that does not suit these shapes may never be taken with them.
      if (!given.ok()) return ops_ > kMaxOps ? given.status() : Status(given.status()).coded(kNeedsData);
      results[k] = *std::move(given);
    }
    for (size_t i = 0; i < results[0].size(); ++i) {
      const Type first = results[0][i].data.type();
      for (int64_t d = 0; d < first.rank(); ++d) {
        int64_t capacity = 0;
        bool varies = false;
        for (size_t k = 0; k < count; ++k) {
          const int64_t size = Expr(builders[k], results[k][i].data).dim(d);
          capacity = std::max(capacity, size);
          varies = varies || results[k][i].size(d) || size != first.dim(d);
        }
        for (size_t k = 0; varies && k < count; ++k)
          results[k][i] = loosen({s.op, builders[k], folder_}, results[k][i], d, capacity);
      }
    }
    for (size_t k = 0; k < count; ++k) {
      make_op(builders[k], kReturn, carried(builders[k], results[k]));
    }
    CANTER_ASSIGN(const Op* made,
                  s.b.create(s.op.kind(), Values{s.in[0].data}, {}, types_of(regions[0]->returned()), regions));
    return uncarried(results[0], made->results());
  }

  // Starts from the shapes of the initial values, and widens a dimension to its bound once the body changes it.
  Result<Leaves> loop(Site& s) {
    const Types written = leaf_types(types_of(s.op.results()));
    const Region& source = s.op.region(1);
    // Values that the body hands on untouched stay outside, where sizes among them remain known.
    std::vector<size_t> changing;
    for (size_t i = 0, leaf = 0; i < source.arguments().size(); ++i) {
      for (size_t n = leaf_count(Types{source.argument(i).type()}); n > 0; --n, ++leaf) {
        if (source.returned()[i] != source.argument(i)) changing.push_back(leaf);
      }
    }
    Leaves state;
    for (const size_t i : changing) state.push_back(s.in[i]);
    const auto whole_state = [&](ValuesView values) {
      Leaves all = s.in;
      const Leaves part = uncarried(state, values);
      for (size_t k = 0; k < changing.size(); ++k) {
        all[changing[k]] = part[k];
        // In a range of lengths, the state keeps its sizes.
        if (range_) all[changing[k]].sizes = state[k].sizes;
      }
      return all;
    };

    for (;;) {
      const Exprs initial = carried(s.b, state);
      const Types types = types_of(to_values(initial));
      Region& body = s.b.make_region(types);
      Builder step(copy_.module(), body);
      CANTER_ASSIGN(const Leaves returned, s.inline_region(1, step, whole_state(body.arguments())));
      Leaves next;
      bool widened = false;
      for (size_t k = 0; k < changing.size(); ++k) {
        Padded value = returned[changing[k]];
        const Type before = state[k].data.type(), after = value.data.type();
        for (int64_t d = 0; d < before.rank(); ++d) {
          const int64_t bound = written[changing[k]].bound(d);
          if (range_ && (value.size(d) != state[k].size(d) || after.dim(d) != before.dim(d)))
            return error("dimension {} of a value of this loop changes its size", d);
          if (state[k].size(d) && (after.dim(d) <= before.dim(d) || before.dim(d) == bound)) {
            value = loosen({s.op, step, folder_}, value, d, before.dim(d));
          } else if (value.size(d) || after.dim(d) != before.dim(d)) {
            if (bound == kDynamic)
              return error("dimension {} of a value of this loop changes its size, and has no bound", d)
                  .coded(kNeedsData);
            state[k] = loosen(s, state[k], d, bound);
            widened = true;
          }
        }
        next.push_back(value);
      }
      if (widened) continue;

      Region& condition = s.b.make_region(types);
      Builder test(copy_.module(), condition);
      CANTER_ASSIGN(const Leaves verdict, s.inline_region(0, test, whole_state(condition.arguments())));
      make_op(test, kReturn, carried(test, verdict));
      make_op(step, kReturn, carried(step, next));
      return whole_state(to_values(make_op(s.b, kWhile, initial, {}, types, {&condition, &body})));
    }
  }

  ModuleCopy copy_;
  const LengthRange* lengths_;
  std::optional<RangeRefiner> range_;  // While the entry is written for those.
  double slowdown_ = 1;
  Folder folder_;  // Of the function being written.
  std::vector<Lowered::Dimension> padded_;
  const Op* outermost_ = nullptr;  // The op of the function's own body that is being refined.
  int depth_ = 0;
  int64_t ops_ = 0;
};

}  // namespace

bool needs_refinement(const Op& op) {
  if (op.kind() == kFunc) return !std::ranges::all_of(op.attr("function_type").type().members(), &Type::is_static);
  const auto is_static = [](Value value) { return value.type().is_static(); };
  for (size_t i = 0; i < op.region_count(); ++i) {
    if (!std::ranges::all_of(op.region(i).arguments(), is_static)) return true;
  }
  return !std::ranges::all_of(op.results(), is_static) || has_shape_rule(op);
}

Result<Lowered> refine_shapes(const Module& module, Function entry, std::span<const Tensor> arguments, Devices devices,
                              const Op** undecided) {
  return Refiner(module, entry, devices).run(arguments, undecided);
}

Result<Lowered> refine_shapes(const Module& module, Function entry, std::span<const Tensor> arguments,
                              const LengthRange& range) {
  return Refiner(module, entry, Devices::kOne, &range).run(arguments, nullptr);
}

}  // namespace canter::stablehlo
