// Groups of one structure, as in the layers of a model, compile to the same parts.
#pragma once

#include <optional>
#include <vector>

#include "cinn/compiler/plan/block.h"

namespace cinn::compiler {

/// The parts of `original`, over the values and constants of `twin`, which has its structure. None
/// if a part has a constant that is no op's.
std::optional<std::vector<CompiledPart>> PartsForTwin(const Node& original,
                                                      const fusion::Group& twin);

}  // namespace cinn::compiler
