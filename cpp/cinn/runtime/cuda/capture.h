// A graph that the caller captures. It holds what its calls use until the driver says that the
// graph, and every executable that was made of it, is destroyed and has stopped running.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>

#include "cinn/runtime/cuda/memory_pool.h"

namespace cinn::runtime::cuda {

/// Many threads may use one. A stream's work is in order within the graph, so it reuses its own
/// blocks there as it would outside: many calls share one arena and one workspace for cuBLAS.
class Capture {
 public:
  /// `stream` must be being captured.
  static std::shared_ptr<Capture> Of(Stream stream);
  /// Lets go of what the graphs that are gone have held.
  static void DropFinished();

  void Keep(const std::shared_ptr<const void>& object);
  /// Keeps a block that was allocated for the work of `stream`.
  void Add(const std::shared_ptr<Block>& block, Stream stream);
  /// Keeps any block that the work of `stream` uses.
  void Use(const std::shared_ptr<Block>& block, Stream stream);
  /// A block that was added for `stream`, and that nothing else needs any more. Null if none is.
  std::shared_ptr<Block> Reuse(size_t bytes, Stream stream);

 private:
  struct Allocation {
    std::shared_ptr<Block> block;
    const void* stream;  // Null once a second one has used it.
  };

  std::atomic<bool> is_finished_ = false;
  // GlobalLock::kDevices guards these.
  std::multimap<size_t, Allocation> allocations_;  // By size.
  std::set<std::shared_ptr<const void>> kept_;
};

}  // namespace cinn::runtime::cuda
