#include "bindings/program/origin.h"

#include <algorithm>
#include <array>

#include "bindings/convert.h"

namespace cinn::python {
namespace {

std::array<py::handle, 2> library_folders;

/// With a separator at its end.
py::handle FolderOf(const char* package) {
  const py::module_ path = py::module_::import("os.path");
  const py::object file = py::module_::import(package).attr("__file__");
  return path.attr("join")(path.attr("dirname")(file), "").release();
}

bool IsInLibrary(py::handle file) {
  return std::ranges::any_of(library_folders, [&](py::handle folder) {
    return PyUnicode_Tailmatch(file.ptr(), folder.ptr(), 0, PY_SSIZE_T_MAX, /*start*/ -1) == 1;
  });
}

template <class Object>
py::object Owned(Object* reference) {
  return py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(reference));
}

}  // namespace

void InitOrigins() { library_folders = {FolderOf("cinn"), FolderOf("numpy")}; }

bool IsCalledByLibrary() {
  PyFrameObject* const frame = PyEval_GetFrame();
  if (frame == nullptr) return false;
  const py::object code = Owned(PyFrame_GetCode(frame));
  return IsInLibrary(reinterpret_cast<PyCodeObject*>(code.ptr())->co_filename);
}

graph::Origin CallersLine() {
  for (py::object held = Owned(PyThreadState_GetFrame(PyThreadState_Get())); held;) {
    auto* const frame = reinterpret_cast<PyFrameObject*>(held.ptr());
    const py::object code = Owned(PyFrame_GetCode(frame));
    PyObject* const file = reinterpret_cast<PyCodeObject*>(code.ptr())->co_filename;
    if (!IsInLibrary(file)) {
      return {Steal(PyUnicode_EncodeFSDefault(file)).cast<std::string>(),
              PyFrame_GetLineNumber(frame)};
    }
    held = Owned(PyFrame_GetBack(frame));
  }
  return {};
}

}  // namespace cinn::python
