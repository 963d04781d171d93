// The body of a function that multiplies matrices tile by tile.
#include <algorithm>

#include "cinn/backend/cuda/emit/bodies.h"
#include "cinn/backend/cuda/emit/point.h"
#include "cinn/ir/bounds.h"

namespace cinn::backend::cuda {
namespace {

constexpr int kColumns = GemmTiling::kThreadColumns;
/// A float sum takes at most this many terms before it joins the total.
constexpr int kSumLength = 256;

/// The rows of the left operand, or the columns of the right one.
struct Side {
  std::string operand;
  std::string name;
  const Expr& value;
  const std::vector<Expr>& axes;
  int length;  // Of a tile.
  bool along_depth;

  bool may_exceed() const { return !ExactQuotient(VolumeOf(axes), length); }
};

class GemmWriter {
 public:
  GemmWriter(Writer& out, const Gemm& product, const GemmTiling& schedule,
             const ThreadLoops& epilogue, const Expr& partial_axis)
      : out_(out),
        product_(product),
        schedule_(schedule),
        epilogue_(epilogue),
        partial_axis_(partial_axis),
        type_(product.sum.type()),
        rows_{"lhs", "row", product.lhs, product.rows, schedule.height, schedule.lhs_along_depth},
        columns_{"rhs",           "column",       product.rhs,
                 product.columns, schedule.width, schedule.rhs_along_depth} {}

  void Run() {
    for (const Side* side : {&rows_, &columns_}) {
      // The spare 16 bytes move each step of the depth to other banks.
      out_.Line("__shared__ __align__(16) ", TypeName(type_), " ", side->operand, "[",
                schedule_.slice, "][", side->length + 16 / type_.bytes(), "];");
    }
    const int across = schedule_.width / kColumns;
    out_.Define("uint32", "own_row", Str("threadIdx.x / ", across, " * ", schedule_.thread_rows));
    out_.Define("uint32", "own_column", Str("threadIdx.x % ", across, " * ", kColumns));
    out_.ForEachTask(schedule_.tasks, schedule_.blocks, [&](const std::string& task) {
      PlaceTask(task);
      WriteSum();
      WriteEpilogue();
    });
  }

 private:
  /// Neighbouring blocks take neighbouring tiles, whose operands are then in cache.
  void PlaceTask(std::string task) {
    const auto take = [&](const std::string& name, const Dim& count, const std::string& scale) {
      out_.DefinePosition(name, Str(task, " % ", out_.Size(count), scale));
      task += Str(" / ", out_.Size(count));
    };
    take("first_column", schedule_.column_tiles, Str(" * ", schedule_.width));
    take("first_row", schedule_.row_tiles, Str(" * ", schedule_.height));
    if (partial_axis_.defined()) {
      take("chunk", schedule_.chunks, "");
      out_.BindCounter(partial_axis_, "chunk");
    }
    out_.BindAxes(product_.batch, task);
  }

  /// Runs `body` for each element that the thread has, with the text that picks it from an array.
  void ForEachElement(const std::function<void(const std::string&)>& body) {
    out_.Loop("r", schedule_.thread_rows, 0,
              [&] { out_.Loop(kLane, kColumns, 0, [&] { body(Element()); }); });
  }

  static std::string Element() { return Str("[r][", kLane, "]"); }

  void DeclareSums(std::string_view name) {
    out_.Line(TypeName(type_), " ", name, "[", schedule_.thread_rows, "][", kColumns, "] = {};");
  }

  void WriteSum() {
    const int flush_steps = kSumLength / schedule_.slice;
    const bool is_long = type_.is_float() && !ProvablyAtMost(schedule_.steps, flush_steps);
    DeclareSums("sum");
    if (is_long) DeclareSums("total");
    out_.Loop("step", schedule_.steps, 1, [&] {
      const std::string step = partial_axis_.defined()
                                   ? Str("(chunk * ", out_.Size(schedule_.steps), " + step)")
                                   : "step";
      out_.DefinePosition("first_depth", Str(step, " * ", schedule_.slice));
      LoadSlice(rows_);
      LoadSlice(columns_);
      out_.Line("__syncthreads();");
      MultiplySlices();
      out_.Line("__syncthreads();");
      if (!is_long) return;
      out_.Block(If(Str("step % ", flush_steps, " == ", flush_steps - 1)), [&] {
        ForEachElement([&](const std::string& at) {
          out_.Line("total", at, " += sum", at, ";");
          out_.Line("sum", at, " = 0;");
        });
      });
    });
    if (is_long)
      ForEachElement([&](const std::string& at) { out_.Line("sum", at, " += total", at, ";"); });
  }

