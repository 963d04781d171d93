#include "cinn/runtime/cuda/launcher.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace cinn::runtime::cuda {
namespace {

/// Fewer are not worth measuring.
constexpr size_t kManyLaunches = 6;
constexpr size_t kTrialsOfEach = 5;

void StartOneByOne(std::span<const Launch> launches, const Queue& queue) {
  for (const Launch& launch : launches) Start(launch, queue.stream());
}

}  // namespace

void Launcher::Start(std::span<const Launch> launches, const std::vector<int64_t>& symbols,
                     const Queue& queue) {
  if (launches.size() < kManyLaunches || queue.capturing()) return StartOneByOne(launches, queue);
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && MayUseGraph(symbols, queue)) {
    if (!graph_) {
      graph_ = std::make_unique<Graph>(queue.device(), launches);
      return graph_->Start(launches, queue.stream());  // This also uploads it, so it is no trial.
    }
    if (way_ == Way::kUndecided) {
      if (trials_.size() < 2 * kTrialsOfEach) return Measure(launches, queue);
      DecideIfMeasured();
    }
    if (way_ == Way::kGraph) return graph_->Start(launches, queue.stream());
  }
  lock = {};
  StartOneByOne(launches, queue);
}

bool Launcher::MayUseGraph(const std::vector<int64_t>& symbols, const Queue& queue) {
  if (way_ == Way::kOneByOne) return false;
  // Each start of a graph waits for the one before, which would tie alternating streams together.
  const bool same_stream = std::exchange(last_stream_, queue.id()) == queue.id();
  const bool same_symbols = symbols == symbols_;
  if (!graph_) symbols_ = symbols;
  return same_stream && same_symbols;
}

// Not by turns, which would hide the cost of results that alternate between two blocks.
void Launcher::Measure(std::span<const Launch> launches, const Queue& queue) {
  const auto mark = [&] {
    return std::make_unique<Event>(queue.device(), queue.stream(), kEventWithTiming);
  };
  Trial trial{.start = mark()};
  const auto began = std::chrono::steady_clock::now();
  if (trials_.size() < kTrialsOfEach) {
    graph_->Start(launches, queue.stream());
  } else {
    StartOneByOne(launches, queue);
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  trial.host_seconds = taken.count();
  trial.end = mark();
  trials_.push_back(std::move(trial));
}

void Launcher::DecideIfMeasured() {
  if (!std::ranges::all_of(trials_, [](const Trial& trial) { return trial.end->done(); })) return;
  const auto median = [](std::span<const Trial> trials) {
    std::vector<double> seconds;
    for (const Trial& trial : trials) {
      // The host and the device work at once, so the slower sets the pace.
      seconds.push_back(std::max(trial.host_seconds, trial.end->SecondsSince(*trial.start)));
    }
    std::ranges::sort(seconds);
    return seconds[seconds.size() / 2];
  };
  const std::span trials(trials_);
  const bool graph_wins = median(trials.first(kTrialsOfEach)) < median(trials.last(kTrialsOfEach));
  way_ = graph_wins ? Way::kGraph : Way::kOneByOne;
  if (!graph_wins) graph_.reset();
  trials_.clear();
}

}  // namespace cinn::runtime::cuda
