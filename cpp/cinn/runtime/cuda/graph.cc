#include "cinn/runtime/cuda/graph.h"

#include <map>
#include <mutex>

namespace cinn::runtime::cuda {
namespace {

using OwnedGraph = std::unique_ptr<CUgraph_st, Result (*)(CUgraph_st*)>;

/// What cuBLAS queues for the product.
OwnedGraph Captured(const Matmul& matmul, Device& device) {
  struct Recorders {
    std::mutex mutex;
    std::map<int, Stream> by_device;
  };
  static auto* const kRecorders = new Recorders;
  const std::lock_guard lock(kRecorders->mutex);
  Stream& stream = kRecorders->by_device[device.ordinal()];
  if (stream == nullptr) stream = device.NewStream();

  const Driver& driver = TheDriver();
  Check(driver.StreamBeginCapture(stream, kCaptureRelaxed), "capture a product");
  std::exception_ptr failure;
  try {
    Start(matmul, device, stream);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  CUgraph_st* graph = nullptr;
  const Result ended = driver.StreamEndCapture(stream, &graph);
  OwnedGraph owned(graph, driver.GraphDestroy);
  if (failure) std::rethrow_exception(failure);
  Check(ended, "capture a product");
  return owned;
}

template <class Action>
Result WithParameters(const Launch& launch, Action action) {
  std::vector<void*> pointers = launch.ArgumentPointers();
  const KernelParameters parameters{.function = launch.function,
                                    .grid_x = launch.blocks,
                                    .block_x = launch.threads,
                                    .shared_bytes = launch.shared_bytes,
                                    .arguments = pointers.data()};
  return action(&parameters);
}

}  // namespace

Graph::Graph(Device& device, std::span<const Command> commands) : Graph(device) {
  const Driver& driver = TheDriver();
  const OutsideCapture outside;
  Check(driver.GraphCreate(&graph_, 0), "build a graph");
  for (const Command& command : commands) {
    CUgraphNode_st* node = nullptr;
    CUgraphNode_st* const* last = nodes_.empty() ? nullptr : &nodes_.back();
    const size_t count = nodes_.empty() ? 0 : 1;
    const auto add = [&](const KernelParameters* parameters) {
      return driver.GraphAddKernelNode(&node, graph_, last, count, parameters);
    };
    const auto* matmul = std::get_if<Matmul>(&command);
    Check(matmul != nullptr ? driver.GraphAddChildGraphNode(&node, graph_, last, count,
                                                            Captured(*matmul, device).get())
                            : WithParameters(std::get<Launch>(command), add),
          "build a graph");
    nodes_.push_back(node);
    commands_.push_back(command);
  }
  Check(driver.GraphInstantiate(&executable_, graph_, 0), "build a graph");
}

Graph::~Graph() {
  device_.Retire([graph = graph_, executable = executable_] {
    if (executable != nullptr) TheDriver().GraphExecDestroy(executable);
    if (graph != nullptr) TheDriver().GraphDestroy(graph);
  });
}

void Graph::Update(std::span<const Command> commands) {
  const Driver& driver = TheDriver();
  for (size_t i = 0; i < commands.size(); ++i) {
    if (commands[i] == commands_[i]) continue;
    const auto update = [&](const KernelParameters* parameters) {
      return driver.GraphExecKernelNodeSetParams(executable_, nodes_[i], parameters);
    };
    const auto* matmul = std::get_if<Matmul>(&commands[i]);
    Check(matmul != nullptr ? driver.GraphExecChildGraphNodeSetParams(
                                  executable_, nodes_[i], Captured(*matmul, device_).get())
                            : WithParameters(std::get<Launch>(commands[i]), update),
          "update a graph");
    commands_[i] = commands[i];
  }
}

void Graph::Start(Stream stream) const {
  Check(TheDriver().GraphLaunch(executable_, stream), "launch a graph");
}

}  // namespace cinn::runtime::cuda
