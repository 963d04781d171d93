#include "cinn/common/global_lock.h"

#include <pthread.h>

#include <array>
#include <memory>

namespace cinn {
namespace {

struct Locks {
  std::shared_mutex fork_gate;
  std::array<std::mutex, static_cast<size_t>(GlobalLock::kCount)> mutexes;
};

Locks& AllLocks();

void LockAll() {
  AllLocks().fork_gate.lock();
  for (std::mutex& mutex : AllLocks().mutexes) mutex.lock();
}

void UnlockAll() {
  for (std::mutex& mutex : AllLocks().mutexes) mutex.unlock();
  AllLocks().fork_gate.unlock();
}

// The child's thread has a new id, so it does not count as the owner and cannot unlock.
void RenewAll() { std::construct_at(&AllLocks()); }

Locks& AllLocks() {
  // Never destroyed: other threads and static destructors use them during exit.
  static Locks* const kLocks = [] {
    pthread_atfork(LockAll, UnlockAll, RenewAll);
    return new Locks;
  }();
  return *kLocks;
}

}  // namespace

std::unique_lock<std::mutex> Lock(GlobalLock which) {
  return std::unique_lock(AllLocks().mutexes[static_cast<size_t>(which)]);
}

std::shared_lock<std::shared_mutex> DelayFork() { return std::shared_lock(AllLocks().fork_gate); }

}  // namespace cinn
