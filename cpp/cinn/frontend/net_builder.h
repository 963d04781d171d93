// CINN's builder: a method for each op, with CINN's defaults and conventions.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cinn/frontend/compute/expression.h"
#include "cinn/frontend/spellings/spellings.h"
#include "cinn/graph/builder.h"

namespace cinn::frontend {

/// It also has the methods of graph::Builder, such as `Add`, `Reshape` and `ForLoop`.
class NetBuilder : public Builder {
 public:
  explicit NetBuilder(std::string name = {}) : Builder(std::move(name), FindSpelling) {}

  // Unary.
  Variable Negative(In x) { return Op("negative", {x}); }
  Variable Sign(In x) { return Op("sign", {x}); }
  Variable Reciprocal(In x) { return Op("reciprocal", {x}); }
  Variable Rsqrt(In x) { return Op("rsqrt", {x}); }
  Variable Cbrt(In x) { return Op("cbrt", {x}); }
  Variable Log2(In x) { return Op("log2", {x}); }
  Variable Log10(In x) { return Op("log10", {x}); }
  Variable Floor(In x) { return Op("floor", {x}); }
  Variable Ceil(In x) { return Op("ceil", {x}); }
  Variable Round(In x) { return Op("round", {x}); }
  Variable Trunc(In x) { return Op("trunc", {x}); }
  Variable Sin(In x) { return Op("sin", {x}); }
  Variable Cos(In x) { return Op("cos", {x}); }
  Variable Tan(In x) { return Op("tan", {x}); }
  Variable Sinh(In x) { return Op("sinh", {x}); }
  Variable Cosh(In x) { return Op("cosh", {x}); }
  Variable Tanh(In x) { return Op("tanh", {x}); }
  Variable Asin(In x) { return Op("asin", {x}); }
  Variable Acos(In x) { return Op("acos", {x}); }
  Variable Atan(In x) { return Op("atan", {x}); }
  Variable Asinh(In x) { return Op("asinh", {x}); }
  Variable Acosh(In x) { return Op("acosh", {x}); }
  Variable Atanh(In x) { return Op("atanh", {x}); }
  Variable Relu(In x) { return Op("relu", {x}); }
  Variable Gelu(In x) { return Op("gelu", {x}); }
  Variable Sigmoid(In x) { return Op("sigmoid", {x}); }
  Variable IsFinite(In x) { return Op("isfinite", {x}); }
  Variable IsInf(In x) { return Op("isinf", {x}); }
  Variable LogicalNot(In x) { return Op("logical_not", {x}); }
  Variable BitwiseNot(In x) { return Op("bitwise_not", {x}); }
  Variable Clz(In x) { return Op("clz", {x}); }
  Variable Popc(In x) { return Op("popc", {x}); }
  Variable Relu6(In x) { return Op("relu6", {x}); }
  /// As in CINN, the upper bound is 6 whatever the threshold.
  Variable Relu6(In x, double /*threshold*/) { return Relu6(x); }

  // Binary.
  Variable ElementwiseAdd(In x, In y, int axis = -1) { return Add(x, y, axis); }
  Variable ElementwiseMul(In x, In y, int axis = -1) { return Multiply(x, y, axis); }
  Variable FloorDivide(In x, In y, int axis = -1) { return Binary("floor_divide", x, y, axis); }
  Variable Mod(In x, In y, int axis = -1) { return Binary("mod", x, y, axis); }
  Variable Remainder(In x, In y, int axis = -1) { return Binary("remainder", x, y, axis); }
  Variable Pow(In x, In y, int axis = -1) { return Binary("pow", x, y, axis); }
  Variable Atan2(In x, In y, int axis = -1) { return Binary("atan2", x, y, axis); }
  Variable LogicalAnd(In x, In y, int axis = -1) { return Binary("logical_and", x, y, axis); }
  Variable LogicalXor(In x, In y, int axis = -1) { return Binary("logical_xor", x, y, axis); }
  Variable BitwiseOr(In x, In y, int axis = -1) { return Binary("bitwise_or", x, y, axis); }
  Variable BitwiseXor(In x, In y, int axis = -1) { return Binary("bitwise_xor", x, y, axis); }
  Variable LeftShift(In x, In y, int axis = -1) { return Binary("left_shift", x, y, axis); }
  Variable RightShift(In x, In y, int axis = -1) { return Binary("right_shift", x, y, axis); }
  Variable LogicalRightShift(In x, In y, int axis = -1) {
    return Binary("logical_right_shift", x, y, axis);
  }
  Variable NotEqual(In x, In y, int axis = -1) { return Binary("not_equal", x, y, axis); }
  Variable GreaterEqual(In x, In y, int axis = -1) { return Binary("greater_equal", x, y, axis); }
  Variable LessThan(In x, In y, int axis = -1) { return Binary("less_than", x, y, axis); }
  Variable LessEqual(In x, In y, int axis = -1) { return Binary("less_equal", x, y, axis); }

