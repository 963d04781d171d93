#include "cinn/pass/maps.h"

#include <algorithm>

#include "cinn/graph/batching/expand.h"
#include "cinn/graph/batching/traits.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {
namespace {

using graph::AnyOp;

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
    if (!AnyOp(map.regions[0], is_scalar_region)) return Variables();
    if (WorksOnScalars(map)) return MapAsLoop(b, map);
    return ExpandMap(b, map, {.runs_both_sides = true, .loops_over_scalars = true});
  });
}

Program BatchMaps(const Program& program, const IdSet& fetched) {
  return RewriteMaps(program, fetched, [](Builder& b, const Operation& map) {
    const auto sums = [](const Operation& op) {
      return op.def->kind == graph::OpKind::kReduce || IsProduct(op);
    };
    if (graph::ops::CanBeAnAxis(map) && !AnyOp(map.regions[0], sums)) return Variables();
    return ExpandMap(b, map, {.runs_both_sides = true});
  });
}

}  // namespace cinn::pass
