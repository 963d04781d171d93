// Starting many kernels and products at once, as a CUDA graph of our own.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "cinn/runtime/cuda/launch.h"
#include "cinn/runtime/cuda/matmul.h"

namespace cinn::runtime::cuda {

using Command = std::variant<Launch, Matmul>;

/// A chain of commands. It may be destroyed while it runs. One thread at a time may use it, with
/// the device's context current.
///
/// Only a capture shows which kernels cuBLAS runs, and during one no thread can wait for the whole
/// device. So a Matmul may be given only while no other thread uses the device.
class Graph {
 public:
  Graph(Device& device, std::span<const Command> commands);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// `commands` differ from the first only in their pointers. Earlier starts keep their own. It
  /// throws if cuBLAS has chosen another number of kernels for the new ones.
  void Update(std::span<const Command> commands);
  void Start(Stream stream) const;

 private:
  explicit Graph(Device& device) : device_(device) {}

  Device& device_;
  CUgraph_st* graph_ = nullptr;  // It owns the nodes, which name what to update.
  CUgraphExec_st* executable_ = nullptr;
  std::vector<CUgraphNode_st*> nodes_;
  std::vector<Command> commands_;  // As `executable_` has them.
};

}  // namespace cinn::runtime::cuda
