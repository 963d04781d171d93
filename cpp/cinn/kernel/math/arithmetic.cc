// Division, remainder, shifts and integer powers that are defined for every input.
#include <bit>
#include <cmath>

#include "cinn/kernel/math/functions.h"

namespace cinn::kernel::math {
namespace {

/// Truncating division. A zero divisor gives 0 and 0, and the lowest value over -1 wraps.
struct QuotientAndRest {
  Expr quotient;
  Expr rest;
};

/// No vector unit divides integers, but a float holds the quotient of narrow ones well enough.
Expr SafeQuotient(const Expr& a, const Expr& b) {
  if (b.is_constant() || a.type().bits() == 64 || a.type() == UInt(32)) return a / b;
  const Type real = Float(a.type().bits() == 32 ? 64 : 32);
  return Cast(Cast(Cast(a, real) / Cast(b, real), Int(32)), a.type());
}

QuotientAndRest DivideIntegers(const Expr& a, const Expr& b) {
  const auto is = [&](int value) {
    return b.is_constant() ? Const(Bool(), b == Const(b.type(), value)) : Eq(b, value);
  };
  const Expr by_minus_one = a.type().is_int() ? is(-1) : False();
  const Expr divisor =
      Select(is(0), Const(b.type(), 1), Select(by_minus_one, Const(b.type(), 1), b));
  const Expr quotient = SafeQuotient(a, divisor);
  return {Select(is(0), 0, Select(by_minus_one, -a, quotient)), a - quotient * divisor};
}

/// C's fmod, which is exact.
Expr Fmod(const Expr& a, const Expr& b) {
  const Expr x = Cast(Abs(a), Float(64));
  const Expr y = Cast(Abs(b), Float(64));
  const Expr whole = Call(Builtin::kTrunc, {x / y});
  // A quotient of 24 bits times a float32, or half of a float64, is exact.
  const auto [high, low] = Halves(y);
  const Expr rest = IsSingle(a) ? x - whole * y : (x - whole * high) - whole * low;
  const Expr usual = FlipSign(Cast(Select(rest < 0, rest + y, rest), a.type()), a);
  return Rarely(~((whole < 0x1p24) & (x < 0x1p1000) & (y < INFINITY)), usual, Builtin::kFmod, a, b);
}

/// Whether truncating and flooring differ, given the truncated remainder.
Expr RoundsDown(const Expr& rest, const Expr& divisor) {
  return Ne(rest, 0) & Ne(rest < 0, divisor < 0);
}

/// Flooring by such a divisor is a shift, and its remainder a mask.
bool IsPowerOfTwo(const Expr& b) {
  return b.is_constant() && b.type().is_integer() && b.constant().as<double>() > 0 &&
         std::has_single_bit(b.constant().as<uint64_t>());
}

Expr CountFits(const Expr& count) { return Bits(count) < count.type().bits(); }

}  // namespace

Expr RoundAway(const Expr& x) {
  const Expr a = Abs(x);
  const Expr whole = Call(Builtin::kTrunc, {a});
  return FlipSign(Select(a - whole >= 0.5, whole + 1, whole), x);
}

Expr TruncDivide(const Expr& a, const Expr& b) { return DivideIntegers(a, b).quotient; }

Expr TruncRemainder(const Expr& a, const Expr& b) {
  return a.type().is_float() ? Fmod(a, b) : DivideIntegers(a, b).rest;
}

Expr FloorDivide(const Expr& a, const Expr& b) {
  if (IsPowerOfTwo(b)) return a >> std::countr_zero(b.constant().as<uint64_t>());
  if (!a.type().is_float()) {
    const auto [quotient, rest] = DivideIntegers(a, b);
    return quotient - Cast(RoundsDown(rest, b), a.type());
  }
  // Agrees with Remainder, which flooring a / b would not.
  const Expr rest = Fmod(a, b);
  const Expr nearly_whole = (a - rest) / b - Cast(RoundsDown(rest, b), a.type());
  const Expr floor = Call(Builtin::kFloor, {nearly_whole});
  const Expr whole = Select(nearly_whole - floor > 0.5, floor + 1, floor);
  return Select(Eq(b, 0), a / b, Select(Eq(nearly_whole, 0), FromBits(SignBit(a / b)), whole));
}

Expr Remainder(const Expr& a, const Expr& b) {
  if (IsPowerOfTwo(b)) return a & (b.constant().as<uint64_t>() - 1);
  const Expr rest = TruncRemainder(a, b);
  const Expr floored = Select(RoundsDown(rest, b), rest + b, rest);
  return a.type().is_float() ? Select(Eq(rest, 0), FromBits(SignBit(b)), floored) : floored;
}

/// A negative exponent truncates, as division does: only 1 and -1 give other than 0.
Expr IntegerPow(const Expr& base, const Expr& exponent) {
  constexpr int kInlineBits = 6;
  Expr power = Const(base.type(), 1);
  Expr square = base;
  for (int bit = 0; bit < kInlineBits; ++bit, square = square * square) {
    power = Select(Eq(exponent & (1 << bit), 0), power, power * square);
  }
  power = Rarely(exponent >= (1 << kInlineBits), power, Builtin::kIntegerPow, base, exponent);
  return Select((exponent < 0) & Ne(base, 1) & Ne(base, -1), 0, power);
}

Expr ShiftLeft(const Expr& x, const Expr& count) {
  return Select(CountFits(count), x << (count & (x.type().bits() - 1)), 0);
}

Expr ShiftRight(const Expr& x, const Expr& count) {
  const Expr shifted = x >> Select(CountFits(count), count, x.type().bits() - 1);
  return x.type().is_int() ? shifted : Select(CountFits(count), shifted, 0);
}

}  // namespace cinn::kernel::math
