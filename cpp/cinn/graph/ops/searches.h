#pragma once

#include "cinn/graph/op.h"

namespace cinn::graph::ops {

void AddSearches(OpTable& table);

}  // namespace cinn::graph::ops
