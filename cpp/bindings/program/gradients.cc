// What Python's rules for host steps see of one step.
#include "bindings/program/gradients.h"

#include "bindings/convert.h"
#include "cinn/graph/gradients/backward.h"

namespace cinn::python {

using graph::Backward;

pass::HostRule AsHostRule(py::handle rule) {
  if (rule.is_none()) return {};
  return [rule](Backward& step) {
    return rule(py::cast(step, py::return_value_policy::reference)).cast<bool>();
  };
}

void BindBackward(py::module_& module) {
  py::class_<Backward>(module, "Backward")
      .def("function", [](const Backward& step) { return step.op[graph::attr::kFunction]; })
      .def("counts",
           [](const Backward& step) {
             return py::make_tuple(step.op.inputs.size(), step.op.outputs.size());
           })
      .def("operand", &Backward::Operand)
      .def("result", &Backward::Result)
      .def("wants", &Backward::Wants)
      .def("has", &Backward::Has)
      .def("gradient", &Backward::Gradient)
      .def("add", py::overload_cast<size_t, const graph::Variable&>(&Backward::Add));
}

}  // namespace cinn::python
