#include "cinn/common/type.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "cinn/common/error.h"

namespace cinn::common {

std::span<const Type> AllDtypes() {
  static constexpr std::array kDtypes = {Bool(),     Int(8),    Int(16),  Int(32),  Int(64),
                                         UInt(8),    UInt(16),  UInt(32), UInt(64), Float16(),
                                         BFloat16(), Float(32), Float(64)};
  return kDtypes;
}

bool Type::is_dtype() const {
  // The common ones are last.
  return std::ranges::any_of(AllDtypes() | std::views::reverse, [&](Type t) { return t == *this; });
}

std::string Type::str() const {
  static constexpr std::array kNames = {"void",  "bool",   "int",    "uint",
                                        "float", "bfloat", "string", "complex"};
  std::string name = kNames[static_cast<size_t>(kind_)];
  if (is_integer() || is_float() || is_complex()) name += Str(bits_);
  return lanes_ == 1 ? name : Str(name, "x", lanes_);
}

Type TypeOf(std::string_view name) {
  for (const Type type : AllDtypes()) {
    if (type.str() == name) return type;
  }
  for (const Type type : {Complex(64), Complex(128)}) {
    if (type.str() == name) return type;
  }
  throw TypeError("expected a dtype (", Join(AllDtypes()), "), got ", Quote(name));
}

}  // namespace cinn::common
