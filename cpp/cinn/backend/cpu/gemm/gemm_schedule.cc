// The heuristics for matrix products. Each choice is made by estimating the time, in units of one
// vector multiply-add.
#include "cinn/backend/cpu/gemm/gemm_schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cinn/backend/cpu/llvm/memory.h"
#include "cinn/ir/build.h"
#include "cinn/kernel/access.h"

namespace cinn::backend::cpu {
namespace {

using ir::Expr;
using kernel::Contraction;
using Way = GemmSchedule::Way;

// Sizes are in bytes.
constexpr int64_t kStripDepth = 2048;        // A strip stays in the first-level cache.
constexpr int64_t kPanelsBytes = 256 << 10;  // Half of a small second-level cache.
constexpr int64_t kSumsBytes = 512 << 10;
constexpr int64_t kDensePitch = 1024;  // Rows this close use a cache as well as panels do.

constexpr int kBand = 48;             // Whole strips, and whole squares to transpose.
constexpr int kStreamedRows = 16;     // The hardware's prefetcher follows this many.
constexpr int kChains = 8;            // So many independent sums hide the latency.
constexpr double kFetchCost = 3;      // Of a vector from beyond the second-level cache.
constexpr double kTransposeCost = 8;  // Of a vector.
constexpr double kLoopCost = 4;
constexpr double kTaskCost = 200;
constexpr double kGapCost = 12;  // Where the prefetcher must find a new run of memory.
/// Packing fewer constants one by one takes less time than compiling a transposition.
constexpr double kWorthTransposing = 2e6;

int64_t RoundUp(double size, int64_t step) {
  return static_cast<int64_t>(std::ceil(size / step)) * step;
}

/// The elements between steps of `axis`, in the load under `value`. Infinite if they differ.
double StrideAlong(const Expr& value, const Expr& axis) {
  const Expr load = kernel::LoadUnder(value);
  if (!load.defined()) return INFINITY;
  return kernel::Access{load, load.type(), Dim::Of(load.operand(0))}.StrideAlong(axis).value_or(
      INFINITY);
}

bool IsPlainLoad(const Expr& value) {
  return value.is(ir::IrNodeTy::Load) && value.operand(1).is_true();
}

/// With the longest steps in `value` first.
FlatAxes InOrderOf(const Expr& value, std::vector<Expr> axes) {
  std::ranges::stable_sort(axes, std::greater(),
                           [&](const Expr& axis) { return StrideAlong(value, axis); });
  return {std::move(axes)};
}

/// Whether the operand is data of the program, and no larger once packed than a few times that.
bool IsConstant(const kernel::Kernel& kernel, const Expr& value, const Dim& volume) {
  const Expr load = kernel::LoadUnder(value);
  if (!load.defined()) return false;
  const Tensor& constant = kernel.buffers[load.payload()].constant;
  const auto is_variable = [&](const Expr& node) {
    return node.is(ir::IrNodeTy::Var) || (node.is(ir::IrNodeTy::Load) && node != load);
  };
  constexpr double kSmallBytes = 4 << 20;
  return constant.defined() && AtWorst(volume) <= 2.0 * constant.size() &&
         AtWorst(volume) * value.type().bytes() <= std::max(2.0 * constant.bytes(), kSmallBytes) &&
         std::ranges::none_of(ir::PostOrder(load), is_variable);
}

GemmSchedule Arrange(const kernel::Kernel& kernel, const Contraction& c) {
  const kernel::Axes axes(ir::PostOrder(kernel.Roots()));
  const Expr output = ir::Load(c.sum.type(), 0, kernel.outputs[0].offset);
  const FlatAxes rows = InOrderOf(output, axes.Of(c.rows));
  const FlatAxes columns = InOrderOf(output, axes.Of(c.columns));
  const bool is_constant = IsConstant(kernel, c.rhs, axes.Volume(c.batch | c.depth | c.columns));
  const bool lhs_leads =
      is_constant || axes.EstimateVolume(c.rows) >= axes.EstimateVolume(c.columns);
  const FlatAxes depth = InOrderOf(lhs_leads ? c.lhs : c.rhs, axes.Of(c.depth));

  // A stand-in for the sum, which lets the outputs' axes join where the operands' cannot.
  const FlatAxes batch = InOrderOf(output, axes.Of(c.batch));
  const Expr sum =
      ir::Load(c.sum.type(), -1, (rows.position() + columns.position() * rows.size()).expr());
  std::vector<Expr> results = kernel.Roots();
  results.insert(results.begin(), sum);
  Rewrite(results, {{c.sum, sum}});
  return {.batch = batch,
          .lhs = {Plane({c.lhs}, rows, depth)},
          .rhs = {.plane = Plane({c.rhs}, depth, columns), .is_constant = is_constant},
          .result = Plane(std::move(results), rows, columns),
          .stores_down =
              StrideAlong(output, rows.innermost()) < StrideAlong(output, columns.innermost())};
}

class GemmScheduler {
 public:
  GemmScheduler(const kernel::Kernel& kernel, const Contraction& contraction,
                const Processor& processor)
      : processor_(processor),
        s_(Arrange(kernel, contraction)),
        bytes_(std::max(contraction.sum.type().bytes(), 4)),
        rows_(Estimate(s_.rows())),
        columns_(Estimate(s_.columns())),
        depth_(std::max(Estimate(s_.depth()), 1.0)) {
    s_.lanes = static_cast<int>(
        std::min<uint64_t>(processor.vector_bytes / bytes_,
                           std::bit_ceil(static_cast<uint64_t>(std::clamp(columns_, 2.0, 64.0)))));
    lhs_copy_ = ChooseCopy(s_.lhs);
    rhs_copy_ = ChooseCopy(s_.rhs);
    if (s_.rhs.is_constant) {
      rhs_copy_ = 0;
      if (depth_ * columns_ < kWorthTransposing) s_.rhs.way = Way::kCopied;
    }
    if (CanBroadcastInPlace()) {
      s_.lhs.way = Way::kInPlace;
      lhs_copy_ = 0;
    }
    ChooseTile();
    ChooseDepthBlocks();
    ChooseBlocks();
  }

