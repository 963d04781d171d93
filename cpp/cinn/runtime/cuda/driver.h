// The part of the CUDA driver that is used. It is loaded at run time, so building needs no CUDA.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "cinn/runtime/cuda/stream.h"

struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphEdgeData_st;
struct CUgraphExec_st;
struct CUgraphNode_st;
struct CUkern_st;
struct CUmod_st;
struct CUuserObject_st;

namespace cinn::runtime::cuda {

using Result = int;
using Address = unsigned long long;

inline constexpr Result kSuccess = 0;
inline constexpr Result kOutOfMemory = 2;
inline constexpr Result kNotInitialized = 3;
inline constexpr Result kNoDevice = 100;
inline constexpr Result kNoBinaryForGpu = 209;
inline constexpr Result kNotReady = 600;
inline constexpr Result kCaptureImplicit = 906;

inline constexpr int kOldestDriver = 13000;  // That loads the code of NVRTC 13.
inline constexpr int kCapabilityMajor = 75;
inline constexpr int kCapabilityMinor = 76;
inline constexpr int kMaxDynamicSharedBytes = 8;
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventWithTiming = 0;
inline constexpr unsigned kEventWithoutTiming = 2;
inline constexpr unsigned kRecordAtEachLaunch = 1;
inline constexpr int kNotCapturing = 0;
inline constexpr int kCapturing = 1;
inline constexpr int kCaptureRelaxed = 2;
inline constexpr unsigned kMappedToDevice = 2;
inline constexpr unsigned kNoDestructorSync = 1;
inline constexpr unsigned kMoveUserObject = 1;
inline constexpr uintptr_t kLegacyStream = 1;
inline constexpr uintptr_t kPerThreadStream = 2;

struct KernelParameters {
  CUfunc_st* function = nullptr;
  unsigned grid_x = 1, grid_y = 1, grid_z = 1;
  unsigned block_x = 1, block_y = 1, block_z = 1;
  unsigned shared_bytes = 0;
  void** arguments = nullptr;
  void** extra = nullptr;
  CUkern_st* kernel = nullptr;
  CUctx_st* context = nullptr;
};

/// The name in `Driver`, the symbol in libcuda.so.1, and the parameters. Each returns a Result.
/// cuCtxSynchronize and cuCtxRecordEvent are left out, since they spoil every thread's capture.
#define CINN_DRIVER_FUNCTIONS(X)                                                                \
  X(DriverGetVersion, cuDriverGetVersion, int*)                                                 \
  X(Init, cuInit, unsigned)                                                                     \
  X(GetErrorName, cuGetErrorName, Result, const char**)                                         \
  X(GetErrorString, cuGetErrorString, Result, const char**)                                     \
  X(DeviceGetCount, cuDeviceGetCount, int*)                                                     \
  X(DeviceGet, cuDeviceGet, int*, int)                                                          \
  X(DeviceGetAttribute, cuDeviceGetAttribute, int*, int, int)                                   \
  X(DevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, CUctx_st**, int)                          \
  X(CtxGetCurrent, cuCtxGetCurrent, CUctx_st**)                                                 \
  X(CtxGetDevice, cuCtxGetDevice, int*)                                                         \
  X(CtxPushCurrent, cuCtxPushCurrent_v2, CUctx_st*)                                             \
  X(CtxPopCurrent, cuCtxPopCurrent_v2, CUctx_st**)                                              \
  X(ModuleLoadData, cuModuleLoadData, CUmod_st**, const void*)                                  \
  X(ModuleUnload, cuModuleUnload, CUmod_st*)                                                    \
  X(ModuleGetFunction, cuModuleGetFunction, CUfunc_st**, CUmod_st*, const char*)                \
  X(FuncSetAttribute, cuFuncSetAttribute, CUfunc_st*, int, int)                                 \
  X(LaunchKernel, cuLaunchKernel, CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, unsigned, Stream, void**, void**)                                                 \
  X(MemAlloc, cuMemAlloc_v2, Address*, size_t)                                                  \
  X(MemFree, cuMemFree_v2, Address)                                                             \
  X(MemHostAlloc, cuMemHostAlloc, void**, size_t, unsigned)                                     \
  X(MemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, Address, const void*, size_t, Stream)                \
  X(MemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, void*, Address, size_t, Stream)                      \
  X(MemcpyDtoDAsync, cuMemcpyDtoDAsync_v2, Address, Address, size_t, Stream)                    \
  X(MemsetD8Async, cuMemsetD8Async, Address, unsigned char, size_t, Stream)                     \
  X(StreamCreate, cuStreamCreate, Stream*, unsigned)                                            \
  X(StreamGetId, cuStreamGetId, Stream, unsigned long long*)                                    \
  X(StreamIsCapturing, cuStreamIsCapturing, Stream, int*)                                       \
  X(StreamGetCaptureInfo, cuStreamGetCaptureInfo_v3, Stream, int*, uint64_t*, CUgraph_st**,     \
    CUgraphNode_st* const**, const CUgraphEdgeData_st**, size_t*)                               \
  X(StreamBeginCapture, cuStreamBeginCapture_v2, Stream, int)                                   \
  X(StreamEndCapture, cuStreamEndCapture, Stream, CUgraph_st**)                                 \
  X(StreamWaitEvent, cuStreamWaitEvent, Stream, CUevent_st*, unsigned)                          \
  X(StreamSynchronize, cuStreamSynchronize, Stream)                                             \
  X(ThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, int*)                   \
  X(EventCreate, cuEventCreate, CUevent_st**, unsigned)                                         \
  X(EventRecord, cuEventRecord, CUevent_st*, Stream)                                            \
  X(EventRecordWithFlags, cuEventRecordWithFlags, CUevent_st*, Stream, unsigned)                \
  X(EventSynchronize, cuEventSynchronize, CUevent_st*)                                          \
  X(EventQuery, cuEventQuery, CUevent_st*)                                                      \
  X(EventElapsedTime, cuEventElapsedTime_v2, float*, CUevent_st*, CUevent_st*)                  \
  X(GraphCreate, cuGraphCreate, CUgraph_st**, unsigned)                                         \
  X(GraphAddKernelNode, cuGraphAddKernelNode_v2, CUgraphNode_st**, CUgraph_st*,                 \
    CUgraphNode_st* const*, size_t, const KernelParameters*)                                    \
  X(GraphAddChildGraphNode, cuGraphAddChildGraphNode, CUgraphNode_st**, CUgraph_st*,            \
    CUgraphNode_st* const*, size_t, CUgraph_st*)                                                \
  X(UserObjectCreate, cuUserObjectCreate, CUuserObject_st**, void*, void (*)(void*), unsigned,  \
    unsigned)                                                                                   \
  X(GraphRetainUserObject, cuGraphRetainUserObject, CUgraph_st*, CUuserObject_st*, unsigned,    \
    unsigned)                                                                                   \
  X(GraphInstantiate, cuGraphInstantiateWithFlags, CUgraphExec_st**, CUgraph_st*,               \
    unsigned long long)                                                                         \
  X(GraphExecKernelNodeSetParams, cuGraphExecKernelNodeSetParams_v2, CUgraphExec_st*,           \
    CUgraphNode_st*, const KernelParameters*)                                                   \
  X(GraphExecChildGraphNodeSetParams, cuGraphExecChildGraphNodeSetParams, CUgraphExec_st*,      \
    CUgraphNode_st*, CUgraph_st*)                                                               \
  X(GraphLaunch, cuGraphLaunch, CUgraphExec_st*, Stream)                                        \
  X(GraphExecDestroy, cuGraphExecDestroy, CUgraphExec_st*)                                      \
  X(GraphDestroy, cuGraphDestroy, CUgraph_st*)

struct Driver {
#define CINN_DECLARE(name, symbol, ...) Result (*name)(__VA_ARGS__);
  CINN_DRIVER_FUNCTIONS(CINN_DECLARE)
#undef CINN_DECLARE
};

/// Loads and starts the driver at first use. Throws if this process cannot use a GPU.
const Driver& TheDriver();

/// Whether TheDriver would succeed.
bool HasDriver();

/// Throws unless `result` is success. `action` completes "the GPU failed to ...".
void Check(Result result, std::string_view action);

}  // namespace cinn::runtime::cuda
