#include "cinn/graph/batching/expand.h"

#include <algorithm>

#include "cinn/graph/batching/examples.h"
#include "cinn/graph/batching/traits.h"
#include "cinn/graph/batching/variation.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/replay.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph {
namespace {

/// `ops`, with each `require` where it is checked: just after the ops that define its symbols.
std::vector<Instruction> WithEarlyChecks(const std::vector<Instruction>& ops) {
  std::vector<Instruction> ordered;
  for (const Instruction& op : ops) {
    auto place = ordered.end();
    if (IsRequire(*op)) {
      const std::vector<ir::Expr> used = OwnSymbolsIn(*op);
      const auto defines_one = [&](const Instruction& earlier) {
        return std::ranges::find_first_of(used, earlier->lasting_symbols()) != used.end();
      };
      place = std::find_if(std::find_if(ordered.rbegin(), ordered.rend(), defines_one).base(),
                           ordered.end(), [](const Instruction& x) { return !IsRequire(*x); });
    }
    ordered.insert(place, op);
  }
  return ordered;
}

/// `region` as Examples wants it at any depth: with no spelling, no `map`, and early checks.
Program Prepared(const Program& region, MapOptions options) {
  Builder b;
  b.Assume(region);
  Replay values(b, region, region.GetInputs());
  for (const Instruction& original : region.instructions()) {
    Operation op = *original;
    op.inputs = values.Of(op.inputs);
    b.origin = op.origin;
    if (op.def->translate) {
      values.Bind(original->outputs, op.def->translate(b, op));
    } else if (op.op_type() == "map") {
      values.Bind(original->outputs, ExpandMap(b, op, options));
    } else {
      for (Program& inner : op.regions) inner = Prepared(inner, options);
      values.Bind(original->outputs, b.Append(std::move(op)));
    }
  }
  return {region.GetInputs(), WithEarlyChecks(b.TakeInstructions()), values.Of(region.outputs())};
}

Variables AsLoop(Builder& b, const Operation& map, const Program& region) {
  return LoopOverExamples(b, map, TypesOf(region.outputs()), [&] {
    return Replay(b, region, map.inputs).Append(region.instructions()).Of(region.outputs());
  });
}

}  // namespace

Operation MapOver(Builder& b, const Dim& count, const std::function<Variables(const Dim&)>& body) {
  const ir::Expr counter = ir::RunTimeSize(b.NewSymbolName("i"), count);
  const Program region =
      b.BuildRegion({}, [&](const Variables&) { return body(Dim::Of(counter)); });
  return {&FindOp("map"), region.GetInputs(), {}, {}, b.origin, {counter}, {region}};
}

Variables ExpandMap(Builder& b, const Operation& map, MapOptions options) {
  const Program region = Prepared(map.regions[0], options);
  if (AnyOp(region, HasOwnEffect)) return AsLoop(b, map, region);
  const Dim count = ops::CountOf(map);
  const auto batched = [&] {
    const Examples examples(b, map, options);
    Variables results = examples.Run(region, map.inputs);
    for (size_t i = 0; i < results.size(); ++i)
      results[i] = examples.Stacked(results[i], region.outputs()[i].rank());
    return results;
  };
  const auto empty = [&] {
    Variables results;
    for (const auto& [type, shape] : Infer(map).results)
      results.push_back(ops::Fill(b, shape, 0, type));
    return results;
  };
  if (ir::ProvablyAtMost(count, 0)) return empty();
  // What all examples share runs once, but must not fail if there is no example.
  if (ir::ProvablyAtMost(1, count) || !AnyOp(region, MayFail)) return batched();
  return b.Cond(b.ValueOf(ir::OneIfNegative(-count), Bool()), batched, empty);
}

Variables ExpandKeepingShared(Builder& b, const Operation& map) {
  const Program region = Prepared(map.regions[0], {});
  const Variation variation(region, std::vector<bool>(map.inputs.size()), map.symbols);
  for (const Variable& output : region.outputs()) {
    if (variation.IsRagged(output))
      throw ValueError("map: expected results of one shape for all indices, got ", *output);
  }
  return Examples(b, map, {}).Run(region, map.inputs);
}

Variables MapAsLoop(Builder& b, const Operation& map) { return AsLoop(b, map, map.regions[0]); }

}  // namespace cinn::graph
