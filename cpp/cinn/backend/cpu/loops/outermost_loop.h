// What the code for a loop of a plan needs besides the plan's steps.
#pragma once

#include <map>
#include <set>
#include <span>

#include "cinn/backend/cpu/loops/loop_program.h"
#include "cinn/ir/symbol.h"
#include "cinn/runtime/team.h"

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
  bool is_unrolled = false;
};

/// A `for` whose iterations may run in any order, or at once.
struct IndependentLoop {
  std::set<int> outer_buffers;     // Those that it uses, and that outlive it.
  std::vector<int> own;            // The others that it uses.
  runtime::Reductions reductions;  // Among the outer ones.
};

struct OutermostLoop {
  size_t position;                          // Of its outermost Plan::Loop.
  std::map<size_t, InlinedKernel> kernels;  // By the position of their steps.
  std::set<int> outer_buffers;              // Those that it uses, and that outlive it.
  std::map<size_t, IndependentLoop> independent;
};

inline const runtime::Plan::Loop& LoopAt(const runtime::Plan& plan, size_t position) {
  return std::get<runtime::Plan::Loop>(plan.steps[position]);
}

/// The steps of the loop at `position`, at any depth.
inline std::span<const runtime::Plan::Step> StepsIn(const runtime::Plan& plan, size_t position) {
  return std::span(plan.steps).subspan(position + 1, LoopAt(plan, position).length);
}

/// The number of iterations of a `for`. None run if it is negative.
inline Dim CountOf(const runtime::Plan& plan, const runtime::Plan::Loop& loop) {
  return LimitOf(plan.symbols[loop.counter.value_or(0)]).value_or(0);
}

/// What a ReadSize must give `symbol` less than.
inline Dim LimitOfReading(const ir::Expr& symbol) {
  return ir::Max(ir::Min(LimitOf(symbol).value_or(ir::kSymbolLimit), ir::kSymbolLimit), 0);
}

}  // namespace cinn::backend::cpu
