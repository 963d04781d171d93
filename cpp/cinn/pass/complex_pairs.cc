#include "cinn/pass/complex_pairs.h"

#include "cinn/graph/ops/complex.h"
#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/placement.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {
namespace {

using namespace graph;
using namespace graph::ops;

Shape WithPairAxis(Shape shape) {
  shape.emplace_back(2);
  return shape;
}

void PlacePairs(Builder& b, Operation& op) {
  Placement placement = Placement::Of(op);
  placement.axes.push_back(std::ssize(placement.starts));
  placement.starts.emplace_back(0);
  placement.steps.emplace_back(1);
  for (Attribute& attribute : placement.attributes()) op.Set(std::move(attribute));
  if (op.def->is_view) op.Set(kShape(WithPairAxis(placement.shape)));
  if (op.inputs.size() == 3) {
    Variable& mask = op.inputs[2];
    mask = b.Op("broadcast_to", {mask},
                {kOutShape(WithPairAxis(mask.shape())), kBroadcastAxes(AxisRange(0, mask.rank()))});
  }
}

}  // namespace

Variable PartOfPairs(Builder& b, const Variable& pairs, int part) {
  const Shape shape(pairs.shape().begin(), pairs.shape().end() - 1);
  Placement placement{shape, Shape(shape.size()), AxisRange(0, std::ssize(shape)),
                      Shape(shape.size(), 1)};
  placement.starts.emplace_back(part);
  Attributes attributes = placement.attributes();
  attributes.push_back(kShape(shape));
  return b.Op("strided_view", {pairs}, attributes);
}

Variable PairsOfParts(Builder& b, const Variable& real, const Variable& imag) {
  const auto column = [&](const Variable& part) {
    return b.Op("expand_dims", {part}, {kAxes({-1})});
  };
  const Variable first = column(real);
  return b.Concat({first, column(imag)}, -1);
}

std::optional<Operation> OnPairs(Builder& b, Operation op) {
  const int64_t rank = std::ssize(ShapeAsSeen(op));
  if (op.def->is_reshape || op.op_type() == "ensure_shape") {
    const bool only_checks = !op.def->is_reshape;
    Attributes attributes = {kShape(PairsOf(*op.output()).shape)};
    if (!only_checks) attributes.push_back(kAllowZero(true));
    return Operation{only_checks ? op.def : &FindOp("reshape"), op.inputs, attributes};
  }
  if (IsOneOf(op, {"strided_view", "update"})) {
    PlacePairs(b, op);
  } else if (IsOneOf(op, {"slice", "slice_assign"})) {
    op.Set(kAxes(NormalizeAxes(op[kAxes], rank)));
    if (op.def->is_view) op.Set(kDecreaseAxis(NormalizeAxes(op[kDecreaseAxis], rank)));
  } else if (IsOneOf(op, {"take", "scatter", "scatter_assign", "scatter_add"})) {
    op.Set(kAxis(NormalizeAxis(op[kAxis], rank)));
  } else {
    return {};
  }
  if (op.FindAttr(kSeenAs.name) != nullptr && !op[kSeenAs].empty())
    op.Set(kSeenAs(WithPairAxis(op[kSeenAs])));
  return op;
}

}  // namespace cinn::pass
