// Padding and sliding windows.
#include "cinn/graph/ops/windows.h"

#include "cinn/graph/layers/spatial.h"
#include "cinn/graph/ops/families.h"
#include "cinn/ir/bounds.h"

namespace cinn::graph::ops {
namespace {

void InferPad(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[0];
  CheckChoice(op, kMode, {"constant", "edge", "reflect", "wrap"});
  const std::string amounts =
      Str(ListStr(op[kBefore]), " before and ", ListStr(op[kAfter]), " after");
  if (std::ssize(op[kBefore]) != x.rank() || std::ssize(op[kAfter]) != x.rank())
    throw ValueError("expected two amounts for each axis of ", *x, ", got ", amounts);
  Shape shape = x.shape();
  for (int64_t d = 0; d < x.rank(); ++d) {
    shape[d] += op[kBefore][d] + op[kAfter][d];
    out.Require(shape[d], Str("expected to cut no more than there is of ", *x, ", got ", amounts));
    if (op[kMode] == "constant") continue;
    out.Require(x.shape()[d] - Min(shape[d], 1),
                Str("expected elements to pad with along axis ", d, ", got ", *x));
  }
  out.Result(x.type(), shape);
}

/// Where `position`, which may lie outside [0, extent), takes its element from.
Dim Folded(const Dim& position, const Dim& extent, std::string_view mode) {
  if (mode == "edge") return Min(Max(position, 0), extent - 1);
  if (mode == "wrap") return Mod(position, extent);
  const Dim period = Max(2 * extent - 2, 1);
  const Dim phase = Mod(position, period);
  return Min(phase, period - phase);
}

Expr PadValue(Element& e) {
  const Variable& x = e.op.inputs[0];
  const Expr value = Const(x.type(), e.op[kValue]);
  if (ElementCount(x.shape()) == 0) return value;
  Index at;
  Expr inside = True();
  std::optional<int64_t> last_folded;
  for (int64_t d = 0; d < x.rank(); ++d) {
    const Dim position = e.index[d] - e.op[kBefore][d];
    const bool pads_before = !ProvablyAtMost(e.op[kBefore][d], 0);
    const bool pads_after = !ProvablyAtMost(e.op[kAfter][d], 0);
    const bool folds = e.op[kMode] != "constant" && (pads_before || pads_after);
    at.push_back(folds ? Folded(position, x.shape()[d], e.op[kMode]) : position);
    if (folds) last_folded = d;
    if (pads_before && !folds) inside = Both(inside, IndexLess(-1, position));
    if (pads_after && !folds) inside = Both(inside, IndexLess(position, x.shape()[d]));
  }
  if (!last_folded) return Select(inside, e.Read(0, at, inside), value);
  // The middle of a long axis is read apart from its borders, so that it moves in whole vectors.
  constexpr int kLongAxis = 16;
  const int64_t d = *last_folded;
  if (AtWorst(x.shape()[d]) < kLongAxis) return e.Read(0, at);
  Index middle = at;
  middle[d] = e.index[d] - e.op[kBefore][d];
  inside = Both(IndexLess(-1, middle[d]), IndexLess(middle[d], x.shape()[d]));
  return Select(inside, e.Read(0, middle, inside), e.Read(0, at, ~inside));
}

std::vector<Window> WindowsOf(const Operation& op) {
  const size_t count = op[kWindow].size();
  if (op[kAxes].size() != count || op[kStride].size() != count || op[kDilation].size() != count)
    throw ValueError("expected an axis, a stride and a dilation for each of ",
                     ListStr(op[kWindow]));
  std::vector<Window> windows;
  for (size_t i = 0; i < count; ++i) {
    if (op[kStride][i] < 1 || op[kDilation][i] < 1) {
      throw ValueError("expected strides and dilations of 1 or more, got ", ListStr(op[kStride]),
                       " and ", ListStr(op[kDilation]));
    }
    windows.push_back({op[kWindow][i], op[kStride][i], op[kDilation][i]});
  }
  return windows;
}

void InferWindows(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[0];
  const Ints axes = NormalizeAxes(op[kAxes], x.rank());
  const std::vector<Window> windows = WindowsOf(op);
  Shape shape = x.shape();
  for (size_t i = 0; i < axes.size(); ++i) {
    out.Require(shape[axes[i]] - windows[i].span(),
                Str("expected a window that fits ", *x, ", got ", ListStr(op[kWindow])));
    shape[axes[i]] = windows[i].CountIn(shape[axes[i]]);
    shape.push_back(windows[i].size);
  }
  out.Result(x.type(), shape);
}

Expr WindowsValue(Element& e) {
  const int64_t rank = e.op.inputs[0].rank();
  const Ints axes = NormalizeAxes(e.op[kAxes], rank);
  Index at(e.index.begin(), e.index.begin() + rank);
  for (size_t i = 0; i < axes.size(); ++i)
    at[axes[i]] = at[axes[i]] * e.op[kStride][i] + e.index[rank + i] * e.op[kDilation][i];
  return e.Read(0, at);
}

/// The attributes of the op overlaps.
struct Overlap {
  explicit Overlap(const Operation& op) {
    const Ints axes = NormalizeAxes(op[kAxes], op.inputs[0].rank());
    if (axes.size() != 2 || op[kBefore].size() != 1 || op[kShape].size() != 1)
      throw ValueError("expected two axes, one amount before and one length, got ", ListStr(axes),
                       ", ", ListStr(op[kBefore]), " and ", ListStr(op[kShape]));
    positions = axes[0];
    taps = axes[1];
    window = {op.inputs[0].shape()[taps], ForEachAxis(op, kStride, 1, 1)[0],
              ForEachAxis(op, kDilation, 1, 1)[0]};
  }

