// Tokens for the parsers of dimensions and programs.
#pragma once

#include <string>
#include <string_view>

#include "cinn/common/error.h"

namespace cinn {

/// Every method first skips white space and `#` comments.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  bool AtEnd() { return Peek() == '\0' && position_ == text_.size(); }
  /// The next character, or '\0' at the end.
  char Peek();
  /// Consumes `punctuation` if it comes next.
  bool Accept(std::string_view punctuation);
  void Expect(std::string_view punctuation);
  /// An identifier or a quoted string: the inverse of QuoteName.
  std::string Name();
  /// A run of letters, digits, signs and points, such as `-1.5e-3`, `inf` or `true`.
  std::string_view Literal();
  std::string_view Digits();

  /// Reads `item (, item)*`, or nothing, and then `close`.
  template <class ReadItem>
  void ItemsUntil(std::string_view close, ReadItem read_item) {
    if (Accept(close)) return;
    do read_item();
    while (Accept(","));
    Expect(close);
  }

  Error Unexpected(std::string_view wanted);
  size_t line() const;

 private:
  std::string_view TakeWhile(bool (*belongs)(char), std::string_view wanted);

  std::string_view text_;
  size_t position_ = 0;
};

}  // namespace cinn
