// Sizes that are not constants, with the arithmetic of Python's integers.
#include "bindings/convert.h"
#include "bindings/program/truth.h"
#include "bindings/submodules.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/index.h"
#include "cinn/ir/simplify.h"
#include "cinn/ir/symbol.h"

namespace cinn::python {
namespace {

/// A formula's divisor is never negative, so its sign goes to the dividend.
Dim SignOf(const Dim& divisor) {
  return ir::ProvablyAtMost(divisor, 0) ? -1 : 1 - 2 * ir::OneIfNegative(divisor);
}

Dim FlooredQuotient(const Dim& a, const Dim& b) {
  return ir::FloorDiv(a * SignOf(b), ir::Max(b, -b));
}

Dim FlooredRemainder(const Dim& a, const Dim& b) {
  return ir::Mod(a * SignOf(b), ir::Max(b, -b)) * SignOf(b);
}

bool IsOperand(py::handle object) {
  return py::isinstance<Dim>(object) || (IsNumber(object) && PyIndex_Check(object.ptr()) != 0);
}

py::object Compare(const Dim& self, py::handle other) {
  if (py::isinstance<py::str>(other)) return py::bool_(py::str(SpellingOf(self)).equal(other));
  if (py::isinstance<Dim>(other)) return py::bool_(AreEqual(self, other.cast<const Dim&>()));
  if (!IsOperand(other)) return NotImplemented();
  // An integer past 64 bits is clamped, which changes no answer: no size is that large.
  return py::bool_(AreEqual(self, PyNumber_AsSsize_t(other.ptr(), nullptr)));
}

template <class Operation>
void DefOperator(py::class_<Dim>& bound, const std::string& name, Operation operation) {
  for (const bool is_reflected : {false, true}) {
    bound.def(Str(is_reflected ? "__r" : "__", name, "__").c_str(),
              [=](const Dim& self, py::handle operand) {
                if (!IsOperand(operand)) return NotImplemented();
                const auto other = Argument<Dim>(name, operand);
                return ToPython(is_reflected ? operation(other, self) : operation(self, other));
              });
  }
}

void DefFunction(py::module_& module, const char* name, Dim (*function)(const Dim&, const Dim&)) {
  module.def(name, [=](py::handle a, py::handle b) {
    return ToPython(function(Argument<Dim>(name, a), Argument<Dim>(name, b)));
  });
}

}  // namespace

void BindDim(py::module_& module) {
  constexpr const char* kDoc =
      "A size or an index that is not a constant: a formula over symbols.\n\n"
      "It takes + - * // and % with integers and its like, and equals the string that spells it.";
  py::class_<Dim> dim(module, "Dim", kDoc, py::is_final());
  dim.def(py::init([](py::handle formula) { return Argument<Dim>("Dim", formula); }),
          py::arg("formula"))
      .def("__repr__", SpellingOf)
      .def("__eq__", Compare)
      .def("__bool__", [](const Dim& self) { return TruthOf(self); })
      .def("__hash__", [](const Dim& self) { return py::hash(py::str(SpellingOf(self))); })
      .def("__neg__", [](const Dim& self) { return ToPython(-self); })
      .def("__copy__", [](py::handle self) { return self; })
      .def("__deepcopy__", [](py::handle self, py::handle /*memo*/) { return self; })
      .def("__reduce__", [](py::handle self) {
        return py::make_tuple(py::type::handle_of(self), py::make_tuple(py::repr(self)));
      });
  DefOperator(dim, "add", [](const Dim& a, const Dim& b) { return Simplified(a + b); });
  DefOperator(dim, "sub", [](const Dim& a, const Dim& b) { return Simplified(a - b); });
  DefOperator(dim, "mul", std::multiplies<Dim>());
  DefOperator(dim, "floordiv", FlooredQuotient);
  DefOperator(dim, "mod", FlooredRemainder);
  DefFunction(module, "least", ir::Min);
  DefFunction(module, "greatest", ir::Max);
  module.def("provably_at_most", [](py::handle a, py::handle b) {
    return ir::ProvablyAtMost(Argument<Dim>("<=", a), Argument<Dim>("<=", b));
  });
  module.def("is_run_time",
             [](py::handle size) { return HasRunTimeSymbols(Argument<Dim>("size", size)); });
}

}  // namespace cinn::python
