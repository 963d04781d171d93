#include "cinn/backend/cuda/emit/prelude.h"

#include <algorithm>
#include <array>

#include "cinn/common/error.h"

namespace cinn::backend::cuda {
namespace {

constexpr std::string_view kTypes = R"(using int8 = signed char;
using int16 = short;
using int64 = long long;
using uint8 = unsigned char;
using uint16 = unsigned short;
using uint32 = unsigned int;
using uint64 = unsigned long long;
using float16 = uint16;  // Both as their bits.
using bfloat16 = uint16;
)";

struct Helper {
  std::string_view name;
  std::string_view definition;
};

constexpr auto kHelpers = std::to_array<Helper>({
    {"Pack", R"(
template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
  T at[N];
};

template <int N, class T>
__device__ __forceinline__ Pack<T, N> load(const T* address) {
  return *reinterpret_cast<const Pack<T, N>*>(address);
}

template <int N, class T>
__device__ __forceinline__ void store(T* address, const Pack<T, N>& values) {
  *reinterpret_cast<Pack<T, N>*>(address) = values;
}
)"},
    {"minimum", R"(
template <class T>
__device__ __forceinline__ T minimum(T a, T b) { return b < a || b != b ? b : a; }
__device__ __forceinline__ float minimum(float a, float b) {
  float result;
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}
)"},
    {"maximum", R"(
template <class T>
__device__ __forceinline__ T maximum(T a, T b) { return b > a || b != b ? b : a; }
__device__ __forceinline__ float maximum(float a, float b) {
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}
)"},
    // Not ~(~a / b), on which NVRTC 13.0 can crash.
    {"floor_divide", R"(
template <class T>
__device__ __forceinline__ T floor_divide(T a, T b) { return a / b - (a % b < 0); }
)"},
    {"floor_remainder", R"(
template <class T>
__device__ __forceinline__ T floor_remainder(T a, T b) { return a % b + (a % b < 0 ? b : 0); }
)"},
    {"from_float16", R"(
__device__ __forceinline__ float from_float16(float16 x) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x));
  return result;
}
)"},
    {"to_float16", R"(
__device__ __forceinline__ float16 to_float16(float x) {
  float16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(x));
  return result;
}
)"},
    {"from_bfloat16", R"(
__device__ __forceinline__ float from_bfloat16(bfloat16 x) {
  float result;
  asm("cvt.f32.bf16 %0, %1;" : "=f"(result) : "h"(x));
  return result;
}
)"},
    {"to_bfloat16", R"(
__device__ __forceinline__ bfloat16 to_bfloat16(float x) {
  bfloat16 result;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result) : "f"(x));
  return result;
}
)"},
    {"round_to_bfloat16", R"(
// The instruction for a pair is the quicker one, and leaves the first where a float has it.
__device__ __forceinline__ float round_to_bfloat16(float x) {
  uint32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(x), "f"(0.0f));
  return __uint_as_float(pair);
}
)"},
    {"reduce_in_warp", R"(
// Combines the values of `count` threads that are `stride` apart. All get the same bits.
template <class T, class Combine>
__device__ __forceinline__ T reduce_in_warp(T value, int stride, int count, Combine combine) {
  for (int distance = stride; distance < stride * count && distance < 32; distance *= 2) {
    const T other = T(__shfl_xor_sync(0xffffffff, value, distance));
    value = threadIdx.x & distance ? combine(other, value) : combine(value, other);
  }
  return value;
}
)"},
    {"reduce_in_block", R"(
// The same, where they may be in several warps. `exchange` has a word for each thread.
template <class T, class Combine>
__device__ __forceinline__ T reduce_in_block(T value, int stride, int count, Combine combine,
                                             uint64* exchange) {
  value = reduce_in_warp(value, stride, count, combine);
  const int span = stride * count;
  if (span <= 32) return value;
  T* const values = reinterpret_cast<T*>(exchange);
  values[threadIdx.x] = value;
  __syncthreads();
  // Lanes that now hold the same value share out those of the other warps.
  const int distance = stride < 32 ? 32 : stride;
  const int parts = span / distance;
  const int sharers = parts < distance / stride ? parts : distance / stride;
  const T* const own = values + (threadIdx.x & -span) + (threadIdx.x & (distance - 1)) +
                       (threadIdx.x / stride & (sharers - 1)) * distance;
  value = own[0];
  for (int part = sharers; part < parts; part += sharers) value = combine(value, own[part * distance]);
  __syncthreads();
  return reduce_in_warp(value, stride, sharers, combine);
}
)"},
    {"rare_sin", "\n__device__ __noinline__ double rare_sin(double x) { return sin(x); }\n"},
    {"rare_cos", "\n__device__ __noinline__ double rare_cos(double x) { return cos(x); }\n"},
    {"rare_tan", "\n__device__ __noinline__ double rare_tan(double x) { return tan(x); }\n"},
    {"rare_fmod", R"(
__device__ __noinline__ double rare_fmod(double a, double b) { return fmod(a, b); }
)"},
    {"rare_integer_pow", R"(
__device__ __noinline__ uint64 rare_integer_pow(uint64 base, uint64 exponent) {
  uint64 power = 1;
  for (; exponent != 0; exponent /= 2, base *= base) power *= exponent % 2 == 1 ? base : 1;
  return power;
}
)"},
    {"rare_bad_index", R"(
// Records the first bad index, for the host to raise, and gives a safe one.
__device__ __forceinline__ int64 rare_bad_index(uint64 index, uint64 extent, uint64* failure) {
  if (atomicCAS(failure, 0ull, extent + 1) == 0) failure[1] = index;
  return 0;
}
)"},
});

}  // namespace

std::string_view Prelude::Use(std::string_view name) {
  const auto* helper = std::ranges::find(kHelpers, name, &Helper::name);
  if (helper == kHelpers.end()) throw InternalError("no CUDA helper is named ", name);
  used_.insert(helper - kHelpers.begin());
  return helper->name;
}

std::string Prelude::str() const {
  return Str(kTypes, Join(used_, "", [](size_t i) { return kHelpers[i].definition; }));
}

}  // namespace cinn::backend::cuda
