// The body of a function in which teams of threads take rows.
#include <algorithm>
#include <set>

#include "cinn/backend/cuda/emit/bodies.h"
#include "cinn/backend/cuda/emit/point.h"
#include "cinn/ir/bounds.h"

namespace cinn::backend::cuda {
namespace {

using ir::IrNodeTy;
using Kind = Action::Kind;

/// A float sum takes at most this many elements before it moves on to a float64.
constexpr int kSumLength = 64;

class RowWriter {
 public:
  RowWriter(Writer& out, const GridPhase& phase, const RowSchedule& schedule,
            const Expr& partial_axis)
      : out_(out),
        phase_(phase),
        schedule_(schedule),
        partial_axis_(partial_axis),
        team_(out.Size(schedule.team)),
        teams_(FloorDiv(schedule.threads, schedule.team)),
        taken_(SetOf(phase.rows) | (partial_axis.defined() ? partial_axis.axes() : 0)) {
    for (const ThreadLoops& loop_nest : phase.loop_nests) taken_ |= SetOf(loop_nest.inner);
  }

  int Run() {
    PlaceThread();
    for (size_t s = 0; s < phase_.loop_nests.size(); ++s) DeclareArrays(s);
    out_.ForEachTask(schedule_.tasks, schedule_.blocks, [&](const std::string& task) {
      PlaceTask(task);
      for (size_t s = 0; s < phase_.loop_nests.size(); ++s) WriteLoopNest(s);
    });
    if (!phase_.column_stores.actions.empty()) WriteColumns();
    return shared_bytes_;
  }

 private:
  void PlaceThread() {
    if (teams_ == 1) {
      out_.DefinePosition("member", "threadIdx.x");
    } else {
      const bool across = schedule_.across_rows;
      const std::string divisor = across ? out_.Size(teams_) : team_;
      out_.DefinePosition("team", Str("threadIdx.x ", across ? "% " : "/ ", divisor));
      out_.DefinePosition("member", Str("threadIdx.x ", across ? "/ " : "% ", divisor));
    }
    const bool spans_warps =
        schedule_.across_rows ? schedule_.team != 1 : !IsInWarp(schedule_.team);
    if ((phase_.locals > 0 && spans_warps) || !phase_.column_stores.actions.empty())
      out_.Line("__shared__ uint64 exchange[", schedule_.threads, "];");
    if (schedule_.keeping == RowSchedule::Keeping::kSharedMemory)
      out_.Line("extern __shared__ __align__(16) unsigned char held[];");
  }

  static bool IsInWarp(const Dim& span) { return span.is_constant() && span.constant() <= kWarp; }

  /// The number of the present element, among those of the loop nest that this thread takes.
  static std::string ElementNumber(const Walk& walk) {
    if (walk.steps == 1) return walk.vector == 1 ? "0" : std::string(kLane);
    return walk.vector == 1 ? "step" : Str("step * ", walk.vector, " + ", kLane);
  }

  /// Runs `statement` for each of `count` elements, with the text that picks it from an array.
  void ForEach(const Dim& count, const std::function<void(const std::string&)>& statement) {
    out_.Loop("e", count, 0, [&] { statement("[e]"); });
  }

  /// Declares the locals that have an element for each point that the thread takes.
  void DeclareArrays(size_t s) {
    const Walk& walk = schedule_.walks[s];
    const Dim count = walk.steps * walk.vector;
    for (const Action& action : phase_.loop_nests[s].actions) {
      const bool keeps = action.kind == Kind::kKeep;
      if ((!keeps && action.kind != Kind::kReduceColumns) ||
          !declared_.insert(action.place.payload()).second)
        continue;
      const std::string name = LocalName(action);
      const Type type = action.place.type();
      if (keeps && schedule_.keeping == RowSchedule::Keeping::kSharedMemory) {
        // Each thread reads back only what it wrote, so no barrier is needed.
        out_.Line(TypeName(type), "* const ", name, " = reinterpret_cast<", TypeName(type),
                  "*>(held + ", shared_bytes_, ") + threadIdx.x;");
        out_.BindLocal(action.place,
                       Str(name, "[(", ElementNumber(walk), ") * ", schedule_.threads, "]"));
        shared_bytes_ += static_cast<int>(count.constant()) * schedule_.threads * type.bytes();
        continue;
      }
      out_.Line(TypeName(type), " ", name, "[", count, "];");
      out_.BindLocal(action.place, Str(name, "[", ElementNumber(walk), "]"));
      if (!keeps)
        ForEach(count, [&](const std::string& at) {
          out_.Line(name, at, " = ", IdentityOf(action), ";");
        });
    }
  }

