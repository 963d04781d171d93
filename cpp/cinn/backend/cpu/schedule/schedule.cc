// The heuristics for phases: which stages share one, and how it is cut into tasks and tiles.
#include "cinn/backend/cpu/schedule/schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "cinn/backend/cpu/schedule/nest_schedule.h"
#include "cinn/ir/build.h"
#include "cinn/kernel/online.h"

namespace cinn::backend::cpu {
namespace {

using kernel::Access;
using kernel::AxisOrder;
using kernel::LoopNest;
using kernel::Phase;
using kernel::Stage;
using kernel::StagedKernel;

// Sizes are in elements.
constexpr int64_t kLevel1Tile = 4096;     // A few of these fit the first-level cache.
constexpr int64_t kLongestTile = 16384;   // Where a tile only shares out the work.
constexpr int64_t kSerialVolume = 32768;  // Not worth threads.
constexpr int64_t kLongRow = 65536;       // Longer ones leave no room in the cache for scratch.
constexpr int64_t kCachedVolume = 1 << 20;
constexpr int64_t kUncachedRow = 1
                                 << 22;  // Three loop nests of a shorter one beat two from memory.

// A run is a contiguous piece of a tile.
constexpr int64_t kShortestRun = 64;  // Uses whole cache lines.
constexpr int64_t kMemoryRun = 256;   // Up to a third faster, on data that is not in the cache.
constexpr int64_t kLongRun = 512;     // As good as no gaps at all.
/// From the last-level cache, two passes along whole rows are up to twice as fast as one down
/// strips that are larger than this.
constexpr int64_t kTallestCachedStrip = 512 * kShortestRun;
constexpr int64_t kFewRows = 16;  // The hardware's prefetcher follows this many runs.

/// A value with less work than this is as quick to compute again as to store and load.
constexpr int kHoistedWork = 5;
constexpr int64_t kFewestPairs = 3;  // That a row must be in, to repay its transposed copy.
constexpr int64_t kFewestTasks = 16;
constexpr int64_t kSplitTasks = 64;  // A reduction is split until there are this many tasks.

/// The axes of a loop nest that a tile spans in full, split at the innermost axis that is cut.
struct Span {
  Span(const std::vector<Expr>& nest, AxisSet outer) {
    for (const Expr& axis : nest) {
      if (Has(outer, axis)) {
        rows *= std::exchange(run, 1);
      } else {
        run *= ExtentOf(axis);
      }
    }
  }

  /// Whether a tile is many short pieces of memory.
  bool is_strip() const { return AtWorst(rows) > kFewRows && Estimate(run) < kLongRun; }

  Dim rows = 1;
  Dim run = 1;
};

/// Whether a stage that has all of `nest` waits for another one, and so gains from the cache.
bool RereadsTile(const StagedKernel& kernel, std::span<const int> stages, AxisSet nest) {
  std::unordered_map<int, bool> follows_wide;
  for (const int stage : stages) {
    const bool follows = std::ranges::any_of(kernel.stages[stage].reads,
                                             [&](int read) { return follows_wide[read]; });
    const bool wide = ir::IsSubset(nest, kernel.stages[stage].axes());
    if (follows && wide) return true;
    follows_wide[stage] = follows || wide;
  }
  return false;
}

bool SuitsOnePhase(const StagedKernel& kernel, const AxisOrder& order, std::span<const int> stages,
                   AxisSet outer, double bytes) {
  std::vector<AxisSet> nests;
  for (const int stage : stages) {
    const AxisSet axes = kernel.stages[stage].axes();
    if (std::ranges::count(nests, axes) == 0) nests.push_back(axes);
  }
  const double tasks = kernel.axes.EstimateVolume(outer);
  return std::ranges::all_of(nests, [&](AxisSet nest) {
    if (AtWorst(kernel.axes.Volume(nest)) <= kSerialVolume) return true;
    if (outer == 0) return false;
    const Span span(order.Of(nest), outer);
    if (!span.is_strip()) return tasks >= kFewestTasks || AtWorst(span.rows * span.run) <= kLongRow;
    const double run = std::max<double>(Estimate(span.run), kShortestRun);
    const bool is_in_last_level =
        bytes <= kCachedBytes && kernel.axes.EstimateVolume(nest) > kLevel2Tile;
    const double most = is_in_last_level ? kTallestCachedStrip : kLevel2Tile;
    return AtWorst(span.rows) * run <= most && RereadsTile(kernel, stages, nest);
  });
}

/// The largest number of points that a loop nest has for one point of the outer axes.
Dim InnerVolume(const StagedKernel& kernel, const Phase& phase) {
  const auto size = [&](const LoopNest& loop_nest) {
    return kernel.axes.EstimateVolume(loop_nest.axes);
  };
  return kernel.axes.Volume(std::ranges::max(phase.loop_nests, {}, size).axes & ~phase.outer);
}

/// `longest` bounds the points that a phase of several loop nests has for one point of its outer
/// axes.
StagedKernel InPhases(const kernel::Kernel& whole, double bytes, double longest) {
  StagedKernel kernel = FindStages(whole, kHoistedWork);
  const AxisOrder order(kernel);
  FormPhases(kernel, [&](std::span<const int> stages, AxisSet outer) {
    const auto is_short = [&](int stage) {
      return kernel.axes.EstimateVolume(kernel.stages[stage].axes() & ~outer) <= longest;
    };
    return std::ranges::all_of(stages, is_short) &&
           SuitsOnePhase(kernel, order, stages, outer, bytes);
  });
  return kernel;
}

/// The points at which loop nests read what is not in the cache.
double UncachedVolume(const StagedKernel& kernel) {
  double volume = 0;
  for (const Phase& phase : kernel.phases) {
    double largest = 0;
    double all = 0;
    for (const LoopNest& loop_nest : phase.loop_nests) {
      largest = std::max(largest, kernel.axes.EstimateVolume(loop_nest.axes));
      all += kernel.axes.EstimateVolume(loop_nest.axes);
    }
    volume += Estimate(InnerVolume(kernel, phase)) <= kUncachedRow ? largest : all;
  }
  return volume;
}

class PhaseScheduler {
 public:
  PhaseScheduler(Context& context, const Phase& phase)
      : context_(context), kernel_(context.kernel), order_(context.order), phase_(phase) {
    context.readers.clear();
    for (const LoopNest& loop_nest : phase.loop_nests) {
      for (const Access& access : profiles_.emplace_back(kernel_, loop_nest).accesses) {
        if (access.load.defined()) ++context.readers[access.load];
      }
    }
  }

