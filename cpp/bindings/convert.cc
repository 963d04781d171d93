#include "bindings/convert.h"

#include <optional>

#include "bindings/arrays/arrays.h"
#include "cinn/common/scanner.h"
#include "cinn/ir/symbol.h"

namespace cinn::python {
namespace {

bool IsInteger(py::handle object) {
  return PyLong_Check(object.ptr()) || (IsNumber(object) && PyIndex_Check(object.ptr()) != 0);
}

Scalar ReadInteger(py::handle object) {
  const py::object number = Steal(PyNumber_Index(object.ptr()));
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (overflow == 0) return value;
  if (overflow > 0 && number <= py::int_(UINT64_MAX)) return number.cast<uint64_t>();
  throw ValueError("an integer of ", number.attr("bit_length")().cast<int64_t>(),
                   " bits overflows 64 bits");
}

std::optional<Dim> ParseFormula(const std::string& text) {
  // The scanner would take the rest of a name like `n#1` for a comment.
  if (text.find('#') < text.find('"')) return {};
  try {
    Scanner scanner(text);
    Dim formula = Dim::Parse(scanner);
    return scanner.AtEnd() ? std::optional(std::move(formula)) : std::nullopt;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Error Unexpected(std::string_view wanted, py::handle object) {
  if (object.is_none()) return TypeError("expected ", wanted, ", got None");
  const auto type = py::type::handle_of(object).attr("__name__").cast<std::string>();
  const bool is_short = PyFloat_CheckExact(object.ptr()) || PyUnicode_CheckExact(object.ptr());
  return TypeError("expected ", wanted, ", got ", type,
                   is_short ? " " + py::repr(object).cast<std::string>() : "");
}

bool IsNumber(py::handle object) {
  return PyLong_Check(object.ptr()) || PyFloat_Check(object.ptr()) || IsNumpyNumber(object);
}

py::tuple Items(py::handle object) {
  if (py::isinstance<py::str>(object) || !py::isinstance<py::iterable>(object)) {
    throw Unexpected("a list", object);
  }
  return Steal(PySequence_Tuple(object.ptr()));
}

void Read(py::handle object, bool& value) {
  if (!IsNumber(object)) throw Unexpected("a bool", object);
  value = PyObject_IsTrue(object.ptr()) == 1;
}

void Read(py::handle object, int64_t& value) {
  if (!IsInteger(object)) throw Unexpected("an integer", object);
  const Scalar number = ReadInteger(object);
  if (number.type() != Int(64)) throw ValueError(number, " overflows 64 bits");
  value = number.as<int64_t>();
}

void Read(py::handle object, double& value) {
  Scalar number;
  Read(object, number);
  value = number.as<double>();
}

void Read(py::handle object, Scalar& value) {
  if (PyBool_Check(object.ptr())) {
    value = object.ptr() == Py_True;
  } else if (PyLong_Check(object.ptr())) {
    value = ReadInteger(object);
  } else if (PyFloat_Check(object.ptr())) {
    value = PyFloat_AsDouble(object.ptr());
  } else if (IsNumpyNumber(object)) {
    value = ArrayArgument(object).Read().At(0);
  } else {
    throw Unexpected("a number", object);
  }
}

void Read(py::handle object, Utf8& value) {
  if (!py::isinstance<py::str>(object)) throw Unexpected("a string", object);
  value.owner = Steal(PyUnicode_AsEncodedString(object.ptr(), "utf-8", "backslashreplace"));
  value.text = value.owner.cast<std::string_view>();
}

void Read(py::handle object, std::string& value) {
  Utf8 encoded;
  Read(object, encoded);
  value = encoded.text;
}

void Read(py::handle object, Type& value) {
  if (py::isinstance<py::str>(object)) {
    std::string name;
    Read(object, name);
    value = common::TypeOf(name);
  } else if (const std::optional<Type> type = TypeOfNumpyDtype(object)) {
    value = *type;
  } else {
    value = Unwrap<Type>(object, "a Type or the name of a dtype");
  }
}

void Read(py::handle object, Target& value) {
  constexpr std::string_view kWanted = R"(a Target, "cpu" or "cuda")";
  if (!py::isinstance<py::str>(object)) {
    value = Unwrap<Target>(object, kWanted);
    return;
  }
  std::string name;
  Read(object, name);
  if (name != "cpu" && name != "cuda")
    throw ValueError("expected ", kWanted, ", got ", Quote(name));
  value = name == "cpu" ? common::DefaultHostTarget() : common::DefaultNVGPUTarget();
}

void Read(py::handle object, Dim& value) {
  if (IsInteger(object)) {
    int64_t size = 0;
    Read(object, size);
    value = size;
    return;
  }
  if (!py::isinstance<py::str>(object)) {
    value = Unwrap<Dim>(object, "an integer or a symbol's name");
    return;
  }
  std::string text;
  Read(object, text);
  if (text.empty()) throw ValueError("expected a symbol's name, got an empty string");
  value = ParseFormula(text).value_or(Dim::Symbol(text));
}

void Read(py::handle object, Tensor& value) { value = ArrayArgument(object).Read().Clone(); }

void Read(py::handle object, graph::TensorType& value) {
  const py::tuple pair = Items(object);
  if (pair.size() != 2) throw ValueError("expected (shape, dtype), got ", pair.size(), " items");
  Read(pair[0], value.shape);
  Read(pair[1], value.type);
}

void Read(py::handle object, graph::Variable& value) {
  value = Unwrap<graph::Variable>(object, "a Variable");
}

void Read(py::handle object, graph::Ints& values) {
  Read<int64_t>(IsInteger(object) ? py::handle(py::make_tuple(object)) : object, values);
}

py::object ToPython(const Scalar& value) {
  if (value.type().is_bool()) return py::bool_(value.as<bool>());
  if (value.type().is_float()) return py::float_(value.as<double>());
  return value.type().is_int() ? py::int_(value.as<int64_t>()) : py::int_(value.as<uint64_t>());
}

py::object ToPython(const Dim& value) {
  return value.is_constant() ? py::int_(value.constant()) : py::cast(value);
}

std::string SpellingOf(const Dim& value) {
  const ir::Expr expr = value.expr();
  const bool is_name =
      expr.is(ir::IrNodeTy::Var) && !IsRunTimeSymbol(expr) && !ParseFormula(expr.name());
  return is_name ? expr.name() : value.str();
}

py::object ToPython(const Tensor& value) {
  // Without an owner, the memory could be gone before the array is.
  return ToNumpy(value.owner() == nullptr ? value.Clone() : value);
}

py::object ToPython(const graph::TensorType& value) {
  return py::make_tuple(ToPython(value.shape), value.type.str());
}

}  // namespace cinn::python
