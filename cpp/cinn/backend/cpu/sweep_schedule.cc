#include "cinn/backend/cpu/sweep_schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cinn/backend/cpu/memory.h"
#include "cinn/backend/cpu/shuffles.h"
#include "cinn/ir/build.h"
#include "cinn/kernel/work.h"
#include "cinn/runtime/kernel_abi.h"

namespace cinn::backend::cpu {
namespace {

using ir::IrNodeTy;
using kernel::Access;
using kernel::Stage;
using kernel::StagedKernel;
using kernel::Sweep;

constexpr int kLargestWindow = 128;
constexpr int kUnrolledWork = 64;
constexpr int kUnrolledRowWork = 160;
constexpr int kLatencyBoundWork = 128;  // Four registers at once gain up to a third on such math.
constexpr int kHeavyWork = 400;         // At one point. So much hides its own latency.
constexpr int kLargestSquare = 8;     // Of a transposition. 16 is no faster, and slower to compile.
constexpr int kRepeatsWorthCopy = 8;  // Even of rows so short that shuffles could part them.
constexpr double kFewestStreamedBytes = 2 << 20;
constexpr int kShortestUnalignedRow = 1024;  // In bytes. Both of its ends go through the cache.

/// The condition on symbols that a store at `bytes` is aligned, whatever the values of its axes.
Expr IsAligned(const Dim& bytes) {
  const auto divides = [](const Dim& part) {
    return IndexLess(Mod(part, runtime::kOutputAlignment), 1);
  };
  Expr aligned = divides(bytes.constant());
  for (Dim::Term stride : bytes.terms()) {
    std::erase_if(stride.atoms, [](const Expr& atom) { return atom.axes() != 0; });
    aligned = Both(aligned, divides(Dim(stride)));
  }
  return aligned;
}

class SweepScheduler {
 public:
  SweepScheduler(Context& context, const PhaseSchedule& phase, const Profile& profile)
      : context_(context), phase_(phase), profile_(profile) {}

  SweepSchedule Run(const Sweep& sweep) {
    SweepSchedule chosen;
    std::vector<Expr> nest = context_.order.Of(sweep.axes);
    if (nest.empty()) return chosen;
    const Expr vector = *std::ranges::min_element(
        nest.rbegin(), nest.rend(), {}, [&](const Expr& axis) { return VectorCost(axis); });
    const int lanes = LanesAlong(vector);
    chosen.vector_axis = vector;
    chosen.widths = {lanes * Unroll(vector, lanes)};
    chosen.lanes = lanes;
    if (context_.processor.vector_bytes < 64 || IsScattered(vector)) {
      // Masks are slow here, and do not exist for narrow elements.
      chosen.lanes = std::min(lanes, context_.processor.vector_bytes / 4);
      if (chosen.lanes < chosen.widths[0]) chosen.widths.push_back(chosen.lanes);
    }
    // Beside so much work a mask costs little, and a second copy is slow to compile.
    if (profile_.work > kHeavyWork && chosen.lanes == lanes) chosen.widths.clear();
    profile_.window != 0 && !Has(profile_.window, vector) ? OrderAroundWindow(chosen)
                                                          : OrderLoops(chosen);
    for (const Access& access : profile_.accesses) {
      if (const int side = TransposedSide(access, vector); side != 0)
        chosen.transposed.push_back(
            {access.load, access.FastAxis(), side, context_.bytes > kCachedBytes});
    }
    for (const int index : sweep.stages) {
      const Stage& stage = context_.kernel.stages[index];
      ChooseStreaming(index, chosen);
      context_.layouts[index] = context_.order.Of(stage.kept & ~vector.axes());
      if (Has(stage.kept, vector)) context_.layouts[index].push_back(vector);
    }
    // A masked store cannot stream, and is slow among those that do.
    const auto is_streamed = [](const auto& entry) { return entry.second.is_true(); };
    if (chosen.widths.size() == 1 && chosen.widths[0] > chosen.lanes &&
        std::ranges::any_of(chosen.streamed, is_streamed))
      chosen.widths.push_back(chosen.lanes);
    return chosen;
  }

 private:
  double Length(const Expr& axis) const { return Estimate(phase_.Length(axis)); }

  /// How many times a tile is sure to read each element of `access`. It is 1 for pointwise and
  /// window sweeps, which gain nothing from a copy.
  double Repeats(const Access& access) const {
    if (profile_.reductions.empty() || profile_.window != 0) return 1;
    double repeats = 1;
    for (const Expr& axis : context_.kernel.axes.Of(profile_.axes & ~access.offset.axes())) {
      if (phase_.Length(axis).is_constant()) repeats *= Length(axis);
    }
    return repeats;
  }

