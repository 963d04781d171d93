// Loops and branches. One that all examples go through alike runs once, on stacked values.
#include <algorithm>
#include <array>

#include "cinn/graph/batching/batching.h"
#include "cinn/graph/batching/choice.h"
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

/// It goes on for as long as any example does, and those that have ended keep their values.
Variables WhileAny(const Batching& c, const Variables& initial, std::span<const Variable> others) {
  const Program& body = c.op.regions[0];
  const Variables& inputs = body.GetInputs();
  const std::array<Program, 2> sides = {
      body, {inputs, {}, {inputs.begin(), inputs.begin() + std::ssize(initial)}}};
  const auto test = [&](const Variables& carried) { return c.b.Op("reduce_any", {carried[0]}); };
  const auto step = [&](Variables operands) {
    operands.insert(operands.end(), others.begin(), others.end());
    return Chosen(c.examples, operands[0], sides, operands);
  };
  return c.b.WhileLoop(test, step, initial);
}

/// Swaps the first two axes of the carried values that are tapes. With the steps first, a step
/// writes one dense block, and not a few elements for each example.
Variables WithTapesSwapped(const Batching& c, Variables carried) {
  for (size_t i = 0; i < carried.size(); ++i) {
    if (!c.results_vary[i] || c.Varies(i) || !IsTape(c.op, i)) continue;
    const Variable earlier = Unswapped(c.b, carried[i]);
    carried[i] = earlier.defined() ? earlier : WithAxisMoved(c.b, carried[i], 0, 1);
  }
  return carried;
}

bool GoesByExample(const Batching& c) {
  return c.examples.options.loops_over_scalars && WorksOnScalars(c.op);
}

Variables Loop(Batching& c) {
  const Program& body = c.op.regions[0];
  if (GoesByExample(c) || (c.op.def->counts && c.examples.Varies(CountOf(c.op)))) return {};
  const std::span others = std::span(c.operands).subspan(c.op.outputs.size());
  const Variables initial =
      LikeResults(c, {c.operands.begin(), c.operands.end() - std::ssize(others)});
  if (!c.op.def->counts && c.results_vary[0]) {
    // Each step then copies all that it carries. Only a product repays that, and no small write.
    const auto writes = [](const Operation& op) { return op.op_type() == "update"; };
    const bool pays = AnyOp(body, IsProduct) && !AnyOp(body, writes);
    return pays && c.examples.options.is_final ? WhileAny(c, initial, others) : Variables();
  }
  const auto step = [&](const Variables& carried) {
    Variables inputs = WithTapesSwapped(c, carried);
    inputs.insert(inputs.end(), others.begin(), others.end());
    return WithTapesSwapped(c, LikeResults(c, c.examples.Run(body, inputs)));
  };
  return WithTapesSwapped(
      c, c.b.Append(Counted(c.b, *c.op.def, c.op, WithTapesSwapped(c, initial), step)));
}

Variables Branch(Batching& c) {
  const std::span passed = std::span(c.operands).subspan(1);
  const auto side = [&](size_t i) {
    return LikeResults(c, c.examples.Run(c.op.regions[i], passed));
  };
  if (!c.Varies(0))
    return c.b.Cond(c.operands[0], [&] { return side(0); }, [&] { return side(1); });
  if (GoesByExample(c) && !std::ranges::all_of(c.op.regions, IsHarmless)) return {};
  return Chosen(c.examples, c.operands[0], c.op.regions, passed);
}

}  // namespace

void AddRegionRules(OpTable& table) {
  SetRule(table, Loop, {"for", "while"});
  SetRule(table, Branch, {"if"});
}

}  // namespace cinn::graph::ops
