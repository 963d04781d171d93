#include "cinn/backend/cpu/llvm/instructions.h"

#include <array>

#include "cinn/backend/cpu/llvm/dot_products.h"
#include "cinn/common/error.h"
#include "cinn/ir/build.h"

namespace cinn::backend::cpu {
namespace {

using ir::Builtin;
using ir::IrNodeTy;

std::string_view Opcode(IrNodeTy kind, Type type) {
  const auto pick = [&](const char* floating, const char* with_sign, const char* without) {
    return type.is_float() ? floating : type.is_int() ? with_sign : without;
  };
  switch (kind) {
    case IrNodeTy::Add: return pick("fadd", "add", "add");
    case IrNodeTy::Sub: return pick("fsub", "sub", "sub");
    case IrNodeTy::Mul: return pick("fmul", "mul", "mul");
    case IrNodeTy::Div: return pick("fdiv", "sdiv", "udiv");
    case IrNodeTy::Mod: return pick("frem", "srem", "urem");
    case IrNodeTy::EQ: return pick("fcmp oeq", "icmp eq", "icmp eq");
    case IrNodeTy::NE: return pick("fcmp une", "icmp ne", "icmp ne");
    case IrNodeTy::LT: return pick("fcmp olt", "icmp slt", "icmp ult");
    case IrNodeTy::LE: return pick("fcmp ole", "icmp sle", "icmp ule");
    case IrNodeTy::GT: return pick("fcmp ogt", "icmp sgt", "icmp ugt");
    case IrNodeTy::GE: return pick("fcmp oge", "icmp sge", "icmp uge");
    case IrNodeTy::And: return "and";
    case IrNodeTy::Or: return "or";
    case IrNodeTy::Xor: return "xor";
    case IrNodeTy::Shl: return "shl";
    case IrNodeTy::Shr: return type.is_int() ? "ashr" : "lshr";
    default: throw InternalError("no instruction for the node kind ", static_cast<int>(kind));
  }
}

std::string_view CastOpcode(Type from, Type to) {
  const bool widens = to.bits() > from.bits();
  if (from.is_float() && to.is_float()) return widens ? "fpext" : "fptrunc";
  if (from.is_float()) return to.is_int() ? "fptosi" : "fptoui";
  if (to.is_float()) return from.is_int() ? "sitofp" : "uitofp";
  if (widens) return from.is_int() ? "sext" : "zext";
  return "trunc";
}

/// Stores `value` on the stack, and gives its address as a pointer to `element`.
std::string Spill(LlvmWriter& out, const Value& value, const std::string& element) {
  const std::string slot = out.Allocate(value.type, value.lanes);
  out.Line("store ", value, ", ", slot, ", align 16");
  return Str(element, "* ", out.Define("bitcast ", slot, " to ", element, "*"));
}

Value CallRuntime(LlvmWriter& out, Builtin function, const Value& chosen, const Value& a,
                  const Value& b) {
  constexpr std::string_view kFunction = "void (i8*, i32, i32, i8*, i64*, i64*, i64*)*";
  const Type wide = a.type.is_float() ? Float(64) : Int(64);
  const std::string flags = Spill(out, EmitCast(out, chosen, UInt(8)), "i8");
  const std::string first = Spill(out, EmitCast(out, a, wide), "i64");
  const std::string second = Spill(out, EmitCast(out, b, wide), "i64");
  const std::string results = out.Allocate(wide, a.lanes);
  const std::string raw_results = out.Define("bitcast ", results, " to i64*");
  const std::string member = out.Define("bitcast i8* %context to ", kFunction, "*");
  const std::string callee = out.Define("load ", kFunction, ", ", kFunction, "* ", member);
  out.Line("call void ", callee, "(i8* %context, i32 ", static_cast<int>(function), ", i32 ",
           a.lanes, ", ", flags, ", ", first, ", ", second, ", i64* ", raw_results, ") cold");
  const std::string type = TypeName(wide, a.lanes);
  return EmitCast(out, out.Emit(wide, a.lanes, "load ", type, ", ", results, ", align 16"), a.type);
}

}  // namespace

Value Filled(LlvmWriter& out, const Value& like, Scalar number) {
  return out.Splat(Constant(ir::Const(like.type, number)), like.lanes);
}

Value EmitBinary(LlvmWriter& out, IrNodeTy kind, const Value& a, const Value& b) {
  if (kind == IrNodeTy::Min || kind == IrNodeTy::Max) {
    const Value bounded = EmitBound(out, kind, a, b);
    if (!a.type.is_float()) return bounded;
    return EmitSelect(out, out.Emit(Bool(), b.lanes, "fcmp uno ", b, ", ", b.name), b, bounded);
  }
  const bool compares = IsComparison(kind);
  return out.Emit(compares ? Bool() : a.type, a.lanes, Opcode(kind, a.type), " ", a, ", ", b.name);
}

Value EmitBound(LlvmWriter& out, IrNodeTy kind, const Value& a, const Value& b) {
  const IrNodeTy better = kind == IrNodeTy::Min ? IrNodeTy::LT : IrNodeTy::GT;
  return EmitSelect(out, EmitBinary(out, better, b, a), b, a);
}

Value EmitUnary(LlvmWriter& out, IrNodeTy kind, const Value& a) {
  if (kind == IrNodeTy::Not) return EmitBinary(out, IrNodeTy::Xor, a, Filled(out, a, -1));
  if (a.type.is_float()) return out.Emit(a.type, a.lanes, "fneg ", a);
  return EmitBinary(out, IrNodeTy::Sub, Filled(out, a, 0), a);
}

Value EmitSelect(LlvmWriter& out, const Value& condition, const Value& a, const Value& b) {
  return out.Emit(a.type, a.lanes, "select ", condition, ", ", a, ", ", b);
}

Value EmitAny(LlvmWriter& out, const Value& condition) {
  if (condition.lanes == 1) return condition;
  const Value bits =
      out.Emit(UInt(condition.lanes), 1, "bitcast ", condition, " to i", condition.lanes);
  return out.Emit(Bool(), 1, "icmp ne ", bits, ", 0");
}

Value EmitCast(LlvmWriter& out, const Value& value, Type type) {
  const int lanes = value.lanes;
  const std::string half = lanes == 1 ? "half" : Str("<", lanes, " x half>");
  const std::string result = TypeName(type, lanes);
  if (value.type_name() == result) return {value.name, type, lanes};
  if (type.is_bool()) return EmitBinary(out, IrNodeTy::NE, value, Filled(out, value, 0));
  if (value.type.is_float16()) {
    const std::string narrow = out.Define("bitcast ", value, " to ", half);
    return out.Emit(type, lanes, "fpext ", half, " ", narrow, " to ", result);
  }
  if (type.is_float16()) {
    const std::string narrow = out.Define("fptrunc ", value, " to ", half);
    return out.Emit(type, lanes, "bitcast ", half, " ", narrow, " to ", result);
  }
  return out.Emit(type, lanes, CastOpcode(value.type, type), " ", value, " to ", result);
}

Value EmitBitcast(LlvmWriter& out, const Value& value, Type type) {
  const std::string result = TypeName(type, value.lanes);
  if (value.type_name() == result) return {value.name, type, value.lanes};
  return out.Emit(type, value.lanes, "bitcast ", value, " to ", result);
}

Value EmitCall(LlvmWriter& out, Builtin function, const std::vector<Value>& arguments) {
  if (IsDot(function)) return EmitDot(out, function, arguments);
  static constexpr std::array kNames = {"sqrt", "fabs",    "floor", "ceil", "trunc",
                                        "rint", "fmuladd", "ctlz",  "ctpop"};
  const Value& x = arguments[0];
  std::vector<std::string> operands;
  for (const Value& argument : arguments) operands.push_back(argument.str());
  // The flag says that no input is poison.
  if (function == Builtin::kClz) operands.emplace_back("i1 false");
  const std::string name =
      Str(kNames.at(static_cast<size_t>(function)), ".", TypeSuffix(x.type, x.lanes));
  return {out.CallIntrinsic(x.type_name(), name, operands), x.type, x.lanes};
}

Value EmitFloorDivision(LlvmWriter& out, IrNodeTy kind, const Value& a, const Value& b,
                        bool may_be_negative) {
  const Value divisor = EmitBound(out, IrNodeTy::Max, b, Filled(out, b, 1));
  const auto divide = [&](const char* opcode, const Value& dividend) {
    return out.Emit(a.type, a.lanes, opcode, " ", dividend, ", ", divisor.name);
  };
  if (!may_be_negative) return divide(kind == IrNodeTy::IndexDiv ? "udiv" : "urem", a);
  // Below zero, floor(a / b) is ~(~a / b).
  const Value sign = EmitBinary(out, IrNodeTy::Shr, a, Filled(out, a, 63));
  const Value quotient =
      EmitBinary(out, IrNodeTy::Xor, sign, divide("udiv", EmitBinary(out, IrNodeTy::Xor, sign, a)));
  if (kind == IrNodeTy::IndexDiv) return quotient;
  return EmitBinary(out, IrNodeTy::Sub, a, EmitBinary(out, IrNodeTy::Mul, quotient, divisor));
}

Value Resize(LlvmWriter& out, Value value, IrNodeTy combiner, int lanes) {
  while (value.lanes > lanes) {
    const int half = value.lanes / 2;
    const Value low = out.Shuffle(value, value, half, [](int i) { return i; });
    const Value high = out.Shuffle(value, value, half, [&](int i) { return half + i; });
    value = EmitBinary(out, combiner, low, high);
  }
  if (value.lanes == lanes) return value;
  const Value identity = Constant(Identity(combiner, value.type));
  if (value.lanes == 1) {
    const Value others = out.Splat(identity, lanes);
    return out.Emit(value.type, lanes, "insertelement ", others, ", ", value, ", i32 0");
  }
  return out.Shuffle(value, out.Splat(identity, value.lanes), lanes,
                     [&](int i) { return i < value.lanes ? i : value.lanes + i % value.lanes; });
}

Value EmitRare(LlvmWriter& out, Builtin function, const Value& chosen, const Value& usual,
               const Value& a, const Value& b) {
  const Value any = EmitAny(out, chosen);
  const std::string before = out.current_block();
  const std::string rare = out.NewName("rare");
  const std::string after = out.NewName("usual");
  out.Line("br ", any, ", label ", rare, ", label ", after,
           ", !prof !{!\"branch_weights\", i32 1, i32 100000}");
  out.BeginBlock(rare);
  const Value mended = EmitSelect(out, chosen, CallRuntime(out, function, chosen, a, b), usual);
  out.Line("br label ", after);
  out.BeginBlock(after);
  return out.Emit(usual.type, usual.lanes, "phi ", usual.type_name(), " [", usual.name, ", ",
                  before, "], [", mended.name, ", ", rare, "]");
}

}  // namespace cinn::backend::cpu
