#include "cinn/runtime/cuda/cublas.h"

#include <dlfcn.h>

#include <atomic>

#include "cinn/common/error.h"
#include "cinn/common/global_lock.h"

namespace cinn::runtime::cuda {
namespace {

std::atomic<void (*)()> preloader = nullptr;
std::atomic<bool> is_loaded = false;

Error Missing() {
  return DeviceError("a product of matrices needs cuBLAS 13, and found none (", dlerror(),
                     "); pip install \"cinn[cuda]\", or put its folder on LD_LIBRARY_PATH");
}

Cublas Load() {
  const auto no_fork = DelayFork();
  void* library = dlopen("libcublas.so.13", RTLD_NOW);
  if (library == nullptr) throw Missing();
  Cublas cublas{};
#define CINN_FIND(name, symbol, ...)                                              \
  cublas.name = reinterpret_cast<decltype(cublas.name)>(dlsym(library, #symbol)); \
  if (cublas.name == nullptr) throw Missing();
  CINN_CUBLAS_FUNCTIONS(CINN_FIND)
#undef CINN_FIND
  is_loaded = true;
  return cublas;
}

}  // namespace

const Cublas& TheCublas() {
  if (const auto preload = preloader.load(); preload != nullptr && !is_loaded) preload();
  static const Cublas kCublas = Load();
  return kCublas;
}

void SetCublasPreloader(void (*preload)()) { preloader = preload; }

void CheckCublas(int status, const char* action) {
  if (status == kCublasSuccess) return;
  throw Error(status == kCublasOutOfMemory ? ErrorKind::kMemory : ErrorKind::kDevice,
              Str("cuBLAS failed to ", action, ": ", TheCublas().GetStatusString(status)));
}

}  // namespace cinn::runtime::cuda
