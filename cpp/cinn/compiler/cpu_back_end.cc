#include "cinn/backend/cpu/jit.h"
#include "cinn/backend/cpu/loop_program.h"
#include "cinn/compiler/back_end.h"
#include "cinn/compiler/dump.h"

namespace cinn::compiler {
namespace {

namespace cpu = backend::cpu;
using runtime::Plan;

AddLaunches CompileForCpu(const kernel::Kernel& kernel, const cpu::Processor& processor,
                          const std::vector<ir::Expr>& symbols, KernelReport& report) {
  using Phase = cpu::LoopProgram::Phase;
  cpu::LoopProgram loops = BuildLoops(kernel, processor);
  Dump(report.name + "_loops.txt", [&] {
    return Join(loops.phases, "\n", [](const Phase& phase) { return BlockStr(phase.body); });
  });
  report.schedule = Join(loops.phases, "\n", &Phase::schedule);
  report.source = EmitModule(loops, symbols);
  Dump(report.name + ".ll", [&] { return report.source; });
  return [loops = std::move(loops), code = CompileModule(report.source, processor)](
             std::vector<int> buffers, PlanBuilder& plan) {
    for (const cpu::LoopProgram::Buffer& table : std::span(loops.buffers).subspan(buffers.size())) {
      if (!table.in_scratch)
        buffers.push_back(plan.AddTemporary("table", table.type, {table.size}));
    }
    for (size_t i = 0; i < loops.phases.size(); ++i) {
      const Phase& phase = loops.phases[i];
      plan.AddStep(Plan::Launch{(*code)[i], buffers, phase.tasks, phase.scratch_bytes, phase.work},
                   buffers);
    }
    plan.KeepLoaded(code);
  };
}

}  // namespace

BackEnd CpuBackEnd(const Target& target, Signature& signature) {
  if (target.arch != common::DefaultHostTarget().arch) {
    throw Error(ErrorKind::kNotImplemented,
                Str("expected the host's CPU or an NVIDIA GPU as the target, got ", target));
  }
  const cpu::Processor processor = cpu::ChosenProcessor();
  if (!processor.missing.empty()) {
    signature.requirements.push_back(
        {-1, Str("this program was compiled for CINN_CPU_FEATURES that this CPU lacks: ",
                 processor.missing)});
  }
  return [processor, &signature](const kernel::Kernel& kernel, KernelReport& report) {
    return CompileForCpu(kernel, processor, signature.symbols, report);
  };
}

}  // namespace cinn::compiler
