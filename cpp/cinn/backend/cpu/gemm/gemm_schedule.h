// How a matrix product is cut into blocks for the caches and tiles for the registers.
//
// A task takes a block of the result. For each block of the depth it packs the right operand into
// panels, which stay in the second-level cache, and runs strips of the left one past them. A strip
// and a panel make a register tile: each element of the strip is broadcast, and multiplies vectors
// of the panel. Only the depth's blocks and chunks decide the bits of a result.
#pragma once

#include <string>

#include "cinn/backend/cpu/gemm/plane.h"
#include "cinn/backend/cpu/llvm/processor.h"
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
    bool is_constant = false;  // It is packed once, when the program compiles.
  };

  FlatAxes batch;
  Operand lhs;               // Rows by depth.
  Operand rhs;               // Depth by columns.
  Plane result;              // The sum, and then the offset and the value of each output.
  bool stores_down = false;  // The outputs are contiguous along the rows.

  int lanes = 0;
  int panel = 0;  // Columns.
  int strip = 0;  // Rows.
  int band = 0;   // The rows that are packed, and that go through the epilogue, at once.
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
  std::string str() const;
};

/// It may swap the operands.
GemmSchedule ScheduleGemm(const kernel::Kernel& kernel, const kernel::Contraction& contraction,
                          const Processor& processor);

}  // namespace cinn::backend::cpu
