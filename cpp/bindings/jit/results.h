// Builds what a jitted function returns.
#pragma once

#include "bindings/jit/arguments.h"

namespace cinn::python::jit {

/// The result that `tree` describes. Its run-time values are the first of `outputs`, in order.
py::object BuildResult(const Tree& tree, const py::tuple& outputs, const Arguments& arguments);

}  // namespace cinn::python::jit
