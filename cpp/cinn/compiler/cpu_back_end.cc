#include <algorithm>
#include <cstring>

#include "cinn/backend/cpu/jit.h"
#include "cinn/backend/cpu/loop_program.h"
#include "cinn/compiler/back_end.h"
#include "cinn/compiler/dump.h"
#include "cinn/compiler/packed_constants.h"
#include "cinn/runtime/buffer_pool.h"

namespace cinn::compiler {
namespace {

namespace cpu = backend::cpu;
using runtime::Plan;

using Phase = cpu::LoopProgram::Phase;

/// Runs the phase that packs a constant operand.
Tensor Prepare(const kernel::Kernel& kernel, const cpu::LoopProgram& loops,
               runtime::PhaseFunction function, size_t symbols) {
  // Weights that were folded and have been packed would else lie idle in the pool.
  constexpr int64_t kLargeBytes = 1 << 20;
  if (loops.packed_constant >= 0 &&
      kernel.buffers[loops.packed_constant].constant.bytes() >= kLargeBytes)
    runtime::ReleaseIdleMemory();
  Tensor prepared;
  std::vector<void*> arguments;
  for (const kernel::Buffer& buffer : kernel.buffers)
    arguments.push_back(buffer.constant.defined() ? buffer.constant.data() : nullptr);
  for (const cpu::LoopProgram::Buffer& table : std::span(loops.buffers).subspan(arguments.size())) {
    if (table.is_prepared) {
      prepared = Tensor(table.type, {table.size.constant()});
      std::memset(prepared.data(), 0, prepared.bytes());  // Gaps too are compared.
    }
    if (!table.in_scratch) arguments.push_back(table.is_prepared ? prepared.data() : nullptr);
  }
  runtime::CallContext context;
  function(arguments.data(), std::vector<int64_t>(symbols).data(), nullptr, &context, 0, 1);
  return ShareWithEqual(prepared);
}

AddLaunches CompileForCpu(kernel::Kernel& kernel, const cpu::Processor& processor,
                          const std::vector<ir::Expr>& symbols, KernelReport& report) {
  cpu::LoopProgram loops = BuildLoops(kernel, processor);
  Dump(report.name + "_loops.txt", [&] {
    return Join(loops.phases, "\n", [](const Phase& phase) { return BlockStr(phase.body); });
  });
  report.source = EmitModule(loops, symbols);
  Dump(report.name + ".ll", [&] { return report.source; });
  const cpu::MachineCode code = CompileModule(report.source, processor);
  const size_t first = !loops.phases.empty() && loops.phases[0].prepares ? 1 : 0;
  // Code for another CPU cannot run here. It can only be saved, and loading it packs.
  const bool packs = first == 1 && processor.missing.empty();
  if (!packs) loops.packed_constant = -1;
  const Tensor prepared =
      packs ? Prepare(kernel, loops, (*code)[0], symbols.size()) : Tensor(UInt(8), {0});
  if (loops.packed_constant >= 0) {
    kernel.buffers[loops.packed_constant].constant = prepared;
    if (loops.unpacking) kernel.buffers[loops.packed_constant].unpack = *loops.unpacking;
  }
  report.schedule = Join(std::span(loops.phases).subspan(first), "\n", &Phase::schedule);
  return [loops = std::move(loops), code, first, prepared](std::vector<int> buffers,
                                                           PlanBuilder& plan) {
    for (const cpu::LoopProgram::Buffer& table : std::span(loops.buffers).subspan(buffers.size())) {
      if (table.is_prepared) {
        buffers.push_back(
            plan.AddConstant(frontend::Variable({table.type, {table.size}}, "packed"), prepared));
      } else if (!table.in_scratch) {
        buffers.push_back(plan.AddTemporary("table", table.type, {table.size}));
      }
    }
    if (loops.packed_constant >= 0) buffers[loops.packed_constant] = buffers.back();
    for (size_t i = first; i < loops.phases.size(); ++i) {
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
  cpu::Processor processor = cpu::ChosenProcessor();
  if (!processor.missing.empty() && std::ranges::count(target.features, kRunsHere) != 0)
    processor = cpu::HostProcessor();
  if (!processor.missing.empty()) {
    signature.requirements.push_back(
        {-1, Str("this program was compiled for CINN_CPU_FEATURES that this CPU lacks: ",
                 processor.missing)});
  }
  return [processor, &signature](kernel::Kernel& kernel, KernelReport& report) {
    return CompileForCpu(kernel, processor, signature.symbols, report);
  };
}

}  // namespace cinn::compiler
