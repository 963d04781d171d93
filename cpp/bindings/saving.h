// Executables as files and as pickles.
#pragma once

#include "bindings/convert.h"
#include "cinn/compiler/executable.h"

namespace cinn::python {

void Save(const Executable& executable, py::handle path);
py::tuple Reduce(const Executable& executable);

void BindSaving(py::module_& module);

}  // namespace cinn::python
