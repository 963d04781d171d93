// The native part of `cinn.framework.Tensor`.
#pragma once

#include <pybind11/pybind11.h>

#include "cinn/runtime/tensor.h"

namespace cinn::python {

/// What `object` holds, or null if it is no Tensor.
Tensor* FindTensor(pybind11::handle object);

/// A `cinn.framework.Tensor`, made without running Python code.
pybind11::object WrapTensor(Tensor tensor);

}  // namespace cinn::python
