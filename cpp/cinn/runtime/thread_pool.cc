#include "cinn/runtime/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "cinn/common/error.h"
#include "cinn/common/scalar.h"
#include "cinn/runtime/allowance.h"

namespace cinn::runtime {
namespace {

/// Waking a sleeper takes about 20 us and waking a spinner 0.4 us. This outlasts the Python code
/// between two calls.
constexpr std::chrono::microseconds kSpinTime{200};

/// Its stack, and then what the C library needs to start it without aborting.
constexpr int64_t kBytesForAThread = 16 << 20;

std::atomic<int> thread_count = 0;  // 0 until it is first read or set.
std::atomic<bool> is_chosen = false;
thread_local int thread_limit = kMaxThreads;

/// Never destroyed, so workers can outlive `main`.
std::atomic<class Pool*> the_pool = nullptr;

/// A forked child has none of the workers, and often narrows its own allowance before it starts.
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] {
  the_pool = nullptr;
  if (!is_chosen) thread_count = 0;
});

void Pause() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

/// Whether `ready` came true within the spin time.
template <class Predicate>
bool SpinUntil(Predicate ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 64; ++i) {
      if (ready()) return true;
      Pause();
    }
    // With more threads than cores, the thread being waited for may need this core.
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

int64_t StartOfShare(int64_t thread, int64_t tasks, int threads) {
  return tasks / threads * thread + std::min(thread, tasks % threads);
}

/// Where one worker sleeps. Each has its own, so a job wakes only the workers that it uses.
class Bed {
 public:
  template <class Predicate>
  void SleepUntil(Predicate ready) {
    std::unique_lock lock(mutex_);
    occupied_ = true;
    wake_.wait(lock, ready);
    occupied_ = false;
  }

  /// For after the sleeper's condition has come true.
  void Wake() {
    if (!occupied_) return;
    const std::scoped_lock lock(mutex_);
    wake_.notify_one();
  }

 private:
  std::atomic<bool> occupied_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
};

class Pool {
 public:
  static Pool& Get() {
    Pool* pool = the_pool.load(std::memory_order_acquire);
    if (pool != nullptr) return *pool;
    auto fresh = std::make_unique<Pool>();
    return the_pool.compare_exchange_strong(pool, fresh.get()) ? *fresh.release() : *pool;
  }

  bool TryRun(int64_t tasks, int threads, RangeFunction function, const void* context,
              const std::function<void()>& meanwhile) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    Hire(threads - 1);
    function_ = function;
    context_ = context;
    threads_ = std::min(threads, workers_ + 1);
    spinners_.store(std::min(thread_count.load(), thread_limit), std::memory_order_relaxed);
    // Each thread starts on the same share in every job, so that share stays in its cache.
    for (int i = 0; i < threads_; ++i) {
      shares_[i].next.store(StartOfShare(i, tasks, threads_), std::memory_order_relaxed);
      shares_[i].end = StartOfShare(i + 1, tasks, threads_);
    }
    open_ = true;
    ++job_;
    for (int i = 1; i < threads_; ++i) beds_[i].Wake();
    Work(0);
    // Workers that have not arrived by now are not waited for.
    open_ = false;
    while (!SpinUntil([&] { return inside_ == 0; })) {
      if (meanwhile) meanwhile();
    }
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  void Hire(int wanted) {
    try {
      for (; workers_ < wanted; ++workers_) {
        const SpareMemory spare(kBytesForAThread);
        std::thread(&Pool::Serve, this, workers_ + 1, job_.load()).detach();
        while (!SpinUntil([&] { return started_ > workers_; })) continue;
      }
    } catch (const std::exception&) {
      return;  // The system has no more threads or memory. Those that exist do the work.
    }
  }

  void Serve(int thread, uint64_t seen) {
    AllocateThreadLocals();
    ++started_;
    for (bool wanted = true;;) {
      const auto has_job = [&] { return job_ != seen; };
      if (!wanted || !SpinUntil(has_job)) beds_[thread].SleepUntil(has_job);
      seen = job_;
      ++inside_;
      if (open_ && thread < threads_) Work(thread);
      --inside_;
      wanted = thread < spinners_.load(std::memory_order_relaxed);
    }
  }

  /// Does this thread's share, then helps with the others. Batches shrink toward a share's end.
  void Work(int thread) {
    for (int i = 0; i < threads_; ++i) {
      Share& share = shares_[(thread + i) % threads_];
      for (int64_t next = share.next.load(std::memory_order_relaxed); next < share.end;) {
        const int64_t batch_end = next + std::max<int64_t>((share.end - next) / 4, 1);
        if (share.next.compare_exchange_weak(next, batch_end, std::memory_order_relaxed)) {
          function_(context_, next, batch_end, thread);
          next = batch_end;
        }
      }
    }
  }

  std::array<Share, kMaxThreads> shares_{};
  std::array<Bed, kMaxThreads> beds_;
  // The job. Written only while `busy_` is held and no worker can enter.
  RangeFunction function_ = nullptr;
  const void* context_ = nullptr;
  int threads_ = 0;
  int workers_ = 0;

  /// Threads from this number on sleep at once, since the last job's caller may not use them.
  std::atomic<int> spinners_ = 0;
  std::atomic<int> started_ = 0;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> open_ = false;
  std::atomic<uint64_t> job_ = 0;
  std::atomic<int> inside_ = 0;
};

int CheckedThreadCount(Scalar count) {
  if (count.type() != Int(64) || count.as<int64_t>() < 1 || count.as<int64_t>() > kMaxThreads) {
    throw ValueError("expected from 1 to ", kMaxThreads, " threads, got ", count);
  }
  return count.as<int>();
}

int DefaultThreadCount() {
  if (const char* setting = std::getenv("CINN_NUM_THREADS");
      setting != nullptr && *setting != '\0') {
    return Blaming("CINN_NUM_THREADS", [&] { return CheckedThreadCount(Scalar::Parse(setting)); });
  }
  return static_cast<int>(std::min<int64_t>(AllowedCores(), kMaxThreads));
}

}  // namespace

int NumThreads() {
  // The default must not overwrite a count that another thread sets meanwhile.
  if (int unset = 0; thread_count.load(std::memory_order_relaxed) == unset) {
    thread_count.compare_exchange_strong(unset, DefaultThreadCount());
  }
  return std::min(thread_count.load(std::memory_order_relaxed), thread_limit);
}

void SetNumThreads(int64_t count) {
  thread_count = Blaming("set_num_threads", [&] { return CheckedThreadCount(count); });
  is_chosen = true;
}

int LimitThreads(int64_t count) { return std::exchange(thread_limit, CheckedThreadCount(count)); }

void ParallelFor(int64_t tasks, int threads, RangeFunction function, const void* context,
                 const std::function<void()>& meanwhile) {
  threads = static_cast<int>(std::min<int64_t>({threads, kMaxThreads, tasks}));
  if (threads > 1 && Pool::Get().TryRun(tasks, threads, function, context, meanwhile)) return;
  if (tasks > 0) function(context, 0, tasks, 0);
}

}  // namespace cinn::runtime
