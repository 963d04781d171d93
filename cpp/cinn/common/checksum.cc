#include "cinn/common/checksum.h"

#include <array>
#include <cstring>

namespace cinn {
namespace {

constexpr size_t kStride = 16;

/// kTables[n][byte] is the remainder of that byte with n zero bytes after it.
constexpr auto kTables = [] {
  std::array<std::array<uint32_t, 256>, kStride> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * 0xedb88320;
      table[byte] = remainder;
    }
  }
  return tables;
}();

}  // namespace

uint32_t Crc32(std::string_view bytes, uint32_t so_far) {
  uint32_t crc = ~so_far;
  for (; bytes.size() >= kStride; bytes.remove_prefix(kStride)) {
    std::array<uint32_t, kStride / 4> words;
    std::memcpy(words.data(), bytes.data(), kStride);
    words[0] ^= crc;
    crc = 0;
#pragma GCC unroll 16
    for (size_t i = kStride; i-- > 0;)
      crc ^= kTables[kStride - 1 - i][words[i / 4] >> (i % 4 * 8) & 0xff];
  }
  for (const char byte : bytes) crc = crc >> 8 ^ kTables[0][(crc ^ byte) & 0xff];
  return ~crc;
}

}  // namespace cinn
