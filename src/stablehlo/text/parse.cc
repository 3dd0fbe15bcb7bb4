#include "stablehlo/text/parse.h"

#include <algorithm>
#include <tuple>

#include "base/float_mode.h"
#include "base/mistaken_file.h"
#include "stablehlo/text/module_parser.h"
#include "stablehlo/verify.h"

namespace canter::stablehlo {
namespace {

// Names what a file is, if it is something that people mistake for MLIR text.
Status check_is_text(std::string_view text) {
  if (text.size() >= Span::kNowhere) return error("the text is 4 GiB or more; keep large weights in a parameter file");
  if (text.starts_with("ML\xEFR")) return error("this is MLIR bytecode, not text");
  if (const auto mistake = mistaken_file(text)) return error("the file {}", *mistake);
  // The first field of a ModelProto is its IR version, which is small.
  if (text.size() > 2 && text[0] == '\x08' && text[1] > 0 && text[1] < ' ') {
    return error("this looks like an ONNX model").hint("`canter import` converts one");
  }
  if (text.starts_with("HloModule ")) return error("this is XLA's HLO text, not StableHLO");
  if (text.substr(0, 256).find('\0') != std::string_view::npos) return error("this is a binary file, not MLIR text");
  return {};
}

}  // namespace

Result<Module> parse(std::string_view text, Span part) {
  const DefaultFloatMode float_mode;
  CANTER_TRY(check_is_text(text));
  const Span whole{0, static_cast<uint32_t>(text.size())};
  if (!part.known()) part = whole;
  // One part of a split file may be empty, as before a leading `// -----`.
  if (part == whole && Scanner(text, whole).at_end()) {
    return error("the file holds no program, only space and comments");
  }
  Module module;
  std::vector<Diagnostic> errors = ModuleParser(module, text, part).run();
  const Status verified = errors.empty() ? verify(module) : verify_remains(module);
  errors.insert(errors.end(), verified.diagnostics().begin(), verified.diagnostics().end());
  if (errors.empty()) return module;
  std::ranges::sort(errors, {}, [](const Diagnostic& d) { return std::tie(d.span.begin, d.message); });
  Status status;
  for (Diagnostic& diagnostic : errors) status.merge(std::move(diagnostic));
  return status;
}

std::vector<Span> split_parts(std::string_view text) {
  constexpr std::string_view kMarker = "// -----";
  if (text.size() >= Span::kNowhere) return {Span()};
  const auto is_edge = [&](size_t at) { return at >= text.size() || text[at] == '\n' || text[at] == '\r'; };
  std::vector<Span> parts;
  size_t begin = 0;
  for (size_t at = text.find(kMarker); at != std::string_view::npos; at = text.find(kMarker, at + 1)) {
    // As in MLIR, a marker still counts when it has been commented out once more.
    const size_t before = at == 0 ? std::string_view::npos : text.find_last_not_of(" \t/", at - 1);
    const size_t after = std::min(text.find_first_not_of(" \t", at + kMarker.size()), text.size());
    if (!is_edge(before) || !is_edge(after)) continue;
    parts.push_back({static_cast<uint32_t>(begin), static_cast<uint32_t>(at - begin)});
    begin = after;
  }
  parts.push_back({static_cast<uint32_t>(begin), static_cast<uint32_t>(text.size() - begin)});
  return parts;
}

}  // namespace canter::stablehlo
