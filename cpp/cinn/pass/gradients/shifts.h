// A softmax subtracts a maximum that then cancels. Its gradient is zero but for rounding, and would
// take two more passes over the data.
#pragma once

#include <functional>

#include "cinn/graph/program.h"

namespace cinn::pass {

/// Whether the outputs of `program` would be the same for any result of the reduction at
/// `position`, in exact arithmetic. Only the values that `matters` holds for are followed.
bool Cancels(const graph::Program& program, size_t position,
             const std::function<bool(const graph::Variable&)>& matters);

}  // namespace cinn::pass
