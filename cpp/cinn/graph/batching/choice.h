// A branch whose predicate differs between examples.
#pragma once

#include "cinn/graph/batching/examples.h"

namespace cinn::graph::ops {

/// For each example, the outputs of the first side if its element of `predicate` holds, and else
/// those of the second. All are stacked.
Variables Chosen(const Examples& examples, const Variable& predicate,
                 std::span<const Program> sides, std::span<const Variable> operands);

}  // namespace cinn::graph::ops
