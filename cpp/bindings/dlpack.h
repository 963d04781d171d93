// Arrays that come through DLPack. NumPy's own reader refuses bfloat16.
#pragma once

#include <pybind11/pybind11.h>

#include <cstdint>
#include <vector>

#include "cinn/common/type.h"

namespace cinn::python {

struct ForeignArray {
  Type type;
  std::vector<int64_t> shape;
  std::vector<int64_t> byte_strides;  // Empty if the array is contiguous.
  void* data = nullptr;
  bool writable = false;
  pybind11::object owner;  // Keeps `data` alive.
};

/// The memory of an object that has `__dlpack__`. It must be the host's.
ForeignArray ImportDlpack(pybind11::handle producer);

}  // namespace cinn::python
