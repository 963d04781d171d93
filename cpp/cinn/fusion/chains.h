// Finds the groups that can run as one kernel, a block of rows at a time. See kernel/chain.h.
#pragma once

#include "cinn/fusion/graph.h"
#include "cinn/kernel/kernel.h"

namespace cinn::fusion {

/// The same groups, but for one with `links` in place of each chain.
std::vector<Group> JoinChains(std::vector<Group> groups, const graph::IdSet& fetched);

/// The kernels that `group` runs in turn.
std::vector<kernel::Kernel> PartsOf(const Group& group);

}  // namespace cinn::fusion
