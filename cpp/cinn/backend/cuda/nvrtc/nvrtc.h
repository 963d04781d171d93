// Turns CUDA C into machine code. It needs no GPU.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "cinn/backend/cuda/nvrtc/architecture.h"

namespace cinn::runtime::cuda {
class Module;
}  // namespace cinn::runtime::cuda

namespace cinn::backend::cuda {

/// What the assembler says that a thread needs.
struct Resources {
  int registers = 0;
  int spilled_bytes = 0;
};

struct MachineCode {
  std::shared_ptr<const runtime::cuda::Module> module;
  std::map<std::string, Resources> resources;  // For each `__global__` function.
};

/// Many threads may call this at once. A source whose module is alive is not compiled again.
MachineCode CompileModule(const std::string& source, const Architecture& architecture);

}  // namespace cinn::backend::cuda
