// Copies between dense tensors and other libraries' device arrays, which may have any strides.
#pragma once

#include <cstdint>
#include <vector>

#include "cinn/runtime/tensor.h"

namespace cinn::backend::cuda {

struct StridedArray {
  Type type;
  std::vector<int64_t> shape;
  std::vector<int64_t> byte_strides;  // One for each axis. They may be negative or zero.
  void* data;                         // The element whose indices are all 0.
  int device;
};

// Neither waits for the copy. The caller keeps the array alive until it is done.

/// A new, aligned tensor on the array's device.
Tensor DenseCopy(const StridedArray& array, runtime::Stream stream = nullptr);

/// `tensor` has the array's dtype, shape and device, and shares no memory with it. Where elements
/// of the array have one address, it gets any one of their values.
void CopyToStrided(const Tensor& tensor, const StridedArray& array,
                   runtime::Stream stream = nullptr);

}  // namespace cinn::backend::cuda
