// The gradients of contractions, triangular systems and Cholesky's factor.
#include <algorithm>

#include "cinn/graph/gradients/rules.h"
#include "cinn/graph/gradients/term.h"
#include "cinn/graph/ops/contraction.h"

namespace cinn::graph::ops {
namespace {

/// A tensor with a label for each of its axes.
struct Labelled {
  /// It drops the axes of length 1, so that nothing broadcasts.
  Labelled(const Shape& all, const Ints& given) {
    for (size_t d = 0; d < all.size(); ++d) {
      if (all[d] == 1) continue;
      shape.push_back(all[d]);
      labels.push_back(given[d]);
    }
  }

  Shape shape;
  Ints labels;
};

/// `x`, which has an axis for each of `unique`, on the diagonal of the axes that share a label.
Variable OnDiagonal(Builder& b, const Variable& x, const Ints& unique, const Labelled& whole) {
  if (unique == whole.labels) return x;
  const auto first_with = [&](int64_t label) {
    return std::ranges::find(whole.labels, label) - whole.labels.begin();
  };
  Ints axes;
  std::ranges::transform(unique, std::back_inserter(axes), first_with);
  Variable spread = b.Op("broadcast_to", {x}, {kOutShape(whole.shape), kBroadcastAxes(axes)});
  for (int64_t d = 0; d < std::ssize(whole.labels); ++d) {
    const int64_t first = first_with(whole.labels[d]);
    if (first == d) continue;
    const Variable own = Positions(b, whole.shape, d);
    spread = Masked(b, spread, b.Equal(own, Positions(b, whole.shape, first)));
  }
  return spread;
}

/// An operand's gradient is the contraction of the result's with the other operand.
void ContractGradient(Backward& g) {
  Builder& b = g.b;
  g.is_masked = false;
  const Variable& result = g.op.output();
  const Labelled given(result.shape(), AxisRange(0, result.rank()));
  const auto operand = [&](size_t i) {
    return Labelled(g.op.inputs[i].shape(), g.op[i == 0 ? kLhsLabels : kRhsLabels]);
  };
  for (const size_t i : {0, 1}) {
    if (!g.Wants(i)) continue;
    const Labelled own = operand(i);
    const Labelled other = operand(1 - i);
    Ints kept;
    for (const int64_t label : own.labels) {
      if (std::ranges::count(kept, label) == 0) kept.push_back(label);
    }
    const auto relabelled = [&](Ints labels) {
      for (int64_t& label : labels) {
        const auto place = std::ranges::find(kept, label);
        label = place == kept.end() ? -1 - label : place - kept.begin();
      }
      return labels;
    };
    const Variable gradient = Reshaped(b, g.Gradient(), given.shape);
    const Variable factor = Reshaped(b, Conjugate(b, g.Operand(1 - i)), other.shape);
    const Variable sum = Contract(b, gradient, relabelled(given.labels),
                                  CastTo(b, factor, gradient.type()), relabelled(other.labels));
    g.Add(i, Reshaped(b, OnDiagonal(b, sum, kept, own), g.op.inputs[i].shape()));
  }
}

/// How far below the diagonal each element of the matrices lies.
Term BelowDiagonal(Builder& b, const Variable& matrices) {
  const Shape square(matrices.shape().end() - 2, matrices.shape().end());
  const Term row(b, Positions(b, square, 0));
  return row - Term(b, Positions(b, square, 1));
}

/// With L X = B, that of B solves L' dB = dX, and that of L is -dB X' within its triangle.
void SubstitutionGradient(Backward& g) {
  Builder& b = g.b;
  const bool is_unit = g.op[kUnitDiagonal];
  const Variable lower = g.Operand(0);
  const Variable for_given =
      b.Op("triangular_solve", {lower, g.Gradient()}, {kTransposeA(true), kUnitDiagonal(is_unit)});
  g.Add(1, for_given);
  if (!g.Wants(0)) return;
  const Variable product = b.Op("matmul", {for_given, g.Result()}, {kTransB(true), kAlpha(-1)});
  g.Add(0, Masked(b, product, (BelowDiagonal(b, product) >= (is_unit ? 1 : 0)).value()));
}

/// The operand counts as symmetric, though only one triangle is read, so its gradient is too.
void CholeskyGradient(Backward& g, bool is_upper) {
  Builder& b = g.b;
  const Variable factor = g.Result();
  const Variable gradient = g.Gradient();
  const Attributes lower_first = {kTransA(!is_upper), kTransB(is_upper)};
  const Variable product = b.Op("matmul", {factor, gradient}, lower_first);
  Ints swapped = AxisRange(0, product.rank());
  std::swap(swapped[swapped.size() - 2], swapped.back());
  const Term mirrored(b, b.Op("transpose", {product}, {kAxisList(swapped)}));
  Variable middle = (Where(BelowDiagonal(b, product) >= 0, {b, product}, mirrored) * 0.5).value();
  for (const bool on_left : {true, false}) {
    middle = b.Op("triangular_solve", {factor, middle},
                  {kLeftSide(on_left), kUpper(is_upper), kTransposeA(on_left != is_upper)});
  }
  g.Add(0, middle);
}

}  // namespace

void AddLinearAlgebraGradients(OpTable& table) {
  SetGradient(table, {"contract"}, ContractGradient);
  SetGradient(table, {"forward_substitution"}, SubstitutionGradient);
  SetGradient(table, {"upper_cholesky"}, [](Backward& g) { CholeskyGradient(g, true); });
  SetGradient(table, {"cholesky"}, [](Backward& g) { CholeskyGradient(g, g.op[kUpper]); });
}

}  // namespace cinn::graph::ops
