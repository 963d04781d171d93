// Running a test's body on several threads at once.
#pragma once

#include <functional>
#include <thread>
#include <vector>

namespace cinn::testing {

/// Calls `body` with each number in [0, count) on a thread of its own, and waits for them all.
inline void OnThreads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads(count);
  for (int i = 0; i < count; ++i) threads[i] = std::jthread(body, i);
}

}  // namespace cinn::testing
