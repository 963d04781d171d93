// Casts to and from 16-bit floats, which round once, and from floats to integers, which saturate.
#include "cinn/kernel/math/functions.h"

namespace cinn::kernel::math {
namespace {

bool Converts(const Capabilities& capabilities, Type half) {
  return half.is_float16() ? capabilities.converts_float16 : capabilities.converts_bfloat16;
}

Expr FromHalf(const Expr& x, const Capabilities& capabilities) {
  if (Converts(capabilities, x.type())) return Cast(x, Float(32));
  const Expr top = Cast(Bits(x), UInt(32)) << 16;
  if (x.type().is_bfloat16()) return FromBits(top);
  const Expr magnitude = (top & 0x7fff0000) >> 3;
  // Multiplying moves the exponent's bias, and normalises subnormals on the way.
  const Expr finite = FromBits(magnitude) * 0x1p112;
  return FlipSign(Select(finite < 0x1p16, finite, FromBits(magnitude | 0x7f800000)), FromBits(top));
}

/// Drops the low `count` bits, to nearest even.
Expr RoundOff(const Expr& bits, int count) {
  return (bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)) >> count;
}

Expr ToHalf(const Expr& x, Type type, const Capabilities& capabilities) {
  if (Converts(capabilities, type)) return Cast(x, type);
  Expr bits = Select(IsNan(x), 0x7fc0, RoundOff(Bits(x), 16));
  if (type.is_float16()) {
    const Expr a = Abs(x);
    // Beside 0.5, a float32 steps by the smallest float16, so the addition does the rounding.
    const Expr subnormal = Bits(a + 0.5) - Bits(Const(x.type(), 0.5));
    const Expr normal = RoundOff(Bits(AtMost(a, 0x1p16)) - (112 << 23), 13);
    bits = Select(IsNan(x), 0x7e00, Select(a < 0x1p-14, subnormal, normal)) | (SignBit(x) >> 16);
  }
  return Bitcast(Cast(bits, UInt(16)), type);
}

/// A float32 that rounds to 16 bits as `x` itself would: where it is inexact, its last bit is set.
Expr RoundToOdd(const Expr& x) {
  if (x.type() == Float(32) || x.type().bits() <= 16) return Cast(x, Float(32));
  const Expr wide = Cast(FittingFloat64(x), Float(64));
  const Expr nearest = Cast(wide, Float(32));
  const Expr back = Cast(nearest, Float(64));
  const Expr truncated = Bits(nearest) - Cast(Abs(back) > Abs(wide), UInt(32));
  return FromBits(truncated | Cast(Ne(back, wide), UInt(32)));
}

Expr ToInteger(const Expr& x, Type type) {
  const Scalar lowest = Scalar::Lowest(type);
  const Scalar highest = Scalar::Highest(type);
  if (type.bits() < 32) {
    // A float holds these limits exactly, and each clamp is one instruction.
    const Expr number = type.is_int() ? Select(IsNan(x), 0, x) : x;
    const Expr raised = Select(number > lowest.as<double>(), number, lowest.as<double>());
    return Cast(Cast(Select(raised < highest.as<double>(), raised, highest.as<double>()), Int(32)),
                type);
  }
  const Expr low = Select(IsNan(x), Const(type, 0), lowest.as<int64_t>());
  return Select(x >= highest.as<double>(), Const(type, highest),
                Select(x > lowest.as<double>(), Cast(x, type), low));
}

}  // namespace

Expr FittingFloat64(const Expr& x) {
  if (!x.type().is_integer() || x.type().bits() < 64) return x;
  constexpr int64_t kExactBelow = int64_t{1} << 53;
  const Expr large = x.type().is_int() ? (x > kExactBelow) | (x < -kExactBelow) : x > kExactBelow;
  return Select(large & Ne(x & 0x7ff, 0), (x & ~int64_t{0x7ff}) | 0x800, x);
}

Expr ConvertTo(const Expr& x, Type type, const Capabilities& capabilities) {
  const Expr value = x.type().is_half() ? FromHalf(x, capabilities) : x;
  if (type.is_half()) return ToHalf(RoundToOdd(value), type, capabilities);
  return type.is_float() ? Cast(value, type) : ToInteger(value, type);
}

}  // namespace cinn::kernel::math
