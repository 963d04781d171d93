// The heuristics for one loop nest, and what they share with those for phases.
#pragma once

#include <unordered_map>
#include <vector>

#include "cinn/backend/cpu/schedule/schedule.h"
#include "cinn/kernel/access.h"

namespace cinn::backend::cpu {

/// The elements that fit the second-level cache.
inline constexpr int64_t kLevel2Tile = 131072;
/// Bypassing the cache gains up to half once a kernel's data outgrow it, and loses a third before.
inline constexpr double kCachedBytes = 24 << 20;
/// The side of the smallest square that is worth transposing.
inline constexpr int kSmallestSquare = 4;
/// The rows that a column reduction combines in registers.
inline constexpr int64_t kRowBlock = 8;

struct Context {
  const kernel::StagedKernel& kernel;
  const Processor& processor;
  kernel::AxisOrder order;
  double bytes;                            // Of the kernel's inputs and outputs.
  std::vector<std::vector<Expr>> layouts;  // Of the temporaries that have been scheduled.
  std::unordered_map<Expr, int>
      readers;  // How many loop nests of the present phase have each load.
};

/// What a loop nest does at each point.
struct Profile {
  Profile(const kernel::StagedKernel& kernel, const kernel::LoopNest& loop_nest);
  bool Reduces(const Expr& axis) const;

  AxisSet axes;
  std::vector<kernel::Access> accesses;
  std::vector<int> temporaries;  // That it reads.
  std::vector<const kernel::Stage*> reductions;
  /// The axes of its reductions, if they are several and short, as those of a sliding window are.
  AxisSet window = 0;
  int work = 0;
  int widest = 1;  // The bytes of a value.
};

/// Also chooses the layouts of the loop nest's temporaries. `phase` has its cuts.
NestSchedule ScheduleLoopNest(Context& context, const PhaseSchedule& phase,
                              const kernel::LoopNest& loop_nest, const Profile& profile);

}  // namespace cinn::backend::cpu
