// The part of common/target.h that needs the GPU back end.
#include "cinn/backend/cuda/nvrtc/architecture.h"
#include "cinn/backend/cuda/nvrtc/nvrtc_library.h"
#include "cinn/common/error.h"
#include "cinn/common/target.h"
#include "cinn/runtime/cuda/driver.h"

namespace cinn::common {

bool IsCompiledWithCuda() {
  if (!runtime::cuda::HasDriver()) return false;
  try {
    backend::cuda::ChosenArchitecture(DefaultNVGPUTarget());
    backend::cuda::TheNvrtc();
    return true;
  } catch (const Error&) {
    return false;
  }
}

Target DefaultTarget() { return IsCompiledWithCuda() ? DefaultNVGPUTarget() : DefaultHostTarget(); }

}  // namespace cinn::common
