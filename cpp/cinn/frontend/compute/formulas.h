// Integer expressions as formulas over axes, and what can be proved about them.
#pragma once

#include <optional>
#include <unordered_map>

#include "cinn/ir/dim.h"

namespace cinn::compute {

/// The formula for each index that is in scope.
using Positions = std::unordered_map<ir::Expr, Dim>;

/// `node` as a formula, if it is arithmetic on indices and sizes.
std::optional<Dim> FormulaOf(const ir::Expr& node, const Positions& positions);

/// Formulas that are not negative wherever the comparison `test` gives `outcome`.
Shape FactsFrom(const ir::Expr& test, bool outcome, const Positions& positions);

/// True only if `room` is not negative wherever none of `facts` is.
bool FollowsFrom(const Dim& room, const Shape& facts);

/// A bound on `formula` that depends on no axis, if one is found.
std::optional<Dim> Highest(const Dim& formula);

}  // namespace cinn::compute
