// The heuristics for all phases but products. The sizes come from the chips' data sheets: a
// multiprocessor runs 2,048 threads in 65,536 registers, and needs about 32 KiB of loads in flight.
#include "cinn/backend/cuda/schedule/schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "cinn/ir/bounds.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/work.h"

namespace cinn::backend::cuda {
namespace {

using ir::IrNodeTy;
using kernel::Access;
using Keeping = RowSchedule::Keeping;

constexpr int kThreads = 256;
constexpr int kVectorBytes = 16;
constexpr int kFewestAcross = 8;  // So many vectors fill a cache line.

// Sizes are in elements.
constexpr int64_t kLaunchVolume = 1 << 20;  // Takes about as long as a launch.
constexpr int64_t kBlockVolume = 32768;     // The same, for one block.

// For each multiprocessor.
constexpr int kBusyThreads = 1024;
constexpr int kSplitBlocks = 16;

// For each thread.
constexpr int kKeptRegisters = 48;
constexpr int kMostKeepingThreads = 512;  // A larger block leaves a thread 64 registers.
constexpr int kColumnSteps = 64;          // A longer float32 sum would drift.

/// 1 if `size` is above `limit`, and 0 if not.
Dim Exceeds(const Dim& size, int64_t limit) { return ir::Min(ir::Max(size - limit, 0), 1); }

int RegistersOf(Type type) { return type.bits() == 64 ? 2 : 1; }

/// At each point. What a whole row shares does not count.
int WorkOf(const ThreadLoops& loop_nest) {
  const AxisSet inner = SetOf(loop_nest.inner);
  int work = 1;
  for (const Expr& node : ir::PostOrder(ValuesOf(loop_nest.actions))) {
    if (inner == 0 || (node.axes() & inner) != 0) work += kernel::WorkOf(node);
  }
  return work;
}

/// How many of at most `most` steps to unroll, so that their loads overlap.
int Unrolling(int work_of_step, int most) {
  return std::clamp<int>(std::bit_floor<unsigned>(kUnrolledWork / 8 / work_of_step), 1, most);
}

/// With its place as the load, for a store too.
std::vector<Access> AccessesOf(const GridPhase& phase) {
  std::vector<Expr> roots;
  for (const ThreadLoops& loop_nest : phase.loop_nests) {
    for (const Action& action : loop_nest.actions)
      roots.insert(roots.end(), {action.value, action.place});
  }
  std::vector<Access> accesses;
  for (const Expr& node : ir::PostOrder(roots)) {
    if (node.is(IrNodeTy::Load) && !IsLocal(node))
      accesses.push_back({node, node.type(), Dim::Of(node.operand(0))});
  }
  return accesses;
}

bool GoesAcrossRows(const Context& context, AxisSet rows, AxisSet axes) {
  return axes != rows && (context.order.Of(axes).back().axes() & rows) != 0;
}

/// Whether a loop nest over `axes` has too few rows to keep the GPU busy, and too long ones.
bool WantsChunks(const Context& context, const Arrangement& arrangement, AxisSet axes) {
  const kernel::Axes& all = context.kernel.axes;
  if (ir::IsSubset(axes & ~arrangement.rows, context.partial_axes)) return false;
  const Dim rows = all.Volume(arrangement.rows);
  const Dim inner = all.Volume(axes & ~arrangement.rows);
  const bool across = GoesAcrossRows(context, arrangement.rows, axes);
  const double width = across ? std::min<double>(AtWorst(rows), kWarp) : 1;
  // A symbolic length is taken to be long where that would hurt most, and a batch of long rows to
  // be small.
  const bool may_be_long = AtWorst(rows) / width < 8 || (across && !arrangement.rereads);
  const double length = may_be_long ? AtWorst(inner) : Estimate(inner);
  const double count = rows.is_constant() || length <= 4 * kBlockVolume ? Estimate(rows) : 1;
  // Chunks would cost a pass over memory for each loop nest.
  const int wanted = context.architecture.multiprocessors / (arrangement.rereads ? 2 : 1);
  return length * width > kBlockVolume && count / width < wanted;
}

/// Whether a team can hold a running result for each column, over enough rows to be worth it.
bool CanReduceColumns(const Context& context, std::span<const int> stages, AxisSet rows) {
  const kernel::StagedKernel& kernel = context.kernel;
  double registers = 0;
  double columns = 0;
  for (const int index : stages) {
    const kernel::Stage& stage = kernel.stages[index];
    // The longest loop nest shapes the team, which must lie along a row and have a fixed size.
    if (GoesAcrossRows(context, rows, stage.axes()) ||
        !kernel.axes.Volume(stage.axes() & ~rows).is_constant())
      return false;
    if (stage.reduced != rows) continue;
    columns = AtWorst(kernel.axes.Volume(stage.kept));
    registers += columns * RegistersOf(stage.value.type());
  }
  int work = 0;
  for (const Expr& node : kernel.NodesOf(stages)) work += kernel::WorkOf(node);
  return HasFreeAxis(kernel.axes.all()) && registers <= kMostKeepingThreads * 32 &&
         columns * work <= kMostKeepingThreads * kUnrolledWork &&
         AtWorst(kernel.axes.Volume(rows)) >= 16 * context.architecture.multiprocessors;
}

bool SuitsOnePhase(const Context& context, std::span<const int> stages, AxisSet outer) {
  const kernel::StagedKernel& kernel = context.kernel;
  const std::optional<Arrangement> arrangement = Arrange(kernel, context.order, stages, outer);
  if (!arrangement) return false;
  if (arrangement->reduces_columns) {
    if (!CanReduceColumns(context, stages, arrangement->rows)) return false;
  } else if (arrangement->is_one_loop_nest) {
    return true;
  }
  // A row that cannot be kept is computed again by each loop nest, so the code grows as their
  // square.
  constexpr int kMostRereads = 8;
  int rereads = 0;
  for (const int index : stages) {
    const kernel::Stage& stage = kernel.stages[index];
    if (WantsChunks(context, *arrangement, stage.axes())) return false;
    if (AtWorst(kernel.axes.Volume(stage.reduced)) > kBlockVolume && !stage.reads.empty())
      ++rereads;
  }
  return !arrangement->rereads || rereads <= kMostRereads;
}

class RowScheduler {
 public:
  RowScheduler(const Context& context, const Arrangement& arrangement, GridPhase& phase)
      : context_(context),
        chips_(context.architecture.multiprocessors),
        arrangement_(arrangement),
        phase_(phase),
        kept_(KeepingRows(phase)),
        accesses_(AccessesOf(phase)) {
    for (const ThreadLoops& loop_nest : kept_.loop_nests) work_ += WorkOf(loop_nest);
    const auto volume = [&](const ThreadLoops& loop_nest) {
      return Estimate(VolumeOf(loop_nest.inner));
    };
    largest_ = std::ranges::max_element(phase.loop_nests, {}, volume) - phase.loop_nests.begin();
    const AxisSet axes = arrangement.rows | SetOf(phase.loop_nests[largest_].inner);
    schedule_.across_rows = GoesAcrossRows(context, arrangement.rows, axes);
    splits_ = arrangement.is_one_loop_nest && !arrangement.reduces_columns &&
              HasFreeAxis(context.kernel.axes.all()) && WantsChunks(context, arrangement, axes);
  }

