// The ops that saved files of version 1 may name, as those of today. Nothing else knows the ones
// that are gone.
#pragma once

#include "cinn/frontend/net_builder.h"
#include "cinn/graph/op.h"

namespace cinn::frontend {

const OpDef& FindOpOfVersion1(std::string_view name);

/// Appends ops that give the results of `op`, under these ids.
void AppendOpOfVersion1(NetBuilder& b, Operation op, const std::vector<std::string>& ids);

}  // namespace cinn::frontend
