// Products of matrices, through cuBLAS.
#pragma once

#include "cinn/runtime/cuda/queue.h"
#include "cinn/runtime/frame.h"

namespace cinn::runtime::cuda {

/// Queues the product. Many threads may call it, with any streams and devices. The first product
/// of a call allocates `workspace`, and the rest reuse it.
void StartMatmul(const Plan::GpuMatmul& step, const Frame& frame, const Queue& queue,
                 Tensor& workspace);

}  // namespace cinn::runtime::cuda
