// What cinn declares of the driver, NVRTC and cuBLAS agrees with their headers.
#include <cuda.h>
#include <gtest/gtest.h>
#include <library_types.h>
#include <nvrtc.h>

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "cinn/backend/cuda/nvrtc/nvrtc_library.h"
#include "cinn/runtime/cuda/cublas.h"
#include "cinn/runtime/cuda/driver.h"

// Its wheel has 420 MB, so it is checked only where it is installed.
#if __has_include(<cublas_v2.h>)
// These stand in for the headers that it includes, which need further wheels.
// NOLINTBEGIN(bugprone-reserved-identifier)
#define __DRIVER_TYPES_H__
#define __CUDA_FP16_H__
#define __CUDA_BF16_H__
#define CU_COMPLEX_H_
#define __host__
struct __half;
struct __nv_bfloat16;
// NOLINTEND(bugprone-reserved-identifier)
struct cuComplex;
struct cuDoubleComplex;
using cudaStream_t = CUstream;
#include <cublas_v2.h>
#endif

namespace cinn {
namespace {

using namespace backend::cuda;
using namespace runtime::cuda;

/// A type of the headers as cinn spells it.
template <class T>
struct Ours {
  using Type = T;
};
template <class T>
  requires std::is_enum_v<T> && (sizeof(T) == sizeof(int))
struct Ours<T> {
  using Type = int;
};
template <class T>
struct Ours<T*> {
  using Type = Ours<T>::Type*;
};
template <>
struct Ours<const CUDA_KERNEL_NODE_PARAMS> {
  using Type = const KernelParameters;
};
template <class Returned, class... Parameters>
struct Ours<Returned(Parameters...)> {
  using Type = Ours<Returned>::Type(typename Ours<Parameters>::Type...);
};

template <class Real, class Declared>
constexpr bool kAgrees = std::is_same_v<typename Ours<Real>::Type, Declared>;

static_assert(!kAgrees<decltype(&cuInit), Result (*)(int)>);

#define EXPANDED(name) QUOTED(name)
#define QUOTED(name) #name

// The header renames a function that has a newer version, whose old symbol takes other arguments.
#define CHECK_DRIVER(name, symbol, ...)                                \
  static_assert(kAgrees<decltype(&(symbol)), decltype(Driver::name)>); \
  static_assert(std::string_view(#symbol) == EXPANDED(symbol));
CINN_DRIVER_FUNCTIONS(CHECK_DRIVER)

#define CHECK_NVRTC(name, ...) \
  static_assert(kAgrees<decltype(&nvrtc##name), decltype(Nvrtc::name)>);
CINN_NVRTC_FUNCTIONS(CHECK_NVRTC)

#define CHECK_FIELD(ours, real)                                                               \
  static_assert(offsetof(KernelParameters, ours) == offsetof(CUDA_KERNEL_NODE_PARAMS, real)); \
  static_assert(kAgrees<decltype(CUDA_KERNEL_NODE_PARAMS::real), decltype(KernelParameters::ours)>)
CHECK_FIELD(function, func);
CHECK_FIELD(grid_x, gridDimX);
CHECK_FIELD(grid_y, gridDimY);
CHECK_FIELD(grid_z, gridDimZ);
CHECK_FIELD(block_x, blockDimX);
CHECK_FIELD(block_y, blockDimY);
CHECK_FIELD(block_z, blockDimZ);
CHECK_FIELD(shared_bytes, sharedMemBytes);
CHECK_FIELD(arguments, kernelParams);
CHECK_FIELD(extra, extra);
CHECK_FIELD(kernel, kern);
CHECK_FIELD(context, ctx);
static_assert(sizeof(KernelParameters) == sizeof(CUDA_KERNEL_NODE_PARAMS));

static_assert(kSuccess == CUDA_SUCCESS);
static_assert(kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(kNotInitialized == CUDA_ERROR_NOT_INITIALIZED);
static_assert(kNoDevice == CUDA_ERROR_NO_DEVICE);
static_assert(kNoBinaryForGpu == CUDA_ERROR_NO_BINARY_FOR_GPU);
static_assert(kNotReady == CUDA_ERROR_NOT_READY);
static_assert(kCaptureImplicit == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
static_assert(kOldestDriver == CUDA_VERSION / 1000 * 1000);
static_assert(kCapabilityMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(kCapabilityMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(kMaxDynamicSharedBytes == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(kStreamNonBlocking == CU_STREAM_NON_BLOCKING);
static_assert(kEventWithTiming == CU_EVENT_DEFAULT);
static_assert(kEventWithoutTiming == CU_EVENT_DISABLE_TIMING);
static_assert(kNotCapturing == CU_STREAM_CAPTURE_STATUS_NONE);
static_assert(kCapturing == CU_STREAM_CAPTURE_STATUS_ACTIVE);
static_assert(kRecordAtEachLaunch == CU_EVENT_RECORD_EXTERNAL);
static_assert(kMappedToDevice == CU_MEMHOSTALLOC_DEVICEMAP);
static_assert(kNoDestructorSync == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
static_assert(kMoveUserObject == CU_GRAPH_USER_OBJECT_MOVE);
static_assert(kCaptureRelaxed == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(kNvrtcSuccess == NVRTC_SUCCESS);
static_assert(kNvrtcOutOfMemory == NVRTC_ERROR_OUT_OF_MEMORY);
static_assert(kNvrtcBadBuiltins == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE);
static_assert(kDataFloat16 == CUDA_R_16F);
static_assert(kDataBfloat16 == CUDA_R_16BF);
static_assert(kDataFloat32 == CUDA_R_32F);
static_assert(kDataFloat64 == CUDA_R_64F);

#ifdef CUBLAS_VERSION
#define CHECK_CUBLAS(name, symbol, ...) \
  static_assert(kAgrees<decltype(&(symbol)), decltype(Cublas::name)>);
CINN_CUBLAS_FUNCTIONS(CHECK_CUBLAS)

static_assert(kCublasSuccess == CUBLAS_STATUS_SUCCESS);
static_assert(kCublasOutOfMemory == CUBLAS_STATUS_ALLOC_FAILED);
static_assert(kAsStored == CUBLAS_OP_N);
static_assert(kTransposed == CUBLAS_OP_T);
static_assert(kComputeFloat32 == CUBLAS_COMPUTE_32F);
static_assert(kComputeFloat64 == CUBLAS_COMPUTE_64F);
static_assert(kComputeTf32 == CUBLAS_COMPUTE_32F_FAST_TF32);
static_assert(kDefaultAlgorithm == CUBLAS_GEMM_DEFAULT);
static_assert(kNoNarrowPartialSums == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
#endif

// A cast to a pointer is no constant expression.
TEST(Declarations, TheDefaultStreamsAreTheHeaders) {
  EXPECT_EQ(kLegacyStream, reinterpret_cast<uintptr_t>(CU_STREAM_LEGACY));
  EXPECT_EQ(kPerThreadStream, reinterpret_cast<uintptr_t>(CU_STREAM_PER_THREAD));
}

}  // namespace
}  // namespace cinn
