#include "cinn/runtime/cuda/loaded_plan.h"

#include <tuple>

#include "cinn/common/global_lock.h"

namespace cinn::runtime::cuda {
namespace {

/// Destroying waits for the device, so it is done for many modules and graphs at once.
constexpr size_t kManyRetired = 64;
/// Smaller constants, such as biases and shapes, are many and add up to little.
constexpr int64_t kFewestSharedBytes = 16 << 10;

/// Not on the caller's stream, which may be being captured.
Tensor Upload(const Tensor& constant, Device& device) {
  const OutsideCapture outside;
  Tensor copy = constant.To(device.ordinal(), device.own_stream());
  copy.ShareWithAnyStream();
  return copy;
}

/// Plans that hold the same memory of the host, as a model's versions do, share one copy of it.
std::shared_ptr<const Tensor> SharedUpload(const Tensor& constant, Device& device) {
  struct Entry {
    std::weak_ptr<void> host_owner;  // Once it has gone, the address may hold other data.
    std::weak_ptr<const Tensor> copy;
  };
  static auto* const kEntries = new std::map<std::tuple<int, void*, int64_t>, Entry>;
  if (constant.bytes() < kFewestSharedBytes)
    return std::make_shared<Tensor>(Upload(constant, device));
  const std::tuple key(device.ordinal(), constant.data(), constant.bytes());
  {
    const auto lock = Lock(GlobalLock::kPackedConstants);
    std::erase_if(*kEntries, [](const auto& entry) {
      return entry.second.host_owner.expired() || entry.second.copy.expired();
    });
    if (const auto found = kEntries->find(key); found != kEntries->end()) {
      if (auto copy = found->second.copy.lock()) return copy;
    }
  }
  auto copy = std::make_shared<const Tensor>(Upload(constant, device));
  const auto lock = Lock(GlobalLock::kPackedConstants);
  (*kEntries)[key] = {constant.owner(), copy};
  return copy;
}

/// Whether the host waits for the device, or decides what follows.
bool NeedsHost(const Plan::Step& step) {
  return std::holds_alternative<Plan::PackedCall>(step) ||
         std::holds_alternative<Plan::Assert>(step) ||
         std::holds_alternative<Plan::ReadSize>(step) || std::holds_alternative<Plan::Loop>(step) ||
         std::holds_alternative<Plan::Branch>(step);
}

}  // namespace

LoadedPlan::LoadedPlan(const Plan& plan, const Queue& queue) : steps(plan.steps.size()) {
  if (!queue.capturing()) queue.device().DestroyRetired(kManyRetired);
  for (size_t i = 0; i < steps.size(); ++i) {
    calls_host |= NeedsHost(plan.steps[i]);
    multiplies |= std::holds_alternative<Plan::GpuMatmul>(plan.steps[i]);
    if (const auto* launch = std::get_if<Plan::GpuLaunch>(&plan.steps[i])) {
      checks_indices |= launch->checks_indices;
      steps[i].module = launch->module;
      steps[i].function =
          launch->module->Function(queue.device(), launch->function, launch->shared_bytes);
    }
  }
  for (const Plan::Buffer& buffer : plan.buffers) {
    constants.push_back(buffer.constant.defined() ? SharedUpload(buffer.constant, queue.device())
                                                  : nullptr);
  }
}

const std::shared_ptr<LoadedPlan>& LoadedPlans::Of(const Plan& plan, const Queue& queue) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<LoadedPlan>& loaded = by_device_[queue.device().ordinal()];
  if (loaded == nullptr) loaded = std::make_shared<LoadedPlan>(plan, queue);
  return loaded;
}

std::shared_ptr<LoadedPlans> NothingLoaded() { return std::make_shared<LoadedPlans>(); }

}  // namespace cinn::runtime::cuda
