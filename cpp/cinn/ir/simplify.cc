// A sum is rewritten in a few kinds of atom, so that parts which cancel look alike. Each minimum
// and maximum becomes a ramp, max(x, 0), and each remainder becomes a quotient.
#include "cinn/ir/simplify.h"

#include <algorithm>

#include "cinn/common/error.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/index.h"

namespace cinn::ir {
namespace {

using Term = Dim::Term;

/// A larger formula is left as it is, since each of its atoms would take several proofs.
constexpr int kMostAtoms = 256;
/// Rewriting a quotient gives as many terms as its divisor, so that must be small.
constexpr int64_t kLargestDivisor = 16;

bool IsExtremum(const Expr& atom) {
  return atom.is(IrNodeTy::IndexMin) || atom.is(IrNodeTy::IndexMax);
}

bool IsDivision(const Expr& atom) {
  return atom.is(IrNodeTy::IndexDiv) || atom.is(IrNodeTy::IndexMod);
}

/// The extrema and divisions in `dim`, at any depth. The count stops soon after kMostAtoms.
int CountAtoms(const Dim& dim, int count = 0) {
  for (const Term& term : dim.terms()) {
    for (const Expr& atom : term.atoms) {
      if (count > kMostAtoms || !(IsExtremum(atom) || IsDivision(atom))) continue;
      count = CountAtoms(Dim::Of(atom.operand(1)), CountAtoms(Dim::Of(atom.operand(0)), count + 1));
    }
  }
  return count;
}

/// The greater or the lesser of two formulas.
struct Choice {
  Dim first;
  Dim second;
  bool is_greater;
};

/// `dim` as a choice, if its one extremum is a ramp that it adds or subtracts once.
std::optional<Choice> AsChoice(const Dim& dim) {
  const auto has_extremum = [](const Term& term) {
    return std::ranges::any_of(term.atoms, IsExtremum);
  };
  if (std::ranges::count_if(dim.terms(), has_extremum) != 1) return {};
  const Term& term = *std::ranges::find_if(dim.terms(), has_extremum);
  const Expr& ramp = term.atoms[0];
  if (term.atoms.size() != 1 || (term.coefficient != 1 && term.coefficient != -1) ||
      !ramp.is(IrNodeTy::IndexMax) || Dim::Of(ramp.operand(1)) != 0)
    return {};
  const Dim rest = dim - Dim(term);
  return Choice{rest, rest + term.coefficient * Dim::Of(ramp.operand(0)), term.coefficient > 0};
}

/// max(x, 0), where x has been rewritten already.
Dim Ramp(const Dim& x) {
  if (ProvablyNonNegative(x)) return x;
  if (ProvablyAtMost(x, 0)) return 0;
  if (const std::optional<Choice> choice = AsChoice(x)) {
    const auto& [first, second, is_greater] = *choice;
    for (const auto& [a, b] : {std::pair(first, second), std::pair(second, first)}) {
      if (is_greater && ProvablyAtMost(a, 0)) return Ramp(b);
      if (!is_greater && ProvablyNonNegative(a)) return Ramp(b) - Ramp(b - a);
    }
  }
  return Forward(x) == x ? Max(x, 0) : x + Max(-x, 0);
}

Dim Greater(const Dim& a, const Dim& b) { return b + Ramp(a - b); }
Dim Lesser(const Dim& a, const Dim& b) { return a - Ramp(a - b); }

/// floordiv(x, divisor), where x has been rewritten already.
Dim Quotient(const Dim& x, int64_t divisor) {
  if (const std::optional<Choice> choice = AsChoice(x)) {
    return (choice->is_greater ? Greater : Lesser)(Quotient(choice->first, divisor),
                                                   Quotient(choice->second, divisor));
  }
  // The quotients of `divisor` numbers in a row add up to the first, so one of them is spare.
  const auto [whole, rest] = Divide(x, divisor);
  if (divisor > kLargestDivisor || rest.constant() != divisor - 1) return FloorDiv(x, divisor);
  const Dim first = rest - rest.constant();
  Dim quotient = whole + first;
  for (int64_t k = 0; k < divisor - 1; ++k) quotient += -FloorDiv(first + k, divisor);
  return quotient;
}

Dim Rewritten(const Dim& dim);

Dim Rewritten(const Expr& atom) {
  if (!IsExtremum(atom) && !IsDivision(atom)) return Dim::Of(atom);
  const Dim a = Rewritten(Dim::Of(atom.operand(0)));
  const Dim b = Rewritten(Dim::Of(atom.operand(1)));
  if (IsExtremum(atom)) return atom.is(IrNodeTy::IndexMax) ? Greater(a, b) : Lesser(a, b);
  if (!b.is_constant() || b.constant() < 1) return Dim::Of(atom);
  const Dim quotient = Quotient(a, b.constant());
  return atom.is(IrNodeTy::IndexDiv) ? quotient : a - b * quotient;
}

Dim Rewritten(const Dim& dim) {
  Dim sum = dim.constant();
  for (const Term& term : dim.terms()) {
    Dim product = term.coefficient;
    for (const Expr& atom : term.atoms) product *= Rewritten(atom);
    sum += product;
  }
  return sum;
}

}  // namespace

Dim Simplified(const Dim& sum) {
  const int atoms = CountAtoms(sum);
  if (sum.terms().size() < 2 || atoms < 2 || atoms > kMostAtoms) return sum;
  try {
    Dim simple = Rewritten(sum);
    // A slice's length is min(n, 5), and would not equal n - max(n - 5, 0).
    if (const std::optional<Choice> choice = AsChoice(simple); choice && !choice->is_greater)
      simple = Min(choice->first, choice->second);
    return CountAtoms(simple) < atoms ? simple : sum;
  } catch (const Error&) {
    return sum;  // A step overflowed, which `sum` itself need not.
  }
}

}  // namespace cinn::ir
