#include "cinn/ir/index.h"

#include <algorithm>
#include <numeric>

#include "cinn/common/error.h"
#include "cinn/ir/bounds.h"
#include "cinn/ir/build.h"

namespace cinn::ir {
namespace {

using Term = Dim::Term;

Dim Atom(IrNodeTy kind, const Dim& a, const Dim& b) {
  return Dim::Of(Expr::Make(kind, Int(64), {a.expr(), b.expr()}));
}

/// The atom, if `dim` is one atom of that kind plus a constant.
std::optional<Expr> LoneAtom(const Dim& dim, IrNodeTy kind) {
  if (dim.terms().size() != 1) return {};
  const Term& term = dim.terms()[0];
  if (term.coefficient != 1 || term.atoms.size() != 1 || !term.atoms[0].is(kind)) return {};
  return term.atoms[0];
}

/// Floor division, where bounds show that the terms which do not divide stay below the divisor.
std::optional<Division> DivideByBounds(const Division& division, const Dim& divisor) {
  if (ProvablyWithin(division.remainder, divisor)) return division;
  // A reversed index, such as n*m - 1 - j, borrows one.
  const Dim borrowed = division.remainder + divisor;
  if (ProvablyWithin(borrowed, divisor)) return Division{division.quotient - 1, borrowed};
  return {};
}

/// The same for a constant remainder, where the divisor is known to be positive: 8*m is at least 8.
std::optional<Division> DivideConstant(const Division& division, const Dim& divisor) {
  if (!division.remainder.is_constant()) return {};
  int64_t least = divisor.constant();
  for (const Term& term : divisor.terms()) least = std::gcd(least, term.coefficient);
  const int64_t rest = division.remainder.constant();
  if (rest >= least || rest < -least) return {};
  return rest >= 0 ? division : Division{division.quotient - 1, divisor + rest};
}

/// Floor division, where the coefficients' own remainders decide it: 129*i is 128*i + i.
std::optional<Division> DivideCoefficients(Division division, const Dim& divisor) {
  if (!divisor.is_constant() || division.remainder.axes() == 0) return {};
  const Dim rest = division.remainder;
  for (Term term : rest.terms()) {
    term.coefficient = FloorDiv(term.coefficient, divisor).constant();
    if (term.coefficient == 0) continue;
    division.quotient += Dim(term);
    division.remainder = division.remainder - Dim(term) * divisor;
  }
  return DivideByBounds(division, divisor);
}

/// The part of `term` that does not vary with an axis, without its sign.
Term StrideIn(Term term) {
  std::erase_if(term.atoms, [](const Expr& atom) { return atom.axes() != 0; });
  term.coefficient = std::abs(term.coefficient);
  return term;
}

Division FloorDivision(const Dim& dividend, const Dim& divisor) {
  if (divisor.is_constant() && divisor.constant() <= 0) {
    throw ValueError("expected a positive divisor for a size, got ", divisor);
  }
  if (divisor == 1) return {dividend, 0};
  Division division = Divide(dividend, divisor);
  const auto& [whole, rest] = division;
  if (rest == 0) return division;
  if (auto decided = DivideByBounds(division, divisor)) return *decided;
  if (auto decided = DivideConstant(division, divisor)) return *decided;
  if (auto decided = DivideCoefficients(division, divisor)) return *decided;

  // (g*high + low) / (g*d) is high / d when 0 <= low < g.
  for (const Term& term : rest.terms()) {
    Term stride = StrideIn(term);
    if (divisor.is_constant()) stride = {std::gcd(stride.coefficient, divisor.constant()), {}};
    const Dim factor(stride);
    const std::optional<Dim> smaller = ExactQuotient(divisor, factor);
    if (factor == 1 || !smaller) continue;
    if (const auto digits = DivideByBounds(Divide(rest, factor), factor)) {
      const Division high = FloorDivision(digits->quotient, *smaller);
      return {whole + high.quotient, high.remainder * factor + digits->remainder};
    }
  }

  Division result{whole + Atom(IrNodeTy::IndexDiv, rest, divisor),
                  Atom(IrNodeTy::IndexMod, rest, divisor)};
  if (const auto inner = LoneAtom(rest, IrNodeTy::IndexDiv)) {
    const Dim first = Dim::Of(inner->operand(1));
    result.quotient =
        whole + FloorDiv(Dim::Of(inner->operand(0)) + rest.constant() * first, first * divisor);
  } else if (const auto wrapped = LoneAtom(rest, IrNodeTy::IndexMod)) {
    if (ExactQuotient(Dim::Of(wrapped->operand(1)), divisor)) {
      result.remainder = Mod(Dim::Of(wrapped->operand(0)) + rest.constant(), divisor);
    }
  }
  return result;
}

int CountDivisions(const Dim& dim) {
  int count = 0;
  for (const Term& term : dim.terms()) {
    for (const Expr& atom : term.atoms) {
      if (atom.axes() != 0 && (atom.is(IrNodeTy::IndexDiv) || atom.is(IrNodeTy::IndexMod))) ++count;
    }
  }
  return count;
}

/// Turns one `d*floordiv(x, d) + mod(x, d)` back into `x`.
std::optional<Dim> Rejoin(const Dim& dim) {
  for (const Term& term : dim.terms()) {
    for (const Expr& atom : term.atoms) {
      if (!atom.is(IrNodeTy::IndexMod) || atom.axes() == 0) continue;
      Term others = term;
      others.atoms.erase(std::ranges::find(others.atoms, atom));
      const Dim x = Dim::Of(atom.operand(0));
      const Dim d = Dim::Of(atom.operand(1));
      Dim candidate = dim - Dim(term) + Dim(others) * (x - d * FloorDiv(x, d));
      if (CountDivisions(candidate) < CountDivisions(dim)) return candidate;
    }
  }
  return {};
}

Dim Extremum(IrNodeTy kind, const Dim& a, const Dim& b) {
  const bool least = kind == IrNodeTy::IndexMin;
  // Proofs subtract, which overflows for the huge ends that mean "no limit".
  if (a.is_constant() && b.is_constant()) return (a.constant() < b.constant()) == least ? a : b;
  if (ProvablyAtMost(a, b)) return least ? a : b;
  if (ProvablyAtMost(b, a)) return least ? b : a;
  // Of max(max(n - 1, 0) - 1, 0), the inner 0 can never decide.
  for (const auto& [nested, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    const std::optional<Expr> inner = LoneAtom(*nested, kind);
    if (!inner || inner->axes() != 0) continue;
    for (const size_t i : {0, 1}) {
      const Dim idle = Dim::Of(inner->operand(i)) + nested->constant();
      if (least ? ProvablyAtMost(*other, idle) : ProvablyAtMost(idle, *other))
        return Extremum(kind, Dim::Of(inner->operand(1 - i)) + nested->constant(), *other);
    }
  }
  const bool in_order = b.is_constant() || (!a.is_constant() && a.expr().hash() < b.expr().hash());
  return in_order ? Atom(kind, a, b) : Atom(kind, b, a);
}

}  // namespace

Expr MakeAxis(int number, const Dim& extent) {
  return Expr::Make(IrNodeTy::Axis, Int(64), {extent.expr()}, number);
}

std::vector<Expr> OuterAxesOf(const Dim& dim) {
  std::vector<Expr> axes;
  for (const Term& term : dim.terms()) {
    for (const Expr& atom : term.atoms) {
      if (atom.is(IrNodeTy::Axis) && std::ranges::count(axes, atom) == 0) axes.push_back(atom);
    }
  }
  return axes;
}

Dim FloorDiv(const Dim& dividend, const Dim& divisor) {
  return FloorDivision(dividend, divisor).quotient;
}
Dim Mod(const Dim& dividend, const Dim& divisor) {
  return FloorDivision(dividend, divisor).remainder;
}
Dim Min(const Dim& a, const Dim& b) { return Extremum(IrNodeTy::IndexMin, a, b); }
Dim Max(const Dim& a, const Dim& b) { return Extremum(IrNodeTy::IndexMax, a, b); }

Dim AsFactor(const Dim& size) {
  const bool is_sum = size.terms().size() + (size.constant() != 0 ? 1 : 0) > 1;
  return is_sum ? Atom(IrNodeTy::IndexMax, size, 0) : size;
}

Expr IndexLess(const Dim& a, const Dim& b) {
  const Dim difference = a - b;
  if (ProvablyNonNegative(difference)) return False();
  if (ProvablyNonNegative(-1 - difference)) return True();
  // 8*i + j - 16 has the sign of i - 2 when 0 <= j < 8.
  for (const Term& term : difference.terms()) {
    const Dim stride(StrideIn(term));
    if (stride == 1 || Dim(term).axes() == 0) continue;
    if (const auto digits = DivideByBounds(Divide(difference, stride), stride)) {
      return IndexLess(digits->quotient, 0);
    }
  }
  return Expr::Make(IrNodeTy::IndexNegative, Bool(), {difference.expr()});
}

Dim Flatten(std::span<const Dim> index, std::span<const Dim> shape) {
  Dim offset;
  for (size_t i = 0; i < shape.size(); ++i) offset = offset * shape[i] + index[i];
  while (std::optional<Dim> simpler = Rejoin(offset)) offset = std::move(*simpler);
  return offset;
}

Index Unflatten(const Dim& offset, std::span<const Dim> shape) {
  Index index(shape.size());
  Dim rest = offset;
  for (size_t i = shape.size(); i-- > 1;) {
    Division division = FloorDivision(rest, shape[i]);
    index[i] = std::move(division.remainder);
    rest = std::move(division.quotient);
  }
  if (!index.empty()) index[0] = rest;
  return index;
}

std::optional<Dim> StrideOf(const Dim& offset, const Expr& axis) {
  Dim stride;
  for (const Term& term : offset.terms()) {
    const auto varies = [&](const Expr& atom) { return (atom.axes() & axis.axes()) != 0; };
    if (std::ranges::none_of(term.atoms, varies)) continue;
    Term others = term;
    if (std::erase(others.atoms, axis) != 1 || Dim(others).axes() != 0) return {};
    stride += Dim(others);
  }
  return stride;
}

std::optional<Breakpoint> BreakpointOf(const Expr& condition) {
  if (!condition.is(IrNodeTy::IndexNegative)) return {};
  const Dim dim = Dim::Of(condition.operand(0));
  const std::vector<Expr> axes = OuterAxesOf(dim);
  if (axes.size() != 1 || axes[0].axes() != dim.axes()) return {};
  const std::optional<Dim> slope = StrideOf(dim, axes[0]);
  if (!slope || !slope->is_constant()) return {};
  const Dim at_zero = dim - *slope * Dim::Of(axes[0]);
  if (slope->constant() > 0) return Breakpoint{axes[0], CeilDiv(-at_zero, *slope), true};
  return Breakpoint{axes[0], FloorDiv(at_zero, -*slope) + 1, false};
}

}  // namespace cinn::ir