  static std::string LocalName(const Action& action) {
    return Str(action.kind == Kind::kKeep ? "kept" : "reduced", -1 - action.place.payload());
  }

  static std::string IdentityOf(const Action& reduction) {
    return ConstantText(Identity(reduction.combiner, reduction.place.type())).code;
  }

  /// As Writer::PlaceAxes, where `position` counts the vectors of `walk`.
  std::string Place(std::vector<Expr> axes, const Walk& walk, const std::string& position,
                    const Dim& count, bool may_exceed) {
    for (Expr& axis : axes) {
      if (axis == walk.vector_axis) axis = InVectors(axis, walk.vector);
    }
    return out_.PlaceAxes(axes, position, count, may_exceed);
  }

  void PlaceTask(const std::string& task) {
    std::string tile = task;
    if (schedule_.chunks != 1) {
      const std::string chunks = out_.Size(schedule_.chunks);
      out_.DefinePosition("chunk", phase_.rows.empty() ? task : Str(task, " % ", chunks));
      tile = Str(task, " / ", chunks);
      if (partial_axis_.defined()) out_.BindCounter(partial_axis_, "chunk");
    }
    if (phase_.rows.empty()) return;
    out_.DefinePosition("row", teams_ == 1 ? tile : Str(tile, " * ", out_.Size(teams_), " + team"));
    has_row_ = Place(phase_.rows, schedule_.walks[0], "row", schedule_.rows,
                     !ExactQuotient(schedule_.rows, teams_));
  }

  void WriteLoopNest(size_t s) {
    const ThreadLoops& loop_nest = phase_.loop_nests[s];
    const Walk& walk = schedule_.walks[s];
    std::vector<Action> reductions = loop_nest.actions;
    std::erase_if(reductions, [](const Action& action) { return action.kind != Kind::kReduceRow; });
    const int flush_steps = std::max(kSumLength / (schedule_.across_rows ? 1 : walk.vector), 1);
    const auto is_long_sum = [&](const Action& reduction) {
      return reduction.combiner == IrNodeTy::Add && reduction.place.type().is_float() &&
             !ProvablyAtMost(walk.steps, flush_steps);
    };
    const auto total = [](const Action& sum) { return LocalName(sum) + "_total"; };

    for (const Action& reduction : reductions) {
      DeclareRowValue(TypeName(reduction.place.type()), LocalName(reduction),
                      IdentityOf(reduction));
      out_.BindLocal(reduction.place,
                     LocalName(reduction) + (RowVector() == 1 ? "" : Str("[", kLane, "]")));
      if (is_long_sum(reduction)) DeclareRowValue("double", total(reduction), "0");
    }
    WriteSteps(loop_nest, walk, has_row_, [&] {
      if (std::ranges::none_of(reductions, is_long_sum)) return;
      out_.Block(If(Str("step % ", flush_steps, " == ", flush_steps - 1)), [&] {
        ForEachRow([&](const std::string& at) {
          for (const Action& sum : reductions) {
            if (!is_long_sum(sum)) continue;
            out_.Line(total(sum), at, " += ", LocalName(sum), at, ";");
            out_.Line(LocalName(sum), at, " = 0;");
          }
        });
      });
    });
    if (!schedule_.across_rows) WriteTail(loop_nest, walk);
    for (const Action& reduction : reductions) {
      ForEachRow([&](const std::string& at) {
        const std::string value = LocalName(reduction) + at;
        if (is_long_sum(reduction)) out_.Line(value, " += ", total(reduction), at, ";");
        Combine(reduction, value, schedule_.across_rows ? teams_ : 1, schedule_.team);
      });
    }
  }

  /// The rows that a thread has at once.
  int RowVector() const { return schedule_.across_rows ? schedule_.walks[0].vector : 1; }

  void ForEachRow(const std::function<void(const std::string&)>& statement) {
    RowVector() == 1 ? statement("") : ForEach(RowVector(), statement);
  }

  void DeclareRowValue(const std::string& type, const std::string& name, const std::string& value) {
    if (RowVector() == 1) return out_.Line(type, " ", name, " = ", value, ";");
    out_.Line(type, " ", name, "[", RowVector(), "] = {", Join(std::vector(RowVector(), value)),
              "};");
  }

