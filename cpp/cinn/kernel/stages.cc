#include "cinn/kernel/stages.h"

#include <algorithm>
#include <unordered_set>

#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/work.h"

namespace cinn::kernel {
namespace {

using ir::IrNodeTy;

bool CanBeTemporary(const Expr& node) {
  return !IsIndex(node) && !node.is(IrNodeTy::Load) && !node.is(IrNodeTy::Guarded) &&
         node.axes() != 0;
}

/// The work of `root` down to loads and temporaries, counted no further than `limit`.
int InlineWork(const Expr& root, int limit, const std::function<bool(const Expr&)>& is_temporary) {
  int work = 0;
  std::vector<Expr> pending = {root};
  std::unordered_set<Expr> seen;
  while (!pending.empty() && work < limit) {
    const Expr node = std::move(pending.back());
    pending.pop_back();
    // What has fewer axes is shared by many points.
    if (node.axes() != root.axes() || !seen.insert(node).second) continue;
    const bool stored = is_temporary(node);
    work += stored ? 1 : WorkOf(node);
    if (!stored) pending.insert(pending.end(), node.operands().begin(), node.operands().end());
  }
  return work;
}

int AddTemporary(StagedKernel& kernel, const Expr& value) {
  const int index = static_cast<int>(kernel.stages.size());
  kernel.stages.push_back({value, value.axes(), value.is(IrNodeTy::Reduce) ? BoundAxes(value) : 0});
  kernel.temporary_of.emplace(value, index);
  return index;
}

void FindReads(StagedKernel& kernel, int stage, std::span<const int> inlined) {
  std::vector<int>& reads = kernel.stages[stage].reads;
  reads.clear();
  const auto is_read = [&](const Expr& node) { return kernel.IsOtherTemporary(node, inlined); };
  for (const Expr& node : ir::PostOrder(kernel.stages[stage].body(), is_read)) {
    if (is_read(node)) reads.push_back(kernel.temporary_of.at(node));
  }
}

}  // namespace

bool StagedKernel::IsOtherTemporary(const Expr& node, std::span<const int> members) const {
  const auto temporary = temporary_of.find(node);
  return temporary != temporary_of.end() && std::ranges::count(members, temporary->second) == 0;
}

std::vector<Expr> StagedKernel::NodesOf(std::span<const int> members) const {
  std::vector<Expr> bodies;
  for (const int stage : members) bodies.push_back(stages[stage].body());
  return ir::PostOrder(bodies, [&](const Expr& node) { return IsOtherTemporary(node, members); });
}

StagedKernel FindStages(const Kernel& kernel, int hoisted_work) {
  const std::vector<Expr> nodes = ir::PostOrder(kernel.Roots());
  std::unordered_set<Expr> temporaries;
  const auto is_temporary = [&](const Expr& node) { return temporaries.contains(node); };
  const auto hoist = [&](const Expr& value, AxisSet reader) {
    if (value.axes() != reader && CanBeTemporary(value) &&
        InlineWork(value, hoisted_work, is_temporary) >= hoisted_work)
      temporaries.insert(value);
  };
  for (const Expr& node : nodes) {
    const bool reduces = node.is(IrNodeTy::Reduce);
    for (const Expr& operand : node.operands())
      hoist(operand, node.axes() | (reduces ? BoundAxes(node) : 0));
    if (reduces) temporaries.insert(node);
  }
  for (const Output& output : kernel.outputs) hoist(output.value, output.offset.axes());

  StagedKernel staged{Axes(nodes)};
  for (const Expr& node : nodes) {
    if (is_temporary(node)) AddTemporary(staged, node);
  }
  for (const Output& output : kernel.outputs)
    staged.stages.push_back({output.value, output.offset.axes(), 0, output.buffer, output.offset});
  for (int stage = 0; stage < std::ssize(staged.stages); ++stage)
    FindReads(staged, stage, std::span(&stage, 1));
  return staged;
}

void KeepCostlyValues(StagedKernel& kernel, const KeepThreshold& threshold) {
  struct Place {
    const Phase* phase;
    LoopNest* loop_nest;
  };
  std::unordered_map<Expr, Place> computed_in;
  const auto is_temporary = [&](const Expr& node) { return kernel.temporary_of.contains(node); };
  for (Phase& phase : kernel.phases) {
    for (LoopNest& loop_nest : phase.loop_nests) {
      // From the roots down, so that the largest repeated value is kept and not its parts.
      const auto stops_walk = [&](const Expr& node) {
        if (is_temporary(node)) return kernel.IsOtherTemporary(node, loop_nest.stages);
        const auto earlier = computed_in.find(node);
        if (earlier == computed_in.end()) return false;
        const auto [first_phase, first_loop_nest] = earlier->second;
        if (first_loop_nest->axes != node.axes()) return false;
        const int limit = threshold(*first_phase, first_phase == &phase);
        if (InlineWork(node, limit, is_temporary) < limit) return false;
        first_loop_nest->stages.push_back(AddTemporary(kernel, node));
        return true;
      };
      std::vector<Expr> bodies;
      for (const int stage : loop_nest.stages) bodies.push_back(kernel.stages[stage].body());
      for (const Expr& node : ir::PostOrder(bodies, stops_walk)) {
        // Every other loop nest reads a temporary, so the first that needs the value must write it.
        if (CanBeTemporary(node)) computed_in.try_emplace(node, Place{&phase, &loop_nest});
      }
    }
  }
  for (const Phase& phase : kernel.phases) {
    for (const LoopNest& loop_nest : phase.loop_nests) {
      for (const int stage : loop_nest.stages) FindReads(kernel, stage, loop_nest.stages);
    }
  }
}

}  // namespace cinn::kernel
