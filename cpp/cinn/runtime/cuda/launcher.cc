#include "cinn/runtime/cuda/launcher.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace cinn::runtime::cuda {
namespace {

/// Fewer are not worth measuring.
constexpr size_t kManyCommands = 6;
constexpr size_t kTrialsOfEach = 5;

void StartOneByOne(std::span<const Command> commands, const Queue& queue) {
  for (const Command& command : commands) {
    if (const auto* launch = std::get_if<Launch>(&command)) {
      Start(*launch, queue.stream());
    } else {
      Start(std::get<Matmul>(command), queue.device(), queue.stream());
    }
  }
}

}  // namespace

void Launcher::Start(std::span<const Command> commands, const std::vector<int64_t>& symbols,
                     const Queue& queue) {
  if (commands.size() < kManyCommands || queue.capturing()) return StartOneByOne(commands, queue);
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && MayUseGraph(symbols, queue)) {
    if (!graph_) return StartAsGraph(commands, queue);  // This also uploads it, so it is no trial.
    if (way_ == Way::kUndecided) {
      if (trials_.size() < 2 * kTrialsOfEach) return Measure(commands, queue);
      DecideIfMeasured();
    }
    if (way_ == Way::kGraph) return StartAsGraph(commands, queue);
  }
  lock = {};
  StartOneByOne(commands, queue);
}

bool Launcher::MayUseGraph(const std::vector<int64_t>& symbols, const Queue& queue) {
  if (way_ == Way::kOneByOne) return false;
  // Each start of a graph waits for the one before, which would tie alternating streams together.
  const bool same_stream = std::exchange(last_stream_, queue.id()) == queue.id();
  const bool same_symbols = symbols == symbols_;
  if (!graph_) symbols_ = symbols;
  return same_stream && same_symbols;
}

void Launcher::StartAsGraph(std::span<const Command> commands, const Queue& queue) {
  try {
    if (graph_) {
      graph_->Update(commands);
    } else {
      graph_ = std::make_unique<Graph>(queue.device(), commands);
    }
  } catch (const Error&) {
    // A graph only saves time, and an error that is not its own comes again without it.
    way_ = Way::kOneByOne;
    graph_.reset();
    return StartOneByOne(commands, queue);
  }
  graph_->Start(queue.stream());
}

// Not by turns, which would hide the cost of results that alternate between two blocks.
void Launcher::Measure(std::span<const Command> commands, const Queue& queue) {
  const auto mark = [&] {
    return std::make_unique<Event>(queue.device(), queue.stream(), kEventWithTiming);
  };
  Trial trial{.start = mark()};
  const auto began = std::chrono::steady_clock::now();
  if (trials_.size() < kTrialsOfEach) {
    StartAsGraph(commands, queue);
  } else {
    StartOneByOne(commands, queue);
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
