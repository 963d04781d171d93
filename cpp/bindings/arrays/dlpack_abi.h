// The layouts, numbers and names that the DLPack standard fixes.
#pragma once

#include <pybind11/pybind11.h>

#include <array>
#include <cstdint>
#include <utility>

#include "cinn/common/type.h"

namespace cinn::python {

inline constexpr uint32_t kDlMajor = 1;
inline constexpr int32_t kDlHost = 1;
inline constexpr int32_t kDlCuda = 2;
inline constexpr int32_t kDlPinnedHost = 3;
inline constexpr int32_t kDlCudaManaged = 13;
inline constexpr uint64_t kDlReadOnly = 1;
inline constexpr uint64_t kDlIsCopy = 2;
inline constexpr std::array<std::pair<Type::Kind, uint8_t>, 6> kDlTypeCodes = {
    {{Type::Kind::kInt, 0},
     {Type::Kind::kUInt, 1},
     {Type::Kind::kFloat, 2},
     {Type::Kind::kBFloat, 4},
     {Type::Kind::kComplex, 5},
     {Type::Kind::kBool, 6}}};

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

struct DlLegacy {
  static constexpr const char* kName = "dltensor";

  DlTensor tensor;
  void* context;
  void (*deleter)(DlLegacy*);
};

struct DlVersioned {
  static constexpr const char* kName = "dltensor_versioned";

  uint32_t major;
  uint32_t minor;
  void* context;
  void (*deleter)(DlVersioned*);
  uint64_t flags;
  DlTensor tensor;
};

/// The C functions that a producer's class may offer. They give 0, or else set a Python error.
struct DlExchange {
  static constexpr const char* kName = "dlpack_exchange_api";

  uint32_t major;
  uint32_t minor;
  const DlExchange* older;
  void* allocate;
  int (*from_object)(void* object, DlVersioned** out);
  void* to_object;
  void* view_object;
  int (*current_stream)(int32_t device_type, int32_t device_id, void** out);
};

/// A capsule that releases `managed`, unless a consumer has renamed it to take that over.
template <class Managed>
pybind11::object DlCapsule(Managed* managed) {
  return pybind11::capsule(managed, Managed::kName, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, Managed::kName) == 0) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
    if (unused->deleter != nullptr) unused->deleter(unused);
  });
}

}  // namespace cinn::python
