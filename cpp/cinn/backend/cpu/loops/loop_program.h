// A kernel as loops over numbered buffers: the last form before LLVM's.
#pragma once

#include <string>
#include <vector>

#include "cinn/backend/cpu/llvm/processor.h"
#include "cinn/ir/build.h"
#include "cinn/ir/stmt.h"
#include "cinn/kernel/kernel.h"

namespace cinn::backend::cpu {

struct LoopProgram {
  /// Of a buffer that is filled when the program compiles.
  struct Packing {
    int replaces = -1;      // A constant that only the phase that packs reads.
    kernel::Unpack unpack;  // The way back to it, if there is one.
    /// If it is set, it fills the buffer in place of that phase, from the others by their numbers.
    std::function<Tensor(std::span<const Tensor>)> derive;
  };

  struct Buffer {
    Type type;
    Dim size;
    bool in_scratch = false;  // The others are arguments of each phase, in order.
    Dim scratch_offset;
    std::optional<Packing> packing;
  };

  struct Phase {
    ir::Block body;  // Runs the tasks from FirstTask() up to EndTask().
    Dim tasks;
    Dim scratch_bytes;
    Dim work;
    std::string schedule;  // For people.
    /// It reads constants alone, and runs once, when the program compiles.
    bool packs = false;
  };

  /// The kernel's own, and then those that pass values between its loop nests.
  std::vector<Buffer> buffers;
  std::vector<Phase> phases;
};

inline ir::Expr FirstTask() { return ir::Var("begin", Int(64), 1); }
inline ir::Expr EndTask() { return ir::Var("end", Int(64), 1); }

/// Adds the phases of the kernel's matrix product, if it has one. Gives whether those write the
/// outputs; if not, `kernel` is what remains to do.
bool AppendGemm(kernel::Kernel& kernel, const Processor& processor, LoopProgram& program);

/// Adds the phases of a kernel that is no chain.
void AppendKernel(kernel::Kernel kernel, const Processor& processor, LoopProgram& program);

/// Adds the one phase of a chain.
void AppendChain(const kernel::Chain& chain, Processor processor, LoopProgram& program);

std::vector<LoopProgram::Buffer> BuffersOf(const kernel::Kernel& kernel);

/// Schedules `kernel` and builds its loops.
LoopProgram BuildLoops(kernel::Kernel kernel, const Processor& processor);

}  // namespace cinn::backend::cpu
