// The heuristics. Every tuned constant of the CPU back end is here.
#include "cinn/backend/cpu/schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "cinn/backend/cpu/memory.h"
#include "cinn/ir/build.h"
#include "cinn/kernel/access.h"
#include "cinn/kernel/work.h"
#include "cinn/runtime/kernel_abi.h"

namespace cinn::backend::cpu {
namespace {

using ir::IrNodeTy;
using kernel::Access;
using kernel::AxisOrder;
using kernel::Phase;
using kernel::Stage;
using kernel::StagedKernel;
using kernel::Sweep;

// Sizes are in elements.
constexpr int64_t kLevel1Tile = 4096;    // A few of these fit the first-level cache,
constexpr int64_t kLevel2Tile = 131072;  // and one of these the second.
constexpr int64_t kLongestTile =
    16384;  // Where nothing is read twice, a tile only shares out work.
constexpr int64_t kSerialVolume = 32768;  // Not worth threads.
constexpr int64_t kShortestRun = 64;      // Of contiguous elements, to use whole cache lines.
constexpr int64_t kLongRun = 512;         // Long enough for the hardware's prefetcher.
constexpr int64_t kFewRows = 16;          // It also follows this many runs at once.
constexpr int64_t kRowBlock = 8;          // Rows that a column reduction combines in registers.
constexpr int64_t kFewestTasks = 16;
constexpr int64_t kSplitTasks = 64;  // A reduction is split until there are this many tasks.
constexpr double kStreamedBytes = 8 << 20;

/// For deciding what fits a cache, a symbolic size counts as large.
double AtWorst(const Dim& size) { return size.is_constant() ? Estimate(size) : INFINITY; }

bool Has(AxisSet set, const Expr& axis) { return (set & axis.axes()) != 0; }

/// The axes of a loop nest that a tile spans in full, split at the innermost axis that is cut.
struct Span {
  Span(const std::vector<Expr>& nest, AxisSet outer) {
    for (const Expr& axis : nest) {
      if (Has(outer, axis)) {
        rows *= std::exchange(run, 1);
        last_cut = axis;
      } else {
        run *= ExtentOf(axis);
      }
    }
  }

  /// Whether a tile is many short pieces of memory.
  bool is_strip() const { return AtWorst(rows) > kFewRows && Estimate(run) < kLongRun; }

  Dim rows = 1;
  Dim run = 1;
  Expr last_cut;
};

/// Whether a stage with inner axes waits for another one, and so gains from the cache.
bool RereadsTile(const StagedKernel& kernel, std::span<const int> stages, AxisSet outer) {
  std::unordered_map<int, bool> follows_wide;
  for (const int stage : stages) {
    const bool follows = std::ranges::any_of(kernel.stages[stage].reads,
                                             [&](int read) { return follows_wide[read]; });
    const bool wide = kernel.stages[stage].axes() != outer;
    if (follows && wide) return true;
    follows_wide[stage] = follows || wide;
  }
  return false;
}

bool SuitsOnePhase(const StagedKernel& kernel, const AxisOrder& order, std::span<const int> stages,
                   AxisSet outer) {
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
    if (!span.is_strip())
      return tasks >= kFewestTasks || AtWorst(span.rows * span.run) <= kLevel2Tile / 2;
    const double run = std::max<double>(Estimate(span.run), kShortestRun);
    return AtWorst(span.rows) * run <= kLevel2Tile && RereadsTile(kernel, stages, outer);
  });
}

/// The largest number of points that a sweep has for one point of the outer axes.
Dim InnerVolume(const StagedKernel& kernel, const Phase& phase) {
  const auto size = [&](const Sweep& sweep) { return kernel.axes.EstimateVolume(sweep.axes); };
  return kernel.axes.Volume(std::ranges::max(phase.sweeps, {}, size).axes & ~phase.outer);
}

/// What a sweep does at each point.
struct Profile {
  Profile(const StagedKernel& kernel, const Sweep& sweep)
      : axes(sweep.axes), accesses(AccessesOf(kernel, sweep.stages)) {
    for (const Expr& node : kernel.NodesOf(sweep.stages)) {
      if (node.axes() == 0 || kernel::IsIndex(node)) continue;
      const bool is_table = kernel.IsOtherTable(node, sweep.stages);
      if (is_table) tables.push_back(kernel.table_of.at(node));
      work += is_table ? 1 : kernel::WorkOf(node);
      widest = std::max(widest, node.type().bytes());
    }
    for (const int index : sweep.stages) {
      const Stage& stage = kernel.stages[index];
      if (stage.reduced != 0) reductions.push_back(&stage);
      widest = std::max(widest, stage.value.type().bytes());
      ++work;
    }
  }

