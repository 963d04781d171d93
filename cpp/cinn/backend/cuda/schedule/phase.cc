#include "cinn/backend/cuda/schedule/phase.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "cinn/ir/walk.h"
#include "cinn/kernel/work.h"

namespace cinn::backend::cuda {
namespace {

using ir::IrNodeTy;
using kernel::Stage;

/// No more than this, without its sign, given the same for its operands.
double MagnitudeOf(const Expr& node, const std::unordered_map<Expr, double>& magnitudes) {
  if (node.is_constant()) return std::abs(node.constant().as<double>());
  if (!kernel::IsIndex(node)) return INFINITY;
  if (node.is(IrNodeTy::IndexMod) || node.is(IrNodeTy::CheckedIndex))
    return magnitudes.at(node.operand(1));
  double magnitude = node.is(IrNodeTy::Product) ? 1 : 0;
  for (const Expr& operand : node.operands()) {
    const double other = magnitudes.at(operand);
    if (node.is(IrNodeTy::Product)) {
      magnitude *= other;
    } else {
      magnitude = node.is(IrNodeTy::Sum) ? magnitude + other : std::max(magnitude, other);
    }
  }
  return magnitude;
}

}  // namespace

Expr Local(Type type, int number, std::span<const Expr> axes) {
  Dim position;
  for (const Expr& axis : axes) position += Dim::Of(axis);
  return ir::Load(type, -1 - number, position.expr());
}

std::vector<Expr> ValuesOf(const std::vector<Action>& actions) {
  std::vector<Expr> values;
  for (const Action& action : actions) values.push_back(action.value);
  return values;
}

void RewriteValues(std::vector<Action>& actions, const ir::ExprMap& replacements) {
  std::vector<Expr> values = ValuesOf(actions);
  Rewrite(values, replacements);
  for (size_t i = 0; i < values.size(); ++i) actions[i].value = values[i];
}

AxisSet SetOf(std::span<const Expr> axes) {
  AxisSet set = 0;
  for (const Expr& axis : axes) set |= axis.axes();
  return set;
}

Dim VolumeOf(std::span<const Expr> axes) {
  Dim volume = 1;
  for (const Expr& axis : axes) volume *= AsFactor(ExtentOf(axis));
  return volume;
}

std::vector<int> StagesOf(const kernel::Phase& phase) {
  std::vector<int> stages;
  for (const kernel::LoopNest& loop_nest : phase.loop_nests)
    stages.insert(stages.end(), loop_nest.stages.begin(), loop_nest.stages.end());
  std::ranges::sort(stages);
  return stages;
}

std::optional<Arrangement> Arrange(const kernel::StagedKernel& kernel,
                                   const kernel::AxisOrder& order, std::span<const int> stages,
                                   AxisSet outer) {
  const auto runs_along_memory = [&](const Stage& stage) {
    return (order.Of(stage.axes()).back().axes() & stage.reduced) != 0;
  };
  const Stage* leader = nullptr;  // The reduction that decides what a row is.
  for (const int index : stages) {
    const Stage& stage = kernel.stages[index];
    if (stage.reduced != 0 &&
        (leader == nullptr || (runs_along_memory(stage) && !runs_along_memory(*leader))))
      leader = &stage;
  }
  Arrangement arrangement;
  if (leader != nullptr) arrangement = {.rows = leader->kept, .reduces = true};
  if (!ir::IsSubset(arrangement.rows, outer)) return {};

  std::set<int> waiting;  // For a reduction.
  for (const int index : stages) {
    const Stage& stage = kernel.stages[index];
    if (stage.axes() != kernel.stages[stages[0]].axes()) arrangement.is_one_loop_nest = false;
    if (stage.reduced != 0 && stage.kept != arrangement.rows) {
      if (stage.reduced != leader->kept || stage.kept != leader->reduced ||
          !runs_along_memory(*leader))
        return {};
      arrangement.reduces_columns = true;
    }
    for (const int read : stage.reads) {
      if (!std::ranges::binary_search(stages, read)) continue;
      const Stage& temporary = kernel.stages[read];
      if (temporary.reduced != 0 || waiting.contains(read)) {
        waiting.insert(index);
        arrangement.is_one_loop_nest = false;
        arrangement.rereads |= stage.axes() != arrangement.rows;
      }
      // Any other temporary would be computed again at each point that reads it.
      if (temporary.kept != arrangement.rows && temporary.kept != stage.axes()) return {};
    }
  }
  if (!arrangement.reduces && !arrangement.is_one_loop_nest) return {};
  return arrangement;
}

bool HasNarrowIndices(const GridPhase& phase) {
  constexpr double kLimit = 0x1p31;
  const auto fits = [&](const Dim& size) { return size.is_constant() && Estimate(size) < kLimit; };
  std::vector<ThreadLoops> loop_nests = phase.loop_nests;
  loop_nests.push_back(phase.column_stores);
  std::vector<Expr> roots;
  for (const ThreadLoops& loop_nest : loop_nests) {
    if (!fits(VolumeOf(phase.rows)) || !fits(VolumeOf(loop_nest.inner))) return false;
    for (const Action& action : loop_nest.actions)
      roots.insert(roots.end(), {action.value, action.place});
  }
  std::unordered_map<Expr, double> magnitudes;
  for (const Expr& node : ir::PostOrder(roots)) {
    const double magnitude = magnitudes[node] = MagnitudeOf(node, magnitudes);
    if (node.is(IrNodeTy::Var) || (kernel::IsIndex(node) && magnitude >= kLimit)) return false;
  }
  return true;
}

}  // namespace cinn::backend::cuda
