#include "cinn/kernel/factors.h"

#include <algorithm>

#include "cinn/ir/build.h"
#include "cinn/ir/walk.h"

namespace cinn::kernel {

void LoadFactors(Kernel& kernel) {
  // A round number, such as 0.5 or 255, comes from a formula and is the same in every layer.
  constexpr int64_t kLastDigits = 0xff;
  const auto buffer = static_cast<int>(kernel.buffers.size());
  std::vector<Scalar> factors;
  std::vector<Expr> roots = kernel.Roots();
  Rewrite(roots, {}, [&](const Expr& node) {
    if (!node.is(ir::IrNodeTy::Mul) || node.type() != Float(32) || node.axes() != 0) return node;
    std::vector<Expr> operands = node.operands();
    const auto factor = std::ranges::find_if(operands, &Expr::is_constant);
    if (factor == operands.end() || (factor->payload() & kLastDigits) == 0) return node;
    factors.push_back(factor->constant());
    *factor = ir::Load(Float(32), buffer, Dim(factors.size() - 1).expr());
    return Expr::Make(ir::IrNodeTy::Mul, Float(32), std::move(operands));
  });
  if (factors.empty()) return;
  kernel.SetRoots(roots);
  const int64_t count = std::ssize(factors);
  kernel.buffers.push_back({graph::Variable({Float(32), {count}}, "factors"),
                            Tensor::FromScalars(Float(32), {count}, factors)});
}

}  // namespace cinn::kernel
