#include "cinn/kernel/exponentials.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"

namespace cinn::kernel {
namespace {

using ir::Builtin;
using ir::IrNodeTy;

bool ConvertsFloat(const Expr& node) {
  return (node.is(IrNodeTy::Cast) || IsCall(node, Builtin::kConvert)) && node.type().is_float() &&
         node.operand(0).type().is_float();
}

Expr BeforeWidening(Expr x) {
  while (ConvertsFloat(x) && x.type().bits() > x.operand(0).type().bits()) x = x.operand(0);
  return x;
}

/// Whether `bound` is the largest of some values, and `x` is one of them.
bool IsMaximumOver(Expr bound, const Expr& x) {
  const Expr exact = BeforeWidening(x);
  const auto holds_x = [&](Type type) {
    return type == exact.type() || type.bits() > exact.type().bits();
  };
  while (ConvertsFloat(bound) && holds_x(bound.type())) bound = bound.operand(0);
  return bound.is(IrNodeTy::Reduce) && CombinerOf(bound) == IrNodeTy::Max &&
         BeforeWidening(bound.operand(0)) == exact;
}

/// A sign is 1 for a float that is never below 0, -1 for one that is never above, and else 0.
/// Either may be NaN.
class Signs {
 public:
  /// Its operands must have been added.
  void Add(const Expr& node) {
    if (const int sign = node.type().is_float() ? Derive(node) : 0) known_.emplace(node, sign);
  }

  int Of(const Expr& node) const {
    if (node.is_constant()) return node.constant().as<double>() < 0 ? -1 : 1;
    const auto found = known_.find(node);
    return found == known_.end() ? 0 : found->second;
  }

 private:
  int Derive(const Expr& node) const {
    if (node.operands().empty()) return 0;
    const Expr& a = node.operands().front();
    const Expr& b = node.operands().back();
    if (ConvertsFloat(node)) return Of(a);
    switch (node.node_type()) {
      case IrNodeTy::Minus: return -Of(a);
      case IrNodeTy::Add: return Of(a) == Of(b) ? Of(a) : 0;
      case IrNodeTy::Sub: return IsMaximumOver(b, a) ? -1 : 0;
      case IrNodeTy::Mul: return OfProduct(a, b);
      // A zero of the other sign would turn the quotient over.
      case IrNodeTy::Div:
        return b.is_constant() && b.constant().as<double>() != 0 ? Of(a) * Of(b) : 0;
      case IrNodeTy::Reduce: return CombinerOf(node) == IrNodeTy::Add ? Of(a) : 0;
      default: return IsCall(node, Builtin::kAbs) || IsCall(node, Builtin::kSqrt) ? 1 : 0;
    }
  }

  int OfProduct(const Expr& a, const Expr& b) const {
    if (a == b) return 1;
    // As in -0.5 * x * x.
    if (a.is(IrNodeTy::Mul) && a.operand(1) == b) return Of(a.operand(0));
    if (a.is(IrNodeTy::Mul) && a.operand(0) == b) return Of(a.operand(1));
    return Of(a) * Of(b);
  }

  std::unordered_map<Expr, int> known_;
};

/// Whether `node` adds a constant beside which any tiny operand is lost.
bool AbsorbsTiny(const Expr& node) {
  return node.is(IrNodeTy::Add) && std::ranges::any_of(node.operands(), [](const Expr& operand) {
           return operand.is_constant() && std::abs(operand.constant().as<double>()) > 0x1p-30;
         });
}

}  // namespace

void MarkExponentials(Kernel& kernel) {
  std::vector<Expr> roots = kernel.Roots();
  const std::vector<Expr> nodes = ir::PostOrder(roots);
  const auto is_exp = [](const Expr& node) { return IsCall(node, Builtin::kExp); };
  if (std::ranges::none_of(nodes, is_exp)) return;
  Signs signs;
  std::unordered_set<Expr> needed_exactly(roots.begin(), roots.end());
  for (const Expr& node : nodes) {
    signs.Add(node);
    if (!AbsorbsTiny(node)) needed_exactly.insert(node.operands().begin(), node.operands().end());
  }

  Revise(roots, [&](const Expr& node, const Expr& rebuilt) {
    if (!is_exp(node)) return rebuilt;
    if (signs.Of(node.operand(0)) < 0) return Call(Builtin::kFallingExp, rebuilt.operands());
    return needed_exactly.contains(node) ? rebuilt : Call(Builtin::kRisingExp, rebuilt.operands());
  });
  kernel.SetRoots(roots);
}

}  // namespace cinn::kernel
