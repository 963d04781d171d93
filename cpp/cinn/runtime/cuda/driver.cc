#include "cinn/runtime/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>

#include "cinn/common/error.h"
#include "cinn/common/global_lock.h"

namespace cinn::runtime::cuda {
namespace {

constexpr const char* kForkRemedy =
    "a process that is forked after its parent used CUDA cannot use it; start processes with "
    "\"spawn\" or exec";

std::atomic<bool> is_forked = false;

std::string Describe(const Driver& driver, Result result) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (driver.GetErrorName(result, &name) != kSuccess ||
      driver.GetErrorString(result, &text) != kSuccess) {
    return Str("CUDA error ", result);
  }
  return Str(text, " (", name, ")");
}

/// Fills in `driver`, and returns why it cannot be used, or nothing.
std::string Start(Driver& driver) {
  const auto no_fork = DelayFork();
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) {
    return Str("found no NVIDIA driver (", dlerror(), "); install one, or compile for the CPU");
  }
  std::string missing;
#define CINN_FIND(name, symbol, ...)                                              \
  driver.name = reinterpret_cast<decltype(driver.name)>(dlsym(library, #symbol)); \
  if (driver.name == nullptr) missing = #symbol;
  CINN_DRIVER_FUNCTIONS(CINN_FIND)
#undef CINN_FIND
  int version = 0;
  if (driver.DriverGetVersion != nullptr && driver.DriverGetVersion(&version) == kSuccess &&
      version < kOldestDriver) {
    return Str("the NVIDIA driver is too old: it supports CUDA ", version / 1000, ".",
               version % 1000 / 10, ", and cinn needs CUDA 13; update it to 580 or later");
  }
  if (!missing.empty()) {
    return Str("the NVIDIA driver lacks ", missing, "; install one that supports CUDA 13");
  }
  int count = 0;
  Result result = driver.Init(0);
  if (result == kSuccess) result = driver.DeviceGetCount(&count);
  if (result != kSuccess && result != kNoDevice) {
    return Str("the NVIDIA driver failed to start: ", Describe(driver, result), "; ",
               result == kNotInitialized ? kForkRemedy : "check that nvidia-smi works");
  }
  if (count == 0) {
    return "the NVIDIA driver found no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES, or compile "
           "for the CPU";
  }
  pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  return "";
}

struct Loaded {
  Driver driver{};
  std::string problem = Start(driver);
};

const Loaded& Load() {
  static const auto* const kLoaded = new Loaded;  // Other threads may use it during exit.
  return *kLoaded;
}

}  // namespace

bool HasDriver() { return Load().problem.empty() && !is_forked; }

const Driver& TheDriver() {
  const Loaded& loaded = Load();
  if (!loaded.problem.empty()) throw DeviceError(loaded.problem);
  if (is_forked) throw DeviceError(kForkRemedy);
  return loaded.driver;
}

void Check(Result result, std::string_view action) {
  if (result == kSuccess) return;
  throw Error(result == kOutOfMemory ? ErrorKind::kMemory : ErrorKind::kDevice,
              Str("the GPU failed to ", action, ": ", Describe(TheDriver(), result)));
}

}  // namespace cinn::runtime::cuda
