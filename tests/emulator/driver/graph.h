#pragma once

#include "driver/stream.h"

struct CUuserObject_st : emulator::Object {
  std::function<void()> destructor;
};

struct CUgraphNode_st : emulator::Object {
  size_t child_nodes = 0;  // Of the graph that it embeds.
  std::vector<CUgraphNode> after;
  emulator::Action action;
  /// Set if the node records an event. Each launch gives it the node's work.
  std::function<void(std::shared_ptr<emulator::Work>)> on_launch;
};

struct CUgraph_st : emulator::Object {
  std::vector<CUgraphNode> nodes;  // Each comes after those that it follows.
  /// A user object's destructor runs when no graph, executable or launch has one of these left.
  std::vector<std::shared_ptr<void>> user_objects;
  uint64_t capture_id = 0;
  bool capture_is_relaxed = false;
};

namespace emulator {

/// Adds a node that follows the last.
void AppendNode(CUgraph_st& graph, Action action);

}  // namespace emulator
