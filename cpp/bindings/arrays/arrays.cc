#include "bindings/arrays/arrays.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "bindings/arrays/dlpack.h"
#include "bindings/arrays/tensor.h"
#include "bindings/convert.h"
#include "bindings/gil.h"
#include "cinn/common/limits.h"

namespace cinn::python {
namespace {

using NumpyApi = py::detail::npy_api;

// These references are never dropped, so they outlive every array.
std::vector<std::pair<Type, PyObject*>> numpy_dtypes;  // All but bfloat16.
py::handle numpy_bfloat16;
py::handle numpy_scalar_class;
py::handle numpy_asarray;
py::handle numpy_shares_memory;

/// By NumPy's number for a built-in dtype. Aliases, such as longlong, are void.
std::array<Type, 24> types_by_number;

/// ml_dtypes can take a second to import, so only those who use it wait for it.
py::handle NumpyBfloat16() {
  if (!numpy_bfloat16) {
    numpy_bfloat16 =
        py::dtype::from_args(py::module_::import("ml_dtypes").attr("bfloat16")).release();
  }
  return numpy_bfloat16;
}

std::optional<Type> FindType(py::handle dtype) {
  const auto number = static_cast<size_t>(py::reinterpret_borrow<py::dtype>(dtype).num());
  if (number < types_by_number.size() && !types_by_number[number].is_void()) {
    return types_by_number[number];
  }
  if (dtype.is(numpy_bfloat16)) return common::BFloat16();
  const py::object native = dtype.attr("newbyteorder")("=");
  for (const auto& [type, known] : numpy_dtypes) {
    if (native.equal(py::handle(known))) return type;
  }
  if (py::str(native).equal(py::str("bfloat16")) && native.equal(NumpyBfloat16()))
    return common::BFloat16();
  return {};
}

Type CheckedType(py::handle dtype) {
  if (const std::optional<Type> type = FindType(dtype)) return *type;
  throw TypeError("expected a dtype (", Join(common::AllDtypes()), "), got ",
                  py::str(dtype).cast<std::string>());
}

/// Void for any other object.
Type TypeOfNumpyScalar(py::handle object) {
  auto* scalar_class = reinterpret_cast<PyTypeObject*>(numpy_scalar_class.ptr());
  if (PyObject_TypeCheck(object.ptr(), scalar_class) == 0) return {};
  return FindType(Steal(NumpyApi::get().PyArray_DescrFromScalar_(object.ptr()))).value_or(Type());
}

PyObject* NumpyDtypeOf(Type type) {
  if (type.is_bfloat16()) return NumpyBfloat16().ptr();
  return std::ranges::find(numpy_dtypes, type, &std::pair<Type, PyObject*>::first)->second;
}

/// The `base` of an array over a tensor's memory. A capsule would need a second allocation.
struct Memory : PyObject {
  static py::object Holding(const std::shared_ptr<void>& owner) {
    py::object held = Steal(_PyObject_New(python_class));
    std::construct_at(&static_cast<Memory*>(held.ptr())->owner, owner);
    return held;
  }

  static void Free(PyObject* self) {
    std::destroy_at(&static_cast<Memory*>(self)->owner);
    PyObject_Free(self);
    Py_DECREF(python_class);
  }

