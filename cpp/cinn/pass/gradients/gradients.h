// Reverse-mode differentiation.
#pragma once

#include <functional>

#include "cinn/graph/builder.h"

namespace cinn::graph {
class Backward;
}  // namespace cinn::graph

namespace cinn::pass {

/// The rule for each `call_packed`. It says whether it has one for that function.
using HostRule = std::function<bool(graph::Backward&)>;

/// Appends the gradient of `loss`, which has one element, for each of `values`. The loops and
/// branches on the way get further results, for what their gradients need.
graph::Variables Gradients(graph::Builder& b, const graph::Variable& loss,
                           const graph::Variables& values, const HostRule& host_rule = {});

}  // namespace cinn::pass