  /// The side of the squares in which `access` is best read for vectors along `axis`, or 0.
  int TransposedSide(const Access& access, const Expr& axis) const {
    const Expr fast = access.FastAxis();
    const bool repeats = Repeats(access) >= kRepeatsWorthCopy;
    if (!access.load.defined() || !access.load.operand(1).is_true() || !fast.defined() ||
        access.StrideAlong(axis).value_or(0) <= 1 || (!repeats && IsShuffled(access, axis)) ||
        StrideOf(access.offset, fast) != Dim(1) || access.IsIndirect())
      return 0;
    double size = 1;
    for (const Expr& other : context_.kernel.axes.Of(access.offset.axes())) size *= Length(other);
    const double columns = repeats ? std::max<double>(Length(fast), kSmallestSquare) : Length(fast);
    const auto shorter = static_cast<uint64_t>(std::min(columns, Length(axis)));
    const int side =
        std::min(context_.processor.vector_bytes / access.type.bytes(),
                 static_cast<int>(std::bit_floor(std::min<uint64_t>(shorter, kLargestSquare))));
    return side >= kSmallestSquare && size <= 2 * kLevel2Tile ? side : 0;
  }

  int LanesAlong(const Expr& axis) const {
    const auto length = static_cast<uint64_t>(std::clamp(Length(axis), 1.0, 64.0));
    return std::min(context_.processor.vector_bytes / profile_.widest,
                    static_cast<int>(std::bit_ceil(length)));
  }

  /// Whether a loop over `inner` within the vector loop would combine lanes at every step.
  bool CombinesLanes(const Expr& vector, AxisSet inner) const {
    return std::ranges::any_of(profile_.reductions, [&](const Stage* stage) {
      return Has(stage->reduced, vector) && (stage->kept & inner) != 0;
    });
  }

  /// If each lane along `axis` touches a short record of its own: the axes that move within it.
  std::optional<AxisSet> FieldAxes(const Access& access, const Expr& axis) const {
    const std::optional<Dim> stride = StrideOf(access.offset, axis);
    if (!stride || !stride->is_constant() || stride->constant() < 2 ||
        stride->constant() > std::min(kLongestRecord, context_.processor.vector_registers * 3 / 4))
      return {};
    AxisSet fields = 0;
    for (const Expr& other : context_.kernel.axes.Of(access.offset.axes() & ~axis.axes())) {
      if (ExactQuotient(StrideOf(access.offset, other).value_or(1), *stride)) continue;
      if (AtWorst(ExtentOf(other)) > Estimate(*stride) || phase_.Length(other) != ExtentOf(other))
        return {};
      fields |= other.axes();
    }
    if (std::popcount(fields) > 1 && stride->constant() > kMaxShuffledStride) return {};
    return fields;
  }

  /// The axes whose loops are unrolled within the vector loop, so that records move as whole
  /// vectors.
  AxisSet RecordAxes(const Expr& axis) const {
    AxisSet fields = 0;
    for (const Access& access : profile_.accesses) fields |= FieldAxes(access, axis).value_or(0);
    const double volume = context_.kernel.axes.EstimateVolume(fields);
    // Unless they are the innermost axes, each field is a stream of its own in other accesses.
    const bool is_innermost = Has(fields, context_.order.Of(profile_.axes).back());
    const bool suits = volume * profile_.work <= kUnrolledRowWork && !CombinesLanes(axis, fields) &&
                       (is_innermost || volume <= kMaxShuffledStride);
    return suits ? fields : 0;
  }

  /// The instructions that a vector of `access` takes if it is shuffled to or from whole ones.
  double ShuffleCost(const Access& access, const Expr& axis) const {
    const double stride = access.StrideAlong(axis).value_or(INFINITY);
    if (const auto fields = FieldAxes(access, axis); fields && (*fields & ~RecordAxes(axis)) == 0)
      return 1 + ShufflesPerField(static_cast<int>(stride));
    return access.load.defined() && stride <= kMaxShuffledStride ? 2 * stride : INFINITY;
  }

  double TranspositionCost(const Access& access, const Expr& axis) const {
    return 1.25 * LanesAlong(axis) / (context_.readers.at(access.load) * Repeats(access));
  }

  bool IsShuffled(const Access& access, const Expr& axis) const {
    return access.StrideAlong(axis).value_or(INFINITY) <= kMaxShuffledStride ||
           ShuffleCost(access, axis) <= TranspositionCost(access, axis);
  }

  bool IsScattered(const Expr& axis) const {
    return std::ranges::any_of(profile_.accesses, [&](const Access& access) {
      return access.StrideAlong(axis).value_or(INFINITY) > 1 && TransposedSide(access, axis) == 0;
    });
  }

