// Device memory. The driver's allocator costs more than most kernels and may wait for the device,
// so freed blocks are kept. The stream that last used a block can reuse it with no driver call.
#pragma once

#include <cstdint>
#include <memory>

#include "cinn/runtime/cuda/event.h"

namespace cinn::runtime::cuda {

/// Unlike a handle, it is not reused when its stream is destroyed.
using StreamId = unsigned long long;
inline constexpr StreamId kAnyStream = ~StreamId{0};
inline constexpr StreamId kLegacyStreamId = kAnyStream - 1;

/// Returns to the pool when it is destroyed, even if work on it is in flight.
struct Block {
  Block(Device& device, Address address, size_t bytes, StreamId stream)
      : device(device), address(address), bytes(bytes), stream(stream) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  Device& device;
  const Address address;
  const size_t bytes;

  // GlobalLock::kDevices guards these.
  StreamId stream;                       // That allocated or last wrote it.
  std::shared_ptr<const Event> written;  // Follows that write, if it is set.
  bool is_shared = false;                // Other streams may be using it too.
  bool is_lent = false;                  // Code outside cinn may use it at any time.
};

class Queue;

/// Uninitialised memory, aligned to 256 bytes, that the later work of `queue` may use.
std::shared_ptr<Block> TakeBlock(int64_t bytes, const Queue& queue);

/// Waits for the device, whose context must be current, and frees the blocks that nothing owns.
void FreeIdleBlocks(Device& device);

}  // namespace cinn::runtime::cuda