  GemmSchedule schedule() && { return std::move(s_); }

  /// Of the whole product, were all cores used.
  double Time() const {
    const double row_blocks = std::ceil(rows_ / s_.row_block);
    const double column_blocks = std::ceil(columns_ / s_.column_block);
    const double lhs = rows_ * depth_ * column_blocks * (kFetchCost / s_.lanes + lhs_copy_);
    const double gaps =
        s_.rhs.is_constant || s_.rhs.way == Way::kTransposed ? 0 : column_blocks - 1;
    const double rhs =
        depth_ * row_blocks * (columns_ * (kFetchCost / s_.lanes + rhs_copy_) + gaps * kGapCost);
    const FlatAxes& stored = s_.stores_down ? s_.result.rows : s_.result.columns;
    const double stores = rows_ * columns_ * RunCost(stored, s_.stores_down ? 2.0 * s_.lanes : 2);
    const double batch = Estimate(s_.batch.size());
    const double tasks = batch * row_blocks * column_blocks * Estimate(s_.chunks);
    const double work =
        batch * (depth_ * TileTime(s_.strip, s_.panel) + lhs + rhs + stores) + tasks * kTaskCost;
    // The largest task sets the pace, and a core that falls behind by a part of one.
    const double share = std::min(s_.row_block / rows_, 1.0) *
                         std::min(s_.column_block / columns_, 1.0) / (batch * Estimate(s_.chunks));
    const double time = work * share * (std::ceil(tasks / processor_.cores) + 0.25);
    // A symbolic size may be 1, which wastes less as the rows.
    return s_.columns().is_constant() ? time : 1.5 * time;
  }

 private:
  /// For each element, where a vector along the runs of `flat` costs `vector`.
  double RunCost(const FlatAxes& flat, double vector) const {
    const double run = std::max(Estimate(ExtentOf(flat.innermost())), 1.0);
    return (std::ceil(run / s_.lanes) * vector + kLoopCost) / run;
  }

  /// Gives the cost for each element.
  double ChooseCopy(GemmSchedule::Operand& operand) const {
    const Plane& plane = operand.plane;
    const Expr& value = plane.values[0];
    const double stride = StrideAlong(value, plane.columns.innermost());
    const double plain = RunCost(
        plane.columns, stride <= kMaxShuffledStride ? 2 * std::max(stride, 1.0) : 2.0 * s_.lanes);
    const double transposed = RunCost(plane.rows, kTransposeCost);
    if (StrideAlong(value, plane.rows.innermost()) != 1 || plain <= transposed) return plain;
    operand.way = Way::kTransposed;
    return transposed;
  }

  bool CanBroadcastInPlace() const {
    const Plane& plane = s_.lhs.plane;
    if (!IsPlainLoad(plane.values[0])) return false;
    const bool has_runs =
        plane.columns.axes.size() == 1 || Estimate(ExtentOf(plane.columns.innermost())) >= 8;
    const double pitch = StrideAlong(plane.values[0], plane.columns.innermost()) * bytes_;
    return has_runs && pitch <= 64;
  }

  /// For one step of the depth. Loads keep up with multiply-adds, one for one.
  double TileTime(int strip, int panel) const {
    const auto tile = [](double rows, double vectors) {
      return rows * vectors == 0 ? 0
                                 : std::max<double>(rows * vectors, kChains) + (rows + vectors) / 4;
    };
    const double vectors = std::ceil(columns_ / s_.lanes);
    const int width = panel / s_.lanes;
    const auto across = [&](double rows) {
      return std::floor(vectors / width) * tile(rows, width) +
             tile(rows, std::fmod(vectors, width));
    };
    return std::floor(rows_ / strip) * across(strip) + across(std::fmod(rows_, strip));
  }

