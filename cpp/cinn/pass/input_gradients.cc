// With strides of 1, the gradient for a convolution's input is a convolution of the output's
// gradient with the reversed filter. That stores no share for each tap, and may be Winograd's.
//
// It also multiplies the weights by its padding, which would turn an infinite one into NaN. So a
// branch that finite weights never take computes the gradient again, as it was written.
#include "cinn/pass/input_gradients.h"

#include "cinn/graph/layers/spatial.h"
#include "cinn/graph/ops/families.h"
#include "cinn/pass/rewriter.h"
#include "cinn/pass/traits.h"

namespace cinn::pass {
namespace {

using namespace graph::ops;
using graph::Ints;

// Below this many multiplications, the gain does not repay compiling both forms.
constexpr double kFewestProducts = 1 << 22;
// The input's channels are the product's columns, and fewer leave the vector lanes idle.
constexpr int64_t kFewestChannels = 8;

bool Gains(const Operation& op, const Layout& layout) {
  const Shape& filter = op.inputs[0].shape();
  const Dim taps = ElementCount(std::span(filter).subspan(1, layout.spatial_rank));
  return layout.channels_last && op.output().type().is_float() &&
         ForEachAxis(op, kStride, layout.spatial_rank, 1) == Ints(layout.spatial_rank, 1) &&
         taps.is_constant() && taps != 1 &&
         Estimate(op.output().shape().back()) >= kFewestChannels &&
         Estimate(ElementCount(op.inputs[1].shape()) * taps * filter.back()) >= kFewestProducts;
}

/// The filter with its taps reversed, and the inputs and outputs of each group exchanged.
Variable Turned(Builder& b, const Variable& filter, int64_t groups) {
  Shape shape = filter.shape();
  shape[0] = FloorDiv(shape[0], groups);
  shape.insert(shape.begin(), groups);
  const Variable reversed =
      b.Op("reverse", {b.Reshape(filter, shape)}, {kAxisList(AxisRange(2, filter.rank() - 2))});
  Ints order = AxisRange(0, reversed.rank());
  std::swap(order[1], order.back());
  const Variable turned = b.Op("transpose", {reversed}, {kAxisList(order)});
  shape = turned.shape();
  shape[1] *= groups;
  shape.erase(shape.begin());
  return Stored(b, b.Reshape(turned, shape));
}

Variables AsConvolution(Rewriter& b, const Operation& op) {
  if (op.op_type() != "conv2d_input_grad") return {};
  const Layout layout = ImageLayout(op);
  if (!Gains(op, layout)) return {};
  const int64_t count = layout.spatial_rank;
  const Variable& filter = op.inputs[0];
  const Ints dilations = ForEachAxis(op, kDilation, count, 1);
  std::vector<Window> windows;
  Shape lengths;
  for (int64_t d = 0; d < count; ++d) {
    windows.push_back({filter.shape()[1 + d], 1, dilations[d]});
    lengths.push_back(op.output().shape()[1 + d]);
  }
  const Padding padding = PaddingOf(op, kPadding, windows, lengths);
  Ints amounts;
  for (const Shape* side : {&padding.before, &padding.after}) {
    for (int64_t d = 0; d < count; ++d) {
      const Dim amount = windows[d].span() - 1 - (*side)[d];
      if (!amount.is_constant() || amount.constant() < 0) return {};
      amounts.push_back(amount.constant());
    }
  }
  const Variable fast =
      b.Op("conv2d", {op.inputs[1], Turned(b, filter, op[kGroups])},
           {kPadding(amounts), kDilation(dilations), kGroups(op[kGroups]), kDataFormat("NHWC")});
  return {UnlessInfinite(b, op, fast, filter)};
}

}  // namespace

Variable UnlessInfinite(Rewriter& b, const Operation& op, const Variable& fast,
                        const Variable& witness) {
  // The update is in place, so the branch needs no second buffer.
  return b.Cond(
      b.Op("reduce_all", {b.Op("isfinite", {witness})}), [&] { return Variables{fast}; },
      [&] { return Variables{b.Update(fast, {}, b.Again(op, op.inputs)[0])}; })[0];
}

Program ConvolveInputGradients(const Program& program, const IdSet& fetched) {
  if (!HasOneOf(program, {"conv2d_input_grad"})) return program;
  return Rewriter::Run(program, fetched, AsConvolution);
}

}  // namespace cinn::pass
