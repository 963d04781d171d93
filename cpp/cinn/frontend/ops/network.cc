// Layers of neural networks. All are decompositions, and work in float32 on 16-bit floats.
#include "cinn/frontend/ops/families.h"

namespace cinn::frontend::ops {
namespace {

void InferSoftmax(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[0];
  CheckDtype(x.type(), Takes::kFloats);
  NormalizeAxes(op[kAxes], std::max<int64_t>(x.rank(), 1));
  if (op[kMode] != "fast" && op[kMode] != "accurate" && op[kMode] != "log") {
    throw ValueError("expected the mode \"fast\", \"accurate\" or \"log\", got ", Quote(op[kMode]));
  }
  out.results.push_back(*x);
}

Variables DecomposeSoftmax(NetBuilder& b, const Operation& op) {
  if (ElementCount(op.output().shape()) == 0) return {b.Identity(op.inputs[0])};
  const Attributes along_axes = {kDim(op[kAxes]), kKeepDim(true)};
  const Variable x = Widened(b, op.inputs[0]);
  const Variable shifted = b.Subtract(x, b.Op("reduce_max", {x}, along_axes));
  const Variable exp = b.Exp(shifted);
  const Variable sum = b.Op("reduce_sum", {exp}, along_axes);
  const Variable y = op[kMode] == "log" ? b.Subtract(shifted, b.Log(sum)) : b.Divide(exp, sum);
  return {CastTo(b, y, op.output().type())};
}

int ChannelAxis(const Operation& op) {
  const std::string& layout = op[kDataLayout];
  if (layout != "NCHW" && layout != "NHWC") {
    throw ValueError("expected the layout \"NCHW\" or \"NHWC\", got ", Quote(layout));
  }
  return layout == "NCHW" ? 1 : static_cast<int>(op.inputs[0].rank()) - 1;
}

void InferBatchNorm(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[0];
  CheckDtype(x.type(), Takes::kFloats);
  if (x.rank() < 2) throw ValueError("expected at least 2 dimensions, got ", *x);
  const TensorType wanted{common::ComputeType(x.type()), {x.shape()[ChannelAxis(op)]}};
  for (const Variable& parameter : std::span(op.inputs).subspan(1)) {
    if (wanted == *parameter) continue;
    throw Error(
        parameter.type() == wanted.type ? ErrorKind::kValue : ErrorKind::kType,
        Str("expected parameters and statistics of ", wanted, " for ", *x, ", got ", *parameter));
  }
  out.results.push_back(*x);
}

void InferBatchNormTrain(const Operation& op, Inference& out) {
  InferBatchNorm(op, out);
  out.results.insert(out.results.end(), 4, *op.inputs[1]);
}

/// The result, from x less its mean.
Variable Normalize(NetBuilder& b, const Operation& op, const Variable& centered,
                   const Variable& variance) {
  const int channel = ChannelAxis(op);
  const Variable factor = b.Divide(op.inputs[1], b.Sqrt(b.Scale(variance, 1.0, op[kEpsilon])));
  return CastTo(b, b.Add(b.Multiply(centered, factor, channel), op.inputs[2], channel),
                op.output().type());
}

Variables DecomposeBatchNorm(NetBuilder& b, const Operation& op) {
  const Variable centered = b.Subtract(Widened(b, op.inputs[0]), op.inputs[3], ChannelAxis(op));
  return {Normalize(b, op, centered, op.inputs[4])};
}

Variables DecomposeBatchNormTrain(NetBuilder& b, const Operation& op) {
  const Variable x = Widened(b, op.inputs[0]);
  const int channel = ChannelAxis(op);
  Ints others = AxisRange(0, x.rank());
  others.erase(others.begin() + channel);
  Shape counted = x.shape();
  counted.erase(counted.begin() + channel);
  const Variable count = b.Op("element_count", {}, {kShape(counted), kDtype(x.type())});
  const auto average = [&](const Variable& v) {
    return b.Divide(b.Op("reduce_sum", {v}, {kDim(others)}), count);
  };
  const auto blend = [&](const Variable& old, const Variable& batch) {
    const Variable kept = b.Scale(old, op[kMomentum]);
    return b.Add(kept, b.Scale(batch, 1 - op[kMomentum]));
  };

  const Variable mean = average(x);
  const Variable centered = b.Subtract(x, mean, channel);
  const Variable variance = average(b.Multiply(centered, centered));
  return {Normalize(b, op, centered, variance), mean, variance, blend(op.inputs[3], mean),
          blend(op.inputs[4], variance)};
}

}  // namespace

void AddNetwork(OpTable& table) {
  const Attributes norm = {kEpsilon(1e-5), kMomentum(0.9), kDataLayout("NCHW")};
  table.push_back({.name = "softmax",
                   .kind = OpKind::kOpaque,
                   .attributes = {kAxes({-1}), kMode("fast")},
                   .widens = true,
                   .infer = InferSoftmax,
                   .decompose = DecomposeSoftmax});
  table.push_back({.name = "batch_norm",
                   .kind = OpKind::kOpaque,
                   .operands = 5,
                   .attributes = norm,
                   .widens = true,
                   .infer = InferBatchNorm,
                   .decompose = DecomposeBatchNorm});
  table.push_back({.name = "batch_norm_train",
                   .kind = OpKind::kOpaque,
                   .operands = 5,
                   .attributes = norm,
                   .widens = true,
                   .infer = InferBatchNormTrain,
                   .decompose = DecomposeBatchNormTrain});
}

}  // namespace cinn::frontend::ops
