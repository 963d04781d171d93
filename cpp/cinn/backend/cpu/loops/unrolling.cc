#include "cinn/backend/cpu/loops/unrolling.h"

#include <algorithm>

#include "cinn/ir/walk.h"
#include "cinn/kernel/work.h"

namespace cinn::backend::cpu {
namespace {

using ir::Expr;
using ir::IrNodeTy;

/// These bound the code, and so the time to compile it. A division is within the second, and a
/// function such as `exp` is not, since a vector computes several for the price of one.
constexpr double kMostWork = 600;
constexpr int kMostWorkOfANode = 16;

bool IsSmall(const kernel::Kernel& kernel, std::span<const Expr> nodes, const kernel::Axes& axes) {
  for (const Expr& axis : axes.Of(axes.all())) {
    if (!AreScalars(ExtentOf(axis))) return false;
  }
  double work = 0;
  for (const Expr& node : nodes) {
    const ir::AxisSet own = node.axes() | (node.is(IrNodeTy::Reduce) ? BoundAxes(node) : 0);
    if (own == 0) continue;
    if (kernel::WorkOf(node) > kMostWorkOfANode) return false;
    work += axes.EstimateVolume(own) * kernel::WorkOf(node);
  }
  return work <= kMostWork && std::ranges::all_of(kernel.outputs, [&](const kernel::Output& y) {
           return axes.EstimateVolume(y.offset.axes()) <= kMostScalars;
         });
}

/// Calls `visit` with `roots` for each point of `axes`.
void ForEachPoint(const std::vector<Expr>& roots, std::span<const Expr> axes,
                  const std::function<void(const std::vector<Expr>&)>& visit) {
  Shape extents;
  for (const Expr& axis : axes) extents.push_back(ExtentOf(axis));
  for (int64_t step = 0; step < ElementCount(extents).constant(); ++step) {
    const ir::Index index = ir::Unflatten(step, extents);
    ir::ExprMap point;
    for (size_t i = 0; i < axes.size(); ++i) point[axes[i]] = index[i].expr();
    std::vector<Expr> placed = roots;
    if (!axes.empty()) Rewrite(placed, point);
    visit(placed);
  }
}

Expr WithoutLoop(const Expr& node) {
  if (!node.is(IrNodeTy::Reduce)) return node;
  const IrNodeTy combiner = CombinerOf(node);
  const Expr identity = Identity(combiner, node.type());
  // Only a sum differs from its one term, which may be -0.
  Expr total = combiner == IrNodeTy::Add ? identity : Expr();
  ForEachPoint({node.operand(0)}, std::span(node.operands()).subspan(1), [&](const auto& term) {
    total = total.defined() ? Binary(combiner, total, term[0]) : term[0];
  });
  return total.defined() ? total : identity;
}

}  // namespace

std::optional<LoopProgram> Unrolled(const kernel::Kernel& kernel, const Processor& processor) {
  std::vector<Expr> roots = kernel.Roots();
  const std::vector<Expr> nodes = ir::PostOrder(roots);
  const kernel::Axes axes(nodes);
  if (kernel.chain || !IsSmall(kernel, nodes, axes)) return {};
  if (axes.all() != 0) Rewrite(roots, {}, WithoutLoop);
  std::vector<ir::Store> stores;
  std::vector<Expr> values;
  for (size_t i = 0; i < kernel.outputs.size(); ++i) {
    ForEachPoint({roots[2 * i], roots[2 * i + 1]}, axes.Of(roots[2 * i].axes()),
                 [&](const auto& placed) {
                   stores.push_back({kernel.outputs[i].buffer, placed[0]});
                   values.push_back(placed[1]);
                 });
  }
  LoopProgram::Phase phase{.tasks = 1, .schedule = "scalars"};
  for (const Expr& node : ir::PostOrder(values)) phase.work += kernel::WorkOf(node);
  kernel::math::Expand(values, processor.math);
  for (const Expr& value : values) phase.body.emplace_back(ir::Let{{}, value});
  for (size_t i = 0; i < stores.size(); ++i)
    phase.body.emplace_back(ir::Store{stores[i].buffer, stores[i].offset, values[i]});
  return LoopProgram{BuffersOf(kernel), {std::move(phase)}};
}

}  // namespace cinn::backend::cpu
