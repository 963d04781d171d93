// The part of cuBLAS that is used. It is loaded when a product first runs.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cinn/runtime/cuda/stream.h"

struct cublasContext;

namespace cinn::runtime::cuda {

using CublasHandle = cublasContext*;

inline constexpr int kCublasSuccess = 0;
inline constexpr int kCublasOutOfMemory = 3;
inline constexpr int kAsStored = 0;
inline constexpr int kTransposed = 1;
inline constexpr int kDataFloat32 = 0;
inline constexpr int kDataFloat64 = 1;
inline constexpr int kDataFloat16 = 2;
inline constexpr int kDataBfloat16 = 14;
inline constexpr int kComputeFloat32 = 68;
inline constexpr int kComputeFloat64 = 70;
inline constexpr int kComputeTf32 = 77;
inline constexpr int kDefaultAlgorithm = -1;
inline constexpr int kNoNarrowPartialSums = 16;

/// The name in `Cublas`, the symbol in libcublas.so.13, the result and the parameters.
#define CINN_CUBLAS_FUNCTIONS(X)                                                                 \
  X(GetStatusString, cublasGetStatusString, const char*, int)                                    \
  X(Create, cublasCreate_v2, int, CublasHandle*)                                                 \
  X(SetMathMode, cublasSetMathMode, int, CublasHandle, int)                                      \
  X(SetStream, cublasSetStream_v2, int, CublasHandle, Stream)                                    \
  X(SetWorkspace, cublasSetWorkspace_v2, int, CublasHandle, void*, size_t)                       \
  X(Gemm, cublasGemmStridedBatchedEx_64, int, CublasHandle, int, int, int64_t, int64_t, int64_t, \
    const void*, const void*, int, int64_t, long long, const void*, int, int64_t, long long,     \
    const void*, void*, int, int64_t, long long, int64_t, int, int)

struct Cublas {
#define CINN_DECLARE(name, symbol, result, ...) result (*name)(__VA_ARGS__);
  CINN_CUBLAS_FUNCTIONS(CINN_DECLARE)
#undef CINN_DECLARE
};

/// Loads it at first use. Throws if it is missing, and tries again at the next call.
const Cublas& TheCublas();

/// `preload` runs before that, with no lock held, to load a cuBLAS that the loader would not find.
void SetCublasPreloader(void (*preload)());

/// Throws unless `status` is success. `action` completes "cuBLAS failed to ...".
void CheckCublas(int status, const char* action);

}  // namespace cinn::runtime::cuda
