#include "cinn/backend/cache/cache_entry.h"

#include <charconv>

#include "cinn/common/text.h"

namespace cinn::backend {
namespace {

constexpr std::string_view kFormat = "cinn code 1\n";
constexpr size_t kDigits = 16;

std::string Hexadecimal(size_t number) {
  std::string digits(kDigits, '0');
  for (size_t i = kDigits; i-- > 0; number /= 16) digits[i] = "0123456789abcdef"[number % 16];
  return digits;
}

std::string WithLength(std::string_view field) { return Str(Hexadecimal(field.size()), field); }

bool Skip(std::string_view expected, std::string_view& bytes) {
  if (!bytes.starts_with(expected)) return false;
  bytes.remove_prefix(expected.size());
  return true;
}

}  // namespace

std::string Digest(std::string_view bytes) {
  return Hexadecimal(std::hash<std::string_view>{}(bytes));
}

std::string EncodeEntry(std::string_view key, const Artifacts& artifacts) {
  const std::string fields = WithLength(key) + Join(artifacts, "", WithLength);
  return Str(kFormat, Digest(fields), fields);
}

std::optional<Artifacts> DecodeEntry(std::string_view key, std::string_view bytes) {
  if (!Skip(kFormat, bytes) || bytes.size() < kDigits ||
      !Skip(Digest(bytes.substr(kDigits)), bytes) || !Skip(WithLength(key), bytes))
    return std::nullopt;
  Artifacts artifacts;
  while (bytes.size() >= kDigits) {
    size_t length = 0;
    const std::string_view digits = bytes.substr(0, kDigits);
    std::from_chars(digits.data(), digits.data() + digits.size(), length, 16);
    bytes.remove_prefix(artifacts.emplace_back(bytes.substr(kDigits, length)).size() + kDigits);
  }
  return artifacts;
}

}  // namespace cinn::backend
