// A loop of a plan as one function. Small kernels are inlined, small values and symbols stay in
// registers, and every other step is handed back to the runtime. A loop whose iterations threads
// share is a function of its own, which takes a range of them.
#pragma once

#include "cinn/backend/cpu/loops/loop_roles.h"

namespace cinn::backend::cpu {

struct LoopModule {
  std::string source;
  std::vector<size_t> positions;  // Of the Plan::Loop that each of its functions is for.
};

LoopModule EmitLoop(const runtime::Plan& plan, const OutermostLoop& nest, const LoopRoles& roles);

}  // namespace cinn::backend::cpu
