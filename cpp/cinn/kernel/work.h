// How much a kernel computes and moves. The unit of work is one simple operation on one element.
#pragma once

#include "cinn/kernel/kernel.h"

namespace cinn::kernel {

/// Whether `node` is index arithmetic rather than a value of the program.
inline bool IsIndex(const Expr& node) {
  return node.is(ir::IrNodeTy::Axis) || node.node_type() >= ir::IrNodeTy::Sum;
}

/// The work of `node` alone, without its operands.
int WorkOf(const Expr& node);

struct Totals {
  double work = 0;
  double bytes_read = 0;
  double bytes_written = 0;
};

/// Counts each value once for each point of the axes that it depends on, and each buffer once.
Totals EstimateTotals(const Kernel& kernel);

}  // namespace cinn::kernel
