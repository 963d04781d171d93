// The ops that read or write at positions. Where those differ between examples, a view becomes a
// gather and an update a scatter.
#include <algorithm>

#include "cinn/graph/batching/batching.h"
#include "cinn/graph/ops/placement.h"
#include "cinn/graph/ops/routines.h"

namespace cinn::graph::ops {
namespace {

/// What `take` gives each example, for a stacked `index`. `x` stands for values of `rank`.
Variable TakeEach(const Batching& c, const Variable& x, int64_t rank, const Variable& index,
                  int64_t axis) {
  if (x.rank() == rank)
    return WithAxisMoved(c.b, c.b.Op("take", {x, index}, {kAxis(axis)}), axis, 0);
  const std::span each = std::span(index.shape()).subspan(1);
  Shape line = c.WithCount(Shape(rank, 1));
  line[axis + 1] = ElementCount(each);
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis + 1), each.begin(), each.end());
  return Reshaped(
      c.b, c.b.Op("take_along_axis", {x, Reshaped(c.b, index, line)}, {kAxis(axis + 1)}), shape);
}

Variables Take(Batching& c) {
  const int64_t rank = c.op.inputs[0].rank();
  const int64_t axis = NormalizeAxis(c.op[kAxis], rank);
  if (!c.Varies(1)) return c.Again(c.operands, {kAxis(axis + 1)});
  return {TakeEach(c, c.operands[0], rank, c.operands[1], axis)};
}

Variables TakeAlongAxis(Batching& c) {
  const int64_t rank = c.op.output().rank();
  return c.Again({c.Aligned(0, rank), c.Aligned(1, rank)}, {kAxis(Shifted(c.op[kAxis]))});
}

Variables GatherNd(Batching& c) {
  if (!c.Varies(0)) return c.Again(c.operands);
  const Variable index = AsPositions(c.b, c.Stacked(1));
  Shape one_more = index.shape();
  one_more.back() = 1;
  return c.Again({c.operands[0], c.b.Concat({Positions(c.b, one_more, 0), index}, -1)});
}

Variables LookupTable(Batching& c) { return c.Varies(0) ? Variables() : c.Again(c.operands); }

/// `x`, with `rows` combined into its rows at `index`, where it is seen to have this many.
Variable ScatterRows(Builder& b, const Variable& x, const Shape& rows_of_x, const Variable& rows,
                     const Variable& index, const std::string& mode) {
  Shape shape = rows_of_x;
  shape[0] = ElementCount(index.shape());
  return b.Op("scatter", {x, Reshaped(b, rows, shape), Reshaped(b, index, {shape[0]})},
              {kMode(mode), kSeenAs(rows_of_x)});
}

Variables Scatter(Batching& c) {
  Builder& b = c.b;
  const Shape& seen = ShapeAsSeen(c.op);
  const int64_t axis = WorkingAxis(c.op);
  if (!c.Varies(2)) {
    return c.Again({c.Stacked(0), c.Stacked(1), c.operands[2]},
                   {kAxis(axis + 1), kSeenAs(c.op[kSeenAs].empty() ? Shape() : c.WithCount(seen))});
  }
  // The rows of all examples lie end to end. The take checks that none leaves its own.
  const Variable own = b.Op("take", {Positions(b, {seen[axis]}, 0), c.operands[2]});
  const Variable index =
      b.Add(own, b.Multiply(Positions(b, {c.count, 1}, 0), b.ValueOf(seen[axis])));
  Shape rows = seen;
  rows.erase(rows.begin() + axis);
  rows.insert(rows.begin(), c.count * seen[axis]);
  if (axis == 0) return {ScatterRows(b, c.Stacked(0), rows, c.Stacked(1), index, c.op[kMode])};
  const Variable x = WithAxisMoved(b, Reshaped(b, c.Stacked(0), c.WithCount(seen)), axis + 1, 1);
  const Variable updates = WithAxisMoved(b, c.Stacked(1), axis + 1, 1);
  const Variable result =
      WithAxisMoved(b, ScatterRows(b, x, rows, updates, index, c.op[kMode]), 1, axis + 1);
  return {Reshaped(b, result, c.WithCount(c.op.output().shape()))};
}

/// The axes of the other tensor along which examples start at different places.
Ints MovingAxes(const Batching& c, const Placement& placement) {
  Ints axes = AxisRange(0, std::ssize(placement.starts));
  std::erase_if(axes, [&](int64_t d) { return !c.examples.Varies(placement.starts[d]); });
  return axes;
}

/// Whether nothing but its starts varies.
bool HasOneForm(const Batching& c, const Placement& placement) {
  const auto varies = [&](const Dim& size) { return c.examples.Varies(size); };
  return std::ranges::none_of(placement.steps, varies) &&
         std::ranges::none_of(placement.seen_as, varies);
}

/// The same placement in each example of a stacked tensor.
Placement InEach(const Batching& c, const Placement& one) {
  return {c.WithCount(one.shape), Prepended(0, one.starts), Prepended(0, Shifted(one.axes)),
          Prepended(1, one.steps), one.seen_as.empty() ? Shape() : c.WithCount(one.seen_as)};
}

/// The same elements in the tensor whose first two axes are swapped.
Placement Swapped(Placement placement) {
  std::swap(placement.starts[0], placement.starts[1]);
  for (int64_t& axis : placement.axes) axis = axis == 0 || axis == 1 ? 1 - axis : axis;
  return placement;
}

