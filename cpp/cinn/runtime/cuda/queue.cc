#include "cinn/runtime/cuda/queue.h"

#include <bit>
#include <utility>

#include "cinn/common/global_lock.h"

namespace cinn::runtime::cuda {
namespace {

/// For work on a stream of which cinn has no handle. The driver waits for the device when it frees
/// memory, and unlike cuCtxSynchronize, that spoils no capture. Its reference says only that it
/// may wait, so the order of cinn's own work never rests on this.
void WaitForBorrowers() {
  const OutsideCapture outside;
  Address address = 0;
  Check(TheDriver().MemAlloc(&address, 1), "allocate memory");
  Check(TheDriver().MemFree(address), "finish its work");
}

}  // namespace

Queue::Queue(int device, Stream stream)
    : device_(Device::Get(device)), scope_(std::in_place, device_), stream_(stream) {
  if (reinterpret_cast<uintptr_t>(stream) <= kLegacyStream) return;
  int status = kNotCapturing;
  Check(TheDriver().StreamIsCapturing(stream, &status), "use the stream");
  capturing_ = status != kNotCapturing;
  if (capturing_) {
    id_ = kAnyStream;
  } else {
    Check(TheDriver().StreamGetId(stream, &id_), "use the stream");
  }
}

const std::shared_ptr<Capture>& Queue::capture() const {
  if (capture_ == nullptr) capture_ = Capture::Of(stream_);
  return capture_;
}

Tensor Queue::Allocate(Type type, std::vector<int64_t> shape) const {
  Tensor tensor(type, std::move(shape), nullptr, {}, device_.ordinal());
  std::shared_ptr<Block> block = TakeBlock(tensor.bytes(), *this);
  tensor.data_ = std::bit_cast<void*>(block->address);
  tensor.block_ = block.get();
  tensor.owner_ = std::move(block);
  return tensor;
}

void Queue::UseInGraph(const Tensor& tensor) const {
  capture()->Use({tensor.owner_, tensor.block_}, stream_);
  used_in_graph_.push_back(tensor.block_);
}

void Queue::MarkInGraph(std::span<const Tensor> written) const {
  for (const Tensor& tensor : written) {
    if (tensor.block_ != nullptr) UseInGraph(tensor);
  }
  if (used_in_graph_.empty()) return;
  const Mark mark = Event::InGraph(device_, stream_);
  capture()->Keep(mark);
  const auto lock = Lock(GlobalLock::kDevices);
  for (Block* block : std::exchange(used_in_graph_, {})) {
    if (block->replays.empty() || block->replays.back().lock() != mark) {
      block->replays.push_back(mark);
    }
  }
}

void Queue::FollowReplays(Block& block) const {
  std::erase_if(block.replays, [](const auto& replay) { return replay.expired(); });
  for (const std::weak_ptr<const Event>& replay : block.replays) {
    if (const Mark mark = replay.lock()) mark->Precede(stream_);
  }
}

void Queue::WillRead(const Tensor& tensor) const {
  Block* block = tensor.block_;
  if (block == nullptr) return;
  if (capturing_) return UseInGraph(tensor);
  const auto lock = Lock(GlobalLock::kDevices);
  FollowReplays(*block);
  if (block->stream == id_) return;
  block->is_shared = true;
  if (block->written != nullptr) {
    block->written->Precede(stream_);
  } else if (block->stream == kLegacyStreamId) {
    MarkLegacyStream(device_)->Precede(stream_);
  } else if (block->stream != kNoStream) {
    FollowOtherStreams();
  }
}

void Queue::WillWrite(const Tensor& tensor) const {
  Block* block = tensor.block_;
  if (block == nullptr) return;
  if (capturing_) return UseInGraph(tensor);
  auto lock = Lock(GlobalLock::kDevices);
  FollowReplays(*block);
  if (block->is_shared || block->stream != id_) FollowOtherStreams();
  block->is_shared = block->borrower != kNoStream && block->borrower != id_;
  block->stream = id_;
  block->written = nullptr;
  if (!block->is_shared || !block->HasUnmarkedUse()) return;
  lock.unlock();
  WaitForBorrowers();
}

void Queue::Wrote(std::span<const Tensor> tensors) const {
  if (id_ == kLegacyStreamId) return;
  const ContextScope scope(device_);  // The caller's own code may have thrown in its context.
  if (capturing_) return MarkInGraph(tensors);
  const auto lock = Lock(GlobalLock::kDevices);
  const Mark mark = MarkStream(device_, stream_, id_);
  for (const Tensor& tensor : tensors) {
    if (tensor.block_ != nullptr) tensor.block_->written = mark;
  }
}

void Queue::Lend(const Tensor& tensor, StreamId stream) {
  Block* block = tensor.block_;
  if (block == nullptr) return;
  const auto lock = Lock(GlobalLock::kDevices);
  const bool is_only_one = block->borrower == kNoStream || block->borrower == stream;
  block->borrower = is_only_one ? stream : kAnyStream;
  block->is_shared |= block->borrower == kAnyStream;
}

void Queue::Copy(const Tensor& from, const Tensor& to) const {
  const bool involves_host = from.on_host() || to.on_host();
  if (involves_host) ExpectNoCapture("copy to or from the host");
  WillRead(from);
  WillWrite(to);
  const Driver& driver = TheDriver();
  const Address source = AddressOf(from.data());
  const Address target = AddressOf(to.data());
  Check(from.on_host() ? driver.MemcpyHtoDAsync(target, from.data(), to.bytes(), stream_)
        : to.on_host() ? driver.MemcpyDtoHAsync(to.data(), source, to.bytes(), stream_)
                       : driver.MemcpyDtoDAsync(target, source, to.bytes(), stream_),
        "copy an array");
  if (!to.on_host()) Wrote({&to, 1});
  if (involves_host) Synchronize();
}

void Queue::Follow(Stream other) const { Event(device_, other).Precede(stream_); }

void Queue::FollowOtherStreams() const {
  for (const Mark& mark : MarksBesides(device_, id_)) mark->Precede(stream_);
}

void Queue::Synchronize() const {
  ExpectNoCapture("wait for the GPU");
  const OutsideCapture outside;
  Check(TheDriver().StreamSynchronize(stream_), "finish its work");
}

void Queue::ExpectNoCapture(std::string_view action) const {
  if (!capturing_) return;
  throw ValueError("cannot ", action,
                   " while the stream is captured into a CUDA graph; do that outside the capture");
}

}  // namespace cinn::runtime::cuda