  bool Reduces(const Expr& axis) const {
    return std::ranges::any_of(reductions, [&](const Stage* s) { return Has(s->reduced, axis); });
  }

  AxisSet axes;
  std::vector<Access> accesses;
  std::vector<int> tables;  // That it reads.
  std::vector<const Stage*> reductions;
  int work = 0;
  int widest = 1;  // The bytes of a value.
};

class PhaseScheduler {
 public:
  PhaseScheduler(const StagedKernel& kernel, const Phase& phase, const AxisOrder& order,
                 const Processor& processor, std::vector<std::vector<Expr>>& layouts)
      : kernel_(kernel), phase_(phase), order_(order), processor_(processor), layouts_(layouts) {
    for (const Sweep& sweep : phase.sweeps) profiles_.emplace_back(kernel, sweep);
  }

  PhaseSchedule Run() && {
    ChooseTiles();
    ChooseChunks();
    for (size_t i = 0; i < profiles_.size(); ++i) {
      schedule_.sweeps.push_back(ScheduleSweep(phase_.sweeps[i], profiles_[i]));
      int work = profiles_[i].work;
      // Moving a byte takes about as long as one operation.
      for (const Access& access : profiles_[i].accesses) work += access.type.bytes();
      schedule_.work += kernel_.axes.Volume(profiles_[i].axes) * work;
    }
    return std::move(schedule_);
  }

 private:
  double Length(const Expr& axis) const { return Estimate(schedule_.Length(axis)); }

  /// The least that a tile should span of some axes, for the sake of the largest sweep.
  std::unordered_map<Expr, int64_t> LeastTile(const Profile& largest) const {
    std::unordered_map<Expr, int64_t> least;
    const std::vector<Expr> nest = order_.Of(largest.axes);
    if (nest.size() < 2) return least;
    if (const Span span(nest, phase_.outer); span.is_strip() && span.last_cut.defined())
      least[span.last_cut] = std::max<int64_t>(
          kShortestRun / std::max<int64_t>(std::llround(Estimate(span.run)), 1), 1);
    if (const Expr& row = nest[nest.size() - 2];
        largest.Reduces(row) && !largest.Reduces(nest.back()))
      least[row] = kRowBlock;
    for (const Access& access : largest.accesses) {
      const Expr fast = access.FastAxis();
      if (!fast.defined() || fast == nest.back() || !Has(access.offset.axes(), nest.back()))
        continue;
      least[nest.back()] = kShortestRun;
      least[fast] = Has(phase_.outer, nest.back()) ? kShortestRun : kFewRows;
    }
    return least;
  }

