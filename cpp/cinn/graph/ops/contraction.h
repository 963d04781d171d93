// The sum of products that matmul and convolution are made from.
#pragma once

#include "cinn/graph/builder.h"

namespace cinn::graph::ops {

/// As einsum. A label from 0 on is an axis of the result, along which an operand may broadcast.
/// Both operands have each negative label, and the sum runs over those. It is done in the dtype
/// that the operands compute in, which is also the result's.
Variable Contract(Builder& b, const Variable& x, Ints x_labels, const Variable& y, Ints y_labels);
/// The same for bytes of either signedness, in int32.
Variable IntegerContract(Builder& b, const Variable& x, Ints x_labels, const Variable& y,
                         Ints y_labels);

/// Checks that the first two operands are bytes, and gives the dtype of their products' sum.
Type IntegerSumDtype(const Operation& op);

}  // namespace cinn::graph::ops
