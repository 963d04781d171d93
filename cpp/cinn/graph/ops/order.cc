// Ops whose results depend on the order along an axis. Sorts are stable, and in them NaN is the
// largest value and -0 equals 0.
#include "cinn/graph/ops/routines.h"

namespace cinn::graph::ops {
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

Shape PartitionedShape(const Operation& op, Inference& out) {
  const Variable& places = op.inputs[1];
  if (places.type() != Int(64)) throw TypeError("expected places of int64, got ", *places);
  if (places.rank() != 1) throw ValueError("expected 1-D places, got ", *places);
  return SortedShape(op, out);
}

void InferPartition(const Operation& op, Inference& out) {
  out.Result(op.inputs[0].type(), PartitionedShape(op, out));
}

void InferArgPartition(const Operation& op, Inference& out) {
  out.Result(Int(64), PartitionedShape(op, out));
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

Variables DecomposeTopK(Builder& b, const Operation& op) {
  return b.Append("partial_sort", op.inputs,
                  {kK(op[kK]), kAxis(op[kAxis]), kIsAscend(!op[kLargest])});
}

void InferRunning(const Operation& op, Inference& out) {
  WorkingAxis(op);
  out.results.push_back(*op.inputs[0]);
}

void InferScan(const Operation& op, Inference& out) {
  CheckIsSummingType(op.inputs[0].type());
  CheckChoice(op, kMode, {"add", "mul", "max", "min"});
  InferRunning(op, out);
}

void InferOrderedProduct(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[0];
  CheckDtype(x.type(), Takes::kFloats);
  CheckIsSummingType(x.type());
  Shape shape = x.shape();
  shape[NormalizeAxis(op[kAxis], x.rank())] = 1;
  out.Result(x.type(), shape);
}

OpDef Running(std::string_view name, const std::string& mode) {
  const auto decompose = [=](Builder& b, const Operation& op) -> Variables {
    const Type type = op.output().type();
    const Type wide = SummingType(type);
    Attributes attributes = op.attributes;
    attributes.push_back(kMode(mode));
    // A product that has underflowed stays 0 in its own dtype, and could overflow in a wider one.
    attributes.push_back(kInFloat64(mode != "mul"));
    Variable running = b.Op("scan", {CastTo(b, op.inputs[0], wide)}, attributes);
    // The extremum of nothing is the limit of the op's own dtype.
    if (op[kExclusive] && wide != type) {
      if (mode == "max") running = b.Max(running, Fill(b, {}, Scalar::Lowest(type), wide));
      if (mode == "min") running = b.Min(running, Fill(b, {}, Scalar::Highest(type), wide));
    }
    return {CastTo(b, running, type)};
  };
  return Routine(name, 1, {kAxis(-1), kExclusive(false), kReverse(false)}, InferRunning, decompose);
}

}  // namespace

void AddOrder(OpTable& table) {
  table.push_back(Routine("sort", 1, {kAxis(-1), kIsAscend(true)}, InferSort));
  table.push_back(Routine("argsort", 1, {kAxis(-1), kIsAscend(true)}, InferArgSort));
  // The first k values of the sort, and their positions.
  table.push_back(Routine("partial_sort", 1, {kK(1), kAxis(-1), kIsAscend(true)}, InferFirstK));
  table.push_back(
      Routine("top_k", 1, {kK(1), kAxis(-1), kLargest(true)}, InferFirstK, DecomposeTopK));
  // Each row in an order that has the sort's value at each of the given places, with none larger
  // before it and none smaller after it. A negative place counts from the end, and one that is out
  // of range asks for nothing.
  table.push_back(Routine("partition", 2, {kAxis(-1)}, InferPartition));
  table.push_back(Routine("argpartition", 2, {kAxis(-1)}, InferArgPartition));

  // It takes 32 or 64 bits. With in_float64, floats are added and multiplied in that dtype.
  table.push_back(Routine(
      "scan", 1, {kAxis(-1), kExclusive(false), kReverse(false), kMode("add"), kInFloat64(true)},
      InferScan));
  // The product of float32 or float64 along an axis, from the first element to the last.
  table.push_back(Routine("ordered_prod", 1, {kAxis(-1)}, InferOrderedProduct));
  table.push_back(Running("cumsum", "add"));
  table.push_back(Running("cumprod", "mul"));
  table.push_back(Running("cummax", "max"));
  table.push_back(Running("cummin", "min"));
}

}  // namespace cinn::graph::ops
