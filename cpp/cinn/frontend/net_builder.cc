#include "cinn/frontend/net_builder.h"

namespace cinn::frontend {

using namespace attr;

Type NetBuilder::DtypeFor(std::string_view op_type, std::string_view dtype) {
  return Blaming(op_type, [&] { return common::TypeOf(dtype); });
}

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

Variable NetBuilder::Constant(const Tensor& values, const std::string& name) {
  const Tensor copy = Blaming("assign_value", [&] { return values.Clone(); });
  return Append("assign_value", {}, {kValues(copy)}, {name})[0];
}

Variable NetBuilder::Arange(Scalar start, Scalar stop, Scalar step, std::string_view dtype) {
  return Op("arange", {},
            {kStart(start), kStop(stop), kStep(step), kDtype(DtypeFor("arange", dtype))});
}

Variable NetBuilder::BitcastConvert(In x, std::string_view dtype) {
  return Op("bitcast_convert", {x}, {kDtype(DtypeFor("bitcast_convert", dtype))});
}

Variable NetBuilder::Select(In condition, In true_value, In false_value) {
  return Op("select", {condition, true_value, false_value});
}

Variable NetBuilder::Scale(In x, Scalar scale, Scalar bias, bool bias_after_scale) {
  return Op("scale", {x}, {kScale(scale), kBias(bias), kBiasAfterScale(bias_after_scale)});
}

Variable NetBuilder::IsClose(In x, In y, double rtol, double atol, bool equal_nan) {
  return Op("isclose", {x, y}, {kRtol(rtol), kAtol(atol), kEqualNan(equal_nan)});
}

Variable NetBuilder::Transpose(In x, const Axes& axis) {
  return Op("transpose", {x}, {kAxisList(ToInts(axis))});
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
            {kAxes(ToInts(axes)), kStarts(std::move(starts)), kEnds(std::move(ends)),
             kStrides(std::move(strides)), kDecreaseAxis(ToInts(decrease_axis)), kAtLeast1d(true)});
}

Variable NetBuilder::Softmax(In x, const Axes& axes, std::string mode) {
  return Op("softmax", {x}, {kAxes(ToInts(axes)), kMode(std::move(mode))});
}

Variables NetBuilder::BatchNorm(In x, In scale, In bias, In mean, In variance, double epsilon,
                                double momentum, std::string data_layout, bool is_test) {
  return Append(is_test ? "batch_norm" : "batch_norm_train", {x, scale, bias, mean, variance},
                {kEpsilon(epsilon), kMomentum(momentum), kDataLayout(std::move(data_layout))});
}

Variables NetBuilder::CallPacked(std::string function, Variables inputs,
                                 std::vector<TensorType> results) {
  return Append("call_packed", std::move(inputs),
                {kFunction(std::move(function)), kResults(std::move(results))});
}

}  // namespace cinn::frontend