  PhaseSchedule Run() && {
    if (!context_.processor.is_serial) ChooseTiles();
    ChooseChunks();
    for (size_t i = 0; i < profiles_.size(); ++i) {
      schedule_.loop_nests.push_back(
          ScheduleLoopNest(context_, schedule_, phase_.loop_nests[i], profiles_[i]));
      int work = profiles_[i].work;
      // Moving a byte takes about as long as one operation.
      for (const Access& access : profiles_[i].accesses) work += access.type.bytes();
      schedule_.work += kernel_.axes.Volume(profiles_[i].axes) * work;
    }
    ChoosePrefetches();
    return std::move(schedule_);
  }

 private:
  double Volume(const Profile& profile) const { return kernel_.axes.EstimateVolume(profile.axes); }

  const Profile& Largest() const {
    return *std::ranges::max_element(profiles_, {}, [&](const Profile& p) { return Volume(p); });
  }

  /// The least that a tile should span of some axes, for the sake of the largest loop nest.
  std::unordered_map<Expr, int64_t> LeastTile() const {
    const Profile& largest = Largest();
    const std::vector<Expr> nest = order_.Of(largest.axes);
    std::unordered_map<Expr, int64_t> least;
    if (nest.size() < 2) return least;
    const Expr& column = nest.back();
    const Expr& row = nest[nest.size() - 2];
    if (largest.Reduces(row) && !largest.Reduces(column)) least[row] = kRowBlock;

    const bool has_room =
        Volume(largest) > kCachedVolume &&
        kernel_.axes.EstimateVolume(phase_.outer) >= kMemoryRun * kFewestTasks / 2.0;
    const int64_t run = has_room ? kMemoryRun : kShortestRun;
    auto missing = static_cast<uint64_t>(Span(nest, phase_.outer).is_strip() ? run : 1);
    for (size_t i = nest.size(); i-- > 0 && missing > 1;) {
      if (Has(phase_.outer, nest[i])) least[nest[i]] = static_cast<int64_t>(std::bit_ceil(missing));
      missing /= static_cast<uint64_t>(std::max(Estimate(ExtentOf(nest[i])), 1.0));
    }
    // An access against the order needs runs along its own axis too.
    for (const Access& access : largest.accesses) {
      const Expr fast = access.FastAxis();
      if (!fast.defined() || fast == column || !Has(access.offset.axes(), column)) continue;
      least[column] = run;
      // A tile of whole rows, from the cache, gains more from fitting its first level.
      const bool is_narrow =
          AtWorst(ExtentOf(column)) <= kShortestRun && context_.bytes <= kCachedBytes;
      least[fast] = Has(phase_.outer, column) ? (is_narrow ? kShortestRun : run) : kFewRows;
    }
    if (ReducesPairsOfRows(largest, nest)) SpanPairs(nest[nest.size() - 3], row, least);
    for (const Expr& axis : order_.Of(largest.window)) least[axis] = ExtentOf(axis).constant();
    return least;
  }

