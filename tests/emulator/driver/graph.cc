#include "driver/graph.h"

#include <algorithm>
#include <span>

#include "driver/module.h"

struct CUgraphExec_st : emulator::Object {
  std::vector<CUgraphNode> nodes;
  std::map<CUgraphNode, emulator::Action> actions;
  std::shared_ptr<emulator::Work> last_launch;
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
    for (CUgraphNode other : std::span(after, count)) {
      Require(std::ranges::count(Live(graph).nodes, other) == 1 &&
                  std::count(after, after + count, other) == 1,
              CUDA_ERROR_INVALID_VALUE, "a dependency is repeated, or is not in the graph");
    }
    *node = AddNode(Live(graph), {after, after + count}, PrepareLaunch(*launch), &CurrentContext());
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* handle, CUgraph graph, unsigned long long flags) {
  return Call([&] {
    Require(flags == 0, CUDA_ERROR_NOT_SUPPORTED, "no flags are emulated");
    CUgraphExec_st& executable = *Create<CUgraphExec_st>(&CurrentContext());
    executable.nodes = Live(graph).nodes;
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
      end->after.push_back(works[node] = work);
    }
    Enqueue(stream, nullptr, end);
    executable->last_launch = stream.last;
    ++Value("graph_launches");
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return Call([&] { Live(executable).destroyed = true; });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return Call([&] {
    Live(graph).destroyed = true;
    for (CUgraphNode node : graph->nodes) node->destroyed = true;
  });
}
