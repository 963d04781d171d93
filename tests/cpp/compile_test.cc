// Compiling and running programs through the public header.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "cinn/cinn.h"
#include "expect_error.h"
#include "on_threads.h"

namespace cinn::frontend {
namespace {

using testing::ExpectError;
using Doubles = std::vector<double>;

Tensor Random(const Ints& shape, Type type = Float(32), int seed = 0) {
  std::mt19937 random(seed);
  std::vector<Scalar> values(Tensor(type, shape).size());
  for (Scalar& value : values) value = std::uniform_real_distribution(-3.0, 3.0)(random);
  return Tensor::FromScalars(type, shape, values);
}

Doubles ValuesOf(const Tensor& tensor) {
  Doubles values(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) values[i] = tensor.At(i).as<double>();
  return values;
}

void ExpectClose(const Tensor& result, const Doubles& wanted, double tolerance = 1e-5) {
  const Doubles values = ValuesOf(result);
  ASSERT_EQ(values.size(), wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) {
    ASSERT_NEAR(values[i], wanted[i], tolerance * (std::abs(wanted[i]) + 0.1)) << "element " << i;
  }
}

Doubles PlainSoftmax(const Tensor& x) {
  Doubles y = ValuesOf(x);
  const auto columns = static_cast<size_t>(x.shape().back());
  for (size_t start = 0; start < y.size(); start += columns) {
    const std::span row = std::span(y).subspan(start, columns);
    double total = 0;
    for (double& value : row) total += value = std::exp(value);
    for (double& value : row) value /= total;
  }
  return y;
}

Executable CompileText(std::string_view text, const std::vector<std::string>& outputs = {"y"}) {
  const Program program = Program::Parse(text);
  return Compile(program, program.Find(outputs));
}

constexpr std::string_view kSoftmax = "x = input() : float32[b, n]  y = softmax(x)";

/// Sets the thread count until the end of the scope.
class ThreadCount {
 public:
  explicit ThreadCount(int count) { runtime::SetNumThreads(count); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() { runtime::SetNumThreads(before_); }

 private:
  int before_ = runtime::NumThreads();
};

TEST(Compile, AddsInEveryDtype) {
  for (const Type type : common::AllDtypes()) {
    NetBuilder b;
    const Variable x = b.CreateInput(type, {131});
    const Variable sum = b.Add(x, b.CreateInput(type, {131}));
    const Tensor left = Random({131}, type, 1);
    const Tensor right = Random({131}, type, 2);
    const Tensor result = Compile(b.Build(), {sum})({left, right})[0];
    for (int i = 0; i < 131; ++i) {
      const Scalar wanted = left.At(i).as<double>() + right.At(i).as<double>();
      ASSERT_EQ(result.At(i).ToBits(type), wanted.ToBits(type)) << Str(type, " element ", i);
    }
  }
}

TEST(Compile, OneSoftmaxKernelServesEveryShape) {
  const Executable softmax = CompileText(kSoftmax);
  EXPECT_EQ(softmax.kernels().size(), 1U);
  for (const int64_t rows : {0, 1, 7, 70}) {
    for (const int64_t columns : {0, 1, 3, 16, 67, 3001}) {
      const Tensor x = Random({rows, columns});
      const Tensor y = softmax({x})[0];
      EXPECT_EQ(y.shape(), x.shape());
      ExpectClose(y, PlainSoftmax(x));
    }
  }
}

TEST(Compile, LayerNormFromPrimitivesIsOneKernel) {
  constexpr int kWidth = 200;
  NetBuilder b;
  const auto mean = [&](const Variable& v) { return b.Scale(b.ReduceSum(v, {1}), 1.0 / kWidth); };
  const Variable x = b.CreateInput(Float(32), {9, kWidth});
  const Variable centered = b.Subtract(x, mean(x), 0);
  const Variable variance = mean(b.Multiply(centered, centered));
  const Variable y = b.Multiply(centered, b.Rsqrt(b.Scale(variance, 1, 1e-5)), 0);
  const Executable norm = Compile(b.Build(), {y});
  EXPECT_EQ(norm.kernels().size(), 1U);

  const Tensor input = Random({9, kWidth});
  Doubles wanted = ValuesOf(input);
  for (size_t start = 0; start < wanted.size(); start += kWidth) {
    const std::span row = std::span(wanted).subspan(start, kWidth);
    double center = 0;
    double spread = 1e-5;
    for (const double value : row) center += value / kWidth;
    for (const double value : row) spread += (value - center) * (value - center) / kWidth;
    for (double& value : row) value = (value - center) / std::sqrt(spread);
  }
  ExpectClose(norm({input})[0], wanted);
}

/// The five results of training batch norm, where the channel changes every `run` elements.
std::vector<Doubles> PlainBatchNorm(const std::vector<Tensor>& operands, size_t run) {
  Doubles y = ValuesOf(operands[0]);
  const Doubles scale = ValuesOf(operands[1]);
  const Doubles bias = ValuesOf(operands[2]);
  Doubles new_mean = ValuesOf(operands[3]);
  Doubles new_variance = ValuesOf(operands[4]);
  const size_t channels = scale.size();
  const double share = static_cast<double>(channels) / static_cast<double>(y.size());
  const auto channel = [&](size_t i) { return i / run % channels; };
  Doubles mean(channels);
  Doubles variance(channels);
  for (size_t i = 0; i < y.size(); ++i) mean[channel(i)] += y[i] * share;
  for (size_t i = 0; i < y.size(); ++i) y[i] -= mean[channel(i)];
  for (size_t i = 0; i < y.size(); ++i) variance[channel(i)] += y[i] * y[i] * share;
  for (size_t i = 0; i < y.size(); ++i) {
    const size_t c = channel(i);
    y[i] = y[i] / std::sqrt(variance[c] + 1e-5) * scale[c] + bias[c];
  }
  for (size_t c = 0; c < channels; ++c) {
    new_mean[c] = 0.9 * new_mean[c] + 0.1 * mean[c];
    new_variance[c] = 0.9 * new_variance[c] + 0.1 * variance[c];
  }
  return {y, mean, variance, new_mean, new_variance};
}

TEST(Compile, TrainingBatchNormIsOneKernelThatWorksInFloat32) {
  const Ints shape = {6, 5, 7, 19};
  for (const auto& [type, tolerance] :
       {std::pair(Float(32), 1e-5), {common::Float16(), 0x1p-11}, {common::BFloat16(), 0x1p-8}}) {
    for (const bool channels_last : {false, true}) {
      SCOPED_TRACE(Str(type, channels_last ? " NHWC" : " NCHW"));
      const int64_t channels = shape[channels_last ? 3 : 1];
      NetBuilder b;
      Variables in = {b.CreateInput(type, Shape(shape.begin(), shape.end()))};
      std::vector<Tensor> feeds = {Random(shape, type)};
      for (int seed = 1; seed <= 4; ++seed) {
        in.push_back(b.CreateInput(Float(32), {channels}));
        feeds.push_back(Random({channels}, Float(32), seed));
      }
      const Variables outputs = b.BatchNorm(in[0], in[1], in[2], in[3], in[4], 1e-5, 0.9,
                                            channels_last ? "NHWC" : "NCHW");
      const Executable norm = Compile(b.Build(), outputs);
      EXPECT_EQ(norm.kernels().size(), 1U);
      const std::vector<Tensor> results = norm(feeds);
      const std::vector<Doubles> wanted = PlainBatchNorm(feeds, channels_last ? 1 : 7 * 19);
      for (size_t i = 0; i < 5; ++i) ExpectClose(results[i], wanted[i], i == 0 ? tolerance : 1e-5);
    }
  }
}

TEST(Compile, AutoCastChangesNoValue) {
  for (const Type type : {common::Float16(), common::BFloat16()}) {
    NetBuilder b;
    const Variable y = b.Tanh(b.CreateInput(type, {300}));
    const Program plain = b.Build();
    Program widened = plain;
    ProgramPass::Apply(&widened, {y.id()}, common::DefaultNVGPUTarget(), {"AutoCast"});
    EXPECT_EQ(widened.size(), 3U);
    const Tensor x = Random({300}, type);
    const auto run = [&](const Program& program) {
      return Compile(program, {y}, common::DefaultHostTarget(), {"OpFusionPass"})({x})[0];
    };
    EXPECT_EQ(ValuesOf(run(widened)), ValuesOf(run(plain)));
    Doubles wanted = ValuesOf(x);
    for (double& value : wanted) value = std::tanh(value);
    ExpectClose(run(widened), wanted, std::ldexp(1.0, -type.mantissa_bits()));
  }
}

/// The positions that Python's slice picks from `length` elements.
Doubles PlainSlice(int64_t length, int64_t start, int64_t end, int64_t stride) {
  const int64_t lowest = stride > 0 ? 0 : -1;
  const auto resolve = [&](int64_t bound) {
    return std::clamp(bound < 0 ? bound + length : bound, lowest, length + lowest);
  };
  Doubles picked;
  for (int64_t i = resolve(start); (resolve(end) - i) * stride > 0; i += stride) {
    picked.push_back(static_cast<double>(i));
  }
  return picked;
}

TEST(Compile, SlicesOfASymbolicLengthFollowPython) {
  constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();
  const std::vector<Ints> slices = {{2, kEnd, 1},      {-3, kEnd, 1}, {1, -2, 3},   {-9, 5, 2},
                                    {kEnd, -kEnd, -1}, {4, 0, -2},    {-2, -7, -3}, {-1, 3, -1}};
  NetBuilder b;
  const Variable x = b.CreateInput(Float(64), {Dim::Symbol("n")});
  Variables outputs;
  for (const Ints& s : slices) outputs.push_back(b.Slice(x, {0}, {s[0]}, {s[1]}, {}, {s[2]}));
  const Executable slice = Compile(b.Build(), outputs);
  for (const int64_t length : {0, 1, 2, 5, 8, 41}) {
    const std::vector<Tensor> results =
        slice({Tensor::From({length}, PlainSlice(length, 0, length, 1))});
    for (size_t i = 0; i < slices.size(); ++i) {
      EXPECT_EQ(ValuesOf(results[i]), PlainSlice(length, slices[i][0], slices[i][1], slices[i][2]))
          << Str(ListStr(slices[i]), " of ", length);
    }
  }
}

TEST(Compile, ABadIndexThrowsAndTheNextCallWorks) {
  const Executable gather =
      CompileText("x = input() : int16[3]  i = input() : int64[k]  y = gather(x, i)");
  const auto pick = [&](const Ints& index) {
    const Tensor x = Tensor::From<int16_t>({3}, {10, 20, 30});
    return ValuesOf(gather({x, Tensor::From({std::ssize(index)}, index)})[0]);
  };
  ExpectError(ErrorKind::kIndex, "[-3, 3), got 3", [&] { pick({0, 3}); });
  ExpectError(ErrorKind::kIndex, "got -4", [&] { pick({-4}); });
  EXPECT_EQ(pick({2, -3, -2}), (Doubles{30, 10, 20}));
}

TEST(Compile, SymbolicRequirementsAreCheckedAtEachCall) {
  const Executable pairs =
      CompileText("x = input() : int32[n]  p = reshape(x) {shape=[-1, 2]}  y = argmax(p) {axis=1}");
  ExpectError(ErrorKind::kValue, "reshape: expected", [&] { pairs({Random({3}, Int(32))}); });
  EXPECT_EQ(ValuesOf(pairs({Tensor::From<int>({6}, {1, 2, 5, 5, 4, 3})})[0]), (Doubles{1, 0, 0}));
  const Executable peak = CompileText("x = input() : float32[n]  y = reduce_max(x)");
  ExpectError(ErrorKind::kValue, "at least one element", [&] { peak({Random({0})}); });
}

TEST(Compile, ResultsShareMemoryWithNothing) {
  const Tensor x = Tensor::From<float>({2}, {1, -2});
  const std::vector<Tensor> results =
      CompileText("x = input() : float32[2]  y = abs(x)", {"x", "y", "y"})({x});
  EXPECT_FALSE(results[0].Overlaps(x));
  EXPECT_FALSE(results[1].Overlaps(results[2]));
  EXPECT_EQ(ValuesOf(results[0]), (Doubles{1, -2}));
  EXPECT_EQ(ValuesOf(results[1]), (Doubles{1, 2}));
  EXPECT_EQ(ValuesOf(results[2]), (Doubles{1, 2}));
}

TEST(Compile, BadRequestsThrowAndChangeNothing) {
  Program program = Program::Parse(kSoftmax);
  const std::string before = program.str();
  const Target target = common::DefaultHostTarget();
  ExpectError(ErrorKind::kValue, "NoSuchPass",
              [&] { ProgramPass::Apply(&program, {"y"}, target, {"Decomposer", "NoSuchPass"}); });
  ExpectError(ErrorKind::kValue, "\"x\"",
              [&] { compiler::CompileInPlace(&program, {}, program.Find({"y"}), target, {}); });
  ExpectError(ErrorKind::kValue, "\"stranger\"",
              [&] { Compile(program, {Variable({Float(32), {}}, "stranger")}); });
  EXPECT_EQ(program.str(), before);
  ExpectError(ErrorKind::kValue, "length",
              [] { CompileText("y = fill_constant() {shape=[length], dtype=int8}"); });
}

TEST(Compile, APackedFuncRunsBetweenKernels) {
  const auto sort = [](const Tensor& x) {
    if (x.size() == 0) throw std::length_error("nothing to sort");
    std::ranges::sort(x.values<float>());
    return x;
  };
  Registry::Register("sort", PackedFunc::Typed(sort), /*override=*/true);
  const Executable sorted = CompileText(R"(
    x = input() : float32[n]
    a = abs(x)
    s = call_packed(a) {function="sort", results=[float32[n]]}
    y = subtract(s, a))");
  EXPECT_THROW(sorted({Random({0})}), std::length_error);
  EXPECT_EQ(ValuesOf(sorted({Tensor::From<float>({3}, {-7, 1, -2})})[0]), (Doubles{-6, 1, 5}));
}

TEST(Compile, ADeepProgramCompilesRunsAndIsFreed) {
  constexpr int kDepth = 5000;
  NetBuilder b;
  const Variable step = b.CreateInput(Int(32), {2});
  Variable total = step;
  for (int i = 1; i < kDepth; ++i) total = b.Add(total, step);
  const Tensor result = Compile(b.Build(), {total})({Tensor::From<int>({2}, {1, -3})})[0];
  EXPECT_EQ(ValuesOf(result), (Doubles{kDepth, -3 * kDepth}));
}

TEST(Threads, SumsHaveTheSameBitsForEveryCount) {
  const Executable sums = CompileText(R"(
    x = input() : float32[1500, 700]
    all = reduce_sum(x)  columns = reduce_sum(x) {dim=[0]}  rows = reduce_sum(x) {dim=[1]})",
                                      {"all", "columns", "rows"});
  const Tensor x = Random({1500, 700});
  const auto run_on = [&](int threads) {
    const ThreadCount count(threads);
    std::vector<Doubles> results;
    for (const Tensor& result : sums({x})) results.push_back(ValuesOf(result));
    return results;
  };
  const std::vector<Doubles> alone = run_on(1);
  for (const int threads : {2, 3, 16}) EXPECT_EQ(run_on(threads), alone) << threads << " threads";
  double total = 0;
  for (const float value : x.values<float>()) total += value;
  EXPECT_NEAR(alone[0][0], total, 0.01);
}

TEST(Threads, CallOneExecutableWithShapesOfTheirOwn) {
  const ThreadCount count(3);
  const Executable softmax = CompileText(kSoftmax);
  testing::OnThreads(6, [&](int thread) {
    const Tensor x = Random({1 + 30 * thread, 500 + thread}, Float(32), thread);
    const Doubles wanted = PlainSoftmax(x);
    for (int round = 0; round < 20; ++round) ExpectClose(softmax({x})[0], wanted);
  });
}

TEST(Threads, CompileAtOnce) {
  testing::OnThreads(4, [](int thread) {
    for (int round = 0; round < 3; ++round) {
      const int factor = 10 * thread + round;
      const Executable scale =
          CompileText(Str("x = input() : int32[2]  y = scale(x) {scale=", factor, "}"));
      EXPECT_EQ(ValuesOf(scale({Tensor::From<int>({2}, {1, -1})})[0]),
                (Doubles{1.0 * factor, -1.0 * factor}));
    }
  });
}

}  // namespace
}  // namespace cinn::frontend
