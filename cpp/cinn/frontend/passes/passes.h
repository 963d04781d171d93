// The passes and fusion policies that only CINN's lists name. They keep the promises of those in
// pass/passes.h.
#pragma once

#include "cinn/frontend/spellings/spellings.h"
#include "cinn/fusion/policies.h"

namespace cinn::frontend {

/// Works out the shapes and dtypes of all results again, from those of the inputs.
Program InferShape(const Program& program, const IdSet& fetched);

/// Has elementwise ops, reductions and fills work on shape [1] in place of []. Reshapes stand
/// between them and the inputs, the fetched values and the other ops.
Program ExpandZeroDim(const Program& program, const IdSet& fetched);

/// Runs the ops that lose accuracy in 16 bits in float32, between casts.
Program AutoCast(const Program& program, const IdSet& fetched);

/// Folds a transpose of the last two axes, a scale and a batch broadcast into the matmul after
/// them.
Program TransposeFoldingInput(const Program& program, const IdSet& fetched);

/// Folds such a transpose or scale into the gemm before it, if that has no addend.
Program TransposeFoldingOutput(const Program& program, const IdSet& fetched);

/// Turns a matmul into a gemm, which also takes in an add that is its only reader.
Program GemmRewriter(const Program& program, const IdSet& fetched);

/// Makes a long reduction over leading axes two short ones.
Program ReduceSplit(const Program& program, const IdSet& fetched);

/// Makes the broadcasts of binary ops explicit.
Program AutoBroadcast(const Program& program, const IdSet& fetched);

/// Turns a view, scale, cast, abs, log or tanh of a fill into a fill.
Program FillConstantRewriter(const Program& program, const IdSet& fetched);

/// Sets `custom_call` on the ops that have it, as CINN does. They run alike without it.
Program MarkRoutines(const Program& program, const IdSet& fetched);

/// CINN's OpFusionPass: a producer joins the group that holds all its readers.
void FuseOps(fusion::Merger& merger);

/// CINN's FusionMergePass: groups of one size merge, and elementwise ones are recomputed.
void MergeGroups(fusion::Merger& merger);

}  // namespace cinn::frontend
