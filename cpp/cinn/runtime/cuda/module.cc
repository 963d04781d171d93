#include "cinn/runtime/cuda/module.h"

#include "cinn/common/error.h"

namespace cinn::runtime::cuda {

Module::~Module() {
  for (const auto& [device, loaded] : loaded_) {
    device->Retire([module = loaded.module] { TheDriver().ModuleUnload(module); });
  }
}

CUfunc_st* Module::Function(Device& device, const std::string& name, int shared_bytes) const {
  const ContextScope scope(device);
  const OutsideCapture outside;
  const std::lock_guard lock(mutex_);
  if (!loaded_.contains(&device)) loaded_.emplace(&device, Loaded{Load(device)});
  Loaded& loaded = loaded_.at(&device);
  CUfunc_st* function = nullptr;
  Check(TheDriver().ModuleGetFunction(&function, loaded.module, name.c_str()), Str("find ", name));
  // Also below 48 KB, since static shared memory counts toward that default.
  if (int& allowed = loaded.allowed_shared_bytes[name]; shared_bytes > allowed) {
    Check(TheDriver().FuncSetAttribute(function, kMaxDynamicSharedBytes, shared_bytes),
          Str("give a block ", shared_bytes, " bytes of shared memory"));
    allowed = shared_bytes;
  }
  return function;
}

CUmod_st* Module::Load(const Device& device) const {
  CUmod_st* module = nullptr;
  const Result result = TheDriver().ModuleLoadData(&module, cubin_.data());
  const int capability = device.capability();
  const bool fits = capability / 10 == architecture_ / 10 && capability >= architecture_;
  if (result == kNoBinaryForGpu || (result != kSuccess && !fits)) {
    throw DeviceError("this program was compiled for sm_", architecture_, ", and GPU ",
                      device.ordinal(), " is sm_", capability,
                      "; compile it for a target with the feature \"sm_", capability, "\"");
  }
  Check(result, "load a kernel");
  return module;
}

}  // namespace cinn::runtime::cuda
