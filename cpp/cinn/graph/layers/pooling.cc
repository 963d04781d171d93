// Pooling over 1 to 3 axes, and its gradient. Both are reductions over views.
#include <algorithm>
#include <cctype>

#include "cinn/graph/layers/spatial.h"
#include "cinn/graph/ops/bins.h"
#include "cinn/graph/ops/families.h"
#include "cinn/ir/bounds.h"

namespace cinn::graph::ops {
namespace {

struct Pooling : Layout {
  bool is_max;
  Shape lengths;  // Of the input, before padding.
  Padding padding;
  std::vector<Bins> bins;  // For each axis, the cells that each result is made of.

  /// The axes that a view of bins adds to an image.
  Attribute within_bins() const { return kDim(AxisRange(spatial_rank + 2, spatial_rank)); }
  /// The shape of one channel of one image.
  Shape Plane(const Shape& spatial) const { return Arrange<Dim>({1}, {1}, spatial); }
  /// The bins, as positions in the padded input.
  std::vector<Bins> PaddedBins() const {
    std::vector<Bins> shifted = bins;
    for (int64_t d = 0; d < spatial_rank; ++d) {
      shifted[d].begin += padding.before[d];
      shifted[d].end += padding.before[d];
    }
    return shifted;
  }
};

bool IsMax(const Operation& op) {
  std::string type = op[kPoolType];
  for (char& letter : type) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  if (type == "max" || type == "avg") return type == "max";
  throw ValueError("expected the pooling_type \"max\" or \"avg\", got ", Quote(op[kPoolType]));
}

Ints KernelSizes(const Operation& op, int64_t spatial_rank) {
  if (op[kGlobalPooling]) return Ints(spatial_rank, 1);
  if (op[kKernelSize].empty()) throw ValueError("expected a kernel_size, got []");
  return ForEachAxis(op, kKernelSize, spatial_rank, 1);
}

/// Bin i runs from i * length / count, rounded down, to the same for i + 1, rounded up.
Bins AdaptiveBins(const Dim& length, int64_t count) {
  if (const auto size = ExactQuotient(length, count)) return {count, *size, 0, *size};
  return {count, length, 0, length + count - 1, count};
}

Pooling PoolingOf(const Operation& op) {
  Pooling p{ImageLayout(op), IsMax(op)};
  const auto spatial = op.inputs[0].shape().begin() + p.first_spatial();
  p.lengths.assign(spatial, spatial + p.spatial_rank);
  const Ints sizes = KernelSizes(op, p.spatial_rank);
  if (op[kGlobalPooling] || op[kAdaptive]) {
    p.padding = {Shape(p.spatial_rank), Shape(p.spatial_rank)};
    std::ranges::transform(p.lengths, sizes, std::back_inserter(p.bins), AdaptiveBins);
    return p;
  }
  const Ints strides = ForEachAxis(op, kStrideSize, p.spatial_rank, 1);
  std::vector<Window> windows;
  for (int64_t d = 0; d < p.spatial_rank; ++d) windows.push_back({sizes[d], strides[d]});
  p.padding = PaddingOf(op, kPaddingSize, windows, p.lengths);
  const bool rounds_up = op[kCeilMode] && op[kPaddingAlgorithm] != "SAME";
  for (int64_t d = 0; d < p.spatial_rank; ++d) {
    const Dim& before = p.padding.before[d];
    const Dim reach = before + p.lengths[d] + p.padding.after[d] + (rounds_up ? strides[d] - 1 : 0);
    p.bins.push_back({windows[d].CountIn(reach), strides[d], -before, sizes[d] - before});
  }
  return p;
}

TensorType PooledType(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[0];
  const Pooling p = PoolingOf(op);
  CheckDtype(x.type(), p.is_max ? Takes::kAny : Takes::kNumbers);
  TensorType pooled = *x;
  for (int64_t d = 0; d < p.spatial_rank; ++d) {
    const int64_t axis = p.first_spatial() + d;
    out.Require(p.lengths[d] - 1, Str("expected elements to pool along axis ", axis, ", got ", *x));
    out.Require(
        p.bins[d].count - 1,
        Str("expected a kernel no larger than its padded input, got ", p.bins[d].width(), " for ",
            p.padding.before[d] + p.lengths[d] + p.padding.after[d], " along axis ", axis));
    pooled.shape[axis] = p.bins[d].count;
  }
  return pooled;
}

void InferPool(const Operation& op, Inference& out) { out.results.push_back(PooledType(op, out)); }

void InferPoolGrad(const Operation& op, Inference& out) {
  CommonDtype(op.inputs, Takes::kNumbers);
  const Shape pooled = PooledType(op, out).shape;
  CheckShape("y", op.inputs[1], pooled);
  CheckShape("dy", op.inputs[2], pooled);
  out.results.push_back(*op.inputs[0]);
}

/// The cells of `x` in each bin. Where vectors run along a spatial axis, padding is stored, so that
/// their loads need no masks.
Variable Cells(Builder& b, const Pooling& p, const Variable& x, Scalar fill) {
  Shape after;
  for (int64_t d = 0; d < p.spatial_rank; ++d) {
    const Bins& bins = p.bins[d];
    const Dim end = FloorDiv((bins.count - 1) * bins.step + bins.end, bins.divisor);
    after.push_back(Max(end - p.lengths[d], 0));
  }
  const Shape none(p.spatial_rank);
  if (p.channels_last || (p.padding.before == none && after == none))
    return InBins(b, x, p.first_spatial(), p.bins, fill);
  const Variable padded =
      b.Pad(x, p.Arrange<Dim>({0}, {0}, p.padding.before), p.Arrange<Dim>({0}, {0}, after), fill);
  return InBins(b, Stored(b, padded), p.first_spatial(), p.PaddedBins(), fill);
}

/// For each cell of the input, the elements of `y` whose bins hold it.
Variable Covering(Builder& b, const Pooling& p, const Variable& y, Scalar fill) {
  std::vector<Bins> inverse;
  for (int64_t d = 0; d < p.spatial_rank; ++d) inverse.push_back(p.bins[d].Inverse(p.lengths[d]));
  return InBins(b, y, p.first_spatial(), inverse, fill);
}

/// `x` in a dtype that holds the sum of a bin.
Variable ForSumming(Builder& b, const Variable& x) {
  if (x.type().is_float()) return Widened(b, x);
  return CastTo(b, x, x.type().is_int() ? Int(64) : UInt(64));
}

/// Each element of `y` over the size of its bin. What ceil_mode adds to the padding never counts.
Variable Averaged(Builder& b, const Operation& op, const Pooling& p, const Variable& y) {
  Shape counted = p.lengths;
  for (int64_t d = 0; !op[kExclusive] && d < p.spatial_rank; ++d)
    counted[d] += p.padding.before[d] + p.padding.after[d];
  const Variable cells = InBins(b, Fill(b, p.Plane(counted), 1, y.type()), p.first_spatial(),
                                op[kExclusive] ? p.bins : p.PaddedBins(), 0);
  const Variable size = b.Op("reduce_sum", {cells}, {p.within_bins()});
  return b.Divide(y, b.Max(size, Fill(b, {}, 1, y.type())));
}

Variables DecomposePool(Builder& b, const Operation& op) {
  const Pooling p = PoolingOf(op);
  const Variable& x = op.inputs[0];
  if (p.is_max)
    return {b.Op("reduce_max", {Cells(b, p, x, Scalar::Lowest(x.type()))}, {p.within_bins()})};
  const Variable sum = b.Op("reduce_sum", {Cells(b, p, ForSumming(b, x), 0)}, {p.within_bins()});
  return {CastTo(b, Averaged(b, op, p, sum), x.type())};
}

/// `dy` for each cell and each bin that holds it, if the cell is the bin's first maximum.
Variable AtFirstMaxima(Builder& b, const Operation& op, const Pooling& p, const Variable& dy) {
  const Dim count = ElementCount(p.lengths);
  const Type type = ProvablyAtMost(count, INT32_MAX) ? Int(32) : Int(64);
  const Scalar nowhere = Scalar::Highest(type);
  const Variable position =
      b.Reshape(b.Op("iota", {}, {kShape({count}), kDtype(type)}), p.Plane(p.lengths));

  const Variable cells = Cells(b, p, op.inputs[0], 0);
  const Variable is_maximum = b.LogicalOr(b.Equal(cells, op.inputs[1], 0), b.IsNan(cells));
  const Variable candidates =
      b.Select(is_maximum, InBins(b, position, p.first_spatial(), p.bins, nowhere),
               Fill(b, {}, nowhere, type));
  const Variable first = Stored(b, b.Op("reduce_min", {candidates}, {p.within_bins()}));
  const Variable chosen = b.Equal(Covering(b, p, first, nowhere), position, 0);
  return b.Select(chosen, Covering(b, p, dy, 0), Fill(b, {}, 0, dy.type()));
}

Variables DecomposePoolGrad(Builder& b, const Operation& op) {
  const Pooling p = PoolingOf(op);
  const Variable dy = Widened(b, op.inputs[2]);
  const Variable shares =
      p.is_max ? AtFirstMaxima(b, op, p, dy) : Covering(b, p, Stored(b, Averaged(b, op, p, dy)), 0);
  return {CastTo(b, b.Op("reduce_sum", {shares}, {p.within_bins()}), op.output().type())};
}

OpDef Pool(std::string_view name, int operands, decltype(OpDef::infer) infer,
           decltype(OpDef::decompose) decompose) {
  return {.name = name,
          .kind = OpKind::kOpaque,
          .operands = operands,
          .attributes = {kPoolType("max"), kKernelSize(), kStrideSize({1, 1}), kPaddingSize({0, 0}),
                         kCeilMode(false), kExclusive(true), kGlobalPooling(false),
                         kDataFormat("NCHW"), kAdaptive(false), kPaddingAlgorithm("EXPLICIT")},
          .stays_whole = true,
          .infer = std::move(infer),
          .decompose = std::move(decompose)};
}

}  // namespace

void AddPooling(OpTable& table) {
  table.push_back(Pool("pool2d", 1, InferPool, DecomposePool));
  table.push_back(Pool("pool2d_grad", 3, InferPoolGrad, DecomposePoolGrad));
}

}  // namespace cinn::graph::ops