  /// Whether each row of one operand meets many of another, as in pairwise distances, and a tile of
  /// them stays in the cache.
  bool ReducesPairsOfRows(const Profile& profile, const std::vector<Expr>& nest) const {
    const auto is_reused = [&](const Access& access) {
      return !access.load.defined() ||
             kernel_.axes.EstimateVolume(profile.axes & ~access.offset.axes()) >= kFewestPairs;
    };
    if (nest.size() < 3 || profile.window != 0 || !profile.Reduces(nest.back()) ||
        Has(phase_.outer, nest.back()) || !std::ranges::all_of(profile.accesses, is_reused))
      return false;
    const double inner = AtWorst(InnerVolume(kernel_, phase_));
    if (!Has(phase_.outer, nest[nest.size() - 2])) return inner <= kLevel2Tile;
    // With the shortest rows, the time goes to writing results, which is quickest in long runs.
    return inner >= kSmallestSquare && inner * kShortestRun <= kLevel2Tile;
  }

  /// The rows of one operand fill the lanes, and those of the other share its transposed copy.
  void SpanPairs(Expr sharing, Expr in_lanes, std::unordered_map<Expr, int64_t>& least) const {
    if (Estimate(ExtentOf(in_lanes)) < std::min<double>(Estimate(ExtentOf(sharing)), kShortestRun))
      std::swap(sharing, in_lanes);
    if (!ExtentOf(sharing).is_constant()) return;  // It may well be a single query.
    least[in_lanes] = kShortestRun;
    double rows = AtWorst(kernel_.axes.Volume(phase_.outer)) / kFewestTasks;
    if (Has(phase_.outer, in_lanes)) rows /= kShortestRun;
    least[sharing] = static_cast<int64_t>(std::clamp<double>(rows, 1, kShortestRun));
  }

  void ChooseTiles() {
    std::unordered_map<Expr, int64_t> least = LeastTile();
    const bool reuses = profiles_.size() > 1 || least.size() > 1;
    const int64_t target =
        reuses ? kLevel1Tile
               : std::clamp<int64_t>(kLongestTile * 16 / Largest().work, 1024, kLongestTile);
    for (const Expr& axis : order_.Of(phase_.outer))
      schedule_.cuts.push_back({axis, std::max<int64_t>(least[axis], 1)});
    // From the inside out, each axis takes the room that the others leave.
    for (size_t i = schedule_.cuts.size(); i-- > 0;) {
      Cut& cut = schedule_.cuts[i];
      Dim others = InnerVolume(kernel_, phase_);
      for (const Cut& other : schedule_.cuts) {
        if (&other == &cut || other.tile == 1) continue;
        // A symbolic tile is the whole axis or leaves no room, and nesting formulas doubles them.
        const bool is_fixed = other.tile.is_constant();
        others *= is_fixed ? schedule_.Length(other.axis) : AsFactor(ExtentOf(other.axis));
      }
      if (AtWorst(ExtentOf(cut.axis)) > Estimate(cut.tile))
        cut.tile = ir::Max(FloorDiv(target, ir::Max(others, 1)), cut.tile);
      if (const Dim extent = ExtentOf(cut.axis); cut.tile.is_constant()) {
        const bool fits = AtWorst(extent) <= Estimate(cut.tile);
        cut.tile = fits ? extent : Dim(std::bit_floor<uint64_t>(cut.tile.constant()));
      }
      cut.chunk = cut.tile;
    }
  }

  /// Each chunk of a reduced axis makes partial results, so these are as few as threads allow.
  void ChooseChunks() {
    AxisSet reduced = 0;
    Dim kept_tasks = 1;
    for (const Cut& cut : schedule_.cuts) {
      if (std::ranges::any_of(profiles_, [&](const Profile& p) { return p.Reduces(cut.axis); })) {
        reduced |= cut.axis.axes();
      } else {
        kept_tasks *= cut.chunks();
      }
    }
    for (Cut& cut : schedule_.cuts) {
      if (!Has(reduced, cut.axis)) continue;
      const Dim wanted = ir::Max(FloorDiv(kSplitTasks, ir::Max(kept_tasks, 1)), 1);
      const Dim tiles = CeilDiv(ExtentOf(cut.axis), wanted * cut.tile);
      cut.chunk = ir::Max(tiles, CeilDiv(FewestRows(cut.axis), cut.tile)) * cut.tile;
      // In float64 such a sum takes half as long again, far more than the further partials do.
      if (AddsEachRowToMemory(cut.axis)) cut.chunk = ir::Min(cut.chunk, kMemorySumSteps);
      if (AtWorst(ExtentOf(cut.axis)) <= Estimate(cut.chunk) && cut.chunk.is_constant())
        cut.chunk = ExtentOf(cut.axis);
      kept_tasks *=
          AsFactor(CeilDiv(ExtentOf(cut.axis), cut.chunk.is_constant() ? cut.chunk : cut.tile));
    }
  }

