// Finding the NVRTC and cuBLAS that pip installed, which are on no path that the loader searches.
#pragma once

#include <pybind11/pybind11.h>

#include "bindings/gil.h"
#include "cinn/runtime/cuda/cublas.h"

namespace cinn::python {

inline void Preload(const char* library) {
  pybind11::module_::import("cinn._nvidia").attr("preload")(library);
}

/// Comes before each compile for a GPU. cuBLAS is large, so it waits until a product runs.
inline void PreloadNvrtc() {
  Preload("nvrtc");
  runtime::cuda::SetCublasPreloader([] {
    if (Py_IsInitialized() == 0) return;
    const WithGil held;
    WaitIfExiting([] { Preload("cublas"); });
  });
}

}  // namespace cinn::python
