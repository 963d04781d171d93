// What passes need to know of the binary ops.
#pragma once

#include "cinn/graph/builder.h"

namespace cinn::graph::ops {

bool IsBinary(const Operation& op);

/// Appends `op` again, after a broadcast_to of each operand that it broadcasts. Gives nothing if
/// there is none. With `leave_scalars`, an operand of shape [1] stays as it is.
Variables WithExplicitBroadcasts(Builder& b, const Operation& op, bool leave_scalars);

}  // namespace cinn::graph::ops
