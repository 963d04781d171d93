// Device memory. The driver's allocator costs more than most kernels and waits for the device, so
// freed blocks are kept. The stream that last used a block can reuse it with no driver call.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "cinn/runtime/cuda/marks.h"

namespace cinn::runtime::cuda {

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
  StreamId stream;                // That allocated or last wrote it, outside any graph.
  Mark written;                   // Follows that write, if it is set.
  bool is_shared = false;         // Other streams may be using it too.
  StreamId borrower = kNoStream;  // On which code outside cinn may use it at any time.
  /// These follow its uses in the callers' graphs, and expire with the graphs.
  std::vector<std::weak_ptr<const Event>> replays;

  /// No mark follows a borrower's work, unless that is on the legacy stream.
  bool HasUnmarkedUse() const { return borrower != kNoStream && borrower != kLegacyStreamId; }
};

class Queue;

/// Uninitialised memory, aligned to 256 bytes, that the later work of `queue` may use.
std::shared_ptr<Block> TakeBlock(int64_t bytes, const Queue& queue);

/// Gives the driver the blocks that nothing owns. The device's context must be current.
void FreeIdleBlocks(Device& device);

}  // namespace cinn::runtime::cuda
