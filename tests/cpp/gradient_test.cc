// NetBuilder::Gradients.
#include <gtest/gtest.h>

#include <algorithm>

#include "cinn/cinn.h"
#include "expect_error.h"

namespace cinn::frontend {
namespace {

using graph::Variables;
using testing::ExpectError;
using Doubles = std::vector<double>;

Doubles ValuesOf(const Tensor& tensor) {
  const auto values = tensor.values<double>();
  return {values.begin(), values.end()};
}

/// The most elements that any result of the program has.
double LargestValue(const Program& program) {
  double most = 0;
  for (const graph::Instruction& op : program.instructions()) {
    for (const Variable& result : op->outputs)
      most = std::max(most, Estimate(ElementCount(result.shape())));
  }
  return most;
}

TEST(Gradients, GoThroughLoopsAndBranchesTwice) {
  NetBuilder b;
  const auto x = b.CreateInput(Float(64), {2}, "x");
  const auto count = b.CreateInput(Int(64), {}, "count");
  const auto step = [&](const Dim& i, const Variables& power) {
    const auto multiplied = [&] { return Variables{b.Multiply(power[0], x)}; };
    return b.Cond(b.GreaterThan(b.ValueOf(i), b.ValueOf(0)), multiplied, [&] { return power; });
  };
  const auto power = b.ForLoop(0, b.IntegerOf(count), step, {x})[0];
  const auto first = b.Gradients(b.ReduceSum(power), {x})[0];
  const auto second = b.Gradients(b.ReduceSum(first), {x})[0];
  const Executable exe = Compile(b.Build(), {first, second});
  const auto results = exe({Tensor::From<double>({2}, {2, -3}), Tensor::From<int64_t>({}, {4})});
  EXPECT_EQ(ValuesOf(results[0]), (Doubles{32, -108}));
  EXPECT_EQ(ValuesOf(results[1]), (Doubles{48, 108}));
}

TEST(Gradients, AStepSavesOnlyWhatItOverwrites) {
  constexpr int kLength = 1000;
  NetBuilder b;
  const auto x = b.CreateInput(Float(64), {kLength}, "x");
  const auto step = [&](const Dim& i, const Variables& y) {
    return Variables{b.Update(y[0], {i}, b.ReduceSum(b.Multiply(y[0], y[0])))};
  };
  b.Gradients(b.ReduceSum(b.ForLoop(0, kLength, step, {x})[0]), {x});
  EXPECT_EQ(LargestValue(b.Build()), kLength);
}

TEST(Gradients, RefuseWhatHasNone) {
  NetBuilder b;
  const auto x = b.CreateInput(Float(32), {3}, "x");
  const auto n = b.CreateInput(Int(32), {3}, "n");
  const auto called = b.CallPacked("anything", {x}, {{Float(32), {}}})[0];
  ExpectError(ErrorKind::kValue, "a loss of one element", [&] { b.Gradients(x, {x}); });
  ExpectError(ErrorKind::kType, "int32", [&] { b.Gradients(b.ReduceSum(x), {n}); });
  ExpectError(ErrorKind::kNotImplemented, "no gradient", [&] { b.Gradients(called, {x}); });
}

}  // namespace
}  // namespace cinn::frontend
