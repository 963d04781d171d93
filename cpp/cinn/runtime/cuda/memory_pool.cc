#include "cinn/runtime/cuda/memory_pool.h"

#include <algorithm>
#include <bit>
#include <map>

#include "cinn/common/global_lock.h"
#include "cinn/runtime/cuda/queue.h"

namespace cinn::runtime::cuda {
namespace {

constexpr size_t kSmallestBlock = 512;
/// Taking another stream's block makes a stream wait for all the others, so it is put off until
/// that many blocks, or bytes, of the size are idle.
constexpr size_t kManyBlocks = 16;
constexpr size_t kManyBytes = size_t{256} << 20;
/// Changing sizes leave idle blocks that fit nothing. All are freed once they exceed both this
/// many bytes and this many times the most that was ever in use.
constexpr size_t kHarmlessIdleBytes = size_t{1} << 30;
constexpr size_t kMaxIdleRatio = 4;

struct Idle {
  Address address;
  StreamId stream;  // That may reuse it at once. Every one may if that is kNoStream.
  bool has_unmarked_use;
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
  return std::make_shared<Block>(queue.device(), address, bytes,
                                 queue.capturing() ? kNoStream : queue.id());
}

std::shared_ptr<Block> TakeOwn(size_t bytes, const Queue& queue) {
  const auto lock = Lock(GlobalLock::kDevices);
  Pool& pool = PoolOf(queue.device());
  std::vector<Idle>& idle = pool.idle[bytes];
  // The newest is the likeliest to be in cache. A graph may be launched on any stream, so it must
  // not get memory that is still in use.
  const auto found = std::find_if(idle.rbegin(), idle.rend(), [&](const Idle& block) {
    return block.stream == kNoStream || (block.stream == queue.id() && !queue.capturing());
  });
  if (found == idle.rend()) return nullptr;
  const Address address = found->address;
  idle.erase(std::next(found).base());
  pool.idle_bytes -= bytes;
  return Lease(pool, address, bytes, queue);
}

/// cuMemFree waits for the device, but its reference says only that it may, so this first waits for
/// the marks. `blocks` go to the driver even if that fails.
void Free(Device& device, const std::vector<Idle>& blocks) {
  if (blocks.empty()) return;
  std::exception_ptr unfinished;
  try {
    if (!IsLegacyStreamBarred()) WaitForMarks(device);
  } catch (const Error&) {
    unfinished = std::current_exception();
  }
  const OutsideCapture outside;
  Result failure = kSuccess;  // It is raised last, so that it leaks no other block.
  for (const Idle& block : blocks) {
    const Result result = TheDriver().MemFree(block.address);
    if (result != kSuccess) failure = result;
  }
  if (unfinished) std::rethrow_exception(unfinished);
  Check(failure, "free memory");
}

/// Makes idle blocks the queue's own: the oldest, and all that no one stream can reuse. Other
/// streams keep the rest, or two would take the same blocks from each other for ever. Only the
/// driver knows when an unmarked use is over, so a block that has one is freed instead.
void Adopt(size_t bytes, const Queue& queue) {
  auto lock = Lock(GlobalLock::kDevices);
  Pool& pool = PoolOf(queue.device());
  std::vector<Idle>& idle = pool.idle[bytes];
  const bool are_few = idle.size() < kManyBlocks && idle.size() * bytes < kManyBytes;
  if (are_few || IsLegacyStreamBarred()) return;
  idle.front().stream = kAnyStream;
  // With the lock held, so that no block becomes idle after the marks are read and is adopted.
  queue.FollowOtherStreams();
  std::vector<Idle> kept, freed;
  for (Idle block : idle) {
    const bool is_chosen = block.stream == kAnyStream;
    if (is_chosen) block.stream = queue.id();
    (is_chosen && block.has_unmarked_use ? freed : kept).push_back(block);
  }
  idle = std::move(kept);
  pool.idle_bytes -= freed.size() * bytes;
  lock.unlock();
  Free(queue.device(), freed);
}

bool IsBloated(const Device& device, size_t wanted_bytes) {
  const auto lock = Lock(GlobalLock::kDevices);
  const Pool& pool = PoolOf(device);
  return pool.idle_bytes > kHarmlessIdleBytes &&
         pool.idle_bytes / kMaxIdleRatio > std::max(pool.peak_bytes, wanted_bytes);
}

std::shared_ptr<Block> Create(size_t bytes, const Queue& queue) {
  const OutsideCapture outside;
  if (!queue.capturing() && IsBloated(queue.device(), bytes)) FreeIdleBlocks(queue.device());
  Address address = 0;
  Result result = TheDriver().MemAlloc(&address, bytes);
  if (result == kOutOfMemory) {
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

std::shared_ptr<Block> Take(size_t bytes, const Queue& queue) {
  if (auto block = TakeOwn(bytes, queue)) return block;
  Capture::DropFinished();
  if (!queue.capturing()) Adopt(bytes, queue);
  if (auto block = TakeOwn(bytes, queue)) return block;
  return Create(bytes, queue);
}

}  // namespace

Block::~Block() {
  const auto lock = Lock(GlobalLock::kDevices);
  Pool& pool = PoolOf(device);
  pool.idle[bytes].push_back({address, is_shared ? kAnyStream : stream, HasUnmarkedUse()});
  pool.idle_bytes += bytes;
  pool.used_bytes -= bytes;
}

std::shared_ptr<Block> TakeBlock(int64_t bytes, const Queue& queue) {
  const size_t size = SizeClass(bytes);
  if (!queue.capturing()) return Take(size, queue);
  if (auto block = queue.capture()->Reuse(size, queue.stream())) return block;
  auto block = Take(size, queue);
  queue.capture()->Add(block, queue.stream());
  return block;
}

void FreeIdleBlocks(Device& device) {
  Capture::DropFinished();
  std::vector<Idle> freed;
  {
    const auto lock = Lock(GlobalLock::kDevices);
    Pool& pool = PoolOf(device);
    for (const auto& [bytes, idle] : pool.idle) freed.insert(freed.end(), idle.begin(), idle.end());
    pool.idle.clear();
    pool.idle_bytes = 0;
  }
  Free(device, freed);
}

}  // namespace cinn::runtime::cuda
