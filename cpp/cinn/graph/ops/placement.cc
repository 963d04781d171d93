// The ops `strided_view` and `update`.
#include "cinn/graph/ops/placement.h"

#include "cinn/graph/ops/families.h"
#include "cinn/ir/bounds.h"
#include "cinn/runtime/failure_text.h"

namespace cinn::graph::ops {
namespace {

/// `start` as the user gave it, if it is a position that counts from the end when negative.
Dim AsGiven(const Dim& start, const Dim& extent) {
  for (const Dim::Term& term : start.terms()) {
    for (const Expr& atom : term.atoms) {
      if (!atom.is(IrNodeTy::IndexMin)) continue;
      Dim given = start - extent * Dim::Of(atom);
      if (OneIfNegative(given) == Dim::Of(atom)) return given;
    }
  }
  return start;
}

/// Requires every element to lie inside the first operand, if there is any.
void RequireInside(const Operation& op, const Placement& placement, Inference& out) {
  const auto& [shape, starts, axes, steps, seen_as] = placement;
  const Shape extents = ShapeAsSeen(op, out);
  if (starts.size() != extents.size() || axes.size() != shape.size() ||
      steps.size() != shape.size()) {
    throw ValueError("expected a start for each axis of ", ListStr(extents),
                     ", and an axis and a step for each of ", ListStr(shape), ", got starts ",
                     ListStr(starts), ", axes ", ListStr(axes), ", steps ", ListStr(steps));
  }
  Shape lowest = starts;
  Shape highest = starts;
  for (size_t a = 0; a < shape.size(); ++a) {
    if (shape[a] == 1) continue;
    if (axes[a] < 0 || axes[a] >= std::ssize(extents))
      throw ValueError("expected axes of ", ListStr(extents), ", got ", ListStr(axes));
    lowest[axes[a]] += Min(steps[a], 0) * (shape[a] - 1);
    highest[axes[a]] += Max(steps[a], 0) * (shape[a] - 1);
  }
  const Dim count = ElementCount(shape);
  for (size_t d = 0; d < extents.size(); ++d) {
    using runtime::Shown;
    const Dim shift = AsGiven(starts[d], extents[d]) - starts[d];
    const std::string message =
        Str("expected positions in [0, ", Shown(extents[d]), ") along axis ", d, ", got ",
            Shown(lowest[d] + shift),
            lowest[d] == highest[d] ? "" : " to " + Shown(highest[d] + shift));
    for (const Dim& room : {lowest[d], extents[d] - 1 - highest[d]}) {
      if (ProvablyNonNegative(room)) continue;
      out.Require(ProvablyAtMost(1, count) ? room : Max(room, -count), message, ErrorKind::kIndex);
    }
  }
}

void InferView(const Operation& op, Inference& out) {
  RequireInside(op, Placement::Of(op), out);
  out.Result(op.inputs[0].type(), op[kShape]);
}

Expr ViewValue(Element& e) {
  return e.Read(0, Placement::Of(e.op).PositionIn(e.op.inputs[0].shape(), e.index));
}

void InferUpdate(const Operation& op, Inference& out) {
  if (op.inputs.size() != 2 && op.inputs.size() != 3)
    throw ValueError("expected 2 or 3 operands, got ", op.inputs.size());
  CommonDtype(std::span(op.inputs).first(2), Takes::kAny);
  const Placement placement = Placement::Of(op);
  RequireInside(op, placement, out);
  for (size_t a = 0; a < placement.shape.size(); ++a) {
    if (placement.steps[a] == 0 && placement.shape[a] != 1)
      throw ValueError("expected steps that are not zero, got ", ListStr(placement.steps));
  }
  if (op.inputs.size() == 3) {
    CheckDtype(op.inputs[2].type(), Takes::kBool);
    CheckShape("a mask", op.inputs[2], placement.shape);
  }
  out.results.push_back(*op.inputs[0]);
}

/// Lowering asks for the element at an index of the values, and stores it where that one lies.
Expr UpdateValue(Element& e) {
  const Expr value = e.Read(1, e.index);
  const Expr is_written = e.op.inputs.size() == 3 ? e.Read(2, e.index) : True();
  return Expr::Make(IrNodeTy::Guarded, value.type(), {is_written, value});
}

}  // namespace

Placement Placement::Of(const Operation& op) {
  return {op.def->is_view ? op[kShape] : op.inputs[1].shape(), op[kStarts], op[kAxes], op[kSteps],
          op[kSeenAs]};
}

Attributes Placement::attributes() const {
  return {kStarts(starts), kAxes(axes), kSteps(steps), kSeenAs(seen_as)};
}

Index Placement::PositionIn(const Shape& other, const Index& index) const {
  Index position = starts;
  for (size_t a = 0; a < index.size(); ++a) {
    if (shape[a] != 1) position[axes[a]] += steps[a] * index[a];
  }
  return seen_as.empty() ? position : Unflatten(Flatten(position, seen_as), other);
}

const Shape& ShapeAsSeen(const Operation& op) {
  const bool is_given = op.FindAttr(kSeenAs.name) != nullptr && !op[kSeenAs].empty();
  return is_given ? op[kSeenAs] : op.inputs[0].shape();
}

Shape ShapeAsSeen(const Operation& op, Inference& out) {
  const Shape& shape = ShapeAsSeen(op);
  if (&shape == &op.inputs[0].shape()) return shape;
  const std::string mismatch =
      Str("expected seen_as to have the size of ", *op.inputs[0], ", got ", ListStr(shape));
  for (const Dim& extent : shape) out.Require(extent, mismatch);
  out.RequireEqual(ElementCount(shape), ElementCount(op.inputs[0].shape()), mismatch);
  return shape;
}

std::vector<Overwrite> OverwritesFirstOperand(const Operation& /*op*/) { return {{0, 0}}; }

void AddUpdate(OpTable& table) {
  table.push_back({.name = "strided_view",
                   .kind = OpKind::kInjective,
                   .attributes = {kShape(), kStarts(), kAxes(), kSteps(), kSeenAs()},
                   .is_view = true,
                   .infer = InferView,
                   .value = ViewValue});
  // The first operand, with the second in its place wherever the third, if there is one, holds.
  table.push_back({.name = "update",
                   .kind = OpKind::kOpaque,
                   .operands = kAnyCount,
                   .attributes = Placement().attributes(),
                   .infer = InferUpdate,
                   .value = UpdateValue,
                   .overwrites = OverwritesFirstOperand});
}

}  // namespace cinn::graph::ops
