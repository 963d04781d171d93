// Evaluates an op on small tensors from the op's own definition, with no compile. Front ends need
// that for the tensors that decide shapes, whose elements may be formulas.
#pragma once

#include <optional>
#include <vector>

#include "cinn/graph/program.h"
#include "cinn/kernel/fold.h"

namespace cinn::kernel {

/// The elements of each result. It gives nothing for a routine, a draw or an effect, for an element
/// that has no formula, and where a call would fail, since the call is the one to say so.
std::optional<std::vector<Elements>> Evaluate(const graph::Operation& op,
                                              std::vector<Elements> operands);

Elements ElementsOf(const Tensor& tensor);
/// Nothing if an element is a formula.
std::optional<Tensor> TensorOf(const graph::TensorType& type, const Elements& elements);

}  // namespace cinn::kernel
