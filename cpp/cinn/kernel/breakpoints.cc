#include "cinn/kernel/breakpoints.h"

#include <algorithm>

#include "cinn/ir/build.h"
#include "cinn/ir/index.h"
#include "cinn/ir/symbol.h"
#include "cinn/ir/walk.h"

namespace cinn::kernel {
namespace {

using ir::IrNodeTy;

/// `value` as a formula, if it adds up so few axes, sizes and small numbers that it cannot wrap.
std::optional<Dim> ShortSum(const Expr& value, int depth = 2) {
  constexpr int64_t kLargest = int64_t{1} << 40;
  if (depth > 0 && (value.is(IrNodeTy::Add) || value.is(IrNodeTy::Sub))) {
    const std::optional<Dim> a = ShortSum(value.operand(0), depth - 1);
    const std::optional<Dim> b = ShortSum(value.operand(1), depth - 1);
    if (!a || !b) return {};
    return value.is(IrNodeTy::Add) ? *a + *b : *a - *b;
  }
  const Dim formula = Dim::Of(value);
  if (formula.constant() < -kLargest || formula.constant() > kLargest) return {};
  if (formula.is_constant()) return formula;
  const Dim::Term& term = formula.terms()[0];
  const Expr& atom = term.atoms[0];
  const bool is_position =
      atom.is(IrNodeTy::Axis) || (atom.is(IrNodeTy::Var) && !IsSignedSymbol(atom));
  if (formula.terms().size() > 1 || term.atoms.size() > 1 || term.coefficient != 1 || !is_position)
    return {};
  return formula;
}

bool ComparesPositions(const Expr& node) {
  return IsComparison(node.node_type()) && node.operand(0).type() == Int(64) && node.axes() != 0;
}

Expr AsBreakpoints(const Expr& node) {
  if (!ComparesPositions(node)) return node;
  const std::optional<Dim> a = ShortSum(node.operand(0));
  const std::optional<Dim> b = ShortSum(node.operand(1));
  if (!a || !b || !BreakpointOf(Expr::Make(IrNodeTy::IndexNegative, Bool(), {(*a - *b).expr()})))
    return node;
  switch (node.node_type()) {
    case IrNodeTy::LT: return IndexLess(*a, *b);
    case IrNodeTy::LE: return IndexLess(*a, *b + 1);
    case IrNodeTy::GT: return IndexLess(*b, *a);
    case IrNodeTy::GE: return IndexLess(*b, *a + 1);
    default: break;
  }
  const Expr equal = Both(IndexLess(*a, *b + 1), IndexLess(*b, *a + 1));
  return node.is(IrNodeTy::EQ) ? equal : ~equal;
}

}  // namespace

void MarkBreakpoints(Kernel& kernel) {
  std::vector<Expr> roots = kernel.Roots();
  if (std::ranges::none_of(ir::PostOrder(roots), ComparesPositions)) return;
  Rewrite(roots, {}, AsBreakpoints);
  kernel.SetRoots(roots);
}

}  // namespace cinn::kernel
