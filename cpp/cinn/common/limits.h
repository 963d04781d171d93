// The most that cinn takes. Each is far above real use, and bounds what bad input can cost.
#pragma once

#include <cstdint>

namespace cinn::limits {

inline constexpr int64_t kRank = 32;
/// The inputs and ops of a program, counted by their results.
inline constexpr int64_t kValues = 1 << 20;

// A size's formula.
inline constexpr int kFormulaNesting = 64;  // Of brackets and signs in its text.
inline constexpr int kFormulaDepth = 1024;
inline constexpr int64_t kFormulaParts = 1 << 16;  // Its numbers, symbols and operators.
inline constexpr int64_t kFormulaTerms = 1 << 12;  // Of one sum, once it is multiplied out.
inline constexpr int64_t kFormulaDegree = 1 << 8;

/// Of loops and branches within one another.
inline constexpr int kRegionNesting = 32;
/// A program's text, and in a saved file its binary form.
inline constexpr int64_t kProgramBytes = int64_t{1} << 30;
inline constexpr int64_t kSavedFileBytes = int64_t{1} << 40;

}  // namespace cinn::limits
