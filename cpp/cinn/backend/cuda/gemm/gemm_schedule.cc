// The heuristics for products of matrices. Those for all other phases are in schedule.cc.
#include <algorithm>

#include "cinn/backend/cuda/schedule/schedule.h"
#include "cinn/kernel/work.h"

namespace cinn::backend::cuda {
namespace {

constexpr int kSlice = 16;
constexpr int kShortestSide = 16;
constexpr int kLongestSide = 256;
/// A thread has 8 by 4 elements of a large tile, and 4 by 4 of a small one.
constexpr int kLargeTile = 8192;
constexpr int kSmallTile = 4096;
constexpr int kFewestThreads = 64;
constexpr int kResidentBlocks = 2;  // So that one computes while the other loads.

/// Whether `operand` meets elements of its buffer several times, as a convolution's windows do.
bool RepeatsElements(const Context& context, const kernel::Kernel& kernel, const Expr& operand) {
  const Expr load = kernel::LoadUnder(operand);
  return load.defined() &&
         context.kernel.axes.EstimateVolume(load.axes()) >
             Estimate(ElementCount(kernel.buffers[load.payload()].variable.shape()));
}

/// Whether neighbouring threads use more of each cache line if they go along the depth of
/// `operand` than along `side`.
bool LiesAlongDepth(const Expr& operand, const Expr& depth, const Expr& side) {
  const Expr load = kernel::LoadUnder(operand);
  if (!load.defined()) return false;
  const kernel::Access access{load, load.type(), Dim::Of(load.operand(0))};
  const auto density = [&](const Expr& axis) {
    return std::min<double>(Estimate(ExtentOf(axis)), kSlice) /
           std::max(access.StrideAlong(axis).value_or(kSlice), 1.0);
  };
  return density(depth) > density(side);
}

/// Gives the tiles of at most `area` elements their shape. Where one side is short, the other takes
/// up the room.
void ChooseTiles(const Gemm& product, int64_t area, GemmTiling& schedule) {
  const auto side = [](const std::vector<Expr>& axes, int64_t most) {
    return static_cast<int>(std::clamp<int64_t>(PowerOfTwoAtLeast(AtWorst(VolumeOf(axes))),
                                                kShortestSide,
                                                std::min<int64_t>(most, kLongestSide)));
  };
  schedule.height = side(product.rows, area / side(product.columns, 64));
  schedule.width = side(product.columns, area / schedule.height);
  schedule.row_tiles = AsFactor(CeilDiv(VolumeOf(product.rows), schedule.height));
  schedule.column_tiles = AsFactor(CeilDiv(VolumeOf(product.columns), schedule.width));
  schedule.tasks = VolumeOf(product.batch) * schedule.row_tiles * schedule.column_tiles;
}

/// With few tiles, blocks share the depth of each.
void ChooseChunks(const Context& context, const Gemm& product, GemmTiling& schedule) {
  constexpr int kFewestSteps = 16;
  const Dim slices = CeilDiv(VolumeOf(product.depth), kSlice);
  if (schedule.tasks.is_constant() && HasFreeAxis(context.kernel.axes.all())) {
    const int64_t wanted =
        int64_t{context.architecture.multiprocessors} * kResidentBlocks / schedule.tasks.constant();
    if (wanted > 1) schedule.chunks = ir::Max(ir::Min(FloorDiv(slices, kFewestSteps), wanted), 1);
  }
  schedule.steps = CeilDiv(slices, schedule.chunks);
  // Rounding the steps up may have left the last chunks with nothing.
  if (slices.is_constant()) schedule.chunks = CeilDiv(slices, schedule.steps);
  schedule.tasks *= schedule.chunks;
}

}  // namespace

GemmWay ChooseWay(const Context& context, const kernel::Kernel& kernel, const Gemm& product) {
  constexpr double kTinyVolume = 4096;
  const double rows = AtWorst(VolumeOf(product.rows));
  const double columns = AtWorst(VolumeOf(product.columns));
  if (rows * columns * AtWorst(VolumeOf(product.depth)) < kTinyVolume) return GemmWay::kReduction;
  if (product.sum.type().is_float() && !RepeatsElements(context, kernel, product.lhs) &&
      !RepeatsElements(context, kernel, product.rhs))
    return GemmWay::kCublas;
  // Most of each tile would be empty.
  return std::min(rows, columns) * 2 < kShortestSide ? GemmWay::kReduction : GemmWay::kTiles;
}

GemmTiling ScheduleGemm(const Context& context, const kernel::Kernel& kernel, const Gemm& product) {
  GemmTiling schedule{
      .slice = kSlice,
      .lhs_along_depth = LiesAlongDepth(product.lhs, product.depth.back(), product.rows.back()),
      .rhs_along_depth = LiesAlongDepth(product.rhs, product.depth.back(), product.columns.back())};
  ChooseTiles(product, kLargeTile, schedule);
  // Wide numbers, wide indices and oblong tiles each take so many registers that one block would
  // have a multiprocessor to itself.
  const bool is_heavy = product.sum.type().bits() == 64 || !schedule.tasks.is_constant() ||
                        std::max(schedule.height, schedule.width) == kLongestSide;
  if (is_heavy ||
      schedule.tasks.constant() < int64_t{context.architecture.multiprocessors} * kResidentBlocks)
    ChooseTiles(product, kSmallTile, schedule);
  const int vectors = schedule.height * schedule.width / GemmTiling::kThreadColumns;
  schedule.thread_rows =
      schedule.height * schedule.width == kLargeTile ? 8 : std::min(vectors / kFewestThreads, 4);
  schedule.threads = vectors / schedule.thread_rows;
  ChooseChunks(context, product, schedule);
  schedule.blocks = ir::Min(schedule.tasks, context.architecture.grid_blocks);

  // The epilogue is written out for each element that a thread has.
  int work = 0;
  const auto is_sum = [&](const Expr& node) { return node == product.sum; };
  for (const Expr& node : ir::PostOrder(kernel.Roots(), is_sum)) work += kernel::WorkOf(node);
  schedule.has_epilogue = schedule.chunks == 1 &&
                          work * schedule.thread_rows * GemmTiling::kThreadColumns <= kUnrolledWork;
  return schedule;
}

}  // namespace cinn::backend::cuda