  /// Beyond the depth it is zero. Beyond the side it may be anything, as no such sum is stored.
  void LoadSlice(const Side& side) {
    const int run = side.along_depth ? schedule_.slice : side.length;
    const Dim depth = VolumeOf(product_.depth);
    out_.Loop("e", side.length * schedule_.slice / schedule_.threads, 0, [&] {
      out_.Define("uint32", side.along_depth ? "d" : "x", Str("threadIdx.x % ", run));
      out_.Define("uint32", side.along_depth ? "x" : "d",
                  Str("threadIdx.x / ", run, " + e * ", schedule_.threads / run));
      out_.PlaceAxes(side.axes, out_.DefinePosition(side.name, Str("first_", side.name, " + x")),
                     VolumeOf(side.axes), side.may_exceed());
      const std::string has_depth =
          out_.PlaceAxes(product_.depth, out_.DefinePosition("depth", "first_depth + d"), depth,
                         depth != schedule_.chunks * schedule_.steps * schedule_.slice);
      const Action load = Expanded({{Action::Kind::kKeep, side.value, Local(type_, 0, {})}})[0];
      const Text value = out_.Value(load.value);
      out_.Line(side.operand,
                "[d][x] = ", has_depth.empty() ? value.code : Str(has_depth, " ? ", value, " : 0"),
                ";");
    });
  }

  void MultiplySlices() {
    out_.prelude().Use("Pack");
    // Whole, it would tempt the compiler to load more than the registers hold.
    constexpr int kUnroll = 4;
    out_.Loop("d", schedule_.slice, kUnroll, [&] {
      out_.Define("auto", "a", Str("load<", schedule_.thread_rows, ">(&lhs[d][own_row])"));
      out_.Define("auto", "b", Str("load<", kColumns, ">(&rhs[d][own_column])"));
      ForEachElement([&](const std::string& at) {
        const Text sum{"sum" + at};
        out_.Line(
            sum, " = ",
            MultiplyAddText(out_.prelude(), type_, {"a.at[r]"}, {Str("b.at[", kLane, "]")}, sum)
                .code,
            ";");
      });
    });
  }

  void WriteEpilogue() {
    out_.BindLocal(LocalSum(product_), "sum" + Element());
    out_.Loop("r", schedule_.thread_rows, 0, [&] {
      const std::string has_row =
          out_.PlaceAxes(product_.rows, out_.DefinePosition("row", "first_row + own_row + r"),
                         VolumeOf(product_.rows), rows_.may_exceed());
      const AxisSet taken =
          product_.sum.axes() | (partial_axis_.defined() ? partial_axis_.axes() : 0);
      if (HasFreeAxis(taken) && ExactQuotient(ExtentOf(product_.columns.back()), kColumns))
        return WriteColumns(FreeAxis(taken, kColumns), has_row);
      out_.Loop(kLane, kColumns, 0, [&] { WriteColumns({}, has_row); });
    });
  }

  /// All of the thread's as one vector if `lane` is defined, and else one.
  void WriteColumns(const Expr& lane, const std::string& has_row) {
    std::vector<Expr> axes = product_.columns;
    ir::ExprMap in_vectors;
    if (lane.defined()) {
      const Expr whole = std::exchange(axes.back(), InVectors(axes.back(), kColumns));
      in_vectors.emplace(whole, (Dim::Of(axes.back()) * kColumns + Dim::Of(lane)).expr());
    }
    out_.DefinePosition("column", lane.defined() ? Str("(first_column + own_column) / ", kColumns)
                                                 : Str("first_column + own_column + ", kLane));
    const std::string has_column =
        out_.PlaceAxes(axes, "column", VolumeOf(axes), columns_.may_exceed());
    // A thread beyond the edge has no true sum, which could give a bad index.
    out_.Block(If(AllOf({has_row, has_column})),
               [&] { WritePoint(out_, Expanded(epilogue_.actions, in_vectors), lane, ""); });
  }

  Writer& out_;
  const Gemm& product_;
  const GemmTiling& schedule_;
  const ThreadLoops& epilogue_;
  const Expr& partial_axis_;
  Type type_;
  Side rows_;
  Side columns_;
};

}  // namespace

void WriteGemm(Writer& out, const Gemm& product, const GemmTiling& schedule,
               const ThreadLoops& epilogue, const Expr& partial_axis) {
  GemmWriter(out, product, schedule, epilogue, partial_axis).Run();
}

}  // namespace cinn::backend::cuda
