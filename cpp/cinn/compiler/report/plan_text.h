// A plan for people: its buffers, and then its steps, with nested ones indented.
#pragma once

#include <string>

#include "cinn/runtime/plan.h"

namespace cinn::compiler {

std::string PlanStr(const runtime::Plan& plan);

}  // namespace cinn::compiler
