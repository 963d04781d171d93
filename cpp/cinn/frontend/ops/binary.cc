// Functions of two elements, with broadcasting.
#include "cinn/frontend/ops/binary.h"

#include <cmath>

#include "cinn/frontend/ops/families.h"

namespace cinn::frontend::ops {
namespace {

using Function = std::function<Expr(const Expr&, const Expr&)>;

/// `function` sees 16-bit floats as float32, and its result is rounded once.
OpDef BinaryOp(std::string_view name, Takes takes, const Function& function,
               std::optional<Type> result = {}) {
  const auto infer = [=](const Operation& op, Inference& out) {
    const Type type = CommonDtype(op.inputs, takes);
    out.Result(result.value_or(type), BroadcastShape(op.inputs, op[kAxis]));
  };
  const auto value = [=](Element& e) {
    const Expr x = Widen(ReadBroadcast(e, 0, e.op[kAxis]));
    const Expr y = Widen(ReadBroadcast(e, 1, e.op[kAxis]));
    return Convert(function(x, y), e.op.output().type());
  };
  return {.name = name, .operands = 2, .attributes = {kAxis(-1)}, .infer = infer, .value = value};
}

Function Node(IrNodeTy kind) {
  return [=](const Expr& x, const Expr& y) { return Binary(ArithmeticOn(x.type(), kind), x, y); };
}

Function Calls(Builtin builtin) {
  return [=](const Expr& x, const Expr& y) { return Call(builtin, {x, y}); };
}

OpDef Comparison(std::string_view name, IrNodeTy kind) {
  return BinaryOp(name, Takes::kAny, Node(kind), Bool());
}

OpDef Logical(std::string_view name, IrNodeTy kind) {
  const auto function = [=](const Expr& x, const Expr& y) {
    return Binary(kind, Convert(x, Bool()), Convert(y, Bool()));
  };
  return BinaryOp(name, Takes::kAny, function, Bool());
}

Expr Quotient(const Expr& x, const Expr& y) {
  if (!x.type().is_float()) return Call(Builtin::kTruncDivide, {x, y});
  // Dividing by a power of two is exactly multiplying by its reciprocal.
  int exponent = 0;
  if (y.is_constant() && std::abs(std::frexp(y.constant().as<double>(), &exponent)) == 0.5 &&
      std::abs(exponent) < 126) {
    return x * (1 / y.constant().as<double>());
  }
  return x / y;
}

Expr Power(const Expr& x, const Expr& y) {
  const double exponent = y.is_constant() ? y.constant().as<double>() : 0;
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  return Call(Builtin::kPow, {x, y});
}

Expr LogicalRightShift(const Expr& x, const Expr& y) {
  const Type bits = UInt(x.type().bits());
  return Bitcast(Call(Builtin::kShiftRight, {Bitcast(x, bits), Bitcast(y, bits)}), x.type());
}

/// As in CINN, the Decomposer makes the broadcast of an add explicit, unless it is of shape [1].
OpDef Addition() {
  OpDef def = BinaryOp("elementwise_add", Takes::kAny, Node(IrNodeTy::Add));
  def.decompose = [](NetBuilder& b, const Operation& op) {
    return WithExplicitBroadcasts(b, op, /*leave_scalars=*/true);
  };
  return def;
}

}  // namespace

bool IsBinary(const Operation& op) {
  return op.def->kind == OpKind::kElementwise && op.def->operands == 2 &&
         op.FindAttr(kAxis.name) != nullptr;
}

Variables WithExplicitBroadcasts(NetBuilder& b, const Operation& op, bool leave_scalars) {
  const Variable& result = op.output();
  Variables operands = op.inputs;
  for (Variable& operand : operands) {
    if (operand.shape() == result.shape() || (leave_scalars && operand.shape() == Shape{1})) {
      continue;
    }
    operand = b.Op(
        "broadcast_to", {operand},
        {kOutShape(result.shape()), kBroadcastAxes(Alignment(operand, result.rank(), op[kAxis]))});
  }
  if (operands == op.inputs) return {};
  return b.Append(op.op_type(), operands);
}

void AddBinary(OpTable& table) {
  using enum Builtin;
  table.push_back(Addition());
  table.push_back(BinaryOp("subtract", Takes::kNumbers, Node(IrNodeTy::Sub)));
  table.push_back(BinaryOp("elementwise_mul", Takes::kAny, Node(IrNodeTy::Mul)));
  table.push_back(BinaryOp("divide", Takes::kNumbers, Quotient));
  table.push_back(BinaryOp("floor_divide", Takes::kNumbers, Calls(kFloorDivide)));
  table.push_back(BinaryOp("mod", Takes::kNumbers, Calls(kRemainder)));
  table.push_back(Widening(BinaryOp("remainder", Takes::kNumbers, Calls(kRemainder))));
  table.push_back(Widening(BinaryOp("pow", Takes::kNumbers, Power)));
  table.push_back(BinaryOp("atan2", Takes::kFloats, Calls(kAtan2)));
  table.push_back(BinaryOp("max", Takes::kAny, Node(IrNodeTy::Max)));
  table.push_back(BinaryOp("min", Takes::kAny, Node(IrNodeTy::Min)));

  table.push_back(Logical("logical_and", IrNodeTy::And));
  table.push_back(Logical("logical_or", IrNodeTy::Or));
  table.push_back(Logical("logical_xor", IrNodeTy::Xor));
  table.push_back(BinaryOp("bitwise_and", Takes::kIntegersOrBool, Node(IrNodeTy::And)));
  table.push_back(BinaryOp("bitwise_or", Takes::kIntegersOrBool, Node(IrNodeTy::Or)));
  table.push_back(BinaryOp("bitwise_xor", Takes::kIntegersOrBool, Node(IrNodeTy::Xor)));
  table.push_back(BinaryOp("left_shift", Takes::kIntegers, Calls(kShiftLeft)));
  table.push_back(BinaryOp("right_shift", Takes::kIntegers, Calls(kShiftRight)));
  table.push_back(BinaryOp("logical_right_shift", Takes::kIntegers, LogicalRightShift));

  table.push_back(Comparison("equal", IrNodeTy::EQ));
  table.push_back(Comparison("not_equal", IrNodeTy::NE));
  table.push_back(Comparison("greater_than", IrNodeTy::GT));
  table.push_back(Comparison("greater_equal", IrNodeTy::GE));
  table.push_back(Comparison("less_than", IrNodeTy::LT));
  table.push_back(Comparison("less_equal", IrNodeTy::LE));
}

}  // namespace cinn::frontend::ops
