#include "bindings/arrays/dlpack.h"

#include <algorithm>

#include "bindings/arrays/dlpack_abi.h"
#include "bindings/convert.h"

namespace cinn::python {
namespace {

// Interned, so that the interpreter's cache of class attributes knows them.
PyObject* exchange_name;
PyObject* requires_grad_name;
PyObject* is_neg_name;

bool IsGpu(int64_t device_type) { return device_type == kDlCuda || device_type == kDlCudaManaged; }

Type ElementType(const DlTensor& tensor) {
  for (const auto& [kind, code] : kDlTypeCodes) {
    if (code != tensor.type_code) continue;
    const Type type = kind == Type::Kind::kBool ? Bool(tensor.type_lanes)
                                                : Type(kind, tensor.type_bits, tensor.type_lanes);
    if (type.is_dtype()) return type;
  }
  throw TypeError("expected a dtype (", Join(common::AllDtypes()), "), got DLPack's type code ",
                  tensor.type_code, " of ", tensor.type_bits, " bits");
}

bool IsContiguous(const DlTensor& tensor) {
  if (tensor.strides == nullptr) return true;
  uint64_t size = 1;
  bool in_order = true;
  for (int32_t d = tensor.rank; d-- > 0; size *= tensor.shape[d]) {
    in_order &= tensor.shape[d] == 1 || std::cmp_equal(tensor.strides[d], size);
  }
  return in_order || size == 0;
}

/// The capsule is kept and not marked as used, so its own destructor releases the array.
ForeignArray ReadCapsule(py::object owner) {
  ForeignArray array{.owner = std::move(owner)};
  PyObject* capsule = array.owner.ptr();
  const DlTensor* tensor = nullptr;
  if (PyCapsule_IsValid(capsule, DlVersioned::kName) != 0) {
    const auto* versioned =
        static_cast<const DlVersioned*>(PyCapsule_GetPointer(capsule, DlVersioned::kName));
    if (versioned->major != kDlMajor) throw TypeError("expected DLPack 1, got ", versioned->major);
    tensor = &versioned->tensor;
    array.writable = (versioned->flags & (kDlReadOnly | kDlIsCopy)) == 0;
  } else {
    // The older capsule cannot say whether writing is allowed, so it counts as read-only.
    tensor = static_cast<const DlTensor*>(PyCapsule_GetPointer(capsule, DlLegacy::kName));
    if (tensor == nullptr) throw py::error_already_set();
  }
  if (IsGpu(tensor->device_type)) {
    array.device = tensor->device_id;
  } else if (tensor->device_type != kDlHost && tensor->device_type != kDlPinnedHost) {
    throw ValueError(
        "expected an array on the CPU or an NVIDIA GPU, got one on DLPack's device "
        "type ",
        tensor->device_type);
  }
  array.type = ElementType(*tensor);
  array.shape.assign(tensor->shape, tensor->shape + tensor->rank);
  if (!IsContiguous(*tensor)) {
    for (int32_t d = 0; d < tensor->rank; ++d) {
      // CuPy divides a negative stride as an unsigned number, which wrapping around undoes.
      const uint64_t bytes = static_cast<uint64_t>(tensor->strides[d]) * array.type.bytes();
      array.byte_strides.push_back(static_cast<int64_t>(bytes));
    }
  }
  // Such as PyTorch's tensors that only stand for zeros. A kernel's fault would end the context.
  if (tensor->data == nullptr && std::ranges::count(array.shape, 0) == 0) {
    throw ValueError("expected an array with memory of its own, got a null address: clone it");
  }
  array.data = static_cast<char*>(tensor->data) + tensor->byte_offset;
  return array;
}

PyObject* ClassAttribute(py::handle object, PyObject* name) {
  return _PyType_Lookup(Py_TYPE(object.ptr()), name);
}

const DlExchange* FindExchange(py::handle producer) {
  PyObject* capsule = ClassAttribute(producer, exchange_name);
  if (PyCapsule_IsValid(capsule, DlExchange::kName) == 0) return nullptr;
  const auto* table = static_cast<DlExchange*>(PyCapsule_GetPointer(capsule, DlExchange::kName));
  while (table != nullptr && table->major != kDlMajor) table = table->older;
  return table;
}

// PyTorch's C functions pass over what DLPack cannot express. Only complex tensors, which are
// refused anyway, have its third such mark, the conjugate bit.

bool RequiresGrad(py::handle producer) {
  return ClassAttribute(producer, requires_grad_name) != nullptr &&
         Steal(PyObject_GetAttr(producer.ptr(), requires_grad_name)).ptr() == Py_True;
}

/// Its `__dlpack__` passes over this one too.
void ExpectNotNegated(py::handle producer) {
  if (ClassAttribute(producer, is_neg_name) != nullptr &&
      Steal(PyObject_CallMethodNoArgs(producer.ptr(), is_neg_name)).ptr() == Py_True) {
    throw ValueError("DLPack cannot express a negated view: pass tensor.resolve_neg()");
  }
}

/// Through the C functions of the producer's class. Nothing if `__dlpack__` has to decide.
std::optional<ForeignArray> Exchange(py::handle producer) {
  const DlExchange* exchange = FindExchange(producer);
  if (exchange == nullptr || RequiresGrad(producer)) return {};
  DlVersioned* managed = nullptr;
  if (exchange->from_object(producer.ptr(), &managed) != 0) {
    if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw py::error_already_set();
    PyErr_Clear();  // `__dlpack__` says why in better words.
    return {};
  }
  ForeignArray array = ReadCapsule(DlCapsule(managed));
  ExpectNotNegated(producer);
  return array;
}

}  // namespace

void InitDlpack() {
  const auto intern = [](const char* name) {
    return Steal(PyUnicode_InternFromString(name)).release().ptr();
  };
  exchange_name = intern("__dlpack_c_exchange_api__");
  requires_grad_name = intern("requires_grad");
  is_neg_name = intern("is_neg");
}

int DlpackDevice(py::handle object) {
  if (!py::hasattr(object, "__dlpack_device__")) return runtime::kHost;
  const py::tuple device = object.attr("__dlpack_device__")();
  return IsGpu(Argument<int64_t>("__dlpack_device__", device[0]))
             ? static_cast<int>(Argument<int64_t>("__dlpack_device__", device[1]))
             : runtime::kHost;
}

ForeignArray ImportDlpack(py::handle producer, std::optional<runtime::Stream> stream) {
  if (!stream) {
    if (std::optional<ForeignArray> array = Exchange(producer)) return *std::move(array);
  }
  ExpectNotNegated(producer);
  const py::object method = producer.attr("__dlpack__");
  const py::dict keywords;
  if (stream) keywords["stream"] = StreamNumber(*stream);
  try {
    return ReadCapsule(method(py::arg("max_version") = py::make_tuple(kDlMajor, 0), **keywords));
  } catch (const py::error_already_set& error) {
    // The standard's way to find out that a producer is older than that keyword.
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return ReadCapsule(method(**keywords));
}

std::optional<ExchangedArray> ExchangeDlpack(py::handle producer) {
  std::optional<ForeignArray> array = Exchange(producer);
  if (!array || array->device == runtime::kHost) return {};
  void* stream = nullptr;
  if (FindExchange(producer)->current_stream(kDlCuda, array->device, &stream) != 0) {
    throw py::error_already_set();
  }
  return ExchangedArray{*std::move(array), static_cast<runtime::Stream>(stream)};
}

uintptr_t StreamNumber(runtime::Stream stream) {
  return stream == nullptr ? 1 : reinterpret_cast<uintptr_t>(stream);
}

}  // namespace cinn::python
