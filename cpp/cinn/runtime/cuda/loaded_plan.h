// What a plan keeps on a GPU from one call to the next.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "cinn/runtime/cuda/launcher.h"
#include "cinn/runtime/cuda/module.h"
#include "cinn/runtime/plan.h"

namespace cinn::runtime::cuda {

struct LoadedPlan {
  /// Loads the code and uploads the constants. Any stream may use them at once.
  LoadedPlan(const Plan& plan, const Queue& queue);

  struct Step {
    std::shared_ptr<const Module> module;  // A captured graph may outlive the plan.
    CUfunc_st* function = nullptr;
    // For the consecutive commands that end here, where a product ends them and where it does not.
    Launcher between_products;
    Launcher with_products;
  };

  std::vector<Step> steps;  // One for each of the plan's.
  /// One for each buffer, which is null unless that is a constant.
  std::vector<std::shared_ptr<const Tensor>> constants;
  bool checks_indices = false;
  bool calls_host = false;
  bool multiplies = false;
};

class LoadedPlans {
 public:
  /// Loads `plan` on the queue's device at first use.
  const std::shared_ptr<LoadedPlan>& Of(const Plan& plan, const Queue& queue);

 private:
  std::mutex mutex_;
  std::map<int, std::shared_ptr<LoadedPlan>> by_device_;
};

}  // namespace cinn::runtime::cuda
