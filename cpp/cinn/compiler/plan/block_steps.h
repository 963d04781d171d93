// Turns compiled blocks into the steps of a plan, and gives each value its buffer.
#pragma once

#include <functional>

#include "cinn/compiler/plan/block.h"

namespace cinn::compiler {

/// Adds the outermost block, whose inputs and outputs are the plan's. `added` is called for each
/// node, at any depth, once its steps are in the plan, and may then empty the node.
void AddSteps(Block& block, PlanBuilder& plan, const std::function<void(Node&)>& added);

}  // namespace cinn::compiler
