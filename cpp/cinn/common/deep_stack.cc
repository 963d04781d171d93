#include "cinn/common/deep_stack.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <future>

#include "cinn/common/error.h"
#include "cinn/common/interrupt.h"

namespace cinn {
namespace {

/// Half of what Linux gives a thread by default.
constexpr size_t kEnoughBytes = 4 << 20;
constexpr size_t kNewStackBytes = 16 << 20;

struct Stack {
  void* lowest = nullptr;
  size_t bytes = 0;
};

Stack StackOfThisThread() {
  Stack stack;
  if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &stack.lowest, &stack.bytes);
    pthread_attr_destroy(&attributes);
  }
  return stack;
}

/// A fiber runs outside its thread's stack, on one of unknown size.
bool HasEnoughStack() {
  thread_local const Stack kStack = StackOfThisThread();
  const size_t left = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) -
                      reinterpret_cast<uintptr_t>(kStack.lowest);
  return left >= kEnoughBytes && left <= kStack.bytes;
}

/// A thread with a large stack. Its destructor stops the work at the next poll, and waits for that.
class DeepThread {
 public:
  explicit DeepThread(const std::function<void()>& work) : task_(work) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kNewStackBytes);
    const int failure = pthread_create(&thread_, &attributes, Run, this);
    pthread_attr_destroy(&attributes);
    if (failure != 0) throw Error(ErrorKind::kMemory, "cannot start a thread for compiling");
  }
  DeepThread(const DeepThread&) = delete;
  DeepThread& operator=(const DeepThread&) = delete;
  ~DeepThread() {
    is_abandoned_ = true;
    pthread_join(thread_, nullptr);
  }

  void Wait() {
    while (done_.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
      Interruptible::Poll();
    done_.get();
  }

 private:
  static void* Run(void* argument) {
    thread_local DeepThread* self = nullptr;
    self = static_cast<DeepThread*>(argument);
    const Interruptible by_owner([] {
      if (self->is_abandoned_) throw InternalError("nothing waits for this work");
    });
    self->task_();
    return nullptr;
  }

  std::packaged_task<void()> task_;
  std::future<void> done_ = task_.get_future();
  std::atomic<bool> is_abandoned_ = false;
  pthread_t thread_{};
};

}  // namespace

void RunOnDeepStack(const std::function<void()>& work) {
  if (HasEnoughStack()) return work();
  DeepThread(work).Wait();
}

}  // namespace cinn
