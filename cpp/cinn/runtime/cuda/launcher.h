// Starts a plan's consecutive commands in the faster way. A graph saves time on each launch, but
// pays for each pointer that has changed, so the first calls measure both ways without waiting.
#pragma once

#include <memory>
#include <mutex>

#include "cinn/runtime/cuda/graph.h"
#include "cinn/runtime/cuda/queue.h"

namespace cinn::runtime::cuda {

/// Many threads may use one.
class Launcher {
 public:
  /// Calls with equal `symbols` differ only in their pointers. The graph is for the first values
  /// that come twice running.
  void Start(std::span<const Command> commands, const std::vector<int64_t>& symbols,
             const Queue& queue);

 private:
  enum class Way : uint8_t { kUndecided, kGraph, kOneByOne };

  struct Trial {
    std::unique_ptr<Event> start;
    std::unique_ptr<Event> end;
    double host_seconds = 0;
  };

  bool MayUseGraph(const std::vector<int64_t>& symbols, const Queue& queue);
  void StartAsGraph(std::span<const Command> commands, const Queue& queue);
  void Measure(std::span<const Command> commands, const Queue& queue);
  void DecideIfMeasured();

  std::mutex mutex_;
  Way way_ = Way::kUndecided;
  std::unique_ptr<Graph> graph_;
  std::vector<int64_t> symbols_;  // The graph's, or without one the last call's.
  StreamId last_stream_ = kAnyStream;
  std::vector<Trial> trials_;  // The graph's come first.
};

}  // namespace cinn::runtime::cuda
