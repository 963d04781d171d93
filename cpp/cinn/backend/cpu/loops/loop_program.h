// A kernel as loops over numbered buffers: the last form before LLVM's.
#pragma once

#include <string>
#include <vector>

#include "cinn/backend/cpu/gemm/unpacking.h"
#include "cinn/backend/cpu/llvm/processor.h"
#include "cinn/ir/build.h"
#include "cinn/ir/stmt.h"
#include "cinn/kernel/kernel.h"

namespace cinn::backend::cpu {

struct LoopProgram {
  struct Buffer {
    Type type;
    Dim size;
    bool in_scratch = false;  // The others are arguments of each phase, in order.
    Dim scratch_offset;
    bool is_packed = false;  // Only the phase that packs writes it.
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
  int packed_constant = -1;            // A buffer that only the phase that packs reads.
  std::optional<Unpacking> unpacking;  // The inverse of that phase.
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
