// The gradients of elementwise ops. Those of other ops are beside the ops themselves.
#include "cinn/frontend/spellings/defining.h"

namespace cinn::frontend {
namespace {

void InferReluGrad(const Operation& op, Inference& out) {
  CommonDtype(op.inputs, Takes::kNumbers);
  CheckShape("dout", op.inputs[0], op.inputs[1].shape());
  out.results.push_back(*op.inputs[1]);
}

Variables DecomposeReluGrad(Builder& b, const Operation& op) {
  const Variable zero = Fill(b, op.output().shape(), 0, op.output().type());
  return {b.Select(b.GreaterThan(op.inputs[1], zero), op.inputs[0], zero)};
}

void InferAddGrad(const Operation& op, Inference& out) {
  CommonDtype(op.inputs, Takes::kNumbers);
  CheckShape("dout", op.inputs[0], BroadcastShape(std::span(op.inputs).subspan(1), op[kAxis]));
  out.results = {*op.inputs[1], *op.inputs[2]};
}

/// `dout`, summed over the axes along which `addend` was broadcast.
Variable AddendGradient(Builder& b, const Variable& dout, const Variable& addend, int64_t axis) {
  if (addend.shape() == dout.shape()) return b.Identity(dout);
  const Ints alignment = Alignment(addend, dout.rank(), axis);
  Ints stretched = AxisRange(0, dout.rank());
  Ints ones;
  for (int64_t d = 0; d < addend.rank(); ++d) {
    if (addend.shape()[d] == 1) {
      ones.push_back(d);
    } else {
      std::erase(stretched, alignment[d]);
    }
  }
  const Variable sum = b.Op("reduce_sum", {dout}, {kDim(stretched)});
  return ones.empty() ? sum : b.Op("expand_dims", {sum}, {kAxes(ones)});
}

Variables DecomposeAddGrad(Builder& b, const Operation& op) {
  return {AddendGradient(b, op.inputs[0], op.inputs[1], op[kAxis]),
          AddendGradient(b, op.inputs[0], op.inputs[2], op[kAxis])};
}

}  // namespace

void AddGradients(OpTable& table) {
  table.push_back(Composite({.name = "relu_grad",
                             .operands = 2,
                             .infer = InferReluGrad,
                             .decompose = DecomposeReluGrad}));
  table.push_back(Composite({.name = "elementwise_add_grad",
                             .kind = OpKind::kOpaque,
                             .operands = 3,
                             .attributes = {kAxis(-1)},
                             .infer = InferAddGrad,
                             .decompose = DecomposeAddGrad}));
}

}  // namespace cinn::frontend
