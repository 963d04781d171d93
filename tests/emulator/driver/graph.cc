#include "driver/graph.h"

#include <algorithm>
#include <span>

#include "driver/module.h"

struct CUgraphExec_st : emulator::Object {
  std::vector<CUgraphNode> nodes;
  std::map<CUgraphNode, emulator::Action> actions;
  std::shared_ptr<emulator::Work> last_launch;
  std::vector<std::shared_ptr<void>> user_objects;
};

namespace emulator {
namespace {

CUgraphNode AddNode(CUgraph_st& graph, std::vector<CUgraphNode> after, Action action,
                    CUctx_st* context) {
  auto* node = Create<CUgraphNode_st>(context);
  node->after = std::move(after);
  node->action = std::move(action);
  return graph.nodes.emplace_back(node);
}

std::vector<CUgraphNode> Dependencies(CUgraph graph, std::span<const CUgraphNode> after) {
  for (CUgraphNode other : after) {
    Require(
        std::ranges::count(Live(graph).nodes, other) == 1 && std::ranges::count(after, other) == 1,
        CUDA_ERROR_INVALID_VALUE, "a dependency is repeated, or is not in the graph");
  }
  return {after.begin(), after.end()};
}

/// Runs a copy of the graph's nodes in turn.
Action Embedded(const CUgraph_st& graph) {
  std::vector<Action> actions;
  for (CUgraphNode node : graph.nodes) actions.push_back(node->action);
  return [actions] {
    for (const Action& action : actions) action();
  };
}

}  // namespace

void AppendNode(CUgraph_st& graph, Action action) {
  std::vector<CUgraphNode> after;
  if (!graph.nodes.empty()) after = {graph.nodes.back()};
  AddNode(graph, after, std::move(action), graph.context);
}

}  // namespace emulator

using namespace emulator;

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return Call([&] {
    Require(flags == 0, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    *graph = Create<CUgraph_st>(nullptr);
  });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS* launch) {
  return Call([&] {
    *node = AddNode(Live(graph), Dependencies(graph, {after, count}), PrepareLaunch(*launch),
                    &CurrentContext());
  });
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                  size_t count, CUgraph child) {
  return Call([&] {
    *node = AddNode(Live(graph), Dependencies(graph, {after, count}), Embedded(Live(child)),
                    child->context);
    (*node)->child_nodes = child->nodes.size();
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* handle, CUgraph graph, unsigned long long flags) {
  return Call([&] {
    Require(flags == 0, CUDA_ERROR_NOT_SUPPORTED, "no flags are emulated");
    CUgraphExec_st& executable = *Create<CUgraphExec_st>(&CurrentContext());
    executable.nodes = Live(graph).nodes;
    executable.user_objects = graph->user_objects;
    for (CUgraphNode node : executable.nodes) executable.actions[node] = node->action;
    *handle = &executable;
  });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* launch) {
  return Call([&] {
    Require(Live(executable).actions.contains(node) && Live(node).context == &CurrentContext(),
            CUDA_ERROR_INVALID_VALUE, "the node belongs to another graph or context");
    executable->actions[node] = PrepareLaunch(*launch);
  });
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                            CUgraph child) {
  return Call([&] {
    Require(Live(executable).actions.contains(node) && Live(node).context == &CurrentContext(),
            CUDA_ERROR_INVALID_VALUE, "the node belongs to another graph or context");
    if (Live(child).nodes.size() != node->child_nodes) {
      throw Refusal(CUDA_ERROR_INVALID_VALUE, "the new graph has another topology");
    }
    executable->actions[node] = Embedded(*child);
  });
}

CUresult cuUserObjectCreate(CUuserObject* object, void* argument, CUhostFn destructor,
                            unsigned references, unsigned flags) {
  return Call([&] {
    Require(references == 1 && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, CUDA_ERROR_NOT_SUPPORTED,
            "only one reference, with no waiting for the destructor, is emulated");
    *object = Create<CUuserObject_st>(nullptr);
    (*object)->destructor = [=] { destructor(argument); };
  });
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned references,
                                 unsigned flags) {
  return Call([&] {
    Require(references == 1 && flags == CU_GRAPH_USER_OBJECT_MOVE, CUDA_ERROR_NOT_SUPPORTED,
            "only moving the one reference is emulated");
    Live(object).destroyed = true;
    Live(graph).user_objects.emplace_back(object, [](CUuserObject last) { last->destructor(); });
  });
}

// Nodes with no order between them run last first, so that a missing edge shows.
CUresult cuGraphLaunch(CUgraphExec executable, CUstream handle) {
  return Call([&] {
    CUstream_st& stream = StreamOf(handle);
    Require(Live(executable).context == stream.context, CUDA_ERROR_INVALID_VALUE,
            "the stream belongs to another context");
    Require(stream.capture == nullptr, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "the stream is being captured");
    Enqueue(stream, nullptr, executable->last_launch);
    auto end = std::make_shared<Work>(stream.context);
    std::map<CUgraphNode, std::shared_ptr<Work>> works;
    for (CUgraphNode node : executable->nodes) {
      auto work = std::make_shared<Work>(stream.context, std::vector{stream.last},
                                         executable->actions[node]);
      for (CUgraphNode other : node->after) work->after.push_back(works[other]);
      if (node->on_launch) node->on_launch(work);
      end->after.push_back(works[node] = work);
    }
    end->action = [held = executable->user_objects] {};
    Enqueue(stream, nullptr, end);
    executable->last_launch = stream.last;
    ++Value("graph_launches");
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return Call([&] {
    Live(executable).destroyed = true;
    executable->user_objects.clear();
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return Call([&] {
    Live(graph).destroyed = true;
    graph->user_objects.clear();
    for (CUgraphNode node : graph->nodes) node->destroyed = true;
  });
}
