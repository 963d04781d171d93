// What the other bindings need of expressions.
#pragma once

#include <pybind11/pybind11.h>

#include "cinn/ir/expr.h"

namespace cinn::python {

/// A `Var` for a variable, and an `Expr` for anything else.
pybind11::object ExprToPython(const ir::Expr& expr);

}  // namespace cinn::python
