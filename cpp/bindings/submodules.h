// The parts of the extension. Each serves the Python module of its name.
#pragma once

#include <pybind11/pybind11.h>

namespace cinn::python {

void BindCommon(pybind11::module_& module);
void BindDim(pybind11::module_& module);
void BindBuilder(pybind11::module_& module);
void BindEvaluate(pybind11::module_& module);
void BindIr(pybind11::module_& module);
void BindPackedFunc(pybind11::module_& module);
void BindRuntime(pybind11::module_& module);
void BindTensor(pybind11::module_& module);
void BindFrontend(pybind11::module_& module);
void BindCompiler(pybind11::module_& module);
void BindJit(pybind11::module_& module);
void BindMachine(pybind11::module_& module);
void BindSession(pybind11::module_& module);

}  // namespace cinn::python
