#include "bindings/dlpack.h"

#include "bindings/convert.h"

namespace cinn::python {
namespace {

// The layouts and numbers that the DLPack standard fixes.

struct DlTensor {
  void* data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint8_t type_code;
  uint8_t type_bits;
  uint16_t type_lanes;
  const int64_t* shape;
  const int64_t* strides;  // In elements, or null.
  uint64_t byte_offset;
};

struct DlVersioned {
  uint32_t major;
  uint32_t minor;
  void* context;
  void* deleter;
  uint64_t flags;
  DlTensor tensor;
};

constexpr int32_t kDlHost = 1;
constexpr int32_t kDlPinnedHost = 3;
constexpr uint64_t kDlReadOnly = 1;
constexpr uint64_t kDlIsCopy = 2;
constexpr const char* kDlVersionedName = "dltensor_versioned";

Type ElementType(const DlTensor& tensor) {
  const auto with = [&](Type::Kind kind) {
    return Type(kind, tensor.type_bits, tensor.type_lanes);
  };
  Type type;
  switch (tensor.type_code) {
    case 0: type = with(Type::Kind::kInt); break;
    case 1: type = with(Type::Kind::kUInt); break;
    case 2: type = with(Type::Kind::kFloat); break;
    case 4: type = with(Type::Kind::kBFloat); break;
    case 6: type = Bool(tensor.type_lanes); break;
    default: break;
  }
  if (type.is_dtype()) return type;
  throw TypeError("expected a dtype (", Join(common::AllDtypes()), "), got DLPack's type code ",
                  tensor.type_code, " of ", tensor.type_bits, " bits");
}

py::object Export(py::handle producer) {
  const py::object method = producer.attr("__dlpack__");
  try {
    return method(py::arg("max_version") = py::make_tuple(1, 0));
  } catch (const py::error_already_set& error) {
    // The standard's way to find out that a producer is older than that keyword.
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return method();
}

}  // namespace

ForeignArray ImportDlpack(py::handle producer) {
  // The capsule is kept and not marked as used, so its own destructor releases the array.
  ForeignArray array{.owner = Export(producer)};
  PyObject* capsule = array.owner.ptr();
  const DlTensor* tensor = nullptr;
  if (PyCapsule_IsValid(capsule, kDlVersionedName) != 0) {
    const auto* versioned =
        static_cast<const DlVersioned*>(PyCapsule_GetPointer(capsule, kDlVersionedName));
    if (versioned->major != 1) throw TypeError("expected DLPack 1, got ", versioned->major);
    tensor = &versioned->tensor;
    array.writable = (versioned->flags & (kDlReadOnly | kDlIsCopy)) == 0;
  } else {
    // The older capsule cannot say whether writing is allowed, so it counts as read-only.
    tensor = static_cast<const DlTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
    if (tensor == nullptr) throw py::error_already_set();
  }
  if (tensor->device_type != kDlHost && tensor->device_type != kDlPinnedHost) {
    throw ValueError("expected an array on the CPU, got one on DLPack's device type ",
                     tensor->device_type);
  }
  array.type = ElementType(*tensor);
  array.shape.assign(tensor->shape, tensor->shape + tensor->rank);
  for (int32_t d = 0; tensor->strides != nullptr && d < tensor->rank; ++d) {
    array.byte_strides.push_back(tensor->strides[d] * array.type.bytes());
  }
  array.data = static_cast<char*>(tensor->data) + tensor->byte_offset;
  return array;
}

}  // namespace cinn::python
