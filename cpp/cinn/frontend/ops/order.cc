// Ops whose results depend on the order along an axis. Sorts are stable, and in them NaN is the
// largest value and -0 equals 0.
#include "cinn/frontend/ops/routines.h"

namespace cinn::frontend::ops {
namespace {

Shape SortedShape(const Operation& op, Inference& out) {
  const int64_t axis = WorkingAxis(op);
  const Shape& shape = op.inputs[0].shape();
  if (!shape.empty()) RequireSortable(shape[axis], out);
  return shape;
}

void InferSort(const Operation& op, Inference& out) {
  out.Result(op.inputs[0].type(), SortedShape(op, out));
}

void InferArgSort(const Operation& op, Inference& out) {
  out.results.assign(2, {Int(32), SortedShape(op, out)});
}

void InferFirstK(const Operation& op, Inference& out) {
  if (op[kK] < 0) throw ValueError("expected a k of 0 or more, got ", op[kK]);
  Shape shape = SortedShape(op, out);
  if (!shape.empty()) {
    Dim& length = shape[WorkingAxis(op)];
    if (op[kK] < int64_t{1} << 31) length = Min(length, op[kK]);
  } else if (op[kK] == 0) {
    shape = {0};
  }
  out.Result(op.inputs[0].type(), shape);
  out.Result(Int(64), shape);
}

Variables DecomposeTopK(NetBuilder& b, const Operation& op) {
  return b.Append("partial_sort", op.inputs,
                  {kK(op[kK]), kAxis(op[kAxis]), kIsAscend(!op[kLargest])});
}

void InferCumsum(const Operation& op, Inference& out) {
  WorkingAxis(op);
  out.results.push_back(*op.inputs[0]);
}

void InferScan(const Operation& op, Inference& out) {
  CheckIsSummingType(op.inputs[0].type());
  InferCumsum(op, out);
}

Variables DecomposeCumsum(NetBuilder& b, const Operation& op) {
  const Variable& x = op.inputs[0];
  const Variable sums = b.Op("scan", {CastTo(b, x, SummingType(x.type()))}, op.attributes);
  return {CastTo(b, sums, x.type())};
}

}  // namespace

void AddOrder(OpTable& table) {
  table.push_back(Routine("sort", 1, {kAxis(-1), kIsAscend(true)}, InferSort));
  table.push_back(Routine("argsort", 1, {kAxis(-1), kIsAscend(true)}, InferArgSort));
  // The first k values of the sort, and their positions.
  table.push_back(Routine("partial_sort", 1, {kK(1), kAxis(-1), kIsAscend(true)}, InferFirstK));
  table.push_back(
      Routine("top_k", 1, {kK(1), kAxis(-1), kLargest(true)}, InferFirstK, DecomposeTopK));

  const Attributes running = {kAxis(-1), kExclusive(false), kReverse(false)};
  // A cumsum of 32 or 64 bits. Floats are added in float64.
  table.push_back(Routine("scan", 1, running, InferScan));
  table.push_back(Routine("cumsum", 1, running, InferCumsum, DecomposeCumsum));
}

}  // namespace cinn::frontend::ops
