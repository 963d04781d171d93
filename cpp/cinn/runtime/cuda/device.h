// A GPU, used through its primary context, which PyTorch, CuPy and JAX use too.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "cinn/runtime/cuda/driver.h"

namespace cinn::runtime::cuda {

/// Never destroyed. Many threads may use one.
class Device {
 public:
  static Device& Get(int ordinal);
  /// Those whose context this process has used. It does not start the driver.
  static std::vector<Device*> InUse();

  int ordinal() const { return ordinal_; }
  int handle() const { return handle_; }
  /// 90 for sm_90.
  int capability() const { return capability_; }
  /// Created at first use, since it takes time and memory that compiling does not need.
  CUctx_st* context();
  /// It waits for no other stream, so it also works while they are captured.
  Stream NewStream();
  /// One such stream, for uploads.
  Stream own_stream();

  /// Destructors leave their driver calls here. They may run while work is in flight, during a
  /// capture, in a forked child or at exit, where those calls are unsafe.
  void Retire(std::function<void()> destroy);
  /// If at least `count` things are retired, waits for cinn's work and destroys them.
  void DestroyRetired(size_t count);

 private:
  explicit Device(int ordinal);

  int ordinal_;
  int handle_ = 0;
  int capability_ = 0;
  std::once_flag has_context_;
  CUctx_st* context_ = nullptr;
  std::once_flag has_stream_;
  Stream stream_ = nullptr;
  std::vector<std::function<void()>> retired_;
};

/// Makes a device's context current, and then restores the caller's.
class ContextScope {
 public:
  explicit ContextScope(Device& device);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  const Driver& driver_ = TheDriver();
  bool pushed_ = false;
};

/// For calls that are no part of a capture, and that would otherwise spoil one on any thread.
class OutsideCapture {
 public:
  OutsideCapture();
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture();

 private:
  const Driver& driver_ = TheDriver();
  int mode_ = kCaptureRelaxed;
};

}  // namespace cinn::runtime::cuda
