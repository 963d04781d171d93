// Work on a stream runs only when the host waits for it, and then after no more than it was ordered
// after. A missing wait, or memory that is reused too early, therefore gives wrong values.
#pragma once

#include <memory>
#include <vector>

#include "driver/call.h"

namespace emulator {

using Action = std::function<void()>;

struct Work {
  CUctx_st* context;
  std::vector<std::shared_ptr<Work>> after;
  Action action;  // May be empty.
  bool done = false;
};

/// Runs `work`, which may be null, and all that it follows.
void Finish(const std::shared_ptr<Work>& work);
/// Follows all that the context's streams have been given.
std::shared_ptr<Work> AllWork(CUctx_st& context);
/// Fails if a kernel of the context has.
void CheckHealth(const CUctx_st& context);

/// Also for the null, legacy and per-thread handles.
CUstream_st& StreamOf(CUstream handle);
/// Adds to the stream, or to the graph that it is captured into.
void Enqueue(CUstream_st& stream, Action action, std::shared_ptr<Work> also_after = nullptr);

/// For calls that a capture forbids unless this thread's mode is relaxed.
void CheckSafeDuringCapture();
/// For calls that involve each of the context's streams.
void CheckNoCapture(const CUctx_st& context);

}  // namespace emulator

struct CUstream_st : emulator::Object {
  unsigned long long id = 0;
  bool blocking = true;  // It waits for the legacy stream, and that for it.
  std::shared_ptr<emulator::Work> last;
  CUgraph capture = nullptr;
};
