// Runs a plan on a GPU.
#pragma once

#include "cinn/runtime/frame.h"

namespace cinn::runtime::cuda {

std::vector<Tensor> RunOnGpu(Frame& frame, Stream stream);

}  // namespace cinn::runtime::cuda
