// One number on the host, and its conversion to any dtype by the rules that kernels follow.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "cinn/common/type.h"

namespace cinn {

class Scalar {
 public:
  Scalar() = default;
  template <class T>
    requires std::is_arithmetic_v<T>
  Scalar(T number) {
    if constexpr (std::same_as<T, bool>) {
      value_ = number;
    } else if constexpr (std::floating_point<T>) {
      value_ = static_cast<double>(number);
    } else if constexpr (std::signed_integral<T>) {
      value_ = static_cast<int64_t>(number);
    } else {
      value_ = static_cast<uint64_t>(number);
    }
  }

  /// Reads `true`, `-3`, `1e-5`, `inf` and the like.
  static Scalar Parse(std::string_view text);
  static Scalar FromBits(uint64_t bits, Type type);
  static Scalar Lowest(Type type);
  static Scalar Highest(Type type);

  /// The bits of this number as a `type`. Floats round to nearest even, once. An integer wraps.
  /// A float becomes an integer by truncating and saturating, and NaN gives 0.
  uint64_t ToBits(Type type) const;
  Scalar CastTo(Type type) const { return FromBits(ToBits(type), type); }

  template <class T>
  T as() const {
    return std::visit([](auto number) { return static_cast<T>(number); }, value_);
  }
  /// bool, int64, uint64 or float64.
  Type type() const;
  std::string str() const;

 private:
  std::variant<int64_t, uint64_t, double, bool> value_;
};

}  // namespace cinn
