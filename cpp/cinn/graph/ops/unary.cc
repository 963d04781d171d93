// Functions of one element.
#include <cmath>
#include <numbers>

#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {
namespace {

using Function = std::function<Expr(const Expr&)>;

/// `function` sees 16-bit floats as float32, and its result is rounded once.
OpDef Unary(std::string_view name, Takes takes, const Function& function,
            std::optional<Type> result = {}) {
  const auto infer = [=](const Operation& op, Inference& out) {
    const Type type = CommonDtype(op.inputs, takes);
    out.Result(result.value_or(type), op.inputs[0].shape());
  };
  const auto value = [=](Element& e) {
    return Convert(function(Widen(e.Read(0, e.index))), e.op.output().type());
  };
  return {.name = name, .infer = infer, .value = value};
}

OpDef Math(std::string_view name, const Function& function) {
  return Widening(Unary(name, Takes::kFloats, function));
}

Function Calls(Builtin builtin) {
  return [=](const Expr& x) { return Call(builtin, {x}); };
}

/// Integers are their own floor, ceiling and so on.
OpDef Rounding(std::string_view name, Builtin builtin) {
  return Unary(name, Takes::kNumbers,
               [=](const Expr& x) { return x.type().is_float() ? Call(builtin, {x}) : x; });
}

/// A test that every integer passes, or that none does.
OpDef FloatTest(std::string_view name, bool of_integers, const Function& test) {
  const auto function = [=](const Expr& x) {
    return x.type().is_float() ? test(x) : Const(Bool(), of_integers);
  };
  return Unary(name, Takes::kAny, function, Bool());
}

OpDef Composite(std::string_view name, Takes takes,
                const std::function<Variable(Builder&, const Variable&)>& expand) {
  OpDef def = Unary(name, takes, {});
  def.value = nullptr;
  def.decompose = [=](Builder& b, const Operation& op) {
    return Variables{expand(b, op.inputs[0])};
  };
  return def;
}

/// It reads the bit as it is stored: widening a NaN need not keep its sign.
OpDef SignBit() {
  OpDef def = Unary("signbit", Takes::kFloats, {}, Bool());
  def.value = [](Element& e) {
    const Expr x = e.Read(0, e.index);
    return Bitcast(x, Int(x.type().bits())) < 0;
  };
  return def;
}

Expr AbsoluteValue(const Expr& x) {
  if (x.type().is_float()) return Abs(x);
  return x.type().is_int() ? Select(x < 0, -x, x) : x;
}

Expr Sign(const Expr& x) {
  const Expr sign = Cast(x > 0, x.type()) - Cast(x < 0, x.type());
  return x.type().is_float() ? Select(IsNan(x), x, sign) : sign;
}

Expr IsZero(const Expr& x) { return Eq(x, 0); }

Expr Relu6(const Expr& x) { return Minimum(Maximum(x, 0), 6); }

Variable Relu(Builder& b, const Variable& x) { return b.Max(x, Fill(b, x.shape(), 0, x.type())); }

Variable Gelu(Builder& b, const Variable& input) {
  const Variable x = Widened(b, input);
  const Variable erf = b.Erf(b.Scale(x, std::numbers::sqrt2 / 2));
  return CastTo(b, b.Multiply(x, b.Scale(erf, 0.5, 0.5)), input.type());
}

}  // namespace

void AddUnary(OpTable& table) {
  using enum Builtin;
  for (const Builtin builtin :
       {kSqrt, kCbrt, kExp,  kExp2, kExpm1, kErf,  kLog,  kLog2,  kLog10, kLog1p, kSin,
        kCos,  kSinh, kCosh, kTanh, kAsin,  kAcos, kAtan, kAsinh, kAcosh, kAtanh}) {
    table.push_back(Math(NameOf(builtin), Calls(builtin)));
  }
  table.push_back(Unary("tan", Takes::kFloats, Calls(kTan)));
  table.push_back(Math("rsqrt", [](const Expr& x) { return 1 / Sqrt(x); }));
  table.push_back(Math("sigmoid", [](const Expr& x) { return 1 / (1 + Call(kExp, {-x})); }));
  table.push_back(Unary("reciprocal", Takes::kFloats, [](const Expr& x) { return 1 / x; }));
  table.push_back(Unary("abs", Takes::kAny, AbsoluteValue));
  table.push_back(Unary("negative", Takes::kNumbers, [](const Expr& x) { return -x; }));
  table.push_back(Unary("sign", Takes::kNumbers, Sign));
  table.push_back(SignBit());

  table.push_back(Rounding("floor", kFloor));
  table.push_back(Rounding("ceil", kCeil));
  table.push_back(Rounding("trunc", kTrunc));
  table.push_back(Rounding("round", kRoundAway));
  table.push_back(Rounding("rint", kRint));

  table.push_back(FloatTest("isnan", false, IsNan));
  table.push_back(FloatTest("isinf", false, [](const Expr& x) { return Eq(Abs(x), INFINITY); }));
  table.push_back(FloatTest("isfinite", true, [](const Expr& x) { return Abs(x) < INFINITY; }));

  table.push_back(Unary("logical_not", Takes::kAny, IsZero, Bool()));
  table.push_back(Unary("bitwise_not", Takes::kIntegersOrBool, [](const Expr& x) { return ~x; }));
  table.push_back(Unary("clz", Takes::kIntegers, Calls(kClz)));
  table.push_back(Unary("popc", Takes::kIntegers, Calls(kPopc)));

  table.push_back(Unary("relu6", Takes::kNumbers, Relu6));
  table.push_back(Composite("relu", Takes::kNumbers, Relu));
  table.push_back(Widening(Composite("gelu", Takes::kFloats, Gelu)));
}

}  // namespace cinn::graph::ops
