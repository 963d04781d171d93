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
//
// An infinity reaches only the outputs whose windows hold it, but it gets there by two products,
// whose sum may be NaN. So a branch that finite operands never take finds those outputs again.
#include <algorithm>

#include "cinn/graph/layers/spatial.h"
#include "cinn/graph/ops/contraction.h"
#include "cinn/graph/ops/families.h"
#include "cinn/pass/input_gradients.h"
#include "cinn/pass/passes.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {
namespace {

using namespace graph::ops;
using graph::Attributes;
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

/// The transpose of OutputTransform, which makes four values of two.
Variable GradientTransform(Builder& b, const Variable& y, int axis) {
  const auto term = [&](int position, const std::vector<double>& signs) {
    return b.Multiply(Stretched(b, y, axis, position, position, 0, 3),
                      CastTo(b, b.Constant(signs), y.type()), axis);
  };
  return b.Add(term(0, {1, 1, 1, 0}), term(1, {0, 1, -1, -1}));
}

/// The [4, 4, 3, 3] factors by which the taps go into a transformed filter.
Variable FilterFactors(Builder& b, Type type) {
  const std::vector<std::vector<double>> taps = {
      {1, 0, 0}, {0.5, 0.5, 0.5}, {-0.5, 0.5, -0.5}, {0, 0, 1}};
  const Variable one_axis = CastTo(b, b.Constant(taps), type);
  return b.Multiply(b.Reshape(one_axis, {4, 1, 3, 1}), b.Reshape(one_axis, {1, 4, 1, 3}));
}

/// From [out, 3, 3, in] to [4, 4, out, in].
Variable FilterTransform(Builder& b, const Variable& filter) {
  return Contract(b, FilterFactors(b, filter.type()), {0, 1, -1, -2}, filter, {2, -1, -2, 3});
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

Variable IsFinite(Builder& b, const Variable& x) { return b.Op("isfinite", {x}); }

/// The weights that are not finite, and the signs of the others. These decide whether an output
/// that is not finite is an infinity, and which.
Variable SignsUnlessInfinite(Builder& b, const Variable& filter) {
  return b.Select(IsFinite(b, filter), b.Op("sign", {filter}), filter);
}

/// Each tap has three bits of an int32: two for 1 plus its sign, and one for whether it is finite.
Variable TapShifts(Builder& b) {
  return b.Reshape(b.Constant(std::vector<int32_t>{0, 3, 6, 9, 12, 15, 18, 21, 24}), {3, 3, 1});
}

/// From [out, 3, 3, in] to [out, 1, 1, in], which is a ninth of the memory that the filter takes.
Variable PackedSigns(Builder& b, const Variable& filter) {
  const auto number = [&](int value) { return Fill(b, {}, value, Int(32)); };
  const Variable sign = b.Cast(b.Op("sign", {filter}), Int(32));  // A NaN gives 0.
  const Variable code = b.Add(sign, b.Select(IsFinite(b, filter), number(5), number(1)));
  return b.Op("reduce_sum", {b.Op("left_shift", {code, TapShifts(b)})},
              {kDim({1, 2}), kKeepDim(true)});
}

/// What SignsUnlessInfinite gives for the filter. A division by 0 restores an infinity or a NaN.
Variable UnpackedSigns(Builder& b, const Variable& packed) {
  const Variable code = b.Op("right_shift", {packed, TapShifts(b)});
  const auto field = [&](int mask) {
    return b.Cast(b.BitwiseAnd(code, Fill(b, {}, mask, Int(32))), Float(32));
  };
  return b.Divide(b.Scale(field(3), 1.0, -1.0), field(4));
}

/// The elements [0, 0], [0, 3], [3, 0] and [3, 3] of each tile, in the first `channels` channels.
Attributes Corners(const Dim& channels) {
  return {kAxes({0, 1, 5}), kStarts({0, 0, 0}), kEnds({4, 4, channels}), kStrides({3, 3, 1})};
}

/// Products like `m`, from which the output transform gets the plain convolution's infinities and
/// NaNs. Each corner of a tile goes to one output alone, so it can hold that output.
Variable Corrected(Builder& b, const Variable& m, const Variable& padded, const Variable& signs) {
  const Shape& tiles = m.shape();
  const Variable windows = b.Transpose(Windows(b, padded, 1, {{3, 1}, {3, 1}}), {0, 1, 2, 4, 5, 3});
  const Variable weights = b.Scale(signs, 1.0 / (9 * kMostInputs));  // No finite sum overflows.
  const Variable terms = b.Multiply(
      b.Reshape(windows, {tiles[2], tiles[3], 2, tiles[4], 2, 1, 3, 3, padded.shape()[3]}),
      weights);
  const Variable plain =
      b.Transpose(b.Op("reduce_sum", {terms}, {kDim({6, 7, 8})}), {2, 4, 0, 1, 3, 5});
  const Variable y =
      b.Select(IsFinite(b, plain), OutputTransform(b, OutputTransform(b, m, 0), 1), plain);
  const Variable corner_signs = b.Constant(std::vector<std::vector<float>>{{1, -1}, {-1, 1}});
  const Variable corrected =
      b.Op("slice_assign", {Fill(b, tiles, 0, m.type()), b.Multiply(y, corner_signs, 0)},
           Corners(tiles[5]));
  return b.Update(m, {},
                  corrected);  // In place, so the branch needs no second buffer of this size.
}

/// `m`, or its correction if an operand is not finite. The branch lies between two kernels that
/// could not fuse anyway, so the output transform still fuses with what follows.
Variable WithInfinities(Builder& b, const Variable& m, const Variable& padded,
                        const Variable& filter, bool filter_varies) {
  const auto all_finite = [&](const Variable& x) { return b.Op("reduce_all", {IsFinite(b, x)}); };
  // Each input of a tile goes into one of its corners, in every channel.
  const Variable is_finite =
      b.Op("logical_and", {all_finite(b.Op("slice", {m}, Corners(1))), all_finite(filter)});
  const Variable kept = filter_varies ? filter : PackedSigns(b, filter);
  const auto correct = [&] {
    const Variable signs = filter_varies ? SignsUnlessInfinite(b, kept) : UnpackedSigns(b, kept);
    return Variables{Corrected(b, m, padded, signs)};
  };
  return b.Cond(is_finite, [&] { return Variables{m}; }, correct)[0];
}

/// What an output of this shape lacks to be whole tiles.
Shape Excess(const Shape& shape) {
  return {0, CeilDiv(shape[1], 2) * 2 - shape[1], CeilDiv(shape[2], 2) * 2 - shape[2], 0};
}

Variable PaddedInput(Builder& b, const Operation& op, const Variable& x, const Shape& excess) {
  const Padding padding = PaddingOf(op, kPadding, {{3}, {3}}, {x.shape()[1], x.shape()[2]});
  return Stored(b, b.Pad(x, {0, padding.before[0], padding.before[1], 0},
                         {0, padding.after[0] + excess[1], padding.after[1] + excess[2], 0}));
}

/// Gives [side, side, batch, tiles down, tiles across, channels].
Variable Tiles(Builder& b, const Variable& images, int side) {
  return b.Transpose(Windows(b, images, 1, {{side, 2}, {side, 2}}), {4, 5, 0, 1, 2, 3});
}

Variable TransformedInput(Builder& b, const Variable& padded) {
  return InputTransform(b, InputTransform(b, Tiles(b, padded, 4), 0), 1);
}

Variable Convolve(Builder& b, const Operation& op, bool filter_varies) {
  const Variable& x = op.inputs[0];
  const Shape& shape = op.output().shape();
  const Shape excess = Excess(shape);
  const Shape tiled = {shape[0], shape[1] + excess[1], shape[2] + excess[2], shape[3]};
  constexpr double kGrowth = 4;  // The input transform adds four values.
  const Variable headroom = Headroom(b, op.inputs[1]);
  const Variable padded =
      PaddedInput(b, op, b.Multiply(x, Fill(b, {}, 1 / kGrowth, x.type())), excess);
  const Variable d = TransformedInput(b, padded);
  const Variable filter = FilterTransform(b, b.Divide(op.inputs[1], headroom, 0));
  Variable m = Contract(b, d, {0, 1, 2, 3, 4, -1}, filter, {0, 1, 5, -1});
  m = WithInfinities(b, m, padded, op.inputs[1], filter_varies);
  m = b.Transpose(m, {2, 3, 0, 4, 1, 5});
  Variable y = b.Reshape(OutputTransform(b, OutputTransform(b, m, 2), 4), tiled);
  y = b.Multiply(y, b.Multiply(headroom, Fill(b, {}, kGrowth, x.type())));
  return tiled == shape ? y : b.Pad(y, Shape(4), {0, -excess[1], -excess[2], 0});
}

/// The steps of Convolve, transposed. The result is small, so it is simply tested: an overflow or
/// an infinity on the way leaves some of it not finite.
Variable FilterGradient(Rewriter& b, const Operation& op) {
  const Shape excess = Excess(op.inputs[1].shape());
  const Variable d = TransformedInput(b, PaddedInput(b, op, op.inputs[0], excess));
  const Variable y = Tiles(b, b.Pad(op.inputs[1], Shape(4), excess), 2);
  const Variable m = GradientTransform(b, GradientTransform(b, y, 0), 1);
  const Variable filter = Contract(b, m, {0, 1, -1, -2, -3, 2}, d, {0, 1, -1, -2, -3, 3});
  const Variable taps =
      Contract(b, FilterFactors(b, d.type()), {-1, -2, 1, 2}, filter, {-1, -2, 0, 3});
  return UnlessInfinite(b, op, taps, taps);
}

bool IsPlain3x3(const Operation& op, const Shape& filter) {
  return filter.size() == 4 && ImageLayout(op).channels_last && op[kGroups] == 1 &&
         filter[1] == 3 && filter[2] == 3 && ForEachAxis(op, kStride, 2, 1) == Ints{1, 1} &&
         ForEachAxis(op, kDilation, 2, 1) == Ints{1, 1};
}

/// `shape` is that of the convolution's output. A symbolic batch is judged as one image.
bool Gains(const Operation& op, const Shape& shape, bool filter_varies) {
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
  if (!HasOneOf(program, {"conv2d", "conv2d_filter_grad"})) return program;
  const IdSet varying = DependingOnInputs(program);
  return Rewriter::Run(program, fetched, [&](Rewriter& b, const Operation& op) -> Variables {
    if (op.op_type() == "conv2d_filter_grad" && IsPlain3x3(op, op.output().shape()) &&
        Gains(op, op.inputs[1].shape(), true))
      return {FilterGradient(b, op)};
    if (op.op_type() != "conv2d" || !IsPlain3x3(op, op.inputs[1].shape())) return {};
    const bool filter_varies = varying.contains(op.inputs[1].id());
    if (!Gains(op, op.output().shape(), filter_varies)) return {};
    return {Convolve(b, op, filter_varies)};
  });
}

}  // namespace cinn::pass
