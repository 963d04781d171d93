// Finds the matrix product in a kernel, be it a matmul's or a convolution's, for a back end to
// tile.
#pragma once

#include <optional>

#include "cinn/kernel/kernel.h"

namespace cinn::kernel {

/// sum[batch, rows, columns] = the sum over depth of lhs[batch, rows, depth] * rhs[batch, depth,
/// columns]. Each of the four may be several axes, and only the batch may be none.
struct Contraction {
  Expr sum;  // The Reduce node.
  Expr lhs;  // Any expression without a reduction, of the type of the sum.
  Expr rhs;
  AxisSet batch;
  AxisSet rows;
  AxisSet columns;
  AxisSet depth;

  /// The same sum, with the operands in each other's place.
  Contraction Swapped() const { return {sum, rhs, lhs, batch, columns, rows, depth}; }
};

/// Nothing, unless that is the kernel's only reduction, and each output has just its axes. The rest
/// of the kernel is then an epilogue. A product with a vector is a reduction like any other.
std::optional<Contraction> FindContraction(const Kernel& kernel);

/// For fusion. Throws TooComplex if the kernel has a matrix product that FindContraction would
/// miss, or whose operands must be computed.
void ExpectPlainContraction(const Kernel& kernel);

/// The Load that `value` is, perhaps converted; undefined if it is none.
Expr LoadUnder(Expr value);

}  // namespace cinn::kernel
