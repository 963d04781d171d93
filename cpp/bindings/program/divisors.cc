#include "bindings/program/divisors.h"

#include <algorithm>

#include "cinn/graph/attributes.h"
#include "cinn/ir/bounds.h"

namespace cinn::python {
namespace {

using ir::IrNodeTy;

/// Adds to `margins` a formula for each divisor, which is negative if that is 0.
void CollectMargins(const Dim& formula, Shape& margins) {
  for (const Dim::Term& term : formula.terms()) {
    for (const ir::Expr& atom : term.atoms) {
      if (atom.is(IrNodeTy::Var)) continue;  // Its limit was checked where it was defined.
      for (const ir::Expr& operand : atom.operands()) CollectMargins(Dim::Of(operand), margins);
      if (!atom.is(IrNodeTy::IndexDiv) && !atom.is(IrNodeTy::IndexMod)) continue;
      const Dim margin = Dim::Of(atom.operand(1)) - 1;
      if (!ProvablyNonNegative(margin) && std::ranges::count(margins, margin) == 0)
        margins.push_back(margin);
    }
  }
}

}  // namespace

void RequireDivisors(graph::ProgramBuilder& builder, const Shape& formulas) {
  Shape margins;
  for (const Dim& formula : formulas) {
    CheckFormula(formula);
    CollectMargins(formula, margins);
  }
  if (margins.empty()) return;
  builder.Append("require", {},
                 {graph::attr::kNonNegative(margins),
                  graph::attr::kMessage("expected a divisor that is not zero, got 0")});
}

}  // namespace cinn::python
