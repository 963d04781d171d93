#include "cinn/runtime/cuda/capture.h"

#include <ranges>
#include <vector>

#include "cinn/common/error.h"
#include "cinn/common/global_lock.h"

namespace cinn::runtime::cuda {
namespace {

/// By the driver's number for each. GlobalLock::kDevices guards them.
std::map<uint64_t, std::shared_ptr<Capture>>& Captures() {
  static auto* const kCaptures = new std::map<uint64_t, std::shared_ptr<Capture>>;
  return *kCaptures;
}

/// Tells the streams of a capture apart, since the driver gives no id during one.
const void* Identity(Stream stream) {
  static thread_local const char kThisThread = 0;
  if (reinterpret_cast<uintptr_t>(stream) == kPerThreadStream) return &kThisThread;
  return stream;
}

template <class Map>
auto OfSize(Map& allocations, size_t bytes) {
  const auto [first, last] = allocations.equal_range(bytes);
  return std::ranges::subrange(first, last);
}

}  // namespace

std::shared_ptr<Capture> Capture::Of(Stream stream) {
  const Driver& driver = TheDriver();
  int status = kNotCapturing;
  uint64_t id = 0;
  CUgraph_st* graph = nullptr;
  Check(driver.StreamGetCaptureInfo(stream, &status, &id, &graph, nullptr, nullptr, nullptr),
        "describe a capture");
  if (status != kCapturing) {
    throw DeviceError("an earlier error has spoiled the stream's capture; end it and start again");
  }
  const auto lock = Lock(GlobalLock::kDevices);
  if (const auto found = Captures().find(id); found != Captures().end()) return found->second;
  auto capture = std::make_shared<Capture>();
  // A thread of the driver's runs this, and may neither call the driver nor wait for a lock.
  const auto finish = [](void* self) { static_cast<Capture*>(self)->is_finished_ = true; };
  CUuserObject_st* object = nullptr;
  Check(driver.UserObjectCreate(&object, capture.get(), finish, 1, kNoDestructorSync),
        "watch a graph");
  Check(driver.GraphRetainUserObject(graph, object, 1, kMoveUserObject), "watch a graph");
  return Captures()[id] = capture;
}

void Capture::DropFinished() {
  std::vector<std::shared_ptr<Capture>> finished;  // They are destroyed without the lock.
  const auto lock = Lock(GlobalLock::kDevices);
  std::erase_if(Captures(), [&](const auto& entry) {
    if (!entry.second->is_finished_) return false;
    finished.push_back(entry.second);
    return true;
  });
}

void Capture::Keep(const std::shared_ptr<const void>& object) {
  const auto lock = Lock(GlobalLock::kDevices);
  kept_.insert(object);
}

void Capture::Add(const std::shared_ptr<Block>& block, Stream stream) {
  const auto lock = Lock(GlobalLock::kDevices);
  allocations_.emplace(block->bytes, Allocation{block, Identity(stream)});
}

void Capture::Use(const std::shared_ptr<Block>& block, Stream stream) {
  const auto lock = Lock(GlobalLock::kDevices);
  for (auto& [bytes, allocation] : OfSize(allocations_, block->bytes)) {
    if (allocation.block != block) continue;
    if (allocation.stream != Identity(stream)) allocation.stream = nullptr;
    return;
  }
  kept_.insert(block);
}

std::shared_ptr<Block> Capture::Reuse(size_t bytes, Stream stream) {
  const auto lock = Lock(GlobalLock::kDevices);
  for (const auto& [size, allocation] : OfSize(allocations_, bytes)) {
    const std::shared_ptr<Block>& block = allocation.block;
    const bool is_only_ours =
        block.use_count() == 1 && block->stream == kNoStream && !block->is_shared;
    if (is_only_ours && allocation.stream == Identity(stream)) return block;
  }
  return nullptr;
}

}  // namespace cinn::runtime::cuda
