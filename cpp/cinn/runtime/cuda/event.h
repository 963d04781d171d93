// A point in the work of a device, for streams and the host to wait for.
#pragma once

#include "cinn/runtime/cuda/device.h"

namespace cinn::runtime::cuda {

/// The driver's events are reused. The device's context must be current to make one.
class Event {
 public:
  /// Follows the work that `stream` has been given.
  Event(Device& device, Stream stream, unsigned flags = kEventWithoutTiming);
  /// For a stream that is being captured: it follows that work in the latest launch of the graph.
  /// It must outlive the graph.
  static std::shared_ptr<const Event> InGraph(Device& device, Stream stream);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  /// Makes the later work of `stream` wait for this.
  void Precede(Stream stream) const;
  bool done() const;
  void Wait() const;
  /// Both events have timing, and are done.
  double SecondsSince(const Event& start) const;

 private:
  Event(Device& device, unsigned flags);

  Device& device_;
  unsigned flags_;
  CUevent_st* handle_ = nullptr;
};

}  // namespace cinn::runtime::cuda
