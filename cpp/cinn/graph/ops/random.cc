// Random numbers. An element is a function of the seed, the draw's number and its own position, so
// it fuses like any other and is the same wherever it is computed.
#include "cinn/graph/ops/random.h"

#include <array>
#include <cmath>
#include <numbers>

#include "cinn/graph/ops/families.h"
#include "cinn/runtime/random.h"

namespace cinn::graph::ops {
namespace {

constexpr uint64_t kLowWord = 0xffffffff;

using Words = std::array<Expr, 4>;

Expr Low(const Expr& x) { return Cast(x, UInt(32)); }
Expr High(const Expr& x) { return Low(x >> 32); }
Expr Long(const Expr& x) { return Cast(x, UInt(64)); }

/// Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3".
Words Philox(Words counter, const Expr& key) {
  for (uint32_t round = 0; round < 10; ++round) {
    const Expr first = Long(counter[0]) * 0xd2511f53;
    const Expr second = Long(counter[2]) * 0xcd9e8d57;
    counter = {High(second) ^ counter[1] ^ (Low(key) + round * 0x9e3779b9), Low(second),
               High(first) ^ counter[3] ^ (High(key) + round * 0xbb67ae85), Low(first)};
  }
  return counter;
}

Dim PositionOf(const Element& e) { return Flatten(e.index, e.op.output().shape()); }

/// The element's 128 random bits.
Words RandomWords(const Element& e) {
  const Expr position = Long(PositionOf(e).expr());
  const Expr draw = Const(UInt(64), e.op[kDraw]);
  const Expr key =
      DrawsFromGlobalSeed(e.op) ? Long(runtime::RandomKeySymbol()) : Const(UInt(64), e.op[kSeed]);
  return Philox({Low(position), High(position), Low(draw), High(draw)}, key);
}

/// A float32 or float64 in [0, 1), with as many random bits as it holds.
Expr Fraction(Type type, const Expr& high, const Expr& low) {
  const Expr bits = type.bits() == 32 ? high : Long(high) << 32 | Long(low);
  const int digits = type.mantissa_bits() + 1;
  return Cast(Cast(bits >> (type.bits() - digits), Int(type.bits())), type) *
         std::ldexp(1.0, -digits);
}

void InferGaussian(const Operation& op, Inference& out) {
  CheckDtype(op[kDtype], Takes::kFloats);
  if (!(op[kStd] >= 0)) throw ValueError("expected a std of 0 or more, got ", op[kStd]);
  out.Result(op[kDtype], op[kShape]);
}

/// The Box-Muller transform.
Expr GaussianValue(Element& e) {
  const Type type = common::ComputeType(e.op[kDtype]);
  const Words words = RandomWords(e);
  // The second word refines the first near zero, which is where the tails come from.
  const Expr level = Cast(words[0], type) * 0x1p-32 + (Cast(words[1], type) + 0.5) * 0x1p-64;
  const Expr radius = Sqrt(-2 * Call(Builtin::kLog, {level}));
  const Expr angle = Fraction(type, words[2], words[3]) * std::numbers::pi;
  return Convert(radius * Call(Builtin::kCos, {angle}) * e.op[kStd] + e.op[kMean], e.op[kDtype]);
}

double Rounded(Scalar number, Type type) { return number.CastTo(type).as<double>(); }

/// The neighbour of `x` among the values of `type`: above it for 1, and below it for -1.
double Neighbour(double x, Type type, int side) {
  if (x == 0) return side * Scalar::FromBits(1, type).as<double>();
  return Scalar::FromBits(Scalar(x).ToBits(type) + (x > 0 ? side : -side), type).as<double>();
}

void InferUniform(const Operation& op, Inference& out) {
  const Type type = op[kDtype];
  CheckDtype(type, Takes::kFloats);
  if (!std::isfinite(Rounded(op[kMin], type)) || !std::isfinite(Rounded(op[kMax], type)) ||
      op[kMin].as<double>() > op[kMax].as<double>()) {
    throw ValueError("expected min <= max, both finite in ", type, ", got min ", op[kMin],
                     " and max ", op[kMax]);
  }
  if (op[kDiagNum] < 0 || op[kDiagStep] < 0) {
    throw ValueError("expected a diag_num and a diag_step of 0 or more, got ", op[kDiagNum],
                     " and ", op[kDiagStep]);
  }
  out.Result(type, op[kShape]);
}

Expr WithDiagonal(const Element& e, const Expr& value) {
  if (e.op[kDiagNum] == 0) return value;
  const Dim position = PositionOf(e);
  const Dim spacing = Dim(e.op[kDiagStep]) + 1;
  const Expr on_diagonal = Both(Eq(Mod(position, spacing).expr(), 0),
                                FloorDiv(position, spacing).expr() < e.op[kDiagNum]);
  return Select(on_diagonal, Const(value.type(), e.op[kDiagVal]), value);
}

Expr UniformValue(Element& e) {
  const Type type = e.op[kDtype];
  const auto min = e.op[kMin].as<double>();
  const auto max = e.op[kMax].as<double>();
  // Rounding must not take a value out of [min, max).
  const double highest = std::max(Neighbour(Rounded(max, type), type, -1), Rounded(min, type));
  double lowest = Rounded(min, type);
  if (lowest < min && lowest < highest) lowest = Neighbour(lowest, type, 1);

  const Words words = RandomWords(e);
  const Expr offset = Fraction(common::ComputeType(type), words[0], words[1]) * 2 - 1;
  // From the middle, since max - min may overflow.
  const Expr value = offset * (max / 2 - min / 2) + (max / 2 + min / 2);
  return WithDiagonal(e, Convert(Minimum(Maximum(value, lowest), highest), type));
}

void InferRandInt(const Operation& op, Inference& out) {
  const Type type = op[kDtype];
  CheckDtype(type, Takes::kIntegers);
  const auto min = op[kMin].as<long double>();
  const auto max = op[kMax].as<long double>();
  const std::string got = Str(", got min ", op[kMin], " and max ", op[kMax]);
  if (std::trunc(min) != min || std::trunc(max) != max)
    throw ValueError("expected whole numbers", got);
  if (max <= min) throw ValueError("expected max > min", got);
  if (min < Scalar::Lowest(type).as<long double>() ||
      max - 1 > Scalar::Highest(type).as<long double>()) {
    throw ValueError("expected a range that fits ", type, got);
  }
  out.Result(type, op[kShape]);
}

/// The 128 bits as a fraction, times the length of the range. The bias is below 2**-64.
Expr RandIntValue(Element& e) {
  const Type type = e.op[kDtype];
  const auto last =
      static_cast<uint64_t>(e.op[kMax].as<long double>() - 1 - e.op[kMin].as<long double>());
  // A long multiplication that keeps only what it carries. The length is `last + 1`.
  Expr carry = Const(UInt(64), 0);
  for (const Expr& word : RandomWords(e)) {
    const Expr low = Long(word) * ((last & kLowWord) + 1) + (carry & kLowWord);
    carry = Long(word) * (last >> 32) + (carry >> 32) + (low >> 32);
  }
  return Cast(carry, type) + Const(type, e.op[kMin]);
}

OpDef Draw(std::string_view name, Attributes attributes, decltype(OpDef::infer) infer,
           decltype(OpDef::value) value) {
  attributes.insert(attributes.begin(), kShape());
  attributes.insert(attributes.end(), {kSeed(0), kDraw(kUnnumbered)});
  return {.name = name,
          .operands = 0,
          .attributes = std::move(attributes),
          .is_random = true,
          .infer = std::move(infer),
          .value = std::move(value)};
}

}  // namespace

bool DrawsFromGlobalSeed(const Operation& op) {
  bool draws = false;
  ForEachOp(op,
            [&](const Operation& inner) { draws |= inner.def->is_random && inner[kSeed] == 0; });
  return draws;
}

void AddRandom(OpTable& table) {
  table.push_back(Draw("gaussian_random", {kMean(0), kStd(1), kDtype(Float(32))}, InferGaussian,
                       GaussianValue));
  table.push_back(
      Draw("uniform_random",
           {kMin(-1.0), kMax(1.0), kDtype(Float(32)), kDiagNum(0), kDiagStep(0), kDiagVal(1.0)},
           InferUniform, UniformValue));
  table.push_back(Draw("randint", {kMin(0), kMax(0), kDtype(Int(64))}, InferRandInt, RandIntValue));
}

}  // namespace cinn::graph::ops
