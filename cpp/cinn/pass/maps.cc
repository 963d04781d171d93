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

/// The CPU unrolls a kernel of up to this many elements into scalars.
constexpr int kMostScalars = 9;

bool IsSmall(const Variable& value) { return AtWorst(ElementCount(value.shape())) <= kMostScalars; }

bool WorksOnArrays(const Operation& op) {
  if (!op.regions.empty() || op.def->is_view) return false;
  if (op.def->overwrites != nullptr) return !IsSmall(op.inputs[1]);
  return !std::ranges::all_of(op.outputs, IsSmall) ||
         (!op.def->checks_indices && !std::ranges::all_of(op.inputs, IsSmall));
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
    const Program& body = map.regions[0];
    const bool suits = AnyOp(body, graph::ops::IsLoop) && !AnyOp(body, WorksOnArrays);
    return suits ? MapAsLoop(b, map) : Variables();
  });
}

Program BatchMaps(const Program& program, const IdSet& fetched) {
  return RewriteMaps(program, fetched, [](Builder& b, const Operation& map) {
    const auto sums = [](const Operation& op) {
      return op.def->kind == graph::OpKind::kReduce || IsProduct(op);
    };
    if (graph::ops::CanBeAnAxis(map) && !AnyOp(map.regions[0], sums)) return Variables();
    return ExpandMap(b, map, graph::Branches::kBothIfHarmless);
  });
}

}  // namespace cinn::pass
