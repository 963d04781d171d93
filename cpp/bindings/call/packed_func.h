#pragma once

#include "bindings/convert.h"
#include "cinn/runtime/packed_func.h"

namespace cinn::python {

/// A number, a string, an Expr, an array, a list of those or None, as a PackedFunc takes it.
CINNValue Pack(py::handle object, int nesting = 0);

}  // namespace cinn::python
