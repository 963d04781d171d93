// Ops that pick or replace elements.
#include <algorithm>
#include <limits>

#include "cinn/graph/ops/families.h"
#include "cinn/graph/ops/placement.h"
#include "cinn/ir/bounds.h"

namespace cinn::graph::ops {
namespace {

/// The positions `start`, `start + stride`, ... along one dimension.
struct Range {
  Dim start;
  int64_t stride;
  Dim length;
};

constexpr int64_t kLongest = std::numeric_limits<int64_t>::max() / 4;

/// The gap between elements that a slice's bound names, which may lie outside [0, extent]. Going
/// backward, that is the gap after the bound. On a symbolic length, a number past 2**31 - 2 means
/// "no limit", as in Paddle.
Dim GapAt(const Dim& bound, const Dim& extent, bool backward) {
  if (bound.is_constant()) {
    const int64_t limit = extent.is_constant() ? kLongest : std::numeric_limits<int32_t>::max();
    if (bound.constant() >= limit) return extent;
    if (bound.constant() <= -limit) return 0;
  }
  const Dim gap = bound + (backward ? 1 : 0);
  // A bound such as n - 1 is negative only where counting from the end changes nothing.
  if (ProvablyAtMost(extent, bound + (backward ? 1 : 2)) && !bound.is_constant()) return gap;
  return gap + extent * OneIfNegative(bound);
}

/// Python's rules.
Range SliceRange(const Dim& extent, const Dim& start, const Dim& end, int64_t stride) {
  if (stride == 0) throw ValueError("expected strides that are not zero, got 0");
  const bool backward = stride < 0;
  const Dim low = GapAt(backward ? end : start, extent, backward);
  const Dim high = Min(GapAt(backward ? start : end, extent, backward), extent);
  stride = std::clamp(stride, -kLongest, kLongest);
  const Dim length = CeilDiv(Max(Min(high - low, high), 0), std::abs(stride));
  return {backward ? high - 1 : Max(low, 0), length == 1 ? 1 : stride, length};
}

std::vector<Range> SliceRanges(const Operation& op) {
  const Variable& x = op.inputs[0];
  const Shape& starts = op[kStarts];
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

bool GoesForward(const Operation& op) {
  return std::ranges::all_of(op[kStrides], [](int64_t stride) { return stride > 0; });
}

void InferSliceAssign(const Operation& op, Inference& out) {
  CommonDtype(op.inputs, Takes::kAny);
  const Variable& assign = op.inputs[1];
  const std::vector<Range> ranges = SliceRanges(op);
  const std::string mismatch = Str("expected values that stretch to the slice's shape ",
                                   ListStr(ranges, &Range::length), ", got ", *assign);
  if (assign.rank() > std::ssize(ranges)) throw ValueError(mismatch);
  const Ints alignment = Alignment(assign, std::ssize(ranges));
  for (int64_t d = 0; d < assign.rank(); ++d) {
    const Dim& extent = assign.shape()[d];
    if (extent != 1) out.RequireEqual(extent, ranges[alignment[d]].length, mismatch);
  }
  out.results.push_back(*op.inputs[0]);
}

Expr SliceAssignValue(Element& e) {
  Index at;
  Expr inside = True();
  for (const auto& [start, stride, length] : SliceRanges(e.op)) {
    const Dim distance = (e.index[at.size()] - start) * (stride > 0 ? 1 : -1);
    const int64_t step = std::abs(stride);
    inside = Both(inside, Both(IndexLess(-1, distance), IndexLess(distance, length * step)));
    inside = Both(inside, IndexLess(Mod(distance, step), 1));
    at.push_back(FloorDiv(distance, step));
  }
  at.erase(at.begin(), at.end() - e.op.inputs[1].rank());
  const Expr assigned = e.Read(1, at, inside);
  return Select(inside, assigned, e.Read(0, e.index));
}

/// A failed index is replaced by 0, which an empty axis does not have either.
void RequireElementsToPick(const Variable& x, int64_t axis, const Shape& result, Inference& out) {
  out.Require(x.shape()[axis] - Min(ElementCount(result), 1),
              Str("expected elements to pick along axis ", axis, ", got ", *x));
}

/// An integer as an int64. One that is too large for that stays out of range.
Expr AsPosition(const Expr& index) {
  const bool fits = index.type() != UInt(64);
  return Cast(fits ? index : Minimum(index, std::numeric_limits<int64_t>::max()), Int(64));
}

/// The first operand's element at `at`, once each of `positions` has been checked and put in from
/// `axis` on.
Expr Pick(Element& e, Index at, int64_t axis, const std::vector<Expr>& positions, Check check) {
  std::vector<Expr> checks;
  for (const Expr& position : positions) {
    checks.push_back(e.CheckIndex(position, e.op.inputs[0].shape()[axis], check));
    at.insert(at.begin() + axis++, Dim::Of(checks.back()));
  }
  Expr value = e.Read(0, at);
  // A check stays even where the value does not depend on the position.
  for (const Expr& checked : checks) {
    if (checked.is(IrNodeTy::CheckedIndex))
      value = Expr::Make(IrNodeTy::After, value.type(), {checked, value});
  }
  return value;
}

void InferTake(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[0];
  const Variable& index = op.inputs[1];
  CheckIndexDtype(index);
  const int64_t axis = NormalizeAxis(op[kAxis], x.rank());
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), index.shape().begin(), index.shape().end());
  RequireElementsToPick(x, axis, shape, out);
  out.Result(x.type(), shape);
}

Expr TakeValue(Element& e) {
  const int64_t axis = NormalizeAxis(e.op[kAxis], e.op.inputs[0].rank());
  Index at = e.index;
  const auto first = at.begin() + axis;
  const auto last = first + e.op.inputs[1].rank();
  const Expr position = AsPosition(e.Read(1, Index(first, last)));
  at.erase(first, last);
  return Pick(e, at, axis, {position}, Check::kGather);
}

void InferTakeAlongAxis(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[0];
  const Variable& index = op.inputs[1];
  CheckIndexDtype(index);
  const int64_t axis = NormalizeAxis(op[kAxis], x.rank());
  const std::string mismatch = Str("expected an index that broadcasts to ", ListStr(x.shape()),
                                   " off axis ", axis, ", got ", ListStr(index.shape()));
  if (index.rank() != x.rank()) throw ValueError(mismatch);
  Shape shape = x.shape();
  for (int64_t d = 0; d < x.rank(); ++d) {
    const Dim& extent = index.shape()[d];
    if (d == axis || shape[d] == 1) shape[d] = extent;
    if (extent != 1 && extent != shape[d]) throw ValueError(mismatch);
  }
  RequireElementsToPick(x, axis, shape, out);
  out.Result(x.type(), shape);
}

Expr TakeAlongAxisValue(Element& e) {
  const int64_t axis = NormalizeAxis(e.op[kAxis], e.op.inputs[0].rank());
  Index at = e.index;
  const Expr position = AsPosition(e.Read(1, at));
  at.erase(at.begin() + axis);
  return Pick(e, at, axis, {position}, Check::kGather);
}

OpDef Picking(std::string_view name, Attributes attributes, decltype(OpDef::infer) infer,
              decltype(OpDef::value) value) {
  return {.name = name,
          .kind = OpKind::kInjective,
          .operands = 2,
          .attributes = std::move(attributes),
          .checks_indices = true,
          .infer = std::move(infer),
          .value = std::move(value)};
}

void InferGatherNd(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[0];
  const Variable& index = op.inputs[1];
  CheckIndexDtype(index);
  Shape shape = index.shape();
  if (shape.empty() || !shape.back().is_constant() || shape.back().constant() > x.rank()) {
    throw ValueError("expected an index whose last axis holds up to ", x.rank(), " coordinates of ",
                     *x, ", got ", *index);
  }
  const int64_t coordinates = shape.back().constant();
  shape.pop_back();
  shape.insert(shape.end(), x.shape().begin() + coordinates, x.shape().end());
  for (int64_t d = 0; d < coordinates; ++d) RequireElementsToPick(x, d, shape, out);
  out.Result(x.type(), shape);
}

/// What the last axis of the second operand holds for this element.
std::vector<Expr> Coordinates(Element& e) {
  const Variable& index = e.op.inputs[1];
  Index at(e.index.begin(), e.index.begin() + index.rank() - 1);
  std::vector<Expr> coordinates;
  for (at.emplace_back(0); at.back() != index.shape().back(); at.back() += 1)
    coordinates.push_back(AsPosition(e.Read(1, at)));
  return coordinates;
}

/// The element's position along the axes that the coordinates leave.
Index WithinRow(const Element& e) {
  return {e.index.begin() + e.op.inputs[1].rank() - 1, e.index.end()};
}

Expr GatherNdValue(Element& e) {
  return Pick(e, WithinRow(e), 0, Coordinates(e), Check::kGatherNd);
}

void InferLookupTable(const Operation& op, Inference& out) {
  const Variable& ids = op.inputs[1];
  if (ids.rank() == 0 || ids.shape().back() != 1)
    throw ValueError("expected ids whose last axis has length 1, got ", *ids);
  InferGatherNd(op, out);
}

Expr LookupTableValue(Element& e) {
  const Expr id = Coordinates(e)[0];
  const int64_t padding = e.op[kPaddingIdx];
  // The id for padding need not be that of a row.
  const Expr is_padding = padding == -1 ? False() : Eq(id, padding);
  const Expr row = Pick(e, WithinRow(e), 0, {Select(is_padding, 0, id)}, Check::kLookupTable);
  return Select(is_padding, 0, row);
}

int64_t OneHotAxis(const Operation& op) {
  return NormalizeAxis(op[kAxis], op.inputs[0].rank() + 1);
}

void InferOneHot(const Operation& op, Inference& out) {
  CheckIndexDtype(op.inputs[0]);
  for (const Variable& value : std::span(op.inputs).subspan(1)) {
    if (ElementCount(value.shape()) != 1)
      throw ValueError("expected an on_value and an off_value of one element, got ", *value);
  }
  if (op[kDepth] < 0) throw ValueError("expected a depth of 0 or more, got ", op[kDepth]);
  Shape shape = op.inputs[0].shape();
  shape.insert(shape.begin() + OneHotAxis(op), op[kDepth]);
  out.Result(op[kDtype], shape);
}

Expr OneHotValue(Element& e) {
  const auto value_of = [&](size_t operand) {
    return Convert(e.Read(operand, Index(e.op.inputs[operand].rank())), e.op[kDtype]);
  };
  const int64_t axis = OneHotAxis(e.op);
  Index at = e.index;
  at.erase(at.begin() + axis);
  const Expr is_hot = Eq(AsPosition(e.Read(0, at)), e.index[axis].expr());
  const Expr on = value_of(1);
  return Select(is_hot, on, value_of(2));
}

}  // namespace

