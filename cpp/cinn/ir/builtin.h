// The functions that a Call or a Rare node can name.
#pragma once

#include <cstdint>
#include <string_view>

namespace cinn::ir {

// clang-format off
enum class Builtin : uint8_t {
  // Every back end has an instruction for these. kMulAdd may round once or twice.
  kSqrt, kAbs, kFloor, kCeil, kTrunc, kRint, kMulAdd, kClz, kPopc,
  // Only a CPU's matrix products have these. The arguments are pairs of 32-bit words, each of four
  // bytes that are signed if its type is, and the result is the int32 sum of the pairs' dot products.
  kDot,
  kShortDot,   // The same if the sums of the words' first two and last two products fit an int16.
  kNativeDot,  // The same as kDot, by an instruction that not every CPU has.
  // kernel/math expands these. They are defined for every input.
  kProduct,  // A term of a contraction. It may be added to its sum without being rounded.
  kConvert, kRoundAway, kTruncDivide, kTruncRemainder, kFloorDivide, kRemainder,
  kShiftLeft, kShiftRight,
  kJoinBytes,  // The word of four bytes, from the lowest on.
  kExp, kExp2, kExpm1, kLog, kLog2, kLog10, kLog1p, kPow, kCbrt, kHypot, kErf,
  kSin, kCos, kTan, kAsin, kAcos, kAtan, kAtan2,
  kSinh, kCosh, kTanh, kAsinh, kAcosh, kAtanh,
  kFallingExp,  // kExp, of what is never above 0.
  kRisingExp,   // kExp, except that a tiny result may be any tiny number.
  // Only ever called out of line.
  kFmod, kIntegerPow, kBadIndex,
};
// clang-format on

constexpr bool IsInstruction(Builtin function) { return function <= Builtin::kNativeDot; }

std::string_view NameOf(Builtin function);

/// What a CheckedIndex node is for, which decides the error that it gives.
enum class Check : uint8_t { kGather, kGatherNd, kLookupTable, kScatter, kCholesky };

/// kBadIndex takes the index, and one word that has the extent and from this bit on the Check.
inline constexpr int kCheckShift = 56;

}  // namespace cinn::ir
