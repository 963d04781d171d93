// Payne and Hanek's reduction: of the bits of 2 / pi, only a window matters to a given angle.
#include "cinn/runtime/huge_angles.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace cinn::runtime {
namespace {

using Wide = __uint128_t;

/// The 64 bits before the point, and 1,280 after it.
constexpr std::array<uint64_t, 21> kTwoOverPi = {0,
                                                 0xa2f9836e4e441529,
                                                 0xfc2757d1f534ddc0,
                                                 0xdb6295993c439041,
                                                 0xfe5163abdebbc561,
                                                 0xb7246e3a424dd2e0,
                                                 0x06492eea09d1921c,
                                                 0xfe1deb1cb129a73e,
                                                 0xe88235f52ebb4484,
                                                 0xe99c7026b45f7e41,
                                                 0x3991d639835339f4,
                                                 0x9c845f8bbdf9283b,
                                                 0x1ff897ffde05980f,
                                                 0xef2f118b5a0a6d1f,
                                                 0x6d367ecf27cb09b7,
                                                 0x4f463f669e5fea2d,
                                                 0x7527bac7ebe5f17b,
                                                 0x3d0739f78a5292ea,
                                                 0x6bfb5fb11f8d5d08,
                                                 0x56033046fc7b6bab,
                                                 0xf0cfbc209af4361d};

uint64_t BitsFrom(int position) {
  const Wide pair = Wide{kTwoOverPi[position / 64]} << 64 | kTwoOverPi[position / 64 + 1];
  return static_cast<uint64_t>(pair >> (64 - position % 64));
}

/// The quarter turns in |angle|, modulo 4, with 126 bits after the point.
Wide QuarterTurns(double angle) {
  const auto bits = std::bit_cast<uint64_t>(std::abs(angle));
  constexpr uint64_t kLeadingOne = uint64_t{1} << 52;
  const Wide significand = bits % kLeadingOne + kLeadingOne;
  const int exponent = static_cast<int>(bits >> 52) - 1075;
  const int first = exponent + 62;  // Earlier bits add whole turns.
  return (significand * BitsFrom(first) << 64) + significand * BitsFrom(first + 64) +
         (significand * BitsFrom(first + 128) >> 64);
}

}  // namespace

double OfHugeAngle(ir::Builtin function, double angle) {
  if (!std::isfinite(angle)) return NAN;
  const Wide turns = QuarterTurns(angle);
  const int nearest = static_cast<int>((turns + (Wide{1} << 125)) >> 126);
  const auto fraction = static_cast<long double>(static_cast<__int128_t>(turns << 2));
  const auto rest = static_cast<double>(fraction * (std::numbers::pi_v<long double> * 0x1p-129L));
  const double sign = function == ir::Builtin::kCos ? 1 : std::copysign(1, angle);
  if (function == ir::Builtin::kTan)
    return sign * (nearest % 2 == 0 ? std::tan(rest) : -1 / std::tan(rest));
  const int quadrant = nearest + (function == ir::Builtin::kCos ? 1 : 0);
  return (quadrant % 4 < 2 ? sign : -sign) * (quadrant % 2 == 0 ? std::sin(rest) : std::cos(rest));
}

}  // namespace cinn::runtime
