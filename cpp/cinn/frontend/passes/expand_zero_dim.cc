#include <algorithm>

#include "cinn/frontend/passes/passes.h"
#include "cinn/graph/ops/binary.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::frontend {

using namespace pass;

namespace {

using namespace graph::attr;

/// What makes `op` work on shape [1]. Nothing if its meaning depends on the rank.
std::optional<graph::Attributes> ChangesFor(const Operation& op) {
  if (op.op_type() == "fill_constant") return {{kShape({1})}};
  if (op.def->kind == graph::OpKind::kReduce) return {{kAtLeast1d(true)}};
  if (graph::ops::IsBinary(op)) return {{kAxis(-1)}};
  if (IsPointwise(op)) return graph::Attributes();
  return {};
}

}  // namespace

Program ExpandZeroDim(const Program& program, const IdSet& fetched) {
  std::unordered_map<std::string, Variable> expanded;
  return Rewriter::Run(program, fetched, [&](Rewriter& b, const Operation& op) -> Variables {
    const auto has_zero_dim = [](const Variables& variables) {
      return std::ranges::count(variables, 0, &Variable::rank) != 0;
    };
    const std::optional<graph::Attributes> changes = ChangesFor(op);
    if (!changes || !(has_zero_dim(op.inputs) || has_zero_dim(op.outputs))) return {};
    Variables operands = op.inputs;
    for (Variable& operand : operands) {
      if (operand.rank() != 0) continue;
      Variable& known = expanded[operand.id()];
      if (!known.defined()) known = b.Reshape(operand, {1});
      operand = known;
    }
    Operation spelled = op;
    spelled.def = &FindSpelling(op.op_type());
    const Variable result = b.Again(spelled, operands, *changes)[0];
    if (op.output().rank() != 0) return {result};
    const Variable restored = b.Reshape(result, {});
    expanded[restored.id()] = result;
    return {restored};
  });
}

}  // namespace cinn::frontend
