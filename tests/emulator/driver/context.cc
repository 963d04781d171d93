// Devices, and each one's primary context.
#include <array>

#include "driver/call.h"
#include "driver/module.h"

namespace emulator {
namespace {

// It has no destructor, because a thread may push a context while it exits.
thread_local struct {
  std::array<CUcontext, 64> contexts;
  size_t depth;
} stack;

void CheckDevice(int device) {
  if (device < 0 || device >= Value("device_count")) {
    throw Refusal(CUDA_ERROR_INVALID_DEVICE, "there is no device ", device);
  }
}

}  // namespace

CUctx_st& ContextOf(int device) {
  return Global<std::map<int, CUctx_st>>().try_emplace(device, CUctx_st{device}).first->second;
}

CUctx_st& CurrentContext() {
  Require(stack.depth > 0, CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  return *stack.contexts[stack.depth - 1];
}

}  // namespace emulator

using namespace emulator;

CUresult cuDeviceGetCount(int* count) {
  return Call([&] { *count = Value("device_count"); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return Call([&] {
    CheckDevice(ordinal);
    *device = ordinal;
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return Call([&] {
    CheckDevice(device);
    const std::map<CUdevice_attribute, int> known = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, Value("architecture") / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, Value("architecture") % 10},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, SharedBytesLimit()}};
    Require(known.contains(attribute), CUDA_ERROR_NOT_SUPPORTED, "this attribute is not emulated");
    *value = known.at(attribute);
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return Call([&] {
    CheckDevice(device);
    *context = &ContextOf(device);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return Call([&] { *context = stack.depth > 0 ? &CurrentContext() : nullptr; });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return Call([&] {
    if (stack.depth == 0) throw Refusal(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    *device = CurrentContext().device;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return Call([&] {
    Require(context != nullptr, CUDA_ERROR_INVALID_CONTEXT, "the context is null");
    stack.contexts.at(stack.depth) = context;
    ++stack.depth;
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return Call([&] {
    CUctx_st& current = CurrentContext();
    if (context != nullptr) *context = &current;
    --stack.depth;
  });
}
