// Arrays that get more rows as a program runs.
#pragma once

#include "cinn/graph/builder.h"

namespace cinn::graph::ops {

/// `x` with at least `needed` rows, which is a 0-D int64. If it has fewer, it more than doubles.
Variable WithRoom(Builder& b, const Variable& x, const Variable& needed);

/// Whether `op` appends zeros or another number to an array, as many as a run-time symbol says.
bool Grows(const Operation& op);

}  // namespace cinn::graph::ops
