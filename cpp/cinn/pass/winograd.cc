// Winograd's F(2, 3), along both axes: a tile of 2 x 2 outputs takes 16 products in place of 36.
// Along one axis, for inputs d and taps g:
//
//   m = [d0 - d2, d1 + d2, d1 - d2, d1 - d3] * [g0, (g0 + g1 + g2) / 2, (g1 - g0 - g2) / 2, g2]
//   y = [m0 + (m1 + m2), m1 - (m2 + m3)]
//
// Larger tiles save more, but their error is several times a plain convolution's.
//
// These sums are larger than a plain convolution's, so both operands are scaled down by powers of
// two and the result is scaled up again. No finite input can then overflow on the way.
#include <algorithm>

#include "cinn/graph/layers/spatial.h"
#include "cinn/graph/ops/contraction.h"
#include "cinn/graph/ops/families.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {
namespace {

using namespace graph::ops;
using graph::Ints;

constexpr int64_t kFewestChannels = 32;  // With fewer, the transforms cost what they save.
constexpr int64_t kMostInputs = 256;     // Longer sums near four times a plain convolution's error.
constexpr int64_t kFewestTiles = 48;     // The filter grows by 16 / 9, and each tile must read it.
constexpr int64_t kFewestTilesForVaryingFilter = 128;  // Each call then transforms it.
constexpr int64_t kMostBytes = 24 << 20;  // The transformed tiles must stay in the cache.

/// Positions `first` to `last` of `axis`, with the ends repeated so many times.
Variable Stretched(Builder& b, const Variable& x, int axis, int first, int last,
                   int copies_before = 0, int copies_after = 0) {
  const Variable part = Sliced(b, x, axis, first, last + 1);
  if (copies_before + copies_after == 0) return part;
  Shape before(x.rank());
  Shape after(x.rank());
  before[axis] = copies_before;
  after[axis] = copies_after;
  return b.Pad(part, before, after, 0, "edge");
}

/// x + signs * y, with the signs along `axis`. One formula for all positions keeps the code short.
Variable SignedSum(Builder& b, const Variable& x, const std::vector<double>& signs,
                   const Variable& y, int axis) {
  return b.Add(x, b.Multiply(y, CastTo(b, b.Constant(signs), x.type()), axis));
}

Variable InputTransform(Builder& b, const Variable& d, int axis) {
  return SignedSum(b, Stretched(b, d, axis, 0, 1, 0, 2), {-1, 1, -1, -1},
                   Stretched(b, d, axis, 2, 3, 2, 0), axis);
}

Variable OutputTransform(Builder& b, const Variable& m, int axis) {
  return SignedSum(b, Stretched(b, m, axis, 0, 1), {1, -1},
                   b.Add(Stretched(b, m, axis, 1, 2), Stretched(b, m, axis, 2, 3)), axis);
}

/// From [out, 3, 3, in] to [4, 4, out, in].
Variable FilterTransform(Builder& b, const Variable& filter) {
  const std::vector<std::vector<double>> taps = {
      {1, 0, 0}, {0.5, 0.5, 0.5}, {-0.5, 0.5, -0.5}, {0, 0, 1}};
  const Variable one_axis = CastTo(b, b.Constant(taps), filter.type());
  const Variable both =
      b.Multiply(b.Reshape(one_axis, {4, 1, 3, 1}), b.Reshape(one_axis, {1, 4, 1, 3}));
  return Contract(b, both, {0, 1, -1, -2}, filter, {2, -1, -2, 3});
}

/// For each output channel, a power of two that is at least 16 times the sum of the magnitudes of
/// its weights. No sum in the output transform, which has 9 terms, can exceed the inputs by as
/// much.
Variable Headroom(Builder& b, const Variable& filter) {
  const auto number = [&](double value) { return Fill(b, {}, value, filter.type()); };
  const Variable bound =
      b.Multiply(b.Op("reduce_sum", {b.Abs(filter)}, {kDim({1, 2, 3})}), number(32));
  const Variable clamped = b.Min(b.Max(bound, number(1)), number(0x1p125));
  const Variable exponent =
      b.BitwiseAnd(b.BitcastConvert(clamped, "int32"), Fill(b, {}, 0x7f800000, Int(32)));
  return b.BitcastConvert(exponent, "float32");
}

Variable Convolve(Builder& b, const Operation& op) {
  const Variable& x = op.inputs[0];
  const Shape& shape = op.output().shape();
  const Padding padding = PaddingOf(op, kPadding, {{3}, {3}}, {x.shape()[1], x.shape()[2]});
  const Shape tiled = {shape[0], CeilDiv(shape[1], 2) * 2, CeilDiv(shape[2], 2) * 2, shape[3]};
  const Shape excess = {0, tiled[1] - shape[1], tiled[2] - shape[2], 0};
  constexpr double kGrowth = 4;  // The input transform adds four values.
  const Variable headroom = Headroom(b, op.inputs[1]);
  const Variable padded =
      Stored(b, b.Pad(b.Multiply(x, Fill(b, {}, 1 / kGrowth, x.type())),
                      {0, padding.before[0], padding.before[1], 0},
                      {0, padding.after[0] + excess[1], padding.after[1] + excess[2], 0}));
  // Both d and m are [4, 4, batch, tiles down, tiles across, channels].
  Variable d = b.Transpose(Windows(b, padded, 1, {{4, 2}, {4, 2}}), {4, 5, 0, 1, 2, 3});
  d = InputTransform(b, InputTransform(b, d, 0), 1);
  const Variable filter = FilterTransform(b, b.Divide(op.inputs[1], headroom, 0));
  Variable m = Contract(b, d, {0, 1, 2, 3, 4, -1}, filter, {0, 1, 5, -1});
  m = b.Transpose(m, {2, 3, 0, 4, 1, 5});
  Variable y = b.Reshape(OutputTransform(b, OutputTransform(b, m, 2), 4), tiled);
  y = b.Multiply(y, b.Multiply(headroom, Fill(b, {}, kGrowth, x.type())));
  return tiled == shape ? y : b.Pad(y, Shape(4), {0, -excess[1], -excess[2], 0});
}

bool IsPlain3x3(const Operation& op) {
  if (op.op_type() != "conv2d" || op.output().rank() != 4) return false;
  const Shape& filter = op.inputs[1].shape();
  return ImageLayout(op).channels_last && op[kGroups] == 1 && filter[1] == 3 && filter[2] == 3 &&
         ForEachAxis(op, kStride, 2, 1) == Ints{1, 1} &&
         ForEachAxis(op, kDilation, 2, 1) == Ints{1, 1};
}

/// A symbolic batch is judged as one image.
bool Gains(const Operation& op, bool filter_varies) {
  const Shape& shape = op.output().shape();
  const Dim& channels = op.inputs[0].shape()[3];
  const Dim count =
      (shape[0].is_constant() ? shape[0] : 1) * CeilDiv(shape[1], 2) * CeilDiv(shape[2], 2);
  if (op.output().type() != Float(32) || !(count * channels * shape[3]).is_constant()) return false;
  const double tiles = Estimate(count);
  const double inputs = Estimate(channels);
  const double outputs = Estimate(shape[3]);
  return std::min(inputs, outputs) >= kFewestChannels && inputs <= kMostInputs &&
         tiles >= (filter_varies ? kFewestTilesForVaryingFilter : kFewestTiles) &&
         tiles * 16 * (inputs + outputs) * sizeof(float) <= kMostBytes;
}

IdSet DependingOnInputs(const Program& program) {
  IdSet varying = IdsOf(program.GetInputs());
  for (const Instruction& op : program.instructions()) {
    if (std::ranges::any_of(op->inputs,
                            [&](const Variable& x) { return varying.contains(x.id()); }))
      varying.merge(IdsOf(op->outputs));
  }
  return varying;
}

}  // namespace

Program WinogradConvolution(const Program& program, const IdSet& fetched) {
  if (!HasOneOf(program, {"conv2d"})) return program;
  const IdSet varying = DependingOnInputs(program);
  return Rewriter::Run(program, fetched, [&](Rewriter& b, const Operation& op) -> Variables {
    if (!IsPlain3x3(op) || !Gains(op, varying.contains(op.inputs[1].id()))) return {};
    return {Convolve(b, op)};
  });
}

}  // namespace cinn::pass
