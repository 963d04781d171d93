// Host steps that call a C function by its address. A loop makes such a call itself, so a draw from
// one of NumPy's generators costs no more than it does in C.
#pragma once

#include <string_view>

#include "cinn/runtime/plan.h"

namespace cinn::runtime {

/// The operands of such a step are the function's address, and then its arguments. All are 0-D, and
/// the function has one of two types, with a pointer as an int64:
///
///     double (void*, double, double)
///     uint64_t (void*, uint64_t, uint64_t, uint64_t, bool)
inline constexpr std::string_view kNativeFamily = "cinn.native";

inline bool IsNative(const Plan::PackedCall& call) {
  return call.is_of_family && call.name.starts_with(kNativeFamily);
}

/// The function of that family.
CINNValue CallNative(PackedFunc::Args args);

}  // namespace cinn::runtime
