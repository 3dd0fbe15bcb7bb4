#include "hlo/text/scanner.h"

#include <algorithm>
#include <charconv>

namespace canter::hlo::text {
namespace {

constexpr std::string_view kSpace = " \t\r\n";
constexpr size_t kLongestQuote = 40;  // Of the text in a message.

bool starts_word(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_'; }
bool continues_word(char c) { return starts_word(c) || is_digit(c) || c == '.' || c == '-'; }
bool is_quote(char c) { return c == '"' || c == '\''; }

std::string_view leading_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, continues_word)};
}

}  // namespace

Scanner::Scanner(std::string_view text, Span part, Status& status)
    : text_(text), next_(part.begin), end_(part.begin + part.size), token_end_(next_), status_(status) {
  advance(rest().starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

void Scanner::advance(size_t bytes) {
  token_end_ = next_ += bytes;
  while (true) {
    const std::string_view text = rest();
    if (text.empty()) return;
    if (text[0] <= ' ' && kSpace.find(text[0]) != kSpace.npos) {
      ++next_;
    } else if (const size_t end = text[0] == '/' ? comment_end(next_) : next_; end > next_) {
      next_ = end;
    } else {
      return;
    }
  }
}

size_t Scanner::comment_end(size_t at) const {
  const std::string_view text = text_.substr(at, end_ - at);
  if (text.starts_with("//")) return at + std::min(text.find_first_of("\r\n"), text.size());
  if (!text.starts_with("/*")) return at;
  if (const size_t close = text.find("*/", 2); close != text.npos) return at + close + 2;
  fail(error("this comment is never closed").at(span_of(text.substr(0, 2))));
  return end_;
}

bool Scanner::at(std::string_view token) const {
  return rest().starts_with(token) &&
         (token.size() == 1 || !starts_word(token[0]) || !continues_word(peek(token.size())));
}

bool Scanner::accept(std::string_view token) {
  if (!at(token)) return false;
  advance(token.size());
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) expected(fmt::format("'{}'", token));
}

void Scanner::expect_end() {
  if (!at_end()) expected("nothing more");
}

Span Scanner::span_of(std::string_view text) const {
  return {static_cast<uint32_t>(text.data() - text_.data()), static_cast<uint32_t>(text.size())};
}

std::string_view Scanner::word() {
  const std::string_view text = starts_word(peek()) ? leading_word(rest()) : rest().substr(0, 0);
  if (!text.empty()) advance(text.size());
  return text;
}

std::string_view Scanner::name(std::string_view what) {
  if (peek() == '%' && starts_word(peek(1))) ++next_;
  const std::string_view text = word();
  if (text.empty()) expected(what);
  return text;
}

int64_t Scanner::integer() {
  const std::string_view text = rest();
  int64_t value = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value);
  const std::string_view digits(text.begin(), end);
  if (digits.empty()) {
    expected("an integer");
  } else if (problem != std::errc() || value == INT64_MIN) {
    fail(error("{} is too large", digits.substr(0, kLongestQuote)).at(span_of(digits)));
  }
  advance(digits.size());
  return ok() ? value : 0;
}

double Scanner::real() {
  const std::string_view text = rest();
  double value = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value);
  if (problem != std::errc()) expected("a number in the range of f64");
  advance(end - text.begin());
  return value;
}

bool Scanner::boolean() {
  if (accept("true")) return true;
  if (!accept("false")) expected("true or false");
  return false;
}

Dims Scanner::integers() {
  Dims values;
  list("{", "}", [&] { values.push_back(integer()); });
  return values;
}

size_t Scanner::string_end(size_t at) const {
  for (size_t i = at + 1; i < end_; i += text_[i] == '\\' ? 2 : 1) {
    if (text_[i] == text_[at]) return i + 1;
  }
  fail(error("this string has no closing quote").at(span_of(text_.substr(at, 1))));
  return end_;
}

std::string Scanner::string() {
  constexpr std::string_view kEscapes = "abfnrtv\\\"'?", kEscaped = "\a\b\f\n\r\t\v\\\"'?";
  if (!is_quote(peek())) expected("a string");
  const size_t end = ok() ? string_end(next_) : end_;
  std::string bytes;
  for (size_t i = next_ + 1; ok() && i + 1 < end; ++i) {
    if (text_[i] != '\\') {
      bytes += text_[i];
    } else if (const size_t known = kEscapes.find(text_[++i]); known != kEscapes.npos) {
      bytes += kEscaped[known];
    } else {
      const bool hex = text_[i] == 'x';
      const std::string_view digits = text_.substr(i + hex, std::min<size_t>(hex ? 2 : 3, end - i - hex));
      uint8_t byte = 0;
      const auto [stop, problem] = std::from_chars(digits.begin(), digits.end(), byte, hex ? 16 : 8);
      if (problem != std::errc()) fail(error("unknown escape in a string").at(span_of(text_.substr(i - 1, 2))));
      bytes += static_cast<char>(byte);
      i = stop - text_.data() - 1;
    }
  }
  advance(end - next_);
  return bytes;
}

Span Scanner::pass_over(bool one_group) {
  constexpr std::string_view kOpeners = "([{", kClosers = ")]}";
  const uint32_t begin = next_;
  std::vector<uint32_t> open;
  size_t at = begin;
  while (ok() && at < end_) {
    const char c = text_[at];
    if (const size_t end = c == '/' ? comment_end(at) : at; end > at) {
      if (open.empty()) break;
      at = end;
      continue;
    }
    const size_t closer = kClosers.find(c);
    if (open.empty() && (c == ',' || closer != kClosers.npos || kSpace.find(c) != kSpace.npos)) {
      // A literal stands apart from its shape.
      const bool goes_on = at > begin && kClosers.find(text_[at - 1]) != kClosers.npos;
      if (!goes_on || !text_.substr(at, end_ - at).starts_with(" {")) break;
    }
    if (closer != kClosers.npos) {
      if (text_[open.back()] != kOpeners[closer]) break;
      open.pop_back();
    } else if (kOpeners.find(c) != kOpeners.npos) {
      open.push_back(at);
    }
    at = is_quote(c) ? string_end(at) : at + 1;
    if (one_group && open.empty()) break;
  }
  if (!open.empty()) fail(error("this '{}' is never closed", text_[open.back()]).at({open.back(), 1}));
  if (at == begin) expected("a value");
  advance(at - begin);
  return span_from(begin);
}

void Scanner::fail(Status failure) const {
  if (ok()) status_ = std::move(failure);
}

void Scanner::expected(std::string_view what) const {
  if (!ok()) return;
  if (at_end()) {
    return fail(
        error("expected {}{}", what, end_ == text_.size() ? ", but the text ends here" : "").at({token_end_, 0}));
  }
  if (const auto byte = static_cast<uint8_t>(peek()); byte < ' ' || byte >= 0x7F) {
    return fail(error("expected {}, found the byte 0x{:02X}", what, byte).at({next_, 1}));
  }
  const bool is_name = continues_word(peek()) || peek() == '%';
  const std::string_view found = rest().substr(0, 1 + (is_name ? leading_word(rest().substr(1)).size() : 0));
  fail(error("expected {}, found '{}'", what, found.substr(0, kLongestQuote)).at(span_of(found)));
}

}  // namespace canter::hlo::text
