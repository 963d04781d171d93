// Functions of two elements, with broadcasting.
#include "cinn/graph/ops/binary.h"

#include <cmath>
#include <numbers>

#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

using Function = std::function<Expr(const Expr&, const Expr&)>;

/// `function` sees the elements in their own dtype.
OpDef OnStoredValues(std::string_view name, Takes takes, const Function& function,
                     std::optional<Type> result = {}) {
  const auto infer = [=](const Operation& op, Inference& out) {
    const Type type = CommonDtype(op.inputs, takes);
    out.Result(result.value_or(type), BroadcastShape(op.inputs, op[kAxis]));
  };
  const auto value = [=](Element& e) {
    const Expr x = ReadBroadcast(e, 0, e.op[kAxis]);
    const Expr y = ReadBroadcast(e, 1, e.op[kAxis]);
    return Convert(function(x, y), e.op.output().type());
  };
  return {.name = name, .operands = 2, .attributes = {kAxis(-1)}, .infer = infer, .value = value};
}

/// `function` sees 16-bit floats as float32, and its result is rounded once.
OpDef BinaryOp(std::string_view name, Takes takes, const Function& function,
               std::optional<Type> result = {}) {
  const auto widened = [=](const Expr& x, const Expr& y) { return function(Widen(x), Widen(y)); };
  return OnStoredValues(name, takes, widened, result);
}

Function Node(IrNodeTy kind) {
  return [=](const Expr& x, const Expr& y) { return Binary(ArithmeticOn(x.type(), kind), x, y); };
}

Function Calls(Builtin builtin) {
  return [=](const Expr& x, const Expr& y) { return Call(builtin, {x, y}); };
}

/// The largest number whose rounded root is below `limit`, or else at most that.
template <class T>
T LargestSquare(T limit, bool is_strict) {
  const auto fits = [&](T square) {
    return is_strict ? std::sqrt(square) < limit : std::sqrt(square) <= limit;
  };
  T square = limit * limit;
  while (fits(square)) square = std::nextafter(square, 2 * square);
  while (!fits(square)) square = std::nextafter(square, T{0});
  return square;
}

/// An order between a `hypot` and a constant, as in `abs(z) > 2`, with the same answers but without
/// the root. Nor does it scale: a sum that overflows or underflows is on the right side anyway.
/// That makes a loop of the Mandelbrot set five times as fast.
std::optional<Expr> ComparedBySquares(IrNodeTy kind, const Expr& size, const Expr& bound) {
  using enum IrNodeTy;
  if (kind == EQ || kind == NE || !IsCall(size, Builtin::kHypot) || !bound.is_constant()) return {};
  const auto limit = bound.constant().as<double>();
  const bool is_moderate = limit > 0x1p-40 && limit < 0x1p40;
  if (!is_moderate) return {};
  const bool is_strict = kind == LT || kind == GE;
  const double most = size.type() == Float(32) ? LargestSquare(static_cast<float>(limit), is_strict)
                                               : LargestSquare(limit, is_strict);
  const Expr x = size.operand(0) * size.operand(0);
  const Expr y = size.operand(1) * size.operand(1);
  if (kind == LT || kind == LE) return x + y <= most;
  // An infinite part outweighs a NaN.
  return (x + y > most) | Eq(Abs(size.operand(0)), INFINITY) | Eq(Abs(size.operand(1)), INFINITY);
}

OpDef Comparison(std::string_view name, IrNodeTy kind) {
  const auto compare = [=](const Expr& x, const Expr& y) {
    const std::optional<Expr> by_squares = ComparedBySquares(kind, x, y);
    return by_squares ? *by_squares : Binary(kind, x, y);
  };
  return BinaryOp(name, Takes::kAny, compare, Bool());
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

/// Constant exponents that take three roundings at most, none of which overflows before the result.
Expr Power(const Expr& x, const Expr& y) {
  const double exponent = y.is_constant() ? y.constant().as<double>() : 0;
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == 4) return (x * x) * (x * x);
  if (x.type().is_float()) {
    if (exponent == -1) return 1 / x;
    if (exponent == -2) return (1 / x) * (1 / x);
    // Unlike sqrt, pow takes -0 and -inf for their magnitudes.
    const Expr base = Select(Eq(x, -INFINITY), INFINITY, x + 0);
    if (exponent == 0.5) return Sqrt(base);
    if (exponent == 1.5) return base * Sqrt(base);
    if (exponent == -0.5) return 1 / Sqrt(base);
    if (exponent == -1.5) return 1 / Sqrt(base) / base;
  }
  return Call(Builtin::kPow, {x, y});
}

Expr LogAddExp(const Expr& x, const Expr& y) {
  const Expr rest = Call(Builtin::kLog1p, {Call(Builtin::kExp, {-Abs(x - y)})});
  // Equal infinities have no difference.
  return Select(Eq(x, y), x + std::numbers::ln2, Select(x < y, y, x) + rest);
}

