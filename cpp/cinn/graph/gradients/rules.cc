#include "cinn/graph/gradients/rules.h"

#include <algorithm>

namespace cinn::graph::ops {

void AddCoreGradients(OpTable& table) {
  for (const auto add : {AddArithmeticGradients, AddMovementGradients, AddIndexingGradients,
                         AddScatterGradient, AddReductionGradients, AddLinearAlgebraGradients})
    add(table);
}

void SetGradient(OpTable& table, std::initializer_list<std::string_view> names,
                 const std::function<void(Backward&)>& rule) {
  for (const std::string_view name : names)
    std::ranges::find(table, name, &OpDef::name)->gradient = rule;
}

Variable Conjugate(Builder& b, const Variable& x) {
  if (!x.type().is_complex()) return x;
  const Variable real = b.Op("real", {x});
  return b.Op("complex", {real, b.Op("negative", {b.Op("imag", {x})})});
}

Variable SumOver(Builder& b, const Variable& x, const Ints& axes) {
  return axes.empty() ? x : b.Op("reduce_sum", {x}, {kDim(axes), kKeepDim(true)});
}

Variable Unbroadcast(Builder& b, const Variable& x, const Shape& shape, const Ints& axes) {
  Ints order;  // The axes of `x` that `shape` has too, in its order.
  Shape lengths = shape;
  for (size_t a = 0; a < shape.size(); ++a) {
    if (shape[a] == 1) continue;
    order.push_back(axes[a]);
    lengths[a] = x.shape()[axes[a]];
  }
  const bool keeps_order = std::ranges::is_sorted(order);
  Ints stretched;
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (std::ranges::count(order, d) != 0) continue;
    order.push_back(d);
    if (x.shape()[d] != 1) stretched.push_back(d);
  }
  const Variable sum = SumOver(b, x, stretched);
  return Reshaped(b, keeps_order ? sum : b.Op("transpose", {sum}, {kAxisList(order)}), lengths);
}

void AddPicked(Backward& g, const Variable& gradient,
               const std::function<Variable(const Variable&)>& pick) {
  Builder& b = g.b;
  const Shape& shape = g.op.inputs[0].shape();
  const Shape flat = {ElementCount(shape)};
  if (flat[0] == 0) return;
  const Variable offsets = pick(Reshaped(b, Positions(b, flat, 0), shape));
  const Shape picked = {ElementCount(gradient.shape())};
  g.Add(0, Part{{.seen_as = flat}, Reshaped(b, gradient, picked), Reshaped(b, offsets, picked)});
}

}  // namespace cinn::graph::ops
