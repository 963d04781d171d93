// The register tile of a matrix product: the loop over the depth that does all of its arithmetic.
#pragma once

#include "cinn/backend/cpu/gemm/weights.h"

namespace cinn::backend::cpu {

/// Where a task has its operands and its sums. The loops around the tiles keep it up to date.
struct Workspace {
  Dim batch;
  ir::ExprMap batch_axes;
  Range depth;
  Panels strips;  // The left operand, unless it is read in place.
  Panels panels;  // The right one, if it is copied or decoded.
  Panels sums;
};

class TileBuilder {
 public:
  /// `spare` has two axis numbers that the product does not use. `weights` may be null.
  TileBuilder(const GemmSchedule& schedule, const Workspace& workspace,
              const PackedWeights* weights, std::array<int, 2> spare, Locals& locals);

  struct Tile {
    Dim row;
    int rows;
    Dim column;
    int columns;
    bool reads_weights;  // From where they are packed, and not from the workspace's panels.
  };
  void Append(const Tile& tile, ir::Block& block);

  /// Computes the weights of these columns into the workspace's panels.
  void AppendDecoding(const Range& columns, ir::Block& block);
  /// Mends the sums for the steps in which the multiplication may have saturated.
  void AppendCorrections(const Range& rows, const Range& columns, ir::Block& block);

 private:
  using Exprs = std::vector<Expr>;

  ir::For OverLanes() const { return {lane_, 0, s_.lanes, s_.lanes, s_.lanes}; }
  ir::For OverSteps(const Range& positions) const;
  Expr SumOffset(const Dim& row, const Dim& column) const;
  Expr OfWeights(Expr value, const Dim& depth, const Dim& panel, const Dim& column,
                 ir::ExprMap others = {}) const;
  Expr RhsVector(const Tile& tile, const Dim& depth, const Dim& panel, const Dim& column) const;
  Expr RowInPlace(const Dim& row, ir::Block& block);
  Expr Dots(ir::Builtin function, const Exprs& lhs, const Exprs& rhs) const;

  const GemmSchedule& s_;
  const Workspace& at_;
  const PackedWeights* weights_;
  Locals& locals_;
  Expr lane_;
  Expr position_;  // In the depth.
};

}  // namespace cinn::backend::cpu
