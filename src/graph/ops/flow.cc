#include "graph/ops/flow.h"

#include "graph/ops/sequence.h"

namespace canter::graph {
namespace {

using enum OpKind;
using stablehlo::kDynamic;

// The same value, whose type does not give the sizes that are kDynamic in `dims`.
Expr with_open_sizes(Expr x, const Dims& dims) {
  if (x.dims() == dims) return x;
  const stablehlo::Type type = x.context().tensor_type(x.value().type().element(), dims);
  stablehlo::Value open = x.builder()(kConvert, {x.value()}, {}, type);
  open.set_type(type);  // Inference has put back the sizes that it knows.
  return x.emitter().adopt(open);
}

// How one tensor or sequence crosses the border of a region.
class Passage {
 public:
  // It suits `model` alone, and `model` stands for a sequence until another has been seen.
  explicit Passage(Expr model) : model_(model), is_open_(is_sequence(model) ? 0 : model.rank(), 0) {}

  // Makes it suit `other` too, which was computed from `before`. Returns whether that was a change.
  bool admit(Expr before, Expr other, std::string_view what) {
    const auto mismatch = [&] {
      refuse("{} a {} and a {}; fix the sizes that this follows from", what, describe(model_), describe(other));
    };
    if (is_sequence(model_) != is_sequence(other)) mismatch();
    if (is_sequence(other)) {
      if (Sequence::of(model_).type() != Sequence::of(other).type()) mismatch();
      if (rank_ || other.value() == before.value()) return false;
      rank_ = Sequence::of(other).rank() ? Sequence::of(other).rank() : Sequence::of(model_).rank();
      return rank_.has_value();
    }
    if (other.rank() != model_.rank() || other.type() != model_.type()) mismatch();
    bool has_changed = false;
    for (int64_t d = 0; d < other.rank(); ++d) {
      if (is_open_[d] || other.size(d) == model_.size(d)) continue;
      is_open_[d] = 1;
      has_changed = true;
    }
    return has_changed;
  }

  // Adds the tensors that carry `x`.
  void send(Expr x, Exprs& carried) const {
    if (rank_) {
      const Sequence packed = Sequence::of(x).pack(*rank_);
      carried.push_back(with_open_sizes(packed.elements, {kDynamic}));
      carried.push_back(with_open_sizes(packed.shapes, {kDynamic, *rank_}));
    } else if (!is_sequence(x)) {
      Dims dims = model_.dims();
      for (int64_t d = 0; d < x.rank(); ++d) dims[d] = is_open_[d] ? kDynamic : dims[d];
      carried.push_back(with_open_sizes(x, dims));
    }
  }

  // Takes those from the front of `carried`.
  Expr receive(Emitter& emitter, stablehlo::ValuesView& carried) const {
    const auto next = [&] {
      const stablehlo::Value value = carried.front();
      carried = carried.subspan(1);
      emitter.facts(value).dims.clear();
      return emitter.adopt(value);
    };
    if (rank_) {
      const Expr elements = next();
      return Sequence::packed(elements, next()).to_tuple();
    }
    if (is_sequence(model_)) return Sequence::of(model_).rank() ? model_ : empty_like(model_);
    const Expr x = next();
    for (int64_t d = 0; d < x.rank(); ++d) {
      if (!is_open_[d]) emitter.facts(x.value()).dims[d] = model_.size(d);
    }
    return x;
  }

 private:
  static std::string describe(Expr x) {
    if (!is_sequence(x)) return std::string(x.value().type().text());
    return fmt::format("sequence of {}", name(Sequence::of(x).type()));
  }
  // `x` may lie in a region that has ended.
  static Expr empty_like(Expr x) { return Sequence::list(x.emitter(), Sequence::of(x).type(), {}).to_tuple(); }

  Expr model_;
  Dims is_open_;                 // For each dimension of a tensor, whether its size may change.
  std::optional<int64_t> rank_;  // Of the members of a sequence that is carried, packed.
};

class Passages {
 public:
  Passages(Emitter& emitter, const Exprs& models) : emitter_(emitter), all_(models.begin(), models.end()) {}

  bool admit(const Exprs& before, const Exprs& others, std::string_view what) {
    if (others.size() != all_.size()) refuse("{} {} values and {}", what, all_.size(), others.size());
    bool has_changed = false;
    for (size_t i = 0; i < all_.size(); ++i) has_changed |= all_[i].admit(before[i], others[i], what);
    return has_changed;
  }

  Exprs send(const Exprs& values) const {
    Exprs carried;
    for (size_t i = 0; i < all_.size(); ++i) all_[i].send(values[i], carried);
    return carried;
  }

  Exprs receive(stablehlo::ValuesView carried) const {
    Exprs values;
    for (const Passage& passage : all_) values.push_back(passage.receive(emitter_, carried));
    return values;
  }

 private:
  Emitter& emitter_;
  std::vector<Passage> all_;
};

}  // namespace

Exprs either(Expr condition, const std::function<Exprs(bool)>& branch) {
  if (condition.contents()) return branch(condition.contents()->get(0).to_int() != 0);
  Emitter& emitter = condition.emitter();
  Exprs given[2];
  stablehlo::Region* regions[2];
  for (const int i : {0, 1}) {
    regions[i] = &emitter.make_region({}, [&](const Exprs&) {
      given[i] = branch(i == 0);
      return Exprs();
    });
  }
  Passages passages(emitter, given[0]);
  passages.admit(given[0], given[1], "the branches give");
  for (const int i : {0, 1}) emitter.extend_region(*regions[i], [&] { return passages.send(given[i]); });
  const stablehlo::Op* op = or_throw(emitter.builder().create(kIf, stablehlo::Values{condition.value()}, {},
                                                              types_of(regions[0]->returned()), regions));
  return passages.receive(op->results());
}

Exprs changing_loop(const Exprs& state, const std::function<Expr(const Exprs&)>& proceed, const Emitter::Body& step) {
  Emitter& emitter = state[0].emitter();
  Passages passages(emitter, state);
  for (;;) {
    const Exprs initial = passages.send(state);
    const std::vector<Form> forms = forms_of(initial);
    bool has_changed = false;
    stablehlo::Region& body = emitter.make_region(forms, [&](const Exprs& carried) {
      const Exprs now = passages.receive(to_values(carried)), next = step(now);
      has_changed = passages.admit(now, next, "a variable of the loop is both");
      return has_changed ? Exprs() : passages.send(next);
    });
    if (has_changed) continue;
    stablehlo::Region& condition = emitter.make_region(
        forms, [&](const Exprs& carried) { return Exprs{proceed(passages.receive(to_values(carried)))}; });
    return passages.receive(to_values(emitter.make(kWhile, initial, forms, {}, {&condition, &body})));
  }
}

}  // namespace canter::graph
