// Complex numbers as they lie in memory: floats with a last axis for the two parts.
#pragma once

#include <optional>

#include "cinn/graph/builder.h"

namespace cinn::pass {

/// The real part for 0, and the imaginary one for 1.
graph::Variable PartOfPairs(graph::Builder& b, const graph::Variable& pairs, int part);
graph::Variable PairsOfParts(graph::Builder& b, const graph::Variable& real,
                             const graph::Variable& imag);

/// `op`, with the attributes and the mask that it needs once its complex operands are pairs.
/// Nothing unless it reads or writes a region of its first operand, which must not be taken apart
/// for that: a write would then not be in place, and would cost more than it touches.
std::optional<graph::Operation> OnPairs(graph::Builder& b, graph::Operation op);

}  // namespace cinn::pass