  /// Partial results should be far fewer than the elements that they come from.
  int64_t FewestRows(const Expr& axis) const {
    for (const Profile& profile : profiles_) {
      for (const Stage* stage : profile.reductions) {
        if (stage->reduced == axis.axes() && stage->kept != 0) return kFewRows;
      }
    }
    return 1;
  }

  /// Whether a float32 sum down `axis` shares its loop nest with a reduction along the rows, and so
  /// cannot take several rows at once in registers.
  bool AddsEachRowToMemory(const Expr& axis) const {
    for (const Profile& profile : profiles_) {
      for (const Stage* stage : profile.reductions) {
        const auto is_reduced = [&](const Expr& column) { return profile.Reduces(column); };
        if (stage->reduced == axis.axes() && stage->value.type() == Float(32) &&
            CombinerOf(stage->value) == ir::IrNodeTy::Add &&
            kernel_.axes.EstimateVolume(stage->kept) >= kShortestRun &&
            std::ranges::any_of(kernel_.axes.Of(stage->kept), is_reduced))
          return true;
      }
    }
    return false;
  }

  /// Memory would be idle while later loop nests work on a tile, so the busiest fetches the next
  /// one.
  void ChoosePrefetches() {
    const AxisSet axes = Largest().axes;
    std::vector<size_t> large;
    for (size_t i = 0; i < profiles_.size(); ++i) {
      if (profiles_[i].axes == axes) large.push_back(i);
    }
    if (schedule_.cuts.empty()) return;
    // The rows of a column reduction are runs too short for the hardware's prefetcher.
    const auto down = std::ranges::find_if(schedule_.cuts, [&](const Cut& cut) {
      return cut.tile == kRowBlock && cut.chunk != cut.tile && Volume(Largest()) > kCachedVolume;
    });
    if (large.size() < 2 && down == schedule_.cuts.end()) return;
    const Cut& next = large.size() < 2 ? *down : schedule_.cuts.back();
    const auto work = [&](size_t i) { return profiles_[i].work; };
    NestSchedule& busiest = schedule_.loop_nests[std::ranges::max(
        std::span(large).subspan(large.size() > 1 ? 1 : 0), {}, work)];
    for (const size_t i : large) {
      for (const Access& access : profiles_[i].accesses) {
        const std::optional<Dim> stride = StrideOf(access.offset, next.axis);
        if (!access.load.defined() || access.offset.axes() != axes || !stride ||
            access.FastAxis() != busiest.vector_axis || access.IsIndirect()) {
          continue;
        }
        const Dim ahead = access.offset + *stride * next.tile;
        const Expr load =
            ir::Load(access.type, static_cast<int>(access.load.payload()), ahead.expr());
        if (std::ranges::count(busiest.prefetched, load) == 0) busiest.prefetched.push_back(load);
      }
    }
  }

  Context& context_;
  const StagedKernel& kernel_;
  const AxisOrder& order_;
  const Phase& phase_;
  std::vector<Profile> profiles_;
  PhaseSchedule schedule_;
};

}  // namespace

Dim PhaseSchedule::Length(const Expr& axis) const {
  const auto cut = std::ranges::find(cuts, axis, &Cut::axis);
  return cut == cuts.end() ? ExtentOf(axis) : ir::Min(cut->tile, ExtentOf(axis));
}

StagedKernel ArrangePhases(const kernel::Kernel& whole, double bytes) {
  StagedKernel kernel = InPhases(whole, bytes, INFINITY);
  const std::optional<kernel::Kernel> online =
      bytes > kCachedBytes ? WithOnlineSums(whole, AxisOrder(kernel), 2 * kLevel1Tile)
                           : std::nullopt;
  if (online) {
    StagedKernel other = InPhases(*online, bytes, kUncachedRow);
    if (UncachedVolume(other) < 0.9 * UncachedVolume(kernel)) kernel = std::move(other);
  }
  // The further away a temporary is, the more work it must save.
  KeepCostlyValues(kernel, [&](const Phase& from, bool same_phase) {
    const double size = AtWorst(InnerVolume(kernel, from));
    if (same_phase && size <= kLongRow) return 3;
    return same_phase && (std::isinf(size) || size <= kCachedVolume) ? 12 : 30;
  });
  return kernel;
}

Schedule ChooseSchedule(const StagedKernel& kernel, double bytes, const Processor& processor) {
  Context context{kernel, processor, AxisOrder(kernel), bytes};
  context.layouts.resize(kernel.stages.size());
  std::vector<PhaseSchedule> phases;
  for (const Phase& phase : kernel.phases) phases.push_back(PhaseScheduler(context, phase).Run());
  return {std::move(phases), std::move(context.layouts)};
}

}  // namespace cinn::backend::cpu
