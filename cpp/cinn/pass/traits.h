// What passes ask of an op.
#pragma once

#include <initializer_list>
#include <string_view>

#include "cinn/graph/program.h"

namespace cinn::pass {

bool IsOneOf(const frontend::Operation& op, std::initializer_list<std::string_view> op_types);
/// Spares a pass its walk where there is nothing to find.
bool HasOneOf(const frontend::Program& program, std::initializer_list<std::string_view> op_types);

/// It has no effect and no region, and is no random draw, of which even two with one seed differ.
bool IsPure(const frontend::Operation& op);
/// Every element is its attribute `value`.
bool IsFill(const frontend::Operation& op);
/// It gives its operand's elements in the same order.
bool IsReshape(const frontend::Operation& op);
/// Each element comes from those at the same position of the operands, which may stretch.
bool IsPointwise(const frontend::Operation& op);
/// The axes of a pointwise op's result that those of `operand` line up with.
frontend::Ints AlignmentIn(const frontend::Operation& op, const frontend::Variable& operand);
bool IsForwardConvolution(const frontend::Operation& op);

}  // namespace cinn::pass
