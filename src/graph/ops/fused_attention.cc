// onnxruntime's Attention and MultiHeadAttention, as ONNX's Attention with one mask that is added to the scores.
#include <cmath>

#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kI64 = ElementType::kI64;

// Each is [batch, heads, length, size].
struct Heads {
  Expr query, key, value;
};

Expr by_heads(const Call& c, Expr x) { return x.rank() == 4 ? x : split_heads(x, c.count("num_heads")); }

// Whether each query sees each key, shaped to broadcast against [batch, heads, queries, keys].
Expr read_mask(const Call& c, Size batch, Size queries, Size keys, Size past) {
  const Expr mask = c["mask"];
  switch (mask.rank()) {
    case 1: {
      // The end of each row's keys, and in a list twice as long their start after that.
      const Expr row = c.emitter().iota({kI64, {batch}}, 0), key = c.emitter().iota({kI64, {keys}}, 0);
      const Size has_starts = is_equal(mask.size(0), batch * 2);
      c.require_size(mask.size(0), Direction::kEq, choose(has_starts, batch * 2, batch),
                     "the mask has {0} entries, but the batch {1} rows");
      const Expr starts = mask.take(0, row + batch).to(kI64) * has_starts;
      return (key >= starts.along(0, 4)) & (key < mask.take(0, row).along(0, 4));
    }
    case 2: return mask.unsqueeze(1).unsqueeze(1) > 0.0;
    case 3: return mask.unsqueeze(1) > 0.0;
    case 4: return mask.slice(2, past, past + queries).slice(3, 0, keys) > 0.0;
    default: refuse("the mask must have a rank from 1 to 4");
  }
}

// Gives the result, the keys and values with the past ones, and the scores before their softmax.
Exprs attend(const Call& c, Heads heads, Expr past_key, Expr past_value) {
  Emitter& emitter = c.emitter();
  if (c.flag("do_rotary")) refuse("rotary embeddings inside it are not supported");
  if (c.has("cache_indirection")) refuse("the indirection of a beam search is not supported");
  const ElementType type = widen(heads.query).type();
  const Size batch = heads.query.size(0), queries = heads.query.size(2), added = heads.key.size(2);
  Size past = 0;
  Expr bias = c.has("attention_bias") ? c["attention_bias"].to(type) : Expr();
  const auto add = [&](Expr is_seen, double otherwise) {
    const Expr term = select(is_seen, emitter.number(type, 0), otherwise);
    bias = bias ? bias + term : term;
  };
  if (past_key && c.has("past_length")) {
    // The cache has room for more, and is written in place. The masks are only for the part that is in use.
    past = c.size("past_length");
    c.require_within(emitter.scalar(past), 0, past_key.size(2) - added, "length of the past");
    heads.key = past_key.update(2, emitter.scalar(past), heads.key);
    heads.value = past_value.update(2, emitter.scalar(past), heads.value);
  } else if (past_key) {
    past = past_key.size(2);
    heads.key = concatenate({past_key, heads.key}, 2);
    heads.value = concatenate({past_value, heads.value}, 2);
  }
  const Size keys = heads.key.size(2);
  const auto to_all_keys = [&](Expr x) {
    return c.has("past_length") ? x.take(-1, emitter.iota({kI64, {keys}}, 0)) : x;
  };
  if (bias) bias = to_all_keys(bias);
  if (c.has("mask")) add(to_all_keys(read_mask(c, batch, queries, keys, past)), c.real("mask_filter_value", -10000));
  const Expr key = emitter.iota({kI64, {keys}}, 0);
  if (past_key && c.has("past_length")) add(key < past + added, -INFINITY);
  // One query sees all keys, even those of another sequence.
  if (c.flag("unidirectional")) {
    add(key <= emitter.iota({kI64, {queries, 1}}, 0) + choose(is_equal(queries, 1), keys, past), -INFINITY);
  }
  if (bias) bias = bias.broadcast(bias.sizes_with(-1, keys));
  const Exprs results = c.apply("onnx.Attention", {heads.query, heads.key, heads.value, bias},
                                {{"qk_matmul_output_mode", emitter.scalar(2)}}, "scale");
  return {merge_heads(results[0]), heads.key, heads.value, results[3]};
}

// `all` has the queries, keys and values side by side, and the past has keys and values in its first dimension.
Exprs attend_to_projection(const Call& c, Expr all) {
  if (all.rank() != 3) refuse("the operand must be [batch, length, size]");
  if (c.has("bias")) all = all + c["bias"];
  const Sizes sizes = c.has("qkv_hidden_sizes") ? c.sizes("qkv_hidden_sizes") : Sizes(3, all.size(2) / 3);
  if (sizes.size() != 3) refuse("qkv_hidden_sizes must have 3 entries");
  const Exprs parts = c.apply("split", {all, c.emitter().vector(sizes), c.emitter().scalar(2)});
  const Expr past = c.find("past");
  const Exprs results = attend(c, {by_heads(c, parts[0]), by_heads(c, parts[1]), by_heads(c, parts[2])},
                               past ? past.at(0, 0) : Expr(), past ? past.at(0, 1) : Expr());
  if (sizes[1] != sizes[2]) return {results[0]};
  return {results[0], stack({results[1], results[2]}, 0)};
}

Outputs attention(Call& c) { return attend_to_projection(c, matmul(c["x"], c["weight"])); }

Outputs quantized_attention(Call& c) {
  return attend_to_projection(
      c, c.apply("com.microsoft.MatMulIntegerToFloat",
                 {c["x"], c["weight"], c["x_scale"], c["weight_scale"], c.find("x_zero"), c.find("weight_zero")})[0]);
}

Outputs multi_head_attention(Call& c) {
  // Packed operands are [batch, length, heads, 2 or 3, size].
  const auto member = [](Expr packed, int64_t i) { return merge_heads(packed.at(3, i).move_axis(2, 1)); };
  Exprs parts{c["query"], c.find("key"), c.find("value")};
  if (parts[0].rank() == 5) {
    parts = {member(parts[0], 0), member(parts[0], 1), member(parts[0], 2)};
  } else if (c["key"].rank() == 5) {
    parts = {parts[0], member(parts[1], 0), member(parts[1], 1)};
  } else {
    parts[2] = c["value"];
  }
  Size start = 0;
  for (Expr& part : parts) {
    // Keys and values that come by heads are from a cache, and have had their bias.
    if (c.has("bias") && part.rank() == 3) part = part + c["bias"].slice(0, start, start + part.size(2));
    start = start + part.size(-1);
    part = by_heads(c, part);
  }
  return attend(c, {parts[0], parts[1], parts[2]}, c.find("past_key"), c.has("past_key") ? c["past_value"] : Expr());
}

constexpr Builtin kOps[] = {
    {"com.microsoft.Attention",
     "x weight bias? mask? past? attention_bias? past_length? num_heads scale? unidirectional? mask_filter_value? "
     "qkv_hidden_sizes? past_present_share_buffer? do_rotary? rotary_embedding_dim?",
     attention},
    {"com.microsoft.QAttention",
     "x weight bias x_scale weight_scale mask? x_zero? weight_zero? past? num_heads scale? unidirectional? "
     "mask_filter_value? past_present_share_buffer? do_rotary?",
     quantized_attention},
    {"com.microsoft.MultiHeadAttention",
     "query key? value? bias? mask? attention_bias? past_key? past_value? past_length? cache_indirection? num_heads "
     "scale? unidirectional? mask_filter_value?",
     multi_head_attention},
};

}  // namespace

std::span<const Builtin> fused_attention_ops() { return kOps; }

}  // namespace canter::graph
