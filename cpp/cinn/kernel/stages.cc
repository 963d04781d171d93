#include "cinn/kernel/stages.h"

#include <algorithm>
#include <unordered_set>

#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/work.h"

namespace cinn::kernel {
namespace {

using ir::IrNodeTy;

bool CanBeTable(const Expr& node) {
  return !IsIndex(node) && !node.is(IrNodeTy::Load) && !node.is(IrNodeTy::Guarded) &&
         node.axes() != 0;
}

/// The work of `root` down to loads and tables, counted no further than `limit`.
int InlineWork(const Expr& root, int limit, const std::function<bool(const Expr&)>& is_table) {
  int work = 0;
  std::vector<Expr> pending = {root};
  std::unordered_set<Expr> seen;
  while (!pending.empty() && work < limit) {
    const Expr node = std::move(pending.back());
    pending.pop_back();
    // What has fewer axes is shared by many points.
    if (node.axes() != root.axes() || !seen.insert(node).second) continue;
    const bool stored = is_table(node);
    work += stored ? 1 : WorkOf(node);
    if (!stored) pending.insert(pending.end(), node.operands().begin(), node.operands().end());
  }
  return work;
}

int AddTable(StagedKernel& kernel, const Expr& value) {
  const int index = static_cast<int>(kernel.stages.size());
  kernel.stages.push_back({value, value.axes(), value.is(IrNodeTy::Reduce) ? BoundAxes(value) : 0});
  kernel.table_of.emplace(value, index);
  return index;
}

void FindReads(StagedKernel& kernel, int stage, std::span<const int> inlined) {
  std::vector<int>& reads = kernel.stages[stage].reads;
  reads.clear();
  const auto is_read = [&](const Expr& node) { return kernel.IsOtherTable(node, inlined); };
  for (const Expr& node : ir::PostOrder(kernel.stages[stage].body(), is_read)) {
    if (is_read(node)) reads.push_back(kernel.table_of.at(node));
  }
}

}  // namespace

bool StagedKernel::IsOtherTable(const Expr& node, std::span<const int> members) const {
  const auto table = table_of.find(node);
  return table != table_of.end() && std::ranges::count(members, table->second) == 0;
}

std::vector<Expr> StagedKernel::NodesOf(std::span<const int> members) const {
  std::vector<Expr> bodies;
  for (const int stage : members) bodies.push_back(stages[stage].body());
  return ir::PostOrder(bodies, [&](const Expr& node) { return IsOtherTable(node, members); });
}

StagedKernel FindStages(const Kernel& kernel, int hoisted_work) {
  const std::vector<Expr> nodes = ir::PostOrder(kernel.Roots());
  std::unordered_set<Expr> tables;
  const auto is_table = [&](const Expr& node) { return tables.contains(node); };
  const auto hoist = [&](const Expr& value, AxisSet reader) {
    if (value.axes() != reader && CanBeTable(value) &&
        InlineWork(value, hoisted_work, is_table) >= hoisted_work)
      tables.insert(value);
  };
  for (const Expr& node : nodes) {
    const bool reduces = node.is(IrNodeTy::Reduce);
    for (const Expr& operand : node.operands())
      hoist(operand, node.axes() | (reduces ? BoundAxes(node) : 0));
    if (reduces) tables.insert(node);
  }
  for (const Output& output : kernel.outputs) hoist(output.value, output.offset.axes());

  StagedKernel staged{Axes(nodes)};
  for (const Expr& node : nodes) {
    if (is_table(node)) AddTable(staged, node);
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
    Sweep* sweep;
  };
  std::unordered_map<Expr, Place> computed_in;
  const auto is_table = [&](const Expr& node) { return kernel.table_of.contains(node); };
  for (Phase& phase : kernel.phases) {
    for (Sweep& sweep : phase.sweeps) {
      // From the roots down, so that the largest repeated value is kept and not its parts.
      const auto stops_walk = [&](const Expr& node) {
        if (is_table(node)) return kernel.IsOtherTable(node, sweep.stages);
        const auto earlier = computed_in.find(node);
        if (earlier == computed_in.end()) return false;
        const auto [first_phase, first_sweep] = earlier->second;
        if (first_sweep->axes != node.axes()) return false;
        const int limit = threshold(*first_phase, first_phase == &phase);
        if (InlineWork(node, limit, is_table) < limit) return false;
        first_sweep->stages.push_back(AddTable(kernel, node));
        return true;
      };
      std::vector<Expr> bodies;
      for (const int stage : sweep.stages) bodies.push_back(kernel.stages[stage].body());
      for (const Expr& node : ir::PostOrder(bodies, stops_walk)) {
        // Every other sweep reads a table, so the first that needs the value must write it.
        if (CanBeTable(node)) computed_in.try_emplace(node, Place{&phase, &sweep});
      }
    }
  }
  for (const Phase& phase : kernel.phases) {
    for (const Sweep& sweep : phase.sweeps) {
      for (const int stage : sweep.stages) FindReads(kernel, stage, sweep.stages);
    }
  }
}

}  // namespace cinn::kernel
