#include "cinn/backend/cuda/nvrtc/architecture.h"

#include <algorithm>
#include <array>

#include "cinn/common/error.h"
#include "cinn/runtime/cuda/device.h"

namespace cinn::backend::cuda {
namespace {

constexpr int kKiB = 1024;

/// Shared memory is a multiprocessor's (cuda_occupancy.h), less 1 KiB that the driver keeps. From
/// sm_90 on, ptxas names the same limits.
constexpr std::array kArchitectures = {
    Architecture{80, 108, 163 * kKiB},  Architecture{86, 84, 99 * kKiB},
    Architecture{87, 16, 163 * kKiB},   Architecture{88, 12, 99 * kKiB},
    Architecture{89, 128, 99 * kKiB},   Architecture{90, 132, 227 * kKiB},
    Architecture{100, 148, 227 * kKiB}, Architecture{103, 148, 227 * kKiB},
    Architecture{110, 20, 227 * kKiB},  Architecture{120, 170, 99 * kKiB},
    Architecture{121, 48, 99 * kKiB},
};

std::string NameOf(const Architecture& architecture) { return Str("sm_", architecture.number); }

std::string KnownNames() { return Join(kArchitectures, ", ", NameOf); }

Architecture NamedOrPresent(const Target& target) {
  for (const std::string& feature : target.features) {
    if (!feature.starts_with("sm_")) continue;
    const auto named = std::ranges::find(kArchitectures, feature, NameOf);
    if (named != kArchitectures.end()) return *named;
    throw ValueError("expected an architecture of sm_80 or later (", KnownNames(), "), got ",
                     Quote(feature));
  }
  namespace gpu = runtime::cuda;
  const int number = gpu::HasDriver() ? gpu::Device::Get(gpu::CurrentDevice()).capability() : 90;
  const auto found = std::ranges::find(kArchitectures, number, &Architecture::number);
  if (found != kArchitectures.end()) return *found;
  throw DeviceError("the GPU is sm_", number, ", and cinn supports ", KnownNames(),
                    "; use another GPU, or compile for the CPU");
}

}  // namespace

Architecture ChosenArchitecture(const Target& target) {
  Architecture architecture = NamedOrPresent(target);
  architecture.allows_tf32 = std::ranges::count(target.features, "tf32") > 0;
  return architecture;
}

}  // namespace cinn::backend::cuda
