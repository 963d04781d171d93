// The type of a tensor's elements or of an expression.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace cinn::common {

class Type {
 public:
  enum class Kind : uint8_t { kVoid, kBool, kInt, kUInt, kFloat, kBFloat, kString, kComplex };

  constexpr Type() = default;
  constexpr Type(Kind kind, int bits, int lanes = 1)
      : kind_(kind), bits_(static_cast<int16_t>(bits)), lanes_(lanes) {}

  constexpr Kind kind() const { return kind_; }
  constexpr int bits() const { return bits_; }
  constexpr int bytes() const { return (bits_ + 7) / 8; }
  constexpr int lanes() const { return lanes_; }

  constexpr bool is_void() const { return kind_ == Kind::kVoid; }
  constexpr bool is_bool() const { return kind_ == Kind::kBool; }
  constexpr bool is_int() const { return kind_ == Kind::kInt; }
  constexpr bool is_uint() const { return kind_ == Kind::kUInt; }
  constexpr bool is_integer() const { return is_int() || is_uint(); }
  constexpr bool is_float() const { return kind_ == Kind::kFloat || is_bfloat16(); }
  constexpr bool is_float16() const { return kind_ == Kind::kFloat && bits_ == 16; }
  constexpr bool is_bfloat16() const { return kind_ == Kind::kBFloat; }
  /// float16 or bfloat16: stored in 16 bits, computed in float32.
  constexpr bool is_half() const { return is_float() && bits_ == 16; }
  /// Tensors and programs may hold complex64 and complex128, but expressions may not.
  constexpr bool is_complex() const {
    return kind_ == Kind::kComplex && (bits_ == 64 || bits_ == 128) && lanes_ == 1;
  }
  /// Whether it is one of AllDtypes.
  bool is_dtype() const;

  /// The stored bits of a float's significand.
  constexpr int mantissa_bits() const {
    if (is_half()) return is_bfloat16() ? 7 : 10;
    return bits_ == 32 ? 23 : 52;
  }
  constexpr int exponent_bias() const { return (1 << (bits_ - mantissa_bits() - 2)) - 1; }

  std::string str() const;
  constexpr bool operator==(const Type&) const = default;

 private:
  Kind kind_ = Kind::kVoid;
  int16_t bits_ = 0;  // So that a Type fits one register.
  int lanes_ = 1;
};

constexpr Type Void() { return {}; }
constexpr Type String() { return {Type::Kind::kString, 0}; }
constexpr Type Bool(int lanes = 1) { return {Type::Kind::kBool, 1, lanes}; }
constexpr Type Int(int bits, int lanes = 1) { return {Type::Kind::kInt, bits, lanes}; }
constexpr Type UInt(int bits, int lanes = 1) { return {Type::Kind::kUInt, bits, lanes}; }
constexpr Type Float(int bits, int lanes = 1) { return {Type::Kind::kFloat, bits, lanes}; }
constexpr Type Float16(int lanes = 1) { return Float(16, lanes); }
constexpr Type BFloat16(int lanes = 1) { return {Type::Kind::kBFloat, 16, lanes}; }
constexpr Type Complex(int bits) { return {Type::Kind::kComplex, bits}; }

/// The type of the real and the imaginary part of a complex number.
constexpr Type PartType(Type complex) { return Float(complex.bits() / 2); }

/// The 13 types that a kernel can load and store.
std::span<const Type> AllDtypes();

/// The dtype of that name, such as "float32".
Type TypeOf(std::string_view name);

/// The type that arithmetic on `type` is done in.
constexpr Type ComputeType(Type type) { return type.is_half() ? Float(32) : type; }

}  // namespace cinn::common

namespace cinn {
using common::Bool;
using common::Float;
using common::Int;
using common::Type;
using common::UInt;
}  // namespace cinn