  /// The instructions that one vector along `axis` takes beyond those for contiguous memory.
  double StridedCost(const Expr& axis) const {
    const double lanes = LanesAlong(axis);
    // Copies are aligned, and the other operand is loaded once for several registers.
    double cost = ReadsOnlyCopies(axis) ? -1 : 0;
    for (const Access& access : profile_.accesses) {
      const double stride = access.StrideAlong(axis).value_or(INFINITY);
      if (stride <= 1) continue;
      cost += TransposedSide(access, axis) != 0 ? TranspositionCost(access, axis)
                                                : std::min(ShuffleCost(access, axis), 2 * lanes);
    }
    for (const int table : profile_.tables) {
      const std::vector<Expr>& layout = context_.layouts[table];
      if (Has(context_.kernel.stages[table].kept, axis) && layout.back() != axis) cost += lanes;
    }
    return cost;
  }

  /// Instructions for each element.
  double VectorCost(const Expr& axis) const {
    const double lanes = LanesAlong(axis);
    const double length = std::max(Length(axis), 1.0);
    double row = 2 + std::ceil(length / lanes) * (profile_.work + StridedCost(axis));
    for (const Stage* stage : profile_.reductions) {
      // Each halving is a shuffle and the combiner, which for a float's bound also looks for NaN.
      const bool minds_nan =
          stage->value.type().is_float() && CombinerOf(stage->value) != IrNodeTy::Add;
      if (Has(stage->reduced, axis)) row += (minds_nan ? 4 : 2) * std::log2(lanes);
    }
    return row / length;
  }

  /// Whether vectors along `axis` come only from transposed copies that the tile shares.
  bool ReadsOnlyCopies(const Expr& axis) const {
    const auto is_copied = [&](const Access& access) {
      return TransposedSide(access, axis) != 0 && Repeats(access) > 1;
    };
    return std::ranges::any_of(profile_.accesses, is_copied) &&
           std::ranges::all_of(profile_.accesses, [&](const Access& access) {
             return !access.load.defined() || !Has(access.offset.axes(), axis) || is_copied(access);
           });
  }

  /// Several registers at once hide latency, until they no longer fit.
  int Unroll(const Expr& axis, int lanes) const {
    if (IsScattered(axis)) return 1;
    int unroll = profile_.work <= kHeavyWork ? 2 : 1;
    if (profile_.work <= kLatencyBoundWork) unroll = 4;
    const int fewest_steps = ReadsOnlyCopies(axis) ? 1 : 2;
    while (unroll > 1 && Length(axis) < fewest_steps * lanes * unroll) unroll /= 2;
    return unroll;
  }

  /// The whole window is reduced in registers.
  void OrderAroundWindow(SweepSchedule& sweep) const {
    const AxisSet outside = profile_.axes & ~profile_.window & ~sweep.vector_axis.axes();
    for (const AxisSet axes : {outside, sweep.vector_axis.axes(), profile_.window}) {
      for (const Expr& axis : context_.order.Of(axes)) sweep.loops.push_back({axis});
    }
    double work = profile_.work;
    for (auto loop = sweep.loops.rbegin(); loop->axis != sweep.vector_axis; ++loop) {
      work *= Length(loop->axis);
      loop->unrolled = work <= kUnrolledWork;
    }
  }

  void OrderLoops(SweepSchedule& sweep) const {
    const Expr& vector = sweep.vector_axis;
    std::vector<Expr> outside = context_.order.Of(profile_.axes);
    std::vector<Expr> inside(std::ranges::find(outside, vector) + 1, outside.end());
    double inside_volume = 1;
    AxisSet inside_axes = 0;
    for (const Expr& axis : inside) {
      inside_volume *= AtWorst(phase_.Length(axis));
      inside_axes |= axis.axes();
    }
    // Short loops stay inside the vector loop.
    if (inside_volume > kSumSteps || CombinesLanes(vector, inside_axes)) inside.clear();
    const auto is_shuffled = [&](const Access& access) {
      return FieldAxes(access, vector).value_or(0) != 0 && TransposedSide(access, vector) == 0;
    };
    const AxisSet fields =
        std::ranges::any_of(profile_.accesses, is_shuffled) ? RecordAxes(vector) : 0;
    std::erase_if(inside, [&](const Expr& axis) { return Has(fields, axis); });
    std::vector<Expr> unrolled = context_.order.Of(fields);
    std::ranges::stable_partition(unrolled,
                                  [&](const Expr& axis) { return !profile_.Reduces(axis); });
    inside.insert(inside.end(), unrolled.begin(), unrolled.end());
    std::erase_if(outside, [&](const Expr& axis) {
      return axis == vector || std::ranges::count(inside, axis) != 0;
    });

    std::vector<Loop>& loops = sweep.loops;
    for (const Expr& axis : outside) {
      if (SumBits(axis) == 64 && profile_.Reduces(vector) &&
          AtWorst(phase_.Length(axis)) > kSumSteps)
        loops.push_back({axis, kSumSteps});
      loops.push_back({axis});
    }
    if (inside.empty() && !outside.empty() && profile_.Reduces(outside.back()) &&
        !profile_.Reduces(vector)) {
      inside.push_back(outside.back());
      loops.back().block = Length(vector) <= sweep.widest() ? kSumSteps : kRowBlock;
      if (AtWorst(phase_.Length(outside.back())) <= static_cast<double>(loops.back().block))
        loops.pop_back();
    }
    for (const int64_t block : SumBlocks(sweep)) loops.push_back({vector, block});
    loops.push_back({vector});
    for (const Expr& axis : inside) loops.push_back({.axis = axis, .unrolled = Has(fields, axis)});
  }

