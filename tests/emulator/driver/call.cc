#include "driver/call.h"

#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <mutex>
#include <utility>

#include "controls.h"
#include "driver/stream.h"

namespace emulator {
namespace {

struct State {
  std::mutex mutex;
  bool initialized = false;
  std::string faults;
  std::map<std::string, int64_t> values = {
      {"device_count", 2},    {"driver_version", CUDA_VERSION},
      {"architecture", 90},   {"memory_limit", int64_t{4} << 30},
      {"launches", 0},        {"graph_launches", 0},
      {"kernels_run", 0},     {"copies_to_device", 0},
      {"copies_to_host", 0},  {"copies_on_device", 0},
      {"allocations", 0},     {"frees", 0},
      {"allocated_bytes", 0}, {"module_loads", 0},
      {"module_unloads", 0},  {"synchronizations", 0},
      {"stream_waits", 0},    {"cublas_handles", 0},
      {"captures", 0},        {"free_waits", 0}};
};

std::atomic<bool> is_forked = false;
/// Plain bytes, because a thread may fail after its destructors have run.
thread_local char last_reason[4096];

CUresult Report(const char* name, const Failure& failure) {
  std::snprintf(last_reason, sizeof last_reason, "%s: %s", name, failure.what());
  if (failure.is_fault) RecordFault(last_reason);
  return failure.result;
}

}  // namespace

CUresult Call(const std::function<void()>& body, const char* name) {
  if (is_forked) return CUDA_ERROR_NOT_INITIALIZED;
  const std::lock_guard lock(Global<State>().mutex);
  try {
    Require(Global<State>().initialized, CUDA_ERROR_NOT_INITIALIZED, "cuInit was not called");
    body();
    return CUDA_SUCCESS;
  } catch (const Failure& failure) {
    return Report(name, failure);
  } catch (const std::exception& error) {
    return Report(name, {CUDA_ERROR_UNKNOWN, error.what(), true});
  }
}

int64_t& Value(const std::string& name) { return Global<State>().values.at(name); }

void RecordFault(const std::string& fault) { Global<State>().faults += fault + '\n'; }

}  // namespace emulator

using namespace emulator;

CUresult cuInit(unsigned flags) {
  if (is_forked) return CUDA_ERROR_NOT_INITIALIZED;
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (Value("device_count") == 0) return CUDA_ERROR_NO_DEVICE;
  const std::lock_guard lock(Global<State>().mutex);
  if (!std::exchange(Global<State>().initialized, true)) {
    pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  }
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = Value("driver_version");
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult result, const char** name) {
#define NAME(error) \
  case error: *name = #error; return CUDA_SUCCESS;
  switch (result) {
    NAME(CUDA_SUCCESS)
    NAME(CUDA_ERROR_INVALID_VALUE)
    NAME(CUDA_ERROR_OUT_OF_MEMORY)
    NAME(CUDA_ERROR_NOT_INITIALIZED)
    NAME(CUDA_ERROR_NO_DEVICE)
    NAME(CUDA_ERROR_INVALID_DEVICE)
    NAME(CUDA_ERROR_INVALID_IMAGE)
    NAME(CUDA_ERROR_INVALID_CONTEXT)
    NAME(CUDA_ERROR_NO_BINARY_FOR_GPU)
    NAME(CUDA_ERROR_INVALID_HANDLE)
    NAME(CUDA_ERROR_ILLEGAL_STATE)
    NAME(CUDA_ERROR_NOT_FOUND)
    NAME(CUDA_ERROR_NOT_READY)
    NAME(CUDA_ERROR_ILLEGAL_ADDRESS)
    NAME(CUDA_ERROR_LAUNCH_FAILED)
    NAME(CUDA_ERROR_NOT_SUPPORTED)
    NAME(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
    NAME(CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
    NAME(CUDA_ERROR_CAPTURED_EVENT)
    NAME(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
    NAME(CUDA_ERROR_UNKNOWN)
    default: *name = nullptr; return CUDA_ERROR_INVALID_VALUE;
  }
}

/// Tells why this thread's last call failed, so that the caller's message does too.
CUresult cuGetErrorString(CUresult result, const char** text) {
  const CUresult known = cuGetErrorName(result, text);
  if (known == CUDA_SUCCESS && last_reason[0] != '\0') *text = last_reason;
  return known;
}

int64_t* emulator_value(const char* name) {
  return Global<State>().values.contains(name) ? &Value(name) : nullptr;
}

const char* emulator_take_faults() {
  static std::string taken;
  const std::lock_guard lock(Global<State>().mutex);
  for (int device = 0; device < Value("device_count"); ++device) {
    Finish(AllWork(ContextOf(device)));
    ContextOf(device).fault.clear();
  }
  taken = std::exchange(Global<State>().faults, "");
  return taken.c_str();
}
