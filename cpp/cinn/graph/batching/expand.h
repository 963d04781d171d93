// Gives the results of a `map` from ops that treat all its indices, or examples, at once.
#pragma once

#include "cinn/graph/builder.h"

namespace cinn::graph {

/// The defaults suit a program that is yet to be differentiated, for any target.
struct MapOptions {
  /// No gradient follows, so nothing need keep it from the NaNs of a side that is not taken.
  bool is_final = false;
  /// A loop or a branch on single elements runs for one example after another.
  bool loops_over_scalars = false;
};

/// The op that `Builder::Map` appends. It is not checked, and has no results yet.
Operation MapOver(Builder& b, const Dim& count, const std::function<Variables(const Dim&)>& body);

/// Appends ops, of which none is a `map`, and gives the results of `map`. `b` must know its
/// operands. An op that has no batched form gets a loop of its own.
Variables ExpandMap(Builder& b, const Operation& map, MapOptions options = {});

/// The same, but a result that is sure to be alike for all examples lacks their axis. What gives it
/// runs even if there is no example. The body may find the lengths of results from such values.
Variables ExpandKeepingShared(Builder& b, const Operation& map);

/// The results of `map` from one `for`, which keeps the region's ops as they are.
Variables MapAsLoop(Builder& b, const Operation& map);

}  // namespace cinn::graph
