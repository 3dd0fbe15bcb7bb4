#include "cli/explain/places.h"

#include <algorithm>
#include <map>

#include "base/lines.h"
#include "stablehlo/artifact.h"
#include "stablehlo/location.h"

namespace canter::cli {
namespace {

using stablehlo::Attr;
using stablehlo::AttrKind;

// Such as "jit(f)/encoder/mul". Some versions of JAX wrap that in the op's type, which ends in a colon.
std::string_view name_of(Attr location) {
  while (location.is(AttrKind::kNameLoc) && location.text().ends_with(':') && !location.items().empty())
    location = location.items()[0];
  return location.is(AttrKind::kNameLoc) ? location.text() : "";
}

// The parts of a name before its last, which is the op's own. A transformation may enclose several, as in "jvp(a/b)".
std::vector<std::string_view> outer_parts(std::string_view name) {
  std::vector<std::string_view> parts;
  int depth = 0;
  for (size_t begin = 0, at = 0; at < name.size(); ++at) {
    depth += (name[at] == '(') - (name[at] == ')');
    if (name[at] != '/' || depth > 0) continue;
    parts.push_back(name.substr(begin, at - begin));
    begin = at + 1;
  }
  return parts;
}

// Whether JAX adds it by itself: for a function, for control flow, or for a transformation with no scope inside.
bool is_added_by_jax(std::string_view part) {
  constexpr std::string_view kControlFlow[] = {"while", "body",        "cond",      "body_pred",
                                               "scan",  "closed_call", "checkpoint"};
  return part.empty() || part.find("jit(") != part.npos || part.find("()") != part.npos ||
         (part.starts_with("branch_") && part.ends_with("_fun")) || std::ranges::count(kControlFlow, part) > 0;
}

std::string scope_of(std::span<const stablehlo::Op* const> path) {
  std::vector<std::string_view> parts;
  for (size_t i = path.size(); i-- > 0;) {
    const std::vector<std::string_view> more = outer_parts(name_of(path[i]->location()));
    // Older versions of JAX name an op in a function from the top, as its first caller saw it.
    if (!parts.empty() && !more.empty() && more[0] == parts[0] && more[0].starts_with("jit(")) parts.clear();
    parts.insert(parts.end(), more.begin(), more.end());
  }
  std::erase_if(parts, is_added_by_jax);
  std::string scope;
  for (const std::string_view part : parts) scope.append(scope.empty() ? "" : "/").append(part);
  return scope;
}

}  // namespace

Places::Places(const api::Source& source, const stablehlo::Module& module, const cpu::CallSites& call_sites)
    : origins_(module), call_sites_(call_sites) {
  const std::string_view text = stablehlo::is_bytecode(source.bytes()) ? "" : source.bytes();
  const char line_break = line_break_of(text);
  for (size_t at = 0; at < text.size(); at = std::min(text.find(line_break, at), text.size()) + 1)
    starts_.push_back(at);
}

std::vector<SourceOp> Places::sources_of(std::span<const cpu::Details::Part> ops) const {
  // By the offsets of the calls and then of the op.
  std::map<std::vector<uint32_t>, SourceOp> found;
  double total = 0;
  for (const auto& [origin, cost, type] : ops) {
    const std::vector<const stablehlo::Op*> path = path_to(origin.span);
    if (path.empty()) continue;
    std::vector<uint32_t> offsets;
    for (size_t i = path.size(); i-- > 0;) offsets.push_back(path[i]->span().begin);
    const auto [entry, is_new] = found.try_emplace(std::move(offsets));
    if (is_new) entry->second = describe(path);
    entry->second.share += cost;
    total += cost;
  }
  std::vector<SourceOp> sources;
  for (auto& [offsets, source] : found) sources.emplace_back(std::move(source)).share /= total;
  return sources;
}

std::vector<const stablehlo::Op*> Places::path_to(Span span) const {
  std::vector<const stablehlo::Op*> path;
  do {
    if (const stablehlo::Op* op = origins_.find(span)) path.push_back(op);
    span = call_sites_.caller_of(span);
  } while (span.known());
  return path;
}

SourceOp Places::describe(std::span<const stablehlo::Op* const> path) const {
  const stablehlo::Op& op = *path[0];
  SourceOp source{.name = std::string(op.name()), .scope = scope_of(path)};
  const auto add = [&](std::string_view part) { source.place.append(source.place.empty() ? "" : ", ").append(part); };
  if (!starts_.empty()) {
    source.line = fmt::format("line {}", std::ranges::upper_bound(starts_, op.span().begin) - starts_.begin());
    add(source.line);
  }
  for (const stablehlo::Op* level : path) {
    const Attr line = innermost_line(level->location());
    if (line.dims().empty()) continue;
    source.line = fmt::format("{}:{}", line.text(), line.dims()[0]);
    add(source.line);
    break;
  }
  if (const std::string_view name = name_of(op.location()); !name.empty()) add(name);
  return source;
}

}  // namespace canter::cli