  static void MakeClass() {
    std::array slots = {PyType_Slot{Py_tp_dealloc, reinterpret_cast<void*>(Free)}, PyType_Slot{}};
    PyType_Spec spec{"cinn._core.Memory", sizeof(Memory), 0,
                     Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
    python_class = reinterpret_cast<PyTypeObject*>(Steal(PyType_FromSpec(&spec)).release().ptr());
  }

  static inline PyTypeObject* python_class;
  std::shared_ptr<void> owner;
};

/// Without `strides` the array is contiguous.
py::object NewArray(PyObject* dtype, std::span<const int64_t> shape, const int64_t* strides,
                    void* data, bool writable, py::object owner) {
  const NumpyApi& numpy = NumpyApi::get();
  py::object array = Steal(numpy.PyArray_NewFromDescr_(
      numpy.PyArray_Type_, Py_NewRef(dtype), static_cast<int>(shape.size()), shape.data(), strides,
      data, writable ? NumpyApi::NPY_ARRAY_WRITEABLE_ : 0, nullptr));
  if (numpy.PyArray_SetBaseObject_(array.ptr(), owner.release().ptr()) != 0) {
    throw py::error_already_set();
  }
  return array;
}

void ExpectOnHost(int device) {
  if (device == runtime::kHost) return;
  throw ValueError("expected an array on the CPU, got one on GPU ", device,
                   R"(: copy it to the host, or give it to a program compiled for "cuda")");
}

py::object AsNumpy(py::handle object) {
  if (NumpyApi::get().PyArray_Check_(object.ptr())) {
    return py::reinterpret_borrow<py::object>(object);
  }
  if (const Tensor* own = FindTensor(object); own != nullptr && own->defined()) {
    ExpectOnHost(own->device());
    return ToNumpy(*own);
  }
  if (PyFloat_CheckExact(object.ptr()) || PyComplex_CheckExact(object.ptr()))
    return ArrayOfNumber(object);
  if (!ArrayArgument::Accepts(object)) throw Unexpected("an array", object);
  return PassingOnRefusal(object, [&] {
    if (py::hasattr(object, "__dlpack__") && !IsNumpyNumber(object) && !IsComplexNumber(object)) {
      const ForeignArray foreign = ImportDlpack(object);
      ExpectOnHost(foreign.device);
      return ToNumpy(foreign);
    }
    if (py::hasattr(object, "__array__")) return numpy_asarray(object);
    return numpy_asarray(Steal(PyMemoryView_FromObject(object.ptr())));
  });
}

void CopyElements(py::handle from, py::handle to) {
  if (NumpyApi::get().PyArray_CopyInto_(to.ptr(), from.ptr()) != 0) throw py::error_already_set();
}

}  // namespace

void InitArrays() {
  Memory::MakeClass();
  const auto numpy = py::module_::import("numpy");
  std::vector<Type> types = {common::Complex(64), common::Complex(128)};
  std::ranges::copy(common::AllDtypes(), std::back_inserter(types));
  for (const Type type : types) {
    if (type.is_bfloat16()) continue;
    py::dtype dtype(type.str());
    types_by_number.at(dtype.num()) = type;
    numpy_dtypes.emplace_back(type, dtype.release().ptr());
  }
  numpy_scalar_class = py::object(numpy.attr("generic")).release();
  numpy_asarray = py::object(numpy.attr("asarray")).release();
  numpy_shares_memory = py::object(numpy.attr("shares_memory")).release();
}

std::optional<Type> TypeOfNumpyDtype(py::handle object) {
  const bool is_scalar_class = PyType_Check(object.ptr()) &&
                               PyObject_IsSubclass(object.ptr(), numpy_scalar_class.ptr()) == 1;
  if (!is_scalar_class && !py::isinstance<py::dtype>(object)) return {};
  return CheckedType(py::dtype::from_args(py::reinterpret_borrow<py::object>(object)));
}

bool IsNumpyNumber(py::handle object) { return TypeOfNumpyScalar(object).is_dtype(); }

bool IsComplexNumber(py::handle object) {
  return PyComplex_CheckExact(object.ptr()) || TypeOfNumpyScalar(object).is_complex();
}

py::object ToNumpy(const Tensor& tensor) {
  return NewArray(NumpyDtypeOf(tensor.type()), tensor.shape(), nullptr, tensor.data(), true,
                  Memory::Holding(tensor.owner()));
}

py::object ToNumpy(const ForeignArray& foreign) {
  return NewArray(NumpyDtypeOf(foreign.type), foreign.shape,
                  foreign.byte_strides.empty() ? nullptr : foreign.byte_strides.data(),
                  foreign.data, foreign.writable, foreign.owner);
}

py::object Transposed(py::object array, py::handle axes) {
  const auto* const own = py::detail::array_proxy(array.ptr());
  std::array<int64_t, limits::kRank> shape;
  std::array<int64_t, limits::kRank> strides;
  for (int d = 0; d < own->nd; ++d) {
    const int64_t axis = PyLong_AsLong(PyTuple_GET_ITEM(axes.ptr(), d));
    shape.at(d) = own->dimensions[axis];
    strides.at(d) = own->strides[axis];
  }
  return NewArray(own->descr, std::span(shape).first(own->nd), strides.data(), own->data, true,
                  std::move(array));
}

py::object ArrayOfNumber(py::handle number) {
  return Steal(NumpyApi::get().PyArray_FromAny_(number.ptr(), nullptr, 0, 0, 0, nullptr));
}

bool SharesMemory(const py::array& first, const py::array& second) {
  return numpy_shares_memory(first, second).cast<bool>();
}

void ExpectWritable(bool writable) {
  if (!writable) throw ValueError("expected a writable array, got a read-only one");
}

ArrayArgument::ArrayArgument(py::handle object)
    : array_(py::reinterpret_steal<py::array>(AsNumpy(object).release())) {
  const py::dtype dtype = array_.dtype();
  type_ = CheckedType(dtype);
  is_dense_ = (array_.flags() & py::array::c_style) != 0 && dtype.byteorder() != '>';
}

bool ArrayArgument::Accepts(py::handle object) {
  return py::hasattr(object, "__dlpack__") || py::hasattr(object, "__array__") ||
         PyObject_CheckBuffer(object.ptr()) != 0;
}

Tensor ArrayArgument::ViewOrAllocate() const {
  std::vector<int64_t> shape(array_.shape(), array_.shape() + array_.ndim());
  if (!is_dense_) return {type_, std::move(shape)};
  return {type_, std::move(shape), const_cast<void*>(array_.data())};
}

Tensor ArrayArgument::Read() const {
  Tensor tensor = ViewOrAllocate();
  if (!is_dense_) CopyElements(array_, ToNumpy(tensor));
  return tensor;
}

std::vector<int64_t> ArrayArgument::Strides() const {
  if (is_dense_ || array_.dtype().byteorder() == '>') return {};
  std::vector<int64_t> strides;
  strides.reserve(array_.ndim());
  for (py::ssize_t axis = 0; axis < array_.ndim(); ++axis) {
    const int64_t bytes = array_.shape(axis) == 1 ? type_.bytes() : array_.strides(axis);
    if (bytes % type_.bytes() != 0) return {};
    strides.push_back(bytes / type_.bytes());
  }
  return strides;
}

Tensor ArrayArgument::Span() const {
  int64_t lowest = 0;
  int64_t highest = 0;
  for (py::ssize_t axis = 0; axis < array_.ndim(); ++axis) {
    const int64_t reach = (array_.shape(axis) - 1) * array_.strides(axis);
    (reach < 0 ? lowest : highest) += reach;
  }
  return {type_,
          {(highest - lowest) / type_.bytes() + 1},
          static_cast<char*>(const_cast<void*>(array_.data())) + lowest};
}

py::object ArrayArgument::View(int64_t offset, std::span<const int64_t> shape,
                               std::span<const int64_t> strides, bool writable) const {
  char* const data = static_cast<char*>(const_cast<void*>(array_.data())) + offset;
  return NewArray(py::detail::array_proxy(array_.ptr())->descr, shape, strides.data(), data,
                  writable && array_.writeable(), array_);
}

Tensor ArrayArgument::Share() const {
  return is_dense_ && !array_.writeable() ? Read().Clone() : Adopt();
}

Tensor ArrayArgument::Adopt() const {
  Tensor tensor = Read();
  if (tensor.owner() != nullptr) return tensor;
  return {tensor.type(), tensor.shape(), tensor.data(), ShareAcrossThreads(array_)};
}

Tensor ArrayArgument::Destination() const {
  ExpectWritable(array_.writeable());
  return ViewOrAllocate();
}

void ArrayArgument::WriteBack(const Tensor& destination) const {
  if (!is_dense_) CopyElements(ToNumpy(destination), array_);
}

}  // namespace cinn::python
