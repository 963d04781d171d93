// Faster forms of a convolution's gradients.
#pragma once

#include "cinn/pass/rewriter.h"

namespace cinn::pass {

/// Makes the gradient for a convolution's input a convolution, where the channels are last and the
/// strides are 1.
Program ConvolveInputGradients(const Program& program, const IdSet& fetched);

/// `fast` if all of `witness` is finite, and else the result of `op`, which only then runs.
Variable UnlessInfinite(Rewriter& b, const Operation& op, const Variable& fast,
                        const Variable& witness);

}  // namespace cinn::pass
