// How a matrix product is cut into blocks for the caches and tiles for the registers.
//
// A task takes a block of the result. For each block of the depth it packs the right operand into
// panels, which stay in the second-level cache, and runs strips of the left one past them. A strip
// and a panel make a register tile: each element of the strip is broadcast, and multiplies vectors
// of the panel. Only the depth's blocks and chunks decide the bits of a result.
#pragma once

#include <optional>
#include <string>

#include "cinn/backend/cpu/gemm/dots.h"
#include "cinn/backend/cpu/gemm/plane.h"
#include "cinn/backend/cpu/llvm/processor.h"
#include "cinn/ir/build.h"
#include "cinn/kernel/contraction.h"

namespace cinn::backend::cpu {

struct GemmSchedule {
  enum class Way : uint8_t {
    kInPlace,
    kCopied,
    kTransposed,  // Copied in squares, since it is contiguous down the plane.
  };

  struct Operand {
    Plane plane;
    Way way = Way::kCopied;
  };

  /// A right operand whose constants are packed once, when the program compiles.
  struct Weights {
    ir::Expr value;
    ir::Expr scaling;  // If there are blocks: a term of the sum, made from BlockSum().
    FlatAxes rows;     // The axes that those two are in terms of.
    FlatAxes depth;
    FlatAxes columns;

    static ir::Expr BlockSum() { return ir::Var("block", Int(32), 1); }
    std::vector<ir::Expr> Values() const;
    /// The loads and the words of bytes in them that change with the column.
    std::vector<ir::Expr> Sources() const;
  };

  /// Up to so many rows, a tile decodes the weights in its registers. More share decoded panels.
  static constexpr int kFewRows = 2;

  FlatAxes batch;
  Operand lhs;  // Rows by depth.
  Operand rhs;  // Depth by columns.
  std::optional<Weights> weights;
  Plane result;              // The sum, and then the offset and the value of each output.
  bool stores_down = false;  // The outputs are contiguous along the rows.

  Multiplication multiplication;
  kernel::math::Capabilities math;
  int step = 1;  // The positions of the depth that a tile takes in one iteration.
  /// The weights are floats that take more than a load to get.
  bool decodes = false;

  int lanes = 0;
  int panel = 0;       // Columns.
  int row_panels = 1;  // The panels of weights that a tile of one row takes at once.
  int strip = 0;       // Rows.
  int band = 0;        // The rows that are packed, and that go through the epilogue, at once.
  int64_t row_block = 0;
  int64_t column_block = 0;
  int64_t depth_block = 0;
  /// The depth is shared among so many tasks, which leave partial results.
  Dim chunks = 1;
  /// The right operand is read in place and once, so a tile fetches the next block's lines.
  bool prefetches = false;

  Dim rows() const { return lhs.plane.rows.size(); }
  Dim depth() const { return lhs.plane.columns.size(); }
  Dim columns() const { return rhs.plane.columns.size(); }
  Type sum_type() const { return result.values[0].type(); }
  /// Whether sums are kept from one block of the depth to the next.
  bool keeps_sums() const { return AtWorst(depth()) > depth_block; }
  std::string str() const;
};

/// It may swap the operands. `unit` is an axis of length 1, for a product that has no rows.
/// Nothing for one that is not plain, if its weights cannot be packed.
std::optional<GemmSchedule> ScheduleGemm(const kernel::Kernel& kernel,
                                         const kernel::Contraction& contraction,
                                         const ir::Expr& unit, const Processor& processor);

}  // namespace cinn::backend::cpu
