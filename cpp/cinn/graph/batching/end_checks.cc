#include "cinn/graph/batching/end_checks.h"

#include <algorithm>

#include "cinn/ir/index.h"
#include "cinn/ir/symbol.h"
#include "cinn/runtime/failure_text.h"

namespace cinn::graph {
namespace {

using ir::Expr;
using ir::IrNodeTy;

bool IsMonotonic(const Dim& formula, const Expr& counter) {
  const auto [slope, at_first] = Divide(formula, Dim::Of(counter));
  if (!Mentions(slope, counter) && !Mentions(at_first, counter)) return true;
  const auto varies = [&](const Expr& atom) { return Mentions(Dim::Of(atom), counter); };
  std::vector<Expr> varying;
  for (const Dim::Term& term : formula.terms())
    std::ranges::copy_if(term.atoms, std::back_inserter(varying), varies);
  if (varying.size() != 1) return false;
  const Expr& atom = varying[0];
  if (!atom.is(IrNodeTy::IndexMin) && !atom.is(IrNodeTy::IndexMax)) return false;
  const bool is_first = varies(atom.operand(0));
  return !(is_first && varies(atom.operand(1))) &&
         IsMonotonic(Dim::Of(atom.operand(is_first ? 0 : 1)), counter);
}

/// An iteration in which `formula` is negative, given that the last is one and the first is not.
/// It is the earliest if the formula falls evenly.
Dim FailingIteration(const Dim& formula, const Expr& counter, const Dim& count) {
  const auto [slope, at_first] = Divide(formula, Dim::Of(counter));
  const bool is_even = slope.is_constant() && slope.constant() < 0 && !Mentions(at_first, counter);
  return is_even ? ir::FloorDiv(at_first, -slope) + 1 : count - 1;
}

}  // namespace

bool CanCheckAtEnds(const Operation& check, const Expr& counter) {
  return std::ranges::all_of(check[attr::kNonNegative],
                             [&](const Dim& formula) { return IsMonotonic(formula, counter); });
}

void CheckAtEnds(Builder& b, const Operation& check, const Expr& counter) {
  const Dim count = LimitOf(counter).value_or(0);
  for (const Dim& formula : check[attr::kNonNegative]) {
    for (const auto& [end, failing] :
         {std::pair<Dim, Dim>(0, 0), {count - 1, FailingIteration(formula, counter, count)}}) {
      const Dim at_end = ir::Max(Substitute(formula, {{counter, end.expr()}}), -count);
      b.Append("require", {},
               {attr::kNonNegative({at_end}),
                attr::kMessage(runtime::WithFormulaFor(check[attr::kMessage], counter, failing)),
                attr::kIsIndex(check[attr::kIsIndex])},
               {}, check.origin);
    }
  }
}

}  // namespace cinn::graph
