// The PTX instructions that kernels name. As on the hardware, narrowing makes one NaN of all.
#include <bit>
#include <cmath>

#include "kernel/interface.h"

namespace emulator {

constexpr unsigned short kNan = 0x7fff;

unsigned short cvt_rn_f16_f32(float x) {
  return std::isnan(x) ? kNan : std::bit_cast<unsigned short>(static_cast<_Float16>(x));
}

unsigned short cvt_rn_bf16_f32(float x) {
  const auto bits = std::bit_cast<unsigned>(x);
  return std::isnan(x) ? kNan : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

float cvt_f32_f16(unsigned short bits) { return std::bit_cast<_Float16>(bits); }

unsigned cvt_rn_bf16x2_f32(float high, float low) {
  return unsigned{cvt_rn_bf16_f32(high)} << 16 | cvt_rn_bf16_f32(low);
}

float cvt_f32_bf16(unsigned short bits) { return std::bit_cast<float>(unsigned{bits} << 16); }

// For these two, -0 is less than +0.
float min_NaN_f32(float a, float b) {
  if (std::isunordered(a, b)) return std::bit_cast<float>(0x7fffffff);
  return a < b || (a == b && std::signbit(a)) ? a : b;
}

float max_NaN_f32(float a, float b) {
  if (std::isunordered(a, b)) return std::bit_cast<float>(0x7fffffff);
  return a > b || (a == b && std::signbit(b)) ? a : b;
}

}  // namespace emulator
