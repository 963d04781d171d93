#include "cinn/backend/cuda/nvrtc.h"
#include "cinn/compiler/back_end.h"
#include "cinn/compiler/dump.h"

namespace cinn::compiler {

namespace cuda = backend::cuda;
using runtime::Plan;

AddLaunches CompileForGpu(cuda::Source source, const cuda::Architecture& architecture,
                          KernelReport& report) {
  report.source = std::move(source.text);
  Dump(report.name + ".cu", [&] { return report.source; });
  const cuda::MachineCode code =
      source.functions.empty() ? cuda::MachineCode{} : CompileModule(report.source, architecture);
  for (cuda::Source::Function& function : source.functions) function.launch.module = code.module;
  report.schedule = Join(source.functions, "\n", [&](const cuda::Source::Function& function) {
    const auto [registers, spilled_bytes] = code.resources.at(function.launch.function);
    return Str(function.schedule, ", ", registers, " registers",
               spilled_bytes == 0 ? "" : Str(", ", spilled_bytes, " bytes spilled"));
  });
  return [source = std::move(source)](std::vector<int> buffers, PlanBuilder& plan) {
    for (const auto& [type, size] : source.tables)
      buffers.push_back(plan.AddTemporary("table", type, {size}));
    for (const cuda::Source::Function& function : source.functions) {
      Plan::GpuLaunch launch = function.launch;
      for (int& buffer : launch.buffers) buffer = buffers[buffer];
      plan.AddStep(launch, launch.buffers);
    }
  };
}

BackEnd GpuBackEnd(const Target& target) {
  return [architecture = cuda::ChosenArchitecture(target)](const kernel::Kernel& kernel,
                                                           KernelReport& report) {
    return CompileForGpu(GenerateSource(kernel, architecture), architecture, report);
  };
}

}  // namespace cinn::compiler
