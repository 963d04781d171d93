// The passes that rewrite matmuls and convolutions, as text in and text out.
#include "rewrites.h"

namespace cinn::pass {
namespace {

std::string WithMatrices(std::string_view body) {
  return Str(R"(
    a = input() : float32[3, 3]  b = input() : float32[3, 3]  wide = input() : float32[3, 5]
    image = input() : float32[1, 3, 8, 8]
    w = input() : float32[3, 3, 3, 3]  point = input() : float32[3, 3, 1, 1]
    depthwise = input() : float32[3, 1, 3, 3]
  )",
             body);
}

void Gives(Pass pass, std::string_view before, std::string_view after, const IdSet& fetched = {}) {
  Rewrites(pass, WithMatrices(before), WithMatrices(after), fetched);
}

void Leaves(Pass pass, std::string_view body, const IdSet& fetched = {}) {
  Keeps(pass, WithMatrices(body), fetched);
}

TEST(TransposeFoldingInput, FoldsTransposesScalesAndBatchBroadcasts) {
  Gives(TransposeFoldingInput, R"(
    p = transpose(x) {axis=[0, -1, 1]}  q = scale(p) {scale=2}
    r = broadcast_to(a) {out_shape=[2, 3, 3]}  y = matmul(q, r) {alpha=3})",
        "y = matmul(x, a) {trans_a=true, alpha=6}");
  Gives(TransposeFoldingInput, R"(
    p = transpose(h) {axis=[0, 2, 1]}  q = cast(p) {dtype=float32}  y = matmul(q, a))",
        "t0 = cast(h) {dtype=float32}  y = matmul(t0, a) {trans_a=true}");
  Gives(TransposeFoldingInput, "p = transpose(b) {axis=[1, 0]}  y = matmul(a, p)",
        "p = transpose(b) {axis=[1, 0]}  y = matmul(a, b) {trans_b=true}", {"p"});
}

TEST(TransposeFoldingInput, KeepsOneOfTwoBroadcasts) {
  const std::string_view second = "q = broadcast_to(b) {out_shape=[2, 3, 3]} ";
  Gives(TransposeFoldingInput,
        Str("p = broadcast_to(a) {out_shape=[2, 3, 3]} ", second, "y = matmul(p, q)"),
        Str(second, "y = matmul(a, q)"));
}

TEST(TransposeFoldingInput, LeavesWhatWouldChangeTheProduct) {
  for (const char* body :
       {"p = transpose(x) {axis=[1, 0, 2]}  y = matmul(p, row)",
        "p = scale(a) {scale=2, bias=1}  y = matmul(p, b)",
        "p = scale(a) {scale=0}  y = matmul(p, b)",
        "p = broadcast_to(c) {out_shape=[3, 3]}  y = matmul(p, b)",
        "p = broadcast_to(a) {out_shape=[2, 3, 3], broadcast_axes=[2, 1]}  y = matmul(p, x)",
        "p = scale(a) {scale=0.001}  q = cast(p) {dtype=float16}  y = matmul(q, h)"}) {
    Leaves(TransposeFoldingInput, body);
  }
}

TEST(GemmRewriter, TakesInAnAddThatIsTheOnlyReader) {
  Gives(GemmRewriter, "p = matmul(a, b) {alpha=2}  y = elementwise_add(c, p) {axis=0}",
        "y = gemm(a, b, c) {alpha=2, axis=0}");
  Gives(GemmRewriter, "p = matmul(a, b)  y = elementwise_add(p, c)",
        "p = gemm(a, b)  y = elementwise_add(p, c)", {"p"});
  Leaves(GemmRewriter, "p = gemm(a, b)  y = elementwise_add(p, p)");
  Leaves(GemmRewriter, "p = gemm(a, b)  y = elementwise_add(p, w)");
  Leaves(GemmRewriter, "p = gemm(a, b, c)  y = elementwise_add(p, c)");
}

TEST(TransposeFoldingOutput, FoldsIntoAGemmWithoutAnAddend) {
  const std::string_view after = "q = transpose(p) {axis=[1, 0]}  y = scale(q) {scale=2}";
  Gives(TransposeFoldingOutput, Str("p = gemm(a, wide) {trans_a=true} ", after),
        "y = gemm(wide, a) {trans_a=true, alpha=2}");
  Gives(TransposeFoldingOutput,
        "p = gemm(a, b)  q = cast(p) {dtype=int8}  y = transpose(q) {axis=[1, 0]}",
        "t0 = gemm(b, a) {trans_a=true, trans_b=true}  y = cast(t0) {dtype=int8}");
  Leaves(TransposeFoldingOutput, Str("p = matmul(a, b) ", after));
  Leaves(TransposeFoldingOutput, Str("p = gemm(a, b, c) ", after));
  Leaves(TransposeFoldingOutput, Str("p = gemm(a, b) ", after), {"p"});
  Leaves(TransposeFoldingOutput, "p = gemm(x, row)  y = transpose(p) {axis=[1, 0]}");
}

