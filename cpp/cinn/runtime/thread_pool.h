// The threads that kernels and compiles run on. They spin briefly after a job, and then sleep.
#pragma once

#include <cstdint>
#include <functional>

namespace cinn::runtime {

inline constexpr int kMaxThreads = 1024;

/// By default CINN_NUM_THREADS, or else AllowedCores(). It is never above the caller's limit.
int NumThreads();
void SetNumThreads(int64_t count);

/// Caps the threads of the calls and compiles that the calling thread makes, and of no others.
/// Returns the earlier limit, which at first is kMaxThreads.
int LimitThreads(int64_t count);

using RangeFunction = void (*)(const void* context, int64_t begin, int64_t end, int thread);

/// Covers [0, tasks) with calls to `function`, which must not throw, on up to `threads` threads
/// numbered from 0. The caller is thread 0, and does everything itself if the pool is busy.
/// While it only waits for the others, it calls `meanwhile` now and then, which must not throw.
void ParallelFor(int64_t tasks, int threads, RangeFunction function, const void* context,
                 const std::function<void()>& meanwhile = {});

template <class Body>
void ParallelFor(int64_t tasks, int threads, const Body& body,
                 const std::function<void()>& meanwhile = {}) {
  const auto call = [](const void* context, int64_t begin, int64_t end, int thread) {
    (*static_cast<const Body*>(context))(begin, end, thread);
  };
  ParallelFor(tasks, threads, call, &body, meanwhile);
}

}  // namespace cinn::runtime
