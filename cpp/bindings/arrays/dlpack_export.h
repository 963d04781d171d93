// Tensors that leave through DLPack.
#pragma once

#include <pybind11/pybind11.h>

#include "cinn/runtime/tensor.h"

namespace cinn::python {

// Each capsule keeps the tensor's memory alive. A consumer may release it on any thread.

pybind11::object VersionedCapsule(Tensor tensor, bool is_copy);
pybind11::object LegacyCapsule(Tensor tensor);

}  // namespace cinn::python
