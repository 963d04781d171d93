#include "cinn/kernel/contraction.h"

#include <algorithm>

#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/access.h"

namespace cinn::kernel {
namespace {

using ir::IrNodeTy;

std::optional<Contraction> AsContraction(const Expr& reduction) {
  const Expr& term = reduction.operand(0);
  if (CombinerOf(reduction) != IrNodeTy::Add || !IsCall(term, ir::Builtin::kProduct)) return {};
  const AxisSet left = term.operand(0).axes() & reduction.axes();
  const AxisSet right = term.operand(1).axes() & reduction.axes();
  if (ir::IsSubset(left, right) || ir::IsSubset(right, left)) return {};
  return Contraction{reduction,     term.operand(0), term.operand(1),     left & right,
                     left & ~right, right & ~left,   BoundAxes(reduction)};
}

std::vector<Expr> ReductionsOf(const Kernel& kernel) {
  std::vector<Expr> nodes = ir::PostOrder(kernel.Roots());
  std::erase_if(nodes, [](const Expr& node) { return !node.is(IrNodeTy::Reduce); });
  return nodes;
}

}  // namespace

Expr LoadUnder(Expr value) {
  while (value.is(IrNodeTy::Cast) || IsCall(value, ir::Builtin::kConvert)) value = value.operand(0);
  return value.is(IrNodeTy::Load) ? value : Expr();
}

std::optional<Contraction> FindContraction(const Kernel& kernel) {
  const std::vector<Expr> reductions = ReductionsOf(kernel);
  if (reductions.size() != 1) return {};
  const auto is_epilogue = [&](const Output& output) {
    return output.offset.axes() == reductions[0].axes() && !output.value.is(IrNodeTy::Guarded);
  };
  return std::ranges::all_of(kernel.outputs, is_epilogue) ? AsContraction(reductions[0])
                                                          : std::nullopt;
}

void ExpectPlainContraction(const Kernel& kernel) {
  const auto is_contraction = [](const Expr& reduction) {
    return AsContraction(reduction).has_value();
  };
  if (std::ranges::none_of(ReductionsOf(kernel), is_contraction)) return;
  const std::optional<Contraction> contraction = FindContraction(kernel);
  if (!contraction) throw TooComplex("a matrix product takes only elementwise ops on its result");
  for (const Expr& operand : {contraction->lhs, contraction->rhs}) {
    const Expr load = LoadUnder(operand);
    if (!load.defined() || Access{load, load.type(), Dim::Of(load.operand(0))}.IsIndirect())
      throw TooComplex("an operand of a matrix product would be computed again for each block");
  }
}

}  // namespace cinn::kernel
