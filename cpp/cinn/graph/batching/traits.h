// What batching asks of an op. These look at the op itself, and not into its regions.
#pragma once

#include <functional>

#include "cinn/graph/program.h"

namespace cinn::graph {

/// Whether `test` holds for an op of `region`, at any depth.
bool AnyOp(const Program& region, const std::function<bool(const Operation&)>& test);

bool IsRequire(const Operation& op);
/// A call of a function that may have state, and so must see each example's calls in their order.
bool HasOwnEffect(const Operation& op);
/// Whether some operands or sizes may make it fail, or run for ever.
bool MayFail(const Operation& op);
/// A matrix product or a convolution, which gains most from having many examples at once.
bool IsProduct(const Operation& op);

}  // namespace cinn::graph
