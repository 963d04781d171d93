// The program passes, as text in and text out.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "cinn/frontend/net_builder.h"
#include "cinn/graph/op.h"
#include "cinn/pass/passes.h"
#include "rewrites.h"

namespace cinn::pass {
namespace {

using frontend::Instruction;
using frontend::Operation;
using frontend::Variable;

TEST(AutoCast, PutsCastsAroundListedOps) {
  Rewrites(AutoCast, "y = log(h)",
           "t0 = cast(h) {dtype=float32}  t1 = log(t0)  y = cast(t1) {dtype=float16}");
  Rewrites(AutoCast, "y = reduce_sum(brain) {dim=[1]}",
           R"(t0 = cast(brain) {dtype=float32}
              t1 = reduce_sum(t0) {dim=[1]}
              y = cast(t1) {dtype=bfloat16})");
  Keeps(AutoCast, "a = log(x)  b = tan(h)  d = mod(h, h)  e = reduce_max(h)  f = max(h, h)");
}

TEST(AutoCast, WidensTheOpsThatCinnDoes) {
  for (const char* name : {"sin",
                           "cos",
                           "sinh",
                           "cosh",
                           "tanh",
                           "asin",
                           "acos",
                           "atan",
                           "asinh",
                           "acosh",
                           "atanh",
                           "exp",
                           "log",
                           "log2",
                           "log10",
                           "sqrt",
                           "rsqrt",
                           "cbrt",
                           "erf",
                           "pow",
                           "remainder",
                           "reduce_sum",
                           "reduce_prod",
                           "sigmoid",
                           "sum",
                           "softmax",
                           "gelu",
                           "batch_norm",
                           "batch_norm_train",
                           "batch_norm_grad"}) {
    EXPECT_TRUE(FindSpelling(name).widens) << name;
  }
}

TEST(AutoCast, LeavesBatchNormStatisticsInFloat32) {
  Rewrites(AutoCast, "y, m, v, new_m, new_v = batch_norm_train(h, c, c, c, c)",
           R"(t0 = cast(h) {dtype=float32}
              t1, t2, t3, t4, t5 = batch_norm_train(t0, c, c, c, c)
              y = cast(t1) {dtype=float16}
              m = identity(t2)  v = identity(t3)  new_m = identity(t4)  new_v = identity(t5))");
}

TEST(AutoCast, DecomposedBatchNormCastsOnceEachWay) {
  for (const char* input : {"h", "brain"}) {
    for (const char* call : {"y = batch_norm(", "y, m, v, new_m, new_v = batch_norm_train("}) {
      const Program original = Parse(Str(call, input, ", c, c, c, c)"));
      const Program program = Decomposer(AutoCast(original, {"y"}), {"y"});
      std::vector<std::string> touch_halves;
      for (const Instruction& op : program.instructions()) {
        EXPECT_TRUE(op->def->value) << op->str();
        const auto is_half = [](const Variable& v) { return v.type().is_half(); };
        if (std::ranges::any_of(op->inputs, is_half) || std::ranges::any_of(op->outputs, is_half)) {
          touch_halves.emplace_back(op->op_type());
        }
      }
      EXPECT_EQ(Join(touch_halves), "cast, cast");
      EXPECT_EQ(program.Find({"y"})[0]->str(), original.Find({input})[0]->str());
    }
  }
}

TEST(Decomposer, ExpandsCompositesAndKeepsTheirIds) {
  Rewrites(Decomposer, "y = relu(row)  z = exp(y)",
           "t0 = fill_constant() {shape=[4], dtype=float32}  y = max(row, t0)  z = exp(y)");
  Rewrites(Decomposer, "y = softmax(x)", R"(
    t0 = reduce_max(x) {dim=[-1], keep_dim=true}  t1 = subtract(x, t0)  t2 = exp(t1)
    t3 = reduce_sum(t2) {dim=[-1], keep_dim=true}  y = divide(t2, t3))");
  Rewrites(Decomposer, "p, q = meshgrid(c, row)", R"(
    p = broadcast_to(c) {out_shape=[3, 4], broadcast_axes=[0]}
    q = broadcast_to(row) {out_shape=[3, 4], broadcast_axes=[1]})");
}

TEST(Decomposer, BroadcastsOnlyForAdd) {
  Rewrites(Decomposer, "y = sum(x, row, one)", R"(
    t0 = broadcast_to(row) {out_shape=[2, 3, 4], broadcast_axes=[2]}
    t1 = elementwise_add(x, t0)  y = elementwise_add(t1, one))");
  Keeps(Decomposer, "a = subtract(x, row)  b = subtract(x, row)  d = elementwise_add(x, one)",
        {"a"});
}

TEST(Decomposer, LeavesTheOpsThatAreNotChosen) {
  const Pass only_sum = [](const Program& program, const IdSet& fetched) {
    return Decompose(program, fetched, [](const Operation& op) { return op.op_type() == "sum"; });
  };
  Rewrites(only_sum, "a = sum(x, row)  y = gelu(a)", "a = elementwise_add(x, row)  y = gelu(a)");
}

TEST(RemoveIdentity, DropsWhatChangesNothing) {
  for (const char* op :
       {"identity(x)", "scale(x)", "cast(x) {dtype=float32}", "reshape(x) {shape=[0, 3, -1]}",
        "transpose(x) {axis=[0, 1, -1]}", "broadcast_to(x) {out_shape=[2, 3, 4]}", "concat(x)",
        "slice(x) {starts=[0], ends=[9]}", "split(x) {num_or_sections=[1]}", "repeat(x)"}) {
    Rewrites(RemoveIdentity, Str("a = ", op, " y = exp(a)"), "y = exp(x)");
  }
  Rewrites(RemoveIdentity, "y = reduce_max(one) {dim=[0]}", "y = reshape(one)");
}

TEST(RemoveIdentity, KeepsWhatOnlyLooksLikeIt) {
  for (const char* op :
       {"scale(x) {bias=1}", "scale(x) {scale=-1}", "transpose(square) {axis=[1, 0]}",
        "broadcast_to(square) {out_shape=[n, n], broadcast_axes=[1, 0]}", "reverse(x) {axis=[0]}",
        "slice(x) {starts=[9], ends=[-9], strides=[-1]}", "reduce_sum(square) {dim=[0]}",
        "call_packed(x) {results=[float32[2, 3, 4]]}"}) {
    Keeps(RemoveIdentity, Str("a = ", op, " y = exp(a)"));
  }
}

TEST(RemoveIdentity, DropsAFactorOfOne) {
  const auto fill = [](int value) {
    return Str("f = fill_constant() {shape=[], value=", value, ", dtype=float32}  ");
  };
  const char* product = "a = elementwise_mul(f, x)  y = exp(a)";
  Rewrites(RemoveIdentity, fill(1) + product, "y = exp(x)");
  Keeps(RemoveIdentity, fill(2) + product);
}

TEST(RemoveIdentity, ResultsKeepTheirIds) {
  Rewrites(RemoveIdentity, "a = exp(x)  b = identity(a)  d = abs(a)  y = identity(b)",
           "y = exp(x)  d = abs(y)");
  Rewrites(RemoveIdentity, "a = exp(x)  y = identity(a)  z = identity(a)",
           "y = exp(x)  z = identity(y)");
  Keeps(RemoveIdentity, "a = exp(x)  y = identity(a)", {"a", "y"});
  Keeps(RemoveIdentity, "y = identity(x)");
}

TEST(CastCollapsing, JoinsOnlyThroughAWiderType) {
  const std::string_view up = "a = cast(h) {dtype=float64} ";
  Rewrites(CastCollapsing, Str(up, "y = cast(a) {dtype=int8}"), "y = cast(h) {dtype=int8}");
  Rewrites(CastCollapsing, Str(up, "b = cast(a) {dtype=float16}  y = exp(b)"), "y = exp(h)");
  Rewrites(CastCollapsing, Str(up, "y = cast(a) {dtype=int8}"), Str(up, "y = cast(h) {dtype=int8}"),
           {"a"});
  Keeps(CastCollapsing, "a = cast(x) {dtype=float16}  y = cast(a) {dtype=float32}");
}

TEST(CastCollapsing, NoChainOfDtypesChangesAValue) {
  std::vector<Scalar> probes = {0, 0.3, -2.5, NAN, 1e-7, 2049 + 0x1p-30, 1e39};
  for (int bit = 0; bit < 64; ++bit) {
    const uint64_t power = uint64_t{1} << bit;
    probes.insert(probes.end(), {power - 1, power + 1, static_cast<int64_t>(0 - power)});
  }
  int joined = 0;
  for (const Type from : common::AllDtypes()) {
    for (const Type through : common::AllDtypes()) {
      for (const Type to : common::AllDtypes()) {
        frontend::NetBuilder b;
        b.Cast(b.Cast(b.CreateInput(from, {}), through), to);
        if (CastCollapsing(b.Build(), {}).size() == 2) continue;
        ++joined;
        for (const Scalar probe : probes) {
          const Scalar value = probe.CastTo(from);
          ASSERT_EQ(value.CastTo(through).ToBits(to), value.ToBits(to))
              << Str(value, " from ", from, " through ", through, " to ", to);
        }
      }
    }
  }
  EXPECT_GT(joined, 500);
}

TEST(TransposeCollapsing, ComposesPermutations) {
  const std::string_view first = "a = transpose(x) {axis=[1, 2, 0]} ";
  Rewrites(TransposeCollapsing, Str(first, "y = transpose(a) {axis=[0, -1, 1]}"),
           "y = transpose(x) {axis=[1, 0, 2]}");
  Rewrites(TransposeCollapsing, Str(first, "b = transpose(a) {axis=[2, 0, 1]}  y = exp(b)"),
           "y = exp(x)");
  Keeps(TransposeCollapsing, Str(first, "b = exp(a)  y = transpose(b) {axis=[2, 0, 1]}"));
}

TEST(AutoBroadcast, StretchesEachOperand) {
  Rewrites(AutoBroadcast, "y = less_than(c, x) {axis=1}",
           "t0 = broadcast_to(c) {out_shape=[2, 3, 4], broadcast_axes=[1]}  y = less_than(t0, x)");
  Rewrites(AutoBroadcast, "y = pow(row, one)",
           "t0 = broadcast_to(one) {out_shape=[4], broadcast_axes=[0]}  y = pow(row, t0)");
  Keeps(AutoBroadcast, "i = input() : int8[5]  a = max(x, x)  y = gather(x, i)");
}

TEST(ConstantFolding, MovesAFillThroughViews) {
  const std::string_view fill = "f = fill_constant() {shape=[6], value=-0.0, dtype=float16} ";
  Rewrites(ConstantFolding,
           Str(fill, "a = reshape(f) {shape=[2, 3]}  y = broadcast_to(a) {out_shape=[n, 2, 3]}"),
           "y = fill_constant() {shape=[n, 2, 3], value=-0.0, dtype=float16}");
  Keeps(ConstantFolding, Str(fill, "y = exp(f)  z = bitcast_convert(f) {dtype=int16}"));
  Keeps(ConstantFolding, "a = arange() {stop=4, dtype=int8}  y = reverse(a) {axis=[0]}");
}

TEST(ConstantFolding, ReshapesValuesWithoutRepeatingThem) {
  const std::string_view values = "a = assign_value() {values=int8[2](1, 2)} ";
  Rewrites(ConstantFolding, Str(values, "y = expand_dims(a) {axes=[0]}"),
           "y = assign_value() {values=int8[1, 2](1, 2)}");
  Keeps(ConstantFolding, Str(values, "y = broadcast_to(a) {out_shape=[9, 2]}"));
}

TEST(FillConstantRewriter, FoldsTheListedOps) {
  const std::string_view fill = "f = fill_constant() {shape=[6], value=-0.5, dtype=float32} ";
  Rewrites(FillConstantRewriter, Str(fill, R"(
    a = abs(f)  b = scale(a) {scale=4, bias=-1}  d = log(b)  e = tanh(d)
    g = slice(e) {starts=[1], ends=[3]}  i = scale(g) {bias=7.5}  y = cast(i) {dtype=int8})"),
           "y = fill_constant() {shape=[2], value=7, dtype=int8}");
  Keeps(FillConstantRewriter, Str(fill, "a = exp(f)  b = max(f, f)  d = abs(x)"));
}

TEST(FillConstantFolding, SharesNothingButFills) {
  const std::string_view fill = "fill_constant() {shape=[4], dtype=float32} ";
  Rewrites(FillConstantFolding, Str("a = ", fill, "b = ", fill, "y = exp(a)  z = exp(b)"),
           Str("a = ", fill, "y = exp(a)  z = exp(a)"));
  Keeps(FillConstantFolding,
        Str("a = ", fill,
            "b = fill_constant() {shape=[4], value=-0.0, dtype=float32}  y = max(a, b)"));
}

TEST(ExpandZeroDim, ReshapesOnlyAtTheEnds) {
  Rewrites(ExpandZeroDim, "s = input() : float32[]  a = exp(s)  y = max(a, s)  z = pow(row, a)", R"(
    s = input() : float32[]  t0 = reshape(s) {shape=[1]}  t1 = exp(t0)  t2 = max(t1, t0)
    y = reshape(t2)  z = pow(row, t1))");
  Keeps(ExpandZeroDim, "a = exp(one)  y = reduce_sum(x) {at_least_1d=true}");
}

TEST(InferShape, FollowsAChangedInput) {
  const Program program = Parse("a = exp(row)  y = concat(a, a)");
  program.Find({"row"})[0]->shape = {5};
  EXPECT_EQ(InferShape(program, {}).Find({"y"})[0]->str(), "float32[10]");
  Keeps(InferShape, "a = exp(row)  y = concat(a, a)");
}

TEST(ReduceSplit, SplitsManyLeadingRows) {
  const std::string_view tall = "tall = input() : float32[50, 40, n] ";
  Rewrites(ReduceSplit, Str(tall, "y = reduce_sum(tall) {dim=[0, 1]}"), Str(tall, R"(
    t0 = reshape(tall) {shape=[50, 40, n]}  t1 = reduce_sum(t0) {dim=[0]}
    y = reduce_sum(t1) {dim=[0]})"));
  Keeps(ReduceSplit, Str(tall, R"(prime = input() : float32[4099, 2]
    a = reduce_sum(tall) {dim=[0]}  b = reduce_sum(tall) {dim=[1, 2]}  d = reduce_sum(prime) {dim=[0]})"));
}

TEST(CommonSubexpressionElimination, SharesWholeChains) {
  Rewrites(CommonSubexpressionElimination,
           "a = exp(x)  b = exp(x)  d = abs(a)  e = abs(b)  y = max(d, e)",
           "a = exp(x)  d = abs(a)  y = max(d, d)");
  Rewrites(CommonSubexpressionElimination, "y = exp(x)  z = exp(x)", "y = exp(x)  z = identity(y)");
}

TEST(CommonSubexpressionElimination, SeesThroughSpellings) {
  for (const auto& [first, second] :
       {std::pair("elementwise_add(x, c) {axis=1}", "elementwise_add(c, x) {axis=1}"),
        {"reshape(row) {shape=[1, -1]}", "expand_dims(row) {axes=[0]}"},
        {"fill_constant() {value=1, dtype=float16}",
         "fill_constant() {value=1.0, dtype=float16}"}}) {
    Rewrites(CommonSubexpressionElimination, Str("a = ", first, " b = ", second, " y = pow(a, b)"),
             Str("a = ", first, " y = pow(a, a)"));
  }
}

TEST(CommonSubexpressionElimination, TellsNearTwinsApart) {
  Keeps(CommonSubexpressionElimination, R"(
    a = scale(x) {scale=0.0}  b = scale(x) {scale=-0.0}
    d = subtract(x, row)  e = subtract(row, x)
    f = assign_value() {values=int8[2](1, 2)}  g = assign_value() {values=int8[2](1, 3)}
    p = call_packed(x) {results=[int8[]]}  q = call_packed(x) {results=[int8[]]})");
}

TEST(DeadCodeElimination, KeepsWhatIsFetchedAndWhatRoutinesRead) {
  const std::string_view live = "a = exp(x)  y = abs(a)  b = sin(x)  = call_packed(b) ";
  Rewrites(DeadCodeElimination, Str(live, "d = log(a)  e = log(d)"), live, {"y"});
  Keeps(DeadCodeElimination, Str(live, "d = log(a)"));
}

TEST(MarkRoutines, MarksNothingElse) {
  Rewrites(MarkRoutines, "a = softmax(x)  y = call_packed(a) {results=[int8[]]}",
           "a = softmax(x)  y = call_packed(a) {results=[int8[]], custom_call=true}");
  Rewrites(MarkRoutines, "y = matmul(x, row)", "y = matmul(x, row) {custom_call=true}");
}

}  // namespace
}  // namespace cinn::pass
