#include "cinn/runtime/cuda/marks.h"

#include <map>

#include "cinn/common/error.h"
#include "cinn/common/global_lock.h"

namespace cinn::runtime::cuda {
namespace {

/// Streams come and go unannounced, so beyond this many the marks that are passed are forgotten.
/// PyTorch hands out 32 streams in turn.
constexpr size_t kManyStreams = 64;

std::map<StreamId, Mark>& LastMarks(const Device& device) {
  static auto* const kMarks = new std::map<int, std::map<StreamId, Mark>>;
  return (*kMarks)[device.ordinal()];
}

}  // namespace

bool IsLegacyStreamBarred() {
  int status = kNotCapturing;
  return TheDriver().StreamIsCapturing(nullptr, &status) == kCaptureImplicit;
}

Mark MarkLegacyStream(Device& device) {
  if (IsLegacyStreamBarred()) {
    throw DeviceError("cannot wait for the legacy default stream while a blocking stream is ",
                      "captured into a CUDA graph; capture on a non-blocking stream");
  }
  return std::make_shared<const Event>(device, nullptr);
}

Mark MarkStream(Device& device, Stream stream, StreamId id) {
  std::map<StreamId, Mark>& marks = LastMarks(device);
  if (marks.size() >= kManyStreams && !marks.contains(id)) {
    std::erase_if(marks, [](const auto& entry) { return entry.second->done(); });
  }
  const Mark mark = std::make_shared<const Event>(device, stream);
  return marks[id] = mark;
}

std::vector<Mark> MarksBesides(Device& device, StreamId own) {
  std::vector<Mark> marks;
  if (own != kLegacyStreamId) marks.push_back(MarkLegacyStream(device));
  for (const auto& [id, mark] : LastMarks(device)) {
    if (id != own) marks.push_back(mark);
  }
  return marks;
}

void WaitForMarks(Device& device) {
  auto lock = Lock(GlobalLock::kDevices);
  const std::vector<Mark> marks = MarksBesides(device, kNoStream);
  lock.unlock();
  for (const Mark& mark : marks) mark->Wait();
}

}  // namespace cinn::runtime::cuda
