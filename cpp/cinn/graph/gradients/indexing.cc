// The gradients of ops that pick or replace elements.
#include <algorithm>

#include "cinn/graph/gradients/rules.h"
#include "cinn/graph/ops/windows.h"

namespace cinn::graph::ops {
namespace {

/// Makes these axes of `place` go the other way, and reverses its `values` to match.
void TurnAround(Builder& b, const Ints& axes, Placement& place, Variable& values) {
  for (const int64_t a : axes) {
    place.starts[place.axes[a]] += place.steps[a] * (place.shape[a] - 1);
    place.steps[a] = -place.steps[a];
  }
  if (!axes.empty()) values = b.Op("reverse", {values}, {kAxisList(axes)});
}

/// The gradient of a view at `place`, which may also have dropped or added axes of length 1.
void AddAt(Backward& g, Placement place) {
  if (!g.PassParts(place)) return;
  Variable values = Reshaped(g.b, g.Gradient(), place.shape);
  // Going forward lets the part be padded.
  Ints backward;
  for (int64_t a = 0; a < values.rank(); ++a) {
    if (place.steps[a] == -1 && place.shape[a] != 1) backward.push_back(a);
  }
  TurnAround(g.b, backward, place, values);
  g.Add(0, Part{std::move(place), values});
}

/// `place` without these of its own axes, which have length 1.
Placement Without(Placement place, Ints dropped) {
  std::ranges::sort(dropped, std::greater());
  for (const int64_t a : dropped) {
    place.shape.erase(place.shape.begin() + a);
    place.axes.erase(place.axes.begin() + a);
    place.steps.erase(place.steps.begin() + a);
  }
  return place;
}

void SliceGradient(Backward& g) {
  const Ints dropped = NormalizeAxes(g.op[kDecreaseAxis], g.op.inputs[0].rank());
  AddAt(g, Without(PlacementOfSlice(g.op), dropped));
}

/// Whether no two elements of the view are the same one of its operand.
bool IsInjective(const Placement& place) {
  Ints moved;
  for (size_t a = 0; a < place.shape.size(); ++a) {
    if (place.shape[a] == 1) continue;
    const bool moves = place.steps[a].is_constant() && place.steps[a] != 0;
    if (!moves || std::ranges::count(moved, place.axes[a]) != 0) return false;
    moved.push_back(place.axes[a]);
  }
  return true;
}

/// The axes of `place` that move along axis `d` of its operand.
Ints MovingAlong(const Placement& place, int64_t d) {
  Ints axes = AxisRange(0, std::ssize(place.shape));
  std::erase_if(axes, [&](int64_t a) { return place.axes[a] != d || place.shape[a] == 1; });
  return axes;
}

/// Whether at most two axes of the view move along each of its operand's, as sliding windows do.
bool IsOfWindows(const Placement& place) {
  for (size_t a = 0; a < place.shape.size(); ++a) {
    const bool moves = place.steps[a].is_constant() && place.steps[a] != 0;
    if (place.shape[a] != 1 && (!moves || MovingAlong(place, place.axes[a]).size() > 2))
      return false;
  }
  return true;
}

/// Each element sums the parts of the windows that lie on it, which is faster than a scatter.
void AddOverlaps(Backward& g, Placement place) {
  Variable values = g.Gradient();
  const Shape& extents = ShapeAsSeen(g.op);
  for (int64_t d = 0; d < std::ssize(extents); ++d) {
    Ints pair = MovingAlong(place, d);
    if (pair.size() < 2) continue;
    Ints backward = pair;
    std::erase_if(backward, [&](int64_t a) { return place.steps[a].constant() > 0; });
    TurnAround(g.b, backward, place, values);
    // The axis that spans less runs within a window.
    std::ranges::sort(pair, {},
                      [&](int64_t a) { return AtWorst(place.shape[a] * place.steps[a]); });
    const int64_t taps = pair[0];
    const int64_t positions = pair[1];
    const Window window{place.shape[taps], place.steps[positions].constant(),
                        place.steps[taps].constant()};
    values = Overlaps(g.b, values, positions, taps, window, -place.starts[d], extents[d]);
    place.starts[d] = 0;
    place.shape[positions] = extents[d];
    place.steps[positions] = 1;
    place = Without(std::move(place), {taps});
    values = Reshaped(g.b, SumOver(g.b, values, {taps}), place.shape);
  }
  g.Add(0, Part{std::move(place), values});
}

void ViewGradient(Backward& g) {
  const Placement place = Placement::Of(g.op);
  if (IsInjective(place)) return AddAt(g, place);
  if (IsOfWindows(place)) return AddOverlaps(g, place);
  AddPicked(g, g.Gradient(), [&](const Variable& x) { return ViewAt(g.b, x, place); });
}

/// `mask`, if it is defined, says which of the elements at `place` were written.
void WriteGradient(Backward& g, const Placement& place, const Variable& mask) {
  Builder& b = g.b;
  const Variable gradient = place.seen_as.empty() ? g.RoomyGradient() : g.Gradient();
  g.is_masked |= mask.defined();
  if (g.Wants(1)) {
    const Variable part = ViewAt(b, gradient, place);
    const Variable& values = g.op.inputs[1];
    g.Add(1, Unbroadcast(b, mask.defined() ? Masked(b, part, mask) : part, values.shape(),
                         Alignment(values, part.rank())));
  }
  if (!g.Wants(0)) return;
  if (IsBestPadded(place, gradient.shape())) {
    const Variable written = mask.defined() ? mask : Fill(b, place.shape, true, Bool());
    const Variable is_gone = PaddedTo(b, written, place, gradient.shape());
    return g.AddRoomy(0, b.Select(is_gone, Fill(b, {}, 0, gradient.type()), gradient));
  }
  Variables operands = {gradient, Fill(b, place.shape, 0, gradient.type())};
  if (mask.defined()) operands.push_back(mask);
  g.AddRoomy(0, b.Op("update", operands, place.attributes()));
}

/// The positions that `index` names. It checks them, since the op itself may be dead.
Variable FromStart(Builder& b, const Variable& index, const Dim& length) {
  return b.Op("take", {Positions(b, {length}, 0), index});
}

/// For one position along `axis`, by a comparison that fuses. `index` broadcasts to the operand.
void AddAtOne(Backward& g, const Variable& index, int64_t axis) {
  Builder& b = g.b;
  const Shape& shape = g.op.inputs[0].shape();
  Shape slice = shape;
  slice[axis] = 1;
  const Variable is_it = b.Equal(Positions(b, shape, axis), FromStart(b, index, shape[axis]));
  g.Add(0, Masked(b, Reshaped(b, g.Gradient(), slice), is_it));
}

void TakeGradient(Backward& g) {
  Builder& b = g.b;
  Shape shape = g.op.inputs[0].shape();
  const int64_t axis = NormalizeAxis(g.op[kAxis], std::ssize(shape));
  const Variable index = g.Operand(1);
  if (g.repeats && index.rank() == 0) {
    Placement place = Without(Whole(shape), {axis});
    place.starts[axis] = b.IntegerOf(FromStart(b, index, shape[axis]));
    return AddAt(g, place);
  }
  if (index.rank() == 0) return AddAtOne(g, index, axis);
  shape[axis] = ElementCount(index.shape());
  const Variable values = Reshaped(b, g.Gradient(), shape);
  g.Add(0, Part{{}, values, Reshaped(b, index, {shape[axis]}), axis});
}

void TakeAlongAxisGradient(Backward& g) {
  Shape slice = g.op.inputs[0].shape();
  const int64_t axis = NormalizeAxis(g.op[kAxis], std::ssize(slice));
  slice[axis] = 1;
  if (slice == g.op.output().shape()) return AddAtOne(g, g.Operand(1), axis);
  AddPicked(g, g.Gradient(), [&](const Variable& x) {
    return g.b.Op("take_along_axis", {x, g.Operand(1)}, g.op.attributes);
  });
}

/// For `gather_nd` and `lookup_table`, which pick rows by the coordinates of their first axes.
void RowsGradient(Backward& g) {
  Builder& b = g.b;
  const Shape& shape = g.op.inputs[0].shape();
  const Variable index = g.Operand(1);
  const auto within = shape.begin() + index.shape().back().constant();
  const Shape leading(shape.begin(), within);
  const Dim rows = ElementCount(leading);
  const Dim width = ElementCount(Shape(within, shape.end()));
  const auto picked = [&](const Variable& x) {
    const Variable column = b.Append({g.op.def, {x, index}, g.op.attributes})[0];
    return Reshaped(b, column, {ElementCount(column.shape()), 1});
  };
  const Variable numbers = picked(Reshaped(b, Positions(b, {rows}, 0), leading));
  const Dim count = numbers.shape()[0];
  Variable values = Reshaped(b, g.Gradient(), {count, width});
  if (g.op.FindAttr(kPaddingIdx.name) != nullptr)
    values = Masked(b, values, picked(Fill(b, leading, true, Bool())));
  g.Add(0, Part{{.seen_as = {rows, width}}, values, Reshaped(b, numbers, {count})});
}

void OneHotGradient(Backward& g) {
  Builder& b = g.b;
  for (const size_t operand : {1, 2}) {
    if (!g.Wants(operand)) continue;
    const Variables operands = {g.Operand(0), Fill(b, {}, operand == 1, Bool()),
                                Fill(b, {}, operand == 2, Bool())};
    const Variable has_it =
        b.Op("one_hot", operands, {kDepth(g.op[kDepth]), kAxis(g.op[kAxis]), kDtype(Bool())});
    const Variable sum = b.Op("reduce_sum", {Masked(b, g.Gradient(), has_it)});
    g.Add(operand, Reshaped(b, sum, g.op.inputs[operand].shape()));
  }
}

}  // namespace

void AddIndexingGradients(OpTable& table) {
  SetGradient(table, {"slice"}, SliceGradient);
  SetGradient(table, {"strided_view"}, ViewGradient);
  SetGradient(table, {"slice_assign"},
              [](Backward& g) { WriteGradient(g, PlacementOfSlice(g.op), {}); });
  SetGradient(table, {"update"}, [](Backward& g) {
    WriteGradient(g, Placement::Of(g.op), g.op.inputs.size() == 3 ? g.Operand(2) : Variable());
  });
  SetGradient(table, {"take"}, TakeGradient);
  SetGradient(table, {"take_along_axis"}, TakeAlongAxisGradient);
  SetGradient(table, {"gather_nd", "lookup_table"}, RowsGradient);
  SetGradient(table, {"one_hot"}, OneHotGradient);
}

}  // namespace cinn::graph::ops
