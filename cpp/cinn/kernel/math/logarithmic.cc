// log, and the functions that are built from it.
#include <cmath>
#include <numbers>

#include "cinn/kernel/math/functions.h"

namespace cinn::kernel::math {
namespace {

using std::numbers::ln2;

/// x = 2^exponent (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)). For a positive, finite x.
struct LogReduction {
  Expr exponent;
  Expr f;
};

/// The bits of sqrt(1/2).
Expr LowestReduced(const Expr& x) { return Bits(Const(x.type(), std::numbers::sqrt2 / 2)); }

/// Bits whose exponent is that of the reduction. For a positive, normal x.
Expr ReducedBits(const Expr& x) { return Bits(x) + (Bits(Const(x.type(), 1)) - LowestReduced(x)); }

/// The exponent of `bits`, as a float, plus ExponentShift.
Expr ShiftedExponent(const Expr& bits, const Expr& x) {
  return FromBits((bits >> x.type().mantissa_bits()) | Bits(Const(x.type(), RoundingShift(x))));
}
double ExponentShift(const Expr& x) { return RoundingShift(x) + x.type().exponent_bias(); }

uint64_t MantissaMask(const Expr& x) { return (uint64_t{1} << x.type().mantissa_bits()) - 1; }

LogReduction ReduceLog(const Expr& x) {
  const Expr subnormal = x < Pick(x, 0x1p-126, 0x1p-1022);
  const Expr bits = ReducedBits(Select(subnormal, x * 0x1p60, x));
  const Expr shift = Select(subnormal, Const(x.type(), 60), 0) + ExponentShift(x);
  return {ShiftedExponent(bits, x) - shift,
          FromBits((bits & MantissaMask(x)) + LowestReduced(x)) - 1};
}

/// log(1 + f), plus a correction in float64.
Expr LogOfReduced(const Expr& f, const Expr& correction = {}) {
  if (IsSingle(f)) return MulAdd(Evaluate(polynomial::kLog1p, f), f * f, f);
  // In float64 that series has 20 terms, and a division is cheaper.
  const Expr s = f / (f + 2);
  const Expr square = s * s;
  const Expr rest = MulAdd(Evaluate(polynomial::kLog, square), square, -f);
  return correction.defined() ? f + MulAdd(s, rest, correction) : MulAdd(s, rest, f);
}

Expr WithLogLimits(const Expr& x, const Expr& result) {
  return Select(x > 0, Select(x < INFINITY, result, x),
                Select(Eq(x, 0), Const(x.type(), -INFINITY), NAN));
}

/// log(1 + y) + extra log(2), for a finite y above -1.
Expr LogOfOnePlus(const Expr& y, const Operand& extra = 0) {
  // The sum is rounded, so it gives only k, and f is y / 2^k - (1 - 1 / 2^k).
  const Expr bits = ReducedBits(y + 1);
  const Expr k_bits = (bits & ~MantissaMask(y)) - Bits(Const(y.type(), 1));
  // The last 1 / 2^k is subnormal, but four times it is not.
  const Expr rest = MulAdd(FromBits(Bits(Const(y.type(), 4)) - k_bits), -0.25, 1);
  const Expr f = FromBits(Bits(y) - k_bits) - rest;
  // With these signs, -0 gives -0.
  const Expr minus_k = (ExponentShift(y) - extra.Beside(y)) - ShiftedExponent(bits, y);
  return MulAdd(minus_k, -ln2, LogOfReduced(f));
}

/// `result`, unless `x` is infinity or NaN.
Expr IfFinite(const Expr& x, const Expr& result) { return Select(x < INFINITY, result, x); }

/// log(1 + y), or log(2 * x) where x is so large that x^2 + 1 rounds to x^2.
Expr LogOfSumWithRoot(const Expr& y, const Expr& x) {
  const Expr is_large = x > Pick(x, 0x1p13, 0x1p28);
  return IfFinite(
      x, LogOfOnePlus(Select(is_large, x - 1, y), Select(is_large, Const(x.type(), 1), 0)));
}

/// log(x) of a float64, to about 65 bits.
Pair PreciseLog(const Expr& x, const Capabilities& capabilities) {
  const auto [k, f] = ReduceLog(x);
  const Pair divisor = ExactSum(f, Const(x.type(), 2));
  const Expr s = f / divisor.high;
  const Pair back = ExactProduct(s, divisor.high, capabilities);
  const Expr s_low = ((f - back.high) - back.low - s * divisor.low) / divisor.high;

  const Pair square = ExactProduct(s, s, capabilities);
  const Pair cube = ExactProduct(square.high, s, capabilities);
  const Pair third_order = ExactProduct(cube.high, Const(x.type(), 2.0 / 3), capabilities);
  constexpr double kTwoThirdsLow = 0x1.5555555555555p-55;
  const Expr cube_low = MulAdd(square.low, s, cube.low);
  const Expr slope = MulAdd(MulAdd(square.high, 2, 2), square.high, 2);
  Expr low = MulAdd(cube_low, 2.0 / 3, MulAdd(cube.high, kTwoThirdsLow, third_order.low));
  low = MulAdd(s_low, slope, MulAdd(k, Ln2Low(x), low));

  const Pair first = ExactSum(k * Ln2High(x), s + s);
  const Pair second = ExactSum(first.high, third_order.high);
  low = MulAdd(cube.high * square.high, Evaluate(polynomial::kLogTail, square.high),
               low + (first.low + second.low));
  const Pair sum = ExactSum(second.high, low);
  return {WithLogLimits(x, sum.high), sum.low};
}

/// x^y in float32. The short series in float64 leave a result that is a float32 exact.
Expr PowOfSingle(const Expr& x, const Expr& y) {
  const auto wide = [](const Expr& value) { return Cast(value, Float(64)); };
  const auto [k, f] = ReduceLog(x);
  const Expr s = wide(f) / (wide(f) + 2);
  const Expr log = MulAdd(Evaluate(polynomial::kPowLog, s * s), s, wide(WithLogLimits(x, k)));
  const Expr t = AtMost(AtLeast(wide(y) * log, -200), 200);
  const Expr shifted = t + ExponentShift(t);
  const Expr r = t - (shifted - ExponentShift(t));
  const Expr power = FromBits(Bits(shifted) << t.type().mantissa_bits());
  return Cast(MulAdd(Evaluate(polynomial::kPowExp, r), r * power, power), x.type());
}

/// x^y for x >= 0. An error in y log(x) grows with its size, so that is computed more precisely.
Expr PowOfMagnitude(const Expr& x, const Expr& y, const Capabilities& capabilities) {
  if (IsSingle(x)) return PowOfSingle(x, y);
  const Pair log = PreciseLog(x, capabilities);
  const Pair product = ExactProduct(y, log.high, capabilities);
  return ScaledExp(product.high, 0,
                   Select(Abs(product.high) < 1000, MulAdd(y, log.low, product.low), 0));
}

Expr IsWhole(const Expr& x) { return Eq(Call(Builtin::kTrunc, {x}), x); }

}  // namespace

Expr Log(const Expr& x) {
  const auto [k, f] = ReduceLog(x);
  // The float32 nearest to ln(2) happens to be within a twentieth of an ULP.
  if (IsSingle(x)) return WithLogLimits(x, MulAdd(k, ln2, LogOfReduced(f)));
  return WithLogLimits(x, MulAdd(k, Ln2High(x), LogOfReduced(f, k * Ln2Low(x))));
}

Expr Log2(const Expr& x) {
  const auto [k, f] = ReduceLog(x);
  return WithLogLimits(x, MulAdd(LogOfReduced(f), std::numbers::log2e, k));
}

Expr Log10(const Expr& x) {
  const auto [k, f] = ReduceLog(x);
  const Expr low = MulAdd(LogOfReduced(f), std::numbers::log10e,
                          k * Pick(x, 0x1.3509f79fef312p-18, 0x1.f79fef311f12bp-34));
  return WithLogLimits(x, MulAdd(k, Pick(x, 0x1.344p-2, 0x1.34413508p-2), low));
}

Expr Log1p(const Expr& x) { return WithLogLimits(x + 1, LogOfOnePlus(x)); }

Expr Log1pOfNonNegative(const Expr& x) { return IfFinite(x, LogOfOnePlus(x)); }

Expr Log1pOfFraction(const Expr& x) {
  const Expr halves = x + 1 >= std::numbers::sqrt2;
  return LogOfReduced(Select(halves, MulAdd(x, 0.5, -0.5), x)) +
         Select(halves, Const(x.type(), ln2), 0);
}

Expr Pow(const Expr& x, const Expr& y, const Capabilities& capabilities) {
  const Expr magnitude = PowOfMagnitude(Abs(x), y, capabilities);
  const Expr is_odd = IsWhole(y) & ~IsWhole(y * 0.5) & (Abs(y) >= 1);
  const Expr is_complex = (x < 0) & (x > -INFINITY) & ~IsWhole(y);
  const Expr is_one = Eq(y, 0) | Eq(x, 1) | (Eq(x, -1) & Eq(Abs(y), INFINITY));
  return Select(is_one, 1,
                Select(is_complex, NAN, Select(is_odd, FlipSign(magnitude, x), magnitude)));
}

Expr Cbrt(const Expr& x) {
  const Expr a = Abs(x);
  const Expr guess = Exp(Log(a) * (1.0 / 3));
  const Expr root = MulAdd(a / (guess * guess) - guess, 1.0 / 3, guess);  // One step of Newton's.
  return Select((a > 0) & (a < INFINITY), FlipSign(root, x), x);
}

Expr Asinh(const Expr& x) {
  const Expr a = Abs(x);
  const Expr square = a * a;
  return FlipSign(LogOfSumWithRoot(a + square / (1 + Sqrt(square + 1)), a), x);
}

Expr Acosh(const Expr& x) {
  const Expr t = x - 1;
  return Select(x >= 1, LogOfSumWithRoot(t + Sqrt(MulAdd(t, t, t + t)), x), NAN);
}

Expr Atanh(const Expr& x) {
  const Expr a = Abs(x);
  const Expr twice = a + a;
  return Select(a <= 1, FlipSign(0.5 * Log1pOfNonNegative(MulAdd(twice, a / (1 - a), twice)), x),
                NAN);
}

}  // namespace cinn::kernel::math
