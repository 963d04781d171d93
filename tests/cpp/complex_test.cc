// SplitComplex, as text in and text out.
#include <gtest/gtest.h>

#include <algorithm>

#include "cinn/graph/op.h"
#include "rewrites.h"

namespace cinn::pass {
namespace {

std::string Split(std::string_view text, const IdSet& fetched) {
  const Program split = SplitComplex(Program::Parse(text), fetched);
  return Listing(RemoveIdentity(DeadCodeElimination(split, fetched), fetched));
}

TEST(SplitComplex, LeavesRealProgramsAlone) { Keeps(SplitComplex, "y = log(x)"); }

TEST(SplitComplex, MakesFourProductsOfOne) {
  const std::string_view text = R"(
      a = input() : float32[3]
      b = input() : float32[3]
      z = complex(a, b)
      w = complex(b, a)
      p = elementwise_mul(z, w)
      y = imag(p))";
  EXPECT_EQ(Split(text, {"y"}),
            "t0 = elementwise_mul(a, a) : float32[3]\n"
            "t1 = elementwise_mul(b, b) : float32[3]\n"
            "y = elementwise_add(t0, t1) : float32[3]\n");
}

TEST(SplitComplex, UpdatesAnInputAsPairs) {
  const std::string_view text = R"(
      z = input() : complex128[8]
      w = assign_value() {values=complex128[1](1, -2)}
      y = update(z, w) {starts=[3], axes=[0], steps=[1]})";
  EXPECT_EQ(Split(text, {"y"}),
            "t0 = assign_value() {values=float64[1, 2](1.0, -2.0)} : float64[1, 2]\n"
            "y = update(z, t0) {starts=[3, 0], axes=[0, 1], steps=[1, 1]} : float64[8, 2]\n");
}

TEST(SplitComplex, CarriesANumberAsTwoAndAnInputAsPairs) {
  const Program program = Program::Parse(R"(
      z = input() : complex64[8]
      w = input() : complex64[]
      y, p = for(z, w) [$i < 4] {
        a = input() : complex64[8]
        b = input() : complex64[]
        c = elementwise_mul(b, b)
      } -> (a, c))");
  const Program split = SplitComplex(program, {"y", "p"});
  const auto loop = std::ranges::find(split.instructions(), "for", &graph::Operation::op_type);
  EXPECT_EQ(Join(TypesOf((*loop)->outputs)), "float32[8, 2], float32[], float32[]");
}

TEST(SplitPairWrites, WritesEachPartByItself) {
  Rewrites(SplitPairWrites,
           R"(minus = negative(one)
              pair = concat(one, minus)
              y = update(row, pair) {starts=[1], axes=[0], steps=[2]})",
           R"(minus = negative(one)
              t0 = update(row, one) {starts=[1], axes=[0], steps=[2]}
              y = update(t0, minus) {starts=[3], axes=[0], steps=[2]})");
  Keeps(SplitPairWrites,
        "v = concat(one, c)  y = update(row, v) {starts=[0], axes=[0], steps=[1]}");
}

TEST(SplitComplex, OtherOpsRefuseComplexNumbers) {
  EXPECT_THROW(Program::Parse("z = input() : complex64[3]  y = exp(z)"), Error);
  EXPECT_THROW(Program::Parse("y = iota() {shape=[3], dtype=complex64}"), Error);
}

}  // namespace
}  // namespace cinn::pass
