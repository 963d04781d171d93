// The C++ builder's methods for indexing, order, linear algebra, layers and random numbers. Each
// argument decides some value here, so one that reaches the wrong attribute fails a test.
#include <gtest/gtest.h>

#include "cinn/cinn.h"

namespace cinn::frontend {
namespace {

using Doubles = std::vector<double>;

class Ops : public ::testing::Test {
 protected:
  Variable Values(Shape shape, const Doubles& values, std::string_view dtype = "float32") {
    return b.Reshape(b.Constant(values, "", dtype), std::move(shape));
  }
  /// 1, 2, 3 and so on.
  Variable Counting(const Shape& shape) {
    return b.Reshape(b.Arange(1, ir::ElementCount(shape).constant() + 1, 1, "float32"), shape);
  }

  /// The values are compared when the test ends.
  void Expect(const Variable& x, const Shape& shape, Doubles values, double tolerance = 1e-4) {
    EXPECT_EQ(ListStr(x.shape()), ListStr(shape)) << "result " << outputs_.size();
    outputs_.push_back(x);
    wanted_.push_back({std::move(values), tolerance});
  }

  void TearDown() override {
    const std::vector<Tensor> results = Compile(b.Build(), outputs_)({});
    for (size_t i = 0; i < results.size(); ++i) {
      const auto& [values, tolerance] = wanted_[i];
      ASSERT_EQ(results[i].size(), std::ssize(values)) << "result " << i;
      for (int64_t at = 0; at < results[i].size(); ++at) {
        EXPECT_NEAR(results[i].At(at).as<double>(), values[at], tolerance)
            << "result " << i << ", element " << at;
      }
    }
  }

  NetBuilder b;

 private:
  struct Wanted {
    Doubles values;
    double tolerance;
  };

