// What the compiler reports. python/cinn/_report makes the page of it.
#pragma once

#include <pybind11/pybind11.h>

#include "cinn/compiler/executable.h"

namespace cinn::python {

void BindReport(pybind11::module_& module);

/// `Executable.profile`.
compiler::Report ProfileCalls(const Executable& executable, const pybind11::args& inputs,
                              pybind11::handle runs, pybind11::handle stream);

}  // namespace cinn::python
