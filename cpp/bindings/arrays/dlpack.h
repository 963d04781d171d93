// Arrays that come through DLPack. NumPy's own reader refuses bfloat16.
#pragma once

#include <pybind11/pybind11.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "cinn/runtime/tensor.h"

namespace cinn::python {

struct ForeignArray {
  Type type;
  std::vector<int64_t> shape;
  std::vector<int64_t> byte_strides;  // Empty if the array is contiguous.
  void* data = nullptr;
  int device = runtime::kHost;
  bool writable = false;
  pybind11::object owner;  // Keeps `data` alive.
};

void InitDlpack();

/// The GPU that `__dlpack_device__` names, and otherwise kHost.
int DlpackDevice(pybind11::handle object);

/// The memory of an object that has `__dlpack__`. A producer on a GPU is given `stream`, and makes
/// it wait until the elements are ready. Without one, the C functions of its class come first.
ForeignArray ImportDlpack(pybind11::handle producer, std::optional<runtime::Stream> stream = {});

struct ExchangedArray {
  ForeignArray array;
  runtime::Stream stream;  // The producer's current one. No other is made to wait.
};

/// An array on a GPU, through the C functions of its class, which take a twentieth of the time of
/// PyTorch's `__dlpack__`. Nothing if there are none, or if `__dlpack__` has to decide.
std::optional<ExchangedArray> ExchangeDlpack(pybind11::handle producer);

/// DLPack's number for a stream, which is the same for both names of the legacy default one.
uintptr_t StreamNumber(runtime::Stream stream);

}  // namespace cinn::python
