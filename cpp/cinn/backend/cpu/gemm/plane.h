// Values over two sets of axes, each of which is counted as one: the rows and columns of a matrix.
#pragma once

#include <functional>
#include <vector>

#include "cinn/backend/cpu/loops/range.h"
#include "cinn/ir/walk.h"

namespace cinn::backend::cpu {

/// Axes that are counted as one, in row-major order.
struct FlatAxes {
  std::vector<ir::Expr> axes;

  Shape extents() const;
  Dim size() const { return ElementCount(extents()); }
  Dim position() const;
  const ir::Expr& innermost() const { return axes.back(); }
  Range Whole() const;
  /// What each axis is at that position. Divisions are done here, at the end of `block`.
  ir::ExprMap At(const Dim& position, Locals& locals, ir::Block& block) const;
  /// The same, as formulas that the simplifier can see into.
  ir::ExprMap Formulas(const Dim& position) const;
};

/// The elements between steps of `axis`, in the load under `value`. Infinite if they differ.
double StrideAlong(const ir::Expr& value, const ir::Expr& axis);

inline bool IsPlainLoad(const ir::Expr& value) {
  return value.is(ir::IrNodeTy::Load) && value.operand(1).is_true();
}

/// A piece of a range of FlatAxes in which only the innermost axis changes.
struct Run {
  ir::ExprMap others;  // The values of the other axes.
  Range range;         // Of the innermost.
  Dim position;        // In terms of the innermost.
};

void ForEachRun(const FlatAxes& flat, const Range& range, Locals& locals, ir::Block& block,
                const std::function<void(const Run&, ir::Block&)>& body);

struct Plane {
  /// Joins the axes of a side that are contiguous in all `values`, for longer runs.
  Plane(std::vector<ir::Expr> values, const FlatAxes& rows, const FlatAxes& columns);

  Plane Transposed() const;

  std::vector<ir::Expr> values;
  FlatAxes rows;
  FlatAxes columns;
};

}  // namespace cinn::backend::cpu
