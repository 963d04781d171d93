#pragma once

#include "driver/stream.h"

struct CUgraphNode_st : emulator::Object {
  std::vector<CUgraphNode> after;
  emulator::Action action;
};

struct CUgraph_st : emulator::Object {
  std::vector<CUgraphNode> nodes;  // Each comes after those that it follows.
};

namespace emulator {

/// Adds a node that follows the last.
void AppendNode(CUgraph_st& graph, Action action);

}  // namespace emulator
