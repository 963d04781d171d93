// Ops that rearrange elements.
#include <algorithm>
#include <numeric>

#include "cinn/graph/ops/families.h"
#include "cinn/ir/simplify.h"

namespace cinn::graph::ops {
namespace {

using ShapeRule = std::function<Shape(const Operation&, const Shape&, Inference&)>;

/// An op of one operand: `source` gives the position that an element comes from.
OpDef View(std::string_view name, OpKind kind, Attributes attributes, const ShapeRule& shape,
           const std::function<Index(const Element&)>& source,
           bool (*is_identity)(const Operation&) = Always) {
  const auto infer = [=](const Operation& op, Inference& out) {
    out.Result(op.inputs[0].type(), shape(op, op.inputs[0].shape(), out));
  };
  return {.name = name,
          .kind = kind,
          .attributes = std::move(attributes),
          .is_view = true,
          .infer = infer,
          .value = [=](Element& e) { return e.Read(0, source(e)); },
          .is_identity = is_identity};
}

Index SameOffset(const Element& e) {
  const Shape& from = e.op.output().shape();
  const Shape& to = e.op.inputs[0].shape();
  // Under padding an index may be out of range, and a flat offset would then keep its divisions.
  // They are not needed where only axes of length 1 come and go.
  Index at(to.size());
  size_t next = 0;
  const auto skip_units = [&] {
    while (next < from.size() && from[next] == 1) ++next;
  };
  for (size_t d = 0; d < to.size(); ++d) {
    if (to[d] == 1) continue;
    skip_units();
    if (next == from.size() || from[next] != to[d]) return Unflatten(Flatten(e.index, from), to);
    at[d] = e.index[next++];
  }
  return at;
}

OpDef Reshaping(std::string_view name, Attributes attributes, const ShapeRule& shape) {
  OpDef def = View(name, OpKind::kElementwise, std::move(attributes), shape, SameOffset);
  def.is_reshape = true;
  return def;
}

Shape ReshapeShape(const Operation& op, const Shape& input, Inference& out) {
  Shape shape = op[kShape];
  const Dim count = ElementCount(input);
  const std::string mismatch = Str("expected a shape of ", count, " elements, as in ",
                                   ListStr(input), ", got ", ListStr(shape));
  // Without allow_zero, 0 copies the operand's length, unless that would give an empty operand
  // elements.
  for (size_t d = 0; d < std::min(shape.size(), input.size()); ++d) {
    if (shape[d] == 0 && !op[kAllowZero]) shape[d] = input[d];
  }
  if (count == 0 && std::ranges::count(shape, Dim(0)) + std::ranges::count(shape, Dim(-1)) == 0) {
    shape = op[kShape];
  }
  if (std::ranges::count(shape, Dim(-1)) > 1) {
    throw ValueError("expected at most one -1, got ", ListStr(shape));
  }
  if (const auto unknown = std::ranges::find(shape, Dim(-1)); unknown != shape.end()) {
    *unknown = 1;
    const Dim others = ElementCount(shape);
    if (others.is_constant() && others.constant() <= 0) throw ValueError(mismatch);
    *unknown = FloorDiv(count, others);
  }
  out.RequireEqual(ElementCount(shape), count, mismatch);
  return shape;
}

/// Lengths whose formulas differ may still be equal, which each call then checks.
Shape EnsuredShape(const Operation& op, const Shape& input, Inference& out) {
  const Shape& shape = op[kShape];
  if (shape.size() != input.size())
    throw ValueError("expected the shape ", ListStr(shape), ", got ", ListStr(input));
  for (size_t d = 0; d < shape.size(); ++d) {
    const std::string mismatch =
        Str("expected length ", shape[d], " along axis ", d, ", got ", input[d]);
    out.RequireEqual(input[d], shape[d], op[kMessage].empty() ? mismatch : op[kMessage]);
  }
  return shape;
}

Index SameIndex(const Element& e) { return e.index; }

Shape SqueezeShape(const Operation& op, const Shape& input, Inference& /*out*/) {
  // A 0-D tensor takes axis 0 or -1, as if it had shape [1].
  const Ints axes = NormalizeAxes(op[kAxes], std::max<int64_t>(std::ssize(input), 1));
  Shape shape;
  for (int64_t d = 0; d < std::ssize(input); ++d) {
    const bool named = std::ranges::count(axes, d) != 0;
    if (named && input[d] != 1) {
      throw ValueError("expected length 1 along axis ", d, ", got ", ListStr(input));
    }
    if (axes.empty() ? input[d] != 1 : !named) shape.push_back(input[d]);
  }
  return shape;
}

Shape ExpandDimsShape(const Operation& op, const Shape& input, Inference& /*out*/) {
  Ints axes = NormalizeAxes(op[kAxes], std::ssize(input) + std::ssize(op[kAxes]));
  std::ranges::sort(axes);
  Shape shape = input;
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return shape;
}

Ints Permutation(const Operation& op) {
  const Variable& x = op.inputs[0];
  if (std::ssize(op[kAxisList]) != x.rank()) {
    throw ValueError("expected a permutation of the axes of ", *x, ", got ",
                     ListStr(op[kAxisList]));
  }
  return NormalizeAxes(op[kAxisList], x.rank());
}

Shape TransposeShape(const Operation& op, const Shape& input, Inference& /*out*/) {
  Shape shape;
  for (const int64_t d : Permutation(op)) shape.push_back(input[d]);
  return shape;
}

Index TransposeSource(const Element& e) {
  Index at(e.index.size());
  const Ints permutation = Permutation(e.op);
  for (size_t d = 0; d < at.size(); ++d) at[permutation[d]] = e.index[d];
  return at;
}

/// The axis of the result that each axis of the operand becomes.
Ints BroadcastAxes(const Operation& op) {
  const Variable& x = op.inputs[0];
  const Shape& shape = op[kOutShape];
  if (x.rank() > std::ssize(shape)) {
    throw ValueError("expected at least ", x.rank(), " dimensions for ", *x, ", got ",
                     ListStr(shape));
  }
  if (x.rank() == 0) return {};
  const Ints& given = op[kBroadcastAxes];
  if (std::ssize(given) != x.rank()) {
    throw ValueError("expected one of broadcast_axes for each axis of ", *x, ", got ",
                     ListStr(given));
  }
  return NormalizeAxes(given, std::ssize(shape));
}

bool KeepsOrder(const Operation& op) { return std::ranges::is_sorted(BroadcastAxes(op)); }

Shape BroadcastToShape(const Operation& op, const Shape& input, Inference& /*out*/) {
  const Ints axes = BroadcastAxes(op);
  for (size_t d = 0; d < axes.size(); ++d) {
    if (input[d] != 1 && input[d] != op[kOutShape][axes[d]]) {
      throw ValueError("expected a shape that ", ListStr(input), " stretches to along axes ",
                       ListStr(axes), ", got ", ListStr(op[kOutShape]));
    }
  }
  return op[kOutShape];
}

Index BroadcastSource(const Element& e) {
  Index at;
  for (const int64_t d : BroadcastAxes(e.op)) at.push_back(e.index[d]);
  return at;
}

Shape ReverseShape(const Operation& op, const Shape& input, Inference& /*out*/) {
  for (const int64_t axis : op[kAxisList]) NormalizeAxis(axis, std::ssize(input));
  return input;
}

Index ReverseSource(const Element& e) {
  Index at = e.index;
  for (const int64_t axis : e.op[kAxisList]) {
    const int64_t d = NormalizeAxis(axis, std::ssize(at));
    at[d] = e.op.output().shape()[d] - 1 - at[d];
  }
  return at;
}

Shape RepeatShape(const Operation& op, Shape shape, Inference& /*out*/) {
  if (op[kRepeats] < 0) throw ValueError("expected 0 or more repeats, got ", op[kRepeats]);
  shape[NormalizeAxis(op[kAxis], std::ssize(shape))] *= op[kRepeats];
  return shape;
}

Index RepeatSource(const Element& e) {
  Index at = e.index;
  Dim& position = at[NormalizeAxis(e.op[kAxis], std::ssize(at))];
  position = FloorDiv(position, e.op[kRepeats]);
  return at;
}

Shape TileShape(const Operation& op, Shape shape, Inference& /*out*/) {
  const Ints& repeats = op[kRepeatList];
  if (repeats.size() > shape.size()) shape.insert(shape.begin(), repeats.size() - shape.size(), 1);
  auto extent = shape.end() - std::ssize(repeats);
  for (const int64_t count : repeats) {
    if (count < 0) throw ValueError("expected 0 or more repeats, got ", ListStr(repeats));
    *extent++ *= count;
  }
  return shape;
}

Index TileSource(const Element& e) {
  const Shape& input = e.op.inputs[0].shape();
  Index at(e.index.end() - std::ssize(input), e.index.end());
  std::ranges::transform(at, input, at.begin(), Mod);
  return at;
}

void InferConcat(const Operation& op, Inference& out) {
  const Type type = CommonDtype(op.inputs, Takes::kAny);
  Shape shape = op.inputs[0].shape();
  const int64_t axis = NormalizeAxis(op[kAxis], std::ssize(shape));
  shape[axis] = 0;
  for (const Variable& piece : op.inputs) {
    Shape wanted = shape;
    if (piece.shape().size() == shape.size()) wanted[axis] = piece.shape()[axis];
    if (piece.shape() != wanted) {
      throw ValueError("expected shapes that differ only along axis ", axis, ", got ",
                       ListStr(op.inputs[0].shape()), " and ", ListStr(piece.shape()));
    }
    shape[axis] += wanted[axis];
  }
  shape[axis] = Simplified(shape[axis]);
  out.Result(type, shape);
}

Expr ConcatValue(Element& e) {
  const int64_t axis = NormalizeAxis(e.op[kAxis], std::ssize(e.index));
  Index at = e.index;
  Expr value;
  Dim end;
  for (const Variable& piece : e.op.inputs) end += piece.shape()[axis];
  for (size_t i = e.op.inputs.size(); i-- > 0;) {
    const Dim begin = end - e.op.inputs[i].shape()[axis];
    if (begin == end) continue;
    const Expr before_end = value.defined() ? IndexLess(e.index[axis], end) : True();
    const Expr before_begin = begin == 0 ? False() : IndexLess(e.index[axis], begin);
    const Expr inside =
        Both(before_begin.is_constant() ? Const(Bool(), before_begin.is_false()) : ~before_begin,
             before_end);
    at[axis] = e.index[axis] - begin;
    const Expr piece = e.Read(i, at, inside);
    value = value.defined() ? Select(before_end, piece, value) : piece;
    end = begin;
  }
  return value;
}

/// One kernel for thousands of operands would take minutes to compile, and could fuse with nothing.
Variables SplitWideConcat(Builder& b, const Operation& op) {
  constexpr size_t kMostOperands = 48;
  if (op.inputs.size() <= kMostOperands) return {};
  Variables parts;
  for (std::span left(op.inputs); !left.empty();) {
    const auto some = left.first(std::min(left.size(), kMostOperands));
    parts.push_back(b.Op("concat", {some.begin(), some.end()}, op.attributes));
    left = left.subspan(some.size());
  }
  const Variable whole = b.Op("concat", parts, op.attributes);
  // A sum that is simplified in parts may end as another formula.
  const Shape& shape = op.output().shape();
  return {whole.shape() == shape ? whole : b.Op("ensure_shape", {whole}, {kShape(shape)})};
}

void InferSplit(const Operation& op, Inference& out) {
  constexpr int64_t kMaxParts = 1 << 16;
  Shape shape = op.inputs[0].shape();
  const int64_t axis = NormalizeAxis(op[kAxis], std::ssize(shape));
  const Dim extent = shape[axis];
  const Ints& sections = op[kSections];
  const std::string mismatch = Str("expected sections that divide the length ", extent, " of axis ",
                                   axis, ", got ", ListStr(sections));
  if (sections.empty() || std::ranges::count(sections, -1) > 1) throw ValueError(mismatch);
  Shape lengths(sections.begin(), sections.end());
  if (sections.size() == 1 && sections[0] != -1) {
    if (sections[0] < 1 || sections[0] > kMaxParts) {
      throw ValueError("expected from 1 to ", kMaxParts, " parts, got ", sections[0]);
    }
    lengths.assign(sections[0], FloorDiv(extent, sections[0]));
  }
  Dim rest = extent;
  for (const Dim& length : lengths) rest += length == -1 ? 0 : -length;
  if (std::ranges::count(lengths, Dim(-1)) == 0) out.RequireEqual(rest, 0, mismatch);
  for (const Dim& length : lengths) {
    shape[axis] = length == -1 ? rest : length;
    out.Require(shape[axis], mismatch);
    out.Result(op.inputs[0].type(), shape);
  }
}

Expr SplitValue(Element& e) {
  const int64_t axis = NormalizeAxis(e.op[kAxis], std::ssize(e.index));
  Index at = e.index;
  for (size_t i = 0; i < e.result; ++i) at[axis] += e.op.outputs[i].shape()[axis];
  return e.Read(0, at);
}

/// Parts of different lengths need loop axes of their own, and a kernel has few.
Variables SplitInSteps(Builder& b, const Operation& op) {
  constexpr size_t kMostParts = 16;
  const Ints& sections = op[kSections];
  if (sections.size() <= kMostParts) return {};
  std::vector<Ints> groups;
  Ints lengths;
  for (std::span left(sections); !left.empty(); left = left.subspan(groups.back().size())) {
    const Ints& group =
        groups.emplace_back(left.begin(), left.begin() + std::min(left.size(), kMostParts));
    lengths.push_back(std::ranges::count(group, -1) != 0 ? -1
                                                         : std::reduce(group.begin(), group.end()));
  }
  const auto split = [&](const Variable& x, const Ints& into) {
    return into.size() == 1 ? Variables{x}
                            : b.Append("split", {x}, {kSections(into), kAxis(op[kAxis])});
  };
  const Variables pieces = split(op.inputs[0], lengths);
  Variables parts;
  for (size_t i = 0; i < groups.size(); ++i)
    std::ranges::copy(split(pieces[i], groups[i]), std::back_inserter(parts));
  return parts;
}

}  // namespace

void AddShape(OpTable& table) {
  using enum OpKind;
  table.push_back(Reshaping("reshape", {kShape(), kAllowZero(false)}, ReshapeShape));
  table.push_back(
      View("ensure_shape", kElementwise, {kShape(), kMessage()}, EnsuredShape, SameIndex));
  table.push_back(Reshaping("squeeze", {kAxes()}, SqueezeShape));
  table.push_back(Reshaping("expand_dims", {kAxes()}, ExpandDimsShape));
  table.push_back(
      View("transpose", kInjective, {kAxisList()}, TransposeShape, TransposeSource,
           [](const Operation& op) { return std::ranges::is_sorted(Permutation(op)); }));
  table.push_back(View("broadcast_to", kBroadcast, {kOutShape(), kBroadcastAxes()},
                       BroadcastToShape, BroadcastSource, KeepsOrder));
  table.push_back(View("reverse", kInjective, {kAxisList()}, ReverseShape, ReverseSource,
                       [](const Operation& op) { return op[kAxisList].empty(); }));
  table.push_back(View("repeat", kInjective, {kRepeats(1), kAxis(0)}, RepeatShape, RepeatSource));
  table.push_back(View("tile", kInjective, {kRepeatList()}, TileShape, TileSource));
  table.push_back({.name = "concat",
                   .kind = kInjective,
                   .operands = kAnyCount,
                   .attributes = {kAxis(0)},
                   .infer = InferConcat,
                   .value = ConcatValue,
                   .decompose = SplitWideConcat,
                   .is_identity = Always});
  table.push_back({.name = "split",
                   .kind = kOpaque,
                   .attributes = {kSections(), kAxis(0)},
                   .is_view = true,
                   .infer = InferSplit,
                   .value = SplitValue,
                   .decompose = SplitInSteps,
                   .is_identity = Always});
}

}  // namespace cinn::graph::ops
