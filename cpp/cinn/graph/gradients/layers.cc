// The layers whose own gradient is faster than that of their decomposition, or that have none.
#include <array>

#include "cinn/graph/gradients/rules.h"
#include "cinn/graph/gradients/term.h"
#include "cinn/graph/ops/contraction.h"

namespace cinn::graph::ops {
namespace {

/// A convolution is linear in each of its input, its filter and its output's gradient, and each of
/// three ops gives one of them from the other two. `roles` has those of the operands and the
/// result.
enum Role : uint8_t { kInput, kFilter, kOutput };

void ConvolutionGradient(Backward& g, const std::array<Role, 3>& roles) {
  g.is_masked = false;
  for (const size_t i : {0, 1}) {
    if (!g.Wants(i)) continue;
    std::array<Variable, 3> known;
    known[roles[1 - i]] = g.Operand(1 - i);
    known[roles[2]] = g.Gradient();
    Attributes attributes = g.op.attributes;
    std::erase_if(attributes, [](const Attribute& x) { return x.name == kOutputShape.name; });
    if (roles[i] == kOutput) {
      g.Add(i, g.b.Op("conv2d", {known[kInput], known[kFilter]}, attributes));
      continue;
    }
    attributes.push_back(kOutputShape(g.op.inputs[i].shape()));
    g.Add(i, roles[i] == kInput
                 ? g.b.Op("conv2d_input_grad", {known[kFilter], known[kOutput]}, attributes)
                 : g.b.Op("conv2d_filter_grad", {known[kInput], known[kOutput]}, attributes));
  }
}

void PoolGradient(Backward& g) {
  g.Add(0, g.b.Op("pool2d_grad", {g.Operand(0), g.Result(), g.Gradient()}, g.op.attributes));
}

/// Each axis is scaled apart, by the matrix that scaling an identity gives.
void ResizeGradient(Backward& g) {
  Builder& b = g.b;
  Variable gradient = Widened(b, g.Gradient());
  const Variable& x = g.op.inputs[0];
  for (int64_t d = 2; d < x.rank(); ++d) {
    const Shape square = {1, x.shape()[d], x.shape()[d]};
    const Variable row = Positions(b, square, 1);
    const Variable identity = b.Cast(b.Equal(row, Positions(b, square, 2)), gradient.type());
    const Dim length = gradient.shape()[d];
    const Variable weights = b.Op("resize", {identity}, {kOutShape({length}), kMode(g.op[kMode])});
    Ints labels = AxisRange(0, x.rank());
    labels[d] = -1;
    gradient = Contract(b, gradient, labels, Reshaped(b, weights, {x.shape()[d], length}), {d, -1});
  }
  g.Add(0, gradient);
}

void SoftmaxGradient(Backward& g) {
  Builder& b = g.b;
  const Term y(b, Widened(b, g.Result()));
  const Term gradient(b, Widened(b, g.Gradient()));
  const auto sum = [&](const Term& x) {
    return Term(b, b.Op("reduce_sum", {x.value()}, {kDim(g.op[kAxes]), kKeepDim(true)}));
  };
  const bool is_log = g.op[kMode] == "log";
  const Term total = sum(is_log ? gradient : gradient * y);
  g.Add(0, (is_log ? gradient - Apply("exp", y) * total : y * (gradient - total)).value());
}

}  // namespace

void AddLayerGradients(OpTable& table) {
  const auto set = [&](std::string_view name, const std::array<Role, 3>& roles) {
    SetGradient(table, {name}, [=](Backward& g) { ConvolutionGradient(g, roles); });
  };
  set("conv2d", {kInput, kFilter, kOutput});
  set("conv2d_input_grad", {kFilter, kOutput, kInput});
  set("conv2d_filter_grad", {kInput, kOutput, kFilter});
  SetGradient(table, {"pool2d"}, PoolGradient);
  SetGradient(table, {"resize"}, ResizeGradient);
  SetGradient(table, {"softmax"}, SoftmaxGradient);
}

}  // namespace cinn::graph::ops
