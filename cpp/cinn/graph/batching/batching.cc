#include "cinn/graph/batching/batching.h"

#include <algorithm>

namespace cinn::graph {

using namespace ops;

Variable Batching::Stacked(size_t operand) const {
  return examples.Stacked(operands[operand], op.inputs[operand].rank());
}

Variables Batching::AllStacked() const {
  Variables all;
  while (all.size() < operands.size()) all.push_back(Stacked(all.size()));
  return all;
}

Variable Batching::Seen(size_t operand, Shape shape) const {
  return Reshaped(b, operands[operand], Prepended(Varies(operand) ? count : 1, std::move(shape)));
}

Variable Batching::Aligned(size_t operand, int64_t rank, int64_t axis) const {
  const Variable& own = op.inputs[operand];
  const Ints places = Alignment(own, rank, axis);
  Shape shape(rank, 1);
  for (int64_t d = 0; d < own.rank(); ++d) shape[places[d]] = own.shape()[d];
  return Seen(operand, std::move(shape));
}

Shape Batching::WithCount(Shape shape) const { return Prepended(count, std::move(shape)); }

Variables Batching::Again(Variables others, Attributes changes) const {
  changes.insert(changes.begin(), op.attributes.begin(), op.attributes.end());
  return b.Append({op.def, std::move(others), std::move(changes), {}, op.origin});
}

namespace ops {

Ints Shifted(Ints axes) {
  for (int64_t& axis : axes) axis = Shifted(axis);
  return axes;
}

Variable WithAxisMoved(Builder& b, const Variable& x, int64_t from, int64_t to) {
  if (from == to) return x;
  Ints order = AxisRange(0, x.rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return b.Op("transpose", {x}, {kAxisList(order)});
}

Variable Unswapped(const Builder& b, const Variable& x) {
  const Instruction op = b.ProducerOf(x);
  if (op == nullptr || op->op_type() != "transpose" || x.rank() < 2) return {};
  Ints order = AxisRange(0, x.rank());
  std::swap(order[0], order[1]);
  return (*op)[kAxisList] == order ? op->inputs[0] : Variable();
}

void SetRule(OpTable& table, const BatchRule& rule, std::initializer_list<std::string_view> names) {
  for (OpDef& def : table) {
    if (std::ranges::count(names, def.name) != 0) def.batch = rule;
  }
}

BatchRule IfFixed(BatchRule rule) {
  return [rule = std::move(rule)](Batching& c) {
    const auto varies = [&](const Expr& symbol) { return c.examples.Varies(Dim::Of(symbol)); };
    return std::ranges::any_of(OwnSymbolsIn(c.op), varies) ? Variables() : rule(c);
  };
}

void AddBatchRules(OpTable& table) {
  for (const auto add :
       {AddAxisRules, AddPositionRules, AddProductRules, AddSolverRules, AddRegionRules})
    add(table);
}

}  // namespace ops
}  // namespace cinn::graph
