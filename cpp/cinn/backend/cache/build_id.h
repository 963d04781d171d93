// Tells one build of a library from another.
#pragma once

#include <string>

namespace cinn::backend {

/// The hash that the linker took of the loaded library or program that holds `address`. Empty if it
/// took none.
std::string BuildIdOf(const void* address);

}  // namespace cinn::backend
