// The bytes of one file in the disk cache.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cinn::backend {

/// What a compiler made of a source, such as an object file and the names of its functions.
using Artifacts = std::vector<std::string>;

/// A hash as 16 hexadecimal digits. It is no proof of equality.
std::string Digest(std::string_view bytes);

/// The format's version, a checksum of the rest, the whole key, and then each artifact.
std::string EncodeEntry(std::string_view key, const Artifacts& artifacts);

/// Nothing if `bytes` are damaged, of another format, or for another key.
std::optional<Artifacts> DecodeEntry(std::string_view key, std::string_view bytes);

}  // namespace cinn::backend
