// NetBuilder's methods: the op that each makes, its result types, and its errors.
#include <gtest/gtest.h>

#include <limits>

#include "cinn/frontend/net_builder.h"
#include "cinn/graph/op.h"
#include "expect_error.h"

namespace cinn::frontend {
namespace {

using enum ErrorKind;
using testing::ExpectError;

class Builder : public ::testing::Test {
 protected:
  Variable In(Shape shape, std::string_view dtype = "float32") {
    return b.CreateInput(dtype, std::move(shape));
  }
  static void Gives(const Variable& result, std::string_view type) {
    EXPECT_EQ(result->str(), type);
  }
  static void Give(const Variables& results, std::string_view types) {
    EXPECT_EQ(Join(TypesOf(results)), types);
  }
  /// The op type of the newest instruction.
  std::string_view LastOp() { return b.TakeInstructions().back()->op_type(); }
  /// The messages of what the newest instruction leaves to be checked at run time.
  std::string Deferred() {
    return Join(Infer(*b.TakeInstructions().back()).requirements, "; ",
                &runtime::Requirement::message);
  }

  NetBuilder b{"test"};
  const Dim n = Dim::Symbol("n");
  const Variable x = In({2, 3, 4});
  const Variable scalar = In({});
};

/// Which dtypes a method takes: b for bool, i for integers, f for floats.
template <class Method>
struct Signature {
  Method method;
  std::string_view op_type;
  std::string_view takes;
  bool gives_bool = false;

