// Machine code for a GPU. It is loaded on each device at first use.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "cinn/runtime/cuda/device.h"

namespace cinn::runtime::cuda {

/// May be destroyed while its launches are in flight. Many threads may use one.
class Module {
 public:
  /// `architecture` is 90 for sm_90.
  Module(std::string cubin, int architecture)
      : cubin_(std::move(cubin)), architecture_(architecture) {}
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  /// A function that may be launched on `device` with `shared_bytes` of dynamic shared memory.
  CUfunc_st* Function(Device& device, const std::string& name, int shared_bytes) const;

 private:
  struct Loaded {
    CUmod_st* module;
    std::map<std::string, int> allowed_shared_bytes;
  };

  CUmod_st* Load(const Device& device) const;

  std::string cubin_;
  int architecture_;
  mutable std::mutex mutex_;
  mutable std::map<Device*, Loaded> loaded_;
};

}  // namespace cinn::runtime::cuda
