// The gradients of ops that rearrange, repeat or pad elements.
#include <algorithm>

#include "cinn/graph/gradients/rules.h"
#include "cinn/graph/ops/growing.h"
#include "cinn/graph/ops/windows.h"

namespace cinn::graph::ops {
namespace {

const Shape& OperandShape(const Backward& g) { return g.op.inputs[0].shape(); }

void IdentityGradient(Backward& g) {
  if (g.PassParts(Whole(g.op.output().shape()))) g.AddRoomy(0, g.RoomyGradient());
}

void ReshapeGradient(Backward& g) {
  if (g.PassReshapedParts()) g.Add(0, Reshaped(g.b, g.Gradient(), OperandShape(g)));
}

void TransposeGradient(Backward& g) {
  Placement place = Whole(g.op.output().shape());
  place.axes = NormalizeAxes(g.op[kAxisList], g.op.output().rank());
  if (!g.PassParts(place)) return;
  Ints inverse(place.axes.size());
  for (int64_t d = 0; d < std::ssize(inverse); ++d) inverse[place.axes[d]] = d;
  g.Add(0, g.b.Op("transpose", {g.Gradient()}, {kAxisList(inverse)}));
}

void BroadcastGradient(Backward& g) {
  const Shape& shape = OperandShape(g);
  const Ints axes =
      shape.empty() ? Ints() : NormalizeAxes(g.op[kBroadcastAxes], g.op.output().rank());
  g.Add(0, Unbroadcast(g.b, g.Gradient(), shape, axes));
}

void RepeatGradient(Backward& g) {
  Shape split = OperandShape(g);
  const int64_t copies = NormalizeAxis(g.op[kAxis], std::ssize(split)) + 1;
  split.insert(split.begin() + copies, g.op[kRepeats]);
  g.Add(0, g.b.Op("reduce_sum", {Reshaped(g.b, g.Gradient(), split)}, {kDim({copies})}));
}

void TileGradient(Backward& g) {
  const size_t rank = g.op.output().shape().size();
  Shape shape = OperandShape(g);
  Ints repeats = g.op[kRepeatList];
  shape.insert(shape.begin(), rank - shape.size(), 1);
  repeats.insert(repeats.begin(), rank - repeats.size(), 1);
  Shape split;
  Ints copies;
  for (size_t d = 0; d < rank; ++d) {
    if (repeats[d] != 1) copies.push_back(std::ssize(split));
    split.insert(split.end(), {repeats[d], shape[d]});
  }
  g.Add(0,
        Reshaped(g.b, SumOver(g.b, Reshaped(g.b, g.Gradient(), split), copies), OperandShape(g)));
}

void ConcatGradient(Backward& g) {
  const int64_t axis = NormalizeAxis(g.op[kAxis], g.op.output().rank());
  Dim start;
  for (size_t i = 0; i < g.op.inputs.size(); ++i) {
    Placement place = Whole(g.op.inputs[i].shape());
    place.starts[axis] = std::exchange(start, start + place.shape[axis]);
    if (g.Wants(i)) g.Add(i, ViewAt(g.b, g.Gradient(), place));
  }
}

void SplitGradient(Backward& g) {
  Variables pieces;
  for (size_t i = 0; i < g.op.outputs.size(); ++i) pieces.push_back(g.Gradient(i));
  g.Add(0, g.b.Op("concat", pieces, {kAxis(g.op[kAxis])}));
}

/// The gradient without its padding along `axis`, which is added to the elements that it copied.
Variable Unpadded(Backward& g, const Variable& gradient, int64_t axis) {
  Builder& b = g.b;
  const Dim& length = OperandShape(g)[axis];
  const Dim& before = g.op[kBefore][axis];
  const Dim& after = g.op[kAfter][axis];
  Shape cut_before(gradient.rank());
  Shape cut_after(gradient.rank());
  cut_before[axis] = -before;
  cut_after[axis] = -after;
  const Variable middle = b.Pad(gradient, cut_before, cut_after);
  const Variable sources = b.Pad(Positions(b, {length}, 0), {before}, {after}, 0, g.op[kMode]);
  const auto borders = [&](const Variable& x, int64_t along) {
    const Variable first = Sliced(b, x, along, 0, Max(before, 0));
    const Variable last = Sliced(b, x, along, Max(before + length, 0), x.shape()[along]);
    return b.Op("concat", {first, last}, {kAxis(along)});
  };
  const Variable values = borders(gradient, axis);
  return Scattered(b, middle, {{}, values, borders(sources, 0), axis}, "add");
}

void PadGradient(Backward& g) {
  Shape before = g.op[kBefore];
  Shape after = g.op[kAfter];
  if (g.op[kMode] != "constant") {
    Variable gradient = g.Gradient();
    for (int64_t d = 0; d < gradient.rank(); ++d) {
      if (before[d] != 0 || after[d] != 0) gradient = Unpadded(g, gradient, d);
    }
    return g.Add(0, gradient);
  }
  if (Grows(g.op)) return g.AddRoomy(0, g.RoomyGradient());
  for (Shape* amounts : {&before, &after})
    std::ranges::transform(*amounts, amounts->begin(), std::negate());
  g.Add(0, g.b.Pad(g.Gradient(), before, after));
}

void WindowsGradient(Backward& g) {
  const Shape& shape = OperandShape(g);
  const int64_t rank = std::ssize(shape);
  const Ints axes = NormalizeAxes(g.op[kAxes], rank);
  Variable shares = g.Gradient();
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const Window window{g.op[kWindow][i], g.op[kStride][i], g.op[kDilation][i]};
    shares = Overlaps(g.b, shares, axes[i], rank + i, window, 0, shape[axes[i]]);
  }
  g.Add(0, Reshaped(g.b, SumOver(g.b, shares, AxisRange(rank, std::ssize(axes))), shape));
}

/// For a view that also has elements of its own, which it makes 0 once it has no `value`.
void FilledViewGradient(Backward& g) {
  Builder& b = g.b;
  Operation view = g.op;
  if (view.FindAttr(kValue.name) != nullptr) view.Set(kValue(0));
  const auto pick = [&](const Variable& x) {
    return b.Append({view.def, {x}, view.attributes})[0];
  };
  const Variable is_picked = pick(Fill(b, OperandShape(g), true, Bool()));
  AddPicked(g, Masked(b, g.Gradient(), is_picked), pick);
}

}  // namespace

void AddMovementGradients(OpTable& table) {
  SetGradient(table, {"identity", "store"}, IdentityGradient);
  SetGradient(table, {"ensure_shape"}, [](Backward& g) {
    if (g.PassParts(Whole(g.op.output().shape()))) g.Add(0, g.Gradient());
  });
  SetGradient(table, {"reshape", "squeeze", "expand_dims"}, ReshapeGradient);
  SetGradient(table, {"transpose"}, TransposeGradient);
  SetGradient(table, {"broadcast_to"}, BroadcastGradient);
  SetGradient(table, {"reverse"},
              [](Backward& g) { g.Add(0, g.b.Op("reverse", {g.Gradient()}, g.op.attributes)); });
  SetGradient(table, {"repeat"}, RepeatGradient);
  SetGradient(table, {"tile"}, TileGradient);
  SetGradient(table, {"concat"}, ConcatGradient);
  SetGradient(table, {"split"}, SplitGradient);
  SetGradient(table, {"pad"}, PadGradient);
  SetGradient(table, {"windows"}, WindowsGradient);
  SetGradient(table, {"overlaps", "bins"}, FilledViewGradient);
}

}  // namespace cinn::graph::ops
