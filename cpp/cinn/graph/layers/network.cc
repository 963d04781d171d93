// Layers of neural networks. They work in float32 on 16-bit floats.
#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

void InferSoftmax(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[0];
  CheckDtype(x.type(), Takes::kFloats);
  NormalizeAxes(op[kAxes], std::max<int64_t>(x.rank(), 1));
  CheckChoice(op, kMode, {"fast", "accurate", "log"});
  out.results.push_back(*x);
}

Variables DecomposeSoftmax(Builder& b, const Operation& op) {
  if (ElementCount(op.output().shape()) == 0) return {b.Identity(op.inputs[0])};
  const Attributes along_axes = {kDim(op[kAxes]), kKeepDim(true)};
  const Variable x = Widened(b, op.inputs[0]);
  const Variable shifted = b.Subtract(x, b.Op("reduce_max", {x}, along_axes));
  const Variable exp = b.Exp(shifted);
  const Variable sum = b.Op("reduce_sum", {exp}, along_axes);
  const Variable y = op[kMode] == "log" ? b.Subtract(shifted, b.Log(sum)) : b.Divide(exp, sum);
  return {CastTo(b, y, op.output().type())};
}

/// The number of elements that a sum of `x` over `axes` adds up.
Variable CountAlong(Builder& b, const Variable& x, const Ints& axes) {
  Shape counted;
  for (const int64_t axis : axes) counted.push_back(x.shape()[axis]);
  return b.Op("element_count", {}, {kShape(counted), kDtype(x.type())});
}

/// The result lacks `axes`.
Variable Mean(Builder& b, const Variable& x, const Ints& axes) {
  const Variable count = CountAlong(b, x, axes);
  return b.Divide(b.Op("reduce_sum", {x}, {kDim(axes)}), count);
}

Variable Deviation(Builder& b, const Operation& op, const Variable& variance) {
  return b.Sqrt(b.Scale(variance, 1.0, op[kEpsilon]));
}

int ChannelAxis(const Operation& op) {
  CheckChoice(op, kDataLayout, {"NCHW", "NHWC"});
  return op[kDataLayout] == "NCHW" ? 1 : static_cast<int>(op.inputs[0].rank()) - 1;
}

/// All but that of the channels.
Ints BatchAxes(const Operation& op) {
  Ints axes = AxisRange(0, op.inputs[0].rank());
  axes.erase(axes.begin() + ChannelAxis(op));
  return axes;
}

/// The operands from `first_parameter` on have a number for each channel of the first. They are all
/// of its dtype, or all float32.
void CheckBatchNorm(const Operation& op, size_t first_parameter) {
  const Variable& x = op.inputs[0];
  CommonDtype(std::span(op.inputs).first(first_parameter), Takes::kFloats);
  if (x.rank() < 2) throw ValueError("expected at least 2 dimensions, got ", *x);
  const bool is_float32 = op.inputs[first_parameter].type() == Float(32);
  const TensorType wanted{is_float32 ? Float(32) : x.type(), {x.shape()[ChannelAxis(op)]}};
  for (const Variable& parameter : std::span(op.inputs).subspan(first_parameter)) {
    if (wanted == *parameter) continue;
    throw Error(
        parameter.type() == wanted.type ? ErrorKind::kValue : ErrorKind::kType,
        Str("expected parameters and statistics of ", wanted, " for ", *x, ", got ", *parameter));
  }
}

void InferBatchNorm(const Operation& op, Inference& out) {
  CheckBatchNorm(op, 1);
  out.results.push_back(*op.inputs[0]);
}

void InferBatchNormTrain(const Operation& op, Inference& out) {
  InferBatchNorm(op, out);
  out.results.insert(out.results.end(), 4, *op.inputs[1]);
}

/// The operands, in the dtype that arithmetic on the first is done in.
Variables WorkingOperands(Builder& b, const Operation& op) {
  Variables operands = op.inputs;
  for (Variable& x : operands) x = CastTo(b, x, common::ComputeType(op.inputs[0].type()));
  return operands;
}

/// `results`, in the dtypes that `op` gives.
Variables AsResultsOf(Builder& b, const Operation& op, Variables results) {
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = CastTo(b, results[i], op.outputs[i].type());
  return results;
}

/// The result, from the working operands and x less its mean.
Variable Normalize(Builder& b, const Operation& op, const Variables& in, const Variable& centered,
                   const Variable& variance) {
  const int channel = ChannelAxis(op);
  const Variable factor = b.Divide(in[1], Deviation(b, op, variance));
  return b.Add(b.Multiply(centered, factor, channel), in[2], channel);
}

Variables DecomposeBatchNorm(Builder& b, const Operation& op) {
  const Variables in = WorkingOperands(b, op);
  const Variable centered = b.Subtract(in[0], in[3], ChannelAxis(op));
  return AsResultsOf(b, op, {Normalize(b, op, in, centered, in[4])});
}

Variables DecomposeBatchNormTrain(Builder& b, const Operation& op) {
  const Variables in = WorkingOperands(b, op);
  const auto blend = [&](const Variable& old, const Variable& batch) {
    const Variable kept = b.Scale(old, op[kMomentum]);
    return b.Add(kept, b.Scale(batch, 1 - op[kMomentum]));
  };

  const Variable mean = Mean(b, in[0], BatchAxes(op));
  const Variable centered = b.Subtract(in[0], mean, ChannelAxis(op));
  const Variable variance = Mean(b, b.Multiply(centered, centered), BatchAxes(op));
  return AsResultsOf(b, op,
                     {Normalize(b, op, in, centered, variance), mean, variance, blend(in[3], mean),
                      blend(in[4], variance)});
}

