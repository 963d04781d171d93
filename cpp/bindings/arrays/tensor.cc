#include "bindings/arrays/tensor.h"

#include <array>
#include <bit>
#include <memory>

#include "bindings/arrays/arrays.h"
#include "bindings/arrays/dlpack_export.h"
#include "bindings/arrays/loans.h"
#include "bindings/call/gpu_call.h"
#include "bindings/convert.h"
#include "bindings/gil.h"
#include "bindings/submodules.h"

namespace cinn::python {
namespace {

/// No class of pybind11's, which lists every instance in a table: a call makes one for each result.
struct TensorObject {
  PyObject head;
  Tensor tensor;
};

PyTypeObject* tensor_base;
PyTypeObject* tensor_class;  // Its Python subclass, from the first use on.

Tensor& Held(PyObject* object) { return reinterpret_cast<TensorObject*>(object)->tensor; }

PyObject* NewTensor(PyTypeObject* type, PyObject* /*args*/, PyObject* /*keywords*/) {
  PyObject* object = type->tp_alloc(type, 0);
  if (object != nullptr) std::construct_at(&Held(object));
  return object;
}

void DeleteTensor(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  std::destroy_at(&Held(object));
  type->tp_free(object);
  Py_DECREF(type);
}

Tensor& Self(py::handle self) {
  if (Tensor* tensor = FindTensor(self)) return *tensor;
  throw Unexpected("a Tensor", self);
}

py::object LayoutOf(py::handle self) {
  const Tensor& tensor = Self(self);
  if (!tensor.defined()) return py::none();
  return py::make_tuple(tensor.type().str(), ToPython(tensor.shape()), tensor.device());
}

void HoldArray(py::handle self, py::handle array, int device) {
  const Tensor source = ArrayArgument(array).Share();
  Tensor moved = RunWithoutGil([&] { return source.To(device); });
  std::swap(Self(self), moved);  // Dropping the old memory can run Python code.
}

void WriteArray(py::handle self, py::handle array) {
  const ArrayArgument argument(array);
  const Tensor source = argument.Read();
  const Tensor target = Self(self);  // Another thread may give `self` new memory meanwhile.
  RunWithoutGil([&] { target.CopyFrom(source); });
}

/// `stream` is DLPack's number: -1 stands for a consumer that does its own waiting.
py::object ExportTensor(py::handle self, int device, bool copy, int64_t stream, bool versioned) {
  Tensor tensor = Self(self);
  const auto handle = stream < 0 ? nullptr : std::bit_cast<runtime::Stream>(stream);
  const bool moves = device != tensor.device();
  if (!tensor.on_host()) ReturnLoans();
  RunWithoutGil([&] {
    if (moves || copy) tensor = moves ? tensor.To(device) : tensor.Clone(handle);
    if (!tensor.on_host()) stream < 0 ? tensor.ShareWithAnyStream() : tensor.ShareWith(handle);
  });
  return versioned ? VersionedCapsule(std::move(tensor), moves || copy)
                   : LegacyCapsule(std::move(tensor));
}

}  // namespace

Tensor* FindTensor(py::handle object) {
  return PyObject_TypeCheck(object.ptr(), tensor_base) != 0 ? &Held(object.ptr()) : nullptr;
}

py::object WrapTensor(Tensor tensor) {
  if (tensor_class == nullptr) {
    py::object found = py::module_::import("cinn.framework").attr("Tensor");
    tensor_class = reinterpret_cast<PyTypeObject*>(found.release().ptr());
  }
  py::object object = Steal(NewTensor(tensor_class, nullptr, nullptr));
  Held(object.ptr()) = std::move(tensor);
  return object;
}

void BindTensor(py::module_& module) {
  std::array<PyType_Slot, 3> slots = {{{Py_tp_new, reinterpret_cast<void*>(NewTensor)},
                                       {Py_tp_dealloc, reinterpret_cast<void*>(DeleteTensor)}}};
  PyType_Spec spec = {"cinn._core.TensorBase", sizeof(TensorObject), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()};
  const py::handle base = Steal(PyType_FromSpec(&spec)).release();
  tensor_base = reinterpret_cast<PyTypeObject*>(base.ptr());
  const auto def = [&](const char* name, auto method) {
    base.attr(name) = py::cpp_function(method, py::name(name), py::is_method(base));
  };
  def("_layout", LayoutOf);
  def("_hold", HoldArray);
  def("_write", WriteArray);
  def("_export", ExportTensor);
  module.attr("TensorBase") = base;
  module.def("host_copy", HostCopy);
  module.def("current_device", runtime::cuda::CurrentDevice);
}

}  // namespace cinn::python
