#include "cinn/graph/batching/traits.h"

#include <algorithm>

#include "cinn/graph/op.h"
#include "cinn/graph/ops/control_flow.h"
#include "cinn/ir/symbol.h"

namespace cinn::graph {
namespace {

/// The CPU unrolls a kernel of up to this many elements into scalars.
constexpr int kMostScalars = 9;

bool IsSmall(const Variable& value) { return AtWorst(ElementCount(value.shape())) <= kMostScalars; }

bool WorksOnArrays(const Operation& op) {
  if (!op.regions.empty() || op.def->is_view) return false;
  if (op.def->overwrites != nullptr) return !IsSmall(op.inputs[1]);
  return !std::ranges::all_of(op.outputs, IsSmall) ||
         (!op.def->checks_indices && !std::ranges::all_of(op.inputs, IsSmall));
}

}  // namespace

bool AnyOp(const Program& region, const std::function<bool(const Operation&)>& test) {
  bool found = false;
  for (const Instruction& op : region.instructions())
    ForEachOp(*op, [&](const Operation& inner) { found = found || test(inner); });
  return found;
}

bool IsRequire(const Operation& op) { return op.op_type() == "require"; }

bool HasOwnEffect(const Operation& op) {
  return op.op_type() == "call_packed" && !op[attr::kNeverReturns] &&
         !op[attr::kFunction].starts_with(kLibraryStep);
}

bool MayFail(const Operation& op) {
  const OpDef& def = *op.def;
  if (def.regions != 0) return ops::IsLoop(op) && !def.counts;
  const bool runs_a_routine =
      def.kind == OpKind::kOpaque && (def.is_routine() || def.hides_routine);
  return runs_a_routine || def.checks_indices || !Infer(op).requirements.empty();
}

// A loop could be long for those examples.
bool IsHarmless(const Program& side) {
  return !AnyOp(side, [](const Operation& op) { return MayFail(op) || ops::IsLoop(op); });
}

bool WorksOnScalars(const Operation& op) {
  return std::ranges::none_of(op.regions, [](const Program& x) { return AnyOp(x, WorksOnArrays); });
}

bool IsTape(const Operation& loop, size_t carried) {
  constexpr int kLongestRow = 32;  // Longer rows fill their cache lines wherever they lie.
  if (!ops::IsLoop(loop) || !loop.def->counts) return false;
  const Program& body = loop.regions[0];
  return std::ranges::any_of(body.instructions(), [&](const Instruction& op) {
    if (op->op_type() != "update" || op->inputs[0].id() != body.GetInputs()[carried].id() ||
        op->output().id() != body.outputs()[carried].id())
      return false;
    const std::vector<ir::Expr> own = SymbolsOf(Dim::Of(loop.symbols[0]));
    for (const ir::Expr& symbol : OwnSymbolsIn(*op)) {
      if (IsRunTimeSymbol(symbol) && std::ranges::count(own, symbol) == 0) return false;
    }
    const Shape& starts = (*op)[attr::kStarts];
    return (*op)[attr::kSeenAs].empty() && !starts.empty() &&
           Mentions(starts[0], loop.symbols[0]) &&
           AtWorst(ElementCount(op->inputs[1].shape())) <= kLongestRow;
  });
}

bool IsProduct(const Operation& op) {
  return op.def->is_matrix_product || op.FindAttr(attr::kGroups.name) != nullptr;
}

}  // namespace cinn::graph
