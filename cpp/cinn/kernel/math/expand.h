// Rewrites every Builtin that is not an instruction into ones that are, for any back end.
#pragma once

#include <span>

#include "cinn/ir/expr.h"

namespace cinn::kernel::math {

struct Capabilities {
  bool converts_float16 = false;    // A Cast between float16 and float32 is an instruction.
  bool converts_bfloat16 = false;   // The same for bfloat16.
  bool fuses_multiply_add = false;  // MulAdd is sure to round once.
  bool rounds_int64_twice = false;  // Its Cast to float32 goes through float64.
  /// It emits a scalar that IsUsually as a branch, which keeps the rare case off the critical path.
  bool branches = false;
  /// It emits a vector that IsUsually as a branch, if all lanes share the test.
  bool branches_in_lanes = false;
};

/// Such a node is `after(test, select(test, usual, general))`, where `general` is right for all
/// inputs.
inline bool IsUsually(const ir::Expr& node) {
  return node.is(ir::IrNodeTy::After) && node.operand(1).is(ir::IrNodeTy::Select) &&
         node.operand(1).operand(0) == node.operand(0);
}

void Expand(std::span<ir::Expr> roots, const Capabilities& capabilities);

}  // namespace cinn::kernel::math
