#include "cinn/backend/cuda/emit/expressions.h"

#include <array>
#include <charconv>
#include <cmath>

#include "cinn/common/error.h"
#include "cinn/ir/build.h"

namespace cinn::backend::cuda {
namespace {

using ir::Builtin;
using ir::Expr;
using ir::IrNodeTy;

Text CallText(std::string_view function, std::span<const Text> arguments) {
  return {Str(function, "(", Join(arguments, ", ", &Text::code), ")")};
}

Text CallText(std::string_view function, const Text& argument) {
  return CallText(function, std::span(&argument, 1));
}

Text Converted(Type type, const Text& value) { return CallText(TypeName(type), value); }

std::string Hexadecimal(uint64_t bits) {
  std::array<char, 16> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), bits, 16).ptr;
  return Str("0x", std::string_view(digits.begin(), end));
}

Text FromBits(Type type, const Text& bits) {
  if (!type.is_float() || type.is_half()) return Converted(type, bits);
  return CallText(type.bits() == 32 ? "__uint_as_float" : "__longlong_as_double", bits);
}

Text ToBits(Type type, const Text& value) {
  if (!type.is_float() || type.is_half()) return value;
  return CallText(type.bits() == 32 ? "__float_as_uint" : "__double_as_longlong", value);
}

Text FloatText(const Expr& constant) {
  const Type type = constant.type();
  const auto value = constant.constant().as<double>();
  if (type.is_half() || !std::isfinite(value))
    return FromBits(type, {Hexadecimal(constant.payload())});
  if (type.bits() == 64) return {FormatFloat(value), std::signbit(value)};
  std::array<char, 32> digits{};
  std::string text(digits.begin(),
                   std::to_chars(digits.begin(), digits.end(), static_cast<float>(value)).ptr);
  return {text + (text.find_first_of(".e") == std::string::npos ? ".0f" : "f"),
          std::signbit(value)};
}

/// C++ computes narrow integers as int, where overflow is undefined. In this type it wraps.
Type WrappingType(Type type) { return UInt(std::max(type.bits(), 32)); }

std::string_view OperatorOf(IrNodeTy kind, Type type) {
  switch (kind) {
    case IrNodeTy::Add: return "+";
    case IrNodeTy::Sub: return "-";
    case IrNodeTy::Mul: return "*";
    case IrNodeTy::Div: return "/";
    case IrNodeTy::Mod: return "%";
    case IrNodeTy::EQ: return "==";
    case IrNodeTy::NE: return "!=";
    case IrNodeTy::LT: return "<";
    case IrNodeTy::LE: return "<=";
    case IrNodeTy::GT: return ">";
    case IrNodeTy::GE: return ">=";
    case IrNodeTy::And: return type.is_bool() ? "&&" : "&";
    case IrNodeTy::Or: return type.is_bool() ? "||" : "|";
    case IrNodeTy::Xor: return type.is_bool() ? "!=" : "^";
    case IrNodeTy::Shl: return "<<";
    case IrNodeTy::Shr: return ">>";
    default: throw InternalError("no operator for the node kind ", static_cast<int>(kind));
  }
}

Text CastText(Prelude& prelude, Type from, Type to, const Text& value) {
  if (from.is_half()) return CallText(prelude.Use(Str("from_", from)), value);
  if (to.is_half()) return CallText(prelude.Use(Str("to_", to)), value);
  return Converted(to, value);
}

Text BuiltinText(Builtin function, Type type, std::span<const Text> arguments) {
  if (function == Builtin::kClz || function == Builtin::kPopc) {
    const Text count = CallText(Str("__", NameOf(function), type.bits() == 64 ? "ll" : ""),
                                Converted(UInt(type.bits()), arguments[0]));
    const bool is_padded = function == Builtin::kClz && type.bits() < 32;
    return Converted(type, is_padded ? Text{Str(count, " - ", 32 - type.bits())} : count);
  }
  std::string_view name = NameOf(function);
  if (function == Builtin::kAbs) name = "fabs";
  if (function == Builtin::kMulAdd) name = "fma";
  return CallText(Str(name, type.bits() == 32 ? "f" : ""), arguments);
}

}  // namespace

std::string TypeName(Type type) {
  if (type == Float(32)) return "float";
  if (type == Float(64)) return "double";
  return type == Int(32) ? "int" : type.str();
}

Text ConstantText(const Expr& constant) {
  const Type type = constant.type();
  if (type.is_float()) return FloatText(constant);
  if (type.is_bool()) return {constant.is_true() ? "true" : "false"};
  const int64_t value = type.is_int() ? constant.constant().as<int64_t>() : constant.payload();
  // Larger numbers are mostly masks, and the lowest one has no decimal literal.
  if (constexpr int64_t kLargest = 1 << 16; value > kLargest || value < -kLargest * type.is_int())
    return Converted(type, {Hexadecimal(value)});
  if (type == Int(32)) return {Str(value), value < 0};
  return type == UInt(32) ? Text{Str(value, "u")} : Converted(type, {Str(value)});
}

Text BinaryText(Prelude& prelude, IrNodeTy kind, Type type, const Text& a, const Text& b) {
  if (kind == IrNodeTy::Min || kind == IrNodeTy::Max)
    return CallText(prelude.Use(kind == IrNodeTy::Min ? "minimum" : "maximum"), std::array{a, b});
  const auto apply = [&](const Text& left, const Text& right) {
    return Text{Str(left, " ", OperatorOf(kind, type), " ", right), true};
  };
  const bool compares = IsComparison(kind);
  const Type wrapping = WrappingType(type);
  if (compares || !type.is_integer() || type == wrapping) return apply(a, b);
  if (kind <= IrNodeTy::Mul || kind == IrNodeTy::Shl)
    return Converted(type, apply(Converted(wrapping, a), Converted(wrapping, b)));
  return type.bits() < 32 ? Converted(type, apply(a, b)) : apply(a, b);
}

Text MultiplyAddText(Prelude& prelude, Type type, const Text& a, const Text& b, const Text& c) {
  if (type.is_float()) return BuiltinText(Builtin::kMulAdd, type, std::array{a, b, c});
  return BinaryText(prelude, IrNodeTy::Add, type, BinaryText(prelude, IrNodeTy::Mul, type, a, b),
                    c);
}

Text ValueText(Prelude& prelude, const Expr& node, std::span<const Text> operands) {
  const Type type = node.type();
  const Type from = node.operand(0).type();
  const Text& x = operands[0];
  switch (node.node_type()) {
    case IrNodeTy::Minus:
      if (type.is_float()) return {Str("-", x), true};
      return Converted(type, {Str("0 - ", Converted(WrappingType(type), x))});
    case IrNodeTy::Not: return type.is_bool() ? Text{Str("!", x)} : Converted(type, {Str("~", x)});
    case IrNodeTy::Select: return {Str(x, " ? ", operands[1], " : ", operands[2]), true};
    case IrNodeTy::Cast: return CastText(prelude, from, type, x);
    case IrNodeTy::Bitcast:
      return from == Float(32) && type == UInt(32) ? ToBits(from, x)
                                                   : FromBits(type, ToBits(from, x));
    case IrNodeTy::Call: return BuiltinText(BuiltinOf(node), type, operands);
    case IrNodeTy::Guarded:
    case IrNodeTy::After: return operands[1];
    default: return BinaryText(prelude, node.node_type(), from, x, operands[1]);
  }
}

}  // namespace cinn::backend::cuda
