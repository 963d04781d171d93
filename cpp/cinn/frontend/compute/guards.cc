#include "cinn/frontend/compute/guards.h"

namespace cinn::compute {

std::optional<Field> Guards::Wanted(graph::Builder& b, const AxisList& axes, bool is_exact) const {
  std::optional<Field> all;
  for (const auto& [test, outcome] : conditions) {
    if (!is_exact && !ir::IsSubset(SetOf(test.axes), SetOf(axes))) continue;
    const Field holds = outcome ? test : Elementwise(b, "logical_not", {test});
    all = all ? Elementwise(b, "logical_and", {*all, holds}) : holds;
  }
  if (!all) return {};
  AxisList further = all->axes;
  std::erase_if(further, [&](const ir::Expr& axis) { return Has(SetOf(axes), axis); });
  return further.empty() ? all : Reduced(b, "reduce_any", *all, further);
}

Field Guards::Shielded(graph::Builder& b, const Field& operand, const AxisList& axes) const {
  if (!operand.is_differentiable ||
      (operand.shields == conditions.size() && operand.axes.size() == axes.size()))
    return operand;
  const std::optional<Field> wanted = Wanted(b, axes, operand.has_filler);
  if (!wanted) return operand;
  return Elementwise(b, "select", {*wanted, operand, Constant(b, 1, operand.tensor.type())});
}

}  // namespace cinn::compute
