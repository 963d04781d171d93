// A stream for the length of one call. It orders the work on cinn's tensors between streams.
#pragma once

#include <optional>
#include <span>

#include "cinn/runtime/cuda/capture.h"
#include "cinn/runtime/tensor.h"

namespace cinn::runtime::cuda {

/// The device's context is current while it lives. A stream that is being captured is not ordered
/// with others, since the work runs when and where the caller launches the graph.
class Queue {
 public:
  Queue(int device, Stream stream);

  Device& device() const { return device_; }
  Stream stream() const { return stream_; }
  StreamId id() const { return id_; }
  bool capturing() const { return capturing_; }
  /// Only while it is capturing.
  const std::shared_ptr<Capture>& capture() const;

  /// The result needs no WillWrite.
  Tensor Allocate(Type type, std::vector<int64_t> shape) const;

  // These come before and after the work, and ignore tensors that are not in a Block.
  void WillRead(const Tensor& tensor) const;
  void WillWrite(const Tensor& tensor) const;
  /// It must follow any work, also before an exception, and before the work's tensors are dropped.
  void Wrote(std::span<const Tensor> tensors) const;
  /// For a reader outside cinn, which works on `stream`, or on kAnyStream.
  static void Lend(const Tensor& tensor, StreamId stream);

  /// Each is on this device or on the host, and they do not overlap. Waits if one is on the host.
  void Copy(const Tensor& from, const Tensor& to) const;
  /// Makes later work wait for what the other stream has been given.
  void Follow(Stream other) const;
  /// Makes later work wait for the marks of all others. GlobalLock::kDevices must be held.
  void FollowOtherStreams() const;
  void Synchronize() const;
  /// Throws during a capture. `action` completes "cannot ...".
  void ExpectNoCapture(std::string_view action) const;

  /// For the caller's own code, which may also change its context.
  template <class Action>
  void InCallersContext(Action action) {
    scope_.reset();
    action();
    scope_.emplace(device_);
  }

 private:
  void UseInGraph(const Tensor& tensor) const;
  void MarkInGraph(std::span<const Tensor> written) const;
  /// GlobalLock::kDevices must be held.
  void FollowReplays(Block& block) const;

  Device& device_;
  std::optional<ContextScope> scope_;
  Stream stream_;
  StreamId id_ = kLegacyStreamId;
  bool capturing_ = false;
  mutable std::shared_ptr<Capture> capture_;
  mutable std::vector<Block*> used_in_graph_;  // Since the last mark. `capture_` keeps them.
};

inline Address AddressOf(const void* data) { return reinterpret_cast<Address>(data); }

}  // namespace cinn::runtime::cuda
