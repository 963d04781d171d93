// Lets the caller of a long compile stop it.
#pragma once

#include <chrono>

namespace cinn {

/// While one lives, its thread calls `check` every so often, at points where it holds no lock.
/// What `check` throws ends the work.
class Interruptible {
 public:
  explicit Interruptible(void (*check)());
  ~Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;

  /// Such a point. Each loop that a large program makes long has one.
  static void Poll();

 private:
  void (*check_)();
  Interruptible* outer_;
  std::chrono::steady_clock::time_point next_check_;
};

}  // namespace cinn
