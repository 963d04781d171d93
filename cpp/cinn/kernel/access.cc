#include "cinn/kernel/access.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "cinn/ir/walk.h"
#include "cinn/kernel/ranges.h"

namespace cinn::kernel {

std::optional<double> Access::StrideAlong(const Expr& axis) const {
  const std::optional<Dim> stride = StrideOf(offset, axis);
  if (!stride) return {};
  return Estimate(Forward(*stride));
}

Expr Access::FastAxis() const {
  for (const Expr& axis : OuterAxesOf(offset)) {
    if (StrideAlong(axis) == 1) return axis;
  }
  return {};
}

bool Access::IsIndirect() const {
  return std::ranges::any_of(ir::PostOrder(std::array{offset.expr()}), [](const Expr& node) {
    return node.is(ir::IrNodeTy::CheckedIndex) || IsClamp(node);
  });
}

std::vector<Access> AccessesOf(const StagedKernel& kernel, std::span<const int> stages) {
  std::vector<Access> accesses;
  for (const Expr& node : kernel.NodesOf(stages)) {
    if (node.is(ir::IrNodeTy::Load) && !kernel.IsOtherTemporary(node, stages))
      accesses.push_back({node, node.type(), Dim::Of(node.operand(0))});
  }
  for (const int index : stages) {
    const Stage& stage = kernel.stages[index];
    if (!stage.is_temporary()) accesses.push_back({{}, stage.value.type(), Dim::Of(stage.offset)});
  }
  return accesses;
}

AxisOrder::AxisOrder(const StagedKernel& kernel) {
  std::vector<int> stages(kernel.stages.size());
  std::iota(stages.begin(), stages.end(), 0);
  // The bytes that want the first axis inside the second.
  std::map<std::pair<int64_t, int64_t>, double> votes;
  for (const Access& access : AccessesOf(kernel, stages)) {
    // A store counts for more, as a load against the order can be transposed.
    const double bytes = kernel.axes.EstimateVolume(access.offset.axes()) * access.type.bytes() *
                         (access.load.defined() ? 1 : 16);
    std::vector<std::pair<int64_t, double>> strides;
    for (const Expr& axis : kernel.axes.Of(access.offset.axes()))
      strides.emplace_back(axis.payload(), access.StrideAlong(axis).value_or(INFINITY));
    for (const auto& [inner, inner_stride] : strides) {
      for (const auto& [outer, outer_stride] : strides) {
        if (inner_stride < outer_stride) votes[{inner, outer}] += bytes;
      }
    }
  }

  std::vector<Expr> left = kernel.axes.Of(kernel.axes.all());
  const auto objections = [&](const Expr& outermost) {
    double bytes = 0;
    for (const Expr& other : left) {
      const double against = votes[{outermost.payload(), other.payload()}];
      bytes += std::max(against - votes[{other.payload(), outermost.payload()}], 0.0);
    }
    return bytes;
  };
  while (!left.empty()) {
    const auto next = std::ranges::min_element(left, {}, objections);
    axes_.push_back(*next);
    left.erase(next);
  }
}

std::vector<Expr> AxisOrder::Of(AxisSet set) const {
  std::vector<Expr> axes = axes_;
  std::erase_if(axes, [&](const Expr& axis) { return (axis.axes() & set) == 0; });
  return axes;
}

}  // namespace cinn::kernel
