#include "cinn/common/scalar.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "cinn/common/error.h"

namespace cinn {
namespace {

uint64_t LowBits(int count) { return ~uint64_t{0} >> (64 - count); }

void ExpectReal(Type type) {
  if (type.is_complex()) throw TypeError("expected a real number, got one of ", type);
}

// long double holds every 64-bit integer, so this is the only rounding.
uint64_t EncodeHalf(long double value, Type type) {
  const int mantissa = type.mantissa_bits();
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  const uint64_t infinity = 0x7fff & ~LowBits(mantissa);
  if (std::isnan(value)) return infinity | (uint64_t{1} << (mantissa - 1));
  if (std::isinf(value)) return sign | infinity;
  const int smallest = 1 - type.exponent_bias();
  const int exponent = std::max(std::ilogb(value), smallest);
  const auto steps =
      static_cast<uint64_t>(std::rint(std::ldexp(std::abs(value), mantissa - exponent)));
  return sign |
         std::min((static_cast<uint64_t>(exponent - smallest) << mantissa) + steps, infinity);
}

double DecodeHalf(uint64_t bits, Type type) {
  const int mantissa = type.mantissa_bits();
  const int field = static_cast<int>((bits & 0x7fff) >> mantissa);
  const double fraction = std::ldexp(static_cast<double>(bits & LowBits(mantissa)), -mantissa);
  double magnitude =
      std::ldexp(fraction + (field > 0 ? 1 : 0), std::max(field, 1) - type.exponent_bias());
  if (field == 2 * type.exponent_bias() + 1) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

template <class T>
bool ParseAs(std::string_view text, Scalar& result) {
  T number{};
  const auto [end, status] = std::from_chars(text.begin(), text.end(), number);
  result = number;
  return status == std::errc() && end == text.end();
}

}  // namespace

Scalar Scalar::Parse(std::string_view text) {
  if (text == "true" || text == "True") return true;
  if (text == "false" || text == "False") return false;
  Scalar result;
  if (ParseAs<int64_t>(text, result) || ParseAs<uint64_t>(text, result) ||
      ParseAs<double>(text, result)) {
    return result;
  }
  throw ValueError("expected a number, got ", Quote(text));
}

Scalar Scalar::FromBits(uint64_t bits, Type type) {
  ExpectReal(type);
  if (type.is_bool()) return bits != 0;
  if (type.is_half()) return DecodeHalf(bits, type);
  if (type == Float(32)) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (type == Float(64)) return std::bit_cast<double>(bits);
  if (type.is_uint()) return bits & LowBits(type.bits());
  const int unused = 64 - type.bits();
  return static_cast<int64_t>(bits << unused) >> unused;
}

Scalar Scalar::Lowest(Type type) {
  if (type.is_float()) return -INFINITY;
  return FromBits(type.is_int() ? uint64_t{1} << (type.bits() - 1) : 0, type);
}

Scalar Scalar::Highest(Type type) {
  if (type.is_float()) return INFINITY;
  return FromBits(LowBits(type.is_int() ? type.bits() - 1 : type.bits()), type);
}

uint64_t Scalar::ToBits(Type type) const {
  ExpectReal(type);
  if (type.is_bool()) return as<bool>() ? 1 : 0;
  if (type.is_half()) return EncodeHalf(as<long double>(), type);
  if (type == Float(32)) return std::bit_cast<uint32_t>(as<float>());
  if (type == Float(64)) return std::bit_cast<uint64_t>(as<double>());
  const uint64_t mask = LowBits(type.bits());
  const double* real = std::get_if<double>(&value_);
  if (real == nullptr) return as<uint64_t>() & mask;
  if (std::isnan(*real)) return 0;
  if (*real <= Lowest(type).as<double>()) return Lowest(type).ToBits(type);
  if (*real >= Highest(type).as<double>()) return Highest(type).ToBits(type);
  return (type.is_int() ? static_cast<uint64_t>(as<int64_t>()) : as<uint64_t>()) & mask;
}

Type Scalar::type() const {
  static constexpr std::array kTypes = {Int(64), UInt(64), Float(64), Bool()};
  return kTypes[value_.index()];
}

std::string Scalar::str() const {
  if (type().is_bool()) return as<bool>() ? "true" : "false";
  return std::visit([](auto number) { return Str(number); }, value_);
}

}  // namespace cinn
