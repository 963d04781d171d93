// The heuristics for matrix products. Each choice is made by estimating the time, in units of one
// vector multiply-add.
#include "cinn/backend/cpu/gemm/gemm_schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cinn/backend/cpu/gemm/words.h"
#include "cinn/backend/cpu/llvm/memory.h"
#include "cinn/ir/build.h"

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

// Steps of the depth this close are read in place faster than they are transposed.
constexpr int64_t kBroadcastPitch = 128;

constexpr int kRowsToRepayPanels = 192;  // Of a right operand that would crowd the cache.
constexpr int kBand = 48;                // Whole strips, and whole squares to transpose.
constexpr int kStreamedRows = 16;        // The hardware's prefetcher follows this many.
constexpr int kChains = 8;               // So many independent sums hide the latency.
constexpr double kFetchCost = 3;         // Of a vector from beyond the second-level cache.
constexpr double kTransposeCost = 8;     // Of a vector.
constexpr double kLoopCost = 4;
constexpr double kTaskCost = 200;
constexpr double kGapCost = 12;  // Where the prefetcher must find a new run of memory.

int64_t RoundUp(double size, int64_t step) {
  return static_cast<int64_t>(std::ceil(size / step)) * step;
}

/// With the longest steps in `value` first.
FlatAxes InOrderOf(const Expr& value, std::vector<Expr> axes) {
  std::ranges::stable_sort(axes, std::greater(),
                           [&](const Expr& axis) { return StrideAlong(value, axis); });
  return {std::move(axes)};
}

/// Whether each constant is no larger once packed than twice what it was.
bool IsWorthPacking(const kernel::Kernel& kernel, const GemmSchedule::Weights& weights,
                    const FlatAxes& batch) {
  const auto fits = [&](const Expr& source) {
    Dim volume = batch.size() * weights.columns.size();
    for (const Expr& axis : weights.depth.axes)
      volume *= Has(source.axes(), axis) ? ExtentOf(axis) : 1;
    const std::vector<Expr> nodes = ir::PostOrder(source);
    const auto load = std::ranges::find(nodes, ir::IrNodeTy::Load, &Expr::node_type);
    constexpr int64_t kSlack = 1024;
    return load != nodes.end() &&
           AtWorst(volume) * source.type().bytes() <=
               2.0 * kernel.buffers[load->payload()].constant.bytes() + kSlack;
  };
  const std::vector<Expr> sources = weights.Sources();
  return weights.depth.size().is_constant() && !sources.empty() &&
         std::ranges::all_of(sources, fits);
}

GemmSchedule Arrange(const kernel::Kernel& kernel, Contraction c, const Expr& unit,
                     const Processor& processor) {
  const kernel::Axes axes(ir::PostOrder(kernel.Roots()));
  const Expr output = ir::Load(c.sum.type(), 0, kernel.outputs[0].offset);
  const FlatAxes batch = InOrderOf(output, axes.Of(c.batch));
  const FlatAxes rows = c.rows == 0 ? FlatAxes{{unit}} : InOrderOf(output, axes.Of(c.rows));
  const FlatAxes columns = InOrderOf(output, axes.Of(c.columns));
  const bool is_constant = IsWeights(kernel, c.rhs);
  const bool lhs_leads =
      is_constant || axes.EstimateVolume(c.rows) >= axes.EstimateVolume(c.columns);
  std::vector<Expr> depth_axes = JoinIntoWords(c, processor);
  FlatAxes depth = InOrderOf(lhs_leads ? c.lhs : c.rhs, std::move(depth_axes));
  std::ranges::stable_partition(depth.axes, [&](const Expr& axis) { return Has(c.blocks, axis); });

  std::optional<GemmSchedule::Weights> weights;
  if (is_constant) weights = {c.rhs, {}, rows, depth, columns};
  if (weights && c.blocks != 0) {
    weights->scaling = c.sum.operand(0);
    Rewrite(weights->scaling, {{c.block_sum, GemmSchedule::Weights::BlockSum()}});
  }
  if (weights && !IsWorthPacking(kernel, *weights, batch)) weights.reset();

  // A stand-in for the sum, which lets the outputs' axes join where the operands' cannot.
  const Expr sum =
      ir::Load(c.sum.type(), -1, (rows.position() + columns.position() * rows.size()).expr());
  std::vector<Expr> results = kernel.Roots();
  results.insert(results.begin(), sum);
  Rewrite(results, {{c.sum, sum}});
  return {.batch = batch,
          .lhs = {Plane({c.lhs}, rows, depth)},
          .rhs = {Plane({c.rhs}, depth, columns)},
          .weights = std::move(weights),
          .result = Plane(std::move(results), rows, columns),
          .stores_down = c.rows != 0 && StrideAlong(output, rows.innermost()) <
                                            StrideAlong(output, columns.innermost()),
          .math = processor.math};
}

