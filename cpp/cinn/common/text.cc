#include "cinn/common/text.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace cinn {

std::string FormatFloat(double value) {
  std::array<char, 32> digits{};
  std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return text;
}

std::string Quote(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else if (static_cast<unsigned char>(c) < ' ') {
      quoted += {'\\', 'x', kHex[c / 16], kHex[c % 16]};
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

bool IsIdentifierChar(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

std::string QuoteName(std::string_view name) {
  const bool plain = !name.empty() && name[0] > '9' && std::ranges::all_of(name, IsIdentifierChar);
  return plain ? std::string(name) : Quote(name);
}

}  // namespace cinn
