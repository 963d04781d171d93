#include "cinn/frontend/compute/field.h"

#include <algorithm>

#include "cinn/graph/ops/contraction.h"
#include "cinn/graph/ops/families.h"

namespace cinn::compute {
namespace {

using namespace graph::attr;
using graph::Ints;
using graph::Variable;
using ir::Expr;

/// Where each of `axes` is in `all`.
Ints PlacesIn(const AxisList& all, const AxisList& axes) {
  Ints places;
  for (const Expr& axis : axes) places.push_back(std::ranges::find(all, axis) - all.begin());
  return places;
}

AxisList Without(AxisList axes, const AxisList& dropped) {
  std::erase_if(axes, [&](const Expr& axis) { return Has(SetOf(dropped), axis); });
  return axes;
}

/// The tensor of `field`, with its own axes in the order that they have in `axes`.
Field InOrderOf(graph::Builder& b, const Field& field, const AxisList& axes) {
  const AxisList own = Without(axes, Without(axes, field.axes));
  if (own == field.axes) return field;
  return {b.Op("transpose", {field.tensor}, {kAxisList(PlacesIn(field.axes, own))}), own};
}

/// The tensor of `field`, in a shape that broadcasts to the extents of `axes`.
Variable Aligned(graph::Builder& b, const Field& field, const AxisList& axes) {
  const Field ordered = InOrderOf(b, field, axes);
  if (field.axes.empty()) return field.tensor;
  const AxisList from_first(std::ranges::find(axes, ordered.axes[0]), axes.end());
  const Ints missing = PlacesIn(from_first, Without(from_first, field.axes));
  return missing.empty() ? ordered.tensor : b.Op("expand_dims", {ordered.tensor}, {kAxes(missing)});
}

}  // namespace

ir::AxisSet SetOf(const AxisList& axes) {
  ir::AxisSet set = 0;
  for (const Expr& axis : axes) set |= axis.axes();
  return set;
}

Shape ExtentsOf(const AxisList& axes) {
  Shape extents;
  for (const Expr& axis : axes) extents.push_back(ExtentOf(axis));
  return extents;
}

AxisList JointAxes(const std::vector<Field>& fields) {
  // A condition on indices comes first and has no order of its own, so the last field wins a tie.
  AxisList joint;
  for (const Field& field : fields) {
    if (field.axes.size() >= joint.size()) joint = field.axes;
  }
  for (const Field& field : fields) {
    for (const Expr& axis : Without(field.axes, joint)) {
      const auto is_later = [&](const Expr& other) { return other.payload() > axis.payload(); };
      joint.insert(std::ranges::find_if(joint, is_later), axis);
    }
  }
  return joint;
}

Variable Stretched(graph::Builder& b, const Field& field, const AxisList& axes) {
  const Field ordered = InOrderOf(b, field, axes);
  if (ordered.axes == axes) return ordered.tensor;
  return b.Op("broadcast_to", {ordered.tensor},
              {kOutShape(ExtentsOf(axes)), kBroadcastAxes(PlacesIn(axes, ordered.axes))});
}

Field Derived(Variable tensor, AxisList axes, const std::vector<Field>& operands) {
  const bool is_float = tensor.type().is_float();
  return {std::move(tensor), std::move(axes),
          is_float && std::ranges::any_of(operands, &Field::is_differentiable),
          std::ranges::any_of(operands, &Field::has_filler)};
}

Field Constant(graph::Builder& b, Scalar value, Type type) {
  return {graph::ops::Fill(b, {}, value, type)};
}

Field Elementwise(graph::Builder& b, std::string_view op_type, const std::vector<Field>& operands,
                  graph::Attributes attributes) {
  const AxisList axes = JointAxes(operands);
  graph::Variables inputs;
  for (const Field& operand : operands) inputs.push_back(Aligned(b, operand, axes));
  return Derived(b.Op(op_type, std::move(inputs), std::move(attributes)), axes, operands);
}

Field Reduced(graph::Builder& b, std::string_view op_type, const Field& field,
              const AxisList& over) {
  AxisList axes = field.axes;
  for (const Expr& axis : Without(over, field.axes)) axes.push_back(axis);
  Ints places = PlacesIn(axes, over);
  std::ranges::sort(places);
  graph::Attributes attributes = {kDim(places)};
  const bool is_extreme = op_type == "reduce_max" || op_type == "reduce_min";
  if (is_extreme) attributes.push_back(graph::AttrKey<bool>{"allow_empty"}(true));
  return Derived(b.Op(op_type, {Stretched(b, field, axes)}, std::move(attributes)),
                 Without(axes, over), {field});
}

Field Contracted(graph::Builder& b, const Field& x, const Field& y, const AxisList& over) {
  AxisList axes = Without(JointAxes({x, y}), over);
  std::ranges::sort(axes, {}, &Expr::payload);
  const auto labels = [&](const Field& operand) {
    Ints all;
    for (const Expr& axis : operand.axes)
      all.push_back(Has(SetOf(over), axis) ? -1 - PlacesIn(over, {axis})[0]
                                           : PlacesIn(axes, {axis})[0]);
    return all;
  };
  // The operand that has the result's last axis goes on the right, as in a matmul.
  const bool swaps = !axes.empty() && !Has(SetOf(y.axes), axes.back());
  const Field& left = swaps ? y : x;
  const Field& right = swaps ? x : y;
  const Variable sum =
      graph::ops::Contract(b, left.tensor, labels(left), right.tensor, labels(right));
  return Derived(graph::ops::CastTo(b, sum, x.tensor.type()), axes, {x, y});
}

}  // namespace cinn::compute