class GemmScheduler {
 public:
  GemmScheduler(const kernel::Kernel& kernel, const Contraction& contraction, const Expr& unit,
                const Processor& processor)
      : processor_(processor),
        s_(Arrange(kernel, contraction, unit, processor)),
        bytes_(std::max(contraction.sum.type().bytes(), 4)),
        rows_(Estimate(s_.rows())),
        columns_(Estimate(s_.columns())),
        depth_(std::max(Estimate(s_.depth()), 1.0)) {
    s_.lanes = static_cast<int>(
        std::min<uint64_t>(processor.vector_bytes / bytes_,
                           std::bit_ceil(static_cast<uint64_t>(std::clamp(columns_, 2.0, 64.0)))));
    MultipliesBytes(contraction) ? ChooseDotSteps(kernel, contraction.blocks) : ChooseDecoding();
    lhs_copy_ = ChooseCopy(s_.lhs);
    if (!s_.weights) rhs_copy_ = ChooseCopy(s_.rhs);
    if (CanBroadcastInPlace()) {
      s_.lhs.way = Way::kInPlace;
      lhs_copy_ = 0;
    }
    ChooseTile();
    ChooseDepthBlocks();
    ChooseBlocks();
    // One row has too few sums in a panel to hide their latency, and memory gives a third more to
    // two streams than to one. Four were slower from the cache, and blocks leave registers for only
    // one.
    if (s_.weights && contraction.blocks == 0 &&
        std::min<double>(s_.column_block, columns_) >= 2 * s_.panel)
      s_.row_panels = 2;
  }

  bool packs_once() const { return s_.weights.has_value(); }
  GemmSchedule schedule() && { return std::move(s_); }

  /// Of the whole product, were all cores used.
  double Time() const {
    const double row_blocks = std::ceil(rows_ / s_.row_block);
    const double column_blocks = std::ceil(columns_ / s_.column_block);
    const double lhs = rows_ * depth_ * column_blocks * (kFetchCost / s_.lanes + lhs_copy_);
    const double gaps = s_.weights || s_.rhs.way == Way::kTransposed ? 0 : column_blocks - 1;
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
  void ChooseDotSteps(const kernel::Kernel& kernel, ir::AxisSet blocks) {
    s_.lanes = processor_.dot_bytes / bytes_;
    const Expr& rhs = s_.rhs.plane.values[0];
    const Expr load = kernel::LoadUnder(rhs);
    const bool are_known = s_.weights && blocks == 0 && load.defined();
    s_.multiplication = ChooseDots(s_.lhs.plane.values[0], rhs,
                                   are_known ? kernel.buffers[load.payload()].constant : Tensor(),
                                   ExtentOf(s_.lhs.plane.columns.innermost()), processor_);
    if (s_.multiplication.needs_corrections) s_.step = s_.multiplication.group;
    if (blocks == 0 || !s_.weights) return;
    for (const Expr& axis : s_.weights->depth.axes)
      s_.step *= Has(blocks, axis) ? 1 : static_cast<int>(ExtentOf(axis).constant());
  }

  /// A step takes both nibbles of a byte.
  void ChooseDecoding() {
    if (!s_.weights || s_.weights->value.is(ir::IrNodeTy::Load)) return;
    s_.decodes = true;
    if (ExtentOf(s_.weights->depth.innermost()) == 2) s_.step = 2;
  }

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
    return has_runs && pitch <= kBroadcastPitch &&
           ExactQuotient(ExtentOf(plane.columns.innermost()), s_.step);
  }

  /// For one step of the depth. Loads keep up with multiply-adds, one for one.
  double TileTime(int strip, int panel) const {
    const ir::Builtin function = s_.multiplication.function;
    const bool adds_apart = function == ir::Builtin::kDot || function == ir::Builtin::kShortDot;
    const double chains = adds_apart ? 1 : kChains;
    const auto tile = [&](double rows, double vectors) {
      return rows * vectors == 0 ? 0 : std::max(rows * vectors, chains) + (rows + vectors) / 4;
    };
    const double vectors = std::ceil(columns_ / s_.lanes);
    const int width = panel / s_.lanes;
    const auto across = [&](double rows) {
      return std::floor(vectors / width) * tile(rows, width) +
             tile(rows, std::fmod(vectors, width));
    };
    return std::floor(rows_ / strip) * across(strip) + across(std::fmod(rows_, strip));
  }

