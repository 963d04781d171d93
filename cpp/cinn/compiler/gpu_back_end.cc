#include "cinn/backend/cuda/nvrtc/nvrtc.h"
#include "cinn/compiler/back_end.h"
#include "cinn/compiler/report/dump.h"

namespace cinn::compiler {

namespace cuda = backend::cuda;
using runtime::Plan;

namespace {

/// `buffers` has the plan's number for each of the source's.
void AddStep(Plan::GpuLaunch launch, const std::vector<int>& buffers, PlanBuilder& plan) {
  for (int& buffer : launch.buffers) buffer = buffers[buffer];
  plan.AddStep(launch, launch.buffers);
  plan.KeepLoaded(launch.module);
}

void AddStep(Plan::GpuMatmul matmul, const std::vector<int>& buffers, PlanBuilder& plan) {
  for (int* buffer : {&matmul.lhs.buffer, &matmul.rhs.buffer, &matmul.result.buffer})
    *buffer = buffers[*buffer];
  plan.AddStep(matmul, {matmul.lhs.buffer, matmul.rhs.buffer, matmul.result.buffer});
}

}  // namespace

AddLaunches CompileForGpu(cuda::Source source, const cuda::Architecture& architecture,
                          KernelReport& report) {
  report.source = SharedText(std::move(source.text));
  Dump(report.name + ".cu", [&] { return report.source.str(); });
  cuda::MachineCode code;
  for (auto& [work, schedule] : source.functions) {
    auto* const launch = std::get_if<Plan::GpuLaunch>(&work);
    if (launch == nullptr) continue;
    if (code.module == nullptr) code = CompileModule(report.source.str(), architecture);
    launch->module = code.module;
    const auto [registers, spilled_bytes] = code.resources.at(launch->function);
    schedule += Str(", ", registers, " registers",
                    spilled_bytes == 0 ? "" : Str(", ", spilled_bytes, " bytes spilled"));
  }
  report.schedule = Join(source.functions, "\n", &cuda::Source::Function::schedule);
  return [source = std::move(source)](std::vector<int> buffers, PlanBuilder& plan) {
    for (const auto& [type, size] : source.temporaries)
      buffers.push_back(plan.AddTemporary("temporary", type, {size}));
    for (const cuda::Source::Function& function : source.functions)
      std::visit([&](const auto& work) { AddStep(work, buffers, plan); }, function.work);
  };
}

BackEnd GpuBackEnd(const Target& target) {
  return {[architecture = cuda::ChosenArchitecture(target)](
              const kernel::Kernel& kernel, Setting& setting, KernelReport& report) {
    setting.reuses.clear();
    return WithoutPacking(
        CompileForGpu(GenerateSource(kernel, architecture), architecture, report));
  }};
}

}  // namespace cinn::compiler
