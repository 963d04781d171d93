// Finds the kernels that make a carried array's next value from its last. Writing that where the
// old one lies halves the memory that a loop goes through.
#pragma once

#include "cinn/compiler/plan/block.h"

namespace cinn::compiler {

/// An input of a region, and the output that takes its place.
struct Succession {
  graph::Variable old;
  graph::Variable next;
};

/// Those that `node` gives, which is a node of `region`, which is a region of `owner`.
std::vector<Succession> SuccessionsIn(const Node& node, const Block& region,
                                      const graph::Operation& owner);

std::vector<Reuse> ReusesIn(const kernel::Kernel& kernel,
                            const std::vector<Succession>& successions);

}  // namespace cinn::compiler