  Variables outputs_;
  std::vector<Wanted> wanted_;
};

TEST_F(Ops, TileAndPad) {
  const Variable x = Counting({3});
  Expect(b.Tile(x, {1, 2}), {1, 6}, {1, 2, 3, 1, 2, 3});
  Expect(b.Pad(x, {2}, {-1}, 9), {4}, {9, 9, 1, 2});
  Expect(b.Pad(x, {1}, {2}, 0, "reflect"), {6}, {2, 1, 2, 3, 2, 1});
}

TEST_F(Ops, Indexing) {
  const Variable x = Counting({3, 2});
  Expect(b.SliceAssign(x, Values({2, 2}, {7, 8, 9, 0}), {0}, {2}, {-4}, {-2}), {3, 2},
         {9, 0, 3, 4, 7, 8});
  Expect(b.GatherNd(x, Values({2, 2}, {2, 0, 0, -1}, "int32")), {2}, {5, 2});
  Expect(b.LookupTable(x, Values({2, 1}, {2, 1}, "int64"), 1), {2, 2}, {5, 6, 0, 0});
  const Variable hot =
      b.OneHot(Values({2}, {2, 0}, "int32"), b.Constant(7), b.Constant(-1), 3, 0, "int8");
  EXPECT_EQ(hot.type(), Int(8));
  Expect(hot, {3, 2}, {-1, 7, -1, -1, 7, -1});
}

TEST_F(Ops, Scatter) {
  const Variable x = Counting({1, 3});
  const Variable updates = Values({1, 3}, {10, 20, 30});
  const Variable index = Values({3}, {2, 0, 2}, "int32");
  Expect(b.ScatterAssign(x, updates, index, 1), {1, 3}, {20, 2, 30});
  Expect(b.ScatterAdd(x, updates, index, 1), {1, 3}, {21, 2, 43});
}

TEST_F(Ops, Order) {
  const Variable x = Values({4, 1}, {3, 1, 4, 2});
  Expect(b.Sort(x, 0), {4, 1}, {1, 2, 3, 4});
  Expect(b.Sort(x, 0, false), {4, 1}, {4, 3, 2, 1});
  const Variables order = b.ArgSort(x, 0);
  Expect(order[0], {4, 1}, {1, 3, 0, 2});
  Expect(order[1], {4, 1}, {2, 0, 3, 1});
  const Variables least = b.TopK(x, 2, 0, false);
  Expect(least[0], {2, 1}, {1, 2});
  Expect(least[1], {2, 1}, {1, 3});
  Expect(b.Cumsum(x, 0, true), {4, 1}, {0, 3, 4, 8});
  Expect(b.Cumsum(x, 0, false, true), {4, 1}, {10, 7, 6, 2});
}

TEST_F(Ops, MatrixProducts) {
  const Variable x = Counting({2, 2});
  Expect(b.Matmul(x, x), {2, 2}, {7, 10, 15, 22});
  Expect(b.Matmul(x, x, true, false, 0.5), {2, 2}, {5, 7, 7, 10});
  Expect(b.Matmul(x, x, false, true), {2, 2}, {5, 11, 11, 25});
  Expect(b.Mul(Counting({1, 2, 2}), x, 2, 1, true), {1, 2, 2}, {5, 11, 11, 25});
}

TEST_F(Ops, Solvers) {
  const Variable positive = Values({2, 2}, {4, 2, 2, 10});
  Expect(b.Cholesky(positive), {2, 2}, {2, 0, 1, 3});
  Expect(b.Cholesky(positive, true), {2, 2}, {2, 1, 0, 3});
  const Variable a = Counting({2, 2});
  const Variable column = Values({2, 1}, {2, 10});
  Expect(b.TriangularSolve(a, column), {2, 1}, {2, 1});
  Expect(b.TriangularSolve(a, column, true, true), {2, 1}, {-3, 2.5});
  Expect(b.TriangularSolve(a, column, true, false, true), {2, 1}, {-5.5, 2.5});
  Expect(b.TriangularSolve(a, Values({1, 2}, {2, 10}), false, false, false, true), {1, 2},
         {-28, 10});
}

TEST_F(Ops, Convolution) {
  const Variable x = Counting({1, 1, 1, 5});
  const Variable w = Values({1, 1, 1, 2}, {1, 10});
  Expect(b.Conv2d(x, w, {1, 2}, {0, 1}, {1, 3}), {1, 1, 1, 2}, {30, 52});
  Expect(b.Conv2d(x, w, {}, {}, {}, 1, "NCHW", "SAME"), {1, 1, 1, 5}, {21, 32, 43, 54, 5});
  Expect(b.DepthwiseConv2d(Counting({1, 1, 2, 2}), Values({2, 1, 1, 1}, {1, 10}), {}, {}, {}, 2,
                           "NHWC"),
         {1, 1, 2, 2}, {1, 20, 3, 40});
  const Variable dy = Counting({1, 1, 1, 2});
  Expect(b.Conv(w, dy, {1, 2}, {}, {}, 1, "backward_data", "NCHW", "EXPLICIT", x.shape()),
         x.shape(), {1, 10, 2, 20, 0});
  Expect(b.Conv(x, dy, {1, 2}, {}, {}, 1, "backward_filter", "NCHW", "EXPLICIT", w.shape()),
         w.shape(), {7, 10});
  Expect(b.Conv2dTranspose(dy, w, {1, 2}, {}, {}, 1, "NCHW", {0, 1}), x.shape(), {1, 10, 2, 20, 0});
}

TEST_F(Ops, Pooling) {
  const Variable x = Counting({1, 1, 1, 5});
  const auto both_ways = [&](const Doubles& y, const Doubles& dx, const auto&... arguments) {
    const Variable pooled = b.Pool2d(x, arguments...);
    Expect(pooled, {1, 1, 1, y.size()}, y);
    Expect(b.Pool2dGrad(x, pooled, pooled, arguments...), x.shape(), dx);
  };
  using Axes = NetBuilder::Axes;
  both_ways({2, 3, 4, 5}, {0, 2, 3, 4, 5}, "max", Axes{1, 2});
  both_ways({2, 4, 5}, {0, 2, 0, 4, 5}, "max", Axes{1, 2}, Axes{2}, Axes{0}, /*ceil_mode=*/true);
  both_ways({0.5, 2.5, 4.5}, {0.25, 1.25, 1.25, 2.25, 2.25}, "avg", Axes{1, 2}, Axes{2}, Axes{0, 1},
            false, /*exclusive=*/false);
  both_ways({5}, {0, 0, 0, 0, 5}, "max", Axes{1}, Axes{1}, Axes{0}, false, true, /*global=*/true);
  both_ways({3, 5}, {0, 0, 3, 0, 5}, "max", Axes{1, 2}, Axes{1}, Axes{0}, false, true, false,
            "NCHW",
            /*adaptive=*/true);
  both_ways({2, 5}, {0, 2, 0, 0, 5}, "max", Axes{1, 2}, Axes{3}, Axes{1}, false, true, false,
            "NCHW", false, "VALID");
}

TEST_F(Ops, Layers) {
  const Variable x = Values({2, 1}, {1, 7});
  const Variable scale = Values({2, 1}, {10, 20});
  Expect(b.LayerNorm(x, scale, x, 16, 0), {2, 1}, {-5, 19});
  Expect(b.LayerNorm(x, {}, x, 0, 0), {2, 1}, {0, 8});
  Expect(b.LayerNorm(x), {2, 1}, {0, 0});
  Expect(b.RmsNorm(x, scale, 75, 0), {2, 1}, {1, 14});
  Expect(b.RmsNorm(x), {2, 1}, {1, 1});
  Expect(b.DropoutInfer(x, 0.25), {2, 1}, {0.75, 5.25});
  Expect(b.DropoutInfer(x, 0.25, "upscale_in_train"), {2, 1}, {1, 7});
  const Variable image = Counting({1, 1, 1, 2});
  Expect(b.Resize(image, {1, 4}), {1, 1, 1, 4}, {1, 1.25, 1.75, 2});
  Expect(b.Resize(image, {1, 4}, "nearest"), {1, 1, 1, 4}, {1, 1, 2, 2});
}

TEST_F(Ops, Gradients) {
  const Variable dout = Counting({2, 2});
  Expect(b.ReluGrad(dout, Values({2, 2}, {1, 0, -1, 2})), {2, 2}, {1, 0, 0, 4});
  const Variables addends = b.ElementwiseAddGrad(dout, dout, Counting({2}), 0);
  Expect(addends[0], {2, 2}, {1, 2, 3, 4});
  Expect(addends[1], {2}, {3, 7});
  // The deviation is 5, so x normalises to -0.6 and 0.6.
  const Variables norm =
      b.BatchNormGrad(Values({1, 2, 1}, {0, 10}), Values({1, 2, 1}, {1, 7}), Values({1}, {10}),
                      Values({1}, {4}), Values({1}, {9}), 16, "NHWC");
  Expect(norm[0], {1, 2, 1}, {-6.4, 6.4});
  Expect(norm[1], {1}, {6});
  Expect(norm[2], {1}, {10});
}

TEST_F(Ops, Random) {
  constexpr int kCount = 10'000;
  const auto mean = [&](const Variable& x) { return b.Scale(b.ReduceSum(x), 1.0 / kCount); };
  const Variable normal = b.GaussianRandom({kCount}, 5, 2, /*seed=*/1, "float64");
  EXPECT_EQ(normal.type(), Float(64));
  Expect(mean(normal), {1}, {5}, 0.1);
  Expect(mean(b.Multiply(normal, normal)), {1}, {29}, 1);
  const Variable uniform = b.UniformRandom({kCount}, 2, 3, /*seed=*/1);
  Expect(b.Concat({b.ReduceMin(uniform), b.ReduceMax(uniform)}), {2}, {2, 3}, 0.01);
  Expect(b.Floor(b.UniformRandom({2, 3}, 0, 1, /*seed=*/1, "float32", 2, 3, 9)), {2, 3},
         {9, 0, 0, 0, 9, 0});
  const Variable whole = b.RandInt({kCount}, -3, 4, /*seed=*/1, "int32");
  EXPECT_EQ(whole.type(), Int(32));
  Expect(b.Concat({b.ReduceMin(whole), b.ReduceMax(whole)}), {2}, {-3, 3});
}

}  // namespace
}  // namespace cinn::frontend
