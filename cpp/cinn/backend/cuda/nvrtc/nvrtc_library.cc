#include "cinn/backend/cuda/nvrtc/nvrtc_library.h"

#include <dlfcn.h>

#include "cinn/common/error.h"
#include "cinn/common/global_lock.h"

namespace cinn::backend::cuda {
namespace {

Error Missing() {
  return DeviceError("found no NVRTC 13 (", dlerror(),
                     "); pip install \"cinn[cuda]\", or put its folder on LD_LIBRARY_PATH");
}

/// NVRTC opens this library by its bare name, and does not look in its own folder.
void LoadBuiltins(const Nvrtc& nvrtc) {
  int major = 0;
  int minor = 0;
  nvrtc.Version(&major, &minor);
  Dl_info found{};
  if (dladdr(reinterpret_cast<void*>(nvrtc.Version), &found) == 0) return;
  const std::string_view path = found.dli_fname;
  const std::string_view folder = path.substr(0, path.rfind('/') + 1);
  dlopen(Str(folder, "libnvrtc-builtins.so.", major, ".", minor).c_str(), RTLD_NOW);
}

Nvrtc Load() {
  void* library = dlopen("libnvrtc.so.13", RTLD_NOW);
  if (library == nullptr) throw Missing();
  Nvrtc nvrtc{};
#define CINN_FIND(name, ...)                                                          \
  nvrtc.name = reinterpret_cast<decltype(nvrtc.name)>(dlsym(library, "nvrtc" #name)); \
  if (nvrtc.name == nullptr) throw Missing();
  CINN_NVRTC_FUNCTIONS(CINN_FIND)
#undef CINN_FIND
  LoadBuiltins(nvrtc);
  return nvrtc;
}

}  // namespace

const Nvrtc& TheNvrtc() {
  const auto no_fork = DelayFork();
  static const Nvrtc kNvrtc = Load();
  return kNvrtc;
}

}  // namespace cinn::backend::cuda
