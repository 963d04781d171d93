// Passes from program to program, one to a file. Each keeps every value that is fetched or unread,
// under its id, and never shares, folds, copies or drops an op that has effects.
#pragma once

#include <functional>

#include "cinn/frontend/program.h"

namespace cinn::pass {

using frontend::IdSet;
using frontend::Program;

/// Runs the ops that lose accuracy in 16 bits in float32, between casts.
Program AutoCast(const Program& program, const IdSet& fetched);

/// Expands composite ops until primitives alone remain, but for those that stay whole.
Program Decomposer(const Program& program, const IdSet& fetched);
/// The same, for the ops that `chosen` holds for.
Program Decompose(const Program& program, const IdSet& fetched,
                  const std::function<bool(const frontend::Operation&)>& chosen);

/// Drops ops that give back their operand. A reduction over axes of length 1 becomes a reshape.
Program RemoveIdentity(const Program& program, const IdSet& fetched);

/// Joins two casts where the first loses nothing.
Program CastCollapsing(const Program& program, const IdSet& fetched);

/// Joins two transposes, and drops them if they cancel.
Program TransposeCollapsing(const Program& program, const IdSet& fetched);

/// Makes the broadcasts of binary ops explicit.
Program AutoBroadcast(const Program& program, const IdSet& fetched);

/// Turns a rearranged fill into a fill of the new shape.
Program ConstantFolding(const Program& program, const IdSet& fetched);

/// Shares ops that have the same operands and attributes.
Program CommonSubexpressionElimination(const Program& program, const IdSet& fetched);

/// Drops what no fetched value needs, unread values included. Does nothing if none is fetched.
Program DeadCodeElimination(const Program& program, const IdSet& fetched);

/// Sets `custom_call` on the ops that run as routines.
Program MarkRoutines(const Program& program, const IdSet& fetched);

}  // namespace cinn::pass
