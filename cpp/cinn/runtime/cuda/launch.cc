#include "cinn/runtime/cuda/launch.h"

namespace cinn::runtime::cuda {

std::vector<void*> Launch::ArgumentPointers() const {
  std::vector<void*> pointers;
  pointers.reserve(arguments.size());
  for (const uint64_t& argument : arguments) pointers.push_back(const_cast<uint64_t*>(&argument));
  return pointers;
}

void Start(const Launch& launch, Stream stream) {
  Check(TheDriver().LaunchKernel(launch.function, launch.blocks, 1, 1, launch.threads, 1, 1,
                                 launch.shared_bytes, stream, launch.ArgumentPointers().data(),
                                 nullptr),
        "launch a kernel");
}

}  // namespace cinn::runtime::cuda
