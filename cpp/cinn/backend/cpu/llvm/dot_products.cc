#include "cinn/backend/cpu/llvm/dot_products.h"

#include "cinn/backend/cpu/llvm/instructions.h"

namespace cinn::backend::cpu {
namespace {

using ir::IrNodeTy;

#ifdef __x86_64__
constexpr bool kIsX86 = true;
#else
constexpr bool kIsX86 = false;
#endif

/// The same bits, as integers of that width and of the same signedness.
Value InPieces(LlvmWriter& out, const Value& value, int bits) {
  const Type type = value.type.is_int() ? Int(bits) : UInt(bits);
  const int lanes = value.lanes * value.type.bits() / bits;
  return out.Emit(type, lanes, "bitcast ", value, " to ", TypeName(type, lanes));
}

Value Plus(LlvmWriter& out, const Value& sum, const Value& term) {
  return sum.defined() ? EmitBinary(out, IrNodeTy::Add, sum, term) : term;
}

/// Multiplies signed 16-bit integers, and adds neighbouring products in 32 bits.
Value MultiplyAddHalves(LlvmWriter& out, const Value& a, const Value& b) {
  const int lanes = a.lanes / 2;
  if (kIsX86) {
    const char* name = lanes == 4   ? "x86.sse2.pmadd.wd"
                       : lanes == 8 ? "x86.avx2.pmadd.wd"
                                    : "x86.avx512.pmaddw.d.512";
    return {out.CallIntrinsic(TypeName(Int(32), lanes), name, {a.str(), b.str()}), Int(32), lanes};
  }
  const Value all =
      EmitBinary(out, IrNodeTy::Mul, EmitCast(out, a, Int(32)), EmitCast(out, b, Int(32)));
  const Value even = out.Shuffle(all, all, lanes, [](int i) { return 2 * i; });
  return Plus(out, even, out.Shuffle(all, all, lanes, [](int i) { return 2 * i + 1; }));
}

/// The even or the odd bytes, widened in place to 16 bits.
Value EveryOtherByte(LlvmWriter& out, const Value& words, bool odd) {
  Value halves = InPieces(out, words, 16);
  if (!odd) halves = EmitBinary(out, IrNodeTy::Shl, halves, Filled(out, halves, 8));
  return EmitBinary(out, IrNodeTy::Shr, halves, Filled(out, halves, 8));
}

Value WidenedDot(LlvmWriter& out, const Value& a, const Value& b, Value sum) {
  for (const bool odd : {false, true}) {
    const Value left = EveryOtherByte(out, a, odd);
    sum = Plus(out, sum, MultiplyAddHalves(out, left, EveryOtherByte(out, b, odd)));
  }
  return sum;
}

/// x86's instructions take the unsigned bytes first.
Value SaturatingPairs(LlvmWriter& out, const Value& a, const Value& b) {
  if (a.type.is_int()) return SaturatingPairs(out, b, a);
  const char* name = a.lanes == 4   ? "x86.ssse3.pmadd.ub.sw.128"
                     : a.lanes == 8 ? "x86.avx2.pmadd.ub.sw"
                                    : "x86.avx512.pmaddubs.w.512";
  const std::vector operands = {InPieces(out, a, 8).str(), InPieces(out, b, 8).str()};
  return {out.CallIntrinsic(TypeName(Int(16), 2 * a.lanes), name, operands), Int(16), 2 * a.lanes};
}

Value NativeDot(LlvmWriter& out, const Value& a, const Value& b, Value sum) {
  if (kIsX86 && a.type.is_int()) return NativeDot(out, b, a, std::move(sum));
  if (!sum.defined()) sum = {"zeroinitializer", Int(32), a.lanes};
  const std::string name =
      kIsX86 ? Str("x86.avx512.vpdpbusd.", 32 * a.lanes)
             : Str("aarch64.neon.", a.type.is_int() ? "s" : "u", "dot.v4i32.v16i8");
  const auto operand = [&](const Value& words) {
    return (kIsX86 ? words : InPieces(out, words, 8)).str();
  };
  return {out.CallIntrinsic(sum.type_name(), name, {sum.str(), operand(a), operand(b)}), Int(32),
          a.lanes};
}

}  // namespace

Value EmitDot(LlvmWriter& out, ir::Builtin function, std::span<const Value> words, Value sum) {
  Value halves;
  for (size_t i = 0; i < words.size(); i += 2) {
    const Value& a = words[i];
    const Value& b = words[i + 1];
    if (function == ir::Builtin::kShortDot) {
      halves = Plus(out, halves, SaturatingPairs(out, a, b));
    } else {
      sum = (function == ir::Builtin::kDot ? WidenedDot : NativeDot)(out, a, b, sum);
    }
  }
  if (!halves.defined()) return sum;
  return Plus(out, sum, MultiplyAddHalves(out, halves, Filled(out, halves, 1)));
}

}  // namespace cinn::backend::cpu
