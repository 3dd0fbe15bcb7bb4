// Attention over [..., heads, length, size], its caches, and rotary embeddings.
#include <cmath>
#include <functional>

#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;

// A matmul in which each head of `shared`, the keys or the values, serves a group of the heads of `x`. A group's rows
// become one matrix, so that nothing is repeated.
Expr matmul_by_groups(Expr x, Expr shared) {
  if (x.rank() < 3 || shared.rank() < 3) return matmul(x, shared);
  const Size heads = x.size(-3), groups = shared.size(-3);
  if (!heads.is_static() || !groups.is_static() || groups.value() < 2 || heads.value() <= groups.value() ||
      heads.value() % groups.value() != 0)
    return matmul(x, shared);
  const Expr y =
      matmul(x.reshape(join(part(x.sizes(), 0, x.rank() - 3), Sizes{groups, heads / groups * x.size(-2), x.size(-1)})),
             shared);
  return y.reshape(join(part(y.sizes(), 0, y.rank() - 3), Sizes{heads, x.size(-2), y.size(-1)}));
}

Expr scaled_scores(const Call& c, Expr query, Expr key) {
  const Expr scores = matmul_by_groups(query, key.move_axis(-1, -2));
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

// The part of a mask for the keys that `scores` has, which are the first of `all`.
Expr first_keys(Expr mask, Expr scores, Size all) {
  const bool is_whole = scores.size(-1) == all || mask.rank() == 0 || mask.size(-1) == 1;
  if (is_whole) return mask;
  return mask.broadcast(mask.sizes_with(-1, all)).slice(-1, 0, scores.size(-1));
}

// How many keys there are up to the last that a mask shows to any query. Null if it treats all keys alike.
Expr count_shown(Expr mask, Size all) {
  if (mask.rank() == 0 || mask.size(-1) == 1) return {};
  const Expr shown = (is_float(mask.type()) ? unequal(mask, -INFINITY) : mask.to(ElementType::kBool))
                         .broadcast(mask.sizes_with(-1, all));
  return select(shown, (shown.indices(-1) + 1).broadcast(shown.sizes()), 0.0).reduce(kMaximum, iota_dims(mask.rank()));
}

// A cache holds many more keys than there are queries.
Size looks_like_cache(Expr query, Expr key) { return is_less(query.size(-2) * 2 - 1, key.size(-2)); }

// Attention, with the weights that `weigh` makes of the scaled scores. If `is_cache` holds and only the first `needed`
// keys can have a weight, the program branches to the shortest of a few lengths that has them, and reads no others.
Expr attend(const Call& c, Expr query, Expr key, Expr value, Expr needed, Size is_cache,
            const std::function<Expr(Expr scores)>& weigh) {
  // Each length is one more branch to compile, so there are fewer where that is done for each new size.
  constexpr int64_t kShortest = 64, kLongestOfUnknown = 8192;
  const Size all = key.size(-2);
  const auto over = [&](Size count) {
    const auto first = [&](Expr x) { return count == all ? x : x.slice(-2, 0, count); };
    return matmul_by_groups(weigh(scaled_scores(c, query, first(key))), first(value));
  };
  Sizes counts;
  if (all.is_static()) {
    for (int64_t count = kShortest; count <= all.value() / 2; count *= 2) {
      if (!query.size(-2).is_static() || count >= query.size(-2).value()) counts.push_back(count);
    }
  } else {
    for (int64_t count = 2 * kShortest; count <= kLongestOfUnknown; count *= 4) counts.push_back(min(all, count));
  }
  if (!needed || is_cache == 0 || counts.empty() || query.size(-2) == all) return over(all);
  c.require_size(value.size(-2), Direction::kEq, all, "there are {0} values, but {1} keys");

  Emitter& emitter = c.emitter();
  Expr index = emitter.number(ElementType::kI32, 0);
  for (const Size count : counts) index = index + (needed > count).to(ElementType::kI32);
  const Size may_skip = is_cache * is_less(counts[0], all);
  if (may_skip != 1) index = select(emitter.scalar(may_skip).to(ElementType::kBool), index, Size(std::ssize(counts)));
  counts.push_back(all);
  std::vector<stablehlo::Region*> branches;
  Sizes dims;
  for (const Size count : counts) {
    branches.push_back(&emitter.make_region({}, [&](const Exprs&) {
      const Expr y = over(count);
      dims = y.sizes();
      return Exprs{y};
    }));
  }
  const stablehlo::Types types{branches.back()->returned()[0].type()};
  const stablehlo::Op* op =
      or_throw(emitter.builder().create(kCase, stablehlo::Values{index.value()}, {}, types, branches));
  const Expr y = emitter.adopt(op->result(0));
  for (int64_t d = 0; d < y.rank(); ++d) {
    if (dims[d].is_in_scope()) emitter.facts(op->result(0)).dims[d] = dims[d];
  }
  return y;
}

Outputs scaled_dot_product(Call& c) {
  if (c.real("dropout_p", 0) != 0) refuse("dropout is random; leave it out for inference");
  const Expr query = widen(c["query"]), key = c["key"], mask = c.find("mask");
  const auto weigh = [&](Expr scores) {
    if (mask) scores = apply_mask(scores, first_keys(mask, scores, key.size(-2)));
    if (c.flag("causal")) scores = only_where(scores.indices(-1) <= scores.indices(-2), scores);
    return softmax(scores, Dims{-1}, c.has("mask"));
  };
  const Size is_cache = mask && query.rank() > 1 ? looks_like_cache(query, key) : 0;
  const Expr needed = is_cache != 0 ? count_shown(mask, key.size(-2)) : Expr();
  return attend(c, query, key, c["value"], needed, is_cache, weigh).to(to_float(c["query"]).type());
}

Expr capped(const Call& c, Expr scores) {
  const double cap = c.real("softcap", 0);
  return cap > 0 ? tanh(scores / cap) * cap : scores;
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

  Expr mask = c.find("mask");
  // From opset 24 on, a short mask leaves out the keys after it. Before, it must broadcast.
  if (mask && c.opset() >= 24 && mask.rank() > 0) {
    c.require_size(mask.size(-1), Direction::kLe, key.size(2), "the mask is for {0} keys, but there are only {1}");
    Sizes missing(mask.rank(), 0);
    missing.back() = key.size(2) - mask.size(-1);
    const Expr filler = c.emitter().number(mask.type(), is_float(mask.type()) ? -INFINITY : 0);
    mask = mask.pad(filler, Sizes(mask.rank(), 0), missing);
  }
  // The last of them has the weights.
  const auto stages_from = [&](Expr scores) {
    Exprs stages{scores, capped(c, scores)};
    scores = mask ? apply_mask(stages[1], first_keys(mask, scores, key.size(2))) : stages[1];
    scores = mask_positions(c, scores, offset);
    if (lengths) scores = only_where(scores.indices(-1) < lengths, scores);
    stages.push_back(scores);
    const ElementType precision = promote(scores.type(), c.element_type("softmax_precision", scores.type()));
    const bool may_be_empty = mask || lengths || c.integer("left_window_size", -1) >= 0;
    stages.push_back(softmax(scores.to(precision), Dims{-1}, may_be_empty).to(scores.type()));
    return stages;
  };
  query = widen(query);
  const Size is_cache = lengths ? 1 : mask && !c.has("past_key") ? looks_like_cache(query, key) : 0;
  const Expr needed = lengths         ? lengths.reduce(kMaximum, iota_dims(lengths.rank()))
                      : is_cache != 0 ? count_shown(mask, key.size(2))
                                      : Expr();
  const Expr y =
      attend(c, query, key, value, needed, is_cache, [&](Expr scores) { return stages_from(scores).back(); }).to(type);
  Exprs outputs{c["query"].rank() == 4 ? y : merge_heads(y), key, value};
  if (c.output_count() == 0 || c.output_count() > std::ssize(outputs)) {
    const Exprs stages = stages_from(scaled_scores(c, query, key));
    outputs.push_back(stages[normalize_axis(c.integer("qk_matmul_output_mode", 0), std::ssize(stages))].to(type));
  }
  return outputs;
}

// Overwrites a part of dimension `d` of a cache. `starts` has the first place for each member of the batch, or is null.
Expr write_to_cache(Expr cache, int64_t d, Expr starts, Expr update, bool wraps = false) {
  update = update.to(cache.type());
  if (!starts) return cache.update(d, cache.emitter().scalar(0), update);
  if (!wraps && product(starts.sizes()) == 1) return cache.update(d, starts.reshape({}), update);
  Expr places = cache.emitter().iota({ElementType::kI64, part(update.sizes(), 0, d + 1)}, d) + starts.along(0, d + 1);
  if (wraps) places = floor_mod(places, cache.size(d));
  Exprs coordinates;
  for (int64_t outer = 0; outer < d; ++outer) coordinates.push_back(places.indices(outer));
  coordinates.push_back(places);
  return cache.update_points(stack(coordinates, -1), update, {});
}

Outputs tensor_scatter(Call& c) {
  const Expr cache = c["cache"], update = c["update"], starts = c.find("write_indices");
  const int64_t d = cache.axis(c.integer("axis", -2));
  if (d == 0) refuse("the axis cannot be that of the batch");
  if (update.rank() != cache.rank()) refuse("the update has rank {}, but the cache {}", update.rank(), cache.rank());
  const bool is_circular = c.choice("mode", {"linear", "circular"}) == "circular";
  c.require_size(update.size(0), Direction::kEq, cache.size(0),
                 "the update has a batch of {0}, but the cache one of {1}");
  c.require_size(update.size(d), Direction::kLe, cache.size(d), "the update is {0} long, but the cache only {1}");
  for (const int64_t other : complement(cache.rank(), Dims{0, d}))
    c.require_size(update.size(other), Direction::kEq, cache.size(other),
                   "the update has a size {0} where the cache has {1}");
  if (starts) c.require_within(starts, 0, is_circular ? INT64_MAX / 2 : cache.size(d) - update.size(d), "write index");
  return write_to_cache(cache, d, starts, update, is_circular);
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

// The query, the key and the value, in heads. They may come as one array.
Exprs grouped_heads(const Call& c) {
  const int64_t heads = c.count("num_heads"), groups = c.count("kv_num_heads");
  if (heads % groups != 0) refuse("{} heads cannot share {} heads of keys evenly", heads, groups);
  if (c.has("key"))
    return {split_heads(c["query"], heads), split_heads(c["key"], groups), split_heads(c["value"], groups)};
  const Expr all = split_heads(c["query"], Size(heads) + Size(groups) * 2);
  return {all.slice(1, 0, heads), all.slice(1, heads, Size(heads) + groups),
          all.slice(1, Size(heads) + groups, all.size(1))};
}

// The query or the key of GroupQueryAttention, normalized and rotated if the node says so.
Expr placed_heads(const Call& c, Expr x, const std::string& which, Expr positions) {
  if (const Expr weight = c.find(which + "_norm_weight")) {
    const double epsilon = c.real(which + "_norm_epsilon", c.real("qk_norm_epsilon", 1e-6));
    const Expr wide = widen(x);
    x = (wide * ((wide * wide).mean(Dims{-1}, true) + epsilon).map(kRsqrt) * weight).to(x.type());
  }
  if (!c.flag("do_rotary")) return x;
  return rotate(x, c["cos"].take(0, positions), c["sin"].take(0, positions), c.flag("rotary_interleaved"));
}

// A softmax whose denominator may have one more term, for a sink.
Expr softmax_with_sink(const Call& c, Expr scores) {
  if (!c.has("head_sink") && c.integer("smooth_softmax", 0) != 1) return softmax(scores, Dims{-1}, true);
  const Expr sink =
      c.has("head_sink") ? c["head_sink"].to(scores.type()).along(1, 4) : c.emitter().number(scores.type(), 0);
  const Expr top = maximum(scores.reduce(kMaximum, Dims{-1}, true), sink), weights = exp(scores - top);
  return weights / (weights.reduce(kAdd, Dims{-1}, true) + exp(sink - top));
}

// Each member of the batch has its own number of keys. The cache grows to the total length, unless it is longer.
Outputs group_query_attention(Call& c) {
  if (c.has("k_scale") || c.has("v_scale") || c.flag("sliding_window_cache") || c.flag("qk_output"))
    refuse("a quantized cache, sliding_window_cache and qk_output are not supported");
  const Exprs given = grouped_heads(c);
  const Size length = given[0].size(2), past = c.has("past_key") ? c["past_key"].size(2) : 0;
  const Size total = c.size("total_length"), room = max(past, total);
  c.require_size(given[1].size(2), Direction::kEq, length, "there are {0} new keys, but {1} queries");
  c.require_size(product(c["last_positions"].sizes()), Direction::kEq, given[0].size(0),
                 "there are {0} lengths for a batch of {1}");
  const Expr counts = c["last_positions"].to(ElementType::kI64).reshape({given[0].size(0)}) + 1;
  const Expr starts =
      counts - (c.has("query_lengths") ? c["query_lengths"].to(ElementType::kI64) : minimum(counts, length));
  c.require_within(counts, 0, room, "number of keys");
  c.require_within(starts, 0, min(past, room - length), "number of earlier keys");

  Expr positions = c.find("position_ids");
  if (!positions) positions = starts.unsqueeze(1) + c.emitter().iota({ElementType::kI64, {1, length}}, 1);
  if (c.flag("do_rotary")) c.require_within(positions, 0, min(c["cos"].size(0), c["sin"].size(0)) - 1, "position");
  const auto present = [&](const char* name, Expr update) {
    const Scalar zero = Scalar::from_int(update.type(), 0);
    if (!c.has(name)) return write_to_cache(update.full(update.sizes_with(2, room), zero), 2, starts, update);
    if (c[name].type() != update.type())
      refuse("the cache holds {}, but the keys are {}", canter::name(c[name].type()), canter::name(update.type()));
    return write_to_cache(c[name].pad(update.full({}, zero), Sizes(4, 0), Sizes{0, 0, room - past, 0}), 2, starts,
                          update);
  };
  const Expr key = present("past_key", placed_heads(c, given[1], "k", positions)),
             value = present("past_value", given[2]);

  const auto weigh = [&](Expr scores) {
    scores = capped(c, scores);
    if (const Expr bias = c.find("attention_bias")) {
      const Expr padded =
          bias.pad(bias.emitter().number(bias.type(), 0), Sizes(4, 0), Sizes{0, 0, 0, room - bias.size(3)});
      scores = apply_mask(scores, first_keys(padded, scores, room));
    }
    const Expr behind = scores.indices(-2) + starts.along(0, 4) - scores.indices(-1);
    Expr shown = scores.indices(-1) < counts.along(0, 4);
    if (c.flag("causal", true)) shown = shown & (behind >= 0.0);
    if (const int64_t window = c.integer("local_window_size", -1); window >= 0) shown = shown & (behind < Size(window));
    return softmax_with_sink(c, only_where(shown, scores));
  };
  const Expr query = widen(placed_heads(c, given[0], "q", positions));
  const Expr y = attend(c, query, key, value, counts.reduce(kMaximum, Dims{0}), 1 - is_less(past, total), weigh);
  return Exprs{merge_heads(y.to(given[0].type())), key, value};
}

constexpr Builtin kOps[] = {
    {"com.microsoft.GroupQueryAttention",
     "query key? value? past_key? past_value? last_positions total_length cos? sin? position_ids? attention_bias? "
     "head_sink? k_scale? v_scale? q_norm_weight? k_norm_weight? query_lengths? num_heads kv_num_heads scale? softcap? "
     "causal? local_window_size? do_rotary? rotary_interleaved? smooth_softmax? qk_norm_epsilon? q_norm_epsilon? "
     "k_norm_epsilon? qk_output? sliding_window_cache? kv_cache_bit_width? k_quant_type? v_quant_type?",
     group_query_attention},
    {"onnx.TensorScatter", "cache update write_indices? axis? mode?", tensor_scatter},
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

Expr split_heads(Expr x, Size heads) {
  if (x.rank() != 3) refuse("expected [batch, length, heads * size], not {}", to_string(x.sizes()));
  return x.reshape({x.size(0), x.size(1), heads, x.size(2) / heads}).move_axis(2, 1);
}

Expr merge_heads(Expr x) { return x.move_axis(1, 2).reshape({x.size(0), x.size(2), x.size(1) * x.size(3)}); }

std::span<const Builtin> attention_ops() { return kOps; }

}  // namespace canter::graph