  RowSchedule Run() && {
    ChooseVectors();
    if (arrangement_.reduces) {
      ChooseTeam();
      ChooseSteps();
    } else {
      ChoosePointwise();
    }
    ChooseBlocks();
    if (schedule_.keeping != Keeping::kNothing) phase_ = std::move(kept_);
    return std::move(schedule_);
  }

 private:
  Walk& longest() { return schedule_.walks[largest_]; }
  Dim Tiles() const { return CeilDiv(schedule_.rows, FloorDiv(schedule_.threads, schedule_.team)); }

  /// As many elements as make the narrowest large access 16 bytes, and the widest at most 32.
  int VectorAlong(const Expr& axis, bool may_have_tail) const {
    if (!HasFreeAxis(context_.kernel.axes.all())) return 1;
    const auto volume = [&](const Access& access) {
      return context_.kernel.axes.EstimateVolume(access.offset.axes());
    };
    std::vector<Access> large = accesses_;
    std::erase_if(large, [&](const Access& access) { return StrideOf(access.offset, axis) != 1; });
    if (large.empty()) return 1;
    const double largest = volume(std::ranges::max(large, {}, volume));
    std::erase_if(large, [&](const Access& access) { return volume(access) * 4 < largest; });
    const auto [narrowest, widest] =
        std::ranges::minmax(large, {}, [](const Access& access) { return access.type.bytes(); });
    int vector =
        std::min(kVectorBytes / narrowest.type.bytes(), 2 * kVectorBytes / widest.type.bytes());
    const auto is_aligned = [&](const Access& access) {
      return ExactQuotient(access.offset - Dim::Of(axis), vector).has_value();
    };
    const auto divides = [&] {
      return may_have_tail ? FloorDiv(ExtentOf(axis), vector) != 0
                           : ExactQuotient(ExtentOf(axis), vector).has_value();
    };
    while (vector > 1 && (!divides() || std::ranges::none_of(large, is_aligned) ||
                          vector * work_ > kUnrolledWork / 2))
      vector /= 2;
    return vector;
  }

