// Attention over [..., heads, length, size], and rotary embeddings.
#include <cmath>

#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;

// [batch, length, heads * size] to [batch, heads, length, size], and back.
Expr split_heads(Expr x, Size heads) {
  if (x.rank() != 3) refuse("expected [batch, length, heads * size], not {}", to_string(x.sizes()));
  return x.reshape({x.size(0), x.size(1), heads, x.size(2) / heads}).move_axis(2, 1);
}

Expr merge_heads(Expr x) { return x.move_axis(1, 2).reshape({x.size(0), x.size(2), x.size(1) * x.size(3)}); }

// Gives each group of the query's heads its head of the keys or values.
Expr share_heads(Expr x, Expr query) {
  if (x.rank() < 3 || query.rank() < 3 || x.size(-3) == 1) return x;
  const Size wanted = query.size(-3), present = x.size(-3);
  const bool grouped =
      wanted.is_static() && present.is_static() && present != 0 && wanted != 0 && wanted.value() % present.value() == 0;
  return grouped ? x.repeat(-3, wanted / present) : x;
}

Expr scaled_scores(const Call& c, Expr query, Expr key) {
  const Expr scores = matmul(query, share_heads(key, query).move_axis(-1, -2));
  // SKaiNET and onnxruntime write 0 for the default.
  if (c.real("scale", 0) != 0) return scores * c.real("scale");
  if (query.size(-1).is_static()) return scores * (1 / std::sqrt(query.size(-1).value()));
  return scores * c.emitter().scalar(query.size(-1)).to(scores.type()).map(kRsqrt);
}

Expr only_where(Expr allowed, Expr scores) { return select(allowed.broadcast(scores.sizes()), scores, -INFINITY); }

// True lets a key take part; a number is added to its score.
Expr apply_mask(Expr scores, Expr mask) {
  if (is_integer(mask.type())) mask = mask.to(ElementType::kBool);
  return is_bool(mask.type()) ? only_where(mask, scores) : scores + mask.to(scores.type()).broadcast(scores.sizes());
}

Outputs scaled_dot_product(Call& c) {
  const Expr query = widen(c["query"]);
  Expr scores = scaled_scores(c, query, c["key"]);
  if (c.has("mask")) scores = apply_mask(scores, c["mask"]);
  if (c.flag("causal")) scores = only_where(scores.indices(-1) <= scores.indices(-2), scores);
  if (c.real("dropout_p", 0) != 0) refuse("dropout is random; leave it out for inference");
  const Expr weights = softmax(scores, Dims{-1}, c.has("mask"));
  return matmul(weights, share_heads(c["value"], query)).to(to_float(c["query"]).type());
}

// Causality and sliding windows. `offset` is the position of the first query among the keys.
Expr mask_positions(const Call& c, Expr scores, const Term& offset) {
  const int64_t left = c.integer("left_window_size", -1),
                right = c.flag("causal") ? 0 : c.integer("right_window_size", -1);
  if (left < 0 && right < 0) return scores;
  const Expr behind = scores.indices(-2) + offset - scores.indices(-1);
  if (left >= 0) scores = only_where(behind <= Size(left), scores);
  return right >= 0 ? only_where(behind >= Size(-right), scores) : scores;
}

