// What the compile asks of a back end.
#pragma once

#include <functional>
#include <vector>

#include "cinn/backend/cuda/emit/source.h"
#include "cinn/common/target.h"
#include "cinn/compiler/plan/plan_builder.h"
#include "cinn/compiler/report/report.h"
#include "cinn/kernel/kernel.h"

namespace cinn::compiler {

/// Adds the launches of a compiled kernel to a plan, given the plan's number for each of its
/// buffers.
using AddLaunches = std::function<void(std::vector<int> buffers, PlanBuilder& plan)>;

/// Makes a compiled kernel ready to launch. Among its buffers, it replaces each constant that it
/// packs, so that the original can be freed.
using Prepare = std::function<AddLaunches(std::vector<kernel::Buffer>& buffers)>;

inline Prepare WithoutPacking(AddLaunches add_launches) {
  return [launches = std::move(add_launches)](std::vector<kernel::Buffer>&) { return launches; };
}

/// An output of a kernel that may lie where an input does, by their numbers among its buffers.
struct Reuse {
  int input;
  int output;
};

/// Where a kernel runs.
struct Setting {
  bool in_loop;
  std::vector<Reuse> reuses;  // Those that are wanted. Compiling leaves those that are safe.
};

struct BackEnd {
  /// Compiles a kernel, and puts its source and schedule in the report. Many threads may call it.
  std::function<Prepare(const kernel::Kernel&, Setting&, KernelReport&)> compile_kernel;
  /// Gives an outermost loop of a finished plan code of its own. Without it, the host drives loops.
  std::function<void(runtime::Plan&, const backend::cpu::OutermostLoop&, KernelReport&)>
      compile_loop;
};

/// A feature of a target, for code that the compiler itself runs whatever CINN_CPU_FEATURES says.
inline constexpr const char* kRunsHere = "_runs_here";

/// May add requirements to `signature`, which must outlive the result.
BackEnd CpuBackEnd(const Target& target, Signature& signature);
BackEnd GpuBackEnd(const Target& target);

AddLaunches CompileForGpu(backend::cuda::Source source,
                          const backend::cuda::Architecture& architecture, KernelReport& report);

/// For an op that is a routine. Its buffers are its operands and then its results.
AddLaunches CompileRoutine(const graph::Operation& op, const Target& target, KernelReport& report);

}  // namespace cinn::compiler
