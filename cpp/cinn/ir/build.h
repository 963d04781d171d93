// Typed constructors for expressions. The operators build exactly what is written.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cinn/ir/builtin.h"
#include "cinn/ir/expr.h"

namespace cinn::ir {

Expr Const(Type type, Scalar value);
Expr ConstFromBits(Type type, uint64_t bits);
inline Expr True() { return Const(Bool(), true); }
inline Expr False() { return Const(Bool(), false); }

/// Symbols have serial 0. Locals of generated code count from 1, so no symbol can be one of them.
Expr Var(std::string name, Type type, int64_t serial = 0);

/// An expression, or a number that takes the type of the expression beside it.
class Operand {
 public:
  Operand(Expr expr) : expr_(std::move(expr)) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T number) : number_(number) {}

  Expr Beside(const Operand& other) const;

 private:
  Expr expr_;
  Scalar number_;
};

/// Any node from Add to Shr. Both operands must have one type.
Expr Binary(IrNodeTy kind, const Operand& a, const Operand& b);

inline Expr operator+(const Operand& a, const Operand& b) { return Binary(IrNodeTy::Add, a, b); }
inline Expr operator-(const Operand& a, const Operand& b) { return Binary(IrNodeTy::Sub, a, b); }
inline Expr operator*(const Operand& a, const Operand& b) { return Binary(IrNodeTy::Mul, a, b); }
inline Expr operator/(const Operand& a, const Operand& b) { return Binary(IrNodeTy::Div, a, b); }
inline Expr operator%(const Operand& a, const Operand& b) { return Binary(IrNodeTy::Mod, a, b); }
inline Expr operator<(const Operand& a, const Operand& b) { return Binary(IrNodeTy::LT, a, b); }
inline Expr operator<=(const Operand& a, const Operand& b) { return Binary(IrNodeTy::LE, a, b); }
inline Expr operator>(const Operand& a, const Operand& b) { return Binary(IrNodeTy::GT, a, b); }
inline Expr operator>=(const Operand& a, const Operand& b) { return Binary(IrNodeTy::GE, a, b); }
inline Expr operator&(const Operand& a, const Operand& b) { return Binary(IrNodeTy::And, a, b); }
inline Expr operator|(const Operand& a, const Operand& b) { return Binary(IrNodeTy::Or, a, b); }
inline Expr operator^(const Operand& a, const Operand& b) { return Binary(IrNodeTy::Xor, a, b); }
inline Expr operator<<(const Expr& a, const Operand& b) { return Binary(IrNodeTy::Shl, a, b); }
inline Expr operator>>(const Expr& a, const Operand& b) { return Binary(IrNodeTy::Shr, a, b); }
inline Expr Eq(const Operand& a, const Operand& b) { return Binary(IrNodeTy::EQ, a, b); }
inline Expr Ne(const Operand& a, const Operand& b) { return Binary(IrNodeTy::NE, a, b); }
inline Expr Minimum(const Operand& a, const Operand& b) { return Binary(IrNodeTy::Min, a, b); }
inline Expr Maximum(const Operand& a, const Operand& b) { return Binary(IrNodeTy::Max, a, b); }
inline Expr operator-(const Expr& a) { return Expr::Make(IrNodeTy::Minus, a.type(), {a}); }
inline Expr operator~(const Expr& a) { return Expr::Make(IrNodeTy::Not, a.type(), {a}); }

// The rest fold what a constant operand decides.

Expr Select(const Expr& condition, const Operand& if_true, const Operand& if_false);
/// Whether both conditions hold.
Expr Both(const Expr& a, const Expr& b);
Expr Cast(const Expr& value, Type type);
Expr Bitcast(const Expr& value, Type type);
/// A cast that is defined for every value and every pair of dtypes.
Expr Convert(const Expr& value, Type type);
/// `value` in the type that arithmetic on it is done in.
inline Expr Widen(const Expr& value) { return Convert(value, common::ComputeType(value.type())); }

Expr Call(Builtin function, std::vector<Expr> arguments);
inline Builtin BuiltinOf(const Expr& call) { return static_cast<Builtin>(call.payload()); }
inline bool IsCall(const Expr& node, Builtin function) {
  return node.is(IrNodeTy::Call) && BuiltinOf(node) == function;
}
inline Expr Abs(const Expr& x) { return Call(Builtin::kAbs, {x}); }
inline Expr Sqrt(const Expr& x) { return Call(Builtin::kSqrt, {x}); }
inline Expr IsNan(const Expr& x) { return Ne(x, x); }

Expr Load(Type type, int buffer, const Expr& offset, const Expr& guard = True());

/// The condition under which a store of `value` takes place.
inline Expr ConditionOf(const Expr& value) {
  return value.is(IrNodeTy::Guarded) ? value.operand(0) : True();
}

/// Combines `body` over `axes` with Add, Mul, Min, Max, And or Or. An axis of known extent that
/// `body` does not depend on costs no loop.
Expr Reduce(IrNodeTy combiner, Expr body, const std::vector<Expr>& axes);
inline IrNodeTy CombinerOf(const Expr& reduce) { return static_cast<IrNodeTy>(reduce.payload()); }
AxisSet BoundAxes(const Expr& reduce);
/// What a reduction of nothing gives.
Expr Identity(IrNodeTy combiner, Type type);

}  // namespace cinn::ir