Outputs attention(Call& c) {
  Expr query = c["query"], key = c["key"], value = c["value"];
  const ElementType type = query.type();
  if (query.rank() != 4) {
    query = split_heads(query, c.count("q_num_heads"));
    key = split_heads(key, c.count("kv_num_heads"));
    value = split_heads(value, c.count("kv_num_heads"));
  }
  Term offset = Size(0);
  if (c.has("past_key")) {
    offset = c["past_key"].size(2);
    key = concatenate({c["past_key"], key}, 2);
    value = concatenate({c["past_value"], value}, 2);
  }
  const Expr lengths = c.has("lengths") ? c["lengths"].along(0, 4) : Expr();
  if (lengths) {
    c.require_within(c["lengths"], 0, key.size(2), "length");
    offset = lengths - query.size(2);
  }

  Exprs stages{scaled_scores(c, widen(query), key)};
  const double cap = c.real("softcap", 0);
  Expr scores = cap > 0 ? tanh(stages[0] / cap) * cap : stages[0];
  stages.push_back(scores);
  if (Expr mask = c.find("mask")) {
    // From opset 24 on, a short mask leaves out the keys after it. Before, it must broadcast.
    if (c.opset() >= 24 && mask.rank() > 0) {
      c.require_size(mask.size(-1), Direction::kLe, key.size(2), "the mask is for {0} keys, but there are only {1}");
      Sizes missing(mask.rank(), 0);
      missing.back() = key.size(2) - mask.size(-1);
      const Expr filler = c.emitter().number(mask.type(), is_float(mask.type()) ? -INFINITY : 0);
      mask = mask.pad(filler, Sizes(mask.rank(), 0), missing);
    }
    scores = apply_mask(scores, mask);
  }
  scores = mask_positions(c, scores, offset);
  if (lengths) scores = only_where(scores.indices(-1) < lengths, scores);
  stages.push_back(scores);
  const ElementType precision = promote(scores.type(), c.element_type("softmax_precision", scores.type()));
  const bool may_be_empty = c.has("mask") || lengths || c.integer("left_window_size", -1) >= 0;
  stages.push_back(softmax(scores.to(precision), Dims{-1}, may_be_empty).to(scores.type()));
  const Expr y = matmul(stages.back(), share_heads(value, query)).to(type);
  const Expr shown = stages[normalize_axis(c.integer("qk_matmul_output_mode", 0), std::ssize(stages))];
  return Exprs{c["query"].rank() == 4 ? y : merge_heads(y), key, value, shown.to(type)};
}

// `x` is [batch, heads, length, size], and the angles are [batch, length, half of what turns].
Expr rotate(Expr x, Expr cos, Expr sin, bool interleaved) {
  cos = cos.unsqueeze(-3);
  sin = sin.unsqueeze(-3);
  const Size half = cos.size(-1);
  const Expr wide = widen(x), turning = wide.slice(-1, 0, half * 2);
  const Expr a = interleaved ? turning.slice(-1, 0, half * 2, 2) : turning.slice(-1, 0, half);
  const Expr b = interleaved ? turning.slice(-1, 1, half * 2, 2) : turning.slice(-1, half, half * 2);
  const Exprs parts{(a * cos - b * sin).broadcast(a.sizes()), (a * sin + b * cos).broadcast(a.sizes())};
  const Expr turned = interleaved ? stack(parts, -1).reshape(turning.sizes()) : concatenate(parts, -1);
  return (half * 2 == x.size(-1) ? turned : concatenate({turned, wide.slice(-1, half * 2, x.size(-1))}, -1))
      .to(x.type());
}

Outputs rotary_embedding(Call& c) {
  const Expr given = c["x"];
  const bool has_heads = given.rank() == 4;
  const Size heads = c.integer("num_heads", 0) > 0 || has_heads ? Size(c.integer("num_heads", 0))
                                                                : given.size(-1) / (c["cos"].size(-1) * 2);
  const Expr x = has_heads ? given : split_heads(given, heads);
  Expr positions = c.find("positions");
  // onnxruntime also takes only the first position.
  if (positions && positions.rank() < 2) positions = positions.reshape({}) + x.indices(2).reshape({1, x.size(2)});
  if (positions) c.require_within(positions, 0, min(c["cos"].size(0), c["sin"].size(0)) - 1, "position");
  const int64_t turning = c.integer("rotary_embedding_dim", 0);
  const auto angles = [&](const char* name) {
    return (positions ? c[name].take(0, positions) : c[name]).slice(-1, 0, (turning > 0 ? turning : x.size(-1)) / 2);
  };
  const Expr y = rotate(x, angles("cos"), angles("sin"), c.flag("interleaved"));
  return has_heads ? y : merge_heads(y);
}

constexpr Builtin kOps[] = {
    {"scaled_dot_product_attention sdpa attention",
     "query|q key|k value|v mask|attn_mask|bias? causal|is_causal? scale? dropout_p? enable_gqa?", scaled_dot_product},
    {"onnx.Attention",
     "query key value mask? past_key? past_value? lengths? causal|is_causal? scale? softcap? q_num_heads? "
     "kv_num_heads? "
     "softmax_precision? qk_matmul_output_mode? left_window_size? right_window_size?",
     attention},
    {"rotary_embedding rope onnx.RotaryEmbedding",
     "x cos sin positions|position_ids? interleaved? rotary_embedding_dim? num_heads?", rotary_embedding},
    {"com.microsoft.RotaryEmbedding", "x positions cos sin interleaved? rotary_embedding_dim? num_heads?",
     rotary_embedding},
};

}  // namespace

std::span<const Builtin> attention_ops() { return kOps; }

}  // namespace canter::graph
