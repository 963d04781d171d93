// What all entry points share: the lock, errors, settings, counters and contexts.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>

#include "text.h"

struct CUctx_st {
  int device;
  int64_t allocated_bytes = 0;
  /// After a kernel's fault nothing more runs, as on a GPU, until the test takes the fault.
  std::string fault;
};

namespace emulator {

struct Failure : std::runtime_error {
  Failure(CUresult result, const std::string& reason, bool is_fault)
      : std::runtime_error(reason), result(result), is_fault(is_fault) {}

  CUresult result;
  bool is_fault;  // The test fails even if the caller ignores the result.
};

/// An answer that a correct program may get.
template <class... Pieces>
Failure Refusal(CUresult result, const Pieces&... pieces) {
  return {result, Str(pieces...), false};
}

/// Fails with a fault of the caller's unless `condition` holds.
template <class... Pieces>
void Require(bool condition, CUresult result, const Pieces&... pieces) {
  if (!condition) throw Failure{result, Str(pieces...), true};
}

/// Runs the body of an entry point, under the one lock, and turns a Failure into its result.
CUresult Call(const std::function<void()>& body, const char* name = __builtin_FUNCTION());

/// See controls.h for the names.
int64_t& Value(const std::string& name);

/// Never destroyed, since a process may call the driver while it exits.
template <class T>
T& Global() {
  static T* const value = new T;
  return *value;
}

CUctx_st& ContextOf(int device);
CUctx_st& CurrentContext();
void RecordFault(const std::string& fault);

/// An object behind a handle. It is never freed, so that a late use of the handle is caught.
struct Object {
  CUctx_st* context = nullptr;
  bool destroyed = false;
};

template <class T>
T* Create(CUctx_st* context) {
  auto* object = new T;
  object->context = context;
  return Global<std::map<const T*, T*>>()[object] = object;
}

template <class T>
T& Live(T* handle) {
  Require(Global<std::map<const T*, T*>>().contains(handle) && !handle->destroyed,
          CUDA_ERROR_INVALID_HANDLE, "the handle is invalid, or has been destroyed");
  return *handle;
}

}  // namespace emulator
