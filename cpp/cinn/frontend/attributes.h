// The compile-time arguments of an op. Each has a typed key, so a misspelling does not compile.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cinn/common/scalar.h"
#include "cinn/ir/dim.h"
#include "cinn/runtime/tensor.h"

namespace cinn::frontend {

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
inline constexpr AttrKey<Ints> kStarts{"starts"};
inline constexpr AttrKey<Ints> kEnds{"ends"};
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
/// CINN's convention: a result that would be 0-D has shape [1].
inline constexpr AttrKey<bool> kAtLeast1d{"at_least_1d"};
/// Set by TransToCustomCallPass on an op that the target runs as a routine.
inline constexpr AttrKey<bool> kCustomCall{"custom_call"};

}  // namespace attr
}  // namespace cinn::frontend