/// A view that takes each element once is only a transpose, which more passes know.
Variable Viewed(Builder& b, const Variable& x, const Placement& placement) {
  const auto& [shape, starts, axes, steps, seen_as] = placement;
  bool is_whole = seen_as.empty() && starts == Shape(x.rank()) && steps == Shape(x.rank(), 1) &&
                  std::ranges::is_permutation(axes, AxisRange(0, x.rank()));
  for (size_t a = 0; a < axes.size(); ++a) is_whole = is_whole && shape[a] == x.shape()[axes[a]];
  if (is_whole) return std::ranges::is_sorted(axes) ? x : b.Op("transpose", {x}, {kAxisList(axes)});
  Attributes attributes = placement.attributes();
  attributes.push_back(kShape(shape));
  return b.Op("strided_view", {x}, attributes);
}

/// For each example and each index of `shape`: `start`, and `steps[a]` more for each along axis a.
Variable Offsets(const Batching& c, const Dim& start, const Shape& shape, const Shape& steps) {
  const Shape single(shape.size(), 1);
  Variable offsets = Reshaped(c.b, c.examples.ValuesOf(start), c.WithCount(single));
  for (size_t a = 0; a < shape.size(); ++a) {
    if (shape[a] == 1) continue;
    Shape line = single;
    line[a] = shape[a];
    const Variable along = Positions(c.b, line, static_cast<int64_t>(a));
    offsets = c.b.Add(offsets, c.b.Multiply(along, c.b.ValueOf(steps[a])));
  }
  return offsets;
}

/// Takes what each example reads along the moving axes, and then views that.
Variable Gathered(const Batching& c, Placement placement) {
  const Shape& seen = ShapeAsSeen(c.op);
  const int64_t rank = std::ssize(seen);
  Variable x = Reshaped(c.b, c.operands[0], c.Varies(0) ? c.WithCount(seen) : seen);
  for (const int64_t d : MovingAxes(c, placement)) {
    Shape lengths;
    Shape steps;
    for (size_t a = placement.shape.size(); a-- > 0;) {
      if (placement.axes[a] != d || placement.shape[a] == 1) continue;
      steps.insert(steps.begin(), std::exchange(placement.steps[a], ElementCount(lengths)));
      lengths.insert(lengths.begin(), placement.shape[a]);
    }
    const Variable index = Offsets(c, std::exchange(placement.starts[d], 0), lengths, steps);
    x = TakeEach(c, x, rank, Reshaped(c.b, index, {c.count, ElementCount(lengths)}), d);
  }
  placement.seen_as.clear();
  return Viewed(c.b, x, InEach(c, placement));
}

Variables View(Batching& c) {
  Placement placement = Placement::Of(c.op);
  if (!HasOneForm(c, placement)) return {};
  const Ints moving = MovingAxes(c, placement);
  if (moving.empty()) {
    const Variable steps = Unswapped(c.b, c.operands[0]);
    if (steps.defined() && placement.seen_as.empty())
      return {Viewed(c.b, steps, Swapped(InEach(c, placement)))};
    return {Viewed(c.b, c.operands[0], InEach(c, placement))};
  }
  const auto [step, start] = Divide(placement.starts[moving[0]], Dim::Of(c.examples.counter));
  if (c.Varies(0) || moving.size() > 1 || c.examples.Varies(step) || c.examples.Varies(start))
    return {Gathered(c, placement)};
  placement.starts[moving[0]] = start;
  return {
      Viewed(c.b, c.operands[0],
             {c.WithCount(placement.shape), placement.starts, Prepended(moving[0], placement.axes),
              Prepended(step, placement.steps), placement.seen_as})};
}

Variables Update(Batching& c) {
  Builder& b = c.b;
  const Placement placement = Placement::Of(c.op);
  if (!HasOneForm(c, placement)) return {};
  if (MovingAxes(c, placement).empty()) {
    Variables operands = c.AllStacked();
    const Variable steps = Unswapped(b, operands[0]);
    if (!steps.defined() || !placement.seen_as.empty())
      return c.Again(operands, InEach(c, placement).attributes());
    operands[0] = steps;
    return {
        WithAxisMoved(b, c.Again(operands, Swapped(InEach(c, placement)).attributes())[0], 0, 1)};
  }

  const Shape& seen = ShapeAsSeen(c.op);
  const Dim size = ElementCount(seen);
  const Dim start = Flatten(placement.starts, seen);
  if (!c.Varies(0) && ElementCount(placement.shape) == 1) {
    // Each example needs a whole copy anyway, and this one fuses.
    Variable is_written = b.Equal(Offsets(c, start, {1}, {0}), Positions(b, {size}, 0));
    if (c.operands.size() == 3) is_written = b.BitwiseAnd(is_written, c.Seen(2, {1}));
    const Variable all = b.Select(is_written, c.Seen(1, {1}), c.Seen(0, {size}));
    return {Reshaped(b, all, c.WithCount(c.op.output().shape()))};
  }
  Shape steps = placement.steps;
  for (size_t a = 0; a < steps.size(); ++a) {
    if (placement.shape[a] != 1)
      steps[a] *= ElementCount(std::span(seen).subspan(placement.axes[a] + 1));
  }
  Variable values = c.Stacked(1);
  if (c.operands.size() == 3) values = b.Select(c.Stacked(2), values, Gathered(c, placement));
  const Variable offsets =
      Offsets(c, start + Dim::Of(c.examples.counter) * size, placement.shape, steps);
  return {ScatterRows(b, c.Stacked(0), {c.count * size}, values, offsets, "assign")};
}

}  // namespace

void AddPositionRules(OpTable& table) {
  SetRule(table, Take, {"take"});
  SetRule(table, TakeAlongAxis, {"take_along_axis"});
  SetRule(table, GatherNd, {"gather_nd"});
  SetRule(table, LookupTable, {"lookup_table"});
  SetRule(table, IfFixed(Scatter), {"scatter"});
  SetRule(table, View, {"strided_view"});
  SetRule(table, Update, {"update"});
}

}  // namespace cinn::graph::ops
