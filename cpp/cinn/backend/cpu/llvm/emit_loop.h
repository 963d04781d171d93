// A loop of a plan as one function. Small kernels are inlined, values of one element and symbols
// stay in registers, and every other step is handed back to the runtime.
#pragma once

#include <map>
#include <set>

#include "cinn/backend/cpu/loops/loop_program.h"
#include "cinn/runtime/plan.h"

namespace cinn::backend::cpu {

/// With less work than this, a kernel would get one thread anyway.
inline constexpr int64_t kInlinedWork = 2 * runtime::kWorkPerThread;

/// What a Plan::Inlined step stands for.
struct InlinedKernel {
  LoopProgram loops;         // For a serial processor.
  std::vector<int> buffers;  // The plan's, for those that are not in scratch.
  std::vector<int> written;
  int scratch = -1;
  Dim work;
  bool checks_indices = false;
};

struct OutermostLoop {
  size_t position;                          // Of its outermost Plan::Loop.
  std::map<size_t, InlinedKernel> kernels;  // By the position of their steps.
  std::set<int> outer_buffers;              // Those that it uses, and that outlive it.
};

/// A module with the nest's Plan::Loop::function.
std::string EmitLoop(const runtime::Plan& plan, const OutermostLoop& nest);

}  // namespace cinn::backend::cpu
