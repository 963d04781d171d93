// The global seed, from which draws without a seed of their own get new numbers in each call.
#pragma once

#include <cstdint>

#include "cinn/ir/expr.h"

namespace cinn::runtime {

/// Unless `seed` is 0, sets the global seed and restarts its sequence of calls. Gives the global
/// seed, which is 0 if there is none.
uint64_t Seed(uint64_t seed = 0);
/// Makes calls draw numbers that cannot be repeated. Gives the seed that was set.
uint64_t ClearSeed();

/// How kernels get a call's key: as one more symbol, which the frame sets to NextRandomKey().
ir::Expr RandomKeySymbol();
int64_t NextRandomKey();

}  // namespace cinn::runtime
