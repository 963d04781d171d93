// A contraction of bytes becomes one of 32-bit words, each with four steps of the depth. Everything
// but the multiplication then treats it as it treats one of floats.
#pragma once

#include <vector>

#include "cinn/backend/cpu/llvm/processor.h"
#include "cinn/kernel/contraction.h"

namespace cinn::backend::cpu {

/// Where the operands are bytes that are summed in int32, they become words, whose type has the
/// signedness of their bytes. Gives the axes of the depth, of which one is then a quarter as long.
std::vector<ir::Expr> JoinIntoWords(kernel::Contraction& contraction, const Processor& processor);

/// Whether each byte of these words is below 16.
bool AreNibbles(const ir::Expr& words);

}  // namespace cinn::backend::cpu
