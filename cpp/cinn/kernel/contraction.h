// Finds the matrix product in a kernel, be it a matmul's or a convolution's, for a back end to
// tile.
#pragma once

#include <optional>

#include "cinn/kernel/kernel.h"

namespace cinn::kernel {

/// sum[batch, rows, columns] = the sum over depth of lhs[batch, rows, depth] * rhs[batch, depth,
/// columns]. Each of the four may be several axes. The batch may be none, and so may the rows if
/// the right operand is narrow or large weights.
struct Contraction {
  Expr sum;  // The Reduce node.
  Expr lhs;  // Any expression without a reduction.
  Expr rhs;
  AxisSet batch;
  AxisSet rows;
  AxisSet columns;
  AxisSet depth;

  /// Where weights are quantised in blocks, the operands' products are added within each block, and
  /// the terms of `sum` are made from that and from the block's scales.
  Expr block_sum;
  AxisSet blocks = 0;  // A part of the depth.

  /// Whether it has rows and no blocks.
  bool IsPlain() const { return rows != 0 && blocks == 0; }
  /// The same sum, with the operands in each other's place.
  Contraction Swapped() const { return {sum, rhs, lhs, batch, columns, rows, depth}; }
};

/// Nothing, unless that is all that the kernel reduces, and each output has just its axes. The rest
/// of the kernel is then an epilogue. Other products with a vector are reductions like any other.
std::optional<Contraction> FindContraction(const Kernel& kernel);
/// The same, if it is plain.
std::optional<Contraction> FindPlainContraction(const Kernel& kernel);

/// For fusion. Throws TooComplex if the kernel has a matrix product that FindContraction would
/// miss, or with an operand that must be computed and is not weights.
void ExpectTiledContraction(const Kernel& kernel);

/// Whether both operands are bytes, whose products are added in int32.
bool MultipliesBytes(const Contraction& contraction);

/// Whether `value` is a cheap expression over constants, such as their dequantisation.
bool IsWeights(const Kernel& kernel, const Expr& value);
/// The same, where some of them are narrower than `value`.
bool IsNarrowWeights(const Kernel& kernel, const Expr& value);

/// The Load that `value` is, perhaps converted, or that of a word's first byte. Undefined if none.
Expr LoadUnder(Expr value);

}  // namespace cinn::kernel
