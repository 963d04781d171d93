// A stream for the length of one call. It orders the work on cinn's tensors between streams.
#pragma once

#include <span>

#include "cinn/runtime/cuda/memory_pool.h"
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

  /// The result needs no WillWrite.
  Tensor Allocate(Type type, std::vector<int64_t> shape) const;

  // These come before and after the work, and ignore tensors that are not in a Block.
  void WillRead(const Tensor& tensor) const;
  void WillWrite(const Tensor& tensor) const;
  void Wrote(std::span<const Tensor> tensors) const;
  /// After WillRead, for a reader outside cinn. With `to_any_stream` it may use other streams too.
  static void Lend(const Tensor& tensor, bool to_any_stream);

  /// Each is on this device or on the host, and they do not overlap. Waits if one is on the host.
  void Copy(const Tensor& from, const Tensor& to) const;
  /// Makes later work wait for what every stream of the device has been given.
  void FollowAllStreams() const;
  void Synchronize() const;
  /// Throws during a capture. `action` completes "cannot ...".
  void ExpectNoCapture(std::string_view action) const;

 private:
  void GiveToGraph(const Tensor& tensor) const;

  Device& device_;
  ContextScope scope_;
  Stream stream_;
  StreamId id_ = kLegacyStreamId;
  bool capturing_ = false;
};

inline Address AddressOf(const void* data) { return reinterpret_cast<Address>(data); }

}  // namespace cinn::runtime::cuda
