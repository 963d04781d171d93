// Evaluates one op for the tracer. A tensor crosses as an array, or as a flat list if it holds a
// formula.
#include "cinn/kernel/evaluate.h"

#include "bindings/convert.h"
#include "bindings/submodules.h"
#include "cinn/graph/ops/complex.h"
#include "cinn/ir/build.h"

namespace cinn::python {
namespace {

kernel::Elements ReadElements(py::handle object, Type type) {
  if (!py::isinstance<py::list>(object)) {
    const auto tensor = Argument<Tensor>("evaluate", object);
    if (tensor.type() != type) throw TypeError("evaluate: expected ", type, ", got ", tensor);
    return kernel::ElementsOf(tensor);
  }
  kernel::Elements elements;
  for (const py::handle item : object) {
    elements.push_back(py::isinstance<Dim>(item)
                           ? item.cast<const Dim&>().expr()
                           : ir::Const(type, Argument<Scalar>("evaluate", item)));
  }
  return elements;
}

py::object ElementsToPython(const graph::TensorType& type, const kernel::Elements& elements) {
  if (const std::optional<Tensor> tensor = kernel::TensorOf(type, elements))
    return ToPython(*tensor);
  py::list items;
  for (const ir::Expr& element : elements)
    items.append(element.is_constant() ? ToPython(element.constant()) : ToPython(Dim::Of(element)));
  return items;
}

py::object EvaluateOp(const graph::Instruction& op, const py::list& operands) {
  if (operands.size() != op->inputs.size())
    throw ValueError("evaluate: expected ", op->inputs.size(), " operands, got ", operands.size());
  if (graph::ops::TouchesComplex(*op)) return py::none();
  std::vector<kernel::Elements> tensors;
  for (size_t i = 0; i < operands.size(); ++i)
    tensors.push_back(ReadElements(operands[i], op->inputs[i].type()));
  const auto results = kernel::Evaluate(*op, std::move(tensors));
  if (!results) return py::none();
  py::list converted;
  for (size_t i = 0; i < results->size(); ++i)
    converted.append(ElementsToPython(*op->outputs[i], (*results)[i]));
  return converted;
}

}  // namespace

void BindEvaluate(py::module_& module) {
  module.def("evaluate", EvaluateOp, py::arg("op").none(false), py::arg("operands"));
}

}  // namespace cinn::python
