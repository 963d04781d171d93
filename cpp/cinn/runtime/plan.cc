#include "cinn/runtime/plan.h"

#include "cinn/runtime/cpu_call.h"
#include "cinn/runtime/cuda/gpu_call.h"

namespace cinn::runtime {

std::vector<Tensor> Run(const Plan& plan, std::span<const Tensor> inputs,
                        std::span<const Tensor> outputs, Stream stream) {
  Frame frame(plan, inputs, outputs);
  return plan.on_gpu ? cuda::RunOnGpu(frame, stream) : CpuCall(frame).Run();
}

std::vector<Tensor> RunInPlace(const Plan& plan, std::span<const Tensor> inputs,
                               std::span<const Tensor> outputs) {
  Frame frame(plan, inputs, outputs);
  frame.allow_interleaving();
  return CpuCall(frame).Run();
}

}  // namespace cinn::runtime
