// Waiting for the work of other streams. A stream's handle may die after the call that was given
// it, and a wait for the whole context would spoil every capture that is under way, on any thread.
// So each call leaves a mark, an event on its stream, for others to wait for.
#pragma once

#include <memory>
#include <vector>

#include "cinn/runtime/cuda/event.h"

namespace cinn::runtime::cuda {

/// Unlike a handle, it is not reused when its stream is destroyed.
using StreamId = unsigned long long;
inline constexpr StreamId kAnyStream = ~StreamId{0};
inline constexpr StreamId kLegacyStreamId = kAnyStream - 1;
inline constexpr StreamId kNoStream = kAnyStream - 2;

using Mark = std::shared_ptr<const Event>;

// The device's context must be current for all of these.

/// True while a stream that is ordered with the legacy stream is captured. Any use of the legacy
/// stream would then spoil that capture.
bool IsLegacyStreamBarred();

/// The legacy stream is never destroyed, so it is marked only when another stream needs that.
/// Throws if it is barred.
Mark MarkLegacyStream(Device& device);

/// Replaces the last mark of any other stream. GlobalLock::kDevices must be held.
Mark MarkStream(Device& device, Stream stream, StreamId id);

/// A mark for each stream but `own`. GlobalLock::kDevices must be held.
std::vector<Mark> MarksBesides(Device& device, StreamId own);

/// Waits for what cinn has queued on every stream.
void WaitForMarks(Device& device);

}  // namespace cinn::runtime::cuda
