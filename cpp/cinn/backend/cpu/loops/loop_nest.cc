#include "cinn/backend/cpu/loops/loop_nest.h"

#include <algorithm>
#include <bit>

#include "cinn/ir/bounds.h"
#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/peeling.h"
#include "cinn/runtime/kernel_abi.h"

namespace cinn::backend::cpu {
namespace {

using ir::Block;
using ir::IrNodeTy;
using Actions = std::vector<Action>;

constexpr int kAlignedElements = 16;  // A cache line of float32, and enough for a stream of bytes.

std::vector<Expr> ValuesOf(const Actions& actions) {
  std::vector<Expr> values;
  for (const Action& action : actions) values.push_back(action.value);
  return values;
}

/// Computes before a loop the largest values that depend on none of the axes `within` it.
void Hoist(const Actions& actions, AxisSet within, Block& block) {
  const auto is_invariant = [&](const Expr& node) {
    // LLVM does better with a polynomial that it sees whole.
    return (node.axes() & within) == 0 && !node.is(IrNodeTy::Sum) && !node.is(IrNodeTy::Product);
  };
  const auto is_leaf = [&](const Expr& node) {
    return node.is(IrNodeTy::Axis) || is_invariant(node);
  };
  for (const Expr& node : ir::PostOrder(ValuesOf(actions), is_leaf)) {
    if (is_invariant(node) && !node.is(IrNodeTy::Axis) && !node.operands().empty())
      block.emplace_back(ir::Let{{}, node});
  }
}

void Deliver(const Action& action, const Expr& value, Block& block) {
  if (action.accumulator.defined()) {
    block.emplace_back(ir::Accumulate{action.accumulator, value});
  } else if (action.updates) {
    block.emplace_back(ir::Update{action.buffer, action.offset, action.combiner, value});
  } else {
    block.emplace_back(ir::Store{action.buffer, action.offset, value, action.streams});
  }
}

Actions WithValues(Actions actions, const std::vector<Expr>& values) {
  for (size_t i = 0; i < values.size(); ++i) actions[i].value = values[i];
  return actions;
}

class NestBuilder {
 public:
  NestBuilder(const NestSchedule& schedule, Locals& locals, int64_t peeling_budget)
      : schedule_(schedule), locals_(locals), peeling_budget_(peeling_budget) {}

  /// The loops from `level` inward. `lanes` is those of an enclosing vector loop, or 0.
  void Append(size_t level, const Actions& actions, const Ranges& ranges, int lanes, Block& block) {
    if (level == schedule_.loops.size()) {
      for (const Expr& load : schedule_.prefetched) block.emplace_back(ir::Prefetch{load});
      for (const Action& action : actions) Deliver(action, action.value, block);
      return;
    }
    // Each loop of a reduction has its own accumulator, which keeps the error of a sum small.
    Actions inner = actions;
    for (Action& action : inner) {
      if (level + RegisterLoops(schedule_, action.reduced) < schedule_.loops.size()) continue;
      action.accumulator = locals_.New("sum", AccumulatorType(action, level, ranges));
      const int own_lanes = IsVector(level) ? schedule_.widest() : schedule_.lanes;
      block.emplace_back(ir::DeclareAccumulator{action.accumulator, action.combiner,
                                                lanes != 0 ? lanes : own_lanes});
    }
    AppendPeeled(level, inner, ranges, lanes, block);
    for (size_t i = 0; i < actions.size(); ++i) {
      if (inner[i].accumulator != actions[i].accumulator)
        Deliver(actions[i], inner[i].accumulator, block);
    }
  }

 private:
  bool IsVector(size_t level) const {
    return schedule_.loops[level].axis == schedule_.vector_axis &&
           schedule_.loops[level].block == 0;
  }

  Type AccumulatorType(const Action& action, size_t level, const Ranges& ranges) const {
    const Type type = action.value.type();
    if (type != Float(32) || action.combiner != IrNodeTy::Add) return type;
    const Loop& loop = schedule_.loops[level];
    const int64_t step = IsVector(level) ? schedule_.widest() : std::max<int64_t>(loop.block, 1);
    return ProvablyAtMost(ranges[loop.axis].longest, step * kSumSteps) ? type : Float(64);
  }

