// Expressions, and formulas of sizes.
#include "bindings/program/ir.h"

#include <array>
#include <utility>

#include "bindings/convert.h"
#include "bindings/program/elements.h"
#include "bindings/submodules.h"
#include "cinn/frontend/compute/nodes.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/build.h"
#include "cinn/ir/index.h"
#include "cinn/runtime/packed_func.h"

namespace cinn::python {
namespace {

using ir::Expr;
using ir::IrNodeTy;

/// Gives variables a Python class of their own.
struct VarExpr : Expr {};

void BindNodeTypes(py::module_& module) {
  // In the order of IrNodeTy.
  static constexpr std::array kNames = {
      // clang-format off
      "IntImm", "UIntImm", "FloatImm", "StringImm", "_Var_", "Axis",
      "Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "EQ", "NE", "LT", "LE", "GT", "GE",
      "And", "Or", "Xor", "Shl", "Shr", "Minus", "Not", "Select", "Cast", "Bitcast", "Call",
      // clang-format on
  };
  static_assert(kNames.size() == static_cast<size_t>(IrNodeTy::Call) + 1);
  py::enum_<IrNodeTy> kinds(module, "IrNodeTy");
  for (size_t i = 0; i < kNames.size(); ++i) kinds.value(kNames[i], static_cast<IrNodeTy>(i));
}

bool Fits(Scalar integer, Type type) {
  return integer.CastTo(type).as<long double>() == integer.as<long double>();
}

Expr MakeExpr(py::handle value) {
  if (py::isinstance<Expr>(value)) return value.cast<Expr>();
  if (py::isinstance<Dim>(value) || py::isinstance<graph::Variable>(value))
    return AsExpression("Expr", value).node();
  if (py::isinstance<py::str>(value)) return Expr(Argument<std::string>("Expr", value));
  if (!IsNumber(value)) {
    throw TypeError("Expr: ", Unexpected("a number, a string or an Expr", value).what());
  }
  const auto number = Argument<Scalar>("Expr", value);
  if (number.type().is_float()) return ir::Const(Float(32), number);
  const bool is_small = number.type().is_integer() && Fits(number, Int(32));
  return ir::Const(is_small ? Int(32) : number.type(), number);
}

Expr MakeConst(py::handle type, py::handle value) {
  const auto dtype = Argument<Type>("make_const", type);
  Blaming("make_const", [&] { graph::CheckTensorType({dtype, {}}); });
  return ir::Const(dtype, Argument<Scalar>("make_const", value));
}

/// `Var(name, type)`, `Var(extent, name)` or `Var(lo, hi, name)`. The bounds become operands.
VarExpr MakeVar(const py::args& args, const py::kwargs& keywords) {
  py::list values(args);
  for (const char* keyword : {"extent", "lo", "hi", "name", "type"}) {
    if (keywords.contains(keyword)) values.append(keywords[keyword]);
  }
  const size_t count = values.size();
  const bool name_first = count > 0 && py::isinstance<py::str>(values[0]);
  if (count != args.size() + keywords.size() || (name_first ? count > 2 : count < 2 || count > 3)) {
    throw TypeError("Var: expected (name, type), (extent, name) or (lo, hi, name)");
  }
  if (name_first) {
    return {ir::Var(Argument<std::string>("Var", values[0]),
                    count == 2 ? Argument<Type>("Var", values[1]) : Int(32))};
  }
  std::vector<Expr> bounds = {count == 3 ? MakeExpr(values[0]) : Expr(0),
                              MakeExpr(values[count - 2])};
  for (const Expr& bound : bounds) {
    if (!bound.type().is_integer()) throw TypeError("Var: expected integer bounds, got ", bound);
  }
  return {Expr::Make(IrNodeTy::Var, Int(32), std::move(bounds), 0,
                     Argument<std::string>("Var", values[count - 1]))};
}

/// A number takes the type of the expression beside it, if an integer type can hold it.
Expr OperandBeside(const Expr& self, py::handle other) {
  if (py::isinstance<Expr>(other)) return other.cast<Expr>();
  const auto number = Argument<Scalar>("Expr", other);
  if (!self.type().is_float() && !Fits(number, self.type())) {
    throw TypeError("Expr: expected a number that ", self.type(), " holds, got ", number);
  }
  return ir::Const(self.type(), number);
}

py::object Combine(IrNodeTy kind, bool reflected, const Expr& self, py::handle other) {
  // A CINNValue on the other side has the reflected operator.
  if (py::isinstance<CINNValue>(other)) return NotImplemented();
  if (!self.type().is_dtype()) throw TypeError("Expr: expected a dtype, got ", self.type());
  if (IsOfAnElement(self, other)) return py::cast(CombineElements(kind, reflected, self, other));
  const Expr operand = OperandBeside(self, other);
  if ((kind == IrNodeTy::And || kind == IrNodeTy::Or) && self.type().is_float()) {
    throw TypeError("Expr: expected integers or bools for & and |, got ", self.type());
  }
  return py::cast(reflected ? ir::Binary(kind, operand, self) : ir::Binary(kind, self, operand));
}

void BindOperators(py::class_<Expr>& expr) {
  const auto def = [&](const std::string& name, IrNodeTy kind, bool reflected) {
    expr.def(
        Str(reflected ? "__r" : "__", name, "__").c_str(),
        [=](const Expr& self, py::handle other) { return Combine(kind, reflected, self, other); });
  };
  using enum IrNodeTy;
  for (const auto& [name, kind] : {std::pair{"add", Add},
                                   {"sub", Sub},
                                   {"mul", Mul},
                                   {"truediv", Div},
                                   {"mod", Mod},
                                   {"and", And},
                                   {"or", Or}}) {
    def(name, kind, false);
    def(name, kind, true);
  }
  for (const auto& [name, kind] : {std::pair{"lt", LT}, {"le", LE}, {"gt", GT}, {"ge", GE}}) {
    def(name, kind, false);
  }
  expr.def("__neg__", [](const Expr& self) {
    return compute::IsOfAnElement(self) ? (-compute::Expression(self)).node() : -self;
  });
}

py::object ConstantAs(std::string_view subject, Type type, const Expr& self) {
  if (!self.is_constant() || self.type().is_float() != type.is_float()) {
    throw TypeError(subject, ": expected ", type.is_float() ? "a float" : "an integer",
                    " constant, got ", self, " of ", self.type());
  }
  if (!type.is_float() && !Fits(self.constant(), type)) {
    throw ValueError(subject, ": expected a number that ", type, " holds, got ", self);
  }
  return ToPython(self.constant().CastTo(type));
}

}  // namespace

py::object ExprToPython(const Expr& expr) {
  if (!expr.defined()) return py::none();
  return expr.is(IrNodeTy::Var) ? py::cast(VarExpr{expr}) : py::cast(expr);
}

void BindIr(py::module_& module) {
  BindNodeTypes(module);
  BindDim(module);
  py::class_<Expr> expr(module, "Expr",
                        "An immutable, typed expression. Operators do not simplify.");
  expr.def(py::init(&MakeExpr), py::arg("v"))
      .def("node_type", &Expr::node_type)
      .def("type", &Expr::type)
      .def("is_constant", &Expr::is_constant)
      .def("is_var", [](const Expr& self) { return self.is(IrNodeTy::Var); })
      .def("__repr__", &Expr::str);
  // Without this, a NumPy number on the left would make an array of the expression.
  expr.attr("__array_ufunc__") = py::none();
  BindOperators(expr);
  BindElements(module, expr);
  const auto def_accessor = [&](const char* name, Type type) {
    expr.def(name, [=](const Expr& self) { return ConstantAs(name, type, self); });
  };
  def_accessor("as_int32", Int(32));
  def_accessor("as_int64", Int(64));
  def_accessor("as_float", Float(32));
  def_accessor("as_double", Float(64));

  const auto as_expr = [](const VarExpr& self) -> Expr { return self; };
  py::class_<VarExpr, Expr>(module, "Var", "A named variable, or with bounds a reduce axis.")
      .def(py::init(&MakeVar))
      .def("expr", as_expr)
      .def("to_expr_mutable", as_expr);
  module.def("make_const", MakeConst, py::arg("type"), py::arg("val"));
}

}  // namespace cinn::python
