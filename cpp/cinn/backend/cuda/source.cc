// Takes one phase after another off a kernel. What remains reads the tables that the phase wrote,
// and reduces its partial results, so those are combined by whatever needs them.
#include "cinn/backend/cuda/source.h"

#include <algorithm>
#include <set>

#include "cinn/backend/cuda/bodies.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/align.h"
#include "cinn/kernel/reciprocals.h"

namespace cinn::backend::cuda {
namespace {

using kernel::Stage;
using kernel::StagedKernel;
using Kind = Action::Kind;

class Generator {
 public:
  Generator(kernel::Kernel kernel, const Architecture& architecture)
      : rest_(std::move(kernel)), architecture_(architecture) {
    for (const kernel::Buffer& buffer : rest_.buffers)
      buffers_.push_back(
          {Str(buffer.is_output ? "out" : "in", buffers_.size()), buffer.variable.type()});
  }

  Source Run() && {
    while (!rest_.outputs.empty()) {
      MergeAxes(rest_);
      StagedKernel staged = FindStages(rest_, HoistedWork(rest_));
      partial_axes_ &= staged.axes.all();
      const Context context{architecture_, staged, kernel::AxisOrder(staged), partial_axes_};
      ArrangePhases(staged, context);
      TakeFirstPhase(context);
      std::vector<Expr> roots = rest_.Roots();
      Rewrite(roots, std::exchange(stored_, {}));
      rest_.SetRoots(roots);
    }
    source_.text = prelude_.str() + source_.text;
    return std::move(source_);
  }

 private:
  void TakeFirstPhase(const Context& context) {
    const StagedKernel& staged = context.kernel;
    std::vector<int> members;
    for (const kernel::Sweep& sweep : staged.phases[0].sweeps)
      members.insert(members.end(), sweep.stages.begin(), sweep.stages.end());
    std::ranges::sort(members);
    read_later_.clear();
    for (int stage = 0; stage < std::ssize(staged.stages); ++stage) {
      if (!std::ranges::binary_search(members, stage))
        read_later_.insert(staged.stages[stage].reads.begin(), staged.stages[stage].reads.end());
    }
    const std::optional<Arrangement> arrangement =
        Arrange(staged, context.order, members, staged.phases[0].outer);
    if (!arrangement) throw InternalError("a phase has no arrangement in rows");
    Phase phase = BuildPhase(context, *arrangement);

    if (const auto tiles = arrangement->reduces ? std::nullopt : ScheduleTiles(context, phase)) {
      Writer out(prelude_, buffers_, HasNarrowIndices(phase));
      WriteTiles(out, phase, *tiles);
      return AddFunction(out, {.blocks = tiles->blocks, .threads = tiles->threads}, tiles->str());
    }
    RowSchedule rows = ScheduleRows(context, *arrangement, phase);
    const Expr partial_axis = StoreReductions(context, phase, rows);
    Writer out(prelude_, buffers_, HasNarrowIndices(phase));
    const int shared_bytes = WriteRows(out, phase, rows, partial_axis);
    AddFunction(out, {.blocks = rows.blocks, .threads = rows.threads, .shared_bytes = shared_bytes},
                rows.str(phase), rows.resident_blocks);
  }

