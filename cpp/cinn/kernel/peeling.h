// Separates the pieces of a concat, so that each is computed only where it is needed.
#pragma once

#include <optional>
#include <vector>

#include "cinn/kernel/kernel.h"

namespace cinn::kernel {

/// The same values on each side of the middle one of the breakpoints along an axis.
struct Peeling {
  Dim position;
  std::vector<Expr> before;
  std::vector<Expr> after;
  int64_t added_nodes;
};

std::optional<Peeling> FindPeeling(const std::vector<Expr>& values, const Expr& axis);

/// The nodes that peeling may add to `values` in all. Past that, pieces are masked instead.
int64_t PeelingBudget(const std::vector<Expr>& values);

}  // namespace cinn::kernel
