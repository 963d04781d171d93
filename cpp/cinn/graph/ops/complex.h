// Complex numbers are a dtype of programs alone: SplitComplex makes them real before a compile.
#pragma once

#include <span>

#include "cinn/graph/program.h"

namespace cinn::graph::ops {

/// Throws if `type`, that of an operand or a result, is complex and `op` takes no such dtype.
void CheckComplex(const Operation& op, Type type);
/// Whether `op`, or an op in its regions, has a complex operand or result.
bool TouchesComplex(const Operation& op);
bool TouchesComplex(const Program& program);
/// For what knows only real values.
void ExpectNoComplex(const Program& program);

/// The floats that lie in memory as these complex numbers do, with a last axis for the two parts.
TensorType PairsOf(const TensorType& complex);
/// Throws unless the types at `positions`, which must rise, are such floats.
void CheckPairs(std::span<const TensorType> types, const Ints& positions);

}  // namespace cinn::graph::ops
