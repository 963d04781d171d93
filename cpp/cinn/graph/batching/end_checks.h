// Checks a `require` for all values of a counter, from the first and the last alone.
#pragma once

#include "cinn/graph/builder.h"

namespace cinn::graph {

/// Whether each formula of `check` only rises or only falls with `counter`.
bool CanCheckAtEnds(const Operation& check, const ir::Expr& counter);
/// Appends checks that do not mention `counter`. They pass if it takes no value.
void CheckAtEnds(Builder& b, const Operation& check, const ir::Expr& counter);

}  // namespace cinn::graph