  void ChooseVectors() {
    const bool across = schedule_.across_rows;
    const bool is_one_run = phase_.rows.empty() && kept_.locals == phase_.locals;
    for (const ThreadLoops& loop_nest : phase_.loop_nests) {
      Walk& walk = schedule_.walks.emplace_back();
      if (across || !loop_nest.inner.empty()) {
        const Expr& axis = (across ? phase_.rows : loop_nest.inner).back();
        walk.vector = VectorAlong(axis, is_one_run && loop_nest.inner.size() == 1);
        if (walk.vector > 1) walk.vector_axis = axis;
      }
      walk.vectors = FloorDiv(VolumeOf(loop_nest.inner), across ? 1 : walk.vector);
    }
    schedule_.rows = FloorDiv(VolumeOf(phase_.rows), across ? longest().vector : 1);
  }

  /// A thread with narrow vectors takes more of them, to have as many bytes in flight.
  int UsualSteps() { return longest().vector >= 4 ? 4 : 8; }

  void ChoosePointwise() {
    schedule_.team = schedule_.threads = kThreads;
    Walk& walk = longest();
    const Dim volume = VolumeOf(phase_.loop_nests[0].inner);
    const bool may_have_no_vector = !volume.is_constant() && walk.vectors * walk.vector != volume;
    const bool is_short = AtWorst(walk.vectors) < kLaunchVolume || may_have_no_vector;
    const int steps = is_short ? 1 : Unrolling(work_ * walk.vector, UsualSteps() / 2);
    walk.steps = steps;
    schedule_.chunks = CeilDiv(volume, kThreads * steps * walk.vector);
  }

  /// What each thread of such a team would hold with actions of that kind, summed over the locals.
  template <class Measure>
  double Held(int64_t team, Action::Kind kind, Measure measure) const {
    std::map<int64_t, double> locals;
    for (size_t s = 0; s < kept_.loop_nests.size(); ++s) {
      const Walk& walk = schedule_.walks[s];
      for (const Action& action : kept_.loop_nests[s].actions) {
        if (action.kind != kind) continue;
        locals[action.place.payload()] =
            std::ceil(AtWorst(walk.vectors) / team) * walk.vector * measure(action.place.type());
      }
    }
    double total = 0;
    for (const auto& [local, amount] : locals) total += amount;
    return total;
  }

  double Registers(int64_t team) const {
    return Held(team, Action::Kind::kKeep, RegistersOf) +
           Held(team, Action::Kind::kReduceColumns, RegistersOf);
  }

  void ChooseTeam() {
    const bool across = schedule_.across_rows;
    const Dim& vectors = longest().vectors;
    // The threads across rows: as many as there usually are, and as few as there may be.
    const int64_t usual =
        across ? std::min<int64_t>(PowerOfTwoAtLeast(AtWorst(schedule_.rows)), kWarp) : 1;
    const int64_t fewest = std::min<int64_t>(usual, kFewestAcross);
    schedule_.threads = kThreads;
    if (!across && !vectors.is_constant()) {
      schedule_.team = splits_ ? kThreads
                               : AsFactor(4 + Exceeds(vectors, kWarp) * (kWarp - 4) +
                                          Exceeds(vectors, kWarp * kWarp) * (kThreads - kWarp));
      return;
    }
    if (across && splits_ && !schedule_.rows.is_constant()) {
      schedule_.team = AsFactor(kThreads / 4 - Exceeds(schedule_.rows, 4) * (kThreads / 4 - 8));
      return;
    }

    const double length = splits_ ? AtWorst(vectors) : Estimate(vectors);
    // Along a row, a team reads whole cache lines if that leaves each thread a few elements.
    const double least =
        across ? 1
               : std::min<double>(std::min(length, length * longest().vector / 6), kFewestAcross);
    int64_t team =
        std::min(PowerOfTwoAtLeast(std::max(length / UsualSteps(), least)), kThreads / usual);
    const int most_threads =
        arrangement_.reduces_columns ? kMostKeepingThreads : context_.architecture.block_threads;
    const auto wants_more = [&] {
      const bool holds_much = vectors.is_constant() && Registers(team) > kKeptRegisters;
      return holds_much || AtWorst(schedule_.rows) * team < chips_ * kBusyThreads;
    };
    while (!splits_ && 2 * team * fewest <= most_threads && team < length && wants_more())
      team *= 2;
    schedule_.team = team;
    schedule_.threads = static_cast<int>(std::max<int64_t>(kThreads, team * fewest));
    ChooseKeeping(team);
  }

