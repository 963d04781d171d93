// Building strings for messages, the text form and generated source.
#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <string_view>

namespace cinn {

/// The shortest text that reads back as `value`. Never looks like an integer.
std::string FormatFloat(double value);

inline void AppendTo(std::string& text, std::string_view piece) { text += piece; }

template <class T>
  requires std::is_arithmetic_v<T>
void AppendTo(std::string& text, T number) {
  if constexpr (std::same_as<T, char>) {
    text += number;
  } else if constexpr (std::floating_point<T>) {
    text += FormatFloat(number);
  } else {
    text += std::to_string(number);
  }
}

template <class T>
  requires requires(const T& value) { value.str(); }
void AppendTo(std::string& text, const T& value) {
  text += value.str();
}

/// Concatenates strings, numbers and anything that has `str()`.
template <class... Pieces>
std::string Str(const Pieces&... pieces) {
  std::string text;
  (AppendTo(text, pieces), ...);
  return text;
}

template <class Range, class Format = std::identity>
std::string Join(const Range& items, std::string_view separator = ", ", Format format = {}) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += before;
    AppendTo(text, std::invoke(format, item));
    before = separator;
  }
  return text;
}

/// "[a, b, c]".
template <class Range, class Format = std::identity>
std::string ListStr(const Range& items, Format format = {}) {
  return "[" + Join(items, ", ", format) + "]";
}

/// `text` in double quotes, with quotes, backslashes and control characters escaped.
std::string Quote(std::string_view text);

/// `name` itself if it is an identifier, and quoted if not.
std::string QuoteName(std::string_view name);

bool IsIdentifierChar(char c);

}  // namespace cinn
