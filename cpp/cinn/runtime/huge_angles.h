// The circular functions of angles that are too large for a kernel to reduce.
#pragma once

#include "cinn/ir/builtin.h"

namespace cinn::runtime {

/// `function` is kSin, kCos or kTan, and the size of `angle` is at least 1. The C library would not
/// do: its double functions are thousands of ULP off near a quarter turn, and its long double ones
/// take ten times as long.
double OfHugeAngle(ir::Builtin function, double angle);

}  // namespace cinn::runtime