Expr BitsOf(const Expr& x) { return Bitcast(x, UInt(x.type().bits())); }
Expr SignOf(const Expr& x) { return BitsOf(x) & BitsOf(Const(x.type(), -0.0)); }

Expr CopySign(const Expr& x, const Expr& y) {
  return Bitcast(BitsOf(x) ^ SignOf(x) ^ SignOf(y), x.type());
}

Expr NextAfter(const Expr& x, const Expr& y) {
  const Expr from = Widen(x);
  const Expr to = Widen(y);
  // Floats of one sign are in the order of their bits.
  const Expr step = Select(Eq(from < to, from > 0), BitsOf(x) + 1, BitsOf(x) - 1);
  const Expr next = Select(Eq(from, 0), SignOf(y) | 1, step);
  return Bitcast(Select(IsNan(from), BitsOf(x), Select((from < to) | (from > to), next, BitsOf(y))),
                 x.type());
}

Expr LogicalRightShift(const Expr& x, const Expr& y) {
  const Type bits = UInt(x.type().bits());
  return Bitcast(Call(Builtin::kShiftRight, {Bitcast(x, bits), Bitcast(y, bits)}), x.type());
}

/// As in CINN, the Decomposer makes the broadcast of an add explicit, unless it is of shape [1].
OpDef Addition() {
  OpDef def = BinaryOp("elementwise_add", Takes::kAny, Node(IrNodeTy::Add));
  def.decompose = [](Builder& b, const Operation& op) {
    return WithExplicitBroadcasts(b, op, /*leave_scalars=*/true);
  };
  return def;
}

/// Max and min are not, since their order decides between 0.0 and -0.0.
OpDef Commutative(OpDef def) {
  def.is_commutative = true;
  return def;
}

}  // namespace

bool IsBinary(const Operation& op) {
  return op.def->kind == OpKind::kElementwise && op.def->operands == 2 &&
         op.FindAttr(kAxis.name) != nullptr;
}

Variables WithExplicitBroadcasts(Builder& b, const Operation& op, bool leave_scalars) {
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
  return b.Append({op.def, operands});
}

void AddBinary(OpTable& table) {
  using enum Builtin;
  table.push_back(Commutative(Addition()));
  table.push_back(BinaryOp("subtract", Takes::kNumbers, Node(IrNodeTy::Sub)));
  table.push_back(Commutative(BinaryOp("elementwise_mul", Takes::kAny, Node(IrNodeTy::Mul))));
  table.push_back(BinaryOp("divide", Takes::kNumbers, Quotient));
  table.push_back(BinaryOp("floor_divide", Takes::kNumbers, Calls(kFloorDivide)));
  table.push_back(BinaryOp("mod", Takes::kNumbers, Calls(kRemainder)));
  table.push_back(BinaryOp("fmod", Takes::kNumbers, Calls(kTruncRemainder)));
  table.push_back(Widening(BinaryOp("pow", Takes::kNumbers, Power)));
  table.push_back(BinaryOp("atan2", Takes::kFloats, Calls(kAtan2)));
  table.push_back(BinaryOp("hypot", Takes::kFloats, Calls(kHypot)));
  table.push_back(BinaryOp("logaddexp", Takes::kFloats, LogAddExp));
  table.push_back(OnStoredValues("copysign", Takes::kFloats, CopySign));
  table.push_back(OnStoredValues("nextafter", Takes::kFloats, NextAfter));
  table.push_back(BinaryOp("max", Takes::kAny, Node(IrNodeTy::Max)));
  table.push_back(BinaryOp("min", Takes::kAny, Node(IrNodeTy::Min)));

  table.push_back(Commutative(Logical("logical_and", IrNodeTy::And)));
  table.push_back(Commutative(Logical("logical_or", IrNodeTy::Or)));
  table.push_back(Commutative(Logical("logical_xor", IrNodeTy::Xor)));
  table.push_back(
      Commutative(BinaryOp("bitwise_and", Takes::kIntegersOrBool, Node(IrNodeTy::And))));
  table.push_back(Commutative(BinaryOp("bitwise_or", Takes::kIntegersOrBool, Node(IrNodeTy::Or))));
  table.push_back(
      Commutative(BinaryOp("bitwise_xor", Takes::kIntegersOrBool, Node(IrNodeTy::Xor))));
  table.push_back(BinaryOp("left_shift", Takes::kIntegers, Calls(kShiftLeft)));
  table.push_back(BinaryOp("right_shift", Takes::kIntegers, Calls(kShiftRight)));
  table.push_back(BinaryOp("logical_right_shift", Takes::kIntegers, LogicalRightShift));

  table.push_back(Commutative(Comparison("equal", IrNodeTy::EQ)));
  table.push_back(Commutative(Comparison("not_equal", IrNodeTy::NE)));
  table.push_back(Comparison("greater_than", IrNodeTy::GT));
  table.push_back(Comparison("greater_equal", IrNodeTy::GE));
  table.push_back(Comparison("less_than", IrNodeTy::LT));
  table.push_back(Comparison("less_equal", IrNodeTy::LE));
}

}  // namespace cinn::graph::ops