  void ChooseKeeping(int64_t team) {
    const double bytes = Held(team, Action::Kind::kKeep, [](Type type) { return type.bytes(); });
    const double elements = std::ceil(AtWorst(longest().vectors) / team) * longest().vector;
    const int registers =
        schedule_.threads <= kMostKeepingThreads ? kKeptRegisters : kKeptRegisters / 3;
    if (bytes == 0) return;
    if (Registers(team) <= registers && elements * work_ <= kUnrolledWork) {
      schedule_.keeping = Keeping::kRegisters;
    } else if ((bytes + sizeof(uint64_t)) * schedule_.threads <=
               context_.architecture.shared_bytes) {
      schedule_.keeping = Keeping::kSharedMemory;
    }
  }

  void ChooseSteps() {
    if (splits_) {
      const Dim wanted = FloorDiv(chips_ * kSplitBlocks, ir::Max(Tiles(), 1));
      const Dim possible = FloorDiv(longest().vectors, schedule_.team * (2 * UsualSteps()));
      schedule_.chunks = ir::Max(ir::Min(wanted, possible), 1);
    }
    for (size_t s = 0; s < kept_.loop_nests.size(); ++s) {
      Walk& walk = schedule_.walks[s];
      const ThreadLoops& loop_nest = kept_.loop_nests[s];
      if (loop_nest.inner.empty()) continue;
      walk.steps = CeilDiv(walk.vectors, schedule_.team * schedule_.chunks);
      // Registers can be indexed only by constants.
      const auto uses_registers = [&](const Action& action) {
        return action.kind == Action::Kind::kReduceColumns ||
               (action.kind == Action::Kind::kKeep && schedule_.keeping == Keeping::kRegisters);
      };
      const bool must_unroll = std::ranges::any_of(kept_.loop_nests, [&](const ThreadLoops& other) {
        return other.inner == loop_nest.inner && std::ranges::any_of(other.actions, uses_registers);
      });
      const int unroll = Unrolling(WorkOf(loop_nest) * walk.vector, UsualSteps());
      walk.unroll = must_unroll || AtWorst(walk.steps) <= unroll ? 0 : unroll;
    }
    // Rounding the steps up may have left the last chunks with nothing.
    if (splits_ && longest().steps.is_constant() && schedule_.team.is_constant())
      schedule_.chunks = CeilDiv(longest().vectors, schedule_.team * longest().steps);
  }

  void ChooseBlocks() {
    schedule_.tasks = AsFactor(Tiles()) * AsFactor(schedule_.chunks);
    schedule_.blocks = schedule_.tasks;
    if (arrangement_.reduces_columns) {
      // Each block leaves a row of partial results, so they are few.
      const Dim busy = ir::Min(schedule_.tasks, chips_ * kBusyThreads / schedule_.threads);
      schedule_.blocks = ir::Max(busy, CeilDiv(schedule_.tasks, kColumnSteps));
      schedule_.resident_blocks = kMostKeepingThreads / schedule_.threads;
    }
    schedule_.blocks = ir::Min(schedule_.blocks, context_.architecture.grid_blocks);
  }

