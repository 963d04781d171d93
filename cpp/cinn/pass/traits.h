// What passes ask of an op or a value.
#pragma once

#include <initializer_list>
#include <string_view>

#include "cinn/graph/program.h"

namespace cinn::pass {

bool IsOneOf(const graph::Operation& op, std::initializer_list<std::string_view> op_types);
/// Spares a pass its walk where there is nothing to find.
bool HasOneOf(const graph::Program& program, std::initializer_list<std::string_view> op_types);

/// It has no effect and no region, and is no random draw, of which even two with one seed differ.
bool IsPure(const graph::Operation& op);
/// Each element comes from those at the same position of the operands, which may broadcast.
bool IsPointwise(const graph::Operation& op);
/// The axes of a pointwise op's result that those of `operand` line up with.
graph::Ints AlignmentIn(const graph::Operation& op, const graph::Variable& operand);

/// The number of its elements, for heuristics.
double EstimatedSize(const graph::Variable& value);

}  // namespace cinn::pass
