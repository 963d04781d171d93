// exp, and the functions that are built from it.
#include <cmath>
#include <numbers>

#include "cinn/kernel/math/functions.h"

namespace cinn::kernel::math {
namespace {

using std::numbers::ln2;

Expr ExpOfReduced(const Expr& r, double scale = 1) {
  return MulAdd(MulAdd(Evaluate(polynomial::kExp, r, scale), r, scale), r, scale);
}

Expr Expm1OfReduced(const Expr& r) { return MulAdd(Evaluate(polynomial::kExp, r), r * r, r); }

/// x = k * step + r, where 2^k is a normal float. The error in r grows with k, so this serves only
/// functions that flatten out faster than that.
struct RoughReduction {
  Expr power;  // 2^k
  Expr r;
};

RoughReduction ReduceRoughly(const Expr& x, double step) {
  const double shift = RoundingShift(x) + x.type().exponent_bias();
  const Expr shifted = MulAdd(x, 1 / step, shift);
  return {FromBits(Bits(shifted) << x.type().mantissa_bits()), MulAdd(shifted - shift, -step, x)};
}

/// x = k ln(2) + r. The low bits of `shifted` hold k plus a bias.
struct ExpReduction {
  Expr shifted;
  Expr r;
};

ExpReduction ReduceExp(const Expr& x, int bias) {
  const double shift = RoundingShift(x) + bias;
  const Expr shifted = MulAdd(x, std::numbers::log2e, shift);
  const Expr k = shifted - shift;
  return {shifted, MulAdd(k, -Ln2Low(x), MulAdd(k, -Ln2High(x), x))};
}

/// value * 2^k, where the low bits of `shifted` hold k plus twice the exponent's bias. It takes two
/// factors, since 2^k need not be a normal float itself.
Expr TimesPowerOfTwo(const Expr& value, const Expr& shifted) {
  const Expr half = Bits(shifted) >> 1;
  const int mantissa = value.type().mantissa_bits();
  return value * FromBits(half << mantissa) * FromBits((Bits(shifted) - half) << mantissa);
}

/// Exp's bits in fewer steps, where 2^(k + headroom) is a normal float. The constant that makes up
/// for it goes into the polynomial. One step past either end, that factor is 0 or infinite.
Expr OneSidedExp(const Expr& x, int headroom) {
  const auto [shifted, r] = ReduceExp(x, x.type().exponent_bias() + headroom);
  return ExpOfReduced(r, std::ldexp(1.0, -headroom)) *
         FromBits(Bits(shifted) << x.type().mantissa_bits());
}

}  // namespace

Expr ScaledExp(const Expr& x, int scale, const Expr& correction) {
  const int bias = 2 * x.type().exponent_bias() + scale;
  // At the lower limit both factors are exactly 0, which is faster than underflowing to it.
  const auto [shifted, r] = ReduceExp(AtMost(AtLeast(x, -bias * ln2), Pick(x, 90, 711)), bias);
  return TimesPowerOfTwo(ExpOfReduced(correction.defined() ? r + correction : r), shifted);
}

Expr Exp(const Expr& x) { return ScaledExp(x, 0); }

Expr FallingExp(const Expr& x) {
  const int headroom = x.type().bits();
  return OneSidedExp(AtLeast(x, -(x.type().exponent_bias() + headroom) * ln2), headroom);
}

Expr RisingExp(const Expr& x) {
  return OneSidedExp(AtMost(AtLeast(x, -80), (x.type().exponent_bias() + 2) * ln2), -1);
}

Expr Exp2(const Expr& x) {
  const int bias = 2 * x.type().exponent_bias();
  const Expr clamped = AtMost(AtLeast(x, -bias), Pick(x, 130, 1026));
  const double shift = RoundingShift(x) + bias;
  const Expr shifted = clamped + shift;
  return TimesPowerOfTwo(ExpOfReduced((clamped - (shifted - shift)) * ln2), shifted);
}

Expr Expm1(const Expr& x) {
  const auto [shifted, r] =
      ReduceExp(AtMost(AtLeast(x, -40), Pick(x, 89, 710)), x.type().exponent_bias() - 1);
  // 2^k (exp(r) - 1) + (2^k - 1), in halves, since 2^k may overflow where the result does not.
  const Expr half_power = FromBits(Bits(shifted) << x.type().mantissa_bits());
  return Select(Abs(x) < 0x1p-60, x, MulAdd(half_power, Expm1OfReduced(r), half_power - 0.5) * 2);
}

Expr Erf(const Expr& x) {
  const Expr a = AtMost(Abs(x), Pick(x, 4, 6));
  const auto [power, r] = ReduceRoughly(MulAdd(Evaluate(polynomial::kLogErfc, a), a, -a), ln2);
  return FlipSign(MulAdd(Expm1OfReduced(r), -power, 1 - power), x);
}

Expr Sinh(const Expr& x) {
  const Expr a = Abs(x);
  const Expr half = ScaledExp(a, -1);
  return FlipSign(Select(a < 1, EvaluateOdd(polynomial::kSinh, a), half - 0.25 / half), x);
}

Expr Cosh(const Expr& x) {
  const Expr half = ScaledExp(Abs(x), -1);
  return half + 0.25 / half;
}

Expr Tanh(const Expr& x) {
  const auto [power, r] = ReduceRoughly(AtMost(Abs(x), Pick(x, 10, 20)), ln2 / 2);
  const Expr t = EvaluateOdd(polynomial::kTanh, r);
  // The addition formula, in which tanh(k ln(2) / 2) is (2^k - 1) / (2^k + 1).
  return FlipSign(MulAdd(t, power + 1, power - 1) / MulAdd(t, power - 1, power + 1), x);
}

}  // namespace cinn::kernel::math