void InferBatchNormGrad(const Operation& op, Inference& out) {
  CheckShape("dy", op.inputs[0], op.inputs[1].shape());
  CheckBatchNorm(op, 2);
  out.results = {*op.inputs[1], *op.inputs[2], *op.inputs[2]};
}

/// With z the normalised x, dx is scale / deviation * (dy - mean(dy) - z * mean(dy * z)).
Variables DecomposeBatchNormGrad(Builder& b, const Operation& op) {
  const int channel = ChannelAxis(op);
  const Ints axes = BatchAxes(op);
  const Variables in = WorkingOperands(b, op);
  const Variable& dy = in[0];
  const Variable centered = b.Subtract(in[1], in[3], channel);
  const Variable deviation = Deviation(b, op, in[4]);
  const Variable dbias = b.Op("reduce_sum", {dy}, {kDim(axes)});
  const Variable dscale =
      b.Divide(b.Op("reduce_sum", {b.Multiply(dy, centered)}, {kDim(axes)}), deviation);

  const Variable count = CountAlong(b, dy, axes);
  const Variable slope = b.Divide(dscale, b.Multiply(deviation, count));
  Variable dx = b.Subtract(dy, b.Divide(dbias, count), channel);
  dx = b.Subtract(dx, b.Multiply(centered, slope, channel));
  dx = b.Multiply(dx, b.Divide(in[2], deviation), channel);
  return AsResultsOf(b, op, {dx, dscale, dbias});
}

/// Whether the first parameter, if there is one, is a scale. Any other is a bias.
template <bool kCentres>
bool HasScale(const Operation& op) {
  return !kCentres || op[kHasScale];
}

Ints NormalizedAxes(const Operation& op) {
  const int64_t first = NormalizeAxis(op[kBeginNormAxis], op.inputs[0].rank());
  return AxisRange(first, op.inputs[0].rank() - first);
}

Shape NormalizedShape(const Operation& op) {
  const Shape& shape = op.inputs[0].shape();
  return {shape.begin() + NormalizedAxes(op)[0], shape.end()};
}

/// A layer norm centres its rows, and an RMS norm does not.
template <bool kCentres>
void InferRowNorm(const Operation& op, Inference& out) {
  const size_t most = kCentres && HasScale<kCentres>(op) ? 3 : 2;
  if (op.inputs.empty() || op.inputs.size() > most)
    throw ValueError("expected from 1 to ", most, " operands, got ", op.inputs.size());
  const Variable& x = op.inputs[0];
  CheckDtype(x.type(), Takes::kFloats);
  const Shape row = NormalizedShape(op);
  for (const Variable& parameter : std::span(op.inputs).subspan(1)) {
    if (parameter.type() != common::ComputeType(x.type()))
      CommonDtype(Variables{x, parameter}, Takes::kFloats);
    // Paddle's are flat.
    if (parameter.shape() != Shape{ElementCount(row)}) CheckShape("parameters", parameter, row);
  }
  out.results.push_back(*x);
}

template <bool kCentres>
Variables DecomposeRowNorm(Builder& b, const Operation& op) {
  const Ints axes = NormalizedAxes(op);
  const Shape row = NormalizedShape(op);
  Variable y = Widened(b, op.inputs[0]);
  if (kCentres) y = b.Subtract(y, Mean(b, y, axes), 0);
  y = b.Divide(y, Deviation(b, op, Mean(b, b.Multiply(y, y), axes)), 0);
  for (size_t i = 1; i < op.inputs.size(); ++i) {
    Variable parameter = Widened(b, op.inputs[i]);
    if (parameter.shape() != row) parameter = b.Reshape(parameter, row);
    y = i == 1 && HasScale<kCentres>(op) ? b.Multiply(y, parameter) : b.Add(y, parameter);
  }
  return {CastTo(b, y, op.output().type())};
}

OpDef Layer(std::string_view name, int operands, Attributes attributes,
            decltype(OpDef::infer) infer, decltype(OpDef::decompose) decompose) {
  return {.name = name,
          .kind = OpKind::kOpaque,
          .operands = operands,
          .attributes = std::move(attributes),
          .widens = true,
          .infer = std::move(infer),
          .decompose = std::move(decompose)};
}

}  // namespace

void AddNetwork(OpTable& table) {
  const Attributes norm = {kEpsilon(1e-5), kMomentum(0.9), kDataLayout("NCHW")};
  table.push_back(
      Layer("softmax", 1, {kAxes({-1}), kMode("fast")}, InferSoftmax, DecomposeSoftmax));
  table.push_back(Layer("batch_norm", 5, norm, InferBatchNorm, DecomposeBatchNorm));
  table.push_back(Layer("batch_norm_train", 5, norm, InferBatchNormTrain, DecomposeBatchNormTrain));
  table.push_back(Layer("batch_norm_grad", 5, {kEpsilon(1e-5), kDataLayout("NCHW")},
                        InferBatchNormGrad, DecomposeBatchNormGrad));
  table.push_back(Layer("layer_norm", kAnyCount,
                        {kEpsilon(1e-5), kBeginNormAxis(-1), kHasScale(true)}, InferRowNorm<true>,
                        DecomposeRowNorm<true>));
  table.push_back(Layer("rms_norm", kAnyCount, {kEpsilon(1e-6), kBeginNormAxis(-1)},
                        InferRowNorm<false>, DecomposeRowNorm<false>));
}

}  // namespace cinn::graph::ops