  // Reduce. An empty `dim` means every axis, and a full reduction has shape [1].
  Variable ReduceSum(In x, const Axes& dim = {}, bool keep_dim = false) {
    return Reduce("reduce_sum", x, dim, keep_dim);
  }
  Variable ReduceProd(In x, const Axes& dim = {}, bool keep_dim = false) {
    return Reduce("reduce_prod", x, dim, keep_dim);
  }
  Variable ReduceMax(In x, const Axes& dim = {}, bool keep_dim = false) {
    return Reduce("reduce_max", x, dim, keep_dim);
  }
  Variable ReduceMin(In x, const Axes& dim = {}, bool keep_dim = false) {
    return Reduce("reduce_min", x, dim, keep_dim);
  }
  Variable ReduceAll(In x, const Axes& dim = {}, bool keep_dim = false) {
    return Reduce("reduce_all", x, dim, keep_dim);
  }
  Variable ReduceAny(In x, const Axes& dim = {}, bool keep_dim = false) {
    return Reduce("reduce_any", x, dim, keep_dim);
  }
  Variable Argmax(In x, int axis, bool keep_dim = false);
  Variable Argmin(In x, int axis, bool keep_dim = false);

  // Constants. A `name` becomes the id. Without a `dtype`, the value's own is used.
  template <class T>
    requires std::is_arithmetic_v<T>
  Variable FillConstant(Shape shape, T value, const std::string& name = {}) {
    return FillConstant(std::move(shape), value, name, runtime::DtypeOf<T>().str());
  }
  Variable FillConstant(Shape shape, Scalar value, const std::string& name, std::string_view dtype);
  /// A fill takes no memory of its own, so `force_cpu` has nothing to place.
  Variable FillConstant(Shape shape, Scalar value, const std::string& name, std::string_view dtype,
                        bool /*force_cpu*/) {
    return FillConstant(std::move(shape), value, name, dtype);
  }
  /// With the value as text, such as "-inf". A template, so that a literal 0 is not a null string.
  template <std::convertible_to<std::string_view> Text>
  Variable FillConstant(Shape shape, const Text& value, const std::string& name,
                        std::string_view dtype, bool /*force_cpu*/ = false) {
    const Scalar number = Blaming("fill_constant", [&] { return Scalar::Parse(value); });
    return FillConstant(std::move(shape), number, name, dtype);
  }
  template <class T>
    requires std::is_arithmetic_v<T>
  Variable Constant(T value, const std::string& name = {}, std::string_view dtype = {}) {
    const Type type = dtype.empty() ? runtime::DtypeOf<T>() : DtypeFor("const_scalar", dtype);
    return Append("const_scalar", {}, {attr::kValue(value), attr::kDtype(type)}, {name})[0];
  }
  using Builder::Constant;
  Variable Arange(Scalar start, Scalar stop, Scalar step, std::string_view dtype);

  // Elementwise.
  Variable Sum(Variables inputs) { return Op("sum", std::move(inputs)); }
  Variable IsClose(In x, In y, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false);

