// Loops and branches. One that all examples go through alike runs once, on stacked values.
#include <algorithm>
#include <array>

#include "cinn/graph/batching/batching.h"
#include "cinn/graph/batching/traits.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/replay.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph::ops {
namespace {

/// `values` stand for the op's results. Each is stacked if that result is.
Variables LikeResults(const Batching& c, Variables values) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (c.results_vary[i]) values[i] = c.examples.Stacked(values[i], c.op.outputs[i].rank());
  }
  return values;
}

/// The outputs of `side` for the `count` examples that `order` lists from `first` on.
Variables ForSome(const Examples& examples, const Program& side, std::span<const Variable> operands,
                  const Variable& order, const Dim& first, const Dim& count) {
  Builder& b = examples.b;
  const Expr listed = RunTimeSize(b.NewSymbolName(examples.counter.name() + "_"), count);
  const Program region = b.BuildRegion({}, [&](const Variables&) {
    b.Append({.def = &FindOp("read_size"),
              .inputs = {b.Pick(order, {first + Dim::Of(listed)})},
              .symbols = {examples.counter}});
    return examples.OneExample(side, operands);
  });
  return ExpandMap(b, {&FindOp("map"), region.GetInputs(), {}, {}, b.origin, {listed}, {region}},
                   examples.options);
}

/// Puts the examples of the first side before the others, so that each side sees only its own.
Variables Partitioned(const Examples& examples, const Variable& predicate,
                      std::span<const Program> sides, std::span<const Variable> operands) {
  Builder& b = examples.b;
  const Dim& count = examples.count;
  const Variable ones = b.Cast(predicate, Int(64));
  const Expr symbol = RunTimeSize(b.NewSymbolName(examples.counter.name() + "_"), count + 1);
  b.Append(
      {.def = &FindOp("read_size"), .inputs = {b.Op("reduce_sum", {ones})}, .symbols = {symbol}});
  const Dim takers = Dim::Of(symbol);
  const Variable every = Positions(b, {count}, 0);
  const Variable before = b.Op("scan", {ones}, {kExclusive(true)});
  const Variable places =
      b.Select(predicate, before, b.Add(b.Subtract(every, before), b.ValueOf(takers)));
  const Variable order = b.Op("scatter", {Fill(b, {count}, 0, Int(64)), every, places});
  Variables results = ForSome(examples, sides[0], operands, order, 0, takers);
  const Variables others = ForSome(examples, sides[1], operands, order, takers, count - takers);
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = b.Op("take", {b.Concat({results[i], others[i]}), places});
  return results;
}

/// With a matrix of 64 x 64, moving the examples costs about as much as the products that it saves.
bool IsLargeProduct(const Operation& op) {
  constexpr double kLargeOperand = 64 * 64;
  return IsProduct(op) && std::ranges::any_of(op.inputs, [](const Variable& x) {
           return Estimate(ElementCount(x.shape())) > kLargeOperand;
         });
}

/// For each example, the outputs of the first side if its element of `predicate` holds, and else
/// those of the second. All are stacked.
Variables Chosen(const Examples& examples, const Variable& predicate,
                 std::span<const Program> sides, std::span<const Variable> operands) {
  const auto may_run_for_all = [](const Program& side) {
    return IsHarmless(side) && !AnyOp(side, IsLargeProduct);
  };
  if (!examples.options.runs_both_sides || !std::ranges::all_of(sides, may_run_for_all))
    return Partitioned(examples, predicate, sides, operands);
  Variables results = examples.Run(sides[0], operands);
  const Variables others = examples.Run(sides[1], operands);
  for (size_t i = 0; i < results.size(); ++i) {
    const Shape line = Prepended(examples.count, Shape(sides[0].outputs()[i].rank(), 1));
    results[i] = examples.b.Select(InShape(examples.b, predicate, line), results[i], others[i]);
  }
  return results;
}

/// It goes on for as long as any example does, and those that have ended keep their values.
Variables WhileAny(const Batching& c, Variables initial, std::span<const Variable> others) {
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
    return pays && c.examples.options.runs_both_sides ? WhileAny(c, initial, others) : Variables();
  }
  return c.b.Append(Counted(c.b, *c.op.def, c.op, initial, [&](Variables inputs) {
    inputs.insert(inputs.end(), others.begin(), others.end());
    return LikeResults(c, c.examples.Run(body, inputs));
  }));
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