  /// `condition` is that for any effect. `after_step` ends each turn of the loop, if there is one.
  void WriteSteps(const ThreadLoops& loop_nest, const Walk& walk, const std::string& condition,
                  const Writer::Body& after_step) {
    Expr lane;
    ir::ExprMap in_vectors;
    if (walk.vector > 1) {
      lane = FreeAxis(taken_, walk.vector);
      const Dim first = Dim::Of(InVectors(walk.vector_axis, walk.vector)) * walk.vector;
      in_vectors.emplace(walk.vector_axis, (first + Dim::Of(lane)).expr());
    }
    const std::vector<Action> actions = Expanded(loop_nest.actions, in_vectors);
    const bool is_chunked =
        schedule_.chunks != 1 && (!loop_nest.inner.empty() || phase_.locals == 0);
    const bool may_exceed =
        walk.vectors != walk.steps * schedule_.team * (is_chunked ? schedule_.chunks : 1);
    if (walk.steps == 1) {
      const std::string position = is_chunked ? Str("chunk * ", team_, " + member") : "member";
      const std::string is_inside = may_exceed ? Str(position, " < ", out_.Size(walk.vectors)) : "";
      return out_.Block(If(AllOf({condition, is_inside})), [&] {
        if (!loop_nest.inner.empty())
          Place(loop_nest.inner, walk, out_.DefinePosition("point", position), 0, false);
        WritePoint(out_, actions, lane, "");
      });
    }
    out_.Hoist(ValuesOf(actions), SetOf(loop_nest.inner) | (lane.defined() ? lane.axes() : 0));
    out_.Loop("step", walk.steps, walk.unroll, [&] {
      const std::string step =
          is_chunked ? Str("(chunk * ", out_.Size(walk.steps), " + step)") : "step";
      out_.DefinePosition("point", Str(step, " * ", team_, " + member"));
      const std::string has_point = Place(loop_nest.inner, walk, "point", walk.vectors, may_exceed);
      WritePoint(out_, actions, lane, AllOf({condition, has_point}));
      after_step();
    });
  }

  /// The elements that whole vectors leave.
  void WriteTail(const ThreadLoops& loop_nest, const Walk& walk) {
    const Dim covered = walk.vectors * walk.vector;
    const Dim volume = VolumeOf(loop_nest.inner);
    if (covered == volume) return;
    const std::string goes_on =
        AllOf({schedule_.chunks == 1 ? "" : "chunk == 0", "point < " + out_.Size(volume)});
    out_.Line("#pragma unroll 1");
    out_.Block(Str("for (", out_.position_type(), " point = ", out_.Size(covered), " + member; ",
                   goes_on, "; point += ", team_, ") "),
               [&] {
                 out_.BindAxes(loop_nest.inner, "point");
                 WritePoint(out_, Expanded(loop_nest.actions), {}, "");
               });
  }

  /// Replaces `value` by its combination over `count` threads that are `stride` apart.
  void Combine(const Action& reduction, const std::string& value, const Dim& stride,
               const Dim& count) {
    if (count == 1) return;
    const Type type = reduction.place.type();
    const std::string combine =
        Str("[](", TypeName(type), " a, ", TypeName(type), " b) { return ",
            BinaryText(out_.prelude(), reduction.combiner, type, {"a"}, {"b"}).code, "; }");
    const bool in_warp = IsInWarp(stride * count);
    std::string_view helper = out_.prelude().Use("reduce_in_warp");
    if (!in_warp) helper = out_.prelude().Use("reduce_in_block");
    out_.Line(value, " = ", helper, "(", value, ", ", out_.Size(stride), ", ", out_.Size(count),
              ", ", combine, in_warp ? "" : ", exchange", ");");
  }

  /// Combines what the teams hold for each column, and stores the block's partial results.
  void WriteColumns() {
    const Walk* columns = nullptr;
    for (size_t s = 0; s < phase_.loop_nests.size(); ++s) {
      for (const Action& action : phase_.loop_nests[s].actions) {
        if (action.kind != Kind::kReduceColumns) continue;
        columns = &schedule_.walks[s];
        if (teams_ == 1) continue;
        ForEach(columns->steps * columns->vector, [&](const std::string& at) {
          Combine(action, LocalName(action) + at, schedule_.team, teams_);
        });
      }
    }
    if (partial_axis_.defined()) out_.BindCounter(partial_axis_, "blockIdx.x");
    WriteSteps(phase_.column_stores, *columns, teams_ == 1 ? "" : "team == 0", [] {});
  }

  Writer& out_;
  const GridPhase& phase_;
  const RowSchedule& schedule_;
  const Expr& partial_axis_;
  std::string team_;  // Its size.
  Dim teams_;         // In a block.
  AxisSet taken_;
  std::string has_row_;
  std::set<int64_t> declared_;
  int shared_bytes_ = 0;
};

}  // namespace

int WriteRows(Writer& out, const GridPhase& phase, const RowSchedule& schedule,
              const Expr& partial_axis) {
  return RowWriter(out, phase, schedule, partial_axis).Run();
}

}  // namespace cinn::backend::cuda
