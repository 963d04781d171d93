#include "cinn/pass/maps.h"

#include <algorithm>

#include "cinn/graph/batching/expand.h"
#include "cinn/graph/batching/traits.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/ir/symbol.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {
namespace {

using graph::AnyOp;

/// An axis of a kernel keeps such positions as formulas, where the batched form would gather.
bool MovesUnevenly(const Operation& op) {
  if (IsOneOf(op, {"map", "element_count"})) return false;
  if (op.op_type() != "strided_view")
    return std::ranges::any_of(OwnSymbolsIn(op), ir::IsRunTimeSymbol);
  const auto is_uneven = [](const ir::Expr& atom) {
    return !atom.is(ir::IrNodeTy::Var) && HasRunTimeSymbols(Dim::Of(atom));
  };
  return std::ranges::any_of(op[graph::attr::kStarts], [&](const Dim& start) {
    return std::ranges::any_of(start.terms(), [&](const Dim::Term& term) {
      return std::ranges::any_of(term.atoms, is_uneven);
    });
  });
}

/// Whether one loop of the body reads the tape of another, as a gradient's does. Examples that each
/// need an array of their own get no lanes, so vectors of examples are about four times as fast.
bool PassesATape(const Operation& map) {
  constexpr int kFewestExamples = 16;
  if (Estimate(graph::ops::CountOf(map)) < kFewestExamples) return false;
  IdSet tapes;
  for (const Instruction& op : map.regions[0].instructions()) {
    if (!graph::ops::IsLoop(*op)) continue;
    const auto is_tape = [&](const Variable& x) { return tapes.contains(x.id()); };
    if (std::ranges::any_of(op->inputs, is_tape)) return true;
    const auto has_regions = [](const Operation& inner) { return !inner.regions.empty(); };
    for (size_t i = 0; i < op->outputs.size(); ++i) {
      if (IsTape(*op, i) && !AnyOp(op->regions[0], has_regions)) tapes.insert(op->outputs[i].id());
    }
  }
  return false;
}

Program RewriteMaps(const Program& program, const IdSet& fetched, const Rewriter::Rule& rule) {
  if (!HasOneOf(program, {"map"})) return program;
  return Rewriter::Run(program, fetched, [&](Rewriter& b, const Operation& op) {
    return op.op_type() == "map" ? rule(b, op) : Variables();
  });
}

}  // namespace

Program LoopScalarMaps(const Program& program, const IdSet& fetched) {
  return RewriteMaps(program, fetched, [](Builder& b, const Operation& map) {
    const auto is_scalar_region = [](const Operation& op) {
      const auto can_only_be_taken = [](const Program& side) { return !IsHarmless(side); };
      return (graph::ops::IsLoop(op) || std::ranges::any_of(op.regions, can_only_be_taken)) &&
             WorksOnScalars(op);
    };
    if (!AnyOp(map.regions[0], is_scalar_region) || PassesATape(map)) return Variables();
    if (WorksOnScalars(map)) return MapAsLoop(b, map);
    return ExpandMap(b, map, {.is_final = true, .loops_over_scalars = true});
  });
}

Program BatchMaps(const Program& program, const IdSet& fetched) {
  return RewriteMaps(program, fetched, [](Builder& b, const Operation& map) {
    const Program& body = map.regions[0];
    const auto reduces = [](const Operation& op) { return op.def->kind == graph::OpKind::kReduce; };
    const bool gains =
        AnyOp(body, graph::IsProduct) || (AnyOp(body, reduces) && !AnyOp(body, MovesUnevenly));
    if (!gains && graph::ops::CanBeAnAxis(map)) return Variables();
    return ExpandMap(b, map, {.is_final = true});
  });
}

}  // namespace cinn::pass