  bool Takes(Type type) const {
    const char number = type.is_float() ? 'f' : 'i';
    return takes.find(type.is_bool() ? 'b' : number) != std::string_view::npos;
  }
};

TEST_F(Builder, UnaryOpsInEveryDtype) {
  using B = NetBuilder;
  // clang-format off
  const std::vector<Signature<Variable (B::*)(B::In)>> signatures = {
      {&B::Abs, "abs", "bif"},        {&B::Negative, "negative", "if"},
      {&B::Sign, "sign", "if"},       {&B::Reciprocal, "reciprocal", "f"},
      {&B::Sqrt, "sqrt", "f"},        {&B::Identity, "identity", "bif"},
      {&B::Rsqrt, "rsqrt", "f"},      {&B::Cbrt, "cbrt", "f"},    {&B::Exp, "exp", "f"},
      {&B::Erf, "erf", "f"},          {&B::Log, "log", "f"},      {&B::Log2, "log2", "f"},
      {&B::Log10, "log10", "f"},      {&B::Floor, "floor", "if"}, {&B::Ceil, "ceil", "if"},
      {&B::Round, "round", "if"},     {&B::Trunc, "trunc", "if"}, {&B::Sin, "sin", "f"},
      {&B::Cos, "cos", "f"},          {&B::Tan, "tan", "f"},      {&B::Sinh, "sinh", "f"},
      {&B::Cosh, "cosh", "f"},        {&B::Tanh, "tanh", "f"},    {&B::Asin, "asin", "f"},
      {&B::Acos, "acos", "f"},        {&B::Atan, "atan", "f"},    {&B::Asinh, "asinh", "f"},
      {&B::Acosh, "acosh", "f"},      {&B::Atanh, "atanh", "f"},  {&B::Relu, "relu", "if"},
      {&B::Relu6, "relu6", "if"},     {&B::Gelu, "gelu", "f"},    {&B::Clz, "clz", "i"},
      {&B::Sigmoid, "sigmoid", "f"},  {&B::Popc, "popc", "i"},
      {&B::IsNan, "isnan", "bif", true},       {&B::IsInf, "isinf", "bif", true},
      {&B::IsFinite, "isfinite", "bif", true}, {&B::LogicalNot, "logical_not", "bif", true},
      {&B::BitwiseNot, "bitwise_not", "bi"}};
  // clang-format on
  for (const auto& signature : signatures) {
    for (const Type type : common::AllDtypes()) {
      const auto call = [&] { return (b.*signature.method)(b.CreateInput(type, {n, 3})); };
      if (signature.Takes(type)) {
        Gives(call(), Str(signature.gives_bool ? Bool() : type, "[n, 3]"));
        EXPECT_EQ(LastOp(), signature.op_type);
      } else {
        ExpectError(kType, Str(signature.op_type, ": expected "), call);
      }
    }
  }
}

TEST_F(Builder, BinaryOpsInEveryDtype) {
  using B = NetBuilder;
  const std::vector<Signature<Variable (B::*)(B::In, B::In, int)>> signatures = {
      {&B::Add, "elementwise_add", "bif"},
      {&B::ElementwiseAdd, "elementwise_add", "bif"},
      {&B::Subtract, "subtract", "if"},
      {&B::Multiply, "elementwise_mul", "bif"},
      {&B::ElementwiseMul, "elementwise_mul", "bif"},
      {&B::Divide, "divide", "if"},
      {&B::FloorDivide, "floor_divide", "if"},
      {&B::Mod, "mod", "if"},
      {&B::Remainder, "remainder", "if"},
      {&B::Pow, "pow", "if"},
      {&B::Atan2, "atan2", "f"},
      {&B::Max, "max", "bif"},
      {&B::Min, "min", "bif"},
      {&B::LogicalAnd, "logical_and", "bif", true},
      {&B::LogicalOr, "logical_or", "bif", true},
      {&B::LogicalXor, "logical_xor", "bif", true},
      {&B::BitwiseAnd, "bitwise_and", "bi"},
      {&B::BitwiseOr, "bitwise_or", "bi"},
      {&B::BitwiseXor, "bitwise_xor", "bi"},
      {&B::LeftShift, "left_shift", "i"},
      {&B::RightShift, "right_shift", "i"},
      {&B::LogicalRightShift, "logical_right_shift", "i"},
      {&B::Equal, "equal", "bif", true},
      {&B::NotEqual, "not_equal", "bif", true},
      {&B::GreaterThan, "greater_than", "bif", true},
      {&B::GreaterEqual, "greater_equal", "bif", true},
      {&B::LessThan, "less_than", "bif", true},
      {&B::LessEqual, "less_equal", "bif", true}};
  for (const auto& signature : signatures) {
    for (const Type type : common::AllDtypes()) {
      const auto call = [&] {
        return (b.*signature.method)(b.CreateInput(type, {n, 1}), b.CreateInput(type, {3}), -1);
      };
      if (signature.Takes(type)) {
        Gives(call(), Str(signature.gives_bool ? Bool() : type, "[n, 3]"));
        EXPECT_EQ(LastOp(), signature.op_type);
      } else {
        ExpectError(kType, Str(signature.op_type, ": expected "), call);
      }
    }
  }
}

TEST_F(Builder, Broadcasting) {
  Gives(b.Add(x, In({3}), 1), "float32[2, 3, 4]");
  Gives(b.Add(In({2, 5}), In({1, 1, 4}), 0), "float32[2, 5, 4]");
  Gives(b.Add(scalar, scalar), "float32[]");
  Gives(b.Add(In({0, 1}), In({1, 3})), "float32[0, 3]");
  ExpectError(kValue, "add: expected shapes that broadcast, got [2, 3, 4] and [3]",
              [&] { b.Add(x, In({3})); });
  ExpectError(kValue, "and [n]", [&] { b.Add(x, In({n})); });
  ExpectError(kAxis, "[0, 2], got 3", [&] { b.Add(x, In({4}), 3); });
  ExpectError(kAxis, "[0, 0], got 1", [&] { b.Add(x, x, 1); });
  ExpectError(kAxis, "got -2", [&] { b.Add(x, In({3}), -2); });
  ExpectError(kType, "got float32 and float64", [&] { b.Add(x, In({4}, "float64")); });
}

TEST_F(Builder, Reductions) {
  Gives(b.ReduceSum(x), "float32[1]");
  Gives(b.Op("reduce_sum", {x}), "float32[]");
  Gives(b.ReduceProd(x, {}, true), "float32[1, 1, 1]");
  Gives(b.ReduceMax(x, {-1, 0}), "float32[3]");
  Gives(b.ReduceMin(x, {1}, true), "float32[2, 1, 4]");
  Gives(b.ReduceSum(In({0, 2}, "int8"), {0}), "int8[2]");
  Gives(b.ReduceSum(scalar), "float32[1]");
  Gives(b.ReduceAny(In({n, 2}, "bool"), {1}), "bool[n]");
  Gives(b.Argmax(x, -2), "int32[2, 4]");
  Gives(b.Argmin(x, 0, true), "int32[1, 3, 4]");
  Gives(b.Argmax(In({5}), 0), "int32[1]");
  ExpectError(kType, "reduce_all: expected the bool", [&] { b.ReduceAll(x); });
  ExpectError(kAxis, "reduce_sum: expected an axis in [-3, 3), got 3",
              [&] { b.ReduceSum(x, {3}); });
  ExpectError(kValue, "distinct axes, got [2, -1]", [&] { b.ReduceSum(x, {2, -1}); });
  ExpectError(kValue, "reduce_max: expected at least one", [&] { b.ReduceMax(In({0})); });
  ExpectError(kValue, "argmin: expected at least one", [&] { b.Argmin(In({0}), 0); });
  ExpectError(kValue, "fit int32", [&] { b.Argmax(In({int64_t{1} << 32}), 0); });
}

TEST_F(Builder, Constants) {
  using Rows = std::vector<std::vector<int>>;
  EXPECT_EQ(b.FillConstant({2}, 0, "zeros", "float16", false).id(), "zeros");
  Gives(b.FillConstant({n, 2}, 1.5F), "float32[n, 2]");
  Gives(b.FillConstant({}, "-inf", "", "bfloat16"), "bfloat16[]");
  Gives(b.Constant(true), "bool[1]");
  Gives(b.Constant(2, "", "float64"), "float64[1]");
  Gives(b.Constant(Rows{{1, 2, 3}, {4, 5, 6}}), "int32[2, 3]");
  Gives(b.Constant(Rows{}), "int32[0, 0]");
  Gives(b.Constant(std::vector{true, false}, "", "uint8"), "uint8[2]");
  Gives(b.Arange(0, 1, 0.25, "float32"), "float32[4]");
  Gives(b.Arange(10, 0, -3, "int64"), "int64[4]");
  Gives(b.Arange(3, 0, 1, "int8"), "int8[0]");
  ExpectError(kValue, "rows of one length, got 1 and 2", [&] { b.Constant(Rows{{1}, {2, 3}}); });
  ExpectError(kValue, "arange: expected a step", [&] { b.Arange(0, 1, 0, "int32"); });
  ExpectError(kValue, "fill_constant: expected a number",
              [&] { b.FillConstant({}, "a", "", "bool"); });
  ExpectError(kType, "fill_constant: expected a dtype", [&] { b.FillConstant({}, 1, "", "real"); });
  ExpectError(kValue, "0 or more", [&] { b.FillConstant({-1}, 1); });
  ExpectError(kValue, "overflows", [&] { b.FillConstant({1 << 30, 1 << 30, 4}, 1); });
}

TEST_F(Builder, Elementwise) {
  Gives(b.Cast(x, "uint16"), "uint16[2, 3, 4]");
  Gives(b.BitcastConvert(x, "int32"), "int32[2, 3, 4]");
  Gives(b.BitcastConvert(scalar, "uint8"), "uint8[4]");
  Gives(b.BitcastConvert(In({n, 2}), "float64"), "float64[n]");
  Gives(b.Select(In({3, 1}, "bool"), x, scalar), "float32[2, 3, 4]");
  Gives(b.Scale(scalar, 2, 1), "float32[]");
  Gives(b.Sum({x, x, x}), "float32[2, 3, 4]");
  Gives(b.IsClose(x, x), "bool[2, 3, 4]");
  Gives(b.Relu6(x, 6.0F), "float32[2, 3, 4]");
  ExpectError(kType, "cast: expected a dtype", [&] { b.Cast(x, "half"); });
  ExpectError(kType, "cast: expected a dtype", [&] { b.Cast(x, Int(3)); });
  ExpectError(kValue, "last axis of length 2", [&] { b.BitcastConvert(x, "int64"); });
  ExpectError(kType, "select: the condition", [&] { b.Select(x, x, x); });
  ExpectError(kValue, "sum: expected at least one operand", [&] { b.Sum({}); });
}

TEST_F(Builder, Reshaping) {
  Gives(b.Reshape(x, {0, -1}), "float32[2, 12]");
  Gives(b.Reshape(In({n, 6}), {-1, 2}), "float32[3*n, 2]");
  Gives(b.Reshape(In({1}), {}), "float32[]");
  Gives(b.Reshape(In({2, 0}), {0, 7}), "float32[0, 7]");
  Gives(b.Squeeze(In({1, n, 1})), "float32[n]");
  Gives(b.Squeeze(In({1, 2, 1}), {-1}), "float32[1, 2]");
  Gives(b.Squeeze(In({1, 1})), "float32[1]");
  Gives(b.Squeeze(scalar), "float32[1]");
  Gives(b.ExpandDims(x, {-1, 1}), "float32[2, 1, 3, 4, 1]");
  ExpectError(kValue, "reshape: expected a shape of 24", [&] { b.Reshape(x, {5, -1}); });
  ExpectError(kValue, "at most one -1", [&] { b.Reshape(x, {-1, -1}); });
  ExpectError(kValue, "0 or more", [&] { b.Reshape(x, {-2, -12}); });
  ExpectError(kValue, "squeeze: expected length 1 along axis 1", [&] { b.Squeeze(x, {1}); });
  ExpectError(kAxis, "squeeze: expected an axis", [&] { b.Squeeze(scalar, {1}); });
  ExpectError(kAxis, "expand_dims: expected an axis in [-4, 4)", [&] { b.ExpandDims(x, {4}); });
}

TEST_F(Builder, Rearranging) {
  Gives(b.Transpose(x, {2, 0, -2}), "float32[4, 2, 3]");
  Gives(b.BroadcastTo(In({3}), {3, 5}), "float32[3, 5]");
  Gives(b.BroadcastTo(In({3, 1}), {2, 3, n}), "float32[2, 3, n]");
  Gives(b.BroadcastTo(In({2, 4}), {2, 3, 4}, {0, 2}), "float32[2, 3, 4]");
  Gives(b.Concat({x, In({2, n, 4}), x}, -2), "float32[2, n + 6, 4]");
  Gives(b.Flip(x, {0, -1}), "float32[2, 3, 4]");
  Gives(b.Repeat(In({n, 2}), 3, 0), "float32[3*n, 2]");
  Give(b.Split(x, {2}, 2), "float32[2, 3, 2], float32[2, 3, 2]");
  Give(b.Split(In({n}), std::vector{2, -1}), "float32[2], float32[n - 2]");
  Give(b.Meshgrid({In({n}), scalar}), "float32[n, 1], float32[n, 1]");
  ExpectError(kValue, "transpose: expected a permutation", [&] { b.Transpose(x, {1, 0}); });
  ExpectError(kValue, "distinct", [&] { b.Transpose(x, {1, 1, 0}); });
  ExpectError(kValue, "at least 3 dimensions", [&] { b.BroadcastTo(x, {4}); });
  ExpectError(kValue, "stretches to", [&] { b.BroadcastTo(x, {2, 6, 4}); });
  ExpectError(kValue, "concat: expected shapes that differ", [&] { b.Concat({x, In({2, 3})}); });
  ExpectError(kAxis, "concat: expected a tensor with an axis 0", [&] { b.Concat({scalar}); });
  ExpectError(kValue, "repeat: expected 0 or more", [&] { b.Repeat(x, -1, 0); });
  for (const Ints& sections : {Ints{2}, Ints{1, 1}, Ints{4, -1}, Ints{-1, -1}, Ints{5, -2}}) {
    ExpectError(kValue, "split: expected sections", [&] { b.Split(x, sections, 1); });
  }
  ExpectError(kValue, "meshgrid: expected 0-D or 1-D", [&] { b.Meshgrid({x}); });
}

TEST_F(Builder, Indexing) {
  constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();
  Gives(b.Slice(x, {2}, {-3}, {100}), "float32[2, 3, 3]");
  Gives(b.Slice(x, {}, std::vector{1, 0}, std::vector{2, 2}), "float32[1, 2, 4]");
  Gives(b.Slice(x, {2}, {kEnd}, {-kEnd - 1}, {}, {-3}), "float32[2, 3, 2]");
  Gives(b.Slice(x, {1}, {1}, {2}, {}, {}, {1}), "float32[2, 4]");
  Gives(b.Slice(In({5}), {0}, {1}, {2}, {}, {}, {0}), "float32[1]");
  Gives(b.Slice(In({n}), {0}, {1}, {kEnd}), "float32[max(n - 1, 0)]");
  Gives(b.Gather(x, In({7}, "int32"), 1), "float32[2, 7, 4]");
  Gives(b.Gather(x, In({1, 3, 9}, "int64"), -1), "float32[2, 3, 9]");
  ExpectError(kValue, "slice: expected strides", [&] { b.Slice(x, {0}, {0}, {1}, {}, {0}); });
  ExpectError(kValue, "for each of the axes", [&] { b.Slice(x, {0, 1}, {0}, {1}); });
  ExpectError(kValue, "decrease_axis 1, got 3", [&] { b.Slice(x, {0}, {0}, {1}, {}, {}, {1}); });
  ExpectError(kType, "gather: the index", [&] { b.Gather(x, In({2})); });
  ExpectError(kValue, "broadcasts to", [&] { b.Gather(x, In({5, 2, 4}, "int8")); });
  ExpectError(kValue, "elements to pick", [&] { b.Gather(In({0}), In({1}, "int8")); });
}

TEST_F(Builder, Network) {
  const Variable image = In({n, 3, 5, 7}, "float16");
  const Variable three = In({3});
  const Variable seven = In({7});
  Gives(b.Softmax(image, {1}, "accurate", "NCHW"), "float16[n, 3, 5, 7]");
  Give(b.BatchNorm(image, three, three, three, three),
       "float16[n, 3, 5, 7], float32[3], float32[3], float32[3], float32[3]");
  EXPECT_EQ(LastOp(), "batch_norm_train");
  Give(b.BatchNorm(image, seven, seven, seven, seven, 1e-5, 0.9, "NHWC", true),
       "float16[n, 3, 5, 7]");
  EXPECT_EQ(LastOp(), "batch_norm");
  ExpectError(kAxis, "softmax: expected an axis", [&] { b.Softmax(x, {3}); });
  ExpectError(kValue, "got \"slow\"", [&] { b.Softmax(x, {0}, "slow"); });
  ExpectError(kValue, "got float32[7]", [&] { b.BatchNorm(image, three, three, three, seven); });
  ExpectError(kValue, "got \"CHWN\"",
              [&] { b.BatchNorm(image, three, three, three, three, 0, 0, "CHWN"); });
}

TEST_F(Builder, WhatSymbolsLeaveOpenIsCheckedLater) {
  b.Reshape(In({n, 4}), {-1, 2});
  EXPECT_EQ(Deferred(), "");
  b.ReduceMax(In({n}));
  EXPECT_EQ(Deferred(), "reduce_max: expected at least one element along axis 0, got float32[n]");
  b.Split(In({n}), {2});
  EXPECT_TRUE(Deferred().starts_with("split: expected sections that divide the length n"));
}

TEST_F(Builder, AFailedCallChangesNothing) {
  const Placeholder stray(Int(8), {2}, "stray");
  b.FillConstant({}, 1, "taken");
  ExpectError(kType, "one dtype", [&] { b.Add(x, stray); });
  ExpectError(kValue, "named \"taken\"", [&] { b.Append("abs", {stray}, {}, {"taken"}); });
  ExpectError(kValue, "named \"taken\"", [&] { b.CreateInput(Int(8), {}, "taken"); });
  ExpectError(kValue, "used twice",
              [&] { b.Append("split", {x}, {attr::kSections({2})}, {"a", "a"}); });
  ExpectError(kValue, "unknown op \"frobnicate\"", [&] { b.Op("frobnicate", {x}); });
  ExpectError(kValue, "expected 1 operands, got 2", [&] { b.Op("exp", {x, x}); });
  ExpectError(kValue, "got \"axis\"", [&] { b.Op("exp", {x}, {attr::kAxis(0)}); });
  ExpectError(kType, "expected a list of ints for the attribute axis, got an int",
              [&] { b.Op("reverse", {x}, {attr::kAxis(0)}); });
  const Program program = b.Build();
  EXPECT_EQ(program.size(), 1U);
  EXPECT_EQ(program.GetInputs(), (Variables{x, scalar}));
  EXPECT_EQ(b.Build().size(), 0U);
  ExpectError(kIndex, "got 1", [&] { program[1]; });
}

TEST_F(Builder, OperandsMustBelongToTheProgram) {
  NetBuilder other;
  const Variable foreign = other.Exp(x);
  EXPECT_EQ(other.Build().GetInputs(), Variables{x});
  ExpectError(kValue, "another program", [&] { b.Exp(foreign); });
  ExpectError(kValue, "empty handle", [&] { b.Exp({}); });
  ExpectError(kValue, "empty handle", [&] { b.CreateInput(Variable()); });
  ExpectError(kValue, "\"p\" is int8[3, 1] in this program, got int8[5]",
              [&] { b.Add(Placeholder(Int(8), {3, 1}, "p"), Placeholder(Int(8), {5}, "p")); });
  b.CreateInput(foreign);
  Gives(b.Exp(foreign), "float32[2, 3, 4]");
}

TEST_F(Builder, AnAppendedInstructionIsCheckedAgain) {
  b.ReduceSum(x, {0});
  const Instruction sum = b.Build()[0];
  b.AppendInstruction(sum);
  EXPECT_EQ(b.Build().GetInputs(), Variables{x});
  sum->Set(attr::kDim({1}));
  ExpectError(kValue, "expected results of float32[2, 4]", [&] { b.AppendInstruction(sum); });
}

TEST_F(Builder, GeneratedIdsAvoidChosenOnes) {
  ResetNameId();
  NetBuilder fresh;
  const Variable first = fresh.CreateInput(Float(32), {}, "var_0");
  fresh.CreateInput(Float(32), {}, "var_1");
  EXPECT_EQ(fresh.Exp(first).id(), "var_2");
}

}  // namespace
}  // namespace cinn::frontend
