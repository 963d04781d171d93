// What a group computes, apart from the names of its values and the elements of its constants. The
// layers of a model have equal structures, so what is learnt of one holds for the rest.
#pragma once

#include <string>

#include "cinn/fusion/graph.h"

namespace cinn::fusion {

/// Bytes that are equal only for groups that lower to the same expressions. They mean nothing once
/// the group is gone. Empty for a group with a region.
std::string StructureOf(const Group& group);

}  // namespace cinn::fusion
