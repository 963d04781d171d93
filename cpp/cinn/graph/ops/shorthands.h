// Ops that decompositions, and the rules for gradients and batches, often append.
#pragma once

#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {

Variable Zeros(Builder& b, const TensorType& type);
/// It reshapes only if the shape differs.
Variable Reshaped(Builder& b, const Variable& x, const Shape& shape);
/// `x` with lengths that it has, but whose formulas may differ.
Variable Conformed(Builder& b, const Variable& x, const Shape& shape);
/// `x` where `kept` holds, and 0 elsewhere.
Variable Masked(Builder& b, const Variable& x, const Variable& kept);
/// Each element's position along `axis`, as an int64.
Variable Positions(Builder& b, const Shape& shape, int64_t axis);

}  // namespace cinn::graph::ops
