// The gradient of one value while its contributions arrive. Those of a few elements are kept apart,
// so that adding one costs what it touches.
#pragma once

#include "cinn/graph/builder.h"
#include "cinn/graph/ops/placement.h"

namespace cinn::graph {

/// Values to add to some of the elements.
struct Part {
  /// With an index, only its `seen_as` counts.
  ops::Placement place;
  Variable values;
  /// If it is defined, the values are slices for these positions along `axis`.
  Variable index;
  int64_t axis = 0;
};

struct Adjoint {
  Variable dense;
  /// A term that may be longer than the value, whose surplus means nothing. The gradient of a
  /// growing array keeps its final length this way, and is not cut in each iteration.
  Variable roomy;
  std::vector<Part> parts;
  /// Whether some elements are zero because a choice has left them unused. Those stay zero even
  /// where a derivative is infinite.
  bool is_masked = false;

  bool empty() const { return !dense.defined() && !roomy.defined() && parts.empty(); }
  /// `type` is that of the value. A term of another shape is roomy.
  void Add(Builder& b, const Variable& term, const TensorType& type);
  void Add(Builder& b, const Adjoint& other, const TensorType& type);
  /// The sum of all contributions, which may be roomy.
  Variable Sum(Builder& b, const TensorType& type) const;
};

/// `x` cut, or padded with zeros, at the end of each axis.
Variable Resized(Builder& b, const Variable& x, const Shape& shape);
/// The elements of `x` at `place`.
Variable ViewAt(Builder& b, const Variable& x, const ops::Placement& place);
/// All the elements of a tensor, as a part of it.
ops::Placement Whole(const Shape& shape);
/// Whether one pass over a tensor is a better way to change `place` than a write in place. That
/// holds for a large box, since the passes for several then fuse.
bool IsBestPadded(const ops::Placement& place, const Shape& whole);
/// Zeros of the shape `whole`, with `values` in the box `place`.
Variable PaddedTo(Builder& b, const Variable& values, const ops::Placement& place,
                  const Shape& whole);
/// The op `scatter`, for any dtype and any integer index.
Variable Scattered(Builder& b, const Variable& x, const Part& part, const std::string& mode);

}  // namespace cinn::graph
