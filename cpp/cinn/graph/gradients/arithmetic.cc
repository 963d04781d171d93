// The derivatives of elementwise ops.
#include <numbers>

#include "cinn/graph/gradients/rules.h"
#include "cinn/graph/gradients/term.h"
#include "cinn/graph/ops/binary.h"

namespace cinn::graph::ops {
namespace {

using std::numbers::ln10;
using std::numbers::ln2;

/// The values at one element, in the dtype that arithmetic is done in. `x` and `y` are the
/// operands, `r` is the result and `g` its gradient.
class Point {
 public:
  explicit Point(Backward& backward)
      : g(backward.b, Widened(backward.b, backward.Gradient())), backward_(backward) {}

  Term x() const { return Aligned(0); }
  Term y() const { return Aligned(1); }
  Term r() const { return Wide(backward_.Result()); }
  Term Conjugated(const Term& z) const { return Wide(Conjugate(backward_.b, z.value())); }

  Ints AxesOf(size_t operand) const {
    const Operation& op = backward_.op;
    return Alignment(op.inputs[operand], op.output().rank(), IsBinary(op) ? op[kAxis] : -1);
  }

  const Term g;

 private:
  Term Wide(const Variable& value) const { return {backward_.b, Widened(backward_.b, value)}; }

  Term Aligned(size_t operand) const {
    const Variable value = backward_.Operand(operand);
    Shape shape = value.shape();
    if (!shape.empty()) shape.resize(backward_.op.output().rank() - AxesOf(operand)[0], 1);
    return Wide(Reshaped(backward_.b, value, shape));
  }

