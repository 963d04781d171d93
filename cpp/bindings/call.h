// Calling an Executable from Python.
#pragma once

#include <pybind11/pybind11.h>

namespace cinn::python {

/// The `tp_call` slot of Executable. A small call takes about as long as pybind11's dispatch would,
/// so this bypasses it.
PyObject* CallExecutable(PyObject* self, PyObject* args, PyObject* keywords);

}  // namespace cinn::python
