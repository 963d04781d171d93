// Chooses which of a nest's independent loops get threads, and which get vector lanes. No choice
// changes a result's bits.
#pragma once

#include "cinn/backend/cpu/loops/lane_loop.h"

namespace cinn::backend::cpu {

struct LoopRoles {
  struct Shared {
    std::shared_ptr<const runtime::Independence> independence;
    int64_t fewest_iterations;  // With fewer, an inner loop does not even ask the runtime.
  };

  // By the position of the loop.
  std::map<size_t, Shared> shared;
  std::map<size_t, LaneLoop> in_lanes;

  /// For people: a new line for each role.
  std::string str(const runtime::Plan& plan) const;
};

LoopRoles ChooseRoles(const runtime::Plan& plan, const OutermostLoop& nest,
                      const Processor& processor);

}  // namespace cinn::backend::cpu
