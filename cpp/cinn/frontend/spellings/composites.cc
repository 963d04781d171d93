// CINN's small ops that are a few core ops.
#include <cmath>

#include "cinn/frontend/spellings/defining.h"

namespace cinn::frontend {
namespace {

void InferSum(const Operation& op, Inference& out) {
  const Type type = CommonDtype(op.inputs, Takes::kAny);
  out.Result(type, BroadcastShape(op.inputs));
}

Variables DecomposeSum(Builder& b, const Operation& op) {
  if (op.inputs.size() == 1) return {b.Identity(op.inputs[0])};
  Variable total = Widened(b, op.inputs[0]);
  for (const Variable& addend : std::span(op.inputs).subspan(1)) {
    total = b.Add(total, Widened(b, addend));
  }
  return {CastTo(b, total, op.output().type())};
}

void InferMeshgrid(const Operation& op, Inference& out) {
  if (op.inputs.empty()) throw ValueError("expected at least one operand, got none");
  Shape shape;
  for (const Variable& x : op.inputs) {
    if (x.rank() > 1) throw ValueError("expected 0-D or 1-D operands, got ", *x);
    shape.push_back(ElementCount(x.shape()));
  }
  for (const Variable& x : op.inputs) out.Result(x.type(), shape);
}

Variables DecomposeMeshgrid(Builder& b, const Operation& op) {
  Variables grids;
  for (const Variable& x : op.inputs) {
    grids.push_back(b.Op("broadcast_to", {x},
                         {kOutShape(op.output().shape()), kBroadcastAxes({std::ssize(grids)})}));
  }
  return grids;
}

void InferDropout(const Operation& op, Inference& out) {
  CheckDtype(op.inputs[0].type(), Takes::kFloats);
  CheckChoice(op, kDropoutImplementation, {"downgrade_in_infer", "upscale_in_train"});
  if (std::isnan(op[kDropoutProb]) || op[kDropoutProb] < 0 || op[kDropoutProb] > 1)
    throw ValueError("expected a dropout_prob from 0 to 1, got ", op[kDropoutProb]);
  out.results.push_back(*op.inputs[0]);
}

Variables DecomposeDropout(Builder& b, const Operation& op) {
  const Variable& x = op.inputs[0];
  if (op[kDropoutImplementation] == "upscale_in_train") return {b.Identity(x)};
  return {CastTo(b, b.Scale(Widened(b, x), 1 - op[kDropoutProb]), x.type())};
}

}  // namespace

void AddComposites(OpTable& table) {
  table.push_back(Composite({.name = "sum",
                             .operands = kAnyCount,
                             .widens = true,
                             .infer = InferSum,
                             .decompose = DecomposeSum,
                             .is_identity = Always}));
  table.push_back(Composite({.name = "meshgrid",
                             .kind = OpKind::kOpaque,
                             .operands = kAnyCount,
                             .infer = InferMeshgrid,
                             .decompose = DecomposeMeshgrid}));
  table.push_back(
      Composite({.name = "dropout_infer",
                 .attributes = {kDropoutProb(0.5), kDropoutImplementation("downgrade_in_infer")},
                 .stays_whole = true,
                 .infer = InferDropout,
                 .decompose = DecomposeDropout}));
}

}  // namespace cinn::frontend
