#include "cinn/frontend/net_builder.h"

#include "cinn/pass/gradients/gradients.h"

namespace cinn::frontend {

using namespace attr;

Variable NetBuilder::Reduce(std::string_view op_type, In x, const Axes& dim, bool keep_dim) {
  return Op(op_type, {x}, {kDim(ToInts(dim)), kKeepDim(keep_dim), kAtLeast1d(true)});
}

Variable NetBuilder::Argmax(In x, int axis, bool keep_dim) {
  return Op("argmax", {x}, {kAxis(axis), kKeepDim(keep_dim), kAtLeast1d(true)});
}

Variable NetBuilder::Argmin(In x, int axis, bool keep_dim) {
  return Op("argmin", {x}, {kAxis(axis), kKeepDim(keep_dim), kAtLeast1d(true)});
}

Variable NetBuilder::FillConstant(Shape shape, Scalar value, const std::string& name,
                                  std::string_view dtype) {
  return Append("fill_constant", {},
                {kShape(std::move(shape)), kValue(value), kDtype(DtypeFor("fill_constant", dtype))},
                {name})[0];
}

Variable NetBuilder::Arange(Scalar start, Scalar stop, Scalar step, std::string_view dtype) {
  return Op("arange", {},
            {kStart(start), kStop(stop), kStep(step), kDtype(DtypeFor("arange", dtype))});
}

Variable NetBuilder::IsClose(In x, In y, double rtol, double atol, bool equal_nan) {
  return Op("isclose", {x, y}, {kRtol(rtol), kAtol(atol), kEqualNan(equal_nan)});
}

Variable NetBuilder::Squeeze(In x, const Axes& axes) {
  return Op("squeeze", {x}, {kAxes(ToInts(axes)), kAtLeast1d(true)});
}

Variable NetBuilder::ExpandDims(In x, const Axes& axes) {
  return Op("expand_dims", {x}, {kAxes(ToInts(axes))});
}

Variable NetBuilder::BroadcastTo(In x, Shape out_shape, const Axes& broadcast_axes) {
  return Op("broadcast_to", {x},
            {kOutShape(std::move(out_shape)), kBroadcastAxes(ToInts(broadcast_axes))});
}

Variables NetBuilder::Split(In x, Ints num_or_sections, int axis) {
  return Append("split", {x}, {kSections(std::move(num_or_sections)), kAxis(axis)});
}

Variable NetBuilder::Reverse(In x, const Axes& axis) {
  return Op("reverse", {x}, {kAxisList(ToInts(axis))});
}

Variable NetBuilder::Repeat(In x, int64_t repeats, int axis) {
  return Op("repeat", {x}, {kRepeats(repeats), kAxis(axis)});
}

Variable NetBuilder::Slice(In x, const Axes& axes, Ints starts, Ints ends,
                           const Axes& /*infer_flags*/, Ints strides, const Axes& decrease_axis) {
  return Op("slice", {x},
            {kAxes(ToInts(axes)), kStarts({starts.begin(), starts.end()}),
             kEnds({ends.begin(), ends.end()}), kStrides(std::move(strides)),
             kDecreaseAxis(ToInts(decrease_axis)), kAtLeast1d(true)});
}

Variable NetBuilder::SliceAssign(In x, In assign, const Axes& axes, const Axes& starts,
                                 const Axes& ends, const Axes& strides) {
  return Op("slice_assign", {x, assign},
            {kAxes(ToInts(axes)), kStarts({starts.begin(), starts.end()}),
             kEnds({ends.begin(), ends.end()}), kStrides(ToInts(strides))});
}

Variable NetBuilder::OneHot(In indices, In on_value, In off_value, int64_t depth, int axis,
                            std::string_view dtype) {
  return Op("one_hot", {indices, on_value, off_value},
            {kDepth(depth), kAxis(axis), kDtype(DtypeFor("one_hot", dtype))});
}

Variable NetBuilder::Cumsum(In x, int axis, bool exclusive, bool reverse) {
  return Op("cumsum", {x}, {kAxis(axis), kExclusive(exclusive), kReverse(reverse)});
}

Variable NetBuilder::Matmul(In x, In y, bool transpose_x, bool transpose_y, double alpha) {
  return Op("matmul", {x, y},
            {kTransA(transpose_x), kTransB(transpose_y), kAlpha(alpha), kAtLeast1d(true)});
}

Variable NetBuilder::Mul(In x, In y, int x_num_col_dims, int y_num_col_dims, bool is_infer) {
  return Op("mul", {x, y},
            {kXNumColDims(x_num_col_dims), kYNumColDims(y_num_col_dims), kIsInfer(is_infer)});
}

Variable NetBuilder::TriangularSolve(In input1, In input2, bool left_side, bool upper,
                                     bool transpose_a, bool unit_diagonal) {
  return Op("triangular_solve", {input1, input2},
            {kLeftSide(left_side), kUpper(upper), kTransposeA(transpose_a),
             kUnitDiagonal(unit_diagonal)});
}

Variable NetBuilder::Conv(In x, In w, const Axes& strides, const Axes& paddings,
                          const Axes& dilations, int groups, std::string conv_type,
                          std::string data_format, std::string padding_algorithm,
                          Shape output_shape) {
  return Op(
      "conv2d", {x, w},
      {kStride(ToInts(strides)), kPadding(ToInts(paddings)), kDilation(ToInts(dilations)),
       kGroups(groups), kConvType(std::move(conv_type)), kDataFormat(std::move(data_format)),
       kPaddingAlgorithm(std::move(padding_algorithm)), kOutputShape(std::move(output_shape))});
}

Variable NetBuilder::Conv2d(In x, In w, const Axes& strides, const Axes& paddings,
                            const Axes& dilations, int groups, std::string data_format,
                            std::string padding_algorithm) {
  return Conv(x, w, strides, paddings, dilations, groups, "forward", std::move(data_format),
              std::move(padding_algorithm));
}

Variable NetBuilder::DepthwiseConv2d(In x, In w, const Axes& strides, const Axes& paddings,
                                     const Axes& dilations, int groups, std::string data_format,
                                     std::string padding_algorithm) {
  return Op("depthwise_conv2d", {x, w},
            {kStride(ToInts(strides)), kPadding(ToInts(paddings)), kDilation(ToInts(dilations)),
             kGroups(groups), kDataFormat(std::move(data_format)),
             kPaddingAlgorithm(std::move(padding_algorithm))});
}

Variable NetBuilder::Conv2dTranspose(In x, In w, const Axes& strides, const Axes& paddings,
                                     const Axes& dilations, int groups, std::string data_format,
                                     const Axes& output_padding) {
  return Op("conv2d_transpose", {x, w},
            {kStride(ToInts(strides)), kPadding(ToInts(paddings)), kDilation(ToInts(dilations)),
             kGroups(groups), kDataFormat(std::move(data_format)),
             kOutputPadding(ToInts(output_padding))});
}

Variable NetBuilder::Pool2d(In x, std::string pooling_type, const Axes& kernel_size,
                            const Axes& stride, const Axes& padding, bool ceil_mode, bool exclusive,
                            bool global_pooling, std::string data_format, bool adaptive,
                            std::string padding_algorithm) {
  return Op(
      "pool2d", {x},
      {kPoolType(std::move(pooling_type)), kKernelSize(ToInts(kernel_size)),
       kStrideSize(ToInts(stride)), kPaddingSize(ToInts(padding)), kCeilMode(ceil_mode),
       kExclusive(exclusive), kGlobalPooling(global_pooling), kDataFormat(std::move(data_format)),
       kAdaptive(adaptive), kPaddingAlgorithm(std::move(padding_algorithm))});
}

Variable NetBuilder::Pool2dGrad(In x, In y, In dy, std::string pooling_type,
                                const Axes& kernel_size, const Axes& stride, const Axes& padding,
                                bool ceil_mode, bool exclusive, bool global_pooling,
                                std::string data_format, bool adaptive,
                                std::string padding_algorithm) {
  return Op(
      "pool2d_grad", {x, y, dy},
      {kPoolType(std::move(pooling_type)), kKernelSize(ToInts(kernel_size)),
       kStrideSize(ToInts(stride)), kPaddingSize(ToInts(padding)), kCeilMode(ceil_mode),
       kExclusive(exclusive), kGlobalPooling(global_pooling), kDataFormat(std::move(data_format)),
       kAdaptive(adaptive), kPaddingAlgorithm(std::move(padding_algorithm))});
}

Variable NetBuilder::Softmax(In x, const Axes& axes, std::string mode) {
  return Op("softmax", {x}, {kAxes(ToInts(axes)), kMode(std::move(mode))});
}

Variables NetBuilder::BatchNorm(In x, In scale, In bias, In mean, In variance, double epsilon,
                                double momentum, std::string data_layout, bool is_test) {
  return Append(is_test ? "batch_norm" : "batch_norm_train", {x, scale, bias, mean, variance},
                {kEpsilon(epsilon), kMomentum(momentum), kDataLayout(std::move(data_layout))});
}

Variable NetBuilder::LayerNorm(In x, In scale, In bias, double epsilon, int begin_norm_axis) {
  Variables operands = {x, scale, bias};
  std::erase(operands, Variable());
  return Op("layer_norm", std::move(operands),
            {kEpsilon(epsilon), kBeginNormAxis(begin_norm_axis), kHasScale(scale.defined())});
}

Variable NetBuilder::RmsNorm(In x, In scale, double epsilon, int begin_norm_axis) {
  return Op("rms_norm", scale.defined() ? Variables{x, scale} : Variables{x},
            {kEpsilon(epsilon), kBeginNormAxis(begin_norm_axis)});
}

Variable NetBuilder::DropoutInfer(In x, double dropout_prob, std::string dropout_implementation) {
  return Op(
      "dropout_infer", {x},
      {kDropoutProb(dropout_prob), kDropoutImplementation(std::move(dropout_implementation))});
}

Variable NetBuilder::Resize(In x, Shape out_shape, std::string mode) {
  return Op("resize", {x}, {kOutShape(std::move(out_shape)), kMode(std::move(mode))});
}

Variables NetBuilder::BatchNormGrad(In dy, In x, In scale, In save_mean, In save_variance,
                                    double epsilon, std::string data_layout) {
  return Append("batch_norm_grad", {dy, x, scale, save_mean, save_variance},
                {kEpsilon(epsilon), kDataLayout(std::move(data_layout))});
}

Variable NetBuilder::GaussianRandom(Shape shape, double mean, double std, int64_t seed,
                                    std::string_view dtype) {
  return Op("gaussian_random", {},
            {kShape(std::move(shape)), kMean(mean), kStd(std), kSeed(seed),
             kDtype(DtypeFor("gaussian_random", dtype))});
}

Variable NetBuilder::UniformRandom(Shape shape, double min, double max, int64_t seed,
                                   std::string_view dtype, int64_t diag_num, int64_t diag_step,
                                   double diag_val) {
  return Op("uniform_random", {},
            {kShape(std::move(shape)), kMin(min), kMax(max), kSeed(seed),
             kDtype(DtypeFor("uniform_random", dtype)), kDiagNum(diag_num), kDiagStep(diag_step),
             kDiagVal(diag_val)});
}

Variable NetBuilder::RandInt(Shape shape, int64_t min, int64_t max, int64_t seed,
                             std::string_view dtype) {
  return Op("randint", {},
            {kShape(std::move(shape)), kMin(min), kMax(max), kSeed(seed),
             kDtype(DtypeFor("randint", dtype))});
}

Variables NetBuilder::Gradients(In loss, const Variables& values) {
  return pass::Gradients(*this, loss, values);
}

Variables NetBuilder::CallPacked(std::string function, Variables inputs,
                                 std::vector<TensorType> results) {
  return Append("call_packed", std::move(inputs),
                {kFunction(std::move(function)), kResults(std::move(results))});
}

}  // namespace cinn::frontend
