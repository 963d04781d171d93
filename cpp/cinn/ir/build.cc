#include "cinn/ir/build.h"

#include <algorithm>

#include "cinn/common/error.h"

namespace cinn::ir {

Expr ConstFromBits(Type type, uint64_t bits) {
  const IrNodeTy integer = type.is_int() ? IrNodeTy::IntImm : IrNodeTy::UIntImm;
  return Expr::Make(type.is_float() ? IrNodeTy::FloatImm : integer, type, {},
                    static_cast<int64_t>(bits));
}

Expr Const(Type type, Scalar value) {
  if (!type.is_dtype()) throw TypeError("a constant needs a dtype, got ", type);
  return ConstFromBits(type, value.ToBits(type));
}

Expr Var(std::string name, Type type, int64_t serial) {
  return Expr::Make(IrNodeTy::Var, type, {}, serial, std::move(name));
}

Expr Operand::Beside(const Operand& other) const {
  if (expr_.defined()) return expr_;
  if (!other.expr_.defined()) {
    throw TypeError("expected an expression among two operands, got none");
  }
  return Const(other.expr_.type(), number_);
}

Expr Binary(IrNodeTy kind, const Operand& a, const Operand& b) {
  Expr left = a.Beside(b);
  Expr right = b.Beside(a);
  if (left.type() != right.type()) {
    throw TypeError("expected operands of one type, got ", left.type(), " and ", right.type());
  }
  const bool compares = IsComparison(kind);
  const Type type = compares ? Bool() : left.type();
  return Expr::Make(kind, type, {std::move(left), std::move(right)});
}

Expr Select(const Expr& condition, const Operand& if_true, const Operand& if_false) {
  Expr a = if_true.Beside(if_false);
  Expr b = if_false.Beside(if_true);
  if (condition.is_constant()) return condition.is_true() ? a : b;
  return Expr::Make(IrNodeTy::Select, a.type(), {condition, a, b});
}

Expr Both(const Expr& a, const Expr& b) {
  if (a.is_true() || b.is_false()) return b;
  if (b.is_true() || a.is_false()) return a;
  return a & b;
}

Expr Cast(const Expr& value, Type type) {
  if (value.type() == type) return value;
  if (value.is_constant()) return Const(type, value.constant());
  return Expr::Make(IrNodeTy::Cast, type, {value});
}

Expr Bitcast(const Expr& value, Type type) {
  if (value.type() == type) return value;
  if (value.is_constant()) return ConstFromBits(type, value.payload());
  if (value.is(IrNodeTy::Bitcast)) return Bitcast(value.operand(0), type);
  return Expr::Make(IrNodeTy::Bitcast, type, {value});
}

Expr Convert(const Expr& value, Type type) {
  const Type from = value.type();
  if (from == type || value.is_constant()) return Cast(value, type);
  if (type.is_bool()) return Ne(Widen(value), 0);
  const bool one_instruction =
      !from.is_half() && !type.is_half() && (type.is_float() || !from.is_float());
  if (one_instruction) return Cast(value, type);
  return Expr::Make(IrNodeTy::Call, type, {value}, static_cast<int64_t>(Builtin::kConvert));
}

Expr Call(Builtin function, std::vector<Expr> arguments) {
  const Type type = arguments[0].type();
  return Expr::Make(IrNodeTy::Call, type, std::move(arguments), static_cast<int64_t>(function));
}

Expr Load(Type type, int buffer, const Expr& offset, const Expr& guard) {
  if (guard.is_false()) return Const(type, 0);
  return Expr::Make(IrNodeTy::Load, type, {offset, guard}, buffer);
}

Expr Reduce(IrNodeTy combiner, Expr body, const std::vector<Expr>& axes) {
  std::vector<Expr> operands;
  int64_t repeats = 1;
  for (const Expr& axis : axes) {
    const Expr& extent = axis.operand(0);
    if (extent.is_false()) return Identity(combiner, body.type());
    if ((body.axes() & axis.axes()) == 0 && extent.is_constant() && combiner != IrNodeTy::Mul) {
      repeats *= extent.payload();
    } else {
      operands.push_back(axis);
    }
  }
  if (!operands.empty()) {
    std::ranges::sort(operands, {}, &Expr::payload);
    operands.insert(operands.begin(), body);
    body = Expr::Make(IrNodeTy::Reduce, body.type(), std::move(operands),
                      static_cast<int64_t>(combiner));
  } else if (combiner == IrNodeTy::Add && body.type().is_float()) {
    body = body + 0;  // A sum starts from 0, so that of -0 is 0.
  }
  return combiner == IrNodeTy::Add && repeats != 1 ? body * repeats : body;
}

AxisSet BoundAxes(const Expr& reduce) {
  AxisSet axes = 0;
  for (size_t i = 1; i < reduce.operands().size(); ++i) axes |= reduce.operand(i).axes();
  return axes;
}

Expr Identity(IrNodeTy combiner, Type type) {
  switch (combiner) {
    case IrNodeTy::Min: return Const(type, Scalar::Highest(type));
    case IrNodeTy::Max: return Const(type, Scalar::Lowest(type));
    case IrNodeTy::Mul:
    case IrNodeTy::And: return Const(type, 1);
    default: return Const(type, 0);
  }
}

}  // namespace cinn::ir
