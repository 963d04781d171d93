// Python objects as C++ values, and back. Bound functions take handles and convert them here,
// because pybind11's own refusal is no `cinn.Error` and does not say which argument was wrong.
#pragma once

#include <pybind11/pybind11.h>

#include <string>
#include <string_view>
#include <vector>

#include "cinn/common/target.h"
#include "cinn/graph/program.h"

namespace cinn::python {

namespace py = pybind11;

/// Takes the result of a call to Python's C API, which is null if that raised.
inline py::object Steal(PyObject* result) {
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

/// "expected `wanted`, got" and a short description of `object`.
Error Unexpected(std::string_view wanted, py::handle object);

/// A copy of the C++ value that `object` wraps.
template <class T>
T Unwrap(py::handle object, std::string_view wanted) {
  if (!py::isinstance<T>(object)) throw Unexpected(wanted, object);
  return object.cast<T>();
}

/// Whether `object` is a Python or NumPy bool, integer or float.
bool IsNumber(py::handle object);

/// The items of any iterable but a string.
py::tuple Items(py::handle object);

void Read(py::handle object, bool& value);
void Read(py::handle object, int64_t& value);
void Read(py::handle object, double& value);
void Read(py::handle object, Scalar& value);
void Read(py::handle object, std::string& value);
/// A string that may be too long to copy again.
struct Utf8 {
  py::object owner;
  std::string_view text;
};
void Read(py::handle object, Utf8& value);
/// A Type, the name of a dtype, or a NumPy dtype.
void Read(py::handle object, Type& value);
/// A Target, "cpu" or "cuda".
void Read(py::handle object, Target& value);
/// An integer, a Dim, or a string: a formula if it parses as one, and otherwise the name of a
/// symbol.
void Read(py::handle object, Dim& value);
/// A copy of an array.
void Read(py::handle object, Tensor& value);
/// A pair of shape and dtype.
void Read(py::handle object, graph::TensorType& value);
void Read(py::handle object, graph::Variable& value);
/// A list of integers, or one alone.
void Read(py::handle object, graph::Ints& values);

template <class T>
void Read(py::handle object, std::vector<T>& values) {
  values.clear();
  for (const py::handle item : Items(object)) Read(item, values.emplace_back());
}

/// Reads `object`. An error starts with `subject`.
template <class T>
T Argument(std::string_view subject, py::handle object) {
  T value{};
  Blaming(subject, [&] { Read(object, value); });
  return value;
}

template <class T>
py::object ToPython(const T& value) {
  return py::cast(value);
}
py::object ToPython(const Scalar& value);
/// An integer, or else a Dim.
py::object ToPython(const Dim& value);
/// The string that stands for `value` in a shape.
std::string SpellingOf(const Dim& value);
/// A NumPy array over the same memory.
py::object ToPython(const Tensor& value);
py::object ToPython(const graph::TensorType& value);

template <class T>
py::object ToPython(const std::vector<T>& values) {
  py::list list;
  for (const T& value : values) list.append(ToPython(value));
  return list;
}

inline py::object NotImplemented() { return py::reinterpret_borrow<py::object>(Py_NotImplemented); }

/// The body of `__eq__`.
template <class T>
py::object Equals(const T& self, py::handle other) {
  if (!py::isinstance<T>(other)) return NotImplemented();
  return py::bool_(self == other.cast<const T&>());
}

}  // namespace cinn::python
