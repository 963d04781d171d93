#include "cinn/runtime/cuda/event.h"

#include <map>

#include "cinn/common/global_lock.h"

namespace cinn::runtime::cuda {
namespace {

std::vector<CUevent_st*>& IdleEvents(const Device& device, unsigned flags) {
  static auto* const kIdle = new std::map<std::pair<int, unsigned>, std::vector<CUevent_st*>>;
  return (*kIdle)[{device.ordinal(), flags}];
}

}  // namespace

Event::Event(Device& device, unsigned flags) : device_(device), flags_(flags) {
  {
    const auto lock = Lock(GlobalLock::kEventPool);
    if (auto& idle = IdleEvents(device, flags); !idle.empty()) {
      handle_ = idle.back();
      idle.pop_back();
      return;
    }
  }
  Check(TheDriver().EventCreate(&handle_, flags), "create an event");
}

Event::Event(Device& device, Stream stream, unsigned flags) : Event(device, flags) {
  Check(TheDriver().EventRecord(handle_, stream), "record an event");
}

std::shared_ptr<const Event> Event::InGraph(Device& device, Stream stream) {
  std::shared_ptr<const Event> event(new Event(device, kEventWithoutTiming));
  Check(TheDriver().EventRecordWithFlags(event->handle_, stream, kRecordAtEachLaunch),
        "record an event");
  return event;
}

// Recording it again changes nothing for the streams that already wait for it.
Event::~Event() {
  const auto lock = Lock(GlobalLock::kEventPool);
  IdleEvents(device_, flags_).push_back(handle_);
}

void Event::Precede(Stream stream) const {
  Check(TheDriver().StreamWaitEvent(stream, handle_, 0), "make a stream wait");
}

bool Event::done() const {
  const ContextScope scope(device_);
  const OutsideCapture outside;
  const Result result = TheDriver().EventQuery(handle_);
  if (result != kNotReady) Check(result, "finish its work");
  return result == kSuccess;
}

void Event::Wait() const {
  const OutsideCapture outside;
  Check(TheDriver().EventSynchronize(handle_), "finish its work");
}

double Event::SecondsSince(const Event& start) const {
  const OutsideCapture outside;
  float milliseconds = 0;
  Check(TheDriver().EventElapsedTime(&milliseconds, start.handle_, handle_), "time its work");
  return milliseconds / 1e3;
}

}  // namespace cinn::runtime::cuda
