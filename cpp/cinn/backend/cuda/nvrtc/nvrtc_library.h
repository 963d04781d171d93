// The part of NVRTC that is used. It is loaded at run time, so building needs no CUDA.
#pragma once

#include <cstddef>

struct _nvrtcProgram;  // NOLINT(bugprone-reserved-identifier): the name is NVRTC's.

namespace cinn::backend::cuda {

using NvrtcProgram = _nvrtcProgram*;

inline constexpr int kNvrtcSuccess = 0;
inline constexpr int kNvrtcOutOfMemory = 1;
inline constexpr int kNvrtcBadBuiltins = 7;

/// The name after "nvrtc", the result and the parameters.
#define CINN_NVRTC_FUNCTIONS(X)                                                           \
  X(Version, int, int*, int*)                                                             \
  X(GetErrorString, const char*, int)                                                     \
  X(CreateProgram, int, NvrtcProgram*, const char*, const char*, int, const char* const*, \
    const char* const*)                                                                   \
  X(DestroyProgram, int, NvrtcProgram*)                                                   \
  X(CompileProgram, int, NvrtcProgram, int, const char* const*)                           \
  X(GetProgramLogSize, int, NvrtcProgram, size_t*)                                        \
  X(GetProgramLog, int, NvrtcProgram, char*)                                              \
  X(GetCUBINSize, int, NvrtcProgram, size_t*)                                             \
  X(GetCUBIN, int, NvrtcProgram, char*)

struct Nvrtc {
#define CINN_DECLARE(name, result, ...) result (*name)(__VA_ARGS__);
  CINN_NVRTC_FUNCTIONS(CINN_DECLARE)
#undef CINN_DECLARE
};

/// Loads it at first use. Throws if it is missing, and tries again at the next call.
const Nvrtc& TheNvrtc();

}  // namespace cinn::backend::cuda
