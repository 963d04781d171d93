// Where the elements of one tensor lie in another: what `strided_view` reads and `update` writes.
#pragma once

#include "cinn/graph/op.h"

namespace cinn::graph::ops {

/// The element at an index lies at `starts`, moved by `steps[a] * index[a]` along `axes[a]` for
/// each axis `a` of its own. Nothing is clamped, and nothing counts from the end.
struct Placement {
  Shape shape;
  Shape starts;
  Ints axes;
  Shape steps;
  /// If it is not empty, the other tensor is taken to have this shape, as if it were reshaped.
  Shape seen_as;

  /// For a `strided_view` or an `update`.
  static Placement Of(const Operation& op);
  /// All but `shape`.
  Attributes attributes() const;
  /// The position of the element at `index`, in the other tensor's own shape.
  ir::Index PositionIn(const Shape& other, const ir::Index& index) const;
};

/// For a `slice` or a `slice_assign`.
Placement PlacementOfSlice(const Operation& op);

/// The shape of the first operand of `op`, or else its attribute `seen_as`.
Shape ShapeAsSeen(const Operation& op, Inference& out);
const Shape& ShapeAsSeen(const Operation& op);

std::vector<Overwrite> OverwritesFirstOperand(const Operation& op);

}  // namespace cinn::graph::ops
