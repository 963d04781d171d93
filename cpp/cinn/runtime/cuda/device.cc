#include "cinn/runtime/cuda/device.h"

#include "cinn/common/error.h"
#include "cinn/common/global_lock.h"

namespace cinn::runtime::cuda {

int DeviceCount() {
  const Driver& driver = TheDriver();
  static const int kCount = [&] {
    int count = 0;
    Check(driver.DeviceGetCount(&count), "count the devices");
    return count;
  }();
  return kCount;
}

int CurrentDevice() {
  CUctx_st* context = nullptr;
  Check(TheDriver().CtxGetCurrent(&context), "name the current context");
  if (context == nullptr) return 0;
  int handle = 0;
  Check(TheDriver().CtxGetDevice(&handle), "name the current device");
  int ordinal = 0;
  while (Device::Get(ordinal).handle() != handle) ++ordinal;
  return ordinal;
}

Device& Device::Get(int ordinal) {
  const int count = DeviceCount();
  if (ordinal < 0 || ordinal >= count) {
    throw ValueError("expected a GPU from 0 to ", count - 1, ", got ", ordinal);
  }
  static const auto* const kDevices = [&] {
    auto devices = std::make_unique<std::vector<std::unique_ptr<Device>>>();
    for (int i = 0; i < count; ++i) devices->emplace_back(new Device(i));
    return devices.release();
  }();
  return *(*kDevices)[ordinal];
}

Device::Device(int ordinal) : ordinal_(ordinal) {
  Check(TheDriver().DeviceGet(&handle_, ordinal), "find a device");
  const auto attribute = [&](int which) {
    int value = 0;
    Check(TheDriver().DeviceGetAttribute(&value, which, handle_), "describe itself");
    return value;
  };
  capability_ = 10 * attribute(kCapabilityMajor) + attribute(kCapabilityMinor);
}

CUctx_st* Device::context() {
  std::call_once(has_context_, [&] {
    Check(TheDriver().DevicePrimaryCtxRetain(&context_, handle_), "create its context");
  });
  return context_;
}

Stream Device::own_stream() {
  std::call_once(has_stream_, [&] {
    const ContextScope scope(*this);
    Check(TheDriver().StreamCreate(&stream_, kStreamNonBlocking), "create a stream");
  });
  return stream_;
}

void Device::Retire(std::function<void()> destroy) {
  const auto lock = Lock(GlobalLock::kDevices);
  retired_.push_back(std::move(destroy));
}

void Device::DestroyRetired(size_t count) {
  std::vector<std::function<void()>> retired;
  {
    const auto lock = Lock(GlobalLock::kDevices);
    if (retired_.size() < count) return;
    retired.swap(retired_);
  }
  const ContextScope scope(*this);
  Check(TheDriver().CtxSynchronize(), "finish its work");
  for (const auto& destroy : retired) destroy();
}

void Device::KeepForever(const std::shared_ptr<const void>& object) {
  const auto lock = Lock(GlobalLock::kDevices);
  kept_.insert(object);
}

ContextScope::ContextScope(Device& device) {
  CUctx_st* current = nullptr;
  Check(driver_.CtxGetCurrent(&current), "name the current context");
  if (current == device.context()) return;
  Check(driver_.CtxPushCurrent(device.context()), "make its context current");
  pushed_ = true;
}

ContextScope::~ContextScope() {
  CUctx_st* popped = nullptr;
  if (pushed_) driver_.CtxPopCurrent(&popped);
}

OutsideCapture::OutsideCapture() {
  Check(driver_.ThreadExchangeStreamCaptureMode(&mode_), "change the capture mode");
}

OutsideCapture::~OutsideCapture() { driver_.ThreadExchangeStreamCaptureMode(&mode_); }

}  // namespace cinn::runtime::cuda
