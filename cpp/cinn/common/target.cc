#include "cinn/common/target.h"

#include <array>

#include "cinn/common/text.h"

namespace cinn::common {

std::string Target::str() const {
  static constexpr std::array kSystems = {"unk", "linux", "windows"};
  static constexpr std::array kArchitectures = {"unk", "x86", "arm", "nvgpu"};
  static constexpr std::array kBits = {"unk", "32", "64"};
  return Str("Target<", kSystems.at(static_cast<size_t>(os)), ",",
             kArchitectures.at(static_cast<size_t>(arch)), ",", kBits.at(static_cast<size_t>(bits)),
             ">");
}

Target DefaultHostTarget() {
#ifdef __aarch64__
  return {Target::OS::Linux, Target::Arch::ARM, Target::Bit::k64, {}};
#else
  return {Target::OS::Linux, Target::Arch::X86, Target::Bit::k64, {}};
#endif
}

Target DefaultNVGPUTarget() {
  return {Target::OS::Linux, Target::Arch::NVGPU, Target::Bit::k64, {}};
}

}  // namespace cinn::common
