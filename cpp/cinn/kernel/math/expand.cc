#include "cinn/kernel/math/expand.h"

#include <cmath>

#include "cinn/ir/dim.h"
#include "cinn/ir/walk.h"
#include "cinn/kernel/math/functions.h"

namespace cinn::kernel::math {
namespace {

Expr Branching(const Expr& test, const Expr& usual, const Expr& general) {
  return Expr::Make(IrNodeTy::After, general.type(), {test, Select(test, usual, general)});
}

Expr Usually(const Expr& test, const Expr& usual, const Expr& general,
             const Capabilities& capabilities) {
  return capabilities.branches ? Branching(test, usual, general) : general;
}

Expr ExpandConversion(const Expr& x, Type type, const Capabilities& capabilities) {
  Expr general = ConvertTo(x, type, capabilities);
  if (x.type() != Float(64) || type != Int(64)) return general;
  return Usually(Abs(x) < 0x1p63, Cast(x, type), general, capabilities);
}

/// An exponent that all elements share may turn out to need no logarithm.
Expr ExpandPower(const Expr& x, const Expr& y, const Capabilities& capabilities) {
  if (!x.type().is_float()) return IntegerPow(x, y);
  const Expr general = Pow(x, y, capabilities);
  if (!capabilities.branches_in_lanes || y.is_constant() || y.axes() != 0) return general;
  // Unlike sqrt, pow takes -0 and -inf for their magnitudes.
  const Expr root = Sqrt(Select(Eq(x, -INFINITY), INFINITY, x + 0));
  const Expr rest = Branching(Eq(y, 0.5), root, Branching(Eq(y, -1), 1 / x, general));
  return Branching(Eq(y, 2) | Eq(y, 1), x * Select(Eq(y, 2), x, 1), rest);
}

Expr JoinBytes(const Expr& call) {
  Expr word;
  for (int i = 0; i < 4; ++i) {
    const Expr byte = Cast(Cast(call.operand(i), UInt(8)), call.type());
    word = i == 0 ? byte : word | (byte << (8 * i));
  }
  return word;
}

Expr ExpandCall(const Expr& call, const Capabilities& capabilities) {
  const Expr& x = call.operands().front();
  const Expr& y = call.operands().back();
  switch (BuiltinOf(call)) {
    case Builtin::kProduct: return x * y;
    case Builtin::kConvert: return ExpandConversion(x, call.type(), capabilities);
    case Builtin::kRoundAway: return RoundAway(x);
    case Builtin::kTruncDivide: return TruncDivide(x, y);
    case Builtin::kTruncRemainder: return TruncRemainder(x, y);
    case Builtin::kFloorDivide: return FloorDivide(x, y);
    case Builtin::kRemainder: return Remainder(x, y);
    case Builtin::kShiftLeft: return ShiftLeft(x, y);
    case Builtin::kShiftRight: return ShiftRight(x, y);
    case Builtin::kJoinBytes: return JoinBytes(call);
    case Builtin::kExp: return Exp(x);
    case Builtin::kFallingExp: return FallingExp(x);
    case Builtin::kRisingExp: return RisingExp(x);
    case Builtin::kExp2: return Exp2(x);
    case Builtin::kExpm1: return Expm1(x);
    case Builtin::kLog: return Log(x);
    case Builtin::kLog2: return Log2(x);
    case Builtin::kLog10: return Log10(x);
    case Builtin::kLog1p: return Log1p(x);
    case Builtin::kPow: return ExpandPower(x, y, capabilities);
    case Builtin::kCbrt: return Cbrt(x);
    case Builtin::kHypot: return Hypot(x, y);
    case Builtin::kErf: return Erf(x);
    case Builtin::kSin: return Sin(x, capabilities);
    case Builtin::kCos: return Cos(x, capabilities);
    case Builtin::kTan: return Tan(x);
    case Builtin::kAsin: return Asin(x);
    case Builtin::kAcos: return Acos(x);
    case Builtin::kAtan: return Atan(x);
    case Builtin::kAtan2: return Atan2(x, y);
    case Builtin::kSinh: return Sinh(x);
    case Builtin::kCosh: return Cosh(x);
    case Builtin::kTanh: return Tanh(x);
    case Builtin::kAsinh: return Asinh(x);
    case Builtin::kAcosh: return Acosh(x);
    case Builtin::kAtanh: return Atanh(x);
    default: return call;
  }
}

Expr ExpandCheckedIndex(const Expr& node, const Capabilities& capabilities) {
  const Expr& position = node.operand(0);
  const Expr& extent = node.operand(1);
  const Expr wrapped = Select(position < 0, position + extent, position);
  const Expr fits = Bits(wrapped) < Bits(extent);
  const Dim word = Dim::Of(extent) + (node.payload() << kCheckShift);
  const Expr general = Rarely(Both(node.operand(2), ~fits), Select(fits, wrapped, 0),
                              Builtin::kBadIndex, position, word.expr());
  return Usually(Bits(position) < Bits(extent), position, general, capabilities);
}

bool IsWhole(const Expr& x) {
  return IsCall(x, Builtin::kRint) || IsCall(x, Builtin::kFloor) || IsCall(x, Builtin::kCeil) ||
         IsCall(x, Builtin::kTrunc);
}

/// Python's `round` and `floor` give an int, which arithmetic often makes a float again.
Expr WithoutRoundTrip(const Expr& node, const Capabilities& capabilities) {
  if (IsCall(node, Builtin::kTrunc) && IsWhole(node.operand(0))) return node.operand(0);
  if (!node.is(IrNodeTy::Cast) || node.type() != Float(64)) return node;
  const Expr& integer = node.operand(0);
  if (integer.type() != Int(64) || !IsCall(integer, Builtin::kConvert)) return node;
  const Expr& whole = integer.operand(0);
  if (whole.type() != Float(64) || !IsWhole(whole)) return node;
  // The conversion saturates, and gives 0 for NaN and for -0.
  const Expr general = Minimum(Maximum(Select(IsNan(whole), 0, whole), -0x1p63), 0x1p63);
  return Usually(Abs(whole) < 0x1p63, whole, general, capabilities) + 0;
}

}  // namespace

void Expand(std::span<Expr> roots, const Capabilities& capabilities) {
  Rewrite(roots, {}, [&](const Expr& node) { return WithoutRoundTrip(node, capabilities); });
  Revise(roots, [&](const Expr& original, const Expr& node) {
    if (IsCall(node, Builtin::kLog1p)) {
      const Expr& argument = original.operand(0);
      if (IsCall(argument, Builtin::kExp)) return Log1pOfNonNegative(node.operand(0));
      if (IsCall(argument, Builtin::kFallingExp)) return Log1pOfFraction(node.operand(0));
    }
    if (node.is(IrNodeTy::CheckedIndex)) return ExpandCheckedIndex(node, capabilities);
    if (capabilities.rounds_int64_twice && node.is(IrNodeTy::Cast) && node.type() == Float(32))
      return Cast(FittingFloat64(node.operand(0)), node.type());
    return node.is(IrNodeTy::Call) ? ExpandCall(node, capabilities) : node;
  });
}

}  // namespace cinn::kernel::math
