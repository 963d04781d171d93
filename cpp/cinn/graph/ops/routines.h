// What the families with routines share.
#pragma once

#include "cinn/graph/ops/families.h"

namespace cinn::graph::ops {

/// A routine, or with `decompose` an op that comes down to one.
OpDef Routine(std::string_view name, int operands, Attributes attributes,
              decltype(OpDef::infer) infer, decltype(OpDef::decompose) decompose = {});

/// The dimension of the first operand that `op` works along. A 0-D tensor takes axis 0 or -1, as if
/// it had shape [1].
int64_t WorkingAxis(const Operation& op);

/// Routines count the positions that they sort in 32 bits.
void RequireSortable(const Dim& length, Inference& out);

/// The dtype of 32 or 64 bits in which routines add values of `type`.
Type SummingType(Type type);
void CheckIsSummingType(Type type);

/// `index` as int64. An unsigned position that int64 cannot hold stays out of range.
Variable AsPositions(Builder& b, Variable index);

}  // namespace cinn::graph::ops
