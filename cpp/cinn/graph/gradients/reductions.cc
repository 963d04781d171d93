// The gradients of reductions, scans and sorts.
#include "cinn/graph/gradients/rules.h"
#include "cinn/graph/gradients/term.h"
#include "cinn/graph/ops/reduce.h"
#include "cinn/graph/ops/routines.h"

namespace cinn::graph::ops {
namespace {

/// `x`, which has an element for each result of the reduction, with the axes that it reduced.
Term Kept(const Backward& g, const Variable& x, const Ints& reduced) {
  Shape shape = g.op.inputs[0].shape();
  for (const int64_t d : reduced) shape[d] = 1;
  return {g.b, Reshaped(g.b, x, shape)};
}

void SumGradient(Backward& g) {
  const Variable& x = g.op.inputs[0];
  const Variable kept = Kept(g, g.Gradient(), ReducedDimensions(g.op)).value();
  g.Add(0, g.b.Op("broadcast_to", {kept},
                  {kOutShape(x.shape()), kBroadcastAxes(AxisRange(0, x.rank()))}));
}

Term IsExtremum(const Term& x, const Term& extremum) {
  return Equals(x, extremum) | Apply("isnan", x);
}

/// The elements that equal the extremum share its gradient.
void ExtremumGradient(Backward& g) {
  Builder& b = g.b;
  const Ints reduced = ReducedDimensions(g.op);
  const Term hits = IsExtremum({b, g.Operand(0)}, Kept(g, g.Result(), reduced));
  const Term gradient = Kept(g, Widened(b, g.Gradient()), reduced);
  const Term count(b, SumOver(b, b.Cast(hits.value(), gradient.value().type()), reduced));
  g.Add(0, Where(hits, gradient / count, 0).value());
}

/// Each factor gets the product of the others. It divides by nothing, since a factor may be 0.
void ProductGradient(Backward& g, const Ints& reduced) {
  Builder& b = g.b;
  Term gradient = Kept(g, Widened(b, g.Gradient()), reduced);
  Variable factors = Widened(b, g.Operand(0));
  for (const int64_t axis : reduced) {
    for (const bool reverse : {false, true}) {
      const Attributes others = {kAxis(axis), kExclusive(true), kReverse(reverse)};
      gradient = gradient * Term(b, b.Op("cumprod", {factors}, others));
    }
    factors = b.Op("reduce_prod", {factors}, {kDim({axis}), kKeepDim(true)});
  }
  g.Add(0, gradient.value());
}

/// The scan that `g` is for, on another operand and with some other attributes.
Variable ScanAgain(const Backward& g, const Variable& x, Attributes changes) {
  changes.insert(changes.begin(), g.op.attributes.begin(), g.op.attributes.end());
  return g.b.Op("scan", {x}, std::move(changes));
}

/// A factor's gradient is the product before it times what the later results pass back, and that is
/// a recurrence from the last element to the first.
void RunningProductGradient(Backward& g) {
  Builder& b = g.b;
  const Variable x = g.Operand(0);
  const Variable gradient = g.Gradient();
  const int64_t axis = WorkingAxis(g.op);
  const Dim& length = x.shape()[axis];
  Placement slice = Whole(x.shape());
  slice.shape[axis] = 1;
  const auto step = [&](const Dim& i, const Variables& carried) -> Variables {
    slice.starts[axis] = g.op[kReverse] ? i : length - 1 - i;
    const Term factor(b, ViewAt(b, x, slice));
    const Term own(b, ViewAt(b, gradient, slice));
    const Term later(b, carried[1]);
    const Term passed = g.op[kExclusive] ? later : own + later;
    const Term next = g.op[kExclusive] ? own + factor * later : factor * passed;
    return {b.Op("update", {carried[0], passed.value()}, slice.attributes()), next.value()};
  };
  const Variables initial = {Zeros(b, *x), Fill(b, slice.shape, 0, x.type())};
  const Variable passed = b.ForLoop(0, length, step, initial)[0];
  g.Add(0, b.Multiply(ScanAgain(g, x, {kExclusive(true)}), passed));
}

void AddAlong(Backward& g, const Variable& gradient, const Variable& positions) {
  AddPicked(g, gradient, [&](const Variable& x) {
    return g.b.Op("take_along_axis", {x, positions}, {kAxis(g.op[kAxis])});
  });
}

/// Of equal elements, the latest one is the extremum.
void RunningExtremumGradient(Backward& g) {
  Builder& b = g.b;
  const Variable x = g.Operand(0);
  const int64_t axis = WorkingAxis(g.op);
  const Term hits = IsExtremum({b, x}, {b, ScanAgain(g, x, {kExclusive(false)})});
  // Turns count from 1 in the order of the scan, so one that is not positive means no element.
  const Term position(b, Positions(b, x.shape(), axis));
  const Term length(b, b.ValueOf(x.shape()[axis]));
  const Term turn = g.op[kReverse] ? length - position : position + 1;
  const Term latest(b, ScanAgain(g, Where(hits, turn, 0).value(), {kMode("max")}));
  const Term source = Where(latest > 0, g.op[kReverse] ? length - latest : latest - 1, 0);
  AddAlong(g, Masked(b, g.Gradient(), (latest > 0).value()), source.value());
}

void ScanGradient(Backward& g) {
  if (g.op[kMode] == "add" || g.op.output().rank() == 0)
    return g.Add(0, ScanAgain(g, g.Gradient(), {kReverse(!g.op[kReverse]), kMode("add")}));
  g.op[kMode] == "mul" ? RunningProductGradient(g) : RunningExtremumGradient(g);
}

void SortGradient(Backward& g) {
  if (g.op.output().rank() == 0) return g.Add(0, g.Gradient());
  const Variable ranks = g.b.Append("argsort", {g.Operand(0)}, g.op.attributes)[1];
  g.Add(0, g.b.Op("take_along_axis", {g.Gradient(), ranks}, {kAxis(g.op[kAxis])}));
}

/// An element of the operand has become the one of the result that has the same rank.
void PartitionGradient(Backward& g) {
  if (g.op.output().rank() == 0) return g.Add(0, g.Gradient());
  const Attributes axis = {kAxis(g.op[kAxis])};
  const Variable order = g.b.Append("argsort", {g.Result()}, axis)[0];
  const Variable ranks = g.b.Append("argsort", {g.Operand(0)}, axis)[1];
  const Variable by_rank = g.b.Op("take_along_axis", {g.Gradient(), order}, axis);
  g.Add(0, g.b.Op("take_along_axis", {by_rank, ranks}, axis));
}

void PartialSortGradient(Backward& g) {
  if (g.op.inputs[0].rank() == 0) return g.Add(0, g.b.Op("reduce_sum", {g.Gradient()}));
  AddAlong(g, g.Gradient(), g.Result(1));
}

}  // namespace

void AddReductionGradients(OpTable& table) {
  SetGradient(table, {"reduce_sum"}, SumGradient);
  SetGradient(table, {"reduce_max", "reduce_min"}, ExtremumGradient);
  SetGradient(table, {"reduce_prod"},
              [](Backward& g) { ProductGradient(g, ReducedDimensions(g.op)); });
  SetGradient(table, {"ordered_prod"},
              [](Backward& g) { ProductGradient(g, {WorkingAxis(g.op)}); });
  SetGradient(table, {"scan"}, ScanGradient);
  SetGradient(table, {"sort"}, SortGradient);
  SetGradient(table, {"partition"}, PartitionGradient);
  SetGradient(table, {"partial_sort"}, PartialSortGradient);
}

}  // namespace cinn::graph::ops
