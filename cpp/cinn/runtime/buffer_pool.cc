#include "cinn/runtime/buffer_pool.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <vector>

#include "cinn/common/error.h"
#include "cinn/common/global_lock.h"
#include "cinn/runtime/allowance.h"
#include "cinn/runtime/guard_pages.h"

namespace cinn::runtime {
namespace {

constexpr size_t kMaxIdleBlocks = 256;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kPage = 4096;
constexpr int64_t kLargeBytes = 64 << 20;

struct Block {
  char* memory;
  size_t bytes;
  size_t skew;  // Where the user's data starts.
};

/// Rounds up by at most 1/32, so that sizes which differ a little share blocks.
size_t SizeClass(size_t bytes) {
  const size_t step = std::max<size_t>(std::bit_floor(bytes) / 32, kBufferAlignment);
  return (std::max<size_t>(bytes, 1) + step - 1) & ~(step - 1);
}

/// A block that is not kept has its pages faulted in again, which doubles the time of a kernel.
size_t MostIdleBytes() {
  const int64_t machine = sysconf(_SC_PHYS_PAGES) * getpagesize();
  const int64_t usable = std::min(machine, GroupLimits::Read().bytes.value_or(machine));
  return std::min(usable / 8, int64_t{4} << 30);
}

class Pool {
 public:
  static Pool& Get() {
    static auto* const kPool = new Pool;  // Tensors may be freed during exit.
    return *kPool;
  }

  Block Take(size_t bytes) {
    const auto lock = Lock(GlobalLock::kBufferPool);
    // The newest is the likeliest to be in cache.
    const auto found = std::find_if(idle_.rbegin(), idle_.rend(),
                                    [&](const Block& b) { return b.bytes == bytes; });
    if (found == idle_.rend()) return Create(bytes);
    const Block block = *found;
    idle_.erase(std::next(found).base());
    idle_bytes_ -= bytes;
    return block;
  }

  void Give(const Block& block) {
    const auto lock = Lock(GlobalLock::kBufferPool);
    if (block.bytes > most_idle_bytes_) return std::free(block.memory);
    Shrink(most_idle_bytes_ - block.bytes, kMaxIdleBlocks - 1);
    idle_.push_back(block);
    idle_bytes_ += block.bytes;
  }

  void Empty() {
    const auto lock = Lock(GlobalLock::kBufferPool);
    Shrink(0, 0);
  }

 private:
  Pool() { idle_.reserve(kMaxIdleBlocks); }

  void Shrink(size_t bytes, size_t blocks) {
    while (idle_bytes_ > bytes || idle_.size() > blocks) {
      idle_bytes_ -= idle_.front().bytes;
      std::free(idle_.front().memory);
      idle_.erase(idle_.begin());
    }
  }

  Block Create(size_t bytes) {
    if (most_idle_bytes_ == 0) most_idle_bytes_ = MostIdleBytes();
    const bool huge = bytes >= kHugePage;
    // Streams that start at the same offset in a page compete for the same cache sets.
    const size_t skew = huge ? created_++ % 7 * (kPage + 9 * kBufferAlignment) : 0;
    void* memory = nullptr;
    const auto allocate = [&] {
      return posix_memalign(&memory, huge ? kHugePage : kBufferAlignment, bytes + skew) == 0;
    };
    if (!allocate()) {
      Shrink(0, 0);
      if (!allocate()) throw Error(ErrorKind::kMemory, Str("cannot allocate ", bytes, " bytes"));
    }
    if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
    return {static_cast<char*>(memory), bytes, skew};
  }

  std::vector<Block> idle_;  // Oldest first.
  size_t idle_bytes_ = 0;
  size_t most_idle_bytes_ = 0;
  size_t created_ = 0;
};

/// The system would grant more than that, and kill the process when the pages are touched.
void ExpectWithinGroupLimit(int64_t bytes) {
  // It is read again before each refusal, as it may have been raised.
  static std::atomic<int64_t> limit = 0;
  if (bytes > limit) limit = GroupLimits::Read().bytes.value_or(INT64_MAX);
  if (bytes <= limit) return;
  throw Error(ErrorKind::kMemory, Str("cannot allocate ", bytes,
                                      " bytes: the control group's limit is ", limit.load()));
}

struct Lease {
  explicit Lease(size_t bytes) : block(Pool::Get().Take(bytes)) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { Pool::Get().Give(block); }

  Block block;
};

}  // namespace

std::shared_ptr<void> Allocate(int64_t bytes) {
  if (bytes < 0) throw Error(ErrorKind::kMemory, Str("cannot allocate ", bytes, " bytes"));
  if (bytes > kLargeBytes) ExpectWithinGroupLimit(bytes);
  if (CurrentGuard() != Guard::kNone) return AllocateGuarded(bytes);
  const auto lease = std::make_shared<Lease>(SizeClass(bytes));
  return {lease, lease->block.memory + lease->block.skew};
}

void ReleaseIdleMemory() {
  Pool::Get().Empty();
  malloc_trim(0);
}

}  // namespace cinn::runtime
