#include "cinn/runtime/cuda/loaded_plan.h"

namespace cinn::runtime::cuda {
namespace {

/// Destroying waits for the device, so it is done for many modules and graphs at once.
constexpr size_t kManyRetired = 64;

/// Not on the caller's stream, which may be being captured.
Tensor Upload(const Tensor& constant, Device& device) {
  const OutsideCapture outside;
  Tensor copy = constant.To(device.ordinal(), device.own_stream());
  copy.ShareWithAnyStream();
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
    constants.push_back(buffer.constant.defined() ? Upload(buffer.constant, queue.device())
                                                  : Tensor());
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
