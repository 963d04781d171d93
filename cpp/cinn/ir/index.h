// Index arithmetic that simplifies as it builds, using the ranges of axes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cinn/ir/dim.h"

namespace cinn::ir {

/// A position in a tensor, one entry for each dimension.
using Index = std::vector<Dim>;

Expr MakeAxis(int number, const Dim& extent);
inline Dim ExtentOf(const Expr& axis) { return Dim::Of(axis.operand(0)); }
/// The axes that are atoms of `dim` itself, not those inside a division or a loaded index.
std::vector<Expr> OuterAxesOf(const Dim& dim);

/// Both round toward minus infinity, and need a divisor that is not negative.
Dim FloorDiv(const Dim& dividend, const Dim& divisor);
Dim Mod(const Dim& dividend, const Dim& divisor);
inline Dim CeilDiv(const Dim& dividend, const Dim& divisor) {
  return FloorDiv(dividend + divisor - 1, divisor);
}
Dim Min(const Dim& a, const Dim& b);
Dim Max(const Dim& a, const Dim& b);
/// 1 where `dim` is below zero, and else 0.
inline Dim OneIfNegative(const Dim& dim) { return Min(Max(-dim, 0), 1); }

/// A size as one atom, so that a product of many such sizes does not multiply out.
Dim AsFactor(const Dim& size);

/// The condition `a < b`.
Expr IndexLess(const Dim& a, const Dim& b);

/// The row-major offset of `index`, and its inverse.
Dim Flatten(std::span<const Dim> index, std::span<const Dim> shape);
Index Unflatten(const Dim& offset, std::span<const Dim> shape);

/// How far `offset` moves for one step of `axis`; nothing if the steps differ.
std::optional<Dim> StrideOf(const Dim& offset, const Expr& axis);

/// A condition that changes once as an axis grows.
struct Breakpoint {
  Expr axis;
  Dim position;      // The first value of the axis after the change.
  bool true_before;  // What the condition is before it.
};
std::optional<Breakpoint> BreakpointOf(const Expr& condition);

}  // namespace cinn::ir
