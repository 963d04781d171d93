// Where the elements of a view lie, found by lowering it. A write through the view needs that.
#pragma once

#include <optional>

#include "cinn/graph/ops/placement.h"
#include "cinn/graph/program_builder.h"

namespace cinn::kernel {

/// Nothing unless views alone lead from `base` to `view`, which has elements at even steps in it.
std::optional<graph::ops::Placement> PlacementOfView(const graph::ProgramBuilder& builder,
                                                     const graph::Variable& view,
                                                     const graph::Variable& base);

}  // namespace cinn::kernel