  /// The first phase, but for the stores of its reductions, which depend on the schedule.
  Phase BuildPhase(const Context& context, const Arrangement& arrangement) {
    Phase phase{context.order.Of(arrangement.rows)};
    reduced_.clear();
    for (const kernel::Sweep& sweep : context.kernel.phases[0].sweeps) {
      if (phase.sweeps.empty() ||
          (!arrangement.is_one_sweep && !phase.sweeps.back().actions.empty()))
        phase.sweeps.emplace_back();
      phase.sweeps.back().inner = context.order.Of(sweep.axes & ~arrangement.rows);
      std::vector<Action>& actions = phase.sweeps.back().actions;
      for (const int index : sweep.stages) {
        const Stage& stage = context.kernel.stages[index];
        const Type type = stage.value.type();
        const std::vector<Expr> kept = context.order.Of(stage.kept);
        if (stage.reduced != 0) {
          const Kind kind =
              stage.kept == arrangement.rows ? Kind::kReduceRow : Kind::kReduceColumns;
          const Expr& local = reduced_[stage.value] = Local(type, phase.locals++, kept);
          actions.push_back({kind, stage.body(), local, CombinerOf(stage.value)});
        } else if (!stage.is_table()) {
          actions.push_back({Kind::kStore, stage.value, Load(type, stage.buffer, stage.offset)});
          std::erase_if(rest_.outputs, [&](const kernel::Output& output) {
            return output.buffer == stage.buffer;
          });
        } else if (read_later_.contains(index)) {
          actions.push_back(
              {Kind::kStore, stage.value, stored_[stage.value] = AddTable(type, kept)});
        }
      }
    }
    for (Sweep& sweep : phase.sweeps) RewriteValues(sweep.actions, reduced_);
    return phase;
  }

  /// Stores the reductions that later phases read. Gives the axis of partial results, if any are.
  Expr StoreReductions(const Context& context, Phase& phase, RowSchedule& schedule) {
    const StagedKernel& staged = context.kernel;
    Expr partial_axis;
    Sweep row_stores;
    for (const int index : read_later_) {
      const Stage& stage = staged.stages[index];
      if (!reduced_.contains(stage.value)) continue;
      const bool is_row = stage.kept == SetOf(phase.rows);
      const Dim parts = is_row ? schedule.chunks : schedule.blocks;
      std::vector<Expr> layout = context.order.Of(stage.kept);
      Sweep& stores = is_row ? row_stores : phase.column_stores;
      if (!is_row) stores.inner = layout;
      if (parts != 1) {
        partial_axis = FreeAxis(staged.axes.all(), parts);
        partial_axes_ |= partial_axis.axes();
        // The next phase then reads them as this one read its elements.
        layout.insert(is_row && !schedule.across_rows ? layout.end() : layout.begin(),
                      partial_axis);
      }
      const Expr place = AddTable(stage.value.type(), layout);
      stores.actions.push_back({Kind::kStore, reduced_.at(stage.value), place});
      stored_[stage.value] =
          parts == 1 ? place : Reduce(CombinerOf(stage.value), place, {partial_axis});
    }
    if (!row_stores.actions.empty()) {
      phase.sweeps.push_back(std::move(row_stores));
      Walk walk = schedule.across_rows ? schedule.walks[0] : Walk{};
      schedule.walks.push_back({walk.vector_axis, walk.vector, /*vectors=*/1});
    }
    return partial_axis;
  }

  /// Gives the Load that reads it.
  Expr AddTable(Type type, const std::vector<Expr>& layout) {
    ir::Index index;
    Shape shape;
    for (const Expr& axis : layout) {
      index.push_back(Dim::Of(axis));
      shape.push_back(ExtentOf(axis));
    }
    const int buffer = static_cast<int>(buffers_.size());
    buffers_.push_back({Str("table", buffer), type});
    source_.tables.push_back({type, ElementCount(shape)});
    return Load(type, buffer, ir::Flatten(index, shape).expr());
  }

  void AddFunction(const Writer& out, runtime::Plan::GpuLaunch launch, std::string schedule,
                   int resident_blocks = 0) {
    launch.function = Str("phase", source_.functions.size());
    source_.text += "\n" + out.Finish(launch, resident_blocks);
    source_.functions.push_back({std::move(launch), std::move(schedule)});
  }

  kernel::Kernel rest_;
  const Architecture& architecture_;
  AxisSet partial_axes_ = 0;
  std::vector<Buffer> buffers_;
  Prelude prelude_;
  Source source_;

  // Of the present phase.
  std::set<int> read_later_;  // Tables.
  ir::ExprMap reduced_;       // The local that holds each reduction.
  ir::ExprMap stored_;        // How later phases read each table.
};

}  // namespace

Source GenerateSource(kernel::Kernel kernel, const Architecture& architecture) {
  ShareReciprocals(kernel);
  return Generator(std::move(kernel), architecture).Run();
}

}  // namespace cinn::backend::cuda
