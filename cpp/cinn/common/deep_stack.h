// LLVM and the walks over expressions recurse, so a compile needs more stack than some threads
// have.
#pragma once

#include <functional>
#include <optional>

namespace cinn {

/// Runs `work` here if enough of this thread's stack is left, and else waits for a new thread with
/// a large one. Errors and interruptions pass through.
void RunOnDeepStack(const std::function<void()>& work);

/// The same, for work with a result.
template <class Work>
auto OnDeepStack(Work work) {
  std::optional<decltype(work())> result;
  RunOnDeepStack([&] { result.emplace(work()); });
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it is set, or `work` has thrown.
  return *std::move(result);
}

}  // namespace cinn
