#include "cinn/runtime/stopwatch.h"

#include <utility>

namespace cinn::runtime {

void Stopwatch::Mark(const Frame& frame) {
  if (lap_start_)
    laps_.push_back(std::chrono::duration<double>(Clock::now() - *lap_start_).count());
  symbols_ = frame.symbols();
  lap_start_ = Clock::now();
}

void Stopwatch::Mark(const Frame& frame, const cuda::Queue& queue) {
  symbols_ = frame.symbols();
  events_.push_back(
      std::make_unique<cuda::Event>(queue.device(), queue.stream(), cuda::kEventWithTiming));
}

void Stopwatch::Collect(const cuda::Queue& queue) {
  queue.Synchronize();
  for (size_t i = 1; i < events_.size(); ++i)
    laps_.push_back(events_[i]->SecondsSince(*events_[i - 1]));
  events_.clear();
}

std::vector<double> Stopwatch::TakeLaps() {
  lap_start_.reset();
  return std::exchange(laps_, {});
}

}  // namespace cinn::runtime
