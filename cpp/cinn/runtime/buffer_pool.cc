#include "cinn/runtime/buffer_pool.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <thread>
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
/// Up to this much stays in the pool for good, whatever the limits.
constexpr size_t kAlwaysKept = 32 << 20;
/// The rest is freed once it has lain unused for a whole period. Faulting its pages in again costs
/// little beside a pause of that length.
constexpr std::chrono::seconds kIdlePeriod{1};

struct Block {
  char* memory;
  size_t bytes;
  size_t skew;             // Where the user's data starts.
  int64_t idle_since = 0;  // In periods.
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

/// Under `ulimit`, what the pool keeps is denied to other libraries, which cannot ask for it back.
size_t MostIdleBytesUnderLimits() {
  rlim_t tightest = RLIM_INFINITY;
  for (const int resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit; getrlimit(resource, &limit) == 0)
      tightest = std::min(tightest, limit.rlim_cur);
  }
  return std::max<size_t>(tightest / 64, kAlwaysKept);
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

  void Give(Block block) {
    const auto lock = Lock(GlobalLock::kBufferPool);
    const bool is_much = block.bytes >= kHugePage && idle_bytes_ + block.bytes > kAlwaysKept;
    const size_t most = std::min(most_idle_bytes_, is_much ? MostIdleBytesUnderLimits() : SIZE_MAX);
    if (block.bytes > most) return std::free(block.memory);
    Shrink(most - block.bytes, kMaxIdleBlocks - 1);
    block.idle_since = period_;
    idle_.push_back(block);
    idle_bytes_ += block.bytes;
    if (is_much && idle_bytes_ > kAlwaysKept && reaping_process_ != getpid()) StartReaper();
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

  /// Starts the thread that frees unused blocks. If none can be had, they are freed at once.
  void StartReaper() {
    try {
      std::thread([this] {
        do std::this_thread::sleep_for(kIdlePeriod);
        while (Reap());
      }).detach();
      reaping_process_ = getpid();
    } catch (const std::exception&) {
      Shrink(kAlwaysKept, kMaxIdleBlocks);
    }
  }

  /// Ends a period, and tells whether there is more to free after the next.
  bool Reap() {
    const auto lock = Lock(GlobalLock::kBufferPool);
    const size_t before = idle_bytes_;
    while (idle_bytes_ > kAlwaysKept && idle_.front().idle_since < period_)
      Shrink(idle_bytes_, idle_.size() - 1);
    if (idle_bytes_ != before) malloc_trim(0);
    ++period_;
    if (idle_bytes_ <= kAlwaysKept) reaping_process_ = 0;
    return reaping_process_ != 0;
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
  int64_t period_ = 0;
  pid_t reaping_process_ = 0;  // A forked child lacks its parent's reaper.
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
