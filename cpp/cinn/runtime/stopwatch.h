// Takes the time at each mark of a plan. One call at a time may use it.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "cinn/runtime/cuda/event.h"
#include "cinn/runtime/cuda/queue.h"
#include "cinn/runtime/frame.h"

namespace cinn::runtime {

class Stopwatch {
 public:
  void Mark(const Frame& frame);
  /// The device takes the time, when it has done the work that is queued.
  void Mark(const Frame& frame, const cuda::Queue& queue);
  /// Waits for the device to pass its marks.
  void Collect(const cuda::Queue& queue);

  /// The seconds from each mark of the last call to the next.
  std::vector<double> TakeLaps();
  /// Their values in the last call.
  const std::vector<int64_t>& symbols() const { return symbols_; }

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<Clock::time_point> lap_start_;
  std::vector<std::unique_ptr<cuda::Event>> events_;
  std::vector<double> laps_;
  std::vector<int64_t> symbols_;
};

}  // namespace cinn::runtime
