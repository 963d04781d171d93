// Running a GPU's plan on Python's arrays.
#pragma once

#include <pybind11/pybind11.h>

#include "cinn/runtime/plan.h"

namespace cinn::python {

/// `out` is empty, or has an array or None for each result. `stream` is null if none is given.
/// `reports_late` is as in runtime::cuda::CallOptions.
pybind11::tuple RunOnGpu(const runtime::Plan& plan, const pybind11::tuple& inputs,
                         const pybind11::tuple& out, pybind11::handle stream,
                         bool reports_late = false);

/// A NumPy array with the elements of any array on the host or a GPU, and memory of its own.
pybind11::object HostCopy(pybind11::handle array);

}  // namespace cinn::python
