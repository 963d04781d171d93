#include "cinn/kernel/reciprocals.h"

#include <algorithm>
#include <unordered_set>

#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"

namespace cinn::kernel {
namespace {

using ir::IrNodeTy;

/// The reciprocal of an extreme divisor is out of range, so both sides are scaled first.
Expr ByReciprocal(const Expr& dividend, const Expr& divisor) {
  const double extreme = divisor.type().bits() == 32 ? 0x1p100 : 0x1p900;
  const Expr one = ir::Const(divisor.type(), 1);
  const Expr scale =
      Select(Abs(divisor) < 1 / extreme, 0x1p60, Select(Abs(divisor) > extreme, 0x1p-60, one));
  return (dividend * scale) * (one / (divisor * scale));
}

}  // namespace

void ShareReciprocals(Kernel& kernel) {
  std::unordered_set<Expr> inexact;
  const auto is_inexact = [&](const Expr& node) { return inexact.contains(node); };
  std::vector<Expr> roots = kernel.Roots();
  Rewrite(roots, {}, [&](Expr node) {
    // A sum may decide an integer or a choice, which is then exact again.
    if (!node.type().is_float() || node.is(IrNodeTy::Select)) return node;
    const bool is_sum = node.is(IrNodeTy::Reduce) && CombinerOf(node) == IrNodeTy::Add;
    if (!is_sum && std::ranges::none_of(node.operands(), is_inexact)) return node;
    if (node.is(IrNodeTy::Div) && is_inexact(node.operand(1)) &&
        node.operand(1).axes() != node.axes())
      node = ByReciprocal(node.operand(0), node.operand(1));
    inexact.insert(node);
    return node;
  });
  kernel.SetRoots(roots);
}

}  // namespace cinn::kernel
