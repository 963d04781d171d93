#include "cinn/common/scanner.h"

#include <algorithm>
#include <charconv>

namespace cinn {

char Scanner::Peek() {
  while (position_ < text_.size()) {
    const char c = text_[position_];
    if (c == '#') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (c == ' ' || c == '\t' || c == '\r' || c == '\n') {
      ++position_;
    } else {
      return c;
    }
  }
  return '\0';
}

bool Scanner::Accept(std::string_view punctuation) {
  Peek();
  if (!text_.substr(position_).starts_with(punctuation)) return false;
  position_ += punctuation.size();
  return true;
}

void Scanner::Expect(std::string_view punctuation) {
  if (!Accept(punctuation)) throw Unexpected(Str("'", punctuation, "'"));
}

std::string_view Scanner::TakeWhile(bool (*belongs)(char), std::string_view wanted) {
  if (!belongs(Peek())) throw Unexpected(wanted);
  const size_t start = position_;
  while (position_ < text_.size() && belongs(text_[position_])) ++position_;
  return text_.substr(start, position_ - start);
}

std::string Scanner::Name() {
  if (!Accept("\"")) return std::string(TakeWhile(IsIdentifierChar, "a name"));
  std::string name;
  while (position_ < text_.size()) {
    const std::string_view rest = text_.substr(position_++);
    if (rest[0] == '"') return name;
    if (rest.starts_with("\\x") && rest.size() >= 4) {
      unsigned char code = 0;
      if (std::from_chars(&rest[2], &rest[2] + 2, code, 16).ptr != &rest[2] + 2) {
        throw Unexpected("two hexadecimal digits");
      }
      name += static_cast<char>(code);
      position_ += 3;
    } else if (rest[0] == '\\' && rest.size() >= 2) {
      name += text_[position_++];
    } else {
      name += rest[0];
    }
  }
  throw Unexpected("a closing quote");
}

std::string_view Scanner::Literal() {
  return TakeWhile([](char c) { return IsIdentifierChar(c) || c == '.' || c == '-' || c == '+'; },
                   "a number");
}

std::string_view Scanner::Digits() {
  return TakeWhile([](char c) { return c >= '0' && c <= '9'; }, "a number");
}

Error Scanner::Unexpected(std::string_view wanted) {
  if (AtEnd()) return ValueError("expected ", wanted, ", got the end of the text");
  const std::string_view rest = text_.substr(position_);
  size_t length = std::min({rest.find('\n'), rest.size(), size_t{40}});
  // Half a UTF-8 character would make the message unreadable to Python.
  while (length < rest.size() && (rest[length] & 0xc0) == 0x80) ++length;
  return ValueError("expected ", wanted, ", got ", Quote(rest.substr(0, length)));
}

size_t Scanner::line() const { return 1 + std::ranges::count(text_.substr(0, position_), '\n'); }

}  // namespace cinn
