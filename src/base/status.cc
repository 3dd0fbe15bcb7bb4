#include "base/status.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "base/lines.h"

namespace canter {
namespace {

// Exports put a whole signature or constant on one line; show this many bytes on each side of the place.
constexpr size_t kContextBytes = 100;

bool continues_character(char c) { return (c & 0xC0) == 0x80; }

size_t count_characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

std::string headline(const Diagnostic& d) {
  return d.constraint.empty() ? d.message : fmt::format("{} [{}]", d.message, d.constraint);
}

std::string render_with_caret(const Diagnostic& d, std::string_view file, std::string_view text) {
  const size_t at = std::min<size_t>(d.span.begin, text.size());
  const std::string_view before = text.substr(0, at);
  const char line_break = line_break_of(text);
  const size_t line_begin = before.rfind(line_break) + 1;  // npos + 1 is the start of the text.
  const size_t line_end = std::min(text.find_first_of("\r\n", at), text.size());
  const size_t line = std::ranges::count(before, line_break) + 1;

  size_t begin = at - std::min(at - line_begin, kContextBytes);
  size_t end = std::min(line_end, at + kContextBytes);
  while (begin < at && continues_character(text[begin])) ++begin;
  while (end > at && end < line_end && continues_character(text[end])) --end;
  const std::string_view lead = begin > line_begin ? "..." : "";
  std::string shown(text.substr(begin, end - begin));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');

  const size_t indent = lead.size() + count_characters(text.substr(begin, at - begin));
  const size_t width = std::max<size_t>(1, count_characters(text.substr(at, std::min<size_t>(d.span.size, end - at))));
  const std::string number = fmt::format("{:5}", line);
  return fmt::format("{}:{}:{}: error: {}\n{} | {}{}{}\n{:{}} | {:{}}^{:~<{}}{}{}\n", file, line,
                     count_characters(before.substr(line_begin)) + 1, headline(d), number, lead, shown,
                     end < line_end ? "..." : "", "", number.size(), "", indent, "", width - 1,
                     d.hint.empty() ? "" : " ", d.hint);
}

}  // namespace

Status::Status(Diagnostic diagnostic) { own().push_back(std::move(diagnostic)); }

std::vector<Diagnostic>& Status::own() {
  if (diagnostics_.use_count() != 1) {
    const auto shared = diagnostics();
    diagnostics_ = std::make_shared<std::vector<Diagnostic>>(shared.begin(), shared.end());
  }
  // use_count() orders nothing. What another thread read before it let go must come before what we write.
  std::atomic_thread_fence(std::memory_order_acquire);
  return *diagnostics_;
}

std::span<const Diagnostic> Status::diagnostics() const {
  if (ok()) return {};
  return *diagnostics_;
}

std::string Status::message() const {
  std::string text;
  for (const Diagnostic& d : diagnostics()) text += (text.empty() ? "" : "\n") + headline(d);
  return text;
}

Status Status::at(Span span) && {
  if (!ok() && !diagnostics_->back().span.known()) own().back().span = span;
  return std::move(*this);
}

Status Status::hint(std::string text) && {
  if (!ok()) own().back().hint = std::move(text);
  return std::move(*this);
}

Status Status::about(std::string_view argument) && {
  if (!ok() && diagnostics_->back().argument.empty()) own().back().argument = argument;
  return std::move(*this);
}

Status Status::on_axis(int64_t axis) && {
  if (!ok()) own().back().axis = axis;
  return std::move(*this);
}

Status Status::prefixed(std::string_view context) && {
  if (!ok()) own().back().message.insert(0, fmt::format("{}: ", context));
  return std::move(*this);
}

Status Status::coded(StatusCode code) && {
  if (!ok()) own().back().code = code;
  return std::move(*this);
}

void Status::merge(const Status& other) {
  for (const Diagnostic& d : other.diagnostics()) own().push_back(d);
}

Status verror(fmt::string_view format, fmt::format_args args) { return Diagnostic{fmt::vformat(format, args)}; }

std::string render(const Status& status, std::string_view file, std::string_view text) {
  std::string out;
  for (const Diagnostic& d : status.diagnostics()) {
    if (d.span.known()) {
      out += render_with_caret(d, file, text);
    } else {
      out += fmt::format("{}: error: {}{}{}\n", file, headline(d), d.hint.empty() ? "" : ": ", d.hint);
    }
  }
  return out;
}

void unreachable(const char* what) {
  std::fprintf(stderr, "canter: internal error: %s\n", what);
  std::abort();
}

}  // namespace canter
