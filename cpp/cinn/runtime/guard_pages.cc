#include "cinn/runtime/guard_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

#include "cinn/common/error.h"
#include "cinn/runtime/kernel_abi.h"

namespace cinn::runtime {
namespace {

std::atomic<Guard> current = Guard::kNone;

}  // namespace

void SetGuard(Guard guard) { current = guard; }

Guard CurrentGuard() { return current.load(std::memory_order_relaxed); }

std::shared_ptr<void> AllocateGuarded(int64_t bytes) {
  // Kernels stream large outputs, and count on their alignment.
  if (bytes >= 1 << 20) bytes += -bytes & (kOutputAlignment - 1);
  const size_t page = getpagesize();
  const size_t usable = (bytes + page - 1) / page * page;
  const size_t whole = usable + 2 * page;
  auto* start =
      static_cast<char*>(mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const auto failure = [&] {
    return Error(ErrorKind::kMemory, Str("cannot allocate ", bytes, " bytes"));
  };
  if (start == MAP_FAILED) throw failure();
  const std::shared_ptr<char> mapping(start, [whole](char* memory) { munmap(memory, whole); });
  if (usable > 0 && mprotect(start + page, usable, PROT_READ | PROT_WRITE) != 0) throw failure();
  return {mapping, start + page + (CurrentGuard() == Guard::kAfter ? usable - bytes : 0)};
}

}  // namespace cinn::runtime