  void ChooseTiles() {
    const Profile& largest = *std::ranges::max_element(profiles_, {}, [&](const Profile& profile) {
      return kernel_.axes.EstimateVolume(profile.axes);
    });
    std::unordered_map<Expr, int64_t> least = LeastTile(largest);
    const bool reuses = profiles_.size() > 1 || least.size() > 1;
    const int64_t target =
        reuses ? kLevel1Tile
               : std::clamp<int64_t>(kLongestTile * 16 / largest.work, 1024, kLongestTile);
    for (const Expr& axis : order_.Of(phase_.outer))
      schedule_.cuts.push_back({axis, std::max<int64_t>(least[axis], 1)});
    // From the inside out, each axis takes the room that the others leave.
    for (size_t i = schedule_.cuts.size(); i-- > 0;) {
      Cut& cut = schedule_.cuts[i];
      Dim others = InnerVolume(kernel_, phase_);
      for (const Cut& other : schedule_.cuts) {
        if (&other != &cut) others *= schedule_.Length(other.axis);
      }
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
      if (AtWorst(ExtentOf(cut.axis)) <= Estimate(cut.chunk) && cut.chunk.is_constant())
        cut.chunk = ExtentOf(cut.axis);
      kept_tasks *= cut.chunks();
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

  /// The side of the squares in which `access` is best read for vectors along `axis`, or 0.
  int TransposedSide(const Access& access, const Expr& axis) const {
    const Expr fast = access.FastAxis();
    if (!access.load.defined() || !access.load.operand(1).is_true() || !fast.defined() ||
        access.StrideAlong(axis).value_or(0) <= kMaxShuffledStride ||
        StrideOf(access.offset, fast) != Dim(1))
      return 0;
    double size = 1;
    for (const Expr& other : kernel_.axes.Of(access.offset.axes())) size *= Length(other);
    const auto shorter = static_cast<uint64_t>(std::min(Length(fast), Length(axis)));
    const int side = std::min({processor_.vector_bytes / access.type.bytes(), 16,
                               static_cast<int>(std::bit_floor(std::min<uint64_t>(shorter, 16)))});
    return side >= 4 && size <= 2 * kLevel2Tile ? side : 0;
  }

  int LanesAlong(const Profile& profile, const Expr& axis) const {
    const auto length = static_cast<uint64_t>(std::clamp(Length(axis), 1.0, 64.0));
    return std::min(processor_.vector_bytes / profile.widest,
                    static_cast<int>(std::bit_ceil(length)));
  }

  /// The instructions that one vector along `axis` takes beyond those for contiguous memory.
  double StridedCost(const Profile& profile, const Expr& axis) const {
    const double lanes = LanesAlong(profile, axis);
    double cost = 0;
    for (const Access& access : profile.accesses) {
      const double stride = access.StrideAlong(axis).value_or(INFINITY);
      if (stride <= 1) continue;
      if (access.load.defined() && stride <= kMaxShuffledStride) {
        cost += 2 * stride;
      } else {
        cost += TransposedSide(access, axis) != 0 ? 6 : 2 * lanes;
      }
    }
    for (const int table : profile.tables) {
      const std::vector<Expr>& layout = layouts_[table];
      if (Has(kernel_.stages[table].kept, axis) && layout.back() != axis) cost += lanes;
    }
    return cost;
  }

  /// Instructions for each element.
  double VectorCost(const Profile& profile, const Expr& axis) const {
    const double lanes = LanesAlong(profile, axis);
    const double length = std::max(Length(axis), 1.0);
    double row = 4 + std::ceil(length / lanes) * (profile.work + StridedCost(profile, axis));
    for (const Stage* stage : profile.reductions) {
      if (Has(stage->reduced, axis)) row += 3 * std::log2(lanes);
    }
    return row / length;
  }

  /// Several registers at once hide latency, until they no longer fit.
  int Unroll(const Profile& profile, const Expr& axis, int lanes) const {
    if (StridedCost(profile, axis) > 6.0 * static_cast<double>(profile.accesses.size()) / 2)
      return 1;
    const int cheap = processor_.vector_registers;
    int unroll = profile.work <= cheap ? 4 : profile.work <= 160 ? 2 : 1;
    while (unroll > 1 && Length(axis) < 2 * lanes * unroll) unroll /= 2;
    return unroll;
  }

  std::vector<Loop> OrderLoops(const Profile& profile, const SweepSchedule& sweep) const {
    const Expr& vector = sweep.vector_axis;
    std::vector<Expr> outside = order_.Of(profile.axes);
    std::vector<Expr> inside(std::ranges::find(outside, vector) + 1, outside.end());
    double inside_volume = 1;
    AxisSet inside_axes = 0;
    for (const Expr& axis : inside) {
      inside_volume *= AtWorst(schedule_.Length(axis));
      inside_axes |= axis.axes();
    }
    // Short loops stay inside the vector loop, unless that would combine lanes at every step.
    const auto combines_lanes = [&](const Stage* stage) {
      return Has(stage->reduced, vector) && (stage->kept & inside_axes) != 0;
    };
    if (inside_volume > kSumSteps || std::ranges::any_of(profile.reductions, combines_lanes))
      inside.clear();
    std::erase_if(outside, [&](const Expr& axis) {
      return axis == vector || std::ranges::count(inside, axis) != 0;
    });

    std::vector<Loop> loops;
    for (const Expr& axis : outside) loops.push_back({axis});
    if (inside.empty() && !outside.empty() && profile.Reduces(outside.back()) &&
        !profile.Reduces(vector)) {
      inside.push_back(outside.back());
      loops.back().block = Length(vector) <= sweep.widths[0] ? kSumSteps : kRowBlock;
      if (AtWorst(schedule_.Length(outside.back())) <= static_cast<double>(loops.back().block))
        loops.pop_back();
    }
    for (const int64_t block : SumBlocks(profile, sweep)) loops.push_back({vector, block});
    loops.push_back({vector});
    for (const Expr& axis : inside) loops.push_back({axis});
    return loops;
  }

  /// A sum in nested blocks errs as a pairwise one does. Blocks of float32 meet in float64.
  std::vector<int64_t> SumBlocks(const Profile& profile, const SweepSchedule& sweep) const {
    int bits = 0;
    for (const Stage* stage : profile.reductions) {
      const Type type = stage->value.type();
      if (Has(stage->reduced, sweep.vector_axis) && type.is_float() &&
          CombinerOf(stage->value) == IrNodeTy::Add)
        bits = std::max(bits, type.bits());
    }
    std::vector<int64_t> blocks;
    int64_t block = int64_t{sweep.widths[0]} * kSumSteps;
    for (int level = 0; level < bits / 32; ++level, block *= kSumSteps) {
      if (AtWorst(schedule_.Length(sweep.vector_axis)) > static_cast<double>(block))
        blocks.insert(blocks.begin(), block);
    }
    return blocks;
  }

  /// Whether `stage` is an output too large for the cache, written in whole aligned cache lines.
  bool Streams(const Stage& stage, const SweepSchedule& sweep) const {
    if (stage.is_table() || stage.reduced != 0 || sweep.loops.back().axis != sweep.vector_axis)
      return false;
    const int bytes = stage.value.type().bytes();
    const Dim size = kernel_.axes.Volume(stage.kept) * bytes;
    const Dim rows = (Dim::Of(stage.offset) - Dim::Of(sweep.vector_axis)) * bytes;
    return size.is_constant() && Estimate(size) >= kStreamedBytes &&
           !Has(rows.axes(), sweep.vector_axis) && ExactQuotient(rows, runtime::kOutputAlignment) &&
           Length(sweep.vector_axis) * bytes >= 64;
  }

  SweepSchedule ScheduleSweep(const Sweep& sweep, const Profile& profile) {
    SweepSchedule chosen;
    std::vector<Expr> nest = order_.Of(sweep.axes);
    if (nest.empty()) return chosen;
    const Expr vector =
        *std::ranges::min_element(nest.rbegin(), nest.rend(), {},
                                  [&](const Expr& axis) { return VectorCost(profile, axis); });
    const int lanes = LanesAlong(profile, vector);
    chosen.vector_axis = vector;
    chosen.widths = {lanes * Unroll(profile, vector, lanes)};
    chosen.lanes = lanes;
    if (processor_.vector_bytes < 64) {
      // Masks are slow here, and do not exist for narrow elements.
      chosen.lanes = std::min(lanes, processor_.vector_bytes / 4);
      if (chosen.lanes < chosen.widths[0]) chosen.widths.push_back(chosen.lanes);
    }
    chosen.loops = OrderLoops(profile, chosen);
    for (const Access& access : profile.accesses) {
      if (const int side = TransposedSide(access, vector); side != 0)
        chosen.transposed.push_back({access.load, access.FastAxis(), side});
    }
    for (const int index : sweep.stages) {
      const Stage& stage = kernel_.stages[index];
      if (Streams(stage, chosen)) chosen.streamed.push_back(index);
      layouts_[index] = order_.Of(stage.kept & ~vector.axes());
      if (Has(stage.kept, vector)) layouts_[index].push_back(vector);
    }
    return chosen;
  }

  const StagedKernel& kernel_;
  const Phase& phase_;
  const AxisOrder& order_;
  const Processor& processor_;
  std::vector<std::vector<Expr>>& layouts_;
  std::vector<Profile> profiles_;
  PhaseSchedule schedule_;
};

}  // namespace

Dim PhaseSchedule::Length(const Expr& axis) const {
  const auto cut = std::ranges::find(cuts, axis, &Cut::axis);
  return cut == cuts.end() ? ExtentOf(axis) : ir::Min(cut->tile, ExtentOf(axis));
}

void ArrangePhases(StagedKernel& kernel) {
  const AxisOrder order(kernel);
  FormPhases(kernel, [&](std::span<const int> stages, AxisSet outer) {
    return SuitsOnePhase(kernel, order, stages, outer);
  });
  // The further away a table is, the more work it must save.
  KeepCostlyValues(kernel, [&](const Phase& from, bool same_phase) {
    const double size = AtWorst(InnerVolume(kernel, from));
    if (same_phase && size <= kLevel2Tile / 2) return 3;
    return same_phase && std::isinf(size) ? 12 : 30;
  });
}

Schedule ChooseSchedule(const StagedKernel& kernel, const Processor& processor) {
  const AxisOrder order(kernel);
  Schedule schedule;
  schedule.layouts.resize(kernel.stages.size());
  for (const Phase& phase : kernel.phases)
    schedule.phases.push_back(
        PhaseScheduler(kernel, phase, order, processor, schedule.layouts).Run());
  return schedule;
}

SweepSchedule FillSchedule(const std::vector<Expr>& layout, Type type, const Processor& processor) {
  SweepSchedule fill;
  if (layout.empty()) return fill;
  for (const Expr& axis : layout) fill.loops.push_back({axis});
  fill.vector_axis = layout.back();
  fill.lanes = processor.vector_bytes / std::max(type.bytes(), 4);
  fill.widths = {fill.lanes};
  return fill;
}

}  // namespace cinn::backend::cpu
