#include "cinn/kernel/peeling.h"

#include <algorithm>

#include "cinn/ir/bounds.h"
#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"

namespace cinn::kernel {

std::optional<Peeling> FindPeeling(const std::vector<Expr>& values, const Expr& axis) {
  constexpr int64_t kNodesOfALoop = 20;
  const std::vector<Expr> nodes = ir::PostOrder(values);
  std::vector<std::pair<Expr, ir::Breakpoint>> points;
  for (const Expr& node : nodes) {
    if (const auto point = BreakpointOf(node); point && point->axis == axis)
      points.emplace_back(node, *point);
  }
  if (points.empty()) return {};
  std::ranges::stable_sort(points, {},
                           [](const auto& point) { return Estimate(point.second.position); });
  Peeling peeling{points[points.size() / 2].second.position, values, values,
                  kNodesOfALoop - std::ssize(nodes)};
  for (const bool is_before : {true, false}) {
    ir::ExprMap decided;
    for (const auto& [condition, point] : points) {
      if (is_before ? ProvablyAtMost(peeling.position, point.position)
                    : ProvablyAtMost(point.position, peeling.position))
        decided.emplace(condition, ir::Const(Bool(), point.true_before == is_before));
    }
    std::vector<Expr>& side = is_before ? peeling.before : peeling.after;
    Rewrite(side, decided);
    peeling.added_nodes += std::ssize(ir::PostOrder(side));
  }
  return peeling;
}

int64_t PeelingBudget(const std::vector<Expr>& values) {
  constexpr int64_t kAlways = 6000;
  constexpr int64_t kForEachNode = 16;
  return kAlways + kForEachNode * std::ssize(ir::PostOrder(values));
}

}  // namespace cinn::kernel
