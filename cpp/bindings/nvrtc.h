// Finding the NVRTC that pip installed, which is on no path that the library's loader searches.
#pragma once

#include <pybind11/pybind11.h>

namespace cinn::python {

inline void PreloadNvrtc() { pybind11::module_::import("cinn._nvrtc").attr("preload")(); }

}  // namespace cinn::python
