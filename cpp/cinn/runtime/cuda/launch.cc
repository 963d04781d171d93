#include "cinn/runtime/cuda/launch.h"

namespace cinn::runtime::cuda {
namespace {

/// The driver takes a pointer to each argument, and has copied them when it returns.
std::vector<void*> PointersTo(const std::vector<uint64_t>& arguments) {
  std::vector<void*> pointers;
  pointers.reserve(arguments.size());
  for (const uint64_t& argument : arguments) pointers.push_back(const_cast<uint64_t*>(&argument));
  return pointers;
}

template <class Action>
Result WithParameters(const Launch& launch, Action action) {
  std::vector<void*> pointers = PointersTo(launch.arguments);
  const KernelParameters parameters{.function = launch.function,
                                    .grid_x = launch.blocks,
                                    .block_x = launch.threads,
                                    .shared_bytes = launch.shared_bytes,
                                    .arguments = pointers.data()};
  return action(&parameters);
}

}  // namespace

void Start(const Launch& launch, Stream stream) {
  Check(TheDriver().LaunchKernel(launch.function, launch.blocks, 1, 1, launch.threads, 1, 1,
                                 launch.shared_bytes, stream, PointersTo(launch.arguments).data(),
                                 nullptr),
        "launch a kernel");
}

Graph::Graph(Device& device, std::span<const Launch> launches) : Graph(device) {
  const Driver& driver = TheDriver();
  const OutsideCapture outside;
  Check(driver.GraphCreate(&graph_, 0), "build a graph");
  for (const Launch& launch : launches) {
    CUgraphNode_st* node = nullptr;
    const auto add = [&](const KernelParameters* parameters) {
      return nodes_.empty()
                 ? driver.GraphAddKernelNode(&node, graph_, nullptr, 0, parameters)
                 : driver.GraphAddKernelNode(&node, graph_, &nodes_.back(), 1, parameters);
    };
    Check(WithParameters(launch, add), "build a graph");
    nodes_.push_back(node);
    launches_.push_back(launch);
  }
  Check(driver.GraphInstantiate(&executable_, graph_, 0), "build a graph");
}

Graph::~Graph() {
  device_.Retire([graph = graph_, executable = executable_] {
    if (executable != nullptr) TheDriver().GraphExecDestroy(executable);
    if (graph != nullptr) TheDriver().GraphDestroy(graph);
  });
}

void Graph::Start(std::span<const Launch> launches, Stream stream) {
  for (size_t i = 0; i < launches.size(); ++i) {
    if (launches[i] == launches_[i]) continue;
    const auto update = [&](const KernelParameters* parameters) {
      return TheDriver().GraphExecKernelNodeSetParams(executable_, nodes_[i], parameters);
    };
    Check(WithParameters(launches[i], update), "update a graph");
    launches_[i] = launches[i];
  }
  Check(TheDriver().GraphLaunch(executable_, stream), "launch a graph");
}

}  // namespace cinn::runtime::cuda
