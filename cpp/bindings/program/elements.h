// The expressions that the builder's `compute` takes, in Python.
#pragma once

#include <pybind11/pybind11.h>

#include <string_view>

#include "cinn/frontend/compute/expression.h"

namespace cinn::python {

/// From an Expr, a number, a Dim, or a variable of one element. An error starts with `subject`.
compute::Expression AsExpression(std::string_view subject, pybind11::handle object);

/// Whether either operand is an index, a size or an element, or is made from those.
bool IsOfAnElement(const ir::Expr& self, pybind11::handle other);

/// What Python's operator for `kind` gives for such operands.
ir::Expr CombineElements(ir::IrNodeTy kind, bool reflected, const ir::Expr& self,
                         pybind11::handle other);

/// `x[positions]`.
ir::Expr ElementAt(const graph::Variable& x, pybind11::handle positions);

/// The functions on elements, and the operators that a plain Expr has no node for.
void BindElements(pybind11::module_& module, pybind11::class_<ir::Expr>& expr);

}  // namespace cinn::python
