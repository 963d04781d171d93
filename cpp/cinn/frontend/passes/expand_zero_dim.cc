#include <algorithm>

#include "cinn/graph/ops/binary.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {

namespace {

using namespace frontend::attr;

/// What makes `op` work on shape [1]. Nothing if its meaning depends on the rank.
std::optional<frontend::Attributes> ChangesFor(const Operation& op) {
  if (op.op_type() == "fill_constant") return {{kShape({1})}};
  if (op.def->kind == frontend::OpKind::kReduce) return {{kAtLeast1d(true)}};
  if (frontend::ops::IsBinary(op)) return {{kAxis(-1)}};
  if (IsPointwise(op)) return frontend::Attributes();
  return {};
}

}  // namespace

Program ExpandZeroDim(const Program& program, const IdSet& fetched) {
  std::unordered_map<std::string, Variable> expanded;
  return Rewriter::Run(program, fetched, [&](Rewriter& b, const Operation& op) -> Variables {
    const auto has_zero_dim = [](const Variables& variables) {
      return std::ranges::count(variables, 0, &Variable::rank) != 0;
    };
    const std::optional<frontend::Attributes> changes = ChangesFor(op);
    if (!changes || !(has_zero_dim(op.inputs) || has_zero_dim(op.outputs))) return {};
    Variables operands = op.inputs;
    for (Variable& operand : operands) {
      if (operand.rank() != 0) continue;
      Variable& known = expanded[operand.id()];
      if (!known.defined()) known = b.Reshape(operand, {1});
      operand = known;
    }
    const Variable result = b.Again(op, operands, *changes)[0];
    if (op.output().rank() != 0) return {result};
    const Variable restored = b.Reshape(result, {});
    expanded[restored.id()] = result;
    return {restored};
  });
}

}  // namespace cinn::pass
