// exp, log, and the functions that are built from them.
#include <cmath>
#include <numbers>

#include "cinn/kernel/math/functions.h"

namespace cinn::kernel::math {
namespace {

using std::numbers::ln2;

// ln(2) in two parts. The first is short enough that its product with an exponent is exact.
double Ln2High(const Expr& x) { return Pick(x, 0x1.62ep-1, 0x1.62e42feep-1); }
double Ln2Low(const Expr& x) { return Pick(x, 0x1.0bfbe8e7bcd5ep-15, 0x1.a39ef35793c76p-33); }

Expr ExpOfReduced(const Expr& r, double scale = 1) {
  return MulAdd(MulAdd(Evaluate(polynomial::kExp, r, scale), r, scale), r, scale);
}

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

/// exp(x + correction) * 2^scale.
Expr ScaledExp(const Expr& x, int scale, const Expr& correction = {}) {
  const int bias = 2 * x.type().exponent_bias() + scale;
  // At the lower limit both factors are exactly 0, which is faster than underflowing to it.
  const auto [shifted, r] = ReduceExp(AtMost(AtLeast(x, -bias * ln2), Pick(x, 90, 711)), bias);
  return TimesPowerOfTwo(ExpOfReduced(correction.defined() ? r + correction : r), shifted);
}

/// Exp's bits in fewer steps, where 2^(k + headroom) is a normal float. The constant that makes up
/// for it goes into the polynomial. One step past either end, that factor is 0 or infinite.
Expr OneSidedExp(const Expr& x, int headroom) {
  const auto [shifted, r] = ReduceExp(x, x.type().exponent_bias() + headroom);
  return ExpOfReduced(r, std::ldexp(1.0, -headroom)) *
         FromBits(Bits(shifted) << x.type().mantissa_bits());
}

/// x = 2^exponent (1 + f), with 1 + f in [sqrt(1/2), sqrt(2)). For a positive, finite x.
struct LogReduction {
  Expr exponent;
  Expr f;
};

LogReduction ReduceLog(const Expr& x) {
  const int mantissa = x.type().mantissa_bits();
  const Expr subnormal = x < Pick(x, 0x1p-126, 0x1p-1022);
  const Expr lowest = Bits(Const(x.type(), std::numbers::sqrt2 / 2));
  const Expr bits = Bits(Select(subnormal, x * 0x1p60, x)) + (Bits(Const(x.type(), 1)) - lowest);
  const Expr shifted_exponent =
      FromBits((bits >> mantissa) | Bits(Const(x.type(), RoundingShift(x))));
  const double shift = RoundingShift(x) + x.type().exponent_bias();
  return {shifted_exponent - Select(subnormal, Const(x.type(), shift + 60), shift),
          FromBits((bits & ((uint64_t{1} << mantissa) - 1)) + lowest) - 1};
}

/// log(1 + f) + correction.
Expr LogOfReduced(const Expr& f, const Expr& correction = {}) {
  if (IsSingle(f)) {
    const Expr series = Evaluate(polynomial::kLog1p, f);
    return correction.defined() ? f + MulAdd(series, f * f, correction) : MulAdd(series, f * f, f);
  }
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

/// log(1 + y), or log(2 * large) where `is_large`.
Expr LogOfOnePlus(const Expr& y, const Expr& is_large = False(), const Operand& large = 0) {
  const Expr x = Select(is_large, large, y + 1);
  const auto [exponent, f] = ReduceLog(x);
  const Expr k = Select(is_large, exponent + 1, exponent);
  const Expr rounded_off = Select(is_large, 0, (y - (x - 1)) / x);
  return WithLogLimits(x,
                       MulAdd(k, Ln2High(x), LogOfReduced(f, MulAdd(k, Ln2Low(x), rounded_off))));
}

/// log(x) of a float64, to about 65 bits.
Pair PreciseLog(const Expr& x) {
  const auto [k, f] = ReduceLog(x);
  const Pair divisor = ExactSum(f, Const(x.type(), 2));
  const Expr s = f / divisor.high;
  const Pair back = ExactProduct(s, divisor.high);
  const Expr s_low = ((f - back.high) - back.low - s * divisor.low) / divisor.high;

  const Pair square = ExactProduct(s, s);
  const Pair cube = ExactProduct(square.high, s);
  const Pair third_order = ExactProduct(cube.high, Const(x.type(), 2.0 / 3));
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

/// x^y for x >= 0. An error in y log(x) grows with its size, so that is computed more precisely.
Expr PowOfMagnitude(const Expr& x, const Expr& y) {
  if (IsSingle(x)) return Cast(Exp(Cast(y, Float(64)) * Log(Cast(x, Float(64)))), x.type());
  const Pair log = PreciseLog(x);
  const Pair product = ExactProduct(y, log.high);
  return ScaledExp(product.high, 0,
                   Select(Abs(product.high) < 1000, MulAdd(y, log.low, product.low), 0));
}

Expr IsWhole(const Expr& x) { return Eq(Call(Builtin::kTrunc, {x}), x); }

/// Above this, x^2 + 1 rounds to x^2.
Expr DwarfsOne(const Expr& x) { return x > Pick(x, 0x1p13, 0x1p28); }

}  // namespace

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
  const Expr reduced = MulAdd(Evaluate(polynomial::kExp, r), r * r, r);
  return Select(Abs(x) < 0x1p-60, x, MulAdd(half_power, reduced, half_power - 0.5) * 2);
}

Expr Log(const Expr& x) {
  const auto [k, f] = ReduceLog(x);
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

Expr Log1p(const Expr& x) { return Select(Eq(x, 0), x, LogOfOnePlus(x)); }

Expr Pow(const Expr& x, const Expr& y) {
  const Expr magnitude = PowOfMagnitude(Abs(x), y);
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

Expr Erf(const Expr& x) {
  const Expr a = Abs(x);
  const Expr near = MulAdd(Evaluate(polynomial::kErf, x * x), a, a);
  const auto [power, r] =
      ReduceRoughly(Evaluate(polynomial::kLogErfc, AtMost(a, Pick(x, 4, 6)) - 1), ln2);
  const Expr far = MulAdd(ExpOfReduced(r), -power, 1);
  return FlipSign(Select(a < 1, near, far), x);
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

Expr Asinh(const Expr& x) {
  const Expr a = Abs(x);
  const Expr square = a * a;
  return FlipSign(LogOfOnePlus(a + square / (1 + Sqrt(square + 1)), DwarfsOne(a), a), x);
}

Expr Acosh(const Expr& x) {
  const Expr t = x - 1;
  return Select(x >= 1, LogOfOnePlus(t + Sqrt(MulAdd(t, t, t + t)), DwarfsOne(x), x), NAN);
}

Expr Atanh(const Expr& x) {
  const Expr a = Abs(x);
  const Expr twice = a + a;
  return Select(a <= 1, FlipSign(0.5 * LogOfOnePlus(MulAdd(twice, a / (1 - a), twice)), x), NAN);
}

}  // namespace cinn::kernel::math
