// The circular functions, their inverses, and the hypotenuse.
#include <array>
#include <cmath>
#include <numbers>

#include "cinn/kernel/math/functions.h"

namespace cinn::kernel::math {
namespace {

using std::numbers::pi;

// Pi / 2 in parts that are short enough for their products with a number of turns to be exact.
constexpr std::array kShortPartsForFloat32 = {0x1.921fb54p+0, 0x1.10b4611a62633p-30};
constexpr std::array kShortPartsForFloat64 = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                              0x1.b839a252049c1p-104};
// A fused multiply-add needs no such care, so these parts have every bit of their type.
constexpr std::array kFullPartsForFloat32 = {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50};
constexpr std::array kFullPartsForFloat64 = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54,
                                             -0x1.f1976b7ed8fbcp-110};

/// |x| = k pi / 2 + r, with k the nearest integer.
struct AngleReduction {
  Pair r;        // The low part may be missing.
  Expr k_bits;   // As wide as x. Its low bits hold k.
  Expr is_huge;  // Too large to be reduced here.
};

AngleReduction ReduceAnglePrecisely(const Expr& x) {
  const Expr wide = Cast(Abs(x), Float(64));
  const Expr shifted = MulAdd(wide, 2 / pi, RoundingShift(wide));
  const Expr k = shifted - RoundingShift(wide);
  const Expr k_bits = Cast(Bits(shifted), UInt(x.type().bits()));
  if (IsSingle(x)) {
    const auto& parts = kShortPartsForFloat32;
    const Expr r = MulAdd(k, -parts[1], MulAdd(k, -parts[0], wide));
    const Expr high = Cast(r, x.type());
    return {{high, Cast(r - Cast(high, r.type()), x.type())}, k_bits, Abs(x) > 0x1p25};
  }
  const auto& parts = kShortPartsForFloat64;
  const Pair first = ExactSum(MulAdd(k, -parts[0], wide), k * -parts[1]);
  const Pair second = ExactSum(first.high, k * -parts[2]);
  return {{MulAdd(k, -parts[3], second.high), first.low + second.low}, k_bits, wide > 0x1p20};
}

AngleReduction ReduceAngleFused(const Expr& x) {
  const Expr shifted = MulAdd(Abs(x), 2 / pi, RoundingShift(x));
  const Expr k = shifted - RoundingShift(x);
  Expr r = Abs(x);
  for (const double part : IsSingle(x) ? kFullPartsForFloat32 : kFullPartsForFloat64)
    r = MulAdd(k, -part, r);
  // Past this, the rounding of 2 / pi takes r beyond the range of the polynomials.
  return {{r, {}}, Bits(shifted), Abs(x) > Pick(x, 0x1p19, 0x1p40)};
}

/// sin(x) or cos(x). Where a kernel wants both, they share all but their last few operations.
Expr SinOrCos(Builtin function, const Expr& x, const Capabilities& capabilities) {
  const auto [r, k_bits, is_huge] =
      capabilities.fuses_multiply_add ? ReduceAngleFused(x) : ReduceAnglePrecisely(x);
  const Expr square = r.high * r.high;
  const Expr sin = EvaluateOdd(polynomial::kSin, r.high);
  const Expr cos = MulAdd(Evaluate(polynomial::kCos, square), square, 1);
  const Expr quadrant = function == Builtin::kCos ? k_bits + 1 : k_bits;
  const Expr magnitude = Select(Eq(quadrant & 1, 0), sin, cos);
  const Expr result = FlipSign(magnitude, FromBits(quadrant << (x.type().bits() - 2)));
  return Rarely(is_huge, function == Builtin::kSin ? FlipSign(result, x) : result, function, x, x);
}

/// `multiple * pi - x`, with the part of pi that a float cannot hold.
Expr PiMinus(double multiple, const Expr& x) {
  const double low = Pick(x, pi - static_cast<float>(pi), 0x1.1a62633145c07p-53);
  return multiple * pi - (x - multiple * low);
}

/// asin(|x|) where |x| <= 1/2, and acos(|x|) / 2 elsewhere.
Expr ReducedAsin(const Expr& a) {
  const Expr square = Select(a > 0.5, (1 - a) * 0.5, a * a);
  const Expr s = Select(a > 0.5, Sqrt(square), a);
  return MulAdd(Evaluate(polynomial::kAsin, square) * square, s, s);
}

/// The angle in the first quadrant whose tangent is `ratio`, or 1 / `ratio` where `steep`.
Expr FirstQuadrantAngle(const Expr& ratio, const Expr& steep) {
  const Expr angle = EvaluateOdd(polynomial::kAtan, ratio);
  return Select(steep, PiMinus(0.5, angle), angle);
}

}  // namespace

Expr Sin(const Expr& x, const Capabilities& capabilities) {
  return SinOrCos(Builtin::kSin, x, capabilities);
}

Expr Cos(const Expr& x, const Capabilities& capabilities) {
  return SinOrCos(Builtin::kCos, x, capabilities);
}

Expr Tan(const Expr& x) {
  const auto [r, k_bits, is_huge] = ReduceAnglePrecisely(x);
  const Expr square = r.high * r.high;
  const Expr tan = r.high + MulAdd(Evaluate(polynomial::kTan, square) * square, r.high,
                                   MulAdd(r.low, square, r.low));
  return Rarely(is_huge, FlipSign(Select(Eq(k_bits & 1, 0), tan, -1 / tan), x), Builtin::kTan, x,
                x);
}

Expr Asin(const Expr& x) {
  const Expr a = Abs(x);
  const Expr angle = ReducedAsin(a);
  return FlipSign(Select(a > 0.5, PiMinus(0.5, angle + angle), angle), x);
}

Expr Acos(const Expr& x) {
  const Expr angle = ReducedAsin(Abs(x));
  const Expr twice = angle + angle;
  return Select(Abs(x) > 0.5, Select(x < 0, PiMinus(1, twice), twice),
                PiMinus(0.5, FlipSign(angle, x)));
}

Expr Atan(const Expr& x) {
  const Expr a = Abs(x);
  return FlipSign(FirstQuadrantAngle(Select(a > 1, 1 / a, a), a > 1), x);
}

Expr Atan2(const Expr& y, const Expr& x) {
  const Expr rise = Abs(y);
  const Expr run = Abs(x);
  const Expr steep = rise > run;
  const Expr ratio = Select(steep, run, rise) / Select(steep, rise, run);
  // Two zeros, or two infinities, would divide to NaN.
  const Expr angle =
      FirstQuadrantAngle(Select(Eq(rise, run), Cast(rise > 0, x.type()), ratio), steep);
  return FlipSign(Select(Eq(SignBit(x), 0), angle, PiMinus(1, angle)), y);
}

Expr Hypot(const Expr& x, const Expr& y) {
  // Scaling by a power of two is exact, and keeps the larger square from leaving the range.
  const Expr larger = Select(Abs(x) < Abs(y), Abs(y), Abs(x));
  const double limit = Pick(x, 0x1p50, 0x1p500);
  const auto scale = [&](double if_large) {
    return Select(larger > limit, if_large,
                  Select(larger < 1 / limit, Const(x.type(), 1 / if_large), 1));
  };
  const double factor = Pick(x, 0x1p90, 0x1p600);
  const Expr a = x * scale(1 / factor);
  const Expr b = y * scale(1 / factor);
  const Expr is_infinite = Eq(Abs(x), INFINITY) | Eq(Abs(y), INFINITY);
  return Select(is_infinite, INFINITY, Sqrt(a * a + b * b) * scale(factor));
}

}  // namespace cinn::kernel::math
