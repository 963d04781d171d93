// The circular functions and their inverses.
#include <array>
#include <cmath>
#include <numbers>

#include "cinn/kernel/math/functions.h"

namespace cinn::kernel::math {
namespace {

using std::numbers::pi;

// Pi in parts, short enough that their products with a number of turns below the limit are exact.
constexpr std::array kPiForFloat32 = {0x1.921fb54p+1, 0x1.10b4611a62633p-29};
constexpr std::array kPiForFloat64 = {0x1.921fb544p+1, 0x1.0b4611a6p-33, 0x1.3198a2ep-68,
                                      0x1.b839a252049c1p-103};

Expr IsHuge(const Expr& x) { return Abs(x) > Pick(x, 0x1p25, 0x1p20); }

/// x = (k + phase) * period * pi + r, with k the nearest integer.
struct AngleReduction {
  Pair r;
  Expr k_is_odd;  // In the sign bit of a float.
};

AngleReduction ReduceAngle(const Expr& x, double period, double phase) {
  const Expr wide = Cast(x, Float(64));
  const Expr turns =
      phase == 0 ? wide * (1 / (period * pi)) : MulAdd(wide, 1 / (period * pi), -phase);
  const Expr shifted = turns + RoundingShift(wide);
  const Expr k = shifted - RoundingShift(wide);
  const Expr multiple = phase == 0 ? k : k + phase;
  const Expr k_is_odd =
      FromBits(Cast(Bits(shifted), UInt(x.type().bits())) << (x.type().bits() - 1));
  if (IsSingle(x)) {
    const Expr r = MulAdd(multiple, -period * kPiForFloat32[1],
                          MulAdd(multiple, -period * kPiForFloat32[0], wide));
    const Expr high = Cast(r, x.type());
    return {{high, Cast(r - Cast(high, r.type()), x.type())}, k_is_odd};
  }
  const auto part = [&](size_t i) { return multiple * (-period * kPiForFloat64[i]); };
  const Pair first = ExactSum(wide + part(0), part(1));
  const Pair second = ExactSum(first.high, part(2));
  return {{second.high + part(3), first.low + second.low}, k_is_odd};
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

Expr Sin(const Expr& x) {
  const auto [r, k_is_odd] = ReduceAngle(Abs(x), 1, 0);
  return Rarely(IsHuge(x), FlipSign(FlipSign(EvaluateOdd(polynomial::kSin, r.high), k_is_odd), x),
                Builtin::kSin, x, x);
}

Expr Cos(const Expr& x) {
  const auto [r, k_is_odd] = ReduceAngle(Abs(x), 1, 0.5);
  // Near 0 the polynomial is at its peak, where it may round to either side of 1.
  const Expr cos = Select(Abs(x) < Pick(x, 0x1p-12, 0x1p-27), 1,
                          -FlipSign(EvaluateOdd(polynomial::kSin, r.high), k_is_odd));
  return Rarely(IsHuge(x), cos, Builtin::kCos, x, x);
}

Expr Tan(const Expr& x) {
  const auto [r, k_is_odd] = ReduceAngle(Abs(x), 0.5, 0);
  const Expr square = r.high * r.high;
  const Expr tan = r.high + MulAdd(Evaluate(polynomial::kTan, square) * square, r.high,
                                   MulAdd(r.low, square, r.low));
  return Rarely(IsHuge(x), FlipSign(Select(Eq(Bits(k_is_odd), 0), tan, -1 / tan), x), Builtin::kTan,
                x, x);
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

}  // namespace cinn::kernel::math
