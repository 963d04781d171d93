// A compiled program as the runtime sees it: a list of steps over numbered buffers. A loop or a
// branch comes before the steps that are nested in it, and says how many those are.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "cinn/ir/dim.h"
#include "cinn/runtime/kernel_abi.h"
#include "cinn/runtime/packed_func.h"
#include "cinn/runtime/tensor.h"

namespace cinn::runtime {

struct Independence;
class Stopwatch;
class Variants;

namespace cuda {
class LoadedPlans;
class Module;
std::shared_ptr<LoadedPlans> NothingLoaded();
}  // namespace cuda

/// A fact about symbolic sizes that an op needs: `non_negative >= 0`.
struct Requirement {
  Dim non_negative;
  std::string message;
  ErrorKind kind = ErrorKind::kValue;
};

struct Plan {
  struct Buffer {
    std::string name;
    Type type;
    Shape shape;
    Tensor constant;   // Defined for a constant.
    Dim arena_offset;  // For a buffer that is no input, output or constant, and has no block.
    /// It has a block of its own, which steps reserve and swap. Those of a run-time size do.
    bool has_block = false;
    /// For an output: the input that it starts as a copy of, and that nothing else reads. If the
    /// caller passes one array for both, that is changed in place.
    int starts_as = -1;
    bool may_be_unaligned = false;  // For an output: only updates write it.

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
    /// The function is one of cinn's, which gets `name` first and neither keeps nor changes the
    /// inputs that follow. So they are not copied.
    bool is_of_family = false;
    /// The positions, among the inputs and then the outputs, of those that it sees as complex.
    std::vector<int64_t> complex;
  };

  /// It does nothing if both are at one address.
  struct Copy {
    int from;
    int to;
  };

  /// Has the stopwatch take the time.
  struct Mark {};

  /// Fails the call unless every element of the buffer is true.
  struct Assert {
    int buffer;
    std::string message;
  };

  // These give symbols their values. A symbol is named by its position in `symbols`.

  /// Takes the one element of a buffer. The call fails if that is outside the symbol's range.
  struct ReadSize {
    int buffer;
    size_t symbol;
  };
  /// All are evaluated before any is set.
  struct SetSizes {
    std::vector<std::pair<size_t, Dim>> sizes;
  };
  /// Gives the random ops of a loop's next iteration new numbers.
  struct NextKey {};

  /// Makes the block of a buffer large enough for its shape. Its contents may be lost.
  struct Reserve {
    int buffer;
    std::vector<int> dead;  // The blocks of these are given up first.
  };
  struct SwapBlocks {
    int first;
    int second;
  };

  struct Loop {
    size_t length = 0;
    /// The symbol that counts up to its limit. Without one, it goes on while `test` is true.
    std::optional<size_t> counter;
    int test = -1;
    /// On the CPU: code for the whole loop. It gets the addresses of all buffers, may change the
    /// symbols, and hands the steps that it does not do itself back through its context.
    PhaseFunction function = nullptr;
    /// If this is set, `function` runs any range of the iterations, so threads can share them.
    std::shared_ptr<const Independence> independence;
  };
  struct Branch {
    int predicate;
    size_t true_length = 0;
    size_t false_length = 0;
  };
  /// A kernel that the code of its loop runs itself. If it may be large enough for threads, the
  /// next `length` steps are there to do the same.
  struct Inlined {
    size_t length = 0;
  };
  /// A kernel with code for small values of a symbol, which runs in place of the next `length`
  /// steps if the kernel is large enough to repay compiling it. So the sizes alone decide what
  /// runs.
  struct Choice {
    size_t length = 0;
    size_t symbol;
    Dim surplus;  // It is negative where the kernel is too small.
    std::vector<int> buffers;
    std::shared_ptr<const Variants> variants;
  };

  using Step =
      std::variant<Launch, GpuLaunch, GpuMatmul, PackedCall, Copy, Mark, Requirement, Assert,
                   ReadSize, SetSizes, NextKey, Reserve, SwapBlocks, Loop, Branch, Inlined, Choice>;

  bool on_gpu = false;
  bool has_loops = false;  // A call may then take any time, so it is worth being able to stop one.
  /// Inputs come first, in order, then outputs.
  std::vector<Buffer> buffers;
  size_t input_count = 0;
  size_t output_count = 0;
  /// Those of the inputs, then the run-time symbols, then the key of random ops if there are any.
  std::vector<ir::Expr> symbols;
  std::vector<Requirement> requirements;  // Checked before any step.
  Dim arena_bytes;
  std::vector<Step> steps;
  std::vector<std::shared_ptr<const void>> code;  // Keeps the launched functions loaded.
  /// Only in the copy that a profile runs, whose calls leave the sequence of random keys alone.
  std::shared_ptr<Stopwatch> stopwatch;
  /// What it keeps on each GPU, which copies share. So a plan must not change once it has run.
  std::shared_ptr<cuda::LoadedPlans> loaded = cuda::NothingLoaded();
};

/// Less work than this, about 5 us, takes longer to hand to another thread than to do.
inline constexpr int64_t kWorkPerThread = 150'000;

/// A loop copies a carried value up to this size, and swaps the blocks of a larger one.
inline constexpr int64_t kSmallCopyBytes = 256;

/// Checks the arguments and runs `plan`. `outputs` is empty, or has an entry for each result: a
/// tensor to write it to, or an undefined one to allocate it. Many threads may run one plan.
///
/// A GPU's plan runs on `stream`, on the device that its arguments are on, or else on the current
/// one. Host arguments are copied, and the results that it allocates are on the device. It returns
/// before the work is done, but waits as far as it must to check indices, to call a PackedFunc
/// and to be done with host memory.
std::vector<Tensor> Run(const Plan& plan, std::span<const Tensor> inputs,
                        std::span<const Tensor> outputs = {}, Stream stream = nullptr);

/// The same on the CPU, for a caller that knows that an input which is also an output shares no
/// element with another argument. They may then interleave, as two columns of a matrix do.
std::vector<Tensor> RunInPlace(const Plan& plan, std::span<const Tensor> inputs,
                               std::span<const Tensor> outputs);

}  // namespace cinn::runtime
