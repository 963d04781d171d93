// The writes by which a region changes an array in place, a few elements at a time.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "cinn/graph/op.h"

namespace cinn::pass {

struct Trail {
  size_t input;  // The region's input that it starts from.
  /// The writes, loops and branches on the way, by their positions in the region.
  std::unordered_map<size_t, graph::Overwrite> steps;
  bool grows = false;
  double written = 0;  // An estimate of the elements that the region's own ops write.

  /// Whether undoing its writes is cheaper than saving the array.
  bool RepaysUndoing(const graph::Variable& array) const;
};

/// Nothing unless that output of `region` is one of its inputs, as it is or changed in place.
std::optional<Trail> TrailOf(const graph::Program& region, size_t output);
/// The same for a carried value of a loop, which must start from its own input.
std::optional<Trail> CarriedTrail(const graph::Operation& loop, size_t carried);

/// Whether `op` is a `scatter`, or decomposes to one.
bool IsScatter(const graph::Operation& op);
/// Whether `op` gives its first operand with some elements replaced.
bool IsWrite(const graph::Operation& op);

}  // namespace cinn::pass
