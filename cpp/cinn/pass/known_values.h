// What a pass can read of the constants in a program.
#pragma once

#include <vector>

#include "cinn/pass/rewriter.h"

namespace cinn::pass {

using Numbers = std::vector<double>;

/// The fill or assign_value that `x` comes from by ops that `passes` holds for, or null.
const Operation* ConstantUnder(const Rewriter& b, const Variable& x,
                               bool (*passes)(const Operation&));

/// Empty unless `x` is a constant.
Numbers ElementsOf(const Rewriter& b, const Variable& x);

}  // namespace cinn::pass
