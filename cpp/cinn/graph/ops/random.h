// What the builder and the compiler must know of random ops.
#pragma once

#include "cinn/graph/program.h"

namespace cinn::graph::ops {

/// The builder numbers the draws that share a seed, so that they differ.
inline constexpr AttrKey<int64_t> kDraw{"draw"};
inline constexpr int64_t kUnnumbered = -1;

/// Whether `op` or an op in its regions draws new numbers each time that it runs.
bool DrawsFromGlobalSeed(const Operation& op);

}  // namespace cinn::graph::ops
