// CINN's ops for the gradients of elementwise ops.
#include "cinn/frontend/spellings/defining.h"
#include "cinn/graph/gradients/backward.h"

namespace cinn::frontend {
namespace {

void InferReluGrad(const Operation& op, Inference& out) {
  CommonDtype(op.inputs, Takes::kNumbers);
  CheckShape("dout", op.inputs[0], op.inputs[1].shape());
  out.results.push_back(*op.inputs[1]);
}

/// By the rule of the op `forward`, whose operands follow the gradient of its result.
Variables ByRuleOf(std::string_view forward, Builder& b, const Operation& op) {
  Operation meant = As(forward, op);
  meant.inputs.erase(meant.inputs.begin());
  meant.outputs = {op.inputs[0]};
  Variables gradients = PullBack(b, meant, op.inputs[0]);
  for (Variable& gradient : gradients) {
    if (gradient == op.inputs[0]) gradient = b.Identity(gradient);
  }
  return gradients;
}

void InferAddGrad(const Operation& op, Inference& out) {
  CommonDtype(op.inputs, Takes::kNumbers);
  CheckShape("dout", op.inputs[0], BroadcastShape(std::span(op.inputs).subspan(1), op[kAxis]));
  out.results = {*op.inputs[1], *op.inputs[2]};
}

}  // namespace

void AddGradients(OpTable& table) {
  table.push_back(Composite({.name = "relu_grad",
                             .operands = 2,
                             .infer = InferReluGrad,
                             .decompose = std::bind_front(ByRuleOf, "relu")}));
  table.push_back(Composite({.name = "elementwise_add_grad",
                             .kind = OpKind::kOpaque,
                             .operands = 3,
                             .attributes = {kAxis(-1)},
                             .infer = InferAddGrad,
                             .decompose = std::bind_front(ByRuleOf, "elementwise_add")}));
}

}  // namespace cinn::frontend
