// A program or a region, once its ops are grouped: what passes from fusion to the plan.
#pragma once

#include <vector>

#include "cinn/compiler/back_end.h"
#include "cinn/fusion/graph.h"

namespace cinn::compiler {

struct CompiledPart {
  std::vector<kernel::Buffer> buffers;
  Prepare prepare;
  std::vector<Reuse> reuses;
  bool lengthens = false;  // It is a step from AsLengthening.
};

struct Block;

/// A kernel, a routine, a loop or a branch.
struct Node {
  fusion::Group group;
  std::vector<Block> regions;       // For a loop or a branch.
  std::vector<CompiledPart> parts;  // For the others, once they are compiled.
  KernelReport* report = nullptr;
};

struct Block {
  graph::Variables inputs;
  graph::Variables outputs;
  std::vector<runtime::Requirement> requirements;
  std::vector<Node> nodes;  // In the order in which they run.
};

}  // namespace cinn::compiler
