// The passes on loops, branches and writes, as text in and text out.
#include <gtest/gtest.h>

#include "cinn/compiler/loops/loops.h"
#include "cinn/graph/op.h"
#include "rewrites.h"

namespace cinn::pass {
namespace {

/// The ops that give `y`, with those of each region in braces.
std::string Outline(const Program& program) {
  return Join(program.instructions(), " ", [](const Instruction& op) {
    return Str(op->op_type(), Join(op->regions, "", [](const Program& region) {
                 return Str("{", Outline(region), "}");
               }));
  });
}

std::string After(Pass pass, std::string_view body) { return Outline(pass(Parse(body), {"y"})); }

/// A loop that carries `square` as `s`, and whose body gives `next`.
std::string OverSquare(std::string_view count, std::string_view body) {
  return Str("y = for(square, row) [$i < ", count,
             "] { s = input() : float32[n, n]  r = input() : float32[4] ", body, "} -> (next)");
}

/// Row `to` becomes the exponential of row `from`.
std::string RowFromRow(std::string_view to, std::string_view from) {
  return Str("a = strided_view(s) {shape=[n], starts=[", from, ", 0], axes=[1], steps=[1]}",
             " b = exp(a) next = update(s, b) {starts=[", to, ", 0], axes=[1], steps=[1]}");
}

/// A loop that carries `row` as `s` and 0 as `tag`, and whose body gives `next` and `next_tag`.
std::string WithTag(std::string_view body) {
  return Str(R"(zero = fill_constant() {shape=[], value=0, dtype=int64}
                p = reduce_any(q)
                y, last = for(row, zero, p) [$i < n] {
                  s = input() : float32[4]  tag = input() : int64[]  p = input() : bool[] )",
             body, "} -> (next, next_tag)");
}

std::string Simplified(std::string_view program) {
  return After(compiler::SimplifyRegions, Str("q = isnan(c) ", program));
}

TEST(SimplifyRegions, DropsCarriedValuesThatOnlyNeedThemselves) {
  EXPECT_EQ(Simplified(WithTag("next = exp(s)  next_tag = elementwise_add(tag, tag)")), "for{exp}");
}

TEST(SimplifyRegions, FollowsAConstantThroughBranchesAndIterations) {
  EXPECT_EQ(Simplified(WithTag(R"(
              next_tag = if(p, tag) { t = input() : int64[] } -> (t) {
                t = input() : int64[]  u = fill_constant() {shape=[], value=0, dtype=int64} } -> (u)
                {results=[int64[]]}
              is_set = cast(tag) {dtype=bool}
              next = if(is_set, s) { v = input() : float32[4] w = log(v)
                } -> (w) { v = input() : float32[4]  w = exp(v) } -> (w)
                {results=[float32[4]]})")),
            "for{exp}");
}

TEST(SimplifyRegions, KeepsAValueThatABranchMayChange) {
  EXPECT_EQ(Simplified(WithTag(R"(
              next_tag = if(p, tag) { t = input() : int64[] } -> (t) {
                t = input() : int64[]  u = fill_constant() {shape=[], value=1, dtype=int64} } -> (u)
                {results=[int64[]]}
              f = cast(tag) {dtype=float32}  next = elementwise_mul(s, f))")),
            "isnan fill_constant reduce_any for{fill_constant select cast elementwise_mul}");
}

TEST(SimplifyRegions, ConvertsOnlyBranchesThatAreCheapAndCannotFail) {
  const auto branch = [](std::string_view work) {
    return Simplified(Str(R"(p = reduce_any(q)  t = reduce_sum(c)
        y = if(p, t, square) {
          t = input() : float32[]  m = input() : float32[n, n] )",
                          work, R"( } -> (u) {
          t = input() : float32[]  m = input() : float32[n, n] } -> (t)
                {results=[float32[]]})"));
  };
  EXPECT_EQ(branch("u = negative(t)"), "isnan reduce_any reduce_sum negative select");
  EXPECT_EQ(branch("u = log(t)"), "isnan reduce_any reduce_sum if{log}{}");
  EXPECT_EQ(branch("u = strided_view(m) {shape=[], starts=[0, 0], axes=[], steps=[]}"),
            "isnan reduce_any reduce_sum if{strided_view}{}");
}

TEST(HoistInvariants, MovesOutWhatNoIterationChanges) {
  EXPECT_EQ(After(HoistInvariants,
                  OverSquare("n", "e = exp(r) t = reduce_sum(e) next = elementwise_mul(s, t)")),
            "exp reduce_sum for{elementwise_mul}");
}

TEST(HoistInvariants, LeavesWhatFollowsTheCounterOrMayFail) {
  EXPECT_EQ(After(HoistInvariants, OverSquare("n", R"(
              t = element_count() {shape=[$i], dtype=float32}  next = elementwise_mul(s, t))")),
            "for{element_count elementwise_mul}");
  EXPECT_EQ(After(HoistInvariants, OverSquare("n", R"(
              i = cast(r) {dtype=int32}  g = take(r, i)  t = reduce_sum(g)
              next = elementwise_mul(s, t))")),
            "cast for{take reduce_sum elementwise_mul}");
}

TEST(HoistInvariants, MovesOutAnAssertionThatNoEffectPrecedes) {
  const std::string invariant = " e = isnan(r)  = assert_true(e) ";
  const std::string varying = " f = isnan(s)  = assert_true(f) ";
  EXPECT_EQ(After(HoistInvariants, OverSquare("n", invariant + varying + "next = exp(s)")),
            "isnan element_count logical_or assert_true for{isnan assert_true exp}");
  EXPECT_EQ(After(HoistInvariants, OverSquare("n", varying + invariant + "next = exp(s)")),
            "isnan for{isnan assert_true assert_true exp}");
}

TEST(SinkIntoRegions, GivesALoopItsConstants) {
  EXPECT_EQ(After(SinkIntoRegions, R"(
              two = fill_constant() {shape=[4], value=2, dtype=float32}
              y = for(row, two) [$i < n] {
                s = input() : float32[4]  t = input() : float32[4]  next = elementwise_mul(s, t)
              } -> (next))"),
            "for{fill_constant elementwise_mul}");
}

TEST(ForwardWrites, JoinsTwoWritesToOnePlace) {
  const auto after = [](std::string_view second) {
    return After(compiler::ForwardWrites, Str(R"(
        a = strided_view(square) {shape=[n], starts=[0, 0], axes=[1], steps=[1]}  b = exp(a)
        first = update(square, b) {starts=[0, 0], axes=[1], steps=[1]}
        d = strided_view(first) {shape=[n], starts=[0, 0], axes=[1], steps=[1]}  e = log(d)
        y = update(first, e) {starts=[)",
                                              second, ", 0], axes=[1], steps=[1]}"));
  };
  EXPECT_EQ(after("0"), "strided_view exp log update");
  EXPECT_EQ(after("1"), "strided_view exp update strided_view log update");
}

TEST(CarryRecurrences, CarriesOnlyWhatTheLastIterationWrote) {
  const auto after = [](std::string_view to) {
    return After(compiler::CarryRecurrences, Str(R"(y = for(row) [$i < 2] { s = input() : float32[4]
        a = strided_view(s) {starts=[$i]}  b = exp(a)  next = update(s, b) {starts=[)",
                                                 to, "]} } -> (next)"));
  };
  EXPECT_EQ(after("$i + 1"), "strided_view for{exp update}");
  EXPECT_EQ(after("$i + 2"), "for{strided_view exp update}");
}

TEST(SimplifyRegions, ReadsAnIntegerAsOneSymbol) {
  EXPECT_EQ(Simplified(R"(k = reduce_sum(c)  j = cast(k) {dtype=int64}
      y = for(k, j, row) [$i < n] { s = input() : float32[]  j = input() : int64[]
        r = input() : float32[4]  = read_size(j) [$a < 4]  = read_size(j) [$b < 4]
        u = strided_view(r) {starts=[$a]}  v = strided_view(r) {starts=[$b]}
        next = subtract(u, v) } -> (next))"),
            "reduce_sum cast for{read_size strided_view strided_view subtract}");
}

TEST(ParallelizeLoops, MakesIndependentIterationsAMap) {
  EXPECT_NE(After(compiler::ParallelizeLoops, OverSquare("n", RowFromRow("$i", "$i"))).find("map{"),
            std::string::npos);
}

TEST(ParallelizeLoops, LeavesIterationsThatMeet) {
  for (const auto& [to, from] : {std::pair("$i + 1", "$i"), {"0", "$i"}, {"$i", "0"}}) {
    EXPECT_EQ(After(compiler::ParallelizeLoops, OverSquare("n - 1", RowFromRow(to, from))),
              "for{strided_view exp update}")
        << to << " from " << from;
  }
}

}  // namespace
}  // namespace cinn::pass
