// A scatter applies its updates in order. If many may meet in one element, their totals need a state that is wider than
// the result (base/accumulation.h). That lives in temporary arrays, which one nest fills and another rounds.
#include "cpu/codegen/accumulation.h"
#include "cpu/codegen/nests.h"

namespace canter::cpu {
namespace {

using hlo::Value;
using Kind = Nest::Loop::Kind;
using Place = NestBuilder::Place;

// Up to this many elements for each that is updated, it is quickest to widen them all.
constexpr int64_t kMaxDenseRatio = 2;

// One element of the updates.
struct Update {
  Place source, target;
  Affine window;  // The number of its window, counted over the batches too.
  Affine within;  // Its position in that window.
};

class Scatter {
 public:
  Scatter(const NestContext& context, Value x)
      : context_(context),
        x_(x),
        dims_(x->indexing()),
        count_(x->results().size()),
        sizes_(x->results()[0].dims),
        update_sizes_(x.operand(count_ + 1).sizes()),
        scattered_(complement(update_sizes_.size(), dims_.window_dims)),
        spanned_(complement(sizes_.size(), concat(dims_.collapsed_dims, dims_.operand_batching_dims))),
        window_sizes_(sizes_.size(), 1),
        accumulation_(x->bodies[0],
                      x->as<hlo::Scatter>().most_collisions.value_or(scatter_terms(dims_, update_sizes_))) {
    for (size_t i = 0; i < spanned_.size(); ++i) window_sizes_[spanned_[i]] = update_sizes_[dims_.window_dims[i]];
  }

  Result<UpdateNests> run() && {
    if (accumulation_.is_plain()) {
      CANTER_TRY(add([&](NestBuilder& b) {
        const Update update = loop_over_updates(b);
        const std::vector<Element> before = read_results(b, update.target);
        write_results(b, update.target, accumulation_.step(b, before, terms(b, update)));
      }));
    } else {
      const bool is_dense = product(sizes_) / kMaxDenseRatio <= product(update_sizes_);
      CANTER_TRY(!is_dense && can_number_windows() ? add_compact() : add_direct(is_dense));
    }
    return std::move(made_);
  }

 private:
  // The state has an element for each of the result's. Unless it `is_dense`, only those that are updated are touched.
  Status add_direct(bool is_dense) {
    add_state(product(sizes_));
    const auto loop_over_targets = [&](NestBuilder& b) {
      return is_dense ? b.place(sizes_, b.loops(Kind::kParallel, sizes_)) : loop_over_updates(b).target;
    };
    CANTER_TRY(add([&](NestBuilder& b) {
      const Place at = loop_over_targets(b);
      write_state(b, at, accumulation_.start(b, read_results(b, at)));
    }));
    CANTER_TRY(add([&](NestBuilder& b) {
      const Update update = loop_over_updates(b);
      take_step(b, update, update.target);
    }));
    return add([&](NestBuilder& b) {
      const Place at = loop_over_targets(b);
      write_results(b, at, accumulation_.finish(b, read_state(b, at)));
    });
  }

  // The state has an element for each of the updates', and windows that coincide share that of the last of them. To
  // find it, each window writes its number over the first element of its target, which has been saved, and reads what
  // is left there. So neither time nor memory depends on the size of the result.
  Status add_compact() {
    const int64_t length = product(window_sizes_), windows = product(update_sizes_) / length;
    add_state(windows * length);
    const int leaders = count_ + std::ssize(made_.temporaries);
    const Shape leaders_shape = made_.temporaries.emplace_back(Shape{ElementType::kU32, {windows}});
    const int64_t pieces = byte_width(x_->results()[0].type) / byte_width(number_type());
    const Shape marks{number_type(), {product(sizes_) * pieces}};
    const auto mark = [&](NestBuilder& b, const Update& u) {
      return b.flat_place(u.target.flat * pieces, u.target.guard);
    };
    const auto shared_state = [&](NestBuilder& b, const Update& u) {
      const Affine leader = b.clamped(b.read(leaders, leaders_shape, b.flat_place(u.window)), {0, windows - 1});
      return b.flat_place(leader * length + u.within, u.target.guard);
    };

    CANTER_TRY(add([&](NestBuilder& b) {
      const Update u = loop_over_updates(b);
      write_state(b, b.flat_place(u.window * length + u.within), accumulation_.start(b, read_results(b, u.target)));
    }));
    CANTER_TRY(add([&](NestBuilder& b) {
      const Update u = loop_over_updates(b, /*whole_windows=*/false);
      b.write(0, marks, mark(b, u), {marks.type, b.to_integer(u.window)});
    }));
    CANTER_TRY(add([&](NestBuilder& b) {
      const Update u = loop_over_updates(b, /*whole_windows=*/false);
      Element leader = b.elements.convert(b.read(0, marks, mark(b, u)), leaders_shape.type);
      // A window that is out of bounds shares its state with no other.
      if (u.target.guard) leader = b.elements.select(u.target.guard, leader, {leader.type, b.to_integer(u.window)});
      b.write(leaders, leaders_shape, b.flat_place(u.window), leader);
    }));
    CANTER_TRY(add([&](NestBuilder& b) {
      const Update u = loop_over_updates(b);
      take_step(b, u, shared_state(b, u));
    }));
    return add([&](NestBuilder& b) {
      const Update u = loop_over_updates(b);
      write_results(b, u.target, accumulation_.finish(b, read_state(b, shared_state(b, u))));
    });
  }

