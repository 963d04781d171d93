#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <numeric>

#include "cinn/backend/cpu/llvm/emit_loop.h"
#include "cinn/backend/cpu/llvm/emit_module.h"
#include "cinn/backend/cpu/llvm/jit.h"
#include "cinn/backend/cpu/loops/overwriting.h"
#include "cinn/backend/cpu/loops/unrolling.h"
#include "cinn/common/deep_stack.h"
#include "cinn/compiler/back_end.h"
#include "cinn/compiler/plan/packed_constants.h"
#include "cinn/compiler/report/dump.h"
#include "cinn/ir/bounds.h"
#include "cinn/kernel/contraction.h"
#include "cinn/kernel/short_rows.h"
#include "cinn/runtime/buffer_pool.h"
#include "cinn/runtime/variants.h"

namespace cinn::compiler {
namespace {

namespace cpu = backend::cpu;
using runtime::Plan;

using Phase = cpu::LoopProgram::Phase;

/// What LLVM has freed, and the weights that were packed before, would else add to the peak.
void MakeRoomFor(int64_t bytes) {
  constexpr int64_t kLargeBytes = 1 << 20;
  if (bytes < kLargeBytes) return;
  // A release visits every hole in the heap, and an old process has many. So each is paid for
  // before the next, at a nanosecond for each byte packed.
  static std::atomic<int64_t> owed_nanoseconds = 0;
  owed_nanoseconds -= bytes;
  if (owed_nanoseconds > 0) return;
  const auto start = std::chrono::steady_clock::now();
  runtime::ReleaseIdleMemory();
  owed_nanoseconds = std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

/// Runs the phase that packs a constant operand. Gives the packed buffers, by their numbers.
std::vector<Tensor> Pack(const std::vector<kernel::Buffer>& buffers, const cpu::LoopProgram& loops,
                         runtime::PhaseFunction function, size_t symbols) {
  std::vector<Tensor> packed(loops.buffers.size());
  std::vector<void*> arguments;
  for (const kernel::Buffer& buffer : buffers)
    arguments.push_back(buffer.constant.defined() ? buffer.constant.data() : nullptr);
  for (size_t i = buffers.size(); i < packed.size(); ++i) {
    const cpu::LoopProgram::Buffer& temporary = loops.buffers[i];
    if (temporary.packing && !temporary.packing->derive) {
      if (temporary.packing->replaces >= 0)
        MakeRoomFor(buffers[temporary.packing->replaces].constant.bytes());
      packed[i] = Tensor(temporary.type, {temporary.size.constant()});
      std::memset(packed[i].data(), 0, packed[i].bytes());  // Gaps too are compared.
    }
    if (!temporary.in_scratch)
      arguments.push_back(packed[i].defined() ? packed[i].data() : nullptr);
  }
  runtime::CallContext context;
  function(arguments.data(), std::vector<int64_t>(symbols).data(), nullptr, &context, 0, 1);
  for (size_t i = 0; i < packed.size(); ++i) {
    if (const auto& packing = loops.buffers[i].packing)
      packed[i] = packing->derive ? packing->derive(packed) : ShareWithEqual(packed[i]);
  }
  return packed;
}

/// For code that reads the constants as they are too, or that packs nothing.
void KeepOriginals(cpu::LoopProgram& loops) {
  for (cpu::LoopProgram::Buffer& buffer : loops.buffers) {
    if (buffer.packing) buffer.packing->replaces = -1;
  }
}

AddLaunches Launching(cpu::LoopProgram loops, cpu::MachineCode code, std::vector<Tensor> packed) {
  return [loops = std::move(loops), code = std::move(code), packed = std::move(packed)](
             std::vector<int> buffers, PlanBuilder& plan) {
    for (size_t i = buffers.size(); i < loops.buffers.size(); ++i) {
      const cpu::LoopProgram::Buffer& temporary = loops.buffers[i];
      if (temporary.packing) {
        buffers.push_back(plan.AddConstant(
            graph::Variable({temporary.type, {packed[i].size()}}, "packed"), packed[i]));
        if (temporary.packing->replaces >= 0) buffers[temporary.packing->replaces] = buffers.back();
      } else if (!temporary.in_scratch) {
        buffers.push_back(plan.AddTemporary("temporary", temporary.type, {temporary.size}));
      }
    }
    for (size_t i = 0; i < loops.phases.size(); ++i) {
      const Phase& phase = loops.phases[i];
      if (phase.packs) continue;
      plan.AddStep(Plan::Launch{(*code)[i], buffers, phase.tasks, phase.scratch_bytes, phase.work},
                   buffers);
    }
    plan.KeepLoaded(code);
  };
}

void DumpLoops(const std::string& name, const cpu::LoopProgram& loops) {
  Dump(name + "_loops.txt", [&] {
    return Join(loops.phases, "\n", [](const Phase& phase) { return BlockStr(phase.body); });
  });
}

Prepare CompileForCpu(cpu::LoopProgram loops, const cpu::Processor& processor,
                      const std::vector<ir::Expr>& symbols, KernelReport& report) {
  DumpLoops(report.name, loops);
  report.source = SharedText(EmitModule(loops, symbols));
  Dump(report.name + ".ll", [&] { return report.source.str(); });
  // A model's loops, kept until its last kernel is done, would take megabytes.
  for (Phase& phase : loops.phases) phase.body.clear();
  const cpu::MachineCode code = CompileModule(report.source.str(), processor);
  const bool packs = !loops.phases.empty() && loops.phases[0].packs;
  report.schedule = Join(std::span(loops.phases).subspan(packs ? 1 : 0), "\n", &Phase::schedule);
  // Code for another CPU cannot run here. It can only be saved, and loading it packs.
  if (!packs || !processor.missing.empty()) {
    KeepOriginals(loops);
    std::vector empty(loops.buffers.size(), Tensor(UInt(8), {0}));
    return WithoutPacking(Launching(std::move(loops), code, std::move(empty)));
  }
  return [loops = std::move(loops), code, &symbols](std::vector<kernel::Buffer>& buffers) {
    const std::vector<Tensor> packed = Pack(buffers, loops, (*code)[0], symbols.size());
    for (size_t i = 0; i < packed.size(); ++i) {
      const auto& packing = loops.buffers[i].packing;
      if (!packing || packing->replaces < 0) continue;
      buffers[packing->replaces].constant = packed[i];
      buffers[packing->replaces].unpack = packing->unpack;
    }
    return Launching(loops, code, packed);
  };
}

runtime::Variant CompileVariant(const kernel::Kernel& kernel, const cpu::Processor& processor,
                                const std::vector<ir::Expr>& symbols) {
  const cpu::LoopProgram loops = BuildLoops(kernel, processor);
  const cpu::MachineCode code = CompileModule(EmitModule(loops, symbols), processor);
  runtime::Variant variant{.code = code};
  for (const auto& temporary : std::span(loops.buffers).subspan(kernel.buffers.size())) {
    if (!temporary.in_scratch)
      variant.temporary_bytes.push_back(temporary.size * temporary.type.bytes());
  }
  std::vector<int> buffers(kernel.buffers.size() + variant.temporary_bytes.size());
  std::iota(buffers.begin(), buffers.end(), 0);
  for (const Phase& phase : loops.phases) {
    variant.launches.push_back(
        {(*code)[variant.launches.size()], buffers, phase.tasks, phase.scratch_bytes, phase.work});
  }
  return variant;
}

Prepare WithVariants(Prepare general, const kernel::SymbolicRows& rows,
                     runtime::Variants::Compiler compile) {
  // With fewer, the general code loses some microseconds in a call, and a compile takes 10,000.
  constexpr int64_t kFewestRows = 1024;
  return [rows, general = std::move(general),
          variants = std::make_shared<runtime::Variants>(std::move(compile))](
             std::vector<kernel::Buffer>& own) -> AddLaunches {
    return [=, otherwise = general(own)](const std::vector<int>& buffers, PlanBuilder& plan) {
      plan.AddChoice({.symbol = plan.NumberOf(rows.symbol),
                      .surplus = rows.count - kFewestRows,
                      .buffers = buffers,
                      .variants = variants},
                     [&] { otherwise(buffers, plan); });
    };
  };
}

/// A kernel whose rows have a symbolic length gets code for each short length that calls bring.
Prepare CompileOutsideLoops(const kernel::Kernel& kernel, const cpu::Processor& processor,
                            const std::vector<ir::Expr>& symbols, KernelReport& report) {
  Prepare prepare = CompileForCpu(BuildLoops(kernel, processor), processor, symbols, report);
  if (kernel.chain || FindContraction(kernel)) return prepare;
  for (const kernel::SymbolicRows& rows : SymbolicRowsOf(kernel)) {
    report.schedule += Str("\nor for many rows and ", rows.symbol, " up to ",
                           runtime::Variants::kLargestValue, ": code for that value");
    prepare = WithVariants(std::move(prepare), rows, [=](int64_t value) {
      return OnDeepStack([&] {
        const auto special = Specialized(kernel, rows.symbol, value);
        return special && !FindContraction(*special) ? CompileVariant(*special, processor, symbols)
                                                     : runtime::Variant();
      });
    });
  }
  return prepare;
}

AddLaunches Inlining(cpu::InlinedKernel kernel, AddLaunches when_large) {
  return [kernel = std::move(kernel), when_large = std::move(when_large)](
             const std::vector<int>& buffers, PlanBuilder& plan) {
    cpu::InlinedKernel placed = kernel;
    placed.buffers = buffers;
    for (int& buffer : placed.written) buffer = buffers[buffer];
    for (const cpu::LoopProgram::Buffer& temporary :
         std::span(kernel.loops.buffers).subspan(buffers.size())) {
      if (!temporary.in_scratch)
        placed.buffers.push_back(plan.AddTemporary("temporary", temporary.type, {temporary.size}));
    }
    Dim scratch_bytes;
    for (const Phase& phase : kernel.loops.phases)
      scratch_bytes = ir::Max(scratch_bytes, phase.scratch_bytes);
    if (scratch_bytes != 0) placed.scratch = plan.AddTemporary("scratch", UInt(8), {scratch_bytes});
    plan.AddInlined(std::move(placed), [&] {
      if (when_large) when_large(buffers, plan);
    });
  };
}

/// A kernel of a loop is inlined there while its work is small.
Prepare CompileInLoop(const kernel::Kernel& kernel, std::vector<Reuse>& reuses,
                      cpu::Processor processor, const std::vector<ir::Expr>& symbols,
                      KernelReport& report) {
  // Plain loops keep up with the tiles of a matrix product only up to about 16 x 16 x 16.
  constexpr int64_t kCostOfNoTiles = 32;
  const auto reusing = [&](cpu::LoopProgram loops) {
    std::erase_if(reuses,
                  [&](Reuse reuse) { return !AllowOverwriting(loops, reuse.input, reuse.output); });
    return loops;
  };
  const auto launched = [&](bool is_inlined_too = false) {
    cpu::LoopProgram loops = reusing(BuildLoops(kernel, processor));
    if (is_inlined_too) KeepOriginals(loops);
    return CompileForCpu(std::move(loops), processor, symbols, report);
  };
  if (kernel.chain) return launched();
  const bool is_contraction = FindContraction(kernel).has_value();
  if (is_contraction) reuses.clear();
  processor.is_serial = processor.math.branches = true;
  std::optional<cpu::LoopProgram> scalars = Unrolled(kernel, processor);
  cpu::InlinedKernel inlined{.checks_indices = ChecksIndices(kernel),
                             .is_unrolled = scalars.has_value()};
  inlined.loops = scalars ? std::move(*scalars) : BuildLoops(kernel, processor);
  processor.is_serial = processor.math.branches = false;
  for (const Phase& phase : inlined.loops.phases) inlined.work += phase.work;
  if (!inlined.is_unrolled && is_contraction) inlined.work *= kCostOfNoTiles;
  for (const kernel::Output& output : kernel.outputs) inlined.written.push_back(output.buffer);
  if (inlined.work.is_constant() && inlined.work.constant() >= cpu::kInlinedWork) return launched();
  inlined.loops = reusing(std::move(inlined.loops));
  DumpLoops(report.name + "_inlined", inlined.loops);
  const bool is_small = ProvablyAtMost(inlined.work, cpu::kInlinedWork - 1);
  const Prepare large = is_small ? Prepare() : launched(/*is_inlined_too=*/true);
  report.schedule = Str("inlined: ", Join(inlined.loops.phases, "\ninlined: ", &Phase::schedule),
                        is_small ? "" : "\nor if it is large: ", report.schedule);
  return [inlined = std::move(inlined), large](std::vector<kernel::Buffer>& buffers) {
    return Inlining(inlined, large ? large(buffers) : AddLaunches());
  };
}

void CompileLoop(Plan& plan, const cpu::OutermostLoop& nest, const cpu::Processor& processor,
                 KernelReport& report) {
  const cpu::LoopRoles roles = ChooseRoles(plan, nest, processor);
  const cpu::LoopModule module = EmitLoop(plan, nest, roles);
  report.schedule += roles.str(plan);
  report.source = SharedText(module.source);
  Dump(report.name + ".ll", [&] { return module.source; });
  const cpu::MachineCode code = CompileModule(module.source, processor);
  for (size_t i = 0; i < module.positions.size(); ++i) {
    auto& loop = std::get<Plan::Loop>(plan.steps[module.positions[i]]);
    loop.function = (*code)[i];
    if (const auto shared = roles.shared.find(module.positions[i]); shared != roles.shared.end())
      loop.independence = shared->second.independence;
  }
  plan.code.push_back(code);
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
  return {[processor, &signature](const kernel::Kernel& kernel, Setting& setting,
                                  KernelReport& report) {
            return setting.in_loop
                       ? CompileInLoop(kernel, setting.reuses, processor, signature.symbols, report)
                       : CompileOutsideLoops(kernel, processor, signature.symbols, report);
          },
          [processor](Plan& plan, const cpu::OutermostLoop& nest, KernelReport& report) {
            CompileLoop(plan, nest, processor, report);
          }};
}

}  // namespace cinn::compiler
