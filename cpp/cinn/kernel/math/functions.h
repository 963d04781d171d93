// The expansions, for float32 and float64, and the bit tricks that they share. Each meets its
// accuracy limit whether MulAdd rounds once or twice.
#pragma once

#include "cinn/ir/build.h"
#include "cinn/kernel/math/expand.h"
#include "cinn/kernel/math/polynomials.h"

namespace cinn::kernel::math {

using namespace ir;

inline bool IsSingle(const Expr& x) { return x.type().bits() == 32; }
/// One of two numbers, by the precision of `x`.
inline double Pick(const Expr& x, double single, double double_precision) {
  return IsSingle(x) ? single : double_precision;
}

inline Expr Bits(const Expr& x) { return Bitcast(x, UInt(x.type().bits())); }
inline Expr FromBits(const Expr& bits) { return Bitcast(bits, Float(bits.type().bits())); }
inline Expr SignBit(const Expr& x) { return Bits(x) & Bits(Const(x.type(), -0.0)); }
/// `x`, negated where `sign` has its sign bit set.
inline Expr FlipSign(const Expr& x, const Expr& sign) { return FromBits(Bits(x) ^ SignBit(sign)); }

/// Both pass a NaN `x` on.
inline Expr AtMost(const Expr& x, double limit) { return Select(limit < x, limit, x); }
inline Expr AtLeast(const Expr& x, double limit) { return Select(limit > x, limit, x); }

inline Expr MulAdd(const Expr& a, const Operand& b, const Operand& c) {
  return Call(Builtin::kMulAdd, {a, b.Beside(a), c.Beside(a)});
}

/// Adding this to a small float rounds it to an integer, which the sum's low bits then hold.
inline double RoundingShift(const Expr& x) { return Pick(x, 0x1.8p23, 0x1.8p52); }

// ln(2) in two parts. The first is short enough that its product with an exponent is exact.
inline double Ln2High(const Expr& x) { return Pick(x, 0x1.62ep-1, 0x1.62e42feep-1); }
inline double Ln2Low(const Expr& x) {
  return Pick(x, 0x1.0bfbe8e7bcd5ep-15, 0x1.a39ef35793c76p-33);
}

/// Times `scale`, which is exact if that is a power of two.
Expr Evaluate(const Polynomial& polynomial, const Expr& x, double scale = 1);
/// x + x^3 P(x^2).
Expr EvaluateOdd(const Polynomial& polynomial, const Expr& x);

/// `usual`, or `function(a, b)` computed out of line where `condition` holds.
Expr Rarely(const Expr& condition, const Expr& usual, Builtin function, const Expr& a,
            const Expr& b);

/// An unevaluated sum, for twice the precision.
struct Pair {
  Expr high;
  Expr low;
};
Pair ExactSum(const Expr& a, const Expr& b);
/// These two take float64. The high half has 26 bits.
Pair Halves(const Expr& x);
Pair ExactProduct(const Expr& a, const Expr& b, const Capabilities& capabilities);

// exponential.cc
/// exp(x + correction) * 2^scale.
Expr ScaledExp(const Expr& x, int scale, const Expr& correction = {});
Expr Exp(const Expr& x);
Expr FallingExp(const Expr& x);
Expr RisingExp(const Expr& x);
Expr Exp2(const Expr& x);
Expr Expm1(const Expr& x);
Expr Erf(const Expr& x);
Expr Sinh(const Expr& x);
Expr Cosh(const Expr& x);
Expr Tanh(const Expr& x);

// logarithmic.cc
Expr Log(const Expr& x);
Expr Log2(const Expr& x);
Expr Log10(const Expr& x);
Expr Log1p(const Expr& x);
/// These two give Log1p's bits in fewer steps. A fraction is in [0, 1], and either may get NaN.
Expr Log1pOfNonNegative(const Expr& x);
Expr Log1pOfFraction(const Expr& x);
Expr Pow(const Expr& x, const Expr& y, const Capabilities& capabilities);
Expr Cbrt(const Expr& x);
Expr Asinh(const Expr& x);
Expr Acosh(const Expr& x);
Expr Atanh(const Expr& x);

// trigonometric.cc
Expr Sin(const Expr& x, const Capabilities& capabilities);
Expr Cos(const Expr& x, const Capabilities& capabilities);
Expr Tan(const Expr& x);
Expr Asin(const Expr& x);
Expr Acos(const Expr& x);
Expr Atan(const Expr& x);
Expr Atan2(const Expr& y, const Expr& x);
Expr Hypot(const Expr& x, const Expr& y);

// arithmetic.cc. All but RoundAway take integers too.
Expr RoundAway(const Expr& x);
Expr TruncDivide(const Expr& a, const Expr& b);
Expr TruncRemainder(const Expr& a, const Expr& b);
Expr FloorDivide(const Expr& a, const Expr& b);
Expr Remainder(const Expr& a, const Expr& b);
Expr IntegerPow(const Expr& base, const Expr& exponent);
Expr ShiftLeft(const Expr& x, const Expr& count);
Expr ShiftRight(const Expr& x, const Expr& count);

// conversion.cc
/// A number that is exact as a float64, and rounds to any narrower float as `x` itself would.
Expr FittingFloat64(const Expr& x);
Expr ConvertTo(const Expr& x, Type type, const Capabilities& capabilities);

}  // namespace cinn::kernel::math
