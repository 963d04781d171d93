#include "cinn/common/interrupt.h"

#include <utility>

namespace cinn {
namespace {

using Clock = std::chrono::steady_clock;

/// Python's check waits up to 5 ms for the interpreter's lock.
constexpr std::chrono::milliseconds kBetweenChecks{50};

thread_local Interruptible* innermost = nullptr;

}  // namespace

Interruptible::Interruptible(void (*check)())
    : check_(check),
      outer_(std::exchange(innermost, this)),
      next_check_(Clock::now() + kBetweenChecks) {}

Interruptible::~Interruptible() { innermost = outer_; }

void Interruptible::Poll() {
  if (innermost == nullptr || Clock::now() < innermost->next_check_) return;
  for (const Interruptible* each = innermost; each != nullptr; each = each->outer_) each->check_();
  innermost->next_check_ = Clock::now() + kBetweenChecks;
}

}  // namespace cinn