  const Context& context_;
  int chips_;
  const Arrangement& arrangement_;
  GridPhase& phase_;
  GridPhase kept_;  // The phase, were its rows kept.
  std::vector<Access> accesses_;
  int work_ = 0;
  size_t largest_ = 0;  // The loop nest with the most points.
  bool splits_ = false;
  RowSchedule schedule_{};
};

}  // namespace

int64_t PowerOfTwoAtLeast(double size) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::clamp(size, 1.0, 0x1p62))));
}

int HoistedWork(const kernel::Kernel& kernel) {
  constexpr int kHiddenByMemory = 16;
  constexpr int kHiddenByLaunch = 200;
  const kernel::Axes axes(ir::PostOrder(kernel.Roots()));
  const auto is_large = [&](const Expr& root) {
    return AtWorst(axes.Volume(root.axes())) > kLaunchVolume;
  };
  return std::ranges::any_of(ir::PostOrder(kernel.Roots()), is_large) ? kHiddenByMemory
                                                                      : kHiddenByLaunch;
}

Arrangement ArrangePhases(kernel::StagedKernel& kernel, const Context& context) {
  FormPhases(kernel, [&](std::span<const int> stages, AxisSet outer) {
    return SuitsOnePhase(context, stages, outer);
  });
  // The temporaries that follow are only further stores of a loop nest, so they must not change it.
  const kernel::Phase& first = kernel.phases[0];
  const std::optional<Arrangement> arrangement =
      Arrange(kernel, context.order, StagesOf(first), first.outer);
  if (!arrangement) throw InternalError("a phase has no arrangement in rows");
  // Writing a float and reading it back takes about as long as so many operations.
  constexpr int kRoundTripWork = 80;
  KeepCostlyValues(kernel, [](const kernel::Phase&, bool) { return kRoundTripWork; });
  return *arrangement;
}

std::optional<TileSchedule> ScheduleTiles(const Context& context, const GridPhase& phase) {
  constexpr int kMostTileBytes = 32768;
  constexpr int64_t kFewestElements = 4096;
  const std::vector<Expr>& axes = phase.loop_nests[0].inner;
  if (axes.size() < 2 || AtWorst(VolumeOf(axes)) < kFewestElements) return {};
  if (!ConditionOf(phase.loop_nests[0].actions.back().value).is_true()) return {};
  TileSchedule schedule{.threads = kThreads, .across = axes.back()};
  std::vector<Access> against = AccessesOf(phase);
  std::erase_if(against, [&](const Access& access) {
    const Expr fast = access.FastAxis();
    return !fast.defined() || access.IsIndirect() ||
           access.StrideAlong(schedule.across).value_or(0) <= 1;
  });
  if (against.empty()) return {};
  const Access largest = std::ranges::max(against, {}, [&](const Access& access) {
    return context.kernel.axes.EstimateVolume(access.offset.axes()) * access.type.bytes();
  });
  schedule.down = largest.FastAxis();

  // A side is a cache line. Where an axis is shorter, the other takes up the room.
  const int64_t side = largest.type.bytes() <= 2 ? 2 * kWarp : kWarp;
  const int64_t whole_width = PowerOfTwoAtLeast(AtWorst(ExtentOf(schedule.across)));
  const int64_t whole_height = PowerOfTwoAtLeast(AtWorst(ExtentOf(schedule.down)));
  const int64_t width = std::min(whole_width, side * side / std::min(whole_height, side));
  const int64_t height = std::min(whole_height, side * side / width);
  if (width * height < kThreads) return {};
  schedule.width = static_cast<int>(width);
  schedule.height = static_cast<int>(height);
  schedule.unroll = Unrolling(WorkOf(phase.loop_nests[0]), 16);
  int64_t bytes = 0;
  for (const Access& access : against) {
    if (access.FastAxis() != schedule.down) continue;
    bytes += width * (height + 1) * access.type.bytes();
    if (bytes <= kMostTileBytes) schedule.transposed.push_back(access.load);
  }
  schedule.tasks = 1;
  for (const Expr& axis : axes) {
    const int64_t length = axis == schedule.across ? width : axis == schedule.down ? height : 1;
    schedule.tasks *= AsFactor(CeilDiv(ExtentOf(axis), length));
  }
  schedule.blocks = ir::Min(schedule.tasks, context.architecture.grid_blocks);
  return schedule;
}

RowSchedule ScheduleRows(const Context& context, const Arrangement& arrangement, GridPhase& phase) {
  return RowScheduler(context, arrangement, phase).Run();
}

}  // namespace cinn::backend::cuda
