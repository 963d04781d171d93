// Runs of neighbouring elements that start at a fractional pace, and may differ in length.
#pragma once

#include "cinn/graph/builder.h"

namespace cinn::graph::ops {

/// Bin i of `count` runs from (i * step + begin) / divisor up to (i * step + end) / divisor, both
/// rounded down. It may reach past the ends of its axis.
struct Bins {
  Dim count;
  Dim step;
  Dim begin;
  Dim end;
  Dim divisor = 1;

  /// No bin is longer.
  Dim width() const;
  /// For each of `length` positions, the run of these bins that hold it.
  Bins Inverse(const Dim& length) const;
};

/// A view in which the axes from `first` on count bins, and new last axes run within them. What is
/// outside its bin or outside `x` has the value `fill`.
Variable InBins(Builder& b, Variable x, int64_t first, const std::vector<Bins>& bins, Scalar fill);

}  // namespace cinn::graph::ops
