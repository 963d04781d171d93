// Reductions.
#include "cinn/graph/ops/reduce.h"

#include <algorithm>

#include "cinn/graph/ops/shorthands.h"

namespace cinn::graph::ops {
namespace {

/// With it, the maximum of no elements is the dtype's lowest value, and the minimum its highest.
constexpr AttrKey<bool> kAllowEmpty{"allow_empty"};

Shape ReducedShape(const Shape& shape, const Ints& reduced, bool keep) {
  Shape result;
  for (int64_t d = 0; d < std::ssize(shape); ++d) {
    if (std::ranges::count(reduced, d) == 0) {
      result.push_back(shape[d]);
    } else if (keep) {
      result.emplace_back(1);
    }
  }
  return result;
}

/// A 0-D tensor takes axis 0 or -1, as if it had shape [1].
Ints SortedAxes(const Ints& axes, int64_t rank) {
  if (axes.empty()) return AxisRange(0, rank);
  Ints sorted = NormalizeAxes(axes, std::max<int64_t>(rank, 1));
  std::ranges::sort(sorted);
  return rank == 0 ? Ints{} : sorted;
}

void RequireElements(const Variable& x, const Ints& reduced, Inference& out) {
  for (const int64_t d : reduced) {
    out.Require(x.shape()[d] - 1,
                Str("expected at least one element along axis ", d, ", got ", *x));
  }
}

/// `term` in 32 bits, if it widens a bool or a byte to 64 and its sum over `axes` is sure to fit.
/// A vector then holds twice as many.
Expr Narrowed(const Expr& term, const std::vector<Expr>& axes) {
  if (!term.is(IrNodeTy::Cast) || !term.type().is_integer() || term.type().bits() != 64)
    return term;
  const Expr& narrow = term.operand(0);
  double most = 1 << std::min(narrow.type().bits(), 30);
  for (const Expr& axis : axes) most *= AtWorst(ExtentOf(axis));
  return narrow.type().bits() <= 8 && most < 0x1p31 ? Cast(narrow, Int(32)) : term;
}

Expr ReduceValue(Element& e, IrNodeTy combiner) {
  const Variable& x = e.op.inputs[0];
  const Ints reduced = ReducedDimensions(e.op);
  combiner = ArithmeticOn(x.type(), combiner);
  if (ElementCount(x.shape()) == 0) {
    return Convert(Identity(combiner, common::ComputeType(x.type())), x.type());
  }
  const std::vector<Expr> axes = e.ReduceAxes(reduced);
  Index at;
  std::vector<Expr> loops;
  size_t next_kept = 0;
  size_t next_reduced = 0;
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (std::ranges::count(reduced, d) == 0) {
      at.push_back(e.index[next_kept++]);
      continue;
    }
    const Expr& axis = axes[next_reduced++];
    at.push_back(Dim::Of(axis));
    if (axis.is(IrNodeTy::Axis)) loops.push_back(axis);
    if (e.op[kKeepDim]) ++next_kept;
  }
  const Expr term = Widen(e.Read(0, at));
  return Convert(Reduce(combiner, combiner == IrNodeTy::Add ? Narrowed(term, loops) : term, loops),
                 x.type());
}

OpDef Reduction(std::string_view name, IrNodeTy combiner, Takes takes) {
  const bool has_identity = combiner != IrNodeTy::Max && combiner != IrNodeTy::Min;
  const auto infer = [=](const Operation& op, Inference& out) {
    const Variable& x = op.inputs[0];
    CheckDtype(x.type(), takes);
    const Ints reduced = ReducedDimensions(op);
    if (!has_identity && !op[kAllowEmpty]) RequireElements(x, reduced, out);
    out.Result(x.type(), ReducedShape(x.shape(), reduced, op[kKeepDim]));
  };
  OpDef def = {.name = name,
               .kind = OpKind::kReduce,
               .attributes = {kDim(), kKeepDim(false)},
               .widens = combiner == IrNodeTy::Add || combiner == IrNodeTy::Mul,
               .infer = infer,
               .value = [=](Element& e) { return ReduceValue(e, combiner); }};
  if (!has_identity) def.attributes.push_back(kAllowEmpty(false));
  return def;
}

/// A float sum of one element turns -0 into 0, as in NumPy. The Decomposer spells that out, since
/// RemoveIdentity takes such a reduction for a reshape.
OpDef Summation() {
  OpDef def = Reduction("reduce_sum", IrNodeTy::Add, Takes::kAny);
  def.decompose = [](Builder& b, const Operation& op) -> Variables {
    const Variable& x = op.inputs[0];
    const Shape& shape = op.output().shape();
    const auto is_single = [&](int64_t d) { return x.shape()[d] == 1; };
    if (!x.type().is_float() || !std::ranges::all_of(ReducedDimensions(op), is_single)) return {};
    return {b.Add(b.Op("reshape", {x}, {kShape(shape), kAllowZero(true)}),
                  Fill(b, shape, 0, x.type()))};
  };
  return def;
}

/// `x` with the dimensions `merged` as one, in the place of the first of them.
Variable Merged(Builder& b, Variable x, const Ints& merged) {
  Shape extents;
  Ints order = AxisRange(0, x.rank());
  for (const int64_t d : merged) {
    extents.push_back(x.shape()[d]);
    std::erase(order, d);
  }
  Shape shape = ReducedShape(x.shape(), merged, /*keep=*/false);
  shape.insert(shape.begin() + merged[0], ElementCount(extents));
  order.insert(order.begin() + merged[0], merged.begin(), merged.end());
  if (!std::ranges::is_sorted(order)) x = b.Op("transpose", {x}, {kAxisList(order)});
  return Reshaped(b, x, shape);
}

/// Floats are multiplied in order. In any other, one part of a product may overflow while another
/// part reaches 0, and the two give NaN.
Variables DecomposeProduct(Builder& b, const Operation& op) {
  constexpr int64_t kMostFactorsSpelledOut =
      8;  // These fuse, but each repeats its producer's code.
  const Variable& x = op.inputs[0];
  const Ints reduced = ReducedDimensions(op);
  if (!x.type().is_float() || reduced.empty() || ElementCount(x.shape()) == 0) return {};
  const Variable rows = Merged(b, Widened(b, x), reduced);
  const int64_t axis = reduced[0];
  const Dim& length = rows.shape()[axis];
  Variable product;
  if (AtWorst(length) > kMostFactorsSpelledOut) {
    product = b.Op("ordered_prod", {rows}, {kAxis(axis)});
  } else {
    for (int64_t i = 0; i < length.constant(); ++i) {
      const Variable factor = Sliced(b, rows, axis, i, i + 1);
      product = i == 0 ? factor : b.Multiply(product, factor);
    }
  }
  return {b.Op("reshape", {CastTo(b, product, x.type())},
               {kShape(op.output().shape()), kAllowZero(true)})};
}

OpDef Product() {
  OpDef def = Reduction("reduce_prod", IrNodeTy::Mul, Takes::kAny);
  def.hides_routine = true;
  def.decompose = DecomposeProduct;
  return def;
}

void InferPosition(const Operation& op, Inference& out) {
  const Variable& x = op.inputs[0];
  CheckDtype(op[kDtype], Takes::kIntegers);
  const Ints reduced = SortedAxes({op[kAxis]}, x.rank());
  RequireElements(x, reduced, out);
  if (!reduced.empty() && op[kDtype].bits() < 64) {
    out.Require(Scalar::Highest(op[kDtype]).as<int64_t>() + 1 - x.shape()[reduced[0]],
                Str("expected positions that fit ", op[kDtype], ", got ", *x));
  }
  out.Result(op[kDtype], ReducedShape(x.shape(), reduced, op[kKeepDim]));
}

/// The first position of the extreme value. A NaN, if there is one, is the extreme.
OpDef PositionOf(std::string_view name, std::string_view extremum) {
  const auto decompose = [=](Builder& b, const Operation& op) -> Variables {
    const Variable& x = op.inputs[0];
    if (x.rank() == 0) return {Fill(b, op.output().shape(), 0, op[kDtype])};
    const Ints axis = {NormalizeAxis(op[kAxis], x.rank())};
    // Vectors hold twice as many of these, and have an instruction for their minimum.
    const Type type = AtWorst(x.shape()[axis[0]]) < 0x1p31 ? Int(32) : op[kDtype];
    Variable found = b.Equal(x, b.Op(extremum, {x}, {kDim(axis), kKeepDim(true)}));
    if (x.type().is_float()) found = b.LogicalOr(found, b.IsNan(x));
    const Variable position = b.Op("iota", {}, {kShape(x.shape()), kAxis(axis[0]), kDtype(type)});
    const Variable candidates = b.Select(found, position, Fill(b, {}, Scalar::Highest(type), type));
    const Variable first = b.Op("reduce_min", {candidates}, {kDim(axis), kKeepDim(op[kKeepDim])});
    return {CastTo(b, first, op[kDtype])};
  };
  return {.name = name,
          .kind = OpKind::kOpaque,
          .attributes = {kAxis(0), kKeepDim(false), kDtype(Int(32))},
          .infer = InferPosition,
          .decompose = decompose};
}

}  // namespace

Ints ReducedDimensions(const Operation& op) { return SortedAxes(op[kDim], op.inputs[0].rank()); }

void AddReduce(OpTable& table) {
  table.push_back(Summation());
  table.push_back(Product());
  table.push_back(Reduction("reduce_max", IrNodeTy::Max, Takes::kAny));
  table.push_back(Reduction("reduce_min", IrNodeTy::Min, Takes::kAny));
  table.push_back(Reduction("reduce_all", IrNodeTy::And, Takes::kBool));
  table.push_back(Reduction("reduce_any", IrNodeTy::Or, Takes::kBool));
  table.push_back(PositionOf("argmax", "reduce_max"));
  table.push_back(PositionOf("argmin", "reduce_min"));
}

}  // namespace cinn::graph::ops
