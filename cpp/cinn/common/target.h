// The machine that a program is compiled for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cinn::common {

struct Target {
  enum class OS : uint8_t { Unk, Linux, Windows };
  enum class Arch : uint8_t { Unk, X86, ARM, NVGPU };
  enum class Bit : uint8_t { Unk, k32, k64 };

  OS os = OS::Unk;
  Arch arch = Arch::Unk;
  Bit bits = Bit::Unk;
  std::vector<std::string> features;

  bool defined() const { return os != OS::Unk && arch != Arch::Unk && bits != Bit::Unk; }
  std::string str() const;
  bool operator==(const Target&) const = default;
};

Target DefaultHostTarget();
Target DefaultNVGPUTarget();
/// The GPU where one can be used, and the host otherwise.
Target DefaultTarget();

/// Whether programs can run on a GPU: there is a driver, a supported device and NVRTC.
bool IsCompiledWithCuda();

}  // namespace cinn::common

namespace cinn {
using common::Target;
}  // namespace cinn