  /// The registers that are left for the sums of a tile with so many vectors in a row.
  int SumRegisters(int vectors) const {
    const int registers = processor_.vector_registers;
    const ir::Builtin function = s_.multiplication.function;
    if (function == ir::Builtin::kProduct) return registers * 3 / 4;
    if (s_.step > 2) return vectors == 1 ? 8 : 0;  // A block's weights are many vectors.
    // A step's weights stay in registers. Each dot product needs a few more, unless it is native.
    const int weights = vectors * s_.step * (function == ir::Builtin::kDot ? 2 : 1);
    const int others = function == ir::Builtin::kNativeDot && s_.step == 1 ? 1 : 3 + s_.step;
    return std::clamp(registers - weights - others, 0, registers * 3 / 4);
  }

  void ChooseTile() {
    // Rows that are read in place may all fall into one set of the cache, which has 8 ways.
    const int most_rows = s_.lhs.way == Way::kInPlace ? 8 : 12;
    const int most_vectors = processor_.vector_registers / 8;
    for (int vectors = 1;
         vectors <= most_vectors && (vectors - 1) * s_.lanes < AtWorst(s_.columns()); ++vectors) {
      int strip = std::min(SumRegisters(vectors) / vectors, most_rows);
      while (strip > 0 && kBand % strip != 0) --strip;
      if (vectors > 1 && strip < 3) break;
      const int panel = vectors * s_.lanes;
      if (vectors > 1 && TileTime(strip, panel) > TileTime(s_.strip, s_.panel)) continue;
      s_.strip = strip;
      s_.panel = panel;
    }
    s_.band = s_.stores_down || s_.lhs.way == Way::kTransposed ? kBand : s_.strip;
    // The list of corrections is read once for each band.
    if (s_.multiplication.needs_corrections) s_.band = std::max(s_.band, kBand / 2);
  }

  void ChooseDepthBlocks() {
    constexpr int64_t kFewResults = 1 << 16;
    constexpr int64_t kShortestChunk = 4096;
    constexpr int64_t kMostChunks = 32;
    if (!s_.weights && AtWorst(s_.batch.size() * s_.rows() * s_.columns()) <= kFewResults)
      s_.chunks = AsFactor(ir::Max(ir::Min(FloorDiv(s_.depth(), kShortestChunk), kMostChunks), 1));

    int64_t longest = kStripDepth / bytes_;
    const Plane& rhs = s_.rhs.plane;
    if (!s_.weights && s_.rhs.way == Way::kCopied) {
      const double pitch = StrideAlong(rhs.values[0], rhs.rows.innermost()) * bytes_;
      // One strip uses each element once, so all that counts is to read memory in long runs.
      const bool streams = AtWorst(s_.rows()) <= 2 * s_.strip && pitch > kDensePitch;
      if (streams) longest = kStreamedRows;
      const bool crowds =
          std::min<double>(depth_, longest) * pitch >= kPanelsBytes && rows_ >= kRowsToRepayPanels;
      if ((streams || (pitch <= kDensePitch && !crowds)) && IsPlainLoad(rhs.values[0]) &&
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
        run > 0 && run <= longest && run % s_.step == 0 && s_.lhs.plane.columns.axes.size() > 1
            ? run
            : s_.step;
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

std::vector<Expr> GemmSchedule::Weights::Values() const {
  return scaling.defined() ? std::vector{value, scaling} : std::vector{value};
}

std::vector<Expr> GemmSchedule::Weights::Sources() const {
  const auto is_source = [](const Expr& node) {
    return node.is(ir::IrNodeTy::Load) || IsCall(node, ir::Builtin::kJoinBytes);
  };
  std::vector<Expr> nodes = ir::PostOrder(Values(), is_source);
  std::erase_if(nodes, [&](const Expr& node) {
    return !is_source(node) || (node.axes() & columns.position().axes()) == 0;
  });
  return nodes;
}

std::optional<GemmSchedule> ScheduleGemm(const kernel::Kernel& kernel,
                                         const Contraction& contraction, const Expr& unit,
                                         const Processor& processor) {
  GemmScheduler straight(kernel, contraction, unit, processor);
  if (!contraction.IsPlain() && !straight.packs_once()) return {};
  if (!contraction.IsPlain()) return std::move(straight).schedule();
  GemmScheduler swapped(kernel, contraction.Swapped(), unit, processor);
  // Narrow weights stay on the right, where they are decoded least often and multiplied fastest.
  if (straight.packs_once() != swapped.packs_once() &&
      IsNarrowWeights(kernel, straight.packs_once() ? contraction.rhs : contraction.lhs))
    return std::move(straight.packs_once() ? straight : swapped).schedule();
  return std::move(swapped.Time() < straight.Time() ? swapped : straight).schedule();
}

}  // namespace cinn::backend::cpu