  void ChooseTile() {
    // Rows that are read in place may all fall into one set of the cache, which has 8 ways.
    const int most_rows = s_.lhs.way == Way::kInPlace ? 8 : 12;
    const int sums = processor_.vector_registers * 3 / 4;
    for (int vectors = 1; vectors <= sums / 6 && (vectors - 1) * s_.lanes < AtWorst(s_.columns());
         ++vectors) {
      const int strip = std::min(sums / vectors, most_rows);
      const int panel = vectors * s_.lanes;
      if (vectors > 1 && TileTime(strip, panel) > TileTime(s_.strip, s_.panel)) continue;
      s_.strip = strip;
      s_.panel = panel;
    }
    s_.band = s_.stores_down || s_.lhs.way == Way::kTransposed ? kBand : s_.strip;
  }

  void ChooseDepthBlocks() {
    constexpr int64_t kFewResults = 1 << 16;
    constexpr int64_t kShortestChunk = 4096;
    constexpr int64_t kMostChunks = 32;
    if (!s_.rhs.is_constant && AtWorst(s_.batch.size() * s_.rows() * s_.columns()) <= kFewResults)
      s_.chunks = AsFactor(ir::Max(ir::Min(FloorDiv(s_.depth(), kShortestChunk), kMostChunks), 1));

    int64_t longest = kStripDepth / bytes_;
    const Plane& rhs = s_.rhs.plane;
    if (!s_.rhs.is_constant && s_.rhs.way == Way::kCopied) {
      const double pitch = StrideAlong(rhs.values[0], rhs.rows.innermost()) * bytes_;
      // One strip uses each element once, so all that counts is to read memory in long runs.
      const bool streams = AtWorst(s_.rows()) <= 2 * s_.strip && pitch > kDensePitch;
      if (streams) longest = kStreamedRows;
      if ((streams || pitch <= kDensePitch) && IsPlainLoad(rhs.values[0]) &&
          rhs.rows.axes.size() == 1 && rhs.columns.axes.size() == 1 &&
          ExactQuotient(s_.columns(), s_.lanes) &&
          StrideOf(Dim::Of(rhs.values[0].operand(0)), rhs.columns.innermost()) == Dim(1)) {
        s_.rhs.way = Way::kInPlace;
        s_.prefetches = streams;
        rhs_copy_ = 0;
      }
    }
    s_.depth_block = longest;
    if (!s_.depth().is_constant()) return;
    const int64_t run = ExtentOf(s_.lhs.plane.columns.innermost()).constant();
    const int64_t step =
        run > 0 && run <= longest && s_.lhs.plane.columns.axes.size() > 1 ? run : 1;
    const double blocks = std::ceil(depth_ / static_cast<double>(longest - longest % step));
    s_.depth_block = RoundUp(depth_ / blocks, step);
  }

  /// Lengths up to `longest` that cut `size` into even pieces, in multiples of `step`.
  static std::vector<int64_t> BlockLengths(const Dim& size, int64_t longest, int64_t step) {
    std::vector<int64_t> lengths;
    longest = std::max(longest / step, int64_t{1}) * step;
    // A symbolic size may be small, and must then still make several tasks.
    if (!size.is_constant()) longest = std::min(longest, RoundUp(192, step));
    for (double pieces = std::ceil(Estimate(size) / longest);
         lengths.empty() || lengths.back() > step; pieces = std::ceil(pieces * 1.2))
      lengths.push_back(RoundUp(Estimate(size) / pieces, step));
    return lengths;
  }

  void ChooseBlocks() {
    constexpr int64_t kLongestBlock = 2048;
    std::tuple<double, int64_t, int64_t> best{INFINITY, s_.strip, s_.panel};
    const int64_t widest = std::min(kPanelsBytes / (s_.depth_block * bytes_), kLongestBlock);
    for (const int64_t columns : BlockLengths(s_.columns(), widest, s_.panel)) {
      const bool keeps_sums = AtWorst(s_.depth()) > s_.depth_block;
      const int64_t tallest = keeps_sums ? kSumsBytes / (columns * bytes_) : kLongestBlock;
      for (const int64_t rows : BlockLengths(s_.rows(), tallest, s_.strip)) {
        s_.row_block = rows;
        s_.column_block = columns;
        // Symbolic rows may fill only one block, and its columns must then keep all cores busy.
        const double time = Time();
        const double all_rows = rows_;
        if (!s_.rows().is_constant()) rows_ = std::min<double>(rows_, rows);
        best = std::min(best, {time + Time() * all_rows / rows_, rows, columns});
        rows_ = all_rows;
      }
    }
    std::tie(std::ignore, s_.row_block, s_.column_block) = best;
  }

  const Processor& processor_;
  GemmSchedule s_;
  int bytes_;
  double rows_;
  double columns_;
  double depth_;
  double lhs_copy_ = 0;  // For each element.
  double rhs_copy_ = 0;
};

}  // namespace

GemmSchedule ScheduleGemm(const kernel::Kernel& kernel, const Contraction& contraction,
                          const Processor& processor) {
  GemmScheduler straight(kernel, contraction, processor);
  GemmScheduler swapped(kernel, contraction.Swapped(), processor);
  return std::move(swapped.Time() < straight.Time() ? swapped : straight).schedule();
}

}  // namespace cinn::backend::cpu