  // Shape.
  Variable Squeeze(In x, const Axes& axes = {});
  Variable ExpandDims(In x, const Axes& axes);
  Variable BroadcastTo(In x, Shape out_shape, const Axes& broadcast_axes = {});
  Variables Split(In x, Ints num_or_sections, int axis = 0);
  /// For CINN's vector<int>. A template, so that a braced list picks the other.
  template <std::same_as<int> T>
  Variables Split(In x, const std::vector<T>& num_or_sections, int axis = 0) {
    return Split(x, ToInts(num_or_sections), axis);
  }
  Variable Reverse(In x, const Axes& axis);
  Variable Flip(In x, const Axes& axis) { return Reverse(x, axis); }
  Variable Repeat(In x, int64_t repeats, int axis);
  Variables Meshgrid(Variables xs) { return Append("meshgrid", std::move(xs)); }
  Variable Tile(In x, Ints repeats) {
    return Op("tile", {x}, {attr::kRepeatList(std::move(repeats))});
  }

  // Indexing.
  Variable Slice(In x, const Axes& axes, Ints starts, Ints ends, const Axes& infer_flags = {},
                 Ints strides = {}, const Axes& decrease_axis = {});
  template <std::same_as<int> T>
  Variable Slice(In x, const Axes& axes, const std::vector<T>& starts, const std::vector<T>& ends,
                 const Axes& infer_flags = {}, const std::vector<T>& strides = {},
                 const Axes& decrease_axis = {}) {
    return Slice(x, axes, ToInts(starts), ToInts(ends), infer_flags, ToInts(strides),
                 decrease_axis);
  }
  Variable Gather(In x, In index, int axis = 0) {
    return Op("gather", {x, index}, {attr::kAxis(axis)});
  }
  Variable SliceAssign(In x, In assign, const Axes& axes, const Axes& starts, const Axes& ends,
                       const Axes& strides = {});
  Variable GatherNd(In x, In index) { return Op("gather_nd", {x, index}); }
  Variable ScatterAssign(In x, In updates, In index, int axis = 0) {
    return Op("scatter_assign", {x, updates, index}, {attr::kAxis(axis)});
  }
  Variable ScatterAdd(In x, In updates, In index, int axis = 0) {
    return Op("scatter_add", {x, updates, index}, {attr::kAxis(axis)});
  }
  Variable LookupTable(In table, In ids, int64_t padding_idx) {
    return Op("lookup_table", {table, ids}, {attr::kPaddingIdx(padding_idx)});
  }
  Variable OneHot(In indices, In on_value, In off_value, int64_t depth, int axis = -1,
                  std::string_view dtype = "float32");

  // Order. Equal elements keep their order, and NaN counts as the largest.
  Variable Sort(In operand, int axis, bool is_ascend = true) {
    return Op("sort", {operand}, {attr::kAxis(axis), attr::kIsAscend(is_ascend)});
  }
  /// Gives {the positions in sorted order, each element's rank}.
  Variables ArgSort(In operand, int axis, bool is_ascend = true) {
    return Append("argsort", {operand}, {attr::kAxis(axis), attr::kIsAscend(is_ascend)});
  }
  /// Gives {values, positions}.
  Variables TopK(In x, int64_t k, int axis, bool largest) {
    return Append("top_k", {x}, {attr::kK(k), attr::kAxis(axis), attr::kLargest(largest)});
  }
  Variable Cumsum(In x, int axis = -1, bool exclusive = false, bool reverse = false);

  // Linear algebra.
  Variable Matmul(In x, In y, bool transpose_x = false, bool transpose_y = false, double alpha = 1);
  Variable Mul(In x, In y, int x_num_col_dims = 1, int y_num_col_dims = 1, bool is_infer = false);
  Variable Cholesky(In x, bool upper = false) { return Op("cholesky", {x}, {attr::kUpper(upper)}); }
  Variable TriangularSolve(In input1, In input2, bool left_side = true, bool upper = false,
                           bool transpose_a = false, bool unit_diagonal = false);

  // Convolution, over 1 to 3 axes. An empty list means no stride, padding or dilation.
  Variable Conv(In x, In w, const Axes& strides = {}, const Axes& paddings = {},
                const Axes& dilations = {}, int groups = 1, std::string conv_type = "forward",
                std::string data_format = "NCHW", std::string padding_algorithm = "EXPLICIT",
                Shape output_shape = {});
  Variable Conv2d(In x, In w, const Axes& strides = {}, const Axes& paddings = {},
                  const Axes& dilations = {}, int groups = 1, std::string data_format = "NCHW",
                  std::string padding_algorithm = "EXPLICIT");
  Variable DepthwiseConv2d(In x, In w, const Axes& strides = {}, const Axes& paddings = {},
                           const Axes& dilations = {}, int groups = 1,
                           std::string data_format = "NCHW",
                           std::string padding_algorithm = "EXPLICIT");
  Variable Conv2dTranspose(In x, In w, const Axes& strides = {}, const Axes& paddings = {},
                           const Axes& dilations = {}, int groups = 1,
                           std::string data_format = "NCHW", const Axes& output_padding = {});