  int64_t positions;
  int64_t taps;
  Window window;
};

void InferOverlaps(const Operation& op, Inference& out) {
  const auto [positions, taps, window] = Overlap(op);
  Shape shape = op.inputs[0].shape();
  shape[positions] = op[kShape][0];
  if (window.dilation == 1) shape[taps] = CeilDiv(window.size, window.stride);
  out.Require(shape[positions], Str("expected a length of 0 or more, got ", shape[positions]));
  out.Result(op.inputs[0].type(), shape);
}

Expr OverlapsValue(Element& e) {
  const Variable& x = e.op.inputs[0];
  const Expr zero = Const(x.type(), 0);
  if (ElementCount(x.shape()) == 0) return zero;
  const auto [positions, taps, window] = Overlap(e.op);
  const Dim element = e.index[positions] + e.op[kBefore][0];
  Index at = e.index;
  Expr inside;
  if (window.dilation == 1) {  // The taps that can lie on an element are a stride apart.
    at[positions] = FloorDiv(element, window.stride) - e.index[taps];
    at[taps] = Mod(element, window.stride) + e.index[taps] * window.stride;
    inside = IndexLess(at[taps], window.size);
  } else {
    const Dim start = element - e.index[taps] * window.dilation;
    at[positions] = FloorDiv(start, window.stride);
    inside = IndexLess(Mod(start, window.stride), 1);
  }
  inside = Both(inside,
                Both(IndexLess(-1, at[positions]), IndexLess(at[positions], x.shape()[positions])));
  return Select(inside, e.Read(0, at, inside), zero);
}

}  // namespace

Dim Window::CountIn(const Dim& length) const { return FloorDiv(length - span(), stride) + 1; }

Variable Windows(Builder& b, const Variable& x, int64_t first, const std::vector<Window>& windows) {
  Shape sizes;
  Ints strides;
  Ints dilations;
  for (const Window& window : windows) {
    sizes.push_back(window.size);
    strides.push_back(window.stride);
    dilations.push_back(window.dilation);
  }
  return b.Op("windows", {x},
              {kAxes(AxisRange(first, std::ssize(windows))), kWindow(sizes), kStride(strides),
               kDilation(dilations)});
}

Variable Overlaps(Builder& b, const Variable& x, int64_t positions, int64_t taps,
                  const Window& window, const Dim& first, const Dim& length) {
  return b.Op("overlaps", {x},
              {kAxes({positions, taps}), kStride({window.stride}), kDilation({window.dilation}),
               kBefore({first}), kShape({length})});
}

void AddWindows(OpTable& table) {
  table.push_back({.name = "pad",
                   .kind = OpKind::kInjective,
                   .attributes = {kBefore(), kAfter(), kValue(0), kMode("constant")},
                   .infer = InferPad,
                   .value = PadValue});
  table.push_back({.name = "windows",
                   .kind = OpKind::kInjective,
                   .attributes = {kAxes(), kWindow(), kStride(), kDilation()},
                   .is_view = true,
                   .infer = InferWindows,
                   .value = WindowsValue});
  table.push_back({.name = "overlaps",
                   .kind = OpKind::kInjective,
                   .attributes = {kAxes(), kStride(), kDilation(), kBefore(), kShape()},
                   .infer = InferOverlaps,
                   .value = OverlapsValue});
}

}  // namespace cinn::graph::ops
