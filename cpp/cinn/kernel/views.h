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

/// An axis of a view that is only read may move along several of its base's, as a diagonal does, or
/// along none, as a broadcast does.
struct Steps {
  bool is_flat = false;      // Whether the base counts as one axis.
  Shape starts;              // For each axis of the base.
  std::vector<Shape> steps;  // For each axis of the view, and then each of the base.
};

/// Nothing unless views alone lead from `base` to `view`, and all its steps are even.
std::optional<Steps> StepsOfView(const graph::ProgramBuilder& builder, const graph::Variable& view,
                                 const graph::Variable& base);

}  // namespace cinn::kernel
