// A read of a tensor at positions that depend on indices, as views and gathers.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cinn/frontend/compute/guards.h"

namespace cinn::compute {

/// One of a read's positions.
struct Coordinate {
  std::optional<Dim> formula;
  /// Appends its values. Only a gather needs them.
  std::function<Field()> values;
};

/// A position that is linear in the axes becomes part of a view, of a padded tensor if only
/// `guards`, a remainder or a clamp keep it in range. Any other is gathered, from position 0 where
/// it is not wanted.
Field Read(graph::Builder& b, const graph::Variable& x, const std::vector<Coordinate>& coordinates,
           const Guards& guards);

}  // namespace cinn::compute
