#include "cinn/runtime/cuda/device.h"

#include "cinn/common/error.h"
#include "cinn/common/global_lock.h"
#include "cinn/runtime/cuda/marks.h"

namespace cinn::runtime::cuda {
namespace {

/// GlobalLock::kDevices guards them.
std::vector<Device*>& DevicesInUse() {
  static auto* const kDevices = new std::vector<Device*>;
  return *kDevices;
}

}  // namespace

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

std::vector<Device*> Device::InUse() {
  const auto lock = Lock(GlobalLock::kDevices);
  // A forked child inherits the list, and can use none of them.
  return !DevicesInUse().empty() && HasDriver() ? DevicesInUse() : std::vector<Device*>();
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
    const auto lock = Lock(GlobalLock::kDevices);
    DevicesInUse().push_back(this);
  });
  return context_;
}

Stream Device::NewStream() {
  const ContextScope scope(*this);
  Stream stream = nullptr;
  Check(TheDriver().StreamCreate(&stream, kStreamNonBlocking), "create a stream");
  return stream;
}

Stream Device::own_stream() {
  std::call_once(has_stream_, [&] { stream_ = NewStream(); });
  return stream_;
}

void Device::Retire(std::function<void()> destroy) {
  const auto lock = Lock(GlobalLock::kDevices);
  retired_.push_back(std::move(destroy));
}

void Device::DestroyRetired(size_t count) {
  const ContextScope scope(*this);
  std::vector<std::function<void()>> retired;
  {
    const auto lock = Lock(GlobalLock::kDevices);
    if (retired_.size() < count || IsLegacyStreamBarred()) return;
    retired.swap(retired_);
  }
  WaitForMarks(*this);
  const OutsideCapture outside;
  for (const auto& destroy : retired) destroy();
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
