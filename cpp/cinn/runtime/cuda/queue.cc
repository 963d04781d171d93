#include "cinn/runtime/cuda/queue.h"

#include <bit>

#include "cinn/common/global_lock.h"

namespace cinn::runtime::cuda {

Queue::Queue(int device, Stream stream)
    : device_(Device::Get(device)), scope_(device_), stream_(stream) {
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

Tensor Queue::Allocate(Type type, std::vector<int64_t> shape) const {
  Tensor tensor(type, std::move(shape), nullptr, {}, device_.ordinal());
  std::shared_ptr<Block> block = TakeBlock(tensor.bytes(), *this);
  tensor.data_ = std::bit_cast<void*>(block->address);
  tensor.block_ = block.get();
  tensor.owner_ = std::move(block);
  if (capturing_) GiveToGraph(tensor);
  return tensor;
}

void Queue::GiveToGraph(const Tensor& tensor) const {
  device_.KeepForever(tensor.owner());
  Lend(tensor, true);
}

void Queue::WillRead(const Tensor& tensor) const {
  Block* block = tensor.block_;
  if (block == nullptr) return;
  if (capturing_) return GiveToGraph(tensor);
  auto lock = Lock(GlobalLock::kDevices);
  const StreamId writer = block->stream;
  if (writer == id_) return;
  block->is_shared = true;
  const std::shared_ptr<const Event> written = block->written;
  lock.unlock();
  if (written != nullptr) {
    written->Precede(stream_);
  } else if (writer == kLegacyStreamId) {
    Event(device_, Stream{}).Precede(stream_);
  } else {
    FollowAllStreams();
  }
}

void Queue::WillWrite(const Tensor& tensor) const {
  Block* block = tensor.block_;
  if (block == nullptr) return;
  if (capturing_) GiveToGraph(tensor);
  const auto lock = Lock(GlobalLock::kDevices);
  if (!capturing_ && (block->is_shared || block->stream != id_)) {
    FollowAllStreams();
    block->is_shared = block->is_lent;
  }
  block->stream = id_;
  block->written = nullptr;
}

void Queue::Wrote(std::span<const Tensor> tensors) const {
  // The legacy stream is never destroyed, so its event can wait until another stream needs one.
  if (id_ == kLegacyStreamId || capturing_) return;
  const auto event = std::make_shared<const Event>(device_, stream_);
  const auto lock = Lock(GlobalLock::kDevices);
  for (const Tensor& tensor : tensors) {
    if (tensor.block_ != nullptr) tensor.block_->written = event;
  }
}

void Queue::Lend(const Tensor& tensor, bool to_any_stream) {
  if (tensor.block_ == nullptr) return;
  const auto lock = Lock(GlobalLock::kDevices);
  tensor.block_->is_lent = true;
  tensor.block_->is_shared |= to_any_stream;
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
  if (to.block_ != nullptr) Wrote({&to, 1});
  if (involves_host) Synchronize();
}

void Queue::FollowAllStreams() const { Event(device_).Precede(stream_); }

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
