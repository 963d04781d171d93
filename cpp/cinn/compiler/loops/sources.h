// Traces the results of loops and branches back to the values that they merely pass on.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cinn/graph/program.h"

namespace cinn::compiler {

/// The value of an op that gives a 0-D constant. It is undefined for any other op, and for null.
ir::Expr ConstantOf(const graph::Operation* op);

/// The constant that an operand is, or an undefined expression.
using Constants = std::function<ir::Expr(const graph::Variable&)>;

/// What a result equals whichever way its op runs. At most one of these is defined.
struct Source {
  ir::Expr constant;
  graph::Variable operand;
};

/// One for each result of a loop or a branch. A carried value with a source never changes.
std::vector<Source> SourcesOf(const graph::Operation& op, const Constants& constants);

/// Whether `op` is a host call that always throws.
bool NeverReturns(const graph::Operation& op);

}  // namespace cinn::compiler
