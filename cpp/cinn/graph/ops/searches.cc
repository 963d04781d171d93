// Ops that search rows, which a routine does in less time than a kernel takes to read them.
#include "cinn/graph/ops/searches.h"

#include "cinn/graph/ops/placement.h"
#include "cinn/graph/ops/routines.h"

namespace cinn::graph::ops {
namespace {

void InferSearch(const Operation& op, Inference& out) {
  const Variable& table = op.inputs[0];
  const Variable& values = op.inputs[1];
  CheckIsSummingType(CommonDtype(op.inputs, Takes::kAny));
  CheckChoice(op, kMode, {"left", "right"});
  const std::string mismatch = Str(
      "expected rows, and values that start with their other axes, got ", *table, " and ", *values);
  if (table.rank() == 0 || values.rank() < table.rank() - 1) throw ValueError(mismatch);
  for (int64_t d = 0; d + 1 < table.rank(); ++d)
    out.RequireEqual(table.shape()[d], values.shape()[d], mismatch);
  out.Result(Int(64), values.shape());
}

void InferPerRow(const Operation& op, Inference& out) {
  CheckDtype(op.inputs[0].type(), Takes::kBool);
  Shape shape = ShapeAsSeen(op, out);
  if (shape.empty()) throw ValueError("expected rows, got ", *op.inputs[0]);
  shape.pop_back();
  out.Result(Int(64), shape);
}

void InferTruePositions(const Operation& op, Inference& out) {
  CheckDtype(op.inputs[0].type(), Takes::kBool);
  if (op[kShape].size() != 1) throw ValueError("expected a 1-D shape, got ", ListStr(op[kShape]));
  out.Require(op[kShape][0], Str("expected no negative length, got ", op[kShape][0]));
  out.Result(Int(64), op[kShape]);
}

}  // namespace

void AddSearches(OpTable& table) {
  // For each value, how many elements of its row a sort would put before it: on the "left" of
  // those that tie with it, or on their "right". Rows ascend along the last axis, and have 32 or
  // 64 bits.
  table.push_back(Routine("search_sorted", 2, {kMode("left")}, InferSearch));
  // The position along the last axis of the first true or false, or else that axis's length.
  table.push_back(Routine("first_true", 1, {kSeenAs()}, InferPerRow));
  table.push_back(Routine("first_false", 1, {kSeenAs()}, InferPerRow));
  table.push_back(Routine("count_true", 1, {kSeenAs()}, InferPerRow));
  // The offsets of the first so many true elements. If there are fewer, zeros follow.
  table.push_back(Routine("true_positions", 1, {kShape()}, InferTruePositions));
}

}  // namespace cinn::graph::ops
