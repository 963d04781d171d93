#include "cinn/backend/cpu/schedule/nest_schedule.h"

#include <algorithm>
#include <bit>

#include "cinn/backend/cpu/llvm/memory.h"
#include "cinn/backend/cpu/schedule/vector_axis.h"
#include "cinn/ir/build.h"
#include "cinn/kernel/work.h"
#include "cinn/runtime/kernel_abi.h"

namespace cinn::backend::cpu {
namespace {

using ir::IrNodeTy;
using kernel::LoopNest;
using kernel::Stage;
using kernel::StagedKernel;

constexpr int kLargestWindow = 128;
constexpr int kUnrolledWork = 64;
constexpr int kLatencyBoundWork = 128;  // Four registers at once gain up to a third on such math.
constexpr int kHeavyWork = 400;         // At one point. So much hides its own latency.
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

class NestScheduler {
 public:
  NestScheduler(Context& context, const PhaseSchedule& phase, const Profile& profile)
      : context_(context), phase_(phase), profile_(profile) {}

  NestSchedule Run(const LoopNest& loop_nest) {
    NestSchedule chosen;
    if (loop_nest.axes == 0) return chosen;
    std::vector<VectorAxis> candidates;
    for (const Expr& axis : context_.order.Of(loop_nest.axes))
      candidates.emplace_back(context_, phase_, profile_, axis);
    // Of equals, the innermost.
    const VectorAxis& best =
        *std::ranges::min_element(candidates.rbegin(), candidates.rend(), {}, &VectorAxis::Cost);
    const Expr& vector = best.axis();
    const int lanes = best.lanes();
    chosen.vector_axis = vector;
    chosen.widths = {lanes * Unroll(best)};
    chosen.lanes = lanes;
    if (context_.processor.vector_bytes < 64 || best.is_scattered()) {
      // Masks are slow here, and do not exist for narrow elements.
      chosen.lanes = std::min(lanes, context_.processor.vector_bytes / 4);
      if (chosen.lanes < chosen.widths[0]) chosen.widths.push_back(chosen.lanes);
    }
    // Beside so much work a mask costs little, and a second copy is slow to compile.
    if (profile_.work > kHeavyWork && chosen.lanes == lanes) chosen.widths.clear();
    profile_.window != 0 && !Has(profile_.window, vector) ? OrderAroundWindow(chosen)
                                                          : OrderLoops(best, chosen);
    chosen.transposed = best.transposed();
    for (const int index : loop_nest.stages) {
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

  /// Several registers at once hide latency, until they no longer fit.
  int Unroll(const VectorAxis& vector) const {
    if (vector.is_scattered()) return 1;
    int unroll = profile_.work <= kHeavyWork ? 2 : 1;
    if (profile_.work <= kLatencyBoundWork) unroll = 4;
    const int fewest_steps = vector.reads_only_copies() ? 1 : 2;
    while (unroll > 1 && Length(vector.axis()) < fewest_steps * vector.lanes() * unroll)
      unroll /= 2;
    return unroll;
  }

  /// The whole window is reduced in registers.
  void OrderAroundWindow(NestSchedule& loop_nest) const {
    const AxisSet outside = profile_.axes & ~profile_.window & ~loop_nest.vector_axis.axes();
    for (const AxisSet axes : {outside, loop_nest.vector_axis.axes(), profile_.window}) {
      for (const Expr& axis : context_.order.Of(axes)) loop_nest.loops.push_back({axis});
    }
    double work = profile_.work;
    for (auto loop = loop_nest.loops.rbegin(); loop->axis != loop_nest.vector_axis; ++loop) {
      work *= Length(loop->axis);
      loop->unrolled = work <= kUnrolledWork;
    }
  }

  void OrderLoops(const VectorAxis& best, NestSchedule& loop_nest) const {
    const Expr& vector = loop_nest.vector_axis;
    std::vector<Expr> outside = context_.order.Of(profile_.axes);
    std::vector<Expr> inside(std::ranges::find(outside, vector) + 1, outside.end());
    double inside_volume = 1;
    AxisSet inside_axes = 0;
    for (const Expr& axis : inside) {
      inside_volume *= AtWorst(phase_.Length(axis));
      inside_axes |= axis.axes();
    }
    // Short loops stay inside the vector loop.
    if (inside_volume > kSumSteps || best.CombinesLanes(inside_axes)) inside.clear();
    const AxisSet fields = best.field_axes();
    std::erase_if(inside, [&](const Expr& axis) { return Has(fields, axis); });
    std::vector<Expr> unrolled = context_.order.Of(fields);
    std::ranges::stable_partition(unrolled,
                                  [&](const Expr& axis) { return !profile_.Reduces(axis); });
    inside.insert(inside.end(), unrolled.begin(), unrolled.end());
    std::erase_if(outside, [&](const Expr& axis) {
      return axis == vector || std::ranges::count(inside, axis) != 0;
    });

    std::vector<Loop>& loops = loop_nest.loops;
    for (const Expr& axis : outside) {
      if (SumBits(axis) == 64 && profile_.Reduces(vector) &&
          AtWorst(phase_.Length(axis)) > kSumSteps)
        loops.push_back({axis, kSumSteps});
      loops.push_back({axis});
    }
    if (inside.empty() && !outside.empty() && profile_.Reduces(outside.back()) &&
        !profile_.Reduces(vector)) {
      inside.push_back(outside.back());
      loops.back().block = Length(vector) <= loop_nest.widest() ? kSumSteps : kRowBlock;
      if (AtWorst(phase_.Length(outside.back())) <= static_cast<double>(loops.back().block))
        loops.pop_back();
    }
    for (const int64_t block : SumBlocks(loop_nest)) loops.push_back({vector, block});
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
  std::vector<int64_t> SumBlocks(const NestSchedule& loop_nest) const {
    const int bits = SumBits(loop_nest.vector_axis);
    std::vector<int64_t> blocks;
    int64_t block = int64_t{loop_nest.widest()} * kSumSteps;
    for (int level = 0; level < bits / 32; ++level, block *= kSumSteps) {
      if (AtWorst(phase_.Length(loop_nest.vector_axis)) > static_cast<double>(block))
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

  void ChooseStreaming(int index, NestSchedule& loop_nest) const {
    const Stage& stage = context_.kernel.stages[index];
    const Expr& vector = loop_nest.vector_axis;
    if (stage.is_temporary() || stage.reduced != 0 || loop_nest.loops.back().axis != vector) return;
    if (stage.value.is(IrNodeTy::Guarded)) return;  // The caller's own array may start anywhere.
    const Dim row = Dim::Of(stage.offset) - Dim::Of(vector);
    if (Has(row.axes(), vector)) return;
    const int bytes = stage.value.type().bytes();
    Expr aligned = IsAligned(row * bytes);
    // Masks over narrower elements cost more than streaming gains. So do those of AVX2, which made
    // a softmax of odd rows and a transposition over twice as slow.
    const bool has_quick_masks = context_.processor.vector_bytes == 64 && bytes >= 4;
    if (aligned.is_false() && loop_nest.streamed.empty() && !loop_nest.widths.empty() &&
        has_quick_masks && IsLarge(stage, vector, kShortestUnalignedRow).is_true())
      loop_nest.unaligned_row = row;
    if (loop_nest.unaligned_row) aligned = ir::Const(Bool(), row == *loop_nest.unaligned_row);
    const Expr streams = Both(IsLarge(stage, vector, kCacheLineBytes), aligned);
    if (!streams.is_false()) loop_nest.streamed.emplace(index, streams);
  }

  Context& context_;
  const PhaseSchedule& phase_;
  const Profile& profile_;
};

}  // namespace

Profile::Profile(const StagedKernel& kernel, const LoopNest& loop_nest)
    : axes(loop_nest.axes), accesses(AccessesOf(kernel, loop_nest.stages)) {
  for (const Expr& node : kernel.NodesOf(loop_nest.stages)) {
    if (node.axes() == 0 || kernel::IsIndex(node)) continue;
    const bool is_temporary = kernel.IsOtherTemporary(node, loop_nest.stages);
    if (is_temporary) temporaries.push_back(kernel.temporary_of.at(node));
    work += is_temporary ? 1 : kernel::WorkOf(node);
    widest = std::max(widest, node.type().bytes());
  }
  for (const int index : loop_nest.stages) {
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

NestSchedule ScheduleLoopNest(Context& context, const PhaseSchedule& phase,
                              const LoopNest& loop_nest, const Profile& profile) {
  return NestScheduler(context, phase, profile).Run(loop_nest);
}

NestSchedule FillSchedule(const std::vector<Expr>& layout, Type type, const Processor& processor) {
  NestSchedule fill;
  if (layout.empty()) return fill;
  for (const Expr& axis : layout) fill.loops.push_back({axis});
  fill.vector_axis = layout.back();
  fill.lanes = processor.vector_bytes / std::max(type.bytes(), 4);
  fill.widths = {fill.lanes};
  return fill;
}

}  // namespace cinn::backend::cpu
