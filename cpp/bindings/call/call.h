// Calling an Executable from Python.
#pragma once

#include <pybind11/pybind11.h>

#include "cinn/runtime/plan.h"

namespace cinn::python {

/// Blaming an input or a result's `out`, with a subject that is put together only on failure.
template <class Action>
void BlamingBuffer(const runtime::Plan& plan, size_t buffer, Action action) {
  try {
    action();
  } catch (const Error& error) {
    throw Error(error.kind(), Str(buffer < plan.input_count ? "input " : "out for ",
                                  Quote(plan.buffers[buffer].name), ": ", error.what()));
  }
}

/// `out` is empty, or has an array or None for each result.
pybind11::tuple RunOnCpu(const runtime::Plan& plan, const pybind11::tuple& inputs,
                         const pybind11::tuple& out);

/// The `tp_call` slot of Executable. A small call takes about as long as pybind11's dispatch would,
/// so this bypasses it.
PyObject* CallExecutable(PyObject* self, PyObject* args, PyObject* keywords);

}  // namespace cinn::python
