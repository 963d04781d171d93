// The range of an integer that the program has clamped, which can spare an index its check.
#pragma once

#include <optional>

#include "cinn/ir/dim.h"

namespace cinn::kernel {

inline bool IsClamp(const ir::Expr& node) {
  return node.is(ir::IrNodeTy::Min) || node.is(ir::IrNodeTy::Max);
}

/// `position` as a formula, if its clamps keep it in [0, extent).
std::optional<Dim> ClampedWithin(const ir::Expr& position, const Dim& extent);

}  // namespace cinn::kernel
