// The ops with regions. A region takes all the op's operands, but for the predicate of an `if`.
//
//   for    runs its region once for each value of its counter, in order. The first operands are
//          carried: the region's outputs take their place, and at the end are the op's results.
//   while  is the same, but has no counter. It goes on while its first carried value is true.
//   if     runs its first region if the predicate holds, and else its second.
//   map    runs its region for each value of its counter, in no order, and stacks the outputs.
//
// Where the length of an axis differs between iterations or branches, it is a symbol of the op.
#pragma once

#include "cinn/graph/program.h"

namespace cinn::graph::ops {

bool IsLoop(const Operation& op);
bool IsBranch(const Operation& op);
/// The operands that its regions take.
std::span<const Variable> PassedOperands(const Operation& op);
/// The number of runs of a `for` or a `map`. None run if it is negative.
Dim CountOf(const Operation& op);
/// Whether a `map` can be one more axis of a kernel: all its ops fuse, and keep their shapes.
bool CanBeAnAxis(const Operation& op);

/// The values that the lasting symbols of `op` have when its results are `values`.
Shape SizesIn(const Operation& op, std::span<const Variable> values);

}  // namespace cinn::graph::ops
