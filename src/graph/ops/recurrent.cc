// ONNX's RNN, GRU and LSTM: one loop over time, around a cell.
#include <algorithm>
#include <deque>

#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;

// A function between the gates, as ONNX's operator of that name.
struct Activation {
  std::string_view name;
  std::vector<double> parameters;  // Alpha and beta, as far as they are given.

  Expr operator()(const Call& c, Expr x) const {
    const auto parameter = [&](size_t i, double otherwise) {
      return i < parameters.size() ? parameters[i] : otherwise;
    };
    if (name == "Affine") return x * parameter(0, 1) + parameter(1, 0);
    if (name == "ScaledTanh") return tanh(x * parameter(1, 1)) * parameter(0, 1);
    Exprs operands{x};
    for (const double number : parameters) operands.push_back(c.emitter().number(x.type(), number));
    return c.apply(fmt::format("onnx.{}", name), operands)[0];
  }
};

// With the number of parameters that each takes.
constexpr std::pair<std::string_view, size_t> kActivations[] = {
    {"Sigmoid", 0},         {"Tanh", 0}, {"Relu", 0},        {"Softplus", 0}, {"Softsign", 0},  {"LeakyRelu", 1},
    {"ThresholdedRelu", 1}, {"Elu", 1},  {"HardSigmoid", 2}, {"Affine", 2},   {"ScaledTanh", 2}};

// Each takes its parameters from the front of the lists of alphas and betas.
std::vector<Activation> read_activations(const Call& c, const std::vector<std::string>& names) {
  std::deque<double> numbers[2];
  for (const auto& [list, name] : {std::pair(numbers, "activation_alpha"), std::pair(numbers + 1, "activation_beta")}) {
    if (c.has(name)) std::ranges::copy(c.reals(name), std::back_inserter(*list));
  }
  std::vector<Activation> all;
  for (const std::string& name : names) {
    const auto* known =
        std::ranges::find(kActivations, fold_name(name), [](const auto& entry) { return fold_name(entry.first); });
    if (known == std::end(kActivations)) refuse("the activation {} is not supported", in_quotes(name));
    Activation& made = all.emplace_back(Activation{known->first});
    for (size_t i = 0; i < known->second && !numbers[i].empty(); ++i) {
      made.parameters.push_back(numbers[i].front());
      numbers[i].pop_front();
    }
  }
  return all;
}

// One direction of a layer.
class Cell {
 public:
  Cell(const Call& c, int64_t direction, const std::vector<std::string>& defaults)
      : c_(c),
        direction_(direction),
        functions_(read_activations(c, c.has("activations") ? c.texts("activations") : defaults)) {
    if (!c.has("activations")) return;
    const int64_t count = std::ssize(defaults);
    if (std::ssize(functions_) < (direction + 1) * count) refuse("each direction needs {} activations", count);
    functions_.erase(functions_.begin(), functions_.begin() + direction * count);
  }

  const Call& call() const { return c_; }
  Size size() const { return c_["recurrence"].size(is_quantized() ? 1 : 2); }
  Expr own(const char* name) const { return widen(c_[name].at(0, direction_)); }
  // `count` of the gates that lie side by side in the last dimension.
  Expr gates(Expr all, int64_t first, int64_t count = 1) const {
    return all.slice(-1, size() * first, size() * (first + count));
  }
  // Adds the bias of some gates, which begin at `first` of those of the input and then of the recurrence.
  Expr biased(Expr x, int64_t first, int64_t count) const {
    return c_.has("bias") ? x + gates(own("bias"), first, count) : x;
  }
  // The product with some gates' rows of a weight. onnxruntime's quantized weights are transposed, and `x` is quantized
  // to meet them.
  Expr multiply(Expr x, const std::string& weight, int64_t first, int64_t count) const {
    const auto part = [&](const std::string& name) { return c_[name].at(0, direction_); };
    if (is_quantized()) {
      return c_.apply("com.microsoft.DynamicQuantizeMatMul",
                      {x, part(weight), part(weight + "_scale"), part(weight + "_zero")})[0];
    }
    return x.dot(widen(part(weight)).slice(0, size() * first, size() * (first + count)), {{}, {}, {x.rank() - 1}, {1}});
  }
  // h R^T + b for some of the `total` gates.
  Expr recur(Expr h, int64_t first, int64_t count, int64_t total) const {
    return biased(multiply(h, "recurrence", first, count), total + first, count);
  }
  Expr activate(size_t which, Expr x, bool clipped = true) const {
    if (clipped && c_.has("clip")) x = clamp(-c_.real("clip"), x, c_.real("clip"));
    return functions_[which](c_, x);
  }

 private:
  bool is_quantized() const { return c_.has("weight_scale"); }

  const Call& c_;
  int64_t direction_;
  std::vector<Activation> functions_;
};

// Each takes x W^T + b for one time and the state, of which h is the first, and gives the next state.
using Step = Exprs (*)(const Cell&, Expr input, const Exprs& state);

Exprs rnn_step(const Cell& cell, Expr input, const Exprs& state) {
  return {cell.activate(0, input + cell.recur(state[0], 0, 1, 1))};
}

