// A kernel as CUDA C, and how to launch it.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "cinn/backend/cuda/nvrtc/architecture.h"
#include "cinn/kernel/kernel.h"
#include "cinn/runtime/plan.h"

namespace cinn::backend::cuda {

struct Source {
  struct Temporary {
    Type type;
    Dim size;
  };

  /// One of `text`, or one of cuBLAS.
  struct Function {
    /// A launch lacks its module. Buffers count those of the kernel, and then the temporaries.
    std::variant<runtime::Plan::GpuLaunch, runtime::Plan::GpuMatmul> work;
    std::string schedule;  // For people.
  };

  std::string text;
  std::vector<Temporary> temporaries;
  std::vector<Function> functions;  // In the order in which they run.
};

Source GenerateSource(kernel::Kernel kernel, const Architecture& architecture);

}  // namespace cinn::backend::cuda
