// The spellings of which each use is one core op or layer.
#include <algorithm>

#include "cinn/common/vectors.h"
#include "cinn/frontend/spellings/defining.h"
#include "cinn/graph/layers/spatial.h"

namespace cinn::frontend {
namespace {

/// The op of that name, with attributes that only CINN has.
OpDef Extended(std::string_view name, const Attributes& more) {
  const OpDef& def = FindOp(name);
  return Alias(name, def, Joined(def.attributes, more),
               [=](const Operation& op) { return As(name, op); });
}

/// An index of the operand's rank, above 1, picks along the axis.
Operation Gather(const Operation& op) {
  const int64_t rank = op.inputs[0].rank();
  return As(rank > 1 && op.inputs[1].rank() == rank ? "take_along_axis" : "take", op);
}

/// Without axes, shapes align at the right, but a vector goes to the first axis of its length.
Operation Broadcast(const Operation& op) {
  const Variable& x = op.inputs[0];
  const Shape& shape = op[kOutShape];
  Ints axes = op[kBroadcastAxes];
  if (axes.empty()) {
    const auto alike = x.rank() == 1 ? std::ranges::find(shape, x.shape()[0]) : shape.end();
    axes = alike == shape.end() ? Alignment(x, std::ssize(shape)) : Ints{alike - shape.begin()};
  }
  return As("broadcast_to", op, {kBroadcastAxes(axes)});
}

Operation Convolution(const Operation& op) {
  CheckChoice(op, kConvType, {"forward", "backward_data", "backward_filter"});
  if (op[kConvType] == "forward") return As("conv2d", op);
  return As(op[kConvType] == "backward_data" ? "conv2d_input_grad" : "conv2d_filter_grad", op);
}

/// CINN's programs leave the groups of a depthwise convolution at their default.
Operation DepthwiseConvolution(const Operation& op) {
  const int64_t channel = ImageLayout(op).channel();
  const Dim& channels = op.inputs[0].shape()[channel];
  const Shape& filter = op.inputs[1].shape();
  const bool has_implied_groups = op[kGroups] == 1 && channel < std::ssize(filter) &&
                                  filter[channel] == 1 && channels.is_constant();
  return As(
      "conv2d", op,
      {kGroups(has_implied_groups ? std::max<int64_t>(channels.constant(), 1) : op[kGroups])});
}

}  // namespace

void AddAliases(OpTable& table) {
  for (const char* name : {"reduce_sum", "reduce_prod", "reduce_max", "reduce_min", "reduce_all",
                           "reduce_any", "argmax", "argmin", "squeeze", "slice"})
    table.push_back(Extended(name, {kAtLeast1d(false)}));
  table.push_back(Extended("matmul", {kAtLeast1d(false), kCustomCall(false)}));
  for (const char* name : {"scatter",
                           "scatter_assign",
                           "scatter_add",
                           "scatter_mul",
                           "scatter_max",
                           "scatter_min",
                           "sort",
                           "argsort",
                           "partial_sort",
                           "top_k",
                           "scan",
                           "ordered_prod",
                           "cumsum",
                           "cumprod",
                           "cummax",
                           "cummin",
                           "upper_cholesky",
                           "cholesky",
                           "forward_substitution",
                           "triangular_solve",
                           "conv2d_transpose",
                           "pool2d",
                           "pool2d_grad",
                           "call_packed"})
    table.push_back(Extended(name, {kCustomCall(false)}));

  table.push_back(Alias("gather", FindOp("take"), {kAxis(0)}, Gather));
  table.push_back(
      Alias("broadcast_to", FindOp("broadcast_to"), {kOutShape(), kBroadcastAxes()}, Broadcast));
  table.back().is_identity = [](const Operation& op) {
    const Operation meant = Broadcast(op);
    return meant.def->is_identity(meant);
  };
  table.push_back(Widening(Alias("remainder", FindOp("mod"), {kAxis(-1)},
                                 [](const Operation& op) { return As("mod", op); })));
  table.push_back(
      Alias("const_scalar", FindOp("fill_constant"), {kValue(0), kDtype()},
            [](const Operation& op) { return As("fill_constant", op, {kShape({1})}); }));

  const OpDef& conv = FindOp("conv2d");
  table.push_back(
      Alias("conv2d", conv,
            Joined(conv.attributes, {kConvType("forward"), kOutputShape(), kCustomCall(false)}),
            Convolution));
  table.push_back(Alias("depthwise_conv2d", conv, Joined(conv.attributes, {kCustomCall(false)}),
                        DepthwiseConvolution));
}

}  // namespace cinn::frontend
