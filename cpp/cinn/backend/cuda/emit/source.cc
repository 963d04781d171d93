// Takes one phase after another off a kernel. What remains reads the temporaries that the phase
// wrote, and reduces its partial results, so those are combined by whatever needs them.
#include "cinn/backend/cuda/emit/source.h"

#include <algorithm>
#include <set>

#include "cinn/backend/cuda/emit/bodies.h"
#include "cinn/backend/cuda/gemm/matrices.h"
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
    TakeGemm();
    TakePhases();
    source_.text = prelude_.str() + source_.text;
    return std::move(source_);
  }

 private:
  /// Has the rest read what has been stored.
  void ReadTemporaries() {
    std::vector<Expr> roots = rest_.Roots();
    Rewrite(roots, std::exchange(stored_, {}));
    rest_.SetRoots(roots);
  }

  void DropOutput(int64_t buffer) {
    std::erase_if(rest_.outputs,
                  [&](const kernel::Output& output) { return output.buffer == buffer; });
  }

  /// Leaves the epilogue, or everything if there is no product that is worth it.
  void TakeGemm() {
    MergeAxes(rest_);
    const std::optional<kernel::Contraction> contraction = FindPlainContraction(rest_);
    if (!contraction) return;
    const StagedKernel staged = FindStages(rest_, HoistedWork(rest_));
    const Context context{architecture_, staged, kernel::AxisOrder(staged), partial_axes_};
    const Gemm product = InOrder(*contraction, context.order);
    const GemmWay way = ChooseWay(context, rest_, product);
    if (way == GemmWay::kCublas) CallCublas(ForCublas(product, rest_));
    if (way == GemmWay::kTiles) MultiplyTiles(context, product);
    ReadTemporaries();
  }

  void CallCublas(const Gemm& product) {
    const Matrix lhs = Operand(product.lhs, AxesOfLhs(product));
    const Matrix rhs = Operand(product.rhs, AxesOfRhs(product));
    const MatrixAxes axes = AxesOfSum(product);
    Expr place = DirectOutput(product, rest_);
    std::optional<Matrix> result = place.defined() ? AsMatrix(place, axes) : std::nullopt;
    if (!result) {
      place = AddTemporary(product.sum.type(), axes.All());
      result = TemporaryAsMatrix(place, axes);
    }
    DropOutput(place.payload());
    stored_[product.sum] = place;
    runtime::Plan::GpuMatmul step = MatmulStep(product, lhs, rhs, *result);
    step.uses_tf32 = architecture_.allows_tf32 && lhs.type == Float(32);
    source_.functions.push_back({step, Describe(step)});
  }

  /// Writes `value` to a temporary first, unless cuBLAS can read it where it is.
  Matrix Operand(const Expr& value, const MatrixAxes& axes) {
    if (const std::optional<Matrix> matrix = AsMatrix(value, axes)) return *matrix;
    const Expr temporary = AddTemporary(value.type(), axes.All());
    const kernel::Output copy{static_cast<int>(temporary.payload()), temporary.operand(0), value};
    std::vector<kernel::Output> outputs = std::exchange(rest_.outputs, {copy});
    TakePhases();
    rest_.outputs = std::move(outputs);
    return TemporaryAsMatrix(temporary, axes);
  }

  void MultiplyTiles(const Context& context, const Gemm& product) {
    const GemmTiling schedule = ScheduleGemm(context, rest_, product);
    ThreadLoops epilogue;
    Expr partial_axis;
    if (schedule.has_epilogue) {
      for (const auto& [buffer, offset, value] : std::exchange(rest_.outputs, {}))
        epilogue.actions.push_back({Kind::kStore, value, Load(value.type(), buffer, offset)});
    } else {
      if (schedule.chunks != 1) partial_axis = AddPartialAxis(context, schedule.chunks);
      const Expr place = AddPartials(product.sum, AxesOfSum(product).All(), partial_axis, true);
      epilogue.actions.push_back({Kind::kStore, product.sum, place});
    }
    const Expr sum = LocalSum(product);
    RewriteValues(epilogue.actions, {{product.sum, sum}});
    const ThreadLoops terms{product.depth, {{Kind::kReduceRow, product.lhs * product.rhs, sum}}};
    Writer out(prelude_, buffers_, HasNarrowIndices({AxesOfSum(product).All(), {terms, epilogue}}));
    WriteGemm(out, product, schedule, epilogue, partial_axis);
    // Asking for no more lets the assembler take the registers that it needs.
    AddFunction(out, {.blocks = schedule.blocks, .threads = schedule.threads},
                schedule.str(product), /*resident_blocks=*/1);
  }

  void TakePhases() {
    while (!rest_.outputs.empty()) {
      MergeAxes(rest_);
      StagedKernel staged = FindStages(rest_, HoistedWork(rest_));
      partial_axes_ &= staged.axes.all();
      const Context context{architecture_, staged, kernel::AxisOrder(staged), partial_axes_};
      TakeFirstPhase(context, ArrangePhases(staged, context));
      ReadTemporaries();
    }
  }

  void TakeFirstPhase(const Context& context, const Arrangement& arrangement) {
    const StagedKernel& staged = context.kernel;
    const std::vector<int> members = StagesOf(staged.phases[0]);
    read_later_.clear();
    for (int stage = 0; stage < std::ssize(staged.stages); ++stage) {
      if (!std::ranges::binary_search(members, stage))
        read_later_.insert(staged.stages[stage].reads.begin(), staged.stages[stage].reads.end());
    }
    GridPhase phase = BuildPhase(context, arrangement);

    if (const auto tiles = arrangement.reduces ? std::nullopt : ScheduleTiles(context, phase)) {
      Writer out(prelude_, buffers_, HasNarrowIndices(phase));
      WriteTiles(out, phase, *tiles);
      return AddFunction(out, {.blocks = tiles->blocks, .threads = tiles->threads}, tiles->str());
    }
    RowSchedule rows = ScheduleRows(context, arrangement, phase);
    const Expr partial_axis = StoreReductions(context, phase, rows);
    Writer out(prelude_, buffers_, HasNarrowIndices(phase));
    const int shared_bytes = WriteRows(out, phase, rows, partial_axis);
    AddFunction(out, {.blocks = rows.blocks, .threads = rows.threads, .shared_bytes = shared_bytes},
                rows.str(phase), rows.resident_blocks);
  }

  /// The first phase, but for the stores of its reductions, which depend on the schedule.
  GridPhase BuildPhase(const Context& context, const Arrangement& arrangement) {
    GridPhase phase{context.order.Of(arrangement.rows)};
    reduced_.clear();
    for (const kernel::LoopNest& loop_nest : context.kernel.phases[0].loop_nests) {
      if (phase.loop_nests.empty() ||
          (!arrangement.is_one_loop_nest && !phase.loop_nests.back().actions.empty()))
        phase.loop_nests.emplace_back();
      phase.loop_nests.back().inner = context.order.Of(loop_nest.axes & ~arrangement.rows);
      std::vector<Action>& actions = phase.loop_nests.back().actions;
      for (const int index : loop_nest.stages) {
        const Stage& stage = context.kernel.stages[index];
        const Type type = stage.value.type();
        const std::vector<Expr> kept = context.order.Of(stage.kept);
        if (stage.reduced != 0) {
          const Kind kind =
              stage.kept == arrangement.rows ? Kind::kReduceRow : Kind::kReduceColumns;
          const Expr& local = reduced_[stage.value] = Local(type, phase.locals++, kept);
          actions.push_back({kind, stage.body(), local, CombinerOf(stage.value)});
        } else if (!stage.is_temporary()) {
          actions.push_back({Kind::kStore, stage.value, Load(type, stage.buffer, stage.offset)});
          DropOutput(stage.buffer);
        } else if (read_later_.contains(index)) {
          actions.push_back(
              {Kind::kStore, stage.value, stored_[stage.value] = AddTemporary(type, kept)});
        }
      }
    }
    for (ThreadLoops& loop_nest : phase.loop_nests) RewriteValues(loop_nest.actions, reduced_);
    return phase;
  }

  /// Stores the reductions that later phases read. Gives the axis of partial results, if any are.
  Expr StoreReductions(const Context& context, GridPhase& phase, RowSchedule& schedule) {
    const StagedKernel& staged = context.kernel;
    Expr partial_axis;
    ThreadLoops row_stores;
    for (const int index : read_later_) {
      const Stage& stage = staged.stages[index];
      if (!reduced_.contains(stage.value)) continue;
      const bool is_row = stage.kept == SetOf(phase.rows);
      const Dim parts = is_row ? schedule.chunks : schedule.blocks;
      const std::vector<Expr> kept = context.order.Of(stage.kept);
      ThreadLoops& stores = is_row ? row_stores : phase.column_stores;
      if (!is_row) stores.inner = kept;
      const Expr own_axis = parts == 1 ? Expr() : AddPartialAxis(context, parts);
      if (own_axis.defined()) partial_axis = own_axis;
      // The next phase then reads the parts as this one read its elements.
      const Expr place = AddPartials(stage.value, kept, own_axis, !is_row || schedule.across_rows);
      stores.actions.push_back({Kind::kStore, reduced_.at(stage.value), place});
    }
    if (!row_stores.actions.empty()) {
      phase.loop_nests.push_back(std::move(row_stores));
      Walk walk = schedule.across_rows ? schedule.walks[0] : Walk{};
      schedule.walks.push_back({walk.vector_axis, walk.vector, /*vectors=*/1});
    }
    return partial_axis;
  }

  Expr AddPartialAxis(const Context& context, const Dim& parts) {
    Expr axis = FreeAxis(context.kernel.axes.all(), parts);
    partial_axes_ |= axis.axes();
    return axis;
  }

  /// Adds the temporary from which later phases take `reduction`, and gives its Load. If
  /// `partial_axis` is defined, they combine the parts along it.
  Expr AddPartials(const Expr& reduction, std::vector<Expr> layout, const Expr& partial_axis,
                   bool is_outermost) {
    if (!partial_axis.defined()) return stored_[reduction] = AddTemporary(reduction.type(), layout);
    layout.insert(is_outermost ? layout.begin() : layout.end(), partial_axis);
    Expr place = AddTemporary(reduction.type(), layout);
    stored_[reduction] = Reduce(CombinerOf(reduction), place, {partial_axis});
    return place;
  }

  /// Gives the Load that reads it.
  Expr AddTemporary(Type type, const std::vector<Expr>& layout) {
    ir::Index index;
    Shape shape;
    for (const Expr& axis : layout) {
      index.push_back(Dim::Of(axis));
      shape.push_back(ExtentOf(axis));
    }
    const int buffer = static_cast<int>(buffers_.size());
    buffers_.push_back({Str("temporary", buffer), type});
    source_.temporaries.push_back({type, ElementCount(shape)});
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
  std::set<int> read_later_;  // Temporaries.
  ir::ExprMap reduced_;       // The local that holds each reduction.
  ir::ExprMap stored_;        // How later phases read each temporary.
};

}  // namespace

Source GenerateSource(kernel::Kernel kernel, const Architecture& architecture) {
  ShareReciprocals(kernel);
  return Generator(std::move(kernel), architecture).Run();
}

}  // namespace cinn::backend::cuda
