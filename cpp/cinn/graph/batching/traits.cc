#include "cinn/graph/batching/traits.h"

#include "cinn/graph/op.h"
#include "cinn/graph/ops/control_flow.h"

namespace cinn::graph {

bool AnyOp(const Program& region, const std::function<bool(const Operation&)>& test) {
  bool found = false;
  for (const Instruction& op : region.instructions())
    ForEachOp(*op, [&](const Operation& inner) { found = found || test(inner); });
  return found;
}

bool IsRequire(const Operation& op) { return op.op_type() == "require"; }

bool HasOwnEffect(const Operation& op) {
  // The library steps are NumPy's and SciPy's pure functions.
  return op.op_type() == "call_packed" && !op[attr::kNeverReturns] &&
         !op[attr::kFunction].starts_with("cinn.library:");
}

bool MayFail(const Operation& op) {
  const OpDef& def = *op.def;
  if (def.regions != 0) return ops::IsLoop(op) && !def.counts;
  const bool runs_a_routine =
      def.kind == OpKind::kOpaque && (def.is_routine() || def.hides_routine);
  return runs_a_routine || def.checks_indices || !Infer(op).requirements.empty();
}

bool IsProduct(const Operation& op) {
  return op.def->is_matrix_product || op.FindAttr(attr::kGroups.name) != nullptr;
}

}  // namespace cinn::graph
