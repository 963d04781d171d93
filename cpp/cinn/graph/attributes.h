// The compile-time arguments of an op. Each has a typed key, so a misspelling does not compile.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cinn/common/scalar.h"
#include "cinn/ir/dim.h"
#include "cinn/runtime/tensor.h"

namespace cinn::graph {

using Ints = std::vector<int64_t>;

struct TensorType {
  Type type;
  Shape shape;

  int64_t rank() const { return std::ssize(shape); }
  std::string str() const { return Str(type, ListStr(shape)); }
  bool operator==(const TensorType&) const = default;
};

using AttrValue = std::variant<bool, int64_t, double, Scalar, std::string, Type, Ints, Shape,
                               Tensor, std::vector<TensorType>>;

struct Attribute {
  std::string_view name;  // Points into a key.
  AttrValue value;
};
using Attributes = std::vector<Attribute>;

template <class T>
struct AttrKey {
  std::string_view name;

  Attribute operator()(T value = {}) const {
    return {name, AttrValue(std::in_place_type<T>, std::move(value))};
  }
};

/// The names are CINN's.
namespace attr {

inline constexpr AttrKey<int64_t> kAxis{"axis"};
inline constexpr AttrKey<Ints> kAxisList{"axis"};
inline constexpr AttrKey<Ints> kAxes{"axes"};
inline constexpr AttrKey<Ints> kDim{"dim"};
inline constexpr AttrKey<bool> kKeepDim{"keep_dim"};
inline constexpr AttrKey<Type> kDtype{"dtype"};
inline constexpr AttrKey<Shape> kShape{"shape"};
inline constexpr AttrKey<Shape> kOutShape{"out_shape"};
inline constexpr AttrKey<Ints> kBroadcastAxes{"broadcast_axes"};
inline constexpr AttrKey<Ints> kSections{"num_or_sections"};
inline constexpr AttrKey<int64_t> kRepeats{"repeats"};
inline constexpr AttrKey<Scalar> kValue{"value"};
inline constexpr AttrKey<Tensor> kValues{"values"};
inline constexpr AttrKey<Scalar> kStart{"start"};
inline constexpr AttrKey<Scalar> kStop{"stop"};
inline constexpr AttrKey<Scalar> kStep{"step"};
inline constexpr AttrKey<Shape> kStarts{"starts"};
inline constexpr AttrKey<Shape> kEnds{"ends"};
inline constexpr AttrKey<Ints> kStrides{"strides"};
inline constexpr AttrKey<Ints> kDecreaseAxis{"decrease_axis"};
inline constexpr AttrKey<Scalar> kScale{"scale"};
inline constexpr AttrKey<Scalar> kBias{"bias"};
inline constexpr AttrKey<bool> kBiasAfterScale{"bias_after_scale"};
inline constexpr AttrKey<double> kRtol{"rtol"};
inline constexpr AttrKey<double> kAtol{"atol"};
inline constexpr AttrKey<bool> kEqualNan{"equal_nan"};
inline constexpr AttrKey<double> kEpsilon{"epsilon"};
inline constexpr AttrKey<double> kMomentum{"momentum"};
inline constexpr AttrKey<std::string> kDataLayout{"data_layout"};
inline constexpr AttrKey<std::string> kMode{"mode"};
inline constexpr AttrKey<std::string> kFunction{"function"};
inline constexpr AttrKey<std::vector<TensorType>> kResults{"results"};
inline constexpr AttrKey<std::string> kDataFormat{"data_format"};

// Shape and indexing.
inline constexpr AttrKey<bool> kAllowZero{"allow_zero"};
inline constexpr AttrKey<Shape> kBefore{"before"};
inline constexpr AttrKey<Shape> kAfter{"after"};
inline constexpr AttrKey<Shape> kWindow{"window"};
inline constexpr AttrKey<Ints> kRepeatList{"repeats"};
inline constexpr AttrKey<Shape> kSteps{"steps"};
inline constexpr AttrKey<Shape> kSeenAs{"seen_as"};
inline constexpr AttrKey<int64_t> kPaddingIdx{"padding_idx"};
inline constexpr AttrKey<int64_t> kDepth{"depth"};

// Order and scans.
inline constexpr AttrKey<bool> kIsAscend{"is_ascend"};
inline constexpr AttrKey<int64_t> kK{"k"};
inline constexpr AttrKey<bool> kLargest{"largest"};
inline constexpr AttrKey<bool> kExclusive{"exclusive"};
inline constexpr AttrKey<bool> kReverse{"reverse"};
inline constexpr AttrKey<bool> kInFloat64{"in_float64"};

// Linear algebra.
inline constexpr AttrKey<Ints> kLhsLabels{"lhs_labels"};
inline constexpr AttrKey<Ints> kRhsLabels{"rhs_labels"};
inline constexpr AttrKey<bool> kTransA{"trans_a"};
inline constexpr AttrKey<bool> kTransB{"trans_b"};
inline constexpr AttrKey<double> kAlpha{"alpha"};
inline constexpr AttrKey<bool> kUpper{"upper"};
inline constexpr AttrKey<bool> kLeftSide{"left_side"};
inline constexpr AttrKey<bool> kTransposeA{"transpose_a"};
inline constexpr AttrKey<bool> kUnitDiagonal{"unit_diagonal"};

// Convolution and pooling.
inline constexpr AttrKey<Ints> kStride{"stride"};
inline constexpr AttrKey<Ints> kPadding{"padding"};
inline constexpr AttrKey<Ints> kDilation{"dilation"};
inline constexpr AttrKey<int64_t> kGroups{"groups"};
inline constexpr AttrKey<std::string> kPaddingAlgorithm{"padding_algorithm"};
inline constexpr AttrKey<Shape> kOutputShape{"output_shape"};
inline constexpr AttrKey<Ints> kOutputPadding{"output_padding"};
inline constexpr AttrKey<std::string> kPoolType{"pool_type"};
inline constexpr AttrKey<Ints> kKernelSize{"kernel_size"};
inline constexpr AttrKey<Ints> kStrideSize{"stride_size"};
inline constexpr AttrKey<Ints> kPaddingSize{"padding_size"};
inline constexpr AttrKey<bool> kCeilMode{"ceil_mode"};
inline constexpr AttrKey<bool> kGlobalPooling{"global_pooling"};
inline constexpr AttrKey<bool> kAdaptive{"adaptive"};

// Network.
inline constexpr AttrKey<int64_t> kBeginNormAxis{"begin_norm_axis"};
inline constexpr AttrKey<bool> kHasScale{"has_scale"};

// Random.
inline constexpr AttrKey<int64_t> kSeed{"seed"};
inline constexpr AttrKey<double> kMean{"mean"};
inline constexpr AttrKey<double> kStd{"std"};
inline constexpr AttrKey<Scalar> kMin{"min"};
inline constexpr AttrKey<Scalar> kMax{"max"};
inline constexpr AttrKey<int64_t> kDiagNum{"diag_num"};
inline constexpr AttrKey<int64_t> kDiagStep{"diag_step"};
inline constexpr AttrKey<Scalar> kDiagVal{"diag_val"};

inline constexpr AttrKey<std::string> kMessage{"message"};
inline constexpr AttrKey<Shape> kNonNegative{"non_negative"};
inline constexpr AttrKey<bool> kIsIndex{"is_index"};
/// The function of a `call_packed` always throws, and has no other effect if it has no operands.
inline constexpr AttrKey<bool> kNeverReturns{"never_returns"};
/// Which of the operands, and then the results, of a `call_packed` its function sees as complex.
inline constexpr AttrKey<Ints> kPairs{"pairs"};

}  // namespace attr
}  // namespace cinn::graph
