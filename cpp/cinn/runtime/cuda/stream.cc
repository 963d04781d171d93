#include "cinn/runtime/cuda/stream.h"

#include "cinn/runtime/cuda/queue.h"

namespace cinn::runtime::cuda {

void Synchronize(int device, Stream stream) { Queue(device, stream).Synchronize(); }

void ReleaseUnused(int device) {
  const Queue queue(device, nullptr);
  FreeIdleBlocks(queue.device());
  queue.device().DestroyRetired(1);
}

Milestone::Milestone(int device, Stream stream) {
  const Queue queue(device, stream);
  if (!queue.capturing()) event_ = std::make_shared<const Event>(queue.device(), stream);
}

bool Milestone::done() const { return !is_captured() && event_->done(); }

}  // namespace cinn::runtime::cuda
