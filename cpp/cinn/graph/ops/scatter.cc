// Ops that write slices at positions that a tensor gives. They act as if in the order of the index.
#include "cinn/graph/ops/placement.h"
#include "cinn/graph/ops/routines.h"

namespace cinn::graph::ops {
namespace {

void InferSlices(const Operation& op, Inference& out) {
  const Variable& updates = op.inputs[1];
  const Variable& index = op.inputs[2];
  CommonDtype(std::span(op.inputs).first(2), Takes::kAny);
  CheckIndexDtype(index);
  if (index.rank() != 1) throw ValueError("expected a 1-D index, got ", *index);
  RequireSortable(index.shape()[0], out);

  Shape wanted = ShapeAsSeen(op, out);
  const int64_t rank = std::ssize(wanted);
  wanted[NormalizeAxis(op[kAxis], rank)] = index.shape()[0];
  const std::string mismatch =
      Str("expected updates of shape ", ListStr(wanted), ", got ", ListStr(updates.shape()));
  if (updates.rank() != rank) throw ValueError(mismatch);
  for (int64_t d = 0; d < rank; ++d) out.RequireEqual(updates.shape()[d], wanted[d], mismatch);
  out.results.push_back(*op.inputs[0]);
}

void InferScatter(const Operation& op, Inference& out) {
  InferSlices(op, out);
  if (const Type type = op.inputs[2].type(); type != Int(64))
    throw TypeError("expected an index of int64, got ", type);
  CheckChoice(op, kMode, {"assign", "add", "mul", "max", "min"});
  if (op[kMode] != "assign") CheckIsSummingType(op.inputs[0].type());
}

OpDef Scatter(std::string_view name, const std::string& mode) {
  return Routine(name, 3, {kAxis(0)}, InferSlices, [=](Builder& b, const Operation& op) {
    const Type type = op.output().type();
    const Type inside = mode == "assign" ? type : SummingType(type);
    const Variables operands = {CastTo(b, op.inputs[0], inside), CastTo(b, op.inputs[1], inside),
                                AsPositions(b, op.inputs[2])};
    return Variables{CastTo(b, b.Op("scatter", operands, {kAxis(op[kAxis]), kMode(mode)}), type)};
  });
}

}  // namespace

void AddScatter(OpTable& table) {
  // It takes an index of int64, and combines only in 32 or 64 bits.
  table.push_back(Routine("scatter", 3, {kAxis(0), kMode("assign"), kSeenAs()}, InferScatter));
  table.back().overwrites = OverwritesFirstOperand;
  table.push_back(Scatter("scatter_assign", "assign"));
  table.push_back(Scatter("scatter_add", "add"));
  table.push_back(Scatter("scatter_mul", "mul"));
  table.push_back(Scatter("scatter_max", "max"));
  table.push_back(Scatter("scatter_min", "min"));
}

}  // namespace cinn::graph::ops
