// Loops and branches. One that all examples go through alike runs once, on stacked values.
#include <algorithm>

#include "cinn/graph/batching/batching.h"
#include "cinn/graph/batching/traits.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/replay.h"

namespace cinn::graph::ops {
namespace {

/// `values` stand for the op's results. Each is stacked if that result is.
Variables LikeResults(const Batching& c, Variables values) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (c.results_vary[i]) values[i] = c.examples.Stacked(values[i], c.op.outputs[i].rank());
  }
  return values;
}

Variables Loop(Batching& c) {
  const bool counts_differ =
      c.op.def->counts ? c.examples.Varies(CountOf(c.op)) : c.results_vary[0];
  if (counts_differ) return {};
  const auto others = c.operands.begin() + std::ssize(c.op.outputs);
  const auto step = [&](Variables inputs) {
    inputs.insert(inputs.end(), others, c.operands.end());
    return LikeResults(c, c.examples.Run(c.op.regions[0], inputs));
  };
  return c.b.Append(
      Counted(c.b, *c.op.def, c.op, LikeResults(c, {c.operands.begin(), others}), step));
}

Variables Side(const Batching& c, size_t side) {
  return c.examples.Run(c.op.regions[side], std::span(c.operands).subspan(1));
}

/// Whether it may run for the examples that do not take it. A loop could be long for those.
bool IsHarmless(const Program& branch) {
  return !AnyOp(branch, [](const Operation& op) { return MayFail(op) || IsLoop(op); });
}

Variables Branch(Batching& c) {
  if (!c.Varies(0)) {
    return c.b.Cond(
        c.operands[0], [&] { return LikeResults(c, Side(c, 0)); },
        [&] { return LikeResults(c, Side(c, 1)); });
  }
  if (c.examples.branches == Branches::kOnlyIfTaken ||
      !std::ranges::all_of(c.op.regions, IsHarmless))
    return {};
  Variables results = Side(c, 0);
  const Variables others = Side(c, 1);
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = c.b.Select(c.Aligned(0, c.op.outputs[i].rank()), results[i], others[i]);
  return results;
}

}  // namespace

void AddRegionRules(OpTable& table) {
  SetRule(table, Loop, {"for", "while"});
  SetRule(table, Branch, {"if"});
}

}  // namespace cinn::graph::ops
