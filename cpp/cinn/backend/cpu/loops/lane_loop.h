// Outer-loop vectorisation: independent iterations of scalar code run side by side, one in each
// lane. The counter becomes an axis, and each element of a temporary becomes a vector.
#pragma once

#include <optional>

#include "cinn/backend/cpu/loops/outermost_loop.h"

namespace cinn::backend::cpu {

struct LaneLoop {
  /// A kernel or a copy, over the plan's own numbers for buffers.
  struct Stores {
    std::vector<ir::Store> stores;
    std::set<int> in_memory;
    /// The loads that stand for vectors in registers, each with the offset of its element.
    std::vector<std::pair<ir::Expr, int64_t>> in_registers;
  };

  size_t position;
  int lanes;
  ir::Expr axis;
  ir::ExprMap symbols;  // What stands for those that the loop defines.
  std::map<size_t, Stores> stores;
  /// For each buffer in registers, the first and the last step that uses it.
  std::map<int, std::pair<size_t, size_t>> uses;
};

/// For one of the nest's independent loops. Nothing if a step cannot run in lanes, or if gathering
/// the operands would cost more than the vectors save.
std::optional<LaneLoop> AsLaneLoop(const runtime::Plan& plan, const OutermostLoop& nest,
                                   size_t position, int lanes);

}  // namespace cinn::backend::cpu
