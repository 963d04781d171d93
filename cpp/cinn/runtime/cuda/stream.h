// What a caller needs in order to share GPUs and streams with other libraries.
#pragma once

#include <memory>

struct CUstream_st;

namespace cinn::runtime {

/// A CUstream or cudaStream_t of the device's primary context. Null and 1 are the legacy default
/// stream, and 2 is the thread's own. No handle is used after the call that was given it.
using Stream = CUstream_st*;

namespace cuda {

class Event;

/// Throws if this process cannot use a GPU, as everything here does.
int DeviceCount();

/// That of this thread's current context, or 0 if it has none.
int CurrentDevice();

/// Waits for the work that `stream` has been given.
void Synchronize(int device, Stream stream = nullptr);

/// Gives the driver the memory and code that nothing uses. If there is any, it waits for the GPU.
void ReleaseUnused(int device);

/// The work that a stream has been given so far. It tells when borrowed memory may be let go.
class Milestone {
 public:
  Milestone(int device, Stream stream);
  /// Work that is captured into a graph may run again, so it is never done.
  bool is_captured() const { return event_ == nullptr; }
  /// Never waits.
  bool done() const;

 private:
  std::shared_ptr<const Event> event_;
};

}  // namespace cuda
}  // namespace cinn::runtime
