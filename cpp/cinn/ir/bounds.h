// What can be proved about a Dim from the ranges of its atoms.
#pragma once

#include "cinn/ir/dim.h"

namespace cinn::ir {

/// True only if `dim >= 0` for every value of its symbols and axes.
bool ProvablyNonNegative(const Dim& dim);

inline bool ProvablyAtMost(const Dim& a, const Dim& b) { return ProvablyNonNegative(b - a); }

/// True only if `a != b` for every value of their symbols and axes.
bool ProvablyDiffer(const Dim& a, const Dim& b);

/// True only if `0 <= index < extent`.
inline bool ProvablyWithin(const Dim& index, const Dim& extent) {
  return ProvablyNonNegative(index) && ProvablyAtMost(index + 1, extent);
}

}  // namespace cinn::ir