  Backward& backward_;
};

using Derivative = Term (*)(const Point&);

/// Whether a derivative can turn a gradient of 0 into NaN.
enum class Factor : uint8_t { kFinite, kAny };

/// An element that nothing uses has no gradient, even where the op has no finite derivative.
Term Guarded(const Term& product, const Term& gradient) {
  if (product.value().type().is_complex()) return product;
  return Where(Apply("isnan", product) & Equals(gradient, 0), 0, product);
}

void Pointwise(Backward& g, const std::vector<Derivative>& derivatives, Factor factor) {
  const Point point(g);
  for (size_t i = 0; i < derivatives.size(); ++i) {
    if (!g.Wants(i)) continue;
    Term term = derivatives[i](point);
    if (g.is_masked && factor == Factor::kAny) term = Guarded(term, point.g);
    g.Add(i, Unbroadcast(g.b, term.value(), g.op.inputs[i].shape(), point.AxesOf(i)));
  }
}

Term Same(const Point& p) { return p.g; }
Term Negated(const Point& p) { return -p.g; }
Term Square(const Term& x) { return x * x; }

/// Equal operands share the gradient.
Term UnlessBeaten(const Point& p, const Term& is_beaten) {
  return Where(is_beaten, 0, Where(Equals(p.x(), p.y()), p.g * 0.5, p.g));
}

/// `sigmoid(own - other)`, from the exponential that `logaddexp` itself computes.
Term ShareOfSum(const Point& p, const Term& own, const Term& other) {
  const Term lesser = Apply("exp", -Apply("abs", p.x() - p.y()));
  // `abs` has no slope at a tie, so second derivatives get theirs from the tangent there. Two
  // impossible events, at -inf, are a tie whose gap is NaN.
  const Term gap = own - other;
  const Term tied = 0.5 + Where(Equals(gap, 0), gap, 0) * 0.25;
  return p.g * Where(Equals(p.x(), p.y()), tied, Where(own >= other, 1, lesser) / (1 + lesser));
}

Term ForBase(const Point& p) {
  return Where(Equals(p.y(), 0), 0, p.g * (p.y() * Apply("pow", p.x(), p.y() - 1)));
}

Term ForExponent(const Point& p) {
  return Where(Equals(p.x(), 0) & (p.y() >= 0), 0, p.g * (p.r() * Apply("log", p.x())));
}

/// At the origin it is 0, as for the magnitude of a complex number.
Term ForLeg(const Point& p, const Term& leg) {
  return Where(Equals(p.r(), 0), 0, p.g * (leg / p.r()));
}

Term ForAngle(const Point& p, const Term& other) {
  const Term squares = Square(p.x()) + Square(p.y());
  return Where(Equals(squares, 0), 0, p.g * other / squares);
}

void AddUnaryGradients(OpTable& table) {
  const auto set = [&](std::string_view name, Derivative f, Factor factor = Factor::kAny) {
    SetGradient(table, {name}, [=](Backward& g) { Pointwise(g, {f}, factor); });
  };
  using P = const Point&;
  set("negative", Negated, Factor::kFinite);
  set("relu", [](P p) { return Where(p.x() > 0, p.g, 0); }, Factor::kFinite);
  set("relu6", [](P p) { return Where((p.x() > 0) & (p.x() < 6), p.g, 0); }, Factor::kFinite);
  set("abs", [](P p) { return p.g * Apply("sign", p.x()); });
  set("reciprocal", [](P p) { return -p.g * Square(p.r()); });
  set("sqrt", [](P p) { return p.g / (2 * p.r()); });
  set("rsqrt", [](P p) { return -0.5 * p.g * (Square(p.r()) * p.r()); });
  set("cbrt", [](P p) { return p.g / (3 * Square(p.r())); });
  set("exp", [](P p) { return p.g * p.r(); });
  set("exp2", [](P p) { return p.g * p.r() * ln2; });
  set("expm1", [](P p) { return p.g * (p.r() + 1); });
  set("log", [](P p) { return p.g / p.x(); });
  set("log2", [](P p) { return p.g / (p.x() * ln2); });
  set("log10", [](P p) { return p.g / (p.x() * ln10); });
  set("log1p", [](P p) { return p.g / (p.x() + 1); });
  set("sigmoid", [](P p) { return p.g * ((1 - p.r()) * p.r()); });
  set("erf",
      [](P p) { return p.g * (2 * std::numbers::inv_sqrtpi) * Apply("exp", -Square(p.x())); });
  set("sin", [](P p) { return p.g * Apply("cos", p.x()); });
  set("cos", [](P p) { return -p.g * Apply("sin", p.x()); });
  set("tan", [](P p) { return p.g * (1 + Square(p.r())); });
  set("sinh", [](P p) { return p.g * Apply("cosh", p.x()); });
  set("cosh", [](P p) { return p.g * Apply("sinh", p.x()); });
  set("tanh", [](P p) { return p.g * (1 - Square(p.r())); });
  set("asin", [](P p) { return p.g / Apply("sqrt", 1 - Square(p.x())); });
  set("acos", [](P p) { return -p.g / Apply("sqrt", 1 - Square(p.x())); });
  set("atan", [](P p) { return p.g / (1 + Square(p.x())); });
  set("asinh", [](P p) { return p.g / Apply("sqrt", Square(p.x()) + 1); });
  set("acosh", [](P p) { return p.g / Apply("sqrt", Square(p.x()) - 1); });
  set("atanh", [](P p) { return p.g / (1 - Square(p.x())); });
}

void AddBinaryGradients(OpTable& table) {
  const auto set = [&](std::string_view name, const std::vector<Derivative>& derivatives,
                       Factor factor = Factor::kAny) {
    SetGradient(table, {name}, [=](Backward& g) { Pointwise(g, derivatives, factor); });
  };
  using P = const Point&;
  set("elementwise_add", {Same, Same}, Factor::kFinite);
  set("subtract", {Same, Negated}, Factor::kFinite);
  set("nextafter", {Same}, Factor::kFinite);
  set("max",
      {[](P p) { return UnlessBeaten(p, p.x() < p.y()); },
       [](P p) { return UnlessBeaten(p, p.x() > p.y()); }},
      Factor::kFinite);
  set("min",
      {[](P p) { return UnlessBeaten(p, p.x() > p.y()); },
       [](P p) { return UnlessBeaten(p, p.x() < p.y()); }},
      Factor::kFinite);
  set("elementwise_mul", {[](P p) { return p.g * p.Conjugated(p.y()); },
                          [](P p) { return p.g * p.Conjugated(p.x()); }});
  set("divide", {[](P p) { return p.g / p.y(); }, [](P p) { return -(p.g / p.y()) * p.r(); }});
  set("mod", {Same, [](P p) { return -p.g * Apply("floor_divide", p.x(), p.y()); }});
  set("fmod", {Same, [](P p) { return -p.g * Apply("trunc", p.x() / p.y()); }});
  set("pow", {ForBase, ForExponent});
  set("atan2", {[](P p) { return ForAngle(p, p.y()); }, [](P p) { return ForAngle(p, -p.x()); }});
  set("hypot", {[](P p) { return ForLeg(p, p.x()); }, [](P p) { return ForLeg(p, p.y()); }});
  set("logaddexp", {[](P p) { return ShareOfSum(p, p.x(), p.y()); },
                    [](P p) { return ShareOfSum(p, p.y(), p.x()); }});
  set("copysign", {[](P p) { return p.g * Apply("sign", p.x()) * Apply("sign", p.r()); }});
}

void SelectGradient(Backward& g) {
  g.is_masked = true;
  Pointwise(g,
            {nullptr, [](const Point& p) { return Where(p.x(), p.g, 0); },
             [](const Point& p) { return Where(p.x(), 0, p.g); }},
            Factor::kFinite);
}

void BitcastGradient(Backward& g) {
  const Type type = g.op.inputs[0].type();
  const Type given = g.op.output().type();
  if (type != given && !type.is_complex() && !given.is_complex())
    throw TypeError("the bits of ", type, " as ", given, " have no gradient");
  g.Add(0, g.b.Op("bitcast_convert", {g.Gradient()}, {kDtype(type)}));
}

void AddComplexGradients(OpTable& table) {
  SetGradient(table, {"complex"}, [](Backward& g) {
    g.Add(0, g.b.Op("real", {g.Gradient()}));
    g.Add(1, g.b.Op("imag", {g.Gradient()}));
  });
  SetGradient(table, {"real", "imag"}, [](Backward& g) {
    Variables parts = {g.Gradient(), Zeros(g.b, *g.op.output())};
    if (g.op.op_type() == "imag") std::swap(parts[0], parts[1]);
    g.Add(0, g.b.Op("complex", parts));
  });
}

}  // namespace

void AddArithmeticGradients(OpTable& table) {
  AddUnaryGradients(table);
  AddBinaryGradients(table);
  AddComplexGradients(table);
  SetGradient(table, {"sign", "floor", "ceil", "trunc", "round", "rint", "floor_divide"},
              [](Backward& /*g*/) {});
  SetGradient(table, {"cast"}, [](Backward& g) { g.Add(0, g.Gradient()); });
  SetGradient(table, {"scale"},
              [](Backward& g) { g.Add(0, g.b.Scale(g.Gradient(), g.op[kScale])); });
  SetGradient(table, {"select"}, SelectGradient);
  SetGradient(table, {"bitcast_convert"}, BitcastGradient);
}

}  // namespace cinn::graph::ops
