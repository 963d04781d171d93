#include "cinn/runtime/cuda/memory_pool.h"

#include <algorithm>
#include <bit>
#include <map>

#include "cinn/common/global_lock.h"
#include "cinn/runtime/cuda/queue.h"

namespace cinn::runtime::cuda {
namespace {

constexpr size_t kSmallestBlock = 512;
/// Taking another stream's block makes a stream wait for the whole device, so it is put off until
/// that many blocks, or bytes, of the size are idle.
constexpr size_t kManyBlocks = 16;
constexpr size_t kManyBytes = size_t{256} << 20;
/// Changing sizes leave idle blocks that fit nothing. All are freed once they exceed both this
/// many bytes and this many times the most that was ever in use.
constexpr size_t kHarmlessIdleBytes = size_t{1} << 30;
constexpr size_t kMaxIdleRatio = 4;

struct Idle {
  Address address;
  StreamId stream;
};

/// GlobalLock::kDevices guards it.
struct Pool {
  std::map<size_t, std::vector<Idle>> idle;  // By size, oldest first.
  size_t idle_bytes = 0;
  size_t used_bytes = 0;
  size_t peak_bytes = 0;
};

Pool& PoolOf(const Device& device) {
  static auto* const kPools = new std::map<int, Pool>;  // Tensors may be freed during exit.
  return (*kPools)[device.ordinal()];
}

/// Rounds up by at most 1/16, so that sizes which differ a little share blocks.
size_t SizeClass(size_t bytes) {
  const size_t step = std::max(std::bit_floor(bytes) / 16, kSmallestBlock);
  return (std::max<size_t>(bytes, 1) + step - 1) / step * step;
}

std::shared_ptr<Block> Lease(Pool& pool, Address address, size_t bytes, const Queue& queue) {
  pool.used_bytes += bytes;
  pool.peak_bytes = std::max(pool.peak_bytes, pool.used_bytes);
  return std::make_shared<Block>(queue.device(), address, bytes, queue.id());
}

std::shared_ptr<Block> TakeOwn(size_t bytes, const Queue& queue) {
  const auto lock = Lock(GlobalLock::kDevices);
  Pool& pool = PoolOf(queue.device());
  std::vector<Idle>& idle = pool.idle[bytes];
  // The newest is the likeliest to be in cache.
  const auto found = std::ranges::find(idle.rbegin(), idle.rend(), queue.id(), &Idle::stream);
  if (found == idle.rend()) return nullptr;
  const Address address = found->address;
  idle.erase(std::next(found).base());
  pool.idle_bytes -= bytes;
  return Lease(pool, address, bytes, queue);
}

/// Makes idle blocks the queue's own: the oldest, and all that no one stream can reuse. Other
/// streams keep the rest, or two would take the same blocks from each other for ever.
void Adopt(size_t bytes, const Queue& queue) {
  const auto lock = Lock(GlobalLock::kDevices);
  std::vector<Idle>& idle = PoolOf(queue.device()).idle[bytes];
  if (idle.empty() || (idle.size() < kManyBlocks && idle.size() * bytes < kManyBytes)) return;
  idle.front().stream = kAnyStream;
  // With the lock held, so that no block becomes idle after the event and is adopted.
  queue.FollowAllStreams();
  for (Idle& block : idle) {
    if (block.stream == kAnyStream) block.stream = queue.id();
  }
}

bool IsBloated(const Device& device, size_t wanted_bytes) {
  const auto lock = Lock(GlobalLock::kDevices);
  const Pool& pool = PoolOf(device);
  return pool.idle_bytes > kHarmlessIdleBytes &&
         pool.idle_bytes / kMaxIdleRatio > std::max(pool.peak_bytes, wanted_bytes);
}

std::shared_ptr<Block> Create(size_t bytes, const Queue& queue) {
  const OutsideCapture outside;
  const bool may_wait = !queue.capturing();
  if (may_wait && IsBloated(queue.device(), bytes)) FreeIdleBlocks(queue.device());
  Address address = 0;
  Result result = TheDriver().MemAlloc(&address, bytes);
  if (result == kOutOfMemory && may_wait) {
    FreeIdleBlocks(queue.device());
    result = TheDriver().MemAlloc(&address, bytes);
  }
  if (result != kOutOfMemory) Check(result, "allocate memory");
  const auto lock = Lock(GlobalLock::kDevices);
  Pool& pool = PoolOf(queue.device());
  if (result == kSuccess) return Lease(pool, address, bytes, queue);
  throw Error(ErrorKind::kMemory,
              Str("GPU ", queue.device().ordinal(), " is out of memory: cannot allocate ", bytes,
                  " bytes beside the ", pool.used_bytes,
                  " that cinn uses; free some arrays, or use smaller ones"));
}

}  // namespace

Block::~Block() {
  const auto lock = Lock(GlobalLock::kDevices);
  Pool& pool = PoolOf(device);
  pool.idle[bytes].push_back({address, is_shared ? kAnyStream : stream});
  pool.idle_bytes += bytes;
  pool.used_bytes -= bytes;
}

std::shared_ptr<Block> TakeBlock(int64_t bytes, const Queue& queue) {
  const size_t size = SizeClass(bytes);
  // A graph may be launched on any stream, so it must not get memory that is still in use.
  if (queue.capturing()) return Create(size, queue);
  if (auto block = TakeOwn(size, queue)) return block;
  Adopt(size, queue);
  if (auto block = TakeOwn(size, queue)) return block;
  return Create(size, queue);
}

void FreeIdleBlocks(Device& device) {
  std::map<size_t, std::vector<Idle>> idle;
  {
    const auto lock = Lock(GlobalLock::kDevices);
    idle.swap(PoolOf(device).idle);
    PoolOf(device).idle_bytes = 0;
  }
  Check(TheDriver().CtxSynchronize(), "finish its work");
  for (const auto& [bytes, blocks] : idle) {
    for (const Idle& block : blocks) Check(TheDriver().MemFree(block.address), "free memory");
  }
}

}  // namespace cinn::runtime::cuda
