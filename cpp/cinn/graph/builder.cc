#include "cinn/graph/builder.h"

namespace cinn::graph {

using namespace attr;

Type Builder::DtypeFor(std::string_view op_type, std::string_view dtype) {
  return Blaming(op_type, [&] { return common::TypeOf(dtype); });
}

Variable Builder::Constant(const Tensor& values, const std::string& name) {
  const Tensor copy = Blaming("assign_value", [&] { return values.Clone(); });
  return Append("assign_value", {}, {kValues(copy)}, {name})[0];
}

Variable Builder::BitcastConvert(In x, std::string_view dtype) {
  return Op("bitcast_convert", {x}, {kDtype(DtypeFor("bitcast_convert", dtype))});
}

Variable Builder::Select(In condition, In true_value, In false_value) {
  return Op("select", {condition, true_value, false_value});
}

Variable Builder::Scale(In x, Scalar scale, Scalar bias, bool bias_after_scale) {
  return Op("scale", {x}, {kScale(scale), kBias(bias), kBiasAfterScale(bias_after_scale)});
}

Variable Builder::Transpose(In x, const Axes& axis) {
  return Op("transpose", {x}, {kAxisList(ToInts(axis))});
}

Variable Builder::Pad(In x, Shape before, Shape after, Scalar value, std::string mode) {
  return Op("pad", {x},
            {kBefore(std::move(before)), kAfter(std::move(after)), kValue(value),
             kMode(std::move(mode))});
}

}  // namespace cinn::graph