  /// Gives each piece of a concat its own loop.
  void AppendPeeled(size_t level, const Actions& actions, Ranges ranges, int lanes, Block& block) {
    const Loop& loop = schedule_.loops[level];
    const Range range = ranges[loop.axis];
    if (range.length() == 0) return;
    const std::optional<kernel::Peeling> peeling =
        loop.block == 0 ? kernel::FindPeeling(ValuesOf(actions), loop.axis) : std::nullopt;
    if (!peeling || peeling->added_nodes > peeling_budget_)
      return AppendLoop(level, actions, ranges, lanes, block);
    peeling_budget_ -= peeling->added_nodes;
    const auto [before, after] = locals_.Split(range, peeling->position, block);
    ranges.Set(loop.axis, before);
    AppendPeeled(level, WithValues(actions, peeling->before), ranges, lanes, block);
    ranges.Set(loop.axis, after);
    AppendPeeled(level, WithValues(actions, peeling->after), ranges, lanes, block);
  }

  void AppendLoop(size_t level, const Actions& actions, Ranges ranges, int lanes, Block& block) {
    AxisSet within = 0;
    for (const Loop& loop : std::span(schedule_.loops).subspan(level)) within |= loop.axis.axes();
    Hoist(actions, within, block);
    if (IsVector(level)) return AppendVectorLoops(level, actions, ranges, block);

    const auto& [axis, step, unrolled] = schedule_.loops[level];
    const Range range = ranges[axis];
    ir::For loop{step == 0 ? axis : locals_.New("block"), range.begin, range.end,
                 std::max<int64_t>(step, 1)};
    loop.unrolled = unrolled && range.begin.is_constant() && range.end.is_constant();
    if (step != 0) ranges.Set(axis, locals_.Piece(range, Dim::Of(loop.var), step, loop.body));
    Append(level + 1, actions, ranges, lanes, loop.body);
    block.emplace_back(std::move(loop));
  }

  /// Whole vectors of each width in turn, and then a tail.
  void AppendVectorLoops(size_t level, const Actions& actions, const Ranges& ranges, Block& block) {
    Range left = ranges[schedule_.vector_axis];
    const auto append = [&](const Dim& end, int lanes, bool masked) {
      Actions own = actions;
      const int64_t multiple = schedule_.unaligned_row ? kAlignedElements : left.begin_multiple;
      for (Action& action : own) {
        const int64_t aligned_bytes =
            std::gcd<int64_t>(multiple, lanes) * action.value.type().bytes();
        if (masked || aligned_bytes % runtime::kOutputAlignment != 0) action.streams = {};
      }
      ir::For loop{schedule_.vector_axis, left.begin, end, lanes, lanes, masked};
      Append(level + 1, own, ranges, lanes, loop.body);
      block.emplace_back(std::move(loop));
      left.begin = end;
      left.begin_multiple = std::gcd<int64_t>(left.begin_multiple, lanes);
    };
    if (schedule_.unaligned_row) {
      const Dim lead = Mod(-(*schedule_.unaligned_row + left.begin), kAlignedElements);
      append(locals_.Name("aligned", ir::Min(left.begin + lead, left.end), block), schedule_.lanes,
             true);
      left.begin_multiple = 1;
    }
    for (const int width : schedule_.widths) {
      if (left.length() == 0) return;
      if (left.IsMultipleOf(width)) return append(left.end, width, false);
      const Dim length = locals_.Name("length", left.length(), block);
      const Dim whole = locals_.Name("whole", FloorDiv(length, width) * width, block);
      if (whole != 0) append(left.begin + whole, width, false);
    }
    int lanes = schedule_.lanes;
    if (const Dim length = left.length(); length.is_constant())
      lanes =
          static_cast<int>(std::min<uint64_t>(lanes, std::bit_ceil<uint64_t>(length.constant())));
    append(left.end, lanes, !left.IsMultipleOf(lanes));
  }

  const NestSchedule& schedule_;
  Locals& locals_;
  int64_t peeling_budget_;
};

}  // namespace

size_t RegisterLoops(const NestSchedule& schedule, AxisSet reduced) {
  const auto is_kept = [&](const Loop& loop) { return !Has(reduced, loop.axis); };
  return std::find_if(schedule.loops.rbegin(), schedule.loops.rend(), is_kept) -
         schedule.loops.rbegin();
}

void AppendLoopNest(const NestSchedule& schedule, const std::vector<Action>& actions,
                    const Ranges& ranges, Locals& locals, Block& block) {
  for (const Action& action : actions) {
    if (action.streams.defined() && !action.streams.is_true())
      block.emplace_back(ir::Let{{}, action.streams});
  }
  NestBuilder(schedule, locals, kernel::PeelingBudget(ValuesOf(actions)))
      .Append(0, actions, ranges, 0, block);
}

}  // namespace cinn::backend::cpu
