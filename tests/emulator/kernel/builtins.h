// The part of CUDA C that generated kernels use. It goes before their source on the host.
#pragma once

#include "interface.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

// The unary + makes them read-only, and `.x` binds before it.
#define threadIdx +emulator::position.thread
#define blockIdx +emulator::position.block
#define blockDim +emulator::position.block_size
#define gridDim +emulator::position.grid_size

#define __syncthreads() emulator::Barrier(__LINE__)
#define __shfl_xor_sync(mask, value, distance) \
  emulator::Shuffled(__LINE__, mask, +(value), distance)
#define atomicCAS emulator::CompareAndSwap

#define __float_as_uint(x) __builtin_bit_cast(unsigned, static_cast<float>(x))
#define __uint_as_float(x) __builtin_bit_cast(float, static_cast<unsigned>(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, static_cast<double>(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, static_cast<long long>(x))
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }

#define EMULATOR_EXACT(name)                                       \
  inline float name##f(float x) { return __builtin_##name##f(x); } \
  inline float name(float x) { return __builtin_##name##f(x); }    \
  inline double name(double x) { return __builtin_##name(x); }
namespace emulator::math {
EMULATOR_EXACT(sqrt)
EMULATOR_EXACT(fabs)
EMULATOR_EXACT(floor)
EMULATOR_EXACT(ceil)
EMULATOR_EXACT(trunc)
EMULATOR_EXACT(rint)
inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline double fmod(double a, double b) { return __builtin_fmod(a, b); }
// In long double, because glibc's double functions miss CUDA's 2 ULP at some huge angles.
inline double sin(double x) { return __builtin_sinl(x); }
inline double cos(double x) { return __builtin_cosl(x); }
inline double tan(double x) { return __builtin_tanl(x); }
}  // namespace emulator::math
using namespace emulator::math;

namespace emulator {

template <class T>
T Shuffled(int line, unsigned mask, T value, int distance) {
  if constexpr (sizeof(T) == 4) {
    const unsigned bits = ShuffleXor(line, mask, __builtin_bit_cast(unsigned, value), distance);
    return __builtin_bit_cast(T, bits);
  } else {
    const auto bits = __builtin_bit_cast(unsigned long long, value);
    return __builtin_bit_cast(T, ShuffleXor(line, mask, bits, distance));
  }
}

template <class T>
constexpr Parameter kParameter{sizeof(T), false, false};
template <class T>
constexpr Parameter kParameter<T*>{sizeof(T*), true, true};
template <class T>
constexpr Parameter kParameter<const T*>{sizeof(T*), true, false};

template <int... I>
struct Indices {};

template <auto function, class Signature, class Numbers>
struct Caller;

template <auto function, class... T, int... I>
struct Caller<function, void (*)(T...), Indices<I...>> {
  static_assert(((sizeof(T) <= 8) && ...));
  static constexpr Parameter kParameters[] = {kParameter<T>..., {}};

  __attribute__((no_sanitize("kernel-address", "undefined"))) static void Run(
      const unsigned long long* arguments) {
    function(*reinterpret_cast<const T*>(arguments + I)...);
  }
};

template <auto function, class... T>
constexpr Entry EntryOf(void (*)(T...), int max_threads = 1024, int /*min_blocks*/ = 0) {
  using Call = Caller<function, decltype(function), Indices<__integer_pack(int{sizeof...(T)})...>>;
  return {Call::Run, Call::kParameters, max_threads};
}

}  // namespace emulator
