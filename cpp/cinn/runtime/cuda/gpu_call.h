// Runs a plan on a GPU.
#pragma once

#include "cinn/runtime/frame.h"

namespace cinn::runtime::cuda {

struct CallOptions {
  /// The call does not wait to check its indices. The first such call on the device after a kernel
  /// has met a bad one throws, and queues nothing.
  bool reports_late = false;
  /// No other thread uses the device during the call, so products may join its Graph.
  bool is_only_thread = false;
};

std::vector<Tensor> RunOnGpu(Frame& frame, Stream stream, CallOptions options = {});

}  // namespace cinn::runtime::cuda