  /// The precision of the widest floating-point sum along `axis`, or 0 if there is none.
  int SumBits(const Expr& axis) const {
    int bits = 0;
    for (const Stage* stage : profile_.reductions) {
      const Type type = stage->value.type();
      if (Has(stage->reduced, axis) && type.is_float() && CombinerOf(stage->value) == IrNodeTy::Add)
        bits = std::max(bits, type.bits());
    }
    return bits;
  }

  /// A sum in nested blocks errs as a pairwise one does. Blocks of float32 meet in float64.
  std::vector<int64_t> SumBlocks(const SweepSchedule& sweep) const {
    const int bits = SumBits(sweep.vector_axis);
    std::vector<int64_t> blocks;
    int64_t block = int64_t{sweep.widest()} * kSumSteps;
    for (int level = 0; level < bits / 32; ++level, block *= kSumSteps) {
      if (AtWorst(phase_.Length(sweep.vector_axis)) > static_cast<double>(block))
        blocks.insert(blocks.begin(), block);
    }
    return blocks;
  }

  /// The condition that `stage` is an output too large for the cache, with rows of `row_bytes` or
  /// more.
  Expr IsLarge(const Stage& stage, const Expr& vector, int64_t row_bytes) const {
    const int bytes = stage.value.type().bytes();
    const Dim size = context_.kernel.axes.Volume(stage.kept) * bytes;
    const double share = std::min(Estimate(size) / std::max(context_.bytes, 1.0), 1.0);
    const auto least = static_cast<int64_t>(std::max(kFewestStreamedBytes, kCachedBytes * share));
    return Both(IndexLess(least, size), IndexLess(row_bytes - 1, phase_.Length(vector) * bytes));
  }

  void ChooseStreaming(int index, SweepSchedule& sweep) const {
    const Stage& stage = context_.kernel.stages[index];
    const Expr& vector = sweep.vector_axis;
    if (stage.is_table() || stage.reduced != 0 || sweep.loops.back().axis != vector) return;
    const Dim row = Dim::Of(stage.offset) - Dim::Of(vector);
    if (Has(row.axes(), vector)) return;
    const int bytes = stage.value.type().bytes();
    Expr aligned = IsAligned(row * bytes);
    // Masks over narrower elements cost more than streaming gains.
    if (aligned.is_false() && sweep.streamed.empty() && !sweep.widths.empty() && bytes >= 4 &&
        IsLarge(stage, vector, kShortestUnalignedRow).is_true())
      sweep.unaligned_row = row;
    if (sweep.unaligned_row) aligned = ir::Const(Bool(), row == *sweep.unaligned_row);
    const Expr streams = Both(IsLarge(stage, vector, kCacheLineBytes), aligned);
    if (!streams.is_false()) sweep.streamed.emplace(index, streams);
  }

  Context& context_;
  const PhaseSchedule& phase_;
  const Profile& profile_;
};

}  // namespace

Profile::Profile(const StagedKernel& kernel, const Sweep& sweep)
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
  for (const Stage* stage : reductions) window |= stage->reduced;
  if (std::popcount(window) < 2 || AtWorst(kernel.axes.Volume(window)) > kLargestWindow) window = 0;
}

bool Profile::Reduces(const Expr& axis) const {
  return std::ranges::any_of(reductions, [&](const Stage* s) { return Has(s->reduced, axis); });
}

SweepSchedule ScheduleSweep(Context& context, const PhaseSchedule& phase, const Sweep& sweep,
                            const Profile& profile) {
  return SweepScheduler(context, phase, profile).Run(sweep);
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