Exprs gru_step(const Cell& cell, Expr input, const Exprs& state) {
  const Expr h = state[0], both = cell.activate(0, cell.gates(input, 0, 2) + cell.recur(h, 0, 2, 3));
  const Expr update = cell.gates(both, 0), reset = cell.gates(both, 1);
  const Expr past =
      cell.call().flag("linear_before_reset") ? reset * cell.recur(h, 2, 1, 3) : cell.recur(reset * h, 2, 1, 3);
  return {(1 - update) * cell.activate(1, cell.gates(input, 2) + past) + update * h};
}

// The gates are in the order input, output, forget, cell.
Exprs lstm_step(const Cell& cell, Expr input, const Exprs& state) {
  const Expr all = input + cell.recur(state[0], 0, 4, 4);
  const auto gate = [&](int64_t which, Expr memory) {
    const Expr sum = cell.gates(all, which);
    return cell.activate(0,
                         cell.call().has("peepholes") ? sum + cell.gates(cell.own("peepholes"), which) * memory : sum);
  };
  const Expr admit = gate(0, state[1]), keep = cell.call().flag("input_forget") ? 1 - admit : gate(2, state[1]);
  const Expr memory = keep * state[1] + admit * cell.activate(1, cell.gates(all, 3));
  return {gate(1, memory) * cell.activate(2, memory, false), memory};
}

// Gives h at each time, then the last state. A row of the batch sits out the times past its length.
Exprs run_direction(const Cell& cell, Step step, int64_t gate_count, Expr x, Exprs state, bool backward) {
  const Call& c = cell.call();
  const Expr inputs = cell.biased(cell.multiply(x, "weight", 0, gate_count), 0, gate_count);
  state.insert(state.begin(), c.emitter().full(x.sizes_with(2, cell.size()), Scalar::from_int(x.type(), 0)));
  return c.emitter().repeat(x.size(0), state, [&](Expr count, const Exprs& now) {
    const Expr t = backward ? x.size(0) - 1 - count : count;
    Exprs next = step(cell, inputs.take(0, t), {now.begin() + 1, now.end()});
    Expr shown = next[0];
    if (c.has("lengths")) {
      const Expr active = t < c["lengths"].along(0, 2);
      shown = select(active, shown, 0.0);
      for (size_t i = 0; i < next.size(); ++i) next[i] = select(active, next[i], now[i + 1]);
    }
    next.insert(next.begin(), now[0].update(0, t, shown.unsqueeze(0)));
    return next;
  });
}

Exprs recurrent(const Call& c, Step step, int64_t gate_count, const std::vector<std::string>& activations) {
  if (c["x"].rank() != 3 || c["weight"].rank() != 3 || c["recurrence"].rank() != 3) {
    refuse("the input and both weights must have rank 3");
  }
  const bool batch_first = c.flag("layout");
  const auto time_first = [&](Expr x) { return widen(batch_first ? x.move_axis(0, 1) : x); };
  const Expr x = time_first(c["x"]);
  if (c.has("lengths")) c.require_within(c["lengths"], 0, x.size(0), "length");
  const std::string_view order = c.choice("direction", {"forward", "reverse", "bidirectional"});
  std::vector<Exprs> results(step == lstm_step ? 3 : 2);
  for (int64_t direction = 0; direction <= (order == "bidirectional"); ++direction) {
    const Cell cell(c, direction, activations);
    Exprs state;
    for (const char* name : {"initial_h", "initial_c"}) {
      const Expr start = c.has(name) ? time_first(c[name]).at(0, direction) : c.emitter().number(x.type(), 0);
      state.push_back(start.broadcast(Sizes{x.size(1), cell.size()}));
    }
    state.resize(results.size() - 1);
    const Exprs done = run_direction(cell, step, gate_count, x, state, direction == 1 || order == "reverse");
    for (size_t i = 0; i < done.size(); ++i) results[i].push_back(done[i]);
  }
  Exprs outputs;
  for (const Exprs& directions : results) {
    const Expr all = stack(directions, -3);
    outputs.push_back((batch_first ? all.move_axis(-2, 0) : all).to(c["x"].type()));
  }
  return outputs;
}

Outputs rnn(Call& c) { return recurrent(c, rnn_step, 1, {"Tanh"}); }
Outputs gru(Call& c) { return recurrent(c, gru_step, 3, {"Sigmoid", "Tanh"}); }
Outputs lstm(Call& c) { return recurrent(c, lstm_step, 4, {"Sigmoid", "Tanh", "Tanh"}); }

constexpr Builtin kOps[] = {
    {"onnx.RNN",
     "x weight recurrence bias? lengths? initial_h? hidden_size? direction? layout? activations? activation_alpha? "
     "activation_beta? clip?",
     rnn},
    {"onnx.GRU",
     "x weight recurrence bias? lengths? initial_h? hidden_size? direction? layout? activations? activation_alpha? "
     "activation_beta? clip? "
     "linear_before_reset?",
     gru},
    {"onnx.LSTM",
     "x weight recurrence bias? lengths? initial_h? initial_c? peepholes? hidden_size? direction? layout? activations? "
     "activation_alpha? activation_beta? "
     "clip? input_forget?",
     lstm},
    {"com.microsoft.DynamicQuantizeLSTM",
     "x weight recurrence bias? lengths? initial_h? initial_c? peepholes? weight_scale weight_zero recurrence_scale "
     "recurrence_zero hidden_size? direction? activations? activation_alpha? activation_beta? clip? input_forget?",
     lstm},
};

}  // namespace

std::span<const Builtin> recurrent_ops() { return kOps; }

}  // namespace canter::graph
