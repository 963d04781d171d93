// Lets Python give host steps their gradients.
#pragma once

#include <pybind11/pybind11.h>

#include "cinn/pass/gradients/gradients.h"

namespace cinn::python {

/// `rule` is None, or a function of a `Backward` that must not keep it.
pass::HostRule AsHostRule(pybind11::handle rule);

void BindBackward(pybind11::module_& module);

}  // namespace cinn::python