  // An unsigned type that fits in an element of the first result.
  ElementType number_type() const {
    const int width = byte_width(x_->results()[0].type);
    return width == 1 ? ElementType::kU8 : width == 2 ? ElementType::kU16 : ElementType::kU32;
  }

  // Whether two windows either coincide or are apart, and an element can hold the number of any.
  bool can_number_windows() const {
    const auto windows = static_cast<uint64_t>(product(pick(update_sizes_, scattered_)));
    return product(pick(window_sizes_, dims_.index_map)) == 1 &&
           windows <= std::min<uint64_t>(Scalar::highest(number_type()).bits, INT32_MAX);
  }

  Status add(const std::function<void(NestBuilder&)>& fill) {
    CANTER_ASSIGN(BoundNest nest, build_nest(context_, count_ + std::ssize(made_.temporaries), fill));
    made_.nests.push_back(std::move(nest));
    return {};
  }

  void add_state(int64_t elements) {
    for (const ElementType type : accumulation_.types()) made_.temporaries.push_back({type, {elements}});
  }

  std::span<const Shape> state_shapes() const { return {made_.temporaries.data(), accumulation_.types().size()}; }

  // These take the buffers from number `first` on.
  static std::vector<Element> read_all(NestBuilder& b, int first, std::span<const Shape> shapes, const Place& at) {
    std::vector<Element> values;
    for (const Shape& shape : shapes) values.push_back(b.read(first++, shape, at, true));
    return values;
  }
  static void write_all(NestBuilder& b, int first, std::span<const Shape> shapes, const Place& at,
                        std::span<const Element> values) {
    for (int i = 0; i < values.size(); ++i) b.write(first + i, shapes[i], at, values[i]);
  }

  std::vector<Element> read_results(NestBuilder& b, const Place& at) const { return read_all(b, 0, x_->results(), at); }
  std::vector<Element> read_state(NestBuilder& b, const Place& at) const {
    return read_all(b, count_, state_shapes(), at);
  }
  void write_results(NestBuilder& b, const Place& at, std::span<const Element> values) const {
    write_all(b, 0, x_->results(), at, values);
  }
  void write_state(NestBuilder& b, const Place& at, std::span<const Element> values) const {
    write_all(b, count_, state_shapes(), at, values);
  }

  std::vector<Element> terms(NestBuilder& b, const Update& update) const {
    std::vector<Element> values;
    for (int i = 0; i < count_; ++i) values.push_back(b.get(x_.operand(count_ + 1 + i), update.source));
    return values;
  }

  void take_step(NestBuilder& b, const Update& update, const Place& at) const {
    const std::vector<Element> state = read_state(b, at);
    write_state(b, at, accumulation_.step(b, state, terms(b, update)));
  }

  // Without `whole_windows`, it takes only the first element of each.
  Update loop_over_updates(NestBuilder& b, bool whole_windows = true) const {
    Dims batching = dims_.indices_batching_dims;  // As positions in `scattered_`.
    for (int64_t& d : batching) d -= d > dims_.index_vector_dim;

    Index from(update_sizes_.size());
    const auto loop_over = [&](Kind kind, const Dims& update_dims) {
      const Index index = b.loops(kind, pick(update_sizes_, update_dims));
      for (size_t i = 0; i < index.size(); ++i) from[update_dims[i]] = index[i];
    };
    loop_over(Kind::kParallel, pick(scattered_, batching));
    // Where the windows span a dimension before all that are indexed, each of its steps is a scatter of its own.
    const auto is_leading = [&](int64_t d) {
      return std::ranges::all_of(dims_.index_map, [&](int64_t indexed) { return d < indexed; });
    };
    const size_t leading = whole_windows ? std::ranges::count_if(spanned_, is_leading) : dims_.window_dims.size();
    if (whole_windows) loop_over(Kind::kParallel, Dims(DimsView(dims_.window_dims).first(leading)));
    loop_over(Kind::kSerial, pick(scattered_, complement(scattered_.size(), batching)));
    loop_over(Kind::kDistinct, Dims(DimsView(dims_.window_dims).subspan(leading)));

    Update update;
    for (const int64_t d : scattered_) update.window = update.window * update_sizes_[d] + from[d];
    for (const int64_t d : dims_.window_dims) update.within = update.within * update_sizes_[d] + from[d];
    update.target = b.scatter_target(x_, from);
    update.source = b.place(update_sizes_, from);
    return update;
  }

  const NestContext& context_;
  const Value x_;
  const IndexingDims& dims_;
  const int count_;
  const Dims &sizes_, &update_sizes_;
  const Dims scattered_, spanned_;
  Dims window_sizes_;  // Along each dimension of the result.
  const Accumulation accumulation_;
  UpdateNests made_;
};

}  // namespace

Result<UpdateNests> scatter_nests(const NestContext& context, Value x) { return Scatter(context, x).run(); }

}  // namespace canter::cpu
