#include "cinn/ir/bounds.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "cinn/common/error.h"
#include "cinn/ir/index.h"
#include "cinn/ir/symbol.h"

namespace cinn::ir {
namespace {

using Term = Dim::Term;

/// Giving up is always sound, so a proof stops after this many steps.
constexpr int kProofSteps = 200;

Term Without(Term term, const Expr& atom) {
  term.atoms.erase(std::ranges::find(term.atoms, atom));
  return term;
}

class Prover {
 public:
  /// Replaces one atom at a time by a bound that can only lower `dim`, until symbols alone remain.
  bool NonNegative(const Dim& dim) {
    if (--steps_ < 0) return false;
    const auto [term, atom] = NextToReplace(dim);
    if (term == nullptr) {
      return dim.constant() >= 0 &&
             std::ranges::all_of(dim.terms(), [](const Term& t) { return t.coefficient > 0; });
    }
    return std::ranges::any_of(Replace(dim, *term, atom, /*upper=*/false),
                               [&](const Dim& lower) { return NonNegative(lower); }) ||
           (atom.axes() == 0 && NonNegativeByDefinition(dim, *term, atom));
  }

 private:
  /// For an atom of sizes whose bounds are too loose.
  bool NonNegativeByDefinition(const Dim& dim, const Term& term, const Expr& atom) {
    const bool divides = atom.is(IrNodeTy::IndexDiv);
    if (!divides && !atom.is(IrNodeTy::IndexMin) && !atom.is(IrNodeTy::IndexMax)) return false;
    const Dim a = Dim::Of(atom.operand(0));
    const Dim b = Dim::Of(atom.operand(1));
    const Dim rest = dim - Dim(term);
    if (divides) {
      if (!b.is_constant() || term.atoms.size() != 1) return false;
      // b * floordiv(a, b) lies in [a - b + 1, a], and b * dim is above -b only if dim >= 0.
      return NonNegative(b * rest + term.coefficient * (term.coefficient > 0 ? a - b + 1 : a) + b -
                         1);
    }
    // An extremum is one of its operands. Where either would do, they were tried as bounds.
    if (atom.is(IrNodeTy::IndexMax) == (term.coefficient > 0)) return false;
    const Dim factor(Without(term, atom));
    return NonNegative(rest + factor * a) && NonNegative(rest + factor * b);
  }

  /// Atoms with axes go first, and outer atoms before inner ones, since their bounds may cancel
  /// against the atoms that remain.
  static std::pair<const Term*, Expr> NextToReplace(const Dim& dim) {
    const auto urgency = [](const Expr& atom) { return std::pair(atom.axes() != 0, atom.depth()); };
    std::pair<const Term*, Expr> next;
    for (const Term& term : dim.terms()) {
      for (const Expr& atom : term.atoms) {
        if (atom.is(IrNodeTy::Var) && atom.operands().empty() && !IsSignedSymbol(atom)) continue;
        if (next.first == nullptr || urgency(atom) > urgency(next.second)) next = {&term, atom};
      }
    }
    return next;
  }

  /// Bounds on `dim` that come from bounding `atom` in `term`.
  std::vector<Dim> Replace(const Dim& dim, const Term& term, const Expr& atom, bool upper) {
    const Term others = Without(term, atom);
    for (const Expr& other : others.atoms) {
      const bool is_size = other.is(IrNodeTy::Var) && !IsSignedSymbol(other);
      if (!is_size && !NonNegative(Dim::Of(other))) return {};
    }
    std::vector<Dim> bounds = BoundsOf(atom, upper == (term.coefficient > 0));
    for (Dim& bound : bounds) bound = dim - Dim(term) + Dim(others) * bound;
    return bounds;
  }

  /// Values that `atom` never exceeds, or never falls below.
  std::vector<Dim> BoundsOf(const Expr& atom, bool upper) {
    const auto operand = [&](size_t i) { return Dim::Of(atom.operand(i)); };
    switch (atom.node_type()) {
      case IrNodeTy::Var:
        if (IsSignedSymbol(atom)) return {};
        [[fallthrough]];
      case IrNodeTy::Axis: return {upper ? operand(0) - 1 : 0};
      case IrNodeTy::IndexMod:
      case IrNodeTy::CheckedIndex: return {upper ? operand(1) - 1 : 0};
      case IrNodeTy::IndexDiv: return BoundsOfQuotient(operand(0), operand(1), upper);
      case IrNodeTy::IndexMin:
      case IrNodeTy::IndexMax:
        if (upper == atom.is(IrNodeTy::IndexMin)) return {operand(0), operand(1)};
        return BoundsOfBoth(operand(0), operand(1), upper);
      default: return {};
    }
  }

  std::vector<Dim> BoundsOfQuotient(const Dim& dividend, const Dim& divisor, bool upper) {
    if (dividend.axes() != 0) {
      const std::optional<Dim> extreme = WithoutAxes(dividend, upper);
      if (!extreme) return {};
      return {FloorDiv(*extreme, divisor)};
    }
    if (!NonNegative(dividend)) return {};
    return {upper ? dividend : 0};
  }

  std::vector<Dim> BoundsOfBoth(const Dim& a, const Dim& b, bool upper) {
    if (!NonNegative(a) || !NonNegative(b)) return {};
    return {upper ? a + b : 0};
  }

  /// A bound on `dim` that depends on no axis.
  std::optional<Dim> WithoutAxes(const Dim& dim, bool upper) {
    if (dim.axes() == 0) return dim;
    if (--steps_ < 0) return {};
    const auto [term, atom] = NextToReplace(dim);
    const std::vector<Dim> bounds = Replace(dim, *term, atom, upper);
    if (bounds.empty()) return {};
    return WithoutAxes(bounds[0], upper);
  }

  int steps_ = kProofSteps;
};

}  // namespace

bool ProvablyNonNegative(const Dim& dim) {
  if (dim.is_constant()) return dim.constant() >= 0;
  try {
    return Prover().NonNegative(dim);
  } catch (const Error&) {
    return false;  // A bound overflowed, which `dim` itself need not.
  }
}

bool ProvablyDiffer(const Dim& a, const Dim& b) {
  const Dim difference = a - b;
  int64_t step = 0;
  for (const Term& term : difference.terms()) step = std::gcd(step, term.coefficient);
  return (step > 1 && difference.constant() % step != 0) || ProvablyNonNegative(difference - 1) ||
         ProvablyNonNegative(-1 - difference);
}

}  // namespace cinn::ir
