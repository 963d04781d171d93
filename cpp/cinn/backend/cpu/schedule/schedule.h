// How a kernel's loops are cut, ordered and vectorised. Any schedule gives the same results, but
// for the order of a reduction, and none depends on the number of threads.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cinn/backend/cpu/llvm/processor.h"
#include "cinn/kernel/stages.h"

namespace cinn::backend::cpu {

using ir::AxisSet;
using ir::Expr;

/// A float32 sum runs this many steps at most before it moves to another accumulator.
inline constexpr int kSumSteps = 32;
/// A float32 sum in memory that may take more steps than this is kept in float64.
inline constexpr int kMemorySumSteps = 2 * kSumSteps;

struct Loop {
  Expr axis;
  int64_t block = 0;  // If not 0, it steps by this much, and a later loop covers each step.
  bool unrolled = false;
};

/// A load that is contiguous along the wrong axis, and so is copied to scratch in squares.
struct TransposedLoad {
  Expr load;
  Expr fast_axis;
  int side;
  bool prefetches;  // Its rows come from memory, in runs too short for the hardware to do so.
};

struct NestSchedule {
  std::vector<Loop> loops;  // Outermost first.
  Expr vector_axis;         // Undefined if there are no loops.
  std::vector<int> widths;  // The lanes of each unmasked vector loop, widest first.
  int lanes = 1;            // Of one register, and at most those of the masked tail.
  std::vector<TransposedLoad> transposed;
  std::map<int, Expr> streamed;  // Outputs that bypass the cache, and for which sizes they do.
  /// If their rows start anywhere: the offset of a row. Masked vectors lead up to an aligned one.
  std::optional<Dim> unaligned_row;
  std::vector<Expr> prefetched;  // Loads of the next tile.

  int widest() const { return widths.empty() ? lanes : widths[0]; }
  std::string str() const;
};

/// An outer axis. A task takes one chunk of it, and runs all the loop nests on one tile at a time.
struct Cut {
  Expr axis;
  Dim tile;
  Dim chunk;

  Dim chunks() const { return AsFactor(CeilDiv(ExtentOf(axis), chunk)); }
};

struct PhaseSchedule {
  std::vector<Cut> cuts;  // Outermost first.
  std::vector<NestSchedule> loop_nests;
  Dim work;

  /// The longest that the range of `axis` is in a loop nest.
  Dim Length(const Expr& axis) const;
  std::string str() const;
};

struct Schedule {
  std::vector<PhaseSchedule> phases;
  /// For each stage that is a temporary: its axes, as it is laid out.
  std::vector<std::vector<Expr>> layouts;
};

// `bytes` is about how much memory the kernel touches.

/// The phases of `kernel`, with the temporaries that are worth keeping.
kernel::StagedKernel ArrangePhases(const kernel::Kernel& kernel, double bytes);

Schedule ChooseSchedule(const kernel::StagedKernel& kernel, double bytes,
                        const Processor& processor);

/// For filling a temporary with one value.
NestSchedule FillSchedule(const std::vector<Expr>& layout, Type type, const Processor& processor);

}  // namespace cinn::backend::cpu