TEST(DotMerger, PutsTheOtherOperandsSideBySide) {
  Gives(DotMerger, "p = matmul(a, b)  y = exp(p)  q = abs(wide)  z = matmul(a, q)", R"(
    q = abs(wide)  t0 = concat(b, q) {axis=1}  t1 = matmul(a, t0)
    p = slice(t1) {axes=[1], starts=[0], ends=[3]}
    z = slice(t1) {axes=[1], starts=[3], ends=[8]}  y = exp(p))");
}

TEST(DenseMerge, StacksTheOtherOperands) {
  Gives(DenseMerge, "y = matmul(a, wide)  z = matmul(b, wide)", R"(
    t0 = expand_dims(a) {axes=[0]}  t1 = expand_dims(b) {axes=[0]}  t2 = concat(t0, t1)
    t3 = matmul(t2, wide)
    y = slice(t3) {axes=[0], starts=[0], ends=[1], decrease_axis=[0]}
    z = slice(t3) {axes=[0], starts=[1], ends=[2], decrease_axis=[0]})");
  Leaves(DenseMerge, "y = matmul(a, b)  z = matmul(a, wide)");
}

TEST(DotMerger, LeavesMatmulsThatDependOnEachOtherOrDiffer) {
  for (const Pass pass : {DotMerger, DenseMerge}) {
    Leaves(pass, "p = matmul(a, b)  q = exp(p)  y = matmul(a, q)  z = exp(a)");
    Leaves(pass, "y = matmul(a, b)  z = matmul(a, a) {alpha=2}");
    Leaves(pass, "y = matmul(a, c)  z = matmul(b, c)");
  }
}

TEST(BatchNormFolding, ScalesTheWeightsAndLeavesAnAddAndAPowerOfTwo) {
  const std::string_view weights = "k = assign_value() {values=float32[3, 1](1, 2, 3)} ";
  const std::string_view fill = "f = fill_constant() {shape=[1], value=3, dtype=float32} ";
  Gives(BatchNormFolding,
        Str(weights, fill, "p = matmul(a, k)  y = batch_norm(p, f, f, f, f) {epsilon=1}"),
        Str(weights, R"(
    t0 = assign_value() {values=float32[1](0.75)}  t1 = elementwise_mul(k, t0) {axis=1}
    t2 = matmul(a, t1)  t3 = assign_value() {values=float32[1](-0.75)}
    t4 = elementwise_add(t2, t3) {axis=1}  t5 = assign_value() {values=float32[1](2)}
    y = elementwise_mul(t4, t5) {axis=1})"));
  Leaves(BatchNormFolding, Str(weights, fill, "p = matmul(a, k)  y = batch_norm(p, f, f, one, f)"));
}

TEST(AlterLayout, TransposesOnlyTheEndsOfAChain) {
  Gives(AlterLayout, R"(
    p = conv2d(image, point)  q = subtract(p, c) {axis=1}  r = pad(q) {before=[0, 0, 1, 2], after=[0, 0, 0, 0]}
    y = conv2d(r, depthwise) {groups=3})",
        R"(
    t0 = transpose(image) {axis=[0, 2, 3, 1]}  t1 = transpose(point) {axis=[0, 2, 3, 1]}
    t2 = conv2d(t0, t1) {data_format="NHWC"}  t3 = subtract(t2, c)
    t4 = pad(t3) {before=[0, 1, 2, 0], after=[0, 0, 0, 0]}
    t5 = transpose(depthwise) {axis=[0, 2, 3, 1]}
    t6 = conv2d(t4, t5) {groups=3, data_format="NHWC"}  y = transpose(t6) {axis=[0, 3, 1, 2]})");
}

TEST(AlterLayout, LeavesWhatWouldNotGain) {
  for (const char* body :
       {"p = conv2d(image, point)  y = exp(p)  z = conv2d(image, point)",
        "y = conv2d(image, depthwise) {groups=3}", R"(y = conv2d(w, w) {data_format="NHWC"})",
        "y = conv2d_filter_grad(image, image) {output_shape=[3, 3, 1, 1]}"}) {
    Leaves(AlterLayout, body);
  }
}

TEST(TranslateSpellings, LeavesCoreOpsAndLayersAlone) {
  Gives(TranslateSpellings, "y = depthwise_conv2d(image, depthwise)",
        "y = conv2d(image, depthwise) {groups=3}");
  Gives(TranslateSpellings,
        R"(y = conv2d(image, image) {conv_type="backward_filter", output_shape=[3, 3, 1, 1]})",
        "y = conv2d_filter_grad(image, image) {output_shape=[3, 3, 1, 1]}");
  Gives(TranslateSpellings, "y = reduce_max(a) {at_least_1d=true}",
        "t0 = reduce_max(a)  y = reshape(t0) {shape=[1]}");
  Gives(TranslateSpellings, "i = cast(a) {dtype=int32}  y = gather(b, i)  z = remainder(a, b)",
        "i = cast(a) {dtype=int32}  y = take_along_axis(b, i)  z = mod(a, b)");
}

}  // namespace
}  // namespace cinn::pass