  // Pooling.
  Variable Pool2d(In x, std::string pooling_type, const Axes& kernel_size,
                  const Axes& stride = {1, 1}, const Axes& padding = {0, 0}, bool ceil_mode = false,
                  bool exclusive = true, bool global_pooling = false,
                  std::string data_format = "NCHW", bool adaptive = false,
                  std::string padding_algorithm = "EXPLICIT");
  Variable Pool2dGrad(In x, In y, In dy, std::string pooling_type, const Axes& kernel_size,
                      const Axes& stride = {1, 1}, const Axes& padding = {0, 0},
                      bool ceil_mode = false, bool exclusive = true, bool global_pooling = false,
                      std::string data_format = "NCHW", bool adaptive = false,
                      std::string padding_algorithm = "EXPLICIT");

  // Network.
  Variable Softmax(In x, const Axes& axes = {-1}, std::string mode = "fast");
  /// `axes` decide everything, so the layout does not matter.
  Variable Softmax(In x, const Axes& axes, std::string mode, std::string_view /*data_format*/) {
    return Softmax(x, axes, std::move(mode));
  }
  /// Inference gives {y}; training gives {y, batch mean, batch variance, new mean, new variance}.
  Variables BatchNorm(In x, In scale, In bias, In mean, In variance, double epsilon = 1e-5,
                      double momentum = 0.9, std::string data_layout = "NCHW",
                      bool is_test = false);
  /// Over the axes from `begin_norm_axis` on. `scale` and `bias` may be empty handles.
  Variable LayerNorm(In x, In scale = {}, In bias = {}, double epsilon = 1e-5,
                     int begin_norm_axis = -1);
  Variable RmsNorm(In x, In scale = {}, double epsilon = 1e-6, int begin_norm_axis = -1);
  Variable DropoutInfer(In x, double dropout_prob = 0.5,
                        std::string dropout_implementation = "downgrade_in_infer");
  Variable Resize(In x, Shape out_shape, std::string mode = "bilinear");

  // Gradients.
  Variable ReluGrad(In dout, In x) { return Op("relu_grad", {dout, x}); }
  /// Gives {dx, dy}.
  Variables ElementwiseAddGrad(In dout, In x, In y, int axis = -1) {
    return Append("elementwise_add_grad", {dout, x, y}, {attr::kAxis(axis)});
  }
  /// Gives {dx, dscale, dbias}.
  Variables BatchNormGrad(In dy, In x, In scale, In save_mean, In save_variance,
                          double epsilon = 1e-5, std::string data_layout = "NCHW");

  // Random. With seed 0, each call draws new numbers from the global seed.
  Variable GaussianRandom(Shape shape, double mean = 0, double std = 1, int64_t seed = 0,
                          std::string_view dtype = "float32");
  Variable UniformRandom(Shape shape, double min = -1, double max = 1, int64_t seed = 0,
                         std::string_view dtype = "float32", int64_t diag_num = 0,
                         int64_t diag_step = 0, double diag_val = 1);
  Variable RandInt(Shape shape, int64_t min = 0, int64_t max = 0, int64_t seed = 0,
                   std::string_view dtype = "int64");

  /// A tensor of `shape`, each of whose elements is what `element` makes of its indices.
  Variable Compute(const Shape& shape, const compute::ElementFunction& element);

  /// The gradient of `loss`, which has one element, for each of `values`.
  Variables Gradients(In loss, const Variables& values);

  /// A registered PackedFunc as an op. It gets a tensor for each input, and returns the results.
  Variables CallPacked(std::string function, Variables inputs, std::vector<TensorType> results);

 private:
  Variable Reduce(std::string_view op_type, In x, const Axes& dim, bool keep_dim);
};

}  // namespace cinn::frontend
