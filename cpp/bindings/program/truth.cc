#include "bindings/program/truth.h"

#include "bindings/convert.h"
#include "bindings/program/origin.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/symbol.h"

namespace cinn::python {
namespace {

template <class... Pieces>
std::string NotKnown(const Pieces&... question) {
  return Str("whether ", question...,
             " is not known until the program runs: branch with the builder's cond or select");
}

void Warn(const std::string& message) {
  if (PyErr_WarnEx(PyExc_UserWarning, message.c_str(), 1) != 0) throw py::error_already_set();
}

}  // namespace

bool TruthOf(const Dim& size) {
  if (size.is_constant()) return size != 0;
  if (IsCalledByLibrary() || ProvablyDiffer(size, 0)) return true;
  if (HasRunTimeSymbols(size)) throw TypeError(NotKnown(size, " is 0"));
  Warn(NotKnown(size, " is 0") + ". Python takes it as true");
  return true;
}

bool TruthOf(const graph::Variable& variable) {
  if (ElementCount(variable.shape()) != 1 || IsCalledByLibrary()) return true;
  const std::string problem = NotKnown(Quote(variable.id()), " is true");
  if (variable.type().is_bool()) throw TypeError(problem);
  Warn(problem + ", or test `is not None`. Python takes it as true");
  return true;
}

bool AreEqual(const Dim& a, const Dim& b) {
  if (a == b) return true;
  if (IsCalledByLibrary() || !(HasRunTimeSymbols(a) || HasRunTimeSymbols(b)) ||
      ProvablyDiffer(a, b))
    return false;
  throw TypeError(NotKnown(a, " equals ", b), ". To compare the formulas, compare their str()");
}

}  // namespace cinn::python
