// Gives the results of a `map` from ops that treat all its indices, or examples, at once.
#pragma once

#include "cinn/graph/builder.h"

namespace cinn::graph {

/// What becomes of an `if` whose predicate differs between examples.
enum class Branches : uint8_t {
  kOnlyIfTaken,  // A gradient needs this, since a NaN of the other branch would reach it.
  kBothIfHarmless,
};

/// Appends ops, of which none is a `map`, and gives the results of `map`. `b` must know its
/// operands. An op that has no batched form gets a loop of its own.
Variables ExpandMap(Builder& b, const Operation& map, Branches branches = Branches::kOnlyIfTaken);

/// The same, but a result that is sure to be alike for all examples lacks their axis. What gives it
/// runs even if there is no example.
Variables ExpandKeepingShared(Builder& b, const Operation& map);

/// The results of `map` from one `for`, which keeps the region's ops as they are.
Variables MapAsLoop(Builder& b, const Operation& map);

}  // namespace cinn::graph
