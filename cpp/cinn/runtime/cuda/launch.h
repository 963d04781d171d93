// Starting kernels: one at a time, or many at once as a CUDA graph.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cinn/runtime/cuda/device.h"

namespace cinn::runtime::cuda {

struct Launch {
  CUfunc_st* function;
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  std::vector<uint64_t> arguments;  // Pointers and 64-bit integers.

  bool operator==(const Launch&) const = default;
};

/// The function's context must be current, as for a Graph.
void Start(const Launch& launch, Stream stream);

/// A chain of launches. It may be destroyed while it runs. One thread at a time may use it.
class Graph {
 public:
  Graph(Device& device, std::span<const Launch> launches);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// `launches` differ from the first only in their arguments. Earlier starts keep their own.
  void Start(std::span<const Launch> launches, Stream stream);

 private:
  explicit Graph(Device& device) : device_(device) {}

  Device& device_;
  CUgraph_st* graph_ = nullptr;  // It owns the nodes, which name what to update.
  CUgraphExec_st* executable_ = nullptr;
  std::vector<CUgraphNode_st*> nodes_;
  std::vector<Launch> launches_;  // As `executable_` has them.
};

}  // namespace cinn::runtime::cuda
