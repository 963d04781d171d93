// A mode for tests, in which every buffer of a call on the CPU borders a page that faults.
#pragma once

#include <cstdint>
#include <memory>

namespace cinn::runtime {

enum class Guard : uint8_t { kNone, kBefore, kAfter };

void SetGuard(Guard guard);
Guard CurrentGuard();

/// Its first or its last byte is next to the page.
std::shared_ptr<void> AllocateGuarded(int64_t bytes);

}  // namespace cinn::runtime