Placement PlacementOfSlice(const Operation& op) {
  Placement placement;
  for (const auto& [start, stride, length] : SliceRanges(op)) {
    placement.axes.push_back(std::ssize(placement.starts));
    placement.starts.push_back(start);
    placement.steps.emplace_back(stride);
    placement.shape.push_back(length);
  }
  return placement;
}

void AddIndexing(OpTable& table) {
  table.push_back({.name = "slice",
                   .kind = OpKind::kInjective,
                   .attributes = {kAxes(), kStarts(), kEnds(), kStrides(), kDecreaseAxis()},
                   .is_view = true,
                   .infer = InferSlice,
                   .value = SliceValue,
                   .is_identity = GoesForward});
  table.push_back({.name = "slice_assign",
                   .kind = OpKind::kInjective,
                   .operands = 2,
                   .attributes = {kAxes(), kStarts(), kEnds(), kStrides()},
                   .infer = InferSliceAssign,
                   .value = SliceAssignValue});
  table.push_back(Picking("take", {kAxis(0)}, InferTake, TakeValue));
  table.push_back(Picking("take_along_axis", {kAxis(0)}, InferTakeAlongAxis, TakeAlongAxisValue));
  table.push_back(Picking("gather_nd", {}, InferGatherNd, GatherNdValue));
  table.push_back(Picking("lookup_table", {kPaddingIdx(-1)}, InferLookupTable, LookupTableValue));
  table.push_back({.name = "one_hot",
                   .kind = OpKind::kInjective,
                   .operands = 3,
                   .attributes = {kDepth(1), kAxis(-1), kDtype(Float(32))},
                   .infer = InferOneHot,
                   .value = OneHotValue});
}

}  // namespace cinn::graph::ops
