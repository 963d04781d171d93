// How a phase is shared out among blocks and threads. Any schedule gives the same results, but for
// the order of a reduction, and that depends on shapes and the architecture alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cinn/backend/cuda/gemm/gemm.h"
#include "cinn/backend/cuda/nvrtc/architecture.h"
#include "cinn/backend/cuda/schedule/phase.h"

namespace cinn::backend::cuda {

/// For each thread. More takes long to compile, and gains nothing.
inline constexpr int kUnrolledWork = 3000;

int64_t PowerOfTwoAtLeast(double size);

/// How a team covers the inner axes of a loop nest. At each step, a thread takes one vector.
struct Walk {
  Expr vector_axis;  // Undefined if a vector is one element. A row axis, if threads go across rows.
  int vector = 1;
  Dim vectors;  // The whole ones. What they leave of a lone axis is a tail.
  Dim steps = 1;
  int unroll = 0;  // 0 means all steps.
};

struct RowSchedule {
  enum class Keeping : uint8_t { kNothing, kRegisters, kSharedMemory };

  int threads;  // Of a block.
  Dim team;     // A power of two.
  /// Neighbouring threads take neighbouring rows, and not parts of one row.
  bool across_rows = false;
  Dim rows;        // In vectors, if threads go across them.
  Dim chunks = 1;  // The teams, each in another block, that share a row.
  Dim tasks;       // Each is a block's rows and one chunk.
  Dim blocks;
  /// The blocks that must fit a multiprocessor at once. With 0 the assembler chooses, and may
  /// spill.
  int resident_blocks = 0;
  Keeping keeping = Keeping::kNothing;
  std::vector<Walk> walks;  // For each loop nest.

  std::string str(const GridPhase& phase) const;
};

/// A pointwise phase, some of whose accesses are contiguous along `down` and the rest along
/// `across`. The former pass through tiles in shared memory.
struct TileSchedule {
  int threads;
  Expr across;
  Expr down;
  int width;
  int height;
  int unroll;
  std::vector<Expr> transposed;  // Loads, and the places of stores.
  Dim tasks;
  Dim blocks;

  std::string str() const;
};

/// A block takes a tile of a product through the depth, slice by slice. Both operands' slices pass
/// through shared memory, and each thread keeps its part of the tile in registers.
struct GemmTiling {
  static constexpr int kThreadColumns = 4;

  int threads;
  int height;
  int width;
  int slice;
  int thread_rows;
  /// Neighbouring threads load neighbours in the depth, and not in the rows or the columns.
  bool lhs_along_depth;
  bool rhs_along_depth;
  bool has_epilogue;  // If not, the sum goes to a temporary.
  Dim row_tiles;
  Dim column_tiles;
  Dim chunks = 1;  // The blocks that share the depth of a tile.
  Dim steps;       // The slices in a chunk.
  Dim tasks;
  Dim blocks;

  std::string str(const Gemm& product) const;
};

enum class GemmWay : uint8_t { kReduction, kTiles, kCublas };

/// What the heuristics look at, beside a phase.
struct Context {
  const Architecture& architecture;
  const kernel::StagedKernel& kernel;
  kernel::AxisOrder order;
  AxisSet partial_axes;  // Those that count the partial results of earlier phases.
};

/// The work at which a value with few axes is worth a phase of its own.
int HoistedWork(const kernel::Kernel& kernel);

/// Forms the phases of `kernel`, and adds the temporaries that are worth keeping. Gives the
/// arrangement of the first phase.
Arrangement ArrangePhases(kernel::StagedKernel& kernel, const Context& context);

/// Nothing, unless the phase is pointwise and its accesses disagree on the fast axis.
std::optional<TileSchedule> ScheduleTiles(const Context& context, const GridPhase& phase);

/// Also has `phase` keep its rows, where they fit.
RowSchedule ScheduleRows(const Context& context, const Arrangement& arrangement, GridPhase& phase);

/// `product` is that of `kernel`.
GemmWay ChooseWay(const Context& context, const kernel::Kernel& kernel, const Gemm& product);
GemmTiling ScheduleGemm(const Context& context, const kernel::Kernel& kernel, const Gemm& product);

}  // namespace cinn::backend::cuda
