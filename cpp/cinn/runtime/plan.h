// A compiled program as the runtime sees it: a flat list of steps over numbered buffers.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "cinn/ir/dim.h"
#include "cinn/runtime/kernel_abi.h"
#include "cinn/runtime/packed_func.h"
#include "cinn/runtime/tensor.h"

namespace cinn::runtime {

class Stopwatch;

namespace cuda {
class LoadedPlans;
class Module;
std::shared_ptr<LoadedPlans> NothingLoaded();
}  // namespace cuda

/// A fact about symbolic sizes that an op needs: `non_negative >= 0`.
struct Requirement {
  Dim non_negative;
  std::string message;
};

struct Plan {
  struct Buffer {
    std::string name;
    Type type;
    Shape shape;
    Tensor constant;   // Defined for a constant.
    Dim arena_offset;  // For a buffer that is no input, output or constant.

    Dim bytes() const { return ElementCount(shape) * type.bytes(); }
    std::string str() const { return Str(type, ListStr(shape)); }
  };

  struct Launch {
    PhaseFunction function;
    std::vector<int> buffers;
    Dim tasks;
    Dim scratch_bytes;  // For each thread.
    Dim work;           // In simple operations. Little work stays on the calling thread.
    /// If there are any, the function gets their values in place of the symbols'.
    std::vector<Dim> sizes;
  };

  /// The function takes a pointer for each buffer, aligned to 16 bytes, and a 64-bit integer for
  /// each size. If it checks indices, it then takes a pointer to two 64-bit words that start as 0.
  /// A bad index sets the first to the word of BadIndex plus 1, and the second to itself.
  struct GpuLaunch {
    std::shared_ptr<const cuda::Module> module;
    std::string function;
    std::vector<int> buffers;
    std::vector<Dim> sizes;
    bool checks_indices = false;
    Dim blocks;  // With none, nothing is launched.
    int threads = 0;
    int shared_bytes = 0;  // Dynamic.
  };

  /// result = lhs @ rhs for each of a batch, by cuBLAS. Sums have at least 32 bits.
  struct GpuMatmul {
    /// Row after row, or column after column if it is transposed. Distances are in elements.
    struct Matrix {
      int buffer;
      Type type;
      Dim offset;
      Dim batch_stride;
      Dim leading;  // From one row, or column, to the next.
      bool transposed = false;
    };

    Matrix lhs;
    Matrix rhs;
    Matrix result;  // It fills its buffer, and is not transposed.
    Dim batch;
    Dim rows;
    Dim columns;
    Dim depth;
    bool uses_tf32 = false;
  };

  struct PackedCall {
    std::string name;
    PackedFunc function;
    std::vector<int> inputs;
    std::vector<int> outputs;
  };

  struct Copy {
    int from;
    int to;
  };

  /// Has the stopwatch take the time.
  struct Mark {};

  using Step = std::variant<Launch, GpuLaunch, GpuMatmul, PackedCall, Copy, Mark>;

  bool on_gpu = false;
  /// Inputs come first, in order, then outputs.
  std::vector<Buffer> buffers;
  size_t input_count = 0;
  size_t output_count = 0;
  std::vector<ir::Expr> symbols;
  std::vector<Requirement> requirements;
  Dim arena_bytes;
  std::vector<Step> steps;
  std::vector<std::shared_ptr<const void>> code;  // Keeps the launched functions loaded.
  /// Only in the copy that a profile runs, whose calls leave the sequence of random keys alone.
  std::shared_ptr<Stopwatch> stopwatch;
  /// What it keeps on each GPU, which copies share. So a plan must not change once it has run.
  std::shared_ptr<cuda::LoadedPlans> loaded = cuda::NothingLoaded();
};

/// Checks the arguments and runs `plan`. `outputs` is empty, or has an entry for each result: a
/// tensor to write it to, or an undefined one to allocate it. Many threads may run one plan.
///
/// A GPU's plan runs on `stream`, on the device that its arguments are on, or else on the current
/// one. Host arguments are copied, and the results that it allocates are on the device. It returns
/// before the work is done, but waits as far as it must to check indices, to call a PackedFunc
/// and to be done with host memory.
std::vector<Tensor> Run(const Plan& plan, std::span<const Tensor> inputs,
                        std::span<const Tensor> outputs = {}, Stream stream = nullptr);

}  // namespace cinn::runtime
