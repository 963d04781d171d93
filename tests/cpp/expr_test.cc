// Scalars, and building, interning, rewriting and freeing expressions.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <unordered_set>

#include "cinn/ir/build.h"
#include "cinn/ir/index.h"
#include "cinn/ir/walk.h"
#include "expect_error.h"
#include "on_threads.h"

namespace cinn::ir {
namespace {

using common::BFloat16;
using common::Float16;
using testing::ExpectError;

double Rounded(double value, Type type) { return Scalar(value).CastTo(type).as<double>(); }

TEST(Scalar, HalfFloatsDecodeByTheirDefinition) {
  for (uint32_t bits = 0; bits < 0x7f80; ++bits) {
    ASSERT_EQ(Scalar::FromBits(bits, BFloat16()).as<float>(), std::bit_cast<float>(bits << 16));
  }
  // The gap between float16 values is 2**-24 up to 2**-13, and doubles every 1024 from there.
  double value = 0;
  for (int bits = 0; bits < 0x7c00; ++bits) {
    ASSERT_EQ(Scalar::FromBits(bits, Float16()).as<double>(), value);
    ASSERT_EQ(Scalar::FromBits(bits | 0x8000, Float16()).as<double>(), -value);
    value += std::ldexp(1.0, std::max(bits / 1024, 1) - 25);
  }
}

TEST(Scalar, HalfFloatsRoundOnceToNearestEven) {
  for (const auto& [type, infinity] : {std::pair(Float16(), 0x7c00U), {BFloat16(), 0x7f80U}}) {
    for (uint64_t bits = 0; bits + 1 < infinity; ++bits) {
      const auto low = Scalar::FromBits(bits, type).as<double>();
      const double middle = (low + Scalar::FromBits(bits + 1, type).as<double>()) / 2;
      ASSERT_EQ(Scalar(low).ToBits(type), bits);
      ASSERT_EQ(Scalar(std::nextafter(middle, 0)).ToBits(type), bits);
      ASSERT_EQ(Scalar(middle).ToBits(type), bits + bits % 2);
      ASSERT_EQ(Scalar(std::nextafter(middle, HUGE_VAL)).ToBits(type), bits + 1);
    }
    EXPECT_EQ(Scalar(1e300).ToBits(type), infinity);
    EXPECT_EQ(Scalar(-0.0).ToBits(type), 0x8000U);
    EXPECT_TRUE(std::isnan(Rounded(NAN, type)));
  }
  EXPECT_EQ(Rounded(65519, Float16()), 65504);
  EXPECT_EQ(Rounded(65520, Float16()), HUGE_VAL);
  // Through float64, the last bit would be lost and the rest would be a tie.
  const int64_t past_tie = (int64_t{257} << 53) + 1;
  EXPECT_EQ(Scalar(past_tie).CastTo(BFloat16()).as<int64_t>(), int64_t{258} << 53);
}

TEST(Scalar, IntegersWrapAndFloatsSaturate) {
  const auto cast = [](Scalar value, Type type) { return value.CastTo(type).str(); };
  EXPECT_EQ(cast(200, Int(8)), "-56");
  EXPECT_EQ(cast(-1, UInt(64)), "18446744073709551615");
  EXPECT_EQ(cast(200.0, Int(8)), "127");
  EXPECT_EQ(cast(-2.9, Int(8)), "-2");
  EXPECT_EQ(cast(-2.9, UInt(16)), "0");
  EXPECT_EQ(cast(0x1p63, Int(64)), "9223372036854775807");
  EXPECT_EQ(cast(0x1p63, UInt(64)), "9223372036854775808");
  EXPECT_EQ(cast(-HUGE_VAL, Int(32)), "-2147483648");
  EXPECT_EQ(cast(NAN, Int(32)), "0");
  EXPECT_EQ(cast(NAN, Bool()), "true");
  EXPECT_EQ(cast(256, Bool()), "true");
}

TEST(Scalar, TextReadsBack) {
  for (const char* text : {"true", "-9223372036854775808", "18446744073709551615", "-0.0", "1.0",
                           "0.1", "5e-324", "1e+22", "inf", "-inf", "nan"}) {
    EXPECT_EQ(Scalar::Parse(text).str(), text);
  }
  for (const char* text : {"", "1x", "--1", "1e"}) {
    ExpectError(ErrorKind::kValue, "expected a number", [&] { Scalar::Parse(text); });
  }
}

TEST(Type, NamesReadBack) {
  EXPECT_EQ(common::AllDtypes().size(), 13U);
  for (const Type type : common::AllDtypes()) EXPECT_EQ(common::TypeOf(type.str()), type);
  ExpectError(ErrorKind::kType, "got \"float8\"", [] { common::TypeOf("float8"); });
}

TEST(Expr, EqualStructureIsOneNode) {
  const Expr x = Var("x", Float(32));
  EXPECT_EQ(x * 2 + 1, Var("x", Float(32)) * Expr(2.0F) + 1);
  EXPECT_NE(x + 1, 1 + x);
  EXPECT_NE(x, Var("x", Float(64)));
  EXPECT_NE(x * 0.0, x * -0.0);
  EXPECT_EQ(Expr(NAN), Const(Float(32), NAN));
  EXPECT_EQ(Expr(-3), Const(Int(32), -3));
}

TEST(Expr, OperatorsCheckTypesAndDoNotSimplify) {
  EXPECT_TRUE((Expr(1) + Expr(2)).is(IrNodeTy::Add));
  EXPECT_EQ((Expr(1) < 2).type(), Bool());
  ExpectError(ErrorKind::kType, "int32 and float32", [] { return Expr(1) + Expr(1.0F); });
  ExpectError(ErrorKind::kType, "expected an expression", [] { return Expr() + 1; });
}

TEST(Expr, RoundFloatsSpreadOverTheTable) {
  std::unordered_set<uint64_t> low_bits;
  for (int i = 0; i < 1000; ++i) low_bits.insert(Const(Float(64), i).hash() % 4096);
  EXPECT_GT(low_bits.size(), 700U);
}

TEST(Expr, DeepGraphsAreWalkedAndFreedWithoutRecursion) {
  constexpr int kDepth = 200'000;
  const Expr x = Var("x", Int(32));
  std::vector<Expr> roots = {x};
  for (int i = 0; i < kDepth; ++i) roots[0] = roots[0] * roots[0];
  EXPECT_EQ(PostOrder(roots).size(), kDepth + 1U);
  Rewrite(roots, {{x, x + 1}});
  EXPECT_EQ(roots[0].depth(), kDepth + 1);
}

TEST(Expr, ThreadsMakeAndFreeTheSameNodes) {
  const auto build = [](int i) { return (Var("x", Int(32)) + i % 3) * 7; };
  testing::OnThreads(4, [&](int) {
    for (int i = 0; i < 10'000; ++i) ASSERT_EQ(build(i), build(i + 3));
  });
}

TEST(Reduce, AnAxisThatTheBodyIgnoresCostsNoLoop) {
  const Expr i = MakeAxis(0, 5);
  const Expr j = MakeAxis(1, 7);
  const Expr x = Load(Float(32), 0, i);
  EXPECT_EQ(Reduce(IrNodeTy::Max, x, {j}), x);
  EXPECT_EQ(Reduce(IrNodeTy::Add, x, {i, j}), Reduce(IrNodeTy::Add, x, {i}) * 7);
  EXPECT_EQ(Reduce(IrNodeTy::Mul, x, {j}).axes(), i.axes());
  EXPECT_EQ(Reduce(IrNodeTy::Mul, x, {MakeAxis(1, 0)}), Expr(1.0F));
}

TEST(Rewrite, DecidedConditionsFold) {
  const Expr i = MakeAxis(0, 10);
  const Expr inside = IndexLess(Dim::Of(i), 4);
  const Expr value = Select(inside, Load(Int(8), 0, i, inside), Load(Int(8), 1, i, ~inside));
  const Expr head = MakeAxis(0, 4);
  const Expr tail = (Dim::Of(MakeAxis(0, 6)) + 4).expr();
  for (const auto& [part, buffer] : {std::pair(head, 0), {tail, 1}}) {
    std::vector<Expr> roots = {value};
    Rewrite(roots, {{i, part}});
    EXPECT_EQ(roots[0], Load(Int(8), buffer, part));
  }
}

TEST(Rewrite, ReplacementsAreSimultaneous) {
  const Expr x = Var("x", Int(32));
  const Expr y = Var("y", Int(32));
  std::vector<Expr> roots = {x - y};
  Rewrite(roots, {{x, y}, {y, x}});
  EXPECT_EQ(roots[0], y - x);
}

TEST(Rewrite, ANodeIsTransformedOnceWhenItsUserFoldsAway) {
  const Expr outer = Var("outer", Bool());
  const Expr inner = Var("inner", Bool());
  std::vector<Expr> roots = {Select(outer, Select(inner, Expr(1), 2), 3)};
  Rewrite(roots, {{outer, True()}}, [](const Expr& node) {
    return node.is(IrNodeTy::Select) ? Select(node.operand(0), node.operand(2), node.operand(1))
                                     : node;
  });
  EXPECT_EQ(roots[0], Select(inner, Expr(2), 1));
}

}  // namespace
}  // namespace cinn::ir
