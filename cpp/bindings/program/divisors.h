// Python's `//` and `%` raise for a divisor of 0, where a formula's give a number.
#pragma once

#include "cinn/graph/program_builder.h"

namespace cinn::python {

/// Appends a check of each divisor in `formulas` that may be 0.
void RequireDivisors(graph::ProgramBuilder& builder, const Shape& formulas);

}  // namespace cinn::python
