#include "cinn/graph/ops/shorthands.h"

namespace cinn::graph::ops {

Variable Zeros(Builder& b, const TensorType& type) { return Fill(b, type.shape, 0, type.type); }

Variable Reshaped(Builder& b, const Variable& x, const Shape& shape) {
  return x.shape() == shape ? x : b.Op("reshape", {x}, {kShape(shape), kAllowZero(true)});
}

Variable Conformed(Builder& b, const Variable& x, const Shape& shape) {
  return x.shape() == shape ? x : b.Op("ensure_shape", {x}, {kShape(shape)});
}

Variable Masked(Builder& b, const Variable& x, const Variable& kept) {
  return b.Select(kept, x, Fill(b, {}, 0, x.type()));
}

Variable Positions(Builder& b, const Shape& shape, int64_t axis) {
  return b.Op("iota", {}, {kShape(shape), kAxis(axis), kDtype(Int(64))});
}

}  // namespace cinn::graph::ops
