#pragma once

#include <cstdint>
#include <string_view>

namespace cinn {

/// The CRC-32 of zlib and PNG. `so_far` is that of the bytes before these.
uint32_t Crc32(std::string_view bytes, uint32_t so_far = 0);

}  // namespace cinn
