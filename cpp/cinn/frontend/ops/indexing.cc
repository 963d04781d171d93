// Ops that pick elements.
#include <algorithm>
#include <limits>

#include "cinn/frontend/ops/families.h"

namespace cinn::frontend::ops {
namespace {

/// The positions `start`, `start + stride`, ... along one dimension.
struct Range {
  Dim start;
  int64_t stride;
  Dim length;
};

/// Python's rules. On a symbolic length, a bound past 2**31 - 2 means "no limit", as in Paddle.
Range SliceRange(const Dim& extent, int64_t start, int64_t end, int64_t stride) {
  constexpr int64_t kNoLimit = std::numeric_limits<int32_t>::max();
  constexpr int64_t kLongest = std::numeric_limits<int64_t>::max() / 4;
  if (stride == 0) throw ValueError("expected strides that are not zero, got 0");
  const int64_t limit = extent.is_constant() ? kLongest : kNoLimit;
  // The gap between elements that a bound names. Going backward, that is the gap after it.
  const auto gap = [&](int64_t bound) -> Dim {
    if (bound >= limit) return extent;
    if (bound <= -limit) return 0;
    return (bound < 0 ? extent + bound : Dim(bound)) + (stride < 0 ? 1 : 0);
  };
  const Dim low = Max(gap(stride > 0 ? start : end), 0);
  const Dim high = Min(gap(stride > 0 ? end : start), extent);
  stride = std::clamp(stride, -kLongest, kLongest);
  const Dim length = CeilDiv(Max(high - low, 0), std::abs(stride));
  return {stride > 0 ? low : high - 1, length == 1 ? 1 : stride, length};
}

std::vector<Range> SliceRanges(const Operation& op) {
  const Variable& x = op.inputs[0];
  const Ints& starts = op[kStarts];
  const Ints axes =
      NormalizeAxes(op[kAxes].empty() ? AxisRange(0, std::ssize(starts)) : op[kAxes], x.rank());
  const Ints strides = op[kStrides].empty() ? Ints(axes.size(), 1) : op[kStrides];
  if (starts.size() != axes.size() || op[kEnds].size() != axes.size() ||
      strides.size() != axes.size()) {
    throw ValueError("expected a start, an end and a stride for each of the axes ", ListStr(axes),
                     ", got starts ", ListStr(starts), ", ends ", ListStr(op[kEnds]), ", strides ",
                     ListStr(strides));
  }
  std::vector<Range> ranges;
  for (const Dim& extent : x.shape()) ranges.push_back({0, 1, extent});
  for (size_t i = 0; i < axes.size(); ++i) {
    ranges[axes[i]] = SliceRange(x.shape()[axes[i]], starts[i], op[kEnds][i], strides[i]);
  }
  return ranges;
}

void InferSlice(const Operation& op, Inference& out) {
  const std::vector<Range> ranges = SliceRanges(op);
  const Ints dropped = NormalizeAxes(op[kDecreaseAxis], std::ssize(ranges));
  Shape shape;
  for (int64_t d = 0; d < std::ssize(ranges); ++d) {
    const Dim& length = ranges[d].length;
    if (std::ranges::count(dropped, d) == 0) {
      shape.push_back(length);
      continue;
    }
    out.RequireEqual(length, 1, Str("expected length 1 along decrease_axis ", d, ", got ", length));
  }
  out.Result(op.inputs[0].type(), shape);
}

Expr SliceValue(Element& e) {
  const std::vector<Range> ranges = SliceRanges(e.op);
  const Ints dropped = NormalizeAxes(e.op[kDecreaseAxis], std::ssize(ranges));
  Index at;
  size_t next = 0;
  for (const Range& range : ranges) {
    const bool kept = std::ranges::count(dropped, std::ssize(at)) == 0;
    at.push_back(kept ? range.start + e.index[next++] * range.stride : range.start);
  }
  return e.Read(0, at);
}

/// An index of x's rank, above 1, picks along the axis as take_along_axis does. Any other is
/// np.take's.
bool TakesAlongAxis(const Operation& op) {
  return op.inputs[0].rank() > 1 && op.inputs[1].rank() == op.inputs[0].rank();
}

void InferGather(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[0];
  const Variable& index = op.inputs[1];
  Blaming("the index", [&] { CheckDtype(index.type(), Takes::kIntegers); });
  const int64_t axis = NormalizeAxis(op[kAxis], x.rank());
  Shape shape = x.shape();
  if (TakesAlongAxis(op)) {
    for (int64_t d = 0; d < x.rank(); ++d) {
      const Dim& extent = index.shape()[d];
      if (d == axis || shape[d] == 1) shape[d] = extent;
      if (extent != 1 && extent != shape[d]) {
        throw ValueError("expected an index that broadcasts to ", ListStr(x.shape()), " off axis ",
                         axis, ", got ", ListStr(index.shape()));
      }
    }
  } else {
    shape.insert(shape.erase(shape.begin() + axis), index.shape().begin(), index.shape().end());
  }
  // A failed index is replaced by 0, which an empty axis does not have either.
  out.Require(x.shape()[axis] - Min(ElementCount(shape), 1),
              Str("expected elements to pick along axis ", axis, ", got ", *x));
  out.Result(x.type(), shape);
}

Expr GatherValue(Element& e) {
  const Variable& x = e.op.inputs[0];
  const int64_t axis = NormalizeAxis(e.op[kAxis], x.rank());
  Index at = e.index;
  Index index_at = e.index;
  if (!TakesAlongAxis(e.op)) {
    const auto first = at.begin() + axis;
    const auto last = first + e.op.inputs[1].rank();
    index_at.assign(first, last);
    at.insert(at.erase(first, last), 0);
  }
  Expr position = e.Read(1, index_at);
  if (position.type() == UInt(64)) {
    position = Minimum(position, std::numeric_limits<int64_t>::max());
  }
  const Expr checked = e.CheckIndex(Cast(position, Int(64)), x.shape()[axis], Check::kGather);
  at[axis] = Dim::Of(checked);
  // The check stays even where the value does not depend on the position.
  return Expr::Make(IrNodeTy::After, x.type(), {checked, e.Read(0, at)});
}

}  // namespace

void AddIndexing(OpTable& table) {
  table.push_back(
      {.name = "slice",
       .kind = OpKind::kInjective,
       .attributes = {kAxes(), kStarts(), kEnds(), kStrides(), kDecreaseAxis(), kAtLeast1d(false)},
       .is_view = true,
       .infer = InferSlice,
       .value = SliceValue});
  table.push_back({.name = "gather",
                   .kind = OpKind::kInjective,
                   .operands = 2,
                   .attributes = {kAxis(0)},
                   .infer = InferGather,
                   .value = GatherValue});
}

}  // namespace cinn::frontend::ops
