// Routines and random numbers through the builder. tests/python has their many cases.
#include <gtest/gtest.h>

#include "cinn/cinn.h"
#include "cinn/runtime/random.h"

namespace cinn::frontend {
namespace {

using Rows = std::vector<Ints>;

Rows Call(const compiler::Executable& executable) {
  Rows rows;
  for (const Tensor& result : executable({})) {
    Ints& row = rows.emplace_back();
    for (int64_t i = 0; i < result.size(); ++i) row.push_back(result.At(i).as<int64_t>());
  }
  return rows;
}

Rows Compute(NetBuilder& b, const Variables& outputs) {
  return Call(compiler::Compile(b.Build(), outputs, common::DefaultHostTarget()));
}

TEST(Routines, SortScanAndScatter) {
  NetBuilder b;
  const Variable x = b.Constant(std::vector{3, 1, 3, 0});
  const Variables order = b.ArgSort(x, 0, /*is_ascend=*/false);
  const Variables top = b.TopK(x, 2, 0, /*largest=*/false);
  EXPECT_EQ(Compute(b, {b.Sort(x, 0), order[0], order[1], top[0], top[1]}),
            (Rows{{0, 1, 3, 3}, {0, 2, 1, 3}, {0, 2, 1, 3}, {0, 1}, {3, 1}}));

  const Variable y = b.Constant(std::vector{3, 1, 3, 0});
  const Variable sums = b.Cumsum(y);
  EXPECT_EQ(Compute(b, {sums, b.ScatterAssign(y, sums, y), b.ScatterAdd(y, sums, y)}),
            (Rows{{3, 4, 7, 7}, {7, 4, 3, 7}, {10, 5, 3, 10}}));
}

TEST(Routines, Solvers) {
  NetBuilder b;
  const Variable matrix = b.Reshape(b.Constant(std::vector{4.0, 6.0, 6.0, 25.0}), {2, 2});
  const Variable lower = b.Cholesky(matrix);
  EXPECT_EQ(Compute(b, {lower, b.TriangularSolve(lower, matrix)}),
            (Rows{{2, 0, 3, 4}, {2, 3, 0, 4}}));
}

TEST(Random, TheGlobalSeedRepeatsASequenceOfCalls) {
  NetBuilder b;
  const Variables draws = {b.RandInt({4}, 0, 1 << 30),
                           b.Cast(b.GaussianRandom({4}, 0, 1e6), "int32"),
                           b.Cast(b.UniformRandom({4}, 0, 1e6), "int32")};
  const compiler::Executable executable =
      compiler::Compile(b.Build(), draws, common::DefaultHostTarget());
  runtime::Seed(5);
  const Rows first = Call(executable);
  const Rows second = Call(executable);
  for (size_t i = 0; i < draws.size(); ++i) EXPECT_NE(first[i], second[i]);
  runtime::Seed(5);
  EXPECT_EQ(Call(executable), first);
  EXPECT_EQ(Call(executable), second);
  EXPECT_EQ(runtime::ClearSeed(), 5U);
}

}  // namespace
}  // namespace cinn::frontend
