#include "bindings/program/elements.h"

#include "bindings/convert.h"
#include "cinn/frontend/compute/nodes.h"

namespace cinn::python {
namespace {

using compute::Expression;

bool IsElementOperand(py::handle object) {
  if (py::isinstance<ir::Expr>(object)) return object.cast<const ir::Expr&>().type().is_dtype();
  return IsNumber(object) || py::isinstance<Dim>(object) || py::isinstance<graph::Variable>(object);
}

/// The items of a tuple or a list, or else `object` alone.
compute::Expressions AsExpressions(std::string_view subject, py::handle object) {
  if (!py::isinstance<py::tuple>(object) && !py::isinstance<py::list>(object))
    return {AsExpression(subject, object)};
  compute::Expressions all;
  for (const py::handle item : Items(object)) all.push_back(AsExpression(subject, item));
  return all;
}

/// Plain expressions are compared by their structure, and elements as the program runs.
py::object CompareElements(bool are_equal, const ir::Expr& self, py::handle other) {
  if (self.type().is_dtype() && IsElementOperand(other) && IsOfAnElement(self, other)) {
    const Expression operand = AsExpression("Expr", other);
    return py::cast((are_equal ? Expression(self) == operand : Expression(self) != operand).node());
  }
  if (!py::isinstance<ir::Expr>(other)) return NotImplemented();
  return py::bool_((self == other.cast<const ir::Expr&>()) == are_equal);
}

bool TruthOfExpr(const ir::Expr& self) {
  if (!compute::IsOfAnElement(self)) return true;
  // Sets and dictionaries compare their keys, and the axes that a user names are keys.
  if (self.is(ir::IrNodeTy::EQ) || self.is(ir::IrNodeTy::NE)) {
    const auto is_named = [](const ir::Expr& x) { return compute::IsIndex(x) && x.payload() == 0; };
    const bool is_same = self.operand(0) == self.operand(1);
    if (is_same || (is_named(self.operand(0)) && is_named(self.operand(1))))
      return is_same == self.is(ir::IrNodeTy::EQ);
  }
  throw TypeError(
      "an expression has no truth value until the program runs: in place of if, and, or, not, max "
      "and min, use cinn.ir.select, &, |, ~, cinn.ir.maximum and cinn.ir.minimum");
}

}  // namespace

Expression AsExpression(std::string_view subject, py::handle object) {
  return Blaming(subject, [&]() -> Expression {
    if (py::isinstance<ir::Expr>(object)) return object.cast<ir::Expr>();
    if (py::isinstance<Dim>(object)) return object.cast<Dim>();
    if (py::isinstance<graph::Variable>(object)) return object.cast<graph::Variable>();
    if (!IsNumber(object)) throw Unexpected("an Expr, a number or a Dim", object);
    Scalar number;
    Read(object, number);
    return number;
  });
}

bool IsOfAnElement(const ir::Expr& self, py::handle other) {
  return compute::IsOfAnElement(self) || py::isinstance<Dim>(other) ||
         py::isinstance<graph::Variable>(other) ||
         (py::isinstance<ir::Expr>(other) && compute::IsOfAnElement(other.cast<const ir::Expr&>()));
}

ir::Expr CombineElements(ir::IrNodeTy kind, bool reflected, const ir::Expr& self,
                         py::handle other) {
  compute::Expressions operands = {self, AsExpression("Expr", other)};
  if (reflected) std::swap(operands[0], operands[1]);
  // Indices divide as Python's integers do.
  if (kind == ir::IrNodeTy::Div && operands[0].is_weak() && operands[1].is_weak() &&
      !operands[0].type().is_float() && !operands[1].type().is_float())
    operands[0] = operands[0] * 1.0;
  return compute::Apply(compute::OpTypeOf(kind), operands).node();
}

ir::Expr ElementAt(const graph::Variable& x, py::handle positions) {
  return compute::At(x, AsExpressions(Str("a read of ", Quote(x.id())), positions)).node();
}

void BindElements(py::module_& module, py::class_<ir::Expr>& expr) {
  for (const auto& [name, op_type] : {std::pair{"floordiv", "floor_divide"},
                                      {"pow", "pow"},
                                      {"xor", "bitwise_xor"},
                                      {"lshift", "left_shift"},
                                      {"rshift", "right_shift"}}) {
    expr.def(Str("__", name, "__").c_str(), [op = op_type](const ir::Expr& self, py::handle other) {
      return compute::Apply(op, {self, AsExpression("Expr", other)}).node();
    });
    expr.def(Str("__r", name, "__").c_str(),
             [op = op_type](const ir::Expr& self, py::handle other) {
               return compute::Apply(op, {AsExpression("Expr", other), self}).node();
             });
  }
  expr.def("__abs__", [](const ir::Expr& self) { return compute::Abs(self).node(); })
      .def("__invert__", [](const ir::Expr& self) { return (~Expression(self)).node(); })
      .def("__bool__", TruthOfExpr)
      .def("__eq__", [](const ir::Expr& self,
                        py::handle other) { return CompareElements(true, self, other); })
      .def("__ne__", [](const ir::Expr& self,
                        py::handle other) { return CompareElements(false, self, other); })
      .def("__hash__", &ir::Expr::hash);
  module.def("apply_to_elements", [](std::string_view op_type, const py::args& operands) {
    return compute::Apply(op_type, AsExpressions(op_type, operands)).node();
  });
  module.def("cast_element", [](py::handle x, py::handle dtype) {
    return compute::Cast(AsExpression("cast", x), Argument<Type>("cast", dtype)).node();
  });
  module.def("reduce_elements", [](std::string_view op_type, py::handle body, py::handle axes) {
    return compute::Reduce(op_type, AsExpression(op_type, body), AsExpressions(op_type, axes))
        .node();
  });
}

}  // namespace cinn::python
