// What the tests of the GPU runtime share: the driver as a caller sees it, and hand-built plans.
#pragma once

#include <cuda.h>
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <atomic>
#include <numeric>
#include <utility>
#include <vector>

#include "../expect_error.h"
#include "cinn/backend/cuda/nvrtc/nvrtc.h"
#include "cinn/ir/index.h"
#include "cinn/runtime/cuda/device.h"
#include "cinn/runtime/plan.h"

#define CINN_SYMBOL(function) #function
/// Calls the driver as another library would, and expects success.
#define DRIVER(function, ...)                                                                 \
  EXPECT_EQ(reinterpret_cast<decltype(&(function))>(                                          \
                dlsym(dlopen("libcuda.so.1", RTLD_NOW), CINN_SYMBOL(function)))(__VA_ARGS__), \
            CUDA_SUCCESS)

namespace cinn::testing {

using runtime::kHost;
using runtime::Plan;
using runtime::Stream;
using Floats = std::vector<float>;

/// Counts cinn's calls of one driver function while it lives, and may answer in its place.
template <auto kFunction>
class Spy {
 public:
  using Pointer = std::remove_cvref_t<decltype(runtime::cuda::Driver().*kFunction)>;

  explicit Spy(Pointer replacement = nullptr) {
    real = Slot();
    target_ = replacement != nullptr ? replacement : real;
    calls_ = 0;
    Slot() = [](auto... arguments) {
      ++calls_;
      return target_(arguments...);
    };
  }
  Spy(const Spy&) = delete;
  Spy& operator=(const Spy&) = delete;
  ~Spy() { Slot() = real; }

  int calls() const { return calls_; }

  static inline Pointer real;

 private:
  static Pointer& Slot() {
    return const_cast<runtime::cuda::Driver&>(runtime::cuda::TheDriver()).*kFunction;
  }

  static inline Pointer target_;
  static inline std::atomic<int> calls_;
};

/// A stream of GPU 0 that waits for no other.
class OwnStream {
 public:
  OwnStream() {
    const runtime::cuda::ContextScope scope(runtime::cuda::Device::Get(0));
    DRIVER(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
  }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream() { DRIVER(cuStreamDestroy, stream_); }

  operator Stream() const { return stream_; }

 private:
  Stream stream_ = nullptr;
};

/// `first`, `first + 1` and so on.
inline Floats Ramp(int64_t size, float first = 0) {
  Floats values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

inline Tensor OnHost(const Floats& values) { return Tensor::From({std::ssize(values)}, values); }

inline Tensor OnGpu(const Floats& values, Stream stream = nullptr) {
  return OnHost(values).To(0, stream);
}

inline Floats Read(const Tensor& tensor, Stream stream = nullptr) {
  const Tensor copy = tensor.To(kHost, stream);
  return {copy.values<float>().begin(), copy.values<float>().end()};
}

/// Part of a float tensor, as another library would pass it: cinn knows nothing of its streams.
inline Tensor Slice(const Tensor& whole, int64_t begin, int64_t size) {
  return {Float(32), {size}, static_cast<float*>(whole.data()) + begin, {}, whole.device()};
}

inline constexpr const char* kKernels = R"(
extern "C" __global__ void increment(const float* in, float* out, long long n) {
  const long long i = blockIdx.x * 32LL + threadIdx.x;
  if (i < n) out[i] = in[i] + 1;
}

extern "C" __global__ void add_reversed(const float* a, const float* b, float* out, long long n) {
  const long long i = blockIdx.x * 32LL + threadIdx.x;
  if (i < n) out[i] = a[n - 1 - i] + b[i];
}

extern "C" __global__ void misalignment(const float* in, float* out, long long n) {
  const long long i = blockIdx.x * 32LL + threadIdx.x;
  if (i < n) out[i] = in[i] + (unsigned long long)in % 16 + (unsigned long long)out % 16;
}

extern "C" __global__ void through_shared(const float* in, float* out, long long n) {
  extern __shared__ __align__(16) unsigned char held[];
  float* far = (float*)(held + 90000);
  far[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = far[n - 1 - threadIdx.x];
}

extern "C" __global__ void gather(const float* in, float* out, long long n,
                                  unsigned long long* failure) {
  const long long i = blockIdx.x * 32LL + threadIdx.x;
  if (i >= n) return;
  const long long index = in[i];
  if (index >= 0 && index < n) {
    out[i] = in[index];
  } else if (atomicCAS(failure, 0ULL, (unsigned long long)(n + 1)) == 0) {
    failure[1] = index;
  }
}
)";

inline const Dim& Size() {
  static const Dim kSize = Dim::Symbol("n");
  return kSize;
}

/// A launch of one of kKernels with a thread for each element.
inline Plan::GpuLaunch LaunchOf(std::string function, std::vector<int> buffers,
                                const Target& target = {}) {
  const auto architecture = backend::cuda::ChosenArchitecture(target);
  return {.module = backend::cuda::CompileModule(kKernels, architecture).module,
          .function = std::move(function),
          .buffers = std::move(buffers),
          .sizes = {Size()},
          .blocks = ir::CeilDiv(Size(), 32),
          .threads = 32};
}

/// Every buffer is float32[n], and is named for its number, as in "b0".
inline Plan PlanOf(size_t inputs, size_t outputs, size_t temporaries,
                   std::vector<Plan::Step> steps) {
  Plan plan{.on_gpu = true,
            .input_count = inputs,
            .output_count = outputs,
            .symbols = {Size().expr()},
            .steps = std::move(steps)};
  for (size_t i = 0; i < inputs + outputs + temporaries; ++i) {
    plan.buffers.push_back({Str("b", i), Float(32), {Size()}, {}, plan.arena_bytes});
    if (i >= inputs + outputs) plan.arena_bytes += ir::CeilDiv(Size(), 4) * 16;
  }
  return plan;
}

/// Adds `count` to its input, in as many launches.
inline Plan Increments(int count) {
  std::vector<Plan::Step> steps;
  for (int i = 0; i < count; ++i) {
    steps.emplace_back(LaunchOf("increment", {i == 0 ? 0 : i + 1, i + 1 == count ? 1 : i + 2}));
  }
  return PlanOf(1, 1, count - 1, std::move(steps));
}

/// The first result.
inline Tensor Call(const Plan& plan, const Tensor& input, Stream stream = nullptr) {
  return runtime::Run(plan, {&input, 1}, {}, stream).at(0);
}

inline void CallInto(const Plan& plan, const Tensor& input, const Tensor& out,
                     Stream stream = nullptr) {
  EXPECT_EQ(runtime::Run(plan, {&input, 1}, {&out, 1}, stream).at(0).data(), out.data());
}

}  // namespace cinn::testing
