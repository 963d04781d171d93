// Scaling images. The rules are those of Paddle's and PyTorch's interpolate, and of OpenCV.
#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

constexpr int64_t kFirstSpatial = 2;

void InferResize(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[0];
  CheckChoice(op, kMode, {"nearest", "bilinear", "bicubic"});
  CheckDtype(x.type(), op[kMode] == "nearest" ? Takes::kAny : Takes::kNumbers);
  const Shape& lengths = op[kOutShape];
  if (lengths.empty() || lengths.size() > 3 || x.rank() != kFirstSpatial + std::ssize(lengths)) {
    throw ValueError("expected 1 to 3 lengths, one for each axis after the channels of ", *x,
                     ", got ", ListStr(lengths));
  }
  Shape shape = x.shape();
  for (int64_t d = kFirstSpatial; d < x.rank(); ++d) {
    shape[d] = lengths[d - kFirstSpatial];
    out.Require(x.shape()[d] - Min(shape[d], 1),
                Str("expected elements to scale along axis ", d, ", got ", *x));
  }
  out.Result(x.type(), shape);
}

Expr Nearest(Element& e) {
  const Variable& x = e.op.inputs[0];
  Index at = e.index;
  for (int64_t d = kFirstSpatial; d < x.rank(); ++d)
    at[d] = FloorDiv(at[d] * x.shape()[d], e.op.output().shape()[d]);
  return e.Read(0, at);
}

/// Those of the cells around a point that lies `t` of the way between the middle two.
std::vector<Expr> Weights(std::string_view mode, const Expr& t) {
  if (mode == "bilinear") return {1 - t, t};
  // Keys's cubic, by the distance to the cell.
  constexpr double kA = -0.75;
  const auto near = [](const Expr& s) { return ((kA + 2) * s - (kA + 3)) * s * s + 1; };
  const auto far = [](const Expr& s) { return kA * (s - 1) * (s - 2) * (s - 2); };
  return {far(1 + t), near(t), near(1 - t), far(2 - t)};
}

/// Interpolates in `type` along the axes from `axis` on. Along the others, `at` is in the operand.
Expr Interpolated(Element& e, Index at, int64_t axis, Type type) {
  if (axis == std::ssize(at)) return Convert(e.Read(0, at), type);
  const Dim& from = e.op.inputs[0].shape()[axis];
  const Dim& to = e.op.output().shape()[axis];
  if (from == to) return Interpolated(e, at, axis + 1, type);
  // The centre of cell i lies at (i + 1/2) * from / to - 1/2, which is kept as an exact fraction.
  const Dim numerator = (2 * at[axis] + 1) * from - to;
  const Dim denominator = 2 * to;
  const std::vector<Expr> weights =
      Weights(e.op[kMode], Convert(Mod(numerator, denominator).expr(), type) /
                               Convert(denominator.expr(), type));
  Dim cell = FloorDiv(numerator, denominator) + 1 - std::ssize(weights) / 2;
  Expr sum;
  for (const Expr& weight : weights) {
    at[axis] = Min(Max(cell, 0), from - 1);
    const Expr term = weight * Interpolated(e, at, axis + 1, type);
    sum = sum.defined() ? sum + term : term;
    cell += 1;
  }
  return sum;
}

Expr ResizeValue(Element& e) {
  if (e.op[kMode] == "nearest") return Nearest(e);
  const Type type = e.op.output().type();
  if (type.is_float())
    return Convert(Interpolated(e, e.index, kFirstSpatial, common::ComputeType(type)), type);
  return Convert(Call(Builtin::kRint, {Interpolated(e, e.index, kFirstSpatial, Float(64))}), type);
}

}  // namespace

void AddResize(OpTable& table) {
  table.push_back({.name = "resize",
                   .kind = OpKind::kInjective,
                   .attributes = {kOutShape(), kMode("bilinear")},
                   .infer = InferResize,
                   .value = ResizeValue});
}

}  // namespace cinn::graph::ops
