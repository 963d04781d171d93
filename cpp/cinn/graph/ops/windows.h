// Sliding windows, from which convolutions are made.
#pragma once

#include "cinn/graph/builder.h"

namespace cinn::graph::ops {

/// How a window moves along one axis of its input.
struct Window {
  Dim size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;

  /// From its first element to its last, both included.
  Dim span() const { return (size - 1) * dilation + 1; }
  /// The positions that it takes within `length` elements, which must be at least its span.
  Dim CountIn(const Dim& length) const;
};

/// A view in which the axes from `first` on count positions of the windows, and new last axes run
/// within them.
Variable Windows(Builder& b, const Variable& x, int64_t first, const std::vector<Window>& windows);

/// The reverse of Windows along one axis, as a view to be summed over the axis `taps`. In `x`, the
/// axis `positions` counts positions of the window and `taps` runs within it. In the view,
/// `positions` runs over `length` elements from `first` on, and `taps` over the parts of windows
/// that lie on each, with zeros where there are fewer.
Variable Overlaps(Builder& b, const Variable& x, int64_t positions, int64_t taps,
                  const Window& window, const Dim& first, const Dim& length);

}  // namespace cinn::graph::ops
