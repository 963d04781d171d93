// Passes from program to program. Each keeps every value that is fetched or unread,
// under its id, and never shares, folds, copies or drops an op that has effects.
#pragma once

#include <functional>

#include "cinn/graph/program.h"

namespace cinn::pass {

using graph::IdSet;
using graph::Program;

/// Leaves only real values, in regions too. A complex input or fetched value keeps its id, and
/// becomes floats with a last axis for the two parts. The other passes know no complex values.
Program SplitComplex(const Program& program, const IdSet& fetched);

/// Expands composite ops until primitives alone remain, but for those that stay whole.
Program Decomposer(const Program& program, const IdSet& fetched);
/// The same, for the ops that `chosen` holds for.
Program Decompose(const Program& program, const IdSet& fetched,
                  const std::function<bool(const graph::Operation&)>& chosen);

/// Drops ops that give back their operand. A reduction over axes of length 1 becomes a reshape.
Program RemoveIdentity(const Program& program, const IdSet& fetched);

/// Joins two casts where the first loses nothing.
Program CastCollapsing(const Program& program, const IdSet& fetched);

/// Joins two transposes, and drops them if they cancel.
Program TransposeCollapsing(const Program& program, const IdSet& fetched);

/// Makes matmuls that share an operand one wider matmul, of the others side by side.
Program DotMerger(const Program& program, const IdSet& fetched);
/// The same, only where that is faster: for a tall left operand and right ones of a few columns.
Program NarrowDotMerger(const Program& program, const IdSet& fetched);
/// Makes them one batched matmul, where the others have one shape.
Program DenseMerge(const Program& program, const IdSet& fetched);

/// Folds an inference batch norm into the constant weights of the convolution or matmul before it,
/// and leaves an add.
Program BatchNormFolding(const Program& program, const IdSet& fetched);

/// Gives convolutions, and the ops between them, their channels as the last axis.
Program AlterLayout(const Program& program, const IdSet& fetched);

/// Where both operands of a matmul or a convolution are bytes, less a zero point and times a scale,
/// multiplies the bytes themselves, and applies the rest to the sums.
Program IntegerProducts(const Program& program, const IdSet& fetched);

/// Gives large 3 x 3 convolutions, with their channels last, fewer multiplications.
Program WinogradConvolution(const Program& program, const IdSet& fetched);

/// Turns a rearranged fill, or a reshaped constant, into one of the new shape.
Program ConstantFolding(const Program& program, const IdSet& fetched);

/// Shares ops that have the same operands and attributes.
Program CommonSubexpressionElimination(const Program& program, const IdSet& fetched);
/// The same, for fills alone.
Program FillConstantFolding(const Program& program, const IdSet& fetched);

/// Drops what no fetched value needs, unread values included. Does nothing if none is fetched.
Program DeadCodeElimination(const Program& program, const IdSet& fetched);

/// Copies into each region the constants that it reads, so that its kernels can fold and pack them,
/// and the views that would else be stored for it. Drops the operands that no region reads.
Program SinkIntoRegions(const Program& program, const IdSet& fetched);

/// Moves out of each loop what is the same in all iterations and cannot fail.
Program HoistInvariants(const Program& program, const IdSet& fetched);

/// Turns each `slice_assign` that can change its operand in place into an `update`. Where an op
/// that writes in place has later readers of the old value, they get a copy that is made first.
/// `in_region` says that the program's inputs may be changed.
Program WriteInPlace(const Program& program, const IdSet& fetched, bool in_region);

/// Makes two updates of one that writes two joined elements, as that of a complex number does.
Program SplitPairWrites(const Program& program, const IdSet& fetched);

}  // namespace cinn::pass
