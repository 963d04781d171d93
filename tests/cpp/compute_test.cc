// NetBuilder::Compute.
#include <gtest/gtest.h>

#include <cmath>

#include "cinn/cinn.h"
#include "expect_error.h"

namespace cinn::compute {
namespace {

using frontend::NetBuilder;
using testing::ExpectError;
using Floats = std::vector<float>;
using In = const Expression&;

Floats ValuesOf(const Tensor& tensor) {
  const auto values = tensor.values<float>();
  return {values.begin(), values.end()};
}

TEST(Compute, ReadsAtAnyPositions) {
  NetBuilder b;
  const auto x = b.CreateInput(Float(32), {2, 2}, "x");
  const auto ids = b.CreateInput(Int(32), {2}, "ids");
  const auto symmetric =
      b.Compute({2, 2}, [&](In i, In j) { return At(x, {i, j}) + At(x, {j, i}); });
  const auto flat = b.Compute({4}, [&](In i) { return At(x, {i / 2, i % 2}) * 0.5 + i; });
  const auto picked =
      b.Compute({2}, [&](const Expressions& index) { return At(x, {index[0], At(ids, index)}); });
  const Executable exe = Compile(b.Build(), {symmetric, flat, picked});
  const Tensor matrix = Tensor::From<float>({2, 2}, {1, 2, 3, 4});
  const auto results = exe({matrix, Tensor::From<int32_t>({2}, {-1, 0})});
  EXPECT_EQ(ValuesOf(results[0]), (Floats{2, 5, 5, 8}));
  EXPECT_EQ(ValuesOf(results[1]), (Floats{0.5, 2, 3.5, 5}));
  EXPECT_EQ(ValuesOf(results[2]), (Floats{2, 3}));
  ExpectError(ErrorKind::kIndex, "got 2",
              [&] { exe({matrix, Tensor::From<int32_t>({2}, {0, 2})}); });
}

TEST(Compute, SelectsAndReducesOverSymbolicSizes) {
  NetBuilder b;
  const Dim n = Dim::Symbol("n");
  const auto x = b.CreateInput(Float(32), {n}, "x");
  const auto next = b.Compute({n}, [&](In i) { return Select(i + 1 < n, At(x, {i + 1}), -1); });
  const auto running = b.Compute({n}, [&](In i) {
    const Expression k = ReduceAxis(i + 1, "k");
    return ReduceSum(At(x, {k}), {k});
  });
  const auto total = b.Compute({}, [&] {
    const Expression k = ReduceAxis(n, "k");
    return ReduceSum(Exp(At(x, {k}) - ReduceMax(At(x, {k}), {k})), {k});
  });
  const auto results =
      Compile(b.Build(), {next, running, total})({Tensor::From<float>({3}, {1, 3, 2})});
  EXPECT_EQ(ValuesOf(results[0]), (Floats{3, 2, -1}));
  EXPECT_EQ(ValuesOf(results[1]), (Floats{1, 4, 6}));
  EXPECT_NEAR(ValuesOf(results[2])[0], std::exp(-2) + 1 + std::exp(-1), 1e-6);
}

TEST(Compute, ASumOfProductsIsOneContraction) {
  NetBuilder b;
  const auto x = b.CreateInput(Float(32), {4, 3}, "x");
  const auto y = b.CreateInput(Float(32), {5, 3}, "y");
  const Expression k = ReduceAxis(3, "k");
  b.Compute({4, 5}, [&](In i, In j) { return ReduceSum(At(x, {i, k}) * At(y, {j, k}), {k}); });
  ASSERT_EQ(b.instructions().size(), 1);
  EXPECT_EQ(b.instructions()[0]->op_type(), "contract");
}

TEST(Compute, RefusesBadExpressionsAndAppendsNothing) {
  NetBuilder b;
  const auto x = b.CreateInput(Float(32), {4}, "x");
  const auto refuses = [&](ErrorKind kind, std::string_view words, const ElementFunction& element) {
    ExpectError(kind, words, [&] { b.Compute({4}, element); });
  };
  refuses(ErrorKind::kType, "a function of 1 indices", [](In i, In j) { return i + j; });
  refuses(ErrorKind::kIndex, "got 1 to 4", [&](In i) { return Exp(At(x, {i})) + At(x, {i + 1}); });
  refuses(ErrorKind::kValue, "an empty handle", [](In i) { return At({}, {i}); });
  refuses(ErrorKind::kValue, "an elementwise op", [](In i) { return Apply("sort", {i}); });
  refuses(ErrorKind::kValue, "a reduction", [](In i) { return Reduce("exp", i, {i}); });
  EXPECT_TRUE(b.instructions().empty());
}

}  // namespace
}  // namespace cinn::compute
