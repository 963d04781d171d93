#include "bindings/jit/reads.h"

#include <algorithm>

namespace cinn::python::jit {
namespace {

py::object Borrow(PyObject* object) { return py::reinterpret_borrow<py::object>(object); }

/// `found` is a new reference, or null with an error set.
py::object UnlessMissing(PyObject* found) {
  if (found != nullptr) return py::reinterpret_steal<py::object>(found);
  // An empty cell of a closure raises ValueError.
  for (PyObject* missing : {PyExc_AttributeError, PyExc_LookupError, PyExc_ValueError}) {
    if (PyErr_ExceptionMatches(missing) == 0) continue;
    PyErr_Clear();
    return {};
  }
  throw py::error_already_set();
}

py::object ItemOf(PyObject* parent, PyObject* key) {
  if (!PyDict_Check(parent)) return UnlessMissing(PyObject_GetItem(parent, key));
  // This leaves a defaultdict as it is.
  PyObject* const found = PyDict_GetItemWithError(parent, key);
  if (found == nullptr && PyErr_Occurred() != nullptr) throw py::error_already_set();
  return Borrow(found);
}

bool HasValue(py::handle object, py::handle expected) {
  if (object.is(expected)) return true;
  if (Py_TYPE(object.ptr()) != Py_TYPE(expected.ptr())) return false;
  if (const std::optional<Bits> bits = BitsOf(object)) return bits == BitsOf(expected);
  return object.equal(expected);
}

}  // namespace

Reads::Reads(py::handle reads) {
  for (const py::handle read : reads) {
    auto [parent, fetch, key, check, detail, expected] =
        read.cast<std::tuple<size_t, Fetch, py::object, Check, int64_t, py::object>>();
    reads_.push_back({parent, fetch, std::move(key), check, detail, std::move(expected)});
  }
}

py::object Reads::Get(Fetch fetch, py::handle parent, py::handle key) {
  switch (fetch) {
    case Fetch::kConstant: return Borrow(key.ptr());
    case Fetch::kParent: return Borrow(parent.ptr());
    case Fetch::kAttribute: return UnlessMissing(PyObject_GetAttr(parent.ptr(), key.ptr()));
    case Fetch::kField: return UnlessMissing(PyObject_GenericGetAttr(parent.ptr(), key.ptr()));
    case Fetch::kMember:
      return Borrow(_PyType_Lookup(reinterpret_cast<PyTypeObject*>(parent.ptr()), key.ptr()));
    case Fetch::kItem: return ItemOf(parent.ptr(), key.ptr());
    default: return Steal(PyObject_CallOneArg(key.ptr(), parent.ptr()));
  }
}

bool Reads::Holds(const Read& read, py::handle object, Arguments& arguments) {
  if (!object) return read.check == Check::kAbsent;
  switch (read.check) {
    case Check::kAbsent: return false;
    case Check::kPresent: return true;
    case Check::kClass: return py::type::handle_of(object).is(read.expected);
    case Check::kIdentity: return object.is(read.expected);
    case Check::kReferent: return object.is(read.expected());
    case Check::kValue: return HasValue(object, read.expected);
    case Check::kSameAs: return object.is(arguments.objects[read.detail]);
    case Check::kOtherThan: return !object.is(arguments.objects[read.detail]);
    default: try { return arguments.AddInput(object) == read.detail;
      } catch (const Error&) {
        return false;  // The next trace says what is wrong with it.
      }
  }
}

bool Reads::Repeat(Arguments& arguments) const {
  arguments.objects.reserve(arguments.objects.size() + reads_.size());
  for (const Read& read : reads_) {
    py::object object = Get(read.fetch, arguments.objects[read.parent], read.key);
    if (!Holds(read, object, arguments)) return false;
    arguments.objects.push_back(std::move(object));
  }
  return true;
}

bool Reads::AreObsolete() const {
  return std::ranges::any_of(reads_, [](const Read& read) {
    return read.check == Check::kReferent && read.expected().is_none();
  });
}

int Reads::Traverse(visitproc visit, void* arg) const {
  for (const Read& read : reads_) {
    Py_VISIT(read.key.ptr());
    Py_VISIT(read.expected.ptr());
  }
  return 0;
}

}  // namespace cinn::python::jit
