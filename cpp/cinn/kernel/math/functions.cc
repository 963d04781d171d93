#include "cinn/kernel/math/functions.h"

#include <span>
#include <vector>

namespace cinn::kernel::math {
namespace {

/// Horner's rule over every `step`-th coefficient from `first` on.
Expr Horner(std::span<const double> coefficients, size_t first, size_t step, const Expr& x) {
  size_t i = first + (coefficients.size() - 1 - first) / step * step;
  Expr sum = Const(x.type(), coefficients[i]);
  for (; i > first; i -= step) sum = MulAdd(sum, x, coefficients[i - step]);
  return sum;
}

}  // namespace

Expr Evaluate(const Polynomial& polynomial, const Expr& x, double scale) {
  std::vector<double> coefficients = IsSingle(x) ? polynomial.float32 : polynomial.float64;
  for (double& coefficient : coefficients) coefficient *= scale;
  if (coefficients.size() < 8) return Horner(coefficients, 0, 1, x);
  // Two chains of half the latency. The leading terms stay in one, where they round least.
  const Expr square = x * x;
  const Expr tail =
      MulAdd(Horner(coefficients, 3, 2, square), x, Horner(coefficients, 2, 2, square));
  return MulAdd(MulAdd(tail, x, coefficients[1]), x, coefficients[0]);
}

Expr EvaluateOdd(const Polynomial& polynomial, const Expr& x) {
  const Expr square = x * x;
  return MulAdd(Evaluate(polynomial, square) * square, x, x);
}

Expr Rarely(const Expr& condition, const Expr& usual, Builtin function, const Expr& a,
            const Expr& b) {
  return Expr::Make(IrNodeTy::Rare, usual.type(), {condition, usual, a, b},
                    static_cast<int64_t>(function));
}

Pair ExactSum(const Expr& a, const Expr& b) {
  const Expr sum = a + b;
  const Expr b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

Pair Halves(const Expr& x) {
  const Expr high = FromBits(Bits(x) & (~uint64_t{0} << 27));
  return {high, x - high};
}

Pair ExactProduct(const Expr& a, const Expr& b, const Capabilities& capabilities) {
  const Expr product = a * b;
  if (capabilities.fuses_multiply_add) return {product, MulAdd(a, b, -product)};
  const auto [a_high, a_low] = Halves(a);
  const auto [b_high, b_low] = Halves(b);
  return {product, MulAdd(a_low, b_low,
                          MulAdd(a_low, b_high, MulAdd(a_high, b_low, a_high * b_high - product)))};
}

}  // namespace cinn::kernel::math
